#include "collect/source/perf_events.h"

#include "collect/source/cpus.h"
#include "collect/source/perf_features.h"
#include "collect/source/running.h"
#include "track/architecture.h"
#include "track/clock.h"

#include <sys/ioctl.h>
#include <sys/utsname.h>

/** An old kernel's clock for records drifts from ours by at most 5 ms in this time. */
#define CLOCK_CHECK_INTERVAL (10 * NANOSECONDS_PER_SECOND)

enum {
	/** With its control page, this is what any user may lock for each CPU. */
	RING_SIZE = 512 << 10,
	/** Copies of stacks need more, as far as this much for all CPUs allows. */
	LARGEST_RING_SIZE = 4 << 20,
	ALL_RINGS_SIZE = 32 << 20,
};

struct opa_error *perf_events_init(struct perf_events *events, struct sampling *sampling,
				   struct notices *notices)
{
	struct utsname system = { 0 };
	uname(&system);
	*events = (struct perf_events){
		.opening = { .sampling = sampling,
			     .notices = notices,
			     .register_mask = architecture_perf_mask(bytes_of(system.machine)) },
		.silent = { .type = { "dummy", "", PERF_TYPE_SOFTWARE, PERF_SILENT_EVENT },
			    .period = PERF_SILENT_PERIOD,
			    .excluded = OPA_MODE_KERNEL },
		.cpu_count = (int)cpus_possible(),
		.open = INTERN_OF(struct open_event, id),
		.last_set = CPU_SET_NUMBER,
	};
	TRY(ALLOCATE(events->ring_owners, (size_t)events->cpu_count));
	TRY(ALLOCATE(events->closed, sampling->events.requests.count));
	TRY(ALLOCATE(events->closed_by_cpu,
		     sampling->events.requests.count * (size_t)events->cpu_count));
	return rings_create((size_t)events->cpu_count, &events->rings);
}

static struct open_event *event_at(const struct perf_events *events, uint32_t index)
{
	return intern_row(&events->open, index);
}

void perf_events_deinit(struct perf_events *events)
{
	rings_destroy(events->rings);
	for (uint32_t i = 1; i <= events->open.count; i++)
		close_guard(&event_at(events, i)->event.fd);
	for (int cpu = 0; events->ring_owners && cpu < events->cpu_count; cpu++)
		if (events->ring_owners[cpu])
			close(events->ring_owners[cpu]);
	intern_deinit(&events->open);
	free(events->ring_owners);
	free(events->closed);
	free(events->closed_by_cpu);
}

static struct opa_error *open_event(struct perf_events *events, struct open_event opened,
				    struct perf_place place)
{
	bool samples = opened.role == EVENT_SAMPLES || opened.role == EVENT_SAMPLES_AND_REPORTS;
	struct event_request *requests = events->opening.sampling->events.requests.items;
	opened.cpu = place.cpu;
	place.reports_tasks = opened.role != EVENT_SAMPLES;
	TRY(intern_reserve(&events->open, (size_t)events->open.count + 1));
	TRY(perf_event_open_at(&events->opening,
			       samples ? &requests[opened.place] : &events->silent, place,
			       &opened.event));
	events->has_gaps |= opened.event.fd < 0;
	opened.id = opened.event.id;
	uint32_t index;
	return opened.event.fd < 0 ? NULL : intern_add(&events->open, &opened, &index);
}

