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
