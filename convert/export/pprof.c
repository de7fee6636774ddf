/* pprof files: their columns, samples and labels. */
#include "common/cursor.h"
#include "common/input.h"
#include "common/prefetch.h"
#include "common/sort.h"
#include "common/text.h"
#include "convert/export/command.h"
#include "convert/export/pprof_code.h"
#include "convert/export/pprof_path.h"
#include "format/provenance.h"

enum {
	PREFETCH_DISTANCE = 8
};

struct writing {
	const struct export_job *job;
	struct pprof_stream stream;
	column_vector columns;

	// The current sample. Its labels are kept while the next has the same.
	struct pprof_path path;
	VECTOR(int64_t) values;
	char_vector packed_values;
	VECTOR(Pprof__Label) labels;
	char_vector packed_labels;
};

static void writing_deinit(struct writing *writing)
{
	pprof_stream_deinit(&writing->stream);
	free(writing->columns.items);
	pprof_path_deinit(&writing->path);
	free(writing->packed_values.items);
	free(writing->values.items);
	free(writing->labels.items);
	free(writing->packed_labels.items);
}

static struct opa_error *describe_column(struct writing *writing,
					 const struct export_column *column, Pprof__ValueType *type)
{
	pprof__value_type__init(type);
	type->has_type_text = type->has_unit_text = true;
	TRY(pprof_string(&writing->stream, column->name, &type->type_text));
	return pprof_string(&writing->stream, column->unit, &type->unit_text);
}

static int compare_codes(const void *left, const void *right, void *context)
{
	const struct export_job *job = context;
	const struct measure *measures = &job->view->measures.items[job->first_measure];
	const struct export_column *a = left, *b = right;
	return COMPARE(measures[a->measure - 1].event.code, measures[b->measure - 1].event.code) ?:
	       COMPARE(a->measure, b->measure) ?: COMPARE(a->is_weight, b->is_weight);
}

/** Columns that came from pprof files go back in their own order: see import/pprof/events.h. */
static struct opa_error *list_columns(struct writing *writing)
{
	TRY(export_columns(writing->job, &writing->columns));
	if (profile_runs_are_from(writing->job->view->profile, "pprof"))
		vector_sort(&writing->columns, compare_codes, (void *)writing->job);
	return NULL;
}

static struct opa_error *put_comment(void *context, const char *line)
{
	struct writing *writing = context;
	int64_t index;
	TRY(pprof_string(&writing->stream, line, &index));
	return pprof_put_one(&writing->stream, comment_text, index);
}

static struct opa_error *put_caveats(struct writing *writing)
{
	struct view *view = writing->job->view;
	for (size_t i = 0; i < view->caveats.count; i++) {
		struct opa_bytes line;
		TRY(arena_format(&view->arena, &line, CAVEAT_PREFIX "%s",
				 view->caveats.items[i].text));
		TRY(put_comment(writing, line.data));
	}
	return provenance_write(view->profile, put_comment, writing);
}

static struct opa_error *put_comments(struct writing *writing, opa_text comment)
{
	struct cursor lines =
		cursor_over(opa_text_get(writing->job->view->profile, comment), false);
	while (lines.left) {
		const char *line;
		TRY(text_escape(&writing->job->view->arena, cursor_until(&lines, '\n'), "", &line));
		TRY(put_comment(writing, line));
	}
	return NULL;
}

/**
 * Go's compiler takes the column of samples for time, so that column must follow the weights.
 * A pprof file that is only passed through keeps its own figures, and so do counts of other things.
 */
static struct opa_error *weigh_counts(struct writing *writing)
{
	const struct export_job *job = writing->job;
	const struct opa_profile *profile = job->view->profile;
	if (job->value == EXPORT_COUNT ||
	    (opa_count(profile, OPA_RUNS) == 1 && profile_runs_are_from(profile, "pprof")))
		return NULL;
	for (uint32_t i = 1; i <= job->measure_count; i++) {
		const struct measure *measure = export_measure(job, i);
		if (bytes_are(opa_text_get(profile, measure->event.count_name), "samples"))
			TRY(view_weigh_counts(job->view, job->first_measure + i - 1));
		if (measure->count_weight == 0)
			continue;
		struct opa_bytes line;
		TRY(arena_format(
			&job->view->arena, &line,
			"The samples of %s differ in weight, so their counts are scaled to follow the weights.",
			measure->name));
		TRY(put_comment(writing, line.data));
	}
	return NULL;
}

