#include "convert/info/outline.h"

#include "common/text.h"

static void keep_first_error(struct outline *outline, struct opa_error *error)
{
	if (outline->error)
		opa_error_destroy(error);
	else
		outline->error = error;
}

static void print_quoted(struct outline *outline, struct opa_bytes bytes)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	const char *text = "";
	keep_first_error(outline, text_escape(&arena, bytes, "", &text));
	fputc('"', outline->out);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', outline->out);
		fputc(*text, outline->out);
	}
	fputc('"', outline->out);
}

static void begin_member(struct outline *outline, struct opa_bytes key)
{
	FILE *out = outline->out;
	if (!outline->json) {
		fprintf(out, "%*s", 2 * ((int)outline->depth - 1),
			outline->starts_item ? "- " : "");
		outline->starts_item = false;
		text_print(out, key);
		fputc(':', out);
		return;
	}
	if (outline->depth)
		fprintf(out, "%s\n%*s", outline->has_members ? "," : "", 2 * (int)outline->depth,
			"");
	outline->has_members = true;
	if (outline->depth && !(outline->lists >> outline->depth & 1)) {
		print_quoted(outline, key);
		fputs(": ", out);
	}
}

void outline_open(struct outline *outline, const char *key, bool is_list)
{
	if (outline->json || key) {
		begin_member(outline, bytes_of(key));
		fputc(!outline->json ? '\n' : is_list ? '[' : '{', outline->out);
	}
	outline->starts_item = !key && outline->depth;
	outline->has_members = false;
	outline->depth++;
	outline->lists |= (uint32_t)is_list << outline->depth;
}

void outline_close(struct outline *outline)
{
	bool is_list = outline->lists >> outline->depth & 1;
	outline->lists &= ~(UINT32_C(1) << outline->depth);
	outline->depth--;
	if (outline->json && outline->has_members)
		fprintf(outline->out, "\n%*s", 2 * (int)outline->depth, "");
	if (outline->json)
		fprintf(outline->out, "%c%s", is_list ? ']' : '}', outline->depth ? "" : "\n");
	outline->has_members = true;
}

/** Writes a value that needs no quotes. */
static void put_literal(struct outline *outline, struct opa_bytes key, const char *literal)
{
	begin_member(outline, key);
	fprintf(outline->out, outline->json ? "%s" : " %s\n", literal);
}

void outline_pair(struct outline *outline, struct opa_bytes key, struct opa_bytes value)
{
	if (!value.size) {
		if (outline->json)
			put_literal(outline, key, "null");
		return;
	}
	begin_member(outline, key);
	if (outline->json) {
		print_quoted(outline, value);
		return;
	}
	fputc(' ', outline->out);
	text_print(outline->out, value);
	fputc('\n', outline->out);
}

void outline_string(struct outline *outline, const char *key, const char *value)
{
	outline_pair(outline, bytes_of(key), bytes_of(value));
}

void outline_hex(struct outline *outline, const char *key, struct opa_bytes value)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	const char *hex = NULL;
	keep_first_error(outline, text_hex(&arena, value, &hex));
	outline_string(outline, key, hex);
}

void outline_number(struct outline *outline, const char *key, int64_t value)
{
	put_literal(outline, bytes_of(key), text_decimal(&(struct number_text){ 0 }, value));
}

void outline_known_number(struct outline *outline, const char *key, int64_t value)
{
	if (value)
		outline_number(outline, key, value);
	else
		outline_string(outline, key, NULL);
}

void outline_flag(struct outline *outline, const char *key, bool value)
{
	put_literal(outline, bytes_of(key), value ? "true" : "false");
}
