#include "collect/source/record_pipe.h"

#include "common/input.h"

/** Where a record keeps the address and the size of some borrowed bytes. */
struct borrowed_part {
	const char **data;
	size_t *size;
};

enum {
	MAX_PARTS = 3
};

static size_t list_parts(struct record *record, struct borrowed_part parts[MAX_PARTS])
{
	struct sample_record *sample = &record->sample;
	switch (record->kind) {
	case RECORD_SAMPLE:
		parts[0] = (struct borrowed_part){ &sample->chain.next, &sample->chain.left };
		parts[1] = (struct borrowed_part){ &sample->user.registers.next,
						   &sample->user.registers.left };
		parts[2] = (struct borrowed_part){ &sample->user.stack.next,
						   &sample->user.stack.left };
		return 3;
	case RECORD_MAP:
		parts[0] = (struct borrowed_part){ &record->map.path.data, &record->map.path.size };
		parts[1] = (struct borrowed_part){ &record->map.build_id.data,
						   &record->map.build_id.size };
		return 2;
	case RECORD_NAME:
		parts[0] =
			(struct borrowed_part){ &record->name.text.data, &record->name.text.size };
		return 1;
	default:
		return 0;
	}
}

// Both ends are the same build, so the structure can go as it is.
struct opa_error *record_pack(const struct record *record, char_vector *stream)
{
	struct record copy = *record;
	struct borrowed_part parts[MAX_PARTS];
	TRY(vector_append(stream, &copy, sizeof(copy)));
	for (size_t i = 0, count = list_parts(&copy, parts); i < count; i++)
		TRY(vector_append(stream, *parts[i].data, *parts[i].size));
	return NULL;
}

struct opa_error *record_unpack_all(char_vector *stream, struct record_sink sink)
{
	struct cursor rest = cursor_over(bytes_in(stream), HOST_IS_BIG_ENDIAN);
	while (rest.left >= sizeof(struct record)) {
		struct cursor next = rest;
		struct record record;
		struct borrowed_part parts[MAX_PARTS];
		memcpy(&record, cursor_bytes(&next, sizeof(record)).data, sizeof(record));
		for (size_t i = 0, count = list_parts(&record, parts); i < count; i++)
			*parts[i].data = cursor_bytes(&next, *parts[i].size).data;
		if (next.overrun)
			break;
		TRY(sink.take(sink.context, &record, 0));
		rest = next;
	}
	if (rest.left)
		memmove(stream->items, rest.next, rest.left);
	stream->count = rest.left;
	return NULL;
}
