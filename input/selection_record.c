#include "input/selection_record.h"

#include "format/schema.h"
#include "input/filter_rows.h"
#include "input/portions.h"

#include <sys/param.h>

struct measurement measurement_of_sample(const struct opa_profile *profile,
					 const struct opa_sample *sample)
{
	return (struct measurement){
		.run = sample->run,
		.event = sample->event,
		.thread = sample->thread,
		.labels = sample->labels,
		.stack = sample->stack,
		.image = opa_locations(profile)[opa_stacks(profile)[sample->stack].location].image,
		.cpu_plus_1 = sample->cpu_plus_1,
		.has_time = sample_has_time(&opa_runs(profile)[sample->run], sample),
		.time = sample->time,
		.amount = sample->count ?: sample->weight,
	};
}

void selection_record_deinit(struct selection_record *record)
{
	intern_deinit(&record->values);
	free(record->runs.items);
}

/** Stops at the highest value, which then stands for an unknown one. */
static void add_magnitude(int64_t *sum, int64_t value)
{
	if (value == INT64_MIN || __builtin_add_overflow(*sum, value < 0 ? -value : value, sum))
		*sum = INT64_MAX;
}

struct opa_error *selection_record_add(struct selection_record *record,
				       const struct opa_profile *profile,
				       const struct measurement *measurement, unsigned failed)
{
	if (measurement->run >= record->runs.count)
		TRY(vector_resize(&record->runs, (size_t)measurement->run + 1));
	struct run_counts *counts = &record->runs.items[measurement->run];
	uint64_t elapsed = measurement_elapsed(profile, measurement);
	counts->earliest = counts->is_seen ? MIN(counts->earliest, elapsed) : elapsed;
	counts->is_seen = true;
	counts->passed_any |= !(failed & ~TEST_OF_TIME);
	counts->failed_any |= (failed & ~TEST_OF_TIME) != 0;
	add_magnitude(&counts->seen, measurement->amount);
	add_magnitude(&counts->kept, failed ? 0 : measurement->amount);
	return filter_values_add(&record->values, profile, measurement, record->tests, failed);
}

enum run_fate {
	RUN_UNCHANGED,
	RUN_NARROWED,
	RUN_LEFT_OUT,
};

/** A profile's parts on their way to becoming portions. */
struct narrowing {
	const struct selection_record *record;
	struct chosen_times times;
	struct opa_profile *profile;
	filter_vector filters;
	struct intern starts; ///< Of struct opa_part_start.
	portion_vector narrowed;
	enum run_fate *fates; ///< By run.
};

static void narrowing_deinit(struct narrowing *narrowing)
{
	free(narrowing->filters.items);
	intern_deinit(&narrowing->starts);
	free(narrowing->narrowed.items);
	free(narrowing->fates);
}

/** After a merge, samples belong to the runs together, so each run shares in their verdicts. */
static struct run_counts counts_of(const struct selection_record *record, opa_index run)
{
	struct run_counts counts = { 0 };
	if (run < record->runs.count)
		counts = record->runs.items[run];
	if (record->runs.count && record->runs.items[0].is_seen) {
		counts.passed_any |= record->runs.items[0].passed_any;
		counts.failed_any |= record->runs.items[0].failed_any;
		counts.seen = INT64_MAX;
	}
	return counts;
}

static int compare_parts(const void *left, const void *right, void *unused)
{
	const struct opa_part *a = left, *b = right;
	return COMPARE(a->run, b->run) ?: COMPARE(a->number, b->number);
}

/**
 * Finds when each part began. Release 1.0 did not store that, so there a part follows the one
 * before it, or else begins with its run's first sample. The result is stored, so that a selection
 * from this selection agrees with it.
 */
