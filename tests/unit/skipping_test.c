/* Reading less than all of an archive, and blocks of times. */
#include "format/container.h"
#include "tests/support/support.h"

enum {
	SAMPLES = 12000 // Enough for blocks that are read ahead.
};

/** Stacks of a few locations, sampled in order of time. */
static struct opa_profile *sampled(uint64_t seed)
{
	struct opa_profile *profile = new_profile();
	for (uint64_t time = 1; time <= SAMPLES; time++) {
		opa_index stack = 0;
		for (uint32_t depth = 1 + random_below(&seed, 6); depth; depth--) {
			opa_index location =
				ADD(profile, location, .address = random_below(&seed, 9));
			stack = ADD(profile, stack, .parent = stack, .location = location);
		}
		ADD(profile, sample, .time = time, .stack = stack, .count = 1,
		    .weight = random_below(&seed, 100), .cpu_plus_1 = random_below(&seed, 2));
	}
	return profile;
}

static char_vector two_segments(bool in_background)
{
	int fd = file_holding(bytes_of(""));
	for (uint64_t segment = 1; segment <= 2; segment++) {
		AUTO(opa_profile_guard) struct opa_profile *profile = sampled(segment);
		AUTO(opa_writer_guard) struct opa_writer *writer = NULL;
		struct opa_writer_options options = {
			"test", segment, 1, .flags = in_background ? OPA_WRITE_IN_BACKGROUND : 0
		};
		OK(opa_writer_create(fd, "test.opa", profile, &options, &writer));
		OK(opa_writer_finish(writer));
	}
	return content_of(fd);
}

/** Adds a sample of another profile, without what @p flags skip. */
static void add_reduced(struct opa_profile *to, const struct opa_profile *from,
			struct opa_sample sample, unsigned flags)
{
	opa_index leaf;
	OK(opa_copy(to, from, OPA_LOCATIONS, opa_stacks(from)[sample.stack].location, &leaf));
	if (flags & OPA_SKIP_CALLERS)
		sample.stack = ADD(to, stack, .location = leaf);
	else
		OK(opa_copy(to, from, OPA_STACKS, sample.stack, &sample.stack));
	sample.time = flags & OPA_SKIP_TIMES ? 0 : sample.time;
	OK(opa_add_sample(to, &sample, NULL));
}

/** The samples alone, as the reader gives them. */
static struct opa_profile *read_with(struct opa_bytes archive, unsigned flags, uint64_t faults)
{
	AUTO_CLOSE int fd = file_holding(archive);
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	AUTO(opa_reader_guard) struct opa_reader *reader = NULL;
	OK(opa_reader_create(fd, "test.opa", profile, flags, &reader));
	struct opa_profile *samples = new_profile();
	const struct opa_block *block;
	do {
		OK(opa_reader_next(reader, &block));
		for (size_t i = 0; block && i < block->sample_count; i++)
			add_reduced(samples, profile, block->samples[i], 0);
	} while (block);
	assert_int_equal(opa_reader_condition(reader)->faults > 0, faults);
	return samples;
}

static void each_flag_drops_only_what_it_names(void **state)
{
	AUTO_FREE char_vector archive = two_segments(false);
	for (unsigned flags = 0; flags < 2 * OPA_READ_AHEAD; flags += 2) {
		AUTO(opa_profile_guard) struct opa_profile *expected = new_profile();
		for (uint64_t segment = 1; segment <= 2; segment++) {
			AUTO(opa_profile_guard) struct opa_profile *whole = sampled(segment);
			for (opa_index i = 1; i <= opa_count(whole, OPA_SAMPLES); i++)
				add_reduced(expected, whole, opa_samples(whole)[i], flags);
		}
		AUTO(opa_profile_guard)
		struct opa_profile *read = read_with(bytes_in(&archive), flags, 0);
		assert_same_profile(read, expected);
	}
}

static void skipping_callers_keeps_only_the_locations_of_leaves_and_arcs(void **state)
{
	AUTO(opa_profile_guard) struct opa_profile *whole = new_profile();
	opa_index stack = 0;
	for (uint64_t address = 1; address <= 4; address++) {
		opa_index location = ADD(whole, location, .address = address);
		stack = ADD(whole, stack, .parent = stack, .location = location);
	}
	ADD(whole, sample, .stack = stack, .count = 1);
	ADD(whole, arc, .caller = 2, .callee = 4, .count = 1);
	AUTO_FREE char_vector archive = archive_of(whole, 1);

	AUTO_CLOSE int fd = file_holding(bytes_in(&archive));
	AUTO(opa_profile_guard) struct opa_profile *read = new_profile();
	AUTO(opa_reader_guard) struct opa_reader *reader = NULL;
	OK(opa_reader_create(fd, "test.opa", read, OPA_SKIP_CALLERS, &reader));
	const struct opa_block *block;
	do
		OK(opa_reader_next(reader, &block));
	while (block);
	assert_int_equal(opa_count(read, OPA_LOCATIONS), 2);
	assert_int_equal(opa_locations(read)[opa_arcs(read)[1].caller].address, 2);
	assert_int_equal(opa_locations(read)[opa_arcs(read)[1].callee].address, 4);
	assert_int_equal(opa_count(read, OPA_STACKS), 1);
	assert_int_equal(opa_locations(read)[opa_stacks(read)[1].location].address, 4);
}

static void damaged_times_are_noticed_even_when_skipped_and_lose_no_sample(void **state)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = sampled(1);
	AUTO_FREE char_vector archive = archive_of(profile, 1);
	AUTO(opa_profile_guard)
	struct opa_profile *timeless = read_with(bytes_in(&archive), OPA_SKIP_TIMES, 0);

	struct block_prefix prefix = { 0 };
	size_t end = 0;
	while (prefix.kind != BLOCK_TIMES) {
		REQUIRE(block_prefix_decode(bytes_at(archive.items + end, archive.count - end),
					    &prefix));
		end += BLOCK_PREFIX_SIZE + prefix.stored_size;
	}
	archive.items[end - prefix.stored_size / 2] ^= 1;
	static const unsigned flags[] = { 0, OPA_SKIP_TIMES, OPA_READ_AHEAD };
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		AUTO(opa_profile_guard)
		struct opa_profile *read = read_with(bytes_in(&archive), flags[i], 1);
		assert_same_profile(read, timeless);
	}
}

static void writing_in_the_background_gives_the_same_bytes(void **state)
{
	AUTO_FREE char_vector plain = two_segments(false), threaded = two_segments(true);
	assert_true(bytes_equal(bytes_in(&plain), bytes_in(&threaded)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_flag_drops_only_what_it_names),
		cmocka_unit_test(skipping_callers_keeps_only_the_locations_of_leaves_and_arcs),
		cmocka_unit_test(damaged_times_are_noticed_even_when_skipped_and_lose_no_sample),
		cmocka_unit_test(writing_in_the_background_gives_the_same_bytes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
