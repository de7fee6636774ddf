#include "track/tasks.h"

void tasks_init(struct tasks *tasks, struct opa_profile *profile, opa_index run,
		struct image_set *images)
{
	*tasks = (struct tasks){
		.profile = profile,
		.run = run,
		.images = images,
		.processes = INTERN_OF(struct process, pid),
		.threads = INTERN_OF(struct thread, tid),
	};
	tasks_space_changed(tasks, &tasks->kernel);
}

void tasks_deinit(struct tasks *tasks)
{
	for (uint32_t i = 1; i <= tasks->processes.count; i++) {
		struct process *process = intern_row(&tasks->processes, i);
		free(process->space.items);
		free(process->waiting.items);
	}
	free(tasks->kernel.space.items);
	intern_deinit(&tasks->processes);
	intern_deinit(&tasks->threads);
	string_pool_deinit(&tasks->names);
}

struct opa_error *tasks_process(struct tasks *tasks, uint32_t pid, struct process **ret)
{
	// Filling in so large a row takes longer than finding it.
	uint32_t index = intern_find(&tasks->processes, &pid);
	if (!index)
		TRY(intern_add(&tasks->processes, &(struct process){ .pid = pid }, &index));
	*ret = intern_row(&tasks->processes, index);
	if (!(*ret)->space_version)
		tasks_space_changed(tasks, *ret);
	return NULL;
}

struct opa_error *tasks_thread(struct tasks *tasks, const struct process *process, uint32_t tid,
			       struct thread **ret)
{
	struct thread fresh = { .tid = tid, .pid = process->pid, .name = process->name };
	TRY(intern_get(&tasks->threads, &fresh, ret));
	if ((*ret)->pid != process->pid)
		**ret = fresh;
	return NULL;
}

static struct opa_error *add_name(struct tasks *tasks, uint32_t name, opa_text *ret)
{
	return opa_text_add(tasks->profile, string_pool_get(&tasks->names, name), ret);
}

struct opa_error *tasks_image_row(struct tasks *tasks, struct region *region, opa_index *ret)
{
	if (region->image.pending)
		TRY(tasks->finder->complete(tasks->finder->context, region));
	return image_set_row(tasks->images, region->image.id, ret);
}

struct opa_error *tasks_process_row(struct tasks *tasks, struct process *process, opa_index *ret)
{
	if (!process->row) {
		struct opa_process row = {
			.start_time = process->start_time,
			.run = tasks->run,
			.has_id = process->pid != RECORD_NO_ID,
			.id = process->pid != RECORD_NO_ID ? process->pid : 0,
			.parent_id = process->parent_pid,
		};
		TRY(tasks_image_row(tasks, &(struct region){ .image = process->application },
				    &row.application));
		TRY(add_name(tasks, process->name, &row.name));
		TRY(opa_add_process(tasks->profile, &row, &process->row));
		struct opa_alias alias = { .process = process->row };
		TRY(add_name(tasks, process->alias, &alias.path));
		if (alias.path)
			TRY(opa_add_alias(tasks->profile, &alias, NULL));
	}
	*ret = process->row;
	return NULL;
}

struct opa_error *tasks_thread_row(struct tasks *tasks, struct process *process, uint32_t tid,
				   opa_index *ret)
{
	struct thread *thread;
	TRY(tasks_thread(tasks, process, tid, &thread));
	if (!thread->row || !process->row || thread->process_row != process->row) {
		struct opa_thread row = {
			.start_time = thread->start_time,
			.has_id = tid != RECORD_NO_ID,
			.id = tid != RECORD_NO_ID ? tid : 0,
		};
		TRY(tasks_process_row(tasks, process, &row.process));
		TRY(add_name(tasks, thread->name, &row.name));
		TRY(opa_add_thread(tasks->profile, &row, &thread->row));
		thread->process_row = row.process;
	}
	*ret = thread->row;
	return NULL;
}

void tasks_forget_rows(struct tasks *tasks, struct process *process)
{
	process->row = 0;
	for (size_t i = 0; i < process->space.count; i++)
		process->space.items[i].row = 0;
	tasks_space_changed(tasks, process);
}

struct sweep {
	bool (*exists)(uint32_t id);
};

static bool stays(const struct sweep *sweep, uint32_t id, bool *was_gone)
{
	bool before = *was_gone;
	*was_gone = !sweep->exists(id);
	return !before || !*was_gone;
}

static bool keep_process(void *row, void *sweep)
{
	struct process *process = row;
	if (stays(sweep, process->pid, &process->was_gone))
		return true;
	free(process->space.items);
	free(process->waiting.items);
	return false;
}

static bool keep_thread(void *row, void *sweep)
{
	struct thread *thread = row;
	return stays(sweep, thread->tid, &thread->was_gone);
}

void tasks_sweep(struct tasks *tasks, bool (*exists)(uint32_t id))
{
	intern_filter(&tasks->processes, keep_process, &(struct sweep){ exists });
	intern_filter(&tasks->threads, keep_thread, &(struct sweep){ exists });
	for (uint32_t i = 1; i <= tasks->processes.count; i++) {
		const struct process *process = intern_row(&tasks->processes, i);
		for (size_t n = 0; n < process->space.count; n++)
			image_set_keep(tasks->images, process->space.items[n].image.id);
	}
	image_set_sweep(tasks->images);
}
