/* The descriptions of tracepoints, which are copies of the kernel's `format` files. */
#include "import/perf/recording.h"

#include <limits.h>
#include <linux/perf_event.h>

struct tracepoint {
	uint64_t id;
	struct opa_bytes name;
	struct switch_fields fields;
};

/** Steps past the next @p text, or to the end. */
static bool skip_past(struct cursor *cursor, const char *text)
{
	const char *found =
		cursor->left ? memmem(cursor->next, cursor->left, text, strlen(text)) : NULL;
	cursor_skip(cursor, found ? (size_t)(found - cursor->next) + strlen(text) : cursor->left);
	return found;
}

/** A field's line has "TYPE NAME;", "offset:N;" and "size:N;". Gives size 0 if there is none. */
static struct raw_field find_field(struct cursor lines, const char *name)
{
	uint64_t offset, size;
	if (skip_past(&lines, name) && skip_past(&lines, "offset:") &&
	    parse_number(cursor_until(&lines, ';'), 10, &offset) && skip_past(&lines, "size:") &&
	    parse_number(cursor_until(&lines, ';'), 10, &size) && offset <= UINT16_MAX &&
	    (size == sizeof(uint32_t) || size == sizeof(uint64_t)))
		return (struct raw_field){ (uint16_t)offset, (uint16_t)size };
	return (struct raw_field){ 0 };
}

static struct opa_error *list_tracepoints(struct cursor text, struct intern *ret)
{
	while (skip_past(&text, "name: ")) {
		struct tracepoint tracepoint = { .name = cursor_until(&text, '\n') };
		if (!bytes_start_with(bytes_at(text.next, text.left), "ID: "))
			continue;
		skip_past(&text, "ID: ");
		if (!parse_number(cursor_until(&text, '\n'), 10, &tracepoint.id))
			continue;
		struct cursor lines = text;
		skip_past(&text, "print fmt:");
		lines.left -= text.left;
		tracepoint.fields = (struct switch_fields){
			.previous_tid = find_field(lines, " prev_pid;"),
			.previous_state = find_field(lines, " prev_state;"),
			.next_tid = find_field(lines, " next_pid;"),
		};
		uint32_t index;
		TRY(intern_add(ret, &tracepoint, &index));
	}
	return NULL;
}

struct opa_error *perf_data_take_tracepoints(struct perf_data *recording, struct cursor *data)
{
	// A recording has one such table, and each costs a look at every event.
	if (recording->has_tracepoints)
		return NULL;
	recording->has_tracepoints = true;
	AUTO(intern_deinit) struct intern tracepoints = INTERN_OF(struct tracepoint, id);
	struct opa_bytes copy;
	TRY(arena_copy(&recording->storage, cursor_rest(data), &copy));
	TRY(list_tracepoints(cursor_over(copy, false), &tracepoints));
	for (size_t i = 0; i < recording->events.count; i++) {
		struct perf_event *event = &recording->events.items[i];
		uint32_t index = intern_find(&tracepoints, &event->config);
		if (event->type != PERF_TYPE_TRACEPOINT || !index)
			continue;
		const struct tracepoint *tracepoint = intern_row(&tracepoints, index);
		event->switch_fields = tracepoint->fields;
		if (!event->name.size && tracepoint->name.size <= NAME_MAX)
			event->name = tracepoint->name;
	}
	return NULL;
}

bool raw_field_read(struct raw_field field, struct cursor raw, uint64_t *ret)
{
	cursor_skip(&raw, field.offset);
	*ret = cursor_word(&raw, field.size * CHAR_BIT);
	return field.size && !raw.overrun;
}
