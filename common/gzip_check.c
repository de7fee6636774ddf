#include "common/gzip_check.h"

#include "common/cursor.h"

#include <zlib.h>

#define MEMBER_MAGIC "\x1f\x8b\x08"

enum {
	MAGIC_SIZE = sizeof(MEMBER_MAGIC) - 1,
	TRAILER_SIZE = 8,
	/** Kept from earlier pieces: a trailer, and as much of a header as libarchive looks at. */
	OVERLAP = 32,
};

void gzip_check_deinit(struct gzip_check *check)
{
	free(check->window.items);
	free(check->trailers.items);
}

static struct gzip_trailer trailer_before(const struct gzip_check *check, size_t place)
{
	struct cursor bytes = cursor_over(
		bytes_at(check->window.items + place - TRAILER_SIZE, TRAILER_SIZE), false);
	struct gzip_trailer trailer = { .end = check->window_offset + place };
	trailer.crc = cursor_u32(&bytes);
	trailer.size = cursor_u32(&bytes);
	return trailer;
}

struct opa_error *gzip_check_packed(struct gzip_check *check, struct opa_bytes piece)
{
	char_vector *window = &check->window;
	if (window->count > OVERLAP) {
		check->window_offset += window->count - OVERLAP;
		memmove(window->items, window->items + window->count - OVERLAP, OVERLAP);
		window->count = OVERLAP;
	}
	size_t place = window->count < TRAILER_SIZE + MAGIC_SIZE ? TRAILER_SIZE
								 : window->count - MAGIC_SIZE + 1;
	TRY(vector_append(window, piece.data, piece.size));
	for (; place < window->count; place++) {
		const char *found = memmem(window->items + place, window->count - place,
					   MEMBER_MAGIC, MAGIC_SIZE);
		if (!found)
			break;
		place = (size_t)(found - window->items);
		TRY(vector_push(&check->trailers, trailer_before(check, place)));
	}
	return NULL;
}

static void add_to_member(struct gzip_check *check, struct opa_bytes content)
{
	check->crc = (uint32_t)crc32(check->crc, (const Bytef *)content.data, (uInt)content.size);
	check->size += (uint32_t)content.size;
}

void gzip_check_inflated(struct gzip_check *check, struct opa_bytes block, uint64_t stored)
{
	struct cursor rest = cursor_over(block, false);
	for (; check->passed < check->trailers.count; check->passed++) {
		const struct gzip_trailer *trailer = &check->trailers.items[check->passed];
		if (trailer->end > stored)
			break;
		uint32_t missing = trailer->size - check->size;
		if (missing > rest.left)
			continue;
		add_to_member(check, cursor_bytes(&rest, missing));
		check->failed |= check->crc != trailer->crc;
		check->crc = check->size = 0;
	}
	if (check->passed == check->trailers.count)
		check->passed = check->trailers.count = 0;
	add_to_member(check, cursor_rest(&rest));
}

bool gzip_check_passed(const struct gzip_check *check, uint64_t stored)
{
	uint64_t end = stored - check->window_offset;
	if (check->failed || end < TRAILER_SIZE || end > check->window.count)
		return false;
	// Zeros are padding. Anything else may be a member whose start is damaged.
	for (size_t i = (size_t)end; i < check->window.count; i++)
		if (check->window.items[i])
			return false;
	struct gzip_trailer last = trailer_before(check, (size_t)end);
	return last.crc == check->crc && last.size == check->size;
}
