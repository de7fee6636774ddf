#include "format/column_reader.h"

/** How many of a plane's values go on in the next. */
static size_t count_unfinished(ProtobufCBinaryData plane)
{
	const uint64_t ones = UINT64_MAX / UINT8_MAX;
	size_t count = 0, at = 0;
	for (uint64_t word; at + sizeof(word) <= plane.len; at += sizeof(word)) {
		memcpy(&word, plane.data + at, sizeof(word));
		// The product has the sum of the eight top bits in its highest byte.
		count += (size_t)((word >> VARINT_BITS & ones) * ones >> 56);
	}
	for (; at < plane.len; at++)
		count += plane.data[at] / VARINT_MORE;
	return count;
}

struct opa_error *column_reader_open(const Oparchive__Column *column, size_t count,
				     struct column_reader *ret)
{
	*ret = (struct column_reader){ 0 };
	if (!column)
		return NULL;
	ret->has_step = column->has_step;
	ret->value = (uint64_t)column->origin;
	ret->scale = column->scale;
	ret->step = (uint64_t)column->step;

	size_t plane = 0;
	for (; plane < column->n_planes && plane < MAX_VARINT_SIZE; plane++) {
		if (column->planes[plane].len != count)
			break;
		ret->planes[plane] = column->planes[plane].data;
		count = count_unfinished(column->planes[plane]);
	}
	if (column->n_planes && (count || plane < column->n_planes))
		return error_new(OPA_ERROR_CORRUPT, "its planes do not match its rows");
	return NULL;
}
