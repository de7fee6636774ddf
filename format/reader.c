/* Following the segments of an archive, and judging whether each is whole. */
#include "format/reader.h"

#include "format/protobuf.h"
#include "format/read_ahead.h"
#include "format/segment.h"

#include <inttypes.h>
#include <sys/param.h>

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
	u64_vector times;      ///< From the last block of times.
	uint64_t times_are_of; ///< The sequence number of the block after that one.

	// The current block.
	struct read_ahead ahead;
	u32_vector places; ///< By stack: where its sum may be, among the samples.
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
	reader->scanner.flags = reader->rows.flags = flags;
	*ret = reader;
	return NULL;
}

struct opa_error *opa_reader_create(int fd, const char *name, struct opa_profile *profile,
				    unsigned flags, struct opa_reader **ret)
{
	if (flags >= 2 * OPA_READ_AHEAD)
		return error_new(OPA_ERROR_USAGE, "%s: a flag of the reader is unknown", name);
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
	read_ahead_deinit(&reader->ahead);
	segment_rows_clear(&reader->rows);
	free(reader->times.items);
	free(reader->places.items);
	free(reader);
}

const struct opa_condition *opa_reader_condition(const struct opa_reader *reader)
{
	return &reader->scanner.condition;
}

struct raw_block reader_raw_block(const struct opa_reader *reader)
{
	return (struct raw_block){ reader->scanner.prefix, reader->scanner.frame };
}

static struct opa_error *start(struct opa_reader *reader)
{
	struct input *input = reader->scanner.input;
	reader->started = true;
	reader->had_writer = file_has_writer(input->fd);
	// Looking ahead in a pipe could wait for a recorder's next flush.
	if (!file_is_regular(input->fd))
		reader->scanner.flags &= ~(unsigned)OPA_READ_AHEAD;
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
		segment_rows_clear(&reader->rows);
		reader->times_are_of = 0;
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

static void take_times(struct opa_reader *reader, u64_vector *times)
{
	u64_vector spent = reader->times;
	reader->times = *times;
	*times = spent;
	reader->times_are_of = (uint64_t)reader->scanner.prefix.sequence + 1;
	reader->table_sizes[OPA_SAMPLES] = reader->scanner.prefix.inflated_size;
}

/** With neither times nor callers most samples repeat, and are cheapest to add while in cache. */
static struct opa_error *sum_samples(struct opa_reader *reader, struct opa_sample *samples)
{
	TRY(vector_resize(&reader->places, (size_t)opa_count(reader->profile, OPA_STACKS) + 1));
	uint32_t kept = 0;
	for (size_t i = 0; i < reader->block.sample_count; i++) {
		uint32_t *place = &reader->places.items[samples[i].stack];
		struct opa_sample *sum = &samples[*place < kept ? *place : i];
		int64_t count, weight;
		if (*place < kept &&
		    !memcmp(sum, &samples[i], offsetof(struct opa_sample, count)) &&
		    !__builtin_add_overflow(sum->count, samples[i].count, &count) &&
		    !__builtin_add_overflow(sum->weight, samples[i].weight, &weight)) {
			sum->count = count;
			sum->weight = weight;
		} else {
			*place = kept;
			samples[kept++] = samples[i];
		}
	}
	reader->block.sample_count = kept;
	return NULL;
}

static bool has_times(const struct opa_reader *reader)
{
	return reader->times_are_of && reader->times_are_of == reader->scanner.prefix.sequence;
}

static struct opa_error *take_samples(struct opa_reader *reader, struct opa_sample *samples,
				      size_t count)
{
	if (has_times(reader))
		for (size_t i = 0; i < count; i++)
			samples[i].time = reader->times.items[i];
	for (size_t i = 0; i < count; i++)
		sample_totals_add(&reader->totals, &samples[i]);
	reader->block.samples = samples;
	reader->block.sample_count = count;
	unsigned flat = OPA_SKIP_TIMES | OPA_SKIP_CALLERS;
	return (reader->scanner.flags & flat) == flat ? sum_samples(reader, samples) : NULL;
}

static struct opa_error *take_tables(struct opa_reader *reader, const struct decoded_table *tables)
{
	// A malformed block adds nothing, so these come first.
	TRY(segment_check_numbers(&reader->rows, tables));
	const struct decoded_table *samples = &tables[OPA_SAMPLES];
	if (samples->message && has_times(reader) && samples->slice.count != reader->times.count)
		return error_new(OPA_ERROR_CORRUPT, "its samples do not match their times");

	for (enum opa_table i = 0; i < OPA_TABLE_COUNT; i++) {
		const struct decoded_table *table = &tables[i];
		if (!table->message)
			continue;
		TRY(segment_add_rows(&reader->rows, reader->profile, table));
		reader->table_rows[i] = table->slice.count;
		reader->table_sizes[i] =
			(uint32_t)protobuf_c_message_get_packed_size(table->message);
		if (i == OPA_SAMPLES)
			TRY(take_samples(reader, (void *)table->slice.rows, table->slice.count));
	}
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
	if (!block_kind_is_known(kind)) {
		scanner->condition.unknown_blocks++;
		return NULL;
	}
	if (scanner_skips(scanner, kind)) {
		if (kind == BLOCK_ATTACHMENTS)
			reader->table_sizes[OPA_ATTACHMENTS] = scanner->prefix.inflated_size;
		return NULL;
	}

	struct block_decoder *decoder;
	TRY(read_ahead_decode(&reader->ahead, scanner, &decoder));
	scanner->condition.unknown_fields += decoder->unknown_fields;
	if (kind == BLOCK_TIMES) {
		take_times(reader, &decoder->times);
		return NULL;
	}
	const Oparchive__Block *block = decoder->message;
	if (block->header)
		reader->block.writer = protobuf_to_bytes(block->header->writer);
	TRY(take_tables(reader, decoder->tables));
	return kind == BLOCK_END ? check_totals(reader, block->end) : NULL;
}

static void begin_block(struct opa_reader *reader)
{
	memset(reader->table_rows, 0, sizeof(reader->table_rows));
	memset(reader->table_sizes, 0, sizeof(reader->table_sizes));
	reader->block = (struct opa_block){
		.offset = reader->scanner.offset,
		.stored_size = block_size(&reader->scanner.prefix),
		.inflated_size = reader->scanner.prefix.inflated_size,
		.table_rows = reader->table_rows,
		.table_sizes = reader->table_sizes,
		.table_count = OPA_TABLE_COUNT,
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