static struct opa_error *put_description(struct writing *writing)
{
	const struct view *view = writing->job->view;
	Pprof__ValueType type, shown = PPROF__VALUE_TYPE__INIT;
	for (size_t i = 0; i < writing->columns.count; i++) {
		TRY(describe_column(writing, &writing->columns.items[i], &type));
		TRY(pprof_put_one(&writing->stream, sample_types, &type));
		if (writing->columns.items[i].measure == 1)
			shown = type;
	}
	if (opa_count(view->profile, OPA_RUNS) == 1)
		TRY(put_comments(writing, opa_runs(view->profile)[1].comment));
	TRY(put_caveats(writing));

	Pprof__Profile piece = PPROF__PROFILE__INIT;
	piece.period_type = &shown;
	PPROF_SET(piece, default_sample_type_text, shown.type_text);
	PPROF_SET(piece, period,
		  (int64_t)view->measures.items[writing->job->first_measure].event.period);
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_RUNS); i++) {
		int64_t start = opa_runs(view->profile)[i].start_time;
		if (start && (!piece.start_time || start < piece.start_time))
			PPROF_SET(piece, start_time, start);
	}
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_PARTS); i++)
		TRY(checked_add(&piece.duration, opa_parts(view->profile)[i].duration));
	piece.has_duration = piece.duration != 0;
	return pprof_put(&writing->stream, &piece);
}

/** Adds a label, unless one of the first @p senior has its key. */
static struct opa_error *add_label(struct writing *writing, size_t senior,
				   const struct opa_label *label)
{
	const struct opa_profile *profile = writing->job->view->profile;
	Pprof__Label message = PPROF__LABEL__INIT;
	TRY(pprof_text(&writing->stream, profile, label->key, &message.key_text));
	for (size_t i = 0; i < senior; i++)
		if (writing->labels.items[i].key_text == message.key_text)
			return NULL;
	TRY(pprof_text(&writing->stream, profile, label->text, &message.value_text));
	TRY(pprof_text(&writing->stream, profile, label->unit, &message.unit_text));
	message.has_key_text = true;
	message.has_value_text = message.value_text != 0;
	message.has_unit_text = message.unit_text != 0;
	PPROF_SET(message, number, label->number);
	return vector_push(&writing->labels, message);
}

static struct opa_error *add_label_set(struct writing *writing, opa_index set)
{
	const struct opa_label *labels = opa_labels(writing->job->view->profile);
	for (size_t senior = writing->labels.count; set; set = labels[set].parent)
		TRY(add_label(writing, senior, &labels[set]));
	return NULL;
}

static struct opa_error *add_task_label(struct writing *writing, const char *key, opa_text name,
					uint32_t id)
{
	struct opa_label label = { .text = name, .number = id };
	TRY(profile_add_string(writing->job->view->profile, key, &label.key));
	return name || id ? add_label(writing, writing->labels.count, &label) : NULL;
}

static struct opa_error *set_labels(struct writing *writing, const struct opa_sample *sample)
{
	writing->labels.count = 0;

	const struct opa_profile *profile = writing->job->view->profile;
	const struct opa_thread *thread = &opa_threads(profile)[sample->thread];
	TRY(add_label_set(writing, sample->labels));
	TRY(add_label_set(writing, opa_runs(profile)[sample->run].labels));
	TRY(add_task_label(writing, "thread", thread->name, 0));
	TRY(add_task_label(writing, "tid", 0, thread->id));
	TRY(add_task_label(writing, "pid", 0, opa_processes(profile)[thread->process].id));

	AUTO_FREE Pprof__Label **pointers = NULL;
	TRY(ALLOCATE(pointers, writing->labels.count));
	for (size_t i = 0; i < writing->labels.count; i++)
		pointers[i] = &writing->labels.items[i];
	Pprof__Sample message = PPROF__SAMPLE__INIT;
	message.n_labels = writing->labels.count;
	message.labels = pointers;
	TRY(vector_resize(&writing->packed_labels, pprof__sample__get_packed_size(&message)));
	pprof__sample__pack(&message, (uint8_t *)writing->packed_labels.items);
	return NULL;
}

