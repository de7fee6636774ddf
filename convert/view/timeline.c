#include "convert/view/timeline.h"

#include "common/sort.h"

#include <sys/param.h>

enum {
	/** For a sample that has no time, and whose weight is not one either. */
	USUAL_SPAN = 1000000,
};

struct sample_context {
	int64_t count;
	opa_index run;
	opa_index event;
	opa_index thread;
	opa_index labels;
	uint32_t cpu_plus_1;
	uint32_t group;
	uint32_t has_time;
};

struct timeline timeline_empty(void)
{
	return (struct timeline){ .contexts = INTERN_OF(struct sample_context, has_time) };
}

void timeline_deinit(struct timeline *timeline)
{
	free(timeline->samples.items);
	intern_deinit(&timeline->contexts);
}

struct opa_error *timeline_add(struct timeline *timeline, const struct opa_profile *profile,
			       const struct opa_sample *sample, uint32_t group)
{
	if (timeline->samples.count == UINT32_MAX - 1)
		return error_new(
			OPA_ERROR_LIMIT,
			"a timeline holds fewer than 2^32 samples; choose some with time:");
	const struct opa_run *run = &opa_runs(profile)[sample->run];
	struct sample_context context = {
		.count = sample->count,
		.run = sample->run,
		.event = sample->event,
		.thread = sample->thread,
		.labels = sample->labels,
		.cpu_plus_1 = sample->cpu_plus_1,
		.group = group,
		.has_time = run->time_resolution && (sample->time || !run->start_clock),
	};
	struct timed_sample timed = { sample->time, sample->weight, .stack = sample->stack };
	TRY(intern_add(&timeline->contexts, &context, &timed.context));
	return vector_push(&timeline->samples, timed);
}

static const struct sample_context *context_at(const struct timeline *timeline, size_t place)
{
	return intern_row(&timeline->contexts, timeline->samples.items[place].context);
}

struct opa_sample timeline_sample(const struct timeline *timeline, size_t place)
{
	const struct timed_sample *timed = &timeline->samples.items[place];
	const struct sample_context *context = context_at(timeline, place);
	return (struct opa_sample){
		.time = timed->time,
		.run = context->run,
		.event = context->event,
		.thread = context->thread,
		.labels = context->labels,
		.stack = timed->stack,
		.cpu_plus_1 = context->cpu_plus_1,
		.count = context->count,
		.weight = timed->weight,
	};
}

uint32_t timeline_group(const struct timeline *timeline, size_t place)
{
	return context_at(timeline, place)->group;
}

bool timeline_invents_times(const struct timeline *timeline, const bool *events)
{
	for (uint32_t i = 1; i <= timeline->contexts.count; i++) {
		const struct sample_context *context = intern_row(&timeline->contexts, i);
		if (!context->has_time && (!events || events[context->event]))
			return true;
	}
	return false;
}

bool event_counts_samples(const struct opa_profile *profile, const struct opa_event *event)
{
	return event->count_name
		       ? bytes_end_with(opa_text_get(profile, event->count_name), "samples")
		       : !event->weight_name;
}

uint64_t timeline_span(const struct timeline *timeline, const struct opa_profile *profile,
		       size_t place)
{
	const struct sample_context *context = context_at(timeline, place);
	if (context->has_time)
		return 0;
	const struct opa_event *event = &opa_events(profile)[context->event];
	int64_t weight = timeline->samples.items[place].weight;
	if (weight > 0 && bytes_are(opa_text_get(profile, event->weight_unit), "nanoseconds"))
		return (uint64_t)weight;
	int64_t count = event_counts_samples(profile, event) ? context->count : 1;
	return (uint64_t)MIN(MAX(count, 1), INT32_MAX) * USUAL_SPAN;
}

/** The run that began first, of those with times and a place in the calendar; or run 0. */
static const struct opa_run *first_run(const struct opa_profile *profile)
{
	const struct opa_run *first = opa_runs(profile);
	for (opa_index i = 1; i <= opa_count(profile, OPA_RUNS); i++) {
		const struct opa_run *run = &opa_runs(profile)[i];
		if (run->time_resolution && run->start_time > 0 &&
		    (!first->start_time || run->start_time < first->start_time))
			first = run;
	}
	return first;
}

static void align_runs(struct timeline *timeline, const struct opa_profile *profile)
{
	const struct opa_run *first = first_run(profile);
	uint64_t earliest = first->start_time ? first->start_clock : UINT64_MAX;
	for (size_t i = 0; i < timeline->samples.count; i++) {
		const struct sample_context *context = context_at(timeline, i);
		const struct opa_run *run = &opa_runs(profile)[context->run];
		uint64_t *time = &timeline->samples.items[i].time;
		if (!context->has_time)
			continue;
		if (run->start_time > 0)
			*time += (uint64_t)(run->start_time - first->start_time) +
				 first->start_clock - run->start_clock;
		else if (run->start_clock)
			earliest = MIN(earliest, run->start_clock);
		earliest = MIN(earliest, *time);
	}
	timeline->has_real_times = earliest != UINT64_MAX;
	timeline->start_clock = earliest == UINT64_MAX ? 0 : earliest;
	uint64_t head_start = first->start_clock - timeline->start_clock;
	if (head_start < (uint64_t)first->start_time)
		timeline->start_time = first->start_time - (int64_t)head_start;
}

static struct opa_error *invent_times(struct timeline *timeline, const struct opa_profile *profile)
{
	size_t threads = (size_t)opa_count(profile, OPA_THREADS) + 1;
	AUTO_FREE uint64_t *next_time = NULL;
	TRY(ALLOCATE(next_time, threads + 1));
	// Each thread starts where the one before it ends.
	for (size_t i = 0; i < timeline->samples.count; i++)
		next_time[context_at(timeline, i)->thread + 1] +=
			timeline_span(timeline, profile, i);
	next_time[0] = timeline->start_clock;
	for (size_t thread = 1; thread < threads; thread++)
		next_time[thread] += next_time[thread - 1];

	for (size_t i = 0; i < timeline->samples.count; i++) {
		const struct sample_context *context = context_at(timeline, i);
		if (context->has_time)
			continue;
		timeline->samples.items[i].time = next_time[context->thread];
		next_time[context->thread] += timeline_span(timeline, profile, i);
	}
	return NULL;
}

struct opa_error *timeline_finish(struct timeline *timeline, const struct opa_profile *profile)
{
	align_runs(timeline, profile);
	if (timeline_invents_times(timeline, NULL))
		TRY(invent_times(timeline, profile));
	return vector_sort_by_key(&timeline->samples);
}
