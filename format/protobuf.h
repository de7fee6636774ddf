/* Using protobuf-c on untrusted bytes. */
#ifndef FORMAT_PROTOBUF_H
#define FORMAT_PROTOBUF_H

#include "common/arena.h"

#include <protobuf-c/protobuf-c.h>

/**
 * Unpacks a message into @p arena, whose budget bounds the memory that a few hostile bytes can
 * claim. @p ret is the address of a pointer to the message's type.
 */
struct opa_error *protobuf_unpack(const ProtobufCMessageDescriptor *descriptor, struct arena *arena,
				  struct opa_bytes bytes, void *ret);

/** In @p message and all those within it. Its schema must not be recursive. */
size_t protobuf_count_unknown_fields(const ProtobufCMessage *message);

static inline ProtobufCBinaryData protobuf_from_bytes(struct opa_bytes bytes)
{
	return (ProtobufCBinaryData){ bytes.size, (uint8_t *)bytes.data };
}

static inline struct opa_bytes protobuf_to_bytes(ProtobufCBinaryData data)
{
	return bytes_at(data.data, data.len);
}

/** One field of a generated message, found by name. */
struct field {
	void *value;
	void *quantifier; ///< Its has_ flag, or the count of a repeated field.
	const ProtobufCMessageDescriptor *type;
};

static inline struct field field_of(const ProtobufCMessage *message, const char *name)
{
	const ProtobufCFieldDescriptor *field =
		protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name);
	return (struct field){ (char *)message + field->offset,
			       (char *)message + field->quantifier_offset, field->descriptor };
}

#endif
