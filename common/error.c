#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

static const struct opa_error no_memory = {
	.kind = OPA_ERROR_NO_MEMORY,
	.message = "out of memory",
};

struct opa_error *error_shared_no_memory(void)
{
	return (struct opa_error *)&no_memory;
}

void opa_error_destroy(struct opa_error *error)
{
	if (error != &no_memory)
		free(error);
}

__attribute__((format(printf, 4, 0))) static struct opa_error *
compose(enum opa_error_kind kind, int errnum, const char *cause, const char *format,
	va_list arguments)
{
	char *text;
	if (vasprintf(&text, format, arguments) < 0)
		return error_no_memory();

	size_t size = strlen(text) + (cause ? strlen(cause) + 2 : 0) + 1;
	struct opa_error *error = malloc(sizeof(*error) + size);
	if (error) {
		char *message = (char *)(error + 1);
		snprintf(message, size, "%s%s%s", text, cause ? ": " : "", cause ?: "");
		*error = (struct opa_error){ .kind = kind, .errnum = errnum, .message = message };
	}
	free(text);
	return error ?: error_no_memory();
}

struct opa_error *error_format(enum opa_error_kind kind, int errnum, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct opa_error *error =
		compose(kind, errnum, errnum ? strerror(errnum) : NULL, format, arguments);
	va_end(arguments);
	return error;
}

struct opa_error *error_format_prefix(struct opa_error *cause, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct opa_error *error =
		compose(cause->kind, cause->errnum, cause->message, format, arguments);
	va_end(arguments);
	opa_error_destroy(cause);
	return error;
}
