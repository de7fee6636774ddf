/* What Go's table says about the frame at an address, and what must be known of its runtime. */
#ifndef SYMBOLS_ELF_GO_UNWIND_H
#define SYMBOLS_ELF_GO_UNWIND_H

#include "symbols/elf/go_table.h"

enum go_role {
	GO_ORDINARY,
	GO_ROOT,
	GO_SWITCH,	///< It runs its callee on another stack, and keeps the frame pointer.
	GO_GROWTH,	///< Likewise, but for a caller that has not made its frame yet.
	GO_JUMP,	///< It is in the middle of leaving one stack for another.
	GO_PREEMPTION,	///< A signal handler made it look as if the interrupted code had called it.
	GO_PLACEHOLDER, ///< It never ran, and stands for the C code between two Go frames.
};

struct go_frame {
	enum go_role role;
	uint32_t size; ///< Without a return address that the call pushed.
};

/** Returns false if @p address is in no Go function. */
bool go_find_frame(const struct go_table *table, uint64_t address, struct go_frame *ret);

/** Finds the function in whose source @p closure was written, if it lies just before. */
bool go_find_enclosing(const struct go_table *table, const struct go_function *closure,
		       struct go_function *ret);

#endif
