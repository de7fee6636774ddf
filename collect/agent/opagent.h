/*
 * libopagent: how a JIT compiler tells the profiler about its code. It has the interface of
 * OProfile's library of that name.
 *
 * Any thread may call these. A function that gives an int gives 0, or -1 with errno set.
 */
#ifndef OPAGENT_H
#define OPAGENT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void *op_agent_t;

/** The code from `vma` up to the next entry's came from this line. */
struct debug_line_info {
	unsigned long vma;
	unsigned int lineno;
	const char *filename;
};

/**
 * Creates jit-PID.dump, in $JITDUMPDIR or else /tmp. Call it once in a process. Gives NULL, with
 * errno set, if it fails.
 */
op_agent_t op_open_agent(void);

/** Frees @p agent. The file stays. */
int op_close_agent(op_agent_t agent);

/** Says that a function of @p size bytes runs at @p vma from now on. @p code may be NULL. */
int op_write_native_code(op_agent_t agent, const char *symbol_name, uint64_t vma, const void *code,
			 unsigned int size);

/** Gives the lines of a function that has been written. The entries' addresses tell which. */
int op_write_debug_line_info(op_agent_t agent, const void *code, size_t count,
			     const struct debug_line_info *lines);

/** Says that the function at @p vma will not run again. */
int op_unload_native_code(op_agent_t agent, uint64_t vma);

/** The version of this interface: 1.0. */
int op_major_version(void);
int op_minor_version(void);

#ifdef __cplusplus
}
#endif

#endif
