#include "symbols/elf/made_sections.h"

#include <sys/param.h>

typedef VECTOR(struct elf_section) section_vector;

/** Appends a number in the file's byte order. */
static struct opa_error *put(char_vector *image, const GElf_Ehdr *header, uint64_t value,
			     size_t size)
{
	for (size_t i = 0; i < size; i++) {
		size_t place = header->e_ident[EI_DATA] == ELFDATA2MSB ? size - 1 - i : i;
		TRY(vector_push(image, (char)(value >> 8 * place)));
	}
	return NULL;
}

static size_t word_size(const GElf_Ehdr *header)
{
	return header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

static struct opa_error *put_section(char_vector *image, const GElf_Ehdr *header, GElf_Shdr section)
{
	size_t word = word_size(header);
	const uint64_t fields[][2] = {
		{ section.sh_name, 4 },		{ section.sh_type, 4 },
		{ section.sh_flags, word },	{ section.sh_addr, word },
		{ section.sh_offset, word },	{ section.sh_size, word },
		{ section.sh_link, 4 },		{ section.sh_info, 4 },
		{ section.sh_addralign, word }, { section.sh_entsize, word },
	};
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		TRY(put(image, header, fields[i][0], (size_t)fields[i][1]));
	return NULL;
}

struct opa_error *append_symbol(char_vector *table, const GElf_Ehdr *header, GElf_Sym symbol)
{
	// Each class leaves out one of the two places for the value and the size.
	size_t early = word_size(header) == 4 ? 4 : 0, late = early ? 0 : 8;
	const uint64_t fields[][2] = {
		{ symbol.st_name, 4 },	   { symbol.st_value, early }, { symbol.st_size, early },
		{ symbol.st_info, 1 },	   { symbol.st_other, 1 },     { symbol.st_shndx, 2 },
		{ symbol.st_value, late }, { symbol.st_size, late },
	};
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		TRY(put(table, header, fields[i][0], (size_t)fields[i][1]));
	return NULL;
}

static struct opa_error *put_header(char_vector *bytes, const GElf_Ehdr *header)
{
	size_t word = word_size(header);
	const uint64_t fields[][2] = {
		{ header->e_type, 2 },
		{ header->e_machine, 2 },
		{ header->e_version, 4 },
		{ header->e_entry, word },
		{ header->e_phoff, word },
		{ header->e_shoff, word },
		{ header->e_flags, 4 },
		{ word == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr), 2 },
		{ header->e_phentsize, 2 },
		{ header->e_phnum, 2 },
		{ word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr), 2 },
		{ header->e_shnum, 2 },
		{ header->e_shstrndx, 2 },
	};
	TRY(vector_append(bytes, header->e_ident, EI_NIDENT));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		TRY(put(bytes, header, fields[i][0], (size_t)fields[i][1]));
	return NULL;
}

struct opa_error *append_sections(char_vector *image, GElf_Ehdr header,
				  const struct elf_section *sections, size_t count)
{
	GElf_Shdr names = { .sh_type = SHT_STRTAB,
			    .sh_offset = MAX(image->count, sizeof(Elf64_Ehdr)) };
	TRY(vector_resize(image, (size_t)names.sh_offset + 1));
	for (size_t i = 0; i < count; i++)
		TRY(vector_append(image, sections[i].name, strlen(sections[i].name) + 1));
	names.sh_size = image->count - names.sh_offset;

	header.e_shoff = roundup(image->count, sizeof(uint64_t));
	header.e_shnum = (GElf_Half)(count + 2);
	header.e_shstrndx = (GElf_Half)(count + 1);
	TRY(vector_resize(image, (size_t)header.e_shoff));
	TRY(put_section(image, &header, (GElf_Shdr){ 0 }));
	for (size_t i = 0, name = 1; i < count; name += strlen(sections[i++].name) + 1) {
		GElf_Shdr section = sections[i].header;
		section.sh_name = (GElf_Word)name;
		TRY(put_section(image, &header, section));
	}
	TRY(put_section(image, &header, names));

	AUTO_FREE char_vector start = { 0 };
	TRY(put_header(&start, &header));
	memcpy(image->items, start.items, start.count);
	return NULL;
}

enum {
	MAX_SEGMENTS = 256,
	/** The numbers of the first two sections. */
	DYNAMIC_STRINGS = 1,
	DYNAMIC_SYMBOLS = 2,
};

struct restoring {
	const struct elf_file *file;
	struct opa_bytes image;
	section_vector *sections;
	uint64_t dynamic[DT_NUM]; ///< The values of the standard tags.
	uint64_t gnu_hash;
};

/** The bytes from @p address to the end of its segment. */
static struct cursor loaded_at(const struct restoring *restoring, uint64_t address)
{
	bool big_endian = elf_file_is_big_endian(restoring->file);
	for (size_t i = 0; address && i < restoring->file->loads.count; i++) {
		const struct opa_load *load = &restoring->file->loads.items[i];
		if (address - load->address >= load->size)
			continue;
		struct cursor bytes = cursor_over(restoring->image, big_endian);
		cursor_skip(&bytes, load->offset);
		bytes.left = (size_t)MIN(bytes.left, load->size);
		cursor_skip(&bytes, address - load->address);
		return bytes;
	}
	return cursor_over(bytes_at(restoring->image.data, 0), big_endian);
}

