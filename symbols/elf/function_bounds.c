#include "symbols/elf/elf_symbols.h"

/** Version 1, with the encodings that linkers use: 32-bit values, the table's relative to it. */
#define USUAL_INDEX_HEADER "\x01\x1b\x03\x3b"

static uint64_t read_relative(struct cursor *cursor, uint64_t base)
{
	return base + (uint64_t)(int32_t)cursor_u32(cursor);
}

struct opa_error *elf_add_function_bounds(const struct elf_file *file, struct symbol_table *table)
{
	struct elf_section index, frames;
	if (!elf_find_section(file, ".eh_frame_hdr", &index) ||
	    !elf_find_section(file, ".eh_frame", &frames))
		return NULL;
	uint64_t base = index.header.sh_addr;
	struct cursor rows = elf_section_at(file, &index, base);
	if (!bytes_are(cursor_bytes(&rows, 4), USUAL_INDEX_HEADER))
		return NULL;
	cursor_skip(&rows, sizeof(uint32_t));

	for (uint32_t left = cursor_u32(&rows); left && rows.left; left--) {
		struct symbol symbol = {
			.start = read_relative(&rows, base),
			.source = OPA_SOURCE_UNWIND_TABLE,
			.rank = RANK_NAMELESS,
		};
		// After its length and parent, an entry repeats the start: that confirms its
		// layout.
		uint64_t start_field = read_relative(&rows, base) + 2 * sizeof(uint32_t);
		struct cursor entry = elf_section_at(file, &frames, start_field);
		if (read_relative(&entry, start_field) != symbol.start)
			continue;
		symbol.size = cursor_u32(&entry);
		if (symbol.size)
			TRY(symbol_table_add(table, symbol, bytes_of(NULL)));
	}
	return NULL;
}
