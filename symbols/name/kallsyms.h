/* A kernel's symbols, from /proc/kallsyms or a copy of it. */
#ifndef SYMBOLS_NAME_KALLSYMS_H
#define SYMBOLS_NAME_KALLSYMS_H

#include "common/input.h"
#include "common/notices.h"
#include "symbols/name/namer.h"

enum {
	SMALLEST_PAGE = 4096
};

struct kallsyms;

/** Lines that make no sense are passed over. Hidden addresses give an empty list. */
struct opa_error *kallsyms_read(const char *path, struct kallsyms **ret);
/** Reads only the first lines, which are mostly enough for kallsyms_bind() to place the kernel. */
struct opa_error *kallsyms_read_start(const char *path, struct kallsyms **ret);
struct opa_error *kallsyms_parse(struct input *input, struct kallsyms **ret);
void kallsyms_destroy(struct kallsyms *kallsyms);
DEFINE_GUARD(kallsyms)

/** Where a recording saw the kernel, or one of its modules. */
struct kernel_placement {
	struct opa_bytes module; ///< Empty for the kernel itself.
	/** The kernel's bound that its addresses count from; empty if they are run-time addresses.
	 */
	struct opa_bytes anchor;
	uint64_t address;  ///< Of that anchor, or of the module's code; 0 if it is not known.
	bool in_this_boot; ///< The list is sure to be from the boot that was recorded.
};

/**
 * Lines the list up with a recording, which may be of another boot: kernels and modules are only
 * ever moved by whole pages. Returns NULL, or why the list cannot be used, to follow "it".
 * The namer borrows from the list, and has no table if the list lacks the module. Each function
 * in the table ends at the next symbol of any owner.
 */
const char *kallsyms_bind(const struct kallsyms *kallsyms, struct kernel_placement placement,
			  struct namer *ret);

/** Warns that the list at @p path, which the user gave, has a @p fault from kallsyms_bind(). */
struct opa_error *kallsyms_warn(struct notices *notices, const char *path, const char *fault);

/** The address of one of the kernel's bounds, such as _text, _stext and _etext; or 0. */
uint64_t kallsyms_bound(const struct kallsyms *kallsyms, struct opa_bytes name);

/** Reads only as far as the kernel's symbol @p name. Gives 0 if it is absent or hidden. */
struct opa_error *kallsyms_read_address(const char *path, struct opa_bytes name, uint64_t *ret);

#endif
