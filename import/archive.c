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
		if (target->watch_block)
			TRY(target->watch_block(target->sink.context, block));
		for (size_t i = 0; i < block->sample_count; i++) {
			struct opa_error *error =
				target->sink.take(target->sink.context, &block->samples[i]);
			if (error)
				return error_prefix(error, "%s", source->name);
		}
	}
	return report_condition(source->name, opa_reader_condition(reader), target->notices);
}

const struct importer archive_importer = {
	.name = "archive",
	.recognises = recognises,
	.read = read_archive,
};
