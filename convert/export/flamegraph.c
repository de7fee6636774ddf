/* A flame graph as one HTML page: the files in page/, with the call tree as JSON. */
#include "common/text.h"
#include "convert/export/exporter.h"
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
	struct intern tree;
	u32_vector order;
	u32_vector functions;	      ///< Those in the tree, in the page's order.
	uint32_t *number_of_function; ///< Its place among them, from 1.
};

static void flames_deinit(struct flames *flames)
{
	intern_deinit(&flames->tree);
	free(flames->order.items);
	free(flames->functions.items);
	free(flames->number_of_function);
}

/** @p text is printable UTF-8. With no '<' in it, it cannot end the element that it is in. */
static void write_string(FILE *out, const char *text)
{
	fputc('"', out);
	for (; *text; text++) {
		if (strchr("\"\\<>&", *text))
			fprintf(out, "\\u%04x", *text);
		else
			fputc(*text, out);
	}
	fputc('"', out);
}

static void write_member(FILE *out, const char *key, const char *value)
{
	fprintf(out, "\"%s\":", key);
	write_string(out, value);
	fputs(",\n", out);
}

static struct opa_error *write_description(const struct export_job *job,
					   const struct export_column *column)
{
	struct view *view = job->view;
	const struct opa_profile *profile = view->profile;
	const struct measure *measure = &view->measures.items[job->first_measure];
	const char *title, *count_name;
	TRY(text_command(
		&view->arena,
		opa_text_get(profile, opa_runs(profile)[opa_count(profile, OPA_RUNS) > 0].command),
		&title));
	TRY(view_text(view, column->is_weight ? measure->event.count_name : 0, &count_name));
	write_member(job->out, "title", *title ? title : measure->name);
	write_member(job->out, "valueName", column->name);
	write_member(job->out, "unit", column->unit);
	write_member(job->out, "countName", count_name);
	return NULL;
}

/** Four numbers for each node, before its descendants: depth, function, own count and value. */
static struct opa_error *write_nodes(struct flames *flames, const struct export_column *column)
{
	AUTO_FREE uint32_t *depths = NULL;
	TRY(ALLOCATE(depths, (size_t)flames->tree.count + 1));
	fputs("\"nodes\":[", flames->job->out);
	for (size_t i = 0; i < flames->order.count; i++) {
		const struct call_node *node = call_node(&flames->tree, flames->order.items[i]);
		uint32_t *number = &flames->number_of_function[node->function];
		if (!*number) {
			TRY(vector_push(&flames->functions, node->function));
			*number = (uint32_t)flames->functions.count;
		}
		depths[flames->order.items[i]] = depths[node->parent] + 1;
		fprintf(flames->job->out, "%s%u,%u,%" PRId64 ",%" PRId64, i ? "," : "",
			depths[node->parent], *number - 1, node->self.count,
			export_value(column, node->self));
	}
	fputs("],\n", flames->job->out);
	return NULL;
}

/** Each function's name, and the number of its image; and each image's name. */
static struct opa_error *write_functions(const struct flames *flames)
{
	const struct view *view = flames->job->view;
	FILE *out = flames->job->out;
	AUTO(string_pool_deinit) struct string_pool images = { 0 };
	fputs("\"functions\":[", out);
	for (size_t i = 0; i < flames->functions.count; i++) {
		const struct view_function *function =
			view_function(view, flames->functions.items[i]);
		fputs(i ? ",\n[" : "[", out);
		write_string(out, function->distinct_name);
		uint32_t image = 0;
		if (function->image)
			TRY(string_pool_add(
				&images, bytes_of(view_image_name(view, function->image)), &image));
		fprintf(out, ",%u]", image);
	}
	fputs("],\n\"images\":[\"\"", out);
	for (uint32_t i = 1; i <= images.entries.count; i++) {
		fputc(',', out);
		write_string(out, string_pool_get(&images, i).data);
	}
	fputc(']', out);
	return NULL;
}

static int compare_nodes(const void *left, const void *right, void *tree)
{
	return COMPARE(call_node(tree, *(const uint32_t *)left)->function,
		       call_node(tree, *(const uint32_t *)right)->function);
}

static struct opa_error *write_flamegraph(const struct export_job *job)
{
	AUTO(flames_deinit) struct flames flames = { .job = job };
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
	fputs("</style>\n<script type=\"application/json\" id=\"profile\">{", out);
	TRY(write_description(job, &column));
	TRY(write_nodes(&flames, &column));
	TRY(write_functions(&flames));
	fputs("}</script>\n<script>\n", out);
	fwrite(script, 1, sizeof(script), out);
	fputs("</script>\n", out);
	return NULL;
}

const struct exporter flamegraph_exporter = {
	.name = "flamegraph",
	.summary = "a page for any browser",
	.patterns = (const char *const[]){ "*.html", "*.htm", NULL },
	.holds_one_event = true,
	.needs_stacks = true,
	.needs_lines = true,
	.write = write_flamegraph,
};
