/*
 * Wall-clock gives an idle thread as much time as a busy one, so shares of the sum over threads say
 * little. Such a view is divided by thread name, and each name's time on a CPU is kept for its
 * rank.
 */
#include "convert/view/view.h"
#include "format/wall_clock.h"

/** An import has wall-clock after the recorded events, and those keep their usual report. */
static bool leads_with_wall_clock(const struct view *view)
{
	for (size_t i = 0; i < view->measures.count; i++) {
		const struct measure *measure = &view->measures.items[i];
		if (measure->total.weight)
			return is_wall_clock(view->profile, &measure->event);
	}
	return false;
}

static bool has_several_thread_names(const struct opa_profile *profile)
{
	const struct opa_sample *samples = opa_samples(profile);
	const struct opa_thread *threads = opa_threads(profile);
	bool differ = false;
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		struct measurement measurement = measurement_of_sample(profile, &samples[i]);
		if (thread_was_summed(profile, &measurement))
			return false;
		differ |= threads[samples[i].thread].name != threads[samples[1].thread].name;
	}
	return differ;
}

struct opa_error *view_group_busy_threads(struct view *view)
{
	struct opa_profile *profile = view->profile;
	struct groups *groups = &view->groups;
	if (groups->keys.count || !leads_with_wall_clock(view) ||
	    !has_several_thread_names(profile))
		return NULL;
	TRY(group_keys_parse(&groups->keys, "thread"));
	AUTO_FREE VECTOR(struct opa_sample) samples = { 0 };
	TRY(vector_append(&samples, opa_samples(profile) + 1, opa_count(profile, OPA_SAMPLES)));
	profile_clear(profile, OPA_SAMPLES);
	for (size_t i = 0; i < samples.count; i++) {
		struct opa_sample *sample = &samples.items[i];
		uint32_t number;
		TRY(groups_place(groups, &(struct sample_facts){ 0 }, profile, sample, &number));
		if (wall_clock_has_state(profile, sample->labels, THREAD_RUNNING)) {
			struct group *group = intern_row(&groups->rows, number);
			group->running += sample->weight;
			groups->running += sample->weight;
		}
		sample->time = number;
		TRY(opa_add_sample(profile, sample, NULL));
	}
	groups->shows_running = true;
	return NULL;
}
