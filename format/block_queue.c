#include "format/block_queue.h"

#include "common/input.h"
#include "common/output.h"

enum {
	DEFAULT_LEVEL = 9,
	/** Times get a block of their own, for readers to step over, once they repay its framing.
	 */
	LEAST_TIMES_APART = 1024,
};

void block_queue_init(struct block_queue *queue, int fd, const char *name,
		      const struct opa_writer_options *options)
{
	queue->fd = fd;
	queue->name = name;
	queue->segment = options->segment_id;
	queue->in_background = options->flags & OPA_WRITE_IN_BACKGROUND;
	for (size_t i = 0; i < ARRAY_SIZE(queue->blocks); i++) {
		oparchive__block__init(&queue->blocks[i].message);
		queue->blocks[i].packer.level = options->level ?: DEFAULT_LEVEL;
	}
}

void block_queue_deinit(struct block_queue *queue)
{
	for (size_t i = 0; i < ARRAY_SIZE(queue->blocks); i++) {
		task_deinit(&queue->blocks[i].task);
		block_packer_deinit(&queue->blocks[i].packer);
		arena_deinit(&queue->blocks[i].arena);
	}
}

static struct opa_error *pack_times(struct queued_block *block)
{
	Oparchive__Samples times = OPARCHIVE__SAMPLES__INIT;
	times.has_rows = true;
	times.rows = block->message.samples->rows;
	times.time = TAKE(block->message.samples->time);
	Oparchive__Block message = OPARCHIVE__BLOCK__INIT;
	message.samples = &times;
	struct block_prefix prefix = block->prefix;
	prefix.kind = BLOCK_TIMES;
	prefix.sequence--;
	return block_pack(&block->packer, prefix, &message, times.rows);
}

static struct opa_error *pack(void *context)
{
	struct queued_block *block = context;
	if (block->slice.count)
		TRY(table_encode(&block->arena, NULL, &block->slice, &block->message));
	if (block->has_times_apart)
		TRY(pack_times(block));
	TRY(block_pack(&block->packer, block->prefix, &block->message, block->rows));
	arena_deinit(&block->arena);
	return NULL;
}

/** Writes the current block, if it is in use, with one call, so that a kill seldom tears it. */
static struct opa_error *retire(struct block_queue *queue)
{
	struct queued_block *block = block_queue_current(queue);
	TRY(task_finish(&block->task));
	TRY(write_fully(queue->fd, queue->name, bytes_in(&block->packer.stored)));
	queue->size += block->packer.stored.count;
	block->packer.stored.count = 0;
	block->rows = block->slice.count = 0;
	oparchive__block__init(&block->message);
	return NULL;
}

static bool has_many_times(const struct row_slice *slice)
{
	const struct opa_sample *samples = (const void *)slice->rows;
	return slice->count >= LEAST_TIMES_APART && slice->table == OPA_SAMPLES &&
	       (samples[0].time || samples[slice->count - 1].time);
}

static struct opa_error *advance(struct block_queue *queue)
{
	queue->current = (queue->current + 1) % ARRAY_SIZE(queue->blocks);
	return retire(queue);
}

static struct queued_block *number_block(struct block_queue *queue, enum block_kind kind)
{
	struct queued_block *block = block_queue_current(queue);
	block->has_times_apart = has_many_times(&block->slice);
	queue->sequence += block->has_times_apart;
	block->prefix = (struct block_prefix){ .kind = (uint8_t)kind,
					       .segment = queue->segment,
					       .sequence = queue->sequence++ };
	return block;
}

struct opa_error *block_queue_submit(struct block_queue *queue, enum block_kind kind)
{
	if (!queue->in_background)
		return block_queue_submit_last(queue, kind);
	struct queued_block *block = number_block(queue, kind);
	task_start(&block->task, pack, block);
	return advance(queue);
}

struct opa_error *block_queue_drain(struct block_queue *queue)
{
	for (size_t i = 0; i < ARRAY_SIZE(queue->blocks); i++)
		TRY(advance(queue));
	return NULL;
}

struct opa_error *block_queue_copy(struct block_queue *queue, const struct raw_block *copied)
{
	struct block_prefix prefix = copied->prefix;
	prefix.segment = queue->segment;
	prefix.sequence = queue->sequence++;
	char_vector *stored = &block_queue_current(queue)->packer.stored;
	TRY(vector_resize(stored, BLOCK_PREFIX_SIZE));
	block_prefix_encode(&prefix, stored->items);
	TRY(vector_append(stored, copied->frame.data, copied->frame.size));
	return block_queue_drain(queue);
}

struct opa_error *block_queue_submit_last(struct block_queue *queue, enum block_kind kind)
{
	TRY(pack(number_block(queue, kind)));
	return block_queue_drain(queue);
}
