#include "common/json.h"

#include "common/text.h"

#include <math.h>

static void break_line(const struct json *json)
{
	if (json->indents)
		fprintf(json->out, "\n%*s", 2 * (int)json->depth, "");
}

static void begin_value(struct json *json)
{
	if (!json->after_key && json->depth) {
		if (json->has_values)
			fputc(',', json->out);
		break_line(json);
	}
	json->after_key = false;
	json->has_values = true;
}

void json_open(struct json *json, char bracket)
{
	begin_value(json);
	fputc(bracket, json->out);
	json->depth++;
	json->has_values = false;
}

void json_close(struct json *json, char bracket)
{
	json->depth--;
	if (json->has_values)
		break_line(json);
	fputc(bracket, json->out);
	json->has_values = true;
	if (!json->depth)
		break_line(json);
}

struct json *json_key(struct json *json, const char *key)
{
	json_string(json, key);
	fputs(json->indents ? ": " : ":", json->out);
	json->after_key = true;
	return json;
}

void json_bytes(struct json *json, struct opa_bytes value)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	const char *text = "";
	if (!json->error)
		json->error = text_escape(&arena, value, "", &text);
	begin_value(json);
	fputc('"', json->out);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fprintf(json->out, "\\%c", *text);
		else if (strchr("<>&", *text))
			fprintf(json->out, "\\u%04x", *text);
		else
			fputc(*text, json->out);
	}
	fputc('"', json->out);
}

void json_string(struct json *json, const char *value)
{
	json_bytes(json, bytes_of(value));
}

static void put_literal(struct json *json, const char *literal)
{
	begin_value(json);
	fputs(literal, json->out);
}

void json_number(struct json *json, int64_t value)
{
	put_literal(json, text_decimal(&(struct number_text){ 0 }, value));
}

void json_decimal(struct json *json, double value)
{
	char text[32];
	snprintf(text, sizeof(text), "%.6g", value);
	put_literal(json, isfinite(value) ? text : "null");
}

void json_fixed_point(struct json *json, int64_t value, unsigned places)
{
	for (; places && value % 10 == 0; places--)
		value /= 10;
	struct number_text room;
	const char *digits = text_decimal(&room, value) + (value < 0);
	size_t count = strlen(digits), whole = count > places ? count - places : 0;
	put_literal(json, value < 0 ? "-" : "");
	fwrite(whole ? digits : "0", 1, whole ?: 1, json->out);
	if (!places)
		return;
	fputc('.', json->out);
	for (; count < places; count++)
		fputc('0', json->out);
	fputs(digits + whole, json->out);
}

void json_flag(struct json *json, bool value)
{
	put_literal(json, value ? "true" : "false");
}

void json_null(struct json *json)
{
	put_literal(json, "null");
}
