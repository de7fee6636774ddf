#include "track/record.h"

#include <linux/perf_event.h>
#include <sys/sysmacros.h>

// Newer than some toolchains' headers.
enum {
	TYPE_SWITCH = 14,
	TYPE_SWITCH_CPU_WIDE = 15,
	TYPE_KSYMBOL = 17,
	TYPE_DEFERRED_CALLERS = 22,
	MISC_SWITCH_OUT = 1 << 13,
	MISC_PREEMPTED = 1 << 14,
	KSYMBOL_REMOVED = 1,
	MISC_MAP_BUILD_ID = 1 << 14,
	MISC_FORK_OF_EXISTING = 1 << 13,
	FORMAT_LOST = 1 << 4,
	BRANCH_HW_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19,
};

enum {
	WORD = sizeof(uint64_t),
	BRANCH_ENTRY_SIZE = 3 * WORD,
	BUILD_ID_FIELD_SIZE = 20,
	MD5_SIZE = 16,
	MAJOR_LIMIT = 1 << 12,
	MINOR_LIMIT = 1 << 20,
	TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

/** Mostly no bit is set, and counting them is a call on x86-64. */
static inline uint64_t size_of_words(uint64_t bits)
{
	return bits ? WORD * (uint64_t)__builtin_popcountll(bits) : 0;
}

uint64_t record_event_id(const struct record_layout *layout, struct opa_bytes bytes)
{
	uint64_t type = layout->sample_type;
	struct cursor cursor = cursor_over(bytes, layout->big_endian);
	bool is_sample = record_read_header(&cursor).type == PERF_RECORD_SAMPLE;
	bool fixed_place = type & PERF_SAMPLE_IDENTIFIER;
	if (!(fixed_place || type & PERF_SAMPLE_ID) || !(is_sample || layout->sample_id_all))
		return 0;

	uint64_t before =
		type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
	uint64_t after = type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
	if (is_sample)
		cursor_skip(&cursor, fixed_place ? 0 : size_of_words(before));
	else
		cursor_skip(&cursor, cursor.left - WORD - (fixed_place ? 0 : size_of_words(after)));
	return cursor_u64(&cursor);
}

/** Reads the fields that samples share with the trailer of other records. */
static void read_context(struct cursor *cursor, uint64_t type, struct record *record)
{
	if (type & PERF_SAMPLE_TID) {
		record->pid = cursor_u32(cursor);
		record->tid = cursor_u32(cursor);
	}
	if (type & PERF_SAMPLE_TIME)
		record->time = cursor_u64(cursor);
	cursor_skip(cursor, size_of_words(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
						  PERF_SAMPLE_STREAM_ID)));
	if (type & PERF_SAMPLE_CPU) {
		record->cpu_plus_1 = cursor_u32(cursor) + 1;
		cursor_skip(cursor, sizeof(uint32_t));
	}
}

