#include "collect/source/dither.h"

#include "track/clock.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/prctl.h>

enum {
	/** In nanoseconds. Much less than a tick, so that few decisions are left for that. */
	LONGEST_SLEEP = 800000,
	THREAD_STACK_SIZE = 256 << 10,
};

struct dithered_cpu {
	uint32_t number;
	pthread_t thread;
	bool has_thread;
	atomic_bool has_ended;
	atomic_uint end_ms; ///< It wraps. Not every processor has wider atomics.
};

static unsigned in_milliseconds(int64_t time)
{
	return (unsigned)(time / (NANOSECONDS_PER_SECOND / 1000));
}

static void *wake_at_random(void *context)
{
	struct dithered_cpu *cpu = context;
	cpu_set_t only;
	CPU_ZERO(&only);
	CPU_SET(cpu->number, &only);
	sched_setaffinity(0, sizeof(only), &only);
	// With slack, the kernel would gather these moments to the tick.
	prctl(PR_SET_TIMERSLACK, 1);
	unsigned seed = (unsigned)clock_now(CLOCK_MONOTONIC);
	while ((int)(cpu->end_ms - in_milliseconds(clock_now(CLOCK_MONOTONIC))) > 0)
		nanosleep(&(struct timespec){ .tv_nsec = rand_r(&seed) % LONGEST_SLEEP }, NULL);
	cpu->has_ended = true;
	return NULL;
}

struct opa_error *dither_until(struct dither *dither, uint32_t cpu, int64_t time)
{
	if (cpu >= CPU_SETSIZE)
		return NULL;
	if (cpu >= dither->cpus.count)
		TRY(vector_resize(&dither->cpus, (size_t)cpu + 1));
	if (!dither->cpus.items[cpu])
		TRY(ALLOCATE(dither->cpus.items[cpu], 1));
	struct dithered_cpu *dithered = dither->cpus.items[cpu];
	dithered->end_ms = in_milliseconds(time);
	if (dithered->has_thread && !dithered->has_ended)
		return NULL;
	if (dithered->has_thread)
		pthread_join(dithered->thread, NULL);

	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	dithered->number = cpu;
	dithered->has_ended = false;
	dithered->has_thread =
		pthread_create(&dithered->thread, &attributes, wake_at_random, dithered) == 0;
	pthread_attr_destroy(&attributes);
	return NULL;
}

void dither_deinit(struct dither *dither)
{
	unsigned now = in_milliseconds(clock_now(CLOCK_MONOTONIC));
	for (size_t i = 0; i < dither->cpus.count; i++)
		if (dither->cpus.items[i])
			dither->cpus.items[i]->end_ms = now;
	for (size_t i = 0; i < dither->cpus.count; i++) {
		if (dither->cpus.items[i] && dither->cpus.items[i]->has_thread)
			pthread_join(dither->cpus.items[i]->thread, NULL);
		free(dither->cpus.items[i]);
	}
	free(dither->cpus.items);
}
