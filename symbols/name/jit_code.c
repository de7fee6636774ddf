#include "symbols/name/jit_code.h"

#include <sys/param.h>

enum {
	MAX_WAITING = 1 << 18,
	METHOD_SIZE = 2,
	LAYOUT_ROW_SIZE = 3 * sizeof(uint32_t),
};

/** Code that is announced this long after it first ran is late. */
#define LATE (NANOSECONDS_PER_SECOND / 4)

struct waiting_address {
	uint64_t address; ///< The key.

	uint64_t first_sampled;
	uint64_t last_sampled;
	uint64_t samples;
	opa_index image;
};

struct lines_to_come {
	uint64_t address; ///< The key.

	struct jit_lines lines;
};

void jit_code_init(struct jit_code *code)
{
	*code = (struct jit_code){ .lines_to_come = INTERN_OF(struct lines_to_come, address),
				   .waiting = INTERN_OF(struct waiting_address, address) };
}

void jit_code_deinit(struct jit_code *code)
{
	jit_feed_destroy(code->feed);
	code_map_deinit(&code->map);
	free(code->functions.items);
	free(code->layouts.items);
	intern_deinit(&code->lines_to_come);
	free(code->line_cache.bytes.items);
	code_map_deinit(&code->unnamed);
	intern_deinit(&code->waiting);
	free(code->new_functions.items);
}

void jit_code_follow(struct jit_code *code, struct jit_feed *feed)
{
	// Lines are read from the file that is being closed.
	for (size_t i = 0; code->feed && code->feed->is_dump && i < code->functions.count; i++)
		code->functions.items[i].lines.size = 0;
	intern_clear(&code->lines_to_come);
	code->line_cache.offset = 0;
	jit_feed_destroy(code->feed);
	code->feed = feed;
	code->has_next = false;
	code->is_idle = false;
}

static struct jit_function *function_in(const struct jit_code *code, const struct code_range *range)
{
	return &code->functions.items[range->entry];
}

static struct waiting_address *waiting_at(const struct jit_code *code, uint32_t index)
{
	return intern_row(&code->waiting, index);
}

static struct opa_error *add_frame(struct jit_code *code, const struct code_range *range,
				   uint64_t address, struct opa_profile *profile, opa_index *ret)
{
	struct jit_function *function = function_in(code, range);
	function->names_location = true;
	return jit_lines_add_frame(code->feed, &code->line_cache, function->lines, range->name,
				   address - function->start, profile, ret);
}

/** Names @p address by a symbol for @p range, and by a line if it has one. */
static struct opa_error *add_symbol(struct jit_code *code, const struct code_range *range,
				    uint64_t address, opa_index image, struct opa_profile *profile)
{
	struct opa_line line = { .start = address, .size = 1, .image = image };
	TRY(add_frame(code, range, address, profile, &line.frame));
	if (line.frame)
		TRY(opa_add_line(profile, &line, NULL));
	return code_range_add_symbol(range, profile, image, NULL);
}

/** @p until is when other code takes the place of @p range. */
static struct opa_error *name_waiting(struct jit_code *code, struct code_range range,
				      uint64_t address, uint64_t until, struct opa_profile *profile)
{
	const struct code_range *unnamed = code_map_find(&code->unnamed, address);
	struct waiting_address waiting = *waiting_at(code, unnamed->entry);
	code_map_remove(&code->unnamed, unnamed);

	uint64_t since = function_in(code, &range)->time;
	bool has_own_times = code->feed->has_times;
	code->is_late |=
		!has_own_times && (since ?: code->untimed_until) > waiting.first_sampled + LATE;
	bool is_doubtful = waiting.last_sampled >= until ||
			   (range.reuses && (!has_own_times || waiting.first_sampled < since));
	code->doubtful_samples += is_doubtful ? waiting.samples : 0;
	// The symbol must not cover addresses at which other code was sampled.
	if (range.reuses || until != UINT64_MAX) {
		range.start = address;
		range.end = address + 1;
	}
	range.reuses = is_doubtful;
	return add_symbol(code, &range, address, waiting.image, profile);
}

static struct opa_error *order_waiting(struct jit_code *code)
{
	for (; code->ordered < code->waiting.count; code->ordered++) {
		uint32_t index = code->ordered + 1;
		struct code_range range =
			code_range_of(waiting_at(code, index)->address, 1, bytes_of(NULL));
		range.entry = index;
		bool replaces;
		TRY(code_map_add(&code->unnamed, range, &replaces));
	}
	return NULL;
}

/** Names the waiting addresses in a stretch that were first sampled before @p until. */
static struct opa_error *name_waiting_in(struct jit_code *code, uint64_t start, uint64_t size,
					 uint64_t until, struct opa_profile *profile)
{
	TRY(order_waiting(code));
	uint64_t last = start + size - 1;
	for (const struct code_range *unnamed;
	     start <= last && (unnamed = code_map_first_overlap(&code->unnamed, start, last));) {
		uint64_t address = unnamed->start;
		const struct code_range *range = code_map_find(&code->map, address);
		if (range && range->name.size &&
		    waiting_at(code, unnamed->entry)->first_sampled < until)
			TRY(name_waiting(code, *range, address, until, profile));
		start = address + 1;
	}
	return NULL;
}

