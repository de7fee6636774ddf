/* Processes, mappings and stacks, from made-up records. */
#include "tests/support/support.h"
#include "track/order.h"
#include "track/tracker.h"

#include <inttypes.h>
#include <linux/perf_event.h>

struct world {
	struct opa_profile *profile;
	struct image_set *images;
	struct tracker *tracker;
	uint64_t clock;
	bool memory_is_copy;
	struct opa_sample last;
	unsigned samples;
};

static struct opa_error *identify(void *context, const struct record *map, struct region *region)
{
	struct world *world = context;
	struct image_description description = {
		.kind = OPA_IMAGE_FILE,
		.space = OPA_SPACE_FILE_OFFSET,
		.path = map->map.path,
	};
	if (bytes_are(map->map.path, "hidden"))
		region->kind = REGION_OPAQUE;
	return image_set_add(world->images, &description, NULL, &region->image.id);
}

static bool holds_copy(void *context, uint32_t pid, const struct region *region)
{
	return ((struct world *)context)->memory_is_copy;
}

static struct opa_error *keep_sample(void *context, const struct opa_sample *sample)
{
	struct world *world = context;
	world->last = *sample;
	world->samples++;
	return NULL;
}

static void feed(struct world *world, struct record record)
{
	record.time = ++world->clock;
	OK(tracker_feed(world->tracker, &record, 0));
}

static void map(struct world *world, uint32_t pid, const char *path, uint64_t start, uint64_t size)
{
	feed(world,
	     (struct record){ .kind = RECORD_MAP,
			      .mode = pid ? MODE_USER : MODE_KERNEL,
			      .pid = pid,
			      .tid = pid,
			      .map = { .start = start, .size = size, .path = bytes_of(path) } });
}

static void name(struct world *world, uint32_t pid, uint32_t tid, const char *text, bool by_exec)
{
	feed(world, (struct record){ .kind = RECORD_NAME,
				     .pid = pid,
				     .tid = tid,
				     .name = { bytes_of(text), by_exec } });
}

static void task(struct world *world, enum record_kind kind, uint32_t parent, uint32_t pid,
		 uint32_t tid)
{
	feed(world,
	     (struct record){ .kind = kind, .pid = pid, .tid = tid, .parent = { parent, parent } });
}

/** Process 10 runs /app, which lies at 0x1000, with /lib at 0x5000. */
static int create_world(void **state)
{
	struct world *world;
	OK(ALLOCATE(world, 1));
	world->profile = new_profile();
	OK(image_set_create(world->profile, &world->images));
	struct tracker_options options = {
		.profile = world->profile,
		.run = ADD(world->profile, run, .time_resolution = 1),
		.images = world->images,
		.finder = { identify, holds_copy, world },
		.sink = { keep_sample, world },
		.max_depth = 6,
	};
	OK(tracker_create(&options, &world->tracker));
	map(world, 0, "kernel", 0x100000, 0x1000);
	name(world, 10, 10, "app", true);
	map(world, 10, "/app", 0x1000, 0x1000);
	map(world, 10, "/lib", 0x5000, 0x3000);
	*state = world;
	return 0;
}

static int destroy_world(void **state)
{
	struct world *world = *state;
	tracker_destroy(world->tracker);
	image_set_destroy(world->images);
	opa_profile_destroy(world->profile);
	free(world);
	return 0;
}

static const char *path_of(const struct opa_profile *profile, opa_index image)
{
	return image ? opa_text_get(profile, opa_images(profile)[image].path).data : "?";
}

/** Checks the last sample, written as "thread application: leaf caller...", with ^ for a return. */
static void expect_last(const struct world *world, const char *expected)
{
	const struct opa_profile *profile = world->profile;
	const struct opa_thread *thread = &opa_threads(profile)[world->last.thread];
	char text[256];
	FILE *out = fmemopen(text, sizeof(text), "w");
	fprintf(out, "%s %s:", opa_text_get(profile, thread->name).data,
		path_of(profile, opa_processes(profile)[thread->process].application));
	for (opa_index i = world->last.stack; i; i = opa_stacks(profile)[i].parent) {
		const struct opa_stack *stack = &opa_stacks(profile)[i];
		const struct opa_location *location = &opa_locations(profile)[stack->location];
		fprintf(out, " %s%s+%" PRIx64, location->role == OPA_ROLE_RETURN ? "^" : "",
			path_of(profile, location->image), location->address);
		if (stack->cut)
			fprintf(out, " cut%u", stack->cut);
	}
	fclose(out);
	assert_string_equal(text, expected);
}

