#include "input/reader.h"

#include "input/duplicates.h"
#include "input/provenance_sum.h"
#include "input/queue.h"

#include <sys/param.h>

enum {
	DUPLICATES_NAMED = 10
};

struct listed_input {
	const char *path;
	bool was_found;
	/** Between reading it and taking it. A pipe stays for both passes. */
	struct loaded_input *loaded;
	bool is_left_out; ///< So its entries in the index do not count.
};

struct input_reader {
	struct reader_options options;
	VECTOR(struct listed_input) inputs;
	VECTOR(struct file_search) searches; ///< For each worker but the first.
	struct duplicate_search *duplicates; ///< While they are sought.

	struct extent_index index;
	struct provenance_sum provenance;
	opa_index origins_read;
};

static void unload(const struct input_reader *reader, struct listed_input *input)
{
	if (!input->loaded)
		return;
	if (reader->options.consumer.close)
		reader->options.consumer.close(&input->loaded->target);
	loaded_input_deinit(input->loaded);
	free(TAKE(input->loaded));
}

struct opa_error *input_reader_create(const struct inputs *inputs,
				      const struct reader_options *options,
				      struct input_reader **ret)
{
	AUTO(input_reader_guard) struct input_reader *reader = NULL;
	TRY(ALLOCATE(reader, 1));
	reader->options = *options;
	for (size_t i = 0; i < inputs->paths.count; i++)
		TRY(vector_push(&reader->inputs,
				(struct listed_input){ .path = inputs->paths.items[i] }));
	for (size_t i = 0; i < inputs->found.count; i++)
		reader->inputs.items[inputs->found.items[i]].was_found = true;
	TRY(vector_resize(&reader->searches,
			  MAX(MIN((size_t)options->threads, inputs->paths.count), 1U) - 1));
	for (size_t i = 0; i < reader->searches.count; i++)
		TRY(file_search_copy(options->search, &reader->searches.items[i]));
	*ret = TAKE(reader);
	return NULL;
}

void input_reader_destroy(struct input_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->inputs.count; i++)
		unload(reader, &reader->inputs.items[i]);
	free(reader->inputs.items);
	for (size_t i = 0; i < reader->searches.count; i++)
		file_search_deinit(&reader->searches.items[i]);
	free(reader->searches.items);
	extent_index_deinit(&reader->index);
	provenance_sum_deinit(&reader->provenance);
	free(reader);
}

const char *input_reader_path(const struct input_reader *reader, size_t index)
{
	return index < reader->inputs.count ? reader->inputs.items[index].path : NULL;
}

static struct opa_error *load(void *context, unsigned worker, size_t index)
{
	struct input_reader *reader = context;
	const struct reader_options *options = &reader->options;
	struct listed_input *input = &reader->inputs.items[index];
	if (input->loaded)
		return NULL;
	TRY(ALLOCATE(input->loaded, 1));
	TRY(options->consumer.open(options->consumer.context, &input->loaded->target));
	input->loaded->target.search =
		worker ? &reader->searches.items[worker - 1] : options->search;
	input->loaded->target.was_found = input->was_found;
	// With one input, it is the bytes that show how far the work is.
	if (reader->inputs.count == 1)
		input->loaded->notices.progress = options->notices->progress;
	return input_load(input->loaded, input->path);
}

static struct opa_error *for_each_input(struct input_reader *reader, const char *activity,
					struct opa_error *(*finish)(void *, size_t))
{
	if (reader->inputs.count > 1)
		progress_show(reader->options.notices->progress, activity, 0, reader->inputs.count);
	struct queue_work work = { reader->inputs.count, (unsigned)reader->searches.count + 1, load,
				   finish, reader };
	return queue_run(&work);
}

