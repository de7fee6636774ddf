/* A flame graph as one HTML page: the files in page/, with the call tree as JSON. */
#include "common/json.h"
#include "convert/export/command.h"
#include "convert/view/call_tree.h"

#include <inttypes.h>

static const unsigned char markup[] = {
#include "convert/export/page/flamegraph.html.inc"
};

static const unsigned char style[] = {
#include "convert/export/page/flamegraph.css.inc"
};

static const unsigned char script[] = {
#include "convert/export/page/flamegraph.js.inc"
};

struct flames {
	const struct export_job *job;
	struct json json;
	struct intern tree;
	u32_vector order;
	u32_vector functions;	      ///< Those in the tree, in the page's order.
	uint32_t *number_of_function; ///< Its place among them, from 1.
};

static void flames_deinit(struct flames *flames)
{
	opa_error_destroy(flames->json.error);
	intern_deinit(&flames->tree);
	free(flames->order.items);
	free(flames->functions.items);
	free(flames->number_of_function);
}

static struct opa_error *write_description(struct flames *flames,
					   const struct export_column *column)
{
	const struct export_job *job = flames->job;
	struct view *view = job->view;
	const struct measure *measure = &view->measures.items[job->first_measure];
	const char *title, *count_name;
	TRY(export_command(job, &title));
	TRY(view_text(view, column->is_weight ? measure->event.count_name : 0, &count_name));
	json_string(json_key(&flames->json, "title"), *title ? title : measure->name);
	json_string(json_key(&flames->json, "valueName"), column->name);
	json_string(json_key(&flames->json, "unit"), column->unit);
	json_string(json_key(&flames->json, "countName"), count_name);
	json_open(json_key(&flames->json, "caveats"), '[');
	for (size_t i = 0; i < view->caveats.count; i++)
		json_string(&flames->json, view->caveats.items[i].text);
	json_close(&flames->json, ']');
	return NULL;
}

/** Four numbers for each node, before its descendants: depth, function, own count and value. */
static struct opa_error *write_nodes(struct flames *flames, const struct export_column *column)
{
	AUTO_FREE uint32_t *depths = NULL;
	TRY(ALLOCATE(depths, (size_t)flames->tree.count + 1));
	struct json *json = &flames->json;
	json_open(json_key(json, "nodes"), '[');
	for (size_t i = 0; i < flames->order.count; i++) {
		const struct call_node *node = call_node(&flames->tree, flames->order.items[i]);
		uint32_t *number = &flames->number_of_function[node->function];
		if (!*number) {
			TRY(vector_push(&flames->functions, node->function));
			*number = (uint32_t)flames->functions.count;
		}
		depths[flames->order.items[i]] = depths[node->parent] + 1;
		json_number(json, depths[node->parent]);
		json_number(json, *number - 1);
		json_number(json, node->self.count);
		json_number(json, export_value(column, node->self));
	}
	json_close(json, ']');
	return NULL;
}

/** Each function's label, the number of its image and any longer name; and each image's name. */
static struct opa_error *write_functions(struct flames *flames)
{
	const struct view *view = flames->job->view;
	struct json *json = &flames->json;
	AUTO(string_pool_deinit) struct string_pool images = { 0 };
	json_open(json_key(json, "functions"), '[');
	for (size_t i = 0; i < flames->functions.count; i++) {
		const struct view_function *function =
			view_function(view, flames->functions.items[i]);
		uint32_t image = 0;
		if (function->image)
			TRY(string_pool_add(
				&images, bytes_of(view_image_name(view, function->image)), &image));
		json_open(json, '[');
		json_string(json, view_function_label(function));
		json_number(json, image);
		if (function->long_name)
			json_string(json, function->long_name);
		json_close(json, ']');
	}
	json_close(json, ']');
	json_open(json_key(json, "images"), '[');
	for (uint32_t i = 0; i <= images.entries.count; i++)
		json_bytes(json, string_pool_get(&images, i));
	json_close(json, ']');
	return NULL;
}

static int compare_nodes(const void *left, const void *right, void *tree)
{
	return COMPARE(call_node(tree, *(const uint32_t *)left)->function,
		       call_node(tree, *(const uint32_t *)right)->function);
}

static struct opa_error *write_flamegraph(const struct export_job *job)
{
	AUTO(flames_deinit) struct flames flames = { .job = job, .json.out = job->out };
	struct export_column column;
	AUTO_FREE uint32_t *groups = NULL;
	TRY(export_shown_column(job, &column));
	TRY(export_groups(job, &groups));
	TRY(call_tree_build(job->view, groups, &flames.tree));
	for (uint32_t i = 1; i <= flames.tree.count; i++)
		if (export_value(&column, call_node(&flames.tree, i)->self) < 0)
			return export_refuse_negative(job, "a flame graph");
	TRY(call_tree_preorder(&flames.tree, compare_nodes, &flames.tree, &flames.order));
	TRY(ALLOCATE(flames.number_of_function, (size_t)job->view->functions.count + 1));

	FILE *out = job->out;
	fwrite(markup, 1, sizeof(markup), out);
	fputs("<style>\n", out);
	fwrite(style, 1, sizeof(style), out);
	fputs("</style>\n<script type=\"application/json\" id=\"profile\">", out);
	json_open(&flames.json, '{');
	TRY(write_description(&flames, &column));
	TRY(write_nodes(&flames, &column));
	TRY(write_functions(&flames));
	json_close(&flames.json, '}');
	TRY(TAKE(flames.json.error));
	fputs("</script>\n<script>\n", out);
	fwrite(script, 1, sizeof(script), out);
	fputs("</script>\n", out);
	return NULL;
}

const struct exporter flamegraph_exporter = {
	.name = "flamegraph",
	.summary = "a page for any browser",
	.patterns = (const char *const[]){ "*.html", "*.htm", NULL },
	.holds_one_event = true,
	.is_picture = true,
	.needs_stacks = true,
	.needs_lines = true,
	.write = write_flamegraph,
};
