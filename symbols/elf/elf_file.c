#include "symbols/elf/elf_file.h"

#include "symbols/elf/made_sections.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>

enum {
	MAX_NOTES_SIZE = 1 << 20,
	FAR_FROM_MODULE = 1 << 30,
};

struct opa_bytes elf_notes_build_id(struct cursor notes, unsigned alignment)
{
	size_t size = notes.left;
	while (notes.left) {
		uint32_t name_size = cursor_u32(&notes), value_size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		struct opa_bytes name = cursor_bytes(&notes, name_size);
		cursor_skip(&notes, (notes.left - size) % alignment);
		struct opa_bytes value = cursor_bytes(&notes, value_size);
		if (type == NT_GNU_BUILD_ID && bytes_equal(name, bytes_at("GNU", sizeof("GNU"))))
			return value;
		cursor_skip(&notes, (notes.left - size) % alignment);
	}
	return bytes_at(NULL, 0);
}

static void look_for_build_id(struct elf_file *file, uint64_t offset, uint64_t size,
			      uint64_t alignment)
{
	if (file->build_id.size || size > MAX_NOTES_SIZE)
		return;
	Elf_Data *data = elf_getdata_rawchunk(file->elf, (int64_t)offset, (size_t)size, ELF_T_BYTE);
	if (data)
		file->build_id = elf_notes_build_id(cursor_over(bytes_at(data->d_buf, data->d_size),
								elf_file_is_big_endian(file)),
						    alignment == 8 ? 8 : 4);
}

/** Places the code as the kernel does, with .text at 0; and far off, what it keeps elsewhere. */
static struct opa_error *place_module(struct elf_file *file)
{
	AUTO_FREE u64_vector placed_at = { 0 };
	uint64_t next_resident = 0, next_elsewhere = FAR_FROM_MODULE;
	bool past_text = false;
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);) {
		if (!(section.header.sh_flags & SHF_EXECINSTR))
			continue;
		if (section.header.sh_addr)
			return NULL;
		past_text |= strcmp(section.name, ".text") == 0;
		bool is_resident = past_text && !bytes_start_with(bytes_of(section.name), ".init");
		uint64_t *next = is_resident ? &next_resident : &next_elsewhere;
		uint64_t start = roundup(*next, section.header.sh_addralign ?: 1);
		TRY(vector_resize(&placed_at, elf_ndxscn(section.handle)));
		TRY(vector_push(&placed_at, start));
		*next = start + section.header.sh_size;
	}
	return vector_append(&file->placed_at, placed_at.items, placed_at.count);
}

static struct opa_error *read_layout(struct elf_file *file)
{
	if (file->header.e_type == ET_REL && !file->placed_at.count)
		TRY(place_module(file));

	// Sections come first: in a separate debug file, the segments' offsets mean nothing.
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);)
		if (section.header.sh_type == SHT_NOTE)
			look_for_build_id(file, section.header.sh_offset, section.header.sh_size,
					  section.header.sh_addralign);

	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_NOTE)
			look_for_build_id(file, segment.p_offset, segment.p_filesz,
					  segment.p_align);
		if (segment.p_type != PT_LOAD || !segment.p_filesz)
			continue;
		struct opa_load load = {
			.offset = segment.p_offset,
			.executable = (segment.p_flags & PF_X) != 0,
			.address = segment.p_vaddr,
			.size = segment.p_filesz,
		};
		TRY(vector_push(&file->loads, load));
	}
	return NULL;
}

static uint64_t inflated_size(Elf_Scn *section)
{
	GElf_Chdr header;
	return gelf_getchdr(section, &header) ? header.ch_size : 0;
}

/** libelf inflates a table of strings as soon as one is asked for, even a section's name. */
static bool strings_inflate_too_far(const struct elf_file *file)
{
	struct inflation inflation = ELF_INFLATION;
	AUTO_ERROR struct opa_error *excess = NULL;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; !excess && (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB)
			excess = inflation_add(&inflation, inflated_size(section),
					       (uint64_t)file->status.st_size);
	return excess;
}

static void begin_reading(struct elf_file *file)
{
	// A mapped file that is truncated raises SIGBUS; one that is read does not.
	elf_version(EV_CURRENT);
	file->elf = file->memory ? elf_memory(file->memory, (size_t)file->status.st_size)
				 : elf_begin(file->fd, ELF_C_READ, NULL);
}

static struct opa_error *read_layout_again(struct elf_file *file)
{
	file->build_id = bytes_at(NULL, 0);
	file->loads.count = 0;
	return read_layout(file);
}

