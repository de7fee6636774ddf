/* Whatever the model can hold survives being written and read. */
#include "format/container.h"
#include "spec/archive.pb-c.h"
#include "tests/support/support.h"

static struct opa_profile *generated(uint64_t seed, uint32_t rows)
{
	struct opa_profile *profile = new_profile();
	generate_rows(profile, &seed, rows);
	return profile;
}

static void generated_models_survive(void **state)
{
	for (uint64_t seed = 1; seed <= 200; seed++) {
		uint32_t rows = seed % 10 ? 30 : 600;
		AUTO(opa_profile_guard) struct opa_profile *written = generated(seed, rows);
		AUTO(opa_profile_guard) struct opa_profile *expected = generated(seed, rows);
		AUTO_FREE char_vector archive = archive_of(written, seed);
		AUTO(opa_profile_guard) struct opa_profile *read = profile_of(bytes_in(&archive));
		assert_same_profile(read, expected);
	}
}

/** Adds a profile's rows in a random order, so that each has another number. */
static void copy_shuffled(struct opa_profile *to, const struct opa_profile *from, uint64_t *seed)
{
	for (enum opa_table table = OPA_TABLE_COUNT; table-- > 0;) {
		AUTO_FREE u32_vector left = { 0 };
		for (opa_index i = 1; i <= opa_count(from, table); i++)
			OK(vector_push(&left, i));
		while (left.count) {
			uint32_t *pick = &left.items[random_below(seed, (uint32_t)left.count)];
			OK(opa_copy(to, from, table, *pick, NULL));
			*pick = left.items[--left.count];
		}
	}
}

static void bytes_follow_from_content_alone(void **state)
{
	for (uint64_t seed = 1; seed <= 50; seed++) {
		uint64_t shuffle = seed;
		AUTO(opa_profile_guard) struct opa_profile *first = generated(seed, 40);
		AUTO(opa_profile_guard) struct opa_profile *second = new_profile();
		copy_shuffled(second, first, &shuffle);
		AUTO_FREE char_vector a = archive_of(first, 7);
		AUTO_FREE char_vector b = archive_of(second, 7);
		assert_true(bytes_equal(bytes_in(&a), bytes_in(&b)));
	}
}

static void flushes_and_segments_add_up(void **state)
{
	for (uint64_t seed = 1; seed <= 30; seed++) {
		AUTO(opa_profile_guard) struct opa_profile *expected = generated(seed, 60);
		int fd = file_holding(bytes_of(""));
		for (uint32_t segment = 0; segment < 2; segment++) {
			AUTO(opa_profile_guard) struct opa_profile *growing = new_profile();
			AUTO(opa_writer_guard)
			struct opa_writer *writer = writer_on(fd, growing, segment);
			for (enum opa_table table = OPA_TABLE_COUNT; table-- > 0;) {
				for (opa_index i = 1 + segment; i <= opa_count(expected, table);
				     i += 2) {
					OK(opa_copy(growing, expected, table, i, NULL));
					if (i % 7 == 0)
						OK(opa_writer_flush(writer));
				}
			}
			OK(opa_writer_finish(writer));
		}
		AUTO_FREE char_vector archive = content_of(fd);
		AUTO(opa_profile_guard) struct opa_profile *read = profile_of(bytes_in(&archive));
		assert_same_profile(read, expected);
	}
}

static struct opa_profile *larger_than_a_block(void)
{
	struct opa_profile *profile = new_profile();
	uint64_t seed = 5;
	for (uint32_t i = 0; i < BLOCK_MAX_ROWS + 1000; i++) {
		opa_index location = ADD(profile, location, .address = i);
		opa_index parent = i % 100 ? i : random_below(&seed, i + 1);
		opa_index stack = ADD(profile, stack, .parent = parent, .location = location);
		ADD(profile, sample, .stack = stack, .count = i % 2 ? INT64_MAX : INT64_MIN);
	}
	AUTO_FREE char *piece = calloc(1, OPA_MAX_TEXT_SIZE);
	for (uint32_t i = 0; i < 2 + BLOCK_MAX_INFLATED / OPA_MAX_TEXT_SIZE; i++) {
		opa_text data;
		OK(opa_text_add(profile, bytes_at(piece, OPA_MAX_TEXT_SIZE - i), &data));
		ADD(profile, attachment, .offset = i, .data = data);
	}
	return profile;
}

static void large_tables_are_split_among_blocks(void **state)
{
	AUTO(opa_profile_guard) struct opa_profile *written = larger_than_a_block();
	AUTO(opa_profile_guard) struct opa_profile *expected = larger_than_a_block();
	AUTO_FREE char_vector archive = archive_of(written, 1);
	AUTO(opa_profile_guard) struct opa_profile *read = profile_of(bytes_in(&archive));
	assert_same_profile(read, expected);
}

/** A member with no column would be lost in silence, and padding in a key would split rows. */
static void columns_cover_every_member_and_field(void **state)
{
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		const struct table_schema *schema = schema_of(table);
		const ProtobufCMessageDescriptor *message =
			oparchive__block__descriptor.fields[2 + table].descriptor;
		assert_string_equal(oparchive__block__descriptor.fields[2 + table].name,
				    schema->name);
		assert_int_equal(message->n_fields,
				 2 + schema->column_count + (table == OPA_STACKS ? 3 : 0));
		assert_true(schema->row_size <= sizeof(union any_row));

		size_t key_bytes = 0, all_bytes = 0;
		for (size_t c = 0; c < schema->column_count; c++) {
			const struct column *column = &schema->columns[c];
			assert_string_equal(message->fields[2 + c].name, column->name);
			assert_int_equal(message->fields[2 + c].type == PROTOBUF_C_TYPE_BYTES,
					 column->type == COLUMN_TEXT);
			assert_true(column->type != COLUMN_REFERENCE || column->target < table);
			key_bytes += column_is_key(schema, column) ? column->width : 0;
			all_bytes += column->width;
		}
		assert_int_equal(key_bytes, schema->key_size);
		assert_in_range(schema->row_size - all_bytes, 0, 4);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generated_models_survive),
		cmocka_unit_test(bytes_follow_from_content_alone),
		cmocka_unit_test(flushes_and_segments_add_up),
		cmocka_unit_test(large_tables_are_split_among_blocks),
		cmocka_unit_test(columns_cover_every_member_and_field),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
