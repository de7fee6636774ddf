/*
 * GCC's AutoFDO profile, version 2, for gcc -fauto-profile: sections of names, functions and
 * modules, in little-endian words.
 */
#include "convert/compiler/estimate.h"

#include <endian.h>

#define AFDO_MAGIC 0x67636461
#define AFDO_VERSION 2
#define TAG_NAMES 0xaa000000
#define TAG_FUNCTIONS 0xac000000
#define TAG_MODULES 0xae000000

/** Below a line's offset is room for a discriminator, which GCC does not use. */
#define OFFSET_SHIFT 16

static void put_word(FILE *out, uint32_t value)
{
	uint32_t word = htole32(value);
	fwrite(&word, sizeof(word), 1, out);
}

static void put_count(FILE *out, double count)
{
	uint64_t value = source_count_rounded(count);
	put_word(out, (uint32_t)value);
	put_word(out, (uint32_t)(value >> 32));
}

static void put_section(FILE *out, uint32_t tag, uint32_t entries)
{
	put_word(out, tag);
	put_word(out, 0); // Its length, which GCC skips.
	put_word(out, entries);
}

static void put_names(FILE *out, const struct string_pool *names)
{
	put_section(out, TAG_NAMES, names->entries.count + 1);
	for (uint32_t i = 0; i <= names->entries.count; i++) {
		struct opa_bytes name = string_pool_get(names, i);
		put_word(out, (uint32_t)name.size + 1);
		fwrite(name.data, 1, name.size + 1, out);
	}
}

static void put_node(FILE *out, const struct source_node *node)
{
	if (node->parent)
		put_word(out, node->offset << OFFSET_SHIFT);
	else
		put_count(out, node->entries);
	if (node->name) {
		put_word(out, node->name);
		put_word(out, node->line_count);
		put_word(out, node->call_count);
	} else {
		put_word(out, 0); // The targets of indirect calls, which only branch records show.
		put_count(out, node->count);
	}
}

static struct opa_error *write_gcc_afdo(const struct export_job *job)
{
	AUTO(source_tree_deinit) struct source_tree tree;
	source_tree_init(&tree);
	TRY(estimate_line_counts(job, false, &tree));
	put_word(job->out, AFDO_MAGIC);
	put_word(job->out, AFDO_VERSION);
	put_word(job->out, 0);
	put_names(job->out, &tree.names);
	put_section(job->out, TAG_FUNCTIONS, tree.root_count);
	for (size_t i = 0; i < tree.order.count; i++)
		put_node(job->out, source_node(&tree, tree.order.items[i]));
	put_section(job->out, TAG_MODULES, 0);
	return NULL;
}

const struct exporter gcc_afdo_exporter = {
	.name = "gcc-afdo",
	.summary = "for gcc -fauto-profile",
	.patterns = (const char *const[]){ "*.afdo", NULL },
	.is_binary = true,
	.holds_one_event = true,
	.is_flat = true,
	.needs_lines = true,
	.needs_code = true,
	.write = write_gcc_afdo,
};
