#include "import/perf_script/line.h"

#include "common/sixteen_bytes.h"
#include "format/provenance.h"

enum {
	/** With the space before them. A thread's id is padded to less than either. */
	ADDRESS_WIDTH = 17,
	PERIOD_WIDTH = 10,
	/** A name of single letters, and then every field. */
	MAX_WORDS = 20,
	MAX_THREAD_NAME = 16,
	NANOSECOND_DIGITS = 9,
};

struct word {
	struct opa_bytes text;
	size_t width; ///< With the space before it.
};

/** The first words of a line. */
struct words {
	struct cursor rest;
	struct word items[MAX_WORDS];
	size_t count;
};

static struct word next_word(struct cursor *cursor)
{
	size_t before = cursor->left;
	struct opa_bytes text = cursor_field(cursor);
	return (struct word){ text, before - cursor->left };
}

/** Words are split off only as they are needed, since most of a line is often a function's name. */
static bool has_word(struct words *words, size_t place)
{
	while (words->count <= place && words->count < MAX_WORDS && words->rest.left)
		words->items[words->count++] = next_word(&words->rest);
	return place < words->count && words->items[place].text.size;
}

static struct opa_bytes slice(const char *start, const char *end)
{
	return bytes_at(start, (size_t)(end - start));
}

static const char *end_of(struct opa_bytes text)
{
	return text.data + text.size;
}

static bool remove_suffix(struct opa_bytes *text, const char *suffix)
{
	bool found = bytes_end_with(*text, suffix);
	text->size -= found ? strlen(suffix) : 0;
	return found;
}

static bool consists_of(struct opa_bytes text, const char *set)
{
	for (size_t i = 0; i < text.size; i++)
		if (!text.data[i] || !strchr(set, text.data[i]))
			return false;
	return text.size;
}

static bool is_address(struct word word)
{
	return word.width >= ADDRESS_WIDTH && word.text.size < ADDRESS_WIDTH &&
	       parse_number(word.text, 16, &(uint64_t){ 0 });
}

/** perf prints -1 for what it does not know. */
static bool parse_id(struct opa_bytes text, uint32_t *ret)
{
	uint64_t value = UINT32_MAX;
	if (!(parse_number(text, 10, &value) || bytes_are(text, "-1") || bytes_are(text, "-01")) ||
	    value > UINT32_MAX)
		return false;
	*ret = (uint32_t)value;
	return true;
}

static bool take_ids(struct opa_bytes text, struct script_heading *heading)
{
	struct cursor parts = cursor_over(text, false);
	struct opa_bytes first = cursor_until(&parts, '/');
	bool has_both = first.size < text.size;
	if (!parse_id(first, &heading->pid) ||
	    !parse_id(has_both ? cursor_rest(&parts) : first, &heading->tid))
		return false;
	heading->numbers[NUMBER_IDS] = text;
	heading->fields |= FIELD_TID | (has_both ? FIELD_PID : 0);
	return true;
}

static bool take_cpu(struct opa_bytes text, struct script_heading *heading)
{
	if (!bytes_start_with(text, "[") || !bytes_end_with(text, "]") ||
	    !parse_id(bytes_at(text.data + 1, text.size - 2), &heading->cpu))
		return false;
	heading->numbers[NUMBER_CPU] = text;
	heading->fields |= FIELD_CPU;
	return true;
}

static bool take_time(struct opa_bytes text, struct script_heading *heading)
{
	if (!bytes_end_with(text, ":"))
		return false;
	struct cursor parts = cursor_over(bytes_at(text.data, text.size - 1), false);
	uint64_t seconds, fraction, resolution = 1;
	if (!parse_number(cursor_until(&parts, '.'), 10, &seconds) ||
	    parts.left > NANOSECOND_DIGITS)
		return false;
	for (size_t digits = parts.left; digits < NANOSECOND_DIGITS; digits++)
		resolution *= 10;
	if (!parse_number(cursor_rest(&parts), 10, &fraction) ||
	    __builtin_mul_overflow(seconds, NANOSECONDS_PER_SECOND, &heading->time) ||
	    __builtin_add_overflow(heading->time, fraction * resolution, &heading->time))
		return false;
	heading->time_resolution = resolution;
	heading->numbers[NUMBER_TIME] = text;
	heading->fields |= FIELD_TIME;
	return true;
}

static bool take_period(struct opa_bytes text, struct script_heading *heading)
{
	uint64_t value;
	if (!parse_number(text, 10, &value) || value > INT64_MAX)
		return false;
	heading->numbers[NUMBER_PERIOD] = text;
	heading->period = (int64_t)value;
	heading->fields |= FIELD_PERIOD;
	return true;
}

