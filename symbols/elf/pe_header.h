/* Where the parts of a Windows image (PE) lie. Its addresses count from the image's base. */
#ifndef SYMBOLS_ELF_PE_HEADER_H
#define SYMBOLS_ELF_PE_HEADER_H

#include "common/cursor.h"

#include <sys/stat.h>

/** As open_regular_file(), but gives -1 unless the file starts as a PE image does. */
int open_pe_file(const char *path, struct stat *status);

/** Points into its content, which may be only the start of the file. */
struct pe_header {
	struct opa_bytes content;
	uint16_t machine; ///< As ELF numbers it.
	unsigned word_bits;
	uint64_t base;
	struct cursor directories;
	struct cursor sections;
};

/** Returns false if @p content is no PE image. */
bool pe_read_header(struct opa_bytes content, struct pe_header *ret);

struct pe_section {
	uint32_t address;
	uint32_t offset;
	uint32_t size; ///< In the file.
};

/** Finds the section that has @p address among the bytes that it takes from the file. */
bool pe_find_section(const struct pe_header *header, uint64_t address, struct pe_section *ret);

/** The bytes from @p address to the end of its section. */
struct cursor pe_loaded_at(const struct pe_header *header, uint32_t address);

enum pe_directory {
	PE_EXPORTS = 0,
	PE_EXCEPTIONS = 3,
};

struct cursor pe_directory(const struct pe_header *header, enum pe_directory directory);

#endif
