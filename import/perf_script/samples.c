#include "import/perf_script/samples.h"

#include <sys/param.h>

struct known_thread {
	uint32_t fields;
	uint32_t pid, tid;
	opa_text name;

	opa_index row;
};

/** The program that a process is running, as far as the names of its threads show. */
struct known_process {
	uint32_t pid;

	opa_index row;
	opa_text name; ///< Of its main thread, once that has been seen.
};

struct script_samples script_samples_for(const struct import_source *source,
					 const struct import_target *target)
{
	return (struct script_samples){
		.source = source,
		.target = target,
		.header = script_header_for(target->profile),
		.stacks.frames = script_frames_for(target->profile),
		.threads = INTERN_OF(struct known_thread, name),
		.processes = INTERN_OF(struct known_process, pid),
		.earliest = UINT64_MAX,
	};
}

void script_samples_deinit(struct script_samples *samples)
{
	script_header_deinit(&samples->header);
	script_stacks_deinit(&samples->stacks);
	intern_deinit(&samples->threads);
	intern_deinit(&samples->processes);
}

struct opa_error *script_samples_begin(struct script_samples *samples,
				       const struct script_heading *heading)
{
	struct opa_profile *profile = samples->target->profile;
	if (!bytes_equal(heading->name, opa_text_get(profile, samples->name)))
		TRY(opa_text_add(profile, heading->name, &samples->name));
	samples->heading = *heading;
	script_stacks_restart(&samples->stacks);
	return script_header_event(&samples->header, heading, &samples->event);
}

/**
 * The id follows from the first sample, so that a copy which was cut short, saved in another way or
 * printed with other fields is known for the same run. `--reltime` starts every text at 0.
 */
static struct opa_error *add_run(struct script_samples *samples, struct identifying_sample first,
				 bool has_chain)
{
	struct whole_run whole = {
		.format = "perf script",
		.content = sample_fingerprint(first),
		.run = samples->header.run,
		.file = first.time ? NULL : samples->source,
	};
	whole.run.stack_method = has_chain ? OPA_STACKS_IMPORTED : OPA_STACKS_NONE;
	whole.run.start_clock = first.time;
	whole.run.time_resolution = samples->heading.time_resolution;
	samples->has_run = true;
	const struct script_header *header = &samples->header;
	if (!header->exported.count)
		return import_whole_run(header->profile, whole, &samples->run);

	// An export does not say which of several runs a sample is from, nor so when it was in it.
	bool is_one_run = header->exported.count == 1;
	bool has_times = is_one_run && header->has_start_clock;
	whole.run.start_clock = has_times ? header->run.start_clock : 0;
	whole.run.time_resolution = has_times ? whole.run.time_resolution : 0;
	TRY(import_exported_runs(header->profile, whole, &header->exported, &samples->run));
	samples->run = is_one_run ? samples->run : 0;
	return NULL;
}

/** By default perf prints only the thread's id, and threads of one name then share a process. */
static struct opa_error *add_process(struct script_samples *samples,
				     const struct known_thread *thread, opa_index *ret)
{
	struct opa_process row = { .run = samples->run, .name = thread->name };
	if (!(thread->fields & FIELD_PID) || thread->pid == UINT32_MAX)
		return opa_add_process(samples->target->profile, &row, ret);
	struct known_process *process;
	TRY(intern_get(&samples->processes, &(struct known_process){ .pid = thread->pid },
		       &process));
	bool is_main = thread->tid == thread->pid;
	if (!process->row || (is_main && process->name && thread->name != process->name)) {
		row.has_id = true;
		row.id = thread->pid;
		TRY(opa_add_process(samples->target->profile, &row, &process->row));
	}
	if (is_main)
		process->name = thread->name;
	*ret = process->row;
	return NULL;
}