/** Whether a word is among the fields that follow a thread's name. */
static bool is_id_or_cpu(struct opa_bytes text)
{
	struct script_heading scratch = { 0 };
	return take_ids(text, &scratch) || take_cpu(text, &scratch);
}

/** Gives the number of words that the event at @p place has, or 0 if there is none. */
static size_t take_event(struct words *words, size_t place, struct script_heading *heading)
{
	if (!has_word(words, place))
		return 0;
	// Before perf 3.7, "raw 0x1a8".
	size_t count =
		bytes_are(words->items[place].text, "raw") && has_word(words, place + 1) ? 2 : 1;
	struct opa_bytes event =
		slice(words->items[place].text.data, end_of(words->items[place + count - 1].text));
	if (!remove_suffix(&event, ":") && !bytes_start_with(event, "PERF_RECORD_"))
		return 0;
	heading->event = event;
	heading->fields |= FIELD_EVENT;
	return count;
}

/** Reads backwards from @p end, which is the place of the time, the period or the event. */
static void take_task(const struct words *words, size_t end, struct script_heading *heading)
{
	const struct word *items = words->items;
	if (end >= 2 && heading->fields & FIELD_TIME &&
	    items[end - 2].text.size == strlen("2000-01-01") &&
	    items[end - 2].text.data[strlen("2000")] == '-' &&
	    consists_of(items[end - 1].text, "0123456789:."))
		end -= 2;
	if (end >= 2 && consists_of(items[end - 1].text, "KUHGgMESp") &&
	    is_id_or_cpu(items[end - 2].text))
		end--;
	end -= end && take_cpu(items[end - 1].text, heading);
	end -= end && take_ids(items[end - 1].text, heading);
	if (end) {
		heading->name = slice(items[0].text.data, end_of(items[end - 1].text));
		heading->fields |= FIELD_NAME;
	}
}

/** Gives the place after the fields, or 0 if the line has no time. */
static size_t take_fields_around_time(struct words *words, struct script_heading *heading)
{
	size_t place = 0;
	for (; has_word(words, place); place++) {
		if (take_time(words->items[place].text, heading))
			break;
		if (place && is_address(words->items[place]))
			return 0;
	}
	if (!(heading->fields & FIELD_TIME))
		return 0;
	take_task(words, place++, heading);
	// Then it is in the text of a tracepoint, or in a function's name.
	if (heading->name.size > MAX_THREAD_NAME && !(heading->fields & (FIELD_TID | FIELD_CPU))) {
		*heading = (struct script_heading){ 0 };
		return 0;
	}
	if (has_word(words, place)) {
		struct word word = words->items[place];
		struct script_heading scratch = { 0 };
		if (word.width < ADDRESS_WIDTH || take_event(words, place + 1, &scratch))
			place += take_period(word.text, heading);
	}
	return place + take_event(words, place, heading);
}

static bool is_period_at(const struct words *words, size_t place)
{
	struct opa_bytes before = place ? words->items[place - 1].text : bytes_of("");
	if (is_id_or_cpu(before) && !consists_of(before, "-0123456789"))
		return true;
	return words->items[place].width >= PERIOD_WIDTH + (place > 0);
}

static size_t take_fields_without_time(struct words *words, struct script_heading *heading)
{
	size_t end = 0, event = SIZE_MAX;
	for (; has_word(words, end); end++) {
		// A thread's name is padded too, and may be "cc1" or "dd".
		struct word word = words->items[end];
		if (is_address(word))
			break;
		struct script_heading scratch = { 0 };
		if (!take_event(words, end, &scratch))
			continue;
		event = end;
		// A thread's name can end in a colon too, but nothing like an id comes before it.
		if (end && is_id_or_cpu(words->items[end - 1].text))
			break;
	}
	size_t after = end;
	if (event != SIZE_MAX) {
		end = event;
		after = event + take_event(words, event, heading);
	}
	end -= end && is_period_at(words, end - 1) &&
	       take_period(words->items[end - 1].text, heading);
	take_task(words, end, heading);
	return after;
}

/** Its helpers are inlined, since their calls cost more than their work. */
__attribute__((flatten)) struct script_heading script_parse_heading(struct opa_bytes line)
{
	struct script_heading heading = { 0 };
	struct words words;
	words.rest = cursor_over(line, false);
	words.count = 0;
	size_t after = take_fields_around_time(&words, &heading)
			       ?: take_fields_without_time(&words, &heading);
	heading.rest = after ? slice(end_of(words.items[after - 1].text), end_of(line)) : line;
	return heading;
}

