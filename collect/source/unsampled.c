#include "collect/source/unsampled.h"

#include "collect/source/cpus.h"
#include "track/clock.h"

#include <sys/param.h>

#define LEAST_SHARE 0.01
/** Less is the rounding that any sampling has. */
#define LEAST_PERIODS 3
/** A script that only starts a program does not lose so much. */
#define WORTHWHILE_TIME 50e6
/** The kernel's account and the events are read at different moments, and it lags by a tick. */
#define ACCOUNTING_SLACK 12e6
/**
 * Waking a thread and switching to it is charged to it, and no event of a task sees that. It was
 * 10% of a busy database in a virtual machine, and is none of the program's own time.
 */
#define MOST_FOR_A_SWITCH 10e3

/** The tracker forgets a process about a second after it has gone. */
#define REMEMBERED_TIME (NANOSECONDS_PER_SECOND * 4 / 10)

struct process_samples {
	uint32_t pid;
	double count; ///< With those stored as unsampled.
};

struct opa_error *unsampled_init(struct unsampled *unsampled, const struct sampling *sampling,
				 uint32_t place, struct record_sink sink, uint32_t possible_cpus)
{
	*unsampled = (struct unsampled){
		.sampling = sampling,
		.place = place,
		.sink = sink,
		.online_cpus = cpus_count_online(),
		.possible_cpus = possible_cpus,
		.is_paused = true,
		.processes = INTERN_OF(struct process_samples, pid),
	};
	TRY(ALLOCATE(unsampled->now_by_cpu, possible_cpus));
	return ALLOCATE(unsampled->cpus, possible_cpus);
}

void unsampled_deinit(struct unsampled *unsampled)
{
	intern_deinit(&unsampled->processes);
	free(unsampled->now_by_cpu);
	free(unsampled->cpus);
}

static const struct event_request *request_of(const struct unsampled *unsampled)
{
	return &unsampled->sampling->events.requests.items[unsampled->place];
}

static void count_on_cpu(struct unsampled *unsampled, const struct record *record)
{
	if (record->cpu_plus_1 && record->cpu_plus_1 <= unsampled->possible_cpus)
		unsampled->cpus[record->cpu_plus_1 - 1].recorded += (double)record->sample.period;
}

static struct opa_error *count_sample(struct unsampled *unsampled, uint32_t pid)
{
	struct process_samples *process;
	TRY(intern_get(&unsampled->processes, &(struct process_samples){ .pid = pid }, &process));
	process->count++;
	return NULL;
}

struct opa_error *unsampled_observe(struct unsampled *unsampled, const struct record *record)
{
	if (record->kind == RECORD_LOSS && !unsampled->is_paused &&
	    record->loss.kind != OPA_LOSS_THROTTLED)
		unsampled->lost_records += (double)record->loss.count;
	unsampled->ended_threads += record->kind == RECORD_EXIT && !unsampled->is_paused;
	if (record->kind != RECORD_SAMPLE)
		return NULL;
	unsampled->sampled += (double)record->sample.period;
	if (unsampled->is_paused)
		unsampled->sampled_while_paused += (double)record->sample.period;
	else
		count_on_cpu(unsampled, record);
	return count_sample(unsampled, record->pid);
}

void unsampled_resume(struct unsampled *unsampled)
{
	unsampled->is_paused = false;
	unsampled->stored_at = clock_now(CLOCK_MONOTONIC);
	unsampled->last = unsampled->now;
	for (uint32_t cpu = 0; cpu < unsampled->possible_cpus; cpu++)
		unsampled->cpus[cpu].last_count = unsampled->now_by_cpu[cpu];
}

static void add_changes(struct unsampled *unsampled)
{
	struct usage *sum = &unsampled->sum, last = unsampled->last, now = unsampled->now;
	sum->totals.counted += now.totals.counted - last.totals.counted;
	sum->totals.time_running += now.totals.time_running - last.totals.time_running;
	sum->totals.time_watched += now.totals.time_watched - last.totals.time_watched;
	sum->charged.user += now.charged.user - last.charged.user;
	sum->charged.kernel += now.charged.kernel - last.charged.kernel;
	sum->switches += now.switches - last.switches;
	unsampled->last = now;
	for (uint32_t cpu = 0; cpu < unsampled->possible_cpus; cpu++) {
		struct cpu_total *total = &unsampled->cpus[cpu];
		total->counted += unsampled->now_by_cpu[cpu] - total->last_count;
		total->last_count = unsampled->now_by_cpu[cpu];
	}
}

