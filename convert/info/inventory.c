#include "convert/info/inventory.h"

#include <sys/param.h>

enum {
	/** Text stops a list of labels, processes or threads here. JSON has them all. */
	MOST_SHOWN = 20
};

enum entry_kind {
	ENTRY_HOST,
	ENTRY_LABEL,
	ENTRY_PROCESS,
	ENTRY_THREAD,
};

struct entry {
	// The key.
	int64_t number; ///< A label's value, if that is one.
	uint32_t is_number;
	opa_text detail; ///< A label's value, or the name of a thread's process.
	opa_text name;
	uint32_t kind;

	int64_t samples;
	struct date_span span; ///< Of a host.
};

void inventory_deinit(struct inventory *inventory)
{
	free(inventory->inputs.items);
	intern_deinit(&inventory->entries);
	sample_facts_deinit(&inventory->facts);
	arena_deinit(&inventory->names);
}

static void widen_span(struct date_span *span, struct date_span other)
{
	if (!other.start)
		return;
	span->start = MIN(span->start ?: INT64_MAX, other.start);
	span->end = MAX(span->end ?: INT64_MIN, other.end);
}

static struct opa_error *add_entry(struct inventory *inventory, struct entry key, int64_t samples)
{
	if (!key.name)
		return NULL;
	if (!inventory->entries.row_size)
		inventory->entries = INTERN_OF(struct entry, kind);
	struct entry *entry;
	TRY(intern_get(&inventory->entries, &key, &entry));
	widen_span(&entry->span, key.span);
	return checked_add(&entry->samples, samples);
}

static struct opa_error *add_labels(struct inventory *inventory, const struct opa_profile *profile,
				    opa_index set, int64_t samples)
{
	for (; set; set = opa_labels(profile)[set].parent) {
		const struct opa_label *label = &opa_labels(profile)[set];
		struct entry key = { .kind = ENTRY_LABEL,
				     .name = label->key,
				     .detail = label->text,
				     .is_number = label->is_number,
				     .number = label->number };
		TRY(add_entry(inventory, key, samples));
	}
	return NULL;
}

struct opa_error *inventory_add_sample(struct inventory *inventory,
				       const struct opa_profile *profile,
				       const struct opa_sample *sample)
{
	const struct opa_run *run = &opa_runs(profile)[sample->run];
	struct measurement measurement = measurement_of_sample(profile, sample);
	opa_text process = 0, thread = opa_threads(profile)[sample->thread].name;
	if (!thread_was_summed(profile, &measurement))
		TRY(facts_process_name(&inventory->facts, profile, &measurement, &process));
	int64_t count = sample->count;
	TRY(checked_add(&inventory->input_samples, count));
	TRY(checked_add(&inventory->unplaced_samples, sample->run ? 0 : count));
	TRY(add_entry(inventory, (struct entry){ .kind = ENTRY_HOST, .name = run->host }, count));
	TRY(add_entry(inventory, (struct entry){ .kind = ENTRY_PROCESS, .name = process }, count));
	TRY(add_entry(inventory,
		      (struct entry){ .kind = ENTRY_THREAD, .name = thread, .detail = process },
		      count));
	TRY(add_labels(inventory, profile, run->labels, count));
	return add_labels(inventory, profile, sample->labels, count);
}

struct opa_error *inventory_add_input(struct inventory *inventory, const struct loaded_input *input)
{
	const struct opa_profile *profile = input->target.profile;
	struct opa_bytes name;
	TRY(arena_copy(&inventory->names, bytes_of(input->name), &name));
	struct inventory_input listed = { name.data, input->format,
					  .samples = inventory->input_samples };
	AUTO_FREE span_vector spans = { 0 };
	TRY(run_spans_list(profile, &spans));
	for (size_t i = 0; i < spans.count; i++) {
		opa_text host = opa_runs(profile)[spans.items[i].run].host;
		struct date_span span = { spans.items[i].start, spans.items[i].end };
		listed.host = !i || listed.host == host ? host : 0;
		widen_span(&listed.span, span);
		TRY(add_entry(inventory,
			      (struct entry){ .kind = ENTRY_HOST, .name = host, .span = span }, 0));
	}
	widen_span(&inventory->span, listed.span);
	TRY(add_entry(inventory, (struct entry){ .kind = ENTRY_HOST, .name = listed.host },
		      inventory->unplaced_samples));
	inventory->hosts_share_samples |= inventory->unplaced_samples && !listed.host;
	inventory->input_samples = 0;
	inventory->unplaced_samples = 0;
	return vector_push(&inventory->inputs, listed);
}

