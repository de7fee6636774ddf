/* What opinfo learns from one pass over a profile, and how it says it. */
#ifndef CONVERT_INFO_SURVEY_H
#define CONVERT_INFO_SURVEY_H

#include "common/notices.h"
#include "convert/info/outline.h"
#include "format/model.h"

struct table_size {
	int64_t rows;
	int64_t inflated;
	int64_t stored; ///< A block's bytes are shared among its tables by their inflated sizes.
};

struct tally {
	int64_t count;
	int64_t weight;	  ///< Of an event.
	int64_t duration; ///< Of a run.
};

typedef VECTOR(struct tally) tally_vector;

struct survey {
	struct opa_profile *profile; ///< Without its samples.
	int64_t samples;
	tally_vector by_run;
	tally_vector by_event;
	tally_vector by_image; ///< Of the leaf.
	const char *name;
	const char *format;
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
struct opa_error *survey_take(struct survey *survey, const char *path, bool verify,
			      struct notices *notices);
void survey_deinit(struct survey *survey);

struct opa_error *survey_describe(const struct survey *survey, struct outline *outline);

#endif