static bool can_be_read_again(const char *path)
{
	struct stat status;
	return strcmp(path, "-") != 0 && stat(path, &status) == 0 &&
	       (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

static struct opa_error *survey(void *context, size_t index)
{
	struct input_reader *reader = context;
	struct listed_input *input = &reader->inputs.items[index];
	if (input->loaded->failure && !reader->options.keep_going)
		return TAKE(input->loaded->failure);
	TRY(duplicate_search_add(reader->duplicates, input->loaded));
	if (can_be_read_again(input->path))
		unload(reader, input);
	progress_show(reader->options.notices->progress, "checking", index + 1,
		      reader->inputs.count);
	return NULL;
}

struct opa_error *input_reader_skip_duplicates(struct input_reader *reader)
{
	struct notices *notices = reader->options.notices;
	AUTO(duplicate_search_deinit) struct duplicate_search search = { 0 };
	reader->duplicates = &search;
	struct opa_error *error = for_each_input(reader, "checking", survey);
	reader->duplicates = NULL;
	TRY(error);
	TRY(duplicate_search_finish(&search));

	size_t kept = 0, skipped = 0;
	for (size_t i = 0; i < search.candidates.count; i++) {
		const struct candidate *candidate = &search.candidates.items[i];
		struct listed_input *input = &reader->inputs.items[i];
		if (!candidate->found_in) {
			reader->inputs.items[kept++] =
				(struct listed_input){ input->path, input->was_found,
						       .loaded = TAKE(input->loaded) };
			continue;
		}
		unload(reader, input);
		if (++skipped <= DUPLICATES_NAMED)
			TRY(notices_warn(notices, "left out %s, whose data is in %s too",
					 candidate->name, candidate->found_in));
	}
	reader->inputs.count = kept;
	if (skipped <= DUPLICATES_NAMED)
		return NULL;
	return notices_warn(notices, "left out %zu more inputs whose data is in others too",
			    skipped - DUPLICATES_NAMED);
}

static struct opa_error *refuse_overlap(const struct input_reader *reader,
					const struct extent *earlier, const struct extent *later)
{
	const char *first = import_name(reader->inputs.items[earlier->input].path);
	const char *second = import_name(reader->inputs.items[later->input].path);
	const struct opa_profile *profile = reader->index.profile;
	if (!extent_is_whole(earlier) || !extent_is_whole(later))
		if (!extents_cover(profile, earlier, 1, later) &&
		    !extents_cover(profile, later, 1, earlier))
			return error_partial_overlap(first, earlier, second, later);
	return error_new(OPA_ERROR_USAGE,
			 "%s and %s hold the same recording, which would be counted twice; %s",
			 first, second, reader->options.remedy);
}

/** Enters what an input holds, and tells whether it holds some of that twice. */
static struct opa_error *enter_extents(struct input_reader *reader, size_t index, bool *repeats)
{
	const struct opa_profile *profile = reader->inputs.items[index].loaded->target.profile;
	AUTO_FREE extent_vector extents = { 0 };
	AUTO_FREE extent_vector others = { 0 };
	// A profile that inputs share keeps the earlier ones' origins.
	bool is_shared = reader->options.consumer.shares_profile;
	TRY(extent_index_describe(&reader->index, profile, is_shared ? reader->origins_read + 1 : 1,
				  (uint32_t)index, &extents));
	reader->origins_read = opa_count(profile, OPA_ORIGINS);
	for (size_t i = 0; i < extents.count; i++) {
		TRY(extent_index_find(&reader->index, &extents.items[i], &others));
		*repeats |= extents.items[i].portion.copies > 1;
		for (size_t n = 0; n < others.count; n++) {
			const struct extent *other = &others.items[n];
			if (other->input == index || reader->options.allows_repeats)
				*repeats = true;
			else if (!reader->inputs.items[other->input].is_left_out)
				return refuse_overlap(reader, other, &extents.items[i]);
		}
		struct opa_error *error = extent_index_enter(&reader->index, &extents.items[i]);
		if (error)
			return error_prefix(error, "%s", reader->inputs.items[index].loaded->name);
	}
	return NULL;
}

/** Whether damage has left samples that no run's id stands for. */
static bool has_lost_its_identity(const struct loaded_input *input)
{
	const struct opa_profile *profile = input->target.profile;
	for (opa_index i = 1; input->has_measurements && i <= opa_count(profile, OPA_PARTS); i++) {
		const struct opa_part *part = &opa_parts(profile)[i];
		if (!part->run && part->damaged && part->copies)
			return true;
	}
	return false;
}

static struct opa_error *check_for_overlap(struct input_reader *reader, size_t index)
{
	struct loaded_input *input = reader->inputs.items[index].loaded;
	if (reader->inputs.count > 1 && has_lost_its_identity(input)) {
		input->failure = error_new(
			OPA_ERROR_CORRUPT,
			"%s is damaged where it says which recording it holds, so it could be counted twice; read it by itself",
			input->name);
		return NULL;
	}
	bool repeats = false;
	TRY(enter_extents(reader, index, &repeats));
	if (repeats && reader->options.refuses_repeats) {
		input->failure = error_new(
			OPA_ERROR_USAGE,
			"%s holds the same recording more than once; merge the files that it was joined from instead",
			input->name);
		return NULL;
	}
	struct caveat caveat = {
		"counted-twice", "the same recording is included, and counted, more than once",
		.cure = "merge the files that it was joined from with 'opmerge --skip-duplicates'"
	};
	return repeats ? profile_add_caveat(input->target.profile, 0, 0, &caveat) : NULL;
}

static struct opa_error *take(void *context, size_t index)
{
	struct input_reader *reader = context;
	const struct reader_options *options = &reader->options;
	struct loaded_input *input = reader->inputs.items[index].loaded;
	if (!input->failure)
		TRY(check_for_overlap(reader, index));
	if (!input->failure || !options->keep_going)
		TRY(notices_pass_on(&input->notices, options->notices));
	if (input->failure && !options->keep_going)
		return TAKE(input->failure);

	if (input->failure) {
		reader->inputs.items[index].is_left_out = true;
		TRY(notices_damage(options->notices, "left out %s: %s", input->name,
				   input->failure->message));
	} else {
		if (options->consumer.inspect)
			TRY(options->consumer.inspect(options->consumer.context, input));
		TRY(provenance_sum_take(&reader->provenance, input->target.profile));
		if (options->later)
			TRY(later_content_add(options->later, &input->archive, input->name));
		if (options->consumer.take)
			TRY(options->consumer.take(options->consumer.context, input));
	}
	unload(reader, &reader->inputs.items[index]);
	if (reader->inputs.count > 1)
		progress_show(options->notices->progress, options->activity, index + 1,
			      reader->inputs.count);
	return NULL;
}

struct opa_error *input_reader_read(struct input_reader *reader, struct copier *result)
{
	TRY(for_each_input(reader, reader->options.activity, take));
	return provenance_sum_finish(&reader->provenance, result);
}

static struct opa_error *share_target(void *reading, struct import_target *ret)
{
	*ret = *((const struct shared_reading *)reading)->target;
	return NULL;
}

static struct opa_error *inspect_shared(void *context, const struct loaded_input *input)
{
	const struct shared_reading *reading = context;
	return reading->inspect ? reading->inspect(reading->target->sink.context, input) : NULL;
}

struct opa_error *inputs_read_into(const struct inputs *inputs,
				   const struct shared_reading *reading)
{
	const struct import_target *target = reading->target;
	struct reader_options options = {
		.consumer = { .shares_profile = true,
			      .open = share_target,
			      .inspect = inspect_shared,
			      .context = (void *)reading },
		.search = target->search,
		.notices = target->notices,
		.activity = "reading",
		.remedy = "merge them with 'opmerge --skip-duplicates' first",
		.allows_repeats = reading->allows_repeats,
		.later = reading->later,
	};
	AUTO(input_reader_guard) struct input_reader *reader = NULL;
	AUTO(copier_deinit) struct copier result = { .target = target->profile, .remembers = true };
	TRY(input_reader_create(inputs, &options, &reader));
	return input_reader_read(reader, &result);
}
