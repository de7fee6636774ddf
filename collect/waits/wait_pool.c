#include "collect/waits/wait_pool.h"

#include <sys/param.h>

enum {
	/** From 16 microseconds or less, which no probe is quick enough for, to 1 s. */
	FIRST_CLASS_BITS = 13,
	CLASS_COUNT = 18,
	/** Chance does not miss a wait that is so many times the mean time to a probe. */
	SURE_INTERVALS = 8,
	/** A part of a wait that is less than its length over this is not worth a sample. */
	LEAST_PART_DIVISOR = 200,
};

struct wait_class {
	uint64_t time;
	struct awake_time awake;

	// Of its probed waits.
	uint64_t probed_time;
	uint64_t longest_interval;
	double votes;
};

struct wait_classes {
	struct wait_class divided[CLASS_COUNT];
	/** These go by their whole length. */
	struct undivided_class {
		uint64_t time;
		uint64_t length;
		uint64_t count;
	} undivided[CLASS_COUNT];
	uint64_t held;		     ///< Undivided time that is known to have no stack.
	struct wait_class stackless; ///< The same, once it is divided.
};

struct probed_wait {
	struct wait wait;
	unsigned class;
	double votes; ///< Its blocked time over its chance of a probe.
};

void wait_pool_deinit(struct wait_pool *pool)
{
	free(pool->classes);
	free(pool->probed.items);
	*pool = (struct wait_pool){ 0 };
}

static unsigned class_of(uint64_t length)
{
	return MIN(63 - (unsigned)__builtin_clzll(length >> FIRST_CLASS_BITS | 1),
		   CLASS_COUNT - 1U);
}

static uint64_t part_of(uint64_t whole, double share)
{
	return MIN((uint64_t)(share * (double)whole), whole);
}

/** The part of @p awake that falls to @p time out of @p whole. It is no more than @p time. */
static struct awake_time awake_part(struct awake_time awake, uint64_t time, uint64_t whole)
{
	double divisor = (double)MAX(whole, 1U);
	uint64_t preempted = part_of(time, (double)awake.preempted / divisor);
	uint64_t running = part_of(time, (double)awake.running / divisor);
	return (struct awake_time){ MIN(running, time - preempted), preempted };
}

static void add_awake(struct awake_time *sum, struct awake_time more)
{
	sum->running += more.running;
	sum->preempted += more.preempted;
}

struct opa_error *wait_pool_add(struct wait_pool *pool, const struct wait *wait)
{
	if (!wait->unwritten)
		return NULL;
	if (!pool->classes)
		TRY(ALLOCATE(pool->classes, 1));
	struct undivided_class *class = &pool->classes->undivided[class_of(wait->length)];
	class->time += wait->unwritten;
	class->length += wait->length;
	class->count++;
	pool->undivided_time += wait->unwritten;
	return wait->interval ? vector_push(&pool->probed, (struct probed_wait){ .wait = *wait })
			      : NULL;
}

/** How long each wait of a class was blocked, if @p share of its time was not. */
static uint64_t mean_blocked_time(const struct undivided_class *class, double share)
{
	return (class->length - part_of(class->time, share)) / class->count;
}

void wait_pool_divide(struct wait_pool *pool, struct awake_time awake)
{
	struct wait_classes *classes = pool->classes;
	if (!pool->undivided_time)
		return;
	double share = (double)(awake.running + awake.preempted) / (double)pool->undivided_time;
	for (; pool->divided < pool->probed.count; pool->divided++) {
		struct probed_wait *probed = &pool->probed.items[pool->divided];
		const struct wait *wait = &probed->wait;
		uint64_t blocked =
			mean_blocked_time(&classes->undivided[class_of(wait->length)], share);
		probed->class = class_of(blocked);
		probed->votes = (double)MAX(blocked, wait->interval);

		struct wait_class *class = &classes->divided[probed->class];
		class->probed_time += wait->unwritten;
		class->longest_interval = MAX(class->longest_interval, wait->interval);
		class->votes += probed->votes;
	}
	for (size_t i = 0; i < CLASS_COUNT; i++) {
		struct undivided_class *waits = &classes->undivided[i];
		if (!waits->count)
			continue;
		struct wait_class *class =
			&classes->divided[class_of(mean_blocked_time(waits, share))];
		class->time += waits->time;
		add_awake(&class->awake, awake_part(awake, waits->time, pool->undivided_time));
		*waits = (struct undivided_class){ 0 };
	}
	classes->stackless.time += classes->held;
	add_awake(&classes->stackless.awake,
		  awake_part(awake, classes->held, pool->undivided_time));
	classes->held = 0;
	pool->undivided_time = 0;
}

/** The time that a probed wait stands for, out of what is left of its class. */
static uint64_t weight_of(const struct probed_wait *probed, const struct wait_class *class)
{
	uint64_t shortest = UINT64_C(1) << (probed->class + FIRST_CLASS_BITS);
	if (class->probed_time == class->time ||
	    shortest >= SURE_INTERVALS * class->longest_interval)
		return MIN(probed->wait.unwritten, class->time);
	return part_of(class->time, probed->votes / class->votes);
}

static struct opa_error *write_parts(wait_writer *write, void *context, const struct wait *wait,
				     uint64_t time, struct awake_time awake)
{
	uint64_t least = time / LEAST_PART_DIVISOR;
	uint64_t running = awake.running < least ? 0 : awake.running;
	uint64_t preempted = awake.preempted < least ? 0 : awake.preempted;
	TRY(write(context, wait, THREAD_BLOCKED, time - running - preempted));
	TRY(write(context, wait, THREAD_PREEMPTED, preempted));
	return write(context, wait, THREAD_RUNNING, running);
}

static struct opa_error *hold(struct wait_pool *pool, uint64_t time)
{
	TRY(ALLOCATE(pool->classes, 1));
	pool->classes->held = time;
	pool->undivided_time = time;
	return NULL;
}

struct opa_error *wait_pool_drain(struct wait_pool *pool, uint64_t most_held, wait_writer *write,
				  void *context)
{
	if (!pool->classes)
		return NULL;
	uint64_t undivided = pool->undivided_time;
	wait_pool_divide(pool, (struct awake_time){ 0 });
	for (size_t i = 0; i < pool->probed.count; i++) {
		const struct probed_wait *probed = &pool->probed.items[i];
		struct wait_class *class = &pool->classes->divided[probed->class];
		uint64_t weight = weight_of(probed, class);
		struct awake_time awake = awake_part(class->awake, weight, class->time);
		class->time -= weight;
		class->awake.running -= MIN(awake.running, class->awake.running);
		class->awake.preempted -= MIN(awake.preempted, class->awake.preempted);
		class->probed_time -= probed->wait.unwritten;
		class->votes -= probed->votes;
		TRY(write_parts(write, context, &probed->wait, weight, awake));
	}

	uint64_t time = pool->classes->stackless.time;
	struct awake_time awake = pool->classes->stackless.awake;
	for (size_t i = 0; i < CLASS_COUNT; i++) {
		time += pool->classes->divided[i].time;
		add_awake(&awake, pool->classes->divided[i].awake);
	}
	wait_pool_deinit(pool);
	awake = awake_part(awake, time, time);
	uint64_t held = MIN(undivided, time - awake.running - awake.preempted);
	// The next sums must be mostly of what is held, or they would be charged to other waits.
	if (held > undivided / 2 && held <= most_held) {
		TRY(hold(pool, held));
		time -= held;
	}
	return write_parts(write, context, NULL, time, awake);
}
