#include "convert/export/deflate.h"

enum {
	MEMORY_LEVEL = 8,
	/** An empty stored block, with which a flush ends on a whole byte. */
	FLUSH_SIZE = 16,
};

struct opa_error *deflate_bytes(struct opa_bytes plain, struct deflate_options options,
				char_vector *ret)
{
	AUTO(deflateEnd) z_stream deflater = { 0 };
	if (deflateInit2(&deflater, options.level, Z_DEFLATED, options.window_bits, MEMORY_LEVEL,
			 options.strategy) != Z_OK)
		return error_no_memory();
	size_t room = deflateBound(&deflater, plain.size) + FLUSH_SIZE;
	TRY(vector_reserve(ret, room));
	deflater.next_in = (Bytef *)plain.data;
	deflater.avail_in = (uInt)plain.size;
	deflater.next_out = (Bytef *)ret->items;
	deflater.avail_out = (uInt)room;
	deflate(&deflater, options.flush);
	ret->count = deflater.total_out;
	return NULL;
}
