// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Taking a sample. All of this runs in a hard interrupt, on top of the sampled task. */
#include <linux/mm.h>
#include <linux/pid.h>
#include <linux/ptrace.h>
#include <linux/rcupdate.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/string.h>
#include <linux/version.h>

#include <asm/irq_regs.h>

#include "internal.h"

/* Samples wait this long for company, which spares a context switch for each. */
#define OPA_BATCH_TIME (10 * NSEC_PER_MSEC)
/* Bounds the time spent on a chain of forks. */
#define OPA_MAX_GENERATIONS 256
/* A power of two, by which a 32-bit kernel can divide. */
#define OPA_STEPS_PER_PERIOD 16

/* These kernels change the tree of mappings under its read lock, when a stack grows. */
#define OPA_READERS_CHANGE_MAPPINGS                                                                \
	(LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 37) ||                                          \
	 (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0) &&                                         \
	  LINUX_VERSION_CODE < KERNEL_VERSION(6, 4, 1)))

/* A small kernel has no hook for forks, so descent is read from the tree of tasks. */
static bool opa_follows_current(const struct opa_session *session)
{
	struct task_struct *task = current;
	unsigned int generation;
	bool child_is_new = false;

	if (!session->target)
		return true;
	/* Once a task is released, nothing keeps its leader and its parent. */
	if (!pid_alive(task))
		return false;

	for (generation = 0; generation < OPA_MAX_GENERATIONS; generation++) {
		task = READ_ONCE(task->group_leader);
		if (task_tgid(task) == session->target)
			return !(session->request.flags & OPARCHIVE_FROM_EXEC &&
				 READ_ONCE(task->flags) & PF_FORKNOEXEC);
		if (session->adopter && task_tgid(task) == session->adopter)
			return child_is_new;
		child_is_new = task->start_time >= session->start_time;
		/* The tree ends at the idle task, which is its own parent. */
		if (!task->pid ||
		    (!child_is_new && !(session->request.flags & OPARCHIVE_PRESENT_CHILDREN)))
			return false;
		task = rcu_dereference(task->real_parent);
	}
	return false;
}

static void opa_describe_current(const struct opa_session *session, struct oparchive_sample *sample)
{
	struct task_struct *leader;

	if (!pid_alive(current))
		return;
	sample->pid = task_tgid_nr_ns(current, session->pid_ns);
	if (!sample->pid)
		return;

	leader = READ_ONCE(current->group_leader);
	sample->tid = task_pid_nr_ns(current, session->pid_ns);
	sample->parent_pid = task_ppid_nr_ns(current, session->pid_ns);
	sample->process_start = leader->start_time;
	sample->exec_id = current->self_exec_id;
	/* The task's lock is not for interrupts. At worst, a name is half renamed. */
	strscpy_pad(sample->process_name, leader->comm, sizeof(sample->process_name));
	strscpy_pad(sample->thread_name, current->comm, sizeof(sample->thread_name));
}

/* Where the task's own code was left, or NULL. */
static struct pt_regs *opa_user_regs(const struct opa_session *session, struct pt_regs *regs,
				     struct oparchive_sample *sample)
{
	const u32 callers = OPARCHIVE_STACKS | OPARCHIVE_USER_CODE;

	if (user_mode(regs))
		return regs;
	if ((session->request.flags & callers) != callers || current->flags & PF_IO_WORKER)
		return NULL;
	/* In an exec, the registers may be of one program and the memory of the other. */
	if (current->in_execve) {
		sample->flags |= OPARCHIVE_UNMAPPED;
		return NULL;
	}
	return task_pt_regs(current);
}

