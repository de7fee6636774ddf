#include "track/tracker.h"

#include "track/chain.h"
#include "track/jit.h"
#include "track/placeholder.h"
#include "track/program.h"
#include "track/stacks.h"
#include "track/unwinder.h"

#include <sys/param.h>

enum {
	/** An exec takes a few samples at most. More means that the program's mapping was lost. */
	MAX_WAITING_SAMPLES = 1024,
};

struct tracker {
	struct tracker_options options;
	uint64_t time_resolution;
	struct tasks tasks;
	struct stack_builder stacks;
	struct unwinder *unwinder; ///< Made when it is first needed.
	uint32_t closings;	   ///< Of the image set, when the unwinder was last swept.
};

struct opa_error *tracker_create(const struct tracker_options *options, struct tracker **ret)
{
	struct tracker *tracker;
	TRY(ALLOCATE(tracker, 1));
	tracker->options = *options;
	tracker->time_resolution = opa_runs(options->profile)[options->run].time_resolution;
	tasks_init(&tracker->tasks, options->profile, options->run, options->images);
	tracker->tasks.finder = &tracker->options.finder;
	tracker->tasks.jit = options->jit;
	tracker->stacks = (struct stack_builder){
		.tasks = &tracker->tasks,
		.finder = &tracker->options.finder,
		.max_depth = options->max_depth,
		.chains = options->chains,
	};
	*ret = tracker;
	return NULL;
}

void tracker_destroy(struct tracker *tracker)
{
	if (!tracker)
		return;
	unwinder_destroy(tracker->unwinder);
	stack_builder_deinit(&tracker->stacks);
	tasks_deinit(&tracker->tasks);
	free(tracker);
}

static uint64_t stored_time(const struct tracker *tracker, const struct record *record)
{
	uint64_t resolution = tracker->time_resolution;
	return resolution ? record->time - record->time % resolution : 0;
}

static struct opa_error *deliver(struct tracker *tracker, struct process *process, uint32_t tid,
				 struct opa_sample *sample)
{
	TRY(tasks_thread_row(&tracker->tasks, process, tid, &sample->thread));
	return tracker->options.sink.take(tracker->options.sink.context, sample);
}

/** @p sampled is the row of the image that holds the sampled address. */
static struct opa_error *is_wanted(const struct tracker *tracker, const struct process *process,
				   opa_index sampled, bool *ret)
{
	const struct tracker_options *options = &tracker->options;
	const struct opa_profile *profile = tracker->tasks.profile;
	opa_index images[] = { sampled, 0 };
	if (options->only_image_count && process->application.id)
		TRY(image_set_row(options->images, process->application.id, &images[1]));
	*ret = !options->only_image_count;
	for (size_t i = 0; i < options->only_image_count; i++)
		for (size_t j = 0; j < ARRAY_SIZE(images); j++)
			*ret |= bytes_equal(
				opa_text_get(profile, opa_images(profile)[images[j]].path),
				options->only_images[i]);
	return NULL;
}

/** During an exec the program is not known yet, so end_exec() decides. */
static struct opa_error *may_be_wanted(const struct tracker *tracker, const struct process *process,
				       const struct record *record, bool *ret)
{
	*ret = !tracker->options.only_image_count || process->in_exec;
	if (*ret)
		return NULL;
	const struct process *owner =
		record->mode == MODE_KERNEL ? &tracker->tasks.kernel : process;
	const struct region *region = address_space_find(&owner->space, record->sample.address);
	opa_index sampled = 0;
	if (region && region->image.id)
		TRY(image_set_row(tracker->options.images, region->image.id, &sampled));
	return is_wanted(tracker, process, sampled, ret);
}

