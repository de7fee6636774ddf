/* Which input holds each part of each run: how the same data is recognised when it comes twice. */
#ifndef INPUT_LEDGER_H
#define INPUT_LEDGER_H

#include "common/hash.h"
#include "common/intern.h"
#include "format/model.h"

/** A row of the parts table, in a form that outlives its profile. */
struct holding {
	struct fingerprint run; ///< Of the run's id.
	uint32_t number;

	bool damaged;
	int64_t duration;
	const char *holder; ///< The input's name, which is borrowed.
};

typedef VECTOR(struct holding) holding_vector;

/** The runs that an input's samples have named so far. Zeroed means none. */
typedef u32_vector sampled_runs;

static inline struct opa_error *sampled_runs_add(sampled_runs *runs, opa_index run)
{
	bool known = !run || (runs->count && runs->items[runs->count - 1] == run);
	return known ? NULL : vector_push(runs, run);
}

/**
 * Gives a part to each sampled run that has none, because it was lost or never written.
 * The profile's parts must be those of one input.
 */
struct opa_error *parts_complete(struct opa_profile *profile, const sampled_runs *runs);

/** Appends the profile's parts to @p ret, except those whose runs are unknown. */
struct opa_error *holdings_list(const struct opa_profile *profile, const char *holder,
				holding_vector *ret);

/** A ledger is a table of holdings. */
#define LEDGER_EMPTY INTERN_OF(struct holding, number)

/** The ledger's entry for the same part, or NULL. */
const struct holding *ledger_find(const struct intern *ledger, const struct holding *holding);

/** Enters an input's holdings, or fails with both names and @p remedy if one is there already. */
struct opa_error *ledger_enter(struct intern *ledger, const holding_vector *holdings,
			       const char *remedy);

#endif
