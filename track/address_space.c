#include "track/address_space.h"

#include <sys/param.h>

/** The place of the first region that ends after @p address. */
static size_t first_ending_after(const address_space *space, uint64_t address)
{
	size_t low = 0, high = space->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (space->items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct region *address_space_overlap(const address_space *space, uint64_t start, uint64_t end)
{
	size_t at = first_ending_after(space, start);
	return at < space->count && space->items[at].start < end ? &space->items[at] : NULL;
}

struct region *address_space_find(const address_space *space, uint64_t address)
{
	return address_space_overlap(space, address, address + 1);
}

/** Adds the part of @p region between two addresses, if it has one. */
static struct opa_error *add_part(address_space *parts, struct region region, uint64_t from,
				  uint64_t to)
{
	from = MAX(from, region.start);
	region.offset += from - region.start;
	region.start = from;
	region.end = MIN(to, region.end);
	return region.start < region.end ? vector_push(parts, region) : NULL;
}

struct opa_error *address_space_map(address_space *space, const struct region *region)
{
	if (region->start >= region->end)
		return NULL;
	size_t first = first_ending_after(space, region->start), last = first;
	while (last < space->count && space->items[last].start < region->end)
		last++;

	AUTO_FREE address_space parts = { 0 };
	if (first < last)
		TRY(add_part(&parts, space->items[first], 0, region->start));
	uint64_t done = region->start;
	for (size_t i = first; region->kind == REGION_ANONYMOUS && i < last; i++) {
		struct region copy = space->items[i];
		if (!mapped_image_exists(copy.image))
			continue;
		copy.kind = REGION_MAYBE_COPY;
		copy.label = region->label;
		copy.time = region->time;
		copy.row = 0;
		TRY(add_part(&parts, *region, done, copy.start));
		TRY(add_part(&parts, copy, region->start, region->end));
		done = copy.end;
	}
	TRY(add_part(&parts, *region, done, region->end));
	if (first < last)
		TRY(add_part(&parts, space->items[last - 1], region->end, UINT64_MAX));

	size_t after = space->count - last;
	TRY(vector_resize(space, MAX(space->count, first + parts.count + after)));
	memmove(space->items + first + parts.count, space->items + last, after * sizeof(*region));
	for (size_t i = 0; i < parts.count; i++)
		space->items[first + i] = parts.items[i];
	space->count = first + parts.count + after;
	return NULL;
}
