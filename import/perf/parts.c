#include "import/perf/parts.h"

#include "import/perf/stream.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

enum {
	/** What is read of one part before turning to the one that is furthest behind. */
	TURN_SIZE = 64 * 1024
};

struct part {
	struct record_stream stream;
	uint64_t base;
	uint64_t latest; ///< The greatest time so far.
	bool ended;
	struct input own_input;
};

void parts_deinit(struct parts *parts)
{
	for (size_t i = 0; i < parts->list.count; i++) {
		struct part *part = parts->list.items[i];
		record_stream_deinit(&part->stream);
		input_deinit(&part->own_input);
		close_guard(&part->own_input.fd);
		free(part);
	}
	free(parts->list.items);
}

struct opa_error *parts_add_input(struct parts *parts, struct input *input, struct section records)
{
	AUTO_FREE struct part *part = NULL;
	TRY(ALLOCATE(part, 1));
	*part = (struct part){
		.stream = { .input = input, .left = records.size, .recording = parts->recording },
		.base = records.offset,
		.own_input.fd = -1,
	};
	TRY(vector_push(&parts->list, part));
	part = NULL;
	return NULL;
}

static struct opa_error *add_file(struct parts *parts, const char *folder, uint64_t number)
{
	struct perf_data *recording = parts->recording;
	struct opa_bytes path;
	TRY(arena_format(&recording->storage, &path, "%s/data.%" PRIu64, folder, number));
	TRY(parts_add_input(parts, NULL, (struct section){ 0, UINT64_MAX }));
	struct part *part = parts->list.items[parts->list.count - 1];
	part->own_input = input_from(open(path.data, O_RDONLY | O_CLOEXEC | O_NONBLOCK), path.data);
	part->stream.input = &part->own_input;
	if (part->own_input.fd < 0)
		return error_system("cannot open %s", path.data);

	struct fingerprint both[2] = { recording->content };
	TRY(hash_file(part->own_input.fd, path.data, &both[1]));
	recording->content = hash_fingerprint(bytes_at(both, sizeof(both)));
	return NULL;
}

static int compare_numbers(const void *left, const void *right, void *unused)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct opa_error *list_numbers(const char *folder, u64_vector *ret)
{
	DIR *listing = opendir(folder);
	if (!listing)
		return error_system("cannot list %s", folder);
	struct opa_error *error = NULL;
	for (const struct dirent *entry; !error && (entry = readdir(listing));) {
		struct cursor name = cursor_over(bytes_of(entry->d_name), false);
		uint64_t number;
		if (bytes_are(cursor_until(&name, '.'), "data") &&
		    parse_number(cursor_rest(&name), 10, &number))
			error = vector_push(ret, number);
	}
	closedir(listing);
	vector_sort(ret, compare_numbers, NULL);
	return error;
}

struct opa_error *parts_add_folder(struct parts *parts, const char *folder)
{
	struct perf_data *recording = parts->recording;
	AUTO_FREE u64_vector numbers = { 0 };
	TRY(list_numbers(folder, &numbers));
	size_t present = 0;
	for (size_t i = 0; i < numbers.count; i++) {
		present += numbers.items[i] == i;
		TRY(add_file(parts, folder, numbers.items[i]));
	}
	if (present < numbers.count || (recording->has_parts && !present))
		TRY(notices_damage(
			recording->notices,
			"%s is incomplete: its part data.%zu is missing; the others were read",
			recording->name, present));
	recording->has_parts = numbers.count;
	return NULL;
}

static struct part *furthest_behind(const struct parts *parts)
{
	struct part *found = NULL;
	for (size_t i = 0; i < parts->list.count; i++) {
		struct part *part = parts->list.items[i];
		if (!part->ended && (!found || part->latest < found->latest))
			found = part;
	}
	return found;
}

static struct opa_error *take_turn(struct part *part, struct replay *replay)
{
	for (size_t size = 0; size < TURN_SIZE && !part->ended;) {
		struct opa_bytes record;
		TRY(record_stream_next(&part->stream, &record));
		part->ended = !record.size;
		if (record.size)
			TRY(replay_take(replay, record, &part->latest));
		size += record.size;
	}
	return NULL;
}

/** simpleperf may keep the mappings that it found at the start in a feature. */
static struct opa_error *replay_first_records(struct perf_data *recording, struct replay *replay)
{
	struct input input = { .fd = -1,
			       .name = recording->name,
			       .ended = true,
			       .buffer = recording->simpleperf.first_records };
	AUTO(record_stream_deinit)
	struct record_stream stream = { .input = &input,
					.left = UINT64_MAX,
					.recording = recording };
	struct opa_bytes record;
	uint64_t latest = 0;
	for (;;) {
		TRY(record_stream_next(&stream, &record));
		if (!record.size)
			break;
		TRY(replay_take(replay, record, &latest));
	}
	recording->damaged_tables += stream.skipped != 0;
	return NULL;
}

struct opa_error *parts_replay(struct parts *parts, struct replay *replay)
{
	if (parts->recording->simpleperf.first_records.count)
		TRY(replay_first_records(parts->recording, replay));
	// Each buffer is nearly in order, so a time is safe one round after all have reached it.
	uint64_t safe_time = 0;
	struct part *part;
	for (size_t turn = 1; (part = furthest_behind(parts)); turn++) {
		if (parts->list.count > 1 && turn % parts->list.count == 0) {
			TRY(replay_release(replay, safe_time));
			safe_time = part->latest;
		}
		TRY(take_turn(part, replay));
	}
	for (size_t i = 0; i < parts->list.count; i++)
		TRY(record_stream_report(&parts->list.items[i]->stream, parts->list.items[i]->base,
					 parts->recording->notices));
	return replay_finish(replay);
}
