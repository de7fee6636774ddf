/*
 * Keeps a busy CPU's threads out of step with the kernel's tick.
 *
 * Where threads wait for a CPU, the scheduler mostly hands it over at a tick. A sample that a later
 * tick takes then comes a fixed time into a thread's turn, and a program with a rhythm of its own
 * is always found in the same place. A thread that wakes there at random moments, and does nothing,
 * makes the scheduler decide at those moments instead.
 */
#ifndef COLLECT_SOURCE_DITHER_H
#define COLLECT_SOURCE_DITHER_H

#include "common/vector.h"

/** Zeroed means that no CPU is dithered. */
struct dither {
	VECTOR(struct dithered_cpu *) cpus; ///< By number; NULL for one that never was.
};

/** Dithers @p cpu until this time on CLOCK_MONOTONIC. Does nothing if no thread can be started. */
struct opa_error *dither_until(struct dither *dither, uint32_t cpu, int64_t time);

void dither_deinit(struct dither *dither);

#endif
