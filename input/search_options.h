/* The options by which programs are told where a profile's files are. */
#ifndef INPUT_SEARCH_OPTIONS_H
#define INPUT_SEARCH_OPTIONS_H

#include "common/program.h"
#include "symbols/find/file_search.h"

extern const struct option_spec search_options[];

/** @p settings is a struct file_search. */
struct opa_error *search_take_option(void *settings, int id, const char *value);

#endif
