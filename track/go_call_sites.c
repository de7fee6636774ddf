#include "track/go_call_sites.h"

struct call_count {
	// The key. With only an image, it says that the image has been read.
	uint64_t callee; ///< A link address.
	image_id image;
	uint32_t frame_size;

	uint32_t count;
};

void go_call_sites_deinit(struct go_call_sites *sites)
{
	intern_deinit(&sites->counts);
}

static struct opa_error *count_calls(struct intern *counts, image_id image,
				     const struct go_table *table, const struct go_function *caller,
				     struct cursor code)
{
	size_t size = code.left;
	for (int32_t distance; next_branch(&code, true, &distance);) {
		uint64_t operand = caller->start + (size - code.left);
		struct call_count key = { operand + (uint64_t)(int64_t)distance, .image = image },
				  *row;
		struct go_function callee;
		if (!go_function_at(table, key.callee, &callee) || callee.start != key.callee)
			continue;
		key.frame_size =
			(uint32_t)go_value_at(table, caller, caller->frame_sizes, operand).value;
		TRY(intern_get(counts, &key, &row));
		row->count++;
	}
	return NULL;
}

/** @p to_offset leads from link addresses to offsets in the file. */
static struct opa_error *read_program(struct intern *counts, image_id image,
				      const struct go_table *table, uint64_t to_offset)
{
	AUTO_FREE char_vector code = { 0 };
	uint64_t left = (uint64_t)table->file->status.st_size;
	struct go_function function;
	for (uint32_t i = 0; i < table->function_count; i++) {
		if (!go_function_numbered(table, i, &function) ||
		    function.end - function.start > left)
			continue;
		left -= function.end - function.start;
		TRY(vector_resize(&code, (size_t)(function.end - function.start)));
		code.count = elf_file_read(table->file, function.start + to_offset, code.items,
					   code.count);
		TRY(count_calls(counts, image, table, &function,
				cursor_over(bytes_at(code.items, code.count), false)));
	}
	return NULL;
}

struct opa_error *go_call_has_twin(struct go_call_sites *sites, const struct code_cache *cache,
				   const struct code_point *call, bool *ret)
{
	const struct unwind_table *table = code_cache_table(cache, call);
	uint64_t address;
	*ret = false;
	if (call->call.kind != CALL_DIRECT || !table ||
	    !unwind_table_address(table, call->offset, &address))
		return NULL;
	struct intern *counts = &sites->counts;
	if (!counts->row_size)
		*counts = INTERN_OF(struct call_count, frame_size);

	struct call_count key = { .image = call->image }, *row;
	TRY(intern_get(counts, &key, &row));
	if (!row->count) {
		row->count = 1;
		TRY(read_program(counts, call->image, unwind_table_go(table),
				 call->offset - address));
	}
	key.callee = address + 1 + (uint64_t)(int64_t)call->call.distance;
	key.frame_size = call->go.size;
	TRY(intern_get(counts, &key, &row));
	*ret = row->count > 1;
	return NULL;
}
