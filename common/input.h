/* Reading a file or a pipe from front to back, with as much look-ahead as the caller asks for. */
#ifndef COMMON_INPUT_H
#define COMMON_INPUT_H

#include "common/bytes.h"
#include "common/vector.h"

/** What makes an input's bytes, where they are not those of its file. */
struct input_decoder {
	/** Appends some bytes, or none at the end. */
	struct opa_error *(*read)(void *context, char_vector *buffer);
	void *context;
};

struct input {
	int fd;		  ///< Borrowed.
	const char *name; ///< Borrowed; for messages.
	uint64_t offset;  ///< Of the next byte, counted from where reading began.
	char_vector buffer;
	size_t consumed;
	bool ended;
	bool lines_end_in_returns;    ///< And not in newlines.
	struct input_decoder decoder; ///< Optional. The descriptor is then not to be read or moved.
	const char *fault; ///< The damage that the decoder met, which ended the input; or NULL.
};

static inline struct input input_from(int fd, const char *name)
{
	return (struct input){ .fd = fd, .name = name };
}

void input_deinit(struct input *input);

/**
 * Shows the next bytes without consuming them: at least @p wanted, unless the input ends first,
 * and perhaps more. They stay valid until the next peek. Memory follows the bytes that really
 * arrive, so @p wanted may come from the input.
 */
struct opa_error *input_peek(struct input *input, size_t wanted, struct opa_bytes *ret);

/** The bytes that have been read already, and not consumed. Earlier ones stay valid. */
static inline struct opa_bytes input_buffered(const struct input *input)
{
	return bytes_at(input->buffer.items + input->consumed,
			input->buffer.count - input->consumed);
}

/** Consumes bytes that the last peek showed. */
static inline void input_consume(struct input *input, size_t size)
{
	input->consumed += size;
	input->offset += size;
}

/** Consumes some bytes and appends them to @p to, mostly with no copy. Gives false at the end. */
struct opa_error *input_move(struct input *input, char_vector *to, bool *ret);

/**
 * Takes the next line, without its newline; ret->data is NULL at the end of the input.
 * A line of more than @p limit bytes is an error. One that a fault has cut short is left out.
 */
struct opa_error *input_line(struct input *input, size_t limit, struct opa_bytes *ret);

/** Replaces the contents of @p ret with those of a file, which a NUL follows. */
struct opa_error *read_whole_file(const char *path, char_vector *ret);

/** Like read_whole_file(), but a file that cannot be read counts as empty. For /proc and /sys. */
struct opa_error *read_optional_file(const char *path, char_vector *ret);

bool file_is_regular(int fd);

/** Whether the file has been removed or replaced, or never had a name. */
bool file_has_no_name(int fd);

/** Whether some other open file holds an exclusive lock, as a running recording does. */
bool file_has_writer(int fd);

static inline struct opa_bytes bytes_in(const char_vector *vector)
{
	return bytes_at(vector->items, vector->count);
}

#endif
