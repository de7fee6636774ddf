#include "convert/export/page/columns.h"

#include "common/input.h"
#include "convert/export/deflate.h"
#include "format/column.h"

enum {
	/** The default level takes half as long again, and gains little. */
	LEVEL = 5
};

void page_column_deinit(struct page_column *column)
{
	task_deinit(&column->packing);
	free(column->text.items);
	free(column->bytes.items);
	opa_error_destroy(column->error);
}

void page_column_add(struct page_column *column, uint64_t number)
{
	char_vector *bytes = &column->bytes;
	column->error = column->error ?: vector_reserve(bytes, bytes->count + MAX_VARINT_SIZE);
	if (!column->error)
		bytes->count =
			(size_t)(put_varint(bytes->items + bytes->count, number) - bytes->items);
}

void page_column_add_signed(struct page_column *column, int64_t number)
{
	page_column_add(column, zigzag((uint64_t)number));
}

static struct opa_error *to_base64(const unsigned char *bytes, size_t size, char_vector *ret)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	// A browser needs no padding.
	TRY(vector_resize(ret, (4 * size + 2) / 3));
	for (size_t i = 0; i < ret->count; i++) {
		size_t at = 6 * i / 8;
		unsigned pair = (unsigned)bytes[at] << 8 | (at + 1 < size ? bytes[at + 1] : 0);
		ret->items[i] = digits[pair >> (10 - 6 * i % 8) & 63];
	}
	return NULL;
}

static struct opa_error *pack(void *context)
{
	struct page_column *column = context;
	TRY(TAKE(column->error));
	struct deflate_options options = { LEVEL, MAX_WBITS,
					   column->has_only_runs ? Z_RLE : Z_DEFAULT_STRATEGY,
					   Z_FINISH };
	AUTO_FREE char_vector deflated = { 0 };
	TRY(deflate_bytes(bytes_in(&column->bytes), options, &deflated));
	column->bytes.count = 0;
	return to_base64((unsigned char *)deflated.items, deflated.count, &column->text);
}

void page_column_end(struct page_column *column)
{
	task_start(&column->packing, pack, column);
}

struct opa_error *page_column_write(struct page_column *column, struct json *json)
{
	TRY(task_finish(&column->packing));
	json_bytes(json, bytes_at(column->text.items, column->text.count));
	return NULL;
}