/** Notes what follows from the end of the functions in a stretch, whose place @p next takes. */
static void retire(struct jit_code *code, const struct code_range *next, uint64_t time)
{
	uint64_t start = next->start;
	for (const struct code_range *range;
	     start < next->end &&
	     (range = code_map_first_overlap(&code->map, start, next->end - 1));
	     start = range->end) {
		struct jit_function *function = function_in(code, range);
		code->locations_are_stale |= function->names_location;
		if (!range->name.size || bytes_equal(range->name, next->name))
			continue;
		if (code->is_late || function->last_sampled > time)
			code->doubtful_samples += function->samples;
		function->samples = 0;
	}
}

static struct opa_error *add_function(struct jit_code *code, struct jit_function function,
				      struct opa_bytes name, struct opa_profile *profile)
{
	struct code_range range = code_range_of(function.start, function.size, name);
	function.size = range.end - range.start;
	if (!function.size)
		return NULL;
	// A dump that was written late still says which function an address had at the time.
	if (code->feed->has_times && function.time &&
	    code_map_overlap(&code->map, range.start, range.end - 1))
		TRY(name_waiting_in(code, function.start, function.size, function.time, profile));
	retire(code, &range, function.time);

	bool replaces;
	range.entry = (uint32_t)code->functions.count;
	TRY(vector_push(&code->functions, function));
	if (code->waiting.count)
		TRY(vector_push(&code->new_functions, range.entry));
	code->loads++;
	return code_map_add(&code->map, range, &replaces);
}

/** A map that is written afresh mostly repeats itself. */
static bool is_known(const struct jit_code *code, const struct jit_entry *entry)
{
	const struct code_range *range = code_map_find(&code->map, entry->address);
	return !code->feed->is_dump && range && range->start == entry->address &&
	       range->end - range->start == entry->size && bytes_equal(range->name, entry->name);
}

static struct opa_error *load(struct jit_code *code, const struct jit_entry *entry,
			      struct opa_profile *profile)
{
	if (!entry->name.size || is_known(code, entry))
		return NULL;
	struct jit_function function = { entry->address, entry->size, .time = entry->time };
	uint32_t index = intern_find(&code->lines_to_come, &entry->address);
	if (index) {
		struct lines_to_come *announced = intern_row(&code->lines_to_come, index);
		function.lines = announced->lines;
		announced->lines.size = 0;
	}
	return add_function(code, function, entry->name, profile);
}

static struct opa_error *move(struct jit_code *code, const struct jit_entry *entry,
			      struct opa_profile *profile)
{
	const struct code_range *from = code_map_find(&code->map, entry->moved_from);
	if (!from)
		return NULL;
	struct jit_function function = { entry->address, entry->size, entry->time,
					 .lines = function_in(code, from)->lines };
	return add_function(code, function, from->name, profile);
}

static struct opa_error *unload(struct jit_code *code, const struct code_range *range,
				uint64_t time, struct opa_profile *profile)
{
	const struct jit_function *function = function_in(code, range);
	struct jit_function gap = { function->start, function->size, .time = time };
	// Without a time, the code's name is the best there is for its addresses.
	return time ? add_function(code, gap, bytes_of(NULL), profile) : NULL;
}

static struct opa_error *add_layout(struct jit_code *code, struct jit_function *function,
				    struct cursor rows)
{
	function->first_row = (uint32_t)code->layouts.count;
	for (function->row_count = 0; rows.left >= LAYOUT_ROW_SIZE; function->row_count++) {
		struct layout_row row = { .offset = cursor_u32(&rows) };
		row.layout = cursor_u32(&rows);
		row.distance = cursor_u32(&rows);
		TRY(vector_push(&code->layouts, row));
	}
	return NULL;
}

static struct opa_error *apply(struct jit_code *code, const struct jit_entry *entry,
			       struct opa_profile *profile)
{
	if (entry->type == JITDUMP_LOAD || entry->type == JITDUMP_METHOD)
		return load(code, entry, profile);
	if (entry->type == JITDUMP_MOVE)
		return move(code, entry, profile);
	if (entry->type == JITDUMP_LINES) {
		struct lines_to_come *announced;
		TRY(intern_get(&code->lines_to_come,
			       &(struct lines_to_come){ .address = entry->address }, &announced));
		announced->lines = jit_lines_of(entry, entry->address);
		return NULL;
	}

	const struct code_range *range = code_map_find(&code->map, entry->address);
	if (!range || !range->name.size)
		return NULL;
	struct jit_function *function = function_in(code, range);
	if (entry->type == JITDUMP_LINES_OF_LOADED || entry->type == JITDUMP_FRAMES)
		function->lines = jit_lines_of(entry, function->start);
	if (entry->type == JITDUMP_LAYOUT)
		return add_layout(code, function, entry->rest);
	return entry->type == JITDUMP_UNLOAD ? unload(code, range, entry->time, profile) : NULL;
}

