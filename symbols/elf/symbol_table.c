#include "symbols/elf/symbol_table.h"

#include "common/sort.h"

#include <sys/param.h>

void symbol_table_deinit(struct symbol_table *table)
{
	free(table->symbols.items);
	free(table->ranges.items);
	arena_deinit(&table->names);
	*table = (struct symbol_table){ 0 };
}

// This is OProfile's order of preference, so that reports agree with its.
uint8_t symbol_rank(struct opa_bytes name, bool is_local, bool is_weak)
{
	return (uint8_t)(!name.size << 3 | is_local << 2 | bytes_start_with(name, "_") << 1 |
			 is_weak);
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

/** Makes one symbol of the aliases from @p *at on: the best name, and the best size. */
static struct symbol join_aliases(const struct symbol_table *table, size_t *at)
{
	const struct symbol *symbols = table->symbols.items;
	struct symbol best = symbols[*at], sized = best;
	for (; *at < table->symbols.count && symbols[*at].start == best.start; ++*at) {
		const struct symbol *alias = &symbols[*at];
		if ((COMPARE(alias->rank, best.rank) ?: COMPARE(alias->order, best.order)) < 0)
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
		struct symbol symbol = join_aliases(table, &next);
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
