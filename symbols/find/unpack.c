#include "symbols/find/unpack.h"

#include "common/decompress.h"
#include "common/output.h"

#include <elfutils/version.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <zstd.h>

enum {
	/** ELFCOMPRESS_ZSTD, which older C libraries lack. */
	SECTION_IN_ZSTD = 2,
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

/** Leaves @p ret as it is if @p packed is unreadable, damaged or not compressed. */
static struct opa_error *unpack(struct input *packed, struct notices *notices,
				struct elf_file **ret)
{
	struct opa_bytes bytes;
	AUTO_ERROR struct opa_error *error = input_peek(packed, COMPRESSION_MAGIC_SIZE, &bytes);
	if (error || !compression_of(bytes))
		return error && error->kind != OPA_ERROR_SYSTEM ? TAKE(error) : NULL;
	AUTO(decompressor_guard) struct decompressor *decompressor = NULL;
	TRY(decompressor_create(packed, compression_of(bytes), ELF_INFLATION, &decompressor));
	struct input *plain = decompressor_output(decompressor);
	error = input_peek(plain, SIZE_MAX, &bytes);
	if (error && error->kind == OPA_ERROR_LIMIT)
		return notices_warn(notices, "%s gives no names: %s", packed->name, error->message);
	return error || plain->fault ? TAKE(error) : elf_file_from_memory(bytes, ret);
}

struct opa_error *unpack_open(const char *path, struct notices *notices, struct elf_file **ret)
{
	TRY(elf_file_open(path, ret));
	struct stat status;
	if (*ret || stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return NULL;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	AUTO(input_deinit) struct input input = input_from(fd, path);
	return unpack(&input, notices, ret);
}

struct opa_error *unpack_mini_debug_info(const struct elf_file *binary, const char *name,
					 struct notices *notices, struct elf_file **ret)
{
	*ret = NULL;
	struct elf_section section;
	if (!elf_find_section(binary, ".gnu_debugdata", &section))
		return NULL;
	AUTO(arena_deinit) struct arena scratch = { 0 };
	struct opa_bytes title;
	TRY(arena_format(&scratch, &title, "the MiniDebugInfo of %s", name));
	struct cursor packed = elf_section_at(binary, &section, section.header.sh_addr);
	AUTO(input_deinit) struct input input = { .fd = -1, .name = title.data, .ended = true };
	TRY(vector_append(&input.buffer, packed.next, packed.left));
	return unpack(&input, notices, ret);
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
	elf_replace_section(&section, bytes_at(whole.data, whole.size + 1));
	return NULL;
}

struct opa_error *unpack_zstd_sections(const struct elf_file *file, struct arena *arena)
{
	for (struct elf_section section = { 0 };
	     !_ELFUTILS_PREREQ(0, 189) && elf_next_section(file, &section);) {
		GElf_Chdr header;
		if (!gelf_getchdr(section.handle, &header) || header.ch_type != SECTION_IN_ZSTD)
			continue;
		struct cursor packed = elf_section_at(file, &section, section.header.sh_addr);
		cursor_skip(&packed, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
		size_t size = (size_t)header.ch_size;
		void *plain = arena_allocate(arena, size);
		if (!plain)
			return error_no_memory();
		if (ZSTD_decompress(plain, size, packed.next, packed.left) != size)
			continue;
		elf_replace_section(&section, bytes_at(plain, size));
		section.header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
		gelf_update_shdr(section.handle, &section.header);
	}
	return NULL;
}