/** A clock counts in every mode, whichever it samples. Other events count only in theirs. */
static double sampled_share_of_count(const struct unsampled *unsampled)
{
	const struct event_request *request = request_of(unsampled);
	struct cpu_time charged = unsampled->sum.charged;
	if (!request->excluded || !event_type_is_clock(&request->type))
		return 1;
	int64_t part = request->excluded & OPA_MODE_KERNEL ? charged.user : charged.kernel;
	return part > 0 ? MIN((double)part / (double)cpu_time_sum(charged), 1.0) : 0;
}

/** How much of the event a nanosecond brings; 0 if that is not known. */
static double event_rate(const struct unsampled *unsampled)
{
	const struct event_totals *totals = &unsampled->sum.totals;
	if (event_type_is_clock(&request_of(unsampled)->type))
		return 1;
	return totals->time_watched > 0 ? totals->counted / totals->time_watched : 0;
}

/** With a frequency, the period that the kernel is aiming for. */
static double usual_period(const struct unsampled *unsampled)
{
	const struct event_request *request = request_of(unsampled);
	const struct event_totals *totals = &unsampled->sum.totals;
	if (event_fixed_period(request) || totals->time_running <= 0)
		return (double)MAX(event_fixed_period(request), 1U);
	double seconds = totals->time_running / (double)NANOSECONDS_PER_SECOND;
	return MAX(totals->counted / seconds / (double)request->frequency, 1.0);
}

static double excess_charge(const struct unsampled *unsampled)
{
	// The kernel's account does not say on which CPU the time was used.
	if (unsampled->sampling->target.cpus.count)
		return 0;
	return MAX((double)cpu_time_sum(unsampled->sum.charged) -
			   unsampled->sum.totals.time_watched,
		   0.0);
}

static double unwatched_time(const struct unsampled *unsampled)
{
	const struct usage *sum = &unsampled->sum;
	double excess = excess_charge(unsampled) -
			MIN((double)sum->switches * MOST_FOR_A_SWITCH, sum->totals.time_watched);
	return excess > ACCOUNTING_SLACK ? excess : 0;
}

/** Whether @p now is clearly more than *mark, which then moves on to it. */
static bool has_grown(double *mark, double now)
{
	if (now <= *mark + ACCOUNTING_SLACK)
		return false;
	*mark = now;
	return true;
}

/** The two ways in which a part of the event can be missing. */
struct shortage {
	double unfinished; ///< Periods that threads began.
	double unwatched;
};

static struct shortage find_shortage(const struct unsampled *unsampled,
				     const struct comparison *comparison)
{
	const struct usage *sum = &unsampled->sum;
	double share = sampled_share_of_count(unsampled), period = usual_period(unsampled);
	double charged = (double)cpu_time_sum(sum->charged), counted = sum->totals.counted;
	if (comparison->may_count_twice && charged < sum->totals.time_watched)
		counted *= charged / sum->totals.time_watched;
	double unwatched = unwatched_time(unsampled) * event_rate(unsampled);
	// Lost records have a caveat of their own, and never become samples.
	double missing = share * (counted + unwatched) - unsampled->lost_records * period -
			 (unsampled->sampled - unsampled->sampled_while_paused);

	// A clock also falls behind when a hypervisor takes the CPU away, which is nobody's time.
	double most = share * (double)unsampled->ended_threads * period * unsampled->online_cpus;
	struct shortage shortage = { .unwatched = MAX(MIN(missing, unwatched), 0.0) };
	shortage.unfinished = MAX(MIN(missing - shortage.unwatched, most), 0.0);
	return shortage;
}

/** How many samples a process seems to lack. */
static double lacking_samples(const struct unsampled *unsampled, const struct member *member)
{
	double rate =
		event_rate(unsampled) * sampled_share_of_count(unsampled) / usual_period(unsampled);
	uint32_t index = intern_find(&unsampled->processes, &member->pid);
	const struct process_samples *samples =
		index ? intern_row(&unsampled->processes, index) : NULL;
	double measured = rate * (double)member->charged - (samples ? samples->count : 0);
	if (!member->is_gone)
		return MAX(measured, 0.0);
	// It may have slept for any part of the rest of its life.
	double rest = rate * (double)MAX(member->last_exit - member->measured_at, 0);
	return MAX(MIN(measured + rest, MAX(measured, 0.0) + 0.5 * member->ended_threads), 0.0);
}

/** The CPU that has recorded the least for what it counted; 0 if none has counted. */
static uint32_t neediest_cpu_plus_1(const struct unsampled *unsampled, double period)
{
	uint32_t chosen = 0;
	double greatest_need = 0;
	for (uint32_t cpu = 0; cpu < unsampled->possible_cpus; cpu++) {
		double need =
			unsampled->cpus[cpu].counted / (unsampled->cpus[cpu].recorded + period / 2);
		if (need > greatest_need) {
			greatest_need = need;
			chosen = cpu + 1;
		}
	}
	return chosen;
}

