#include "import/oprofile/sample_file.h"

#include "common/whole_file.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
	FIRST_TABLE_SIZE = 128,
	MAX_FILE_SIZE = 1 << 30,
};

/** How well a layout explains a file. */
enum fit {
	FIT_NONE,
	FIT_HEADER, ///< Its header makes sense, but its length does not.
	FIT_WHOLE,
};

static enum fit try_abi(struct opa_bytes content, const struct abi *abi, struct sample_file *ret)
{
	struct cursor cursor = cursor_over(content, abi->big_endian);
	struct opa_bytes header = cursor_bytes(&cursor, abi->header_size);
	struct opa_bytes descriptor = cursor_bytes(&cursor, abi->descriptor_size);
	uint64_t size = abi_get(abi, descriptor, TABLE_SIZE);
	uint64_t used = abi_get(abi, descriptor, TABLE_USED);
	if (cursor.overrun || !used || used > size || size > UINT32_MAX || !powerof2(size))
		return FIT_NONE;

	*ret = (struct sample_file){ .abi = *abi };
	for (enum sample_field field = 0; field < HEADER_FIELD_COUNT; field++)
		ret->header[field] = abi_get(abi, header, field);
	ret->wrong_length = cursor.left != size * (abi->node_size + BUCKET_SIZE);
	cursor_skip(&cursor, abi->node_size);
	uint64_t whole = MIN(used - 1, cursor.left / abi->node_size);
	ret->missing_nodes = used - 1 - whole;
	ret->nodes = cursor_over(cursor_array(&cursor, whole, abi->node_size), abi->big_endian);
	return ret->wrong_length ? FIT_HEADER : FIT_WHOLE;
}

/**
 * In 0x11, a header with a 32-bit mtime can be as long as one with a 64-bit mtime. The flag that
 * follows a short mtime makes it impossible as a long one: over 32 bits, or 1.
 */
static bool has_sane_mtime(const struct sample_file *file)
{
	uint64_t mtime = file->header[HEADER_MTIME];
	return file->header[HEADER_VERSION] != 0x11 || (mtime <= UINT32_MAX && mtime != 1);
}

static struct opa_error *read_version(struct opa_bytes content, const char *path, uint32_t *version,
				      bool *big_endian)
{
	struct cursor cursor = cursor_over(content, false);
	struct opa_bytes magic = cursor_bytes(&cursor, strlen(SAMPLE_FILE_MAGIC));
	*version = cursor_u32(&cursor);
	if (cursor.overrun)
		return error_new(OPA_ERROR_TRUNCATED, "%s is %s", path,
				 content.size ? "cut short in its header" : "empty");
	if (!bytes_are(magic, SAMPLE_FILE_MAGIC))
		return error_new(OPA_ERROR_CORRUPT,
				 "%s does not start like an OProfile sample file", path);
	*big_endian = *version > UINT16_MAX;
	if (*big_endian)
		*version = __builtin_bswap32(*version);
	if (!*version || *version > UINT8_MAX)
		return error_new(OPA_ERROR_CORRUPT, "%s has a damaged header", path);
	if (*version < OLDEST_SAMPLE_VERSION || *version > NEWEST_SAMPLE_VERSION)
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "%s is an OProfile sample file of version %#" PRIx32
				 ", and only 0x11 to 0x13 (OProfile 0.9.4 to 1.5) can be read; use"
				 " the opreport of the release that wrote it",
				 path, *version);
	return NULL;
}

struct opa_error *sample_file_read(const char *path, const struct abi *hint, char_vector *storage,
				   struct sample_file *ret)
{
	TRY(whole_file(path, MAX_FILE_SIZE, storage));
	struct opa_bytes content = bytes_in(storage);
	uint32_t version;
	bool big_endian;
	TRY(read_version(content, path, &version, &big_endian));

