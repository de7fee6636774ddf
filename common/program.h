/* What every program's top level shares: options from one table, --help, messages, exit status. */
#ifndef COMMON_PROGRAM_H
#define COMMON_PROGRAM_H

#include "common/arena.h"
#include "common/notices.h"

#include <stdio.h>

enum {
	EXIT_DAMAGED = 3,
	EXIT_REGRESSION = 4,
	/** Ids of options with no short form count up from here. */
	OPTION_LONG_ONLY = 256,
};

/**
 * Completion goes by the name of the argument: FILE, OUT, DIR, PID, EVENT, or choices as in "a|b".
 * A comma list of any of those ends in ",...".
 */
struct option_spec {
	int id;		      ///< The short option's letter, or OPTION_LONG_ONLY and above.
	const char *name;     ///< The long option. A table ends with a row that has none.
	const char *argument; ///< Its name in --help, or NULL for a flag.
	const char *help;     ///< NULL for a second spelling, or one that is ignored.
};

/** Options with the function that takes them, so that programs can share some. */
struct option_group {
	const struct option_spec *options;
	struct opa_error *(*take)(void *settings, int id, const char *value);
	size_t offset; ///< Of this group's settings, within the program's.
};

struct program {
	const char *name;
	const char *usage;   ///< What follows the name in the first line of --help.
	const char *summary; ///< Its first sentence is the title of the man page.
	const char *examples;
	const struct option_group *groups;  ///< Ends with a group that has no options.
	bool takes_command;		    ///< Options end at the first operand.
	void (*print_more_help)(FILE *out); ///< Optional.
};

struct operands {
	char **items; ///< NULL-terminated.
	size_t count;
};

/**
 * Parses the command line into @p settings, which may then point into @p argv.
 * After --help or --version there is nothing more to do, and ret->items is NULL.
 */
struct opa_error *program_parse(const struct program *program, int argc, char **argv,
				void *settings, struct operands *ret);

/** The command line as it could be typed again, escaped. Call it before program_parse(). */
struct opa_error *program_describe_command(const struct program *program, int argc, char **argv,
					   struct arena *arena, const char **ret);

/** Prints one line on standard error, escaped for the terminal, after the program's name. */
void program_say(const struct program *program, const char *format, ...) PRINTF_LIKE(2);

/** Prints the warnings so far, and forgets them. */
void program_warn(const struct program *program, struct notices *notices);

/** Prints the warnings and @p error, if any; consumes both; and returns the exit status. */
int program_finish(const struct program *program, struct opa_error *error, struct notices *notices);

/** All of main() for a program whose exit status is only that of @p run. */
int program_run(const struct program *program,
		struct opa_error *(*run)(int argc, char **argv, struct notices *notices), int argc,
		char **argv);

/** Finds @p value among the NULL-terminated @p choices, or fails with a list of them. */
struct opa_error *option_choice(struct opa_bytes value, const char *const *choices, unsigned *ret);

/** Takes a comma list of @p choices, and sets the bits that @p flags has for each in *ret. */
struct opa_error *option_flags(const char *list, const char *const *choices, const unsigned *flags,
			       unsigned *ret);

/** Parses a whole number from @p least to @p most. */
struct opa_error *option_number(struct opa_bytes value, uint64_t least, uint64_t most,
				uint64_t *ret);

/** Parses a finite decimal number from @p least to @p most. */
struct opa_error *option_decimal(const char *value, double least, double most, double *ret);

#endif
