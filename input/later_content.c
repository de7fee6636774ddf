#include "input/later_content.h"

#include "format/writer.h"

void later_content_deinit(struct later_content *later)
{
	string_pool_deinit(&later->blocks);
	string_pool_deinit(&later->losers);
}

struct opa_error *later_content_add(struct later_content *later,
				    const struct archive_details *archive, const char *name)
{
	uint32_t index;
	for (uint32_t i = 1; i <= archive->copyable_blocks.entries.count; i++)
		TRY(string_pool_add(&later->blocks, string_pool_get(&archive->copyable_blocks, i),
				    &index));
	return archive->has_other_unknowns ? string_pool_add(&later->losers, bytes_of(name), &index)
					   : NULL;
}

struct opa_error *later_content_report(const struct later_content *later,
				       struct opa_profile *profile, struct notices *notices)
{
	uint32_t count = later->losers.entries.count;
	if (!count)
		return NULL;
	struct caveat caveat = {
		.kind = "later-release",
		.cause =
			"unknown blocks or fields of a later release were dropped when it was rewritten",
		.cure = "rewrite the original with that release",
	};
	TRY(profile_add_caveat(profile, 0, 0, &caveat));
	return notices_warn(
		notices,
		"%s%s: unknown blocks or fields of a later release were dropped; use that release to keep them",
		string_pool_get(&later->losers, 1).data, count > 1 ? " and others" : "");
}

static int compare_blocks(const void *left, const void *right, void *blocks)
{
	return bytes_compare(string_pool_get(blocks, *(const uint32_t *)left),
			     string_pool_get(blocks, *(const uint32_t *)right));
}

struct opa_error *later_content_write(const struct later_content *later, struct opa_writer *writer)
{
	AUTO_FREE u32_vector order = { 0 };
	for (uint32_t i = 1; i <= later->blocks.entries.count; i++)
		TRY(vector_push(&order, i));
	vector_sort(&order, compare_blocks, (void *)&later->blocks);
	for (size_t i = 0; i < order.count; i++) {
		struct opa_bytes bytes = string_pool_get(&later->blocks, order.items[i]);
		struct raw_block block = { .frame = bytes_at(bytes.data + BLOCK_PREFIX_SIZE,
							     bytes.size - BLOCK_PREFIX_SIZE) };
		block_prefix_decode(bytes, &block.prefix);
		TRY(writer_copy_block(writer, &block));
	}
	return NULL;
}
