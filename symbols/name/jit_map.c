#include "symbols/name/jit_map.h"

#include "common/cursor.h"
#include "common/input.h"
#include "common/intern.h"

#include <sys/param.h>

struct entry {
	uint64_t start;
	uint64_t end;
	uint32_t name;
};

/** What the map says of one sampled address. */
struct verdict {
	const struct entry *entry;
	bool ambiguous;
	size_t skip; ///< So many addresses from this one on are ambiguous already.
};

struct naming {
	const jit_address_vector *addresses;
	VECTOR(struct entry) entries; ///< Only those that hold a sampled address.
	struct string_pool names;
	struct verdict *verdicts; ///< By address, and one more.
};

static void naming_deinit(struct naming *naming)
{
	free(naming->entries.items);
	string_pool_deinit(&naming->names);
	free(naming->verdicts);
}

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

static struct opa_error *read_entries(struct naming *naming, struct input *input,
				      struct notices *notices)
{
	const jit_address_vector *addresses = naming->addresses;
	size_t bad_lines = 0, first_bad = 0;
	for (size_t number = 1;; number++) {
		struct opa_bytes line, name;
		TRY(input_line(input, OPA_MAX_TEXT_SIZE, &line));
		if (!line.data)
			break;
		line = bytes_trim(bytes_without_mark(line));
		struct entry entry;
		if (!line.size || line.data[0] == '#')
			continue;
		uint64_t size;
		if (!jit_map_parse_line(line, &entry.start, &size, &name)) {
			first_bad = bad_lines++ ? first_bad : number;
			continue;
		}
		entry.end = entry.start + size;
		if (first_from(addresses, entry.start) == first_from(addresses, entry.end))
			continue;
		TRY(string_pool_add(&naming->names, name, &entry.name));
		TRY(vector_push(&naming->entries, entry));
	}
	return bad_lines ? notices_warn(
				   notices,
				   "%s:%zu: this line is not 'START SIZE NAME'; it and others like"
				   " it, %zu in all, were skipped",
				   input->name, first_bad, bad_lines)
			 : NULL;
}

/** The first address from @p at on that is not yet ambiguous. Shortens the way for next time. */
static size_t next_open(struct verdict *verdicts, size_t at)
{
	while (verdicts[at].skip) {
		verdicts[at].skip += verdicts[at + verdicts[at].skip].skip;
		at += verdicts[at].skip;
	}
	return at;
}

/** From the last entry backwards, so that each address is visited twice at most. */
static struct opa_error *judge(struct naming *naming)
{
	AUTO(intern_deinit) struct intern seen = INTERN_OF(struct entry, name);
	TRY(ALLOCATE(naming->verdicts, naming->addresses->count + 1));
	for (size_t i = naming->entries.count; i-- > 0;) {
		const struct entry *entry = &naming->entries.items[i];
		uint32_t index, before = seen.count;
		TRY(intern_add(&seen, entry, &index));
		size_t end = index > before ? first_from(naming->addresses, entry->end) : 0;
		for (size_t at = first_from(naming->addresses, entry->start);
		     (at = next_open(naming->verdicts, at)) < end; at++) {
			struct verdict *verdict = &naming->verdicts[at];
			verdict->skip = verdict->ambiguous = verdict->entry;
			verdict->entry = verdict->entry ?: entry;
		}
	}
	return NULL;
}

/** Adds one symbol for neighbours with one entry, trimmed so as to hold no other address. */
static struct opa_error *add_symbol(const struct naming *naming, size_t first, size_t end,
				    struct opa_profile *profile)
{
	const struct jit_address *addresses = naming->addresses->items;
	const struct entry *entry = naming->verdicts[first].entry;
	struct opa_symbol symbol = { entry->start, addresses[first].image, OPA_SOURCE_JIT, 0, 0 };
	if (first && addresses[first - 1].address >= entry->start)
		symbol.start = addresses[first].address;
	uint64_t limit = end < naming->addresses->count ? addresses[end].address : UINT64_MAX;
	symbol.size = MIN(entry->end, MAX(limit, addresses[end - 1].address + 1)) - symbol.start;
	for (size_t i = first; i < end; i++)
		if (naming->verdicts[i].ambiguous)
			symbol.source = OPA_SOURCE_JIT_AMBIGUOUS;
	TRY(opa_text_add(profile, string_pool_get(&naming->names, entry->name), &symbol.name));
	return opa_add_symbol(profile, &symbol, NULL);
}

struct opa_error *jit_map_name(int fd, const char *name, jit_address_vector *addresses,
			       struct opa_profile *profile, struct notices *notices)
{
	vector_sort(addresses, compare_addresses, NULL);
	AUTO(naming_deinit) struct naming naming = { .addresses = addresses };
	AUTO(input_deinit) struct input input = input_from(fd, name);
	TRY(read_entries(&naming, &input, notices));
	TRY(judge(&naming));
	for (size_t first = 0, end = 0; first < addresses->count; first = end) {
		const struct entry *entry = naming.verdicts[first].entry;
		while (end < addresses->count && naming.verdicts[end].entry == entry &&
		       addresses->items[end].image == addresses->items[first].image)
			end++;
		if (entry)
			TRY(add_symbol(&naming, first, end, profile));
	}
	return NULL;
}
