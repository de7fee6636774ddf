/* The page's markup, style and scripts, and its data as JSON. profile.js reads what this writes. */
#include "common/sort.h"
#include "convert/export/page/columns.h"
#include "convert/export/page/page.h"

static const unsigned char markup[] = {
#include "convert/export/page/page.html.inc"
};

static const unsigned char style[] = {
#include "convert/export/page/page.css.inc"
};

static const unsigned char script[] = {
#include "convert/export/page/page.js.inc"
};

/** A function's callees are numbered in the order in which they are met, which compresses well. */
struct callee {
	uint32_t caller;
	uint32_t function;

	uint32_t number;
};

enum node_column {
	NODE_CLIMB,
	NODE_CALLEE,
	NODE_FUNCTION,
	NODE_COLUMN_COUNT,
};

enum row_column {
	ROW_NODE_STEP,
	ROW_CONTEXT,
	ROW_BIN_STEP,
	ROW_LINE,
	ROW_COUNT,
	ROW_WEIGHT,
	ROW_COLUMN_COUNT,
};

struct page_writer {
	struct page *page;
	struct json json;
	struct page_column nodes[NODE_COLUMN_COUNT], rows[ROW_COLUMN_COUNT], table;
	struct task coding_rows;
	u32_vector order;     ///< Of the nodes.
	u32_vector functions; ///< Those in the tree, in the order in which they are met.
	uint32_t *number_of_function;
	uint32_t *callee_counts; ///< By function.
	struct intern callees;
};

static void page_writer_deinit(struct page_writer *writer)
{
	task_deinit(&writer->coding_rows);
	opa_error_destroy(writer->json.error);
	for (size_t i = 0; i < ARRAY_SIZE(writer->nodes); i++)
		page_column_deinit(&writer->nodes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(writer->rows); i++)
		page_column_deinit(&writer->rows[i]);
	page_column_deinit(&writer->table);
	free(writer->order.items);
	free(writer->functions.items);
	free(writer->number_of_function);
	free(writer->callee_counts);
	intern_deinit(&writer->callees);
}

/** Writes an object, with a key for each of the NULL-terminated names. */
static struct opa_error *write_columns(struct json *json, const char *table,
				       struct page_column *columns, const char *const *names)
{
	json_open(json_key(json, table), '{');
	for (size_t i = 0; names[i]; i++)
		TRY(page_column_write(&columns[i], json_key(json, names[i])));
	json_close(json, '}');
	return NULL;
}

static void write_description(const struct page *page, struct json *json)
{
	json_string(json_key(json, "title"), page->title);
	json_open(json_key(json, "caveats"), '[');
	for (size_t i = 0; i < page->caveats.count; i++)
		json_string(json, page->caveats.items[i]);
	json_close(json, ']');
	json_open(json_key(json, "events"), '[');
	for (size_t i = 0; i < page->events.count; i++) {
		const struct page_event *event = &page->events.items[i];
		json_open(json, '{');
		json_number(json_key(json, "measure"), event->measure);
		json_flag(json_key(json, "showsCount"), event->shows_count);
		json_flag(json_key(json, "hasWaits"), event->has_waits);
		json_string(json_key(json, "name"), event->name);
		json_string(json_key(json, "unit"), event->unit);
		json_string(json_key(json, "countName"), event->count_name);
		json_close(json, '}');
	}
	json_close(json, ']');
	if (!page->summary)
		return;
	json_open(json_key(json, "difference"), '{');
	json_string(json_key(json, "summary"), page->summary);
	json_flag(json_key(json, "isInclusive"), page->is_inclusive);
	json_decimal(json_key(json, "oldScale"), page->scales[0]);
	json_decimal(json_key(json, "newScale"), page->scales[1]);
	json_close(json, '}');
}

/** Times are in milliseconds, which a script's numbers hold exactly. */
static void write_times(const struct page *page, struct json *json)
{
	struct time_span span =
		page->time_bins ? time_bins_span(page->time_bins) : (struct time_span){ 0 };
	if (!span.end)
		return;
	const uint64_t millisecond = 1000000, width = page->time_bins->width;
	json_open(json_key(json, "times"), '{');
	json_number(json_key(json, "first"), (int64_t)(span.first / millisecond));
	json_number(json_key(json, "width"), (int64_t)(width / millisecond));
	json_number(json_key(json, "bins"), (int64_t)((span.end - 1 - span.first) / width + 1));
	json_number(json_key(json, "start"),
		    page->time_bins->dated.end ? page->start_time / (int64_t)millisecond : 0);
	json_close(json, '}');
}

