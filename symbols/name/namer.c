#include "symbols/name/namer.h"

#include "symbols/elf/elf_symbols.h"

struct opa_error *namer_read_files(const struct image_files *files, struct symbol_table *ret)
{
	const struct elf_file *binary = files->binary.elf, *mini = files->mini_debug;
	if (files->debug.elf)
		TRY(elf_add_debug_symbols(files->debug.elf, binary, files->debug_shift, ret));
	if (mini)
		TRY(elf_add_debug_symbols(mini, binary, image_files_shift(files, mini), ret));
	if (binary)
		TRY(elf_add_symbols(binary, ret));
	// A file that was overwritten in place now holds another program's names.
	if (image_files_changed(files))
		symbol_table_deinit(ret);
	return symbol_table_finish(ret);
}

struct found_symbol namer_find(const struct namer *namer, uint64_t address)
{
	struct found_symbol none = { 0 };
	uint64_t bias = namer->base;
	if (namer->loads) {
		const struct opa_load *load = load_holding_offset(namer->loads, address);
		if (!load)
			return none;
		bias = load->address - load->offset;
	}
	const struct symbol *symbol =
		namer->table ? symbol_table_find(namer->table, address + bias) : NULL;
	// A symbol that starts before the image does cannot be stored.
	if (!symbol || symbol->start - bias > address)
		return none;
	return (struct found_symbol){ symbol, symbol->start - bias };
}

/** OProfile takes a function to reach the next one, and its reports show the padding between. */
static uint64_t padding_after(const struct elf_file *file, const struct symbol_table *table,
			      const struct symbol *symbol)
{
	const struct symbol *next = symbol + 1;
	uint64_t end = symbol->start + symbol->size;
	if (next == vector_end(&table->symbols) || next->start <= end)
		return 0;
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);) {
		const GElf_Shdr *header = &section.header;
		if (header->sh_flags & SHF_EXECINSTR && symbol->start >= header->sh_addr &&
		    next->start - header->sh_addr < header->sh_size)
			return next->start - end < header->sh_addralign ? next->start - end : 0;
	}
	return 0;
}

static struct opa_error *add_row(const struct namer *namer, struct found_symbol found,
				 struct opa_profile *profile, opa_index image, opa_index *ret)
{
	struct opa_symbol row = {
		.start = found.start,
		.image = image,
		.source = found.symbol->source,
		.size = found.symbol->size,
	};
	if (namer->binary && opa_images(profile)[image].identity_kind == OPA_IDENTITY_PATH)
		row.size += padding_after(namer->binary, namer->table, found.symbol);
	TRY(profile_add_string(profile, found.symbol->name, &row.name));
	return opa_add_symbol(profile, &row, ret);
}

struct opa_error *namer_add(const struct namer *namer, struct found_symbol found,
			    struct opa_profile *profile, opa_index image, opa_index *ret)
{
	// With this symbol, a reader knows how to demangle the others.
	const struct symbol *sign = namer->table->sign_of_ada;
	if (sign) {
		struct found_symbol same =
			namer_find(namer, found.start + (sign->start - found.symbol->start));
		if (same.symbol == sign)
			TRY(add_row(namer, same, profile, image, NULL));
	}
	return add_row(namer, found, profile, image, ret);
}
