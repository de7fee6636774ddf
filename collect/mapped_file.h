/* Opening the very file that a running process has mapped, and never another at the same path. */
#ifndef COLLECT_MAPPED_FILE_H
#define COLLECT_MAPPED_FILE_H

#include "symbols/elf/elf_file.h"
#include "track/record.h"

/** Zeroed means that it could not be opened. */
struct mapped_file {
	struct elf_file *elf;
	struct zip_member member; ///< If the ELF file lies in a zip.
	bool is_pe;		  ///< It is instead a Windows image, with this fingerprint.
	struct fingerprint fingerprint;
	struct arena arena;
};

void mapped_file_deinit(struct mapped_file *file);

/** Fills the zeroed @p ret. */
struct opa_error *mapped_file_open(const struct record *record, struct mapped_file *ret);

/** Gives the status of whatever file now has the mapping's path. Returns false if none has. */
bool mapped_path_status(const struct record *record, struct stat *ret);

/**
 * Wine maps an image's header from the file, but reads code that starts on no page of the file into
 * anonymous memory. If @p copy is such code, gives the header's mapping with the code's offset; its
 * path points into @p maps. Otherwise gives @p copy.
 */
struct opa_error *mapped_pe_of_copy(const struct record *copy, char_vector *maps,
				    struct record *ret);

#endif
