#include "import/gmon_bins.h"

#include "import/gmon_format.h"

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

/** The first range that is not wholly before @p address of @p group. */
static size_t first_range_from(const range_vector *ranges, uint32_t group, uint64_t address)
{
	size_t low = 0, high = ranges->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct range *range = &ranges->items[middle];
		bool ended = range->start <= address && address - range->start >= range->size;
		if (range->group < group || (range->group == group && ended))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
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
	size_t first = first_range_from(functions, group, piece.address);
	for (size_t i = first; i < functions->count && functions->items[i].group == group; i++) {
		uint64_t start = MAX(functions->items[i].start, piece.address);
		uint64_t before = start / GMON_UNIT - low;
		if (before >= width)
			break;
		if (i > first && before > given) {
			piece.units = before - given;
			given = before;
			TRY(vector_push(ret, piece));
		}
		piece.address = start;
	}
	piece.units = width - given;
	return vector_push(ret, piece);
}
