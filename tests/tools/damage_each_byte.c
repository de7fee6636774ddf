/* Cuts an archive of one segment at each byte, and flips a bit in each. Usage: damage_each_byte
 * FILE */
#include "format/container.h"
#include "tests/support/support.h"

#include <fcntl.h>

struct sound_block {
	uint64_t start;
	uint64_t end;
	enum block_kind kind;
};

struct read_sample {
	struct opa_sample row;
	uint64_t block_start;
};

struct reading {
	struct opa_profile *profile;
	struct opa_condition condition;
	VECTOR(struct sound_block) blocks;
	VECTOR(struct read_sample) samples;
};

static void reading_deinit(struct reading *reading)
{
	opa_profile_destroy(reading->profile);
	free(reading->blocks.items);
	free(reading->samples.items);
}

static struct reading read_all(struct opa_bytes archive)
{
	struct reading reading = { .profile = new_profile() };
	AUTO_CLOSE int fd = file_holding(archive);
	AUTO(opa_reader_guard) struct opa_reader *reader = NULL;
	OK(opa_reader_create(fd, "test.opa", reading.profile, 0, &reader));
	for (;;) {
		const struct opa_block *block;
		OK(opa_reader_next(reader, &block));
		if (!block)
			break;
		struct block_prefix prefix;
		REQUIRE(block_prefix_decode(
			bytes_at(archive.data + block->offset, BLOCK_PREFIX_SIZE), &prefix));
		struct sound_block sound = { block->offset, block->offset + block->stored_size,
					     prefix.kind };
		OK(vector_push(&reading.blocks, sound));
		for (size_t i = 0; i < block->sample_count; i++)
			OK(vector_push(&reading.samples,
				       (struct read_sample){ block->samples[i], block->offset }));
	}
	reading.condition = *opa_reader_condition(reader);
	return reading;
}

/** What was defined in a lost block is unknown. Nothing else may differ. */
static void check_stack(const struct opa_profile *found, opa_index stack,
			const struct opa_profile *whole, opa_index true_stack, bool may_be_unknown)
{
	if (!stack && may_be_unknown)
		return;
	for (; stack; true_stack = opa_stacks(whole)[true_stack].parent) {
		const struct opa_stack *row = &opa_stacks(found)[stack];
		const struct opa_location *place = &opa_locations(found)[row->location],
					  *true_place = &opa_locations(
						  whole)[opa_stacks(whole)[true_stack].location];
		REQUIRE(true_stack);
		REQUIRE(row->location ? place->address == true_place->address : may_be_unknown);
		REQUIRE(place->image || !true_place->image || may_be_unknown);
		REQUIRE(!place->image ||
			bytes_equal(opa_text_get(found, opa_images(found)[place->image].identity),
				    opa_text_get(whole,
						 opa_images(whole)[true_place->image].identity)));
		if (row->cut == OPA_CUT_LOST) {
			REQUIRE(may_be_unknown);
			return;
		}
		stack = row->parent;
	}
	REQUIRE(!true_stack);
}

/** @p archive has lost the block @p lost of @p whole, and if it @p is_cut, all that follow too. */
static void check(struct opa_bytes archive, const struct reading *whole,
		  const struct sound_block *lost, bool is_cut)
{
	AUTO(reading_deinit) struct reading found = read_all(archive);
	REQUIRE(found.condition.faults);
	size_t count = 0;
	for (size_t i = 0; i < whole->samples.count; i++) {
		const struct read_sample *truth = &whole->samples.items[i];
		if (truth->block_start == lost->start ||
		    (is_cut && truth->block_start > lost->start))
			continue;
		REQUIRE(count < found.samples.count);
		const struct opa_sample *sample = &found.samples.items[count++].row;
		bool lost_time = lost->kind == BLOCK_TIMES && lost->end == truth->block_start;
		REQUIRE(sample->time == (lost_time ? 0 : truth->row.time));
		REQUIRE(sample->count == truth->row.count && sample->weight == truth->row.weight);
		REQUIRE(sample->cpu_plus_1 == truth->row.cpu_plus_1);
		check_stack(found.profile, sample->stack, whole->profile, truth->row.stack,
			    !is_cut && lost->kind == BLOCK_DEFINITIONS);
	}
	REQUIRE(count == found.samples.count);
}

static void each_byte(void **state)
{
	AUTO_FREE char_vector archive = content_of(open(*state, O_RDONLY));
	AUTO(reading_deinit) struct reading whole = read_all(bytes_in(&archive));
	REQUIRE(!whole.condition.faults && whole.samples.count);
	for (size_t i = 0; i < whole.blocks.count; i++) {
		const struct sound_block *block = &whole.blocks.items[i];
		printf("block of kind %d\n", block->kind);
		for (size_t at = block->start; at < block->end; at++) {
			if (at)
				check(bytes_at(archive.items, at), &whole, block, true);
			unsigned char *byte = (unsigned char *)&archive.items[at];
			*byte ^= 1U << at % 8;
			check(bytes_in(&archive), &whole, block, false);
			*byte ^= 1U << at % 8;
		}
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test_prestate(each_byte, argv[1]) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