static struct opa_error *find_starts(struct narrowing *narrowing)
{
	struct opa_profile *profile = narrowing->profile;
	for (opa_index i = 1; i <= opa_count(profile, OPA_PART_STARTS); i++)
		TRY(intern_add(&narrowing->starts, &opa_part_starts(profile)[i], &(uint32_t){ 0 }));
	AUTO_FREE VECTOR(struct opa_part) parts = { 0 };
	TRY(vector_append(&parts, opa_parts(profile) + 1, opa_count(profile, OPA_PARTS)));
	vector_sort(&parts, compare_parts, NULL);

	uint64_t previous_end = 0;
	for (size_t i = 0; i < parts.count; i++) {
		const struct opa_part *part = &parts.items[i];
		struct opa_part_start guess = { part->run, part->number, 0 }, *start;
		if (part->number)
			guess.offset = i && part[-1].run == part->run
					       ? previous_end
					       : counts_of(narrowing->record, part->run).earliest;
		TRY(intern_get(&narrowing->starts, &guess, &start));
		if (part->number)
			TRY(opa_add_part_start(profile, start, NULL));
		previous_end = start->offset + (uint64_t)MAX(part->duration, 0);
	}
	return NULL;
}

/** Adds what lies of @p portion in @p range, unless it claims none of that. */
static struct opa_error *add_in_range(struct narrowing *narrowing, struct opa_portion portion,
				      struct range range)
{
	uint32_t row = intern_find(
		&narrowing->starts,
		&(struct opa_part_start){ .run = portion.run, .number = portion.number });
	uint64_t part_start =
		row ? ((struct opa_part_start *)intern_row(&narrowing->starts, row))->offset : 0;
	portion.start = MAX(portion.start, range.start);
	portion.end = MIN(portion.end, range.start + range.size);
	if (portion.start >= portion.end)
		return NULL;
	uint64_t recorded_end = portion.offset + portion.size;
	uint64_t from = MAX(portion.offset, portion.start - MIN(portion.start, part_start));
	uint64_t to = MIN(recorded_end, portion.end - MIN(portion.end, part_start));
	portion.offset = MIN(from, recorded_end);
	portion.size = to - MIN(to, from);
	return vector_push(&narrowing->narrowed, portion);
}

static struct opa_error *narrow(struct narrowing *narrowing, struct opa_portion portion)
{
	struct opa_profile *profile = narrowing->profile;
	struct run_counts counts = counts_of(narrowing->record, portion.run);
	enum run_fate *fate = &narrowing->fates[portion.run];
	if (!portion.run)
		return vector_push(&narrowing->narrowed, portion);
	if (counts.failed_any && !counts.passed_any)
		return NULL;
	for (size_t i = 0; counts.failed_any && i < narrowing->filters.count; i++) {
		struct opa_filter filter = narrowing->filters.items[i];
		filter.parent = portion.filter;
		TRY(opa_add_filter(profile, &filter, &portion.filter));
	}

	AUTO_FREE range_vector ranges = { 0 };
	if (narrowing->record->tests & TEST_OF_TIME)
		TRY(narrowing->times.of_run(narrowing->times.context, profile,
					    &opa_runs(profile)[portion.run], &ranges));
	else
		TRY(vector_push(&ranges, (struct range){ .size = UINT64_MAX }));
	size_t before = narrowing->narrowed.count;
	for (size_t i = 0; i < ranges.count; i++)
		TRY(add_in_range(narrowing, portion, ranges.items[i]));
	// A run that ended before the range began would otherwise bring its caveats along.
	bool is_empty = counts.is_seen && !counts.kept && counts.seen != INT64_MAX;
	for (size_t i = before; i < narrowing->narrowed.count; i++)
		is_empty &= !narrowing->narrowed.items[i].size && portion.size;
	if (is_empty)
		narrowing->narrowed.count = before;
	if (narrowing->narrowed.count > before) {
		bool keeps_all = !counts.failed_any && ranges.items[0].size == UINT64_MAX;
		*fate = keeps_all ? RUN_UNCHANGED : RUN_NARROWED;
	}
	return NULL;
}

/** Brings the figures of a narrowed run's caveat up to date. @p old is its row so far, or zeroed.
 */
