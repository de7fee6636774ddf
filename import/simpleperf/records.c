/* simpleperf's own records, and what it means by the kernel's. */
#include "common/input.h"
#include "import/perf/recording.h"
#include "track/this_machine.h"

#include <sys/mman.h>

enum {
	LAST_MODULE_SIZE = 2 << 20
};

/** The others are diagnostics. Among them are call chains, which the samples hold too. */
enum own_record {
	OWN_KALLSYMS = SIMPLEPERF_FIRST_RECORD,
	OWN_FILE,
	OWN_SYMBOL,
	OWN_PIECE,
	OWN_END_OF_PIECES,
	OWN_EVENT_IDS,
	OWN_TRACING_DATA = 32777,
};

static struct opa_error *take_kallsyms(struct simpleperf *simpleperf, struct cursor *body)
{
	struct opa_bytes text = cursor_bytes(body, cursor_u32(body));
	simpleperf->kallsyms.count = 0;
	return vector_append(&simpleperf->kallsyms, text.data, text.size);
}

/** These are of events that were opened later, such as on a CPU that came online. */
static struct opa_error *take_event_ids(struct perf_data *recording, struct cursor *body)
{
	struct cursor pairs = perf_data_cursor(
		recording, cursor_array(body, cursor_u64(body), 2 * sizeof(uint64_t)));
	while (pairs.left) {
		uint64_t position = cursor_u64(&pairs);
		uint64_t id = cursor_u64(&pairs);
		if (position < recording->events.count)
			TRY(perf_data_add_event_id(recording, (uint32_t)position, id));
		else
			body->overrun = true;
	}
	return NULL;
}

static struct opa_error *take_body(struct perf_data *recording, uint32_t type, struct cursor *body)
{
	switch (type) {
	case OWN_KALLSYMS:
		return take_kallsyms(&recording->simpleperf, body);
	case OWN_FILE:
		return simpleperf_take_file_record(recording, body);
	case OWN_SYMBOL:
		return simpleperf_take_symbol_record(recording, body);
	case OWN_EVENT_IDS:
		return take_event_ids(recording, body);
	case OWN_TRACING_DATA:
		return perf_data_take_tracepoints(recording, body);
	default:
		return NULL;
	}
}

struct opa_error *simpleperf_take_record(struct perf_data *recording, struct opa_bytes record)
{
	char_vector *pieces = &recording->simpleperf.pieces;
	struct cursor body = perf_data_cursor(recording, record);
	uint32_t type = record_read_header(&body).type;
	if (type == OWN_PIECE) {
		if (pieces->count + body.left > MAX_TABLE_SIZE)
			return error_new(OPA_ERROR_LIMIT,
					 "%s has a record past the limit of %d MiB",
					 recording->name, MAX_TABLE_SIZE >> 20);
		return body.next ? vector_append(pieces, body.next, body.left) : NULL;
	}
	if (type == OWN_END_OF_PIECES) {
		body = perf_data_cursor(recording, bytes_in(pieces));
		type = record_read_header(&body).type;
		pieces->count = 0;
	}
	TRY(take_body(recording, type, &body));
	recording->damaged_tables += body.overrun;
	return NULL;
}

struct opa_error *simpleperf_take_first_records(struct perf_data *recording, struct cursor *table)
{
	// A second table could move the first while that is being read.
	if (recording->simpleperf.first_records.count)
		return NULL;
	return vector_append(&recording->simpleperf.first_records, table->next, table->left);
}

static bool has_any_ending(struct opa_bytes path, const char *const *endings)
{
	while (*endings && !bytes_end_with(path, *endings))
		endings++;
	return *endings;
}

static void correct_kernel_map(struct record *record)
{
	struct map_record *map = &record->map;
	if (bytes_start_with(map->path, KERNEL_NAME)) {
		// perf gives the anchor's address for the offset.
		map->offset = map->start;
		map->size = UINT64_MAX - map->start;
	} else if (!map->start) {
		// The module's address was hidden.
		record->kind = RECORD_IGNORED;
	} else {
		// Old releases let the last module reach the end of memory, over arm64's kernel.
		map->size = map->size == UINT64_MAX - map->start ? LAST_MODULE_SIZE : map->size;
	}
}

void simpleperf_correct_map(const struct simpleperf *simpleperf, struct record *record)
{
	static const char *const bytecode[] = { ".dex", ".vdex", ".jar", ".apk", NULL };
	static const char *const compiled[] = { ".oat", ".odex", NULL };
	struct map_record *map = &record->map;
	if (record->mode == MODE_KERNEL)
		correct_kernel_map(record);
	if (record->mode != MODE_USER)
		return;

	const struct simpleperf_file *file = simpleperf_find_file(simpleperf, map->path);
	bool is_generated = map->protection & SIMPLEPERF_GENERATED;
	bool is_bytecode =
		(file && file->type == LISTED_DEX) || has_any_ending(map->path, bytecode);
	map->is_library = is_generated || is_bytecode || has_any_ending(map->path, compiled);
	// ART compiled it at that time, which may be long before the recording.
	if (is_generated)
		record->time = 0;
	// The mappings that a process had already are all listed as code, fonts and pictures too.
	if (is_generated || is_bytecode)
		record->kind = RECORD_MAP;
	else if (map->protection && !(map->protection & PROT_EXEC))
		record->kind = RECORD_IGNORED;
}
