// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Starting and stopping a session's timers, on request and as CPUs come and go. */
#include <linux/cpuhotplug.h>
#include <linux/log2.h>
#include <linux/pid.h>
#include <linux/pid_namespace.h>
#include <linux/sched/rt.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/version.h>
#include <linux/vmalloc.h>

#include "internal.h"

#define OPA_MODE_FLAGS (OPARCHIVE_KERNEL_CODE | OPARCHIVE_USER_CODE)
#define OPA_PID_FLAGS (OPARCHIVE_FROM_EXEC | OPARCHIVE_ADOPTED | OPARCHIVE_PRESENT_CHILDREN)
#define OPA_ALL_FLAGS (OPA_MODE_FLAGS | OPA_PID_FLAGS | OPARCHIVE_STACKS | OPARCHIVE_LISTED_CPUS)

/* A workqueue for each CPU was the default, and must now be asked for. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define OPA_WORKQUEUE_FLAGS WQ_HIGHPRI
#else
#define OPA_WORKQUEUE_FLAGS (WQ_HIGHPRI | WQ_PERCPU)
#endif

static enum cpuhp_state opa_hotplug_state __ro_after_init;
static struct workqueue_struct *opa_workqueue __ro_after_init;

/*
 * On this CPU the work comes before the sampled task can change its mappings.
 * A real-time task would starve it there, so then it goes to another.
 */
void opa_queue_work(struct opa_cpu *cpu)
{
	unsigned int here = raw_smp_processor_id();
	unsigned int number = rt_task(current) ? cpumask_any_but(cpu_online_mask, here) : here;

	queue_work_on(number < nr_cpu_ids ? number : here, opa_workqueue, &cpu->work);
}

static bool opa_wants_cpu(const struct oparchive_request *request, unsigned int number)
{
	if (!(request->flags & OPARCHIVE_LISTED_CPUS))
		return true;
	return number < OPARCHIVE_MAX_CPUS && request->cpus[number / 8] & BIT(number % 8);
}

static struct opa_cpu *opa_cpu_create(struct opa_session *session)
{
	u32 size = session->request.buffer_size;
	struct opa_cpu *cpu = vzalloc(struct_size(cpu, buffer_memory, size));

