#include "convert/compiler/estimate.h"

#include "convert/compiler/blocks.h"
#include "convert/compiler/discriminators.h"
#include "format/wall_clock.h"
#include "input/coverage.h"

#include <math.h>

enum {
	OFFSET_MASK = 0xffff,
	TYPICAL_INSTRUCTION_SIZE = 4,
	/** A line without a sample may well run. Given 0, compilers would optimise it for size. */
	LEAST_LINE_COUNT = COUNTS_PER_SAMPLE / 100,
	/** wall-clock has no count of samples, so this much of it counts as one. */
	NANOSECONDS_PER_SAMPLE = 1000000,
};

/** The samples at one address. */
struct hit {
	opa_index symbol;
	uint64_t address;
	double count;
};

typedef VECTOR(struct hit) hit_vector;

struct estimate {
	const struct view *view;
	struct source_tree *tree;
	struct contents *contents;
	struct discriminators discriminators;
	opa_index symbol; ///< The one that is being counted.
	instruction_vector instructions;
	u32_vector chain;

	// Sums of counts, for the warnings.
	double placed;
	double without_first_lines;
	double without_code;
	bool met_discriminator;
};

static void estimate_deinit(struct estimate *estimate)
{
	contents_destroy(estimate->contents);
	discriminators_deinit(&estimate->discriminators);
	free(estimate->instructions.items);
	free(estimate->chain.items);
}

static int compare_hits(const void *left, const void *right, void *unused)
{
	const struct hit *a = left, *b = right;
	return COMPARE(a->symbol, b->symbol) ?: COMPARE(a->address, b->address);
}

