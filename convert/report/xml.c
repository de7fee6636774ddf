/* An XML report as a whole, and the tables at its end. */
#include "convert/report/xml_document.h"
#include "symbols/debug/contents.h"

#include <inttypes.h>

static void document_deinit(struct xml_document *document)
{
	xml_destroy(document->xml);
	listing_deinit(&document->listing);
	report_arcs_deinit(&document->arcs);
	report_details_deinit(&document->details);
	free(document->class_of_column);
	intern_deinit(&document->symbols);
	free(document->used_details.items);
}

static const struct listed *symbol_at(const struct xml_document *document, uint32_t index)
{
	const struct xml_symbol *symbol = intern_row(&document->symbols, index);
	return listing_row(&document->listing, symbol->row);
}

/** The schema wants whole bytes. */
static void write_address(const struct xml_document *document, const char *name, uint64_t address)
{
	int digits = document->listing.address_digits;
	while (digits < 16 && address >> (4 * digits))
		digits += 2;
	xml_attribute(document->xml, name, "%0*" PRIx64, digits, address);
}

static void write_symbol_table(const struct xml_document *document)
{
	struct xml *xml = document->xml;
	xml_open(xml, "symboltable");
	for (uint32_t i = 1; i <= document->symbols.count; i++) {
		const struct listed *symbol = symbol_at(document, i);
		xml_open(xml, "symboldata");
		xml_attribute(xml, "id", "%u", i - 1);
		xml_attribute(xml, "name", "%s", symbol->name);
		if (*symbol->source.file) {
			xml_attribute(xml, "file", "%s", symbol->source.file);
			xml_attribute(xml, "line", "%u", symbol->source.line);
		}
		write_address(document, "startingaddr", symbol->address);
		xml_close(xml);
	}
	xml_close(xml);
}

static struct opa_error *write_detail(const struct xml_document *document,
				      const struct xml_detail *used)
{
	struct xml *xml = document->xml;
	const struct detail *detail = used->detail;
	struct source_line source;
	TRY(report_source_line(document->report,
			       view_innermost(document->report->view, detail->location), &source));
	xml_open(xml, "detaildata");
	xml_attribute(xml, "id", "%u", used->number);
	write_address(document, "vmaoffset", detail->address);
	if (*source.file &&
	    strcmp(source.file, symbol_at(document, used->symbol)->source.file) != 0)
		xml_attribute(xml, "file", "%s", source.file);
	if (source.line)
		xml_attribute(xml, "line", "%u", source.line);

	// Here alone, OProfile's readers find the attribute even if there are no classes.
	xml_open(xml, "count");
	if (document->class_of_column)
		xml_attribute(xml, "class", "c%u", document->class_of_column[detail->column]);
	else
		xml_attribute(xml, "class", "%s", "");
	xml_content(xml, "%" PRId64, detail->cost.count);
	xml_close(xml);
	xml_close(xml);
	return NULL;
}

static int compare_details(const void *left, const void *right, void *context)
{
	const struct xml_detail *a = left, *b = right;
	return COMPARE(a->symbol, b->symbol) ?: COMPARE(a->number, b->number);
}

static struct opa_error *write_detail_table(struct xml_document *document)
{
	struct xml *xml = document->xml;
	vector_sort(&document->used_details, compare_details, NULL);
	xml_open(xml, "detailtable");
	for (size_t i = 0; i < document->used_details.count; i++) {
		const struct xml_detail *used = &document->used_details.items[i];
		const struct xml_symbol *symbol = intern_row(&document->symbols, used->symbol);
		if (used->number == 0) {
			xml_open(xml, "symboldetails");
			xml_attribute(xml, "id", "%u", used->symbol - 1);
		}
		TRY(write_detail(document, used));
		if (used->number + 1 == symbol->detail_count)
			xml_close(xml);
	}
	xml_close(xml);
	return NULL;
}

/** Gives no bytes if the function's code is not to be had. */
static struct opa_error *find_code(const struct view *view, const struct view_function *function,
				   struct contents *contents, struct opa_bytes *ret)
{
	opa_index row = opa_find_symbol(view->lookup, function->image, function->start);
	const struct opa_symbol *symbol = &opa_symbols(view->profile)[row];
	*ret = bytes_at(NULL, 0);
	if (!row || function->kind == FUNCTION_FRAME || function->kind == FUNCTION_IMAGE)
		return NULL;
	const struct code *code;
	TRY(contents_code(contents, symbol->image, symbol->start, symbol->size, &code));
	*ret = code->bytes;
	return NULL;
}

/** The schema has no empty table, so it opens with the first code that is found. */
static struct opa_error *write_bytes_table(struct xml_document *document, struct notices *notices)
{
	const struct view *view = document->report->view;
	AUTO(contents_guard) struct contents *contents = NULL;
	TRY(contents_create(view->profile, &view->options->search, notices, &contents));
	bool is_open = false;
	for (uint32_t i = 1; i <= document->symbols.count; i++) {
		struct opa_bytes code;
		TRY(find_code(view, report_function(document->report, symbol_at(document, i)->row),
			      contents, &code));
		if (!code.size)
			continue;
		if (!is_open)
			xml_open(document->xml, "bytestable");
		is_open = true;
		xml_open(document->xml, "bytes");
		xml_attribute(document->xml, "id", "%u", i - 1);
		xml_hex_content(document->xml, code);
		xml_close(document->xml);
	}
	return NULL;
}

/** The schema needs a function, and has no negative counts. */
static struct opa_error *check_figures(const struct xml_document *document)
{
	const struct view *view = document->report->view;
	bool negative = false, any = false;
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_SAMPLES); i++)
		negative |= view_cost(view, &opa_samples(view->profile)[i]).count < 0;
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_ARCS); i++)
		negative |= opa_arcs(view->profile)[i].count < 0;
	if (negative)
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "%s has negative values, which only a text report can hold",
				 view->name);
	struct column_range all = { 0, document->report->classes.count };
	for (size_t i = 0; i < document->listing.order.count; i++)
		any |= xml_row_is_used(document, document->listing.order.items[i], all);
	return any ? NULL
		   : error_new(OPA_ERROR_USAGE,
			       "no function of %s is left to list, and an XML report needs one",
			       view->name);
}

struct opa_error *report_write_xml(struct report *report, struct notices *notices, FILE *out)
{
	AUTO(document_deinit) struct xml_document document = { .report = report };
	document.symbols = INTERN_OF(struct xml_symbol, function);
	if (report->options->call_graph)
		TRY(report_find_arcs(report, &document.arcs));
	if (report->options->details)
		TRY(report_find_details(report, &document.details));
	TRY(listing_init(&document.listing, report));
	TRY(listing_choose(&document.listing));
	TRY(check_figures(&document));

	TRY(xml_create(out, &document.xml));
	TRY(xml_write_head(&document));
	TRY(xml_write_body(&document));
	write_symbol_table(&document);
	if (document.used_details.count)
		TRY(write_detail_table(&document));
	if (report->options->details)
		TRY(write_bytes_table(&document, notices));
	return xml_finish(document.xml);
}
