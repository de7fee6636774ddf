/* OProfile's own opimport: one sample file, rewritten in this machine's layout. */
#ifndef IMPORT_OPROFILE_CLASSIC_H
#define IMPORT_OPROFILE_CLASSIC_H

#include "common/notices.h"

#include <stdio.h>

struct classic_import {
	const char *input;
	const char *output; ///< Is replaced, never added to.
	const char *abi;    ///< NULL to infer the layout.
	bool force;	    ///< Otherwise a file in this machine's layout is refused.
	FILE *trace;	    ///< Optional: is told each field.
};

/** False if @p path is evidently something else: a directory, a pipe or another kind of file. */
bool oprofile_is_convertible(const char *path);

/** Keeps the file's version. A .jo file is skipped, with a warning. */
struct opa_error *oprofile_convert_file(const struct classic_import *request,
					struct notices *notices);

#endif
