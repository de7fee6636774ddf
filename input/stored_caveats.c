/* The caveats that the collector, an importer or a selection stored, added up over runs. */
#include "input/caveat_list.h"
#include "input/portions.h"

enum {
	/** Every program starts and ends in the kernel, and its time is counted in whole ticks. */
	NOTABLE_KERNEL_PERCENT = 5,
	/** An archive can hold any number of them, and more would not be read. */
	MOST_LISTED = 32,
};

struct caveat_sum {
	opa_text kind;
	opa_text cause;
	opa_text cure;
	opa_text unit;

	int64_t amount;
	int64_t total;
	uint32_t runs;
};

static bool is_shown(const struct caveat_request *request, opa_index event)
{
	return !event || !request->shows_event || request->shows_event[event];
}

static struct opa_error *add_up(const struct caveat_request *request, struct intern *sums)
{
	const struct opa_profile *profile = request->profile;
	struct counted_run {
		uint32_t sum;
		opa_index run;
	};
	AUTO(intern_deinit) struct intern counted = INTERN_OF(struct counted_run, run);
	for (opa_index i = 1; i <= opa_count(profile, OPA_CAVEATS); i++) {
		const struct opa_caveat *row = &opa_caveats(profile)[i];
		if (!is_shown(request, row->event))
			continue;
		struct counted_run run = { .run = row->run };
		TRY(intern_add(
			sums,
			&(struct caveat_sum){ row->kind, row->cause, row->cure, .unit = row->unit },
			&run.sum));
		struct caveat_sum *sum = intern_row(sums, run.sum);
		TRY(checked_add(&sum->amount, row->amount));
		TRY(checked_add(&sum->total, row->total));
		uint32_t index, before = counted.count;
		TRY(intern_add(&counted, &run, &index));
		sum->runs += row->run && index > before;
	}
	return NULL;
}

/** @p runs is how many have the caveat; 0 if that is not known. */
static struct opa_error *list_one(const struct caveat_request *request, struct caveat caveat,
				  uint32_t runs, struct caveat_list *list)
{
	bool is_selection = strcmp(caveat.kind, CAVEAT_SELECTION) == 0;
	bool is_kernel = strcmp(caveat.kind, user_code_only_caveat().kind) == 0;
	struct listed_caveat listed = {
		.kind = caveat.kind,
		.share =
			caveat.total ? (double)caveat.amount / (double)caveat.total : SHARE_UNKNOWN,
		.is_news = !(is_selection && request->was_selected) &&
			   strcmp(caveat.kind, CAVEAT_STILL_RECORDING) != 0,
	};
	bool is_small =
		100 * listed.share <= (is_kernel ? NOTABLE_KERNEL_PERCENT : NOTABLE_PERCENT);
	if (caveat.total && (is_selection ? caveat.amount == caveat.total : is_small))
		return NULL;

	const char *line;
	TRY(caveat_format(&list->texts, &caveat, &line));
	opa_index all = opa_count(request->profile, OPA_RUNS);
	if (runs && runs < all && !is_selection)
		return caveat_list_add(list, listed, "in %u of %u runs, %s", runs, all, line);
	return caveat_list_add(list, listed, "%s", line);
}

/** What the rows show, where nobody stored a caveat with figures for it. */
static struct opa_error *list_implied(const struct caveat_request *request,
				      struct caveat_list *list)
{
	const struct opa_profile *profile = request->profile;
	bool has_selection = false, has_user_code_only = false;
	for (opa_index i = 1; i <= opa_count(profile, OPA_CAVEATS); i++) {
		has_selection |= caveat_is(profile, &opa_caveats(profile)[i], CAVEAT_SELECTION);
		has_user_code_only |=
			caveat_is(profile, &opa_caveats(profile)[i], user_code_only_caveat().kind);
	}
	if (!has_selection && (opa_count(profile, OPA_PORTIONS) || request->was_selected))
		TRY(list_one(request, selection_caveat(), 0, list));

	bool lacks_kernel = false;
	for (opa_index i = 1; i <= opa_count(profile, OPA_EVENTS); i++)
		lacks_kernel |=
			is_shown(request, i) && opa_events(profile)[i].excluded == OPA_MODE_KERNEL;
	return lacks_kernel && !has_user_code_only
		       ? list_one(request, user_code_only_caveat(), 0, list)
		       : NULL;
}

struct opa_error *list_stored_caveats(const struct caveat_request *request,
				      struct caveat_list *list)
{
	const struct opa_profile *profile = request->profile;
	AUTO(intern_deinit) struct intern sums = INTERN_OF(struct caveat_sum, unit);
	TRY(add_up(request, &sums));
	for (uint32_t i = 1; i <= sums.count && i <= MOST_LISTED; i++) {
		const struct caveat_sum *sum = intern_row(&sums, i);
		struct caveat caveat = {
			.kind = opa_text_get(profile, sum->kind).data,
			.cause = opa_text_get(profile, sum->cause).data,
			.cure = opa_text_get(profile, sum->cure).data,
			.unit = opa_text_get(profile, sum->unit).data,
			.amount = sum->amount,
			.total = sum->total,
		};
		TRY(list_one(request, caveat, sum->runs, list));
	}
	if (sums.count > MOST_LISTED)
		TRY(caveat_list_add(
			list,
			(struct listed_caveat){ "more", .share = SHARE_UNKNOWN, .is_news = true },
			"it has %u more caveats", sums.count - MOST_LISTED));
	return list_implied(request, list);
}