static struct opa_error *end_exec(struct tracker *tracker, struct process *process)
{
	process->in_exec = false;
	const struct opa_profile *profile = tracker->tasks.profile;
	for (size_t i = 0; i < process->waiting.count; i++) {
		struct opa_sample *sample = &process->waiting.items[i];
		opa_index leaf = opa_stacks(profile)[sample->stack].location;
		bool wanted;
		TRY(is_wanted(tracker, process, opa_locations(profile)[leaf].image, &wanted));
		// An exec leaves one thread, whose id is the process's.
		if (wanted)
			TRY(deliver(tracker, process, process->pid, sample));
	}
	process->waiting.count = 0;
	return NULL;
}

static struct opa_error *add_loss(struct tracker *tracker, opa_index event, enum opa_loss_kind kind,
				  uint64_t count)
{
	if (count > INT64_MAX)
		return error_new(OPA_ERROR_CORRUPT, "a count of losses does not fit in 63 bits");
	struct opa_loss loss = { tracker->tasks.run, event, kind, (int64_t)count };
	return count ? opa_add_loss(tracker->tasks.profile, &loss, NULL) : NULL;
}

/** Unwinding can change a leaf too: an interpreted method takes the place of the interpreter. */
static bool needs_unwinding(const struct tracker *tracker, const struct process *process)
{
	return !tracker->options.needs_only_leaves ||
	       address_space_find(&process->space, INTERPRETED_START);
}

/**
 * The kernel copies nothing while the stack pointer is on a page that has not been touched. It has
 * still followed frame pointers, and only the unwinder can tell how far those may be trusted.
 */
static bool has_user_callers(const struct record *record)
{
	if (record->sample.user.stack.left)
		return true;
	if (!record->sample.has_user_stack || record->sample.is_unwound)
		return false;
	for (struct chain_reader caller = chain_reader_of(record); chain_next_caller(&caller);)
		if (caller.mode == MODE_USER)
			return true;
	return false;
}

static struct opa_error *add_stack(struct tracker *tracker, struct process *process,
				   const struct record *record, struct opa_sample *sample)
{
	struct record unwound;
	bool can_unwind = has_user_callers(record) && !process->in_exec;
	if (tracker->options.unwinds && can_unwind) {
		if (!needs_unwinding(tracker, process))
			return stack_builder_add(&tracker->stacks, process, record, &sample->stack);
		if (!tracker->unwinder)
			TRY(unwinder_create(&tracker->tasks, tracker->options.max_depth,
					    &tracker->unwinder));
		unwound = *record;
		record = &unwound;
		TRY(unwinder_unwind(tracker->unwinder, &process->space, &unwound));
	}
	if (record->sample.has_user_stack && !record->sample.is_unwound &&
	    (!tracker->options.unwinds || can_unwind))
		TRY(add_loss(tracker, sample->event, OPA_LOSS_NOT_UNWOUND, 1));
	return stack_builder_add(&tracker->stacks, process, record, &sample->stack);
}

static struct opa_error *add_stack_with_jit(struct tracker *tracker, struct process *process,
					    struct record record, struct opa_sample *sample)
{
	struct jit *jit = tracker->options.jit;
	TRY(jit_prepare(jit, &tracker->tasks, process));
	if (!record.sample.has_user_stack)
		jit_cut_chain(jit, process, &record.sample);
	TRY(add_stack(tracker, process, &record, sample));
	jit_count_sample(jit, process, &record);
	return NULL;
}

/** Leaves the stack 0 if the sample is not wanted. */
static struct opa_error *add_wanted_stack(struct tracker *tracker, struct process *process,
					  const struct record *record, struct opa_sample *sample)
{
	if (record->mode == MODE_USER || process->waiting.count >= MAX_WAITING_SAMPLES)
		TRY(end_exec(tracker, process));
	if (record->mode == MODE_USER)
		process->unmarked_exec.possible = false;
	if (record->sample.period > INT64_MAX)
		return error_new(OPA_ERROR_CORRUPT, "a sample's period does not fit in 63 bits");
	bool wanted;
	TRY(may_be_wanted(tracker, process, record, &wanted));
	if (!wanted)
		return NULL;
	return tracker->options.jit ? add_stack_with_jit(tracker, process, *record, sample)
				    : add_stack(tracker, process, record, sample);
}