static void sample(struct world *world, uint32_t pid, uint32_t tid, enum code_mode mode,
		   uint64_t address, struct opa_bytes chain)
{
	feed(world,
	     (struct record){ .kind = RECORD_SAMPLE,
			      .mode = mode,
			      .pid = pid,
			      .tid = tid,
			      .sample = { .address = address,
					  .period = 1,
					  .chain = cursor_over(chain, HOST_IS_BIG_ENDIAN) } });
}

#define CHAIN(...) bytes_at((uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static void expect_at(struct world *world, uint32_t pid, uint32_t tid, uint64_t address,
		      const char *expected)
{
	unsigned before = world->samples;
	sample(world, pid, tid, MODE_USER, address, bytes_of(""));
	assert_int_equal(world->samples, before + 1);
	expect_last(world, expected);
}

static void a_forked_child_gets_its_parents_mappings(void **state)
{
	task(*state, RECORD_FORK, 10, 11, 11);
	expect_at(*state, 11, 11, 0x5010, "app /app: /lib+10");
}

static void a_later_mapping_reaches_threads_but_not_children(void **state)
{
	task(*state, RECORD_FORK, 10, 11, 11);
	task(*state, RECORD_FORK, 10, 10, 12);
	expect_at(*state, 10, 12, 0x5010, "app /app: /lib+10");
	map(*state, 10, "/other", 0x5000, 0x3000);
	expect_at(*state, 11, 11, 0x5010, "app /app: /lib+10");
	expect_at(*state, 10, 12, 0x5010, "app /app: /other+10");
}

static void an_exec_starts_a_new_name_and_address_space(void **state)
{
	struct world *world = *state;
	expect_at(world, 10, 10, 0x1010, "app /app: /app+10");
	struct opa_sample before = world->last;
	name(world, 10, 10, "next", true);
	map(world, 10, "/next", 0x1000, 0x1000);
	expect_at(world, 10, 10, 0x1010, "next /next: /next+10");
	expect_at(world, 10, 10, 0x5010, "next /next: ?+0");
	world->last = before;
	expect_last(world, "app /app: /app+10");
}

static void samples_inside_an_exec_belong_to_the_new_program(void **state)
{
	struct world *world = *state;
	name(world, 10, 10, "next", true);
	sample(world, 10, 10, MODE_KERNEL, 0x100010, bytes_of(""));
	map(world, 10, "/next", 0x1000, 0x1000);
	expect_last(world, "next /next: kernel+10");

	name(world, 10, 10, "never", true);
	sample(world, 10, 10, MODE_KERNEL, 0x100020, bytes_of(""));
	OK(tracker_finish(world->tracker));
	expect_last(world, "never ?: kernel+20");
}

static void mappings_outlive_the_main_thread_and_repeated_exits(void **state)
{
	struct world *world = *state;
	task(world, RECORD_FORK, 10, 10, 12);
	expect_at(world, 10, 10, 0x5010, "app /app: /lib+10");
	task(world, RECORD_EXIT, 1, 10, 10);
	task(world, RECORD_EXIT, 1, 10, 10);
	expect_at(world, 10, 12, 0x5020, "app /app: /lib+20");
	assert_int_equal(opa_count(world->profile, OPA_EXITS), 1);
}

static void a_reused_pid_carries_nothing_over(void **state)
{
	struct world *world = *state;
	expect_at(world, 10, 10, 0x5010, "app /app: /lib+10");
	opa_index first = opa_threads(world->profile)[world->last.thread].process;
	task(world, RECORD_EXIT, 1, 10, 10);
	name(world, 20, 20, "shell", true);
	map(world, 20, "/shell", 0x9000, 0x1000);
	task(world, RECORD_FORK, 20, 10, 10);
	expect_at(world, 10, 10, 0x5010, "shell /shell: ?+0");
	expect_at(world, 10, 10, 0x9010, "shell /shell: /shell+10");
	assert_int_not_equal(opa_threads(world->profile)[world->last.thread].process, first);
}

static void an_overlap_wins_only_where_and_when_it_lies(void **state)
{
	expect_at(*state, 10, 10, 0x6010, "app /app: /lib+1010");
	map(*state, 10, "/middle", 0x6000, 0x1000);
	expect_at(*state, 10, 10, 0x5fff, "app /app: /lib+fff");
	expect_at(*state, 10, 10, 0x6010, "app /app: /middle+10");
	expect_at(*state, 10, 10, 0x7000, "app /app: /lib+2000");
}

