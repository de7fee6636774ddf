/* Merging at the level of rows: seeded properties, and what no recording at hand would show. */
#include "format/schema.h"
#include "merge/merge.h"
#include "tests/support/support.h"

enum {
	MOST_FILES = 6,
	SEEDS = 160,
};

static const unsigned usual = KEEP_CPU_TYPE;

/** Merges archives in memory, which stay the caller's. */
static struct opa_error *try_merge(const char_vector *files, size_t count, unsigned keep,
				   bool skip_duplicates, char_vector *ret)
{
	AUTO(notices_deinit) struct notices notices = { 0 };
	AUTO(inputs_deinit) struct inputs inputs = { 0 };
	int fds[2 * MOST_FILES];
	for (size_t i = 0; i < count; i++) {
		char path[32];
		fds[i] = file_holding(bytes_in(&files[i]));
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fds[i]);
		OK(inputs_add(&inputs, path, &notices));
	}
	struct opa_error *error = merge_inputs(&inputs, keep, skip_duplicates, ret);
	while (count)
		close(fds[--count]);
	return error;
}

static char_vector merged(const char_vector *files, size_t count, unsigned keep)
{
	char_vector result = { 0 };
	OK(try_merge(files, count, keep, false, &result));
	return result;
}

struct files {
	char_vector items[2 * MOST_FILES];
	size_t count;
};

static void files_deinit(struct files *files)
{
	while (files->count)
		free(files->items[--files->count].items);
}

/** Consumes the profile. */
static void files_add(struct files *files, struct opa_profile *profile)
{
	files->items[files->count] = archive_of(profile, files->count);
	files->count++;
	opa_profile_destroy(profile);
}

static struct opa_profile *sum_of(const struct files *files, unsigned keep)
{
	AUTO_FREE char_vector result = merged(files->items, files->count, keep);
	return profile_of(bytes_in(&result));
}

/** From so few values that inputs share rows, and disagree about them. */
static uint64_t crowded_value(struct opa_profile *profile, uint64_t *state,
			      const struct column *column)
{
	static const char *const texts[] = { "", "a", "b", "ab" };
	if (column->type == COLUMN_TEXT)
		return text_of(profile, texts[random_below(state, ARRAY_SIZE(texts))]);
	if (column->type != COLUMN_NUMBER)
		return random_below(state, opa_count(profile, column->target) + 1);
	return random_below(state, 3);
}

static void add_crowded_row(struct opa_profile *profile, uint64_t *state, enum opa_table table)
{
	const struct table_schema *schema = schema_of(table);
	union any_row row = { .bytes = { 0 } };
	for (size_t c = 0; c < schema->column_count; c++)
		column_set(&schema->columns[c], &row,
			   crowded_value(profile, state, &schema->columns[c]));
	opa_index added;
	if (table == OPA_RUNS) {
		uint64_t id = random_next(state);
		OK(opa_text_add(profile, bytes_at(&id, sizeof(id)), &row.largest.id));
	} else if (table == OPA_IMAGES) {
		struct opa_image *image = (void *)&row;
		bool generated = !random_below(state, 3);
		image->kind = generated ? OPA_IMAGE_JIT : OPA_IMAGE_FILE;
		image->identity_kind = generated ? OPA_IDENTITY_PROCESS : OPA_IDENTITY_BUILD_ID;
		image->space = image->anchor = 0;
	} else if (table == OPA_SAMPLES) {
		((struct opa_sample *)&row)->weight -= 1;
	}
	OK(table == OPA_LABELS ? opa_label_insert(profile, (void *)&row, &added)
			       : opa_add(profile, table, &row, &added));
}

static void generate_files(struct files *files, uint64_t *state)
{
	for (uint32_t count = 2 + random_below(state, MOST_FILES - 1); count; count--) {
		struct opa_profile *profile = new_profile();
		for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
			uint32_t rows = 1 + random_below(state, table <= OPA_IMAGES ? 3 : 12);
			// Random claims to hold the same data would only be refused.
			while (table != OPA_PARTS && table != OPA_ORIGINS &&
			       table != OPA_PORTIONS && rows--)
				add_crowded_row(profile, state, table);
		}
		for (opa_index run = 1; run <= opa_count(profile, OPA_RUNS); run++)
			ADD(profile, part, .run = run, .copies = 1, .duration = run);
		files_add(files, profile);
	}
}

