/* Dividing a profile's new rows among blocks. */
#include "format/writer.h"

#include "config.h"
#include "format/block_queue.h"
#include "format/protobuf.h"
#include "format/row_order.h"
#include "format/summary.h"

enum {
	/** A slice ends here, which leaves a block room for one more row of the longest texts. */
	SLICE_MAX_SIZE = 8 << 20,
	/** Slices share a block, and its framing, while they add up to no more than this. */
	SHARED_BLOCK_SIZE = 64 << 10,
	/** A damaged block of samples loses no more than this. */
	SLICE_MAX_SAMPLES = 1 << 16,
	/** The most that a value takes besides any text: a varint, or a tag and a length. */
	VALUE_MAX_SIZE = 10,
};

static const uint8_t schema_descriptor[] = {
#include "spec/archive.descriptor.inc"
};

struct opa_writer {
	struct opa_profile *profile;
	struct block_queue blocks;
	struct file_numbers numbers;
	struct sample_totals totals;
	struct summary_builder summary;
	bool closed; ///< Finished, or broken by a failure.

	// The block that is being filled.
	enum block_kind kind;
	size_t size_bound;
};

struct opa_error *opa_writer_create(int fd, const char *name, struct opa_profile *profile,
				    const struct opa_writer_options *options,
				    struct opa_writer **ret)
{
	uint64_t unknown = options->flags & ~(unsigned)OPA_WRITE_IN_BACKGROUND;
	for (size_t i = 0; i < ARRAY_SIZE(options->reserved); i++)
		unknown |= options->reserved[i];
	if (unknown)
		return error_new(OPA_ERROR_USAGE, "%s: an option of the writer is unknown", name);

	AUTO(opa_writer_guard) struct opa_writer *writer = NULL;
	TRY(ALLOCATE(writer, 1));
	writer->profile = profile;
	block_queue_init(&writer->blocks, fd, name, options);

	Oparchive__Header header = OPARCHIVE__HEADER__INIT;
	header.has_format_version = header.has_writer = header.has_schema = true;
	header.format_version = OPA_FORMAT_VERSION;
	header.writer =
		protobuf_from_bytes(bytes_of(options->program ?: "liboparchive " PACKAGE_VERSION));
	header.schema = protobuf_from_bytes(bytes_at(schema_descriptor, sizeof(schema_descriptor)));
	block_queue_current(&writer->blocks)->message.header = &header;
	TRY(block_queue_submit_last(&writer->blocks, BLOCK_HEADER));
	*ret = TAKE(writer);
	return NULL;
}

void opa_writer_destroy(struct opa_writer *writer)
{
	if (!writer)
		return;
	block_queue_deinit(&writer->blocks);
	file_numbers_deinit(&writer->numbers);
	summary_builder_deinit(&writer->summary);
	free(writer);
}

uint64_t opa_writer_size(const struct opa_writer *writer)
{
	return writer->blocks.size;
}

static struct opa_error *end_block(struct opa_writer *writer)
{
	if (!writer->size_bound)
		return NULL;
	TRY(block_queue_submit(&writer->blocks, writer->kind));
	writer->size_bound = 0;
	return NULL;
}

/** Shortens @p slice to what one block can hold, and returns a bound on its encoded size. */
static size_t fit_slice(const struct opa_profile *profile, const opa_index *indexes,
			struct row_slice *slice)
{
	const struct table_schema *schema = schema_of(slice->table);
	size_t size = 0, numbers_size = schema->column_count * VALUE_MAX_SIZE;
	uint32_t most = slice->table == OPA_SAMPLES ? SLICE_MAX_SAMPLES : BLOCK_MAX_ROWS, count = 0;
	bool has_texts = table_has_texts(schema);
	for (; count < slice->count && count < most && size < SLICE_MAX_SIZE; count++) {
		size += numbers_size;
		for (size_t c = 0; has_texts && c < schema->column_count; c++) {
			const void *row = profile_row(profile, slice->table, indexes[count]);
			const struct column *column = &schema->columns[c];
			if (column->type == COLUMN_TEXT)
				size += opa_text_get(profile, (opa_text)column_get(column, row))
						.size;
		}
	}
	slice->count = count;
	return size;
}

