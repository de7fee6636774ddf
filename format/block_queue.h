/* Writing a segment's blocks in order, while other threads may encode and compress them. */
#ifndef FORMAT_BLOCK_QUEUE_H
#define FORMAT_BLOCK_QUEUE_H

#include "common/task.h"
#include "format/block_packer.h"
#include "format/table_encoder.h"

struct queued_block {
	Oparchive__Block message;
	size_t rows;	    ///< In the message and the slice.
	struct arena arena; ///< For whatever the message borrows.
	/** Rows in the arena that are still to be put in the message. They may hold no texts. */
	struct row_slice slice;

	struct block_prefix prefix;
	bool has_times_apart;
	struct block_packer packer;
	struct task task;
};

struct block_queue {
	int fd;
	const char *name;
	uint64_t size; ///< Bytes written so far.
	uint64_t segment;
	uint32_t sequence;
	bool in_background;
	struct queued_block blocks[4];
	size_t current;
};

/** @p queue must be zeroed. */
void block_queue_init(struct block_queue *queue, int fd, const char *name,
		      const struct opa_writer_options *options);
void block_queue_deinit(struct block_queue *queue);

/** The empty block to fill next. */
static inline struct queued_block *block_queue_current(struct block_queue *queue)
{
	return &queue->blocks[queue->current];
}

/** Unless the queue works in the background, the block is in the file when this returns. */
struct opa_error *block_queue_submit(struct block_queue *queue, enum block_kind kind);

/** Writes all earlier blocks. The current block must be empty. */
struct opa_error *block_queue_drain(struct block_queue *queue);

/** Writes this block and all before it. Its message need last only until this returns. */
struct opa_error *block_queue_submit_last(struct block_queue *queue, enum block_kind kind);

/** Writes all earlier blocks, and then @p copied. The current block must be empty. */
struct opa_error *block_queue_copy(struct block_queue *queue, const struct raw_block *copied);

#endif
