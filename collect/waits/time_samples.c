#include "collect/waits/time_samples.h"

#include "track/placeholder.h"

enum {
	NOTABLE_PERCENT = 5
};

static const struct caveat caveats[GAP_COUNT] = {
	[GAP_NOT_SAMPLED] = { .kind = "time-without-samples",
			      .cause = WALL_CLOCK_NO_STACK
			      " has the time of threads that ran without a sample",
			      .cure = "sample more often with -F, and the kernel too as root" },
	[GAP_NOT_PROBED] = { .kind = "waits-without-stacks",
			     .cause = WALL_CLOCK_NO_STACK
			     " has waits that ended before their stacks were read",
			     .cure = "-F 4000 reads more of them" },
	[GAP_REFUSED] = { .kind = "waits-not-permitted",
			  .cause = WALL_CLOCK_NO_STACK
			  " has the waits of threads whose stacks may not be read",
			  .cure = "record as root, or start the program under operf" },
	[GAP_LOST] = { .kind = "time-in-losses",
		       .cause = WALL_CLOCK_LOST " has the time for which buffers were full",
		       .cure = "sample less often with -F" },
};

struct opa_error *time_samples_add(struct time_samples *samples, const struct time_sample *sample)
{
	struct opa_sample row = {
		.time = sample->time,
		.event = samples->rows.event,
		.labels = samples->rows.labels[sample->state],
		.stack = sample->stack,
		.cpu_plus_1 = sample->cpu_plus_1,
		.count = 1,
		.weight = (int64_t)sample->weight,
	};
	if (!sample->weight || !(sample->gap || sample->stack))
		return NULL;
	samples->by_gap[sample->gap] += sample->weight;
	if (sample->gap)
		TRY(placeholder_add_stack(samples->profile,
					  sample->gap == GAP_LOST ? WALL_CLOCK_LOST
								  : WALL_CLOCK_NO_STACK,
					  &row.stack));
	return tracker_add_sample(samples->tracker, sample->pid, sample->tid, row);
}

/** For the time since @p before. */
static struct caveat caveat_of(const struct time_samples *samples, const uint64_t *before,
			       enum time_gap gap)
{
	struct caveat caveat = caveats[gap];
	caveat.unit = "the time";
	caveat.amount = (int64_t)(samples->by_gap[gap] - before[gap]);
	for (size_t i = 0; i < GAP_COUNT; i++)
		caveat.total += (int64_t)(samples->by_gap[i] - before[i]);
	return caveat;
}

struct opa_error *time_samples_store_caveats(struct time_samples *samples)
{
	// A caveat's share is of the sum of its totals, so it needs a row for the good times too.
	for (enum time_gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++) {
		struct caveat caveat = caveat_of(samples, samples->stored, gap);
		if (caveat.total)
			TRY(profile_add_caveat(samples->profile, samples->run, samples->rows.event,
					       &caveat));
	}
	memcpy(samples->stored, samples->by_gap, sizeof(samples->stored));
	return NULL;
}

struct opa_error *time_samples_warn(const struct time_samples *samples, struct notices *notices)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	for (enum time_gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++) {
		struct caveat caveat = caveat_of(samples, (const uint64_t[GAP_COUNT]){ 0 }, gap);
		const char *line;
		if (caveat.amount <= caveat.total / 100 * NOTABLE_PERCENT)
			continue;
		TRY(caveat_format(&arena, &caveat, &line));
		TRY(notices_warn(notices, "%s", line));
	}
	return NULL;
}
