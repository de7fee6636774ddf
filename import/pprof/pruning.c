#include "import/pprof/pruning.h"

#include "common/cursor.h"

enum {
	MAX_PATTERN_SIZE = 8192,
	MAX_REPETITIONS = 64,
	MAX_GROUPS = 64,
	MAX_NAME_SIZE = 4096,
	/** The C library keeps a state for each byte that it matches, at worst, and frees none. */
	MATCHED_PER_COMPILATION = 16384,
};

struct translation {
	struct cursor rest;
	char_vector *out;
	unsigned repetitions, groups;
	bool group_repeats; ///< A repetition has been met since the outermost open group began.
	unsigned depth;
	bool may_repeat; ///< What came last can be repeated without cost growing exponentially.
	bool failed;
};

static struct opa_error *put(struct translation *translation, const char *text)
{
	return vector_append(translation->out, text, strlen(text));
}

static bool take_prefix(struct cursor *cursor, const char *prefix)
{
	bool found = bytes_start_with(bytes_at(cursor->next, cursor->left), prefix);
	cursor_skip(cursor, found ? strlen(prefix) : 0);
	return found;
}

/** What \d, \s or \w stands for between brackets; NULL for other letters. */
static const char *class_of(int letter)
{
	return letter == 'd'   ? "0-9"
	       : letter == 's' ? "[:space:]"
	       : letter == 'w' ? "[:alnum:]_"
			       : NULL;
}

static struct opa_error *translate_escape(struct translation *translation)
{
	uint8_t c = cursor_u8(&translation->rest);
	if (class_of(tolower(c))) {
		TRY(put(translation, isupper(c) ? "[^" : "["));
		TRY(put(translation, class_of(tolower(c))));
		return put(translation, "]");
	}
	translation->failed |= !ispunct(c);
	TRY(put(translation, c && strchr("\\^$.|?*+()[{", c) ? "\\" : ""));
	return vector_push(translation->out, (char)c);
}

/** POSIX has no escapes between brackets, but does have "[.c.]" for any character. */
static struct opa_error *translate_brackets(struct translation *translation)
{
	struct cursor *rest = &translation->rest;
	TRY(put(translation, take_prefix(rest, "^") ? "[^" : "["));
	do {
		char c = (char)cursor_u8(rest);
		if (c == '[' && take_prefix(rest, ":")) {
			struct opa_bytes name = cursor_until(rest, ']');
			TRY(put(translation, "[:"));
			TRY(vector_append(translation->out, name.data, name.size));
			TRY(put(translation, "]"));
		} else if (c == '\\' || c == '[') {
			if (c == '\\')
				c = (char)cursor_u8(rest);
			translation->failed |= !class_of(c) && !ispunct((uint8_t)c);
			TRY(put(translation,
				class_of(c) ?: (char[]){ '[', '.', c, '.', ']', '\0' }));
		} else {
			TRY(vector_push(translation->out, c));
		}
	} while (rest->left && !take_prefix(rest, "]"));
	return put(translation, "]");
}

static struct opa_error *translate_repetition(struct translation *translation, char c)
{
	translation->failed |= ++translation->repetitions > MAX_REPETITIONS ||
			       (c != '?' && !translation->may_repeat);
	translation->group_repeats = true;
	translation->may_repeat = false;
	// Whether it is lazy makes no difference to whether a whole name matches.
	take_prefix(&translation->rest, "?");
	return vector_push(translation->out, c);
}

static struct opa_error *translate_next(struct translation *translation)
{
	char c = (char)cursor_u8(&translation->rest);
	if (c == '*' || c == '+' || c == '?')
		return translate_repetition(translation, c);
	translation->may_repeat = true;
	switch (c) {
	case '\\':
		return translate_escape(translation);
	case '[':
		return translate_brackets(translation);
	case '(':
		take_prefix(&translation->rest, "?:");
		translation->failed |= ++translation->groups > MAX_GROUPS;
		translation->group_repeats &= translation->depth++ > 0;
		break;
	case ')':
		translation->failed |= !translation->depth--;
		translation->may_repeat = !translation->group_repeats;
		break;
	case '^':
	case '$':
		// The whole name must match anyway, and the C library is slow to compile these.
		return NULL;
	case '{':
	case '\0':
		translation->failed = true;
		break;
	default:
		break;
	}
	return vector_push(translation->out, c);
}

