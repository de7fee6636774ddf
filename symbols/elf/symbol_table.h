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
	uint16_t rank;	  ///< From symbol_rank(). With 0, the first name for an address is shown.
	uint8_t source;	  ///< enum opa_symbol_source
	/** The size is only an upper bound: it ends at the next, and yields to any around it. */
	bool open_ended : 1;
	/** Another such symbol at its address is another function, and no mere alias. */
	bool may_be_folded : 1;
	bool is_weak_alias : 1; ///< It shows that the names at its address are mere aliases.
};

struct symbol_table {
	/** Optional and borrowed: symbols that touch none of these flat ranges are not kept. */
	const range_vector *only_in;
	VECTOR(struct symbol) symbols;
	range_vector ranges;
	struct arena names;
	const struct symbol *sign_of_ada; ///< One for which name_shows_ada() holds, or NULL.
	bool may_have_ada; ///< This spares finishing a look at every name, which is out of cache.
};

void symbol_table_deinit(struct symbol_table *table);

/** What counts against a name, the gravest first. Lower bits are for its length. */
enum {
	RANK_NAMELESS = 1 << 15,
	RANK_SECTION = 1 << 14,
	RANK_LOCAL = 1 << 13,
	RANK_UNDERSCORE = 1 << 12,
	RANK_OLD_VERSION = 1 << 11,
	RANK_WEAK = 1 << 10,
	/** A stub's name is better than any label that a linker has put on it. */
	RANK_STUB = RANK_LOCAL,
};

/**
 * Of several names for one address, the one with the lowest rank is shown, and of those the first
 * in the alphabet. @p flags has the bits above that the name itself does not show.
 */
uint16_t symbol_rank(struct opa_bytes name, unsigned flags);

/** Adds @p symbol, under a copy of @p name. */
struct opa_error *symbol_table_add(struct symbol_table *table, struct symbol symbol,
				   struct opa_bytes name);

/** Call once, after the last addition and before the first look-up. */
struct opa_error *symbol_table_finish(struct symbol_table *table);

/** The innermost symbol that holds @p address, or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

#endif
