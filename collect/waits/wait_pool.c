#include "collect/waits/wait_pool.h"

#include <sys/param.h>

enum {
	/** Lengths of 2^10 ns to twice that are in the first class, with all that are shorter. */
	FIRST_CLASS_BITS = 10,
	/** Chance does not miss a wait that is so many times the mean time to a probe. */
	SURE_INTERVALS = 8,
	/** Less time on run queues than a wait's length over this is not worth a sample. */
	LEAST_RUNNABLE_DIVISOR = 200,
};

void wait_pool_deinit(struct wait_pool *pool)
{
	free(pool->classes);
	free(pool->probed.items);
	*pool = (struct wait_pool){ 0 };
}

static unsigned class_of(const struct wait *wait)
{
	unsigned bits = 63 - (unsigned)__builtin_clzll(wait->length >> FIRST_CLASS_BITS | 1);
	return MIN(bits, WAIT_CLASS_COUNT - 1U);
}

struct opa_error *wait_pool_add(struct wait_pool *pool, const struct wait *wait)
{
	if (!wait->unwritten)
		return NULL;
	if (!pool->classes)
		TRY(ALLOCATE(pool->classes, WAIT_CLASS_COUNT));
	struct wait_class *class = &pool->classes[class_of(wait)];
	class->time += wait->unwritten;
	class->recent_time += wait->unwritten;
	class->recent_count++;
	return wait->interval ? vector_push(&pool->probed, *wait) : NULL;
}

// Each wait gets the same delay, or all of its length if that is less.
void wait_pool_add_delay(struct wait_pool *pool, uint64_t delay)
{
	uint64_t count = 0;
	for (size_t i = 0; pool->classes && i < WAIT_CLASS_COUNT; i++)
		count += pool->classes[i].recent_count;
	for (struct wait_class *class = pool->classes; count; class ++) {
		uint64_t part = MIN(class->recent_time, delay / count * class->recent_count);
		class->runnable_time += part;
		delay -= part;
		count -= class->recent_count;
		class->recent_time = 0;
		class->recent_count = 0;
	}
}

/** The probed waits of one class. */
struct class_sample {
	uint64_t time;
	double votes;
	uint64_t longest_interval;
};

/** A wait's length over its chance of a probe: the time that it is expected to stand for. */
static double votes_of(const struct wait *wait)
{
	return (double)MAX(wait->length, wait->interval);
}

static bool stands_for_class(const struct class_sample *sample, unsigned class)
{
	return UINT64_C(1) << (class + FIRST_CLASS_BITS) <
	       SURE_INTERVALS * sample->longest_interval;
}

struct writer {
	wait_writer *write;
	void *context;
};

static struct opa_error *write_both(struct writer writer, const struct wait *wait, uint64_t blocked,
				    uint64_t runnable)
{
	if (runnable < blocked / LEAST_RUNNABLE_DIVISOR)
		return writer.write(writer.context, wait, THREAD_BLOCKED, blocked + runnable);
	TRY(writer.write(writer.context, wait, THREAD_BLOCKED, blocked));
	return writer.write(writer.context, wait, THREAD_PREEMPTED, runnable);
}

/** Takes @p weight out of a class, with its part of the runnable time, and writes it. */
static struct opa_error *write_share(struct writer writer, const struct wait *wait,
				     struct wait_class *class, uint64_t weight)
{
	weight = MIN(weight, class->time);
	if (!weight)
		return NULL;
	double part = (double)weight / (double)class->time;
	uint64_t runnable = MIN((uint64_t)(part * (double)class->runnable_time), weight);
	class->time -= weight;
	class->runnable_time = MIN(class->runnable_time - runnable, class->time);
	return write_both(writer, wait, weight - runnable, runnable);
}

struct opa_error *wait_pool_drain(struct wait_pool *pool, wait_writer *write, void *context)
{
	struct writer writer = { write, context };
	if (!pool->classes)
		return NULL;
	struct class_sample samples[WAIT_CLASS_COUNT] = { 0 };
	for (size_t i = 0; i < pool->probed.count; i++) {
		const struct wait *wait = &pool->probed.items[i];
		struct class_sample *sample = &samples[class_of(wait)];
		sample->time += wait->unwritten;
		sample->votes += votes_of(wait);
		sample->longest_interval = MAX(sample->longest_interval, wait->interval);
	}
	for (size_t i = 0; i < pool->probed.count; i++) {
		const struct wait *wait = &pool->probed.items[i];
		unsigned number = class_of(wait);
		struct class_sample *sample = &samples[number];
		struct wait_class *class = &pool->classes[number];
		uint64_t weight = wait->unwritten;
		if (sample->time != class->time && stands_for_class(sample, number))
			weight = (uint64_t)(votes_of(wait) / sample->votes * (double)class->time);
		sample->time -= wait->unwritten;
		sample->votes -= votes_of(wait);
		TRY(write_share(writer, wait, class, weight));
	}

	uint64_t time = 0, runnable = 0;
	for (size_t i = 0; i < WAIT_CLASS_COUNT; i++) {
		time += pool->classes[i].time;
		runnable += pool->classes[i].runnable_time;
	}
	wait_pool_deinit(pool);
	return write_both(writer, NULL, time - runnable, runnable);
}
