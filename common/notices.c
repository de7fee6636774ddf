#include "common/notices.h"

#include <stdarg.h>
#include <stdio.h>

/** Comparing with every warning would be quadratic, where each of many files gets one. */
enum {
	RECENT = 256
};

void notices_deinit(struct notices *notices)
{
	for (size_t i = 0; i < notices->warnings.count; i++)
		free(notices->warnings.items[i]);
	free(notices->warnings.items);
	*notices = (struct notices){ 0 };
}

struct opa_error *notices_warn(struct notices *notices, const char *format, ...)
{
	TRY(vector_reserve(&notices->warnings, notices->warnings.count + 1));
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int size = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (size < 0)
		return error_no_memory();

	size_t count = notices->warnings.count;
	for (size_t i = count > RECENT ? count - RECENT : 0; i < count; i++) {
		if (strcmp(notices->warnings.items[i], text) == 0) {
			free(text);
			return NULL;
		}
	}
	return vector_push(&notices->warnings, text);
}