static unsigned keep_of(uint64_t seed)
{
	unsigned keep = seed % 32;
	return keep & KEEP_RUN ? keep : keep & (KEEP_CPU | KEEP_CPU_TYPE);
}

static void shuffle(struct files *files, uint64_t *state)
{
	for (uint32_t i = 1; i < files->count; i++) {
		uint32_t other = random_below(state, i + 1);
		char_vector swapped = files->items[i];
		files->items[i] = files->items[other];
		files->items[other] = swapped;
	}
}

static void assert_same_bytes(const char_vector *a, const char_vector *b, uint64_t seed)
{
	if (bytes_equal(bytes_in(a), bytes_in(b)))
		return;
	AUTO(opa_profile_guard) struct opa_profile *first = profile_of(bytes_in(a));
	AUTO(opa_profile_guard) struct opa_profile *second = profile_of(bytes_in(b));
	assert_same_profile(first, second);
	fail_msg("seed %u gives the same rows in other bytes", (unsigned)seed);
}

static void any_order_and_grouping_give_the_same_bytes(void **unused)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		uint64_t state = seed;
		AUTO(files_deinit) struct files files = { 0 };
		generate_files(&files, &state);
		AUTO_FREE char_vector at_once = merged(files.items, files.count, keep_of(seed));
		while (files.count > 1) {
			shuffle(&files, &state);
			size_t rest = random_below(&state, (uint32_t)files.count);
			char_vector group =
				merged(files.items + rest, files.count - rest, keep_of(seed));
			while (files.count > rest)
				free(files.items[--files.count].items);
			files.items[files.count++] = group;
		}
		assert_same_bytes(&at_once, &files.items[0], seed);
	}
}

static void earlier_results_and_repeats_change_nothing_when_skipped(void **unused)
{
	for (uint64_t seed = 0; seed < SEEDS / 4; seed++) {
		uint64_t state = seed;
		AUTO(files_deinit) struct files files = { 0 };
		generate_files(&files, &state);
		size_t count = files.count;
		AUTO_FREE char_vector plain = merged(files.items, count, keep_of(seed));
		for (uint32_t extra = 1 + random_below(&state, 3); extra; extra--)
			files.items[files.count++] =
				merged(files.items, 1 + random_below(&state, (uint32_t)count),
				       keep_of(seed));
		shuffle(&files, &state);
		AUTO_FREE char_vector skipping = { 0 };
		FAILS(try_merge(files.items, files.count, keep_of(seed), false, &skipping),
		      OPA_ERROR_USAGE, "hold the same recording");
		OK(try_merge(files.items, files.count, keep_of(seed), true, &skipping));
		assert_same_bytes(&plain, &skipping, seed);
	}
}

static int64_t column_total(const struct opa_profile *profile, enum opa_table table,
			    const struct column *column)
{
	int64_t total = 0;
	for (opa_index i = 1; i <= opa_count(profile, table); i++)
		total += (int64_t)column_get(column, profile_row(profile, table, i));
	return total;
}

static void every_total_survives(void **unused)
{
	for (uint64_t seed = 0; seed < SEEDS / 4; seed++) {
		uint64_t state = seed;
		AUTO(files_deinit) struct files files = { 0 };
		generate_files(&files, &state);
		AUTO(opa_profile_guard) struct opa_profile *sum = sum_of(&files, keep_of(seed));
		AUTO(opa_profile_guard) struct opa_profile *joined = new_profile();
		struct opa_condition condition;
		for (size_t i = 0; i < files.count; i++)
			OK(read_archive(bytes_in(&files.items[i]), joined, &condition));

		assert_int_equal(opa_count(sum, OPA_RUNS), opa_count(joined, OPA_RUNS));
		for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
			const struct table_schema *schema = schema_of(table);
			for (size_t c = 0; c < schema->column_count; c++)
				if (table_is_summed(table) &&
				    !column_is_key(schema, &schema->columns[c]))
					assert_int_equal(
						column_total(sum, table, &schema->columns[c]),
						column_total(joined, table, &schema->columns[c]));
		}
	}
}

