#include "convert/info/outline.h"

#include "common/text.h"
#include "format/model.h"

#include <time.h>

static bool is_in_list(const struct outline *outline)
{
	return outline->lists >> outline->depth & 1;
}

/** Starts a line of text, or a value in JSON. */
static void begin_member(struct outline *outline, const char *key)
{
	if (outline->is_json) {
		if (outline->depth && !is_in_list(outline))
			json_key(&outline->json, key);
		return;
	}
	FILE *out = outline->json.out;
	fprintf(out, "%*s", 2 * ((int)outline->depth - 1), outline->starts_item ? "- " : "");
	outline->starts_item = false;
	text_print(out, bytes_of(key));
	fputc(':', out);
}

void outline_open(struct outline *outline, const char *key, bool is_list)
{
	if (outline->is_json || key)
		begin_member(outline, key);
	if (outline->is_json)
		json_open(&outline->json, is_list ? '[' : '{');
	else if (key)
		fputc('\n', outline->json.out);
	outline->starts_item = !key && outline->depth;
	outline->depth++;
	outline->lists |= (uint32_t)is_list << outline->depth;
}

void outline_close(struct outline *outline)
{
	if (outline->is_json)
		json_close(&outline->json, is_in_list(outline) ? ']' : '}');
	outline->lists &= ~(UINT32_C(1) << outline->depth);
	outline->depth--;
}

static void put_line(struct outline *outline, const char *key, struct opa_bytes value)
{
	if (!value.size)
		return;
	begin_member(outline, key);
	fputc(' ', outline->json.out);
	text_print(outline->json.out, value);
	fputc('\n', outline->json.out);
}

void outline_bytes(struct outline *outline, const char *key, struct opa_bytes value)
{
	if (!outline->is_json)
		put_line(outline, key, value);
	else if (value.size)
		json_bytes(json_key(&outline->json, key), value);
	else
		json_null(json_key(&outline->json, key));
}

void outline_string(struct outline *outline, const char *key, const char *value)
{
	outline_bytes(outline, key, bytes_of(value));
}

void outline_hex(struct outline *outline, const char *key, struct opa_bytes value)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	const char *hex = NULL;
	if (!outline->json.error)
		outline->json.error = text_hex(&arena, value, &hex);
	outline_string(outline, key, hex);
}

void outline_number(struct outline *outline, const char *key, int64_t value)
{
	if (outline->is_json)
		json_number(json_key(&outline->json, key), value);
	else
		outline_string(outline, key, text_decimal(&(struct number_text){ 0 }, value));
}

void outline_known_number(struct outline *outline, const char *key, int64_t value)
{
	if (value)
		outline_number(outline, key, value);
	else
		outline_string(outline, key, NULL);
}

void outline_date(struct outline *outline, const char *key, int64_t nanoseconds)
{
	char date[64] = "";
	time_t seconds = (time_t)(nanoseconds / NANOSECONDS_PER_SECOND);
	struct tm parts;
	if (nanoseconds && gmtime_r(&seconds, &parts))
		strftime(date, sizeof(date), "%FT%TZ", &parts);
	outline_string(outline, key, date);
}

void outline_flag(struct outline *outline, const char *key, bool value)
{
	if (outline->is_json)
		json_flag(json_key(&outline->json, key), value);
	else
		outline_string(outline, key, value ? "true" : "false");
}
