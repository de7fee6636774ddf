#include "symbols/elf/zip.h"

#include "common/cursor.h"
#include "common/vector.h"

#include <sys/param.h>
#include <sys/stat.h>

enum {
	END_RECORD_SIZE = 22,
	MAX_COMMENT_SIZE = UINT16_MAX,
	ZIP64_END_RECORDS_SIZE = 56 + 20, ///< The record and its locator.
	LOCAL_HEADER_SIZE = 30,
	MAX_DIRECTORY_SIZE = 256 << 20,
	ZIP64_FIELD = 1,
};

struct directory {
	int fd;
	uint64_t file_size;
	uint64_t prefix_size; ///< Of a program or script that was put before the zip.
	char_vector bytes;
	struct cursor entries;
};

struct entry {
	struct opa_bytes name;
	bool is_stored;
	uint64_t size;
	uint64_t header_offset;
};

static void directory_deinit(struct directory *directory)
{
	free(directory->bytes.items);
}

/** Gives no bytes unless all can be read. */
static struct opa_error *read_at(struct directory *directory, uint64_t offset, size_t size,
				 struct cursor *ret)
{
	TRY(vector_resize(&directory->bytes, size));
	ssize_t got = pread(directory->fd, directory->bytes.items, size, (off_t)offset);
	*ret = cursor_over(bytes_at(directory->bytes.items, got == (ssize_t)size ? size : 0),
			   false);
	return NULL;
}

static bool take_signature(struct cursor *cursor, const char *signature)
{
	return bytes_are(cursor_bytes(cursor, strlen(signature)), signature);
}

static struct cursor cursor_from(struct cursor cursor, size_t offset)
{
	cursor_skip(&cursor, offset);
	return cursor;
}

/** Leaves `entries` empty if the file is no zip. */
static struct opa_error *directory_read(struct directory *directory)
{
	struct stat status;
	if (fstat(directory->fd, &status) != 0 || status.st_size < END_RECORD_SIZE)
		return NULL;
	directory->file_size = (uint64_t)status.st_size;
	size_t tail_size = (size_t)MIN(directory->file_size,
				       ZIP64_END_RECORDS_SIZE + END_RECORD_SIZE + MAX_COMMENT_SIZE);
	struct cursor tail, record;
	TRY(read_at(directory, directory->file_size - tail_size, tail_size, &tail));

	size_t at = tail_size - END_RECORD_SIZE + 1;
	do {
		if (!at)
			return NULL;
		record = cursor_from(tail, --at);
	} while (!take_signature(&record, "PK\5\6"));
	cursor_skip(&record, 8);
	uint64_t size = cursor_u32(&record), offset = cursor_u32(&record);

	record = cursor_from(tail, at - ZIP64_END_RECORDS_SIZE);
	if (take_signature(&record, "PK\6\6")) {
		at -= ZIP64_END_RECORDS_SIZE;
		cursor_skip(&record, 36);
		size = cursor_u64(&record);
		offset = cursor_u64(&record);
	}
	uint64_t end = directory->file_size - tail_size + at;
	if (size > MAX_DIRECTORY_SIZE || size > end || offset > end - size)
		return NULL;
	directory->prefix_size = end - size - offset;
	return read_at(directory, end - size, (size_t)size, &directory->entries);
}

/** The content of the extra field that has the values which did not fit in 32 bits. */
static struct cursor wide_values(struct cursor fields)
{
	while (fields.left) {
		uint16_t kind = cursor_u16(&fields);
		struct opa_bytes content = cursor_bytes(&fields, cursor_u16(&fields));
		if (kind == ZIP64_FIELD)
			return cursor_over(content, false);
	}
	return fields;
}

static uint64_t widen(uint32_t value, struct cursor *wide)
{
	return value == UINT32_MAX ? cursor_u64(wide) : value;
}

static bool next_entry(struct directory *directory, struct entry *ret)
{
	struct cursor *entries = &directory->entries;
	if (!take_signature(entries, "PK\1\2"))
		return false;
	cursor_skip(entries, 4);
	bool is_encrypted = cursor_u16(entries) & 1;
	ret->is_stored = cursor_u16(entries) == 0 && !is_encrypted;
	cursor_skip(entries, 8);
	uint32_t packed_size = cursor_u32(entries), size = cursor_u32(entries);
	uint16_t name_size = cursor_u16(entries), extra_size = cursor_u16(entries);
	uint16_t comment_size = cursor_u16(entries);
	cursor_skip(entries, 8);
	uint32_t header_offset = cursor_u32(entries);
	ret->name = cursor_bytes(entries, name_size);
	struct cursor wide = wide_values(cursor_over(cursor_bytes(entries, extra_size), false));
	cursor_skip(entries, comment_size);

	ret->size = widen(size, &wide);
	widen(packed_size, &wide);
	ret->header_offset = directory->prefix_size + widen(header_offset, &wide);
	return !entries->overrun;
}

/** The padding that aligns a member is in its own header, and not in the directory. */
static struct opa_error *locate(struct directory *directory, const struct entry *entry,
				struct arena *arena, struct zip_member *ret)
{
	*ret = (struct zip_member){ 0 };
	if (!entry->is_stored)
		return NULL;
	TRY(arena_copy(arena, entry->name, &ret->name));
	struct cursor header;
	TRY(read_at(directory, entry->header_offset, LOCAL_HEADER_SIZE, &header));
	if (!take_signature(&header, "PK\3\4"))
		return NULL;
	cursor_skip(&header, 22);
	uint16_t name_size = cursor_u16(&header), extra_size = cursor_u16(&header);
	ret->offset = entry->header_offset + LOCAL_HEADER_SIZE + name_size + extra_size;
	if (ret->offset <= directory->file_size &&
	    entry->size <= directory->file_size - ret->offset)
		ret->size = entry->size;
	return NULL;
}

struct opa_error *zip_member_named(int fd, struct opa_bytes name, struct arena *arena,
				   struct zip_member *ret)
{
	*ret = (struct zip_member){ 0 };
	AUTO(directory_deinit) struct directory directory = { .fd = fd };
	TRY(directory_read(&directory));
	for (struct entry entry; next_entry(&directory, &entry);)
		if (bytes_equal(entry.name, name))
			return locate(&directory, &entry, arena, ret);
	return NULL;
}

struct opa_error *zip_member_at(int fd, uint64_t offset, struct arena *arena,
				struct zip_member *ret)
{
	AUTO(directory_deinit) struct directory directory = { .fd = fd };
	TRY(directory_read(&directory));
	struct entry last = { 0 };
	for (struct entry entry; next_entry(&directory, &entry);)
		if (entry.header_offset <= offset && entry.header_offset >= last.header_offset)
			last = entry;
	TRY(locate(&directory, &last, arena, ret));
	if (offset - ret->offset >= ret->size)
		*ret = (struct zip_member){ 0 };
	return NULL;
}
