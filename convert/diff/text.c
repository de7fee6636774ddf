/* A comparison as a table, for people. */
#include "common/text.h"
#include "convert/diff/output.h"

#include <math.h>
#include <sys/param.h>

enum {
	LEAST_WIDTH = 9,
	MAX_DECIMALS = 4,
	/** The total is shown with at least so many digits. */
	TOTAL_DIGITS = 4,
};

struct layout {
	int width; ///< Of each figure.
	int decimals;
	int image_width; ///< 0 if no row has an image.
};

static struct layout plan_layout(const struct diff_job *job)
{
	const struct comparison *comparison = job->comparison;
	const struct change *total = &comparison->total;
	double largest = fmax(fabs(total->costs[SIDE_OLD]), fabs(total->costs[SIDE_NEW]));
	int digits = largest > 0 ? (int)floor(log10(largest)) + 1 : 1;
	struct layout layout = { .decimals = MAX(0, MIN(TOTAL_DIGITS - digits, MAX_DECIMALS)) };
	layout.width = MAX(LEAST_WIDTH, digits + 2);
	for (size_t i = 0; i < comparison->functions.count; i++) {
		const struct compared_function *function = &comparison->functions.items[i];
		if (diff_job_lists(job, function) && *function->image)
			layout.image_width =
				MAX(layout.image_width,
				    (int)MAX(strlen(function->image), strlen("image")));
	}
	return layout;
}

static void print_side(const struct diff_job *job, enum side side)
{
	struct observation all = side_runs_total(&job->comparison->runs[side]);
	fputs(side == SIDE_OLD ? "Old: " : "New: ", job->out);
	text_print(job->out, bytes_of(job->comparison->matching.views[side]->name));
	fprintf(job->out, ", %zu %s", all.runs, all.runs == 1 ? "run" : "runs");
	if (all.seconds > 0)
		fprintf(job->out, " of %.2f s%s", all.seconds / (double)all.runs,
			all.runs == 1 ? "" : " on average");
	fputc('\n', job->out);
}

static void print_heading(const struct diff_job *job)
{
	const struct comparison *comparison = job->comparison;
	print_side(job, SIDE_OLD);
	print_side(job, SIDE_NEW);
	fprintf(job->out, "%s cost in %s", comparison->is_inclusive ? "Inclusive" : "Own",
		comparison->unit);
	if (strcmp(comparison->unit, comparison->event) != 0)
		fprintf(job->out, " of %s", comparison->event);
	fprintf(job->out, ", per %s.\n", comparison->source.is_per_second ? "second" : "run");
	fputs(comparison->has_spread ? "Intervals come from the spread between runs.\n\n"
				     : SAMPLING_ALONE "\n\n",
	      job->out);
}

static void print_names(FILE *out, const struct layout *layout, const char *image, const char *name)
{
	if (layout->image_width)
		fprintf(out, "  %-*s", layout->image_width, image);
	fprintf(out, "  %s", name);
}

static void print_row(const struct diff_job *job, const struct layout *layout,
		      const struct compared_function *row)
{
	const struct change *change = &row->change;
	int width = layout->width, decimals = layout->decimals;
	fprintf(job->out, "%*.*f %*.*f %+*.*f %*.*f %+8.1f%%", width, decimals,
		change->costs[SIDE_OLD], width, decimals, change->costs[SIDE_NEW], width, decimals,
		change->amount, width, decimals, change->margin,
		comparison_percent(job->comparison, change->amount));
	print_names(job->out, layout, row->image, row->name);
	fputs(change_is_beyond_noise(change) ? "\n" : " (within noise)\n", job->out);
}

static void print_table(const struct diff_job *job)
{
	const struct comparison *comparison = job->comparison;
	struct layout layout = plan_layout(job);
	int width = layout.width;
	fprintf(job->out, "%*s %*s %*s %*s %9s", width, "old", width, "new", width, "change", width,
		"+/-", "of total");
	print_names(job->out, &layout, "image", "function");
	fputc('\n', job->out);
	print_row(job, &layout,
		  &(struct compared_function){
			  .name = "total", .image = "", .change = comparison->total });
	size_t listed = 0, count = comparison->functions.count;
	for (size_t i = 0; i < count; i++) {
		if (diff_job_lists(job, &comparison->functions.items[i])) {
			print_row(job, &layout, &comparison->functions.items[i]);
			listed++;
		}
	}
	if (!listed)
		fprintf(job->out, "\nNo function changed beyond noise, of %zu compared.\n", count);
	else if (listed < count)
		fprintf(job->out, "\nThe other %zu of %zu functions did not change beyond noise.\n",
			count - listed, count);
}

static void print_verdict(const struct diff_job *job)
{
	const struct change *total = &job->comparison->total;
	double percent = comparison_percent(job->comparison, total->amount);
	double most = comparison_percent(job->comparison, total->amount + total->margin);
	if (diff_job_fails(job))
		fprintf(job->out, "Failed: the cost grew by %.1f%%, and the limit is %g%%.\n",
			percent, job->limit);
	else if (most > job->limit)
		fprintf(job->out,
			"Passed the limit of %g%%, but noise could hide growth of up to %.1f%%;"
			" more or longer runs would tell.\n",
			job->limit, most);
	else
		fprintf(job->out, "Passed the limit of %g%%.\n", job->limit);
}

struct opa_error *diff_write_text(const struct diff_job *job)
{
	print_heading(job);
	print_table(job);
	if (job->has_limit)
		print_verdict(job);
	return NULL;
}
