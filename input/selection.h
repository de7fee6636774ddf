/*
 * What a command line's operands choose: the inputs to read, and the profile specification that
 * their samples must match. docs/reports.md lists the forms.
 */
#ifndef INPUT_SELECTION_H
#define INPUT_SELECTION_H

#include "common/program.h"
#include "import/importer.h"
#include "input/inputs.h"
#include "input/later_content.h"
#include "input/sample_facts.h"

enum selection_tag {
	TAG_INPUT, ///< A bare operand that is a profile.
	TAG_ARCHIVE,
	TAG_SESSION,
	TAG_SESSION_EXCLUDE,
	// From here on, tags filter samples.
	TAG_ANY_IMAGE, ///< Any other bare operand.
	TAG_IMAGE,
	TAG_LIB_IMAGE,
	TAG_IMAGE_EXCLUDE,
	TAG_EVENT,
	TAG_COUNT,
	TAG_UNIT_MASK,
	TAG_TGID,
	TAG_TID,
	TAG_CPU,
	TAG_LABEL,
	TAG_TIME,
	TAG_SINCE,
	TAG_UNTIL,
	TAG_HOST,
	TAG_PROCESS,
	TAG_THREAD,
	TAG_STACK,
	TAG_STACK_EXCLUDE,
	SELECTION_TAG_COUNT
};

/** One item of a tag's list. */
struct selection_value {
	const char *text;
	const char *second;	   ///< A label's value, or the real path of an image; or NULL.
	struct opa_bytes build_id; ///< Of the file that names an image.
	uint64_t least;		   ///< The numbers that it stands for, both included.
	uint64_t most;
	int64_t date;
};

typedef VECTOR(struct selection_value) selection_values;

/**
 * Gives the target's profile the names that it lacks, and marks by location those with a function
 * that @p lists name. Each value is a whole list, since names have commas of their own.
 */
typedef struct opa_error *function_finder(const selection_values *lists, const char *input_name,
					  const struct import_target *target, bool *ret);

/** Zeroed means the default session, whole. */
struct selection {
	selection_values tags[SELECTION_TAG_COUNT];
	bool exclude_dependent;		 ///< Only code that is in the application itself.
	function_finder *find_functions; ///< Is needed for stack: and stack-exclude:.
	unsigned sink_needs;		 ///< The facts that the sink will ask `facts` for.
	struct arena arena;

	// Set by selection_find_inputs().
	VECTOR(const char *) paths;
	const char *name;   ///< Of the inputs together, for messages.
	const char *tree;   ///< The folder that archive: names, or NULL.
	bool reads_default; ///< Nothing named an input, a session or its directory.

	// What has been found out about the profile that is being filtered.
	struct sample_facts facts;
	bool kept_any;
	bool dropped_any;
};

void selection_deinit(struct selection *selection);

/** Adds operands, which are borrowed. A tag among them replaces what an earlier call gave it. */
struct opa_error *selection_parse(struct selection *selection, struct operands operands);

/** Whether @p operand has the prefix of a tag that filters samples. */
bool selection_is_filter(const char *operand);

/** Turns inputs, archives and sessions into paths. @p session_dir is NULL for the default. */
struct opa_error *selection_find_inputs(struct selection *selection, const char *session_dir);

/** Fails if writing to @p output_path would replace one of the inputs. */
struct opa_error *selection_check_output(const struct selection *selection,
					 const char *output_path);

/** Takes out of @p inputs the archives which say that they have no chosen host or date. */
struct opa_error *selection_skip_inputs(struct selection *selection, struct inputs *inputs);

/** The error for a selection that has left nothing. */
struct opa_error *error_nothing_chosen(const struct selection *selection);

/**
 * Reads every input into @p target, which gets only the chosen measurements, and parts that say so.
 * Choosing nothing is an error that gives the likely cause, unless an input was damaged.
 * A selection serves one profile. @p later is as in struct reader_options.
 */
struct opa_error *selection_read(struct selection *selection, const struct import_target *target,
				 struct later_content *later);

/** Removes the arcs and bins that are not chosen from some other profile. */
struct opa_error *selection_filter_tables(struct selection *selection, struct opa_profile *profile);

#endif
