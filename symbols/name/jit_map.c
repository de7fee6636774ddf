#include "symbols/name/jit_map.h"

#include "common/cursor.h"
#include "common/input.h"
#include "symbols/name/code_map.h"

#include <sys/param.h>

static int compare_addresses(const void *left, const void *right, void *unused)
{
	const struct jit_address *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(a->image, b->image);
}

/** The place of the first sampled address at or after @p address. */
static size_t first_from(const jit_address_vector *addresses, uint64_t address)
{
	size_t low = 0, high = addresses->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (addresses->items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool jit_map_parse_line(struct opa_bytes line, uint64_t *start, uint64_t *size,
			struct opa_bytes *name)
{
	struct cursor fields = cursor_over(line, false);
	if (!parse_number(cursor_field(&fields), 16, start) ||
	    !parse_number(cursor_field(&fields), 16, size))
		return false;
	*size = MIN(*size, UINT64_MAX - *start);
	*name = bytes_trim(cursor_rest(&fields));
	// A carriage return within a line would make the following entries part of this name.
	return name->size && !memchr(name->data, '\r', name->size);
}

/** Keeps only the entries that hold one of @p addresses, since a map can be very long. */
static struct opa_error *read_entries(struct input *input, const jit_address_vector *addresses,
				      struct notices *notices, struct code_map *ret)
{
	size_t bad_lines = 0, first_bad = 0;
	for (size_t number = 1;; number++) {
		struct opa_bytes line, name;
		TRY(input_line(input, OPA_MAX_TEXT_SIZE, &line));
		if (!line.data)
			break;
		line = bytes_trim(bytes_without_mark(line));
		if (!line.size || line.data[0] == '#')
			continue;
		uint64_t start, size;
		if (!jit_map_parse_line(line, &start, &size, &name)) {
			first_bad = bad_lines++ ? first_bad : number;
			continue;
		}
		bool replaces;
		if (first_from(addresses, start) != first_from(addresses, start + size))
			TRY(code_map_add(ret, code_range_of(start, size, name), &replaces));
	}
	return bad_lines ? notices_warn(
				   notices,
				   "%s:%zu: this line is not 'START SIZE NAME'; it and others like"
				   " it, %zu in all, were skipped",
				   input->name, first_bad, bad_lines)
			 : NULL;
}

struct opa_error *jit_map_name(int fd, const char *name, jit_address_vector *addresses,
			       struct opa_profile *profile, struct notices *notices)
{
	vector_sort(addresses, compare_addresses, NULL);
	AUTO(code_map_deinit) struct code_map code = { 0 };
	AUTO(input_deinit) struct input input = input_from(fd, name);
	TRY(read_entries(&input, addresses, notices, &code));
	for (size_t i = 0; i < addresses->count; i++) {
		const struct code_range *range = code_map_find(&code, addresses->items[i].address);
		if (range)
			TRY(code_range_add_symbol(range, profile, addresses->items[i].image, NULL));
	}
	return NULL;
}
