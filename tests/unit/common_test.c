#include "collect/machine.h"
#include "common/cursor.h"
#include "common/producer.h"
#include "common/ranges.h"
#include "common/sort.h"
#include "common/text.h"
#include "tests/support/support.h"

static void only_printable_utf8_is_left_as_it_is(void **state)
{
	static const char *const cases[][2] = {
		{ "caf\xc3\xa9 \xf0\x9f\x94\xa5", "caf\xc3\xa9 \xf0\x9f\x94\xa5" },
		{ "cut\xe2\x82", "cut\\xe2\\x82" },
		{ "\xff!\xc3\xa9", "\\xff!\xc3\xa9" },
		{ "\xc0\xaf", "\\xc0\\xaf" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" },
		{ "\033[2J\n\x7f", "\\x1b[2J\\x0a\\x7f" },
		{ "\xc2\x9b", "\\xc2\\x9b" },
		{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8" },
		{ "a;b", "a\\x3bb" },
	};
	AUTO(arena_deinit) struct arena arena = { 0 };
	const char *text;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		OK(text_escape(&arena, bytes_of(cases[i][0]), ";", &text));
		assert_string_equal(text, cases[i][1]);
	}
	OK(text_escape(&arena, bytes_at("a\0b", 3), "", &text));
	assert_string_equal(text, "a\\x00b");
}

static void commands_are_quoted_as_a_shell_needs(void **state)
{
	static const char arguments[] = "sh\0-c\0it's $HOME\0";
	AUTO(arena_deinit) struct arena arena = { 0 };
	const char *text;
	OK(text_command(&arena, bytes_at(arguments, sizeof(arguments)), &text));
	assert_string_equal(text, "sh -c 'it'\\''s $HOME' ''");
}

static void numbers_are_written_as_printf_does(void **state)
{
	struct number_text room;
	assert_string_equal(text_decimal(&room, 0), "0");
	assert_string_equal(text_decimal(&room, -10), "-10");
	assert_string_equal(text_decimal(&room, INT64_MIN), "-9223372036854775808");
}

static void a_cursor_stays_overrun(void **state)
{
	struct cursor cursor = cursor_over(bytes_of("\1\2\3\4\5"), true);
	assert_int_equal(cursor_u16(&cursor), 0x0102);
	assert_int_equal(cursor_array(&cursor, UINT64_C(1) << 63, 2).size, 0);
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_true(cursor.overrun);
}

static void numbers_are_parsed_whole_or_not_at_all(void **state)
{
	uint64_t value;
	assert_true(parse_number(bytes_of("18446744073709551615"), 10, &value) &&
		    value == UINT64_MAX);
	assert_true(parse_number(bytes_of("0xfF"), 16, &value) && value == 255);
	assert_true(parse_number(bytes_of("00ffffffffffffffff"), 16, &value) &&
		    value == UINT64_MAX);
	assert_false(parse_number(bytes_of("10000000000000000"), 16, &value));
	assert_false(parse_number(bytes_of("0x"), 16, &value));
	const char *const bad[] = { "", "18446744073709551616", "-1", " 1", "1f", "0x1" };
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(parse_number(bytes_of(bad[i]), 10, &value));
}

static const struct range *find_slowly(const range_vector *ranges, uint32_t group, uint64_t address)
{
	const struct range *best = NULL;
	for (const struct range *range = ranges->items; range < ranges->items + ranges->count;
	     range++)
		if (range->group == group && address - range->start < range->size &&
		    (!best || range->start > best->start ||
		     (range->start == best->start && range->size < best->size)))
			best = range;
	return best;
}

static void flattened_ranges_agree_with_a_plain_search(void **state)
{
	for (uint64_t seed = 1; seed <= 200; seed++) {
		uint64_t random = seed;
		AUTO_FREE range_vector ranges = { 0 };
		AUTO_FREE range_vector flat = { 0 };
		for (uint32_t i = 1; i <= 20; i++)
			OK(vector_push(&ranges,
				       (struct range){ random_below(&random, 50),
						       random_below(&random, 20), i % 2, i }));
		OK(vector_append(&flat, ranges.items, ranges.count));
		OK(ranges_flatten(&flat));
		for (uint32_t probe = 0; probe < 150; probe++) {
			const struct range *expected = find_slowly(&ranges, probe % 2, probe / 2);
			const struct range *found = ranges_find(&flat, probe % 2, probe / 2);
			assert_int_equal(found ? found->value : 0, expected ? expected->value : 0);
		}
	}
}

static void cpus_of_several_architectures_are_described(void **state)
{
	static const struct {
		const char *cpuinfo, *model, *type;
		uint64_t hz;
	} cases[] = {
		{ "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\nmodel name\t: Xeon\n"
		  "cpu MHz\t\t: 2500.004\n",
		  "Xeon", "GenuineIntel-6-85", 2500004000 },
		{ "CPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd07\n",
		  "0x41-8-0xd07", "0x41-8-0xd07", 0 },
		{ "cpu\t\t: POWER9\nclock\t\t: 2200.000000MHz\nmodel\t: 9006\n", "POWER9", "POWER9",
		  2200000000 },
		{ "", "", "", 0 },
	};
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct opa_run run = { 0 };
		OK(machine_parse_cpuinfo(profile, bytes_of(cases[i].cpuinfo), &run));
		assert_string_equal(opa_text_get(profile, run.cpu_model).data, cases[i].model);
		assert_string_equal(opa_text_get(profile, run.cpu_type).data, cases[i].type);
		assert_int_equal(run.cpu_hz, cases[i].hz);
	}
}

