/* The HTML page of one view. */
#include "convert/export/command.h"
#include "convert/export/page/page.h"
#include "format/wall_clock.h"

/** Adds a measure's weight, and its count too if that is of something other than samples. */
static struct opa_error *add_events(const struct export_job *job, uint32_t measure,
				    const column_vector *columns, struct page *page)
{
	const struct measure *shown = export_measure(job, measure);
	const struct export_column *count = NULL, *weight = NULL;
	for (size_t i = 0; i < columns->count; i++)
		if (columns->items[i].measure == measure)
			*(columns->items[i].is_weight ? &weight : &count) = &columns->items[i];

	struct page_event by_count = { measure, true, .name = shown->name, .unit = "count",
				       .count_name = "" };
	if (count) {
		by_count.name = count->name;
		by_count.unit = count->unit;
	}
	if (!weight)
		return vector_push(&page->events, by_count);
	struct page_event by_weight = {
		.measure = measure,
		.has_waits = is_wall_clock(job->view->profile, &shown->event),
		.name = weight->name,
		.unit = weight->unit,
	};
	TRY(view_text(job->view, shown->event.count_name, &by_weight.count_name));
	bool count_is_first = count && job->value == EXPORT_COUNT && !page->events.count;
	if (count_is_first)
		TRY(vector_push(&page->events, by_count));
	TRY(vector_push(&page->events, by_weight));
	if (count && !count_is_first && !bytes_end_with(bytes_of(by_weight.count_name), "samples"))
		TRY(vector_push(&page->events, by_count));
	return NULL;
}

static struct opa_error *describe(const struct export_job *job, struct page *page)
{
	const struct view *view = job->view;
	AUTO_FREE column_vector columns = { 0 };
	TRY(export_columns(job, &columns));
	for (uint32_t i = 1; i <= job->measure_count; i++) {
		struct cost total = export_measure(job, i)->total;
		if (total.count || total.weight)
			TRY(add_events(job, i, &columns, page));
	}
	if (!page->events.count)
		TRY(add_events(job, 1, &columns, page));

	TRY(export_command(job, &page->title));
	if (!*page->title)
		page->title = export_measure(job, page->events.items[0].measure)->name;
	for (size_t i = 0; i < view->caveats.count; i++)
		TRY(vector_push(&page->caveats, view->caveats.items[i].text));
	page->time_bins = &view->time_bins;
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_RUNS); i++) {
		int64_t start = opa_runs(view->profile)[i].start_time;
		if (start > 0 && (!page->start_time || start < page->start_time))
			page->start_time = start;
	}
	return NULL;
}

static struct opa_error *add_functions(const struct view *view, struct page *page)
{
	TRY(vector_resize(&page->functions, (size_t)view->functions.count + 1));
	for (uint32_t i = 1; i <= view->functions.count; i++)
		page->functions.items[i] = page_function_of(view, i);
	return NULL;
}

/** The page says so itself if another event, or some of this one, is negative. */
static struct opa_error *refuse_negative(const struct export_job *job, const struct page *page)
{
	bool has_negative = false;
	for (size_t i = 0; i < page->rows.count; i++)
		has_negative |=
			(page->rows.items[i].cost.count | page->rows.items[i].cost.weight) < 0;
	if (!has_negative)
		return NULL;
	const struct page_event *shown = &page->events.items[0];
	AUTO_FREE int64_t *own = NULL;
	TRY(ALLOCATE(own, (size_t)page->tree.count + 1));
	for (size_t i = 0; i < page->rows.count; i++) {
		const struct page_row *row = &page->rows.items[i];
		const struct page_context *context = intern_row(&page->contexts, row->context);
		if (context->measure == shown->measure)
			own[row->node] += shown->shows_count ? row->cost.count : row->cost.weight;
	}
	for (uint32_t i = 1; i <= page->tree.count; i++)
		if (own[i] < 0)
			return export_refuse_negative(job, "a flame graph");
	return NULL;
}

static struct opa_error *write_flamegraph(const struct export_job *job)
{
	AUTO(page_deinit) struct page page = { 0 };
	page_init(&page);
	TRY(describe(job, &page));
	TRY(add_functions(job->view, &page));
	AUTO_FREE uint32_t *measures = NULL;
	TRY(export_groups(job, &measures));
	TRY(page_add_samples(&page,
			     &(struct page_samples){ job->view, measures, .shows_tasks = true }));
	TRY(refuse_negative(job, &page));
	return page_write(&page, job->out);
}

const struct exporter flamegraph_exporter = {
	.name = "flamegraph",
	.summary = "a page for any browser",
	.patterns = (const char *const[]){ "*.html", "*.htm", NULL },
	.is_picture = true,
	.needs_stacks = true,
	.needs_lines = true,
	.needs_time_bins = true,
	.write = write_flamegraph,
};
