/* opannotate --assembly, in the layout of objdump. */
#include "common/text.h"
#include "convert/annotate/interleave.h"
#include "format/image_description.h"
#include "symbols/debug/disassemble.h"

#include <inttypes.h>
#include <sys/param.h>

struct hit {
	opa_index symbol;
	uint32_t column;
	uint64_t address; ///< In the image.
	struct cost cost;
};

struct assembly {
	struct annotator *annotator;
	struct opa_profile *profile;
	FILE *out;
	struct cost_table functions; ///< By symbol; only the first key is used.
	u32_vector rows;	     ///< Of functions, as they are shown.
	VECTOR(struct hit) hits;     ///< By symbol and address.
	u32_vector first_hit;	     ///< By symbol.
	int64_t *unshown;	     ///< By image: samples for which there is no code.
	struct opa_lookup *targets;
	struct interleaving interleaving;
	struct cost *sums;
	struct arena scratch;
	bool has_begun;

	// The function that is being written.
	opa_index symbol;
	uint64_t bias; ///< From its image's addresses to link addresses.
	int address_width;
	size_t next_hit;
	char_vector marks; ///< By instruction, with --context.
	size_t next_mark;
};

static void assembly_deinit(struct assembly *listing)
{
	cost_table_deinit(&listing->functions);
	free(listing->rows.items);
	free(listing->hits.items);
	free(listing->first_hit.items);
	free(listing->unshown);
	opa_lookup_destroy(listing->targets);
	interleaving_deinit(&listing->interleaving);
	free(listing->sums);
	free(listing->marks.items);
	arena_deinit(&listing->scratch);
}

static int compare_hits(const void *left, const void *right, void *unused)
{
	const struct hit *a = left, *b = right;
	return COMPARE(a->symbol, b->symbol) ?: COMPARE(a->address, b->address);
}

static opa_index symbol_at(const struct assembly *listing, opa_index index)
{
	const struct opa_location *location = &opa_locations(listing->profile)[index];
	return opa_find_symbol(listing->annotator->view->lookup, location->image,
			       opa_lookup_address(location));
}

static struct opa_error *key_by_symbol(void *listing, const struct annotated_place *place,
				       struct cost_key *ret)
{
	ret->first = symbol_at(listing, place->location);
	return NULL;
}

/** Location 0 is sampled too, so it is the second half of the key. */
static struct opa_error *key_by_location(void *unused, const struct annotated_place *place,
					 struct cost_key *ret)
{
	*ret = (struct cost_key){ 1, place->location };
	return NULL;
}

static struct opa_error *add_hits(struct assembly *listing, opa_index index,
				  const struct cost *costs)
{
	const struct opa_location *location = &opa_locations(listing->profile)[index];
	size_t columns = listing->annotator->columns;
	opa_index symbol = symbol_at(listing, index);
	if (!symbol)
		return checked_add(&listing->unshown[location->image], costs_count(costs, columns));
	for (uint32_t column = 0; column < columns; column++)
		TRY(vector_push(&listing->hits,
				(struct hit){ symbol, column, opa_lookup_address(location),
					      costs[column] }));
	return NULL;
}

static struct opa_error *count_samples(struct assembly *listing)
{
	const struct annotator *annotator = listing->annotator;
	AUTO(cost_table_deinit) struct cost_table locations;
	cost_table_init(&locations, annotator->columns);
	TRY(annotator_sum(annotator, key_by_symbol, listing, &listing->functions));
	TRY(annotator_sum(annotator, key_by_location, NULL, &locations));
	for (uint32_t row = 1; row <= locations.keys.count; row++)
		TRY(add_hits(listing, cost_table_key(&locations, row).second,
			     cost_table_costs(&locations, row)));
	vector_sort(&listing->hits, compare_hits, NULL);
	TRY(vector_resize(&listing->first_hit,
			  (size_t)opa_count(listing->profile, OPA_SYMBOLS) + 1));
	for (size_t i = listing->hits.count; i > 0; i--)
		listing->first_hit.items[listing->hits.items[i - 1].symbol] = (uint32_t)i - 1;
	return NULL;
}

