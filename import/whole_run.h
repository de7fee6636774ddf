#ifndef IMPORT_WHOLE_RUN_H
#define IMPORT_WHOLE_RUN_H

#include "common/hash.h"
#include "format/model.h"

/** Adds the run of a file in @p format that holds all of it, with @p content as its id. */
static inline struct opa_error *import_whole_run(struct opa_profile *profile, const char *format,
						 struct fingerprint content, struct opa_run run,
						 int64_t duration, opa_index *ret)
{
	TRY(opa_text_add(profile, fingerprint_bytes(&content), &run.id));
	TRY(profile_add_string(profile, format, &run.sampler));
	TRY(opa_add_run(profile, &run, ret));
	return opa_add_part(profile,
			    &(struct opa_part){ .run = *ret, .copies = 1, .duration = duration },
			    NULL);
}

#endif
