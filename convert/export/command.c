#include "convert/export/command.h"

#include "common/cursor.h"
#include "common/text.h"

#include <math.h>

/** A sample with no thread counts for the image that it is in, if that can be a program. */
static opa_index program_of(const struct view *view, const struct opa_sample *sample)
{
	opa_index application = view_application(view, sample->thread, 0);
	if (application)
		return application;
	opa_index image = opa_locations(view->profile)[view_leaf(view, sample)].image;
	bool is_program = opa_images(view->profile)[image].kind == OPA_IMAGE_FILE &&
			  !strstr(view_image_name(view, image), ".so");
	return is_program ? image : 0;
}

struct opa_error *export_main_program(const struct export_job *job, opa_index *ret, double *percent)
{
	const struct opa_profile *profile = job->view->profile;
	AUTO_FREE double *counts = NULL;
	TRY(ALLOCATE(counts, (size_t)opa_count(profile, OPA_IMAGES) + 1));
	double total = 0;
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(profile)[i];
		if (!export_measure_of(job, sample))
			continue;
		double count = fabs((double)view_cost(job->view, sample).count);
		counts[program_of(job->view, sample)] += count;
		total += count;
	}
	*ret = 0;
	counts[0] = 0;
	for (opa_index i = 1; i <= opa_count(profile, OPA_IMAGES); i++)
		if (counts[i] > counts[*ret])
			*ret = i;
	*percent = percent_of(counts[*ret], total);
	return NULL;
}

/** A process that sets its own title, as servers do, has all its arguments in the first. */
static struct opa_bytes first_word(struct opa_bytes command)
{
	struct cursor cursor = cursor_over(command, false);
	struct opa_bytes first = cursor_until(&cursor, '\0');
	cursor = cursor_over(first, false);
	return cursor_until(&cursor, ' ');
}

/** A perf.data holds the command line of its recorder, and not that of the program. */
static bool is_recorder(struct opa_bytes program)
{
	struct opa_bytes name = bytes_base_name(program);
	return bytes_are(name, "perf") || bytes_start_with(name, "perf_") ||
	       bytes_start_with(name, "simpleperf");
}

struct opa_error *export_command(const struct export_job *job, const char **ret)
{
	struct view *view = job->view;
	const struct opa_profile *profile = view->profile;
	struct opa_bytes shared = bytes_of("");
	bool is_first = true;
	*ret = "";
	// Runs that a specification has left out have no parts.
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++) {
		opa_index run = opa_parts(profile)[i].run;
		struct opa_bytes command = opa_text_get(profile, opa_runs(profile)[run].command);
		if (!job->shows_arguments)
			command = first_word(command);
		if (!is_first && !bytes_equal(command, shared))
			return NULL;
		shared = command;
		is_first = false;
	}
	if (job->shows_arguments || !is_recorder(shared))
		return text_command(&view->arena, shared, ret);

	opa_index program;
	double percent;
	TRY(export_main_program(job, &program, &percent));
	if (percent >= 90)
		*ret = view_image_name(view, program);
	return NULL;
}