static struct opa_sample sample_without_stack(const struct tracker *tracker,
					      const struct record *record, opa_index event)
{
	return (struct opa_sample){
		.time = stored_time(tracker, record),
		.run = tracker->tasks.run,
		.event = event,
		.cpu_plus_1 = record->cpu_plus_1,
		.count = 1,
		.weight = (int64_t)record->sample.period,
	};
}

static struct opa_error *on_sample(struct tracker *tracker, const struct record *record,
				   opa_index event)
{
	struct process *process;
	TRY(tasks_process(&tracker->tasks, record->pid, &process));
	struct opa_sample sample = sample_without_stack(tracker, record, event);
	TRY(add_wanted_stack(tracker, process, record, &sample));
	if (!sample.stack)
		return NULL;
	return process->in_exec ? vector_push(&process->waiting, sample)
				: deliver(tracker, process, record->tid, &sample);
}

struct opa_error *tracker_add_stack(struct tracker *tracker, const struct record *record,
				    opa_index event, opa_index *ret)
{
	struct process *process;
	struct opa_sample sample = { .event = event };
	if (tracker->options.jit)
		TRY(jit_observe(tracker->options.jit, record));
	TRY(tasks_process(&tracker->tasks, record->pid, &process));
	TRY(add_wanted_stack(tracker, process, record, &sample));
	*ret = sample.stack;
	return NULL;
}

struct opa_error *tracker_add_sample(struct tracker *tracker, uint32_t pid, uint32_t tid,
				     struct opa_sample sample)
{
	const struct opa_profile *profile = tracker->tasks.profile;
	struct process *process;
	TRY(tasks_process(&tracker->tasks, pid, &process));
	sample.run = tracker->tasks.run;
	sample.time = stored_time(tracker, &(struct record){ .time = sample.time });
	if (process->in_exec)
		return vector_push(&process->waiting, sample);
	bool wanted;
	opa_index leaf = opa_stacks(profile)[sample.stack].location;
	TRY(is_wanted(tracker, process, opa_locations(profile)[leaf].image, &wanted));
	return wanted ? deliver(tracker, process, tid, &sample) : NULL;
}

static struct opa_error *on_unsampled(struct tracker *tracker, const struct record *record,
				      opa_index event)
{
	struct process *process;
	TRY(tasks_process(&tracker->tasks, record->pid, &process));
	struct opa_sample sample = sample_without_stack(tracker, record, event);
	TRY(placeholder_add_stack(tracker->tasks.profile, UNSAMPLED_NAME, &sample.stack));
	return deliver(tracker, process, record->tid, &sample);
}

static struct opa_error *end_thread(struct tracker *tracker, struct thread *thread,
				    const struct record *record)
{
	bool is_news = thread->row && !thread->exited;
	thread->exited = true;
	struct opa_exit exit = {
		.time = stored_time(tracker, record),
		.thread = thread->row,
		.by_exec = record->kind == RECORD_NAME,
	};
	return is_news && exit.time ? opa_add_exit(tracker->tasks.profile, &exit, NULL) : NULL;
}

static void restart_thread(const struct tracker *tracker, struct thread *thread, uint32_t name,
			   const struct record *record)
{
	*thread = (struct thread){
		.tid = record->tid,
		.pid = record->pid,
		.name = name,
		.start_time = stored_time(tracker, record),
	};
}

static struct opa_error *on_map(struct tracker *tracker, const struct record *record)
{
	struct tasks *tasks = &tracker->tasks;
	const struct map_record *map = &record->map;
	struct process *owner = &tasks->kernel;
	if (record->mode == MODE_USER)
		TRY(tasks_process(tasks, record->pid, &owner));
	else if (record->mode != MODE_KERNEL)
		return NULL;

