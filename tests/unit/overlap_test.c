/*
 * However a profile is split, regrouped, damaged and imported again, a merge of the pieces is their
 * exact union or a refusal. Sample N weighs 2^N and counts 1, so the total weight of any file says
 * which samples it has, and its total count whether it has any of them twice.
 */
#include "merge/merge.h"
#include "tests/support/support.h"

#include <malloc.h>

enum {
	SEEDS = 60,
	SAMPLES = 48,
	SAMPLES_IN_FLUSH = 6,
	MOST_FILES = 16,
	MILLISECOND = 1000000,
	START_CLOCK = 5 * MILLISECOND,
};

struct files {
	int fds[MOST_FILES];
	size_t count;
};

static void files_deinit(struct files *files)
{
	while (files->count)
		close(files->fds[--files->count]);
}

/** Consumes @p content. */
static void files_add(struct files *files, char_vector content)
{
	files->fds[files->count++] = file_holding(bytes_in(&content));
	free(content.items);
}

struct path {
	char text[32];
};

static struct path path_of(int fd)
{
	struct path path;
	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

static opa_index add_image(struct opa_profile *profile, const char *name)
{
	bool is_anonymous = *name == '[';
	opa_text text = text_of(profile, name);
	return ADD(profile, image, .kind = is_anonymous ? OPA_IMAGE_ANONYMOUS : OPA_IMAGE_FILE,
		   .identity_kind = is_anonymous ? OPA_IDENTITY_PROCESS : OPA_IDENTITY_BOOT,
		   .identity = text, .path = text);
}

static void add_sample(struct opa_profile *profile, uint64_t *state, opa_index run, int number)
{
	static const char *const images[] = { "/a", "/b", "/libz.so", "[x]", "[y]" };
	uint32_t pid = 1 + random_below(state, 2);
	opa_index application = add_image(profile, images[pid - 1]);
	opa_index image = add_image(profile, images[random_below(state, ARRAY_SIZE(images))]);
	opa_index process = ADD(profile, process, .run = run, .application = application,
				.has_id = true, .id = pid);
	opa_index location = ADD(profile, location, .image = image, .address = (uint64_t)number);
	uint32_t event = random_below(state, 2);
	struct opa_sample sample = {
		.time = START_CLOCK + (uint64_t)number * MILLISECOND,
		.run = run,
		.count = 1,
		.weight = INT64_C(1) << number,
	};
	sample.event =
		ADD(profile, event, .position = event, .name = text_of(profile, event ? "f" : "e"));
	sample.thread = ADD(profile, thread, .process = process, .has_id = true,
			    .id = 10 * pid + random_below(state, 2));
	sample.labels = ADD(profile, label, .key = text_of(profile, "k"),
			    .text = text_of(profile, random_below(state, 2) ? "p" : "q"));
	sample.stack = ADD(profile, stack, .location = location);
	sample.cpu_plus_1 = 1 + random_below(state, 2);
	OK(opa_add_sample(profile, &sample, NULL));
}

/** One run in one or two segments, flushed as a recorder does, with one loss in all. */
static char_vector record(uint64_t *state)
{
	int fd = file_holding(bytes_of(""));
	int parts = 1 + (int)random_below(state, 2), each = SAMPLES / parts;
	for (int part = 0; part < parts; part++) {
		AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
		opa_index run = ADD(profile, run, .id = text_of(profile, "run"),
				    .start_clock = START_CLOCK, .time_resolution = 1);
		ADD(profile, part, run, (uint32_t)part, .copies = 1);
		if (part)
			ADD(profile, part_start, run, (uint32_t)part,
			    .offset = (uint64_t)each * MILLISECOND);
		else
			ADD(profile, loss, .run = run, .kind = OPA_LOSS_SAMPLES, .count = 1);
		AUTO(opa_writer_guard)
		struct opa_writer *writer = writer_on(fd, profile, (uint64_t)part + 1);
		for (int i = 0; i < each; i++) {
			add_sample(profile, state, run, part * each + i);
			ADD(profile, part, run, (uint32_t)part, .duration = MILLISECOND);
			if ((i + 1) % SAMPLES_IN_FLUSH == 0)
				OK(opa_writer_flush(writer));
		}
		OK(opa_writer_finish(writer));
	}
	return content_of(fd);
}

/** Rewrites a file, through @p specification unless that is NULL. */
static struct opa_error *try_select(int fd, const char *specification, char_vector *ret)
{
	AUTO(notices_deinit) struct notices notices = { 0 };
	AUTO(file_search_deinit) struct file_search search = { 0 };
	AUTO(selection_deinit) struct selection selection = { 0 };
	struct path path = path_of(fd);
	char *operands[] = { path.text, (char *)specification };
	OK(selection_parse(&selection, (struct operands){ operands, specification ? 2 : 1 }));
	OK(selection_find_inputs(&selection, NULL));
	AUTO(rewrite_deinit) struct rewrite rewrite = { "test", &search, .notices = &notices };
	OK(rewrite_init(&rewrite));
	TRY(rewrite_read(&rewrite, &selection));
	*ret = written_by(&rewrite);
	return NULL;
}

static struct opa_error *try_merge(const int *fds, size_t count, unsigned keep,
				   bool skip_duplicates, char_vector *ret)
{
	AUTO(notices_deinit) struct notices notices = { 0 };
	AUTO(inputs_deinit) struct inputs inputs = { 0 };
	for (size_t i = 0; i < count; i++)
		OK(inputs_add(&inputs, path_of(fds[i]).text, &notices));
	return merge_inputs(&inputs, keep, skip_duplicates, ret);
}

struct sample_set {
	uint64_t members;
	int64_t count;
};

static struct sample_set samples_of(struct opa_bytes archive)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	struct sample_set set = { 0 };
	opa_error_destroy(read_archive(archive, profile, &(struct opa_condition){ 0 }));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		set.members += (uint64_t)opa_samples(profile)[i].weight;
		set.count += opa_samples(profile)[i].count;
	}
	return set;
}