static struct opa_error *use_restored_sections(struct elf_file *file)
{
	AUTO_FREE char_vector image = { 0 };
	TRY(restore_sections(file, &image));
	elf_end(file->elf);
	file->with_sections = TAKE(image.items);
	file->elf = elf_memory(file->with_sections, image.count);
	return read_layout_again(file);
}

/** Hands @p file over to @p ret if libelf has recognised it. */
static struct opa_error *accept_if_elf(struct elf_file **file, struct elf_file **ret)
{
	begin_reading(*file);
	if (!(*file)->elf || !gelf_getehdr((*file)->elf, &(*file)->header) ||
	    strings_inflate_too_far(*file))
		return NULL;
	TRY(read_layout(*file));
	if ((*file)->loads.count && (*file)->header.e_type != ET_CORE &&
	    !elf_nextscn((*file)->elf, NULL))
		TRY(use_restored_sections(*file));
	*ret = TAKE(*file);
	return NULL;
}

int open_regular_file(const char *path, struct stat *status)
{
	// Merely opening a device can have effects, and the path may change between the two calls.
	if (stat(path, status) != 0 || !S_ISREG(status->st_mode))
		return -1;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return fd >= 0 && fstat(fd, status) == 0 && S_ISREG(status->st_mode) ? take_fd(&fd) : -1;
}

/** Takes over *memory, of @p status's size. */
static struct opa_error *open_memory(char **memory, const struct stat *status,
				     struct elf_file **ret)
{
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	TRY(ALLOCATE(file, 1));
	*file = (struct elf_file){ .fd = -1, .status = *status, .memory = TAKE(*memory) };
	return accept_if_elf(&file, ret);
}

/** libelf cannot start at an offset in a descriptor. */
static struct opa_error *open_member(int fd, struct stat status, const struct zip_member *member,
				     struct elf_file **ret)
{
	char magic[SELFMAG];
	if (!member->size || member->size > SSIZE_MAX ||
	    pread(fd, magic, SELFMAG, (off_t)member->offset) != SELFMAG ||
	    memcmp(magic, ELFMAG, SELFMAG) != 0)
		return NULL;
	AUTO_FREE char *memory = NULL;
	TRY(ALLOCATE(memory, (size_t)member->size));
	status.st_size = pread(fd, memory, (size_t)member->size, (off_t)member->offset);
	return (uint64_t)status.st_size == member->size ? open_memory(&memory, &status, ret) : NULL;
}

static struct opa_error *open_in_zip(const char *path, struct elf_file **ret)
{
	AUTO(arena_deinit) struct arena scratch = { 0 };
	for (const char *at = path; !*ret && (at = strstr(at, ZIP_SEPARATOR));) {
		struct opa_bytes zip_path;
		TRY(arena_copy(&scratch, bytes_at(path, (size_t)(at - path)), &zip_path));
		at += strlen(ZIP_SEPARATOR);
		struct stat status = { 0 };
		struct zip_member member;
		AUTO_CLOSE int fd = open_regular_file(zip_path.data, &status);
		TRY(zip_member_named(fd, bytes_of(at), &scratch, &member));
		TRY(open_member(fd, status, &member, ret));
	}
	return NULL;
}

struct opa_error *elf_file_open(const char *path, struct elf_file **ret)
{
	*ret = NULL;
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	TRY(ALLOCATE(file, 1));
	file->fd = open_regular_file(path, &file->status);
	return file->fd < 0 ? open_in_zip(path, ret) : accept_if_elf(&file, ret);
}

struct opa_error *elf_file_open_mapped(const char *path, uint64_t offset, struct arena *arena,
				       struct zip_member *member, struct elf_file **ret)
{
	*member = (struct zip_member){ 0 };
	TRY(elf_file_open(path, ret));
	if (*ret || !offset)
		return NULL;
	struct stat status = { 0 };
	AUTO_CLOSE int fd = open_regular_file(path, &status);
	TRY(zip_member_at(fd, offset, arena, member));
	TRY(open_member(fd, status, member, ret));
	if (!*ret)
		*member = (struct zip_member){ 0 };
	return NULL;
}

struct opa_error *elf_file_from_memory(struct opa_bytes image, struct elf_file **ret)
{
	*ret = NULL;
	AUTO_FREE char *memory = NULL;
	TRY(ALLOCATE(memory, image.size));
	memcpy(memory, image.data, image.size);
	return open_memory(&memory, &(struct stat){ .st_size = (off_t)image.size }, ret);
}

