/* What a perf.data file says about itself, be that in its header, its features or its records. */
#ifndef IMPORT_PERF_RECORDING_H
#define IMPORT_PERF_RECORDING_H

#include "common/hash.h"
#include "common/intern.h"
#include "common/notices.h"
#include "import/simpleperf/simpleperf.h"
#include "track/record.h"

/** The records that perf itself adds to the kernel's. */
enum perf_record_type {
	TYPE_LAST_OF_KERNEL = 22,
	TYPE_ATTR = 64,
	TYPE_TRACING_DATA = 66,
	TYPE_BUILD_ID = 67,
	TYPE_HARDWARE_TRACE_INFO = 70,
	TYPE_HARDWARE_TRACE = 71,
	TYPE_EVENT_UPDATE = 78,
	TYPE_FEATURE = 80,
	TYPE_COMPRESSED = 81,
	TYPE_COMPRESSED_WITH_LENGTH = 83,
	TYPE_LAST_OF_PERF = 86,
};

enum {
	MAX_TABLE_SIZE = 64 << 20
};

static inline bool record_type_is_known(uint32_t type)
{
	return (type && type <= TYPE_LAST_OF_KERNEL) ||
	       (type >= TYPE_ATTR && type <= TYPE_LAST_OF_PERF) || simpleperf_owns_record(type);
}

/** A number in a tracepoint's raw data. Its size is 0 if there is no such field. */
struct raw_field {
	uint16_t offset;
	uint16_t size;
};

/** Of sched:sched_switch. */
struct switch_fields {
	struct raw_field previous_tid;
	struct raw_field previous_state;
	struct raw_field next_tid;
};

struct perf_event {
	struct record_layout layout;
	uint32_t type;
	uint64_t config;
	uint64_t frequency;
	unsigned excluded; ///< Bits of enum opa_mode.
	uint32_t max_depth;
	bool inherited;
	bool has_monotonic_times; ///< As `perf record -k mono` gives.
	bool records_switches;
	bool defers_callers;
	struct switch_fields switch_fields;
	struct opa_bytes name; ///< As perf spelt it, if it did.
	opa_index row; ///< On a hybrid CPU, shared with the same event on the other types of core.
};

/** Texts are empty where the file does not say. */
struct perf_data {
	const char *name; ///< For messages.
	const char *path; ///< NULL for standard input.
	struct notices *notices;
	bool big_endian;
	struct fingerprint content;
	int64_t written_at;   ///< The file's mtime, in ns; 0 for a pipe.
	const char *kallsyms; ///< The copy that `perf record --kcore` made, or NULL.
	struct arena storage;

	VECTOR(struct perf_event) events;
	struct intern event_ids;
	bool marks_execs;
	bool copies_stacks;		///< Some event's samples hold the top of the user's stack.
	struct string_pool event_names; ///< Those that rows have, each with its modes.

	struct opa_bytes host;
	struct opa_bytes release;
	struct opa_bytes architecture;
	struct opa_bytes cpu_model;
	struct opa_bytes cpu_id;
	struct opa_bytes core_types;
	struct opa_bytes command;
	uint32_t cpu_count;
	int64_t start_time;
	uint64_t start_clock;
	bool has_parts;	 ///< More records lie in data.0, data.1 and so on.
	bool has_counts; ///< Written by `perf stat record`.
	bool has_tracepoints;
	bool is_for_hardware_trace;
	struct simpleperf simpleperf;

	struct intern build_ids;
	struct opa_bytes vmlinux; ///< The kernel's file, if perf found one.

	// What was passed over, for one warning of each kind at the end.
	uint64_t unknown_features;
	uint64_t damaged_tables;
};

// recording.c

void perf_data_init(struct perf_data *recording, const char *name, struct notices *notices);
void perf_data_deinit(struct perf_data *recording);

static inline struct cursor perf_data_cursor(const struct perf_data *recording,
					     struct opa_bytes bytes)
{
	return cursor_over(bytes, recording->big_endian);
}

/** 32, 64, or 0 if the architecture is not known. */
unsigned perf_data_word_bits(const struct perf_data *recording);

/** Whether an argument of the recorder's command line matches the shell pattern. */
bool perf_data_has_argument(const struct perf_data *recording, const char *pattern);

/** Whether its samples hold copies of stacks, of an architecture that can be unwound. */
bool perf_data_can_unwind(const struct perf_data *recording);

/** Adds the run, with one copy of its one part. */
struct opa_error *perf_data_add_run(const struct perf_data *recording, struct opa_profile *profile,
				    opa_index *ret);

// events.c

void perf_data_init_event_ids(struct perf_data *recording);

/** Adds the event of a perf_event_attr of any size. @p ids are the 64-bit ids of its records. */
struct opa_error *perf_data_add_event(struct perf_data *recording, struct opa_bytes attr,
				      struct opa_bytes ids);

struct opa_error *perf_data_add_event_id(struct perf_data *recording, uint32_t position,
					 uint64_t id);

/** The event with this id, or NULL. Adding an event may move it. */
struct perf_event *perf_data_find_event(const struct perf_data *recording, uint64_t id);

/** Whether it is that of `perf record --off-cpu`, whose periods are nanoseconds of waiting. */
bool perf_event_is_off_cpu(const struct perf_event *event);

/** record_decode(), and then what differs from the kernel's records in perf's and simpleperf's. */
struct opa_error *perf_data_decode(const struct perf_data *recording,
				   const struct perf_event *event, struct opa_bytes bytes,
				   struct record *ret);

// event_rows.c

/** Gives a row to each event that has none yet. */
struct opa_error *perf_data_add_event_rows(struct perf_data *recording, struct opa_profile *profile,
					   opa_index run);

// features.c

/** Notes that a feature is present, and tells whether its content is wanted. */
bool perf_data_note_feature(struct perf_data *recording, uint64_t feature);

/** Takes a feature that is wanted. One that is damaged is counted, and is no error. */
struct opa_error *perf_data_take_feature(struct perf_data *recording, uint64_t feature,
					 struct opa_bytes content);

// build_ids.c

void perf_data_init_build_ids(struct perf_data *recording);

struct opa_error *perf_data_add_build_id(struct perf_data *recording, enum code_mode mode,
					 struct opa_bytes path, struct opa_bytes id);

/** Takes a list of whole build-id records. */
struct opa_error *perf_data_take_build_ids(struct perf_data *recording, struct cursor *records);

/**
 * The build-id of a user's file, or in MODE_KERNEL of a module's file or the kernel; at its true
 * length. Empty if none was recorded, or several were.
 */
struct opa_bytes perf_data_build_id(const struct perf_data *recording, enum code_mode mode,
				    struct opa_bytes path);

/** The name of the module in a mapping's path, spelt as there; empty if it is no module. */
struct opa_bytes module_name_in(struct opa_bytes path);

// tracepoints.c

/** Takes perf's tracing data, for the events that have been added. */
struct opa_error *perf_data_take_tracepoints(struct perf_data *recording, struct cursor *data);

/** Tells whether a sample's @p raw data has the field. */
bool raw_field_read(struct raw_field field, struct cursor raw, uint64_t *ret);

#endif
