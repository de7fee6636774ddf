/* pprof files, in two passes: the tables, and then the samples, which may come before them. */
#include "common/whole_file.h"
#include "import/pprof/events.h"
#include "import/pprof/runs.h"

#include <inttypes.h>

enum {
	MAX_LABELS = 128
};

#define MAX_FILE_SIZE (UINT64_C(4) << 30)

/** A frame of the last sample, which the next one probably shares. */
struct known_frame {
	uint64_t location_id;
	opa_index stack;
	bool has_kept; ///< It, or a caller, has no function that is dropped.
	bool is_last;  ///< What it calls is dropped.
};

struct pprof_reading {
	const struct import_target *target;
	const struct import_source *source;
	struct opa_bytes file;
	uint64_t stored_size; ///< Less than the file's, if that was packed with xz or zstd.
	struct pprof_tables tables;
	pprof_event_vector events;
	opa_index run;
	VECTOR(struct known_frame) frames; ///< Outermost first.
	uint64_t left_out;
	const char *fault;
};

static void pprof_reading_deinit(struct pprof_reading *reading)
{
	pprof_tables_deinit(&reading->tables);
	free(reading->events.items);
	free(reading->frames.items);
}

static bool is_legacy(struct opa_bytes start)
{
	static const char *const headings[] = {
		"heap profile:",  "goroutine profile:", "threadcreate profile:", "heap_v2/",
		"--- contention", "--- mutex",		"--- threadz",		 "--- heapz",
	};
	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		if (bytes_start_with(start, headings[i]))
			return true;
	return false;
}

static bool recognises(const struct import_source *source)
{
	return is_legacy(source->start) || pprof_starts_here(source->start);
}

static struct opa_error *read_tables(struct pprof_reading *reading)
{
	AUTO(pprof_fields_deinit) struct pprof_fields fields = { 0 };
	TRY(pprof_fields_init(&fields, reading->file, reading->stored_size));
	for (;;) {
		struct pprof_field field;
		TRY(pprof_fields_next(&fields, &field));
		if (!field.bytes.size)
			break;
		if (field.number == PPROF_SAMPLE_FIELD)
			continue;
		const Pprof__Profile *piece;
		TRY(pprof_fields_unpack(&fields, &field, &piece));
		if (piece)
			TRY(pprof_tables_take(&reading->tables, piece));
	}
	TRY(pprof_tables_number_functions(&reading->tables));
	reading->fault = fields.fault;
	if (reading->fault)
		return NULL;
	const struct pprof_tables *tables = &reading->tables;
	if (tables->is_joined || (tables->repeated.what && tables->empty_strings > 1))
		return error_new(OPA_ERROR_CORRUPT,
				 "it defines things twice, as pprof files that were joined with cat"
				 " do; give the separate files to opmerge");
	if (tables->repeated.what)
		return error_new(OPA_ERROR_CORRUPT,
				 "it has more than one %s with the id %" PRIu64
				 ", so its stacks are"
				 " ambiguous; whatever wrote it must give each its own id, from 1",
				 tables->repeated.what, tables->repeated.id);
	return NULL;
}

/** As in pprof, nothing is dropped before a frame that is kept whole, so no stack is emptied. */
static struct opa_error *add_frame(struct pprof_reading *reading, struct known_frame caller,
				   uint64_t id)
{
	struct pprof_location location = pprof_tables_location(&reading->tables, id);
	struct known_frame frame = {
		.location_id = id,
		.stack = caller.stack,
		.has_kept = caller.has_kept || !location.has_dropped,
		.is_last = caller.has_kept && location.has_dropped,
	};
	struct opa_stack row = { .parent = caller.stack, .location = location.row };
	if (!frame.is_last || !location.is_dropped)
		TRY(opa_add_stack(reading->tables.profile, &row, &frame.stack));
	return vector_push(&reading->frames, frame);
}

static struct opa_error *add_stack(struct pprof_reading *reading, const Pprof__Sample *message,
				   opa_index *ret)
{
	struct known_frame frame = { 0 };
	for (size_t depth = 0; depth < message->n_location_ids && !frame.is_last; depth++) {
		uint64_t id = message->location_ids[message->n_location_ids - 1 - depth];
		if (depth >= reading->frames.count ||
		    reading->frames.items[depth].location_id != id) {
			reading->frames.count = depth;
			TRY(add_frame(reading, frame, id));
		}
		frame = reading->frames.items[depth];
	}
	*ret = frame.stack;
	return NULL;
}

