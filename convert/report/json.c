/*
 * The report as JSON. Every row is of one class and says which, so that a script needs no columns.
 * docs/reports.md lists the keys.
 */
#include "common/json.h"
#include "common/text.h"
#include "convert/report/arcs.h"
#include "convert/report/details.h"
#include "convert/report/groups.h"
#include "convert/report/listing.h"
#include "convert/report/stack_sums.h"

#include <math.h>

struct function_rows {
	struct json *json;
	struct listing listing;
	struct cost_table inclusive;
	struct report_details details;
	struct report_arcs arcs;
	neighbour_vector neighbours;
};

static void function_rows_deinit(struct function_rows *rows)
{
	listing_deinit(&rows->listing);
	cost_table_deinit(&rows->inclusive);
	report_details_deinit(&rows->details);
	report_arcs_deinit(&rows->arcs);
	free(rows->neighbours.items);
}

static bool is_zero(struct cost cost)
{
	return costs_are_zero(&cost, 1);
}

static void put_class(struct json *json, const struct report *report, size_t column)
{
	const struct report_class *class = report_column(report, column);
	json_string(json_key(json, "event"), report_measure(report, column)->name);
	if (class->tgid)
		json_number(json_key(json, "tgid"), class->tgid - 1);
	if (class->tid)
		json_number(json_key(json, "tid"), class->tid - 1);
	if (class->cpu)
		json_number(json_key(json, "cpu"), class->cpu - 1);
}

static void put_cost(struct json *json, struct cost cost, struct cost total)
{
	json_number(json_key(json, "samples"), cost.count);
	json_number(json_key(json, "weight"), cost.weight);
	json_decimal(json_key(json, "percent"), share_of(cost, total));
}

static void put_address(struct json *json, uint64_t address)
{
	// As a number, a kernel's address would lose digits in most readers.
	json_string(json_key(json, "address"), text_address(&(struct number_text){ 0 }, address));
}

static void put_source(struct json *json, const struct report *report, struct source_line source)
{
	if (!report->options->debug_info)
		return;
	json_key(json, "file");
	*source.file ? json_string(json, source.file) : json_null(json);
	json_key(json, "line");
	source.line ? json_number(json, source.line) : json_null(json);
}

static void put_names(struct json *json, const struct listed *symbol)
{
	json_string(json_key(json, "name"), symbol->name);
	json_string(json_key(json, "image"), symbol->image);
	json_string(json_key(json, "application"), symbol->application);
}

static struct opa_error *put_details(const struct function_rows *rows, uint32_t row, size_t column)
{
	struct report *report = rows->listing.report;
	struct json *json = rows->json;
	json_open(json_key(json, "addresses"), '[');
	for (size_t i = rows->details.ends[row - 1]; i < rows->details.ends[row]; i++) {
		const struct detail *detail = detail_at(&rows->details, i);
		if (detail->column != column)
			continue;
		struct source_line source;
		TRY(report_source_line(report, view_innermost(report->view, detail->location),
				       &source));
		json_open(json, '{');
		put_address(json, detail->address);
		put_source(json, report, source);
		put_cost(json, detail->cost, rows->listing.totals[column]);
		json_close(json, '}');
	}
	json_close(json, ']');
	return NULL;
}

struct neighbour_order {
	const struct listing *listing;
	size_t column;
};

static int compare_neighbours(const void *left, const void *right, void *context)
{
	const struct neighbour *a = left, *b = right;
	const struct neighbour_order *order = context;
	return COMPARE(b->costs[order->column].weight, a->costs[order->column].weight)
		       ?: listing_compare(order->listing, listing_row(order->listing, a->row),
					  listing_row(order->listing, b->row));
}

