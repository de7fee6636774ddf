#include "collect/compactor.h"

void compactor_deinit(struct compactor *compactor)
{
	task_deinit(&compactor->task);
	free(compactor->current.path);
	for (size_t i = 0; i < compactor->waiting.count; i++)
		free(compactor->waiting.items[i].path);
	free(compactor->waiting.items);
}

struct opa_error *compactor_add(struct compactor *compactor, struct finished_file file,
				const char *path)
{
	TRY(vector_reserve(&compactor->waiting, compactor->waiting.count + 1));
	file.path = strdup(path);
	return file.path ? vector_push(&compactor->waiting, file) : error_no_memory();
}

static struct opa_error *compact_current(void *context)
{
	struct compactor *compactor = context;
	struct opa_error *error = archive_compact(&compactor->current, &compactor->saved);
	compactor->is_done = true;
	return error;
}

static struct opa_error *end_current(struct compactor *compactor)
{
	AUTO_ERROR struct opa_error *error = task_finish(&compactor->task);
	AUTO_FREE char *path = TAKE(compactor->current.path);
	return error ? notices_warn(compactor->notices, "%s is whole, but was not made smaller: %s",
				    path, error->message)
		     : NULL;
}

static void take_next(struct compactor *compactor)
{
	struct finished_file *waiting = compactor->waiting.items;
	compactor->current = waiting[0];
	memmove(waiting, waiting + 1, --compactor->waiting.count * sizeof(*waiting));
	compactor->is_done = false;
}

struct opa_error *compactor_step(struct compactor *compactor)
{
	if (compactor->current.path && !compactor->is_done)
		return NULL;
	TRY(end_current(compactor));
	if (compactor->waiting.count) {
		take_next(compactor);
		task_start(&compactor->task, compact_current, compactor);
	}
	return NULL;
}

struct opa_error *compactor_finish(struct compactor *compactor)
{
	TRY(end_current(compactor));
	while (compactor->waiting.count) {
		take_next(compactor);
		// On this thread, which has the memory that the recorder has freed.
		compactor->task.error = compact_current(compactor);
		TRY(end_current(compactor));
	}
	return NULL;
}
