#include "track/jit.h"

#include <stdio.h>
#include <sys/param.h>

enum {
	/** Bounds the time of a look-up where each generation of a process forks the next. */
	MAX_ANCESTORS = 8
};

/** An entry of a map is dated by its file's time, and so up to this much too late. */
#define MAX_FILE_CLOCK_TICK (NANOSECONDS_PER_SECOND / 100)

struct process_slot {
	uint32_t pid; ///< The key.

	struct jit_process *process; ///< NULL once it has ended.
};

static struct process_slot *slot_at(const struct jit *jit, uint32_t index)
{
	return intern_row(&jit->processes, index);
}

void jit_init(struct jit *jit, struct opa_profile *profile, struct jit_files files)
{
	*jit = (struct jit){ profile, files, .processes = INTERN_OF(struct process_slot, pid) };
}

static void drop_reference(struct jit_process *process)
{
	while (process && !--process->references) {
		struct jit_process *parent = process->parent;
		jit_code_deinit(&process->code);
		free(process);
		process = parent;
	}
}

static void remove_process(struct jit *jit, struct process_slot *slot)
{
	if (slot->process && jit->files.release)
		jit->files.release(jit->files.context, slot->process);
	drop_reference(TAKE(slot->process));
}

void jit_deinit(struct jit *jit)
{
	for (uint32_t i = 1; i <= jit->processes.count; i++)
		remove_process(jit, slot_at(jit, i));
	intern_deinit(&jit->processes);
}

struct jit_process *jit_find_process(const struct jit *jit, uint32_t pid)
{
	uint32_t index = intern_find(&jit->processes, &pid);
	return index ? slot_at(jit, index)->process : NULL;
}

static struct opa_error *get_process(struct jit *jit, uint32_t pid, struct jit_process **ret)
{
	struct process_slot *slot;
	TRY(intern_get(&jit->processes, &(struct process_slot){ .pid = pid }, &slot));
	if (!slot->process) {
		TRY(ALLOCATE(slot->process, 1));
		slot->process->pid = pid;
		slot->process->references = 1;
		jit_code_init(&slot->process->code);
	}
	*ret = slot->process;
	return NULL;
}

static struct opa_error *advance(struct jit *jit, struct jit_process *process, uint64_t written_by,
				 uint64_t time)
{
	if (jit->files.catch_up)
		TRY(jit->files.catch_up(jit->files.context, process, written_by));
	uint64_t loads = process->code.loads;
	TRY(jit_code_advance(&process->code, time, jit->profile));
	process->code.locations_are_stale |=
		process->has_used_parent && process->code.loads != loads;
	return NULL;
}

/** After an exec, the process's files may be the new program's, so they are not looked at again. */
static struct opa_error *end_process(struct jit *jit, uint32_t index, bool by_exec)
{
	struct jit_process *process = index ? slot_at(jit, index)->process : NULL;
	if (!process)
		return NULL;
	if (!by_exec)
		TRY(advance(jit, process, UINT64_MAX, UINT64_MAX));
	jit->doubtful_samples += process->code.doubtful_samples;
	remove_process(jit, slot_at(jit, index));
	return NULL;
}

static struct opa_error *on_fork(struct jit *jit, const struct record *record)
{
	TRY(end_process(jit, intern_find(&jit->processes, &record->pid), false));
	struct jit_process *parent = jit_find_process(jit, record->parent.pid), *child;
	if (!parent || record->parent.existed)
		return NULL;
	parent->runs_generated_code = true;
	TRY(advance(jit, parent, record->time, record->time));
	TRY(get_process(jit, record->pid, &child));
	child->parent = parent;
	child->fork_time = record->time;
	parent->references++;
	return NULL;
}

static struct opa_error *on_map(struct jit *jit, const struct record *record)
{
	const struct jit_files *files = &jit->files;
	struct opa_bytes name = bytes_base_name(record->map.path);
	struct jit_process *process;
	if (bytes_are(name, "libjvm.so")) {
		TRY(get_process(jit, record->pid, &process));
		if (!process->is_jvm && files->jvm_pointers)
			TRY(files->jvm_pointers(files->context, record->pid,
						&process->frame_pointers));
		process->is_jvm = true;
	}
	if (!files->open_dump || !bytes_start_with(name, "jit-") || !bytes_end_with(name, ".dump"))
		return NULL;

