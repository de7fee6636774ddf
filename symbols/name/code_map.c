#include "symbols/name/code_map.h"

#include <search.h>
#include <sys/param.h>

enum {
	/** Code that lies over more than this is marked whole, which bounds the time that adding
	 * takes. */
	MAX_STRETCHES = 16
};

void code_map_deinit(struct code_map *map)
{
	tdestroy(map->tree, free);
	string_pool_deinit(&map->names);
}

/** Ranges that overlap are equal, so a search finds one that overlaps its key. */
static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;
	return a->end <= b->start ? -1 : b->end <= a->start;
}

static struct code_range *find_overlap(const struct code_map *map, const struct code_range *key)
{
	struct code_range **found = tfind(key, &map->tree, compare_ranges);
	return found ? *found : NULL;
}

/** Adds the part of @p range between two addresses, if it has one. No other range may be there. */
static struct opa_error *insert(struct code_map *map, struct code_range range, uint64_t from,
				uint64_t to)
{
	range.start = MAX(range.start, from);
	range.end = MIN(range.end, to);
	if (range.start >= range.end)
		return NULL;
	struct code_range *stored;
	TRY(ALLOCATE(stored, 1));
	*stored = range;
	if (tsearch(stored, &map->tree, compare_ranges))
		return NULL;
	free(stored);
	return error_no_memory();
}

void code_map_remove(struct code_map *map, const struct code_range *range)
{
	struct code_range *stored = find_overlap(map, range);
	tdelete(stored, &map->tree, compare_ranges);
	free(stored);
}

/** The stretches of new code that other functions have had, in no order. */
struct reused_stretches {
	struct code_range items[MAX_STRETCHES];
	size_t count; ///< May be more than there is room for.
};

/** Makes room for @p code, and tells whether a function of another name was there. */
static struct opa_error *clear(struct code_map *map, const struct code_range *code,
			       struct reused_stretches *reused, bool *ret)
{
	for (struct code_range *found; (found = find_overlap(map, code));) {
		struct code_range earlier = *found;
		code_map_remove(map, found);
		TRY(insert(map, earlier, 0, code->start));
		TRY(insert(map, earlier, code->end, UINT64_MAX));
		bool is_other = !bytes_equal(earlier.name, code->name);
		*ret |= is_other;
		if (!is_other && !earlier.reuses)
			continue;
		if (reused->count < MAX_STRETCHES)
			reused->items[reused->count] = earlier;
		reused->count++;
	}
	return NULL;
}

struct opa_error *code_map_add(struct code_map *map, struct code_range code, bool *ret)
{
	*ret = false;
	if (code.start >= code.end)
		return NULL;
	uint32_t name;
	code.name.size = MIN(code.name.size, (size_t)OPA_MAX_TEXT_SIZE);
	TRY(string_pool_add(&map->names, code.name, &name));
	code.name = string_pool_get(&map->names, name);

	struct reused_stretches reused;
	reused.count = 0;
	TRY(clear(map, &code, &reused, ret));
	struct code_range marked = code;
	marked.reuses = true;
	if (reused.count > MAX_STRETCHES)
		return insert(map, marked, 0, UINT64_MAX);

	qsort(reused.items, reused.count, sizeof(*reused.items), compare_ranges);
	uint64_t done = 0;
	for (size_t i = 0; i < reused.count; i++) {
		uint64_t start = reused.items[i].start;
		while (i + 1 < reused.count && reused.items[i + 1].start == reused.items[i].end)
			i++;
		TRY(insert(map, code, done, start));
		done = reused.items[i].end;
		TRY(insert(map, marked, start, done));
	}
	return insert(map, code, done, UINT64_MAX);
}

const struct code_range *code_map_overlap(const struct code_map *map, uint64_t first, uint64_t last)
{
	struct code_range key = { .start = first, .end = last + (last < UINT64_MAX) };
	return find_overlap(map, &key);
}

const struct code_range *code_map_first_overlap(const struct code_map *map, uint64_t first,
						uint64_t last)
{
	// A search ends at the overlap nearest the root, so each of these goes deeper.
	const struct code_range *found = code_map_overlap(map, first, last), *lower;
	while (found && found->start > first &&
	       (lower = code_map_overlap(map, first, found->start - 1)))
		found = lower;
	return found;
}

struct opa_error *code_range_add_symbol(const struct code_range *range, struct opa_profile *profile,
					opa_index image, opa_index *ret)
{
	struct opa_symbol symbol = {
		.start = range->start,
		.image = image,
		.source = range->reuses ? OPA_SOURCE_JIT_AMBIGUOUS : OPA_SOURCE_JIT,
		.size = range->end - range->start,
	};
	TRY(opa_text_add(profile, range->name, &symbol.name));
	return opa_add_symbol(profile, &symbol, ret);
}
