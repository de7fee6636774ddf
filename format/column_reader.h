/* Taking a column's numbers from its message, one by one. See "Columns" in spec/format.md. */
#ifndef FORMAT_COLUMN_READER_H
#define FORMAT_COLUMN_READER_H

#include "common/vector.h"
#include "format/column.h"

struct column_reader {
	const uint8_t *planes[MAX_VARINT_SIZE]; ///< The next byte of each.
	bool has_planes;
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
	uint8_t byte = reader->has_planes ? *reader->planes[0]++ : 0;
	uint64_t number = byte % VARINT_MORE;
	for (unsigned plane = 1; byte >= VARINT_MORE; plane++) {
		byte = *reader->planes[plane]++;
		number |= (uint64_t)(byte % VARINT_MORE) << plane * VARINT_BITS;
	}
	if (!reader->has_step)
		return reader->value + reader->scale * number;
	return reader->value += reader->scale * (reader->step + unzigzag(number));
}

/** The reverse of parents_encode(). Zeroed, it is ready for a block's first row. */
struct parent_reader {
	u32_vector path; ///< It must have room for one more than the block's rows.
	uint64_t last_stated;
};

/** Gives the parent of @p row from its @p code. Returns false unless that comes before it. */
static inline bool parent_next(struct parent_reader *reader, uint64_t code, uint32_t row,
			       uint32_t *ret)
{
	u32_vector *path = &reader->path;
	uint64_t amount = code / 2;
	if (code % 2) {
		reader->last_stated += unzigzag(amount);
		if (reader->last_stated >= row)
			return false;
		path->items[0] = (uint32_t)reader->last_stated;
		path->count = 1;
	} else if (amount < path->count) {
		path->count -= (size_t)amount;
	} else {
		return false;
	}
	*ret = path->items[path->count - 1];
	path->items[path->count++] = row;
	return true;
}

#endif
