/* Reading one input, and making sure that its rows say truly what it holds. */
#ifndef INPUT_LOAD_H
#define INPUT_LOAD_H

#include "import/importer.h"

/** Zero it, and set the target's profile, sink, search and flags. */
struct loaded_input {
	struct import_target target;

	const char *name;
	const char *format;
	struct opa_error *failure; ///< Why it could not be read; if so, ignore all that follows.
	struct notices notices;
	struct archive_details archive; ///< Zeroed for other formats.
	bool has_measurements;
	double count; ///< Of its samples, with their signs, so that a merge keeps the sum.
	double weight;
};

void loaded_input_deinit(struct loaded_input *input);

/**
 * Imports @p path. The profile may hold other inputs' definitions, but no measurements of
 * provenance. Afterwards each of this input's runs has its parts, and those of a damaged input are
 * marked. Only a lack of memory is an error; any other failure is left in the input.
 */
struct opa_error *input_load(struct loaded_input *input, const char *path);

#endif
