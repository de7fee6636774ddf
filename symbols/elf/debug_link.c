#include "symbols/elf/debug_link.h"

#include "common/path.h"
#include "common/text.h"

#include <zlib.h>

struct opa_bytes elf_debug_link(const struct elf_file *file, uint32_t *crc)
{
	struct elf_section section;
	if (!elf_find_section(file, ".gnu_debuglink", &section))
		return bytes_of(NULL);
	struct cursor link = elf_section_at(file, &section, section.header.sh_addr);
	struct opa_bytes name = cursor_until(&link, '\0');
	cursor_skip(&link, 3 - name.size % 4);
	*crc = cursor_u32(&link);
	return link.overrun ? bytes_of(NULL) : bytes_base_name(name);
}

/** DWARF 5 puts this section in both files, and says in it which of the two each is. */
static bool read_debug_sup(const struct elf_file *file, bool of_supplement, struct opa_bytes *path,
			   struct opa_bytes *id)
{
	struct cursor link = elf_debug_section(file, ".debug_sup");
	cursor_u16(&link);
	bool is_supplement = cursor_u8(&link);
	*path = cursor_until(&link, '\0');
	*id = cursor_bytes(&link, cursor_uleb(&link));
	return !link.overrun && is_supplement == of_supplement;
}

bool elf_supplement_link(const struct elf_file *file, struct opa_bytes *path, struct opa_bytes *id)
{
	struct elf_section section;
	if (!elf_find_section(file, ".gnu_debugaltlink", &section))
		return read_debug_sup(file, false, path, id);
	struct cursor link = elf_section_at(file, &section, section.header.sh_addr);
	*path = cursor_until(&link, '\0');
	*id = cursor_rest(&link);
	return true;
}

struct opa_bytes elf_supplement_id(const struct elf_file *supplement)
{
	struct opa_bytes path, id;
	return read_debug_sup(supplement, true, &path, &id) ? id : supplement->build_id;
}

bool elf_crc_is(const struct elf_file *file, uint32_t expected)
{
	if (file->memory)
		return crc32_z(0, (Bytef *)file->memory, (size_t)file->status.st_size) == expected;
	Bytef buffer[1 << 16];
	uLong crc = 0;
	off_t offset = 0;
	for (ssize_t size; (size = pread(file->fd, buffer, sizeof(buffer), offset)) > 0;
	     offset += size)
		crc = crc32_z(crc, buffer, (size_t)size);
	return crc == expected;
}

bool elf_debug_file_fits(const struct elf_file *binary, const struct elf_file *debug)
{
	// Addresses are not compared, since prelinking moves them.
	struct elf_section here, there;
	return binary->with_sections || !elf_find_section(binary, ".text", &here) ||
	       !elf_find_section(debug, ".text", &there) ||
	       here.header.sh_size == there.header.sh_size;
}

struct opa_error *debug_path_by_build_id(struct arena *arena, struct opa_bytes build_id,
					 const char **ret)
{
	const char *id;
	struct opa_bytes path;
	TRY(text_hex(arena, build_id, &id));
	TRY(arena_format(arena, &path, DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2));
	*ret = path.data;
	return NULL;
}

struct opa_error *debug_paths_by_link(struct arena *arena, const char *binary_path,
				      struct opa_bytes link, const char *ret[DEBUG_LINK_PLACES])
{
	static const char *const around_folder[DEBUG_LINK_PLACES][2] = {
		{ "", ".debug/" },
		{ DEBUG_ROOT, "" },
		{ "", "" },
	};
	struct opa_bytes folder = folder_of_path(bytes_of(binary_path)), path;
	for (size_t i = 0; i < DEBUG_LINK_PLACES; i++) {
		TRY(arena_format(arena, &path, "%s%.*s%s%.*s", around_folder[i][0],
				 BYTES_FORMAT(folder), around_folder[i][1], BYTES_FORMAT(link)));
		ret[i] = path.data;
	}
	return NULL;
}

struct opa_error *elf_open_debug_file(const struct elf_file *binary, struct elf_file **ret)
{
	*ret = NULL;
	AUTO(arena_deinit) struct arena arena = { 0 };
	const char *paths[1 + DEBUG_LINK_PLACES] = { 0 };
	if (binary->build_id.size >= 2)
		TRY(debug_path_by_build_id(&arena, binary->build_id, &paths[0]));
	uint32_t crc = 0;
	struct opa_bytes link = elf_debug_link(binary, &crc), descriptor;
	TRY(arena_format(&arena, &descriptor, "/proc/self/fd/%d", binary->fd));
	AUTO_FREE char *real = link.size ? realpath(descriptor.data, NULL) : NULL;
	if (real)
		TRY(debug_paths_by_link(&arena, real, link, &paths[1]));

	for (size_t i = 0; !*ret && i < ARRAY_SIZE(paths); i++) {
		AUTO(elf_file_guard) struct elf_file *file = NULL;
		if (paths[i])
			TRY(elf_file_open(paths[i], &file));
		if (file && elf_debug_file_fits(binary, file) &&
		    (binary->build_id.size ? bytes_equal(file->build_id, binary->build_id)
					   : elf_crc_is(file, crc)))
			*ret = TAKE(file);
	}
	return NULL;
}
