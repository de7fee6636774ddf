/* perf.data, in its three forms: a file, a pipe, and a directory with a file for each buffer. */
#include "common/output.h"
#include "import/perf/header.h"
#include "import/perf/parts.h"
#include "track/clock.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/param.h>

enum {
	/** A pipe's run needs an id before the pipe ends: it goes this far past the first sample.
	 */
	PIPE_ID_SIZE = 4 << 20,
	MAX_PIPE_PRELUDE = 64 << 20,
};

#define FILE_END_SIZE (UINT64_C(16) << 20)

static int open_header_in(const char *folder)
{
	AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return openat(fd, "data", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool recognises(const struct import_source *source)
{
	if (source->input || !source->path)
		return header_has_magic(source->start);
	char start[PIPE_HEADER_SIZE];
	AUTO_CLOSE int fd = open_header_in(source->path);
	ssize_t size = pread(fd, start, sizeof(start), 0);
	return size > 0 && header_has_magic(bytes_at(start, (size_t)size));
}

/** Finds the first sample. What comes before has no times, and may be the same in two runs. */
static struct opa_error *measure_prelude(const struct perf_data *recording, struct input *input,
					 size_t *ret)
{
	for (*ret = PIPE_HEADER_SIZE; *ret < MAX_PIPE_PRELUDE;) {
		struct opa_bytes start;
		TRY(input_peek(input, *ret + sizeof(struct perf_event_header) + sizeof(uint32_t),
			       &start));
		struct cursor record = perf_data_cursor(recording, start);
		cursor_skip(&record, *ret);
		uint32_t type = cursor_u32(&record);
		cursor_skip(&record, sizeof(uint16_t));
		size_t size = cursor_u16(&record);
		if (!size || !record_type_is_known(type) || type == PERF_RECORD_SAMPLE ||
		    type == TYPE_COMPRESSED || type == TYPE_COMPRESSED_WITH_LENGTH)
			break;
		uint32_t payload = type == TYPE_TRACING_DATA ? cursor_u32(&record) : 0;
		*ret += size + MIN(payload, (uint32_t)MAX_PIPE_PRELUDE);
	}
	return NULL;
}

static struct opa_error *read_pipe(struct perf_data *recording, struct input *input,
				   struct replay *replay)
{
	struct opa_bytes start;
	size_t size;
	TRY(measure_prelude(recording, input, &size));
	size += PIPE_ID_SIZE;
	TRY(input_peek(input, size, &start));
	recording->content = hash_fingerprint(bytes_at(start.data, MIN(start.size, size)));
	input_consume(input, PIPE_HEADER_SIZE);
	AUTO(parts_deinit) struct parts parts = { .recording = recording };
	TRY(parts_add_input(&parts, input, (struct section){ 0, UINT64_MAX }));
	return parts_replay(&parts, replay);
}

/** The file form has its build-ids at its end, and they are needed from its start. */
static struct opa_error *copy_to_temporary_file(struct input *input, int *ret)
{
	TRY(temporary_file_create(ret));
	for (;;) {
		struct opa_bytes piece;
		TRY(input_peek(input, 1, &piece));
		if (!piece.size)
			return NULL;
		TRY(write_fully(*ret, "a temporary copy of the input", piece));
		input_consume(input, piece.size);
	}
}

static struct opa_error *find_kallsyms_in(struct perf_data *recording, const char *folder)
{
	struct opa_bytes path;
	TRY(arena_format(&recording->storage, &path, "%s/kcore_dir/kallsyms", folder));
	if (access(path.data, R_OK) == 0)
		recording->kallsyms = path.data;
	return NULL;
}

/** The folder that holds the parts of a header file that was named by itself. */
static struct opa_error *find_folder(struct perf_data *recording, const char *path,
				     const char **ret)
{
	if (!path)
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"%s is only the header of a perf.data directory; name the directory",
			recording->name);
	struct opa_bytes folder = bytes_of(path);
	folder.size -= bytes_base_name(folder).size;
	TRY(arena_format(&recording->storage, &folder, "%.*s.", BYTES_FORMAT(folder)));
	*ret = folder.data;
	return NULL;
}

/** Two recordings of one length cannot agree in the times of both their first and last samples. */
static struct opa_error *hash_ends(int fd, const char *name, struct fingerprint *ret)
{
	uint64_t size = (uint64_t)lseek(fd, 0, SEEK_END), stored_size = htole64(size);
	if (size <= 2 * FILE_END_SIZE)
		return hash_file(fd, name, ret);
	AUTO(hasher_guard) struct hasher *hasher = NULL;
	TRY(hasher_create(&hasher));
	hasher_add(hasher, bytes_at(&stored_size, sizeof(stored_size)));
	TRY(hasher_add_file(hasher, fd, name, 0, FILE_END_SIZE));
	TRY(hasher_add_file(hasher, fd, name, size - FILE_END_SIZE, FILE_END_SIZE));
	*ret = hasher_result(hasher);
	return NULL;
}

static struct opa_error *read_file(struct perf_data *recording, const struct import_source *source,
				   struct input *input, struct replay *replay)
{
	// Standard input may be a file that something else has begun to read.
	AUTO_CLOSE int copy = -1;
	struct stat status;
	if (input->decoder.read || fstat(input->fd, &status) != 0 || !S_ISREG(status.st_mode) ||
	    lseek(input->fd, 0, SEEK_CUR) != (off_t)input->buffer.count)
		TRY(copy_to_temporary_file(input, &copy));
	int fd = copy >= 0 ? copy : input->fd;
	struct section records;
	TRY(header_read_file(recording, fd, (uint64_t)lseek(fd, 0, SEEK_END), &records));
	TRY(hash_ends(fd, recording->name, &recording->content));
	if (lseek(fd, (off_t)records.offset, SEEK_SET) < 0)
		return error_system("cannot read %s", recording->name);

	AUTO(input_deinit) struct input data = input_from(fd, input->name);
	AUTO(parts_deinit) struct parts parts = { .recording = recording };
	TRY(parts_add_input(&parts, &data, records));
	const char *folder = source->input ? NULL : source->path;
	if (!folder && recording->has_parts)
		TRY(find_folder(recording, source->path, &folder));
	if (folder) {
		TRY(parts_add_folder(&parts, folder));
		TRY(find_kallsyms_in(recording, folder));
	}
	return parts_replay(&parts, replay);
}

static struct opa_error *read_perf_data(const struct import_source *source,
					const struct import_target *target)
{
	AUTO_CLOSE int header = source->input ? -1 : open_header_in(source->path);
	AUTO(input_deinit) struct input in_folder = input_from(header, source->name);
	struct input *input = source->input ?: &in_folder;
	AUTO(perf_data_deinit) struct perf_data recording;
	perf_data_init(&recording, source->name, target->notices);
	recording.path = source->path;
	struct stat status;
	if (fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode))
		recording.written_at = nanoseconds_in(status.st_mtim);

	struct opa_bytes start;
	bool is_pipe;
	TRY(input_peek(input, PIPE_HEADER_SIZE, &start));
	TRY(header_read_start(&recording, start, &is_pipe));
	AUTO(replay_guard) struct replay *replay = NULL;
	TRY(replay_create(&recording, target, &replay));
	return is_pipe ? read_pipe(&recording, input, replay)
		       : read_file(&recording, source, input, replay);
}

const struct importer perf_importer = {
	.name = "perf.data",
	.recognises = recognises,
	.read = read_perf_data,
};
