/* Grouping the events of every run into the columns that outputs show. */
#include "common/input.h"
#include "convert/view/view.h"

struct grouped_event {
	struct opa_event kind; ///< Without what may differ inside a measure.
	uint32_t measure;
};

static struct grouped_event kind_of(const struct opa_event *event)
{
	struct grouped_event key = { .kind = *event };
	key.kind.period = key.kind.frequency = key.kind.code = 0;
	key.kind.position = key.kind.description = key.kind.mask_description = 0;
	return key;
}

static int compare_events(const void *left, const void *right, void *context)
{
	const struct opa_profile *profile = context;
	opa_index first = *(const opa_index *)left, second = *(const opa_index *)right;
	const struct opa_event *a = &opa_events(profile)[first], *b = &opa_events(profile)[second];
	return COMPARE(!first, !second)		 ?:
	       COMPARE(a->position, b->position) ?:
	       bytes_compare(opa_text_get(profile, a->name), opa_text_get(profile, b->name))
						 ?: COMPARE(first, second);
}

/** Lists the events in the user's order; last, if damage has made some samples need it, none. */
static struct opa_error *list_events(const struct opa_profile *profile, bool only_used,
				     u32_vector *events)
{
	AUTO_FREE bool *is_used = NULL;
	TRY(ALLOCATE(is_used, (size_t)opa_count(profile, OPA_EVENTS) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++)
		is_used[opa_samples(profile)[i].event] = true;
	for (opa_index i = 1; i <= opa_count(profile, OPA_ARCS); i++)
		if (opa_arcs(profile)[i].event)
			is_used[opa_arcs(profile)[i].event] = true;
	for (opa_index i = 0; i <= opa_count(profile, OPA_EVENTS); i++)
		if (is_used[i] || (i && !only_used))
			TRY(vector_push(events, i));
	vector_sort(events, compare_events, (void *)profile);
	return events->count ? NULL : vector_push(events, 0);
}

/** Marks the kinds that one run sampled at two periods at once. Adding those would count twice. */
static struct opa_error *find_doubled_kinds(const struct opa_profile *profile, struct intern *ret)
{
	struct sighting {
		opa_index run;
		opa_index event;
	};
	struct first_period {
		struct opa_event kind;
		uint64_t run;
		uint64_t period;
	} * first;
	AUTO(intern_deinit) struct intern seen = INTERN_OF(struct sighting, event);
	AUTO(intern_deinit) struct intern periods = INTERN_OF(struct first_period, run);
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(profile)[i];
		if (i > 1 && sample->run == sample[-1].run && sample->event == sample[-1].event)
			continue;
		uint32_t index, before = seen.count;
		TRY(intern_add(&seen, &(struct sighting){ sample->run, sample->event }, &index));
		if (index <= before || !sample->run)
			continue;
		const struct opa_event *event = &opa_events(profile)[sample->event];
		struct grouped_event kind = kind_of(event);
		struct first_period key = { kind.kind, sample->run, event->period };
		TRY(intern_get(&periods, &key, &first));
		if (first->period != event->period)
			TRY(intern_add(ret, &kind, &index));
	}
	return NULL;
}

static struct opa_error *add_measure(struct view *view, const struct opa_event *event)
{
	struct measure measure = { .event = *event };
	if (!event->name)
		TRY(profile_add_string(view->profile, "unknown", &measure.event.name));
	if (!event->count_name && !event->weight_name) {
		TRY(profile_add_string(view->profile, "samples", &measure.event.count_name));
		TRY(profile_add_string(view->profile, "count", &measure.event.count_unit));
	}
	TRY(view_text(view, measure.event.name, &measure.name));
	return vector_push(&view->measures, measure);
}

static struct opa_error *distinguish_measures(struct view *view)
{
	struct name_use {
		opa_text name;
		uint32_t users;
	} * use;
	AUTO(intern_deinit) struct intern uses = INTERN_OF(struct name_use, name);
	for (size_t i = 0; i < view->measures.count; i++) {
		TRY(intern_get(&uses,
			       &(struct name_use){ .name = view->measures.items[i].event.name },
			       &use));
		use->users++;
	}

