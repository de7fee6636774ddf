/* The rows of a recording's events, under the names that operf would give them. */
#include "import/perf/recording.h"
#include "track/event_types.h"

#include <inttypes.h>
#include <linux/perf_event.h>

/** Drops a last ":ppp" or "/u". The row has the modes, and the rest does not change what counts. */
static struct opa_bytes without_modifiers(const struct perf_event *event, struct opa_bytes name)
{
	size_t end = name.size;
	while (end && strchr("ukhIGHpPSDWebR", name.data[end - 1]))
		end--;
	if (end && name.data[end - 1] == '/')
		return bytes_at(name.data, end);
	if (end < 2 || name.data[end - 1] != ':')
		return name;
	// A tracepoint's own name has a colon.
	bool has_another = memchr(name.data, ':', end - 1);
	return event->type != PERF_TYPE_TRACEPOINT || has_another ? bytes_at(name.data, end - 1)
								  : name;
}

static struct opa_error *invent_name(struct arena *arena, const struct perf_event *event,
				     struct opa_bytes *ret)
{
	if (event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_DUMMY)
		return arena_format(arena, ret, "dummy");
	if (event->type == PERF_TYPE_RAW)
		return arena_format(arena, ret, "r%" PRIx64, event->config);
	return arena_format(arena, ret, "type%" PRIu32 "/config=0x%" PRIx64 "/", event->type,
			    event->config);
}

/** Generic events get operf's names for them, unless the user chose another. */
static struct opa_error *choose_type(struct arena *arena, const struct perf_event *event,
				     struct event_type *ret)
{
	const struct event_type *generic = event_type_numbered(event->type, event->config);
	*ret = generic ? *generic : (struct event_type){ NULL, NULL, event->type, event->config };
	struct opa_bytes name = without_modifiers(event, event->name);
	struct cursor terms = cursor_over(name, false);
	if (generic && (!name.size || event_type_named(cursor_until(&terms, '/')) == generic))
		return NULL;

	if (!name.size) {
		TRY(invent_name(arena, event, &name));
	} else if (bytes_end_with(name, "/")) {
		// On a hybrid CPU, "cpu_core/cycles:ppp/".
		name = without_modifiers(event, bytes_at(name.data, name.size - 1));
		TRY(arena_format(arena, &name, "%.*s/", BYTES_FORMAT(name)));
	} else {
		TRY(arena_copy(arena, name, &name));
	}
	ret->name = name.data;
	return NULL;
}

/** Reports add up events of one name and mode, which here would count the same work twice. */
static struct opa_error *make_name_unique(struct perf_data *recording, struct arena *arena,
					  const struct opa_event *row, struct event_type *type)
{
	struct opa_bytes text;
	uint32_t index, before = recording->event_names.entries.count;
	TRY(arena_format(arena, &text, "%u %s", row->excluded, type->name));
	TRY(string_pool_add(&recording->event_names, text, &index));
	if (index > before)
		return NULL;
	TRY(arena_format(arena, &text, "%s#%u", type->name, row->position + 1));
	type->name = text.data;
	return NULL;
}

/** @p event is a copy, which may have another name. */
static struct opa_error *add_row(struct perf_data *recording, struct opa_profile *profile,
				 opa_index run, uint32_t position, const struct perf_event *event)
{
	struct opa_event row = {
		.period = event->layout.fixed_period,
		.frequency = event->frequency,
		.position = position,
		.excluded = event->excluded,
	};
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct event_type type;
	TRY(choose_type(&arena, event, &type));
	TRY(make_name_unique(recording, &arena, &row, &type));
	TRY(event_type_describe(profile, &type, &row));
	if (event->type == PERF_TYPE_RAW || event->type >= PERF_TYPE_MAX)
		row.scope = opa_runs(profile)[run].cpu_type ?: opa_runs(profile)[run].architecture;
	if (perf_event_is_off_cpu(event)) {
		row.period = row.frequency = 0;
		TRY(profile_add_string(profile, "intervals", &row.count_name));
		TRY(profile_add_string(profile, "nanoseconds", &row.weight_unit));
	} else if (!row.period &&
		   !(event->layout.sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ))) {
		row.weight_name = row.weight_unit = 0;
	}
	return opa_add_event(profile, &row, &recording->events.items[position].row);
}

/** Generic events have the type of core in the top half of their config. */
static uint32_t core_type_in_config(const struct perf_event *event)
{
	bool is_generic = event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
	return is_generic ? (uint32_t)(event->config >> 32) : 0;
}

