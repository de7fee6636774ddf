/* Folded stacks: one line for each, as flame graph tools read them. */
#include "common/text.h"
#include "convert/export/exporter.h"
#include "convert/view/call_tree.h"

#include <inttypes.h>

struct folding {
	struct intern tree;
	const char **names; ///< By function, without semicolons.
	int64_t *values;    ///< By node: of the samples that end there.
	size_t *ends;	    ///< By node: the length of the line up to and including its name.
};

static void folding_deinit(struct folding *folding)
{
	intern_deinit(&folding->tree);
	free(folding->names);
	free(folding->values);
	free(folding->ends);
}

static int compare_names(const void *left, const void *right, void *context)
{
	const struct folding *folding = context;
	uint32_t a = call_node(&folding->tree, *(const uint32_t *)left)->function;
	uint32_t b = call_node(&folding->tree, *(const uint32_t *)right)->function;
	return a == b ? 0 : strcmp(folding->names[a], folding->names[b]);
}

/** Escapes what a reader would take for a separator, a comment or padding. */
static struct opa_error *fold_name(struct arena *arena, const char *name, const char **ret)
{
	TRY(text_escape(arena, bytes_of(name), ";", ret));
	struct opa_bytes folded = bytes_of(*ret);
	if (*name == '#' || *name == ' ')
		TRY(arena_format(arena, &folded, "\\x%02x%s", *name, folded.data + 1));
	if (bytes_end_with(folded, " "))
		TRY(arena_format(arena, &folded, "%.*s\\x20", (int)folded.size - 1, folded.data));
	*ret = folded.data;
	return NULL;
}

/**
 * A name must not depend on what else was sampled, or two runs would not line up. So functions
 * with one name are not told apart here: the view's frames all get the first of them.
 */
static struct opa_error *name_functions(const struct export_job *job, struct folding *folding)
{
	struct view *view = job->view;
	AUTO(string_pool_deinit) struct string_pool names = { 0 };
	AUTO_FREE uint32_t *first_with_name = NULL;
	AUTO_FREE uint32_t *replacements = NULL;
	TRY(ALLOCATE(first_with_name, (size_t)view->functions.count + 1));
	TRY(ALLOCATE(replacements, (size_t)view->functions.count + 1));
	TRY(ALLOCATE(folding->names, (size_t)view->functions.count + 1));
	for (uint32_t i = 1; i <= view->functions.count; i++) {
		const struct view_function *function = view_function(view, i);
		struct opa_bytes name = bytes_of(function->name);
		if (job->shows_images && function->image && function->symbol)
			TRY(arena_format(&view->arena, &name, "%s [%s]", name.data,
					 view_image_name(view, function->image)));
		TRY(fold_name(&view->arena, name.data, &folding->names[i]));
		uint32_t index;
		TRY(string_pool_add(&names, bytes_of(folding->names[i]), &index));
		first_with_name[index] = first_with_name[index] ?: i;
		replacements[i] = first_with_name[index];
	}
	for (size_t i = 0; i < view->frames.count; i++)
		view->frames.items[i].function = replacements[view->frames.items[i].function];
	return NULL;
}

static struct opa_error *build_tree(const struct export_job *job, struct folding *folding)
{
	const struct view *view = job->view;
	opa_index count = opa_count(view->profile, OPA_SAMPLES);
	AUTO_FREE uint32_t *groups = NULL;
	AUTO_FREE uint32_t *nodes = NULL;
	TRY(export_groups(job, &groups));
	TRY(ALLOCATE(nodes, (size_t)count + 1));
	folding->tree = INTERN_OF(struct call_node, group);
	TRY(call_tree_add(view, &(struct call_tree_options){ groups, .node_of_sample = nodes },
			  &folding->tree));
	TRY(ALLOCATE(folding->values, (size_t)folding->tree.count + 1));
	bool weights = export_shows_weights(job);
	for (opa_index i = 1; i <= count; i++) {
		struct cost cost = view_cost(view, &opa_samples(view->profile)[i]);
		folding->values[nodes[i]] += weights ? cost.weight : cost.count;
	}
	return NULL;
}

static struct opa_error *write_folded(const struct export_job *job)
{
	AUTO(folding_deinit) struct folding folding = { 0 };
	TRY(name_functions(job, &folding));
	TRY(build_tree(job, &folding));
	TRY(ALLOCATE(folding.ends, (size_t)folding.tree.count + 1));

	AUTO_FREE u32_vector order = { 0 };
	TRY(call_tree_preorder(&folding.tree, compare_names, &folding, &order));
	AUTO_FREE char_vector line = { 0 };
	for (size_t i = 0; i < order.count; i++) {
		const struct call_node *node = call_node(&folding.tree, order.items[i]);
		const char *name = folding.names[node->function];
		line.count = folding.ends[node->parent];
		TRY(vector_append(&line, ";", node->parent != 0));
		TRY(vector_append(&line, name, strlen(name)));
		folding.ends[order.items[i]] = line.count;

		int64_t value = folding.values[order.items[i]];
		if (value)
			fprintf(job->out, "%.*s %" PRId64 "\n", (int)line.count, line.items, value);
	}
	return NULL;
}

const struct exporter folded_exporter = {
	.name = "folded",
	.summary = "one stack a line, for flame graph tools",
	.patterns = (const char *const[]){ "*.folded", "*.collapsed", NULL },
	.holds_one_event = true,
	.needs_stacks = true,
	.needs_lines = true,
	.write = write_folded,
};
