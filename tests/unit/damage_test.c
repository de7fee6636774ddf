/* Archives that were cut, damaged, appended to, or written by a later release. */
#include "format/block_packer.h"
#include "tests/support/support.h"

enum {
	FLUSHES = 3,
	SAMPLES_IN_FLUSH = 10,
	ALL_SAMPLES = FLUSHES * SAMPLES_IN_FLUSH,
};

/** Each flush deepens one stack, and samples it. */
static char_vector recording(uint64_t segment, struct opa_bytes attached)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	int fd = file_holding(bytes_of(""));
	AUTO(opa_writer_guard) struct opa_writer *writer = writer_on(fd, profile, segment);
	opa_index stack = 0;
	for (uint64_t flush = 1; flush <= FLUSHES; flush++) {
		opa_index location = ADD(profile, location, .address = flush);
		stack = ADD(profile, stack, .parent = stack, .location = location);
		for (uint64_t i = 0; i < SAMPLES_IN_FLUSH; i++)
			ADD(profile, sample, .time = flush * 100 + i, .stack = stack, .count = 1);
		opa_text data;
		OK(opa_text_add(profile, attached, &data));
		if (data)
			ADD(profile, attachment, .data = data);
		OK(opa_writer_flush(writer));
	}
	OK(opa_writer_finish(writer));
	return content_of(fd);
}

struct outcome {
	struct opa_condition condition;
	int64_t samples;
};

static struct outcome outcome_of(struct opa_bytes archive)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	struct outcome outcome = { 0 };
	OK(read_archive(archive, profile, &outcome.condition));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(profile)[i];
		// Each sample is where it was, or nowhere; never somewhere else.
		opa_index leaf = opa_stacks(profile)[sample->stack].location;
		assert_true(!leaf || opa_locations(profile)[leaf].address == sample->time / 100);
		outcome.samples += sample->count;
	}
	return outcome;
}

struct block_place {
	size_t start;
	size_t end;
	struct block_prefix prefix;
};

static struct block_place block_holding(struct opa_bytes archive, size_t offset)
{
	struct block_place place = { 0 };
	do {
		place.start = place.end;
		REQUIRE(block_prefix_decode(
			bytes_at(archive.data + place.start, archive.size - place.start),
			&place.prefix));
		place.end += BLOCK_PREFIX_SIZE + place.prefix.stored_size;
	} while (place.end <= offset);
	return place;
}

static struct block_place nth_block(struct opa_bytes archive, uint32_t sequence)
{
	struct block_place place = block_holding(archive, 0);
	while (place.prefix.sequence != sequence)
		place = block_holding(archive, place.end);
	return place;
}

static void a_cut_at_any_byte_keeps_every_whole_block(void **state)
{
	AUTO_FREE char_vector archive = recording(1, bytes_of(""));
	int64_t whole = 0;
	for (size_t size = 1; size < archive.count; size++) {
		struct block_place last = block_holding(bytes_in(&archive), size - 1);
		if (last.end == size && last.prefix.kind == BLOCK_MEASUREMENTS)
			whole += SAMPLES_IN_FLUSH;
		struct outcome outcome = outcome_of(bytes_at(archive.items, size));
		assert_int_equal(outcome.samples, whole);
		assert_int_equal(outcome.condition.faults, 1);
		assert_int_equal(outcome.condition.unfinished_segments, 1);
	}
	assert_int_equal(whole, ALL_SAMPLES);
}

static void a_flipped_bit_is_noticed_and_loses_one_block_at_most(void **state)
{
	AUTO_FREE char_vector archive = recording(1, bytes_of(""));
	for (size_t at = 0; at < archive.count; at++) {
		bool in_samples =
			block_holding(bytes_in(&archive), at).prefix.kind == BLOCK_MEASUREMENTS;
		unsigned char *byte = (unsigned char *)&archive.items[at];
		*byte ^= 1U << at % 8;
		struct outcome outcome = outcome_of(bytes_in(&archive));
		assert_true(outcome.condition.faults);
		assert_int_equal(outcome.samples, ALL_SAMPLES - in_samples * SAMPLES_IN_FLUSH);
		*byte ^= 1U << at % 8;
	}
}

static void callers_in_a_lost_block_are_marked_as_lost(void **state)
{
	AUTO_FREE char_vector archive = recording(1, bytes_of(""));
	archive.items[nth_block(bytes_in(&archive), 1).start]++;
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	struct opa_condition condition;
	OK(read_archive(bytes_in(&archive), profile, &condition));
	assert_int_equal(opa_count(profile, OPA_STACKS), FLUSHES - 1);
	assert_int_equal(opa_stacks(profile)[1].cut, OPA_CUT_LOST);
	assert_int_equal(opa_stacks(profile)[2].parent, 1);
}

