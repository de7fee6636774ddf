#include "convert/diff/runs.h"

#include <math.h>

struct run_facts {
	bool has_parts;
	bool has_samples;
	double seconds;
	uint32_t observation;
};

void side_runs_deinit(struct side_runs *runs)
{
	free(runs->observations.items);
	free(runs->observation_of_sample);
	free(runs->samples.items);
}

static void add_observation(struct observation *sum, struct observation more)
{
	bool is_known = more.seconds > 0 && (!sum->runs || sum->seconds > 0);
	sum->seconds = is_known ? sum->seconds + more.seconds : 0;
	sum->runs += more.runs;
}

struct observation side_runs_total(const struct side_runs *runs)
{
	struct observation total = { 0 };
	for (size_t i = 0; i < runs->observations.count; i++)
		add_observation(&total, runs->observations.items[i]);
	return total;
}

static struct opa_error *observe_each(const struct opa_profile *profile, struct run_facts *facts,
				      struct side_runs *runs)
{
	for (opa_index i = 1; i <= opa_count(profile, OPA_RUNS); i++) {
		if (!facts[i].has_samples)
			continue;
		TRY(vector_push(&runs->observations, (struct observation){ 1, facts[i].seconds }));
		facts[i].observation = (uint32_t)runs->observations.count;
	}
	return NULL;
}

/** For samples that have no run: all that is known is the sum, and how many runs it is of. */
static struct opa_error *observe_together(const struct view *view, struct run_facts *facts,
					  struct side_runs *runs)
{
	const struct opa_profile *profile = view->profile;
	struct observation all = { 0 };
	for (opa_index i = 0; i <= opa_count(profile, OPA_RUNS); i++) {
		if (i && (facts[i].has_parts || facts[i].has_samples))
			add_observation(&all, (struct observation){ 1, facts[i].seconds });
		facts[i].observation = 1;
	}
	for (opa_index i = 1; all.runs > 1 && i <= opa_count(profile, OPA_FILTERS); i++)
		if (opa_filters(profile)[i].property == OPA_PROPERTY_LABELS)
			return error_new(
				OPA_ERROR_USAGE,
				"%s has added up its runs, so the cost of those with a label is"
				" not known; merge with --keep=run",
				view->name);
	all.runs = all.runs ?: 1;
	return vector_push(&runs->observations, all);
}

struct process_exits {
	bool of_any_thread;
	bool of_main_thread;
};

static bool outlived_recording(const struct opa_profile *profile, const struct opa_process *process,
			       struct process_exits exits)
{
	// Without times, every process seems to have started at 0 and never to have ended.
	const struct opa_run *run = &opa_runs(profile)[process->run];
	if (!process->has_id || !run->time_resolution)
		return false;
	if (!process->start_time)
		return !exits.of_main_thread;
	// Other samplers do not report exits, so a command that finished looks like one cut short.
	return bytes_are(opa_text_get(profile, run->sampler), "perf") && !exits.of_any_thread;
}

/** Whether most of the cost is in processes that were still running when the recording ended. */
static struct opa_error *watched_running_processes(const struct view *view,
						   const struct side_runs *runs, bool *ret)
{
	const struct opa_profile *profile = view->profile;
	AUTO_FREE struct process_exits *exits = NULL;
	TRY(ALLOCATE(exits, (size_t)opa_count(profile, OPA_PROCESSES) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_EXITS); i++) {
		const struct opa_thread *thread =
			&opa_threads(profile)[opa_exits(profile)[i].thread];
		exits[thread->process].of_any_thread = true;
		exits[thread->process].of_main_thread |=
			thread->id == opa_processes(profile)[thread->process].id;
	}
	double all = 0, watched = 0;
	for (size_t i = 0; i < runs->samples.count; i++) {
		const struct opa_sample *sample = &opa_samples(profile)[runs->samples.items[i]];
		opa_index process = opa_threads(profile)[sample->thread].process;
		double weight = fabs((double)view_cost(view, sample).weight);
		all += weight;
		if (outlived_recording(profile, &opa_processes(profile)[process], exits[process]))
			watched += weight;
	}
	*ret = watched > all / 2;
	return NULL;
}

static struct opa_error *find_whether_timed(const struct view *view, const struct run_facts *facts,
					    struct side_runs *runs)
{
	const struct opa_profile *profile = view->profile;
	TRY(watched_running_processes(view, runs, &runs->ran_for_set_time));
	for (opa_index i = 1; i <= opa_count(profile, OPA_PORTIONS); i++)
		runs->ran_for_set_time |= opa_portions(profile)[i].end != UINT64_MAX;
	// A recorder that describes its machine and has no command has watched the whole system.
	for (opa_index i = 1; i <= opa_count(profile, OPA_RUNS); i++) {
		const struct opa_run *run = &opa_runs(profile)[i];
		runs->ran_for_set_time |= facts[i].observation && run->kernel && !run->command;
	}
	return NULL;
}

static int compare_observations(const void *left, const void *right, void *context)
{
	const uint32_t *observation_of_sample = context;
	return COMPARE(observation_of_sample[*(const opa_index *)left],
		       observation_of_sample[*(const opa_index *)right]);
}

struct opa_error *side_runs_find(const struct view *view, uint32_t measure, struct side_runs *ret)
{
	const struct opa_profile *profile = view->profile;
	const struct opa_sample *samples = opa_samples(profile);
	AUTO_FREE struct run_facts *facts = NULL;
	TRY(ALLOCATE(facts, (size_t)opa_count(profile, OPA_RUNS) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++) {
		const struct opa_part *part = &opa_parts(profile)[i];
		facts[part->run].has_parts = true;
		facts[part->run].seconds += (double)part->duration / (double)NANOSECONDS_PER_SECOND;
	}
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		if (view->measure_of_event[samples[i].event] != measure)
			continue;
		facts[samples[i].run].has_samples = true;
		TRY(vector_push(&ret->samples, i));
	}
	if (!ret->samples.count)
		return error_new(OPA_ERROR_USAGE, "%s has no samples of %s to compare", view->name,
				 view->measures.items[measure].name);
	TRY(facts[0].has_samples ? observe_together(view, facts, ret)
				 : observe_each(profile, facts, ret));

	TRY(ALLOCATE(ret->observation_of_sample, (size_t)opa_count(profile, OPA_SAMPLES) + 1));
	for (size_t i = 0; i < ret->samples.count; i++) {
		opa_index sample = ret->samples.items[i];
		ret->observation_of_sample[sample] = facts[samples[sample].run].observation;
	}
	vector_sort(&ret->samples, compare_observations, ret->observation_of_sample);
	return find_whether_timed(view, facts, ret);
}