	AUTO(string_pool_deinit) struct string_pool taken = { 0 };
	for (size_t i = 0; i < view->measures.count; i++) {
		struct measure *measure = &view->measures.items[i];
		TRY(intern_get(&uses, &(struct name_use){ .name = measure->event.name }, &use));
		struct opa_bytes name = bytes_of(measure->name);
		if (use->users > 1 && measure->event.excluded)
			TRY(arena_format(&view->arena, &name, "%s:%c", name.data,
					 measure->event.excluded & OPA_MODE_KERNEL ? 'u' : 'k'));
		measure->label = name.data;
		uint32_t index, before = taken.entries.count;
		TRY(string_pool_add(&taken, name, &index));
		if (index <= before)
			TRY(arena_format(&view->arena, &name, "%s#%zu", name.data, i + 1));
		measure->name = name.data;
	}
	return NULL;
}

static void find_differing_weights(struct view *view)
{
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(view->profile)[i];
		struct measure *measure =
			&view->measures.items[view->measure_of_event[sample->event]];
		struct cost cost = view_cost(view, sample), total = measure->total;
		int64_t each = total.count ? total.weight / total.count : 1, expected;
		measure->weights_differ |= __builtin_mul_overflow(cost.count, each, &expected) ||
					   cost.weight != expected;
	}
}

struct opa_error *view_group_events(struct view *view, bool only_used)
{
	const struct opa_profile *profile = view->profile;
	AUTO_FREE u32_vector events = { 0 };
	TRY(list_events(profile, only_used, &events));
	TRY(ALLOCATE(view->measure_of_event, (size_t)opa_count(profile, OPA_EVENTS) + 1));

	AUTO(intern_deinit) struct intern doubled = INTERN_OF(struct grouped_event, kind);
	TRY(find_doubled_kinds(profile, &doubled));
	AUTO(intern_deinit) struct intern kinds = INTERN_OF(struct grouped_event, kind);
	for (size_t i = 0; i < events.count; i++) {
		const struct opa_event *event = &opa_events(profile)[events.items[i]];
		struct grouped_event key = kind_of(event), *group;
		if (intern_find(&doubled, &key))
			key.kind.period = event->period;
		key.measure = (uint32_t)view->measures.count;
		TRY(intern_get(&kinds, &key, &group));
		if (group->measure == view->measures.count)
			TRY(add_measure(view, event));
		struct measure *measure = &view->measures.items[group->measure];
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it has been added.
		measure->periods_differ |= event->period != measure->event.period;
		view->measure_of_event[events.items[i]] = group->measure;
	}

	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(profile)[i];
		cost_add(&view->measures.items[view->measure_of_event[sample->event]].total,
			 view_cost(view, sample));
	}
	find_differing_weights(view);
	return distinguish_measures(view);
}

struct opa_error *view_find_measure(const struct view *view, const char *name, uint32_t *ret)
{
	AUTO_FREE char_vector names = { 0 };
	for (*ret = 0; *ret < view->measures.count; ++*ret) {
		const char *known = view->measures.items[*ret].name;
		if (strcmp(known, name) == 0)
			return NULL;
		TRY(vector_append(&names, ", ", *ret ? 2 : 0));
		TRY(vector_append(&names, known, strlen(known)));
	}
	for (*ret = 0; *ret < view->measures.count; ++*ret) {
		const struct opa_event *event = &view->measures.items[*ret].event;
		if (*name && (bytes_are(opa_text_get(view->profile, event->count_name), name) ||
			      bytes_are(opa_text_get(view->profile, event->weight_name), name)))
			return NULL;
	}
	return error_new(OPA_ERROR_USAGE, "%s has no event '%s'; it has %.*s", view->name, name,
			 BYTES_FORMAT(bytes_in(&names)));
}

void view_events_of(const struct view *view, uint32_t measure, bool *ret)
{
	for (opa_index i = 0; i <= opa_count(view->profile, OPA_EVENTS); i++)
		ret[i] = view->measure_of_event[i] == measure;
}

struct opa_error *profile_events_named(struct opa_profile *profile, const char *input_name,
				       const char *name, bool *ret)
{
	AUTO(view_guard) struct view *view = NULL;
	TRY(ALLOCATE(view, 1));
	*view = (struct view){ .profile = profile, .name = input_name };
	uint32_t measure;
	struct opa_error *error =
		view_group_events(view, false) ?: view_find_measure(view, name, &measure);
	if (!error)
		view_events_of(view, measure, ret);
	view->profile = NULL;
	return error;
}
