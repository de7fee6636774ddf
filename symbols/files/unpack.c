#include "symbols/files/unpack.h"

#include "common/output.h"

#include <elfutils/libdwelf.h>
#include <elfutils/version.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <zstd.h>

enum {
	/** ELFCOMPRESS_ZSTD, which older C libraries lack. */
	SECTION_IN_ZSTD = 2,
	/** Debug information shrinks about five times; a stated size far past that is damage. */
	MAX_ZSTD_RATIO = 1000,
	MAX_CUT_ABBREVIATIONS = 8,
};

struct opa_error *memory_file_create(struct opa_bytes bytes, int *ret)
{
	AUTO_CLOSE int fd = memfd_create("elf", MFD_CLOEXEC);
	// Linux 3.10 has no such files.
	if (fd < 0)
		TRY(temporary_file_create(&fd));
	TRY(write_fully(fd, "a file in memory", bytes));
	*ret = take_fd(&fd);
	return NULL;
}

static struct opa_error *unpack(int fd, struct elf_file **ret)
{
	elf_version(EV_CURRENT);
	Elf *elf = dwelf_elf_begin(fd);
	size_t size = 0;
	const char *image = elf_rawfile(elf, &size);
	struct opa_error *error = image ? elf_file_from_memory(bytes_at(image, size), ret) : NULL;
	elf_end(elf);
	return error;
}

struct opa_error *unpack_open(const char *path, struct elf_file **ret)
{
	TRY(elf_file_open(path, ret));
	struct stat status;
	if (*ret || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return fd < 0 ? NULL : unpack(fd, ret);
}

struct opa_error *unpack_mini_debug_info(const struct elf_file *binary, struct elf_file **ret)
{
	*ret = NULL;
	struct elf_section section;
	if (!elf_find_section(binary, ".gnu_debugdata", &section))
		return NULL;
	struct cursor packed = elf_section_at(binary, &section, section.header.sh_addr);
	AUTO_CLOSE int fd = -1;
	TRY(memory_file_create(cursor_rest(&packed), &fd));
	return unpack(fd, ret);
}

static void replace_section(const struct elf_section *section, void *plain, size_t size)
{
	Elf_Data *views[] = { elf_getdata(section->handle, NULL),
			      elf_rawdata(section->handle, NULL) };
	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		*views[i] = (Elf_Data){ .d_buf = plain,
					.d_type = ELF_T_BYTE,
					.d_version = EV_CURRENT,
					.d_size = size,
					.d_align = 1 };
}

struct opa_error *unpack_cut_abbreviations(const struct elf_file *file, struct arena *arena)
{
	struct elf_section section;
	if (!elf_find_section(file, ".debug_abbrev", &section) ||
	    section.header.sh_size > MAX_CUT_ABBREVIATIONS ||
	    section.header.sh_flags & SHF_COMPRESSED)
		return NULL;
	struct cursor cut = elf_section_at(file, &section, section.header.sh_addr);
	if (!cut.left)
		return NULL;
	struct opa_bytes whole;
	TRY(arena_copy(arena, cursor_rest(&cut), &whole));
	replace_section(&section, (char *)whole.data, whole.size + 1);
	return NULL;
}

struct opa_error *unpack_zstd_sections(const struct elf_file *file, struct arena *arena)
{
	for (struct elf_section section = { 0 };
	     !_ELFUTILS_PREREQ(0, 189) && elf_next_section(file, &section);) {
		GElf_Chdr header;
		if (!gelf_getchdr(section.handle, &header) || header.ch_type != SECTION_IN_ZSTD ||
		    header.ch_size / MAX_ZSTD_RATIO > section.header.sh_size)
			continue;
		struct cursor packed = elf_section_at(file, &section, section.header.sh_addr);
		cursor_skip(&packed, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
		size_t size = (size_t)header.ch_size;
		void *plain = arena_allocate(arena, size);
		if (!plain)
			return error_no_memory();
		if (ZSTD_decompress(plain, size, packed.next, packed.left) != size)
			continue;
		replace_section(&section, plain, size);
		section.header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
		gelf_update_shdr(section.handle, &section.header);
	}
	return NULL;
}
