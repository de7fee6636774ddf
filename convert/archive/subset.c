/* Leaving out of an archive the programs and processes that a specification did not choose. */
#include "convert/archive/recording.h"
#include "format/schema.h"

struct opa_error *subset_take_sample(struct copier *copier, struct opa_sample *sample)
{
	TRY(copier_copy(copier, OPA_RUNS, sample->run, &sample->run));
	TRY(copier_copy(copier, OPA_EVENTS, sample->event, &sample->event));
	TRY(copier_copy(copier, OPA_THREADS, sample->thread, &sample->thread));
	TRY(copier_copy(copier, OPA_LABELS, sample->labels, &sample->labels));
	return copier_copy(copier, OPA_STACKS, sample->stack, &sample->stack);
}

/** No reference at all counts too. */
static bool was_copied(const u32_vector *copies, uint32_t original)
{
	return !original || (original < copies->count && copies->items[original]);
}

/** Whether every image, process and thread that a row describes is in the subset. */
static bool is_about_subset(const struct copier *copier, enum opa_table table, opa_index index)
{
	const struct table_schema *schema = schema_of(table);
	const void *row = profile_row(copier->source, table, index);
	for (const struct column *column = schema->columns;
	     column < schema->columns + schema->column_count; column++)
		if (column->type == COLUMN_REFERENCE &&
		    (column->target == OPA_IMAGES || column->target == OPA_PROCESSES ||
		     column->target == OPA_THREADS) &&
		    !was_copied(&copier->copies[column->target], (uint32_t)column_get(column, row)))
			return false;
	const struct opa_attachment *attachment = row;
	return table != OPA_ATTACHMENTS || attachment->kind != OPA_ATTACHMENT_SOURCE ||
	       was_copied(&copier->texts, attachment->path);
}

struct opa_error *subset_take_rest(struct copier *copier)
{
	static const enum opa_table tables[] = {
		OPA_RUNS,  OPA_EVENTS, OPA_PARTS,    OPA_LOSSES,  OPA_ARCS,  OPA_BINS,
		OPA_LOADS, OPA_EXITS,  OPA_MAPPINGS, OPA_SYMBOLS, OPA_LINES, OPA_ATTACHMENTS,
	};
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		opa_index copy;
		// The specification has been applied to the measurements already.
		for (opa_index row = 1; row <= opa_count(copier->source, tables[i]); row++)
			if (table_is_summed(tables[i]) || is_about_subset(copier, tables[i], row))
				TRY(copier_copy(copier, tables[i], row, &copy));
	}
	return NULL;
}
