/* An image's DWARF, through libdw. */
#ifndef SYMBOLS_DEBUG_DEBUG_INFO_H
#define SYMBOLS_DEBUG_DEBUG_INFO_H

#include "common/notices.h"
#include "symbols/elf/image_files.h"

struct debug_info;

/**
 * Gives NULL if @p files, which are borrowed, have no DWARF; and also, with a warning that calls
 * them @p name, if it cannot be read. It can be made only once from the same files.
 * @p name and @p notices are borrowed too.
 */
struct opa_error *debug_info_create(const struct image_files *files, const char *name,
				    struct notices *notices, struct debug_info **ret);
void debug_info_destroy(struct debug_info *info);
DEFINE_GUARD(debug_info)

/** Some of an image's addresses, all in one load segment and in one symbol or none. */
struct line_request {
	uint64_t start;
	uint64_t size;
	opa_index symbol;
	uint32_t unit; ///< Set by debug_info_add_lines().
};

typedef VECTOR(struct line_request) line_request_vector;

/** Adds the rows of lines that cover @p requests, which it reorders to read each unit once. */
struct opa_error *debug_info_add_lines(struct debug_info *info, struct opa_profile *profile,
				       opa_index image, line_request_vector *requests);

#endif
