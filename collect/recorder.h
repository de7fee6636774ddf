/* One recording: records go in, and a growing archive comes out. */
#ifndef COLLECT_RECORDER_H
#define COLLECT_RECORDER_H

#include "collect/source/events.h"
#include "collect/track/record.h"

struct user_label {
	struct opa_bytes key;
	struct opa_bytes value;
};

struct recording_options {
	char *const *command;
	event_vector events;
	VECTOR(struct user_label) labels;
	enum opa_stack_method stack_method;
	uint64_t time_resolution;
	unsigned separate;     ///< Bits of enum opa_separate.
	uint64_t segment_rows; ///< A new segment starts when the tables have this many rows.
};

struct recording_totals {
	uint64_t samples;
	uint64_t lost;
	uint64_t throttled;
	uint64_t bytes;
};

struct recorder;

/** Writes the start of an archive to @p fd. Every argument is borrowed. */
struct opa_error *recorder_create(const struct recording_options *options, uint32_t max_depth,
				  int fd, const char *name, struct recorder **ret);
void recorder_destroy(struct recorder *recorder);
DEFINE_GUARD(recorder)

/** Takes the next record in order of time. @p event is a place in the options' events. */
struct opa_error *recorder_take(struct recorder *recorder, const struct record *record,
				size_t event);

/** Names the new addresses, and writes a block if one is due. Call several times a second. */
struct opa_error *recorder_tick(struct recorder *recorder);

struct opa_error *recorder_finish(struct recorder *recorder, struct recording_totals *ret);

#endif