/** Gives 0 for a callee that is new to its caller, and then lists that function. */
static struct opa_error *code_callee(struct page_writer *writer, const struct call_node *node,
				     uint32_t *ret)
{
	uint32_t caller = call_node(&writer->page->tree, node->parent)->function;
	struct callee *callee;
	TRY(intern_get(&writer->callees, (&(struct callee){ caller, .function = node->function }),
		       &callee));
	*ret = callee->number;
	if (callee->number)
		return NULL;
	callee->number = ++writer->callee_counts[caller];
	// Likewise 0 stands for the next function that has not been met.
	uint32_t *number = &writer->number_of_function[node->function];
	page_column_add(&writer->nodes[NODE_FUNCTION], *number);
	if (!*number) {
		TRY(vector_push(&writer->functions, node->function));
		*number = (uint32_t)writer->functions.count;
	}
	return NULL;
}

/** Each node comes before its descendants, and says how far to climb from the last to its parent.
 */
static struct opa_error *code_nodes(struct page_writer *writer)
{
	const struct intern *tree = &writer->page->tree;
	TRY(ALLOCATE(writer->number_of_function, writer->page->functions.count));
	TRY(ALLOCATE(writer->callee_counts, writer->page->functions.count));
	uint32_t last = 0;
	for (size_t i = 0; i < writer->order.count; i++) {
		const struct call_node *node = call_node(tree, writer->order.items[i]);
		uint32_t climb = 0, code;
		for (; last != node->parent; last = call_node(tree, last)->parent)
			climb++;
		last = writer->order.items[i];
		TRY(code_callee(writer, node, &code));
		page_column_add(&writer->nodes[NODE_CLIMB], climb);
		page_column_add(&writer->nodes[NODE_CALLEE], code);
	}
	writer->nodes[NODE_CLIMB].has_only_runs = true;
	for (size_t i = 0; i < ARRAY_SIZE(writer->nodes); i++)
		page_column_end(&writer->nodes[i]);
	return NULL;
}

static int compare_rows(const void *left, const void *right, void *unused)
{
	const struct page_row *a = left, *b = right;
	return COMPARE(a->node, b->node) ?: COMPARE(a->context, b->context) ?: COMPARE(a->line, b->line) ?: COMPARE(a->bin, b->bin);
}

static struct opa_error *sort_rows(struct page_writer *writer)
{
	struct page *page = writer->page;
	AUTO_FREE uint32_t *places = NULL;
	TRY(ALLOCATE(places, writer->order.count + 1));
	for (size_t i = 0; i < writer->order.count; i++)
		places[writer->order.items[i]] = (uint32_t)i + 1;
	size_t count = page->rows.count;
	AUTO_FREE struct keyed *order = NULL;
	TRY(ALLOCATE(order, count));
	for (uint32_t i = 0; i < count; i++)
		order[i] = (struct keyed){ places[page->rows.items[i].node], i };
	TRY(sort_keyed(order, count));

	AUTO_FREE struct page_row *unsorted = page->rows.items;
	page->rows.items = NULL;
	page->rows.count = page->rows.capacity = 0;
	TRY(vector_reserve(&page->rows, count));
	struct page_row *rows = page->rows.items;
	for (size_t i = 0; i < count; i++) {
		rows[i] = unsorted[order[i].item];
		rows[i].node = (uint32_t)order[i].key;
	}
	page->rows.count = count;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && rows[end].node == rows[first].node)
			end++;
		array_sort(rows + first, end - first, sizeof(*rows), compare_rows, NULL);
	}
	return NULL;
}

/** Rows that differ in nothing but cost are written as one. */
static struct opa_error *code_rows(void *context)
{
	struct page_writer *writer = context;
	TRY(sort_rows(writer));
	const struct page *page = writer->page;
	struct page_row last = { 0 };
	for (size_t i = 0; i < page->rows.count;) {
		struct page_row row = page->rows.items[i++];
		for (; i < page->rows.count && !compare_rows(&row, &page->rows.items[i], NULL); i++)
			cost_add(&row.cost, page->rows.items[i].cost);
		page_column_add(&writer->rows[ROW_NODE_STEP], row.node - last.node);
		page_column_add(&writer->rows[ROW_CONTEXT], row.context - 1);
		page_column_add_signed(&writer->rows[ROW_BIN_STEP], (int64_t)row.bin - last.bin);
		page_column_add(&writer->rows[ROW_LINE], row.line);
		page_column_add_signed(&writer->rows[ROW_COUNT], row.cost.count);
		page_column_add_signed(&writer->rows[ROW_WEIGHT], row.cost.weight);
		last = row;
	}
	for (size_t i = 0; i < ARRAY_SIZE(writer->rows); i++) {
		writer->rows[i].has_only_runs = i != ROW_WEIGHT;
		page_column_end(&writer->rows[i]);
	}
	return NULL;
}

