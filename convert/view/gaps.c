/* What a reader should know before trusting the figures. */
#include "convert/view/view.h"
#include "input/coverage.h"

#include <inttypes.h>
#include <math.h>

enum {
	/** Below this, a share of 10% has a standard error of more than 3 points. */
	FEW_SAMPLES = 100,
};

struct summary {
	struct arena arena;
	struct opa_bytes text;
};

static void summary_deinit(struct summary *summary)
{
	arena_deinit(&summary->arena);
}

#define add_clause(summary, format, ...)                                                           \
	arena_format(&(summary)->arena, &(summary)->text, "%s%s" format, (summary)->text.data,     \
		     (summary)->text.size ? "; " : "", ##__VA_ARGS__)

static struct opa_error *describe_losses(const struct opa_profile *profile, struct summary *summary)
{
	static const char *const consequences[] = {
		[OPA_LOSS_RECORDS] = "records were lost from full buffers",
		[OPA_LOSS_SAMPLES] = "samples were lost",
		[OPA_LOSS_THROTTLED] = "times, sampling was throttled",
		[OPA_LOSS_NOT_UNWOUND] = "samples have user stacks that were not unwound",
	};
	for (enum opa_loss_kind kind = 1; kind < ARRAY_SIZE(consequences); kind++) {
		int64_t count;
		TRY(profile_count_losses(profile, kind, &count));
		if (count)
			TRY(add_clause(summary, "%" PRId64 " %s", count, consequences[kind]));
	}
	return NULL;
}

static struct opa_error *describe_origins(const struct view *view, bool is_damaged,
					  struct summary *summary)
{
	const struct opa_profile *profile = view->profile;
	bool repeated = false, salvaged = false;
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++) {
		repeated |= opa_parts(profile)[i].copies > 1;
		salvaged |= opa_parts(profile)[i].damaged > 0;
	}
	if (salvaged && !is_damaged)
		TRY(add_clause(summary, "some of it was recovered from damaged files"));
	if (repeated)
		TRY(add_clause(summary,
			       "the same recording is included, and counted, more than once"));

	for (opa_index i = 1; i <= opa_count(profile, OPA_MAPPINGS); i++)
		if (opa_mappings(profile)[i].copied)
			return add_clause(
				summary,
				"code ran from an anonymous copy of %s, and has that file's names",
				view_image_name(view, opa_mappings(profile)[i].image));
	return NULL;
}

static struct opa_error *describe_names(const struct view *view, struct summary *summary)
{
	const struct opa_profile *profile = view->profile;
	AUTO(coverage_deinit)
	struct coverage coverage = { .search = &view->options->search,
				     .lines = view->options->lines,
				     .lines_optional = view->options->lines_optional };
	TRY(coverage_add_all(&coverage, profile));
	AUTO_FREE char *gaps = NULL;
	TRY(coverage_describe(&coverage, profile, &gaps));
	return gaps ? add_clause(summary, "%s", gaps) : NULL;
}

static struct opa_error *describe_stacks(const struct view *view, double total,
					 struct summary *summary)
{
	const struct opa_profile *profile = view->profile;
	AUTO_FREE bool *is_cut = NULL;
	TRY(ALLOCATE(is_cut, (size_t)opa_count(profile, OPA_STACKS) + 1));
	bool any_callers = opa_count(profile, OPA_ARCS);
	for (opa_index i = 1; i <= opa_count(profile, OPA_STACKS); i++) {
		const struct opa_stack *stack = &opa_stacks(profile)[i];
		is_cut[i] = stack->cut || is_cut[stack->parent];
		any_callers |= stack->parent != 0;
	}

	double cut = 0;
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++)
		if (is_cut[opa_samples(profile)[i].stack])
			cut += fabs((double)view_cost(view, &opa_samples(profile)[i]).count);
	if (100 * cut > NOTABLE_PERCENT * total)
		return add_clause(
			summary,
			"%.1f%% of stacks are cut short, by their depth or by code without"
			" frame pointers",
			100 * cut / total);
	return any_callers ? NULL
			   : add_clause(summary, "there are no callers; record with -g for them");
}

struct opa_error *view_need_stacks(const struct view *view, const char *user)
{
	if (!opa_count(view->profile, OPA_ARCS))
		return NULL;
	return error_new(
		OPA_ERROR_USAGE,
		"%s needs whole stacks, and %s has only arcs, which are pairs of caller and"
		" callee; 'opreport -c' shows those",
		user, view->name);
}

struct opa_error *view_warn_of_gaps(const struct view *view, bool stacks_used,
				    struct notices *notices)
{
	AUTO(summary_deinit) struct summary summary = { .text = bytes_of("") };
	TRY(describe_losses(view->profile, &summary));
	TRY(describe_origins(view, notices->damaged, &summary));

	// Damage causes all of the rest, and has had its warning.
	double total = 0;
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_SAMPLES); i++)
		total += fabs((double)view_cost(view, &opa_samples(view->profile)[i]).count);
	if (!notices->damaged && total > 0) {
		TRY(describe_names(view, &summary));
		if (stacks_used)
			TRY(describe_stacks(view, total, &summary));
		if (total < FEW_SAMPLES && view->measures.items[0].event.count_name)
			TRY(add_clause(&summary, "with only %.0f samples, shares are rough",
				       total));
	}
	if (!summary.text.size)
		return NULL;
	if (!notices->damaged || !notices->warnings.count)
		return notices_warn(notices, "%s: %s", view->name, summary.text.data);
	AUTO_FREE char *damage = notices->warnings.items[--notices->warnings.count];
	return notices_warn(notices, "%s; in %s, %s", damage, view->name, summary.text.data);
}
