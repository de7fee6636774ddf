#include "common/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

enum {
	ALIGNMENT = 8,
	SMALLEST_CHUNK = 1024,
	LARGEST_SHARED_CHUNK = 256 * 1024,
};

struct arena_chunk {
	struct arena_chunk *older;
	_Alignas(ALIGNMENT) char data[];
};

static char *add_chunk(struct arena *arena, size_t size)
{
	struct arena_chunk *chunk = malloc(sizeof(*chunk) + size);
	if (!chunk)
		return NULL;
	chunk->older = arena->chunks;
	arena->chunks = chunk;
	return chunk->data;
}

void *arena_allocate(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = roundup(size ?: 1, ALIGNMENT);
	if (arena->budget && size > arena->budget - arena->used) {
		arena->over_budget = true;
		return NULL;
	}
	arena->used += size;

	if (size > arena->left) {
		size_t chunk_size = MIN(arena->used + SMALLEST_CHUNK, (size_t)LARGEST_SHARED_CHUNK);
		if (size > chunk_size / 4)
			return add_chunk(arena, size);
		char *data = add_chunk(arena, chunk_size);
		if (!data)
			return NULL;
		arena->next = data;
		arena->left = chunk_size;
	}
	char *memory = arena->next;
	arena->next += size;
	arena->left -= size;
	return memory;
}

struct opa_error *arena_copy(struct arena *arena, struct opa_bytes bytes, struct opa_bytes *ret)
{
	char *copy = arena_allocate(arena, bytes.size + 1);
	if (!copy)
		return error_no_memory();
	if (bytes.size)
		memcpy(copy, bytes.data, bytes.size);
	copy[bytes.size] = '\0';
	*ret = bytes_at(copy, bytes.size);
	return NULL;
}

struct opa_error *arena_format(struct arena *arena, struct opa_bytes *ret, const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int size = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (size < 0)
		return error_no_memory();
	struct opa_error *error = arena_copy(arena, bytes_at(text, (size_t)size), ret);
	free(text);
	return error;
}

void arena_deinit(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *older = arena->chunks->older;
		free(arena->chunks);
		arena->chunks = older;
	}
	*arena = (struct arena){ .budget = arena->budget };
}
