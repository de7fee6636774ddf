#include "import/perf/header.h"

#include "common/input.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
	MAGIC_SIZE = 8,
	SECTION_SIZE = 16,
	HEADER_SIZE_WITHOUT_FEATURES = 72,
	FEATURE_COUNT = 256,
	HEADER_SIZE = HEADER_SIZE_WITHOUT_FEATURES + FEATURE_COUNT / 8,
	MAX_HEADER_SIZE = 4096,
};

struct file {
	struct perf_data *recording;
	int fd;
	uint64_t size;
};

bool header_has_magic(struct opa_bytes start)
{
	return bytes_start_with(start, "PERFILE2") || bytes_start_with(start, "2ELIFREP") ||
	       bytes_start_with(start, "PERFFILE");
}

static struct opa_error *ends_in_header(const struct perf_data *recording)
{
	return error_new(OPA_ERROR_TRUNCATED,
			 "%s is a perf.data file that ends within its header, so it holds no"
			 " samples; copy or record it again",
			 recording->name);
}

struct opa_error *header_read_start(struct perf_data *recording, struct opa_bytes start,
				    bool *is_pipe)
{
	// Before perf 3.4 the magic was the same in both byte orders, but the size tells.
	for (int big_endian = 0; big_endian <= 1; big_endian++) {
		struct cursor cursor = cursor_over(start, big_endian);
		cursor_skip(&cursor, MAGIC_SIZE);
		uint64_t size = cursor_u64(&cursor);
		if (cursor.overrun)
			return ends_in_header(recording);
		recording->big_endian = big_endian;
		*is_pipe = size == PIPE_HEADER_SIZE;
		if (*is_pipe || (size >= HEADER_SIZE_WITHOUT_FEATURES && size <= MAX_HEADER_SIZE))
			return NULL;
	}
	return error_new(OPA_ERROR_UNSUPPORTED,
			 "%s starts like a perf.data file, but its header is damaged or of an"
			 " unknown kind; copy it again, or try a later release",
			 recording->name);
}

static struct section read_section(struct cursor *cursor)
{
	struct section section = { .offset = cursor_u64(cursor) };
	section.size = cursor_u64(cursor);
	return section;
}

static bool holds(const struct file *file, struct section section)
{
	return section.offset <= file->size && section.size <= file->size - section.offset;
}

/** Reads as much of a section as the file has. */
static struct opa_error *load(const struct file *file, struct section section, char_vector *ret)
{
	ret->count = 0;
	uint64_t size = MIN(section.size, file->size - MIN(section.offset, file->size));
	if (size > MAX_TABLE_SIZE)
		return error_new(OPA_ERROR_LIMIT, "%s has a table past the limit of %d MiB",
				 file->recording->name, MAX_TABLE_SIZE >> 20);
	TRY(vector_reserve(ret, (size_t)size));
	while (ret->count < size) {
		ssize_t got = pread(file->fd, ret->items + ret->count, (size_t)size - ret->count,
				    (off_t)(section.offset + ret->count));
		if (got < 0)
			return error_system("cannot read %s", file->recording->name);
		if (!got)
			break;
		ret->count += (size_t)got;
	}
	return NULL;
}

/** Each entry is an attr and then the section that holds its ids. */
static struct opa_error *read_events(const struct file *file, struct section section,
				     uint64_t entry_size)
{
	struct perf_data *recording = file->recording;
	if (!holds(file, section))
		return ends_in_header(recording);
	if (entry_size < SECTION_SIZE || !section.size || section.size % entry_size)
		return error_new(
			OPA_ERROR_CORRUPT,
			"%s is a perf.data file whose list of events is damaged, so none of"
			" its samples can be decoded",
			recording->name);
	AUTO_FREE char_vector entries = { 0 };
	AUTO_FREE char_vector ids = { 0 };
	TRY(load(file, section, &entries));
	// The lists of ids do not overlap, so together they are smaller than the file.
	uint64_t room = file->size;
	for (struct cursor list = perf_data_cursor(recording, bytes_in(&entries)); list.left;) {
		struct opa_bytes attr = cursor_bytes(&list, entry_size - SECTION_SIZE);
		struct section place = read_section(&list);
		if (!holds(file, place) || place.size > room) {
			recording->damaged_tables++;
			place.size = 0;
		}
		room -= place.size;
		TRY(load(file, place, &ids));
		TRY(perf_data_add_event(recording, attr, bytes_in(&ids)));
	}
	return NULL;
}

/** The bitmap is an array of longs, and only its use tells their size: low bits are the common. */
static void read_bitmap(struct cursor bitmap, bool present[FEATURE_COUNT])
{
	struct cursor halves = bitmap;
	int in_first = __builtin_popcount(cursor_u32(&halves));
	unsigned bits = in_first > __builtin_popcount(cursor_u32(&halves)) ? 32 : 64;
	uint64_t word = 0;
	for (unsigned i = 0; i < FEATURE_COUNT; i++) {
		if (i % bits == 0)
			word = cursor_word(&bitmap, bits);
		present[i] = word >> i % bits & 1;
	}
}

static struct opa_error *read_features(const struct file *file, struct cursor bitmap,
				       uint64_t offset)
{
	struct perf_data *recording = file->recording;
	bool present[FEATURE_COUNT];
	read_bitmap(bitmap, present);
	AUTO_FREE char_vector table = { 0 };
	AUTO_FREE char_vector content = { 0 };
	TRY(load(file, (struct section){ offset, (uint64_t)FEATURE_COUNT * SECTION_SIZE }, &table));
	struct cursor places = perf_data_cursor(recording, bytes_in(&table));
	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
		if (!present[feature])
			continue;
		struct section place = read_section(&places);
		bool wanted = perf_data_note_feature(recording, feature);
		if (places.overrun || !holds(file, place)) {
			recording->damaged_tables++;
		} else if (wanted) {
			TRY(load(file, place, &content));
			TRY(perf_data_take_feature(recording, feature, bytes_in(&content)));
		}
	}
	return NULL;
}

struct opa_error *header_read_file(struct perf_data *recording, int fd, uint64_t size,
				   struct section *ret)
{
	const struct file file = { recording, fd, size };
	AUTO_FREE char_vector bytes = { 0 };
	TRY(load(&file, (struct section){ 0, HEADER_SIZE }, &bytes));
	struct cursor header = perf_data_cursor(recording, bytes_in(&bytes));
	cursor_skip(&header, MAGIC_SIZE);
	bool has_features = cursor_u64(&header) >= HEADER_SIZE;
	uint64_t entry_size = cursor_u64(&header);
	struct section events = read_section(&header);
	*ret = read_section(&header);
	cursor_skip(&header, SECTION_SIZE);
	if (header.overrun)
		return ends_in_header(recording);
	TRY(read_events(&file, events, entry_size));

	if (ret->size && holds(&file, *ret))
		return has_features ? read_features(&file, header, ret->offset + ret->size) : NULL;
	// perf writes the size and the features last. Whatever lies where they would be is neither.
	uint64_t stated = ret->size;
	ret->offset = MIN(ret->offset, size);
	ret->size = size - ret->offset;
	if (!stated)
		return notices_damage(
			recording->notices,
			"%s is unfinished: perf was killed, or is still running; all"
			" its whole records were read, but it has no table of build-ids",
			recording->name);
	return notices_damage(recording->notices,
			      "%s is cut short: it has %" PRIu64 " of its %" PRIu64
			      " bytes of records; all the whole ones were read, but its table of"
			      " build-ids is lost",
			      recording->name, ret->size, stated);
}