static void put_span(struct outline *outline, struct date_span span)
{
	outline_date(outline, "start", span.start);
	outline_date(outline, "end", span.end);
}

/** Hosts go by name, and the rest have the most samples first. */
static int compare_entries(const void *left, const void *right, void *profile)
{
	const struct entry *a = left, *b = right;
	int order = a->kind == ENTRY_HOST ? 0 : COMPARE(b->samples, a->samples);
	if (!order)
		order = bytes_compare(opa_text_get(profile, a->name),
				      opa_text_get(profile, b->name));
	if (!order)
		order = bytes_compare(opa_text_get(profile, a->detail),
				      opa_text_get(profile, b->detail));
	return order ?: COMPARE(a->number, b->number);
}

static void put_entry(const struct inventory *inventory, const struct opa_profile *profile,
		      const struct entry *entry, struct outline *outline)
{
	outline_open(outline, NULL, false);
	outline_bytes(outline, "name", opa_text_get(profile, entry->name));
	if (entry->is_number)
		outline_number(outline, "value", entry->number);
	else if (entry->kind == ENTRY_LABEL || entry->kind == ENTRY_THREAD)
		outline_bytes(outline, entry->kind == ENTRY_LABEL ? "value" : "process",
			      opa_text_get(profile, entry->detail));
	if (entry->kind == ENTRY_HOST)
		put_span(outline, entry->span);
	if (entry->kind == ENTRY_HOST && inventory->hosts_share_samples)
		outline_string(outline, "samples", NULL);
	else
		outline_number(outline, "samples", entry->samples);
	outline_close(outline);
}

static struct opa_error *put_list(const struct inventory *inventory,
				  const struct opa_profile *profile, enum entry_kind kind,
				  struct outline *outline)
{
	static const char *const keys[] = { "hosts", "labels", "processes", "threads" };
	AUTO_FREE VECTOR(struct entry) entries = { 0 };
	for (uint32_t i = 1; i <= inventory->entries.count; i++) {
		const struct entry *entry = intern_row(&inventory->entries, i);
		if (entry->kind == kind)
			TRY(vector_push(&entries, *entry));
	}
	if (!entries.count && !outline->is_json)
		return NULL;
	vector_sort(&entries, compare_entries, (void *)profile);
	size_t shown = outline->is_json || kind == ENTRY_HOST
			       ? entries.count
			       : MIN(entries.count, (size_t)MOST_SHOWN);
	outline_open(outline, keys[kind], true);
	for (size_t i = 0; i < shown; i++)
		put_entry(inventory, profile, &entries.items[i], outline);
	if (shown < entries.count) {
		outline_open(outline, NULL, false);
		outline_number(outline, "more, which --json lists",
			       (int64_t)(entries.count - shown));
		outline_close(outline);
	}
	outline_close(outline);
	return NULL;
}

struct opa_error *inventory_describe(const struct inventory *inventory,
				     const struct opa_profile *profile, struct outline *outline)
{
	put_span(outline, inventory->span);
	for (enum entry_kind kind = ENTRY_HOST; kind <= ENTRY_THREAD; kind++)
		TRY(put_list(inventory, profile, kind, outline));
	return NULL;
}

void inventory_describe_inputs(const struct inventory *inventory, const struct opa_profile *profile,
			       struct outline *outline)
{
	outline_open(outline, "inputs", true);
	for (size_t i = 0; i < inventory->inputs.count; i++) {
		const struct inventory_input *input = &inventory->inputs.items[i];
		outline_open(outline, NULL, false);
		outline_string(outline, "file", input->name);
		outline_string(outline, "format", input->format);
		outline_bytes(outline, "host", opa_text_get(profile, input->host));
		put_span(outline, input->span);
		outline_number(outline, "samples", input->samples);
		outline_close(outline);
	}
	outline_close(outline);
}