/** A run with one event, for a test to add to. */
static struct opa_profile *new_run(const char *id, const char *cpu_type)
{
	struct opa_profile *profile = new_profile();
	ADD(profile, run, .id = text_of(profile, id));
	ADD(profile, event, .name = text_of(profile, "r00c0"), .scope = text_of(profile, cpu_type));
	return profile;
}

static void add_sample_at(struct opa_profile *profile, opa_index image, uint64_t address,
			  int64_t count)
{
	opa_index location = ADD(profile, location, .image = image, .address = address);
	opa_index stack = ADD(profile, stack, .location = location);
	ADD(profile, sample, .run = 1, .event = 1, .stack = stack, .count = count);
}

static void a_raw_code_of_two_cpu_types_is_two_events_unless_told_otherwise(void **unused)
{
	AUTO(files_deinit) struct files files = { 0 };
	const char *types[] = { "GenuineIntel-6-143", "AuthenticAMD-25-1" };
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct opa_profile *profile = new_run(types[i], types[i]);
		add_sample_at(profile, 0, 0, 5);
		files_add(&files, profile);
	}
	AUTO(opa_profile_guard) struct opa_profile *apart = sum_of(&files, usual);
	assert_int_equal(opa_count(apart, OPA_EVENTS), 2);
	assert_int_equal(opa_samples(apart)[1].count, 5);
	AUTO(opa_profile_guard)
	struct opa_profile *added = sum_of(&files, 0);
	assert_int_equal(opa_count(added, OPA_EVENTS), 1);
	assert_int_equal(opa_samples(added)[1].count, 10);
}

static void generated_code_is_summed_by_name(void **unused)
{
	AUTO(files_deinit) struct files files = { 0 };
	const char *ids[] = { "x", "y", "z" };
	for (uint64_t i = 0; i < ARRAY_SIZE(ids); i++) {
		struct opa_profile *profile = new_run(ids[i], "");
		opa_index image = ADD(profile, image, .kind = OPA_IMAGE_JIT,
				      .identity_kind = OPA_IDENTITY_PROCESS,
				      .identity = text_of(profile, ids[i]));
		ADD(profile, symbol, .image = image, .start = 100 * i, .size = 10,
		    .name = text_of(profile, "parse"),
		    .source = i < 2 ? OPA_SOURCE_JIT : OPA_SOURCE_JIT_AMBIGUOUS);
		add_sample_at(profile, image, 100 * i + i, 1);
		add_sample_at(profile, image, 100 * i + 50, 10);
		files_add(&files, profile);
	}
	AUTO(opa_profile_guard) struct opa_profile *sum = sum_of(&files, usual);
	assert_int_equal(opa_count(sum, OPA_SAMPLES), 3);
	assert_int_equal(opa_count(sum, OPA_SYMBOLS), 0);
	for (opa_index i = 1; i <= 3; i++) {
		int64_t count = opa_samples(sum)[i].count;
		struct opa_location at =
			opa_locations(sum)[opa_stacks(sum)[opa_samples(sum)[i].stack].location];
		assert_string_equal(opa_text_get(sum, opa_images(sum)[at.image].path).data,
				    count == 30	 ? "[anon]"
				    : count == 2 ? "[jit]"
						 : "[jit-ambiguous]");
		opa_text name = opa_functions(sum)[opa_frames(sum)[at.frame].function].name;
		assert_string_equal(opa_text_get(sum, name).data, count == 30 ? "" : "parse");
	}
	AUTO(opa_profile_guard)
	struct opa_profile *by_run = sum_of(&files, KEEP_RUN);
	assert_int_equal(opa_count(by_run, OPA_LOCATIONS), 6);
	assert_int_equal(opa_count(by_run, OPA_SYMBOLS), 3);
}

