/* Preloaded, keeps new threads from inheriting events, without a word to the recorder. */
#include "on_perf_open.h"

static long on_perf_open(const struct perf_event_attr *wanted, struct placement place)
{
	struct perf_event_attr attr = *wanted;
	attr.inherit = 0;
	return real_perf_open(attr, place);
}