static struct opa_error *find_thread(struct script_samples *samples, opa_index *ret)
{
	const struct script_heading *heading = &samples->heading;
	struct known_thread key = { heading->fields & (FIELD_NAME | FIELD_PID | FIELD_TID),
				    heading->pid, heading->tid, .name = samples->name };
	*ret = 0;
	if (!key.fields)
		return NULL;
	struct known_thread *thread;
	TRY(intern_get(&samples->threads, &key, &thread));
	if (!thread->row) {
		struct opa_thread row = { .name = key.name };
		row.has_id = key.fields & FIELD_TID && key.tid != UINT32_MAX;
		row.id = row.has_id ? key.tid : 0;
		TRY(add_process(samples, thread, &row.process));
		TRY(opa_add_thread(samples->target->profile, &row, &thread->row));
	}
	*ret = thread->row;
	return NULL;
}

static uint64_t leaf_address(const struct script_stacks *stacks, const struct script_chain *chain)
{
	return chain->frame_count ? script_frames_line(&stacks->frames, chain->first_frame)->address
				  : 0;
}

struct opa_error *script_samples_end(struct script_samples *samples, bool has_chain)
{
	const struct script_heading *heading = &samples->heading;
	struct script_stacks *stacks = &samples->stacks;
	if (!samples->has_run) {
		TRY(script_frames_look_up(&stacks->frames));
		struct identifying_sample first = { heading->time,
						    leaf_address(stacks, &stacks->current),
						    heading->tid };
		TRY(add_run(samples, first, has_chain));
	}
	const struct opa_run *run = &opa_runs(samples->target->profile)[samples->run];
	struct waiting_sample *waiting = &samples->waiting[stacks->chain_count];
	waiting->identifying = (struct identifying_sample){ run->start_clock ? heading->time : 0,
							    .thread = heading->tid };
	struct opa_sample *sample = &waiting->sample;
	*sample = (struct opa_sample){
		.run = samples->run,
		.event = samples->event.row,
		.cpu_plus_1 = heading->fields & FIELD_CPU ? heading->cpu + 1 : 0,
		.count = 1,
		.weight = heading->fields & FIELD_PERIOD ? heading->period : samples->event.period,
	};
	// The sums of `perf record --off-cpu` have times from the far end of the clock.
	if (run->time_resolution && heading->time <= INT64_MAX) {
		sample->time = heading->time - heading->time % run->time_resolution;
		samples->earliest = MIN(samples->earliest, sample->time);
		samples->latest = MAX(samples->latest, sample->time);
	}
	return find_thread(samples, &sample->thread);
}

struct opa_error *script_samples_deliver(struct script_samples *samples)
{
	struct script_stacks *stacks = &samples->stacks;
	struct sample_sink sink = samples->target->sink;
	for (size_t i = 0; i < stacks->chain_count; i++) {
		struct waiting_sample *waiting = &samples->waiting[i];
		waiting->sample.stack = stacks->chains[i].outer.stack;
		waiting->identifying.address = leaf_address(stacks, &stacks->chains[i]);
		sample_identity_add(&samples->identity, waiting->identifying);
		TRY(sink.take(sink.context, &waiting->sample));
	}
	script_stacks_clear(stacks);
	return NULL;
}

/** An export's comments give all of this themselves. */
static struct opa_error *describe_run(struct script_samples *samples)
{
	struct opa_profile *profile = samples->target->profile;
	uint64_t span = samples->latest - MIN(samples->earliest, samples->latest);
	TRY(opa_add_part(profile, &(struct opa_part){ samples->run, .duration = (int64_t)span },
			 NULL));
	if (samples->lost)
		TRY(opa_add_loss(
			profile,
			&(struct opa_loss){ samples->run, 0, OPA_LOSS_RECORDS, samples->lost },
			NULL));
	TRY(script_header_add_caveats(&samples->header, samples->run));
	return sample_identity_store(&samples->identity, profile, samples->run);
}

struct opa_error *script_samples_finish(struct script_samples *samples)
{
	if (samples->has_run && !samples->header.exported.count)
		TRY(describe_run(samples));
	struct script_samples next = script_samples_for(samples->source, samples->target);
	script_samples_deinit(samples);
	*samples = next;
	return NULL;
}
