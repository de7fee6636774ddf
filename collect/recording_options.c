#include "collect/recorder.h"
#include "collect/source/family.h"
#include "track/architecture.h"

#include <sys/utsname.h>

struct recording_options recording_options_for(const char *writer)
{
	return (struct recording_options){
		.writer = writer,
		.sampler = sampler_auto(),
		.sampling.stack_size = DEFAULT_STACK_SIZE,
		.time_resolution = 1000,
		.table_memory = DEFAULT_TABLE_MEMORY,
	};
}

void recording_options_deinit(struct recording_options *options)
{
	event_list_deinit(&options->sampling.events);
	family_destroy(options->sampling.family);
	free(options->sampling.target.pids.items);
	free(options->sampling.target.cpus.items);
	free(options->labels.items);
	free(options->only_images.items);
}

enum opa_stack_method best_stack_method(void)
{
	struct utsname system = { 0 };
	uname(&system);
	return architecture_perf_mask(bytes_of(system.machine)) ? OPA_STACKS_UNWOUND
								: OPA_STACKS_FRAME_POINTERS;
}