/** On failure, @p usual is spoilt. */
static bool update_usual(struct usual_heading *usual, struct opa_bytes line)
{
	static bool (*const take[NUMBER_COUNT])(struct opa_bytes, struct script_heading *) = {
		take_ids, take_cpu, take_time, take_period
	};
	struct script_heading *heading = &usual->heading;
	if (!usual->size || line.size != usual->size || !(heading->fields & FIELD_TIME))
		return false;
	unsigned fields = heading->fields;
	heading->fields &= FIELD_NAME | FIELD_EVENT;
	for (enum heading_number i = 0; i < NUMBER_COUNT; i++) {
		struct opa_bytes number = heading->numbers[i];
		if (!number.size)
			continue;
		size_t start = (size_t)(number.data - usual->line);
		memcpy(usual->line + start, line.data + start, number.size);
		take[i](number, heading);
	}
	return heading->fields == fields && memcmp(usual->line, line.data, line.size) == 0;
}

const struct script_heading *script_parse_next_heading(struct usual_heading *usual,
						       struct opa_bytes line)
{
	if (update_usual(usual, line))
		return &usual->heading;
	usual->size = line.size <= sizeof(usual->line) ? line.size : 0;
	memcpy(usual->line, line.data, usual->size);
	usual->heading =
		script_parse_heading(usual->size ? bytes_at(usual->line, line.size) : line);
	return &usual->heading;
}

bool script_heading_is_certain(const struct script_heading *heading)
{
	unsigned fields = heading->fields;
	if (fields & FIELD_TIME)
		return true;
	return fields & FIELD_EVENT && fields & (FIELD_TID | FIELD_CPU | FIELD_PERIOD) &&
	       fields & FIELD_NAME && heading->name.size <= MAX_THREAD_NAME;
}

/** Leaves out the registers, branches and other fields that follow a frame's image. */
static struct opa_bytes up_to_image(struct opa_bytes text)
{
	const char *arrow = memmem(text.data, text.size, " => ", strlen(" => "));
	if (arrow)
		text = slice(text.data, arrow);
	if (bytes_end_with(text, ")"))
		return text;
	const char *close = memrchr(text.data, ')', text.size);
	bool has_image = close && (memmem(text.data, (size_t)(close - text.data), " (/", 3) ||
				   memmem(text.data, (size_t)(close - text.data), " ([", 3));
	return has_image ? slice(text.data, close + 1) : text;
}

struct opa_bytes script_frame_in_heading(const struct script_heading *heading)
{
	// The address of the data, and other numbers, come before the sampled one.
	const char *start = NULL;
	bool start_is_named = false;
	struct cursor rest = cursor_over(heading->rest, false);
	for (struct word word = next_word(&rest), next; word.text.size; word = next) {
		next = next_word(&rest);
		if (bytes_are(word.text, "=>"))
			break;
		if (!is_address(word))
			continue;
		bool is_named = next.text.size && !is_address(next);
		if (is_named || !start_is_named)
			start = word.text.data;
		start_is_named |= is_named;
	}
	if (start)
		return up_to_image(slice(start, end_of(heading->rest)));

	// Its padding may have been lost, in which case only the image tells it from other text.
	struct opa_bytes text = bytes_trim(heading->rest);
	struct script_frame frame;
	return script_parse_frame(text, &frame) && frame.names_image ? text : bytes_of("");
}

/** The bracket that the last one closes, or NULL. */
static const char *opening_bracket(struct opa_bytes text)
{
	size_t depth = 0;
	for (size_t i = text.size; i-- > 0;) {
		depth += text.data[i] == ')';
		if (text.data[i] == '(' && !--depth)
			return text.data + i;
	}
	return NULL;
}

static void remove_offset(struct opa_bytes *text)
{
	const char *plus = memrchr(text->data, '+', text->size);
	if (plus && bytes_start_with(slice(plus, end_of(*text)), "+0x") &&
	    parse_number(slice(plus + 1, end_of(*text)), 16, &(uint64_t){ 0 }))
		*text = slice(text->data, plus);
}

/** "read@@GLIBC_2.2.5" is "read", as it is in a recording. */
static void remove_version(struct opa_bytes *function)
{
	const char *at = memchr(function->data, '@', function->size);
	if (at && at > function->data && memchr(at, '_', (size_t)(end_of(*function) - at)) &&
	    consists_of(slice(at, end_of(*function)), "@ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789."))
		*function = slice(function->data, at);
}

