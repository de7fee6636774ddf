/*
 * A PE image gets ELF headers for the sections and symbols that libbfd finds in it. Its offsets
 * stay as they are, so names, lines and code are then read in the same way as any other file's.
 */
#include "common/intern.h"
#include "symbols/debug/bfd_file.h"
#include "symbols/debug/object_file.h"
#include "symbols/elf/made_sections.h"
#include "symbols/elf/pe_header.h"

#include <sys/param.h>

enum {
	MAX_SECTIONS = 1000,
};

struct function_size {
	uint32_t start; ///< The key.
	uint32_t size;
};

struct conversion {
	struct object_file object;
	struct pe_header pe;
	GElf_Ehdr header;
	VECTOR(struct elf_section) sections;
	char_vector symbols;
	char_vector names;
	struct intern sizes;
};

static void conversion_deinit(struct conversion *conversion)
{
	object_file_deinit(&conversion->object);
	free(conversion->sections.items);
	free(conversion->symbols.items);
	free(conversion->names.items);
	intern_deinit(&conversion->sizes);
}

static GElf_Ehdr header_for(const struct pe_header *pe)
{
	return (GElf_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
			     pe->word_bits == 64 ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = pe->machine,
		.e_version = EV_CURRENT,
	};
}

static struct opa_error *list_sections(struct conversion *conversion)
{
	size_t size = conversion->object.content.size;
	for (const asection *section = conversion->object.handle->sections;
	     section && conversion->sections.count < MAX_SECTIONS; section = section->next) {
		bool is_stored = section->flags & SEC_HAS_CONTENTS &&
				 (uint64_t)section->filepos <= size &&
				 section->size <= size - (uint64_t)section->filepos;
		bool is_loaded = !bytes_start_with(bytes_of(section->name), ".debug");
		GElf_Shdr header = {
			.sh_type = is_stored ? SHT_PROGBITS : SHT_NOBITS,
			.sh_flags = (is_loaded ? SHF_ALLOC : 0) |
				    (section->flags & SEC_CODE ? SHF_EXECINSTR : 0),
			.sh_addr = is_loaded ? section->vma : 0,
			.sh_offset = (uint64_t)section->filepos,
			.sh_size = section->size,
		};
		TRY(vector_push(&conversion->sections,
				(struct elf_section){ NULL, header, section->name }));
	}
	return NULL;
}

/** On x86-64, the table for exceptions has the bounds of each function that has a frame. */
static struct opa_error *read_sizes(struct conversion *conversion)
{
	struct cursor rows = pe_directory(&conversion->pe, PE_EXCEPTIONS);
	while (conversion->pe.machine == EM_X86_64 && rows.left) {
		uint32_t start = cursor_u32(&rows), end = cursor_u32(&rows), index;
		cursor_u32(&rows);
		if (end > start)
			TRY(intern_add(&conversion->sizes,
				       &(struct function_size){ start, end - start }, &index));
	}
	return NULL;
}

static struct opa_error *add_function(struct conversion *conversion, struct opa_bytes name,
				      unsigned binding, uint64_t address, uint64_t size)
{
	// Any number of symbols can share one long name.
	if (conversion->names.count > inflation_most(&ELF_INFLATION, conversion->pe.content.size))
		return NULL;
	GElf_Sym symbol = {
		.st_name = (GElf_Word)conversion->names.count,
		.st_info = GELF_ST_INFO(binding, STT_FUNC),
		// Only a module's symbols are placed by their sections.
		.st_shndx = 1,
		.st_value = address,
		.st_size = size,
	};
	TRY(vector_append(&conversion->names, name.data, name.size));
	TRY(vector_push(&conversion->names, '\0'));
	return append_symbol(&conversion->symbols, &conversion->header, symbol);
}

static struct opa_error *add_symbols(struct conversion *conversion)
{
	char prefix = bfd_get_symbol_leading_char(conversion->object.handle);
	for (size_t i = 0; i < conversion->object.symbols.count; i++) {
		const asymbol *symbol = conversion->object.symbols.items[i];
		const char *name = symbol->name + (prefix && symbol->name[0] == prefix);
		if (symbol->section->flags & SEC_CODE && name[0] != '.' &&
		    !(symbol->flags & (BSF_SECTION_SYM | BSF_FILE)))
			TRY(add_function(conversion, bytes_of(name),
					 symbol->flags & BSF_GLOBAL ? STB_GLOBAL : STB_LOCAL,
					 bfd_asymbol_value(symbol), 0));
	}
	return NULL;
}

