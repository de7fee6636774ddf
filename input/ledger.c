#include "input/ledger.h"

struct opa_error *parts_complete(struct opa_profile *profile, const sampled_runs *runs)
{
	AUTO(intern_deinit) struct intern with_parts = INTERN_OF(struct opa_part, run);
	uint32_t row;
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++)
		TRY(intern_add(&with_parts, &opa_parts(profile)[i], &row));
	for (size_t i = 0; i < runs->count; i++) {
		struct opa_part part = { .run = runs->items[i], .copies = 1 };
		if (intern_find(&with_parts, &part))
			continue;
		TRY(intern_add(&with_parts, &part, &row));
		TRY(opa_add_part(profile, &part, NULL));
	}
	return NULL;
}

struct opa_error *holdings_list(const struct opa_profile *profile, const char *holder,
				holding_vector *ret)
{
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++) {
		const struct opa_part *part = &opa_parts(profile)[i];
		opa_text id = opa_runs(profile)[part->run].id;
		struct holding holding = {
			.run = hash_fingerprint(opa_text_get(profile, id)),
			.number = part->number,
			.damaged = part->damaged,
			.duration = part->duration,
			.holder = holder,
		};
		if (id)
			TRY(vector_push(ret, holding));
	}
	return NULL;
}

const struct holding *ledger_find(const struct intern *ledger, const struct holding *holding)
{
	uint32_t row = intern_find(ledger, holding);
	return row ? intern_row(ledger, row) : NULL;
}

struct opa_error *ledger_enter(struct intern *ledger, const holding_vector *holdings,
			       const char *remedy)
{
	for (size_t i = 0; i < holdings->count; i++) {
		const struct holding *holding = &holdings->items[i];
		const struct holding *earlier = ledger_find(ledger, holding);
		if (earlier)
			return error_new(OPA_ERROR_USAGE,
					 "%s and %s hold the same recording, which would be counted"
					 " twice; %s",
					 earlier->holder, holding->holder, remedy);
		uint32_t row;
		TRY(intern_add(ledger, holding, &row));
	}
	return NULL;
}