static struct opa_error *put_slice(struct opa_writer *writer, const opa_index *indexes,
				   struct row_slice slice, size_t size)
{
	const struct table_schema *schema = schema_of(slice.table);
	enum block_kind kind = block_kind_of(slice.table);
	if (writer->kind != kind || writer->size_bound + size > SHARED_BLOCK_SIZE)
		TRY(end_block(writer));
	writer->kind = kind;
	writer->size_bound += size;
	struct queued_block *block = block_queue_current(&writer->blocks);
	block->rows += slice.count;
	slice.rows = arena_allocate(&block->arena, (size_t)slice.count * schema->row_size);
	if (!slice.rows)
		return error_no_memory();
	gather_rows(writer->profile, &writer->numbers, indexes, &slice);
	if (size <= SHARED_BLOCK_SIZE || table_has_texts(schema))
		return table_encode(&block->arena, writer->profile, &slice, &block->message);

	// It fills the block, and needs nothing from the profile, so the queue can encode it.
	block->slice = slice;
	return end_block(writer);
}

static struct opa_error *write_table(struct opa_writer *writer, enum opa_table table)
{
	AUTO_FREE u32_vector order = { 0 };
	TRY(order_new_rows(writer->profile, table, &writer->numbers, &order));
	for (size_t done = 0; done < order.count;) {
		const opa_index *indexes = order.items + done;
		struct row_slice slice = { table, .count = (uint32_t)(order.count - done) };
		if (!table_has_measurements(table))
			slice.first = writer->numbers.of[table].items[*indexes];
		size_t size = fit_slice(writer->profile, indexes, &slice);
		TRY(put_slice(writer, indexes, slice, size));
		done += slice.count;
	}
	return NULL;
}

static struct opa_error *write_tables(struct opa_writer *writer, enum table_kind kind)
{
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		if (schema_of(table)->kind == kind && table != OPA_SAMPLES)
			TRY(write_table(writer, table));
	return NULL;
}

struct opa_error *writer_copy_block(struct opa_writer *writer, const struct raw_block *block)
{
	return block_queue_copy(&writer->blocks, block);
}

struct opa_error *opa_writer_flush(struct opa_writer *writer)
{
	if (writer->closed)
		return error_new(OPA_ERROR_USAGE, "%s: the segment is finished or has failed",
				 writer->blocks.name);
	writer->closed = true;
	TRY(write_tables(writer, TABLE_DEFINITIONS));
	TRY(write_tables(writer, TABLE_ATTACHMENTS));
	TRY(write_tables(writer, TABLE_MEASUREMENTS));
	// Last, so that a file that is cut among its samples still says what they are.
	TRY(write_table(writer, OPA_SAMPLES));
	TRY(end_block(writer));
	TRY(summary_builder_add(&writer->summary, writer->profile));
	writer->closed = false;

	for (opa_index i = 1; i <= opa_count(writer->profile, OPA_SAMPLES); i++)
		sample_totals_add(&writer->totals, &opa_samples(writer->profile)[i]);
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		if (table_has_measurements(table))
			profile_clear(writer->profile, table);
	return NULL;
}

struct opa_error *opa_writer_finish(struct opa_writer *writer)
{
	TRY(opa_writer_flush(writer));
	writer->closed = true;

	Oparchive__End end = OPARCHIVE__END__INIT;
	end.has_sample_rows = end.has_sample_count = end.has_sample_weight = true;
	end.sample_rows = writer->totals.rows;
	end.sample_count = writer->totals.count;
	end.sample_weight = writer->totals.weight;
	TRY(block_queue_drain(&writer->blocks));
	end.has_size_before = true;
	end.size_before = writer->blocks.size;
	struct queued_block *block = block_queue_current(&writer->blocks);
	TRY(summary_builder_finish(&writer->summary, writer->profile, &block->arena, &end));
	block->message.end = &end;
	return block_queue_submit_last(&writer->blocks, BLOCK_END);
}
