/* Comparing rows was most of the cost of writing, so large tables of numbers are sorted by digits.
 */
#include "format/row_sort.h"

#include "common/vector.h"

enum {
	DIGIT_BITS = 11,
	DIGITS = 1 << DIGIT_BITS,
	/** Fewer rows than this do not repay the counting. */
	LEAST_FOR_DIGITS = 512,
};

struct sorting {
	const struct opa_profile *profile;
	const struct table_schema *schema;
	const char *rows;
	uint32_t count;
};

static uint64_t value_at(const struct sorting *sorting, const struct column *column, uint32_t place)
{
	return column_get(column, sorting->rows + (size_t)place * sorting->schema->row_size);
}

static int compare_places(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;
	int order = 0;
	for (size_t c = 0; !order && c < sorting->schema->column_count; c++) {
		const struct column *column = &sorting->schema->columns[c];
		order = column_compare(sorting->profile, column,
				       value_at(sorting, column, *(const uint32_t *)left),
				       value_at(sorting, column, *(const uint32_t *)right));
	}
	return order;
}

/** Sorts @p order by one digit of @p values, and leaves ties as they were. */
static void sort_by_digit(const uint64_t *values, unsigned shift, uint32_t count, uint32_t *order,
			  uint32_t *spare)
{
	uint32_t starts[DIGITS + 1] = { 0 };
	for (uint32_t i = 0; i < count; i++)
		starts[(values[i] >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		starts[digit] += starts[digit - 1];
	for (uint32_t i = 0; i < count; i++)
		spare[starts[(values[order[i]] >> shift) % DIGITS]++] = order[i];
	memcpy(order, spare, count * sizeof(*order));
}

static struct opa_error *sort_by_digits(const struct sorting *sorting, uint32_t *order)
{
	AUTO_FREE uint64_t *values = NULL;
	AUTO_FREE uint32_t *spare = NULL;
	TRY(ALLOCATE(values, sorting->count));
	TRY(ALLOCATE(spare, sorting->count));
	for (size_t c = sorting->schema->column_count; c > 0; c--) {
		const struct column *column = &sorting->schema->columns[c - 1];
		// The key comes first, and no two rows have the same one.
		if (!column_is_key(sorting->schema, column))
			continue;
		uint64_t varying = 0;
		for (uint32_t i = 0; i < sorting->count; i++) {
			values[i] = value_at(sorting, column, i);
			varying |= values[i] ^ values[0];
		}
		for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS)
			if ((varying >> shift) % DIGITS)
				sort_by_digit(values, shift, sorting->count, order, spare);
	}
	return NULL;
}

struct opa_error *rows_sort(const struct opa_profile *profile, const struct table_schema *schema,
			    const char *rows, uint32_t count, uint32_t *ret)
{
	struct sorting sorting = { profile, schema, rows, count };
	bool by_digits = count >= LEAST_FOR_DIGITS;
	for (size_t c = 0; c < schema->column_count; c++)
		by_digits &= schema->columns[c].type != COLUMN_TEXT ||
			     !column_is_key(schema, &schema->columns[c]);
	for (uint32_t i = 0; i < count; i++)
		ret[i] = i;
	if (by_digits)
		return sort_by_digits(&sorting, ret);
	array_sort(ret, count, sizeof(*ret), compare_places, &sorting);
	return NULL;
}
