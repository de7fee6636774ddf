/* The functions of one image, by address, whatever their names came from. Zeroed means empty. */
#ifndef SYMBOLS_ELF_SYMBOL_TABLE_H
#define SYMBOLS_ELF_SYMBOL_TABLE_H

#include "common/arena.h"
#include "common/ranges.h"
#include "format/model.h"

struct symbol {
	uint64_t start;
	uint64_t size;
	const char *name; ///< Empty if only the bounds are known.
	uint32_t order;	  ///< Set by the table.
	uint8_t source;	  ///< enum opa_symbol_source
	uint8_t rank;	  ///< From symbol_rank().
	/** The size is only an upper bound: the symbol ends at the next, and yields to any around
	 * it. */
	bool open_ended;
};

struct symbol_table {
	VECTOR(struct symbol) symbols;
	range_vector ranges;
	struct arena names;
};

void symbol_table_deinit(struct symbol_table *table);

/** Of several names for one address, the one with the lowest rank is shown. */
uint8_t symbol_rank(struct opa_bytes name, bool is_local, bool is_weak);

/** Adds @p symbol, under a copy of @p name. */
struct opa_error *symbol_table_add(struct symbol_table *table, struct symbol symbol,
				   struct opa_bytes name);

/** Call once, after the last addition and before the first look-up. */
struct opa_error *symbol_table_finish(struct symbol_table *table);

/** The innermost symbol that holds @p address, or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

#endif
