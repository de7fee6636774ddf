/* A comparison as an HTML page, whose graph has the stacks of both sides. */
#include "convert/export/page/page.h"
#include "common/text.h"
#include "convert/diff/output.h"

struct side_naming {
	const struct comparison *comparison;
	enum side side;
};

/** For own costs, inlined code is left in the function that the table counts it for. */
static uint32_t match_of_frame(const void *context, opa_index location, uint32_t frame)
{
	const struct side_naming *naming = context;
	const struct matching *matching = &naming->comparison->matching;
	uint32_t match = matching_of_frame(matching, naming->side, location, frame);
	bool is_shown = naming->comparison->is_inclusive ||
			frame <= matching->views[naming->side]->places[location].counted_frame ||
			match == matching_at(matching, naming->side, location);
	return is_shown ? match : 0;
}

static struct opa_error *add_functions(const struct comparison *comparison, struct page *page)
{
	const struct matching *matching = &comparison->matching;
	TRY(vector_resize(&page->functions, (size_t)matching->matches.count + 1));
	for (uint32_t i = 1; i <= matching->matches.count; i++) {
		const struct match *match = matching_row(matching, i);
		enum side side = match->sides[SIDE_NEW].function ? SIDE_NEW : SIDE_OLD;
		page->functions.items[i] =
			page_function_of(matching->views[side], match->sides[side].function);
	}
	for (size_t i = 0; i < comparison->functions.count; i++) {
		const struct compared_function *compared = &comparison->functions.items[i];
		struct page_function *function = &page->functions.items[compared->match];
		function->name = compared->name;
		function->has_changed = change_is_beyond_noise(&compared->change);
	}
	return NULL;
}

static struct opa_error *add_side(const struct comparison *comparison, enum side side,
				  struct page *page)
{
	const struct view *view = comparison->matching.views[side];
	const struct side_runs *runs = &comparison->runs[side];
	AUTO_FREE uint32_t *measures = NULL;
	TRY(ALLOCATE(measures, (size_t)opa_count(view->profile, OPA_SAMPLES) + 1));
	double weight = 0;
	for (size_t i = 0; i < runs->samples.count; i++) {
		measures[runs->samples.items[i]] = 1;
		weight +=
			(double)view_cost(view, &opa_samples(view->profile)[runs->samples.items[i]])
				.weight;
	}
	page->scales[side] = weight != 0 ? comparison->total.costs[side] / weight : 0;
	for (size_t i = 0; i < view->caveats.count; i++) {
		struct opa_bytes text;
		TRY(arena_format(&page->arena, &text, "%s: %s", side == SIDE_OLD ? "Old" : "New",
				 view->caveats.items[i].text));
		TRY(vector_push(&page->caveats, text.data));
	}
	struct side_naming naming = { comparison, side };
	return page_add_samples(page,
				&(struct page_samples){ view, measures, side,
							.namer = { match_of_frame, &naming } });
}

static struct opa_error *describe(const struct comparison *comparison, struct page *page)
{
	const struct change *total = &comparison->total;
	struct opa_bytes summary;
	TRY(arena_format(
		&page->arena, &summary,
		"%+.1f%% ± %.1f%% in all, which is %s noise. Costs are per %s. Runs: %zu old, %zu new.",
		comparison_percent(comparison, total->amount),
		comparison_percent(comparison, total->margin),
		change_is_beyond_noise(total) ? "beyond" : "within",
		comparison->source.is_per_second ? "second" : "run",
		side_runs_total(&comparison->runs[SIDE_OLD]).runs,
		side_runs_total(&comparison->runs[SIDE_NEW]).runs));
	page->summary = summary.data;
	page->is_inclusive = comparison->is_inclusive;
	if (!comparison->has_spread)
		TRY(vector_push(&page->caveats, (const char *)SAMPLING_ALONE));
	struct opa_bytes title;
	const char *names[SIDE_COUNT];
	for (enum side side = 0; side < SIDE_COUNT; side++)
		TRY(text_escape(&page->arena, bytes_of(comparison->matching.views[side]->name), "",
				&names[side]));
	TRY(arena_format(&page->arena, &title, "From %s to %s", names[SIDE_OLD], names[SIDE_NEW]));
	page->title = title.data;
	return vector_push(&page->events,
			   (struct page_event){ 1, .name = comparison->event,
						.unit = comparison->unit, .count_name = "" });
}

struct opa_error *diff_write_page(const struct comparison *comparison, FILE *out)
{
	AUTO(page_deinit) struct page page = { 0 };
	page_init(&page);
	TRY(describe(comparison, &page));
	TRY(add_functions(comparison, &page));
	for (enum side side = 0; side < SIDE_COUNT; side++)
		TRY(add_side(comparison, side, &page));
	return page_write(&page, out);
}
