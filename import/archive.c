/* Our own format, as one importer among the others. */
#include "format/reader.h"
#include "import/importer.h"

#include <inttypes.h>

static bool recognises(const struct import_source *source)
{
	return archive_starts_here(source->start);
}

static struct opa_error *report_condition(const char *name, const struct opa_condition *condition,
					  struct notices *notices)
{
	if (!condition->faults)
		return condition->being_written
			       ? notices_warn(notices,
					      "%s is still being recorded; this is its start", name)
			       : NULL;
	if (condition->faults == condition->unfinished_segments)
		return notices_damage(
			notices,
			"%s is incomplete: %s (the recorder was killed, the disk was full or"
			" the copy was cut short); all %" PRIu64 " whole blocks were read",
			name, condition->first_fault, condition->blocks);
	return notices_damage(notices,
			      "%s is damaged, so the result is incomplete: %s; %" PRIu64
			      " bytes were skipped, and all %" PRIu64 " whole blocks were read",
			      name, condition->first_fault, condition->skipped_bytes,
			      condition->blocks);
}

void archive_details_deinit(struct archive_details *details)
{
	free(details->checksums.items);
	string_pool_deinit(&details->copyable_blocks);
}

static struct opa_error *note_block(struct archive_details *details, struct raw_block block,
				    struct opa_bytes writer)
{
	TRY(vector_push(&details->checksums, block.prefix.stored_checksum));
	if (block.prefix.kind == BLOCK_HEADER)
		details->was_rewritten |= !bytes_start_with(writer, "operf ") &&
					  !bytes_start_with(writer, "oprofiled ");
	if (block_kind_is_known(block.prefix.kind))
		return NULL;
	if (!(block.prefix.flags & BLOCK_SAFE_TO_COPY)) {
		details->has_other_unknowns = true;
		return NULL;
	}
	AUTO_FREE char_vector bytes = { 0 };
	block.prefix.segment = 0;
	block.prefix.sequence = 0;
	TRY(vector_resize(&bytes, BLOCK_PREFIX_SIZE));
	block_prefix_encode(&block.prefix, bytes.items);
	TRY(vector_append(&bytes, block.frame.data, block.frame.size));
	return string_pool_add(&details->copyable_blocks, bytes_in(&bytes), &(uint32_t){ 0 });
}

static void note_condition(struct archive_details *details, const struct opa_condition *condition)
{
	details->segments = condition->segments;
	details->has_holes = condition->faults > condition->unfinished_segments;
	details->being_written = condition->being_written;
	details->has_other_unknowns |= condition->unknown_fields > 0;
}

static struct opa_error *read_archive(const struct import_source *source,
				      const struct import_target *target)
{
	AUTO(opa_reader_guard) struct opa_reader *reader = NULL;
	TRY(reader_create(source->input, target->profile,
			  target->reader_flags | OPA_ALLOW_EQUAL_STACKS, &reader));
	for (;;) {
		const struct opa_block *block;
		TRY(opa_reader_next(reader, &block));
		if (!block)
			break;
		if (target->archive)
			TRY(note_block(target->archive, reader_raw_block(reader), block->writer));
		if (target->watch_block)
			TRY(target->watch_block(target->sink.context, block));
		for (size_t i = 0; i < block->sample_count; i++) {
			struct opa_error *error =
				target->sink.take(target->sink.context, &block->samples[i]);
			if (error)
				return error_prefix(error, "%s", source->name);
		}
	}
	if (target->archive)
		note_condition(target->archive, opa_reader_condition(reader));
	return report_condition(source->name, opa_reader_condition(reader), target->notices);
}

const struct importer archive_importer = {
	.name = "archive",
	.recognises = recognises,
	.read = read_archive,
};