static void names_lines_and_attachments_stay_and_tasks_go(void **unused)
{
	AUTO(files_deinit) struct files files = { 0 };
	const char *names[] = { "exported", "real" };
	for (uint32_t i = 0; i < 2; i++) {
		struct opa_profile *profile = new_run(names[i], "");
		opa_index image = ADD(profile, image, .identity = text_of(profile, "build"));
		ADD(profile, symbol, .image = image, .size = 9, .name = text_of(profile, names[i]),
		    .source = i ? OPA_SOURCE_SYMTAB : OPA_SOURCE_DYNSYM);
		ADD(profile, load, .image = image, .size = 9);
		opa_index frame = ADD(profile, frame, .line = i + 1);
		ADD(profile, line, .image = image, .start = i, .size = 1, .frame = frame);
		ADD(profile, attachment, .image = image, .data = text_of(profile, "code"));
		opa_index process = ADD(profile, process, .run = 1, .application = image, .id = i);
		opa_index thread = ADD(profile, thread, .process = process, .id = i);
		ADD(profile, exit, .thread = thread);
		ADD(profile, mapping, .run = 1, .process = process, .image = image);
		ADD(profile, sample, .run = 1, .thread = thread, .time = i, .cpu_plus_1 = i,
		    .count = 1);
		files_add(&files, profile);
	}
	const struct {
		enum opa_table table;
		opa_index summed, kept;
	} expected[] = {
		{ OPA_SYMBOLS, 1, 1 },	   { OPA_LOADS, 1, 1 },	    { OPA_LINES, 2, 2 },
		{ OPA_ATTACHMENTS, 1, 1 }, { OPA_PROCESSES, 1, 2 }, { OPA_THREADS, 1, 2 },
		{ OPA_EXITS, 0, 2 },	   { OPA_MAPPINGS, 0, 2 },  { OPA_SAMPLES, 1, 2 },
	};
	AUTO(opa_profile_guard) struct opa_profile *summed = sum_of(&files, usual);
	AUTO(opa_profile_guard) struct opa_profile *kept = sum_of(&files, keep_of(31));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_int_equal(opa_count(summed, expected[i].table), expected[i].summed);
		assert_int_equal(opa_count(kept, expected[i].table), expected[i].kept);
	}
	assert_string_equal(opa_text_get(summed, opa_symbols(summed)[1].name).data, "real");
}

static void a_runs_labels_join_those_of_its_samples(void **unused)
{
	AUTO(files_deinit) struct files files = { 0 };
	struct opa_profile *profile = new_profile();
	opa_index a = ADD(profile, label, .key = text_of(profile, "a"));
	opa_index b = ADD(profile, label, .key = text_of(profile, "b"));
	opa_index run = ADD(profile, run, .id = text_of(profile, "x"), .labels = a);
	opa_index both = ADD(profile, label, .parent = a, .key = text_of(profile, "b"));
	ADD(profile, sample, .run = run, .labels = b, .count = 1);
	ADD(profile, sample, .run = run, .labels = both, .count = 2);
	ADD(profile, sample, .run = run, .count = 4);
	ADD(profile, arc, .run = run, .count = 1);
	files_add(&files, profile);

	AUTO(opa_profile_guard) struct opa_profile *sum = sum_of(&files, usual);
	assert_int_equal(opa_count(sum, OPA_LABELS), 2);
	assert_int_equal(opa_count(sum, OPA_SAMPLES), 2);
	assert_int_equal(opa_samples(sum)[1].labels, opa_runs(sum)[1].labels);
	assert_int_equal(opa_samples(sum)[1].count, 4);
	assert_int_equal(opa_samples(sum)[2].count, 3);
	assert_int_equal(opa_samples(sum)[2].run, 0);
	assert_int_equal(opa_arcs(sum)[1].run, 1);
}

