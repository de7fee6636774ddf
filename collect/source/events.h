/* The events to sample, and how users name them. */
#ifndef COLLECT_SOURCE_EVENTS_H
#define COLLECT_SOURCE_EVENTS_H

#include "common/arena.h"
#include "common/vector.h"
#include "track/event_types.h"

/** A prime, so that sampling does not fall into step with timers. */
#define DEFAULT_FREQUENCY 997
/** Its switches cost the program something too, and its totals do not depend on samples. */
#define WALL_CLOCK_FREQUENCY 199
#define MAX_FREQUENCY 100000
/** The kernel would fire a clock no more often, yet weigh each sample by the period asked for. */
#define SHORTEST_CLOCK_PERIOD 10000
/** perf_event_attr's precise_ip: 0 lets a sample land some instructions late, and 3 is exact. */
#define MAX_PRECISION 3

/** The precisions to try, from the highest down. */
struct precision_range {
	unsigned least;
	unsigned most;
};

struct event_request {
	struct event_type type;
	uint64_t extra_config;
	uint64_t mask;	    ///< As the user gave it in numbers; it is part of the configuration.
	uint64_t period;    ///< 0 to sample at a frequency.
	uint64_t frequency; ///< 0 to sample at a period.
	unsigned excluded;  ///< Bits of enum opa_mode.
	struct precision_range precision;
	bool has_precision; ///< The user chose it.
	bool is_native;	    ///< It means something else, or nothing, on another type of CPU.
	bool is_default;    ///< May be replaced by cpu-clock.
	bool is_open;	    ///< Somewhere, so it must be the same everywhere else.
	bool is_partial;    ///< Some of the cores that were to be sampled lack it.
};

/** Zeroed means empty. */
struct event_list {
	VECTOR(struct event_request) requests;
	struct arena names;
};

void event_list_deinit(struct event_list *events);

/**
 * Appends a comma-separated list of NAME[:count[:mask[:kernel[:user]]]][:MODIFIERS], where NAME is
 * a generic name, libpfm4's name with its attributes, or r and a hexadecimal code. The modifiers
 * are perf's letters, or precise=N.
 */
struct opa_error *events_parse(const char *list, struct event_list *events);

/**
 * Adds the default event if there is none, gives @p frequency to those without a period, and lets
 * hardware events have the best precision unless the user chose one. A frequency of 0 asks for
 * each event's default.
 */
struct opa_error *events_complete(struct event_list *events, uint64_t frequency);

/** Whether the event needs one of the processor's counters. */
bool event_is_hardware(const struct event_request *event);

/** Such a request is opened as a clock that reports switches too; collect/waits/ does the rest. */
bool event_is_wall_clock(const struct event_request *event);

/** Gives NULL if it is not among them. */
const struct event_request *events_find_wall_clock(const struct event_list *events);

/** The weight of every sample, or 0 if the kernel varies it to hold a frequency. */
uint64_t event_fixed_period(const struct event_request *event);

struct opa_error *event_add_row(struct opa_profile *profile, opa_index run,
				const struct event_request *event, uint32_t position,
				opa_index *ret);

#endif