static void add_values(struct writing *writing, const struct opa_sample *sample)
{
	const struct view *view = writing->job->view;
	struct cost cost = view_cost(view, sample);
	uint32_t measure = export_measure_of(writing->job, sample);
	for (size_t i = 0; i < writing->columns.count; i++)
		if (writing->columns.items[i].measure == measure)
			writing->values.items[i] += export_value(&writing->columns.items[i], cost);
}

/** Writes the values that have been added, under the current labels. */
static struct opa_error *put_sample(struct writing *writing, opa_index stack)
{
	struct pprof_sample sample = { .labels = bytes_in(&writing->packed_labels) };
	TRY(pprof_path_move(&writing->path, stack, &sample.location_ids));
	TRY(vector_reserve(&writing->packed_values, writing->values.count * MAX_VARINT_SIZE));
	char *start = writing->packed_values.items, *end = start;
	for (size_t i = 0; i < writing->values.count; i++) {
		end = put_varint(end, (uint64_t)writing->values.items[i]);
		writing->values.items[i] = 0;
	}
	sample.values = bytes_at(start, (size_t)(end - start));
	return pprof_put_sample(&writing->stream, &sample);
}

/** Neighbours then share their labels and most of their stacks, which suits gzip's short window. */
static struct opa_error *order_samples(const struct export_job *job, keyed_vector *ret)
{
	struct labelling {
		opa_index thread;
		opa_index labels;
		opa_index run;
	};
	AUTO(intern_deinit) struct intern labellings = INTERN_OF(struct labelling, run);
	const struct opa_profile *profile = job->view->profile;
	TRY(vector_reserve(ret, opa_count(profile, OPA_SAMPLES)));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(profile)[i];
		if (!export_measure_of(job, sample))
			continue;
		uint32_t labelling;
		TRY(intern_add(&labellings,
			       &(struct labelling){ sample->thread, sample->labels, sample->run },
			       &labelling));
		TRY(vector_push(ret,
				(struct keyed){ (uint64_t)labelling << 32 | sample->stack, i }));
	}
	return sort_keyed(ret->items, ret->count);
}

static struct opa_error *put_samples(struct writing *writing)
{
	const struct opa_sample *samples = opa_samples(writing->job->view->profile);
	AUTO_FREE keyed_vector order = { 0 };
	TRY(order_samples(writing->job, &order));
	TRY(vector_resize(&writing->values, writing->columns.count));
	for (size_t i = 0; i < order.count; i++) {
		const struct keyed *place = &order.items[i];
		if (i + PREFETCH_DISTANCE < order.count)
			prefetch(&samples[place[PREFETCH_DISTANCE].item].stack);
		if (!i || place->key >> 32 != place[-1].key >> 32)
			TRY(set_labels(writing, &samples[place->item]));
		add_values(writing, &samples[place->item]);
		if (i + 1 == order.count || place[1].key != place->key)
			TRY(put_sample(writing, samples[place->item].stack));
	}
	return NULL;
}

static struct opa_error *write_pprof(const struct export_job *job)
{
	const struct opa_profile *profile = job->view->profile;
	AUTO(writing_deinit) struct writing writing = { .job = job, .stream.gzip.out = job->out };
	TRY(list_columns(&writing));
	writing.path.profile = profile;
	opa_index program;
	TRY(export_main_program(job, &program, &(double){ 0 }));
	TRY(put_description(&writing));
	TRY(weigh_counts(&writing));
	TRY(put_samples(&writing));
	TRY(pprof_put_code(&writing.stream, job->view, &writing.path.locations, program));
	return pprof_stream_finish(&writing.stream);
}

const struct exporter pprof_exporter = {
	.name = "pprof",
	.summary = "for go tool pprof",
	.patterns =
		(const char *const[]){ "*.pb.gz", "*.pprof", "*.pprof.gz", "*.pb", "*.pgo", NULL },
	.is_binary = true,
	.needs_stacks = true,
	.needs_lines = true,
	.write = write_pprof,
};
