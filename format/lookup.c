#include "common/ranges.h"
#include "format/model.h"

struct opa_lookup {
	const struct opa_profile *profile;
	range_vector named_symbols;
	range_vector unnamed_symbols;
	range_vector lines;
	range_vector executable_loads;
	range_vector other_loads;
};

static struct opa_error *add_range(range_vector *ranges, opa_index image, uint64_t start,
				   uint64_t size, opa_index row)
{
	// A row whose image was lost must not name the addresses of every other unknown image.
	return image ? vector_push(ranges, (struct range){ start, size, image, row }) : NULL;
}

static struct opa_error *collect_ranges(struct opa_lookup *lookup)
{
	const struct opa_profile *profile = lookup->profile;
	for (opa_index i = 1; i <= opa_count(profile, OPA_SYMBOLS); i++) {
		const struct opa_symbol *symbol = &opa_symbols(profile)[i];
		TRY(add_range(symbol->name ? &lookup->named_symbols : &lookup->unnamed_symbols,
			      symbol->image, symbol->start, symbol->size, i));
	}
	for (opa_index i = 1; i <= opa_count(profile, OPA_LINES); i++) {
		const struct opa_line *line = &opa_lines(profile)[i];
		TRY(add_range(&lookup->lines, line->image, line->start, line->size, i));
	}
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOADS); i++) {
		const struct opa_load *load = &opa_loads(profile)[i];
		if (opa_images(profile)[load->image].space == OPA_SPACE_LINK_ADDRESS)
			continue;
		TRY(add_range(load->executable ? &lookup->executable_loads : &lookup->other_loads,
			      load->image, load->offset, load->size, i));
	}
	return NULL;
}

struct opa_error *opa_lookup_create(const struct opa_profile *profile, struct opa_lookup **ret)
{
	AUTO(opa_lookup_guard) struct opa_lookup *lookup = NULL;
	TRY(ALLOCATE(lookup, 1));
	lookup->profile = profile;
	TRY(collect_ranges(lookup));
	TRY(ranges_flatten(&lookup->named_symbols));
	TRY(ranges_flatten(&lookup->unnamed_symbols));
	TRY(ranges_flatten(&lookup->lines));
	TRY(ranges_flatten(&lookup->executable_loads));
	TRY(ranges_flatten(&lookup->other_loads));
	*ret = TAKE(lookup);
	return NULL;
}

void opa_lookup_destroy(struct opa_lookup *lookup)
{
	if (!lookup)
		return;
	free(lookup->named_symbols.items);
	free(lookup->unnamed_symbols.items);
	free(lookup->lines.items);
	free(lookup->executable_loads.items);
	free(lookup->other_loads.items);
	free(lookup);
}

static opa_index find(const range_vector *ranges, opa_index image, uint64_t address)
{
	const struct range *range = ranges_find(ranges, image, address);
	return range ? range->value : 0;
}

opa_index opa_find_symbol(const struct opa_lookup *lookup, opa_index image, uint64_t address)
{
	return find(&lookup->named_symbols, image, address)
		       ?: find(&lookup->unnamed_symbols, image, address);
}

opa_index opa_find_line(const struct opa_lookup *lookup, opa_index image, uint64_t address)
{
	return find(&lookup->lines, image, address);
}

uint64_t opa_link_address(const struct opa_lookup *lookup, opa_index image, uint64_t address)
{
	opa_index row = find(&lookup->executable_loads, image, address)
				?: find(&lookup->other_loads, image, address);
	const struct opa_load *load = &opa_loads(lookup->profile)[row];
	return address - load->offset + load->address;
}
