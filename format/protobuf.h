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

static inline ProtobufCBinaryData protobuf_from_bytes(struct opa_bytes bytes)
{
	return (ProtobufCBinaryData){ bytes.size, (uint8_t *)bytes.data };
}

static inline struct opa_bytes protobuf_to_bytes(ProtobufCBinaryData data)
{
	return bytes_at(data.data, data.len);
}

#endif
