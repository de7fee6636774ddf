/* The file in which libopagent lists the functions that a process generated. */
#ifndef SYMBOLS_NAME_OPAGENT_DUMP_H
#define SYMBOLS_NAME_OPAGENT_DUMP_H

#include "common/cursor.h"
#include "common/input.h"
#include "symbols/name/code_map.h"

struct agent_function {
	uint64_t start;
	uint64_t size;
	uint64_t code_address; ///< Where the agent copied the code from; line records refer to it.
	struct opa_bytes name;
	struct opa_bytes code; ///< May be empty.
	struct cursor lines;
	uint32_t line_count;
};

struct jit_line {
	uint64_t address;
	uint32_t line;
	struct opa_bytes file;
};

struct jit_dump {
	char_vector content;
	uint64_t time; ///< Of its creation, in seconds since 1970.
	unsigned word_bits;
	bool big_endian;
	uint16_t machine; ///< ELF's e_machine, or 0.
	bool damaged;
	VECTOR(struct agent_function) functions;
	struct code_map code; ///< An entry is a place among the functions.
};

/** Reads all whole records into a zeroed @p ret, which needs deinit even after a failure. */
struct opa_error *jit_dump_read(const char *path, struct jit_dump *ret);
void jit_dump_deinit(struct jit_dump *dump);

/** Takes the next of a function's lines. Returns false after the last. */
bool jit_next_line(const struct jit_dump *dump, struct agent_function *function,
		   struct jit_line *ret);

#endif
