#include "common/task.h"

static void *run(void *context)
{
	struct task *task = context;
	task->error = task->work(task->context);
	return NULL;
}

bool task_try(struct task *task, struct opa_error *(*work)(void *context), void *context)
{
	*task = (struct task){ .work = work, .context = context };
	task->has_thread = pthread_create(&task->thread, NULL, run, task) == 0;
	return task->has_thread;
}

void task_start(struct task *task, struct opa_error *(*work)(void *context), void *context)
{
	if (!task_try(task, work, context))
		run(task);
}

struct opa_error *task_finish(struct task *task)
{
	if (task->has_thread)
		pthread_join(task->thread, NULL);
	task->has_thread = false;
	return TAKE(task->error);
}
