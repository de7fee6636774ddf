/* Following the segments of an archive, and judging whether each is whole. */
#include "format/reader.h"

#include "format/lock.h"
#include "format/protobuf.h"
#include "format/scanner.h"
#include "format/segment.h"

#include <inttypes.h>
#include <sys/param.h>

/** The largest sound block takes about half of this to unpack. */
enum {
	UNPACK_BUDGET = 128 << 20
};

struct opa_reader {
	struct opa_profile *profile;
	struct input own_input;
	struct scanner scanner;
	bool started;
	bool had_writer; ///< When reading began.

	// The current segment.
	bool in_segment;
	struct block_prefix previous;
	uint64_t faults_before;
	struct segment_rows rows;
	struct sample_totals totals;

	// The current block.
	struct arena message_arena;
	struct arena row_arena;
	struct opa_block block;
	uint32_t table_rows[OPA_TABLE_COUNT];
	uint32_t table_sizes[OPA_TABLE_COUNT];
};

bool archive_starts_here(struct opa_bytes start)
{
	struct block_prefix prefix;
	start.size = MIN(start.size, (size_t)ARCHIVE_PROBE_SIZE);
	return block_marker_starts(start) || block_prefix_find(start, 0, &prefix) < start.size;
}

struct opa_error *reader_create(struct input *input, struct opa_profile *profile, unsigned flags,
				struct opa_reader **ret)
{
	struct opa_reader *reader;
	TRY(ALLOCATE(reader, 1));
	reader->profile = profile;
	reader->scanner.input = input;
	reader->scanner.skip_attachments = flags & OPA_SKIP_ATTACHMENTS;
	reader->message_arena.budget = UNPACK_BUDGET;
	*ret = reader;
	return NULL;
}

struct opa_error *opa_reader_create(int fd, const char *name, struct opa_profile *profile,
				    unsigned flags, struct opa_reader **ret)
{
	TRY(reader_create(NULL, profile, flags, ret));
	(*ret)->own_input = input_from(fd, name);
	(*ret)->scanner.input = &(*ret)->own_input;
	return NULL;
}

void opa_reader_destroy(struct opa_reader *reader)
{
	if (!reader)
		return;
	input_deinit(&reader->own_input);
	scanner_deinit(&reader->scanner);
	segment_rows_deinit(&reader->rows);
	arena_deinit(&reader->message_arena);
	arena_deinit(&reader->row_arena);
	free(reader);
}

const struct opa_condition *opa_reader_condition(const struct opa_reader *reader)
{
	return &reader->scanner.condition;
}

static struct opa_error *start(struct opa_reader *reader)
{
	struct input *input = reader->scanner.input;
	reader->started = true;
	reader->had_writer = file_has_writer(input->fd);
	struct opa_bytes first;
	TRY(input_peek(input, ARCHIVE_PROBE_SIZE, &first));
	if (!archive_starts_here(first))
		return error_new(OPA_ERROR_UNSUPPORTED, "%s is not a profile archive", input->name);
	return NULL;
}

static void note_unfinished(struct opa_reader *reader, uint64_t offset)
{
	reader->scanner.condition.unfinished_segments++;
	scanner_fault(&reader->scanner, "a recording stops without its end at byte %" PRIu64,
		      offset);
}

static void reach_end_of_input(struct opa_reader *reader)
{
	struct scanner *scanner = &reader->scanner;
	if (!reader->in_segment && !scanner->torn_size)
		return;
	// The writer may have finished between the last read and now, or begun since the first.
	if (reader->had_writer || file_has_writer(scanner->input->fd)) {
		scanner->condition.being_written = true;
	} else {
		note_unfinished(reader, scanner->input->offset - scanner->torn_size);
		scanner->condition.skipped_bytes += scanner->torn_size;
	}
	reader->in_segment = false;
	scanner->torn_size = 0;
}

/** Places the new block in its segment. Returns false if it repeats one that was read. */
static bool follow_sequence(struct opa_reader *reader)
{
	struct scanner *scanner = &reader->scanner;
	const struct block_prefix *prefix = &scanner->prefix;
	bool same_segment = scanner->condition.segments && prefix->kind != BLOCK_HEADER &&
			    prefix->segment == reader->previous.segment;
	if (same_segment &&
	    (!reader->in_segment || prefix->sequence <= reader->previous.sequence)) {
		scanner_fault(scanner, "the block at byte %" PRIu64 " is out of order",
			      scanner->offset);
		return false;
	}

	if (!same_segment) {
		if (reader->in_segment)
			note_unfinished(reader, scanner->offset);
		segment_rows_deinit(&reader->rows);
		reader->totals = (struct sample_totals){ 0 };
		reader->faults_before = scanner->condition.faults;
		scanner->condition.segments++;
	}
	if (prefix->sequence != (same_segment ? reader->previous.sequence + 1 : 0))
		scanner_fault(scanner, "blocks are missing before byte %" PRIu64, scanner->offset);
	reader->previous = *prefix;
	reader->in_segment = prefix->kind != BLOCK_END;
	return true;
}

