#include "collect/caveats.h"

#include <sys/param.h>

static struct opa_error *store_limits(const struct recording_options *options,
				      struct opa_profile *profile, opa_index run)
{
	const struct {
		bool holds;
		struct caveat caveat;
	} limits[] = {
		{ options->sampling.target.cpus.count,
		  { "some-cpus", "only some CPUs were sampled", .cure = "record without --cpu" } },
		{ options->sampling.target.without_children,
		  { "some-processes", "child processes were left out",
		    .cure = "record without --no-children" } },
		{ options->only_images.count,
		  { "some-images", "only the samples of some programs and libraries were kept",
		    .cure = "record with --image=all" } },
	};
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (limits[i].holds)
			TRY(profile_add_caveat(profile, run, 0, &limits[i].caveat));
	return NULL;
}

/** What the kernel charged to the target shows how much a recording of user code has missed. */
static struct opa_error *store_kernel_time(struct recorded_caveats *caveats,
					   struct opa_profile *profile, opa_index run,
					   const opa_index *event_rows)
{
	const struct sampling *sampling = &caveats->options->sampling;
	bool is_needed = false;
	for (size_t i = 0; i < sampling->events.requests.count; i++)
		is_needed |= sampling->events.requests.items[i].excluded == OPA_MODE_KERNEL;
	if (!is_needed)
		return NULL;

	struct cpu_time now, before = caveats->charged;
	TRY(cpu_time_of(sampling, &now));
	// The kernel may move time from one to the other.
	caveats->charged =
		(struct cpu_time){ MAX(now.user, before.user), MAX(now.kernel, before.kernel) };
	struct caveat caveat = user_code_only_caveat();
	caveat.amount = caveats->charged.kernel - before.kernel;
	caveat.total = caveats->charged.user - before.user + caveat.amount;
	for (size_t i = 0;
	     caveats->has_started && caveat.total && i < sampling->events.requests.count; i++)
		if (sampling->events.requests.items[i].excluded == OPA_MODE_KERNEL)
			TRY(profile_add_caveat(profile, run, event_rows[i], &caveat));
	return NULL;
}

struct opa_error *recorded_caveats_store(struct recorded_caveats *caveats,
					 struct opa_profile *profile, opa_index run,
					 const opa_index *event_rows, bool is_new_segment)
{
	const struct notices *notices = caveats->notices;
	for (size_t i = is_new_segment ? 0 : caveats->stored; i < notices->caveats.count; i++) {
		const struct caveat *caveat = &notices->caveats.items[i];
		if (i >= caveats->stored || (!caveat->amount && !caveat->total))
			TRY(profile_add_caveat(profile, run, 0, caveat));
	}
	caveats->stored = notices->caveats.count;
	if (is_new_segment)
		TRY(store_limits(caveats->options, profile, run));
	TRY(store_kernel_time(caveats, profile, run, event_rows));
	caveats->has_started = true;
	return NULL;
}