static struct opa_error *count_selected(const struct narrowing *narrowing, opa_index run,
					const struct opa_caveat *old)
{
	struct run_counts counts = counts_of(narrowing->record, run);
	struct caveat caveat = selection_caveat();
	caveat.amount = counts.kept;
	// What earlier selections left out was recorded too.
	caveat.total = counts.seen;
	add_magnitude(&caveat.total, MAX(old->total, 0) - MAX(old->amount, 0));
	return caveat.total == INT64_MAX ? NULL
					 : profile_add_caveat(narrowing->profile, run, 0, &caveat);
}

/** Removes from a table of provenance the rows that no longer hold. */
static struct opa_error *drop_rows(const struct narrowing *narrowing, enum opa_table table)
{
	struct opa_profile *profile = narrowing->profile;
	size_t row_size = schema_of(table)->row_size;
	AUTO_FREE char_vector rows = { 0 };
	TRY(vector_append(&rows, profile_row(profile, table, 1),
			  opa_count(profile, table) * row_size));
	profile_clear(profile, table);
	for (const char *row = rows.items; row < vector_end(&rows); row += row_size) {
		enum run_fate fate = narrowing->fates[provenance_run(table, row)];
		bool is_stale = fate == RUN_NARROWED && table == OPA_CAVEATS &&
				caveat_is(profile, (const void *)row, CAVEAT_SELECTION);
		if (fate != RUN_LEFT_OUT && !is_stale)
			TRY(opa_add(profile, table, row, NULL));
	}
	return NULL;
}

static struct opa_error *update_figures(const struct narrowing *narrowing, const bool *was_divided)
{
	struct opa_profile *profile = narrowing->profile;
	AUTO_FREE struct opa_caveat *old = NULL;
	TRY(ALLOCATE(old, (size_t)opa_count(profile, OPA_RUNS) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_CAVEATS); i++)
		if (caveat_is(profile, &opa_caveats(profile)[i], CAVEAT_SELECTION))
			old[opa_caveats(profile)[i].run] = opa_caveats(profile)[i];
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		if (schema_of(table)->is_provenance && table_has_measurements(table))
			TRY(drop_rows(narrowing, table));
	// An earlier selection that has no figures leaves the size of the whole unknown.
	for (opa_index run = 1; run <= opa_count(profile, OPA_RUNS); run++)
		if (narrowing->fates[run] == RUN_NARROWED && (old[run].total || !was_divided[run]))
			TRY(count_selected(narrowing, run, &old[run]));
	return NULL;
}

struct opa_error *selection_record_store(const struct selection_record *record,
					 struct chosen_times times, struct opa_profile *profile)
{
	AUTO(narrowing_deinit)
	struct narrowing narrowing = { record, times, profile,
				       .starts = INTERN_OF(struct opa_part_start, number) };
	AUTO_FREE portion_vector portions = { 0 };
	AUTO_FREE bool *was_divided = NULL;
	TRY(ALLOCATE(narrowing.fates, (size_t)opa_count(profile, OPA_RUNS) + 1));
	TRY(ALLOCATE(was_divided, (size_t)opa_count(profile, OPA_RUNS) + 1));
	for (opa_index run = 1; run <= opa_count(profile, OPA_RUNS); run++)
		narrowing.fates[run] = RUN_LEFT_OUT;
	for (opa_index i = 1; i <= opa_count(profile, OPA_PORTIONS); i++)
		was_divided[opa_portions(profile)[i].run] = true;

	TRY(filter_values_describe(record, profile, &narrowing.filters));
	if (record->tests & TEST_OF_TIME)
		TRY(find_starts(&narrowing));
	TRY(portions_list(profile, &portions));
	for (size_t i = 0; i < portions.count; i++)
		TRY(narrow(&narrowing, portions.items[i]));
	TRY(update_figures(&narrowing, was_divided));
	return portions_store(profile, &narrowing.narrowed);
}
