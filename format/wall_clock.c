#include "format/wall_clock.h"

#define STATE_KEY "state"

static const char *const state_names[THREAD_STATE_COUNT] = {
	[THREAD_RUNNING] = "running",
	[THREAD_BLOCKED] = "blocked",
	[THREAD_PREEMPTED] = "preempted",
};

struct opa_error *wall_clock_add(struct opa_profile *profile, uint32_t position,
				 struct wall_clock *ret)
{
	struct opa_event event = { .position = position };
	TRY(profile_add_string(profile, WALL_CLOCK_NAME, &event.name));
	TRY(profile_add_string(profile, WALL_CLOCK_DESCRIPTION, &event.description));
	// A sample may stand for any length of time, so their count means nothing and has no name.
	event.weight_name = event.name;
	TRY(profile_add_string(profile, "nanoseconds", &event.weight_unit));
	TRY(opa_add_event(profile, &event, &ret->event));

	for (size_t state = 0; state < THREAD_STATE_COUNT; state++) {
		struct opa_label label = { 0 };
		TRY(profile_add_string(profile, STATE_KEY, &label.key));
		TRY(profile_add_string(profile, state_names[state], &label.text));
		TRY(opa_label_insert(profile, &label, &ret->labels[state]));
	}
	return NULL;
}

bool wall_clock_has_state(const struct opa_profile *profile, opa_index labels,
			  enum thread_state state)
{
	for (; labels; labels = opa_labels(profile)[labels].parent) {
		const struct opa_label *label = &opa_labels(profile)[labels];
		if (bytes_are(opa_text_get(profile, label->key), STATE_KEY))
			return bytes_are(opa_text_get(profile, label->text), state_names[state]);
	}
	return false;
}

bool sample_is_wait(const struct opa_profile *profile, const struct opa_sample *sample)
{
	return sample->labels && is_wall_clock(profile, &opa_events(profile)[sample->event]) &&
	       (wall_clock_has_state(profile, sample->labels, THREAD_BLOCKED) ||
		wall_clock_has_state(profile, sample->labels, THREAD_PREEMPTED));
}
