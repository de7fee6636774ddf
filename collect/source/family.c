#include "collect/source/family.h"

#include "collect/source/running.h"
#include "common/input.h"
#include "track/clock.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
	/** Fields of /proc/PID/stat, counting from the state. */
	STAT_PARENT = 1,
	STAT_KERNEL = 12,
	STAT_CHILDREN_USER,
	STAT_CHILDREN_KERNEL,
};

enum {
	/** A command that ignores the signal may go on forking. */
	MAX_SIGNAL_ROUNDS = 8
};

struct member *family_find(const struct family *family, uint32_t pid)
{
	uint32_t index = intern_find(&family->members, &pid);
	return index ? family_member(family, index) : NULL;
}

static bool is_alive(const struct family *family, uint32_t pid)
{
	const struct member *member = family_find(family, pid);
	return member && !member->is_gone;
}

bool family_records(const struct family *family, const struct member *member)
{
	return member->is_root || !family->target->without_children;
}

static bool has_other_pid(void *row, void *pid)
{
	return ((const struct member *)row)->pid != *(const uint32_t *)pid;
}

/** For an id that another process has taken over. */
static void forget(struct family *family, uint32_t pid)
{
	if (family_find(family, pid))
		intern_filter(&family->members, has_other_pid, &pid);
}

static struct opa_error *add(struct family *family, struct member member)
{
	// All the time of one that comes later was used during the recording.
	member.is_measured = family->is_measured;
	forget(family, member.pid);
	uint32_t index;
	return intern_add(&family->members, &member, &index);
}

static int64_t stat_number(struct opa_bytes stat, unsigned field)
{
	struct opa_bytes name;
	uint64_t number = 0;
	parse_number(running_stat_field(stat, field, &name), 10, &number);
	return (int64_t)number;
}

struct opa_error *family_search(struct family *family)
{
	if (family->target->without_children)
		return NULL;
	AUTO_FREE u32_vector pids = { 0 };
	AUTO_FREE u32_vector parents = { 0 };
	AUTO_FREE char_vector stat = { 0 };
	TRY(running_list(0, &pids));
	TRY(vector_resize(&parents, pids.count));
	for (size_t i = 0; i < pids.count; i++) {
		// A recorder may be a descendant of its own target, such as the user's shell.
		if (is_alive(family, pids.items[i]) || pids.items[i] == (uint32_t)getpid())
			continue;
		TRY(running_read(pids.items[i], "stat", &stat));
		parents.items[i] = (uint32_t)stat_number(bytes_in(&stat), STAT_PARENT);
	}
	// Ids wrap round, so a child may be listed before its parent.
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		for (size_t i = 0; i < pids.count; i++) {
			if (!is_alive(family, parents.items[i]))
				continue;
			TRY(add(family,
				(struct member){ .pid = pids.items[i],
						 .parent = parents.items[i],
						 .measured_at = clock_now(CLOCK_MONOTONIC) }));
			parents.items[i] = 0;
			has_grown = true;
		}
	}
	return NULL;
}

static struct opa_error *add_target(struct family *family)
{
	const struct target *target = family->target;
	bool is_command = target->kind == TARGET_COMMAND;
	for (size_t i = 0; i < target->pids.count; i++)
		TRY(add(family, (struct member){ .pid = target->pids.items[i],
						 .is_root = true,
						 .is_announced = is_command }));
	if (!is_command)
		TRY(family_search(family));
	return family_measure(family);
}

struct opa_error *family_create(const struct target *target, struct family **ret)
{
	struct family *family;
	TRY(ALLOCATE(family, 1));
	*family = (struct family){ .target = target, .members = INTERN_OF(struct member, pid) };
	struct opa_error *error = add_target(family);
	if (error)
		family_destroy(family);
	else
		*ret = family;
	return error;
}

void family_destroy(struct family *family)
{
	if (!family)
		return;
	intern_deinit(&family->members);
	free(family);
}

struct opa_error *family_observe(struct family *family, const struct record *record)
{
	if (record->kind != RECORD_FORK && record->kind != RECORD_EXIT)
		return NULL;
	struct member *member = family_find(family, record->pid);
	if (record->kind == RECORD_EXIT && member) {
		member->ended_threads++;
		member->last_exit = (int64_t)record->time;
		family->ended_threads++;
	}
	if (record->kind == RECORD_EXIT || record->tid != record->pid)
		return NULL;

	// A search may have found it first, and a fork may be reported twice.
	if (member && (member->measured_at >= (int64_t)record->time || !member->ended_threads))
		return NULL;
	if (!family_find(family, record->parent.pid)) {
		forget(family, record->pid);
		return NULL;
	}
	return add(family, (struct member){ .pid = record->pid,
					    .parent = record->parent.pid,
					    .is_announced = true,
					    .born_at = (int64_t)record->time,
					    .measured_at = (int64_t)record->time });
}

/** A process's account at one moment. */
struct reading {
	bool exists;
	struct cpu_account account;
};

