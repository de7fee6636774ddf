/* The figures of an XML report: binaries, or processes and threads, holding modules and symbols. */
#include "convert/report/xml_document.h"

#include <inttypes.h>

/** A function in one application and thread. */
struct use {
	uint32_t tgid;
	opa_index application;
	struct column_range columns;
	opa_index image;
	uint32_t place; ///< In the listing's order.
	const struct listed *symbol;
};

/** Neighbouring uses. */
struct uses {
	const struct use *first;
	const struct use *end;
};

/** The elements that nest, outermost first. A binary stands where a process would. */
enum level {
	LEVEL_PROCESS,
	LEVEL_THREAD,
	LEVEL_MODULE,
};

static void write_counts(const struct xml_document *document, const struct cost *costs,
			 struct column_range columns)
{
	for (uint32_t i = columns.first; i < columns.end; i++) {
		if (costs_are_zero(&costs[i], 1))
			continue;
		xml_open(document->xml, "count");
		if (document->class_of_column)
			xml_attribute(document->xml, "class", "c%u", document->class_of_column[i]);
		xml_content(document->xml, "%" PRId64, costs[i].count);
		xml_close(document->xml);
	}
}

static bool are_zero(const struct cost *costs, struct column_range columns)
{
	return costs_are_zero(costs + columns.first, columns.end - columns.first);
}

/** Opens a reference to a row's function. */
static struct opa_error *open_symbol(struct xml_document *document, uint32_t row, uint32_t *ret)
{
	struct xml_symbol symbol = { cost_table_key(&document->report->symbols, row).second,
				     .row = row };
	TRY(intern_add(&document->symbols, &symbol, ret));
	xml_open(document->xml, "symbol");
	xml_attribute(document->xml, "idref", "%u", *ret - 1);
	return NULL;
}

static void open_named(const struct xml_document *document, const char *element, const char *name)
{
	xml_open(document->xml, element);
	xml_attribute(document->xml, "name", "%s", name);
}

static int compare_neighbours(const void *left, const void *right, void *context)
{
	const struct neighbour *a = left, *b = right;
	return COMPARE(b->costs->weight, a->costs->weight) ?:
	       listing_compare(context, listing_row(context, a->row), listing_row(context, b->row)) ?:
	       COMPARE(a->is_self, b->is_self);
}

/** As in OProfile, the neighbours of a function outside the application each name their module. */
static struct opa_error *write_neighbours(struct xml_document *document, const struct use *use,
					  bool callers)
{
	struct xml *xml = document->xml;
	AUTO_FREE neighbour_vector neighbours = { 0 };
	TRY(report_list_neighbours(document->report, &document->arcs, use->symbol->row, callers,
				   &neighbours));
	vector_sort(&neighbours, compare_neighbours, &document->listing);
	xml_open(xml, callers ? "callers" : "callees");
	for (size_t i = 0; i < neighbours.count; i++) {
		const struct neighbour *neighbour = &neighbours.items[i];
		if (!neighbour->is_self && are_zero(neighbour->costs, use->columns))
			continue;
		if (use->symbol->is_dependent)
			open_named(document, "module",
				   listing_row(&document->listing, neighbour->row)->image);
		TRY(open_symbol(document, neighbour->row, &(uint32_t){ 0 }));
		if (neighbour->is_self)
			xml_attribute(xml, "self", "true");
		write_counts(document, neighbour->costs, use->columns);
		xml_close(xml);
		if (use->symbol->is_dependent)
			xml_close(xml);
	}
	xml_close(xml);
	return NULL;
}

static struct opa_error *refer_to_details(struct xml_document *document, const struct use *use,
					  uint32_t index)
{
	const struct report_details *details = &document->details;
	struct xml_symbol *symbol = intern_row(&document->symbols, index);
	uint32_t first = symbol->detail_count, row = use->symbol->row;
	for (size_t i = details->ends[row - 1]; i < details->ends[row]; i++) {
		struct xml_detail used = { index, symbol->detail_count, detail_at(details, i) };
		if (used.detail->column < use->columns.first ||
		    used.detail->column >= use->columns.end || used.detail->cost.count <= 0)
			continue;
		TRY(vector_push(&document->used_details, used));
		symbol->detail_count++;
	}
	if (symbol->detail_count > first) {
		xml_attribute(document->xml, "detaillo", "%u", first);
		xml_attribute(document->xml, "detailhi", "%u", symbol->detail_count - 1);
	}
	return NULL;
}

static struct opa_error *write_symbols(struct xml_document *document, struct uses uses)
{
	const struct report_options *options = document->report->options;
	for (const struct use *use = uses.first; use < uses.end; use++) {
		uint32_t index;
		TRY(open_symbol(document, use->symbol->row, &index));
		if (options->details)
			TRY(refer_to_details(document, use, index));
		if (options->call_graph) {
			TRY(write_neighbours(document, use, true));
			TRY(write_neighbours(document, use, false));
		}
		write_counts(document, use->symbol->costs, use->columns);
		xml_close(document->xml);
	}
	return NULL;
}

/** Takes the uses that share an element of @p level with the first. */
static struct uses take_group(struct uses *rest, enum level level)
{
	const struct use *first = rest->first, *use = first;
	while (use < rest->end && use->tgid == first->tgid &&
	       use->application == first->application &&
	       (level < LEVEL_THREAD || use->columns.first == first->columns.first) &&
	       (level < LEVEL_MODULE || use->image == first->image))
		use++;
	rest->first = use;
	return (struct uses){ first, use };
}