static void totals_that_overflow_are_refused(void **unused)
{
	for (uint64_t spread = 0; spread < 2; spread++) {
		AUTO(files_deinit) struct files files = { 0 };
		for (uint64_t i = 0; i < 2; i++) {
			struct opa_profile *profile = new_run(i ? "x" : "y", "");
			add_sample_at(profile, 0, i * spread, INT64_MAX / 2 + 1);
			files_add(&files, profile);
		}
		char_vector result;
		FAILS(try_merge(files.items, 2, usual, false, &result), OPA_ERROR_LIMIT, "64 bits");
	}
}

/** Each digit of @p parts is a part of one run. */
static void add_parts(struct files *files, const char *parts, int64_t duration, bool damaged)
{
	struct opa_profile *profile = new_run("run", "");
	for (; *parts; parts++) {
		ADD(profile, part, .run = 1, .number = (uint32_t)(*parts - '0'), .copies = 1,
		    .duration = duration, .damaged = damaged);
		add_sample_at(profile, 0, 0, duration);
	}
	files_add(files, profile);
}

static void only_what_is_wholly_present_is_skipped(void **unused)
{
	const struct {
		struct {
			const char *parts;
			int64_t duration;
			bool damaged;
		} files[3];
		int64_t total;
		const char *refusal;
	} cases[] = {
		{ { { "0", 1, 0 }, { "1", 1, 0 }, { "2", 1, 0 } }, 3, NULL },
		{ { { "012", 1, 0 }, { "23", 1, 0 }, { "3", 1, 0 } }, 4, NULL },
		{ { { "0", 1, 0 }, { "0", 5, 0 } }, 5, NULL },
		{ { { "01", 5, 1 }, { "0", 5, 0 }, { "1", 5, 0 } }, 10, NULL },
		// Each may have lost what the other has.
		{ { { "01", 5, 1 }, { "0", 5, 1 } }, 0, "may have more" },
		{ { { "01", 1, 0 }, { "12", 1, 0 } }, 0, "each has others" },
		{ { { "01", 1, 0 }, { "1", 5, 0 } }, 0, "may have more" },
		{ { { "01", 5, 1 }, { "1", 5, 0 } }, 0, "each has others" },
		{ { { "00", 1, 0 } }, 0, "more than once" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(files_deinit) struct files files = { 0 };
		for (size_t f = 0; f < 3 && cases[i].files[f].parts; f++)
			add_parts(&files, cases[i].files[f].parts, cases[i].files[f].duration,
				  cases[i].files[f].damaged);
		for (uint64_t state = i, round = 0; round < 6; round++) {
			shuffle(&files, &state);
			AUTO_FREE char_vector result = { 0 };
			struct opa_error *error =
				try_merge(files.items, files.count, usual, true, &result);
			if (cases[i].refusal) {
				FAILS(error, OPA_ERROR_USAGE, cases[i].refusal);
				continue;
			}
			OK(error);
			AUTO(opa_profile_guard)
			struct opa_profile *sum = profile_of(bytes_in(&result));
			assert_int_equal(opa_samples(sum)[1].count, cases[i].total);
		}
	}
}

static void a_run_without_parts_is_still_recognised(void **unused)
{
	AUTO(files_deinit) struct files files = { 0 };
	for (int i = 0; i < 2; i++) {
		struct opa_profile *profile = new_run("run", "");
		add_sample_at(profile, 0, 0, 1);
		files_add(&files, profile);
	}
	char_vector result;
	FAILS(try_merge(files.items, 2, usual, false, &result), OPA_ERROR_USAGE, "same recording");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_order_and_grouping_give_the_same_bytes),
		cmocka_unit_test(earlier_results_and_repeats_change_nothing_when_skipped),
		cmocka_unit_test(every_total_survives),
		cmocka_unit_test(a_raw_code_of_two_cpu_types_is_two_events_unless_told_otherwise),
		cmocka_unit_test(generated_code_is_summed_by_name),
		cmocka_unit_test(names_lines_and_attachments_stay_and_tasks_go),
		cmocka_unit_test(a_runs_labels_join_those_of_its_samples),
		cmocka_unit_test(totals_that_overflow_are_refused),
		cmocka_unit_test(only_what_is_wholly_present_is_skipped),
		cmocka_unit_test(a_run_without_parts_is_still_recognised),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
