#include "collect/jit_feed.h"

#include "common/cursor.h"
#include "symbols/name/jit_map.h"
#include "track/task_files.h"

enum {
	DUMP_MAGIC = 0x4a695444,
	DUMP_HEADER_SIZE = 40,
	DUMP_HAS_CPU_TIMES = 1,
	DUMP_ENTRY_HEADER_SIZE = 16,
	DUMP_LOAD = 0,
	DUMP_MOVE = 1,
	MAX_ENTRY_SIZE = 16 << 20,
};

struct opa_error *jit_feed_open(uint32_t pid, const char *dump_path, struct jit_feed **ret)
{
	*ret = NULL;
	AUTO_CLOSE int fd = -1;
	TRY(running_open_jit_file(pid, dump_path, INT64_MAX, &fd));
	if (fd < 0)
		return NULL;
	TRY(ALLOCATE(*ret, 1));
	**ret = (struct jit_feed){ .input = input_from(take_fd(&fd), "a JIT's file"),
				   .is_dump = dump_path };
	return NULL;
}

void jit_feed_destroy(struct jit_feed *feed)
{
	if (!feed)
		return;
	close(feed->input.fd);
	input_deinit(&feed->input);
	free(feed);
}

/** Takes a line, or no bytes if there is no whole one yet. */
static struct opa_error *take_line(struct jit_feed *feed, struct opa_bytes *ret)
{
	for (size_t searched = 0; !feed->is_broken; searched = ret->size) {
		TRY(input_peek(&feed->input, searched + 1, ret));
		const char *end = memchr(ret->data + searched, '\n', ret->size - searched);
		if (end) {
			ret->size = (size_t)(end + 1 - ret->data);
			return NULL;
		}
		if (ret->size == searched)
			break;
		feed->is_broken = ret->size > OPA_MAX_TEXT_SIZE;
	}
	ret->size = 0;
	return NULL;
}

/** Takes the header or an entry of a dump, or no bytes if there is no whole one yet. */
static struct opa_error *take_entry(struct jit_feed *feed, struct opa_bytes *ret)
{
	size_t least = feed->has_header ? DUMP_ENTRY_HEADER_SIZE : DUMP_HEADER_SIZE;
	TRY(input_peek(&feed->input, least, ret));
	struct cursor start = cursor_over(*ret, HOST_IS_BIG_ENDIAN);
	uint32_t first = cursor_u32(&start);
	cursor_skip(&start, feed->has_header ? 0 : sizeof(uint32_t));
	size_t size = cursor_u32(&start);
	feed->is_broken = ret->size >= least && (size < least || size > MAX_ENTRY_SIZE ||
						 (!feed->has_header && first != DUMP_MAGIC));
	if (ret->size >= least && !feed->is_broken)
		TRY(input_peek(&feed->input, size, ret));
	ret->size = !feed->is_broken && ret->size >= least && ret->size >= size ? size : 0;
	return NULL;
}

static bool parse_entry(struct jit_feed *feed, struct opa_bytes entry, struct jit_code *code)
{
	struct cursor fields = cursor_over(entry, HOST_IS_BIG_ENDIAN);
	if (!feed->has_header) {
		cursor_skip(&fields, DUMP_HEADER_SIZE - sizeof(uint64_t));
		feed->has_times = !(cursor_u64(&fields) & DUMP_HAS_CPU_TIMES);
		feed->has_header = true;
		return false;
	}
	uint32_t type = cursor_u32(&fields);
	cursor_skip(&fields, sizeof(uint32_t));
	code->time = cursor_u64(&fields) * feed->has_times;
	cursor_skip(&fields, 2 * sizeof(uint64_t)); // The pid, the tid and the address again.
	if (type == DUMP_MOVE)
		code->moved_from = cursor_u64(&fields);
	code->start = cursor_u64(&fields);
	code->size = cursor_u64(&fields);
	cursor_skip(&fields, sizeof(uint64_t));
	if (type == DUMP_LOAD)
		code->name = cursor_until(&fields, '\0');
	return !fields.overrun && code->name.size <= OPA_MAX_TEXT_SIZE &&
	       (type == DUMP_LOAD || type == DUMP_MOVE);
}

struct opa_error *jit_feed_next(struct jit_feed *feed, struct jit_code *ret, bool *found)
{
	feed->input.ended = false;
	for (*found = false; !*found && !feed->is_broken;) {
		struct opa_bytes entry;
		TRY(feed->is_dump ? take_entry(feed, &entry) : take_line(feed, &entry));
		if (!entry.size)
			break;
		input_consume(&feed->input, entry.size);
		*ret = (struct jit_code){ 0 };
		*found = feed->is_dump
				 ? parse_entry(feed, entry, ret)
				 : jit_map_parse_line(entry, &ret->start, &ret->size, &ret->name);
	}
	return NULL;
}