/** Each pair divides any profile in two. */
static const char *const halves[][2] = {
	{ "time:0-0.012", "time:0.012-" },
	{ "time:0-0.0305", "time:0.0305-" },
	{ "time:0.01-0.02,0.03-0.04", "time:0-0.01,0.02-0.03,0.04-" },
	{ "event:e", "event:f" },
	{ "image:/a", "image:/b" },
	{ "/libz.so", "image-exclude:/libz.so" },
	{ "tgid:1", "tid:20,21" },
	{ "tid:10,20", "tid:11,21" },
	{ "cpu:0", "cpu:1" },
	{ "label:k=p", "label:k=q" },
	// These cannot be told apart once they are merged, so they may be refused.
	{ "[x]", "image-exclude:[x]" },
	{ "[y]", "[anon]" },
};

enum {
	SURE_HALVES = 10
};

static char_vector damaged(int fd, uint64_t *state)
{
	char_vector content = content_of(dup(fd));
	// The header is mostly the schema, and losing it loses nothing else.
	size_t at = content.count - 1 - random_below(state, (uint32_t)content.count / 2);
	if (random_below(state, 2))
		content.count = at;
	else
		content.items[at] ^= 1;
	return content;
}

/** Picks up to @p most of the files, and gives the samples that they hold between them. */
static size_t pick(const struct files *files, uint64_t *state, uint32_t most, int *ret,
		   uint64_t *members)
{
	size_t count = 1 + random_below(state, most);
	*members = 0;
	for (size_t i = 0; i < count; i++) {
		ret[i] = files->fds[random_below(state, (uint32_t)files->count)];
		AUTO_FREE char_vector content = content_of(dup(ret[i]));
		*members |= samples_of(bytes_in(&content)).members;
	}
	return count;
}

/** Merges some of the files, and returns false if that is refused. */
static bool merge_some(const struct files *files, uint64_t *state, uint64_t seed, char_vector *ret)
{
	int fds[3];
	uint64_t members;
	size_t count = pick(files, state, ARRAY_SIZE(fds), fds, &members);
	unsigned keep = random_below(state, 2) ? KEEP_RUN | KEEP_TIME | KEEP_THREAD | KEEP_CPU : 0;
	AUTO_ERROR struct opa_error *refusal =
		try_merge(fds, count, keep, random_below(state, 2), ret);
	if (refusal)
		return false;
	struct sample_set merged = samples_of(bytes_in(ret));
	if (merged.members != members || merged.count != __builtin_popcountll(members))
		fail_msg("seed %u: %d samples were merged, and the inputs have %d", (unsigned)seed,
			 (int)merged.count, __builtin_popcountll(members));
	return true;
}

