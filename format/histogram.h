/* Which functions a bin of a histogram covers, reckoned as gprof does. */
#ifndef FORMAT_HISTOGRAM_H
#define FORMAT_HISTOGRAM_H

#include "common/ranges.h"
#include "format/model.h"

struct bin_piece {
	uint64_t address;
	uint64_t units; ///< Never 0.
};

typedef VECTOR(struct bin_piece) bin_piece_vector;

/** The width of a bin in units. Each real bin is a whole number of them, near this. */
double histogram_scale(const struct opa_histogram *histogram);

/**
 * Replaces @p ret with a piece for each of the flattened @p functions of @p group that the bin
 * covers; the padding between them goes to a neighbour. A bin that covers none is one piece.
 */
struct opa_error *histogram_split_bin(const struct opa_histogram *histogram, uint32_t bin,
				      const range_vector *functions, uint32_t group,
				      bin_piece_vector *ret);

#endif
