/*
 * The text of --help. The man pages and bash's completion are made from it, so its form is fixed:
 * a usage line, a summary, and sections of rows under headings that end in a colon.
 */
#ifndef COMMON_HELP_H
#define COMMON_HELP_H

#include "common/program.h"

/** @p standard are the options of every program. Their letters give way to the program's own. */
void help_print(FILE *out, const struct program *program, const struct option_spec *standard);

/** One row of a section, wrapped to the width of a terminal. */
void help_print_row(FILE *out, const char *term, const char *text);

#endif