	if (!cpu)
		return NULL;
	if (kfifo_init(&cpu->buffer, cpu->buffer_memory, size)) {
		vfree(cpu);
		return NULL;
	}
	cpu->session = session;
	prandom_seed_state(&cpu->random, ktime_get_ns());
	spin_lock_init(&cpu->buffer_lock);
	INIT_WORK(&cpu->work, opa_empty_slots);
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
	hrtimer_init(&cpu->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	cpu->timer.function = opa_tick;
#else
	hrtimer_setup(&cpu->timer, opa_tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
#endif
	return cpu;
}

/* Both hotplug callbacks run on the CPU that they are about. */
static int opa_cpu_online(unsigned int number, struct hlist_node *node)
{
	struct opa_session *session = hlist_entry(node, struct opa_session, hotplug);
	struct opa_cpu *cpu = opa_cpu_of(session, number);

	if (!opa_wants_cpu(&session->request, number))
		return 0;
	if (!cpu) {
		cpu = opa_cpu_create(session);
		if (!cpu)
			return -ENOMEM;
		/* A reader may be looking. Pairs with the acquire in opa_cpu_of(). */
		smp_store_release(&session->cpus[number], cpu);
	}
	hrtimer_start(&cpu->timer, ns_to_ktime(session->request.period),
		      HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static int opa_cpu_offline(unsigned int number, struct hlist_node *node)
{
	struct opa_cpu *cpu = opa_cpu_of(hlist_entry(node, struct opa_session, hotplug), number);

	if (!cpu)
		return 0;
	hrtimer_cancel(&cpu->timer);
	/* Not waited for here: it may need an mmap lock whose holder waits for hotplug. */
	opa_queue_work(cpu);
	return 0;
}

/* With the timers stopped, this leaves every slot empty. */
static void opa_flush_cpus(struct opa_session *session)
{
	unsigned int number;

	for_each_possible_cpu(number)
		if (session->cpus[number])
			flush_work(&session->cpus[number]->work);
}

static void opa_session_clear(struct opa_session *session)
{
	unsigned int number;

	opa_flush_cpus(session);
	for_each_possible_cpu(number) {
		vfree(session->cpus[number]);
		session->cpus[number] = NULL;
	}
	if (session->pid_ns)
		put_pid_ns(session->pid_ns);
	put_pid(session->target);
	put_pid(session->adopter);
	session->pid_ns = NULL;
	session->target = NULL;
	session->adopter = NULL;
}

static int opa_check_cpus(const struct oparchive_request *request)
{
	unsigned int number;

	if (!(request->flags & OPARCHIVE_LISTED_CPUS))
		return memchr_inv(request->cpus, 0, sizeof(request->cpus)) ? -EINVAL : 0;
	for (number = 0; number < OPARCHIVE_MAX_CPUS; number++)
		if (opa_wants_cpu(request, number) &&
		    (number >= nr_cpu_ids || !cpu_possible(number)))
			return -EINVAL;
	return memchr_inv(request->cpus, 0, sizeof(request->cpus)) ? 0 : -EINVAL;
}

static int opa_check_request(const struct oparchive_request *request)
{
	if (request->version != OPARCHIVE_VERSION)
		return -EPROTO;
	if (request->flags & ~OPA_ALL_FLAGS || !(request->flags & OPA_MODE_FLAGS))
		return -EINVAL;
	if (request->pid > INT_MAX || (!request->pid && request->flags & OPA_PID_FLAGS))
		return -EINVAL;
	if (request->period < OPARCHIVE_MIN_PERIOD || request->period < hrtimer_resolution ||
	    request->period > OPARCHIVE_MAX_PERIOD)
		return -EINVAL;
	if (!is_power_of_2(request->buffer_size) ||
	    request->buffer_size < OPARCHIVE_MAX_SAMPLE_SIZE ||
	    request->buffer_size > OPARCHIVE_MAX_BUFFER_SIZE)
		return -EINVAL;
	return opa_check_cpus(request);
}

static int opa_session_begin(struct opa_session *session, const struct oparchive_request *request)
{
	session->request = *request;
	session->start_time = ktime_get_ns();
	session->pid_ns = get_pid_ns(task_active_pid_ns(current));
	if (request->flags & OPARCHIVE_ADOPTED)
		session->adopter = get_pid(task_tgid(current));
	if (request->pid) {
		session->target = find_get_pid(request->pid);
		if (!session->target || !pid_has_task(session->target, PIDTYPE_TGID))
			return -ESRCH;
	}
	return cpuhp_state_add_instance(opa_hotplug_state, &session->hotplug);
}

int opa_session_start(struct opa_session *session, const struct oparchive_request *request)
{
	int err = opa_check_request(request);

	if (err)
		return err;
	mutex_lock(&session->lock);
	if (session->state != OPA_NEW) {
		err = -EBUSY;
		goto unlock;
	}
	err = opa_session_begin(session, request);
	if (err)
		opa_session_clear(session);
	else
		session->state = OPA_RUNNING;
unlock:
	mutex_unlock(&session->lock);
	return err;
}

int opa_session_stop(struct opa_session *session)
{
	int err = -EINVAL;

	mutex_lock(&session->lock);
	if (session->state == OPA_RUNNING) {
		err = cpuhp_state_remove_instance(opa_hotplug_state, &session->hotplug);
		opa_flush_cpus(session);
		session->state = OPA_STOPPED;
	}
	mutex_unlock(&session->lock);
	return err;
}

struct opa_session *opa_session_create(void)
{
	struct opa_session *session = kvzalloc(struct_size(session, cpus, nr_cpu_ids), GFP_KERNEL);

	if (!session)
		return NULL;
	mutex_init(&session->lock);
	init_waitqueue_head(&session->readers);
	return session;
}

void opa_session_destroy(struct opa_session *session)
{
	opa_session_stop(session);
	opa_session_clear(session);
	mutex_destroy(&session->lock);
	kvfree(session);
}

int __init opa_sessions_init(void)
{
	int state;

	opa_workqueue = alloc_workqueue(OPARCHIVE_NAME, OPA_WORKQUEUE_FLAGS, 0);
	if (!opa_workqueue)
		return -ENOMEM;
	state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, OPARCHIVE_NAME ":online",
					opa_cpu_online, opa_cpu_offline);
	if (state < 0) {
		destroy_workqueue(opa_workqueue);
		return state;
	}
	opa_hotplug_state = state;
	return 0;
}

void opa_sessions_exit(void)
{
	cpuhp_remove_multi_state(opa_hotplug_state);
	destroy_workqueue(opa_workqueue);
}
