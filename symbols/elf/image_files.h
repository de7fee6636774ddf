/* The ELF files that describe one image, and how the image's addresses relate to theirs. */
#ifndef SYMBOLS_ELF_IMAGE_FILES_H
#define SYMBOLS_ELF_IMAGE_FILES_H

#include "symbols/elf/elf_file.h"

struct located_file {
	struct elf_file *elf; ///< NULL if none was found.
	const char *path;     ///< Lasts as long as the search; NULL for an attachment.
};

/** Zeroed means none. */
struct image_files {
	struct located_file binary;
	struct located_file debug;	///< Only if the binary does not meet the need.
	struct located_file supplement; ///< What dwz moved out of the DWARF, with NEED_LINES.
	struct located_file package;	///< The .dwp file of split DWARF, with NEED_LINES.
	struct elf_file *mini_debug;	///< MiniDebugInfo, with NEED_NAMES and no debug file.
	bool lacks_supplement;
	/** From the image's addresses to the binary's. If empty, nothing can be looked up. */
	load_vector loads;
	uint64_t debug_shift; ///< From the binary's addresses to the debug file's.
};

void image_files_deinit(struct image_files *files);

/** The binary or the debug file, whichever has DWARF; or NULL. */
const struct located_file *image_files_dwarf(const struct image_files *files);

/** Whether one of the files has been written to since it was found. */
bool image_files_changed(const struct image_files *files);

/** Sets `loads` and `debug_shift`, once the files have been found. */
struct opa_error *image_files_lay_out(struct image_files *files, const struct opa_profile *profile,
				      opa_index image);

/** What to add to the binary's addresses to get those of @p debug, if it was prelinked since. */
uint64_t image_files_shift(const struct image_files *files, const struct elf_file *debug);

enum image_need {
	NEED_NAMES = 1,
	NEED_LINES = 2,
	NEED_CODE = 4,
	NEED_EVERYTHING = NEED_NAMES | NEED_LINES | NEED_CODE,
};

/** How the namer gets an image's files without linking the search. See symbols/find/finder.h. */
struct file_source {
	/** @p needs has bits of enum image_need. No file with another identity is ever given. */
	struct opa_error *(*find)(void *context, opa_index image, unsigned needs,
				  struct image_files *ret);
	void *context;
};

#endif
