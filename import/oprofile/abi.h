/* Where the fields of a sample file lie, which depends on the release and machine that wrote it. */
#ifndef IMPORT_OPROFILE_ABI_H
#define IMPORT_OPROFILE_ABI_H

#include "common/cursor.h"
#include "common/error.h"

enum sample_field {
	HEADER_VERSION,
	HEADER_CPU_TYPE,
	HEADER_EVENT,
	HEADER_UNIT_MASK,
	HEADER_COUNT,
	HEADER_IS_KERNEL,
	HEADER_CPU_SPEED, ///< The bits of a double, in MHz.
	HEADER_MTIME,
	HEADER_CALLEE_IS_KERNEL,
	HEADER_ANON_START,
	HEADER_CALLEE_ANON_START,
	HEADER_FIELD_COUNT,
	TABLE_SIZE = HEADER_FIELD_COUNT,
	TABLE_USED, ///< Counts node 0, which holds nothing.
	NODE_KEY,
	NODE_COUNT,
	NODE_NEXT,
	SAMPLE_FIELD_COUNT
};

enum {
	OLDEST_SAMPLE_VERSION = 0x11,
	NEWEST_SAMPLE_VERSION = 0x13,
	BUCKET_SIZE = 4,
};

struct abi {
	struct {
		uint16_t offset; ///< In the header, the table's descriptor or a node.
		uint16_t size;	 ///< 4 or 8.
	} fields[SAMPLE_FIELD_COUNT];
	uint16_t header_size;
	uint16_t descriptor_size;
	uint16_t node_size;
	uint16_t big_endian;
};

/** What sets one machine's layout apart from another's. */
struct abi_traits {
	bool big_endian;
	unsigned alignment; ///< Of 64-bit values.
	unsigned time_size;
};

/** The layout that a C compiler gives the files of a supported @p version. */
struct abi abi_of(uint32_t version, struct abi_traits traits);

/** The layout of @p version on this machine. */
struct abi abi_native(uint32_t version);

/** Reads a session's `abi` file. */
struct opa_error *abi_read(const char *path, struct abi *ret);

/** What the abi file calls a field. */
const char *abi_field_name(enum sample_field field);

/** A field of @p record, which is a header, a descriptor or a node; 0 if that is too short. */
uint64_t abi_get(const struct abi *abi, struct opa_bytes record, enum sample_field field);

#endif
