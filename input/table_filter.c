#include "input/table_filter.h"

static struct opa_error *filter_arcs(struct opa_profile *profile, measurement_judge *judge,
				     void *context)
{
	AUTO_FREE VECTOR(struct opa_arc) arcs = { 0 };
	TRY(vector_append(&arcs, opa_arcs(profile) + 1, opa_count(profile, OPA_ARCS)));
	profile_clear(profile, OPA_ARCS);
	for (size_t i = 0; i < arcs.count; i++) {
		const struct opa_arc *arc = &arcs.items[i];
		struct measurement measurement = {
			.run = arc->run,
			.event = arc->event,
			.thread = arc->thread,
			.image = opa_locations(profile)[arc->caller ?: arc->callee].image,
			.cpu_plus_1 = arc->cpu_plus_1,
			.amount = arc->count,
		};
		bool chosen;
		TRY(judge(context, &measurement, opa_locations(profile)[arc->callee].image,
			  &chosen));
		if (chosen)
			TRY(opa_add_arc(profile, arc, NULL));
	}
	return NULL;
}

static struct opa_error *filter_bins(struct opa_profile *profile, measurement_judge *judge,
				     void *context)
{
	AUTO_FREE VECTOR(struct opa_bin) bins = { 0 };
	TRY(vector_append(&bins, opa_bins(profile) + 1, opa_count(profile, OPA_BINS)));
	profile_clear(profile, OPA_BINS);
	for (size_t i = 0; i < bins.count; i++) {
		const struct opa_histogram *all = &opa_histograms(profile)[bins.items[i].histogram];
		struct measurement measurement = { all->run, all->event, .image = all->image,
						   .amount = bins.items[i].count };
		bool chosen;
		TRY(judge(context, &measurement, all->image, &chosen));
		if (chosen)
			TRY(opa_add_bin(profile, &bins.items[i], NULL));
	}
	return NULL;
}

struct opa_error *filter_tables(struct opa_profile *profile, measurement_judge *judge,
				void *context)
{
	TRY(filter_arcs(profile, judge, context));
	return filter_bins(profile, judge, context);
}

void event_filter_deinit(struct event_filter *filter)
{
	selection_record_deinit(&filter->record);
}

static struct opa_error *judge_event(void *context, const struct measurement *measurement,
				     opa_index callee, bool *ret)
{
	struct event_filter *filter = context;
	*ret = filter->is_chosen[measurement->event];
	filter->record.tests = TEST_OF(OPA_PROPERTY_EVENT);
	return selection_record_add(&filter->record, filter->profile, measurement,
				    *ret ? 0 : filter->record.tests);
}

struct opa_error *event_filter_add(struct event_filter *filter, const struct opa_sample *sample)
{
	struct measurement measurement = measurement_of_sample(filter->profile, sample);
	return judge_event(filter, &measurement, measurement.image, &(bool){ false });
}

struct opa_error *event_filter_finish(struct event_filter *filter)
{
	TRY(filter_tables(filter->profile, judge_event, filter));
	return selection_record_store(&filter->record, (struct chosen_times){ 0 }, filter->profile);
}
