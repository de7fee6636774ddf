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
};

struct pprof_reading {
	const struct import_target *target;
	const struct import_source *source;
	struct opa_bytes file;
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

/** gperftools' CPU profiles start with the words 0 and 3, in their machine's ABI. */
static bool has_legacy_header(struct opa_bytes start, unsigned bits, bool big_endian)
{
	struct cursor words = cursor_over(start, big_endian);
	uint64_t count = cursor_word(&words, bits), depth = cursor_word(&words, bits);
	uint64_t version = cursor_word(&words, bits);
	return count == 0 && depth == 3 && version <= 1 && !words.overrun;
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
	return has_legacy_header(start, 32, false) || has_legacy_header(start, 32, true) ||
	       has_legacy_header(start, 64, false) || has_legacy_header(start, 64, true);
}

static bool recognises(const struct import_source *source)
{
	return is_legacy(source->start) || pprof_starts_here(source->start);
}

static struct opa_error *read_tables(struct pprof_reading *reading)
{
	AUTO(pprof_fields_deinit) struct pprof_fields fields = { 0 };
	TRY(pprof_fields_init(&fields, reading->file));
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
	reading->fault = fields.fault;
	if (reading->tables.has_repeats && !reading->fault)
		return error_new(OPA_ERROR_CORRUPT,
				 "it defines things twice, as pprof files that were joined with cat"
				 " do; give the separate files to opmerge");
	return NULL;
}

static struct opa_error *add_stack(struct pprof_reading *reading, const Pprof__Sample *message,
				   opa_index *ret)
{
	*ret = 0;
	for (size_t depth = 0; depth < message->n_location_ids; depth++) {
		uint64_t id = message->location_ids[message->n_location_ids - 1 - depth];
		if (depth >= reading->frames.count ||
		    reading->frames.items[depth].location_id != id) {
			struct opa_stack row = { .parent = *ret,
						 .location = pprof_tables_location(&reading->tables,
										   id) };
			TRY(opa_add_stack(reading->tables.profile, &row, ret));
			reading->frames.count = depth;
			TRY(vector_push(&reading->frames, (struct known_frame){ id, *ret }));
		}
		*ret = reading->frames.items[depth].stack;
	}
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
	TRY(pprof_fields_init(&fields, reading->file));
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
	return read_samples(reading);
}

static struct opa_error *report_condition(const struct pprof_reading *reading, const char *name,
					  struct notices *notices)
{
	if (reading->tables.drop_frames)
		TRY(notices_warn(notices, "%s asks pprof to hide some frames; here they are kept",
				 name));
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
	struct opa_error *error = read_all(&reading);
	return error ? error_prefix(error, "%s", source->name)
		     : report_condition(&reading, source->name, target->notices);
}

const struct importer pprof_importer = {
	.name = "pprof",
	.recognises = recognises,
	.read = read_pprof,
};
