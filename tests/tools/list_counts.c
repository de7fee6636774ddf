/* Prints each sample and arc of a profile, for comparing with what a session stored. */
#include "import/importer.h"
#include "input/search_options.h"

#include <inttypes.h>

static const struct program list_counts = {
	.name = "list_counts",
	.usage = "[OPTION...] IN",
	.groups = (const struct option_group[]){ { search_options, search_take_option, 0 }, { 0 } },
};

struct listing {
	struct opa_profile *profile;
	struct opa_lookup *lookup;
};

static void listing_deinit(struct listing *listing)
{
	opa_lookup_destroy(listing->lookup);
	opa_profile_destroy(listing->profile);
}

static const char *text(const struct listing *listing, opa_text index)
{
	return index ? opa_text_get(listing->profile, index).data : "-";
}

static void print_id(bool known, uint32_t id)
{
	if (known)
		printf(".%" PRIu32, id);
	else
		printf(".all");
}

/** The application, then the name that OProfile would give the sample file. */
static void print_class(const struct listing *listing, const struct opa_sample *sample)
{
	const struct opa_profile *profile = listing->profile;
	const struct opa_event *event = &opa_events(profile)[sample->event];
	const struct opa_thread *thread = &opa_threads(profile)[sample->thread];
	const struct opa_process *process = &opa_processes(profile)[thread->process];
	printf("%s\t%s.%" PRIu64 ".%" PRIu64,
	       text(listing, opa_images(profile)[process->application].path),
	       text(listing, event->name), event->period, event->mask);
	print_id(process->has_id, process->id);
	print_id(thread->has_id, thread->id);
	print_id(sample->cpu_plus_1, sample->cpu_plus_1 - 1);
	printf("\t%" PRId64, sample->count);
}

/** The image, the address in it, the symbol and the link address. */
static void print_location(const struct listing *listing, opa_index index)
{
	const struct opa_location *location = &opa_locations(listing->profile)[index];
	opa_index symbol =
		opa_find_symbol(listing->lookup, location->image, opa_lookup_address(location));
	printf("\t%s\t%" PRIx64 "\t%s\t%" PRIx64,
	       text(listing, opa_images(listing->profile)[location->image].path), location->address,
	       text(listing, opa_symbols(listing->profile)[symbol].name),
	       opa_link_address(listing->lookup, location->image, location->address));
}

static void print_counts(const struct listing *listing)
{
	const struct opa_profile *profile = listing->profile;
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(profile)[i];
		print_class(listing, sample);
		print_location(listing, opa_stacks(profile)[sample->stack].location);
		printf("\t%" PRId64 "\n", sample->weight);
	}
	for (opa_index i = 1; i <= opa_count(profile, OPA_ARCS); i++) {
		const struct opa_arc *arc = &opa_arcs(profile)[i];
		print_class(listing, &(struct opa_sample){ .event = arc->event,
							   .thread = arc->thread,
							   .cpu_plus_1 = arc->cpu_plus_1,
							   .count = arc->count });
		print_location(listing, arc->caller);
		print_location(listing, arc->callee);
		putchar('\n');
	}
}

static struct opa_error *keep(void *profile, const struct opa_sample *sample)
{
	return opa_add_sample(profile, sample, NULL);
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(file_search_deinit) struct file_search search = { 0 };
	struct operands operands;
	TRY(program_parse(&list_counts, argc, argv, &search, &operands));
	if (!operands.items)
		return NULL;
	AUTO(listing_deinit) struct listing listing = { 0 };
	TRY(opa_profile_create(&listing.profile));
	struct import_target target = {
		.profile = listing.profile,
		.sink = { keep, listing.profile },
		.search = &search,
		.notices = notices,
	};
	TRY(import_path(operands.items[0], &target, NULL));
	TRY(opa_lookup_create(listing.profile, &listing.lookup));
	print_counts(&listing);
	return NULL;
}

int main(int argc, char **argv)
{
	return program_run(&list_counts, run, argc, argv);
}