struct opa_error *perf_events_open_on_cpu(struct perf_events *events, uint32_t set,
					  struct perf_place place)
{
	const struct sampling *sampling = events->opening.sampling;
	const u32_vector *cpus = &sampling->target.cpus;
	TRY(perf_events_settle(&events->opening, place.task, place.is_cgroup));
	// A task maps its files on any CPU, and before it joins a cgroup.
	bool has_reporter = cpus->count || place.is_cgroup || events->opening.uses_counters;
	struct perf_place everyone = { place.cpu, -1, .start = place.start };
	if (has_reporter)
		TRY(open_event(events, (struct open_event){ .set = set, .role = EVENT_REPORTS },
			       place.is_cgroup ? everyone : place));
	if (cpus->count && !cpus_include(cpus, (uint32_t)place.cpu))
		return NULL;
	for (uint32_t i = 0; i < sampling->events.requests.count; i++) {
		enum event_role role =
			i || has_reporter ? EVENT_SAMPLES : EVENT_SAMPLES_AND_REPORTS;
		TRY(open_event(events, (struct open_event){ .set = set, .place = i, .role = role },
			       place));
	}
	return NULL;
}

struct opa_error *perf_events_open_on_thread(struct perf_events *events, uint32_t tid,
					     enum perf_start start, uint32_t *ret)
{
	uint32_t before = events->open.count, set = ++events->last_set;
	for (int cpu = 0; cpu < events->cpu_count && running_exists(tid); cpu++)
		TRY(perf_events_open_on_cpu(events, set,
					    (struct perf_place){ cpu, (int)tid, .start = start }));
	*ret = events->open.count > before ? set : 0;
	return NULL;
}

struct opa_error *perf_events_add_witnesses(struct perf_events *events, uint32_t tid, uint32_t set)
{
	for (int cpu = 0; cpu < events->cpu_count; cpu++)
		TRY(open_event(events, (struct open_event){ .set = set, .role = EVENT_WITNESSES },
			       (struct perf_place){ cpu, (int)tid, .start = PERF_START_NOW }));
	return NULL;
}

static size_t ring_size(const struct perf_events *events)
{
	bool copies_stacks = events->opening.sampling->stack_method == OPA_STACKS_UNWOUND;
	size_t size = copies_stacks ? LARGEST_RING_SIZE : RING_SIZE;
	while (size > RING_SIZE && size * (size_t)events->cpu_count > ALL_RINGS_SIZE)
		size /= 2;
	return size;
}

/** All at once, so that they get equal shares of the memory that may be locked. */
static struct opa_error *add_missing_rings(struct perf_events *events)
{
	AUTO_FREE VECTOR(int) added = { 0 };
	for (uint32_t i = events->connected + 1; i <= events->open.count; i++) {
		const struct open_event *opened = event_at(events, i);
		if (events->ring_owners[opened->cpu] || opened->event.fd < 0)
			continue;
		struct perf_event owner;
		TRY(perf_event_open_at(&events->opening, &events->silent,
				       (struct perf_place){ .cpu = opened->cpu, .task = 0 },
				       &owner));
		if (owner.fd < 0)
			continue;
		events->ring_owners[opened->cpu] = owner.fd;
		TRY(vector_push(&added, owner.fd));
	}
	return rings_add(events->rings, added.items, added.count, ring_size(events));
}

struct opa_error *perf_events_check_clock(struct perf_events *events)
{
	int64_t now = clock_now(CLOCK_MONOTONIC);
	if (!(events->opening.missing & PERF_FEATURE_CLOCK) || now < events->next_clock_check)
		return NULL;
	events->next_clock_check = now + CLOCK_CHECK_INTERVAL;
	return perf_clock_offset(events->opening.missing, &events->clock_offset);
}

struct opa_error *perf_events_connect(struct perf_events *events)
{
	if (!events->next_clock_check)
		TRY(perf_events_check_clock(events));
	TRY(add_missing_rings(events));
	while (events->connected < events->open.count) {
		const struct open_event *opened = event_at(events, ++events->connected);
		int owner = events->ring_owners[opened->cpu];
		if (owner && opened->event.fd >= 0 &&
		    ioctl(opened->event.fd, PERF_EVENT_IOC_SET_OUTPUT, owner) != 0)
			return error_system("cannot share a sample buffer between events");
	}
	return NULL;
}

