#include "format/schema.h"
#include "tests/support/support.h"

uint64_t random_next(uint64_t *state)
{
	*state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	uint64_t mixed = (*state ^ *state >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return mixed ^ mixed >> 32;
}

/** Each shape leads the encoder down another path. */
enum shape {
	ZERO,
	CONSTANT,
	SMALL,
	STEADY,
	JITTERY,
	SCALED,
	EXTREME,
	ANY,
	SHAPE_COUNT
};

static uint64_t generate_number(uint64_t *state, enum shape shape, uint64_t seed, uint32_t row)
{
	static const uint64_t extremes[] = {
		0, 1, 127, 128, UINT32_MAX, INT64_MAX, (uint64_t)INT64_MIN, UINT64_MAX,
	};
	switch (shape) {
	case ZERO:
		return 0;
	case CONSTANT:
		return seed;
	case SMALL:
		return random_below(state, 4);
	case STEADY:
		return seed + row * (seed >> 50);
	case JITTERY:
		return seed - row * UINT64_C(1000000) + random_below(state, 9) * UINT64_C(1000);
	case SCALED:
		return random_below(state, 1000) * (seed >> 40);
	case EXTREME:
		return extremes[random_below(state, ARRAY_SIZE(extremes))];
	default:
		return random_next(state) >> random_below(state, 64);
	}
}

static opa_text generate_text(struct opa_profile *profile, uint64_t *state, enum shape shape)
{
	char bytes[400];
	size_t size = shape == ZERO ? 0 : random_below(state, shape == ANY ? sizeof(bytes) : 4);
	for (size_t i = 0; i < size; i++)
		bytes[i] = (char)random_next(state);
	opa_text text;
	OK(opa_text_add(profile, bytes_at(bytes, size), &text));
	return text;
}

static uint64_t generate_value(struct opa_profile *profile, uint64_t *state,
			       const struct column *column, uint64_t seed, uint32_t row)
{
	enum shape shape = seed % SHAPE_COUNT;
	if (column->type == COLUMN_TEXT)
		return generate_text(profile, state, shape);
	if (column->type == COLUMN_NUMBER)
		return generate_number(state, shape, seed, row);
	opa_index count = opa_count(profile, column->target);
	// Mostly the newest row, which makes long chains in a tree.
	if (shape == STEADY && random_below(state, 20))
		return count;
	return shape == ZERO ? 0 : random_below(state, count + 1);
}

void generate_rows(struct opa_profile *profile, uint64_t *state, uint32_t rows)
{
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		const struct table_schema *schema = schema_of(table);
		uint64_t seeds[32];
		for (size_t c = 0; c < ARRAY_SIZE(seeds); c++)
			seeds[c] = random_next(state);

		for (uint32_t i = 0, count = random_below(state, rows + 1); i < count; i++) {
			union any_row row = { .bytes = { 0 } };
			for (size_t c = 0; c < schema->column_count; c++) {
				const struct column *column = &schema->columns[c];
				uint64_t value =
					generate_value(profile, state, column, seeds[c], i);
				// Measurements keep their sign, and leave room to be added up.
				if (table_is_summed(table) && !column_is_key(schema, column))
					value = (uint64_t)((int64_t)value >> 20);
				column_set(column, &row, value);
			}
			OK(opa_add(profile, table, &row, NULL));
		}
	}
}
