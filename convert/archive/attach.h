/* Putting code, sources and whole files into a recording that has been completed. */
#ifndef CONVERT_ARCHIVE_ATTACH_H
#define CONVERT_ARCHIVE_ATTACH_H

#include "input/rewrite.h"
#include "symbols/debug/contents.h"

/** The code of functions with samples of their own. Past @p limit bytes, warns of the rest. */
struct opa_error *attach_code(const struct rewrite *rewrite, uint64_t limit);

/** Every file that a line is in. */
struct opa_error *attach_sources(const struct rewrite *rewrite);

/** Each image's binary and debug files. */
struct opa_error *attach_binaries(const struct rewrite *rewrite);

typedef struct opa_error *source_function(void *context, const struct rewrite *rewrite,
					  opa_text file, const struct source_text *source);

/** Visits the source files that can be found, and warns once of the others. */
struct opa_error *for_each_source(const struct rewrite *rewrite, source_function *visit,
				  void *context);

#endif
