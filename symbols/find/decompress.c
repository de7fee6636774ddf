#include "symbols/find/decompress.h"

#include "symbols/elf/elf_file.h"

#include <limits.h>
#include <lzma.h>
#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
	GZIP_WINDOW_BITS = MAX_WBITS + 16,
	MAX_XZ_MEMORY = 128 << 20,
	USUAL_RATIO = 8,
};

#define NO_MEMORY SIZE_MAX

/** Gives the inflated size; or @p room, if there may be more; or 0 for damage; or NO_MEMORY. */
typedef size_t decoder(struct opa_bytes packed, char *plain, size_t room);

static size_t decode_gzip(struct opa_bytes packed, char *plain, size_t room)
{
	z_stream stream = { .next_in = (Bytef *)packed.data,
			    .avail_in = (uInt)MIN(packed.size, UINT_MAX),
			    .next_out = (Bytef *)plain,
			    .avail_out = (uInt)MIN(room, UINT_MAX) };
	int result = inflateInit2(&stream, GZIP_WINDOW_BITS) ?: inflate(&stream, Z_FINISH);
	inflateEnd(&stream);
	if (result == Z_MEM_ERROR)
		return NO_MEMORY;
	return result == Z_STREAM_END || !stream.avail_out ? stream.total_out : 0;
}

static size_t decode_xz(struct opa_bytes packed, char *plain, size_t room)
{
	size_t read = 0, written = 0;
	lzma_ret result = lzma_stream_buffer_decode(&(uint64_t){ MAX_XZ_MEMORY }, 0, NULL,
						    (const uint8_t *)packed.data, &read,
						    packed.size, (uint8_t *)plain, &written, room);
	if (result == LZMA_MEM_ERROR)
		return NO_MEMORY;
	return result == LZMA_BUF_ERROR ? room : written;
}

static size_t decode_zstd(struct opa_bytes packed, char *plain, size_t room)
{
	size_t size = ZSTD_decompress(plain, room, packed.data, packed.size);
	if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
		return NO_MEMORY;
	return ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall ? room
	       : ZSTD_isError(size)				      ? 0
								      : size;
}

static decoder *decoder_for(struct opa_bytes start)
{
	return bytes_start_with(start, "\x1f\x8b")	     ? decode_gzip
	       : bytes_start_with(start, "\3757zXZ")	     ? decode_xz
	       : bytes_start_with(start, "\x28\xb5\x2f\xfd") ? decode_zstd
							     : NULL;
}

bool is_compressed(struct opa_bytes start)
{
	return decoder_for(start);
}

struct opa_error *decompress(struct opa_bytes packed, char_vector *ret)
{
	decoder *decode = decoder_for(packed);
	uint64_t most = inflation_most(&ELF_INFLATION, packed.size);
	ret->count = 0;
	// What these formats say of the inflated size is optional, or comes last.
	for (uint64_t room = packed.size; decode;) {
		room = MIN(MIN(room * USUAL_RATIO, most + 1), SIZE_MAX);
		TRY(vector_reserve(ret, (size_t)room));
		size_t size = decode(packed, ret->items, (size_t)room);
		if (size == NO_MEMORY)
			return error_no_memory();
		ret->count = size;
		if (size < room || room > most)
			break;
	}
	return inflation_add(&ELF_INFLATION, ret->count, packed.size);
}
