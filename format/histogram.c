#include "format/histogram.h"

#include "spec/gmon.h"

#include <sys/param.h>

double histogram_scale(const struct opa_histogram *histogram)
{
	uint64_t units = histogram->size / GMON_UNIT;
	return (double)(units ?: 1) / (histogram->bin_count ?: 1);
}

static uint64_t first_unit(const struct opa_histogram *histogram, uint64_t bin)
{
	double scaled = histogram_scale(histogram) * (double)MIN(bin, histogram->bin_count);
	return histogram->start / GMON_UNIT + (uint64_t)scaled;
}

struct opa_error *histogram_split_bin(const struct opa_histogram *histogram, uint32_t bin,
				      const range_vector *functions, uint32_t group,
				      bin_piece_vector *ret)
{
	uint64_t low = first_unit(histogram, bin);
	uint64_t width = first_unit(histogram, (uint64_t)bin + 1) - low ?: 1;
	struct bin_piece piece = { .address = low * GMON_UNIT };
	uint64_t given = 0;
	ret->count = 0;
	const struct range *first = ranges_first_from(functions, group, piece.address);
	for (const struct range *next = first;
	     next && next < functions->items + functions->count && next->group == group; next++) {
		uint64_t start = MAX(next->start, piece.address);
		uint64_t before = start / GMON_UNIT - low;
		if (before >= width)
			break;
		if (next > first && before > given) {
			piece.units = before - given;
			given = before;
			TRY(vector_push(ret, piece));
		}
		piece.address = start;
	}
	piece.units = width - given;
	return vector_push(ret, piece);
}