static uint64_t size_of_times(uint64_t format)
{
	return size_of_words(format &
			     (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

/** A group's times come before its counters, and a lone counter's after its value. */
static struct cursor read_counters(struct cursor *cursor, uint64_t format)
{
	uint64_t count = 1, size = WORD + size_of_words(format & (PERF_FORMAT_ID | FORMAT_LOST));
	if (format & PERF_FORMAT_GROUP) {
		count = cursor_u64(cursor);
		cursor_skip(cursor, size_of_times(format));
	} else {
		size += size_of_times(format);
	}
	return cursor_over(cursor_array(cursor, count, size), cursor->big_endian);
}

struct counter_value record_next_counter(const struct record_layout *layout,
					 struct cursor *counters)
{
	uint64_t format = layout->read_format;
	struct counter_value counter = { .value = cursor_u64(counters) };
	cursor_skip(counters, format & PERF_FORMAT_GROUP ? 0 : size_of_times(format));
	counter.id = format & PERF_FORMAT_ID ? cursor_u64(counters) : 0;
	cursor_skip(counters, size_of_words(format & FORMAT_LOST));
	return counter;
}

static void read_user_stack(struct cursor *cursor, const struct record_layout *layout,
			    struct sample_record *sample)
{
	if (layout->sample_type & PERF_SAMPLE_BRANCH_STACK) {
		uint64_t count = cursor_u64(cursor);
		cursor_skip(cursor, size_of_words(layout->branch_sample_type & BRANCH_HW_INDEX));
		cursor_array(cursor, count,
			     BRANCH_ENTRY_SIZE +
				     size_of_words(layout->branch_sample_type & BRANCH_COUNTERS));
	}
	struct user_state *user = &sample->user;
	uint64_t abi = layout->sample_type & PERF_SAMPLE_REGS_USER ? cursor_u64(cursor) : 0;
	if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
		user->word_bits = abi == PERF_SAMPLE_REGS_ABI_32 ? 32 : 64;
		user->register_mask = layout->sample_regs_user;
		user->registers =
			cursor_over(cursor_bytes(cursor, size_of_words(user->register_mask)),
				    cursor->big_endian);
	}
	struct cursor room =
		cursor_over(cursor_bytes(cursor, cursor_u64(cursor)), cursor->big_endian);
	sample->has_user_stack = room.left;
	if (room.left)
		user->stack =
			cursor_over(cursor_bytes(&room, cursor_u64(cursor)), cursor->big_endian);
}

static void read_sample(struct cursor *cursor, const struct record_layout *layout,
			struct record *record)
{
	uint64_t type = layout->sample_type;
	struct sample_record *sample = &record->sample;
	record->kind = RECORD_SAMPLE;
	cursor_skip(cursor, size_of_words(type & PERF_SAMPLE_IDENTIFIER));
	sample->address = type & PERF_SAMPLE_IP ? cursor_u64(cursor) : 0;
	read_context(cursor, type, record);
	sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(cursor) : layout->fixed_period;
	sample->counters = type & PERF_SAMPLE_READ ? read_counters(cursor, layout->read_format)
						   : (struct cursor){ 0 };
	uint64_t depth = type & PERF_SAMPLE_CALLCHAIN ? cursor_u64(cursor) : 0;
	sample->chain = cursor_over(cursor_array(cursor, depth, WORD), cursor->big_endian);
	sample->has_user_stack = layout->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
	if (type & PERF_SAMPLE_RAW)
		sample->raw =
			cursor_over(cursor_bytes(cursor, cursor_u32(cursor)), cursor->big_endian);
	if (type & PERF_SAMPLE_STACK_USER)
		read_user_stack(cursor, layout, sample);
}

void map_set_path(struct map_record *map, struct opa_bytes path)
{
	map->deleted = bytes_end_with(path, " (deleted)");
	map->path = bytes_at(path.data, path.size - (map->deleted ? strlen(" (deleted)") : 0));
}

/**
 * Many kernels leave the flag set for every event after one that asked for build-ids, on records
 * that hold a device and an inode. But perf inject really adds build-ids that no event asked for,
 * so there the flag is believed if the bytes cannot be a disk's number.
 */
static bool has_build_id(const struct record_layout *layout, struct record_header header,
			 struct cursor file)
{
	uint32_t major = cursor_u32(&file), minor = cursor_u32(&file);
	// In little-endian order, the size of an MD5 or SHA-1 id reads as a major that no disk has.
	bool may_be_device = major < MAJOR_LIMIT && minor < MINOR_LIMIT && major != MD5_SIZE &&
			     major != BUILD_ID_FIELD_SIZE;
	return header.misc & MISC_MAP_BUILD_ID && (layout->asks_for_build_ids || !may_be_device);
}

static void read_map(struct cursor *cursor, const struct record_layout *layout,
		     struct record_header header, struct record *record)
{
	struct map_record *map = &record->map;
	*map = (struct map_record){ 0 };
	record->kind = header.misc & PERF_RECORD_MISC_MMAP_DATA ? RECORD_IGNORED : RECORD_MAP;
	record->pid = cursor_u32(cursor);
	record->tid = cursor_u32(cursor);
	map->start = cursor_u64(cursor);
	map->size = cursor_u64(cursor);
	map->offset = cursor_u64(cursor);
	if (header.type == PERF_RECORD_MMAP2) {
		struct cursor file = cursor_over(cursor_array(cursor, 3, WORD), cursor->big_endian);
		if (has_build_id(layout, header, file)) {
			uint8_t size = cursor_u8(&file);
			cursor_skip(&file, file.left - BUILD_ID_FIELD_SIZE);
			map->build_id = cursor_bytes(&file, size);
		} else {
			// musl's makedev() evaluates its arguments twice.
			uint32_t major = cursor_u32(&file), minor = cursor_u32(&file);
			map->device = makedev(major, minor);
			map->inode = cursor_u64(&file);
			map->generation = cursor_u64(&file);
		}
		map->protection = cursor_u32(cursor);
		cursor_skip(cursor, sizeof(uint32_t));
	}
	map_set_path(map, cursor_until(cursor, '\0'));
}

static void read_kernel_function(struct cursor *cursor, struct record *record)
{
	struct map_record *map = &record->map;
	*map = (struct map_record){ .start = cursor_u64(cursor), .is_function = true };
	map->size = cursor_u32(cursor);
	cursor_skip(cursor, sizeof(uint16_t));
	record->kind = cursor_u16(cursor) & KSYMBOL_REMOVED ? RECORD_IGNORED : RECORD_MAP;
	record->mode = MODE_KERNEL;
	map->path = cursor_until(cursor, '\0');
}

static void read_task(struct cursor *cursor, struct record_header header, struct record *record)
{
	record->kind = header.type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
	record->pid = cursor_u32(cursor);
	record->parent.pid = cursor_u32(cursor);
	record->tid = cursor_u32(cursor);
	record->parent.tid = cursor_u32(cursor);
	record->parent.existed = header.misc & MISC_FORK_OF_EXISTING;
}

static void set_loss(struct record *record, enum opa_loss_kind kind, uint64_t count)
{
	record->kind = RECORD_LOSS;
	record->loss.kind = kind;
	record->loss.count = count;
}

static void read_other(struct cursor *cursor, const struct record_layout *layout,
		       struct record_header header, struct record *record)
{
	switch (header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		read_map(cursor, layout, header, record);
		break;
	case TYPE_KSYMBOL:
		read_kernel_function(cursor, record);
		break;
	case PERF_RECORD_COMM:
		record->kind = RECORD_NAME;
		record->pid = cursor_u32(cursor);
		record->tid = cursor_u32(cursor);
		record->name.text = cursor_until(cursor, '\0');
		record->name.by_exec = header.misc & PERF_RECORD_MISC_COMM_EXEC;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		read_task(cursor, header, record);
		break;
	case PERF_RECORD_LOST:
		cursor_skip(cursor, WORD);
		set_loss(record, OPA_LOSS_RECORDS, cursor_u64(cursor));
		break;
	case PERF_RECORD_LOST_SAMPLES:
		set_loss(record, OPA_LOSS_SAMPLES, cursor_u64(cursor));
		break;
	case PERF_RECORD_THROTTLE:
		set_loss(record, OPA_LOSS_THROTTLED, 1);
		break;
	case TYPE_SWITCH:
	case TYPE_SWITCH_CPU_WIDE:
		record->kind = RECORD_SWITCH;
		record->context_switch.is_out = header.misc & MISC_SWITCH_OUT;
		record->context_switch.is_preempted = header.misc & MISC_PREEMPTED;
		break;
	case TYPE_DEFERRED_CALLERS:
		record->kind = RECORD_CALLERS;
		record->callers.cookie = cursor_u64(cursor);
		record->callers.chain = cursor_over(cursor_array(cursor, cursor_u64(cursor), WORD),
						    cursor->big_endian);
		break;
	default:
		break;
	}
}

struct opa_error *record_decode(const struct record_layout *layout, struct opa_bytes bytes,
				struct record *ret)
{
	struct cursor cursor = cursor_over(bytes, layout->big_endian);
	struct record_header header = record_read_header(&cursor);
	unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	*ret = (struct record){
		.pid = RECORD_NO_ID,
		.tid = RECORD_NO_ID,
		.mode = mode <= MODE_GUEST_USER ? mode : MODE_UNKNOWN,
		.sample = { 0 },
	};

	if (header.type == PERF_RECORD_SAMPLE) {
		read_sample(&cursor, layout, ret);
	} else {
		uint64_t fields = layout->sample_id_all ? layout->sample_type & TRAILER_FIELDS : 0;
		struct cursor body =
			cursor_over(cursor_bytes(&cursor, cursor.left - size_of_words(fields)),
				    cursor.big_endian);
		read_context(&cursor, fields, ret);
		read_other(&body, layout, header, ret);
		cursor.overrun |= body.overrun;
	}
	if (cursor.overrun && ret->kind != RECORD_IGNORED)
		return error_new(OPA_ERROR_CORRUPT,
				 "a record of type %u is too short for its fields", header.type);
	return NULL;
}

bool map_is_anonymous(const struct map_record *map)
{
	static const char *const prefixes[] = {
		"//", "[", "/dev/zero", "/anon_hugepage", "/SYSV", "/memfd:", "/dev/ashmem",
	};
	if (map->build_id.size || bytes_are(map->path, "[vdso]"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (bytes_start_with(map->path, prefixes[i]))
			return true;
	return !map->path.size;
}
