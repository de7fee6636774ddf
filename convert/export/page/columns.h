/* A column of numbers in a page: varints, compressed by zlib and written in base64. */
#ifndef CONVERT_EXPORT_PAGE_COLUMNS_H
#define CONVERT_EXPORT_PAGE_COLUMNS_H

#include "common/json.h"
#include "common/task.h"
#include "common/vector.h"

/** Zeroed means empty. */
struct page_column {
	bool has_only_runs; ///< It repeats single numbers, so no sequences are searched for.
	char_vector bytes;
	struct opa_error *error; ///< The first failure, which page_column_write() gives.
	struct task packing;
	char_vector text;
};

void page_column_deinit(struct page_column *column);

void page_column_add(struct page_column *column, uint64_t number);

/** For a number that may be negative. */
void page_column_add_signed(struct page_column *column, int64_t number);

/** Starts to compress it, on another thread. */
void page_column_end(struct page_column *column);

/** Writes a column that has been ended as a string, and empties it. */
struct opa_error *page_column_write(struct page_column *column, struct json *json);

#endif
