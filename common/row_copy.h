/* memcpy() for one row, whose size is known only at run time. */
#ifndef COMMON_ROW_COPY_H
#define COMMON_ROW_COPY_H

#include <string.h>

/** Most rows are stacks, which take a few instructions to copy where a call takes dozens. */
static inline void copy_row(void *to, const void *from, size_t size)
{
	if (size == 12)
		memcpy(to, from, 12);
	else
		memcpy(to, from, size);
}

#endif
