#include "common/ranges.h"

#include "common/prefetch.h"

#include <sys/param.h>

static uint64_t range_end(const struct range *range)
{
	return range->start + MIN(range->size, UINT64_MAX - range->start);
}

/** The range that wins comes last. */
static int compare_ranges(const void *left, const void *right, void *unused)
{
	const struct range *a = left, *b = right;
	return COMPARE(a->group, b->group)    ?:
	       COMPARE(a->start, b->start) ?:
	       COMPARE(b->size, a->size)   ?:
					     COMPARE(b->value, a->value);
}

/** Gives the addresses from @p from to @p to to the topmost of the open ranges that hold them. */
static struct opa_error *hand_out(range_vector *open, uint64_t from, uint64_t to,
				  range_vector *pieces)
{
	while (open->count && from < to) {
		struct range piece = open->items[open->count - 1];
		uint64_t end = range_end(&piece);
		if (end <= to)
			open->count--;
		if (end <= from)
			continue;
		piece.start = from;
		piece.size = MIN(end, to) - from;
		TRY(vector_push(pieces, piece));
		from += piece.size;
	}
	return NULL;
}

static bool is_flat(const range_vector *ranges)
{
	for (size_t i = 0; i < ranges->count; i++) {
		const struct range *range = &ranges->items[i], *next = range + 1;
		if (!range->size || range->size > UINT64_MAX - range->start)
			return false;
		if (i + 1 < ranges->count &&
		    (COMPARE(range->group, next->group) ?: COMPARE(range_end(range), next->start)) >
			    0)
			return false;
	}
	return true;
}

struct opa_error *ranges_flatten(range_vector *ranges)
{
	if (is_flat(ranges))
		return NULL;
	vector_sort(ranges, compare_ranges, NULL);
	AUTO_FREE range_vector open = { 0 };
	AUTO_FREE range_vector pieces = { 0 };
	TRY(vector_reserve(&pieces, ranges->count));
	for (size_t i = 0; i < ranges->count; i++) {
		const struct range *range = &ranges->items[i], *next = range + 1;
		bool last = i + 1 == ranges->count || next->group != range->group;
		TRY(vector_push(&open, *range));
		TRY(hand_out(&open, range->start, last ? UINT64_MAX : next->start, &pieces));
		if (last)
			open.count = 0;
	}
	free(ranges->items);
	*ranges = pieces;
	pieces.items = NULL;
	return NULL;
}

const struct range *ranges_find(const range_vector *ranges, uint32_t group, uint64_t address)
{
	// With no branch to mispredict, this takes half the time.
	const struct range *range = ranges->items;
	for (size_t left = ranges->count; left > 1; left -= left / 2) {
		const struct range *middle = range + left / 2;
		prefetch(range + left / 4);
		prefetch(middle + left / 4);
		bool is_before = (middle->group < group) |
				 ((middle->group == group) & (middle->start <= address));
		range = is_before ? middle : range;
	}
	return ranges->count && range->group == group && range->start <= address &&
			       address - range->start < range->size
		       ? range
		       : NULL;
}

const struct range *ranges_first_from(const range_vector *ranges, uint32_t group, uint64_t address)
{
	size_t low = 0, high = ranges->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct range *range = &ranges->items[middle];
		bool ended = range->start <= address && address - range->start >= range->size;
		if (range->group < group || (range->group == group && ended))
			low = middle + 1;
		else
			high = middle;
	}
	return low < ranges->count && ranges->items[low].group == group ? &ranges->items[low]
									: NULL;
}
