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

/** A slot with no symbol gets what a resolver returns, and that has the function's name. */
static const char *resolved_name(const struct elf_file *file, const struct symbol_table *resolvers,
				 const GElf_Rela *relocation)
{
	uint64_t address = (uint64_t)relocation->r_addend;
	for (size_t i = 0; !address && resolvers->symbols.count && i < file->loads.count; i++) {
		const struct opa_load *load = &file->loads.items[i];
		uint64_t distance = relocation->r_offset - load->address;
		char word[sizeof(uint64_t)];
		if (distance >= load->size)
			continue;
		size_t size = elf_file_read(file, load->offset + distance, word, sizeof(word));
		struct cursor slot =
			cursor_over(bytes_at(word, size), elf_file_is_big_endian(file));
		address = cursor_word(&slot, elf_file_word_bits(file));
	}
	const struct symbol *resolver = symbol_table_find(resolvers, address);
	return resolver ? resolver->name : NULL;
}

static const char *symbol_name(const struct elf_file *file, Elf_Scn *symbols, uint64_t number)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	if (!gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), (int)number, &symbol) ||
	    GELF_ST_TYPE(symbol.st_info) == STT_OBJECT)
		return NULL;
	return elf_string_at(file, header.sh_link, symbol.st_name);
}

/** Whatever a relocation's type, a stub that jumps through its slot goes to its symbol. */
static struct opa_error *read_slots(const struct elf_file *file, const struct elf_section *section,
				    const struct symbol_table *resolvers, struct intern *slots)
{
	Elf_Scn *symbols = elf_getscn(file->elf, section->header.sh_link);
	Elf_Data *relocations = elf_getdata(section->handle, NULL);
	GElf_Rela relocation;
	for (int i = 0; read_relocation(relocations, section->header.sh_type, i, &relocation);
	     i++) {
		uint64_t number = GELF_R_SYM(relocation.r_info);
		struct slot slot = { relocation.r_offset,
				     number ? symbol_name(file, symbols, number)
					    : resolved_name(file, resolvers, &relocation) };
		uint32_t index;
		if (slot.name && *slot.name)
			TRY(intern_add(slots, &slot, &index));
	}
	return NULL;
}

/** For code that is no known stub. */
static struct opa_error *add_section_name(struct symbol_table *table, uint64_t start, uint64_t end,
					  const struct elf_section *section)
{
	struct symbol symbol = { start, end - start, .source = OPA_SOURCE_STUB,
				 .rank = RANK_SECTION };
	return start < end ? symbol_table_add(table, symbol, bytes_of(section->name)) : NULL;
}

struct opa_error *add_plt_stub(struct symbol_table *table, uint64_t start, uint64_t size,
			       struct opa_bytes target)
{
	AUTO(arena_deinit) struct arena scratch = { 0 };
	struct opa_bytes name;
	TRY(arena_format(&scratch, &name, "%.*s@plt", BYTES_FORMAT(target)));
	struct symbol symbol = { start, size, .source = OPA_SOURCE_STUB, .rank = RANK_STUB };
	return symbol_table_add(table, symbol, name);
}

struct opa_bytes plt_symbol_target(const struct elf_file *file, const char *name)
{
	// mold's.
	const char *dollar = strrchr(name, '$');
	if (dollar && (strcmp(dollar, "$plt") == 0 || strcmp(dollar, "$pltgot") == 0))
		return bytes_at(name, (size_t)(dollar - name));
	if (file->header.e_machine != EM_PPC && file->header.e_machine != EM_PPC64)
		return bytes_of(NULL);
	// The others', as in 0000001b.plt_call.puts@@GLIBC_2.17.
	static const char *const marks[] = { ".plt_call.", ".plt_call32.", ".plt_pic32.",
					     "__plt_pcrel_", "__plt_" };
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		const char *target = strstr(name, marks[i]);
		if (!target || (marks[i][0] == '_' && target != name))
			continue;
		target += strlen(marks[i]);
		return bytes_at(target, strcspn(target, "@+"));
	}
	return bytes_of(NULL);
}

/** What i386 code keeps in %ebx. mold, whose PLT alone starts by pushing %ecx, takes .got. */
static uint64_t find_offset_table(const struct elf_file *file)
{
	struct elf_section section;
	struct opa_bytes code = bytes_of(NULL);
	if (elf_find_section(file, ".plt", &section)) {
		struct cursor cursor = elf_section_at(file, &section, section.header.sh_addr);
		code = cursor_rest(&cursor);
	}
	bool is_molds =
		bytes_start_with(code, "\xf3\x0f\x1e\xfb\x51") || bytes_start_with(code, "\x51");
	bool found = (!is_molds && elf_find_section(file, ".got.plt", &section)) ||
		     elf_find_section(file, ".got", &section);
	return found ? section.header.sh_addr : 0;
}

static struct opa_error *add_section(const struct elf_file *file, const struct elf_section *section,
				     const struct intern *slots, struct symbol_table *table)
{
	uint64_t offset_table = find_offset_table(file);
	uint64_t address = section->header.sh_addr, end = address + section->header.sh_size;
	uint64_t unnamed_from = address;
	for (struct cursor code = elf_section_at(file, section, address);
	     slots->count && code.left;) {
		struct plt_stub stub =
			plt_decode(file->header.e_machine, code, address, offset_table);
		const struct slot *slot = intern_row(slots, intern_find(slots, &stub.slot));
		stub.size = MIN(stub.size, code.left);
		if (slot->name) {
			TRY(add_section_name(table, unnamed_from, address, section));
			TRY(add_plt_stub(table, address, stub.size, bytes_of(slot->name)));
			unnamed_from = address + stub.size;
		}
		cursor_skip(&code, stub.size);
		address += stub.size;
	}
	return add_section_name(table, unnamed_from, end, section);
}

struct opa_error *elf_add_plt_stubs(const struct elf_file *file,
				    const struct symbol_table *resolvers,
				    struct symbol_table *table)
{
	AUTO(intern_deinit) struct intern slots = INTERN_OF(struct slot, address);
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);)
		if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
		    section.header.sh_flags & SHF_ALLOC)
			TRY(read_slots(file, &section, resolvers, &slots));

	for (struct elf_section section = { 0 }; elf_next_section(file, &section);)
		if (elf_section_is_plt(&section))
			TRY(add_section(file, &section, &slots, table));
	return NULL;
}
