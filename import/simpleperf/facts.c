/* The keys and values in which simpleperf describes a recording. */
#include "import/perf/recording.h"

#include <sys/param.h>

struct named_event {
	uint64_t type;
	uint64_t config;
	struct opa_bytes name;
};

/** Each line is NAME,TYPE,CONFIG. */
static struct opa_error *name_events(struct perf_data *recording, struct opa_bytes list)
{
	AUTO(intern_deinit) struct intern named = INTERN_OF(struct named_event, config);
	for (struct cursor lines = cursor_over(list, false); lines.left;) {
		struct cursor fields = cursor_over(cursor_until(&lines, '\n'), false);
		struct named_event event = { .name = cursor_until(&fields, ',') };
		uint32_t index;
		if (parse_number(cursor_until(&fields, ','), 10, &event.type) &&
		    parse_number(cursor_rest(&fields), 10, &event.config))
			TRY(intern_add(&named, &event, &index));
	}
	for (size_t i = 0; i < recording->events.count; i++) {
		struct perf_event *event = &recording->events.items[i];
		uint32_t index =
			intern_find(&named, &(struct named_event){ .type = event->type,
								   .config = event->config });
		if (index)
			event->name = ((const struct named_event *)intern_row(&named, index))->name;
	}
	return NULL;
}

struct opa_error *simpleperf_take_facts(struct perf_data *recording, struct cursor *table)
{
	struct simpleperf *simpleperf = &recording->simpleperf;
	struct opa_bytes copy, events = bytes_of(NULL);
	TRY(arena_copy(&recording->storage, cursor_rest(table), &copy));
	simpleperf->has_facts = true;
	for (struct cursor pairs = cursor_over(copy, false); pairs.left;) {
		struct opa_bytes key = cursor_until(&pairs, '\0');
		struct opa_bytes value = cursor_until(&pairs, '\0');
		value.size = MIN(value.size, (size_t)OPA_MAX_TEXT_SIZE);
		uint64_t seconds;
		if (bytes_are(key, "event_type_info"))
			events = value;
		else if (bytes_are(key, "product_props"))
			recording->host = value;
		else if (bytes_are(key, "app_package_name"))
			simpleperf->app = value;
		else if (bytes_are(key, "android_version"))
			simpleperf->android_version = value;
		else if (bytes_are(key, "android_build_fingerprint"))
			simpleperf->android_build = value;
		else if (bytes_are(key, "trace_offcpu"))
			simpleperf->traces_off_cpu = bytes_are(value, "true");
		else if (bytes_are(key, "timestamp") && parse_number(value, 10, &seconds) &&
			 seconds <= UINT32_MAX)
			simpleperf->end_time = (int64_t)seconds * NANOSECONDS_PER_SECOND;
	}
	return name_events(recording, events);
}

struct opa_error *simpleperf_add_labels(const struct simpleperf *simpleperf,
					struct opa_profile *profile, opa_index *ret)
{
	const struct {
		const char *key;
		struct opa_bytes text;
	} labels[] = {
		{ "app", simpleperf->app },
		{ "android_version", simpleperf->android_version },
		{ "android_build", simpleperf->android_build },
	};
	*ret = 0;
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		struct opa_label label = { .parent = *ret };
		if (!labels[i].text.size)
			continue;
		TRY(profile_add_string(profile, labels[i].key, &label.key));
		TRY(opa_text_add(profile, labels[i].text, &label.text));
		TRY(opa_label_insert(profile, &label, ret));
	}
	return NULL;
}

struct chain_traits simpleperf_chain_traits(const struct perf_data *recording)
{
	const struct simpleperf *simpleperf = &recording->simpleperf;
	if (!simpleperf->is_recorder || perf_data_has_argument(recording, "--no-unwind"))
		return (struct chain_traits){ 0 };
	// Later releases take the copies of stacks out of the attr, as they do out of the samples.
	bool asked_for_dwarf = perf_data_has_argument(recording, "-g") ||
			       perf_data_has_argument(recording, "dwarf*");
	return (struct chain_traits){
		.are_adjusted = simpleperf->has_facts,
		.are_unwound = recording->copies_stacks ||
			       (asked_for_dwarf && !perf_data_has_argument(recording, "fp")),
	};
}
