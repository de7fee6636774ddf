/* The rules of the model, and looking up addresses in it. */
#include "common/intern.h"
#include "tests/support/support.h"

static void sums_that_overflow_are_refused_whole(void **state)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	ADD(profile, sample, .count = 1, .weight = INT64_MAX - 1);
	ADD(profile, sample, .count = 1, .weight = 1);
	FAILS(opa_add_sample(profile, &(struct opa_sample){ .count = 1, .weight = 1 }, NULL),
	      OPA_ERROR_LIMIT, "64 bits");
	assert_int_equal(opa_samples(profile)[1].count, 2);
	assert_int_equal(opa_samples(profile)[1].weight, INT64_MAX);
}

static void conflicting_names_are_settled_by_source_then_bytewise(void **state)
{
	static const struct {
		enum opa_symbol_source source;
		const char *name;
	} offers[] = {
		{ OPA_SOURCE_SYMTAB, "winner" },
		{ OPA_SOURCE_SYMTAB, "younger" },
		{ OPA_SOURCE_DYNSYM, "alias" },
		{ 0, "a" },
	};
	for (size_t first = 0; first < ARRAY_SIZE(offers); first++) {
		AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
		for (size_t i = first; i < first + ARRAY_SIZE(offers); i++)
			ADD(profile, symbol, .source = offers[i % ARRAY_SIZE(offers)].source,
			    .name = text_of(profile, offers[i % ARRAY_SIZE(offers)].name));
		assert_int_equal(opa_count(profile, OPA_SYMBOLS), 1);
		assert_string_equal(opa_text_get(profile, opa_symbols(profile)[1].name).data,
				    "winner");
	}
}

static opa_index label_set(struct opa_profile *profile, const char *keys)
{
	opa_index set = 0;
	for (; *keys; keys++) {
		struct opa_label label = { .parent = set,
					   .key = text_of(profile, (char[]){ *keys, 0 }) };
		OK(opa_label_insert(profile, &label, &set));
	}
	return set;
}

static void equal_label_sets_are_one_row(void **state)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	assert_int_equal(label_set(profile, "cab"), label_set(profile, "bca"));
	assert_int_not_equal(label_set(profile, "cab"), label_set(profile, "ca"));
}

static void rows_that_break_the_rules_are_refused(void **state)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	FAILS(opa_add_stack(profile, &(struct opa_stack){ .parent = 1 }, NULL), OPA_ERROR_USAGE,
	      "stacks.parent");
	FAILS(opa_add_image(profile, &(struct opa_image){ .path = 1 }, NULL), OPA_ERROR_USAGE,
	      "images.path");
	opa_index stack = 0;
	for (int depth = 0; depth < OPA_MAX_DEPTH; depth++)
		stack = ADD(profile, stack, .parent = stack);
	FAILS(opa_add_stack(profile, &(struct opa_stack){ .parent = stack }, NULL), OPA_ERROR_LIMIT,
	      "16384");
}

static void what_only_a_later_release_knows_is_refused(void **state)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	assert_int_equal(opa_count(profile, OPA_TABLE_COUNT), 0);
	assert_null(opa_rows(profile, OPA_TABLE_COUNT));
	assert_null(opa_table_name(OPA_TABLE_COUNT));
	assert_int_equal(opa_text_get(profile, 1).size, 0);
	FAILS(opa_add(profile, OPA_TABLE_COUNT, "", NULL), OPA_ERROR_USAGE, "no table");
	FAILS(opa_copy(profile, profile, OPA_TABLE_COUNT, 0, NULL), OPA_ERROR_USAGE, "no table");

	AUTO_CLOSE int fd = file_holding(bytes_of(""));
	AUTO(opa_reader_guard) struct opa_reader *reader = NULL;
	AUTO(opa_writer_guard) struct opa_writer *writer = NULL;
	FAILS(opa_reader_create(fd, "x", profile, 32, &reader), OPA_ERROR_USAGE, "unknown");
	struct opa_writer_options options[] = { { .flags = 2 }, { .reserved[3] = 1 }, { 0 } };
	FAILS(opa_writer_create(fd, "x", profile, &options[0], &writer), OPA_ERROR_USAGE,
	      "unknown");
	FAILS(opa_writer_create(fd, "x", profile, &options[1], &writer), OPA_ERROR_USAGE,
	      "unknown");
	OK(opa_writer_create(fd, "x", profile, &options[2], &writer));
}

