/* The optional tables that describe a recording's machine and events. */
#include "common/input.h"
#include "import/perf/recording.h"

#include <sys/param.h>

enum feature {
	FEATURE_TRACEPOINTS = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_RELEASE = 4,
	FEATURE_ARCHITECTURE = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_CPU_MODEL = 8,
	FEATURE_CPU_ID = 9,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_COUNTS = 19,
	FEATURE_PARTS = 24,
	FEATURE_CLOCK = 29,
	FEATURE_CORE_TYPES = 30,
	FEATURE_LAST_OF_PERF = 34,
	FEATURE_FILES = 128,
	FEATURE_FACTS = 129,
	FEATURE_PROTOBUF_FILES = 132,
	FEATURE_FIRST_RECORDS = 134,
};

enum {
	MAX_STRING_SIZE = 1 << 17
};

static struct opa_bytes read_string(struct cursor *cursor)
{
	struct cursor padded = cursor_over(cursor_bytes(cursor, cursor_u32(cursor)), false);
	struct opa_bytes string = cursor_until(&padded, '\0');
	return bytes_at(string.data, MIN(string.size, (size_t)MAX_STRING_SIZE));
}

static struct opa_error *keep(struct perf_data *recording, const struct cursor *from,
			      struct opa_bytes text, struct opa_bytes *ret)
{
	text.size = MIN(text.size, (size_t)OPA_MAX_TEXT_SIZE);
	return from->overrun ? NULL : arena_copy(&recording->storage, text, ret);
}

static struct opa_error *read_cpu_count(struct perf_data *recording, struct cursor *cursor)
{
	cursor_skip(cursor, sizeof(uint32_t)); // Counts those that are offline too.
	recording->cpu_count = cursor_u32(cursor);
	return NULL;
}

static struct opa_error *read_command(struct perf_data *recording, struct cursor *cursor)
{
	AUTO_FREE char_vector command = { 0 };
	for (uint32_t left = cursor_u32(cursor); left && !cursor->overrun; left--) {
		struct opa_bytes argument = read_string(cursor);
		// Its first releases wrote no features of their own.
		if (!command.count && bytes_start_with(bytes_base_name(argument), "simpleperf"))
			recording->simpleperf.is_recorder = true;
		TRY(vector_append(&command, argument.data, argument.size));
		TRY(vector_push(&command, '\0'));
	}
	return keep(recording, cursor, bytes_in(&command), &recording->command);
}

static struct opa_error *read_event_names(struct perf_data *recording, struct cursor *cursor)
{
	uint32_t count = cursor_u32(cursor), attr_size = cursor_u32(cursor);
	for (uint32_t i = 0; i < count && !cursor->overrun; i++) {
		cursor_skip(cursor, attr_size);
		uint32_t id_count = cursor_u32(cursor);
		struct opa_bytes name = read_string(cursor);
		struct cursor ids = perf_data_cursor(
			recording, cursor_array(cursor, id_count, sizeof(uint64_t)));
		struct perf_event *event = perf_data_find_event(recording, cursor_u64(&ids));
		if (!event && count == recording->events.count)
			event = &recording->events.items[i];
		if (event)
			TRY(keep(recording, cursor, name, &event->name));
	}
	return NULL;
}

static struct opa_error *read_clock(struct perf_data *recording, struct cursor *cursor)
{
	uint32_t version = cursor_u32(cursor);
	cursor_skip(cursor, sizeof(uint32_t));
	uint64_t time = cursor_u64(cursor), clock = cursor_u64(cursor);
	if (version == 1 && !cursor->overrun) {
		recording->start_time = (int64_t)time;
		recording->start_clock = clock;
	}
	return NULL;
}

static struct opa_error *read_core_types(struct perf_data *recording, struct cursor *cursor)
{
	AUTO_FREE char_vector list = { 0 };
	for (uint32_t left = cursor_u32(cursor); left && !cursor->overrun; left--) {
		struct opa_bytes name = read_string(cursor), cpus = read_string(cursor);
		TRY(vector_append(&list, " ", list.count != 0));
		TRY(vector_append(&list, name.data, name.size));
		TRY(vector_push(&list, '='));
		TRY(vector_append(&list, cpus.data, cpus.size));
	}
	return keep(recording, cursor, bytes_in(&list), &recording->core_types);
}

#define TEXT(member)                                                                               \
	{                                                                                          \
		.text = offsetof(struct perf_data, member)                                         \
	}

/** A feature has a function that reads it, or is one text, or is not needed. */
static const struct {
	struct opa_error *(*read)(struct perf_data *recording, struct cursor *cursor);
	size_t text;
} features[SIMPLEPERF_LAST_FEATURE + 1] = {
	[FEATURE_TRACEPOINTS] = { .read = perf_data_take_tracepoints },
	[FEATURE_BUILD_IDS] = { .read = perf_data_take_build_ids },
	[FEATURE_HOST] = TEXT(host),
	[FEATURE_RELEASE] = TEXT(release),
	[FEATURE_ARCHITECTURE] = TEXT(architecture),
	[FEATURE_CPU_COUNT] = { .read = read_cpu_count },
	[FEATURE_CPU_MODEL] = TEXT(cpu_model),
	[FEATURE_CPU_ID] = TEXT(cpu_id),
	[FEATURE_COMMAND] = { .read = read_command },
	[FEATURE_EVENT_NAMES] = { .read = read_event_names },
	[FEATURE_CLOCK] = { .read = read_clock },
	[FEATURE_CORE_TYPES] = { .read = read_core_types },
	[FEATURE_FILES] = { .read = simpleperf_take_files },
	[FEATURE_FACTS] = { .read = simpleperf_take_facts },
	[FEATURE_PROTOBUF_FILES] = { .read = simpleperf_take_protobuf_files },
	[FEATURE_FIRST_RECORDS] = { .read = simpleperf_take_first_records },
};

bool perf_data_note_feature(struct perf_data *recording, uint64_t feature)
{
	recording->has_parts |= feature == FEATURE_PARTS;
	recording->has_counts |= feature == FEATURE_COUNTS;
	bool is_simpleperfs =
		feature >= SIMPLEPERF_FIRST_FEATURE && feature <= SIMPLEPERF_LAST_FEATURE;
	bool is_known = feature <= FEATURE_LAST_OF_PERF || is_simpleperfs;
	recording->simpleperf.is_recorder |= is_simpleperfs;
	recording->unknown_features += !is_known;
	return is_known && (features[feature].read || features[feature].text);
}

struct opa_error *perf_data_take_feature(struct perf_data *recording, uint64_t feature,
					 struct opa_bytes content)
{
	struct cursor cursor = perf_data_cursor(recording, content);
	if (!content.size)
		return NULL;
	if (features[feature].read)
		TRY(features[feature].read(recording, &cursor));
	else
		TRY(keep(recording, &cursor, read_string(&cursor),
			 (struct opa_bytes *)((char *)recording + features[feature].text)));
	recording->damaged_tables += cursor.overrun;
	return NULL;
}
