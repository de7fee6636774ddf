#include "common/whole_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

struct opa_error *whole_input(struct input *input, uint64_t limit, struct opa_bytes *ret)
{
	struct stat status;
	if (fstat(input->fd, &status) != 0 || (uint64_t)status.st_size <= limit) {
		TRY(input_peek(input, (size_t)MIN(limit + 1, SIZE_MAX), ret));
		if (ret->size <= limit)
			return NULL;
	}
	return error_new(OPA_ERROR_LIMIT, "%s is longer than the limit of %" PRIu64 " MiB",
			 input->name, limit >> 20);
}

struct opa_error *whole_file(const char *path, uint64_t limit, char_vector *ret)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || fcntl(fd, F_SETFL, 0) != 0)
		return error_system("cannot open %s", path);
	AUTO(input_deinit) struct input input = input_from(fd, path);
	TRY(whole_input(&input, limit, &(struct opa_bytes){ 0 }));
	free(ret->items);
	*ret = input.buffer;
	input.buffer.items = NULL;
	return NULL;
}