static struct opa_error *put_neighbours(struct function_rows *rows, uint32_t row, size_t column,
					bool callers)
{
	struct json *json = rows->json;
	TRY(report_list_neighbours(rows->listing.report, &rows->arcs, row, callers,
				   &rows->neighbours));
	vector_sort(&rows->neighbours, compare_neighbours,
		    (&(struct neighbour_order){ &rows->listing, column }));
	json_open(json_key(json, callers ? "callers" : "callees"), '[');
	for (size_t i = 0; i < rows->neighbours.count; i++) {
		const struct neighbour *neighbour = &rows->neighbours.items[i];
		if (neighbour->is_self || is_zero(neighbour->costs[column]))
			continue;
		json_open(json, '{');
		put_names(json, listing_row(&rows->listing, neighbour->row));
		if (rows->arcs.counts_calls)
			json_number(json_key(json, "calls"), neighbour->costs[column].count);
		else
			put_cost(json, neighbour->costs[column], rows->listing.totals[column]);
		json_close(json, '}');
	}
	json_close(json, ']');
	return NULL;
}

static struct opa_error *put_function(struct function_rows *rows, const struct listed *symbol,
				      size_t column)
{
	const struct report *report = rows->listing.report;
	const struct report_options *options = report->options;
	struct json *json = rows->json;
	struct cost total = rows->listing.totals[column];
	if (is_zero((symbol->inclusive ?: symbol->costs)[column]) && !options->call_graph)
		return NULL;
	json_open(json, '{');
	put_names(json, symbol);
	struct opa_bytes mangled =
		opa_text_get(report->view->profile, report_function(report, symbol->row)->symbol);
	json_key(json, "symbol");
	mangled.size ? json_bytes(json, mangled) : json_null(json);
	if (options->show_address)
		put_address(json, symbol->address);
	put_source(json, report, symbol->source);
	put_class(json, report, column);
	put_cost(json, symbol->costs[column], total);
	if (symbol->inclusive) {
		json_number(json_key(json, "total_samples"), symbol->inclusive[column].count);
		json_number(json_key(json, "total_weight"), symbol->inclusive[column].weight);
		json_decimal(json_key(json, "total_percent"),
			     share_of(symbol->inclusive[column], total));
	}
	if (options->details)
		TRY(put_details(rows, symbol->row, column));
	if (options->call_graph) {
		TRY(put_neighbours(rows, symbol->row, column, true));
		TRY(put_neighbours(rows, symbol->row, column, false));
	}
	json_close(json, '}');
	return NULL;
}

/** Writes the functions of the columns from @p first up to @p end. */
static struct opa_error *put_functions(struct json *json, struct report *report, size_t first,
				       size_t end)
{
	AUTO(function_rows_deinit) struct function_rows rows = { .json = json };
	cost_table_init(&rows.inclusive, report->classes.count);
	if (report->options->details)
		TRY(report_find_details(report, &rows.details));
	if (report->options->inclusive)
		TRY(report_sum_stacks(report, SUM_FUNCTIONS, &rows.inclusive));
	if (report->options->call_graph)
		TRY(report_find_arcs(report, &rows.arcs));
	TRY(listing_init(&rows.listing, report));
	listing_take_totals(&rows.listing, &rows.inclusive);
	TRY(listing_choose(&rows.listing));

	json_open(json_key(json, "functions"), '[');
	for (size_t column = first; column < end; column++)
		for (size_t i = 0; i < rows.listing.order.count; i++)
			TRY(put_function(&rows, listing_shown(&rows.listing, i), column));
	json_close(json, ']');
	return NULL;
}

struct image_order {
	const struct view *view;
	struct cost_table table; ///< By application and image.
};

static void image_order_deinit(struct image_order *images)
{
	cost_table_deinit(&images->table);
}

static int compare_images(const void *left, const void *right, void *context)
{
	const struct image_order *images = context;
	const char **paths = images->view->image_paths;
	uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
	struct cost_key a = cost_table_key(&images->table, first),
			b = cost_table_key(&images->table, second);
	return COMPARE(cost_table_costs(&images->table, second)->weight, cost_table_costs(&images->table, first)->weight) ?:
	       strcmp(paths[a.first], paths[b.first]) ?: strcmp(paths[a.second], paths[b.second]);
}

