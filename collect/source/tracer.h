/*
 * The ptrace sampler's own process. Were it a thread of the command's parent, the two would take
 * each other's results from wait(); and as a process, it lets go of the command if operf dies.
 */
#ifndef COLLECT_SOURCE_TRACER_H
#define COLLECT_SOURCE_TRACER_H

#include "collect/source/sampler.h"

struct tracer_greeting {
	int trace_errnum;      ///< Why the command cannot be traced, or 0.
	int timer_errnum;      ///< Why it can have no timer, or 0.
	bool cuts_calls_short; ///< This kernel raises a timer's signal in the middle of a call.
};

/**
 * Seizes the target and sends a greeting down @p socket. Unless that has an error, then sends
 * records until the other end is shut down.
 */
struct opa_error *tracer_run(const struct sampling *sampling, int socket);

#endif
