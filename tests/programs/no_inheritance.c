/*
 * Preloaded, keeps new threads from inheriting events, without a word to the recorder. With
 * $OUTLIVE set to a process id, events for its other threads are opened only once it has gone.
 */
#include "on_perf_open.h"

#include <signal.h>
#include <stdlib.h>

static long on_perf_open(const struct perf_event_attr *wanted, struct placement place)
{
	pid_t process = (pid_t)strtol(getenv("OUTLIVE") ?: "0", NULL, 10), task = (pid_t)place.task;
	if (process && task != process && tgkill(process, task, 0) == 0)
		while (kill(process, 0) == 0)
			usleep(1000);
	struct perf_event_attr attr = *wanted;
	attr.inherit = 0;
	return real_perf_open(attr, place);
}
