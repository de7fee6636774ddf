#include "symbols/elf/symbol_table.h"

#include "common/sort.h"
#include "format/oparchive.h"
#include "symbols/elf/symbol_name.h"

#include <sys/param.h>

void symbol_table_deinit(struct symbol_table *table)
{
	free(table->symbols.items);
	free(table->ranges.items);
	arena_deinit(&table->names);
	*table = (struct symbol_table){ 0 };
}

// The flags are in OProfile's order of preference, so that reports agree with its.
uint16_t symbol_rank(struct opa_bytes name, unsigned flags)
{
	flags |= bytes_start_with(name, "_") ? RANK_UNDERSCORE : 0;
	return (uint16_t)(name.size ? flags | MIN(name.size, (size_t)RANK_WEAK - 1)
				    : RANK_NAMELESS);
}

struct opa_error *symbol_table_add(struct symbol_table *table, struct symbol symbol,
				   struct opa_bytes name)
{
	if (table->only_in) {
		const struct range *next = ranges_first_from(table->only_in, 0, symbol.start);
		if (!next ||
		    (next->start > symbol.start && next->start - symbol.start >= symbol.size))
			return NULL;
	}
	name.size = MIN(name.size, (size_t)OPA_MAX_TEXT_SIZE);
	if (name.size)
		TRY(arena_copy(&table->names, name, &name));
	symbol.name = name.size ? name.data : "";
	symbol.order = (uint32_t)table->symbols.count;
	table->may_have_ada = table->may_have_ada || name_shows_ada(name);
	return vector_push(&table->symbols, symbol);
}

static int compare_names(const struct symbol *a, const struct symbol *b)
{
	return COMPARE(a->rank, b->rank)
		       ?: (a->rank ? strcmp(a->name, b->name) : 0) ?: COMPARE(a->order, b->order);
}

/** C1 and C2 are entries to one constructor, as D1 and D2 are to one destructor. */
static char letter_of_function(const char *name, size_t at)
{
	bool is_entry = name[0] == '_' && at && strchr("CD", name[at - 1]) && name[at] == '2' &&
			name[at + 1] && strchr("BEI", name[at + 1]);
	// What follows a dot or an @ is a compiler's note or a version.
	return (char)(is_entry ? '1' : strchr(".@", name[at]) ? '\0' : name[at]);
}

/** Gives 0 for two names of one function in the source. */
static int compare_functions(const char *a, const char *b)
{
	// Mangled names are long, and differ late. The last equal letter depends on the next.
	size_t at = 0, stem = strcspn(a, ".@");
	while (at + 1 < stem && a[at] == b[at] && a[at + 1] == b[at + 1])
		at++;
	while (letter_of_function(a, at) && letter_of_function(a, at) == letter_of_function(b, at))
		at++;
	return COMPARE(letter_of_function(a, at), letter_of_function(b, at));
}

static int compare_folded(const void *left, const void *right, void *unused)
{
	const struct symbol *a = left, *b = right;
	return compare_functions(a->name, b->name) ?: compare_names(a, b);
}

static bool is_folded_with(const struct symbol *alias, const struct symbol *best)
{
	return alias->may_be_folded && alias->size == best->size && alias->order != best->order &&
	       compare_functions(alias->name, best->name);
}

/** Adds to the name of @p best those of its @p count aliases that are other functions. */
static struct opa_error *join_folded(struct symbol_table *table, struct symbol *best,
				     struct symbol *aliases, size_t count)
{
	bool has_other = false;
	for (size_t i = 0; i < count; i++) {
		if (aliases[i].is_weak_alias)
			return NULL;
		has_other = has_other || is_folded_with(&aliases[i], best);
	}
	if (!has_other)
		return NULL;
	array_sort(aliases, count, sizeof(*aliases), compare_folded, NULL);
	AUTO_FREE char_vector names = { 0 };
	const char *last = best->name;
	for (size_t i = 0; i < count && names.count < OPA_MAX_TEXT_SIZE / 2; i++) {
		const char *name = aliases[i].name;
		if (!is_folded_with(&aliases[i], best) || !compare_functions(name, last))
			continue;
		TRY(vector_append(&names, FOLDED_SEPARATOR, strlen(FOLDED_SEPARATOR)));
		TRY(vector_append(&names, name, strlen(name)));
		last = name;
	}
	struct opa_bytes joined;
	TRY(arena_format(&table->names, &joined, "%s%.*s", best->name, (int)names.count,
			 names.items));
	best->name = joined.data;
	return NULL;
}

/** Makes one symbol of the aliases from @p *at on: the best name, and the best size. */
static struct symbol join_aliases(const struct symbol_table *table, size_t *at)
{
	const struct symbol *symbols = table->symbols.items;
	struct symbol best = symbols[*at], sized = best;
	while (++*at < table->symbols.count && symbols[*at].start == best.start) {
		const struct symbol *alias = &symbols[*at];
		if (compare_names(alias, &best) < 0)
			best = *alias;
		if (alias->open_ended == sized.open_ended ? alias->size > sized.size
							  : sized.open_ended)
			sized = *alias;
	}
	// A section, or one entry of the unwind table, holds all of a linker's stubs.
	if (best.source == OPA_SOURCE_STUB && sized.rank >= RANK_SECTION)
		return best;
	best.size = sized.size;
	best.open_ended = sized.open_ended;
	return best;
}

struct opa_error *symbol_table_finish(struct symbol_table *table)
{
	TRY(vector_sort_by_key(&table->symbols));
	TRY(vector_reserve(&table->ranges, table->symbols.count));

	uint32_t kept = 0;
	uint64_t covered_until = 0;
	for (size_t next = 0; next < table->symbols.count;) {
		size_t first = next;
		struct symbol symbol = join_aliases(table, &next);
		if (symbol.may_be_folded && next - first > 1)
			TRY(join_folded(table, &symbol, &table->symbols.items[first],
					next - first));
		if (!symbol.open_ended && *symbol.name && symbol.rank < RANK_SECTION)
			covered_until = MAX(covered_until, symbol.start + symbol.size);
		else if (symbol.start < covered_until && (symbol.open_ended || !*symbol.name))
			continue;
		if (symbol.open_ended && next < table->symbols.count)
			symbol.size =
				MIN(symbol.size, table->symbols.items[next].start - symbol.start);
		TRY(vector_push(&table->ranges,
				(struct range){ symbol.start, symbol.size, 0, kept }));
		if (table->may_have_ada && !table->sign_of_ada &&
		    name_shows_ada(bytes_of(symbol.name)))
			table->sign_of_ada = &table->symbols.items[kept];
		table->symbols.items[kept++] = symbol;
	}
	table->symbols.count = kept;
	return ranges_flatten(&table->ranges);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	const struct range *range = ranges_find(&table->ranges, 0, address);
	return range ? &table->symbols.items[range->value] : NULL;
}
