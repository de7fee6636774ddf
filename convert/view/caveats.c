/* What a reader should know before trusting a view's figures. */
#include "convert/view/view.h"
#include "input/table_filter.h"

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

struct opa_error *view_list_caveats(struct view *view, bool shows_callers, struct notices *notices)
{
	const struct opa_profile *profile = view->profile;
	AUTO(coverage_deinit)
	struct coverage coverage = {
		.search = &view->options->search,
		.lines = view->options->lines,
		.lines_optional = view->options->lines_optional,
		.follows_stacks = shows_callers,
	};
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++)
		if (!view->shows_event || view->shows_event[opa_samples(profile)[i].event])
			TRY(coverage_add(&coverage, profile, &opa_samples(profile)[i]));
	struct caveat_request request = {
		.profile = profile,
		.coverage = &coverage,
		.shows_event = view->shows_event,
		.shows_shares = true,
		.shows_callers = shows_callers,
		.was_read_damaged = view->was_read_damaged,
		.was_selected = view->was_selected,
	};
	TRY(caveat_list_make(&request, &view->caveats));
	if (timeline_invents_times(&view->timeline, view->shows_event))
		TRY(caveat_list_add(
			&view->caveats,
			(struct listed_caveat){ "no-times", .share = SHARE_UNKNOWN,
						.is_news = true },
			"samples that have no times are laid end to end, so their order means nothing; a merge keeps times with --keep=time"));
	return caveat_list_warn(&view->caveats, view->name, notices);
}

struct opa_error *view_show_one_measure(struct view *view, uint32_t measure)
{
	struct opa_profile *profile = view->profile;
	if (view->measures.count == 1)
		return NULL;
	TRY(ALLOCATE(view->shows_event, (size_t)opa_count(profile, OPA_EVENTS) + 1));
	view_events_of(view, measure, view->shows_event);
	view->was_selected = true;
	AUTO(event_filter_deinit)
	struct event_filter filter = { .profile = profile, .is_chosen = view->shows_event };
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++)
		TRY(event_filter_add(&filter, &opa_samples(profile)[i]));
	return event_filter_finish(&filter);
}
