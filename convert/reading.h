/* The options and operands by which every program that reads a profile finds it. */
#ifndef CONVERT_READING_H
#define CONVERT_READING_H

#include "convert/view/view.h"
#include "input/search_options.h"

/** The operands, for a program's usage line. */
#define READING_OPERANDS "[IN...] [SPECIFICATION...]"

struct reading_settings {
	const char *session_dir;
	bool exclude_dependent;
	bool has_demangle; ///< --demangle was given.
	unsigned verbose;  ///< Bits of enum trace_topic.
	struct view_options view;
};

/** --session-dir, --exclude-dependent, --demangle and --verbose. */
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

/** Describes the operands, for --help. */
void reading_print_help(FILE *out);

/**
 * Fills the zeroed @p ret with what the command line chooses, for a program that then calls
 * selection_read() and needs no view. No input may be @p output_path.
 */
struct opa_error *reading_select(const struct reading_settings *settings,
				 const struct operands *operands, const char *output_path,
				 struct selection *ret);

/** Loads what the command line chooses. No input may be @p output_path. */
struct opa_error *reading_load(struct reading_settings *settings, const struct operands *operands,
			       const char *output_path, struct notices *notices, struct view **ret);

/** Whether the operands have the form "COMMON { OLD } { NEW }". */
bool reading_is_difference(const struct operands *operands);

/** Loads both sides of such operands. The caller destroys both, even after a failure. */
struct opa_error *reading_load_difference(struct reading_settings *settings,
					  const struct operands *operands, const char *output_path,
					  struct notices *notices, struct view **old,
					  struct view **new);

#endif
