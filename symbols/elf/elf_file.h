/* An ELF file of any ABI, opened with libelf: its identity and its layout. */
#ifndef SYMBOLS_ELF_ELF_FILE_H
#define SYMBOLS_ELF_ELF_FILE_H

#include "common/cursor.h"
#include "common/hash.h"
#include "common/inflation.h"
#include "common/vector.h"
#include "format/model.h"
#include "symbols/elf/zip.h"

#include <gelf.h>
#include <sys/stat.h>

/** Code and debug information shrink about five times. */
#define ELF_INFLATION ((struct inflation){ "bytes", .allowance = 16 << 20, .ratio = 64 })

typedef VECTOR(struct opa_load) load_vector;

struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	struct opa_bytes build_id; ///< At its true length; empty if there is none.
	load_vector loads;	   ///< Their image is 0.
	int fd;			   ///< -1 for an image in memory.
	struct stat status; ///< When it was opened. A zip's member has the zip's, but for size.
	char *memory;
	char *with_sections;  ///< What libelf reads, if the file has no ELF section headers.
	u64_vector placed_at; ///< By section, for a module: its sections have no addresses.
};

/** Gives -1 if @p path is not a readable, regular file. Never opens a FIFO or a device. */
int open_regular_file(const char *path, struct stat *status);

/**
 * Gives NULL if @p path is not a readable, regular ELF file. A path such as app.apk!/lib/libx.so
 * names an uncompressed member of a zip file, which is read into memory.
 */
struct opa_error *elf_file_open(const char *path, struct elf_file **ret);

/**
 * Opens what a mapping of @p path at @p offset holds: the file, or else the member of a zip that
 * lies there. @p member is zeroed in the first case. In the second, the image's path is @p path,
 * ZIP_SEPARATOR and the member's name, and its offsets count from the member's.
 */
struct opa_error *elf_file_open_mapped(const char *path, uint64_t offset, struct arena *arena,
				       struct zip_member *member, struct elf_file **ret);

/** Copies @p image. Gives NULL if it is not ELF. */
struct opa_error *elf_file_from_memory(struct opa_bytes image, struct elf_file **ret);

/** Fills the zeroed @p ret with an ELF file whose sections lie as they do in @p content, or not. */
typedef struct opa_error *file_converter(struct opa_bytes content, char_vector *ret);

/** Opens a copy of a file in another format. Its own bytes still identify it. May give NULL. */
struct opa_error *elf_file_convert(struct opa_bytes content, file_converter *convert,
				   struct elf_file **ret);

/** Another handle on the same file. Gives NULL if its descriptor has been closed. */
struct opa_error *elf_file_duplicate(const struct elf_file *file, struct elf_file **ret);

void elf_file_destroy(struct elf_file *file);
DEFINE_GUARD(elf_file)

/** Whether the file has been written to since it was opened, so that nothing read can be trusted.
 */
bool elf_file_changed(const struct elf_file *file);

/** Frees the sections that libelf has read. Whatever pointed into the file is then invalid. */
struct opa_error *elf_file_release_sections(struct elf_file *file);

static inline unsigned elf_file_word_bits(const struct elf_file *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32;
}

static inline bool elf_file_is_big_endian(const struct elf_file *file)
{
	return file->header.e_ident[EI_DATA] == ELFDATA2MSB;
}

struct elf_section {
	Elf_Scn *handle; ///< NULL before the first section.
	GElf_Shdr header;
	const char *name;
};

/** Moves a zeroed @p section through those that can be read. Returns false after the last. */
bool elf_next_section(const struct elf_file *file, struct elf_section *section);

/** A string of the section with the index @p table, or NULL if there is no whole one. */
const char *elf_string_at(const struct elf_file *file, size_t table, size_t offset);

/** Fails if the compressed sections, which libdw inflates all at once, are past the limit. */
struct opa_error *elf_check_inflation(const struct elf_file *file);

bool elf_section_is_plt(const struct elf_section *section);

bool elf_find_section(const struct elf_file *file, const char *name, struct elf_section *ret);

/** Whether @p file, which may be NULL, has such a section and its content. */
bool elf_has_section(const struct elf_file *file, const char *name);

static inline bool elf_has_dwarf(const struct elf_file *file)
{
	return elf_has_section(file, ".debug_info") || elf_has_section(file, ".zdebug_info");
}

/** The address of the section numbered @p index; 0 if there is none. */
uint64_t elf_section_address(const struct elf_file *file, size_t index);

/** Whether the code has been taken out, so that the file's offsets mean nothing. */
bool elf_file_is_debug_only(const struct elf_file *file);

/** A section's bytes as they are in the file, from @p address on; none if it lies outside. */
struct cursor elf_section_at(const struct elf_file *file, const struct elf_section *section,
			     uint64_t address);

/** The bytes of a section that may be compressed; none if it is missing or inflates too far. */
struct cursor elf_debug_section(const struct elf_file *file, const char *name);

/** Makes libelf give @p content, which is borrowed, for a section that has some. */
void elf_replace_section(const struct elf_section *section, struct opa_bytes content);

/** Copies up to @p size of the file's bytes from @p offset on, and says how many there were. */
size_t elf_file_read(const struct elf_file *file, uint64_t offset, void *bytes, size_t size);

/** The build-id among some notes whose fields are padded to @p alignment, or no bytes. */
struct opa_bytes elf_notes_build_id(struct cursor notes, unsigned alignment);

/** Whether a file's build-id is @p recorded, which old recordings pad with zeros to 20 bytes. */
bool build_ids_match(struct opa_bytes actual, struct opa_bytes recorded);

/** What identifies a file that has no build-id. @p name is for messages. */
struct opa_error *elf_file_fingerprint(const struct elf_file *file, const char *name,
				       struct fingerprint *ret);

/** The load segment that holds a file offset, preferring an executable one; or NULL. */
const struct opa_load *load_holding_offset(const load_vector *loads, uint64_t offset);

#endif
