#include "import/oprofile/classic.h"

#include "common/output.h"
#include "import/oprofile/sample_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

static void trace_fields(FILE *out, struct sample_file file)
{
	for (enum sample_field field = 0; field < HEADER_FIELD_COUNT; field++)
		fprintf(out, "%s: %#" PRIx64 " (%u bytes at offset %u)\n", abi_field_name(field),
			file.header[field], file.abi.fields[field].size,
			file.abi.fields[field].offset);
	for (struct sample_node node; sample_file_next(&file, &node);)
		fprintf(out, "node: key %#" PRIx64 ", count %" PRIu32 "\n", node.key, node.count);
}

static bool same_abi(const struct abi *a, const struct abi *b)
{
	return bytes_equal(bytes_at(a, sizeof(*a)), bytes_at(b, sizeof(*b)));
}

static struct opa_error *read_input(const struct classic_import *request, char_vector *content,
				    struct notices *notices, struct sample_file *ret)
{
	struct abi abi;
	if (request->abi)
		TRY(abi_read(request->abi, &abi));
	TRY(sample_file_read(request->input, request->abi ? &abi : NULL, content, ret));
	if (request->abi && !same_abi(&abi, &ret->abi))
		TRY(notices_warn(notices, "%s does not describe %s, whose layout was inferred",
				 request->abi, request->input));
	return sample_file_check(ret, request->input, notices);
}

static bool is_jit_object(const char *path)
{
	return bytes_end_with(bytes_of(path), ".jo");
}

bool oprofile_is_convertible(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return strcmp(path, "-") != 0;
	if (!S_ISREG(status.st_mode))
		return false;
	char start[sizeof(SAMPLE_FILE_MAGIC) - 1];
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 || read(fd, start, sizeof(start)) != sizeof(start) || is_jit_object(path) ||
	       bytes_are(bytes_at(start, sizeof(start)), SAMPLE_FILE_MAGIC);
}

struct opa_error *oprofile_convert_file(const struct classic_import *request,
					struct notices *notices)
{
	if (is_jit_object(request->input))
		return notices_warn(notices, "%s was skipped: it needs no conversion, so copy it",
				    request->input);
	AUTO_FREE char_vector content = { 0 };
	struct sample_file file;
	TRY(read_input(request, &content, notices, &file));
	struct abi native = abi_native((uint32_t)file.header[HEADER_VERSION]);
	if (!request->force && same_abi(&file.abi, &native))
		return error_new(
			OPA_ERROR_USAGE,
			"%s has this machine's ABI already; use it as it is, or give --force",
			request->input);
	if (request->trace)
		trace_fields(request->trace, file);

	TRY(output_check_not_input(request->output, request->input));
	if (request->abi)
		TRY(output_check_not_input(request->output, request->abi));
	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create(request->output, 0666, &output));
	TRY(output_check_not_terminal(output));
	TRY(sample_file_write_native(&file, output->stream));
	return output_finish(output);
}