static bool segment_is_sound(const struct opa_reader *reader)
{
	return reader->scanner.condition.faults == reader->faults_before;
}

static struct opa_error *read_tables(struct opa_reader *reader, const Oparchive__Block *block)
{
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		const ProtobufCMessage *message = table_message(block, table);
		if (!message)
			continue;
		if (block_kind_of(table) != reader->scanner.prefix.kind)
			return error_new(OPA_ERROR_CORRUPT, "%s do not belong in it",
					 opa_table_name(table));
		struct row_slice slice;
		arena_deinit(&reader->row_arena);
		TRY(table_decode(&reader->row_arena, reader->profile, table, message, &slice));
		TRY(segment_add_rows(&reader->rows, reader->profile, &slice));
		reader->table_rows[table] = slice.count;
		reader->table_sizes[table] = (uint32_t)protobuf_c_message_get_packed_size(message);
		if (table == OPA_SAMPLES) {
			reader->block.samples = (const void *)slice.rows;
			reader->block.sample_count = slice.count;
		}
	}
	for (size_t i = 0; i < reader->block.sample_count; i++)
		sample_totals_add(&reader->totals, &reader->block.samples[i]);
	if (reader->rows.dangling && segment_is_sound(reader))
		return error_new(OPA_ERROR_CORRUPT, "it refers to rows that do not exist");
	return NULL;
}

static struct opa_error *check_totals(const struct opa_reader *reader, const Oparchive__End *end)
{
	if (!end)
		return error_new(OPA_ERROR_CORRUPT, "it has no totals");
	if (segment_is_sound(reader) &&
	    (end->sample_rows != reader->totals.rows || end->sample_count != reader->totals.count ||
	     end->sample_weight != reader->totals.weight))
		return error_new(OPA_ERROR_CORRUPT, "its totals differ from those of the samples");
	return NULL;
}

static struct opa_error *read_content(struct opa_reader *reader)
{
	struct scanner *scanner = &reader->scanner;
	enum block_kind kind = scanner->prefix.kind;
	if (kind < BLOCK_HEADER || kind > BLOCK_END) {
		scanner->condition.unknown_blocks++;
		return NULL;
	}
	if (kind == BLOCK_ATTACHMENTS && scanner->skip_attachments)
		return NULL;

	const Oparchive__Archive *archive;
	TRY(protobuf_unpack(&oparchive__archive__descriptor, &reader->message_arena,
			    scanner->content, &archive));
	if (archive->n_block != 1)
		return error_new(OPA_ERROR_CORRUPT, "it holds %zu messages", archive->n_block);
	const Oparchive__Block *block = archive->block[0];
	if (block->header)
		reader->block.writer = protobuf_to_bytes(block->header->writer);
	TRY(read_tables(reader, block));
	return kind == BLOCK_END ? check_totals(reader, block->end) : NULL;
}

static void begin_block(struct opa_reader *reader)
{
	arena_deinit(&reader->message_arena);
	memset(reader->table_rows, 0, sizeof(reader->table_rows));
	memset(reader->table_sizes, 0, sizeof(reader->table_sizes));
	reader->block = (struct opa_block){
		.offset = reader->scanner.offset,
		.stored_size = BLOCK_PREFIX_SIZE + (uint64_t)reader->scanner.prefix.stored_size,
		.inflated_size = reader->scanner.prefix.inflated_size,
		.table_rows = reader->table_rows,
		.table_sizes = reader->table_sizes,
	};
}

struct opa_error *opa_reader_next(struct opa_reader *reader, const struct opa_block **ret)
{
	struct scanner *scanner = &reader->scanner;
	*ret = NULL;
	if (!reader->started)
		TRY(start(reader));

	bool found;
	do
		TRY(scanner_next(scanner, &found));
	while (found && !follow_sequence(reader));
	if (!found) {
		reach_end_of_input(reader);
		return NULL;
	}

	begin_block(reader);
	AUTO_ERROR struct opa_error *error = read_content(reader);
	if (error && !error_is_damage(error))
		return error_prefix(TAKE(error), "%s: block at byte %" PRIu64, scanner->input->name,
				    scanner->offset);
	if (error)
		scanner_fault(scanner, "the block at byte %" PRIu64 " is malformed (%s)",
			      scanner->offset, error->message);
	*ret = &reader->block;
	return NULL;
}