/** They are spread over the time in which they can have arisen, so that they make no spike. */
static struct opa_error *store_for_member(struct unsampled *unsampled, const struct member *member,
					  uint64_t count, int64_t time)
{
	int64_t end = member->is_gone && member->last_exit ? MIN(member->last_exit, time) : time;
	int64_t start = MIN(MAX(member->born_at, unsampled->stored_at), end);
	struct record record = { .kind = RECORD_UNSAMPLED,
				 .pid = member->pid,
				 .tid = RECORD_NO_ID };
	record.sample.period = (uint64_t)usual_period(unsampled);
	for (uint64_t i = 0; i < count; i++) {
		double share = ((double)i + 0.5) / (double)count;
		record.time = (uint64_t)(start + (int64_t)(share * (double)(end - start)));
		record.cpu_plus_1 = neediest_cpu_plus_1(unsampled, (double)record.sample.period);
		count_on_cpu(unsampled, &record);
		TRY(count_sample(unsampled, record.pid));
		TRY(unsampled->sink.take(unsampled->sink.context, &record, unsampled->place));
		unsampled->stored += (double)record.sample.period;
	}
	return NULL;
}

/** Deals out @p count samples in proportion to what the processes lack. */
static struct opa_error *store(struct unsampled *unsampled, uint64_t count, int64_t time,
			       int64_t since)
{
	const struct family *family = unsampled->sampling->family;
	AUTO_FREE double *lacks = NULL;
	TRY(ALLOCATE(lacks, (size_t)family->members.count + 1));
	double all = 0;
	for (uint32_t i = 1; i <= family->members.count; i++) {
		const struct member *member = family_member(family, i);
		// The sliver settles it where none seems to lack any.
		if (!member->is_gone || member->gone_at >= since)
			lacks[i] = lacking_samples(unsampled, member) + 1e-6;
		all += lacks[i];
	}

	double due = 0.5;
	uint64_t dealt = 0;
	for (uint32_t i = 1; all > 0 && i <= family->members.count; i++) {
		due += (double)count * lacks[i] / all;
		TRY(store_for_member(unsampled, family_member(family, i), (uint64_t)due - dealt,
				     time));
		dealt = (uint64_t)due;
	}
	unsampled->stored_at = time;
	return NULL;
}

static bool is_member(void *row, void *family)
{
	return family_find(family, ((const struct process_samples *)row)->pid);
}

struct opa_error *unsampled_compare(struct unsampled *unsampled,
				    const struct comparison *comparison, struct findings *findings)
{
	intern_filter(&unsampled->processes, is_member, unsampled->sampling->family);
	int64_t since = MIN(unsampled->compared_at, comparison->time - REMEMBERED_TIME);
	unsampled->compared_at = comparison->time;
	if (unsampled->is_paused)
		return NULL;
	add_changes(unsampled);
	unsampled->is_paused = comparison->is_last;
	unsampled->ended_threads += comparison->is_last ? comparison->living_threads : 0;
	findings->has_excess_charge |=
		has_grown(&unsampled->excess_charge, excess_charge(unsampled));
	findings->has_unwatched |= has_grown(&unsampled->unwatched_time, unwatched_time(unsampled));

	struct shortage shortage = find_shortage(unsampled, comparison);
	double period = usual_period(unsampled), missing = shortage.unfinished + shortage.unwatched;
	double least = MAX(LEAST_PERIODS * period, LEAST_SHARE * (unsampled->sampled + missing));
	double count = (missing - unsampled->stored) / period + 0.5;
	if (missing < least || count < 1)
		return NULL;
	findings->has_short_threads |=
		shortage.unfinished >= MAX(least, unsampled->unfinished + period) &&
		shortage.unfinished >= WORTHWHILE_TIME * event_rate(unsampled);
	unsampled->unfinished = shortage.unfinished;
	return store(unsampled, (uint64_t)count, comparison->time, since);
}

struct opa_error *unsampled_explain(const struct unsampled *unsampled, struct notices *notices)
{
	// wall-clock has all of a thread's time from its switches.
	if (unsampled->stored <= 0 || event_is_wall_clock(request_of(unsampled)))
		return NULL;
	bool is_short = unsampled->unfinished >= unsampled->stored / 2;
	struct caveat caveat = {
		.kind = is_short ? "short-threads" : "unwatched-time",
		.cure = is_short ? "sample more often with -F, or the whole system with -s"
				 : "sample the whole system with -s",
		.unit = request_of(unsampled)->type.name,
		.amount = (int64_t)unsampled->stored,
		.total = (int64_t)(unsampled->stored + unsampled->sampled),
	};
	return notices_caveat(notices, caveat, UNSAMPLED_NAME " is what %s",
			      is_short
				      ? "threads used after their last sample, or without any"
				      : "threads used while they had no events, as when they exit");
}