/** Whether applying @p entry would take addresses from a function. */
static bool displaces(const struct jit_code *code, const struct jit_entry *entry)
{
	struct code_range next = code_range_of(entry->address, entry->size, entry->name);
	for (const struct code_range *range;
	     next.start < next.end &&
	     (range = code_map_first_overlap(&code->map, next.start, next.end - 1));
	     next.start = range->end)
		if (range->name.size)
			return true;
	return entry->type == JITDUMP_UNLOAD;
}

static struct opa_error *read_next(struct jit_code *code)
{
	struct jit_entry *entry = &code->next;
	TRY(jit_feed_next(code->feed, entry, &code->has_next));
	code->is_idle = !code->has_next;
	if (!code->has_next)
		return NULL;
	entry->time = code->clock.time_of ? code->clock.time_of(code->clock.context, entry) : 0;
	if (entry->type == JITDUMP_METHOD) {
		entry->address = INTERPRETED_START + entry->address % INTERPRETED_SIZE;
		entry->size = METHOD_SIZE;
		code->has_methods = true;
	}
	return NULL;
}

struct opa_error *jit_code_advance(struct jit_code *code, uint64_t time,
				   struct opa_profile *profile)
{
	// An entry that is left from the last call was found to displace a function.
	if (!code->feed || (code->has_next ? code->next.time > time : code->is_idle))
		return NULL;
	do {
		if (code->has_next)
			TRY(apply(code, &code->next, profile));
		TRY(read_next(code));
	} while (code->has_next && (code->next.time <= time || !displaces(code, &code->next)));

	for (size_t i = 0; i < code->new_functions.count; i++) {
		const struct jit_function *function =
			&code->functions.items[code->new_functions.items[i]];
		TRY(name_waiting_in(code, function->start, function->size, UINT64_MAX, profile));
	}
	code->new_functions.count = 0;
	if (code->ordered == code->waiting.count && !code->unnamed.tree) {
		intern_clear(&code->waiting);
		code->ordered = 0;
	}
	return NULL;
}

struct opa_error *jit_code_name_by_frame(struct jit_code *code, const struct code_range *range,
					 struct opa_profile *profile, struct opa_location *location)
{
	TRY(add_frame(code, range, opa_lookup_address(location), profile, &location->frame));
	if (location->frame)
		return NULL;
	// Where code has been unloaded, a frame with no name keeps that code's symbol away.
	struct opa_function function = { 0 };
	struct opa_frame frame = { 0 };
	TRY(opa_text_add(profile, range->name, &function.name));
	TRY(opa_add_function(profile, &function, &frame.function));
	return opa_add_frame(profile, &frame, &location->frame);
}

struct opa_error *jit_code_name(struct jit_code *code, uint64_t time, struct opa_profile *profile,
				struct opa_location *location)
{
	uint64_t address = opa_lookup_address(location);
	const struct code_range *range = code_map_find(&code->map, address);
	// Without a clock an address has one name all along, so a symbol can mark it as ambiguous.
	if (range && range->reuses && code->clock.time_of)
		return jit_code_name_by_frame(code, range, profile, location);
	if (range)
		return add_symbol(code, range, address, location->image, profile);
	if (code->waiting.count == MAX_WAITING)
		return NULL;
	struct waiting_address waiting = { address, time, time, .image = location->image };
	return intern_add(&code->waiting, &waiting, &(uint32_t){ 0 });
}

void jit_code_count_sample(struct jit_code *code, uint64_t address, uint64_t time)
{
	const struct code_range *range = code_map_find(&code->map, address);
	if (range) {
		struct jit_function *function = function_in(code, range);
		bool is_doubtful = range->reuses && !function->time && time < code->untimed_until;
		code->doubtful_samples += is_doubtful;
		function->samples += !is_doubtful;
		function->last_sampled = time;
		return;
	}
	uint32_t index = intern_find(&code->waiting, &address);
	if (index) {
		waiting_at(code, index)->last_sampled = time;
		waiting_at(code, index)->samples++;
	}
}

const struct layout_row *jit_code_layout(const struct jit_code *code,
					 const struct code_range *range, uint64_t address)
{
	const struct jit_function *function = function_in(code, range);
	for (uint32_t i = function->row_count; i-- > 0;) {
		const struct layout_row *row = &code->layouts.items[function->first_row + i];
		if (row->offset <= address - function->start)
			return row;
	}
	return NULL;
}

struct opa_error *jit_code_move(struct jit_code *code, struct opa_profile *from,
				struct opa_profile *to)
{
	opa_index old = 0, copy = 0;
	for (uint32_t i = 1; i <= code->waiting.count; i++) {
		opa_index *image = &waiting_at(code, i)->image;
		if (*image != old)
			TRY(opa_copy(to, from, OPA_IMAGES, *image, &copy));
		old = *image;
		*image = copy;
	}
	return NULL;
}