static const struct opa_symbol *symbol_of(const struct assembly *listing, uint32_t row)
{
	return &opa_symbols(listing->profile)[cost_table_key(&listing->functions, row).first];
}

static struct opa_bytes path_of(const struct assembly *listing, const struct opa_symbol *symbol)
{
	return opa_text_get(listing->profile, opa_images(listing->profile)[symbol->image].path);
}

/** As in OProfile: image by image, each with its hottest function first. */
static int compare_functions(const void *left, const void *right, void *context)
{
	const struct assembly *listing = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct opa_symbol *first = symbol_of(listing, a), *second = symbol_of(listing, b);
	return bytes_compare(path_of(listing, first), path_of(listing, second))
		       ?: COMPARE(cost_table_costs(&listing->functions, b)->weight,
				  cost_table_costs(&listing->functions, a)->weight)
		       ?: COMPARE(first->start, second->start);
}

/** The name, not yet escaped. A function of which only the bounds are known goes by its address. */
static struct opa_error *name_symbol(struct assembly *listing, const struct opa_symbol *symbol,
				     bool demangled, struct opa_bytes *ret)
{
	const struct view *view = listing->annotator->view;
	if (!symbol->name)
		return arena_format(&listing->scratch, ret, "%s+0x%" PRIx64,
				    view_image_name(view, symbol->image),
				    opa_link_address(view->lookup, symbol->image, symbol->start));
	return demangle(&listing->scratch, opa_text_get(listing->profile, symbol->name),
			demangled ? view->options->demangle : DEMANGLE_NONE, ret);
}

static struct opa_error *describe_target(void *context, uint64_t address, struct opa_bytes *ret)
{
	struct assembly *listing = context;
	opa_index image = opa_symbols(listing->profile)[listing->symbol].image;
	uint64_t own = address - listing->bias;
	const struct opa_symbol *target =
		&opa_symbols(listing->profile)[opa_find_symbol(listing->targets, image, own)];
	if (!target->name || opa_link_address(listing->targets, image, own) != address)
		return NULL;
	struct opa_bytes name;
	TRY(name_symbol(listing, target, listing->annotator->options->demangles_labels, &name));
	if (own == target->start)
		return arena_format(&listing->scratch, ret, " <%.*s>", BYTES_FORMAT(name));
	return arena_format(&listing->scratch, ret, " <%.*s+0x%" PRIx64 ">", BYTES_FORMAT(name),
			    own - target->start);
}

/** Takes the function's samples before @p end, so that none is lost inside an instruction. */
static const struct cost *take_hits(struct assembly *listing, uint64_t end)
{
	size_t first = listing->next_hit;
	memset(listing->sums, 0, listing->annotator->columns * sizeof(*listing->sums));
	for (; listing->next_hit < listing->hits.count; listing->next_hit++) {
		const struct hit *hit = &listing->hits.items[listing->next_hit];
		if (hit->symbol != listing->symbol || hit->address >= end)
			break;
		cost_add(&listing->sums[hit->column], hit->cost);
	}
	return listing->next_hit > first ? listing->sums : NULL;
}

static struct opa_error *mark_instruction(void *context, const struct instruction *instruction)
{
	struct assembly *listing = context;
	uint64_t end = instruction->address - listing->bias + instruction->bytes.size;
	return vector_push(&listing->marks,
			   annotator_mark(listing->annotator, take_hits(listing, end)));
}

