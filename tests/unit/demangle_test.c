#include "symbols/debug/demangle.h"
#include "tests/support/support.h"

static void only_default_arguments_are_dropped(void **state)
{
	static const char *const cases[][2] = {
		{ "f(std::vector<int, std::allocator<int> >)", "f(vector<int>)" },
		{ "std::vector<int, pool<int> >::size()", "vector<int, pool<int> >::size()" },
		{ "std::list<std::deque<a, std::allocator<a> >, std::allocator<std::deque<a,"
		  " std::allocator<a> > > >",
		  "list<deque<a>>" },
		{ "std::map<a, b, std::less<a>, std::allocator<std::pair<a const, b> > >",
		  "map<a, b>" },
		{ "std::set<a, std::greater<a>, std::allocator<a> >", "set<a, greater<a>>" },
		{ "std::set<a, std::less<void>, std::allocator<a> >", "set<a, less<void>>" },
		{ "std::basic_ostream<wchar_t, std::char_traits<wchar_t> >::flush()",
		  "wostream::flush()" },
		{ "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
		  "__cxx11::string" },
		{ "std::vector<void (*)(a, b), std::allocator<void (*)(a, b)> >",
		  "vector<void (*)(a, b)>" },
		{ "std::pair<a, std::allocator<a> >", "pair<a, allocator<a> >" },
		{ "my::vector<a, std::allocator<a> >", "my::vector<a, allocator<a> >" },
		{ "(anonymous namespace)::my::std::f(nostd::a)", "my::std::f(nostd::a)" },
		{ "a::operator<(std::unique_ptr<a, std::default_delete<a> >)",
		  "a::operator<(unique_ptr<a>)" },
		{ "std::<,>>)(<", "<,>>)(<" },
	};
	AUTO(arena_deinit) struct arena arena = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct opa_bytes shortened;
		OK(demangle_shorten(&arena, bytes_of(cases[i][0]), &shortened));
		assert_string_equal(shortened.data, cases[i][1]);
	}
}

static void check_short_names(const char *const cases[][2], size_t count)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	for (size_t i = 0; i < count; i++) {
		struct opa_bytes name;
		OK(demangle(&arena, bytes_of(cases[i][0]), DEMANGLE_SHORT, &name));
		assert_string_equal(name.data, cases[i][1] ?: cases[i][0]);
	}
}

static void a_short_name_is_the_path_alone(void **state)
{
	static const char *const cases[][2] = {
		{ "_ZN5lexerISt6vectorIiSaIiEEE11scan_stringEv", "lexer::scan_string" },
		{ "_Z1fIiEPFvcET_", "f" },
		{ "_ZNK1a4nameB5cxx11Ev", "a::name" },
		{ "_ZN12_GLOBAL__N_11a1fEi", "a::f" },
		{ "_ZN1aIiED2Ev", "a::~a" },
		{ "_ZZNK1a1fEiENKUlcE_clEc", "a::f::{lambda#1}::operator()" },
		{ "_ZlsIiEvR1aT_", "operator<<" },
		{ "_ZN1aIiEltERKS0_", "a::operator<" },
		{ "_ZN1aIiEptEv", "a::operator->" },
		{ "_ZN1aclIiEEvT_", "a::operator()" },
		{ "_ZNK1acvSt6vectorIiSaIiEEEv", "a::operator std::vector" },
		{ "_Znam", "operator new[]" },
		{ "_Z1fIXltLi1ELi2EEEvv", "f" },
		{ "_Z1fIXgtLi1ELi2EEEvv", "f" },
		{ "_ZThn8_N1aIiE1fEi", "non-virtual thunk to a::f" },
		{ "_Z1fi.cold", "f [clone .cold]" },
		{ "_Z1fi@plt", "f@plt" },
		{ "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE",
		  "core::ptr::drop_in_place" },
		{ "_ZN35_$LT$a..V$LT$T$GT$$u20$as$u20$D$GT$4drop17h0123456789abcdefE",
		  "<a::V as D>::drop" },
		{ "_RINvNtC3std3mem8align_ofdE", "std::mem::align_of" },
		// As other tools leave them.
		{ "std::vector<int> const& a::f<int>(int) const", "a::f" },
		{ "a<b<c> >::f", "a::f" },
		{ "operator new(unsigned long)", "operator new" },
	};
	check_short_names(cases, ARRAY_SIZE(cases));
}

