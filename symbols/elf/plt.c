#include "common/intern.h"
#include "symbols/elf/elf_symbols.h"

/** A slot of the global offset table, and the function that the loader puts there. */
struct slot {
	uint64_t address;
	const char *name;
};

static struct opa_error *read_slots(const struct elf_file *file, const struct elf_section *section,
				    struct intern *slots)
{
	Elf_Scn *symbols = elf_getscn(file->elf, section->header.sh_link);
	Elf_Data *relocations = elf_getdata(section->handle, NULL);
	GElf_Shdr symbols_header;
	if (!symbols || !relocations || !gelf_getshdr(symbols, &symbols_header))
		return NULL;

	GElf_Rela relocation;
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		GElf_Sym target;
		if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
		    !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation.r_info),
				 &target))
			continue;
		struct slot slot = { relocation.r_offset,
				     elf_strptr(file->elf, symbols_header.sh_link,
						target.st_name) };
		uint32_t index;
		if (slot.name && *slot.name)
			TRY(intern_add(slots, &slot, &index));
	}
	return NULL;
}

/** The slot that an x86-64 stub jumps through, or 0. Stubs need not be in the slots' order. */
static uint64_t slot_of_stub(struct opa_bytes stub, uint64_t address)
{
	static const char *const openings[] = {
		"\xff\x25",			// jmp *slot(%rip)
		"\xf2\xff\x25",			// bnd jmp
		"\xf3\x0f\x1e\xfa\xff\x25",	// endbr64; jmp
		"\xf3\x0f\x1e\xfa\xf2\xff\x25", // endbr64; bnd jmp
	};
	for (size_t i = 0; i < ARRAY_SIZE(openings); i++) {
		if (!bytes_start_with(stub, openings[i]))
			continue;
		struct cursor code = cursor_over(stub, false);
		cursor_skip(&code, strlen(openings[i]));
		int32_t distance = (int32_t)cursor_u32(&code);
		return code.overrun ? 0 : address + (stub.size - code.left) + (uint64_t)distance;
	}
	return 0;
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
	uint64_t address = section->header.sh_addr, end = address + section->header.sh_size;
	uint64_t unnamed_from = address, size = section->header.sh_entsize == 8 ? 8 : 16;
	for (struct cursor code = elf_section_at(file, section, address); slots->count && code.left;
	     address += size) {
		struct slot key = { .address = slot_of_stub(cursor_bytes(&code, size), address) };
		const struct slot *slot = intern_row(slots, intern_find(slots, &key));
		if (!slot->name)
			continue;
		if (unnamed_from < address)
			TRY(add_stub(table, unnamed_from, address - unnamed_from,
				     bytes_of(section->name)));
		struct opa_bytes name;
		TRY(arena_format(&names, &name, "%s@plt", slot->name));
		TRY(add_stub(table, address, size, name));
		unnamed_from = address + size;
	}
	return unnamed_from < end
		       ? add_stub(table, unnamed_from, end - unnamed_from, bytes_of(section->name))
		       : NULL;
}

struct opa_error *elf_add_plt_stubs(const struct elf_file *file, struct symbol_table *table)
{
	AUTO(intern_deinit) struct intern slots = INTERN_OF(struct slot, address);
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);)
		if (file->header.e_machine == EM_X86_64 && section.header.sh_type == SHT_RELA &&
		    section.header.sh_flags & SHF_ALLOC)
			TRY(read_slots(file, &section, &slots));

	for (struct elf_section section = { 0 }; elf_next_section(file, &section);)
		if (elf_section_is_plt(&section))
			TRY(add_section(file, &section, &slots, table));
	return NULL;
}