/** Whether --context leaves the next instruction out. One line stands for each such stretch. */
static bool skip_instruction(struct assembly *listing)
{
	size_t place = listing->next_mark++;
	if (place >= listing->marks.count || listing->marks.items[place])
		return false;
	if (!place || listing->marks.items[place - 1]) {
		annotator_print_margin(listing->annotator, NULL, listing->out);
		fputs("...\n", listing->out);
	}
	// The next instruction that is shown gets its source line again.
	listing->interleaving.function = 0;
	return true;
}

static struct opa_error *print_instruction(void *context, const struct instruction *instruction)
{
	struct assembly *listing = context;
	FILE *out = listing->out;
	uint64_t own = instruction->address - listing->bias;
	const struct cost *costs = take_hits(listing, own + instruction->bytes.size);
	if (skip_instruction(listing))
		return NULL;
	TRY(interleave(&listing->interleaving, listing->symbol, own, costs, out));
	annotator_print_margin(listing->annotator, costs, out);
	fprintf(out, "%*" PRIx64 ":\t", listing->address_width, instruction->address);
	if (listing->annotator->options->shows_bytes) {
		enum {
			USUAL_BYTES = 7
		};
		size_t size = instruction->bytes.size;
		for (size_t i = 0; i < size; i++)
			fprintf(out, "%02x ", (uint8_t)instruction->bytes.data[i]);
		fprintf(out, "%*s\t", 3 * (USUAL_BYTES - (int)MIN(size, USUAL_BYTES)), "");
	}
	print_keeping_tabs(out, instruction->text);
	putc('\n', out);
	return NULL;
}

static struct opa_error *print_title(struct assembly *listing, uint32_t row, const char *format)
{
	const struct annotator *annotator = listing->annotator;
	const struct opa_symbol *symbol = symbol_of(listing, row);
	FILE *out = listing->out;
	const char *path;
	TRY(report_image_path(annotator->report, symbol->image, &path));
	if (!listing->has_begun)
		fputs(annotator->heading, out);
	listing->has_begun = true;
	for (int line = 0; line < 6; line++) {
		annotator_print_margin(annotator, NULL, out);
		if (line == 1)
			fprintf(out, "%s:     file format %s", path, format);
		if (line == 4)
			fputs(symbol->source == OPA_SOURCE_STUB ? "Disassembly of stubs:"
								: "Disassembly of section .text:",
			      out);
		putc('\n', out);
	}

	struct opa_bytes label, name;
	TRY(name_symbol(listing, symbol, annotator->options->demangles_labels, &label));
	TRY(name_symbol(listing, symbol, true, &name));
	fprintf(out, "%0*" PRIx64 " <",
		(int)opa_images(listing->profile)[symbol->image].word_bits / 4,
		symbol->start + listing->bias);
	text_print(out, label);
	fputs(">: /* ", out);
	text_print(out, name);
	fputs(" total: ", out);
	annotator_print_costs(annotator, cost_table_costs(&listing->functions, row), out);
	fputs(" */\n", out);
	return NULL;
}

/** objdump drops leading zeros four at a time, and keeps at least one. */
static int address_width(uint64_t end, uint32_t word_bits)
{
	int width = 4;
	while (width < (int)word_bits / 4 && end >> 4 * (width - 1))
		width += 4;
	return width;
}

/** With --context, it goes through the code twice, since a hot instruction shows earlier ones. */
static struct opa_error *print_code(struct assembly *listing, uint32_t row, const char *format,
				    struct disassembly *request, const struct code *code)
{
	if (listing->annotator->options->has_context) {
		listing->marks.count = 0;
		listing->next_mark = 0;
		request->take = mark_instruction;
		TRY(disassemble(request, code));
		if (!annotator_widen_marks(listing->annotator, &listing->marks))
			return NULL;
		listing->next_hit = listing->first_hit.items[listing->symbol];
	}
	request->take = print_instruction;
	TRY(print_title(listing, row, format));
	return disassemble(request, code);
}

