/*
 * The ptrace sampler's own process. Were it a thread of the command's parent, the two would take
 * each other's results from wait(); and as a process, it lets go of the command if operf dies.
 */
#ifndef COLLECT_SOURCE_TRACER_H
#define COLLECT_SOURCE_TRACER_H

#include "collect/source/sampler.h"

/**
 * Seizes the target and sends an errno, or 0, down @p socket. Then sends records until the other
 * end is shut down.
 */
struct opa_error *tracer_run(const struct sampling *sampling, int socket);

#endif