static struct opa_error *add_labels(struct pprof_tables *tables, const Pprof__Sample *message,
				    opa_index *ret)
{
	if (message->n_labels > MAX_LABELS)
		return error_new(OPA_ERROR_LIMIT, "a sample has %zu labels, past the limit of %d",
				 message->n_labels, MAX_LABELS);
	for (size_t i = 0; i < message->n_labels; i++) {
		const Pprof__Label *source = message->labels[i];
		struct opa_label label = {
			.parent = *ret,
			.key = pprof_tables_text(tables, source->key_text),
			.text = pprof_tables_text(tables, source->value_text),
		};
		if (!label.text) {
			label.number = source->number;
			label.unit = pprof_tables_text(tables, source->unit_text);
			label.is_number = label.number || label.unit;
		}
		if (label.key && (label.text || label.is_number))
			TRY(opa_label_insert(tables->profile, &label, ret));
	}
	return NULL;
}

static struct opa_error *take_sample(struct pprof_reading *reading, const Pprof__Sample *message)
{
	if (message->n_values != reading->tables.sample_types.count) {
		reading->left_out++;
		return NULL;
	}
	struct opa_sample sample = { .run = reading->run };
	TRY(add_stack(reading, message, &sample.stack));
	TRY(add_labels(&reading->tables, message, &sample.labels));
	const struct sample_sink *sink = &reading->target->sink;
	for (size_t i = 0; i < reading->events.count; i++) {
		const struct pprof_event *event = &reading->events.items[i];
		const int64_t *values = &message->values[event->first_value];
		sample.event = event->row;
		sample.count = event->has_count ? values[0] : 0;
		sample.weight = event->has_weight ? values[event->has_count] : 0;
		if (sample.count || sample.weight)
			TRY(sink->take(sink->context, &sample));
	}
	return NULL;
}

static struct opa_error *read_samples(struct pprof_reading *reading)
{
	AUTO(pprof_fields_deinit) struct pprof_fields fields = { 0 };
	TRY(pprof_fields_init(&fields, reading->file, reading->stored_size));
	for (;;) {
		struct pprof_field field;
		const Pprof__Profile *piece;
		TRY(pprof_fields_next(&fields, &field));
		if (!field.bytes.size)
			return NULL;
		if (field.number != PPROF_SAMPLE_FIELD)
			continue;
		TRY(pprof_fields_unpack(&fields, &field, &piece));
		if (piece && piece->n_samples)
			TRY(take_sample(reading, *piece->samples));
		else
			reading->left_out++;
	}
}

static struct opa_error *read_all(struct pprof_reading *reading)
{
	TRY(read_tables(reading));
	TRY(pprof_add_runs(&reading->tables, reading->source, reading->file, &reading->run));
	TRY(pprof_add_events(&reading->tables, &reading->events));
	TRY(pprof_tables_add_code(&reading->tables, reading->target));
	static const struct caveat unpruned = {
		.kind = "frames-not-dropped",
		.cause =
			"frames that the pprof file asks to hide are shown, since its expression for them is not understood",
		.cure = "'go tool pprof -proto' writes a copy without them",
	};
	if (reading->tables.pruning.is_unsupported)
		TRY(profile_add_caveat(reading->tables.profile, reading->run, 0, &unpruned));
	return read_samples(reading);
}

static struct opa_error *report_condition(const struct pprof_reading *reading, const char *name,
					  struct notices *notices)
{
	if (reading->left_out)
		TRY(notices_damage(notices,
				   "%s is damaged: %" PRIu64
				   " samples lack a value for each sample type, and were left out",
				   name, reading->left_out));
	if (!reading->fault && !reading->tables.dangles)
		return NULL;
	return notices_damage(notices, "%s is damaged: %s; all whole records were read%s", name,
			      reading->fault ?: "it refers to things that it does not define",
			      reading->tables.dangles ? ", and some names are unknown" : "");
}

static struct opa_error *read_pprof(const struct import_source *source,
				    const struct import_target *target)
{
	AUTO(pprof_reading_deinit)
	struct pprof_reading reading = { .target = target,
					 .source = source,
					 .tables = pprof_tables_for(target->profile) };
	if (is_legacy(source->start))
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "%s is in one of pprof's legacy formats; convert it first, with"
				 " 'go tool pprof -proto -output=NEW PROGRAM FILE'",
				 source->name);
	TRY(whole_input(source->input, MAX_FILE_SIZE, &reading.file));
	reading.stored_size = source->packed ? source->packed->offset : reading.file.size;
	struct opa_error *error = read_all(&reading);
	return error ? error_prefix(error, "%s", source->name)
		     : report_condition(&reading, source->name, target->notices);
}

const struct importer pprof_importer = {
	.name = "pprof",
	.recognises = recognises,
	.read = read_pprof,
};
