#include "format/container.h"

#include "common/cursor.h"
#include "common/hash.h"

#include <sys/param.h>

enum {
	CHECKED_SIZE = BLOCK_PREFIX_SIZE - sizeof(uint32_t)
};

static char *put(char *at, uint64_t value, size_t size)
{
	value = htole64(value);
	return mempcpy(at, &value, size);
}

void block_prefix_encode(const struct block_prefix *prefix, char ret[BLOCK_PREFIX_SIZE])
{
	char *at = mempcpy(ret, BLOCK_MARKER, BLOCK_MARKER_SIZE);
	at = put(at, prefix->version, sizeof(prefix->version));
	at = put(at, prefix->kind, sizeof(prefix->kind));
	at = put(at, prefix->flags, sizeof(prefix->flags));
	at = put(at, prefix->stored_size, sizeof(prefix->stored_size));
	at = put(at, prefix->inflated_size, sizeof(prefix->inflated_size));
	at = put(at, prefix->segment, sizeof(prefix->segment));
	at = put(at, prefix->sequence, sizeof(prefix->sequence));
	at = put(at, prefix->stored_checksum, sizeof(prefix->stored_checksum));
	put(at, hash_checksum(bytes_at(ret, CHECKED_SIZE)), sizeof(uint32_t));
}

bool block_marker_starts(struct opa_bytes bytes)
{
	return bytes.size &&
	       memcmp(bytes.data, BLOCK_MARKER, MIN(bytes.size, (size_t)BLOCK_MARKER_SIZE)) == 0;
}

bool block_prefix_decode(struct opa_bytes bytes, struct block_prefix *ret)
{
	struct cursor cursor = cursor_over(bytes, false);
	cursor_skip(&cursor, BLOCK_MARKER_SIZE);
	ret->version = cursor_u16(&cursor);
	ret->kind = cursor_u8(&cursor);
	ret->flags = cursor_u8(&cursor);
	ret->stored_size = cursor_u32(&cursor);
	ret->inflated_size = cursor_u32(&cursor);
	ret->segment = cursor_u64(&cursor);
	ret->sequence = cursor_u32(&cursor);
	ret->stored_checksum = cursor_u32(&cursor);
	uint32_t checksum = cursor_u32(&cursor);
	return !cursor.overrun && block_marker_starts(bytes) &&
	       checksum == hash_checksum(bytes_at(bytes.data, CHECKED_SIZE));
}

size_t block_prefix_find(struct opa_bytes bytes, size_t from, struct block_prefix *ret)
{
	for (; from < bytes.size; from++) {
		const char *marker = memmem(bytes.data + from, bytes.size - from, BLOCK_MARKER,
					    BLOCK_MARKER_SIZE);
		if (!marker)
			break;
		from = (size_t)(marker - bytes.data);
		if (block_prefix_decode(bytes_at(marker, bytes.size - from), ret))
			return from;
	}
	return bytes.size;
}
