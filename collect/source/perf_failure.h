/* Why perf_event_open(2) failed, in words that name the remedy. */
#ifndef COLLECT_SOURCE_PERF_FAILURE_H
#define COLLECT_SOURCE_PERF_FAILURE_H

#include "collect/source/sampler.h"

/** Whether the error may be a matter of privilege. */
bool perf_means_refused(int errnum);

/** Always gives an error. */
struct opa_error *perf_explain_failure(const struct sampling *sampling,
				       const struct event_request *request, int errnum);

#endif