static void other_languages_keep_their_names(void **state)
{
	static const char *const cases[][2] = {
		{ "main.(*T).f" },
		{ "java.util.HashMap.<init>(int)" },
		{ "Ljava/util/HashMap;::<init>" },
		{ "void run(int)" },
		{ "py::<module>:/srv/a.py" },
		{ "py::f.<locals>.g:/srv/a.py" },
		{ "JS:*f /srv/a.js:1:2" },
		{ "work (a.py:12)" },
		{ "(root)" },
		{ "<unknown>" },
		{ "f<int" },
		{ "f(int" },
	};
	check_short_names(cases, ARRAY_SIZE(cases));
}

static void only_a_builds_suffix_is_dropped(void **state)
{
	static const char *const cases[][2] = {
		{ "parse.llvm.1234567890123", "parse" },
		{ "parse.constprop.0.isra.12.cold", "parse" },
		{ "parse.lto_priv.0", "parse" },
		{ "_ZL5parsev.__uniq.4711.llvm.42", "_ZL5parsev" },
		{ "parse(int) [clone .part.0] [clone .cold]", "parse(int)" },
		{ "_ZN4demo4step17h0123456789abcdefE.llvm.9", "_ZN4demo4step" },
		{ "_ZN4demo4stepE", "_ZN4demo4stepE" },
		{ "main.init.0", "main.init.0" },
		{ "main.part", "main.part" },
		{ "main.main.func1.2", "main.main.func1.2" },
		{ "libc.so.6", "libc.so.6" },
		{ "main.f[go.shape.part.0]", "main.f[go.shape.part.0]" },
		{ ".cold", ".cold" },
		{ "", "" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct opa_bytes stem = name_without_build_suffix(bytes_of(cases[i][0]));
		AUTO_FREE char *text = strndup(stem.data, stem.size);
		assert_string_equal(text, cases[i][1]);
	}
}

static void names_in_d_and_ada_are_demangled(void **state)
{
	static const char *const cases[][2] = {
		{ "_D4demo6engine4stepFiZv", "demo.engine.step(int)" },
		{ "_D4demo6engine4stepFiZv@plt", "demo.engine.step(int)@plt" },
		{ "_D3std5ascii7isDigitFNaNbNiNfwZb", "std.ascii.isDigit(dchar)" },
		{ "_ada_hello", "hello" },
		{ "_DYNAMIC", NULL },
		{ "evlist__open", NULL },
	};
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes name;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		OK(demangle(&arena, bytes_of(cases[i][0]), DEMANGLE_NORMAL, &name));
		assert_string_equal(name.data, cases[i][1] ?: cases[i][0]);
	}
	OK(demangle_ada(&arena, bytes_of("shapes__Oadd__2"), &name));
	assert_string_equal(name.data, "shapes.\"+\"");
	OK(demangle_ada(&arena, bytes_of("__gnat_malloc"), &name));
	assert_string_equal(name.data, "__gnat_malloc");
}

static void names_that_would_swamp_a_demangler_are_left(void **state)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes hostile = bytes_of("_D1fFHiiHQeQg"), name;
	// Each parameter is a map from the one before to the one before.
	for (int i = 0; i < 60; i++)
		OK(arena_format(&arena, &hostile, "%sHQgQi", hostile.data));
	OK(arena_format(&arena, &hostile, "%sZv", hostile.data));
	OK(demangle(&arena, hostile, DEMANGLE_NORMAL, &name));
	assert_ptr_equal(name.data, hostile.data);

	hostile = bytes_of("aSO__bSO__cSO__dSO__eSO__fSO__gSO__hSO__iSO__jSO");
	OK(demangle_ada(&arena, hostile, &name));
	assert_ptr_equal(name.data, hostile.data);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_default_arguments_are_dropped),
		cmocka_unit_test(a_short_name_is_the_path_alone),
		cmocka_unit_test(other_languages_keep_their_names),
		cmocka_unit_test(names_in_d_and_ada_are_demangled),
		cmocka_unit_test(names_that_would_swamp_a_demangler_are_left),
		cmocka_unit_test(only_a_builds_suffix_is_dropped),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