/** Writes a table whose rows have only members of 32 bits, as one column. */
static struct opa_error *write_table(struct page_writer *writer, const char *name, const void *rows,
				     size_t size)
{
	for (size_t i = 0; i < size / sizeof(uint32_t); i++)
		page_column_add(&writer->table, ((const uint32_t *)rows)[i]);
	page_column_end(&writer->table);
	return page_column_write(&writer->table, json_key(&writer->json, name));
}

static struct opa_error *write_interned(struct page_writer *writer, const char *name,
					const struct intern *table)
{
	return write_table(writer, name, table->count ? intern_row(table, 1) : NULL,
			   (size_t)table->count * table->row_size);
}

static void write_pool(struct json *json, const char *name, const struct string_pool *pool)
{
	json_open(json_key(json, name), '[');
	for (uint32_t i = 0; i <= pool->entries.count; i++)
		json_bytes(json, string_pool_get(pool, i));
	json_close(json, ']');
}

static struct opa_error *write_functions(struct page_writer *writer)
{
	struct json *json = &writer->json;
	AUTO(string_pool_deinit) struct string_pool images = { 0 };
	json_open(json_key(json, "functions"), '[');
	for (size_t i = 0; i < writer->functions.count; i++) {
		const struct page_function *function =
			&writer->page->functions.items[writer->functions.items[i]];
		uint32_t image;
		TRY(string_pool_add(&images, bytes_of(function->image ?: ""), &image));
		json_open(json, '[');
		json_string(json, function->name);
		json_number(json, image);
		json_number(json, function->is_task + 2 * function->has_changed);
		if (function->long_name)
			json_string(json, function->long_name);
		json_close(json, ']');
	}
	json_close(json, ']');
	write_pool(json, "images", &images);
	return NULL;
}

static int compare_nodes(const void *left, const void *right, void *tree)
{
	return COMPARE(call_node(tree, *(const uint32_t *)left)->function,
		       call_node(tree, *(const uint32_t *)right)->function);
}

static struct opa_error *write_data(struct page_writer *writer)
{
	struct page *page = writer->page;
	struct json *json = &writer->json;
	TRY(intern_reserve(&page->tree, 0));
	TRY(call_tree_preorder(&page->tree, compare_nodes, &page->tree, &writer->order));
	json_open(json, '{');
	write_description(page, json);
	write_times(page, json);
	task_start(&writer->coding_rows, code_rows, writer);
	TRY(code_nodes(writer));
	TRY(write_functions(writer));
	TRY(write_interned(writer, "contexts", &page->contexts));
	TRY(write_interned(writer, "labels", &page->labels));
	write_pool(json, "names", &page->names);
	TRY(write_table(writer, "lines", page->lines.lines.items,
			page->lines.lines.count * sizeof(struct hot_line)));
	write_pool(json, "lineTexts", &page->lines.texts);
	// These have been compressed meanwhile.
	TRY(task_finish(&writer->coding_rows));
	TRY(write_columns(json, "nodes", writer->nodes,
			  (const char *const[]){ "climb", "callee", "fn", NULL }));
	TRY(write_columns(json, "rows", writer->rows,
			  (const char *const[]){ "nodeStep", "context", "binStep", "line", "count",
						 "weight", NULL }));
	json_close(json, '}');
	return TAKE(json->error);
}

struct opa_error *page_write(struct page *page, FILE *out)
{
	AUTO(page_writer_deinit)
	struct page_writer writer = { .page = page,
				      .json.out = out,
				      .callees = INTERN_OF(struct callee, function) };
	fwrite(markup, 1, sizeof(markup), out);
	fputs("<style>\n", out);
	fwrite(style, 1, sizeof(style), out);
	fputs("</style>\n<script type=\"application/json\" id=\"profile\">", out);
	TRY(write_data(&writer));
	fputs("</script>\n<script>\n'use strict';\n{\n", out);
	fwrite(script, 1, sizeof(script), out);
	fputs("}\n</script>\n", out);
	return NULL;
}
