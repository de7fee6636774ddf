/* The table that gives the build-ids of a recording's files, by their paths. */
#include "import/perf/recording.h"

#include <linux/perf_event.h>

enum {
	MISC_HAS_SIZE = 1 << 15,
	PADDED_SIZE = 20,
	FIELD_SIZE = 24,
};

struct listed_file {
	struct fingerprint name;
	uint32_t mode;
	bool conflicting;
	struct opa_bytes build_id;
};

void perf_data_init_build_ids(struct perf_data *recording)
{
	recording->build_ids = INTERN_OF(struct listed_file, mode);
}

struct opa_bytes module_name_in(struct opa_bytes path)
{
	struct cursor file = cursor_over(bytes_base_name(path), false);
	struct opa_bytes name = cursor_until(&file, '.');
	bool is_module_file = bytes_are(cursor_until(&file, '.'), "ko");
	if (bytes_start_with(path, "[") && bytes_end_with(path, "]"))
		return bytes_start_with(path, "[kernel") ? bytes_at(NULL, 0)
							 : bytes_at(path.data + 1, path.size - 2);
	return is_module_file ? name : bytes_at(NULL, 0);
}

/** The table and the mappings may spell the kernel's path, and a module's, differently. */
static struct listed_file key_of(enum code_mode mode, struct opa_bytes path)
{
	return (struct listed_file){
		.name = hash_fingerprint(mode == MODE_KERNEL ? module_name_in(path) : path),
		.mode = mode,
	};
}

/** Before perf 5.10 nothing gave the length. Linkers make ids of 8, 16 and 20 bytes. */
static struct opa_bytes without_padding(struct opa_bytes id)
{
	size_t used = id.size;
	while (used && !id.data[used - 1])
		used--;
	return bytes_at(id.data, !used ? 0 : used <= 8 ? 8 : used <= 16 ? 16 : id.size);
}

struct opa_error *perf_data_add_build_id(struct perf_data *recording, enum code_mode mode,
					 struct opa_bytes path, struct opa_bytes id)
{
	struct listed_file key = key_of(mode, path), *file;
	TRY(intern_get(&recording->build_ids, &key, &file));
	if (file->build_id.size) {
		file->conflicting |= !bytes_equal(file->build_id, id);
		return NULL;
	}
	if (mode == MODE_KERNEL && bytes_start_with(path, "/") && !module_name_in(path).size)
		TRY(arena_copy(&recording->storage, path, &recording->vmlinux));
	return arena_copy(&recording->storage, id, &file->build_id);
}

struct opa_error *perf_data_take_build_ids(struct perf_data *recording, struct cursor *records)
{
	while (records->left) {
		struct record_header header = record_read_header(records);
		struct cursor body = perf_data_cursor(
			recording,
			cursor_bytes(records, (uint64_t)header.size - RECORD_HEADER_SIZE));
		cursor_skip(&body, sizeof(uint32_t));
		struct opa_bytes id = cursor_bytes(&body, PADDED_SIZE);
		uint8_t size = cursor_u8(&body);
		cursor_skip(&body, FIELD_SIZE - PADDED_SIZE - sizeof(size));
		struct opa_bytes path = cursor_until(&body, '\0');
		records->overrun |= body.overrun;
		if (records->overrun)
			break;

		id = header.misc & MISC_HAS_SIZE && size <= id.size ? bytes_at(id.data, size)
								    : without_padding(id);
		unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
		// BPF functions are listed among the kernel's files, under bare names.
		bool is_file = bytes_start_with(path, "/") || bytes_start_with(path, "[") ||
			       bytes_start_with(bytes_base_name(path), "vmlinux");
		if (id.size && mode == PERF_RECORD_MISC_USER)
			TRY(perf_data_add_build_id(recording, MODE_USER, path, id));
		if (id.size && mode == PERF_RECORD_MISC_KERNEL && is_file)
			TRY(perf_data_add_build_id(recording, MODE_KERNEL, path, id));
	}
	return NULL;
}

struct opa_bytes perf_data_build_id(const struct perf_data *recording, enum code_mode mode,
				    struct opa_bytes path)
{
	struct listed_file key = key_of(mode, path);
	uint32_t index = intern_find(&recording->build_ids, &key);
	if (!index)
		return bytes_at(NULL, 0);
	const struct listed_file *file = intern_row(&recording->build_ids, index);
	return file->conflicting ? bytes_at(NULL, 0) : file->build_id;
}
