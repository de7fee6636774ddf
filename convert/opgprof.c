/* opgprof: writes one program's or library's part of a profile as a gmon.out, for gprof. */
#include "common/output.h"
#include "convert/export/gmon.h"
#include "convert/reading.h"
#include "input/coverage.h"

#include <math.h>
#include <sys/stat.h>

struct settings {
	struct reading_settings reading;
	const char *output;
	double threshold;
};

static const struct option_spec options[] = {
	{ 'o', "output-filename", "FILE", "write to FILE (default: gmon.out)" },
	{ 't', "threshold", "PERCENT", "leave out the samples of functions with less" },
	{ 0 },
};

static struct opa_error *take_option(void *context, int id, const char *value)
{
	struct settings *settings = context;
	if (id == 't')
		return option_decimal(value, 0, 100, &settings->threshold);
	settings->output = value;
	return NULL;
}

static const struct program opgprof = {
	.name = "opgprof",
	.usage = "[OPTION...] " READING_OPERANDS,
	.summary = "Write the samples and arcs of one binary, for one event, as a gmon.out.",
	.examples = "  opgprof run.opa && gprof -b ./server gmon.out\n"
		    "  opgprof -o libz.gmon run.opa event:cpu-clock '*/libz.so*'\n",
	.groups = (const struct option_group[]){ { options, take_option, 0 },
						 READING_OPTION_GROUPS(struct settings),
						 { 0 } },
	.print_more_help = reading_print_help,
};

static struct opa_error *choose_measure(struct export_job *job)
{
	const struct view *view = job->view;
	uint32_t first = export_next_measure(view, 0),
		 second = export_next_measure(view, first + 1);
	if (second < view->measures.count)
		return error_new(OPA_ERROR_USAGE,
				 "%s has several events, and a gmon.out holds one; choose with"
				 " event:%s, event:%s or the like",
				 view->name, view->measures.items[first].name,
				 view->measures.items[second].name);
	job->first_measure = first < view->measures.count ? first : 0;
	job->measure_count = 1;
	return NULL;
}

/** The one image that was sampled, or else the one program that ran. */
static struct opa_error *choose_image(const struct view *view, opa_index *ret)
{
	const struct opa_profile *profile = view->profile;
	opa_index arc = opa_count(profile, OPA_ARCS);
	opa_index image = opa_locations(profile)[opa_arcs(profile)[arc].callee].image;
	opa_index program = 0, other_program = 0;
	bool one_image = true;
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(profile)[i];
		opa_index sampled = opa_locations(profile)[view_leaf(view, sample)].image;
		opa_index application = view_application(view, sample->thread, sampled);
		one_image &= i == 1 || sampled == image;
		image = sampled;
		// The kernel's own threads, and a process before its exec, are nobody's program.
		if (opa_images(profile)[application].kind != OPA_IMAGE_FILE)
			continue;
		program = program ?: application;
		other_program = application == program ? other_program : application;
	}
	*ret = one_image ? image : program;
	if (one_image || !other_program)
		return NULL;
	return error_new(
		OPA_ERROR_USAGE,
		"%s has several binaries, and a gmon.out holds one; name one, such as %s or %s",
		view->name, view->image_paths[program], view->image_paths[other_program]);
}

static struct opa_error *warn_of_others(const struct view *view, opa_index image,
					struct notices *notices)
{
	const struct opa_profile *profile = view->profile;
	double total = 0, outside = 0;
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(profile)[i];
		double count = fabs((double)view_cost(view, sample).count);
		total += count;
		outside +=
			opa_locations(profile)[view_leaf(view, sample)].image == image ? 0 : count;
	}
	if (percent_of(outside, total) <= NOTABLE_PERCENT)
		return NULL;
	return notices_warn(notices,
			    "%s: %.1f%% of samples lie outside %s, so gprof will not see them",
			    view->name, percent_of(outside, total), view->image_paths[image]);
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(reading_settings_deinit) struct settings settings = { .output = "gmon.out" };
	struct operands operands;
	TRY(program_parse(&opgprof, argc, argv, &settings, &operands));
	if (!operands.items)
		return NULL;

	AUTO(view_guard) struct view *view = NULL;
	TRY(reading_load(&settings.reading, &operands, settings.output, notices, &view));
	struct export_job job = { .view = view, .threshold = settings.threshold };
	opa_index image;
	TRY(choose_measure(&job));
	TRY(choose_image(view, &image));
	TRY(view_list_caveats(view, false, notices));
	TRY(warn_of_others(view, image, notices));

	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create(settings.output, DEFFILEMODE, &output));
	TRY(output_check_not_terminal(output));
	progress_writing(notices->progress, output->stream);
	job.out = output->stream;
	TRY(gmon_write(&job, image));
	return output_finish(output);
}

int main(int argc, char **argv)
{
	return program_run(&opgprof, run, argc, argv);
}
