/* The options and operands by which every program that reads a profile finds it. */
#ifndef CONVERT_READING_H
#define CONVERT_READING_H

#include "common/program.h"
#include "convert/view/view.h"
#include "import/search_options.h"

struct reading_settings {
	const char *session_dir;
	struct view_options view;
};

extern const struct option_spec reading_options[];
struct opa_error *reading_take_option(void *context, int id, const char *value);

/** The option groups for a program's settings of @p type, which has a member `reading`. */
// clang-format off
#define READING_OPTION_GROUPS(type) \
	{ reading_options, reading_take_option, offsetof(type, reading) }, \
	{ search_options, search_take_option, offsetof(type, reading.view.search) }
// clang-format on

/** @p settings may be any structure that starts with a struct reading_settings. */
void reading_settings_deinit(void *settings);

/** Loads the profile that the command line names, which must not be @p output_path. */
struct opa_error *reading_load(struct reading_settings *settings, const struct operands *operands,
			       const char *output_path, struct notices *notices, struct view **ret);

#endif
