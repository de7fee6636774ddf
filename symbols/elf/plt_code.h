/* Reading a PLT stub's instructions, since stubs need not be in the order of their slots. */
#ifndef SYMBOLS_ELF_PLT_CODE_H
#define SYMBOLS_ELF_PLT_CODE_H

#include "common/cursor.h"

struct plt_stub {
	uint64_t slot; ///< The address that it jumps through; 0 if no stub starts here.
	size_t size;   ///< How far on the next may start. Never 0.
};

/** Whether plt_decode() knows the instructions of @p machine. */
bool plt_is_decoded(unsigned machine);

/** @p code lies at @p address. @p offset_table is what i386 code keeps in %ebx. */
struct plt_stub plt_decode(unsigned machine, struct cursor code, uint64_t address,
			   uint64_t offset_table);

#endif