/** All the names that a stripped library has. libbfd does not list them. */
static struct opa_error *add_exports(struct conversion *conversion)
{
	const struct pe_header *pe = &conversion->pe;
	struct cursor table = pe_directory(pe, PE_EXPORTS);
	cursor_array(&table, 6, sizeof(uint32_t));
	uint32_t count = cursor_u32(&table);
	struct cursor addresses = pe_loaded_at(pe, cursor_u32(&table));
	struct cursor names = pe_loaded_at(pe, cursor_u32(&table));
	struct cursor numbers = pe_loaded_at(pe, cursor_u32(&table));
	for (; count && names.left; count--) {
		struct cursor name = pe_loaded_at(pe, cursor_u32(&names)), address = addresses;
		cursor_array(&address, cursor_u16(&numbers), sizeof(uint32_t));
		uint32_t start = cursor_u32(&address);
		const struct function_size *known =
			intern_row(&conversion->sizes, intern_find(&conversion->sizes, &start));
		TRY(add_function(conversion, cursor_until(&name, '\0'), STB_GLOBAL,
				 pe->base + start, known ? known->size : 0));
	}
	return NULL;
}

static struct opa_error *append_table(struct conversion *conversion, char_vector *image,
				      const char_vector *table, struct elf_section section)
{
	TRY(vector_resize(image, roundup(image->count, sizeof(uint64_t))));
	section.header.sh_offset = image->count;
	section.header.sh_size = table->count;
	TRY(vector_append(image, table->items, table->count));
	return vector_push(&conversion->sections, section);
}

/** perf knows an image by the signature in its CodeView record, which libbfd gives as this. */
static struct opa_error *append_build_id(struct conversion *conversion, char_vector *image)
{
	const struct bfd_build_id *id = conversion->object.handle->build_id;
	if (!id || id->size > UINT8_MAX)
		return NULL;
	const char header[] = { 4, 0, 0, 0, (char)id->size, 0, 0, 0, NT_GNU_BUILD_ID, 0, 0, 0 };
	AUTO_FREE char_vector note = { 0 };
	TRY(vector_append(&note, header, sizeof(header)));
	TRY(vector_append(&note, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)));
	TRY(vector_append(&note, (const char *)id->data, id->size));
	struct elf_section section = { .header.sh_type = SHT_NOTE, .name = ".note.gnu.build-id" };
	return append_table(conversion, image, &note, section);
}

struct opa_error *describe_pe_as_elf(struct opa_bytes content, char_vector *ret)
{
	AUTO(conversion_deinit)
	struct conversion conversion = { .sizes = INTERN_OF(struct function_size, start) };
	if (pe_read_header(content, &conversion.pe))
		TRY(object_file_open(content, false, &conversion.object));
	if (!conversion.object.handle)
		return NULL;
	conversion.header = header_for(&conversion.pe);
	TRY(list_sections(&conversion));
	TRY(add_symbols(&conversion));
	bool is_stripped = !conversion.symbols.count;
	if (is_stripped) {
		TRY(read_sizes(&conversion));
		TRY(add_exports(&conversion));
	}

	struct elf_section names = { .header.sh_type = SHT_STRTAB, .name = ".strtab" };
	struct elf_section symbols = {
		.header.sh_type = is_stripped ? SHT_DYNSYM : SHT_SYMTAB,
		.header.sh_link = (GElf_Word)conversion.sections.count + 1,
		.name = is_stripped ? ".dynsym" : ".symtab",
	};
	TRY(vector_append(ret, content.data, content.size));
	TRY(append_table(&conversion, ret, &conversion.names, names));
	TRY(append_table(&conversion, ret, &conversion.symbols, symbols));
	TRY(append_build_id(&conversion, ret));
	return append_sections(ret, conversion.header, conversion.sections.items,
			       conversion.sections.count);
}