/** @p text starts with the space after the address. */
static void take_image(struct opa_bytes *text, struct script_frame *frame)
{
	const char *open = bytes_end_with(*text, ")") ? opening_bracket(*text) : NULL;
	// A path's own brackets need not be balanced.
	if (bytes_end_with(*text, ")") && (!open || open[-1] != ' ')) {
		const char *space = memmem(text->data, text->size, " (/", 3);
		open = space ? space + 1 : NULL;
	}
	if (!open)
		return;
	struct opa_bytes image = slice(open + 1, end_of(*text) - 1);
	// Otherwise it is the end of a name, such as "operator new (unsigned long)".
	if (!bytes_start_with(image, "/") && !bytes_start_with(image, "[") &&
	    memchr(image.data, ' ', image.size) && !memchr(image.data, '/', image.size))
		return;
	remove_offset(&image);
	remove_suffix(&image, " (deleted)");
	frame->names_image = true;
	if (!bytes_are(image, "[unknown]") && !bytes_are(image, "unknown"))
		frame->image = image;
	*text = slice(text->data, open);
}

/** simpleperf calls an address with no name "libc.so[+1a2b]". */
static bool is_unknown(struct opa_bytes function, struct opa_bytes image)
{
	if (bytes_are(function, "[unknown]") || (!image.size && bytes_are(function, "unknown")))
		return true;
	const char *open = memrchr(function.data, '[', function.size);
	return open && bytes_start_with(slice(open, end_of(function)), "[+") &&
	       remove_suffix(&function, "]") &&
	       parse_number(slice(open + 2, end_of(function)), 16, &(uint64_t){ 0 });
}

/** A frame is any text that starts with an address. @p rest gets what follows that. */
static bool take_address(struct opa_bytes text, uint64_t *address, struct opa_bytes *rest)
{
	struct cursor cursor = cursor_over(bytes_trim(text), false);
	bool found = parse_number(cursor_field(&cursor), 16, address);
	*rest = cursor_rest(&cursor);
	return found;
}

__attribute__((flatten)) bool script_parse_frame(struct opa_bytes text, struct script_frame *ret)
{
	*ret = (struct script_frame){ .function = bytes_of(""), .image = bytes_of("") };
	struct opa_bytes rest;
	if (!take_address(text, &ret->address, &rest))
		return false;
	ret->is_inlined = remove_suffix(&rest, " (inlined)");
	take_image(&rest, ret);
	rest = bytes_trim(rest);
	remove_offset(&rest);
	remove_version(&rest);
	if (!is_unknown(rest, ret->image))
		ret->function = rest;
	return true;
}

/** perf pads an address to 16 digits, between a tab and a space. */
static bool has_padded_address(struct opa_bytes text)
{
	if (text.size <= ADDRESS_WIDTH || text.data[0] != '\t' ||
	    text.data[ADDRESS_WIDTH - 1] == ' ' || text.data[ADDRESS_WIDTH] != ' ')
		return false;
	sixteen_bytes bytes = *(const sixteen_bytes *)(text.data + 1);
	two_words others = ~(two_words)((bytes - '0' < 10) | (bytes - 'a' < 6) | (bytes == ' '));
	return !(others[0] | others[1]);
}

bool script_is_frame(struct opa_bytes text)
{
	return has_padded_address(text) || take_address(text, &(uint64_t){ 0 }, &text);
}

bool script_parse_source(struct opa_bytes line, struct script_source *ret)
{
	if (!bytes_start_with(line, "  ") || bytes_start_with(line, "   "))
		return false;
	line = bytes_trim(line);
	*ret = (struct script_source){ bytes_of(""),
				       .is_inlined = remove_suffix(&line, " (inlined)") };
	const char *note =
		memmem(line.data, line.size, " (discriminator ", strlen(" (discriminator "));
	if (note)
		line = slice(line.data, note);
	// Without line numbers, it is "IMAGE[ADDRESS]" or "FUNCTION+OFFSET".
	if (bytes_end_with(line, "]") || bytes_end_with(line, ":?"))
		return true;
	const char *colon = memrchr(line.data, ':', line.size);
	if (!colon || !parse_id(slice(colon + 1, end_of(line)), &ret->line))
		return memchr(line.data, '+', line.size) && !memchr(line.data, ' ', line.size);
	if (!bytes_start_with(line, "??"))
		ret->file = slice(line.data, colon);
	return true;
}

bool script_line_is_comment(struct opa_bytes line)
{
	if (bytes_start_with(line, PROVENANCE_PREFIX))
		return true;
	return bytes_start_with(line, "#") &&
	       (line.size == 1 || isspace((unsigned char)line.data[1]) || line.data[1] == '#');
}

bool script_comment_starts_header(struct opa_bytes line)
{
	return bytes_start_with(line, "# captured on") || bytes_start_with(line, PROVENANCE_PREFIX);
}
