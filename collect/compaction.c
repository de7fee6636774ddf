#include "collect/compaction.h"

#include "common/output.h"
#include "format/model.h"
#include "format/reader.h"

#include <fcntl.h>
#include <sys/param.h>

enum {
	/** Samples are divided among so many blocks, so that damage to one does not take them all.
	 */
	SAMPLE_BLOCKS = 8,
	LEAST_SAMPLES_IN_BLOCK = 1 << 10,
	MOST_SAMPLES_IN_BLOCK = 1 << 16,
	COPY_SIZE = 1 << 16,
	/** A file is replaced only if that saves one part in so many. */
	LEAST_SAVING = 32,
};

struct compaction {
	int fd;
	const char *path;
	struct output *output;
	bool is_sound; ///< So far. What this release cannot read must not be lost.
};

struct segment {
	uint64_t start;
	uint64_t size;
	uint64_t sample_count;
	struct opa_profile *profile;
	struct opa_writer_options options;
	char *program;
	struct opa_writer *writer;
};

static void segment_deinit(struct segment *segment)
{
	opa_writer_destroy(segment->writer);
	opa_profile_destroy(segment->profile);
	free(segment->program);
}

static struct opa_error *seek(const struct compaction *compaction, uint64_t offset)
{
	return lseek(compaction->fd, (off_t)offset, SEEK_SET) < 0
		       ? error_system("cannot read %s", compaction->path)
		       : NULL;
}

static struct opa_error *copy_start(const struct compaction *compaction, uint64_t size)
{
	AUTO(input_deinit) struct input input = input_from(compaction->fd, compaction->path);
	while (input.offset < size) {
		struct opa_bytes bytes;
		TRY(input_peek(&input, COPY_SIZE, &bytes));
		if (!bytes.size)
			return error_new(OPA_ERROR_CORRUPT, "%s has been cut short",
					 compaction->path);
		bytes.size = MIN(bytes.size, size - input.offset);
		TRY(write_fully(fileno(compaction->output->stream), compaction->path, bytes));
		input_consume(&input, bytes.size);
	}
	return NULL;
}

typedef struct opa_error *block_taker(struct segment *segment, const struct opa_block *block);

static struct opa_error *read_segment(struct compaction *compaction, struct segment *segment,
				      unsigned flags, block_taker *take)
{
	TRY(seek(compaction, segment->start));
	AUTO(opa_reader_guard) struct opa_reader *reader = NULL;
	TRY(opa_reader_create(compaction->fd, compaction->path, segment->profile, flags, &reader));
	const struct opa_condition *condition = opa_reader_condition(reader);
	do {
		const struct opa_block *block;
		TRY(opa_reader_next(reader, &block));
		compaction->is_sound = block && !condition->faults && !condition->unknown_blocks &&
				       !condition->unknown_fields;
		if (!compaction->is_sound)
			return NULL;
		segment->size = block->offset + block->stored_size;
		segment->options.segment_id = reader_raw_block(reader).prefix.segment;
		TRY(take(segment, block));
	} while (reader_raw_block(reader).prefix.kind != BLOCK_END);
	return NULL;
}

static struct opa_error *survey(struct segment *segment, const struct opa_block *block)
{
	segment->sample_count += block->sample_count;
	if (!block->writer.size || segment->program)
		return NULL;
	segment->options.program = segment->program =
		strndup(block->writer.data, block->writer.size);
	return segment->program ? NULL : error_no_memory();
}

static struct opa_error *take_samples(struct segment *segment, const struct opa_block *block)
{
	// The other measurements have been written, and reading them again has added them again.
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		if (table != OPA_SAMPLES && table_has_measurements(table))
			profile_clear(segment->profile, table);
	uint64_t in_block =
		MAX(segment->sample_count / SAMPLE_BLOCKS + 1, (uint64_t)LEAST_SAMPLES_IN_BLOCK);
	in_block = MIN(in_block, (uint64_t)MOST_SAMPLES_IN_BLOCK);
	for (size_t i = 0; i < block->sample_count; i++) {
		TRY(opa_add_sample(segment->profile, &block->samples[i], NULL));
		if (opa_count(segment->profile, OPA_SAMPLES) == in_block)
			TRY(opa_writer_flush(segment->writer));
	}
	return NULL;
}

/** Reads the segment at *offset twice: for all but its samples, and then for those. */
static struct opa_error *compact_segment(struct compaction *compaction, uint64_t *offset)
{
	AUTO(segment_deinit) struct segment segment = { .start = *offset };
	TRY(opa_profile_create(&segment.profile));
	TRY(read_segment(compaction, &segment, OPA_SKIP_TIMES, survey));
	if (!compaction->is_sound)
		return NULL;
	TRY(opa_writer_create(fileno(compaction->output->stream), compaction->path, segment.profile,
			      &segment.options, &segment.writer));
	TRY(opa_writer_flush(segment.writer));
	TRY(read_segment(compaction, &segment, 0, take_samples));
	*offset += segment.size;
	return opa_writer_finish(segment.writer);
}

/** Gives -1 if the path no longer leads to the file as it was left, or is not its only name. */
static int open_unchanged(const struct finished_file *file)
{
	AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	struct stat now;
	bool is_unchanged = fstat(fd, &now) == 0 && file_is_unchanged(&now, &file->status);
	return is_unchanged && now.st_nlink == 1 ? take_fd(&fd) : -1;
}

struct opa_error *archive_compact(const struct finished_file *file, uint64_t *ret)
{
	const char *path = file->path;
	*ret = 0;
	// A reader looks for writers through its descriptor, which would drop a lock that was on
	// it.
	AUTO_CLOSE int fd = open_unchanged(file);
	AUTO_CLOSE int lock_fd = open_unchanged(file);
	if (fd < 0 || lock_fd < 0)
		return NULL;
	AUTO_ERROR struct opa_error *is_in_use = opa_lock(lock_fd, path);
	if (is_in_use)
		return NULL;

	const struct stat *old = &file->status;
	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create_successor(path, fd, &output));
	struct compaction compaction = { fd, path, output, .is_sound = true };
	TRY(copy_start(&compaction, file->start));
	for (uint64_t offset = file->start; compaction.is_sound && offset < (uint64_t)old->st_size;)
		TRY(compact_segment(&compaction, &offset));

	off_t saved = old->st_size - lseek(fileno(output->stream), 0, SEEK_CUR);
	if (!compaction.is_sound || saved < old->st_size / LEAST_SAVING)
		return NULL;
	bool has_replaced;
	TRY(output_succeed(output, old, &has_replaced));
	*ret = has_replaced ? (uint64_t)saved : 0;
	return NULL;
}
