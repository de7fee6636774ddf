#include "common/notices.h"

#include "common/path.h"

/** Comparing with every warning would be quadratic, where each of many files gets one. */
enum {
	RECENT = 256
};

void notices_clear_warnings(struct notices *notices)
{
	while (notices->warnings.count)
		free(notices->warnings.items[--notices->warnings.count]);
}

void notices_deinit(struct notices *notices)
{
	notices_clear_warnings(notices);
	free(notices->warnings.items);
	free(notices->caveats.items);
	arena_deinit(&notices->caveat_texts);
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

struct opa_error *notices_pass_on(const struct notices *from, struct notices *to)
{
	to->damaged |= from->damaged;
	for (size_t i = 0; i < from->warnings.count; i++)
		TRY(notices_warn(to, "%s", from->warnings.items[i]));
	return NULL;
}

static struct opa_error *keep_text(struct notices *notices, const char **text)
{
	struct opa_bytes kept;
	TRY(arena_copy(&notices->caveat_texts, bytes_of(*text), &kept));
	*text = kept.data;
	return NULL;
}

struct opa_error *notices_caveat(struct notices *notices, struct caveat caveat, const char *format,
				 ...)
{
	AUTO_FREE char *cause = NULL;
	va_list arguments;
	va_start(arguments, format);
	struct opa_error *error = path_format(&cause, format, arguments);
	va_end(arguments);
	TRY(error);
	caveat.cause = cause;
	const char **texts[] = { &caveat.kind, &caveat.cause, &caveat.cure, &caveat.unit }, *line;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		TRY(keep_text(notices, texts[i]));
	TRY(vector_push(&notices->caveats, caveat));
	TRY(caveat_format(&notices->caveat_texts, &caveat, &line));
	return notices_warn(notices, "%s", line);
}