	struct region region = {
		.start = map->start,
		.end = map->start + MIN(map->size, UINT64_MAX - map->start),
		.offset = map->offset,
		.time = stored_time(tracker, record),
	};
	const struct image_finder *finder = &tracker->options.finder;
	bool anonymous = record->mode == MODE_USER && map_is_anonymous(map);
	if (!anonymous ||
	    (finder->is_live && (map_may_be_anonymous(map) || map_may_be_pe_copy(map))))
		TRY(finder->identify(finder->context, record, &region));
	if (anonymous && !mapped_image_exists(region.image)) {
		region.kind = REGION_ANONYMOUS;
		region.offset = region.start;
		bool unlabelled = !map->path.size || bytes_are(map->path, "//anon");
		TRY(string_pool_add(&tasks->names, unlabelled ? bytes_of("anon") : map->path,
				    &region.label));
		if (tracker->options.jit)
			TRY(jit_note_anonymous_code(tracker->options.jit, owner->pid));
	}
	TRY(address_space_map(&owner->space, &region));
	tasks_space_changed(tasks, owner);
	bool is_loaded_later = map->is_library || map_may_be_pe_copy(map);
	if (record->mode != MODE_USER || !mapped_image_exists(region.image) || is_loaded_later)
		return NULL;
	bool is_program;
	TRY(program_note_mapping(tasks, &tracker->options.aliases, owner, map->path, region.image,
				 &is_program));
	return is_program ? end_exec(tracker, owner) : NULL;
}

static struct opa_error *on_name(struct tracker *tracker, const struct record *record)
{
	struct tasks *tasks = &tracker->tasks;
	struct process *process;
	struct thread *thread;
	uint32_t name;
	TRY(string_pool_add(&tasks->names, record->name.text, &name));
	TRY(tasks_process(tasks, record->pid, &process));
	TRY(tasks_thread(tasks, process, record->tid, &thread));

	if (record->name.by_exec) {
		TRY(end_thread(tracker, thread, record));
		// The room for a large parent's mappings would otherwise be kept in each child.
		free(process->space.items);
		process->space = (address_space){ 0 };
		process->in_exec = true;
		program_start(tasks, process, name, stored_time(tracker, record));
	} else if (record->name.is_present && record->tid == record->pid && thread->name &&
		   thread->name != name) {
		// Records have been missed, and among them most likely an exec.
		process->space.count = 0;
		program_start(tasks, process, name, stored_time(tracker, record));
	} else if (!process->name && record->tid == record->pid) {
		process->name = name;
		tasks_forget_rows(tasks, process);
	}
	if (record->name.maybe_exec && record->tid == record->pid &&
	    mapped_image_exists(process->application)) {
		process->unmarked_exec.possible = true;
		process->unmarked_exec.name = name;
		process->unmarked_exec.program = (struct mapped_image){ 0 };
		process->unmarked_exec.time = stored_time(tracker, record);
	}
	if (record->name.by_exec || name != thread->name)
		restart_thread(tracker, thread, name, record);
	return NULL;
}

static struct opa_error *on_fork(struct tracker *tracker, const struct record *record)
{
	struct tasks *tasks = &tracker->tasks;
	struct process *parent, *child;
	struct thread *thread;
	// Adding the child may move the parent, which is therefore found a second time.
	TRY(tasks_process(tasks, record->parent.pid, &parent));
	TRY(tasks_process(tasks, record->pid, &child));
	TRY(tasks_process(tasks, record->parent.pid, &parent));
	TRY(tasks_thread(tasks, parent, record->parent.tid, &thread));
	uint32_t name = thread->name;
	uint32_t program_name =
		is_loader_name(string_pool_get(&tasks->names, name)) ? parent->name : name;

	if (child != parent && record->tid == record->pid) {
		TRY(end_exec(tracker, child));
		child->parent_pid = parent->pid;
		child->space.count = 0;
		program_start(tasks, child, record->parent.existed ? 0 : program_name,
			      stored_time(tracker, record));
		if (!record->parent.existed) {
			child->application = parent->application;
			child->alias = parent->alias;
			TRY(vector_append(&child->space, parent->space.items, parent->space.count));
		}
		tasks_forget_rows(tasks, child);
	}
	TRY(tasks_thread(tasks, child, record->tid, &thread));
	restart_thread(tracker, thread, name, record);
	return NULL;
}

