/* Parsing operands into a selection. */
#include "common/calendar.h"
#include "common/cursor.h"
#include "input/chosen_times.h"
#include "input/selection.h"

#include <elf.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>

/** Far beyond any recording, and its nanoseconds fit in 63 bits. */
#define MOST_SECONDS 9e9

static const char *const prefixes[SELECTION_TAG_COUNT] = {
	[TAG_ARCHIVE] = "archive:",
	[TAG_SESSION] = "session:",
	[TAG_SESSION_EXCLUDE] = "session-exclude:",
	[TAG_IMAGE] = "image:",
	[TAG_LIB_IMAGE] = "lib-image:",
	[TAG_IMAGE_EXCLUDE] = "image-exclude:",
	[TAG_EVENT] = "event:",
	[TAG_COUNT] = "count:",
	[TAG_UNIT_MASK] = "unit-mask:",
	[TAG_TGID] = "tgid:",
	[TAG_TID] = "tid:",
	[TAG_CPU] = "cpu:",
	[TAG_LABEL] = "label:",
	[TAG_TIME] = "time:",
	[TAG_SINCE] = "since:",
	[TAG_UNTIL] = "until:",
	[TAG_HOST] = "host:",
	[TAG_PROCESS] = "process:",
	[TAG_THREAD] = "thread:",
	[TAG_STACK] = "stack:",
	[TAG_STACK_EXCLUDE] = "stack-exclude:",
};

void selection_deinit(struct selection *selection)
{
	for (enum selection_tag tag = 0; tag < SELECTION_TAG_COUNT; tag++)
		free(selection->tags[tag].items);
	arena_deinit(&selection->arena);
	free(selection->paths.items);
	sample_facts_deinit(&selection->facts);
}

static struct opa_error *copy_string(struct arena *arena, struct opa_bytes bytes, const char **ret)
{
	TRY(arena_copy(arena, bytes, &bytes));
	*ret = bytes.data;
	return NULL;
}

static struct opa_error *parse_seconds(const char *text, uint64_t *nanoseconds)
{
	double seconds;
	TRY(option_decimal(text, 0, MOST_SECONDS, &seconds));
	*nanoseconds = (uint64_t)llround(seconds * (double)NANOSECONDS_PER_SECOND);
	return NULL;
}

static struct opa_error *parse_time_range(struct arena *arena, struct selection_value *value)
{
	const char *dash = strchr(value->text, '-'), *start;
	if (!dash)
		return error_new(OPA_ERROR_USAGE, "give a range of seconds, as in time:1.5-3");
	TRY(copy_string(arena, bytes_at(value->text, (size_t)(dash - value->text)), &start));
	uint64_t end = UINT64_MAX;
	value->least = 0;
	if (*start)
		TRY(parse_seconds(start, &value->least));
	if (dash[1])
		TRY(parse_seconds(dash + 1, &end));
	value->most = end - 1;
	return end > value->least ? NULL
				  : error_new(OPA_ERROR_USAGE, "the end must be after the start");
}

/** A file stands for its image under any name, and a deleted one for the path that it had. */
static struct opa_error *identify_image(struct arena *arena, struct selection_value *value)
{
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	TRY(elf_file_open(value->text, &file));
	if (file)
		TRY(arena_copy(arena, file->build_id, &value->build_id));
	AUTO_FREE char *real = realpath(value->text, NULL);
	if (real)
		return copy_string(arena, bytes_of(real), &value->second);

	struct opa_bytes name = bytes_base_name(bytes_of(value->text)), path;
	TRY(arena_copy(arena, bytes_at(value->text, (size_t)(name.data - value->text)), &path));
	AUTO_FREE char *folder = realpath(path.data, NULL);
	if (folder) {
		TRY(arena_format(arena, &path, "%s/%s", folder, name.data));
		value->second = path.data;
	}
	return NULL;
}