	// A converted session often keeps the abi file of the original, so that is only a hint.
	const struct abi candidates[] = {
		hint && hint->big_endian == big_endian ? *hint : (struct abi){ 0 },
		abi_of(version, (struct abi_traits){ big_endian, 8, 8 }),
		abi_of(version, (struct abi_traits){ big_endian, 8, 4 }),
		abi_of(version, (struct abi_traits){ big_endian, 4, 4 }),
	};
	enum fit best = FIT_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		struct sample_file file;
		enum fit fit = try_abi(content, &candidates[i], &file);
		if (fit > best && has_sane_mtime(&file)) {
			best = fit;
			*ret = file;
		}
	}
	if (best != FIT_NONE)
		return NULL;
	if (content.size < (size_t)candidates[1].header_size + candidates[1].descriptor_size)
		return error_new(OPA_ERROR_TRUNCATED, "%s is cut short in its header", path);
	return error_new(OPA_ERROR_CORRUPT,
			 "%s has a damaged header, or an unusual layout that needs its abi file",
			 path);
}

struct opa_error *sample_file_check(const struct sample_file *file, const char *path,
				    struct notices *notices)
{
	size_t whole = file->nodes.left / file->abi.node_size;
	if (file->missing_nodes)
		return notices_damage(notices,
				      "%s is cut short: %zu of its %" PRIu64 " counts were read",
				      path, whole, whole + file->missing_nodes);
	if (file->wrong_length)
		return notices_damage(
			notices, "%s has the wrong length for its table; all %zu counts were read",
			path, whole);
	return NULL;
}

bool sample_file_next(struct sample_file *file, struct sample_node *ret)
{
	struct opa_bytes node = cursor_bytes(&file->nodes, file->abi.node_size);
	ret->key = abi_get(&file->abi, node, NODE_KEY);
	ret->count = (uint32_t)abi_get(&file->abi, node, NODE_COUNT);
	return node.size;
}

static void put(const struct abi *native, char *record, enum sample_field field, uint64_t value)
{
	uint32_t narrow = (uint32_t)value;
	size_t size = native->fields[field].size;
	memcpy(record + native->fields[field].offset,
	       size == sizeof(narrow) ? (void *)&narrow : (void *)&value, size);
}

static size_t bucket_of(uint64_t key, size_t size)
{
	uint32_t folded = (uint32_t)(key >> 32 ^ key);
	return (folded ^ folded >> 8) % size;
}

struct opa_error *sample_file_write_native(struct sample_file *file, FILE *out)
{
	struct abi native = abi_native((uint32_t)file->header[HEADER_VERSION]);
	size_t used = file->nodes.left / file->abi.node_size + 1, size = FIRST_TABLE_SIZE;
	while (size < used)
		size *= 2;
	size_t length = native.header_size + native.descriptor_size + size * native.node_size;
	AUTO_FREE char *header = NULL;
	AUTO_FREE uint32_t *buckets = NULL;
	TRY(ALLOCATE(header, length));
	TRY(ALLOCATE(buckets, size));

	memcpy(header, SAMPLE_FILE_MAGIC, sizeof(SAMPLE_FILE_MAGIC));
	for (enum sample_field field = 0; field < HEADER_FIELD_COUNT; field++)
		put(&native, header, field, file->header[field]);
	char *descriptor = header + native.header_size;
	put(&native, descriptor, TABLE_SIZE, size);
	put(&native, descriptor, TABLE_USED, used);

	struct sample_node node;
	for (uint32_t index = 1; sample_file_next(file, &node); index++) {
		char *record =
			descriptor + native.descriptor_size + (size_t)index * native.node_size;
		uint32_t *bucket = &buckets[bucket_of(node.key, size)];
		put(&native, record, NODE_KEY, node.key);
		put(&native, record, NODE_COUNT, node.count);
		put(&native, record, NODE_NEXT, *bucket);
		*bucket = index;
	}
	fwrite(header, 1, length, out);
	fwrite(buckets, sizeof(*buckets), size, out);
	return NULL;
}
