/* One OProfile sample file, of any ABI: a header, and a hash table of counts. */
#ifndef IMPORT_OPROFILE_SAMPLE_FILE_H
#define IMPORT_OPROFILE_SAMPLE_FILE_H

#include "common/notices.h"
#include "import/oprofile/abi.h"

#include <stdio.h>

#define SAMPLE_FILE_MAGIC "DAE\n"

struct sample_file {
	struct abi abi;
	uint64_t header[HEADER_FIELD_COUNT];
	struct cursor nodes; ///< The whole, live ones that are still to be taken.
	uint64_t missing_nodes;
	bool wrong_length;
};

struct sample_node {
	uint64_t key;
	uint32_t count;
};

/**
 * Reads a file into @p storage, from which @p ret borrows. The layout is @p hint, which may be
 * NULL, if that fits the file; otherwise it is inferred. A file that has lost some nodes is no
 * error.
 */
struct opa_error *sample_file_read(const char *path, const struct abi *hint, char_vector *storage,
				   struct sample_file *ret);

/** Reports it as damage if the file's length is wrong. */
struct opa_error *sample_file_check(const struct sample_file *file, const char *path,
				    struct notices *notices);

/** Takes the next node, in the order of insertion. Returns false after the last. */
bool sample_file_next(struct sample_file *file, struct sample_node *ret);

/** Writes the header and the nodes that are left, as this machine's OProfile would have. */
struct opa_error *sample_file_write_native(struct sample_file *file, FILE *out);

#endif
