#include "common/intern.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/plt_code.h"

#include <sys/param.h>

/** A slot of the global offset table, and the function that the loader puts there. */
struct slot {
	uint64_t address;
	const char *name;
};

static bool read_relocation(Elf_Data *data, unsigned type, int index, GElf_Rela *ret)
{
	GElf_Rel plain;
	if (type == SHT_RELA)
		return gelf_getrela(data, index, ret);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*ret = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

/** Whatever a relocation's type, a stub that jumps through its slot goes to its symbol. */
static struct opa_error *read_slots(const struct elf_file *file, const struct elf_section *section,
				    struct intern *slots)
{
	Elf_Scn *symbols = elf_getscn(file->elf, section->header.sh_link);
	Elf_Data *relocations = elf_getdata(section->handle, NULL);
	GElf_Shdr symbols_header;
	if (!symbols || !relocations || !gelf_getshdr(symbols, &symbols_header))
		return NULL;

	GElf_Rela relocation;
	for (int i = 0; read_relocation(relocations, section->header.sh_type, i, &relocation);
	     i++) {
		GElf_Sym target;
		if (!GELF_R_SYM(relocation.r_info) ||
		    !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation.r_info),
				 &target) ||
		    GELF_ST_TYPE(target.st_info) == STT_OBJECT)
			continue;
		struct slot slot = { relocation.r_offset,
				     elf_string_at(file, symbols_header.sh_link, target.st_name) };
		uint32_t index;
		if (slot.name && *slot.name)
			TRY(intern_add(slots, &slot, &index));
	}
	return NULL;
}

static struct opa_error *add_stub(struct symbol_table *table, uint64_t start, uint64_t size,
				  struct opa_bytes name)
{
	struct symbol symbol = { .start = start, .size = size, .source = OPA_SOURCE_STUB };
	symbol.rank = symbol_rank(name, true, true);
	return symbol_table_add(table, symbol, name);
}

static struct opa_error *add_section(const struct elf_file *file, const struct elf_section *section,
				     const struct intern *slots, struct symbol_table *table)
{
	AUTO(arena_deinit) struct arena names = { 0 };
	struct elf_section offsets = { 0 };
	if (!elf_find_section(file, ".got.plt", &offsets) &&
	    !elf_find_section(file, ".got", &offsets))
		offsets.header.sh_addr = 0;
	uint64_t address = section->header.sh_addr, end = address + section->header.sh_size;
	uint64_t unnamed_from = address;
	for (struct cursor code = elf_section_at(file, section, address);
	     slots->count && code.left;) {
		struct plt_stub stub =
			plt_decode(file->header.e_machine, code, address, offsets.header.sh_addr);
		const struct slot *slot = intern_row(slots, intern_find(slots, &stub.slot));
		stub.size = MIN(stub.size, code.left);
		if (slot->name && unnamed_from < address)
			TRY(add_stub(table, unnamed_from, address - unnamed_from,
				     bytes_of(section->name)));
		if (slot->name) {
			struct opa_bytes name;
			TRY(arena_format(&names, &name, "%s@plt", slot->name));
			TRY(add_stub(table, address, stub.size, name));
			unnamed_from = address + stub.size;
		}
		cursor_skip(&code, stub.size);
		address += stub.size;
	}
	return unnamed_from < end
		       ? add_stub(table, unnamed_from, end - unnamed_from, bytes_of(section->name))
		       : NULL;
}

struct opa_error *elf_add_plt_stubs(const struct elf_file *file, struct symbol_table *table)
{
	AUTO(intern_deinit) struct intern slots = INTERN_OF(struct slot, address);
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);)
		if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
		    section.header.sh_flags & SHF_ALLOC)
			TRY(read_slots(file, &section, &slots));

	for (struct elf_section section = { 0 }; elf_next_section(file, &section);)
		if (elf_section_is_plt(&section))
			TRY(add_section(file, &section, &slots, table));
	return NULL;
}
