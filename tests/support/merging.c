#include "merge/merge.h"
#include "tests/support/support.h"

char_vector written_by(struct rewrite *rewrite)
{
	int fd = file_holding(bytes_of(""));
	AUTO(output_guard) struct output *output = NULL;
	OK(ALLOCATE(output, 1));
	*output = (struct output){ .stream = fdopen(dup(fd), "w"), .name = "test" };
	// The highest level would take most of a test's time.
	rewrite->is_thorough = false;
	OK(rewrite_write(rewrite, output));
	return content_of(fd);
}

struct opa_error *merge_inputs(const struct inputs *inputs, unsigned keep, bool skip_duplicates,
			       char_vector *ret)
{
	AUTO(notices_deinit) struct notices notices = { 0 };
	struct merge_options options = { .keep = keep,
					 .threads = 1 + (unsigned)inputs->paths.count % 3 };
	AUTO(merge_deinit) struct merge merge = { 0 };
	OK(merge_init(&merge, &options, inputs, &notices));
	struct opa_error *error =
		skip_duplicates ? input_reader_skip_duplicates(merge.reader) : NULL;
	error = error ?: merge_sum(&merge);
	file_search_deinit(&options.search);
	TRY(error);
	*ret = written_by(&merge.result);
	return NULL;
}
