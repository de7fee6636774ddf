#include "format/read_ahead.h"

#include <sys/param.h>

enum {
	/** A smaller block does not repay a thread. */
	LEAST_SIZE = 16 << 10,
	/** Of a block, and of the way to it. This bounds the memory. */
	MOST_SIZE = 2 << 20,
};

void read_ahead_deinit(struct read_ahead *ahead)
{
	for (size_t i = 0; i < ARRAY_SIZE(ahead->decodings); i++) {
		task_deinit(&ahead->decodings[i].task);
		block_decoder_deinit(&ahead->decodings[i].decoder);
		free(ahead->decodings[i].frame.items);
	}
}

static struct opa_error *decode(void *context)
{
	struct decoding *decoding = context;
	return block_decode(&decoding->decoder, &decoding->prefix, bytes_in(&decoding->frame),
			    decoding->flags);
}

static bool is_worth_a_thread(const struct scanner *scanner, const struct block_prefix *prefix)
{
	return block_kind_is_known(prefix->kind) && !scanner_skips(scanner, prefix->kind) &&
	       prefix->inflated_size >= LEAST_SIZE && prefix->inflated_size <= MOST_SIZE;
}

/** Gives @p decoding the next block that is worth it, if there is one nearby. */
static struct opa_error *start_next(struct read_ahead *ahead, const struct scanner *scanner,
				    struct decoding *decoding)
{
	struct input *input = scanner->input;
	struct block_prefix *prefix = &decoding->prefix;
	ahead->offset = MAX(ahead->offset, input->offset);
	while (!decoding->is_ahead && ahead->offset - input->offset < MOST_SIZE) {
		size_t start = (size_t)(ahead->offset - input->offset);
		size_t frame_start = start + BLOCK_PREFIX_SIZE;
		struct opa_bytes bytes;
		TRY(input_peek(input, frame_start, &bytes));
		if (bytes.size < frame_start ||
		    !block_prefix_decode(bytes_at(bytes.data + start, BLOCK_PREFIX_SIZE), prefix) ||
		    prefix->stored_size > MOST_SIZE)
			return NULL;
		TRY(input_peek(input, frame_start + prefix->stored_size, &bytes));
		if (bytes.size < frame_start + prefix->stored_size)
			return NULL;

		decoding->offset = ahead->offset;
		ahead->offset += block_size(prefix);
		if (!is_worth_a_thread(scanner, prefix))
			continue;
		decoding->frame.count = 0;
		TRY(vector_append(&decoding->frame, bytes.data + frame_start, prefix->stored_size));
		decoding->flags = scanner->flags;
		decoding->is_ahead = true;
		task_start(&decoding->task, decode, decoding);
	}
	return NULL;
}

/** The one that has the block at @p offset, or else a free one. One is always free. */
static struct decoding *find_decoding(struct read_ahead *ahead, uint64_t offset)
{
	struct decoding *free_one = ahead->decodings, *found = NULL;
	for (size_t i = ARRAY_SIZE(ahead->decodings); i-- > 0;) {
		struct decoding *decoding = &ahead->decodings[i];
		if (decoding->is_ahead && decoding->offset < offset) {
			task_deinit(&decoding->task);
			decoding->is_ahead = false;
		}
		if (!decoding->is_ahead)
			free_one = decoding;
		else if (decoding->offset == offset)
			found = decoding;
	}
	return found ?: free_one;
}

struct opa_error *read_ahead_decode(struct read_ahead *ahead, const struct scanner *scanner,
				    struct block_decoder **ret)
{
	struct decoding *current = find_decoding(ahead, scanner->offset);
	bool was_ahead = current->is_ahead;
	current->is_ahead = false;
	*ret = &current->decoder;
	if (!was_ahead)
		TRY(block_decode(*ret, &scanner->prefix, scanner->frame, scanner->flags));

	for (size_t i = 0; scanner->flags & OPA_READ_AHEAD && i < ARRAY_SIZE(ahead->decodings); i++)
		if (&ahead->decodings[i] != current)
			TRY(start_next(ahead, scanner, &ahead->decodings[i]));
	return task_finish(&current->task);
}