// The mappings stay: other threads may run on, and samples can follow the exit.
static struct opa_error *on_exit_record(struct tracker *tracker, const struct record *record)
{
	struct process *process;
	struct thread *thread;
	TRY(tasks_process(&tracker->tasks, record->pid, &process));
	if (record->tid == record->pid)
		TRY(end_exec(tracker, process));
	TRY(tasks_thread(&tracker->tasks, process, record->tid, &thread));
	return end_thread(tracker, thread, record);
}

struct opa_error *tracker_feed(struct tracker *tracker, const struct record *record,
			       opa_index event)
{
	if (tracker->options.jit)
		TRY(jit_observe(tracker->options.jit, record));
	// The unwinder has descriptors of its own for the files that the set has had to close.
	if (tracker->unwinder && tracker->closings != image_set_closings(tracker->options.images)) {
		tracker->closings = image_set_closings(tracker->options.images);
		unwinder_sweep(tracker->unwinder);
	}
	switch (record->kind) {
	case RECORD_SAMPLE:
		return on_sample(tracker, record, event);
	case RECORD_UNSAMPLED:
		return on_unsampled(tracker, record, event);
	case RECORD_MAP:
		return on_map(tracker, record);
	case RECORD_NAME:
		return on_name(tracker, record);
	case RECORD_FORK:
		return on_fork(tracker, record);
	case RECORD_EXIT:
		return on_exit_record(tracker, record);
	case RECORD_LOSS:
		// Events share a buffer, so nothing tells whose records it dropped.
		return add_loss(tracker, record->loss.kind == OPA_LOSS_RECORDS ? 0 : event,
				record->loss.kind, record->loss.count);
	case RECORD_SWITCH:
	case RECORD_CALLERS:
	case RECORD_OBSERVATION:
	case RECORD_IGNORED:
		break;
	}
	return NULL;
}

struct opa_error *tracker_thread_row(struct tracker *tracker, uint32_t pid, uint32_t tid,
				     opa_index *ret)
{
	struct process *process;
	TRY(tasks_process(&tracker->tasks, pid, &process));
	return tasks_thread_row(&tracker->tasks, process, tid, ret);
}

struct opa_error *tracker_finish(struct tracker *tracker)
{
	for (uint32_t i = 1; i <= tracker->tasks.processes.count; i++)
		TRY(end_exec(tracker, intern_row(&tracker->tasks.processes, i)));
	return NULL;
}

struct opa_error *tracker_sweep(struct tracker *tracker, bool (*exists)(uint32_t id))
{
	for (uint32_t i = 1; i <= tracker->tasks.processes.count; i++) {
		struct process *process = intern_row(&tracker->tasks.processes, i);
		if (process->was_gone)
			TRY(end_exec(tracker, process));
	}
	tasks_sweep(&tracker->tasks, exists);
	if (tracker->unwinder)
		unwinder_sweep(tracker->unwinder);
	return NULL;
}

bool tracker_knows(const struct tracker *tracker, uint32_t pid)
{
	return intern_find(&tracker->tasks.processes, &pid);
}

void tracker_move(struct tracker *tracker, struct opa_profile *profile, opa_index run)
{
	struct tasks *tasks = &tracker->tasks;
	tasks->profile = profile;
	tasks->run = run;
	tasks_forget_rows(tasks, &tasks->kernel);
	for (uint32_t i = 1; i <= tasks->processes.count; i++)
		tasks_forget_rows(tasks, intern_row(&tasks->processes, i));
	for (uint32_t i = 1; i <= tasks->threads.count; i++)
		((struct thread *)intern_row(&tasks->threads, i))->row = 0;
}