/* If the interrupted code is changing the mappings, it holds the lock, and this fails. */
static bool opa_try_mmap_lock(struct mm_struct *mm, bool interrupted_kernel)
{
	/* With PREEMPT_RT, letting go of the lock may turn interrupts on. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return false;
	if (OPA_READERS_CHANGE_MAPPINGS && interrupted_kernel && rwsem_is_locked(&mm->mmap_lock))
		return false;
	return mmap_read_trylock(mm);
}

/* Leaves slot->mm set if the mappings are still to find. */
static void opa_add_user_frames(struct opa_slot *slot, struct pt_regs *regs, unsigned int room)
{
	struct oparchive_sample *sample = &slot->sample;
	struct mm_struct *mm = current->mm;
	bool locked = opa_try_mmap_lock(mm, sample->kernel_frames);

	sample->user_frames =
		opa_user_frames(regs, locked, slot->frames + sample->kernel_frames, room);
	if (locked) {
		opa_mappings_find(slot, mm);
		mmap_read_unlock(mm);
		return;
	}
	/* The task is a user for as long as current->mm is set. */
	mmget(mm);
	slot->mm = mm;
	sample->flags |= OPARCHIVE_LATE;
}

static void opa_fill_slot(const struct opa_session *session, struct pt_regs *regs,
			  struct opa_slot *slot)
{
	unsigned int room = session->request.flags & OPARCHIVE_STACKS ? OPARCHIVE_MAX_FRAMES : 1;
	struct oparchive_sample *sample = &slot->sample;

	opa_describe_current(session, sample);
	if (!user_mode(regs))
		sample->kernel_frames = opa_kernel_frames(regs, slot->frames, room);
	/* A kernel thread may have borrowed an address space. */
	if (sample->pid && current->mm && !(current->flags & PF_KTHREAD)) {
		opa_mappings_hold_program(slot);
		regs = opa_user_regs(session, regs, sample);
		if (regs && sample->kernel_frames < room)
			opa_add_user_frames(slot, regs, room - sample->kernel_frames);
	}
	if (sample->kernel_frames + sample->user_frames == OPARCHIVE_MAX_FRAMES)
		sample->flags |= OPARCHIVE_TOO_DEEP;
}

static void opa_take_sample(struct opa_cpu *cpu, struct pt_regs *regs, u64 now)
{
	struct opa_slot *slot = &cpu->slots[cpu->head % OPA_SLOTS];
	bool is_late;

	/* Pairs with the release in opa_empty_slots(). */
	if (cpu->head - smp_load_acquire(&cpu->tail) == OPA_SLOTS) {
		atomic64_inc(&cpu->session->dropped);
		return;
	}
	slot->sample = (struct oparchive_sample){ .time = now, .cpu = smp_processor_id() };
	opa_fill_slot(cpu->session, regs, slot);
	is_late = slot->mm;
	/* Pairs with the acquire in opa_empty_slots(). */
	smp_store_release(&cpu->head, cpu->head + 1);
	if (is_late)
		opa_queue_work(cpu);
}

/*
 * With PREEMPT_RT the work runs after every sample, and lets the scheduler end
 * the task's turn just then. A steady timer would give it half a sample too many
 * each turn. A wait that is equally likely to end at each step favours no task.
 */
static u64 opa_random_wait(struct opa_cpu *cpu)
{
	u64 steps = 1;

	while (prandom_u32_state(&cpu->random) % OPA_STEPS_PER_PERIOD)
		steps++;
	return steps * cpu->session->request.period / OPA_STEPS_PER_PERIOD;
}

static bool opa_batch_is_due(struct opa_cpu *cpu, u64 now)
{
	unsigned int tail = READ_ONCE(cpu->tail);
	u64 next_tick = now + cpu->session->request.period;

	if (cpu->head == tail)
		return false;
	return cpu->head - tail >= OPA_SLOTS / 4 ||
	       next_tick - cpu->slots[tail % OPA_SLOTS].sample.time > OPA_BATCH_TIME;
}

enum hrtimer_restart opa_tick(struct hrtimer *timer)
{
	struct opa_cpu *cpu = container_of(timer, struct opa_cpu, timer);
	struct opa_session *session = cpu->session;
	struct pt_regs *regs = get_irq_regs();
	u64 start = ktime_get_ns(), end, periods;
	bool wanted = false;

	rcu_read_lock();
	if (regs && session->request.flags &
			    (user_mode(regs) ? OPARCHIVE_USER_CODE : OPARCHIVE_KERNEL_CODE))
		wanted = opa_follows_current(session);
	if (wanted)
		opa_take_sample(cpu, regs, start);
	rcu_read_unlock();
	if (opa_batch_is_due(cpu, start))
		opa_queue_work(cpu);

	/* However slow the board, it gets at least as long as this sample took. */
	end = ktime_get_ns();
	periods = hrtimer_forward(timer, ns_to_ktime(end + (end - start)),
				  ns_to_ktime(session->request.period));
	if (wanted && periods > 1)
		atomic64_add(periods - 1, &session->missed);
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && periods == 1)
		hrtimer_set_expires(timer,
				    ns_to_ktime(end + max(end - start, opa_random_wait(cpu))));
	return HRTIMER_RESTART;
}
