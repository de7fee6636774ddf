#include "common/input.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
	READ_SIZE = 128 * 1024
};

void input_deinit(struct input *input)
{
	free(input->buffer.items);
	input->buffer = (char_vector){ 0 };
}

static struct opa_error *read_file(const struct input *input, char_vector *buffer)
{
	ssize_t size = RETRY(read(input->fd, buffer->items + buffer->count, READ_SIZE));
	if (size < 0)
		return error_system("cannot read %s", input->name);
	buffer->count += (size_t)size;
	return NULL;
}

static struct opa_error *read_into(struct input *input, char_vector *buffer)
{
	size_t before = buffer->count;
	TRY(vector_reserve(buffer, buffer->count + READ_SIZE));
	TRY(input->decoder.read ? input->decoder.read(input->decoder.context, buffer)
				: read_file(input, buffer));
	input->ended = buffer->count == before;
	return NULL;
}

static struct opa_error *read_more(struct input *input)
{
	char_vector *buffer = &input->buffer;
	// Waiting until half is spent keeps the cost of moving linear, whatever the look-ahead.
	if (input->consumed && input->consumed >= buffer->count / 2) {
		buffer->count -= input->consumed;
		memmove(buffer->items, buffer->items + input->consumed, buffer->count);
		input->consumed = 0;
	}
	return read_into(input, buffer);
}

struct opa_error *input_move(struct input *input, char_vector *to, bool *ret)
{
	size_t before = to->count;
	struct opa_bytes buffered = input_buffered(input);
	if (buffered.size)
		TRY(vector_append(to, buffered.data, buffered.size));
	else if (!input->ended)
		TRY(read_into(input, to));
	input->consumed += buffered.size;
	input->offset += to->count - before;
	*ret = to->count > before;
	return NULL;
}

struct opa_error *input_peek(struct input *input, size_t wanted, struct opa_bytes *ret)
{
	while (input->buffer.count - input->consumed < (wanted ?: 1) && !input->ended)
		TRY(read_more(input));
	*ret = input_buffered(input);
	return NULL;
}

struct opa_error *input_line(struct input *input, size_t limit, struct opa_bytes *ret)
{
	for (size_t searched = 0;;) {
		struct opa_bytes ahead;
		TRY(input_peek(input, searched + 1, &ahead));
		const char *newline =
			memchr(ahead.data + searched, input->lines_end_in_returns ? '\r' : '\n',
			       ahead.size - searched);
		size_t size = newline ? (size_t)(newline - ahead.data) : ahead.size;
		if (size > limit)
			return error_new(OPA_ERROR_LIMIT, "%s has a line of more than %zu bytes",
					 input->name, limit);
		if (newline || ahead.size == searched) {
			bool is_whole = newline || (size && !input->fault);
			*ret = is_whole ? bytes_at(ahead.data, size) : (struct opa_bytes){ 0 };
			input_consume(input, size + (newline != NULL));
			return NULL;
		}
		searched = ahead.size;
	}
}

struct opa_error *read_whole_file(const char *path, char_vector *ret)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_system("cannot open %s", path);
	AUTO(input_deinit) struct input input = input_from(fd, path);
	struct opa_bytes content;
	TRY(input_peek(&input, SIZE_MAX, &content));

	// The read that found the end left room for this.
	input.buffer.items[content.size] = '\0';
	free(ret->items);
	*ret = input.buffer;
	input.buffer.items = NULL;
	return NULL;
}

struct opa_error *read_optional_file(const char *path, char_vector *ret)
{
	AUTO_ERROR struct opa_error *error = read_whole_file(path, ret);
	if (!error || error->kind != OPA_ERROR_SYSTEM)
		return TAKE(error);
	TRY(vector_reserve(ret, 1));
	ret->items[0] = '\0';
	ret->count = 0;
	return NULL;
}

bool file_is_regular(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

bool file_has_no_name(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && !status.st_nlink;
}

bool file_has_writer(int fd)
{
	if (!file_is_regular(fd))
		return false;
	if (flock(fd, LOCK_SH | LOCK_NB) != 0)
		return errno == EWOULDBLOCK;
	flock(fd, LOCK_UN);
	return false;
}