static bool is_pmu_of_cores(struct opa_bytes name)
{
	return bytes_start_with(name, "cpu_") || bytes_start_with(name, "armv") ||
	       bytes_start_with(name, "apple_");
}

/** A raw code, such as event=0xc0 or r1a8, may count different things on each type of core. */
static bool is_raw_code(struct opa_bytes name)
{
	uint64_t code;
	return memchr(name.data, '=', name.size) ||
	       (bytes_start_with(name, "r") &&
		parse_number(bytes_at(name.data + 1, name.size - 1), 16, &code));
}

/**
 * On a hybrid CPU perf opens an event once for each type of core, as cpu_core/NAME/ and so on.
 * This gives the event that the user asked for, and the type of core; or 0 for any other event.
 */
static uint32_t without_core_type(const struct perf_event *event, struct perf_event *ret)
{
	uint32_t core_type = core_type_in_config(event);
	struct cursor parts = cursor_over(event->name, false);
	struct opa_bytes pmu = cursor_until(&parts, '/');
	struct cursor terms = cursor_over(cursor_until(&parts, '/'), false);
	*ret = *event;
	if (terms.left && is_pmu_of_cores(pmu))
		ret->name = cursor_until(&terms, ',');
	else if (!core_type)
		return 0;
	ret->name = without_modifiers(event, ret->name);
	if (core_type) {
		ret->config = (uint32_t)event->config;
		return core_type;
	}
	const struct event_type *generic = event_type_named(ret->name);
	if (generic) {
		ret->type = generic->perf_type;
		ret->config = generic->perf_config;
	}
	return is_raw_code(ret->name) ? 0 : event->type;
}

/** The events that are one to the user. An event that was asked for twice makes two of these. */
struct siblings {
	struct fingerprint request;
	uint32_t repeat;

	uint32_t count;
	opa_index row;
};

struct repeats {
	struct fingerprint request;
	uint32_t core_type;

	uint32_t count;
};

/** Gives the event's number in @p groups, or 0 if it is not of one type of core. */
static struct opa_error *join_siblings(const struct perf_event *event, struct intern *repeats,
				       struct intern *groups, uint32_t *ret)
{
	struct perf_event asked;
	struct repeats key = { .core_type = without_core_type(event, &asked) }, *seen;
	*ret = 0;
	if (!key.core_type)
		return NULL;
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct event_type type;
	struct opa_bytes request;
	TRY(choose_type(&arena, &asked, &type));
	TRY(arena_format(&arena, &request, "%u %" PRIu64 " %" PRIu64 " %s", event->excluded,
			 event->frequency, event->layout.fixed_period, type.name));
	key.request = hash_fingerprint(request);
	TRY(intern_get(repeats, &key, &seen));
	struct siblings group = { .request = key.request, .repeat = seen->count++ };
	TRY(intern_add(groups, &group, ret));
	((struct siblings *)intern_row(groups, *ret))->count++;
	return NULL;
}

struct opa_error *perf_data_add_event_rows(struct perf_data *recording, struct opa_profile *profile,
					   opa_index run)
{
	struct perf_event *events = recording->events.items;
	uint32_t end = (uint32_t)recording->events.count, first = end;
	while (first && !events[first - 1].row)
		first--;
	if (first == end)
		return NULL;

	AUTO(intern_deinit) struct intern repeats = INTERN_OF(struct repeats, core_type);
	AUTO(intern_deinit) struct intern groups = INTERN_OF(struct siblings, repeat);
	AUTO_FREE uint32_t *group_of = NULL;
	TRY(ALLOCATE(group_of, end - first));
	for (uint32_t i = first; i < end; i++)
		TRY(join_siblings(&events[i], &repeats, &groups, &group_of[i - first]));

	for (uint32_t i = first; i < end; i++) {
		struct siblings alone = { 0 }, *group = &alone;
		if (group_of[i - first])
			group = intern_row(&groups, group_of[i - first]);
		// An event of one type of core keeps that in its name, since the others were not
		// sampled.
		struct perf_event asked = events[i];
		if (group->count > 1)
			without_core_type(&events[i], &asked);
		if (!group->row) {
			TRY(add_row(recording, profile, run, i, &asked));
			group->row = events[i].row;
		}
		events[i].row = group->row;
	}
	return NULL;
}
