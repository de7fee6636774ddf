#include "collect/source/unsampled.h"

#include "collect/source/cpus.h"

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

struct opa_error *unsampled_init(struct unsampled *books, const struct sampling *sampling,
				 uint32_t place, struct record_sink sink, uint32_t possible_cpus)
{
	*books = (struct unsampled){
		.sampling = sampling,
		.place = place,
		.sink = sink,
		.online_cpus = cpus_count_online(),
		.possible_cpus = possible_cpus,
		.is_paused = true,
		.processes = INTERN_OF(struct process_samples, pid),
	};
	TRY(ALLOCATE(books->now_by_cpu, possible_cpus));
	return ALLOCATE(books->cpus, possible_cpus);
}

void unsampled_deinit(struct unsampled *books)
{
	intern_deinit(&books->processes);
	free(books->now_by_cpu);
	free(books->cpus);
}

static const struct event_request *request_of(const struct unsampled *books)
{
	return &books->sampling->events.requests.items[books->place];
}

static void count_on_cpu(struct unsampled *books, const struct record *record)
{
	if (record->cpu_plus_1 && record->cpu_plus_1 <= books->possible_cpus)
		books->cpus[record->cpu_plus_1 - 1].recorded += (double)record->sample.period;
}

static struct opa_error *count_sample(struct unsampled *books, uint32_t pid)
{
	struct process_samples *process;
	TRY(intern_get(&books->processes, &(struct process_samples){ .pid = pid }, &process));
	process->count++;
	return NULL;
}

struct opa_error *unsampled_observe(struct unsampled *books, const struct record *record)
{
	if (record->kind == RECORD_LOSS && !books->is_paused &&
	    record->loss.kind != OPA_LOSS_THROTTLED)
		books->lost_records += (double)record->loss.count;
	books->ended_threads += record->kind == RECORD_EXIT && !books->is_paused;
	if (record->kind != RECORD_SAMPLE)
		return NULL;
	books->sampled += (double)record->sample.period;
	if (books->is_paused)
		books->sampled_while_paused += (double)record->sample.period;
	else
		count_on_cpu(books, record);
	return count_sample(books, record->pid);
}

void unsampled_resume(struct unsampled *books)
{
	books->is_paused = false;
	books->last = books->now;
	for (uint32_t cpu = 0; cpu < books->possible_cpus; cpu++)
		books->cpus[cpu].last_count = books->now_by_cpu[cpu];
}

static void add_changes(struct unsampled *books)
{
	struct standing *sum = &books->sum, last = books->last, now = books->now;
	sum->tally.counted += now.tally.counted - last.tally.counted;
	sum->tally.time_running += now.tally.time_running - last.tally.time_running;
	sum->tally.time_watched += now.tally.time_watched - last.tally.time_watched;
	sum->charged.user += now.charged.user - last.charged.user;
	sum->charged.kernel += now.charged.kernel - last.charged.kernel;
	sum->switches += now.switches - last.switches;
	books->last = now;
	for (uint32_t cpu = 0; cpu < books->possible_cpus; cpu++) {
		struct cpu_total *total = &books->cpus[cpu];
		total->counted += books->now_by_cpu[cpu] - total->last_count;
		total->last_count = books->now_by_cpu[cpu];
	}
}

/** A clock counts in every mode, whichever it samples. Other events count only in theirs. */
static double sampled_share_of_count(const struct unsampled *books)
{
	const struct event_request *request = request_of(books);
	struct cpu_time charged = books->sum.charged;
	if (!request->excluded || !event_type_is_clock(&request->type))
		return 1;
	int64_t part = request->excluded & OPA_MODE_KERNEL ? charged.user : charged.kernel;
	return part > 0 ? MIN((double)part / (double)cpu_time_sum(charged), 1.0) : 0;
}

/** How much of the event a nanosecond brings; 0 if that is not known. */
static double event_rate(const struct unsampled *books)
{
	const struct event_tally *tally = &books->sum.tally;
	if (event_type_is_clock(&request_of(books)->type))
		return 1;
	return tally->time_watched > 0 ? tally->counted / tally->time_watched : 0;
}

/** With a frequency, the period that the kernel is aiming for. */
static double usual_period(const struct unsampled *books)
{
	const struct event_request *request = request_of(books);
	const struct event_tally *tally = &books->sum.tally;
	if (event_fixed_period(request) || tally->time_running <= 0)
		return (double)MAX(event_fixed_period(request), 1U);
	double seconds = tally->time_running / (double)NANOSECONDS_PER_SECOND;
	return MAX(tally->counted / seconds / (double)request->frequency, 1.0);
}

static double excess_charge(const struct unsampled *books)
{
	// The kernel's account does not say on which CPU the time was used.
	if (books->sampling->target.cpus.count)
		return 0;
	return MAX((double)cpu_time_sum(books->sum.charged) - books->sum.tally.time_watched, 0.0);
}

