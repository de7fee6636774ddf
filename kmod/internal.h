/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A sample passes through three contexts:
 *
 *   the timer     a hard interrupt. Fills a slot, taking references to files.
 *   the work item may sleep. Empties the slots into the CPU's buffer, with the
 *                 files' paths, and drops the references.
 *   read()        empties the buffers.
 *
 * So a collector that has stopped reading pins no file and no address space.
 */
#ifndef OPARCHIVE_INTERNAL_H
#define OPARCHIVE_INTERNAL_H

#include <linux/atomic.h>
#include <linux/hrtimer.h>
#include <linux/kfifo.h>
#include <linux/mutex.h>
#include <linux/prandom.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "oparchive_sampler.h"

/* A power of two. */
#define OPA_SLOTS 128

struct opa_held_mapping {
	unsigned long start;
	unsigned long end;
	unsigned long page_offset;
	struct file *file; /* a reference, or NULL */
	char name[16]; /* without a file, such as "[vdso]" */
};

struct opa_slot {
	struct oparchive_sample sample;
	struct mm_struct *mm; /* a user's reference, while the mappings are still to find */
	struct file *program; /* a reference, or NULL */
	unsigned int mapping_count;
	struct opa_held_mapping mappings[OPARCHIVE_MAX_MAPPINGS];
	unsigned long frames[OPARCHIVE_MAX_FRAMES];
};

/* Made when a CPU first comes online in a session, and kept until the session ends. */
struct opa_cpu {
	struct opa_session *session;
	struct hrtimer timer;
	struct rnd_state random; /* the timer's */
	struct work_struct work;

	/* The timer alone writes the head, and the work item the tail. */
	unsigned int head;
	unsigned int tail;
	struct opa_slot slots[OPA_SLOTS];
	u8 encoded[OPARCHIVE_MAX_SAMPLE_SIZE] __aligned(8); /* the work item's */

	spinlock_t buffer_lock; /* never taken by the timer */
	struct kfifo buffer;
	u8 buffer_memory[];
};

enum opa_state {
	OPA_NEW,
	OPA_RUNNING,
	OPA_STOPPED,
};

struct opa_session {
	/* Constant from before the first timer starts. */
	struct oparchive_request request;
	u64 start_time;
	struct pid_namespace *pid_ns;
	struct pid *target; /* NULL for every task */
	struct pid *adopter; /* NULL without OPARCHIVE_ADOPTED */

	struct hlist_node hotplug;
	wait_queue_head_t readers;
	atomic64_t dropped;
	atomic64_t missed;

	/* Neither the timers, the work items nor the hotplug callbacks take this. */
	struct mutex lock;
	enum opa_state state;
	unsigned int next_cpu; /* to read from, so that none is starved */
	u8 bounce[OPARCHIVE_MAX_SAMPLE_SIZE];

	struct opa_cpu *cpus[]; /* by number; see opa_cpu_of() */
};

static inline struct opa_cpu *opa_cpu_of(struct opa_session *session, unsigned int number)
{
	/* Pairs with the release in opa_cpu_online(). */
	return smp_load_acquire(&session->cpus[number]);
}

/* session.c */
int opa_sessions_init(void);
void opa_sessions_exit(void);
struct opa_session *opa_session_create(void);
void opa_session_destroy(struct opa_session *session);
int opa_session_start(struct opa_session *session, const struct oparchive_request *request);
int opa_session_stop(struct opa_session *session);
void opa_queue_work(struct opa_cpu *cpu);

/* timer.c */
enum hrtimer_restart opa_tick(struct hrtimer *timer);

/* kernel_stack.c and user_stack.c: from the interrupted address outwards. They give the count. */
unsigned int opa_kernel_frames(struct pt_regs *regs, unsigned long *frames, unsigned int room);
unsigned int opa_user_frames(struct pt_regs *regs, bool has_mmap_lock, unsigned long *frames,
			     unsigned int room);

/* mappings.c */
void opa_mappings_hold_program(struct opa_slot *slot);
void opa_mappings_find(struct opa_slot *slot, struct mm_struct *mm);
void opa_mappings_find_late(struct opa_slot *slot);
int opa_mappings_encode(const struct opa_slot *slot, void *to, size_t room);
void opa_mappings_release(struct opa_slot *slot);

/* buffer.c */
void opa_empty_slots(struct work_struct *work);
bool opa_buffer_is_filling(struct opa_cpu *cpu);
ssize_t opa_buffers_read(struct opa_session *session, char __user *to, size_t room);

#endif