static struct opa_error *list_hits(const struct export_job *job, hit_vector *ret)
{
	const struct view *view = job->view;
	const struct opa_profile *profile = view->profile;
	AUTO_FREE int64_t *weights = NULL;
	TRY(ALLOCATE(weights, (size_t)opa_count(profile, OPA_LOCATIONS) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(profile)[i];
		if (export_measure_of(job, sample) == 1 && !sample_is_wait(profile, sample))
			weights[view_leaf(view, sample)] += view_cost(view, sample).weight;
	}
	struct cost total = export_measure(job, 1)->total;
	double scale =
		COUNTS_PER_SAMPLE * fabs((double)total.count) / fmax(1, (double)total.weight);
	if (is_wall_clock(profile, &export_measure(job, 1)->event))
		scale /= NANOSECONDS_PER_SAMPLE;
	for (opa_index i = 0; i <= opa_count(profile, OPA_LOCATIONS); i++) {
		if (weights[i] < 0)
			return export_refuse_negative(job, "a profile for a compiler");
		const struct opa_location *location = &opa_locations(profile)[i];
		struct hit hit = { .address = opa_lookup_address(location),
				   .count = (double)weights[i] * scale };
		hit.symbol = opa_find_symbol(view->lookup, location->image, hit.address);
		if (weights[i] && hit.symbol &&
		    opa_images(profile)[location->image].kind != OPA_IMAGE_JIT)
			TRY(vector_push(ret, hit));
	}
	vector_sort(ret, compare_hits, NULL);
	return NULL;
}

static const struct opa_symbol *current_symbol(const struct estimate *estimate)
{
	return &opa_symbols(estimate->view->profile)[estimate->symbol];
}

static const struct opa_line *line_at(const struct estimate *estimate, uint64_t address)
{
	const struct view *view = estimate->view;
	opa_index row = opa_find_line(view->lookup, current_symbol(estimate)->image, address);
	return &opa_lines(view->profile)[row];
}

/** The name that the compiler knows, which clones such as f.cold share with their function. */
static struct opa_bytes name_of(const struct estimate *estimate, const struct opa_frame *frame)
{
	const struct opa_profile *profile = estimate->view->profile;
	const struct opa_function *function = &opa_functions(profile)[frame->function];
	struct opa_bytes symbol = opa_text_get(profile, current_symbol(estimate)->name);
	// GCC's DWARF does not have the mangled names of static functions. A space ends the first
	// name of functions that were folded.
	if (!frame->parent && !function->linkage_name && bytes_start_with(symbol, "_Z"))
		return bytes_at(symbol.data, strcspn(symbol.data, ". "));
	return opa_text_get(profile, function->linkage_name ?: function->name);
}

/** Whether the symbol begins where its function does, and was not split off from it. */
static bool is_entry(const struct estimate *estimate, uint64_t address)
{
	const struct opa_symbol *symbol = current_symbol(estimate);
	const char *name = opa_text_get(estimate->view->profile, symbol->name).data;
	return address == symbol->start && !strstr(name, ".cold") && !strstr(name, ".part.");
}

/** Lists the frames at an address, the innermost first. False if they cannot be placed. */
static struct opa_error *list_frames(struct estimate *estimate, uint64_t address, bool *ret)
{
	const struct opa_profile *profile = estimate->view->profile;
	estimate->chain.count = 0;
	*ret = true;
	for (opa_index row = line_at(estimate, address)->frame; row;) {
		const struct opa_frame *frame = &opa_frames(profile)[row];
		*ret &= opa_functions(profile)[frame->function].start_line &&
			name_of(estimate, frame).size;
		TRY(vector_push(&estimate->chain, row));
		row = frame->parent;
	}
	return NULL;
}

/** Adds code of so many @p instructions, which ran @p count times. */
static struct opa_error *add_code(struct estimate *estimate, uint64_t address, double instructions,
				  double count)
{
	const struct opa_profile *profile = estimate->view->profile;
	struct source_tree *tree = estimate->tree;
	bool is_usable;
	TRY(list_frames(estimate, address, &is_usable));
	if (!is_usable)
		estimate->without_first_lines += instructions * count;
	if (!is_usable || !estimate->chain.count)
		return NULL;
	estimate->placed += instructions * count;

	struct source_node key = { 0 };
	const struct opa_frame *frame = NULL;
	struct discriminator discriminator = { 0 };
	for (uint32_t depth = 0; depth < estimate->chain.count; depth++) {
		frame = &opa_frames(
			profile)[estimate->chain.items[estimate->chain.count - 1 - depth]];
		uint32_t node;
		TRY(string_pool_add(&tree->names, name_of(estimate, frame), &key.name));
		TRY(source_tree_add(tree, key, &node));
		source_node(tree, node)->count += instructions * count;
		if (depth == 0 && is_entry(estimate, address))
			source_node(tree, node)->entries += count;

		discriminator = discriminators_find(
			&estimate->discriminators, current_symbol(estimate)->image, address, depth);
		estimate->met_discriminator |= discriminator.base != 0;
		uint32_t first_line = opa_functions(profile)[frame->function].start_line;
		key = (struct source_node){ .parent = node,
					    .offset = (frame->line - first_line) & OFFSET_MASK,
					    .discriminator = discriminator.base };
	}
	if (!frame->line)
		return NULL;
	uint32_t line;
	TRY(source_tree_add(tree, key, &line));
	source_tree_count_line(tree, line, estimate->symbol,
			       fmax(LEAST_LINE_COUNT, count * discriminator.duplication));
	return NULL;
}

static struct opa_error *count_blocks(struct estimate *estimate, const struct hit *hit,
				      const struct hit *end)
{
	const struct block_instruction *instructions = estimate->instructions.items;
	size_t count = estimate->instructions.count;
	for (size_t first = 0, next; first < count; first = next) {
		next = first + 1;
		while (next < count && !instructions[next].starts_block)
			next++;
		double sum = 0;
		for (; hit < end && (next == count || hit->address < instructions[next].address);
		     hit++)
			sum += hit->count;
		for (size_t i = first; i < next; i++)
			TRY(add_code(estimate, instructions[i].address, 1,
				     sum / (double)(next - first)));
	}
	return NULL;
}

/** Without the code, each sampled row of the lines has to stand for a block. */
static struct opa_error *count_rows(struct estimate *estimate, const struct hit *hit,
				    const struct hit *end)
{
	double placed_before = estimate->placed;
	while (hit < end) {
		const struct opa_line *row = line_at(estimate, hit->address);
		uint64_t address =
			row->start == current_symbol(estimate)->start ? row->start : hit->address;
		double sum = 0;
		for (; hit < end && line_at(estimate, hit->address) == row; hit++)
			sum += hit->count;
		double instructions = fmax(1, (double)row->size / TYPICAL_INSTRUCTION_SIZE);
		if (row->frame)
			TRY(add_code(estimate, address, instructions, sum / instructions));
	}
	estimate->without_code += estimate->placed - placed_before;
	return NULL;
}

static struct opa_error *count_symbol(struct estimate *estimate, const struct hit *first,
				      const struct hit *end)
{
	const struct view *view = estimate->view;
	estimate->symbol = first->symbol;
	const struct hit *with_line = first;
	while (with_line < end && !line_at(estimate, with_line->address)->frame)
		with_line++;
	if (with_line == end)
		return NULL;
	TRY(blocks_find(view->profile, view->lookup, estimate->contents, current_symbol(estimate),
			&estimate->instructions));
	return estimate->instructions.count ? count_blocks(estimate, first, end)
					    : count_rows(estimate, first, end);
}

#define BUILD_ADVICE                                                                               \
	"build with -g for GCC, or with -gline-tables-only -fdebug-info-for-profiling for clang"

/** Code that has no lines at all is among the view's caveats. */
static struct opa_error *warn_of_gaps(const struct estimate *estimate, bool with_discriminators)
{
	const struct view *view = estimate->view;
	if (!estimate->tree->root_count)
		return error_new(OPA_ERROR_USAGE,
				 "%s has no samples at addresses whose lines a compiler could use;"
				 " " BUILD_ADVICE ", and run oparchive where the program is",
				 view->name);
	double with_lines = estimate->placed + estimate->without_first_lines;
	double unplaced = percent_of(estimate->without_first_lines, with_lines);
	if (unplaced > NOTABLE_PERCENT)
		TRY(notices_warn(
			view->notices,
			"%s: functions whose first lines are not known are left out (%.1f%%"
			" of the samples with lines); " BUILD_ADVICE,
			view->name, unplaced));
	double rough = percent_of(estimate->without_code, with_lines);
	if (rough > NOTABLE_PERCENT)
		TRY(notices_warn(
			view->notices,
			"%s: counts are rough where there is no code to decode (%.1f%% of the"
			" samples with lines); run oparchive where the program is",
			view->name, rough));
	if (with_discriminators && !estimate->met_discriminator)
		TRY(notices_warn(view->notices,
				 "%s has no discriminators, so the branches of a line are not told"
				 " apart; record a build by clang with -fdebug-info-for-profiling",
				 view->name));
	return NULL;
}

struct opa_error *estimate_line_counts(const struct export_job *job, bool with_discriminators,
				       struct source_tree *tree)
{
	const struct view *view = job->view;
	AUTO(estimate_deinit) struct estimate estimate = { .view = view, .tree = tree };
	TRY(contents_create(view->profile, &view->options->search, view->notices,
			    &estimate.contents));
	if (with_discriminators)
		TRY(discriminators_index(view->profile, &estimate.discriminators));
	AUTO_FREE hit_vector hits = { 0 };
	TRY(list_hits(job, &hits));
	for (size_t first = 0, next = 0; first < hits.count; first = next) {
		while (next < hits.count && hits.items[next].symbol == hits.items[first].symbol)
			next++;
		TRY(count_symbol(&estimate, &hits.items[first], &hits.items[next]));
	}
	TRY(source_tree_finish(tree));
	return warn_of_gaps(&estimate, with_discriminators);
}
