/* What opinfo learns from one pass over its inputs, and how it says it. */
#ifndef CONVERT_INFO_SURVEY_H
#define CONVERT_INFO_SURVEY_H

#include "common/notices.h"
#include "convert/info/inventory.h"
#include "input/caveat_list.h"
#include "input/inputs.h"

struct table_size {
	int64_t rows;
	int64_t inflated;
	int64_t stored; ///< A block's bytes are shared among its tables by their inflated sizes.
};

struct row_totals {
	int64_t count;
	int64_t weight;	  ///< Of an event.
	int64_t duration; ///< Of a run.
};

typedef VECTOR(struct row_totals) totals_vector;

struct survey {
	struct opa_profile *profile; ///< Without its samples.
	int64_t samples;
	totals_vector by_run;
	totals_vector by_event;
	totals_vector by_image; ///< Of the leaf.
	struct coverage coverage;
	struct caveat_list caveats;
	struct inventory inventory;
	const char *name;   ///< NULL if there are several inputs.
	const char *format; ///< NULL if theirs differ.
	bool verified;
	bool damaged;

	// Of an archive only.
	opa_text writer;
	int64_t bytes;
	int64_t blocks;
	int64_t segments;
	struct table_size tables[OPA_TABLE_COUNT];
};

/** @p survey must be zeroed, and needs deinit even after a failure. */
struct opa_error *survey_take(struct survey *survey, const struct inputs *inputs, bool verify,
			      struct file_search *search, struct notices *notices);
void survey_deinit(struct survey *survey);

struct opa_error *survey_describe(const struct survey *survey, struct outline *outline);

#endif
