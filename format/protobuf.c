#include "format/protobuf.h"

struct unpacking {
	struct arena *arena;
	bool refused;
};

static void *allocate(void *context, size_t size)
{
	struct unpacking *unpacking = context;
	void *memory = arena_allocate(unpacking->arena, size);
	unpacking->refused |= !memory;
	return memory;
}

static void leave_to_arena(void *context, void *memory)
{
}

struct opa_error *protobuf_unpack(const ProtobufCMessageDescriptor *descriptor, struct arena *arena,
				  struct opa_bytes bytes, void *ret)
{
	struct unpacking unpacking = { .arena = arena };
	ProtobufCAllocator allocator = { allocate, leave_to_arena, &unpacking };
	void *message = protobuf_c_message_unpack(descriptor, &allocator, bytes.size,
						  (const uint8_t *)bytes.data);
	if (arena->over_budget)
		return error_new(OPA_ERROR_LIMIT, "it would take more than %zu MB to unpack",
				 arena->budget >> 20);
	if (unpacking.refused)
		return error_no_memory();
	if (!message)
		return error_new(OPA_ERROR_CORRUPT, "it is not a sound protobuf message");
	memcpy(ret, &message, sizeof(message));
	return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): it goes only as deep as the schema.
size_t protobuf_count_unknown_fields(const ProtobufCMessage *message)
{
	size_t unknown = message->n_unknown_fields;
	for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
		const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];
		if (field->type != PROTOBUF_C_TYPE_MESSAGE)
			continue;
		ProtobufCMessage *const *inner =
			(const void *)((const char *)message + field->offset);
		size_t count = *inner != NULL;
		if (field->label == PROTOBUF_C_LABEL_REPEATED) {
			count = *(const size_t *)((const char *)message + field->quantifier_offset);
			inner = (const void *)*inner;
		}
		for (size_t i = 0; inner && i < count; i++)
			unknown += protobuf_count_unknown_fields(inner[i]);
	}
	return unknown;
}