static void sorting_by_key_is_complete_and_keeps_ties_in_order(void **state)
{
	struct item {
		uint64_t key;
		size_t place;
		uint64_t copy_of_key;
	};
	for (uint64_t round = 1, seed = 1; round <= 200; round++) {
		AUTO_FREE VECTOR(struct item) items = { 0 };
		uint64_t mask = random_next(&seed) & random_next(&seed) >> round % 64;
		for (size_t i = 0, count = random_below(&seed, round % 2 ? 60 : 3000); i < count;
		     i++) {
			uint64_t key = random_next(&seed) & mask;
			OK(vector_push(&items, (struct item){ key, i, key }));
		}
		OK(vector_sort_by_key(&items));
		for (size_t i = 1; i < items.count; i++) {
			const struct item *a = &items.items[i - 1], *b = a + 1;
			assert_int_equal(b->key, b->copy_of_key);
			assert_true((COMPARE(a->key, b->key) ?: COMPARE(a->place, b->place)) < 0);
		}
	}
}

struct counting {
	unsigned made, last;
	bool fails;
	unsigned places[PRODUCER_PLACES];
};

static struct opa_error *count_on(void *context, unsigned place, bool *ret)
{
	struct counting *counting = context;
	*ret = counting->made < counting->last;
	if (*ret)
		counting->places[place] = ++counting->made;
	return !*ret && counting->fails ? error_new(OPA_ERROR_LIMIT, "no more") : NULL;
}

static void a_producer_gives_every_item_in_order_and_then_its_error(void **state)
{
	for (unsigned round = 0; round < 40; round++) {
		struct counting counting = { .last = round / 2 * (round / 2), .fails = round % 2 };
		AUTO(producer_deinit) struct producer producer = { 0 };
		producer_start(&producer, count_on, &counting);
		unsigned place;
		for (unsigned item = 1; item <= counting.last; item++) {
			OK(producer_take(&producer, &place));
			// The thread has time to use every other place.
			if (item % 100 == 1)
				usleep(1000);
			assert_int_equal(counting.places[place], item);
		}
		AUTO_ERROR struct opa_error *error = producer_take(&producer, &place);
		assert_int_equal(error != NULL, counting.fails);
		assert_int_equal(place, PRODUCER_PLACES);
	}
}

static void a_producer_that_is_left_stops_within_its_places(void **state)
{
	struct counting counting = { .last = UINT32_MAX };
	struct producer producer;
	producer_start(&producer, count_on, &counting);
	OK(producer_take(&producer, &(unsigned){ 0 }));
	usleep(1000);
	producer_deinit(&producer);
	assert_in_range(counting.made, 1, PRODUCER_PLACES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_printable_utf8_is_left_as_it_is),
		cmocka_unit_test(commands_are_quoted_as_a_shell_needs),
		cmocka_unit_test(numbers_are_written_as_printf_does),
		cmocka_unit_test(a_cursor_stays_overrun),
		cmocka_unit_test(numbers_are_parsed_whole_or_not_at_all),
		cmocka_unit_test(flattened_ranges_agree_with_a_plain_search),
		cmocka_unit_test(sorting_by_key_is_complete_and_keeps_ties_in_order),
		cmocka_unit_test(a_producer_gives_every_item_in_order_and_then_its_error),
		cmocka_unit_test(a_producer_that_is_left_stops_within_its_places),
		cmocka_unit_test(cpus_of_several_architectures_are_described),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
