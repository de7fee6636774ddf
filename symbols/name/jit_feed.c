#include "symbols/name/jit_feed.h"

#include "symbols/name/jit_map.h"

enum {
	MAX_RECORD_SIZE = 16 << 20,
	SHORT_MAP_SIZE = 64 << 10,
};

struct opa_error *jit_feed_create(int fd, bool is_dump, struct jit_feed **ret)
{
	AUTO_CLOSE int owned = fd;
	AUTO(jit_feed_guard) struct jit_feed *feed = NULL;
	TRY(ALLOCATE(feed, 1));
	feed->input = input_from(take_fd(&owned), "a JIT's file");
	feed->is_dump = is_dump;
	TRY(hasher_create(&feed->all_lines));
	*ret = TAKE(feed);
	return NULL;
}

void jit_feed_destroy(struct jit_feed *feed)
{
	if (!feed)
		return;
	close(feed->input.fd);
	input_deinit(&feed->input);
	hasher_destroy(feed->all_lines);
	free(feed->last_line.items);
	free(feed);
}

/** Shows a line, or no bytes if there is no whole one yet. */
static struct opa_error *peek_line(struct jit_feed *feed, struct opa_bytes *ret)
{
	for (size_t searched = 0; !feed->is_broken; searched = ret->size) {
		TRY(input_peek(&feed->input, searched + 1, ret));
		const char *end = memchr(ret->data + searched, '\n', ret->size - searched);
		if (end) {
			ret->size = (size_t)(end + 1 - ret->data);
			return NULL;
		}
		if (ret->size == searched && feed->is_complete)
			return NULL;
		if (ret->size == searched)
			break;
		feed->is_broken = ret->size > OPA_MAX_TEXT_SIZE;
	}
	ret->size = 0;
	return NULL;
}

static struct opa_error *parse_line(struct jit_feed *feed, struct opa_bytes line,
				    struct jit_entry *entry, bool *found)
{
	hasher_add(feed->all_lines, line);
	feed->last_line.count = 0;
	TRY(vector_append(&feed->last_line, line.data, line.size));
	entry->type = JITDUMP_LOAD;
	*found = jit_map_parse_line(bytes_without_mark(line), &entry->address, &entry->size,
				    &entry->name);
	return NULL;
}

/** Shows the header or a record of a dump, or no bytes if there is no whole one yet. */
static struct opa_error *peek_record(struct jit_feed *feed, struct opa_bytes *ret)
{
	size_t least = feed->has_header ? JITDUMP_RECORD_HEADER_SIZE : JITDUMP_HEADER_SIZE;
	struct opa_bytes ahead;
	*ret = bytes_of(NULL);
	TRY(input_peek(&feed->input, least, &ahead));
	if (ahead.size < least)
		return NULL;

	struct cursor start = cursor_over(ahead, feed->big_endian);
	uint32_t first = cursor_u32(&start);
	if (!feed->has_header) {
		feed->big_endian ^= first != JITDUMP_MAGIC;
		feed->is_broken =
			first != JITDUMP_MAGIC && first != __builtin_bswap32(JITDUMP_MAGIC);
		start.big_endian = feed->big_endian;
		cursor_skip(&start, sizeof(uint32_t));
	}
	size_t size = cursor_u32(&start);
	feed->is_broken |= size < least || size > MAX_RECORD_SIZE;
	if (feed->is_broken)
		return NULL;
	TRY(input_peek(&feed->input, size, &ahead));
	if (ahead.size >= size)
		*ret = bytes_at(ahead.data, size);
	return NULL;
}

static void parse_header(struct jit_feed *feed, struct cursor fields)
{
	cursor_array(&fields, 4, sizeof(uint32_t));
	feed->writer = cursor_u32(&fields);
	cursor_skip(&fields, sizeof(uint32_t) + sizeof(uint64_t));
	feed->has_times = !(cursor_u64(&fields) & JITDUMP_HAS_CPU_TIMES);
	feed->has_header = true;
}

static bool parse_record(const struct jit_feed *feed, struct cursor fields, struct jit_entry *entry)
{
	entry->type = cursor_u32(&fields);
	cursor_skip(&fields, sizeof(uint32_t));
	entry->time = cursor_u64(&fields) * feed->has_times;
	if (entry->type == JITDUMP_LOAD || entry->type == JITDUMP_MOVE) {
		cursor_array(&fields, 2, sizeof(uint64_t)); // The ids, and the address again.
		if (entry->type == JITDUMP_MOVE)
			entry->moved_from = cursor_u64(&fields);
		entry->address = cursor_u64(&fields);
		entry->size = cursor_u64(&fields);
		cursor_skip(&fields, sizeof(uint64_t));
	} else {
		entry->address = cursor_u64(&fields);
	}
	if (entry->type == JITDUMP_LOAD || entry->type == JITDUMP_METHOD)
		entry->name = cursor_until(&fields, '\0');
	entry->rest = fields;
	return !fields.overrun && entry->name.size <= OPA_MAX_TEXT_SIZE;
}

struct opa_error *jit_feed_next(struct jit_feed *feed, struct jit_entry *ret, bool *found)
{
	feed->input.ended = false;
	for (*found = false; !*found && !feed->is_broken;) {
		struct opa_bytes bytes;
		TRY(feed->is_dump ? peek_record(feed, &bytes) : peek_line(feed, &bytes));
		if (!bytes.size)
			break;
		input_consume(&feed->input, bytes.size);
		*ret = (struct jit_entry){ .end = feed->input.offset };
		if (!feed->is_dump)
			TRY(parse_line(feed, bytes, ret, found));
		else if (!feed->has_header)
			parse_header(feed, cursor_over(bytes, feed->big_endian));
		else
			*found = parse_record(feed, cursor_over(bytes, feed->big_endian), ret);
	}
	return NULL;
}

struct opa_error *jit_feed_was_rewritten(struct jit_feed *feed, bool has_grown, bool *ret)
{
	const struct input *input = &feed->input;
	bool only_last = has_grown && input->offset > SHORT_MAP_SIZE;
	uint64_t size = only_last ? feed->last_line.count : input->offset;
	struct fingerprint read = only_last ? hash_fingerprint(bytes_in(&feed->last_line))
					    : hasher_result(feed->all_lines);

	AUTO(hasher_guard) struct hasher *hasher = NULL;
	TRY(hasher_create(&hasher));
	// A file that is now too short may give an error, and gives another hash in any case.
	opa_error_destroy(
		hasher_add_file(hasher, input->fd, input->name, input->offset - size, size));
	struct fingerprint now = hasher_result(hasher);
	*ret = memcmp(&now, &read, sizeof(now)) != 0;
	return NULL;
}