static void derive_file(struct files *files, uint64_t *state, uint64_t seed)
{
	int fd = files->fds[random_below(state, (uint32_t)files->count)];
	const char *specification =
		halves[random_below(state, ARRAY_SIZE(halves))][random_below(state, 2)];
	uint32_t way = random_below(state, 8);
	char_vector content = { 0 };
	if (way == 0)
		content = damaged(fd, state);
	else if (way <= 2)
		merge_some(files, state, seed, &content);
	else // A selection may match nothing, or ask for times that a merge has dropped.
		opa_error_destroy(try_select(fd, way == 3 ? NULL : specification, &content));
	if (content.count)
		files_add(files, content);
}

static void a_merge_is_the_exact_union_or_a_refusal(void **unused)
{
	int merged = 0, refused = 0;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		uint64_t state = seed;
		AUTO(files_deinit) struct files files = { 0 };
		files_add(&files, record(&state));
		for (int i = 1; i < MOST_FILES; i++)
			derive_file(&files, &state, seed);
		for (int i = 0; i < MOST_FILES; i++) {
			AUTO_FREE char_vector result = { 0 };
			if (merge_some(&files, &state, seed, &result))
				merged++;
			else
				refused++;
		}
	}
	assert_true(merged > SEEDS * MOST_FILES / 3);
	assert_true(refused > SEEDS * MOST_FILES / 10);
}

/** Replaces a file with its two halves. One that would be empty is left out. */
static void split(struct files *files, size_t place, const char *const specifications[2])
{
	AUTO_CLOSE int fd = files->fds[place];
	files->fds[place] = files->fds[--files->count];
	for (int side = 0; side < 2; side++) {
		char_vector half = { 0 };
		AUTO_ERROR struct opa_error *error = try_select(fd, specifications[side], &half);
		if (!error)
			files_add(files, half);
	}
}

static void disjoint_pieces_add_up_and_give_way_to_the_whole(void **unused)
{
	for (uint64_t seed = 0; seed < SEEDS / 2; seed++) {
		uint64_t state = seed;
		AUTO(files_deinit) struct files pieces = { 0 };
		files_add(&pieces, record(&state));
		int whole = dup(pieces.fds[0]);
		AUTO_FREE char_vector expected = { 0 };
		OK(try_merge(&whole, 1, 0, false, &expected));
		uint32_t splits = 1 + random_below(&state, 3);
		for (uint32_t i = 0; i < splits; i++)
			split(&pieces, random_below(&state, (uint32_t)pieces.count),
			      halves[random_below(&state, SURE_HALVES)]);

		AUTO_FREE char_vector sum = { 0 };
		OK(try_merge(pieces.fds, pieces.count, 0, seed % 2, &sum));
		assert_int_equal(samples_of(bytes_in(&sum)).count, SAMPLES);
		AUTO(opa_profile_guard) struct opa_profile *profile = profile_of(bytes_in(&sum));
		assert_int_equal(opa_losses(profile)[1].count, 1);
		if (splits == 1) {
			AUTO(opa_profile_guard)
			struct opa_profile *unsplit = profile_of(bytes_in(&expected));
			assert_same_profile(profile, unsplit);
		}

		pieces.fds[pieces.count++] = whole;
		AUTO_FREE char_vector skipping = { 0 };
		FAILS(try_merge(pieces.fds, pieces.count, 0, false, &skipping), OPA_ERROR_USAGE,
		      "--skip-duplicates");
		OK(try_merge(pieces.fds, pieces.count, 0, true, &skipping));
		assert_int_equal(samples_of(bytes_in(&skipping)).count, SAMPLES);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_merge_is_the_exact_union_or_a_refusal),
		cmocka_unit_test(disjoint_pieces_add_up_and_give_way_to_the_whole),
	};
	// Thousands of writers would each take their memory from the kernel afresh.
	mallopt(M_MMAP_THRESHOLD, 30 << 20);
	mallopt(M_TRIM_THRESHOLD, 1 << 30);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
