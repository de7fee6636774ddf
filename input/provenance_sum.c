#include "input/provenance_sum.h"

#include "format/schema.h"

/** The lowest part of a run of which an input has portions. Selections that share it repeat. */
struct divided_run {
	opa_index run;

	uint32_t number;
};

struct repeated_figure {
	uint32_t table;
	opa_index row;
	uint32_t offset; ///< Of the column.
	uint32_t number;

	int64_t most;
};

void provenance_sum_deinit(struct provenance_sum *sum)
{
	opa_profile_destroy(sum->profile);
	free(sum->portions.items);
	intern_deinit(&sum->repeated);
}

static bool is_taken(enum opa_table table)
{
	return schema_of(table)->is_provenance && table_has_measurements(table);
}

static bool is_part_or_portion(enum opa_table table)
{
	return table == OPA_PARTS || table == OPA_PORTIONS;
}

static struct opa_error *list_divided_runs(const struct opa_profile *source, struct intern *ret)
{
	for (opa_index i = 1; i <= opa_count(source, OPA_PORTIONS); i++) {
		const struct opa_portion *portion = &opa_portions(source)[i];
		struct divided_run *divided;
		TRY(intern_get(ret, (&(struct divided_run){ portion->run, portion->number }),
			       &divided));
		if (portion->number < divided->number)
			divided->number = portion->number;
	}
	return NULL;
}

/** Leaves of each figure in @p row only what no earlier selection of the same part has brought. */
static struct opa_error *drop_repeats(struct provenance_sum *sum, enum opa_table table,
				      union any_row *row, uint32_t number)
{
	const struct table_schema *schema = schema_of(table);
	union any_row key = { .bytes = { 0 } };
	memcpy(&key, row, schema->key_size);
	struct repeated_figure figure = { .table = table, .number = number }, *known;
	TRY(opa_add(sum->profile, table, &key, &figure.row));
	bool counts_selected = table == OPA_CAVEATS &&
			       caveat_is(sum->profile, (const void *)row, CAVEAT_SELECTION);
	for (size_t c = 0; c < schema->column_count; c++) {
		const struct column *column = &schema->columns[c];
		if (column_is_key(schema, column) ||
		    (counts_selected && column->offset == offsetof(struct opa_caveat, amount)))
			continue;
		figure.offset = column->offset;
		TRY(intern_get(&sum->repeated, &figure, &known));
		int64_t value = (int64_t)column_get(column, row);
		int64_t added = value > known->most ? value - known->most : 0;
		known->most += added;
		column_set(column, row, (uint64_t)added);
	}
	return NULL;
}

static struct opa_error *take_table(struct provenance_sum *sum, struct copier *copier,
				    const struct intern *divided_runs, enum opa_table table)
{
	for (opa_index i = 1; i <= opa_count(copier->source, table); i++) {
		union any_row row;
		memcpy(&row, profile_row(copier->source, table, i), schema_of(table)->row_size);
		opa_index run = provenance_run(table, &row);
		uint32_t divided = intern_find(divided_runs, &run);
		TRY(copier_copy_references(copier, table, &row));
		if (divided)
			TRY(drop_repeats(
				sum, table, &row,
				((struct divided_run *)intern_row(divided_runs, divided))->number));
		TRY(opa_add(sum->profile, table, &row, NULL));
	}
	return NULL;
}

struct opa_error *provenance_sum_take(struct provenance_sum *sum, struct opa_profile *source)
{
	if (!sum->profile) {
		TRY(opa_profile_create(&sum->profile));
		sum->repeated = INTERN_OF(struct repeated_figure, number);
	}
	AUTO(copier_deinit)
	struct copier copier = { sum->profile, source, .rewrite = keep_only_run_ids };
	AUTO(intern_deinit) struct intern divided_runs = INTERN_OF(struct divided_run, run);
	TRY(list_divided_runs(source, &divided_runs));
	size_t first = sum->portions.count;
	TRY(portions_list(source, &sum->portions));
	for (size_t i = first; i < sum->portions.count; i++)
		TRY(copier_copy_references(&copier, OPA_PORTIONS, &sum->portions.items[i]));

	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++) {
		if (is_taken(table) && !is_part_or_portion(table))
			TRY(take_table(sum, &copier, &divided_runs, table));
		if (is_taken(table))
			profile_clear(source, table);
	}
	return NULL;
}

struct opa_error *provenance_sum_finish(struct provenance_sum *sum, struct copier *result)
{
	if (!sum->profile)
		return NULL;
	TRY(portions_store(sum->profile, &sum->portions));
	result->source = sum->profile;
	for (enum opa_table table = 0; table < OPA_TABLE_COUNT; table++)
		if (is_taken(table))
			TRY(copier_copy_table(result, table));
	return NULL;
}