static void missing_and_repeated_blocks_are_noticed(void **state)
{
	AUTO_FREE char_vector archive = recording(1, bytes_of(""));
	struct block_place samples = nth_block(bytes_in(&archive), 2);
	for (int copies = 0; copies <= 2; copies += 2) {
		AUTO_FREE char_vector changed = { 0 };
		size_t until = copies ? samples.end : samples.start;
		size_t from = copies ? samples.start : samples.end;
		OK(vector_append(&changed, archive.items, until));
		OK(vector_append(&changed, archive.items + from, archive.count - from));
		struct outcome outcome = outcome_of(bytes_in(&changed));
		assert_int_equal(outcome.condition.faults, 1);
		assert_int_equal(outcome.samples, ALL_SAMPLES - (copies ? 0 : SAMPLES_IN_FLUSH));
	}
}

static void an_archive_that_follows_a_torn_one_is_read(void **state)
{
	AUTO_FREE char_vector archive = recording(1, bytes_of(""));
	AUTO_FREE char_vector second = recording(2, bytes_of(""));
	archive.count = nth_block(bytes_in(&archive), 4).end - 10;
	OK(vector_append(&archive, second.items, second.count));
	struct outcome outcome = outcome_of(bytes_in(&archive));
	assert_int_equal(outcome.samples, SAMPLES_IN_FLUSH + ALL_SAMPLES);
	assert_int_equal(outcome.condition.unfinished_segments, 1);
}

static void an_attached_archive_is_not_mistaken_for_samples(void **state)
{
	// Noise around it makes zstd store the archive as it is, with its prefixes in plain sight.
	AUTO_FREE char_vector inner = recording(2, bytes_of(""));
	struct block_place samples = nth_block(bytes_in(&inner), 2);
	AUTO_FREE char_vector attached = { 0 };
	for (uint64_t i = 0, seed = 1; i < 20000; i++) {
		OK(vector_push(&attached, (char)random_next(&seed)));
		if (i == 10000)
			OK(vector_append(&attached, inner.items + samples.start,
					 samples.end - samples.start));
	}
	AUTO_FREE char_vector archive = recording(1, bytes_in(&attached));
	struct block_place attachment = nth_block(bytes_in(&archive), 2);
	assert_non_null(memmem(archive.items + attachment.start, attachment.end - attachment.start,
			       inner.items + samples.start, samples.end - samples.start));

	assert_int_equal(outcome_of(bytes_at(archive.items, attachment.end - 1)).samples, 0);
	archive.items[attachment.start]++;
	assert_int_equal(outcome_of(bytes_in(&archive)).samples, ALL_SAMPLES);
}

/** Changes a member of the second block's prefix, with a checksum to match. */
#define WITH_PREFIX(archive, ...)                                                                  \
	({                                                                                         \
		struct block_place place = nth_block(bytes_in(archive), 2);                        \
		struct block_prefix *prefix = &place.prefix;                                       \
		__VA_ARGS__;                                                                       \
		block_prefix_encode(prefix, (archive)->items + place.start);                       \
		bytes_in(archive);                                                                 \
	})

static void later_formats_are_skipped_or_refused(void **state)
{
	AUTO_FREE char_vector archive = recording(1, bytes_of("attached"));
	struct outcome outcome = outcome_of(WITH_PREFIX(&archive, prefix->kind = 99));
	assert_int_equal(outcome.condition.faults, 0);
	assert_int_equal(outcome.condition.unknown_blocks, 1);
	assert_int_equal(outcome.samples, ALL_SAMPLES);

	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	FAILS(read_archive(WITH_PREFIX(&archive, prefix->flags = BLOCK_MUST_UNDERSTAND), profile,
			   &outcome.condition),
	      OPA_ERROR_UNSUPPORTED, "later release");
	FAILS(read_archive(WITH_PREFIX(&archive, prefix->flags = 0, prefix->version = 2), profile,
			   &outcome.condition),
	      OPA_ERROR_UNSUPPORTED, "format version 2");
	FAILS(read_archive(WITH_PREFIX(&archive, prefix->version = 1,
				       prefix->inflated_size = UINT32_MAX),
			   profile, &outcome.condition),
	      OPA_ERROR_LIMIT, "past the limit of 32 MiB");
	FAILS(read_archive(WITH_PREFIX(&archive, prefix->inflated_size = 1 << 20), profile,
			   &outcome.condition),
	      OPA_ERROR_LIMIT, "256 times its size");
}

