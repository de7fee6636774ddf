#include "symbols/elf/symbol_table.h"

#include "common/sort.h"

#include <sys/param.h>

void symbol_table_deinit(struct symbol_table *table)
{
	free(table->symbols.items);
	free(table->ranges.items);
	free(table->folded.items);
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
	name.size = MIN(name.size, (size_t)OPA_MAX_TEXT_SIZE);
	if (name.size)
		TRY(arena_copy(&table->names, name, &name));
	symbol.name = name.size ? name.data : "";
	symbol.order = (uint32_t)table->symbols.count;
	return vector_push(&table->symbols, symbol);
}

static int compare_names(const struct symbol *a, const struct symbol *b)
{
	return COMPARE(a->rank, b->rank)
		       ?: (a->rank ? strcmp(a->name, b->name) : 0) ?: COMPARE(a->order, b->order);
}

/** What follows a dot or an @ is a compiler's note or a version. */
static struct opa_bytes stem_of(const char *name)
{
	return bytes_at(name, strcspn(name, ".@"));
}

/** Notes those of the symbols from @p first up to @p end that are other functions than @p best. */
static struct opa_error *note_folded(struct symbol_table *table, const struct symbol *best,
				     size_t first, size_t end)
{
	for (size_t i = first; best->may_be_folded && end - first > 1 && i < end; i++) {
		const struct symbol *other = &table->symbols.items[i];
		if (other->may_be_folded && other->size == best->size &&
		    !bytes_equal(stem_of(other->name), stem_of(best->name)))
			TRY(vector_push(&table->folded,
					(struct folded_function){ best->start, other->name }));
	}
	return NULL;
}

/** Makes one symbol of the aliases from @p *at on: the best name, and the best size. */
static struct symbol join_aliases(const struct symbol_table *table, size_t *at)
{
	const struct symbol *symbols = table->symbols.items;
	struct symbol best = symbols[*at], sized = best;
	for (; *at < table->symbols.count && symbols[*at].start == best.start; ++*at) {
		const struct symbol *alias = &symbols[*at];
		if (compare_names(alias, &best) < 0)
			best = *alias;
		if (alias->open_ended == sized.open_ended ? alias->size > sized.size
							  : sized.open_ended)
			sized = *alias;
	}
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
		TRY(note_folded(table, &symbol, first, next));
		if (!symbol.open_ended && *symbol.name)
			covered_until = MAX(covered_until, symbol.start + symbol.size);
		else if (symbol.start < covered_until)
			continue;
		if (symbol.open_ended && next < table->symbols.count)
			symbol.size =
				MIN(symbol.size, table->symbols.items[next].start - symbol.start);
		TRY(vector_push(&table->ranges,
				(struct range){ symbol.start, symbol.size, 0, kept }));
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

size_t symbol_table_find_folded(const struct symbol_table *table, const struct symbol *symbol,
				const struct folded_function **ret)
{
	const struct folded_function *all = table->folded.items;
	size_t first = 0;
	for (size_t high = table->folded.count; first < high;) {
		size_t middle = first + (high - first) / 2;
		if (all[middle].start < symbol->start)
			first = middle + 1;
		else
			high = middle;
	}
	size_t end = first;
	while (end < table->folded.count && all[end].start == symbol->start)
		end++;
	*ret = end > first ? &all[first] : NULL;
	return end - first;
}