static struct opa_error *put_images(struct json *json, const struct report *report)
{
	const struct cost_table *symbols = &report->symbols;
	AUTO(image_order_deinit) struct image_order images = { .view = report->view };
	cost_table_init(&images.table, symbols->columns);
	AUTO_FREE u32_vector order = { 0 };
	for (uint32_t i = 1, row; i <= symbols->keys.count; i++) {
		struct cost_key key = cost_table_key(symbols, i);
		if (!report->is_chosen[key.second])
			continue;
		TRY(cost_table_row(&images.table,
				   (struct cost_key){ key.first, report_image(report, i) }, &row));
		costs_add(cost_table_costs(&images.table, row), cost_table_costs(symbols, i),
			  symbols->columns);
		if (row > order.count)
			TRY(vector_push(&order, row));
	}
	vector_sort(&order, compare_images, &images);

	json_open(json_key(json, "images"), '[');
	for (size_t column = 0; column < symbols->columns; column++) {
		struct cost total = report_column(report, column)->total;
		for (size_t i = 0; i < order.count; i++) {
			struct cost_key key = cost_table_key(&images.table, order.items[i]);
			struct cost cost = cost_table_costs(&images.table, order.items[i])[column];
			if (is_zero(cost) ||
			    fabs(share_of(cost, total)) < report->options->threshold)
				continue;
			json_open(json, '{');
			json_string(json_key(json, "image"), report_image_name(report, key.second));
			json_string(json_key(json, "application"),
				    report_image_name(report, key.first));
			put_class(json, report, column);
			put_cost(json, cost, total);
			json_close(json, '}');
		}
	}
	json_close(json, ']');
	return NULL;
}

static struct opa_error *put_group(struct json *json, struct report_groups *groups, uint32_t group,
				   size_t column)
{
	struct report *report = groups->report;
	const struct groups *all = &report->view->groups;
	struct cost cost = report_group_costs(groups, group)[column];
	if (is_zero(cost))
		return NULL;
	json_open(json, '{');
	for (size_t depth = 0; depth < all->keys.count; depth++) {
		struct opa_bytes key;
		TRY(arena_copy(&report->view->arena, all->keys.items[depth].name, &key));
		json_string(json_key(json, key.data),
			    group_name(all, group_ancestor(all, group, depth)));
	}
	put_class(json, report, column);
	put_cost(json, cost, groups->totals[column]);
	if (report->options->symbols) {
		TRY(report_enter_group(groups, group));
		TRY(put_functions(json, report, column, column + 1));
	}
	json_close(json, '}');
	return NULL;
}

static struct opa_error *put_groups(struct json *json, struct report *report)
{
	AUTO(report_groups_deinit) struct report_groups groups = { 0 };
	TRY(report_groups_init(&groups, report));
	json_open(json_key(json, "groups"), '[');
	for (size_t column = 0; column < report->classes.count; column++)
		for (size_t i = 0; i < groups.order.count; i++)
			TRY(put_group(json, &groups, groups.order.items[i], column));
	json_close(json, ']');
	return NULL;
}

static void put_totals(struct json *json, const struct report *report)
{
	json_open(json_key(json, "events"), '[');
	for (size_t column = 0; column < report->classes.count; column++) {
		const struct opa_event *event = &report_measure(report, column)->event;
		struct cost total = report_column(report, column)->total;
		json_open(json, '{');
		put_class(json, report, column);
		json_number(json_key(json, "samples"), total.count);
		json_number(json_key(json, "weight"), total.weight);
		json_bytes(json_key(json, "unit"),
			   opa_text_get(report->view->profile, event->weight_name
								       ? event->weight_unit
								       : event->count_unit));
		json_close(json, '}');
	}
	json_close(json, ']');
}

static struct opa_error *put_report(struct json *json, struct report *report)
{
	json_open(json, '{');
	put_totals(json, report);
	caveat_list_write_json(&report->view->caveats, json_key(json, "caveats"));
	TRY(put_images(json, report));
	TRY(put_functions(json, report, 0, report->classes.count));
	if (report->view->groups.keys.count)
		TRY(put_groups(json, report));
	json_close(json, '}');
	return NULL;
}

struct opa_error *report_write_json(struct report *report, FILE *out)
{
	struct json json = { .out = out, .indents = true };
	struct opa_error *error = put_report(&json, report);
	AUTO_ERROR struct opa_error *of_writer = json.error;
	return error ?: TAKE(of_writer);
}