/** The time for which a reporting event ran is what those opened right after it should match. */
struct watched_time {
	uint32_t set;
	int cpu;
	double time;
};

static void add_to_totals(const struct open_event *opened, struct perf_reading reading,
			  uint32_t place, struct watched_time *last, struct event_totals *totals,
			  double *by_cpu)
{
	if (opened->role == EVENT_REPORTS || opened->role == EVENT_SAMPLES_AND_REPORTS) {
		*last = (struct watched_time){ opened->set, opened->cpu,
					       (double)reading.time_running };
		totals->time_watched += last->time;
	}
	if (opened->role == EVENT_REPORTS || opened->role == EVENT_WITNESSES ||
	    opened->place != place)
		return;
	totals->counted += (double)reading.value;
	if (by_cpu)
		by_cpu[opened->cpu] += (double)reading.value;
	totals->time_running += (double)reading.time_running;
	// A task's time_enabled takes in some of its time on other CPUs.
	if (opened->set == CPU_SET_NUMBER)
		totals->time_wanted += (double)reading.time_enabled;
	else if (last->set == opened->set && last->cpu == opened->cpu)
		totals->time_wanted += last->time;
}

static double *closed_counts(const struct perf_events *events, uint32_t place)
{
	return events->closed_by_cpu + (size_t)place * (size_t)events->cpu_count;
}

void perf_events_close(struct perf_events *events,
		       bool (*chosen)(const struct open_event *event, const void *context),
		       const void *context)
{
	struct watched_time last = { 0 };
	for (uint32_t i = 1; i <= events->open.count; i++) {
		struct open_event *opened = event_at(events, i);
		if (opened->event.fd < 0 || !chosen(opened, context))
			continue;
		struct perf_reading reading = perf_event_read(&opened->event);
		for (uint32_t n = 0; n < events->opening.sampling->events.requests.count; n++)
			add_to_totals(opened, reading, n, &last, &events->closed[n],
				      closed_counts(events, n));
		events->closed_losses += reading.lost;
		close(take_fd(&opened->event.fd));
		events->has_closed = true;
	}
}

static bool is_open(void *row, void *context)
{
	return ((const struct open_event *)row)->event.fd >= 0;
}

void perf_events_sweep(struct perf_events *events)
{
	if (!events->has_closed)
		return;
	events->has_closed = false;
	intern_filter(&events->open, is_open, NULL);
	events->connected = events->open.count;
}

const struct open_event *perf_events_find(const struct perf_events *events, uint64_t id)
{
	uint32_t index = intern_find(&events->open, &id);
	return index ? event_at(events, index) : NULL;
}

void perf_events_control(const struct perf_events *events, unsigned long request)
{
	for (uint32_t i = 1; i <= events->open.count; i++)
		if (event_at(events, i)->event.fd >= 0)
			ioctl(event_at(events, i)->event.fd, request, 0);
}

struct event_totals perf_events_totals(const struct perf_events *events, uint32_t place,
				       double *by_cpu)
{
	struct event_totals totals = events->closed[place];
	for (int cpu = 0; by_cpu && cpu < events->cpu_count; cpu++)
		by_cpu[cpu] = closed_counts(events, place)[cpu];
	struct watched_time last = { 0 };
	for (uint32_t i = 1; i <= events->open.count; i++) {
		const struct open_event *opened = event_at(events, i);
		if (opened->event.fd >= 0 &&
		    (opened->place == place || opened->role != EVENT_SAMPLES))
			add_to_totals(opened, perf_event_read(&opened->event), place, &last,
				      &totals, by_cpu);
	}
	return totals;
}

uint64_t perf_events_losses(const struct perf_events *events)
{
	uint64_t lost = events->closed_losses;
	for (uint32_t i = 1; i <= events->open.count; i++)
		if (event_at(events, i)->event.fd >= 0)
			lost += perf_event_read(&event_at(events, i)->event).lost;
	return lost;
}
