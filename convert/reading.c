#include "convert/reading.h"

#include "common/output.h"
#include "import/importer.h"

enum {
	OPTION_SESSION_DIR = OPTION_LONG_ONLY
};

const struct option_spec reading_options[] = {
	{ OPTION_SESSION_DIR, "session-dir", "DIR", "read this session (default: oprofile_data)" },
	{ 'D', "demangle", "MODE", "normal (default) or none" },
	{ 0 },
};

struct opa_error *reading_take_option(void *context, int id, const char *value)
{
	static const char *const modes[] = {
		[DEMANGLE_NORMAL] = "normal", [DEMANGLE_NONE] = "none", NULL
	};
	struct reading_settings *settings = context;
	if (id == OPTION_SESSION_DIR) {
		settings->session_dir = value;
		return NULL;
	}
	unsigned mode;
	TRY(option_choice(bytes_of(value), modes, &mode));
	settings->view.demangle = mode;
	return NULL;
}

void reading_settings_deinit(void *settings)
{
	file_search_deinit(&((struct reading_settings *)settings)->view.search);
}

struct opa_error *reading_load(struct reading_settings *settings, const struct operands *operands,
			       const char *output_path, struct notices *notices, struct view **ret)
{
	if (operands->count + (settings->session_dir != NULL) > 1)
		return error_new(OPA_ERROR_USAGE,
				 "name one profile; to read several archives, join them with cat");
	const char *path = operands->count ? operands->items[0] : settings->session_dir;
	AUTO_FREE char *file = NULL;
	TRY(import_resolve(path, &file));
	TRY(output_check_not_input(output_path, file));
	return view_load(path, &settings->view, notices, ret);
}
