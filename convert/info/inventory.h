/* What a specification could choose from a profile: its hosts, dates, labels, processes and
 * threads. */
#ifndef CONVERT_INFO_INVENTORY_H
#define CONVERT_INFO_INVENTORY_H

#include "convert/info/outline.h"
#include "input/load.h"
#include "input/sample_facts.h"

/** Both are 0 if nothing has a date. */
struct date_span {
	int64_t start;
	int64_t end;
};

struct inventory_input {
	const char *name;
	const char *format;
	int64_t samples;
	opa_text host; ///< 0 if it has none, or several.
	struct date_span span;
};

/** Zeroed means that nothing has been counted. */
struct inventory {
	VECTOR(struct inventory_input) inputs;
	struct date_span span;
	struct intern entries;

	int64_t input_samples;	  ///< Of the input that is being read,
	int64_t unplaced_samples; ///< and those of them that a merge has left without a run.
	bool hosts_share_samples; ///< So that their counts are not known.
	struct sample_facts facts;
	struct arena names;
};

void inventory_deinit(struct inventory *inventory);

struct opa_error *inventory_add_sample(struct inventory *inventory,
				       const struct opa_profile *profile,
				       const struct opa_sample *sample);

/** Call it after an input's samples, while the profile still has that input's parts. */
struct opa_error *inventory_add_input(struct inventory *inventory,
				      const struct loaded_input *input);

/** Writes the span, and the lists of hosts, labels, processes and threads. */
struct opa_error *inventory_describe(const struct inventory *inventory,
				     const struct opa_profile *profile, struct outline *outline);
void inventory_describe_inputs(const struct inventory *inventory, const struct opa_profile *profile,
			       struct outline *outline);

#endif
