#include "convert/reading.h"

#include "common/help.h"
#include "convert/view/function_patterns.h"
#include "convert/view/trace.h"

enum {
	OPTION_SESSION_DIR = OPTION_LONG_ONLY
};

const struct option_spec reading_options[] = {
	{ OPTION_SESSION_DIR, "session-dir", "DIR", "read this session (default: oprofile_data)" },
	{ 'x', "exclude-dependent", NULL, "leave out libraries and the kernel" },
	{ 'D', "demangle", "normal|smart|short|none",
	  "how to show C++ and Rust names: smart drops std:: and default template arguments, and short all template arguments and parameters (default: normal; short in pictures and opdiff)" },
	{ 'V', "verbose", "sfile|bfd|stats|all|debug|level1|xml,...",
	  "describe the inputs (sfile), the images (bfd), the totals (stats) or all; the rest are OProfile's names for those" },
	{ 0 },
};

static struct opa_error *take_topics(const char *list, unsigned *verbose)
{
	static const char *const names[] = { "sfile", "bfd",	"stats", "all",
					     "debug", "level1", "xml",	 NULL };
	static const unsigned topics[] = { TRACE_INPUTS, TRACE_IMAGES, TRACE_TOTALS, ~0U,
					   ~0U,		 TRACE_INPUTS, TRACE_TOTALS };
	return option_flags(list, names, topics, verbose);
}

struct opa_error *reading_take_option(void *context, int id, const char *value)
{
	static const char *const modes[] = { [DEMANGLE_NORMAL] = "normal",
					     [DEMANGLE_NONE] = "none",
					     [DEMANGLE_SMART] = "smart",
					     [DEMANGLE_SHORT] = "short",
					     NULL };
	struct reading_settings *settings = context;
	unsigned mode;
	switch (id) {
	case OPTION_SESSION_DIR:
		settings->session_dir = value;
		break;
	case 'x':
		settings->exclude_dependent = true;
		break;
	case 'V':
		return take_topics(value, &settings->verbose);
	case 'D':
		TRY(option_choice(bytes_of(value), modes, &mode));
		settings->view.demangle = mode;
		settings->has_demangle = true;
		break;
	}
	return NULL;
}

void reading_settings_deinit(void *settings)
{
	file_search_deinit(&((struct reading_settings *)settings)->view.search);
}

void reading_print_help(FILE *out)
{
	static const char *const forms[][2] = {
		{ "session:NAME", "a session in the session directory (default: current)" },
		{ "session-exclude:PATTERN", "all of those but these" },
		{ "archive:DIR", "a folder that oparchive wrote, with its binaries" },
		{ "image:PATTERN", "samples of this program, wherever its code lay" },
		{ "lib-image:PATTERN", "samples in this image, in any program" },
		{ "PATTERN", "either of the two" },
		{ "image-exclude:PATTERN", "neither of the two" },
		{ "event:NAME", "samples of this event" },
		{ "count:N", "of an event with this period" },
		{ "unit-mask:N", "of an event with this mask" },
		{ "tgid:N", "of this process" },
		{ "tid:N", "of this thread" },
		{ "cpu:N", "on this CPU" },
		{ "label:KEY=PATTERN", "with this label, or from a run that has it" },
		{ "time:FROM-TO", "between these seconds since the recording began" },
		{ "since:DATE",
		  "from this date on, as in 2026-03-01T14:02; local time unless it has a zone" },
		{ "until:DATE", "before this date" },
		{ "host:PATTERN", "from this host" },
		{ "process:PATTERN", "of a process with this name" },
		{ "thread:PATTERN", "of a thread with this name" },
		{ "stack:PATTERN", "with this function anywhere in the stack" },
		{ "stack-exclude:PATTERN", "without it" },
	};
	fputs("\nInputs:\n", out);
	help_print_row(out, "IN",
		       "an archive, any file that opimport reads, a session directory or '-';"
		       " several are added up");
	fputs("\nSpecifications, which choose samples and take comma lists:\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		help_print_row(out, forms[i][0], forms[i][1]);
}

/** @p own is one side of a difference, or has no items. */
static struct opa_error *select_side(const struct reading_settings *settings,
				     struct operands common, struct operands own,
				     const char *output_path, struct selection *ret)
{
	ret->exclude_dependent = settings->exclude_dependent;
	ret->find_functions = find_stack_functions;
	TRY(selection_parse(ret, common));
	size_t common_inputs = ret->tags[TAG_INPUT].count;
	TRY(selection_parse(ret, own));
	// A side may be a file while the other is a session.
	bool has_own_input = !common_inputs && ret->tags[TAG_INPUT].count;
	TRY(selection_find_inputs(ret, has_own_input ? NULL : settings->session_dir));
	return selection_check_output(ret, output_path);
}

struct opa_error *reading_select(const struct reading_settings *settings,
				 const struct operands *operands, const char *output_path,
				 struct selection *ret)
{
	return select_side(settings, *operands, (struct operands){ 0 }, output_path, ret);
}

static struct opa_error *load(struct reading_settings *settings, struct selection *selection,
			      struct notices *notices, struct view **ret)
{
	TRY(view_load(selection, &settings->view, notices, ret));
	if (settings->verbose)
		progress_hide(notices->progress);
	return view_trace(*ret, selection, settings->verbose, stderr);
}

struct opa_error *reading_load(struct reading_settings *settings, const struct operands *operands,
			       const char *output_path, struct notices *notices, struct view **ret)
{
	AUTO(selection_deinit) struct selection selection = { 0 };
	TRY(reading_select(settings, operands, output_path, &selection));
	return load(settings, &selection, notices, ret);
}

/** Takes the operands before the next @p brace, and steps over it. False if there is none. */
static bool take_until(struct operands *rest, const char *brace, struct operands *ret)
{
	for (size_t i = 0; i < rest->count; i++) {
		if (strcmp(rest->items[i], brace) == 0) {
			*ret = (struct operands){ rest->items, i };
			*rest = (struct operands){ rest->items + i + 1, rest->count - i - 1 };
			return true;
		}
	}
	return false;
}

struct difference {
	struct operands common;
	struct operands old;
	struct operands new;
};

static bool split_difference(struct operands rest, struct difference *ret)
{
	struct operands between;
	return take_until(&rest, "{", &ret->common) && take_until(&rest, "}", &ret->old) &&
	       take_until(&rest, "{", &between) && take_until(&rest, "}", &ret->new) &&
	       !between.count && !rest.count;
}

bool reading_is_difference(const struct operands *operands)
{
	return split_difference(*operands, &(struct difference){ 0 });
}

struct opa_error *reading_load_difference(struct reading_settings *settings,
					  const struct operands *operands, const char *output_path,
					  struct notices *notices, struct view **old,
					  struct view **new)
{
	struct difference sides = { 0 };
	split_difference(*operands, &sides);
	AUTO(selection_deinit) struct selection before = { 0 };
	AUTO(selection_deinit) struct selection after = { 0 };
	TRY(select_side(settings, sides.common, sides.old, output_path, &before));
	TRY(select_side(settings, sides.common, sides.new, output_path, &after));
	TRY(load(settings, &before, notices, old));
	return load(settings, &after, notices, new);
}
