#include "collect/source/record_pipe.h"

#include "common/input.h"

/** Where a record keeps the address and the size of some borrowed bytes. */
struct loan {
	const char **data;
	size_t *size;
};

enum {
	MAX_LOANS = 3
};

static size_t list_loans(struct record *record, struct loan loans[MAX_LOANS])
{
	struct sample_record *sample = &record->sample;
	switch (record->kind) {
	case RECORD_SAMPLE:
		loans[0] = (struct loan){ &sample->chain.next, &sample->chain.left };
		loans[1] =
			(struct loan){ &sample->user.registers.next, &sample->user.registers.left };
		loans[2] = (struct loan){ &sample->user.stack.next, &sample->user.stack.left };
		return 3;
	case RECORD_MAP:
		loans[0] = (struct loan){ &record->map.path.data, &record->map.path.size };
		loans[1] = (struct loan){ &record->map.build_id.data, &record->map.build_id.size };
		return 2;
	case RECORD_NAME:
		loans[0] = (struct loan){ &record->name.text.data, &record->name.text.size };
		return 1;
	default:
		return 0;
	}
}

// Both ends are the same build, so the structure can go as it is.
struct opa_error *record_pack(const struct record *record, char_vector *stream)
{
	struct record copy = *record;
	struct loan loans[MAX_LOANS];
	TRY(vector_append(stream, &copy, sizeof(copy)));
	for (size_t i = 0, count = list_loans(&copy, loans); i < count; i++)
		TRY(vector_append(stream, *loans[i].data, *loans[i].size));
	return NULL;
}

struct opa_error *record_unpack_all(char_vector *stream, struct record_sink sink)
{
	struct cursor rest = cursor_over(bytes_in(stream), HOST_IS_BIG_ENDIAN);
	while (rest.left >= sizeof(struct record)) {
		struct cursor next = rest;
		struct record record;
		struct loan loans[MAX_LOANS];
		memcpy(&record, cursor_bytes(&next, sizeof(record)).data, sizeof(record));
		for (size_t i = 0, count = list_loans(&record, loans); i < count; i++)
			*loans[i].data = cursor_bytes(&next, *loans[i].size).data;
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
