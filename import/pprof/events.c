#include "import/pprof/events.h"

struct column {
	opa_text name;
	opa_text unit;
};

/** Gives each column a name of its own, since equal events would be added up. */
static struct opa_error *name_columns(struct pprof_tables *tables, struct column *columns)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	for (size_t i = 0; i < tables->sample_types.count; i++) {
		const Pprof__ValueType *type = &tables->sample_types.items[i];
		opa_text name = pprof_tables_text(tables, type->type_text);
		columns[i] = (struct column){ name, pprof_tables_text(tables, type->unit_text) };
		bool taken = !name;
		for (size_t earlier = 0; earlier < i; earlier++)
			taken |= columns[earlier].name == name;
		if (!taken)
			continue;
		struct opa_bytes longer;
		TRY(arena_format(&arena, &longer, "%s#%zu",
				 name ? opa_text_get(tables->profile, name).data : "value", i + 1));
		TRY(opa_text_add(tables->profile, longer, &columns[i].name));
	}
	return NULL;
}

static bool is_count(const struct opa_profile *profile, const struct column *column)
{
	return bytes_are(opa_text_get(profile, column->unit), "count");
}

static bool counts_samples(const struct opa_profile *profile, const struct column *column)
{
	return bytes_end_with(opa_text_get(profile, column->name), "samples");
}

/** Whether the column after a count weighs it: bytes after objects, or faults after samples. */
static bool next_is_weight(const struct opa_profile *profile, const struct column *count)
{
	return !is_count(profile, count + 1) ||
	       (counts_samples(profile, count) && !counts_samples(profile, count + 1));
}

struct opa_error *pprof_add_events(struct pprof_tables *tables, pprof_event_vector *ret)
{
	struct opa_profile *profile = tables->profile;
	size_t count = tables->sample_types.count, shown = count - 1;
	struct column columns[PPROF_MAX_SAMPLE_TYPES] = { 0 };
	TRY(name_columns(tables, columns));
	for (size_t i = 0; i < count; i++)
		if (columns[i].name == pprof_tables_text(tables, tables->default_sample_type))
			shown = i;

	uint32_t position = 0;
	for (size_t i = 0; i < count; i++) {
		struct pprof_event event = { .first_value = i };
		struct opa_event row = { .code = i + 1 };
		event.has_count = is_count(profile, &columns[i]);
		if (event.has_count) {
			row.count_name = columns[i].name;
			row.count_unit = columns[i].unit;
		}
		// Percentages come from the weight, so a count that is the default stays alone.
		event.has_weight = !event.has_count || (i + 1 < count && i != shown &&
							next_is_weight(profile, &columns[i]));
		i += event.has_count && event.has_weight;
		if (event.has_weight) {
			row.weight_name = columns[i].name;
			row.weight_unit = columns[i].unit;
		}
		row.name = columns[i].name;
		row.position = i == shown ? 0 : ++position;
		if (tables->period > 0 &&
		    columns[i].unit == pprof_tables_text(tables, tables->period_type.unit_text))
			row.period = (uint64_t)tables->period;
		TRY(opa_add_event(profile, &row, &event.row));
		TRY(vector_push(ret, event));
	}
	return NULL;
}