static void random_overlaps_agree_with_a_page_table(void **state)
{
	for (uint64_t seed = 1; seed <= 100; seed++) {
		uint64_t random = seed;
		AUTO_FREE address_space space = { 0 };
		struct region pages[64] = { 0 };
		for (image_id image = 1; image <= 30; image++) {
			uint64_t start = random_below(&random, 48);
			struct region region = { .start = start,
						 .end = start + random_below(&random, 16),
						 .offset = image * UINT64_C(100),
						 .image.id = image };
			OK(address_space_map(&space, &region));
			for (uint64_t page = region.start; page < region.end; page++)
				pages[page] = region;
		}
		for (uint64_t page = 0; page < ARRAY_SIZE(pages); page++) {
			const struct region *found =
				address_space_find(&space, page) ?: &(struct region){ 0 };
			assert_int_equal(found->image.id, pages[page].image.id);
			assert_int_equal(found->offset - found->start,
					 pages[page].offset - pages[page].start);
		}
	}
}

static void anonymous_memory_keeps_a_files_names_only_if_it_is_a_copy(void **state)
{
	struct world *world = *state;
	map(world, 10, "//anon", 0x5000, 0x1000);
	expect_at(world, 10, 10, 0x5010, "app /app: anon (tgid:10)+5010");
	world->memory_is_copy = true;
	map(world, 10, "//anon", 0x7000, 0x2000);
	expect_at(world, 10, 10, 0x8010, "app /app: anon (tgid:10)+8010");
	expect_at(world, 10, 10, 0x7010, "app /app: /lib+2010");
	assert_true(opa_mappings(world->profile)[opa_count(world->profile, OPA_MAPPINGS)].copied);
}

static void an_address_in_no_mapping_still_counts(void **state)
{
	expect_at(*state, 10, 10, 0x2000, "app /app: ?+0");
	expect_at(*state, 99, 99, 0x1010, " ?: ?+0");
}

static void renaming_a_thread_leaves_its_earlier_samples(void **state)
{
	task(*state, RECORD_FORK, 10, 10, 12);
	expect_at(*state, 10, 12, 0x1010, "app /app: /app+10");
	name(*state, 10, 12, "worker", false);
	expect_at(*state, 10, 12, 0x1010, "worker /app: /app+10");
	expect_at(*state, 10, 10, 0x1010, "app /app: /app+10");
}

static void only_callers_are_return_addresses(void **state)
{
	sample(*state, 10, 10, MODE_KERNEL, 0x100010,
	       CHAIN(PERF_CONTEXT_KERNEL, 0x100010, 0x100020, PERF_CONTEXT_USER, 0x5000, 0x2000));
	expect_last(*state, "app /app: kernel+10 ^kernel+20 /lib+0 ^/app+1000");
}

static void stacks_say_why_they_were_cut(void **state)
{
	sample(*state, 10, 10, MODE_USER, 0x5010,
	       CHAIN(PERF_CONTEXT_USER, 0x5010, 0x1020, 0x42, 0x1030));
	expect_last(*state, "app /app: /lib+10 ^/app+20 cut2");
	sample(*state, 10, 10, MODE_USER, 0x1001,
	       CHAIN(PERF_CONTEXT_USER, 0x1001, 0x1002, 0x1002, 0x1002, 0x1002, 0x1002));
	expect_last(*state, "app /app: /app+1 ^/app+2 ^/app+2 ^/app+2 ^/app+2 ^/app+2 cut1");
}

static void hidden_kernel_addresses_make_one_bucket(void **state)
{
	map(*state, 0, "hidden", 0, UINT64_MAX);
	sample(*state, 10, 10, MODE_KERNEL, 0x100010,
	       CHAIN(PERF_CONTEXT_KERNEL, 0x100010, 0x100020, PERF_CONTEXT_USER, 0x1010));
	expect_last(*state, "app /app: hidden+0 /app+10");
}

static bool only_ten_exists(uint32_t id)
{
	return id == 10;
}

static void tasks_that_have_gone_are_let_go_a_sweep_later(void **state)
{
	struct world *world = *state;
	task(world, RECORD_FORK, 10, 11, 11);
	OK(tracker_sweep(world->tracker, only_ten_exists));
	expect_at(world, 11, 11, 0x5010, "app /app: /lib+10");
	OK(tracker_sweep(world->tracker, only_ten_exists));
	assert_false(tracker_knows(world->tracker, 11));
	expect_at(world, 10, 10, 0x5010, "app /app: /lib+10");
}

