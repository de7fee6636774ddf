#include "common/caveat.h"

#include <inttypes.h>

struct opa_error *caveat_format(struct arena *arena, const struct caveat *caveat, const char **ret)
{
	struct opa_bytes size = bytes_of(""), line;
	const char *unit = caveat->unit ?: "", *cure = caveat->cure ?: "";
	if (caveat->total)
		TRY(arena_format(arena, &size, " (%.1f%% of %s)",
				 100 * (double)caveat->amount / (double)caveat->total, unit));
	else if (caveat->amount)
		TRY(arena_format(arena, &size, " (%" PRId64 " %s)", caveat->amount, unit));
	TRY(arena_format(arena, &line, "%s%s%s%s", caveat->cause, size.data, *cure ? "; " : "",
			 cure));
	*ret = line.data;
	return NULL;
}