static struct opa_error *parse_value(struct arena *arena, enum selection_tag tag,
				     struct selection_value *value)
{
	if (tag == TAG_TIME)
		return parse_time_range(arena, value);
	if (tag == TAG_SINCE || tag == TAG_UNTIL)
		return date_parse(value->text, &value->date);
	if (tag == TAG_LABEL) {
		const char *equals = strchr(value->text, '=');
		value->second = equals ? equals + 1 : "*";
		return copy_string(arena, bytes_at(value->text, strcspn(value->text, "=")),
				   &value->text);
	}
	if (tag >= TAG_COUNT && tag <= TAG_CPU && strcmp(value->text, "all") != 0) {
		TRY(option_number(bytes_of(value->text), 0, UINT64_MAX, &value->least));
		value->most = value->least;
	}
	return tag >= TAG_ANY_IMAGE && tag <= TAG_IMAGE_EXCLUDE ? identify_image(arena, value)
								: NULL;
}

static bool is_split_at_commas(enum selection_tag tag, const char *text)
{
	switch (tag) {
	case TAG_INPUT:
	case TAG_ARCHIVE:
	case TAG_SINCE:
	case TAG_UNTIL:
	case TAG_STACK:
	case TAG_STACK_EXCLUDE:
		return false;
	default:
		return tag != TAG_ANY_IMAGE || access(text, F_OK) != 0;
	}
}

static struct opa_error *add_values(struct selection *selection, enum selection_tag tag,
				    const char *text)
{
	// Not copied, since the search for files keeps an archive's path after the selection ends.
	if (tag == TAG_ARCHIVE && *text)
		return vector_push(&selection->tags[tag], (struct selection_value){ .text = text });
	bool is_list = is_split_at_commas(tag, text);
	struct cursor list = cursor_over(bytes_of(text), false);
	do {
		struct selection_value value = { .most = UINT64_MAX };
		TRY(copy_string(&selection->arena, cursor_until(&list, is_list ? ',' : '\0'),
				&value.text));
		if (!*value.text)
			return error_new(OPA_ERROR_USAGE, "a value is missing");
		TRY(parse_value(&selection->arena, tag, &value));
		TRY(vector_push(&selection->tags[tag], value));
	} while (list.left);
	return NULL;
}

/** An image's file may be long gone, so a name that leads nowhere is taken for one. */
static bool names_an_image(const char *operand)
{
	struct stat status;
	if (stat(operand, &status) != 0)
		return errno == ENOENT && strcmp(operand, "-") != 0 &&
		       !bytes_end_with(bytes_of(operand), ".opa");
	// Looking into a pipe would take its first bytes.
	AUTO_CLOSE int fd = S_ISREG(status.st_mode) ? open(operand, O_RDONLY | O_CLOEXEC) : -1;
	char magic[SELFMAG];
	return fd >= 0 && pread(fd, magic, SELFMAG, 0) == SELFMAG &&
	       memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/** TAG_INPUT if there is no prefix. */
static enum selection_tag tag_by_prefix(const char *operand)
{
	for (enum selection_tag tag = 0; tag < SELECTION_TAG_COUNT; tag++)
		if (prefixes[tag] && bytes_start_with(bytes_of(operand), prefixes[tag]))
			return tag;
	return TAG_INPUT;
}

bool selection_is_filter(const char *operand)
{
	return tag_by_prefix(operand) > TAG_ANY_IMAGE;
}

static enum selection_tag tag_of(const char *operand)
{
	enum selection_tag tag = tag_by_prefix(operand);
	return tag == TAG_INPUT && names_an_image(operand) ? TAG_ANY_IMAGE : tag;
}

struct opa_error *selection_parse(struct selection *selection, struct operands operands)
{
	bool given[SELECTION_TAG_COUNT] = { [TAG_ANY_IMAGE] = true, [TAG_LABEL] = true };
	for (size_t i = 0; i < operands.count; i++) {
		const char *operand = operands.items[i];
		if (strcmp(operand, "{") == 0 || strcmp(operand, "}") == 0)
			return error_new(OPA_ERROR_USAGE, "braces come last and in two pairs, as in"
							  " 'opreport -l { old.opa } { new.opa }'");
		enum selection_tag tag = tag_of(operand);
		if (!given[tag])
			selection->tags[tag].count = 0;
		given[tag] = true;
		struct opa_error *error =
			add_values(selection, tag, operand + bytes_of(prefixes[tag]).size);
		if (error)
			return error_prefix(error, "'%s'", operand);
	}
	int64_t first, last;
	selection_dates(selection, &first, &last);
	return first <= last ? NULL : error_new(OPA_ERROR_USAGE, "until: must be after since:");
}
