/* What compilers add to a name, and change from one build to the next. */
#include "common/cursor.h"
#include "symbols/debug/demangle.h"

static bool is_clone_word(struct opa_bytes word)
{
	static const char *const words[] = {
		"__part", "__uniq",   "cold", "constprop",   "isra",
		"llvm",	  "lto_priv", "part", "specialized", "localalias",
	};
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (bytes_are(word, words[i]))
			return true;
	return false;
}

static bool consists_of(struct opa_bytes text, const char *letters)
{
	for (size_t i = 0; i < text.size; i++)
		if (!text.data[i] || !strchr(letters, text.data[i]))
			return false;
	return text.size;
}

/** Splits at the last dot, unless that is the first byte or there is none. */
static bool split_last_word(struct opa_bytes name, struct opa_bytes *stem, struct opa_bytes *word)
{
	const char *dot = name.size ? memrchr(name.data, '.', name.size) : NULL;
	if (!dot || dot == name.data)
		return false;
	*stem = bytes_at(name.data, (size_t)(dot - name.data));
	*word = bytes_at(dot + 1, name.size - stem->size - 1);
	return true;
}

/** A number after any other word stays: in Go, main.init.0 and main.init.1 are two functions. */
static struct opa_bytes without_one_suffix(struct opa_bytes name)
{
	bool is_demangled = bytes_end_with(name, "]");
	struct opa_bytes stem, word;
	if (!split_last_word(bytes_at(name.data, name.size - is_demangled), &stem, &word))
		return name;
	bool is_numbered = consists_of(word, "0123456789ABCDEF");
	while (consists_of(word, "0123456789ABCDEF"))
		if (!split_last_word(stem, &stem, &word))
			return name;
	// Only GCC's .cold and .localalias have no number; main.part is a function in Go.
	if (!is_clone_word(word) ||
	    !(is_numbered || bytes_are(word, "cold") || bytes_are(word, "localalias")))
		return name;
	if (!is_demangled)
		return stem;
	return bytes_end_with(stem, " [clone ")
		       ? bytes_at(stem.data, stem.size - strlen(" [clone "))
		       : name;
}

/** Rust's older mangling ends in "17h", 16 hexadecimal digits and "E". */
static struct opa_bytes without_rust_hash(struct opa_bytes name)
{
	enum {
		HASH_DIGITS = 16,
		ENDING_SIZE = HASH_DIGITS + 4,
	};
	if (!bytes_start_with(name, "_ZN") || !bytes_end_with(name, "E") || name.size < ENDING_SIZE)
		return name;
	struct cursor cursor = cursor_over(name, false);
	struct opa_bytes stem = cursor_bytes(&cursor, name.size - ENDING_SIZE);
	bool has_hash = bytes_are(cursor_bytes(&cursor, 3), "17h") &&
			consists_of(cursor_bytes(&cursor, HASH_DIGITS), "0123456789abcdef");
	return has_hash ? stem : name;
}

struct opa_bytes name_without_build_suffix(struct opa_bytes name)
{
	for (size_t before = SIZE_MAX; name.size < before;) {
		before = name.size;
		name = without_one_suffix(name);
	}
	return without_rust_hash(name);
}
