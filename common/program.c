#include "common/program.h"

#include "common/cursor.h"
#include "common/help.h"
#include "common/text.h"
#include "config.h"

#include <getopt.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdarg.h>

enum {
	/** getopt_long() returns this plus the row's place, since groups may use the same ids. */
	FIRST_ROW_CODE = 1024,
};

static const struct option_spec standard_options[] = {
	{ 'h', "help", NULL, "show this help" },
	{ '?', "usage", NULL, NULL },
	{ 'v', "version", NULL, "show the version" },
	{ 0 },
};

struct option_row {
	const struct option_spec *spec;
	const struct option_group *group; ///< NULL for the standard options.
};

struct parser {
	VECTOR(struct option_row) rows;
	VECTOR(struct option) long_options;
	char_vector letters;
};

static void parser_deinit(struct parser *parser)
{
	free(parser->rows.items);
	free(parser->long_options.items);
	free(parser->letters.items);
}

static struct opa_error *add_options(struct parser *parser, const struct option_spec *spec,
				     const struct option_group *group)
{
	for (; spec->name; spec++) {
		struct option option = {
			.name = spec->name,
			.has_arg = spec->argument ? required_argument : no_argument,
			.val = FIRST_ROW_CODE + (int)parser->rows.count,
		};
		TRY(vector_push(&parser->long_options, option));
		TRY(vector_push(&parser->rows, (struct option_row){ spec, group }));
		if (spec->id < OPTION_LONG_ONLY && spec->id != '?') {
			const char letter[] = { (char)spec->id, ':' };
			TRY(vector_append(&parser->letters, letter, spec->argument ? 2 : 1));
		}
	}
	return NULL;
}

static struct opa_error *parser_init(struct parser *parser, const struct program *program)
{
	if (program->takes_command)
		TRY(vector_push(&parser->letters, '+'));
	TRY(vector_push(&parser->letters, ':'));
	for (const struct option_group *group = program->groups; group->options; group++)
		TRY(add_options(parser, group->options, group));
	TRY(add_options(parser, standard_options, NULL));
	TRY(vector_push(&parser->long_options, (struct option){ 0 }));
	return vector_push(&parser->letters, '\0');
}

static const struct option_row *find_row(const struct parser *parser, int code)
{
	for (size_t i = 0; i < parser->rows.count; i++)
		if (code == FIRST_ROW_CODE + (int)i || code == parser->rows.items[i].spec->id)
			return &parser->rows.items[i];
	return NULL;
}

static struct opa_error *bad_option(const struct program *program, int code, const char *word)
{
	const char letter[] = { '-', (char)optopt, '\0' };
	const char *problem = code == ':'		 ? "needs a value"
			      : optopt >= FIRST_ROW_CODE ? "takes no value"
							 : "is unknown or ambiguous";
	return error_new(OPA_ERROR_USAGE, "option %s %s; see '%s --help'",
			 optopt && optopt < OPTION_LONG_ONLY ? letter : word, problem,
			 program->name);
}

struct opa_error *program_parse(const struct program *program, int argc, char **argv,
				void *settings, struct operands *ret)
{
	AUTO(parser_deinit) struct parser parser = { 0 };
	TRY(parser_init(&parser, program));
	*ret = (struct operands){ 0 };

	int code;
	while ((code = getopt_long(argc, argv, parser.letters.items, parser.long_options.items,
				   NULL)) != -1) {
		// OProfile's programs take -? for help, and getopt_long() reports it as a failure.
		const struct option_row *row =
			code == '?' && optopt != '?' ? NULL : find_row(&parser, code);
		if (!row)
			return bad_option(program, code, argv[optind - 1]);
		if (!row->group) {
			if (row->spec->id != 'v')
				help_print(stdout, program, standard_options);
			else
				printf("%s (%s) %s\n", program->name, PACKAGE_NAME,
				       PACKAGE_VERSION);
			return fflush(stdout) ? error_system("cannot write to standard output")
					      : NULL;
		}
		struct opa_error *error = row->group->take((char *)settings + row->group->offset,
							   row->spec->id, optarg);
		if (error)
			return error_prefix(error, "--%s", row->spec->name);
	}
	*ret = (struct operands){ argv + optind, (size_t)(argc - optind) };
	return NULL;
}