	// A child has its parent's dump mapped too. In a container, none has the outer pid.
	char own[sizeof("jit-4294967295.dump")];
	snprintf(own, sizeof(own), "jit-%u.dump", record->pid);
	TRY(get_process(jit, record->pid, &process));
	if (process->has_own_dump && !bytes_are(name, own))
		return NULL;
	process->has_own_dump = bytes_are(name, own);
	return files->open_dump(files->context, process, &record->map);
}

struct opa_error *jit_observe(struct jit *jit, const struct record *record)
{
	// What is read from /proc has a later time than the samples that follow it.
	if (record->kind == RECORD_SAMPLE) {
		jit->time = record->time;
		jit->pid = record->pid;
	}
	if (record->kind == RECORD_NAME && record->name.by_exec)
		return end_process(jit, intern_find(&jit->processes, &record->pid), true);
	if (record->kind == RECORD_FORK && record->pid == record->tid)
		return on_fork(jit, record);
	return record->kind == RECORD_MAP && record->mode == MODE_USER ? on_map(jit, record) : NULL;
}

struct opa_error *jit_note_anonymous_code(struct jit *jit, uint32_t pid)
{
	struct jit_process *process;
	return get_process(jit, pid, &process);
}

/** Gives the addresses that stand for interpreted methods a place, so that they are no junk. */
static struct opa_error *map_interpreted(struct tasks *tasks, struct process *process)
{
	struct region region = {
		.start = INTERPRETED_START,
		.end = INTERPRETED_START + INTERPRETED_SIZE,
		.offset = INTERPRETED_START,
		.kind = REGION_ANONYMOUS,
	};
	TRY(string_pool_add(&tasks->names, bytes_of("anon"), &region.label));
	return address_space_map(&process->space, &region);
}

struct opa_error *jit_prepare(struct jit *jit, struct tasks *tasks, struct process *process)
{
	struct jit_process *own = jit->processes.count ? jit_find_process(jit, process->pid) : NULL;
	if (!own)
		return NULL;
	TRY(advance(jit, own, jit->time, jit->time));
	if (own->code.has_methods && !address_space_find(&process->space, INTERPRETED_START))
		TRY(map_interpreted(tasks, process));
	if (own->code.locations_are_stale)
		tasks_space_changed(tasks, process);
	own->code.locations_are_stale = false;
	return NULL;
}

void jit_cut_chain(struct jit *jit, const struct process *process, struct sample_record *sample)
{
	const struct jit_process *own = jit_find_process(jit, process->pid);
	if (!own || !own->is_jvm || own->frame_pointers == JVM_KEEPS_POINTERS || sample->is_unwound)
		return;
	for (struct cursor chain = sample->chain; chain.left;) {
		const struct region *region =
			address_space_find(&process->space, cursor_u64(&chain));
		if (!region || region->kind != REGION_ANONYMOUS)
			continue;
		jit->jvm_samples[own->frame_pointers]++;
		// To cut on a doubt would ruin the stacks of every JVM that does keep them.
		if (own->frame_pointers == JVM_OMITS_POINTERS) {
			sample->chain.left -= chain.left;
			sample->is_unwound = true;
			sample->cut = OPA_CUT_UNWIND;
		}
		return;
	}
}

void jit_count_sample(struct jit *jit, const struct process *process, const struct record *record)
{
	struct jit_process *own = jit->processes.count ? jit_find_process(jit, record->pid) : NULL;
	jit->samples++;
	const struct region *region =
		own ? address_space_find(&process->space, record->sample.address) : NULL;
	if (region && region->kind == REGION_ANONYMOUS)
		jit_code_count_sample(&own->code, record->sample.address, jit->time);
}

struct opa_error *jit_sampled_process(struct jit *jit, uint32_t pid, struct jit_process **ret)
{
	TRY(get_process(jit, pid, ret));
	if ((*ret)->runs_generated_code)
		return NULL;
	(*ret)->runs_generated_code = true;
	return advance(jit, *ret, jit->time, jit->time);
}

