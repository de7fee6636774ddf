/*
 * Making a selection know what it holds. It is shown each measurement with its verdict, and then
 * turns the profile's parts into the portions that were kept. See "Selections" in spec/format.md.
 *
 * A filter lists the values that passed, and not the pattern that chose them, since two patterns
 * cannot be compared. What was left out leaves no trace.
 */
#ifndef INPUT_SELECTION_RECORD_H
#define INPUT_SELECTION_RECORD_H

#include "common/intern.h"
#include "common/ranges.h"
#include "format/model.h"

/** What a specification can ask about, in a sample, an arc or a bin. */
struct measurement {
	opa_index run;
	opa_index event;
	opa_index thread;
	opa_index labels;
	opa_index stack; ///< 0 for an arc or a bin.
	opa_index image;
	uint32_t cpu_plus_1;
	bool has_time;
	uint64_t time;
	int64_t amount; ///< Its count, or its weight if it has none.
};

struct measurement measurement_of_sample(const struct opa_profile *profile,
					 const struct opa_sample *sample);

static inline uint64_t measurement_elapsed(const struct opa_profile *profile,
					   const struct measurement *measurement)
{
	return run_elapsed(&opa_runs(profile)[measurement->run], measurement->time);
}

/** In a set of tests: the one of an enum opa_property, and the one of time. That also
 * stands for the test of the host, which leaves all of a run's time or none. */
#define TEST_OF(property) (1U << (property))
#define TEST_OF_TIME (1U << 31)

struct run_counts {
	int64_t seen;
	int64_t kept;
	uint64_t earliest;
	bool is_seen;
	bool passed_any; ///< These two leave time aside.
	bool failed_any;
};

/** Set the first member and zero the rest. */
struct selection_record {
	unsigned tests; ///< Those that measurements are put to.

	/** For the tests of stacks: hash_locations() of those that they look for. */
	uint64_t wanted_locations;
	uint64_t unwanted_locations;

	struct intern values;
	VECTOR(struct run_counts) runs;
};

void selection_record_deinit(struct selection_record *record);

/** @p failed is the set of tests that the measurement did not pass. */
struct opa_error *selection_record_add(struct selection_record *record,
				       const struct opa_profile *profile,
				       const struct measurement *measurement, unsigned failed);

/** The times that were chosen, which can differ between runs. */
struct chosen_times {
	/** Appends ranges, counted from the start of @p run, that are in order and do not touch. */
	struct opa_error *(*of_run)(const void *context, const struct opa_profile *profile,
				    const struct opa_run *run, range_vector *ret);
	const void *context;
};

/**
 * Rewrites the profile's parts, portions, losses and caveats. A run of which nothing passed loses
 * them all. @p times is used only if there was a test of time.
 */
struct opa_error *selection_record_store(const struct selection_record *record,
					 struct chosen_times times, struct opa_profile *profile);

#endif
