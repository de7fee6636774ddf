/* Stands in for libbfd in a build that has none. */
#include "symbols/debug/bfd_file.h"

struct opa_error *add_stubs_by_bfd(const struct elf_file *binary, struct symbol_table *table)
{
	return NULL;
}

struct opa_error *describe_pe_as_elf(struct opa_bytes content, char_vector *ret)
{
	return NULL;
}
