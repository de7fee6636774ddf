/* Histograms as samples, so that no output needs to know of bins. */
#ifndef INPUT_BINS_H
#define INPUT_BINS_H

#include "format/model.h"

/** The part of a bin that falls to one function. */
struct bin_share {
	struct opa_sample sample; ///< In whole samples, which add up to the bin's.
	double estimate;	  ///< gprof's figure for it. Those need not add up.
};

/** Shows every share to @p take, adding its location and stack to the profile if need be. */
struct opa_error *
bins_share(struct opa_profile *profile,
	   struct opa_error *(*take)(void *context, const struct bin_share *share), void *context);

/** Gives every share to @p sink. */
struct opa_error *bins_to_samples(struct opa_profile *profile, struct sample_sink sink);

#endif
