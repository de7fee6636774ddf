/* Machine code as text, through libopcodes, which is not safe to use from several threads. */
#ifndef SYMBOLS_DEBUG_DISASSEMBLE_H
#define SYMBOLS_DEBUG_DISASSEMBLE_H

#include "symbols/debug/contents.h"

struct instruction {
	uint64_t address; ///< The link address.
	struct opa_bytes bytes;
	struct opa_bytes text; ///< As objdump spells it, with tabs.
};

struct disassembly {
	const struct opa_profile *profile;
	const struct opa_symbol *function;
	uint64_t address;    ///< The link address of the function's start.
	const char *options; ///< As objdump's -M, or NULL.
	/** Is shown each address in an operand, and may give text to follow it. */
	struct opa_error *(*describe)(void *context, uint64_t address, struct opa_bytes *ret);
	/** Optional: is shown each instruction, in order. */
	struct opa_error *(*take)(void *context, const struct instruction *instruction);
	void *context;
};

/** BFD's name for an image's format, such as "elf32-littlearm"; NULL if it cannot be decoded. */
const char *disassemble_format(const struct opa_image *image);

/** Covers all of @p code, which is of an image that has a format. */
struct opa_error *disassemble(const struct disassembly *request, const struct code *code);

/**
 * Adds the symbols that sampled functions call or jump to, where the images' files are found, so
 * that a listing can name them without those files.
 */
struct opa_error *profile_name_call_targets(struct opa_profile *profile, struct file_search *search,
					    struct notices *notices);

#endif
