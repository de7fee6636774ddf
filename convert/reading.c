#include "convert/reading.h"

#include "convert/view/trace.h"
#include "merge/several.h"

enum {
	OPTION_SESSION_DIR = OPTION_LONG_ONLY
};

const struct option_spec reading_options[] = {
	{ OPTION_SESSION_DIR, "session-dir", "DIR", "read this session (default: oprofile_data)" },
	{ 'x', "exclude-dependent", NULL, "leave out libraries and the kernel" },
	{ 'D', "demangle", "MODE", "normal (default), smart or none" },
	{ 'V', "verbose", "LIST", "describe the inputs (sfile), images (bfd), stats, or all" },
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
	fputs("\nIN is an archive, any file that opimport reads, a session directory or '-'."
	      " Several are\nadded up. A SPECIFICATION chooses samples; its values are comma lists:\n"
	      "  session:NAME  session-exclude:NAME  archive:DIR\n"
	      "  image:PATTERN  lib-image:PATTERN  image-exclude:PATTERN  PROGRAM\n"
	      "  event:NAME  count:N  unit-mask:N  tgid:N  tid:N  cpu:N\n"
	      "  label:KEY=VALUE  time:FROM-TO (seconds since the recording began)\n",
	      out);
}

/** @p own is one side of a difference, or has no items. */
static struct opa_error *select_side(const struct reading_settings *settings,
				     struct operands common, struct operands own,
				     const char *output_path, struct selection *ret)
{
	ret->exclude_dependent = settings->exclude_dependent;
	TRY(selection_parse(ret, common));
	size_t common_inputs = ret->tags[TAG_INPUT].count;
	TRY(selection_parse(ret, own));
	// A side may be a file while the other is a session.
	bool has_own_input = !common_inputs && ret->tags[TAG_INPUT].count;
	TRY(selection_find_inputs(ret, has_own_input ? NULL : settings->session_dir));
	return merge_check_output(ret->paths.items, ret->paths.count, output_path);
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