static double unwatched_time(const struct unsampled *books)
{
	const struct standing *sum = &books->sum;
	double excess = excess_charge(books) -
			MIN((double)sum->switches * MOST_FOR_A_SWITCH, sum->tally.time_watched);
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

static struct shortage find_shortage(const struct unsampled *books,
				     const struct comparison *comparison)
{
	const struct standing *sum = &books->sum;
	double share = sampled_share_of_count(books), period = usual_period(books);
	double charged = (double)cpu_time_sum(sum->charged), counted = sum->tally.counted;
	if (comparison->may_count_twice && charged < sum->tally.time_watched)
		counted *= charged / sum->tally.time_watched;
	double unwatched = unwatched_time(books) * event_rate(books);
	// Lost records have a caveat of their own, and never become samples.
	double missing = share * (counted + unwatched) - books->lost_records * period -
			 (books->sampled - books->sampled_while_paused);

	// A clock also falls behind when a hypervisor takes the CPU away, which is nobody's time.
	double most = share * (double)books->ended_threads * period * books->online_cpus;
	struct shortage shortage = { .unwatched = MAX(MIN(missing, unwatched), 0.0) };
	shortage.unfinished = MAX(MIN(missing - shortage.unwatched, most), 0.0);
	return shortage;
}

/** How many samples a process seems to lack. */
static double lacking_samples(const struct unsampled *books, const struct member *member)
{
	double rate = event_rate(books) * sampled_share_of_count(books) / usual_period(books);
	uint32_t index = intern_find(&books->processes, &member->pid);
	const struct process_samples *samples = index ? intern_row(&books->processes, index) : NULL;
	double measured = rate * (double)member->charged - (samples ? samples->count : 0);
	if (!member->is_gone)
		return MAX(measured, 0.0);
	// It may have slept for any part of the rest of its life.
	double rest = rate * (double)MAX(member->last_exit - member->measured_at, 0);
	return MAX(MIN(measured + rest, MAX(measured, 0.0) + 0.5 * member->ended_threads), 0.0);
}

/** The CPU that has recorded the least for what it counted; 0 if none has counted. */
static uint32_t neediest_cpu_plus_1(const struct unsampled *books, double period)
{
	uint32_t chosen = 0;
	double greatest_need = 0;
	for (uint32_t cpu = 0; cpu < books->possible_cpus; cpu++) {
		double need = books->cpus[cpu].counted / (books->cpus[cpu].recorded + period / 2);
		if (need > greatest_need) {
			greatest_need = need;
			chosen = cpu + 1;
		}
	}
	return chosen;
}

/** Deals out @p count samples in proportion to what the processes lack. */
static struct opa_error *store(struct unsampled *books, uint64_t count, int64_t time, int64_t since)
{
	const struct family *family = books->sampling->family;
	AUTO_FREE double *lacks = NULL;
	TRY(ALLOCATE(lacks, (size_t)family->members.count + 1));
	double all = 0;
	for (uint32_t i = 1; i <= family->members.count; i++) {
		const struct member *member = family_member(family, i);
		// The sliver settles it where none seems to lack any.
		if (!member->is_gone || member->gone_at >= since)
			lacks[i] = lacking_samples(books, member) + 1e-6;
		all += lacks[i];
	}

	struct record record = { .kind = RECORD_UNSAMPLED,
				 .time = (uint64_t)time,
				 .tid = RECORD_NO_ID };
	record.sample.period = (uint64_t)usual_period(books);
	double due = 0.5;
	uint64_t dealt = 0;
	for (uint32_t i = 1; all > 0 && i <= family->members.count; i++) {
		record.pid = family_member(family, i)->pid;
		due += (double)count * lacks[i] / all;
		for (; dealt < (uint64_t)due; dealt++) {
			record.cpu_plus_1 =
				neediest_cpu_plus_1(books, (double)record.sample.period);
			count_on_cpu(books, &record);
			TRY(count_sample(books, record.pid));
			TRY(books->sink.take(books->sink.context, &record, books->place));
			books->stored += (double)record.sample.period;
		}
	}
	return NULL;
}

static bool is_member(void *row, void *family)
{
	return family_find(family, ((const struct process_samples *)row)->pid);
}

struct opa_error *unsampled_compare(struct unsampled *books, const struct comparison *comparison,
				    struct findings *findings)
{
	intern_filter(&books->processes, is_member, books->sampling->family);
	int64_t since = MIN(books->compared_at, comparison->time - REMEMBERED_TIME);
	books->compared_at = comparison->time;
	if (books->is_paused)
		return NULL;
	add_changes(books);
	books->is_paused = comparison->is_last;
	books->ended_threads += comparison->is_last ? comparison->living_threads : 0;
	findings->has_excess_charge |= has_grown(&books->excess_charge, excess_charge(books));
	findings->has_unwatched |= has_grown(&books->unwatched_time, unwatched_time(books));

	struct shortage shortage = find_shortage(books, comparison);
	double period = usual_period(books), missing = shortage.unfinished + shortage.unwatched;
	double least = MAX(LEAST_PERIODS * period, LEAST_SHARE * (books->sampled + missing));
	double count = (missing - books->stored) / period + 0.5;
	if (missing < least || count < 1)
		return NULL;
	findings->has_short_threads |=
		shortage.unfinished >= MAX(least, books->unfinished + period) &&
		shortage.unfinished >= WORTHWHILE_TIME * event_rate(books);
	books->unfinished = shortage.unfinished;
	return store(books, (uint64_t)count, comparison->time, since);
}

struct opa_error *unsampled_explain(const struct unsampled *books, struct notices *notices)
{
	// wall-clock has all of a thread's time from its switches.
	if (books->stored <= 0 || event_is_wall_clock(request_of(books)))
		return NULL;
	bool is_short = books->unfinished >= books->stored / 2;
	struct caveat caveat = {
		.kind = is_short ? "short-threads" : "unwatched-time",
		.cure = is_short ? "sample more often with -F, or the whole system with -s"
				 : "sample the whole system with -s",
		.unit = request_of(books)->type.name,
		.amount = (int64_t)books->stored,
		.total = (int64_t)(books->stored + books->sampled),
	};
	return notices_caveat(notices, caveat, UNSAMPLED_NAME " is what %s",
			      is_short
				      ? "threads used after their last sample, or without any"
				      : "threads used while they had no events, as when they exit");
}
