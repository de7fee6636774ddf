#include "import/oprofile/abi.h"

#include "common/whole_file.h"

#include <sys/param.h>

enum {
	MAX_RECORD_SIZE = 4096,
	MAX_FILE_SIZE = 1 << 20,
};

/** The abi file's names for each field: offsetof_OFFSET and sizeof_SIZE. */
static const struct {
	const char *offset;
	const char *size;
} keys[SAMPLE_FIELD_COUNT] = {
	[HEADER_VERSION] = { "header_version", "u32" },
	[HEADER_CPU_TYPE] = { "header_cpu_type", "u32" },
	[HEADER_EVENT] = { "header_ctr_event", "u32" },
	[HEADER_UNIT_MASK] = { "header_ctr_um", "u32" },
	[HEADER_COUNT] = { "header_ctr_count", "u32" },
	[HEADER_IS_KERNEL] = { "header_is_kernel", "u32" },
	[HEADER_CPU_SPEED] = { "header_cpu_speed", "double" },
	[HEADER_MTIME] = { "header_mtime", "time_t" },
	[HEADER_CALLEE_IS_KERNEL] = { "header_cg_to_is_kernel", "u32" },
	[HEADER_ANON_START] = { "header_anon_start", "odb_key_t" },
	[HEADER_CALLEE_ANON_START] = { "header_cg_to_anon_start", "odb_key_t" },
	[TABLE_SIZE] = { "descr_size", "odb_node_nr_t" },
	[TABLE_USED] = { "descr_current_size", "odb_node_nr_t" },
	[NODE_KEY] = { "node_key", "odb_key_t" },
	[NODE_COUNT] = { "node_value", "odb_value_t" },
	[NODE_NEXT] = { "node_next", "odb_index_t" },
};

/** Puts a field at the next aligned offset from @p *end. */
static void place(struct abi *abi, enum sample_field field, unsigned size, unsigned alignment,
		  unsigned *end)
{
	*end = roundup(*end, MIN(size, alignment));
	abi->fields[field].offset = (uint16_t)*end;
	abi->fields[field].size = (uint16_t)size;
	*end += size;
}

struct abi abi_of(uint32_t version, struct abi_traits traits)
{
	struct abi abi = {
		.fields = { [TABLE_SIZE] = { 0, 4 },
			    [TABLE_USED] = { 4, 4 },
			    [NODE_KEY] = { 0, 8 },
			    [NODE_COUNT] = { 8, 4 },
			    [NODE_NEXT] = { 12, 4 } },
		.descriptor_size = 32,
		.node_size = 16,
		.big_endian = traits.big_endian,
	};
	unsigned end = 4, alignment = traits.alignment;
	for (enum sample_field field = HEADER_VERSION; field <= HEADER_IS_KERNEL; field++)
		place(&abi, field, 4, alignment, &end);
	place(&abi, HEADER_CPU_SPEED, 8, alignment, &end);
	place(&abi, HEADER_MTIME, version == 0x11 ? traits.time_size : 8, alignment, &end);
	place(&abi, HEADER_CALLEE_IS_KERNEL, 4, alignment, &end);
	// Before 0x13, two fields for Cell SPUs come next, and 4 spare bytes last.
	if (version < 0x13)
		end = roundup(end + 4, alignment) + 8;
	place(&abi, HEADER_ANON_START, 8, alignment, &end);
	place(&abi, HEADER_CALLEE_ANON_START, 8, alignment, &end);
	abi.header_size = (uint16_t)roundup(end + (version < 0x13 ? 4 : 0), alignment);
	return abi;
}

struct abi abi_native(uint32_t version)
{
	// On i386, a member is less strictly aligned than a variable of its type.
	struct padded {
		uint32_t narrow;
		uint64_t wide;
	};
	return abi_of(version, (struct abi_traits){ HOST_IS_BIG_ENDIAN,
						    offsetof(struct padded, wide), sizeof(long) });
}

static bool find_value(struct opa_bytes text, const char *prefix, const char *name, uint16_t *ret)
{
	for (struct cursor lines = cursor_over(text, false); lines.left;) {
		struct opa_bytes line = cursor_until(&lines, '\n');
		line.size -= bytes_end_with(line, "\r");
		struct cursor fields = cursor_over(line, false);
		struct opa_bytes key = cursor_field(&fields);
		uint64_t value;
		if (bytes_start_with(key, prefix) && bytes_end_with(key, name) &&
		    key.size == strlen(prefix) + strlen(name) &&
		    parse_number(cursor_field(&fields), 10, &value) && value <= MAX_RECORD_SIZE) {
			*ret = (uint16_t)value;
			return true;
		}
	}
	return false;
}

static struct opa_error *get_value(struct opa_bytes text, const char *prefix, const char *name,
				   uint16_t *ret)
{
	if (find_value(text, prefix, name, ret))
		return NULL;
	return error_new(OPA_ERROR_CORRUPT, "it has no usable line for %s%s", prefix, name);
}

static struct opa_error *parse(struct opa_bytes text, struct abi *ret)
{
	uint16_t little_endian, time_size;
	TRY(get_value(text, "", "little_endian", &little_endian));
	ret->big_endian = !little_endian;
	TRY(get_value(text, "sizeof_", "struct_opd_header", &ret->header_size));
	TRY(get_value(text, "sizeof_", "odb_descr_t", &ret->descriptor_size));
	TRY(get_value(text, "sizeof_", "odb_node_t", &ret->node_size));
	bool has_time_type = find_value(text, "sizeof_", "time_t", &time_size);

	for (enum sample_field field = 0; field < SAMPLE_FIELD_COUNT; field++) {
		uint16_t *offset = &ret->fields[field].offset, *size = &ret->fields[field].size;
		TRY(get_value(text, "offsetof_", keys[field].offset, offset));
		TRY(get_value(text, "sizeof_",
			      field == HEADER_MTIME && !has_time_type ? "u64" : keys[field].size,
			      size));
		unsigned room = field < HEADER_FIELD_COUNT ? ret->header_size
				: field < NODE_KEY	   ? ret->descriptor_size
							   : ret->node_size;
		if ((*size != 4 && *size != 8) || *offset + (unsigned)*size > room)
			return error_new(OPA_ERROR_CORRUPT, "%s has an impossible size or offset",
					 keys[field].offset);
	}
	return NULL;
}

struct opa_error *abi_read(const char *path, struct abi *ret)
{
	AUTO_FREE char_vector text = { 0 };
	TRY(whole_file(path, MAX_FILE_SIZE, &text));
	struct opa_error *error = parse(bytes_without_mark(bytes_in(&text)), ret);
	return error ? error_prefix(error, "%s is not a whole abi file", path) : NULL;
}

const char *abi_field_name(enum sample_field field)
{
	return keys[field].offset;
}

uint64_t abi_get(const struct abi *abi, struct opa_bytes record, enum sample_field field)
{
	struct cursor cursor = cursor_over(record, abi->big_endian);
	cursor_skip(&cursor, abi->fields[field].offset);
	return cursor_word(&cursor, 8U * abi->fields[field].size);
}
