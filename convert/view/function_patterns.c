#include "convert/view/function_patterns.h"

#include "symbols/debug/demangle.h"
#include "symbols/elf/symbol_name.h"

#include <fnmatch.h>

/** All that one function goes by. */
struct spellings {
	size_t function; ///< Its place among those that are matched.
	const char *symbol;
	const char *shown;
	const char *whole;
	const char *brief;
	const char *stem; ///< The short name of the function that this may be a clone of.
};

typedef VECTOR(struct spellings) spellings_vector;

void function_patterns_deinit(struct function_patterns *patterns)
{
	free(patterns->values.items);
	arena_deinit(&patterns->arena);
}

/** Up to the first comma that is in no brackets. Those of an operator's name open nothing. */
static size_t value_size(const char *list)
{
	size_t size = 0;
	for (size_t depth = 0; list[size] && (list[size] != ',' || depth); size++) {
		if (list[size] == '\\' && list[size + 1])
			size++;
		else if (bytes_end_with(bytes_at(list, size + 1), "operator"))
			size += strspn(list + size + 1, "<>=-");
		else if (strchr("<([", list[size]))
			depth++;
		else if (strchr(">)]", list[size]) && depth)
			depth--;
	}
	return size;
}

struct opa_error *function_patterns_add(struct function_patterns *patterns, const char *list)
{
	while (*list) {
		size_t size = value_size(list);
		struct opa_bytes text;
		TRY(arena_copy(&patterns->arena, bytes_trim(bytes_at(list, size)), &text));
		if (text.size)
			TRY(vector_push(
				&patterns->values,
				(struct function_pattern){ .text = text.data, .rest = list }));
		list += size + (list[size] == ',');
	}
	return NULL;
}

static struct opa_error *spell(const struct function_patterns *patterns, struct arena *arena,
			       const struct function_names *function, size_t place,
			       spellings_vector *all)
{
	struct opa_bytes stored = function->symbol.size
					  ? function->symbol
					  : bytes_at(function->shown, strlen(function->shown));
	struct opa_bytes whole, brief, stem;
	TRY(demangle(arena, stored, DEMANGLE_NORMAL, &whole));
	TRY(demangle(arena, stored, DEMANGLE_SHORT, &brief));
	stem = brief;
	if (patterns->takes_clones || !bytes_equal(stored, whole))
		TRY(arena_copy(arena, name_without_build_suffix(brief), &stem));
	return vector_push(all, (struct spellings){ place, stored.data, function->shown, whole.data,
						    brief.data, stem.data });
}

/** Each of the functions that were folded into one stands for it. */
static struct opa_error *spell_folded(const struct function_patterns *patterns, struct arena *arena,
				      struct opa_bytes symbol, size_t place, spellings_vector *all)
{
	for (struct cursor names = cursor_over(symbol, false); names.left;) {
		struct opa_bytes name;
		TRY(arena_copy(arena, next_folded_name(&names), &name));
		TRY(spell(patterns, arena, &(struct function_names){ name, name.data }, place,
			  all));
	}
	return NULL;
}

/** Whether the name comes next in the list. If it has commas, it stands for several values. */
static bool take_exact(struct function_patterns *patterns, size_t place, const char *name)
{
	struct function_pattern *value = &patterns->values.items[place];
	const char *start = value->rest;
	size_t size = strlen(name);
	if (strcmp(value->text, name) == 0)
		size = 1;
	else if (!size || strncmp(start, name, size) != 0 || (start[size] && start[size] != ','))
		return false;
	const struct function_pattern *end = vector_end(&patterns->values);
	do {
		value->is_exact = true;
		value->has_matched = true;
	} while (++value < end && value->rest == value[-1].rest + value_size(value[-1].rest) + 1 &&
		 value->rest < start + size);
	return true;
}

static bool matches_name(const struct function_pattern *value, const char *name)
{
	for (;; name += strlen("::")) {
		if (strcmp(value->text, name) == 0 ||
		    (!value->is_exact && fnmatch(value->text, name, 0) == 0))
			return true;
		name = strstr(value->text, "::") ? strstr(name, "::") : NULL;
		if (!name)
			return false;
	}
}

static bool matches_loosely(const struct function_pattern *value, const struct spellings *names)
{
	if (matches_name(value, names->brief) || matches_name(value, names->stem))
		return true;
	if (value->is_exact)
		return false;
	if (strpbrk(value->text, "(<"))
		return fnmatch(value->text, names->whole, 0) == 0 ||
		       fnmatch(value->text, names->shown, 0) == 0;
	return *value->text == '_' && fnmatch(value->text, names->symbol, 0) == 0;
}

struct opa_error *function_patterns_match(struct function_patterns *patterns,
					  const struct function_names *functions, size_t count,
					  bool *ret)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	AUTO_FREE spellings_vector all = { 0 };
	for (size_t i = 0; i < count; i++) {
		ret[i] = false;
		TRY(spell(patterns, &arena, &functions[i], i, &all));
		if (name_is_folded(functions[i].symbol))
			TRY(spell_folded(patterns, &arena, functions[i].symbol, i, &all));
	}
	for (size_t i = 0; i < all.count; i++) {
		const struct spellings *one = &all.items[i];
		const char *names[] = { one->symbol, one->shown, one->whole, one->brief };
		for (size_t place = 0; place < patterns->values.count; place++)
			for (size_t n = 0; n < ARRAY_SIZE(names); n++)
				ret[one->function] |= take_exact(patterns, place, names[n]);
	}
	for (size_t place = 0; place < patterns->values.count; place++) {
		struct function_pattern *value = &patterns->values.items[place];
		for (size_t i = 0; i < all.count; i++) {
			bool matches = matches_loosely(value, &all.items[i]);
			ret[all.items[i].function] |= matches;
			value->has_matched |= matches;
		}
	}
	return NULL;
}

struct opa_error *function_patterns_warn(const struct function_patterns *patterns,
					 const char *input_name, struct notices *notices)
{
	for (size_t i = 0; i < patterns->values.count; i++)
		if (!patterns->values.items[i].has_matched)
			TRY(notices_warn(
				notices,
				"'%s' matches no function of %s; give a whole name, or a pattern with '*'",
				patterns->values.items[i].text, input_name));
	return NULL;
}
