#include "input/search_options.h"

#include "common/cursor.h"

enum {
	OPTION_KALLSYMS = OPTION_LONG_ONLY,
	OPTION_EXECUTABLE,
};

const struct option_spec search_options[] = {
	{ 'R', "root", "DIR", "where the recording machine's files are" },
	{ 'p', "image-path", "DIR,...", "folders to search for binaries and modules" },
	{ OPTION_KALLSYMS, "kallsyms", "FILE", "a copy of the recording kernel's /proc/kallsyms" },
	{ OPTION_EXECUTABLE, "executable", "FILE", "the program that was profiled" },
	{ 0 },
};

struct opa_error *search_take_option(void *settings, int id, const char *value)
{
	struct file_search *search = settings;
	if (id == 'p') {
		for (struct cursor list = cursor_over(bytes_of(value), false); list.left;)
			TRY(vector_push(&search->image_paths, cursor_until(&list, ',')));
		return NULL;
	}
	if (access(value, F_OK) != 0)
		return error_system("cannot use %s", value);
	*(id == 'R'		  ? &search->root
	  : id == OPTION_KALLSYMS ? &search->kallsyms
				  : &search->executable) = value;
	return NULL;
}