static void an_address_gets_the_innermost_symbol_that_holds_it(void **state)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	opa_index image = ADD(profile, image, .kind = OPA_IMAGE_FILE);
	opa_text name = text_of(profile, "f");
	opa_index outer =
		ADD(profile, symbol, .image = image, .start = 100, .size = 100, .name = name);
	opa_index inner =
		ADD(profile, symbol, .image = image, .start = 120, .size = 10, .name = name);
	opa_index bounds = ADD(profile, symbol, .image = image, .start = 190, .size = 20);
	ADD(profile, symbol, .start = 0, .size = 1000, .name = name);
	AUTO(opa_lookup_guard) struct opa_lookup *lookup = NULL;
	OK(opa_lookup_create(profile, &lookup));

	const uint64_t cases[][2] = {
		{ 99, 0 },	{ 100, outer }, { 120, inner },	 { 129, inner },
		{ 130, outer }, { 199, outer }, { 200, bounds }, { 210, 0 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(opa_find_symbol(lookup, image, cases[i][0]), cases[i][1]);
	assert_int_equal(opa_find_symbol(lookup, 0, 100), 0);
}

static void link_addresses_come_from_the_executable_segment(void **state)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	opa_index image = ADD(profile, image, .kind = OPA_IMAGE_FILE);
	ADD(profile, load, .image = image, .offset = 0, .executable = 1, .address = 0x1000,
	    .size = 0x800);
	ADD(profile, load, .image = image, .offset = 0x400, .address = 0x2400, .size = 0x800);
	AUTO(opa_lookup_guard) struct opa_lookup *lookup = NULL;
	OK(opa_lookup_create(profile, &lookup));
	assert_int_equal(opa_link_address(lookup, image, 0x500), 0x1500);
	assert_int_equal(opa_link_address(lookup, image, 0x900), 0x2900);
	assert_int_equal(opa_link_address(lookup, image, 0xc00), 0xc00);
}

/** Stacks and samples are found by shortcuts, which must agree with a plain hash table. */
static void each_key_has_one_row_however_rows_arrive(void **state)
{
	for (uint64_t round = 1, seed = 1; round <= 60; round++) {
		AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
		AUTO(intern_deinit) struct intern stacks = INTERN_OF(struct opa_stack, cut);
		AUTO(intern_deinit)
		struct intern samples = INTERN_OF(struct opa_sample, cpu_plus_1);
		uint32_t expected, clock = 5;
		for (int i = 0; i < 2000; i++) {
			struct opa_stack stack = { .cut = random_below(&seed, 3) };
			stack.parent =
				stacks.count - random_below(&seed, i % 3 ? stacks.count + 1 : 1);
			OK(intern_add(&stacks, &stack, &expected));
			if (expected > opa_count(profile, OPA_STACKS) && round % 2 && i % 7 == 0)
				OK(profile_append_stacks(profile, &stack, 1));
			assert_int_equal(
				ADD(profile, stack, .parent = stack.parent, .cut = stack.cut),
				expected);

			clock += !random_below(&seed, (uint32_t)round);
			struct opa_sample sample = { .stack = random_below(&seed, expected % 4 + 1),
						     .cpu_plus_1 = random_below(&seed, 8) };
			if (random_below(&seed, 4))
				sample.time =
					clock -
					(random_below(&seed, 50) ? 0 : random_below(&seed, 5));
			opa_index added;
			OK(intern_add(&samples, &sample, &expected));
			OK(opa_add_sample(profile, &sample, &added));
			assert_int_equal(added, expected);
			if (i == 1000) {
				profile_clear(profile, OPA_SAMPLES);
				intern_clear(&samples);
			}
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sums_that_overflow_are_refused_whole),
		cmocka_unit_test(conflicting_names_are_settled_by_source_then_bytewise),
		cmocka_unit_test(each_key_has_one_row_however_rows_arrive),
		cmocka_unit_test(equal_label_sets_are_one_row),
		cmocka_unit_test(rows_that_break_the_rules_are_refused),
		cmocka_unit_test(what_only_a_later_release_knows_is_refused),
		cmocka_unit_test(an_address_gets_the_innermost_symbol_that_holds_it),
		cmocka_unit_test(link_addresses_come_from_the_executable_segment),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