/** Cuts the section to what is in the file. */
static struct opa_error *add_section(struct restoring *restoring, const char *name,
				     GElf_Shdr header)
{
	struct cursor bytes = loaded_at(restoring, header.sh_addr);
	header.sh_offset = (uint64_t)(bytes.next - restoring->image.data);
	header.sh_size = MIN(header.sh_size, bytes.left);
	header.sh_flags |= SHF_ALLOC;
	header.sh_type = header.sh_type ?: SHT_PROGBITS;
	return vector_push(restoring->sections, (struct elf_section){ NULL, header, name });
}

static void read_dynamic_table(struct restoring *restoring, uint64_t address)
{
	unsigned bits = elf_file_word_bits(restoring->file);
	struct cursor entries = loaded_at(restoring, address);
	for (uint64_t tag; (tag = cursor_word(&entries, bits)) != DT_NULL;) {
		uint64_t value = cursor_word(&entries, bits);
		if (tag < DT_NUM)
			restoring->dynamic[tag] = value;
		else if (tag == DT_GNU_HASH)
			restoring->gnu_hash = value;
	}
}

/** Only the hash tables say how many symbols there are. */
static uint64_t count_symbols(const struct restoring *restoring)
{
	struct cursor table =
		loaded_at(restoring, restoring->gnu_hash ?: restoring->dynamic[DT_HASH]);
	uint32_t bucket_count = cursor_u32(&table), first_hashed = cursor_u32(&table);
	if (!restoring->gnu_hash)
		return first_hashed;
	uint32_t filter_words = cursor_u32(&table), last = 0;
	cursor_u32(&table);
	cursor_array(&table, filter_words, elf_file_word_bits(restoring->file) / 8);
	for (; bucket_count && table.left; bucket_count--) {
		uint32_t first = cursor_u32(&table);
		last = MAX(last, first);
	}
	if (last < first_hashed)
		return first_hashed;
	// The last symbol of a bucket has the lowest bit of its hash set.
	cursor_array(&table, last - first_hashed, sizeof(uint32_t));
	while (table.left && !(cursor_u32(&table) & 1))
		last++;
	return (uint64_t)last + 1;
}

static struct opa_error *add_dynamic_sections(struct restoring *restoring)
{
	const uint64_t *dynamic = restoring->dynamic;
	size_t symbol_size = gelf_fsize(restoring->file->elf, ELF_T_SYM, 1, EV_CURRENT);
	TRY(add_section(restoring, ".dynstr",
			(GElf_Shdr){ .sh_type = SHT_STRTAB,
				     .sh_addr = dynamic[DT_STRTAB],
				     .sh_size = dynamic[DT_STRSZ] }));
	TRY(add_section(restoring, ".dynsym",
			(GElf_Shdr){ .sh_type = SHT_DYNSYM,
				     .sh_addr = dynamic[DT_SYMTAB],
				     .sh_size = count_symbols(restoring) * symbol_size,
				     .sh_link = DYNAMIC_STRINGS }));
	return add_section(restoring, ".rela.dyn",
			   (GElf_Shdr){ .sh_type = SHT_RELA,
					.sh_addr = dynamic[DT_RELA],
					.sh_size = dynamic[DT_RELASZ],
					.sh_link = DYNAMIC_SYMBOLS });
}

static struct opa_error *add_frame_tables(struct restoring *restoring, const GElf_Phdr *index)
{
	// Version 1, and then the table's address in 32 bits, counted from that field.
	struct cursor header = loaded_at(restoring, index->p_vaddr);
	if (!bytes_start_with(cursor_bytes(&header, 4), "\x01\x1b"))
		return NULL;
	uint64_t frames = index->p_vaddr + 4 + (uint64_t)(int32_t)cursor_u32(&header);
	TRY(add_section(restoring, ".eh_frame_hdr",
			(GElf_Shdr){ .sh_addr = index->p_vaddr, .sh_size = index->p_filesz }));
	return add_section(restoring, ".eh_frame",
			   (GElf_Shdr){ .sh_addr = frames, .sh_size = UINT64_MAX });
}

static struct opa_error *add_segment(struct restoring *restoring, const GElf_Phdr *segment)
{
	GElf_Shdr header = { .sh_addr = segment->p_vaddr, .sh_size = segment->p_filesz };
	if (segment->p_type == PT_GNU_EH_FRAME)
		return add_frame_tables(restoring, segment);
	if (segment->p_type == PT_ARM_EXIDX && restoring->file->header.e_machine == EM_ARM) {
		header.sh_type = SHT_ARM_EXIDX;
		return add_section(restoring, ".ARM.exidx", header);
	}
	if (segment->p_type != PT_LOAD)
		return NULL;
	// Address 0 stands for none, and holds only the file's header.
	if (!header.sh_addr) {
		header.sh_addr = sizeof(Elf64_Ehdr);
		header.sh_size -= MIN(header.sh_size, header.sh_addr);
	}
	header.sh_flags = (segment->p_flags & PF_X ? SHF_EXECINSTR : 0) |
			  (segment->p_flags & PF_W ? SHF_WRITE : 0);
	return add_section(restoring, ".segment", header);
}

struct opa_error *restore_sections(const struct elf_file *file, char_vector *ret)
{
	TRY(vector_resize(ret, (size_t)file->status.st_size));
	ret->count = elf_file_read(file, 0, ret->items, ret->count);
	AUTO_FREE section_vector sections = { 0 };
	struct restoring restoring = { file, bytes_at(ret->items, ret->count),
				       .sections = &sections };
	GElf_Phdr segment;
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_DYNAMIC)
			read_dynamic_table(&restoring, segment.p_vaddr);
	TRY(add_dynamic_sections(&restoring));
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++)
		TRY(add_segment(&restoring, &segment));
	return append_sections(ret, file->header, sections.items, sections.count);
}