const struct code_range *jit_find_code(struct jit_process **process, uint64_t address)
{
	struct jit_process *owner = *process;
	uint64_t until = UINT64_MAX;
	for (int i = 0; owner && i <= MAX_ANCESTORS; i++) {
		const struct code_range *range = code_map_find(&owner->code.map, address);
		if (range && owner->code.functions.items[range->entry].time <= until) {
			*process = owner;
			return range;
		}
		until = owner->fork_time;
		owner = owner->parent;
		if (owner && owner->code.feed && !owner->code.feed->has_times)
			until += MAX_FILE_CLOCK_TICK;
	}
	return NULL;
}

struct opa_error *jit_name(struct jit *jit, uint32_t pid, struct opa_location *location)
{
	struct jit_process *process;
	TRY(jit_sampled_process(jit, pid, &process));
	struct jit_process *owner = process;
	const struct code_range *inherited =
		process->parent ? jit_find_code(&owner, opa_lookup_address(location)) : NULL;
	if (owner == process)
		return jit_code_name(&process->code, jit->time, jit->profile, location);
	process->has_used_parent = true;
	return jit_code_name_by_frame(&owner->code, inherited, jit->profile, location);
}

struct opa_error *jit_catch_up(struct jit *jit, uint64_t written_by)
{
	for (uint32_t i = 1; i <= jit->processes.count; i++)
		if (slot_at(jit, i)->process)
			TRY(advance(jit, slot_at(jit, i)->process, written_by, jit->time));
	return NULL;
}

static bool slot_is_used(void *row, void *unused)
{
	return ((const struct process_slot *)row)->process;
}

struct opa_error *jit_sweep(struct jit *jit, bool (*keep)(const void *context, uint32_t pid),
			    const void *context)
{
	for (uint32_t i = 1; i <= jit->processes.count; i++)
		if (!keep || !keep(context, slot_at(jit, i)->pid))
			TRY(end_process(jit, i, false));
	intern_filter(&jit->processes, slot_is_used, NULL);
	return NULL;
}

void jit_take_caveats(struct jit *jit, struct caveat ret[JIT_CAVEAT_COUNT])
{
	for (uint32_t i = 1; i <= jit->processes.count; i++) {
		struct jit_process *process = slot_at(jit, i)->process;
		if (process) {
			jit->doubtful_samples += process->code.doubtful_samples;
			process->code.doubtful_samples = 0;
		}
	}
	ret[0] = (struct caveat){
		.kind = "jit-address-reused",
		.cause = "a JIT compiler put several functions at one address, and it is not known"
			 " which had it when, so samples there may have the wrong name",
		.unit = "samples",
		.amount = (int64_t)MIN(jit->doubtful_samples, jit->samples),
		.total = (int64_t)jit->samples,
	};
	ret[1] = (struct caveat){
		.kind = "jvm-frame-pointers",
		.cause = "a JVM keeps no frame pointers, so stacks end in its compiled code",
		.cure = "record with -g --java, or start it with -XX:+PreserveFramePointer",
		.unit = "samples",
		.amount = (int64_t)jit->jvm_samples[JVM_OMITS_POINTERS],
		.total = (int64_t)jit->samples,
	};
	ret[2] = (struct caveat){
		.kind = "jvm-frame-pointers",
		.cause =
			"the recording does not show whether a JVM kept frame pointers, and if it did not, its stacks lack callers",
		.cure = "start it with -XX:+PreserveFramePointer, or record with 'operf -g --java'",
		.unit = "samples",
		.amount = (int64_t)jit->jvm_samples[JVM_MAY_KEEP_POINTERS],
		.total = (int64_t)jit->samples,
	};
	jit->doubtful_samples = 0;
	memset(jit->jvm_samples, 0, sizeof(jit->jvm_samples));
	jit->samples = 0;
}

struct opa_error *jit_move(struct jit *jit, struct opa_profile *profile)
{
	for (uint32_t i = 1; i <= jit->processes.count; i++)
		if (slot_at(jit, i)->process)
			TRY(jit_code_move(&slot_at(jit, i)->process->code, jit->profile, profile));
	jit->profile = profile;
	return NULL;
}
