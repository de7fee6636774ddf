#include "common/producer.h"

/** The place of the item that was taken last is still in use. */
static unsigned free_places(const struct producer *producer)
{
	return PRODUCER_PLACES - 1 - (unsigned)(producer->made - producer->taken);
}

/** Counts an item, or the lack of one. Gives true once there is a place for another. */
static bool hand_over(struct producer *producer, bool is_made)
{
	pthread_mutex_lock(&producer->lock);
	producer->made += is_made;
	producer->is_running &= is_made;
	pthread_cond_signal(&producer->changed);
	while (producer->is_running && !free_places(producer))
		pthread_cond_wait(&producer->changed, &producer->lock);
	bool goes_on = producer->is_running;
	pthread_mutex_unlock(&producer->lock);
	return goes_on;
}

static struct opa_error *produce_all(void *context)
{
	struct producer *producer = context;
	struct opa_error *error;
	bool is_made;
	do
		error = producer->produce(producer->context, producer->made % PRODUCER_PLACES,
					  &is_made);
	while (hand_over(producer, !error && is_made));
	return error;
}

void producer_start(struct producer *producer, produce_function *produce, void *context)
{
	*producer = (struct producer){ produce, context, .lock = PTHREAD_MUTEX_INITIALIZER,
				       .changed = PTHREAD_COND_INITIALIZER, .is_running = true };
	producer->has_thread = task_try(&producer->task, produce_all, producer);
}

void producer_deinit(struct producer *producer)
{
	if (!producer->has_thread)
		return;
	pthread_mutex_lock(&producer->lock);
	producer->is_running = false;
	pthread_cond_signal(&producer->changed);
	pthread_mutex_unlock(&producer->lock);
	task_deinit(&producer->task);
}

struct opa_error *producer_take(struct producer *producer, unsigned *ret)
{
	if (!producer->has_thread) {
		bool is_made;
		TRY(producer->produce(producer->context, 0, &is_made));
		*ret = is_made ? 0 : PRODUCER_PLACES;
		return NULL;
	}
	pthread_mutex_lock(&producer->lock);
	while (producer->is_running && producer->made == producer->taken)
		pthread_cond_wait(&producer->changed, &producer->lock);
	bool is_over = producer->made == producer->taken;
	*ret = is_over ? PRODUCER_PLACES : (unsigned)(producer->taken++ % PRODUCER_PLACES);
	// Waking a thread takes long, so it is given several items to make.
	if (free_places(producer) >= PRODUCER_PLACES / 4)
		pthread_cond_signal(&producer->changed);
	pthread_mutex_unlock(&producer->lock);
	return is_over ? task_finish(&producer->task) : NULL;
}