static void say(const struct program *program, const char *level, const char *message)
{
	fprintf(stderr, "%s: %s", program->name, level);
	text_print(stderr, bytes_of(message));
	fputc('\n', stderr);
}

struct opa_error *program_describe_command(const struct program *program, int argc, char **argv,
					   struct arena *arena, const char **ret)
{
	AUTO_FREE char_vector arguments = { 0 };
	for (int i = 0; i < argc; i++) {
		const char *argument = i ? argv[i] : program->name;
		TRY(vector_append(&arguments, argument, strlen(argument) + 1));
	}
	return text_command(arena, bytes_at(arguments.items, arguments.count), ret);
}

void program_say(const struct program *program, const char *format, ...)
{
	char *message;
	va_list arguments;
	va_start(arguments, format);
	if (vasprintf(&message, format, arguments) >= 0) {
		say(program, "", message);
		free(message);
	}
	va_end(arguments);
}

void program_warn(const struct program *program, struct notices *notices)
{
	for (size_t i = 0; i < notices->warnings.count; i++)
		say(program, "warning: ", notices->warnings.items[i]);
	notices_clear_warnings(notices);
}

int program_finish(const struct program *program, struct opa_error *error, struct notices *notices)
{
	program_warn(program, notices);
	int status = notices->regressed ? EXIT_REGRESSION
		     : notices->damaged ? EXIT_DAMAGED
					: EXIT_SUCCESS;
	notices_deinit(notices);
	if (!error)
		return status;
	say(program, "error: ", error->message);
	opa_error_destroy(error);
	return EXIT_FAILURE;
}

int program_run(const struct program *program,
		struct opa_error *(*run)(int argc, char **argv, struct notices *notices), int argc,
		char **argv)
{
	// A file size limit then gives an error that names the file, like a full disk.
	signal(SIGXFSZ, SIG_IGN);
#ifdef M_ARENA_MAX
	// With a heap for each thread, memory that one frees would be lost to the others.
	mallopt(M_ARENA_MAX, 1);
#endif
	struct progress *progress = progress_create(program->name);
	struct notices notices = { .progress = progress };
	struct opa_error *error = run(argc, argv, &notices);
	progress_destroy(progress);
	return program_finish(program, error, &notices);
}

struct opa_error *option_choice(struct opa_bytes value, const char *const *choices, unsigned *ret)
{
	AUTO_FREE char_vector list = { 0 };
	for (unsigned i = 0; choices[i]; i++) {
		if (bytes_are(value, choices[i])) {
			*ret = i;
			return NULL;
		}
		TRY(vector_append(&list, ", ", i ? 2 : 0));
		TRY(vector_append(&list, choices[i], strlen(choices[i])));
	}
	return error_new(OPA_ERROR_USAGE, "'%.*s' is not one of %.*s", BYTES_FORMAT(value),
			 (int)list.count, list.items);
}

struct opa_error *option_flags(const char *list, const char *const *choices, const unsigned *flags,
			       unsigned *ret)
{
	struct cursor cursor = cursor_over(bytes_of(list), false);
	do {
		unsigned choice;
		TRY(option_choice(cursor_until(&cursor, ','), choices, &choice));
		*ret |= flags[choice];
	} while (cursor.left);
	return NULL;
}

struct opa_error *option_number(struct opa_bytes value, uint64_t least, uint64_t most,
				uint64_t *ret)
{
	if (!parse_number(value, bytes_start_with(value, "0x") ? 16 : 10, ret) || *ret < least ||
	    *ret > most)
		return error_new(OPA_ERROR_USAGE,
				 "'%.*s' is not a whole number from %" PRIu64 " to %" PRIu64,
				 BYTES_FORMAT(value), least, most);
	return NULL;
}

struct opa_error *option_decimal(const char *value, double least, double most, double *ret)
{
	char *end;
	*ret = strtod(value, &end);
	if (end == value || *end || !(*ret >= least && *ret <= most))
		return error_new(OPA_ERROR_USAGE, "'%s' is not a number from %g to %g", value,
				 least, most);
	return NULL;
}
