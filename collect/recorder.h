/* One run: records go in, and a growing archive comes out. */
#ifndef COLLECT_RECORDER_H
#define COLLECT_RECORDER_H

#include "collect/source/sampler.h"

#define DEFAULT_TABLE_MEMORY (16 << 20)
#define DEFAULT_STACK_SIZE (16 << 10)

struct user_label {
	struct opa_bytes key;
	struct opa_bytes value;
};

struct recording_options {
	const char *writer; ///< The program's name and version.
	char *const *command;
	const struct sampler *sampler;
	struct sampling sampling;
	VECTOR(struct user_label) labels;
	uint64_t time_resolution;
	unsigned separate;     ///< Bits of enum opa_separate.
	uint64_t table_memory; ///< A new segment starts when the tables take this many bytes.
	const char *vmlinux;   ///< Where to take the kernel's names from, instead of kallsyms.
	bool loads_java_agent;
	VECTOR(struct opa_bytes) only_images; ///< As in struct tracker_options.
};

/** Sets the defaults. */
struct recording_options recording_options_for(const char *writer);
void recording_options_deinit(struct recording_options *options);

/** Unwinding where this machine supports it, and otherwise frame pointers. */
enum opa_stack_method best_stack_method(void);

struct recording_totals {
	uint64_t samples;
	uint64_t losses[OPA_LOSS_THROTTLED + 1]; ///< By kind, of those that samplers report.
	uint64_t file_bytes;			 ///< Written to the current file.
};

struct recorder;

/** Every argument is borrowed, here and below. */
struct opa_error *recorder_create(const struct recording_options *options, struct notices *notices,
				  struct recorder **ret);
void recorder_destroy(struct recorder *recorder);
DEFINE_GUARD(recorder)

/** Records can be taken only between these two. A run may go on in any number of files. */
struct opa_error *recorder_begin_file(struct recorder *recorder, int fd, const char *name);
struct opa_error *recorder_end_file(struct recorder *recorder);

/** Takes the next record in order of time. @p event is a place in the options' events. */
struct opa_error *recorder_take(struct recorder *recorder, const struct record *record,
				size_t event);

/** Catches up with what JIT compilers have announced. Call before each batch of records. */
struct opa_error *recorder_prepare(struct recorder *recorder);

/** Reads the rest of what they have announced. Call after the last record of all. */
struct opa_error *recorder_end_run(struct recorder *recorder);

/** Names the new addresses, and flushes if that is due. Call after each batch of records. */
struct opa_error *recorder_tick(struct recorder *recorder);

struct opa_error *recorder_flush(struct recorder *recorder);

struct recording_totals recorder_totals(const struct recorder *recorder);

#endif
