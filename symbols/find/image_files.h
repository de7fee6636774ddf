/* Finding all the files that say something about an image. docs/symbols.md lists the places. */
#ifndef SYMBOLS_FIND_IMAGE_FILES_H
#define SYMBOLS_FIND_IMAGE_FILES_H

#include "symbols/find/attachments.h"
#include "symbols/find/file_search.h"
#include "symbols/find/server.h"

#define DEBUG_ROOT "/usr/lib/debug"

/** What the searches for one profile's files share. */
struct locator {
	const struct opa_profile *profile;
	struct file_search *search;
	struct notices *notices;
	struct attachments attachments;
	struct server server;
	struct file_search module_trees; ///< Those of the runs' kernels, once they are needed.
	struct arena arena;
};

/** Everything is borrowed. */
struct opa_error *locator_init(struct locator *locator, const struct opa_profile *profile,
			       struct file_search *search, struct notices *notices);
void locator_deinit(struct locator *locator);

enum image_need {
	NEED_NAMES = 1,
	NEED_LINES = 2,
	NEED_CODE = 4,
	NEED_EVERYTHING = NEED_NAMES | NEED_LINES | NEED_CODE,
};

struct located_file {
	struct elf_file *elf; ///< NULL if none was found.
	const char *path;     ///< Lasts as long as the locator; NULL for an attachment.
};

struct image_files {
	struct located_file binary;
	struct located_file debug;	///< Only if the binary does not meet the need.
	struct located_file supplement; ///< What dwz moved out of the DWARF, with NEED_LINES.
	bool lacks_supplement;
	/** From the image's addresses to the binary's. If empty, nothing can be looked up. */
	load_vector loads;
	uint64_t debug_shift; ///< From the binary's addresses to the debug file's.
};

/** @p needs has bits of enum image_need. No file with another identity is ever given. */
struct opa_error *image_files_find(struct locator *locator, opa_index image, unsigned needs,
				   struct image_files *ret);
void image_files_deinit(struct image_files *files);

/** The binary or the debug file, whichever has DWARF; or NULL. */
const struct located_file *image_files_dwarf(const struct image_files *files);

/** Whether one of the files has been written to since it was found. */
bool image_files_changed(const struct image_files *files);

/** Recordings call a module "name", "[name]" or by the path of its file. */
struct opa_bytes module_name(struct opa_bytes path);

/** Sets `loads` and `debug_shift`: the last step of image_files_find(). */
struct opa_error *image_files_lay_out(struct image_files *files, const struct opa_profile *profile,
				      opa_index image);

/** What to add to the binary's addresses to get those of @p debug, if it was prelinked since. */
uint64_t image_files_shift(const struct image_files *files, const struct elf_file *debug);

#endif
