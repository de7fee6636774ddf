/* Taking a column's numbers from its message, one by one. See "Columns" in spec/format.md. */
#ifndef FORMAT_COLUMN_READER_H
#define FORMAT_COLUMN_READER_H

#include "format/column.h"

struct column_reader {
	const uint8_t *planes[MAX_VARINT_SIZE]; ///< The next byte of each, or NULL.
	bool has_step;
	uint64_t value; ///< The origin; with a step, the last value.
	uint64_t scale;
	uint64_t step;
};

/** Checks that @p column, which may be NULL, has @p count values. No more may be taken. */
struct opa_error *column_reader_open(const Oparchive__Column *column, size_t count,
				     struct column_reader *ret);

static inline uint64_t column_next(struct column_reader *reader)
{
	uint8_t byte = reader->planes[0] ? *reader->planes[0]++ : 0;
	uint64_t number = byte % VARINT_MORE;
	for (unsigned plane = 1; byte >= VARINT_MORE; plane++) {
		byte = *reader->planes[plane]++;
		number |= (uint64_t)(byte % VARINT_MORE) << plane * VARINT_BITS;
	}
	if (!reader->has_step)
		return reader->value + reader->scale * number;
	return reader->value += reader->scale * (reader->step + unzigzag(number));
}

#endif