struct opa_error *elf_file_convert(struct opa_bytes content, file_converter *convert,
				   struct elf_file **ret)
{
	*ret = NULL;
	AUTO_FREE char_vector image = { 0 };
	TRY(convert(content, &image));
	if (!image.count)
		return NULL;
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	TRY(ALLOCATE(file, 1));
	*file = (struct elf_file){ .fd = -1,
				   .status.st_size = (off_t)content.size,
				   .with_sections = TAKE(image.items) };
	TRY(ALLOCATE(file->memory, content.size));
	memcpy(file->memory, content.data, content.size);
	elf_version(EV_CURRENT);
	file->elf = elf_memory(file->with_sections, image.count);
	if (!gelf_getehdr(file->elf, &file->header))
		return NULL;
	TRY(read_layout(file));
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);) {
		const GElf_Shdr *header = &section.header;
		struct opa_load load = { .offset = header->sh_offset,
					 .executable = (header->sh_flags & SHF_EXECINSTR) != 0,
					 .address = header->sh_addr,
					 .size = header->sh_size };
		if (header->sh_flags & SHF_ALLOC && header->sh_type == SHT_PROGBITS)
			TRY(vector_push(&file->loads, load));
	}
	*ret = TAKE(file);
	return NULL;
}

struct opa_error *elf_file_duplicate(const struct elf_file *file, struct elf_file **ret)
{
	if (file->memory)
		return elf_file_from_memory(bytes_at(file->memory, (size_t)file->status.st_size),
					    ret);
	*ret = NULL;
	AUTO(elf_file_guard) struct elf_file *copy = NULL;
	TRY(ALLOCATE(copy, 1));
	copy->status = file->status;
	copy->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	return accept_if_elf(&copy, ret);
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	close_guard(&file->fd);
	free(file->loads.items);
	free(file->placed_at.items);
	free(file->memory);
	free(file->with_sections);
	free(file);
}

bool elf_file_changed(const struct elf_file *file)
{
	struct stat now;
	return file->fd >= 0 &&
	       (fstat(file->fd, &now) != 0 || now.st_size != file->status.st_size ||
		now.st_mtim.tv_sec != file->status.st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec);
}

struct opa_error *elf_file_release_sections(struct elf_file *file)
{
	if (file->fd < 0 || file->with_sections)
		return NULL;
	elf_end(file->elf);
	begin_reading(file);
	return read_layout_again(file);
}

// elf_strptr() would add all of zlib to a static collector, for tables that no linker compresses.
const char *elf_string_at(const struct elf_file *file, size_t table, size_t offset)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_getscn(file->elf, table);
	if (!gelf_getshdr(section, &header) || header.sh_type != SHT_STRTAB)
		return NULL;
	const Elf_Data *data = elf_getdata(section, NULL);
	if (!data || data->d_type != ELF_T_BYTE || offset >= data->d_size)
		return NULL;
	const char *string = (const char *)data->d_buf + offset;
	return memrchr(string, '\0', data->d_size - offset) ? string : NULL;
}

bool elf_next_section(const struct elf_file *file, struct elf_section *section)
{
	size_t names = 0;
	elf_getshdrstrndx(file->elf, &names);
	while ((section->handle = elf_nextscn(file->elf, section->handle))) {
		if (gelf_getshdr(section->handle, &section->header)) {
			section->name = elf_string_at(file, names, section->header.sh_name) ?: "";
			if (elf_ndxscn(section->handle) < file->placed_at.count)
				section->header.sh_addr =
					file->placed_at.items[elf_ndxscn(section->handle)];
			return true;
		}
	}
	return false;
}

struct opa_error *elf_check_inflation(const struct elf_file *file)
{
	struct inflation inflation = ELF_INFLATION;
	uint64_t stored = (uint64_t)file->status.st_size;
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);) {
		TRY(inflation_add(&inflation, inflated_size(section.handle), stored));
		if (!bytes_start_with(bytes_of(section.name), ".zdebug"))
			continue;
		struct cursor old_style = elf_section_at(file, &section, section.header.sh_addr);
		old_style.big_endian = true;
		if (bytes_are(cursor_bytes(&old_style, strlen("ZLIB")), "ZLIB"))
			TRY(inflation_add(&inflation, cursor_u64(&old_style), stored));
	}
	return NULL;
}

