#include "input/queue.h"

#include "common/task.h"

struct queue {
	const struct queue_work *work;
	pthread_mutex_t lock;
	pthread_cond_t turn_passed;
	size_t next; ///< The first item that no thread has begun.
	size_t turn; ///< The first that has not been finished.
	struct opa_error *error;
};

struct worker {
	struct queue *queue;
	unsigned number;
	struct task task;
};

static bool claim_item(struct queue *queue, size_t *ret)
{
	pthread_mutex_lock(&queue->lock);
	*ret = queue->next++;
	bool claimed = *ret < queue->work->items && !queue->error;
	pthread_mutex_unlock(&queue->lock);
	return claimed;
}

/** Returns false if the work has failed instead. */
static bool await_turn(struct queue *queue, size_t index)
{
	pthread_mutex_lock(&queue->lock);
	while (queue->turn != index && !queue->error)
		pthread_cond_wait(&queue->turn_passed, &queue->lock);
	bool going = !queue->error;
	pthread_mutex_unlock(&queue->lock);
	return going;
}

/** Passes the turn on, or with an @p error, which is consumed, ends the work. */
static void end_turn(struct queue *queue, struct opa_error *error)
{
	pthread_mutex_lock(&queue->lock);
	queue->turn++;
	if (queue->error)
		opa_error_destroy(error);
	else
		queue->error = error;
	pthread_cond_broadcast(&queue->turn_passed);
	pthread_mutex_unlock(&queue->lock);
}

/** An error goes to the queue, where it stops the others too. */
static struct opa_error *take_turns(void *context)
{
	const struct worker *worker = context;
	struct queue *queue = worker->queue;
	const struct queue_work *work = queue->work;
	for (size_t item; claim_item(queue, &item);) {
		struct opa_error *error = work->prepare(work->context, worker->number, item);
		if (error || await_turn(queue, item))
			end_turn(queue, error ?: work->finish(work->context, item));
	}
	return NULL;
}

struct opa_error *queue_run(const struct queue_work *work)
{
	struct queue queue = {
		.work = work,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.turn_passed = PTHREAD_COND_INITIALIZER,
	};
	AUTO_FREE struct worker *workers = NULL;
	TRY(ALLOCATE(workers, work->threads));
	workers[0].queue = &queue;
	for (unsigned i = 1; i < work->threads; i++) {
		workers[i] = (struct worker){ .queue = &queue, .number = i };
		task_start(&workers[i].task, take_turns, &workers[i]);
	}
	opa_error_destroy(take_turns(&workers[0]));
	for (unsigned i = 1; i < work->threads; i++)
		task_deinit(&workers[i].task);
	return queue.error;
}
