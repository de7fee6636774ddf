#include "collect/source/cpu_events.h"

#include "collect/source/cpus.h"
#include "common/input.h"
#include "track/clock.h"

#include <fcntl.h>
#include <sys/param.h>

/** A check interrupts each CPU, so a large machine is checked less often. */
#define LEAST_CHECK_INTERVAL (NANOSECONDS_PER_SECOND / 20)
#define CHECK_INTERVAL_FOR_EACH_CPU (NANOSECONDS_PER_SECOND / 500)

enum {
	USUAL_RECORD_SIZE = 256,
	/** For other programs' sake: bytes that all CPUs may write in a second, and samples on
	 * each. */
	HARMLESS_BYTES = 72 << 20,
	HARMLESS_FREQUENCY = 5000,
};

struct cpu_state {
	uint64_t event_id; ///< Of one whose clock runs while the CPU is online; 0 if it has none.
	uint64_t time_running;
};

static struct opa_error *open_on(struct cpu_events *self, int cpu, enum perf_start start)
{
	const struct intern *open = &self->events->open;
	uint32_t first = open->count + 1;
	struct perf_place place = { cpu, self->cgroup, self->cgroup >= 0, .start = start };
	TRY(perf_events_open_on_cpu(self->events, CPU_SET_NUMBER, place));
	self->states[cpu] = (struct cpu_state){ 0 };
	if (first <= open->count)
		self->states[cpu].event_id =
			((const struct open_event *)intern_row(open, first))->id;
	return NULL;
}

struct opa_error *cpu_events_open(struct cpu_events *self, enum perf_start start)
{
	const char *cgroup = self->events->opening.sampling->target.cgroup;
	TRY(ALLOCATE(self->states, (size_t)self->events->cpu_count));
	self->cgroup = cgroup ? open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (cgroup && self->cgroup < 0)
		return error_system("cannot open the cgroup %s", cgroup);
	for (int cpu = 0; cpu < self->events->cpu_count; cpu++) {
		struct opa_error *error = open_on(self, cpu, start);
		if (error)
			return cgroup ? error_prefix(error, "cgroup %s", cgroup) : error;
	}
	return perf_events_connect(self->events);
}

/** With NULL, on any CPU. */
static bool is_on_cpu(const struct open_event *event, const void *cpu)
{
	return event->set == CPU_SET_NUMBER && (!cpu || event->cpu == *(const int *)cpu);
}

void cpu_events_close(struct cpu_events *self)
{
	if (!self->states)
		return;
	perf_events_close(self->events, is_on_cpu, NULL);
	free(TAKE(self->states));
	close_guard(&self->cgroup);
	self->cgroup = -1;
}

/**
 * Linux accepts an event for a CPU that is still starting, and then never runs it. Such an event's
 * time_enabled grows as soon as the CPU has any other event, so that would not tell.
 */
static bool is_running(struct cpu_events *self, struct cpu_state *state)
{
	const struct open_event *opened = perf_events_find(self->events, state->event_id);
	uint64_t before = state->time_running;
	state->time_running = opened ? perf_event_read(&opened->event).time_running : before;
	return state->time_running != before;
}

struct opa_error *cpu_events_check(struct cpu_events *self, bool *has_reopened)
{
	*has_reopened = false;
	if (!self->states || clock_now(CLOCK_MONOTONIC) < self->next_check)
		return NULL;
	for (int cpu = 0; cpu < self->events->cpu_count; cpu++) {
		if (is_running(self, &self->states[cpu]))
			continue;
		if (self->states[cpu].event_id)
			perf_events_close(self->events, is_on_cpu, &cpu);
		TRY(open_on(self, cpu, PERF_START_NOW));
		*has_reopened |= self->states[cpu].event_id != 0;
	}
	self->next_check =
		clock_now(CLOCK_MONOTONIC) +
		MAX(LEAST_CHECK_INTERVAL, self->events->cpu_count * CHECK_INTERVAL_FOR_EACH_CPU);
	TRY(perf_events_connect(self->events));
	if (!*has_reopened || self->has_warned)
		return NULL;
	self->has_warned = true;
	return notices_caveat(self->events->opening.notices,
			      (struct caveat){ .kind = "cpu-restarted" },
			      "a CPU came online, as after a suspend, and was not sampled for"
			      " its first moment");
}

/** Such CPUs are set aside for work that must not be interrupted. */
static struct opa_error *has_isolated_cpus(bool *ret)
{
	static const char *const lists[] = { "/sys/devices/system/cpu/isolated",
					     "/sys/devices/system/cpu/nohz_full" };
	AUTO_FREE char_vector text = { 0 };
	*ret = false;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		TRY(read_optional_file(lists[i], &text));
		*ret |= text.count && text.items[0] >= '0' && text.items[0] <= '9';
	}
	return NULL;
}

struct opa_error *cpu_events_are_harmless(const struct sampling *sampling, bool *ret)
{
	uint64_t frequency = 0;
	*ret = false;
	for (size_t i = 0; i < sampling->events.requests.count; i++) {
		const struct event_request *request = &sampling->events.requests.items[i];
		// Nothing bounds how often other programs cause an event that has a fixed count.
		if (!request->frequency && !event_type_is_clock(&request->type))
			return NULL;
		// Nor how often they are switched.
		if (event_is_wall_clock(request))
			return NULL;
		frequency += request->frequency ?: NANOSECONDS_PER_SECOND / request->period;
	}
	uint64_t size = USUAL_RECORD_SIZE +
			(sampling->stack_method == OPA_STACKS_UNWOUND ? sampling->stack_size : 0);
	uint64_t cpus = sampling->target.cpus.count ?: cpus_count_online();
	bool is_isolated;
	TRY(has_isolated_cpus(&is_isolated));
	*ret = !is_isolated && frequency <= HARMLESS_FREQUENCY &&
	       frequency * size * cpus <= HARMLESS_BYTES;
	return NULL;
}
