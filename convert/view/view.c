#include "convert/view/view.h"

#include "common/text.h"
#include "input/bins.h"
#include "symbols/debug/missing_lines.h"

struct loading {
	struct opa_profile *profile;
	struct groups *groups;
	struct sample_facts *facts;
	struct time_bins *time_bins; ///< NULL if times are not kept.
	struct timeline *timeline;   ///< Or NULL.
	struct cost magnitude;
	struct opa_sample waiting[INTERN_PREFETCH_ROWS]; ///< Several are added faster than one.
	size_t waiting_count;
};

static struct opa_error *add_magnitude(int64_t *sum, int64_t value)
{
	// Taken in two steps, since the most negative value has no magnitude of its own.
	TRY(checked_add(sum, value < 0 ? -(value + 1) : value));
	return checked_add(sum, value < 0);
}

static struct opa_error *add_waiting(struct loading *loading)
{
	opa_index unwanted[INTERN_PREFETCH_ROWS];
	size_t count = loading->waiting_count;
	loading->waiting_count = 0;
	return profile_add_rows(loading->profile, OPA_SAMPLES, loading->waiting, count, unwanted);
}

/** Sums samples as they arrive, so that memory follows distinct stacks and not the file's size. */
static struct opa_error *sum_sample(void *context, const struct opa_sample *sample)
{
	struct loading *loading = context;
	TRY(add_magnitude(&loading->magnitude.count, sample->count));
	TRY(add_magnitude(&loading->magnitude.weight, sample->weight));
	uint32_t group = 0, rough_time = 0;
	if (loading->time_bins)
		TRY(time_bins_add(loading->time_bins, loading->profile, sample, &rough_time));
	if (loading->groups->keys.count)
		TRY(groups_place(loading->groups, loading->facts, loading->profile, sample,
				 &group));
	if (loading->timeline)
		TRY(timeline_add(loading->timeline, loading->profile, sample, group));
	struct opa_sample *summed = &loading->waiting[loading->waiting_count++];
	*summed = *sample;
	summed->time = (uint64_t)rough_time << 32 | group;
	if (!(opa_runs(loading->profile)[sample->run].separate & OPA_SEPARATE_CPUS))
		summed->cpu_plus_1 = 0;
	return loading->waiting_count == ARRAY_SIZE(loading->waiting) ? add_waiting(loading) : NULL;
}

static struct opa_error *check_arcs(struct loading *loading)
{
	for (opa_index i = 1; i <= opa_count(loading->profile, OPA_ARCS); i++) {
		const struct opa_arc *arc = &opa_arcs(loading->profile)[i];
		int64_t weight;
		if (__builtin_mul_overflow(arc->count, view_arc_period(loading->profile, arc),
					   &weight))
			weight = INT64_MIN;
		TRY(add_magnitude(&loading->magnitude.count, arc->count));
		TRY(add_magnitude(&loading->magnitude.weight, weight));
	}
	return NULL;
}

struct opa_error *view_load(struct selection *selection, struct view_options *options,
			    struct notices *notices, struct view **ret)
{
	AUTO(view_guard) struct view *view = NULL;
	TRY(ALLOCATE(view, 1));
	struct opa_bytes name;
	TRY(arena_copy(&view->arena, bytes_of(selection->name), &name));
	view->name = name.data;
	view->options = options;
	view->notices = notices;
	view->excludes_dependent = selection->exclude_dependent;
	view->functions = INTERN_OF(struct view_function, kind);
	view->timeline = timeline_empty();
	TRY(opa_profile_create(&view->profile));

	groups_init(&view->groups, &options->by);
	time_bins_init(&view->time_bins);
	selection->sink_needs = group_keys_needs(&options->by);
	struct loading loading = { .profile = view->profile,
				   .groups = &view->groups,
				   .facts = &selection->facts,
				   .time_bins = options->time_bins ? &view->time_bins : NULL,
				   .timeline = options->times ? &view->timeline : NULL };
	struct import_target target = {
		.profile = view->profile,
		.sink = { sum_sample, &loading },
		.search = &options->search,
		.notices = notices,
		.reader_flags = OPA_READ_AHEAD |
				(options->lines || options->contents ? 0 : OPA_SKIP_ATTACHMENTS) |
				(options->time_bins || options->times ? 0 : OPA_SKIP_TIMES) |
				(options->flat ? OPA_SKIP_CALLERS : 0),
	};
	TRY(selection_read(selection, &target, NULL));
	view->was_selected = selection->dropped_any;
	view->was_read_damaged = notices->damaged;
	TRY(bins_to_samples(view->profile, target.sink));
	TRY(add_waiting(&loading));
	TRY(groups_check_dates(&view->groups, view->name));
	enum completeness level = options->whole_lines ? COMPLETE_FUNCTION_LINES : COMPLETE_LINES;
	TRY(profile_complete(view->profile, options->lines ? level : COMPLETE_NAMES,
			     &options->search, notices));
	progress_show(notices->progress, "summing", 0, 0);
	TRY(check_arcs(&loading));

	TRY(timeline_finish(&view->timeline, view->profile));
	TRY(opa_lookup_create(view->profile, &view->lookup));
	TRY(view_group_events(view, selection->dropped_any));
	TRY(view_name_images(view));
	TRY(view_name_locations(view, options->demangle));
	TRY(view_order_functions(view));
	TRY(view_distinguish_names(view));
	*ret = TAKE(view);
	return NULL;
}

void view_destroy(struct view *view)
{
	if (!view)
		return;
	timeline_deinit(&view->timeline);
	opa_lookup_destroy(view->lookup);
	opa_profile_destroy(view->profile);
	arena_deinit(&view->arena);
	groups_deinit(&view->groups);
	time_bins_deinit(&view->time_bins);
	intern_deinit(&view->functions);
	free(view->measures.items);
	free(view->measure_of_event);
	free(view->frames.items);
	free(view->places);
	free(view->image_paths);
	free(view->programs);
	free(view->shows_event);
	caveat_list_deinit(&view->caveats);
	free(view);
}

struct opa_error *view_text(struct view *view, opa_text text, const char **ret)
{
	return text_escape(&view->arena, opa_text_get(view->profile, text), "", ret);
}

const char *view_image_name(const struct view *view, opa_index image)
{
	return bytes_base_name(bytes_of(view->image_paths[image])).data;
}
