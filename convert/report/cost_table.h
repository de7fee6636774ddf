/* Rows that each have a cost for every class. */
#ifndef CONVERT_REPORT_COST_TABLE_H
#define CONVERT_REPORT_COST_TABLE_H

#include "convert/view/view.h"

struct cost_table {
	struct intern keys; ///< Of struct cost_key.
	VECTOR(struct cost) costs;
	size_t columns;
};

struct cost_key {
	uint32_t first;
	uint32_t second;
};

static inline void cost_table_init(struct cost_table *table, size_t columns)
{
	*table = (struct cost_table){ .keys = INTERN_OF(struct cost_key, second),
				      .columns = columns };
}

static inline void cost_table_deinit(struct cost_table *table)
{
	intern_deinit(&table->keys);
	free(table->costs.items);
}

/** Finds a row, or adds one with no costs. Rows count from 1. */
static inline struct opa_error *cost_table_row(struct cost_table *table, struct cost_key key,
					       uint32_t *ret)
{
	TRY(intern_add(&table->keys, &key, ret));
	return vector_resize(&table->costs, table->keys.count * table->columns);
}

static inline struct cost_key cost_table_key(const struct cost_table *table, uint32_t row)
{
	return *(const struct cost_key *)intern_row(&table->keys, row);
}

static inline struct cost *cost_table_costs(const struct cost_table *table, uint32_t row)
{
	return table->costs.items + (size_t)(row - 1) * table->columns;
}

static inline void costs_add(struct cost *sums, const struct cost *costs, size_t columns)
{
	for (size_t i = 0; i < columns; i++)
		cost_add(&sums[i], costs[i]);
}

/** For costs that may count one sample many times, and so are not bounded by a view's total. */
static inline struct opa_error *costs_add_checked(struct cost *sums, const struct cost *costs,
						  size_t columns)
{
	for (size_t i = 0; i < columns; i++) {
		TRY(checked_add(&sums[i].count, costs[i].count));
		TRY(checked_add(&sums[i].weight, costs[i].weight));
	}
	return NULL;
}

static inline bool costs_are_zero(const struct cost *costs, size_t columns)
{
	for (size_t i = 0; i < columns; i++)
		if (costs[i].count || costs[i].weight)
			return false;
	return true;
}

/** In percent, by weight. */
static inline double share_of(struct cost part, struct cost whole)
{
	return percent_of((double)part.weight, (double)whole.weight);
}

#endif
