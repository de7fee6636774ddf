/* The source lines between the instructions of an assembly listing. */
#ifndef CONVERT_ANNOTATE_INTERLEAVE_H
#define CONVERT_ANNOTATE_INTERLEAVE_H

#include "convert/annotate/source_file.h"

struct interleaving {
	struct annotator *annotator;
	struct intern files;
	struct missing_sources missing;
	opa_index function; ///< The symbol of the previous instruction, and its file and line.
	opa_text file;
	uint32_t line;
};

void interleaving_init(struct interleaving *interleaving, struct annotator *annotator);
void interleaving_deinit(struct interleaving *interleaving);

/**
 * Writes what the options want before the instruction at @p address of the symbol @p function,
 * if that starts another line. @p costs are the instruction's, or NULL.
 */
struct opa_error *interleave(struct interleaving *interleaving, opa_index function,
			     uint64_t address, const struct cost *costs, FILE *out);

#endif
