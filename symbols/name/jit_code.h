/*
 * One process's JIT code as time passes, and the names that it gives to sampled addresses.
 *
 * Samples come in order of time, and jit_code_advance() applies the entries of the process's file
 * in step with them. It reads ahead, since code may run before it is announced, but stops at an
 * entry that would take the place of other code before its time.
 *
 * The first code at an address is named by a symbol, which also serves the samples from before it
 * was announced. Code that takes its place is named by the frame of each new location instead, so
 * earlier samples keep their names.
 */
#ifndef SYMBOLS_NAME_JIT_CODE_H
#define SYMBOLS_NAME_JIT_CODE_H

#include "symbols/name/code_map.h"
#include "symbols/name/jit_lines.h"

/** An interpreted method is named like code, at this plus the address of the JVM's record of it. */
#define INTERPRETED_START (UINT64_C(1) << 62)
#define INTERPRETED_SIZE (UINT64_C(1) << 57)

struct layout_row {
	uint32_t offset;
	uint32_t layout; ///< enum frame_layout
	uint32_t distance;
};

struct jit_function {
	uint64_t start;
	uint64_t size;
	uint64_t time; ///< Since when it has been there; 0 if that is not known.
	struct jit_lines lines;
	uint32_t first_row; ///< Of its layout.
	uint32_t row_count;
	uint64_t samples;
	uint64_t last_sampled;
	bool names_location;
};

/** Gives the time of an entry on the samples' clock, or 0 if that is not known. */
struct jit_clock {
	uint64_t (*time_of)(void *context, const struct jit_entry *entry);
	void *context;
};

struct jit_code {
	struct jit_feed *feed;
	struct jit_clock clock;	   ///< Without one, all entries apply from the start.
	bool is_idle;		   ///< The feed had no more. Clear it when the file may have grown.
	bool is_late;		   ///< The file describes code long after it has begun to run.
	uint64_t untimed_until;	   ///< The entries that have no times were written by then.
	bool locations_are_stale;  ///< A name that was given no longer holds. The caller clears it.
	uint64_t doubtful_samples; ///< Their address had two functions, and the time did not tell.
	uint64_t loads;
	bool has_methods;

	/** An entry is a place among the functions. Unloaded code has no name. */
	struct code_map map;
	VECTOR(struct jit_function) functions;
	VECTOR(struct layout_row) layouts;
	struct jit_entry next;
	bool has_next;
	struct intern lines_to_come; ///< Of functions that have yet to be loaded.
	struct jit_line_cache line_cache;

	struct intern waiting; ///< Sampled addresses of unannounced code.
	/** Those of the first `ordered` that still wait. It is filled only when code is announced.
	 */
	struct code_map unnamed;
	uint32_t ordered;
	u32_vector new_functions; ///< Those that may hold such addresses.
};

void jit_code_init(struct jit_code *code);
void jit_code_deinit(struct jit_code *code);

/** Carries on with @p feed, which is consumed, in the place of any earlier one. */
void jit_code_follow(struct jit_code *code, struct jit_feed *feed);

/** Applies the entries up to @p time, and names the waiting addresses that they hold. */
struct opa_error *jit_code_advance(struct jit_code *code, uint64_t time,
				   struct opa_profile *profile);

/** Names a new location now, or else once its code is announced. */
struct opa_error *jit_code_name(struct jit_code *code, uint64_t time, struct opa_profile *profile,
				struct opa_location *location);

/** Gives @p location a frame, from the function in @p range. */
struct opa_error *jit_code_name_by_frame(struct jit_code *code, const struct code_range *range,
					 struct opa_profile *profile,
					 struct opa_location *location);

/** Notes a sample whose address has been named, in case that name turns out to be in doubt. */
void jit_code_count_sample(struct jit_code *code, uint64_t address, uint64_t time);

/** How to find the caller at @p address in @p range, or NULL if the JIT did not say. */
const struct layout_row *jit_code_layout(const struct jit_code *code,
					 const struct code_range *range, uint64_t address);

/** Carries the waiting addresses over to another profile. */
struct opa_error *jit_code_move(struct jit_code *code, struct opa_profile *from,
				struct opa_profile *to);

#endif