bool elf_section_is_plt(const struct elf_section *section)
{
	struct opa_bytes name = bytes_of(section->name);
	return section->header.sh_flags & SHF_EXECINSTR &&
	       (bytes_start_with(name, ".plt") || bytes_are(name, ".iplt"));
}

bool elf_find_section(const struct elf_file *file, const char *name, struct elf_section *ret)
{
	for (*ret = (struct elf_section){ 0 }; elf_next_section(file, ret);)
		if (strcmp(ret->name, name) == 0)
			return true;
	return false;
}

uint64_t elf_section_address(const struct elf_file *file, size_t index)
{
	if (index < file->placed_at.count)
		return file->placed_at.items[index];
	GElf_Shdr header;
	return gelf_getshdr(elf_getscn(file->elf, index), &header) ? header.sh_addr : 0;
}

bool elf_file_is_debug_only(const struct elf_file *file)
{
	bool any_code = false;
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);) {
		if (!(section.header.sh_flags & SHF_EXECINSTR) || !section.header.sh_size)
			continue;
		if (section.header.sh_type != SHT_NOBITS)
			return false;
		any_code = true;
	}
	return any_code;
}

struct cursor elf_section_at(const struct elf_file *file, const struct elf_section *section,
			     uint64_t address)
{
	Elf_Data *data = elf_rawdata(section->handle, NULL);
	struct cursor cursor = cursor_over(data && data->d_buf ? bytes_at(data->d_buf, data->d_size)
							       : bytes_at(NULL, 0),
					   elf_file_is_big_endian(file));
	cursor_skip(&cursor, address - section->header.sh_addr);
	return cursor;
}

struct cursor elf_debug_section(const struct elf_file *file, const char *name)
{
	struct elf_section section;
	bool is_readable = elf_find_section(file, name, &section);
	if (is_readable && section.header.sh_flags & SHF_COMPRESSED)
		is_readable =
			inflated_size(section.handle) <=
				inflation_most(&ELF_INFLATION, (uint64_t)file->status.st_size) &&
			elf_compress(section.handle, 0, 0) >= 0;
	Elf_Data *data = is_readable ? elf_getdata(section.handle, NULL) : NULL;
	return cursor_over(data && data->d_buf ? bytes_at(data->d_buf, data->d_size)
					       : bytes_of(NULL),
			   elf_file_is_big_endian(file));
}

void elf_replace_section(const struct elf_section *section, struct opa_bytes content)
{
	Elf_Data *views[] = { elf_getdata(section->handle, NULL),
			      elf_rawdata(section->handle, NULL) };
	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		*views[i] = (Elf_Data){ .d_buf = (char *)content.data,
					.d_type = ELF_T_BYTE,
					.d_version = EV_CURRENT,
					.d_size = content.size,
					.d_align = 1 };
}

size_t elf_file_read(const struct elf_file *file, uint64_t offset, void *bytes, size_t size)
{
	uint64_t file_size = (uint64_t)file->status.st_size;
	size = offset < file_size ? (size_t)MIN(file_size - offset, size) : 0;
	if (size && file->memory)
		memcpy(bytes, file->memory + offset, size);
	if (!size || file->memory)
		return size;
	ssize_t got = pread(file->fd, bytes, size, (off_t)offset);
	return got > 0 ? (size_t)got : 0;
}

const struct opa_load *load_holding_offset(const load_vector *loads, uint64_t offset)
{
	const struct opa_load *found = NULL;
	for (size_t i = 0; i < loads->count; i++) {
		const struct opa_load *load = &loads->items[i];
		if (offset - load->offset < load->size &&
		    (!found || load->executable > found->executable))
			found = load;
	}
	return found;
}

bool elf_has_section(const struct elf_file *file, const char *name)
{
	struct elf_section section;
	return file && elf_find_section(file, name, &section) &&
	       section.header.sh_type != SHT_NOBITS;
}

bool build_ids_match(struct opa_bytes actual, struct opa_bytes recorded)
{
	enum {
		PADDED_BUILD_ID_SIZE = 20
	};
	if (recorded.size == PADDED_BUILD_ID_SIZE)
		while (recorded.size > actual.size && !recorded.data[recorded.size - 1])
			recorded.size--;
	return actual.size && bytes_equal(actual, recorded);
}

struct opa_error *elf_file_fingerprint(const struct elf_file *file, const char *name,
				       struct fingerprint *ret)
{
	if (!file->memory)
		return hash_file(file->fd, name, ret);
	*ret = hash_fingerprint(bytes_at(file->memory, (size_t)file->status.st_size));
	return NULL;
}
