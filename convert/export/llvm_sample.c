/* LLVM's sample profile, as text, for clang -fprofile-sample-use. */
#include "common/text.h"
#include "convert/compiler/estimate.h"

#include <inttypes.h>

/** A reader tells the kinds of line apart by their first character, which no real name has. */
static void print_name(FILE *out, struct opa_bytes name)
{
	if (isdigit((unsigned char)*name.data) || strchr(" #![", *name.data)) {
		fprintf(out, "\\x%02x", *name.data);
		name = bytes_at(name.data + 1, name.size - 1);
	}
	text_print(out, name);
}

static void print_node(FILE *out, const struct source_tree *tree, const struct source_node *node)
{
	if (node->parent) {
		fprintf(out, "%*s%" PRIu32, (int)node->depth, "", node->offset);
		if (node->discriminator)
			fprintf(out, ".%" PRIu32, node->discriminator);
		fputs(": ", out);
	}
	if (node->name) {
		print_name(out, string_pool_get(&tree->names, node->name));
		fputc(':', out);
	}
	fprintf(out, "%" PRIu64, source_count_rounded(node->count));
	if (!node->parent)
		fprintf(out, ":%" PRIu64, source_count_rounded(node->entries));
	fputc('\n', out);
}

static struct opa_error *write_llvm_sample(const struct export_job *job)
{
	AUTO(source_tree_deinit) struct source_tree tree;
	source_tree_init(&tree);
	TRY(estimate_line_counts(job, true, &tree));
	for (size_t i = 0; i < tree.order.count; i++)
		print_node(job->out, &tree, source_node(&tree, tree.order.items[i]));
	// At the end, since the format is recognised by how a file begins.
	for (size_t i = 0; i < job->view->caveats.count; i++)
		fprintf(job->out, "# %s\n", job->view->caveats.items[i].text);
	return NULL;
}

const struct exporter llvm_sample_exporter = {
	.name = "llvm-sample",
	.summary = "for clang -fprofile-sample-use",
	.patterns = (const char *const[]){ "*.llvm-sample", "*.sampleprof", NULL },
	.holds_one_event = true,
	.is_flat = true,
	.needs_lines = true,
	.needs_code = true,
	.write = write_llvm_sample,
};
