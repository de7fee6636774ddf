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
};

/** Set the first member. The rest is room for what is read. */
struct probe {
	bool copies_stack;
	char kernel_stack[PROBE_KERNEL_TEXT_SIZE];
	char user_stack[PROBE_STACK_SIZE];
};

/** Reads all but the kernel's stack. Both results borrow from @p probe. */
struct observation probe_thread(struct probe *probe, uint32_t tid);
struct opa_bytes probe_kernel_stack(struct probe *probe, uint32_t tid);

#endif
