#include "common/help.h"

#include "common/cursor.h"

enum {
	TEXT_COLUMN = 30,
	LAST_COLUMN = 80,
};

/** @p column is where the term ended. */
static void print_text(FILE *out, int column, const char *text)
{
	bool term_fits = column + 2 <= TEXT_COLUMN;
	for (struct cursor words = cursor_over(bytes_of(text), false); words.left;) {
		struct opa_bytes word = cursor_until(&words, ' ');
		if (!term_fits || column + 1 + (int)word.size > LAST_COLUMN) {
			fputc('\n', out);
			column = 0;
			term_fits = true;
		}
		column += fprintf(out, "%*s%.*s", column < TEXT_COLUMN ? TEXT_COLUMN - column : 1,
				  "", BYTES_FORMAT(word));
	}
	fputc('\n', out);
}

void help_print_row(FILE *out, const char *term, const char *text)
{
	print_text(out, fprintf(out, "  %s", term), text);
}

static bool has_letter(const struct program *program, int letter)
{
	for (const struct option_group *group = program->groups; group->options; group++)
		for (const struct option_spec *spec = group->options; spec->name; spec++)
			if (spec->id == letter)
				return true;
	return false;
}

static void print_option(FILE *out, const struct option_spec *spec, bool with_letter)
{
	int column = with_letter && spec->id < OPTION_LONG_ONLY ? fprintf(out, "  -%c, ", spec->id)
								: fprintf(out, "      ");
	column += fprintf(out, "--%s%s%s", spec->name, spec->argument ? "=" : "",
			  spec->argument ?: "");
	print_text(out, column, spec->help);
}

static void print_options(FILE *out, const struct program *program,
			  const struct option_spec *standard, bool with_help)
{
	for (const struct option_group *group = program->groups; group->options; group++)
		for (const struct option_spec *spec = group->options; spec->name; spec++)
			if (!!spec->help == with_help)
				print_option(out, spec, true);
	for (const struct option_spec *spec = standard; spec->name; spec++)
		if (!!spec->help == with_help)
			print_option(out, spec, !has_letter(program, spec->id));
}

void help_print(FILE *out, const struct program *program, const struct option_spec *standard)
{
	fprintf(out, "Usage: %s %s\n%s\n\nOptions:\n", program->name, program->usage,
		program->summary);
	print_options(out, program, standard, true);
	fputs("\nOther options, accepted because OProfile has them:\n", out);
	print_options(out, program, standard, false);
	if (program->print_more_help)
		program->print_more_help(out);
	fprintf(out, "\nExamples:\n%s\nThe manual: man %s\n", program->examples, program->name);
}