static struct opa_error *read_account(struct member *member, char_vector *stat, struct reading *ret)
{
	int64_t tick = NANOSECONDS_PER_SECOND / sysconf(_SC_CLK_TCK);
	clockid_t clock;
	struct timespec used;
	if (member->is_gone || clock_getcpuclockid((pid_t)member->pid, &clock) != 0)
		return NULL;
	TRY(running_read(member->pid, "stat", stat));
	if (clock_gettime(clock, &used) != 0)
		return NULL;
	struct opa_bytes text = bytes_in(stat);
	int64_t kernel = tick * stat_number(text, STAT_KERNEL);
	member->parent = (uint32_t)stat_number(text, STAT_PARENT);
	ret->exists = true;
	ret->account.own = (struct cpu_time){ nanoseconds_in(used) - kernel, kernel };
	ret->account.children = (struct cpu_time){ tick * stat_number(text, STAT_CHILDREN_USER),
						   tick * stat_number(text, STAT_CHILDREN_KERNEL) };
	return NULL;
}

static void add_time(struct cpu_time *sum, struct cpu_time time)
{
	sum->user += time.user;
	sum->kernel += time.kernel;
}

/** Moves @p seen on to @p now, unless that is less, and gives the difference. */
static struct cpu_time advance(struct cpu_time *seen, struct cpu_time now)
{
	struct cpu_time growth = { now.user - seen->user, now.kernel - seen->kernel };
	if (cpu_time_sum(growth) <= 0)
		return (struct cpu_time){ 0 };
	*seen = now;
	return growth;
}

static void charge(struct family *family, struct member *member, struct cpu_account now)
{
	struct cpu_time own = advance(&member->account.own, now.own);
	struct cpu_time children = advance(&member->account.children, now.children);
	if (member->is_measured) {
		member->charged += cpu_time_sum(own);
		if (family_records(family, member))
			add_time(&family->charged, own);
		if (!family->target->without_children)
			add_time(&family->charged, children);
	}
	member->is_measured = true;
}

/** Its parent's account now has all of its time, of which only the last part is news. */
static void bury(struct family *family, struct member *member)
{
	member->is_gone = true;
	struct member *parent = member->parent == (uint32_t)getpid()
					? &family->reaper
					: family_find(family, member->parent);
	if (!parent)
		return;
	add_time(&parent->account.children, member->account.own);
	add_time(&parent->account.children, member->account.children);
}

static int64_t from_timeval(struct timeval time)
{
	return time.tv_sec * NANOSECONDS_PER_SECOND + time.tv_usec * INT64_C(1000);
}

struct opa_error *family_measure(struct family *family)
{
	AUTO_FREE char_vector stat = { 0 };
	AUTO_FREE struct reading *readings = NULL;
	uint32_t count = family->members.count;
	int64_t now = clock_now(CLOCK_MONOTONIC);
	TRY(ALLOCATE(readings, (size_t)count + 1));
	// Parents are read first, so that no child is counted both alive and in their accounts.
	for (uint32_t i = 1; i <= count; i++)
		TRY(read_account(family_member(family, i), &stat, &readings[i]));
	for (uint32_t i = count; i > 0; i--) {
		struct member *member = family_member(family, i);
		if (readings[i].exists) {
			charge(family, member, readings[i].account);
			member->measured_at = now;
		} else if (!member->is_gone) {
			bury(family, member);
			member->gone_at = now;
		}
	}
	struct rusage usage;
	if (family->target->kind == TARGET_COMMAND && getrusage(RUSAGE_CHILDREN, &usage) == 0)
		charge(family, &family->reaper,
		       (struct cpu_account){ .children = { from_timeval(usage.ru_utime),
							   from_timeval(usage.ru_stime) } });
	family->is_measured = true;
	return NULL;
}

static bool stays(void *row, void *time)
{
	const struct member *member = row;
	return !member->is_gone || member->gone_at >= *(const int64_t *)time;
}

void family_sweep(struct family *family, int64_t time)
{
	intern_filter(&family->members, stays, &time);
}

bool family_has_survivors(const struct family *family)
{
	bool has_survivors = false;
	for (uint32_t i = 1; i <= family->members.count; i++) {
		const struct member *member = family_member(family, i);
		if (member->is_gone || !family_records(family, member) ||
		    running_has_ended(member->pid))
			continue;
		if (member->is_root)
			return false;
		has_survivors = true;
	}
	return has_survivors;
}

struct opa_error *family_signal(struct family *family, int number)
{
	pid_t session = getsid(family->target->pid);
	uint32_t signalled = 0;
	// The search comes first, since a process that ends takes the link to its children with it.
	for (int round = 0; round < MAX_SIGNAL_ROUNDS; round++) {
		TRY(family_search(family));
		if (signalled == family->members.count)
			break;
		while (signalled < family->members.count) {
			const struct member *member = family_member(family, ++signalled);
			if (!member->is_gone && getsid((pid_t)member->pid) == session)
				kill((pid_t)member->pid, number);
		}
	}
	return NULL;
}
