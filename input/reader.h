/*
 * The one way to read several inputs. It refuses any two that may hold the same data, or leaves out
 * those that others hold, and adds up what they say of their runs.
 *
 * Samples and definitions go where a consumer says. A report gives every input the same profile.
 * A merge gives each its own, so that inputs can be read side by side, one that fails half way has
 * touched nothing, and memory holds one input for each thread however many there are.
 */
#ifndef INPUT_READER_H
#define INPUT_READER_H

#include "format/copier.h"
#include "input/inputs.h"
#include "input/later_content.h"
#include "input/load.h"

struct input_consumer {
	bool shares_profile; ///< Every input gets the same one.
	/** Sets the profile, the sink and the flags for one input. It may be called on any thread.
	 */
	struct opa_error *(*open)(void *context, struct import_target *ret);
	/** Optional: like `take`, but earlier, while the profile still has the input's own parts.
	 */
	struct opa_error *(*inspect)(void *context, const struct loaded_input *input);
	/** Optional: is given each input that was read, in order, and never two at once. */
	struct opa_error *(*take)(void *context, const struct loaded_input *input);
	/** Optional: releases what `open` made, even if that failed. */
	void (*close)(const struct import_target *target);
	void *context;
};

struct reader_options {
	struct input_consumer consumer;
	struct file_search *search;
	struct notices *notices;
	unsigned threads;     ///< More than 1 only if each input has a profile of its own.
	bool keep_going;      ///< An input that cannot be read counts as damage, and adds nothing.
	bool refuses_repeats; ///< Within one input too, where that is otherwise a caveat.
	bool allows_repeats;  ///< Between inputs too, it is only a caveat.
	const char *activity; ///< For the progress line.
	const char *remedy;   ///< For an input that another holds.
	/** Optional: gets what archives of a later release hold that this one does not understand.
	 */
	struct later_content *later;
};

struct input_reader;

/** Everything is borrowed. */
struct opa_error *input_reader_create(const struct inputs *inputs,
				      const struct reader_options *options,
				      struct input_reader **ret);
void input_reader_destroy(struct input_reader *reader);
DEFINE_GUARD(input_reader)

/** Optional, where each input has its own profile: leaves out those whose data others hold. */
struct opa_error *input_reader_skip_duplicates(struct input_reader *reader);

/** The path of each input that is left, in turn; then NULL. */
const char *input_reader_path(const struct input_reader *reader, size_t index);

/** Reads the inputs, and then copies their parts, losses and caveats with @p result. */
struct opa_error *input_reader_read(struct input_reader *reader, struct copier *result);

/** How several inputs are read into one profile. All but the first member are optional. */
struct shared_reading {
	const struct import_target *target;
	struct later_content *later;
	bool allows_repeats;
	/** As in struct input_consumer. Its context is that of the target's sink. */
	struct opa_error *(*inspect)(void *context, const struct loaded_input *input);
};

/** Samples reach the target's sink as they are, with their runs, threads and times. */
struct opa_error *inputs_read_into(const struct inputs *inputs,
				   const struct shared_reading *reading);

#endif
