#include "symbols/elf/pe_header.h"

#include "symbols/elf/elf_file.h"

#include <sys/param.h>

enum {
	HEADER_POINTER = 0x3c,
	SECTION_HEADER_SIZE = 40,
	/** Windows loads no image that has more. */
	MAX_SECTIONS = 96,
	MAGIC_OF_64_BITS = 0x20b,
};

int open_pe_file(const char *path, struct stat *status)
{
	char magic[2];
	AUTO_CLOSE int fd = open_regular_file(path, status);
	bool is_pe = fd >= 0 && pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
		     bytes_are(bytes_at(magic, sizeof(magic)), "MZ");
	return is_pe ? take_fd(&fd) : -1;
}

static uint16_t elf_machine(uint16_t machine)
{
	switch (machine) {
	case 0x14c:
		return EM_386;
	case 0x1c4:
		return EM_ARM;
	case 0x8664:
		return EM_X86_64;
	case 0xaa64:
		return EM_AARCH64;
	default:
		return EM_NONE;
	}
}

static struct cursor cursor_at(struct opa_bytes bytes, uint64_t offset)
{
	struct cursor cursor = cursor_over(bytes, false);
	cursor_skip(&cursor, offset);
	return cursor;
}

bool pe_read_header(struct opa_bytes content, struct pe_header *ret)
{
	struct cursor pointer = cursor_at(content, HEADER_POINTER);
	struct cursor header = cursor_at(content, cursor_u32(&pointer));
	if (!bytes_start_with(content, "MZ") ||
	    !bytes_equal(cursor_bytes(&header, 4), bytes_at("PE\0", 4)))
		return false;
	*ret = (struct pe_header){ content, .machine = elf_machine(cursor_u16(&header)) };
	uint16_t section_count = cursor_u16(&header);
	cursor_array(&header, 3, sizeof(uint32_t));
	uint16_t optional_size = cursor_u16(&header);
	cursor_u16(&header);
	struct opa_bytes optional = cursor_bytes(&header, optional_size);
	ret->sections = cursor_over(
		cursor_array(&header, MIN(section_count, MAX_SECTIONS), SECTION_HEADER_SIZE),
		false);

	struct cursor magic = cursor_at(optional, 0);
	bool is_wide = cursor_u16(&magic) == MAGIC_OF_64_BITS;
	struct cursor base = cursor_at(optional, is_wide ? 24 : 28);
	ret->word_bits = is_wide ? 64 : 32;
	ret->base = cursor_word(&base, ret->word_bits);
	ret->directories = cursor_at(optional, is_wide ? 112 : 96);
	return !header.overrun;
}

bool pe_find_section(const struct pe_header *header, uint64_t address, struct pe_section *ret)
{
	for (struct cursor sections = header->sections; sections.left;) {
		// After the name and the size in memory.
		struct cursor fields = cursor_at(cursor_bytes(&sections, SECTION_HEADER_SIZE), 12);
		ret->address = cursor_u32(&fields);
		ret->size = cursor_u32(&fields);
		ret->offset = cursor_u32(&fields);
		if (address - ret->address < ret->size)
			return true;
	}
	return false;
}

struct cursor pe_loaded_at(const struct pe_header *header, uint32_t address)
{
	struct pe_section section;
	if (!pe_find_section(header, address, &section))
		return cursor_at(bytes_of(NULL), 0);
	struct cursor bytes = cursor_at(header->content, section.offset);
	return cursor_at(cursor_bytes(&bytes, MIN(section.size, bytes.left)),
			 address - section.address);
}

struct cursor pe_directory(const struct pe_header *header, enum pe_directory directory)
{
	struct cursor entry = header->directories;
	cursor_array(&entry, directory, 2 * sizeof(uint32_t));
	struct cursor bytes = pe_loaded_at(header, cursor_u32(&entry));
	return cursor_at(cursor_bytes(&bytes, cursor_u32(&entry)), 0);
}
