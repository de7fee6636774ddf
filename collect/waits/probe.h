/*
 * Reads where a blocked thread is, without stopping or waking it. Its stack holds still, so it can
 * be copied at leisure. Only the switch records can tell afterwards whether it stayed blocked.
 */
#ifndef COLLECT_WAITS_PROBE_H
#define COLLECT_WAITS_PROBE_H

#include "collect/waits/observation.h"

enum {
	/** More than a sample has, since no chain of frame pointers goes on where this ends. */
	PROBE_STACK_SIZE = 64 << 10,
	PROBE_KERNEL_TEXT_SIZE = 4 << 10,
	PROBE_OPEN_FILES = 8,
};

/** Set the first member and zero the rest. */
struct probe {
	bool copies_stack;
	struct probed_file {
		uint32_t tid; ///< 0 if none is open.
		int fd;
	} files[PROBE_OPEN_FILES];
	char kernel_stack[PROBE_KERNEL_TEXT_SIZE];
	char user_stack[PROBE_STACK_SIZE];
};

void probe_deinit(struct probe *probe);

/** Returns false if the thread is not blocked. This result and the next borrow from @p probe. */
bool probe_user_stack(struct probe *probe, uint32_t tid, struct observation *ret);
struct opa_bytes probe_kernel_stack(struct probe *probe, uint32_t tid);

/** The kernel's sums for the thread's whole life; 0 if they are not known. */
struct awake_time probe_sums(uint32_t tid);

#endif
