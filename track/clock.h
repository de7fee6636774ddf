#ifndef TRACK_CLOCK_H
#define TRACK_CLOCK_H

#include "format/model.h"

#include <time.h>

static inline int64_t nanoseconds_in(struct timespec time)
{
	return time.tv_sec * NANOSECONDS_PER_SECOND + time.tv_nsec;
}

static inline int64_t clock_now(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return nanoseconds_in(now);
}

#endif
