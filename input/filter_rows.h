/* The values of properties that a selection has met, and the rows of OPA_FILTERS that list them. */
#ifndef INPUT_FILTER_ROWS_H
#define INPUT_FILTER_ROWS_H

#include "input/selection_record.h"

/** Notes the measurement's value for each of @p tests in @p values, which is zeroed at first. */
struct opa_error *filter_values_add(struct intern *values, const struct opa_profile *profile,
				    const struct measurement *measurement, unsigned tests,
				    unsigned failed);

/** Stands for the locations that @p is_member marks, in any profile that has just those. */
uint64_t hash_locations(const struct opa_profile *profile, const bool *is_member);

typedef VECTOR(struct opa_filter) filter_vector;

/** Appends a filter, with no parent yet, for each of the record's tests but that of time. */
struct opa_error *filter_values_describe(const struct selection_record *record,
					 struct opa_profile *profile, filter_vector *ret);

#endif