static char_vector archive_of_block(enum block_kind kind, const Oparchive__Block *block)
{
	AUTO(block_packer_deinit) struct block_packer packer = { .level = 1 };
	Oparchive__End totals = OPARCHIVE__END__INIT;
	Oparchive__Block header = OPARCHIVE__BLOCK__INIT, end = OPARCHIVE__BLOCK__INIT;
	end.end = &totals;
	OK(block_pack(&packer, (struct block_prefix){ .kind = BLOCK_HEADER }, &header, 0));
	OK(block_pack(&packer, (struct block_prefix){ .kind = kind, .sequence = 1 }, block, 0));
	OK(block_pack(&packer, (struct block_prefix){ .kind = BLOCK_END, .sequence = 2 }, &end, 0));
	return (char_vector){ TAKE(packer.stored.items), packer.stored.count, packer.stored.count };
}

static uint64_t faults_in_block(enum block_kind kind, const Oparchive__Block *block)
{
	AUTO_FREE char_vector archive = archive_of_block(kind, block);
	return outcome_of(bytes_in(&archive)).condition.faults;
}

static void blocks_with_right_checksums_and_wrong_content_are_faults(void **state)
{
	Oparchive__Column column = OPARCHIVE__COLUMN__INIT;
	Oparchive__Stacks stacks = OPARCHIVE__STACKS__INIT;
	Oparchive__Block block = OPARCHIVE__BLOCK__INIT;
	block.stacks = &stacks;
	stacks.has_first = stacks.has_rows = column.has_origin = true;
	stacks.first = stacks.rows = 1;
	stacks.parent = &column;
	column.origin = 1;
	assert_int_equal(faults_in_block(BLOCK_DEFINITIONS, &block), 0);
	assert_int_equal(faults_in_block(BLOCK_MEASUREMENTS, &block), 1);

	column.origin = 5; // The row is its own parent.
	assert_int_equal(faults_in_block(BLOCK_DEFINITIONS, &block), 1);
	column.origin = 1;
	stacks.stated_locations = &column; // There is none.
	assert_int_equal(faults_in_block(BLOCK_DEFINITIONS, &block), 1);
	stacks.stated_locations = NULL;
	stacks.location = &column; // The list of callees is empty.
	assert_int_equal(faults_in_block(BLOCK_DEFINITIONS, &block), 1);
	stacks.location = NULL;
	column.n_planes = 1;
	column.planes = &(ProtobufCBinaryData){ 1, (uint8_t *)"\x80" };
	assert_int_equal(faults_in_block(BLOCK_DEFINITIONS, &block), 1);

	Oparchive__Samples samples = OPARCHIVE__SAMPLES__INIT;
	oparchive__block__init(&block);
	block.samples = &samples;
	samples.has_rows = true;
	samples.rows = 1; // The end says that there are none.
	assert_int_equal(faults_in_block(BLOCK_MEASUREMENTS, &block), 1);
}

static void a_few_bytes_cannot_claim_much_memory(void **state)
{
	enum {
		EMPTY_NAMES = 6 << 20
	};
	AUTO_FREE ProtobufCBinaryData *names = calloc(EMPTY_NAMES, sizeof(*names));
	for (size_t i = 0; i < EMPTY_NAMES; i++)
		names[i].data = (uint8_t *)"";
	Oparchive__Symbols symbols = OPARCHIVE__SYMBOLS__INIT;
	Oparchive__Block block = OPARCHIVE__BLOCK__INIT;
	block.symbols = &symbols;
	symbols.n_name = EMPTY_NAMES;
	symbols.name = names;
	AUTO_FREE char_vector archive = archive_of_block(BLOCK_DEFINITIONS, &block);
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	struct opa_condition condition;
	FAILS(read_archive(bytes_in(&archive), profile, &condition), OPA_ERROR_LIMIT, "to unpack");
}

static void rows_that_take_no_room_are_refused(void **state)
{
	Oparchive__Column addresses = OPARCHIVE__COLUMN__INIT;
	Oparchive__Locations locations = OPARCHIVE__LOCATIONS__INIT;
	Oparchive__Block block = OPARCHIVE__BLOCK__INIT;
	block.locations = &locations;
	locations.has_first = locations.has_rows = addresses.has_step = true;
	locations.first = addresses.step = 1;
	locations.address = &addresses;
	locations.rows = 1000;
	assert_int_equal(faults_in_block(BLOCK_DEFINITIONS, &block), 0);

	locations.rows = 2000;
	AUTO_FREE char_vector archive = archive_of_block(BLOCK_DEFINITIONS, &block);
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	struct opa_condition condition;
	FAILS(read_archive(bytes_in(&archive), profile, &condition), OPA_ERROR_LIMIT,
	      "16 for each of its bytes");
}