static struct opa_error *write_function(struct assembly *listing, uint32_t row)
{
	const struct annotator *annotator = listing->annotator;
	const struct opa_symbol *symbol = symbol_of(listing, row);
	const struct opa_image *image = &opa_images(listing->profile)[symbol->image];
	const struct code *code;
	TRY(contents_code(annotator->contents, symbol->image, symbol->start, symbol->size, &code));
	const char *format = disassemble_format(image);
	if (code->bytes.size && !format)
		TRY(notices_warn(annotator->notices,
				 "this build cannot decode ELF machine %" PRIu32
				 "; build it with binutils-multiarch-dev installed",
				 image->machine));

	struct disassembly request = {
		.profile = listing->profile,
		.function = symbol,
		.address = opa_link_address(listing->targets, symbol->image, symbol->start),
		.options = annotator->options->disassembler_options,
		.describe = describe_target,
		.context = listing,
	};
	listing->symbol = cost_table_key(&listing->functions, row).first;
	listing->bias = request.address - symbol->start;
	listing->address_width = address_width(request.address + symbol->size, image->word_bits);
	listing->next_hit = listing->first_hit.items[listing->symbol];
	if (code->bytes.size && format) {
		TRY(print_code(listing, row, format, &request, code));
		arena_deinit(&listing->scratch);
	}
	const struct cost *left = take_hits(listing, UINT64_MAX);
	if (left)
		listing->unshown[symbol->image] += costs_count(left, annotator->columns);
	return NULL;
}

static struct opa_error *warn_of_unshown(const struct assembly *listing)
{
	const struct annotator *annotator = listing->annotator;
	opa_index worst = 0;
	int64_t total = 0;
	for (opa_index i = 0; i <= opa_count(listing->profile, OPA_IMAGES); i++) {
		total += listing->unshown[i];
		if (listing->unshown[i] > listing->unshown[worst])
			worst = i;
	}
	const char *cure =
		profile_is_from_text(listing->profile)
			? "the text of perf script has none, so give its perf.data"
			: "say where the files are with --root or --image-path, or run oparchive where they are";
	if (!listing->has_begun && !listing->marks.count && total)
		return error_new(OPA_ERROR_USAGE, "%s: there is no code to show, as for %s; %s",
				 annotator->view->name, annotator->view->image_paths[worst], cure);
	if (!listing->has_begun)
		return notices_warn(annotator->notices, "the options leave no function to show");
	return total ? notices_warn(annotator->notices,
				    "there is no code to show for %s of the samples, %s %s",
				    annotator_share(annotator, total).text,
				    total == listing->unshown[worst] ? "in" : "the most in",
				    annotator->view->image_paths[worst])
		     : NULL;
}

struct opa_error *annotate_assembly(struct annotator *annotator, FILE *out)
{
	struct opa_profile *profile = annotator->view->profile;
	AUTO(assembly_deinit)
	struct assembly listing = { .annotator = annotator, .profile = profile, .out = out };
	cost_table_init(&listing.functions, annotator->columns);
	interleaving_init(&listing.interleaving, annotator);
	TRY(ALLOCATE(listing.sums, annotator->columns));
	TRY(ALLOCATE(listing.unshown, (size_t)opa_count(profile, OPA_IMAGES) + 1));
	TRY(count_samples(&listing));
	for (uint32_t row = 1; row <= listing.functions.keys.count; row++)
		if (report_reaches_threshold(annotator->report,
					     cost_table_costs(&listing.functions, row),
					     annotator->totals))
			TRY(vector_push(&listing.rows, row));
	vector_sort(&listing.rows, compare_functions, &listing);

	TRY(profile_name_call_targets(profile, &annotator->view->options->search,
				      annotator->notices));
	TRY(opa_lookup_create(profile, &listing.targets));
	for (size_t i = 0; i < listing.rows.count; i++)
		TRY(write_function(&listing, listing.rows.items[i]));
	TRY(missing_sources_warn(annotator, &listing.interleaving.missing));
	return warn_of_unshown(&listing);
}
