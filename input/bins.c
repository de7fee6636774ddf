#include "input/bins.h"

#include "format/histogram.h"

#include <math.h>

struct sharing {
	struct opa_profile *profile;
	struct opa_error *(*take)(void *context, const struct bin_share *share);
	void *context;
	range_vector functions;
	bin_piece_vector pieces;
};

static void sharing_deinit(struct sharing *sharing)
{
	free(sharing->functions.items);
	free(sharing->pieces.items);
}

static struct opa_error *give(const struct sharing *sharing, const struct opa_histogram *histogram,
			      uint64_t address, struct bin_share share)
{
	struct opa_profile *profile = sharing->profile;
	struct opa_location location = { address, histogram->image, OPA_ROLE_EXACT, 0 };
	struct opa_stack stack = { 0 };
	TRY(opa_add_location(profile, &location, &stack.location));
	TRY(opa_add_stack(profile, &stack, &share.sample.stack));
	share.sample.run = histogram->run;
	share.sample.event = histogram->event;
	if (__builtin_mul_overflow(share.sample.count, opa_events(profile)[histogram->event].period,
				   &share.sample.weight))
		return error_new(OPA_ERROR_LIMIT, "a total does not fit in 64 bits");
	return sharing->take(sharing->context, &share);
}

static struct opa_error *share_bin(struct sharing *sharing, const struct opa_bin *bin)
{
	const struct opa_histogram *histogram = &opa_histograms(sharing->profile)[bin->histogram];
	bin_piece_vector *pieces = &sharing->pieces;
	TRY(histogram_split_bin(histogram, bin->bin, &sharing->functions, histogram->image,
				pieces));
	uint64_t units_left = 0;
	for (size_t i = 0; i < pieces->count; i++)
		units_left += pieces->items[i].units;

	int64_t left = bin->count;
	for (size_t i = 0; i < pieces->count; i++) {
		const struct bin_piece *piece = &pieces->items[i];
		struct bin_share share = {
			.sample.count = left,
			.estimate = (double)piece->units * (double)bin->count /
				    histogram_scale(histogram),
		};
		if (piece->units < units_left)
			share.sample.count =
				llroundl((long double)left * piece->units / units_left);
		left -= share.sample.count;
		units_left -= piece->units;
		TRY(give(sharing, histogram, piece->address, share));
	}
	return NULL;
}

struct opa_error *
bins_share(struct opa_profile *profile,
	   struct opa_error *(*take)(void *context, const struct bin_share *share), void *context)
{
	if (!opa_count(profile, OPA_BINS))
		return NULL;
	AUTO(sharing_deinit)
	struct sharing sharing = { .profile = profile, .take = take, .context = context };
	for (opa_index i = 1; i <= opa_count(profile, OPA_SYMBOLS); i++) {
		const struct opa_symbol *symbol = &opa_symbols(profile)[i];
		TRY(vector_push(&sharing.functions,
				(struct range){ symbol->start, symbol->size, symbol->image, i }));
	}
	TRY(ranges_flatten(&sharing.functions));
	for (opa_index i = 1; i <= opa_count(profile, OPA_BINS); i++)
		TRY(share_bin(&sharing, &opa_bins(profile)[i]));
	return NULL;
}

static struct opa_error *pass_to_sink(void *context, const struct bin_share *share)
{
	const struct sample_sink *sink = context;
	return share->sample.count ? sink->take(sink->context, &share->sample) : NULL;
}

struct opa_error *bins_to_samples(struct opa_profile *profile, struct sample_sink sink)
{
	return bins_share(profile, pass_to_sink, &sink);
}
