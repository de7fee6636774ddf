/* The lines and scopes of one compilation unit, read once and then searched by address. */
#ifndef SYMBOLS_DEBUG_UNIT_H
#define SYMBOLS_DEBUG_UNIT_H

#include "common/intern.h"
#include "common/ranges.h"
#include "format/model.h"
#include "symbols/debug/package.h"

/** Zeroed means that none has been read. */
struct unit {
	struct opa_profile *profile;
	const range_vector *code;
	Dwarf_Die die;
	struct packaged_unit packaged;
	bool lacks_functions; ///< They are in a .dwo or .dwp file, which was not found.
	VECTOR(struct scope) scopes;
	range_vector scope_ranges;
	VECTOR(struct source_line) lines;
	range_vector line_ranges;
	bool keeps_discriminators;
	range_vector discriminators; ///< Those of the lines, where they are not 0.
	uint64_t
		discarded_until; ///< Up to here, rows of code that the linker dropped are mixed in.
};

/**
 * Replaces @p unit's content. Ranges that start outside @p code are of functions that the linker
 * dropped. Malformed parts are passed over.
 */
struct opa_error *unit_read(struct unit *unit, Dwarf_Die *die, const range_vector *code,
			    struct package package, struct opa_profile *profile);
void unit_deinit(struct unit *unit);

/**
 * Adds the frames at @p address to the profile, and gives the innermost with the range that it
 * holds for. Code in no function is put in one called @p symbol. The frame is 0 if nothing is
 * known.
 */
struct opa_error *unit_find(struct unit *unit, uint64_t address, opa_text symbol,
			    struct opa_line *ret);

/** Adds those of a row that unit_find() gave. With @p bias, its addresses become the DWARF's. */
struct opa_error *unit_add_discriminators(struct unit *unit, const struct opa_line *line,
					  uint64_t bias);

#endif
