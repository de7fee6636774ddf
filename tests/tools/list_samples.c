/*
 * Prints each sample of a profile on a line, with tabs between: the event's position, pid, tid,
 * time, weight, thread name, program, the leaf's image and address, why the stack is cut, and the
 * stack's symbols from the leaf outwards. "?" has no name, and a "~" marks an ambiguous one.
 * Usage: list_samples ARCHIVE
 */
#include "common/program.h"
#include "import/importer.h"

#include <inttypes.h>

typedef VECTOR(struct opa_sample) sample_vector;

static struct opa_error *keep(void *context, const struct opa_sample *sample)
{
	return vector_push((sample_vector *)context, *sample);
}

static const char *path_of(const struct opa_profile *profile, opa_index image)
{
	return image ? opa_text_get(profile, opa_images(profile)[image].path).data : "[unknown]";
}

static void print_sample(const struct opa_profile *profile, const struct opa_lookup *lookup,
			 const struct opa_sample *sample)
{
	const struct opa_stack *stacks = opa_stacks(profile);
	const struct opa_thread *thread = &opa_threads(profile)[sample->thread];
	const struct opa_process *process = &opa_processes(profile)[thread->process];
	const struct opa_location *leaf = &opa_locations(profile)[stacks[sample->stack].location];
	opa_index root = sample->stack;
	while (stacks[root].parent)
		root = stacks[root].parent;
	printf("%u\t%u\t%u\t%" PRIu64 "\t%" PRId64 "\t%s\t%s\t%s\t%" PRIx64 "\t%u\t",
	       opa_events(profile)[sample->event].position, process->id, thread->id, sample->time,
	       sample->weight, opa_text_get(profile, thread->name).data,
	       path_of(profile, process->application), path_of(profile, leaf->image), leaf->address,
	       stacks[root].cut);
	for (opa_index at = sample->stack; at; at = stacks[at].parent) {
		const struct opa_location *place = &opa_locations(profile)[stacks[at].location];
		const struct opa_symbol *symbol = &opa_symbols(
			profile)[opa_find_symbol(lookup, place->image, opa_lookup_address(place))];
		printf("%s%s%c", symbol->name ? opa_text_get(profile, symbol->name).data : "?",
		       symbol->source == OPA_SOURCE_JIT_AMBIGUOUS ? "~" : "",
		       stacks[at].parent ? ';' : '\n');
	}
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(opa_profile_guard) struct opa_profile *profile = NULL;
	AUTO(opa_lookup_guard) struct opa_lookup *lookup = NULL;
	AUTO(file_search_deinit) struct file_search search = { 0 };
	AUTO_FREE sample_vector samples = { 0 };
	TRY(opa_profile_create(&profile));
	struct import_target target = {
		.profile = profile,
		.sink = { keep, &samples },
		.search = &search,
		.notices = notices,
	};
	TRY(import_path(argv[1], &target, NULL));
	TRY(opa_lookup_create(profile, &lookup));
	for (size_t i = 0; i < samples.count; i++)
		for (int64_t copy = 0; copy < samples.items[i].count; copy++)
			print_sample(profile, lookup, &samples.items[i]);
	return NULL;
}

int main(int argc, char **argv)
{
	return program_run(&(struct program){ .name = "list_samples" }, run, argc, argv);
}