static void forget_compiled(struct name_pattern *pattern)
{
	if (pattern->is_compiled)
		regfree(&pattern->compiled);
	pattern->is_compiled = false;
	pattern->matched = 0;
}

static struct opa_error *compile(struct name_pattern *pattern)
{
	forget_compiled(pattern);
	int status = regcomp(&pattern->compiled, pattern->source.items, pattern->flags);
	pattern->is_compiled = status == 0;
	return status == REG_ESPACE ? error_no_memory() : NULL;
}

/** Leaves @p pattern uncompiled if @p text is not understood. */
static struct opa_error *pattern_init(struct name_pattern *pattern, struct opa_bytes text)
{
	if (!text.size || text.size > MAX_PATTERN_SIZE)
		return NULL;
	struct translation translation = { cursor_over(text, false), .out = &pattern->source };
	pattern->flags =
		REG_EXTENDED | REG_NOSUB | (take_prefix(&translation.rest, "(?i)") ? REG_ICASE : 0);
	TRY(put(&translation, "^("));
	while (translation.rest.left)
		TRY(translate_next(&translation));
	TRY(vector_append(&pattern->source, ")$", sizeof(")$")));
	return translation.failed || translation.rest.overrun ? NULL : compile(pattern);
}

struct opa_error *pruning_init(struct pruning *pruning, struct opa_bytes drop,
			       struct opa_bytes keep)
{
	if (!drop.size)
		return NULL;
	TRY(pattern_init(&pruning->drop, drop));
	TRY(pattern_init(&pruning->keep, keep));
	pruning->is_unsupported =
		!pruning->drop.is_compiled || (keep.size && !pruning->keep.is_compiled);
	if (pruning->is_unsupported)
		forget_compiled(&pruning->drop);
	return NULL;
}

void pruning_deinit(struct pruning *pruning)
{
	forget_compiled(&pruning->drop);
	forget_compiled(&pruning->keep);
	free(pruning->drop.source.items);
	free(pruning->keep.source.items);
}

/** pprof matches a name without its parameters, and without the dot of PowerPC's entry points. */
static struct opa_bytes bare_name(struct opa_bytes function)
{
	struct cursor rest = cursor_over(function, false);
	take_prefix(&rest, ".");
	const char *start = rest.next;
	while (rest.left) {
		if (take_prefix(&rest, "(anonymous namespace)") || take_prefix(&rest, "operator()"))
			continue;
		if (*rest.next == '(')
			break;
		cursor_skip(&rest, 1);
	}
	return bytes_at(start, (size_t)(rest.next - start));
}

static struct opa_error *pattern_matches(struct name_pattern *pattern, struct opa_bytes name,
					 bool *ret)
{
	*ret = false;
	if (pattern->is_compiled && pattern->matched > MATCHED_PER_COMPILATION)
		TRY(compile(pattern));
	if (!pattern->is_compiled)
		return NULL;
	pattern->matched += name.size;
	AUTO_FREE char *string = strndup(name.data, name.size);
	int status = string ? regexec(&pattern->compiled, string, 0, NULL, 0) : REG_ESPACE;
	*ret = status == 0;
	return status == REG_ESPACE ? error_no_memory() : NULL;
}

struct opa_error *pruning_drops(struct pruning *pruning, struct opa_bytes function, bool *ret)
{
	*ret = false;
	if (!pruning->drop.is_compiled || !function.size)
		return NULL;
	struct opa_bytes name = bare_name(function);
	if (name.size <= MAX_NAME_SIZE)
		TRY(pattern_matches(&pruning->drop, name, ret));
	bool is_kept = false;
	if (*ret)
		TRY(pattern_matches(&pruning->keep, name, &is_kept));
	*ret &= !is_kept;
	return NULL;
}
