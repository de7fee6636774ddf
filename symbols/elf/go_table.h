/*
 * The table that Go's runtime reads to walk its own stacks (.gopclntab), from Go 1.16 on. It
 * survives stripping. For each function it has the name, and lists of values by address: the size
 * of the frame, the file, the line, and the innermost inlined call.
 */
#ifndef SYMBOLS_ELF_GO_TABLE_H
#define SYMBOLS_ELF_GO_TABLE_H

#include "symbols/elf/elf_file.h"

/** Points into its file. Zeroed, it has no functions. */
struct go_table {
	const struct elf_file *file;
	unsigned version; ///< The first release with this layout: 16, 18 or 20.
	unsigned word_bits;
	unsigned instruction_size; ///< The unit of distances in lists of values.
	uint32_t function_count;
	uint64_t text_address; ///< What the functions' addresses count from,
	uint64_t data_address; ///< and those of their inlining trees.
	struct cursor names;
	struct cursor unit_files;
	struct cursor file_names;
	struct cursor values;
	struct cursor functions;
};

/** @p file may be of any language. */
struct go_table go_table_of(const struct elf_file *file);

struct go_function {
	uint32_t number;
	uint64_t start; ///< A link address.
	uint64_t end;
	struct opa_bytes name;
	uint32_t start_line; ///< 0 before Go 1.20.
	bool is_root;
	bool moves_stack_pointer; ///< In a way that its frame sizes do not describe.
	uint32_t first_file;
	uint64_t inlining_tree; ///< 0 if it has none.

	// Lists for go_value_at(); 0 if there is none.
	uint32_t frame_sizes;
	uint32_t files;
	uint32_t lines;
	uint32_t inlined_calls;
};

/** Functions are numbered from 0, by address. These return false if there is no such function. */
bool go_function_numbered(const struct go_table *table, uint32_t number, struct go_function *ret);
bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *ret);

struct go_value {
	int32_t value; ///< Negative if there is none.
	uint64_t start;
	uint64_t end;
};

/** The value at @p address in one of the function's lists, and the addresses that share it. */
struct go_value go_value_at(const struct go_table *table, const struct go_function *function,
			    uint32_t list, uint64_t address);

/** The path that a value of the function's `files` stands for, or no bytes. */
struct opa_bytes go_file_name(const struct go_table *table, const struct go_function *function,
			      int32_t file);

struct go_inlined_call {
	struct opa_bytes name;
	uint32_t start_line;
	uint64_t call_address; ///< An address whose file, line and inlined call are the caller's.
};

/** Reads the call that a value of the function's `inlined_calls` stands for. */
bool go_inlined_call(const struct go_table *table, const struct go_function *function,
		     int32_t number, struct go_inlined_call *ret);

#endif
