#include "symbols/name/opagent_dump.h"

#include "common/whole_file.h"

#include <elf.h>
#include <sys/param.h>

#define MAX_FILE_SIZE (UINT64_C(4) << 30)

enum {
	DUMP_MAGIC = 0x4F74496A,
	DUMP_VERSION = 1,
	RECORD_HEADER_SIZE = 16,
	RECORD_LOAD = 0,
	RECORD_LINES = 3,
};

/** Parts of the names of BFD targets. The first that occurs counts. */
static const struct {
	const char *part;
	uint16_t machine;
} targets[] = {
	{ "x86-64", EM_X86_64 },       { "i386", EM_386 },
	{ "aarch64", EM_AARCH64 },     { "arm", EM_ARM },
	{ "elf64-powerpc", EM_PPC64 }, { "powerpc", EM_PPC },
	{ "s390", EM_S390 },	       { "mips", EM_MIPS },
};

void jit_dump_deinit(struct jit_dump *dump)
{
	free(dump->content.items);
	free(dump->functions.items);
	code_map_deinit(&dump->code);
}

static bool parse_header(struct jit_dump *dump, struct cursor *records)
{
	struct opa_bytes content = bytes_in(&dump->content);
	struct cursor header = cursor_over(content, false);
	uint32_t magic = cursor_u32(&header);
	header.big_endian = dump->big_endian = magic == __builtin_bswap32(DUMP_MAGIC);
	if ((magic != DUMP_MAGIC && !dump->big_endian) || cursor_u32(&header) != DUMP_VERSION)
		return false;
	*records = cursor_over(content, dump->big_endian);
	header = cursor_over(cursor_bytes(records, cursor_u32(&header)), dump->big_endian);

	// The time is 4 bytes earlier on i386; the target's name, which follows it, shows where.
	cursor_skip(&header, 5 * sizeof(uint32_t));
	struct cursor unpadded = header;
	cursor_skip(&unpadded, sizeof(uint64_t));
	if (!bytes_start_with(cursor_rest(&unpadded), "elf"))
		cursor_skip(&header, sizeof(uint32_t));
	dump->time = cursor_u64(&header);
	struct opa_bytes target = cursor_until(&header, '\0');
	dump->word_bits = bytes_start_with(target, "elf32") ? 32 : 64;
	for (size_t i = 0; !dump->machine && i < ARRAY_SIZE(targets); i++)
		if (memmem(target.data, target.size, targets[i].part, strlen(targets[i].part)))
			dump->machine = targets[i].machine;
	return !header.overrun;
}

static struct opa_error *parse_load(struct jit_dump *dump, struct cursor *record)
{
	struct agent_function function = { .start = cursor_u64(record) };
	function.code_address = cursor_u64(record);
	function.size = cursor_u32(record);
	cursor_skip(record, sizeof(uint32_t));
	function.name = cursor_until(record, '\0');
	if (function.code_address)
		function.code = cursor_bytes(record, function.size);
	return record->overrun || !function.size ? NULL : vector_push(&dump->functions, function);
}

/** Agents give a function's lines right after the function, but their threads interleave. */
static void parse_lines(struct jit_dump *dump, struct cursor *record)
{
	enum {
		MOST_INTERLEAVED = 1024
	};
	uint64_t address = cursor_u64(record);
	uint32_t count = cursor_u32(record);
	cursor_skip(record, sizeof(uint32_t));
	for (size_t back = 1; back <= MIN(dump->functions.count, MOST_INTERLEAVED); back++) {
		struct agent_function *function =
			&dump->functions.items[dump->functions.count - back];
		if (function->code_address == address || function->start == address) {
			function->lines = *record;
			function->line_count = count;
			return;
		}
	}
}

static struct opa_error *index_functions(struct jit_dump *dump)
{
	for (uint32_t i = 0; i < dump->functions.count; i++) {
		const struct agent_function *function = &dump->functions.items[i];
		struct code_range code =
			code_range_of(function->start, function->size, function->name);
		code.entry = i;
		bool replaces;
		TRY(code_map_add(&dump->code, code, &replaces));
	}
	return NULL;
}

struct opa_error *jit_dump_read(const char *path, struct jit_dump *ret)
{
	TRY(whole_file(path, MAX_FILE_SIZE, &ret->content));
	struct cursor records;
	if (!parse_header(ret, &records))
		return error_new(OPA_ERROR_CORRUPT, "%s is not a libopagent dump", path);
	while (records.left && !ret->damaged) {
		uint32_t type = cursor_u32(&records);
		uint64_t size = cursor_u32(&records);
		cursor_skip(&records, sizeof(uint64_t));
		struct cursor record = cursor_over(
			cursor_bytes(&records, size - RECORD_HEADER_SIZE), ret->big_endian);
		if (type == RECORD_LOAD)
			TRY(parse_load(ret, &record));
		if (type == RECORD_LINES)
			parse_lines(ret, &record);
		ret->damaged = records.overrun || record.overrun;
	}
	return index_functions(ret);
}

bool jit_next_line(const struct jit_dump *dump, struct agent_function *function,
		   struct jit_line *ret)
{
	if (!function->line_count)
		return false;
	function->line_count--;
	struct cursor rest = cursor_over(cursor_rest(&function->lines), dump->big_endian);
	ret->address = cursor_word(&rest, dump->word_bits);
	ret->line = cursor_u32(&rest);
	ret->file = cursor_until(&rest, '\0');
	function->lines = rest;
	return !rest.overrun;
}
