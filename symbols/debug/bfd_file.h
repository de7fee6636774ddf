/*
 * The work that libelf cannot do, and libbfd can. A static kit has no libbfd, and there these do
 * nothing.
 */
#ifndef SYMBOLS_DEBUG_BFD_FILE_H
#define SYMBOLS_DEBUG_BFD_FILE_H

#include "symbols/elf/symbol_table.h"
#include "symbols/find/finder.h"

/** Adds NAME@plt for the stubs of a binary whose instructions symbols/elf does not decode. */
struct opa_error *add_stubs_by_bfd(const struct elf_file *binary, struct symbol_table *table);

/** A file_converter for Windows programs and libraries. */
struct opa_error *describe_pe_as_elf(struct opa_bytes content, char_vector *ret);

/** As finder_init(), for a finder that also finds those. */
static inline struct opa_error *finder_init_with_pe(struct finder *finder,
						    const struct opa_profile *profile,
						    struct file_search *search,
						    struct notices *notices)
{
	TRY(finder_init(finder, profile, search, notices));
	finder->convert_pe = describe_pe_as_elf;
	return NULL;
}

#endif
