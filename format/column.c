#include "format/column.h"

#include "common/bits.h"
#include "common/vector.h"

#include <sys/param.h>

enum {
	STEP_PROBES = 31,
};

static bool all_zero(const uint64_t *values, size_t count)
{
	while (count && !values[count - 1])
		count--;
	return !count;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;
		a = b;
		b = rest;
	}
	return a;
}

/** Takes out the least value as the origin, and the common divisor of the rest as the scale. */
static void factor_out(uint64_t *values, size_t count, Oparchive__Column *column)
{
	int64_t least = (int64_t)values[0];
	for (size_t i = 1; i < count; i++)
		least = MIN(least, (int64_t)values[i]);

	uint64_t scale = 0;
	for (size_t i = 0; i < count; i++) {
		values[i] -= (uint64_t)least;
		if (scale != 1 && values[i] && values[i] != scale)
			scale = common_divisor(values[i], scale);
	}
	column->origin = least;
	column->scale = scale ?: 1;
	for (size_t i = 0; scale > 1 && i < count; i++)
		values[i] /= scale;
}

static int compare_signed(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/** The median of some differences: for times, the sampling period. */
static uint64_t usual_step(const uint64_t *values, size_t count)
{
	int64_t steps[STEP_PROBES];
	for (size_t i = 0; i < STEP_PROBES; i++) {
		size_t at = i * (count - 1) / STEP_PROBES;
		steps[i] = (int64_t)(values[at + 1] - values[at]);
	}
	qsort(steps, STEP_PROBES, sizeof(*steps), compare_signed);
	return (uint64_t)steps[STEP_PROBES / 2];
}

/** Differences hide repeated values from the compressor, so they must be much shorter to pay. */
static void take_differences_if_shorter(uint64_t *values, size_t count, Oparchive__Column *column)
{
	uint64_t step = usual_step(values, count), plain_bits = 0, difference_bits = 0;
	for (size_t i = 1; i < count; i++) {
		plain_bits += bit_length(values[i]);
		difference_bits += bit_length(zigzag(values[i] - values[i - 1] - step));
	}
	if (2 * difference_bits >= plain_bits)
		return;

	column->has_step = true;
	column->step = (int64_t)step;
	column->origin = (int64_t)((uint64_t)column->origin + column->scale * (values[0] - step));
	for (size_t i = count - 1; i > 0; i--)
		values[i] = zigzag(values[i] - values[i - 1] - step);
	values[0] = 0;
}

static struct opa_error *split_into_planes(struct arena *arena, uint64_t *values, size_t count,
					   Oparchive__Column *column)
{
	if (all_zero(values, count))
		return NULL;

	column->planes = arena_allocate(arena, MAX_VARINT_SIZE * sizeof(*column->planes));
	if (!column->planes)
		return error_no_memory();
	while (count) {
		uint8_t *plane = arena_allocate(arena, count);
		if (!plane)
			return error_no_memory();
		column->planes[column->n_planes++] = (ProtobufCBinaryData){ count, plane };

		size_t longer = 0;
		for (size_t i = 0; i < count; i++) {
			uint64_t rest = values[i] >> VARINT_BITS;
			plane[i] = (uint8_t)(values[i] % VARINT_MORE | (rest ? VARINT_MORE : 0));
			values[longer] = rest;
			longer += rest != 0;
		}
		count = longer;
	}
	return NULL;
}

struct opa_error *column_encode(struct arena *arena, uint64_t *values, size_t count,
				Oparchive__Column **ret)
{
	*ret = NULL;
	if (all_zero(values, count))
		return NULL;

	Oparchive__Column *column = arena_allocate(arena, sizeof(*column));
	if (!column)
		return error_no_memory();
	oparchive__column__init(column);

	factor_out(values, count, column);
	if (!all_zero(values, count))
		take_differences_if_shorter(values, count, column);
	TRY(split_into_planes(arena, values, count, column));
	column->has_origin = column->origin != 0;
	column->has_scale = column->scale != 1;
	*ret = column;
	return NULL;
}

struct opa_error *parents_encode(uint64_t *values, size_t count, uint32_t first)
{
	AUTO_FREE u64_vector path = { 0 };
	uint64_t last_stated = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t parent = values[i];
		size_t before = path.count;
		while (path.count && path.items[path.count - 1] != parent)
			path.count--;
		if (path.count) {
			values[i] = 2 * (uint64_t)(before - path.count);
		} else {
			values[i] = 2 * zigzag(parent - last_stated) + 1;
			last_stated = parent;
			TRY(vector_push(&path, parent));
		}
		TRY(vector_push(&path, first + i));
	}
	return NULL;
}