/** Processes and threads must have a count, even if they were seen only in arcs. */
static struct opa_error *write_sums(const struct xml_document *document, struct uses uses,
				    bool is_required)
{
	AUTO_FREE struct cost *sums = NULL;
	TRY(ALLOCATE(sums, (size_t)document->report->classes.count));
	for (const struct use *use = uses.first; use < uses.end; use++)
		costs_add(sums + use->columns.first, use->symbol->costs + use->columns.first,
			  use->columns.end - use->columns.first);
	struct column_range columns = { uses.first->columns.first, uses.end[-1].columns.end };
	for (uint32_t i = columns.first; i < columns.end; i++)
		is_required &= costs_are_zero(&sums[i], 1);
	if (is_required) {
		xml_open(document->xml, "count");
		xml_content(document->xml, "0");
		xml_close(document->xml);
	}
	write_counts(document, sums, columns);
	return NULL;
}

/** A binary's own functions stand directly in it, if @p inlines_application. */
static struct opa_error *write_modules(struct xml_document *document, struct uses rest,
				       bool inlines_application)
{
	while (rest.first < rest.end) {
		struct uses module = take_group(&rest, LEVEL_MODULE);
		bool has_element = module.first->symbol->is_dependent || !inlines_application;
		if (has_element)
			open_named(document, "module", module.first->symbol->image);
		TRY(write_sums(document, module, false));
		TRY(write_symbols(document, module));
		if (has_element)
			xml_close(document->xml);
	}
	return NULL;
}

static struct opa_error *write_process(struct xml_document *document, struct uses rest)
{
	struct xml *xml = document->xml;
	xml_open(xml, "process");
	xml_attribute(xml, "pid", "%d", (int)(rest.first->tgid - 1));
	xml_attribute(xml, "name", "%s", rest.first->symbol->application);
	TRY(write_sums(document, rest, true));
	while (rest.first < rest.end) {
		struct uses thread = take_group(&rest, LEVEL_THREAD);
		const struct report_class *class =
			report_column(document->report, thread.first->columns.first);
		xml_open(xml, "thread");
		xml_attribute(xml, "tid", "%d", (int)((class->tid ?: class->tgid) - 1));
		TRY(write_sums(document, thread, true));
		TRY(write_modules(document, thread, false));
		xml_close(xml);
	}
	xml_close(xml);
	return NULL;
}

bool xml_row_is_used(const struct xml_document *document, uint32_t row, struct column_range columns)
{
	const struct report_arcs *arcs = &document->arcs;
	const struct buckets *ends[] = { &arcs->callers, &arcs->callees };
	for (size_t i = 0; arcs->callers.starts && i < ARRAY_SIZE(ends); i++) {
		struct bucket own = bucket_of(ends[i], row);
		for (size_t n = 0; n < own.count; n++)
			if (!are_zero(cost_table_costs(&arcs->table, own.items[n]), columns))
				return true;
	}
	return !are_zero(listing_row(&document->listing, row)->costs, columns);
}

static int compare_uses(const void *left, const void *right, void *context)
{
	const struct use *a = left, *b = right;
	return COMPARE(a->tgid, b->tgid) ?: strcmp(a->symbol->application, b->symbol->application) ?:
	       COMPARE(a->application, b->application) ?: COMPARE(a->columns.first, b->columns.first) ?:
	       COMPARE(a->symbol->is_dependent, b->symbol->is_dependent) ?:
	       strcmp(a->symbol->image, b->symbol->image) ?: COMPARE(a->image, b->image) ?:
	       COMPARE(a->place, b->place);
}

typedef VECTOR(struct use) use_vector;

static struct opa_error *list_uses(const struct xml_document *document, use_vector *uses)
{
	const struct report *report = document->report;
	for (struct column_range columns = { 0 }; columns.end < report->classes.count;) {
		const struct report_class *first = report_column(report, columns.end);
		for (columns.first = columns.end; columns.end < report->classes.count;
		     columns.end++)
			if (report_column(report, columns.end)->tgid != first->tgid ||
			    report_column(report, columns.end)->tid != first->tid)
				break;
		for (uint32_t i = 0; i < document->listing.order.count; i++) {
			const struct listed *symbol = listing_shown(&document->listing, i);
			struct use use = {
				.tgid = first->tgid,
				.application = cost_table_key(&report->symbols, symbol->row).first,
				.columns = columns,
				.image = report_image(report, symbol->row),
				.place = i,
				.symbol = symbol,
			};
			if (xml_row_is_used(document, symbol->row, columns))
				TRY(vector_push(uses, use));
		}
	}
	vector_sort(uses, compare_uses, NULL);
	return NULL;
}

struct opa_error *xml_write_body(struct xml_document *document)
{
	const struct report *report = document->report;
	AUTO_FREE use_vector uses = { 0 };
	TRY(list_uses(document, &uses));
	const struct report_class *last = report_column(report, report->classes.count - 1);
	for (struct uses rest = { uses.items, vector_end(&uses) }; rest.first < rest.end;) {
		struct uses process = take_group(&rest, LEVEL_PROCESS);
		if (last->tgid || last->tid) {
			TRY(write_process(document, process));
			continue;
		}
		open_named(document, "binary", process.first->symbol->application);
		TRY(write_modules(document, process, true));
		xml_close(document->xml);
	}
	return NULL;
}