static void content_that_takes_no_room_is_padded_and_read(void **state)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
	AUTO_FREE char *zeros = calloc(OPA_MAX_TEXT_SIZE, 1);
	opa_text data;
	OK(opa_text_add(profile, bytes_at(zeros, OPA_MAX_TEXT_SIZE), &data));
	ADD(profile, attachment, .data = data);
	for (uint64_t i = 1; i <= 10000; i++) {
		ADD(profile, location, .address = i);
		ADD(profile, sample, .time = i, .count = 1);
	}
	AUTO_FREE char_vector archive = archive_of(profile, 1);
	AUTO(opa_profile_guard) struct opa_profile *read = profile_of(bytes_in(&archive));
	assert_int_equal(opa_count(read, OPA_LOCATIONS), 10000);
	assert_int_equal(opa_samples(read)[10000].time, 10000);
	assert_int_equal(opa_text_get(read, opa_attachments(read)[1].data).size, OPA_MAX_TEXT_SIZE);
	assert_in_range(archive.count, 0, 10000);
}

static void damage_at_every_step_is_refused_before_it_takes_long(void **state)
{
	// Each stray prefix starts a search for the first segment, or claims most of the file.
	for (int claims_much = 0; claims_much <= 1; claims_much++) {
		AUTO_FREE char_vector archive = recording(1, bytes_of(""));
		if (!claims_much)
			archive.count = nth_block(bytes_in(&archive), 1).end;
		char stray[BLOCK_PREFIX_SIZE];
		block_prefix_encode(
			&(struct block_prefix){ .version = 1,
						.kind = BLOCK_DEFINITIONS,
						.stored_size = claims_much ? 1 << 20 : 1 },
			stray);
		while (archive.count < 2 << 20)
			OK(vector_append(&archive, stray, sizeof(stray)));
		AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
		struct opa_condition condition;
		FAILS(read_archive(bytes_in(&archive), profile, &condition), OPA_ERROR_LIMIT,
		      "so many places");
	}
}

static void appending_cuts_a_torn_block_and_nothing_else(void **state)
{
	AUTO_FREE char_vector archive = recording(1, bytes_of(""));
	struct block_place torn = nth_block(bytes_in(&archive), 4);
	uint64_t cut;
	for (size_t size = torn.start; size < torn.end; size++) {
		AUTO_CLOSE int fd = file_holding(bytes_at(archive.items, size));
		OK(opa_prepare_append(fd, "test.opa", &cut));
		assert_int_equal(cut, size - torn.start);
		assert_int_equal(lseek(fd, 0, SEEK_CUR), torn.start);
		assert_int_equal(lseek(fd, 0, SEEK_END), torn.start);
	}

	OK(vector_append(&archive, "someone's notes", 15));
	AUTO_CLOSE int annotated = file_holding(bytes_in(&archive));
	OK(opa_prepare_append(annotated, "test.opa", &cut));
	assert_int_equal(lseek(annotated, 0, SEEK_END), archive.count);
	AUTO_CLOSE int other = file_holding(bytes_of("someone's notes"));
	FAILS(opa_prepare_append(other, "notes", &cut), OPA_ERROR_UNSUPPORTED,
	      "not a profile archive");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_at_any_byte_keeps_every_whole_block),
		cmocka_unit_test(a_flipped_bit_is_noticed_and_loses_one_block_at_most),
		cmocka_unit_test(callers_in_a_lost_block_are_marked_as_lost),
		cmocka_unit_test(missing_and_repeated_blocks_are_noticed),
		cmocka_unit_test(an_archive_that_follows_a_torn_one_is_read),
		cmocka_unit_test(an_attached_archive_is_not_mistaken_for_samples),
		cmocka_unit_test(later_formats_are_skipped_or_refused),
		cmocka_unit_test(blocks_with_right_checksums_and_wrong_content_are_faults),
		cmocka_unit_test(a_few_bytes_cannot_claim_much_memory),
		cmocka_unit_test(rows_that_take_no_room_are_refused),
		cmocka_unit_test(content_that_takes_no_room_is_padded_and_read),
		cmocka_unit_test(damage_at_every_step_is_refused_before_it_takes_long),
		cmocka_unit_test(appending_cuts_a_torn_block_and_nothing_else),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
