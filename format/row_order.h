/*
 * The order in which rows are written. Sorted rows compress far better, and an order that
 * follows from content alone makes the same data give the same bytes.
 */
#ifndef FORMAT_ROW_ORDER_H
#define FORMAT_ROW_ORDER_H

#include "common/vector.h"
#include "format/schema.h"

/** For each table, the number in the file of each row written so far, by its number in memory. */
struct file_numbers {
	u32_vector of[OPA_TABLE_COUNT];
};

void file_numbers_deinit(struct file_numbers *numbers);

/**
 * Numbers the rows of @p table that have none yet, and gives their numbers in memory in that order.
 * Earlier tables must have been done.
 */
struct opa_error *order_new_rows(const struct opa_profile *profile, enum opa_table table,
				 struct file_numbers *numbers, u32_vector *ret);

/** Fills @p slice with the rows at @p indexes, with their references as in the file. */
void gather_rows(const struct opa_profile *profile, const struct file_numbers *numbers,
		 const opa_index *indexes, const struct row_slice *slice);

#endif
