/* The runs of one side of a comparison, each of which is one observation of every cost. */
#ifndef CONVERT_DIFF_RUNS_H
#define CONVERT_DIFF_RUNS_H

#include "convert/view/view.h"

struct observation {
	size_t runs;	///< More than 1 if a merge has added them up.
	double seconds; ///< Of those runs together; 0 if any is not known.
};

/** Zeroed means none. */
struct side_runs {
	VECTOR(struct observation) observations;
	/** By sample: its observation, counting from 1; or 0 if it is of another measure. */
	uint32_t *observation_of_sample;
	u32_vector samples;    ///< Those of the measure, in the order of their observations.
	bool ran_for_set_time; ///< The recordings ended by the clock, and not with their work.
};

/** Fills the zeroed @p ret. Fails if a merge has lost how many runs the samples came from. */
struct opa_error *side_runs_find(const struct view *view, uint32_t measure, struct side_runs *ret);
void side_runs_deinit(struct side_runs *runs);

/** All the observations together. */
struct observation side_runs_total(const struct side_runs *runs);

#endif
