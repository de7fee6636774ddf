#include "symbols/elf/elf_symbols.h"

/** A symbol table being read. */
struct reading {
	const struct elf_file *file;
	struct symbol_table *table;
	enum opa_symbol_source source;
	Elf_Scn *text;
	range_vector code;		///< The executable sections.
	struct elf_section descriptors; ///< ppc64 ELFv1's .opd, if its handle is set.
};

static void reading_deinit(struct reading *reading)
{
	free(reading->code.items);
}

/** Assembler labels, and the markers ($a, $t, $d, $x and so on) between code and data. */
static bool is_marker(const struct elf_file *file, const char *name)
{
	unsigned machine = file->header.e_machine;
	if (name[0] == '$' && name[1] && strchr("atdx", name[1]))
		return machine == EM_RISCV || ((machine == EM_ARM || machine == EM_AARCH64) &&
					       (!name[2] || name[2] == '.'));
	return !name[0] || strncmp(name, ".L", 2) == 0;
}

static uint64_t entry_address(const struct reading *reading, const GElf_Sym *entry)
{
	if (GELF_ST_TYPE(entry->st_info) == STT_NOTYPE)
		return entry->st_value;
	if (reading->file->header.e_machine == EM_ARM)
		return entry->st_value & ~UINT64_C(1);
	if (reading->descriptors.handle &&
	    entry->st_shndx == elf_ndxscn(reading->descriptors.handle)) {
		struct cursor descriptor =
			elf_section_at(reading->file, &reading->descriptors, entry->st_value);
		return cursor_u64(&descriptor);
	}
	return entry->st_value;
}

/**
 * In a module or a JIT's object, values count from their sections. A module's sections all start
 * at 0, and only .text is known to start where the module was loaded.
 */
static bool relocate(const struct reading *reading, const GElf_Sym *entry, uint64_t *address)
{
	if (reading->file->header.e_type != ET_REL)
		return true;
	GElf_Shdr header;
	Elf_Scn *section = elf_getscn(reading->file->elf, entry->st_shndx);
	if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
		return false;
	*address += header.sh_addr;
	return header.sh_addr || section == reading->text;
}

static struct opa_error *add_entry(const struct reading *reading, const GElf_Sym *entry,
				   const char *name)
{
	unsigned type = GELF_ST_TYPE(entry->st_info), binding = GELF_ST_BIND(entry->st_info);
	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !name ||
	    entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS ||
	    is_marker(reading->file, name))
		return NULL;
	uint64_t start = entry_address(reading, entry);
	if (!relocate(reading, entry, &start))
		return NULL;
	const struct range *section = ranges_find(&reading->code, 0, start);
	if (!section)
		return NULL;

	struct symbol symbol = {
		.start = start,
		.size = entry->st_size,
		.source = (uint8_t)reading->source,
		.rank = symbol_rank(bytes_of(name), binding == STB_LOCAL, binding == STB_WEAK),
		.open_ended = !entry->st_size,
	};
	// The dynamic table leaves functions out, so the gap after a symbol may be anyone's.
	if (symbol.open_ended)
		symbol.size = reading->source == OPA_SOURCE_DYNSYM
				      ? 1
				      : section->start + section->size - start;
	return symbol_table_add(reading->table, symbol, bytes_of(name));
}

static struct opa_error *add_entries(const struct reading *reading,
				     const struct elf_section *section)
{
	Elf_Data *data = elf_getdata(section->handle, NULL);
	GElf_Sym entry;
	for (int i = 0; data && gelf_getsym(data, i, &entry); i++)
		TRY(add_entry(
			reading, &entry,
			elf_strptr(reading->file->elf, section->header.sh_link, entry.st_name)));
	return NULL;
}

struct opa_error *elf_add_symbols(const struct elf_file *file, struct symbol_table *table)
{
	AUTO(reading_deinit) struct reading reading = { .file = file, .table = table };
	struct elf_section full = { 0 }, dynamic = { 0 };
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);) {
		const GElf_Shdr *header = &section.header;
		if (strcmp(section.name, ".text") == 0)
			reading.text = section.handle;
		if ((header->sh_flags & SHF_EXECINSTR) &&
		    (file->header.e_type != ET_REL || header->sh_addr ||
		     section.handle == reading.text))
			TRY(vector_push(&reading.code, (struct range){ .start = header->sh_addr,
								       .size = header->sh_size }));
		if (header->sh_type == SHT_SYMTAB)
			full = section;
		if (header->sh_type == SHT_DYNSYM)
			dynamic = section;
		if (file->header.e_machine == EM_PPC64 && strcmp(section.name, ".opd") == 0)
			reading.descriptors = section;
	}
	TRY(ranges_flatten(&reading.code));

	reading.source = full.handle ? OPA_SOURCE_SYMTAB : OPA_SOURCE_DYNSYM;
	if (full.handle || dynamic.handle)
		TRY(add_entries(&reading, full.handle ? &full : &dynamic));
	TRY(elf_add_plt_stubs(file, table));
	// Even beside a full table: `strip -x` removes the static functions from it.
	return elf_add_function_bounds(file, table);
}