static struct opa_error *note_order(void *context, struct opa_bytes record, uint32_t tag)
{
	return vector_append((char_vector *)context, record.data, record.size);
}

static void records_of_several_cpus_come_out_by_time(void **state)
{
	AUTO_FREE char_vector seen = { 0 };
	AUTO(record_order_deinit)
	struct record_order order = { .release = note_order, .context = &seen };
	OK(record_order_push(&order, 30, bytes_of("c"), 0));
	OK(record_order_push(&order, 10, bytes_of("a"), 0));
	OK(record_order_end_round(&order));
	// The mapping that "c" needs was written just after its CPU's buffer had been read.
	OK(record_order_push(&order, 20, bytes_of("b"), 0));
	OK(record_order_push(&order, 40, bytes_of("d"), 0));
	OK(record_order_push(&order, 40, bytes_of("e"), 0));
	OK(record_order_end_round(&order));
	assert_true(bytes_are(bytes_in(&seen), "abc"));
	OK(record_order_finish(&order));
	assert_true(bytes_are(bytes_in(&seen), "abcde"));
}

/** Mostly return addresses; sometimes a marker, junk, or the kernel's code. */
static uint64_t random_entry(uint64_t *seed)
{
	static const uint64_t entries[] = {
		0x1010,
		0x1020,
		0x5010,
		0x1010,
		0x1020,
		0x5010,
		0x9010,
		0x1010,
		0x1020,
		0x100010,
		PERF_CONTEXT_USER,
		PERF_CONTEXT_KERNEL,
	};
	return entries[random_below(seed, ARRAY_SIZE(entries))];
}

static void a_stack_does_not_depend_on_the_sample_before(void **state)
{
	struct world *world = *state;
	uint64_t seed = 1, room[9], *end = room + ARRAY_SIZE(room), *chain = end;
	for (int round = 0; round < 20000; round++) {
		// The root's end of the chain stays, and the rest changes.
		chain += random_below(&seed, (uint32_t)(end - chain) + 1);
		for (uint32_t more = random_below(&seed, 7); more && chain > room; more--)
			*--chain = random_entry(&seed);
		struct opa_bytes bytes = bytes_at(chain, (size_t)(end - chain) * sizeof(*chain));
		bool in_kernel = !random_below(&seed, 4);
		enum code_mode mode = in_kernel ? MODE_KERNEL : MODE_USER;
		uint64_t address = in_kernel ? 0x100020 : 0x1030;
		if (round % 5000 == 2500)
			map(world, 10, round < 10000 ? "hidden" : "/late", 0x9000, 0x1000);

		sample(world, 10, 10, mode, address, bytes);
		opa_index after_others = world->last.stack;
		sample(world, 10, 11, MODE_USER, 0x1030, bytes_of(""));
		sample(world, 10, 11, mode, address, bytes);
		assert_int_equal(world->last.stack, after_others);
	}
}

#define WORLD_TEST(test) cmocka_unit_test_setup_teardown(test, create_world, destroy_world)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(a_forked_child_gets_its_parents_mappings),
		WORLD_TEST(a_later_mapping_reaches_threads_but_not_children),
		WORLD_TEST(an_exec_starts_a_new_name_and_address_space),
		WORLD_TEST(samples_inside_an_exec_belong_to_the_new_program),
		WORLD_TEST(mappings_outlive_the_main_thread_and_repeated_exits),
		WORLD_TEST(a_reused_pid_carries_nothing_over),
		WORLD_TEST(an_overlap_wins_only_where_and_when_it_lies),
		cmocka_unit_test(random_overlaps_agree_with_a_page_table),
		WORLD_TEST(anonymous_memory_keeps_a_files_names_only_if_it_is_a_copy),
		WORLD_TEST(an_address_in_no_mapping_still_counts),
		WORLD_TEST(renaming_a_thread_leaves_its_earlier_samples),
		WORLD_TEST(only_callers_are_return_addresses),
		WORLD_TEST(stacks_say_why_they_were_cut),
		WORLD_TEST(a_stack_does_not_depend_on_the_sample_before),
		WORLD_TEST(hidden_kernel_addresses_make_one_bucket),
		WORLD_TEST(tasks_that_have_gone_are_let_go_a_sweep_later),
		cmocka_unit_test(records_of_several_cpus_come_out_by_time),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
