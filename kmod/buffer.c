// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Each CPU's buffer of encoded samples, which its work item fills and read() empties. */
#include <linux/cpumask.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#include "internal.h"

/* Writes every byte up to the size that it gives, or fails for lack of room. */
static int opa_encode(const struct opa_slot *slot, void *to)
{
	unsigned int i, count = slot->sample.kernel_frames + slot->sample.user_frames;
	struct oparchive_sample *sample = to;
	u64 *frames = to + sizeof(*sample);
	size_t used = sizeof(*sample) + count * sizeof(*frames);
	int size = opa_mappings_encode(slot, to + used, OPARCHIVE_MAX_SAMPLE_SIZE - used);

	if (size < 0)
		return size;
	*sample = slot->sample;
	sample->size = used + size;
	sample->mappings = !!slot->program + slot->mapping_count;
	for (i = 0; i < count; i++)
		frames[i] = slot->frames[i];
	return sample->size;
}

static bool opa_buffer_put(struct opa_cpu *cpu, unsigned int size)
{
	bool fits;

	spin_lock(&cpu->buffer_lock);
	fits = kfifo_avail(&cpu->buffer) >= size;
	if (fits)
		kfifo_in(&cpu->buffer, cpu->encoded, size);
	spin_unlock(&cpu->buffer_lock);
	return fits;
}

bool opa_buffer_is_filling(struct opa_cpu *cpu)
{
	bool is_filling;

	spin_lock(&cpu->buffer_lock);
	is_filling = kfifo_len(&cpu->buffer) >= kfifo_size(&cpu->buffer) / 4;
	spin_unlock(&cpu->buffer_lock);
	return is_filling;
}

/* A work item never runs beside itself, so the slots have one consumer. */
void opa_empty_slots(struct work_struct *work)
{
	struct opa_cpu *cpu = container_of(work, struct opa_cpu, work);
	/* Pairs with the release in opa_take_sample(). */
	unsigned int head = smp_load_acquire(&cpu->head);

	while (cpu->tail != head) {
		struct opa_slot *slot = &cpu->slots[cpu->tail % OPA_SLOTS];
		int size;

		opa_mappings_find_late(slot);
		size = opa_encode(slot, cpu->encoded);
		if (size < 0 || !opa_buffer_put(cpu, size))
			atomic64_inc(&cpu->session->dropped);
		opa_mappings_release(slot);
		/* Pairs with the acquire in opa_take_sample(). */
		smp_store_release(&cpu->tail, cpu->tail + 1);
	}
	if (opa_buffer_is_filling(cpu))
		wake_up_interruptible(&cpu->session->readers);
}

/* Copies the oldest sample and gives its size, or 0. It stays in the buffer. */
static unsigned int opa_buffer_peek(struct opa_cpu *cpu, void *to)
{
	u32 size = 0;

	spin_lock(&cpu->buffer_lock);
	if (kfifo_out_peek(&cpu->buffer, &size, sizeof(size)))
		size = kfifo_out_peek(&cpu->buffer, to, size);
	spin_unlock(&cpu->buffer_lock);
	return size;
}

/* A sample leaves the buffer only once the reader has it, so a fault loses nothing. */
static int opa_buffer_read(struct opa_cpu *cpu, char __user *to, size_t room, size_t *done)
{
	u8 *bounce = cpu->session->bounce;
	unsigned int size;

	while ((size = opa_buffer_peek(cpu, bounce))) {
		if (size > room - *done)
			return -ENOSPC;
		if (copy_to_user(to + *done, bounce, size))
			return -EFAULT;
		*done += kfifo_out_spinlocked_noirqsave(&cpu->buffer, bounce, size,
							&cpu->buffer_lock);
		cond_resched();
	}
	return 0;
}

/* Needs the session's lock. */
ssize_t opa_buffers_read(struct opa_session *session, char __user *to, size_t room)
{
	size_t done = 0;
	unsigned int i;
	int err = 0;

	for (i = 0; i < nr_cpu_ids && !err; i++) {
		struct opa_cpu *cpu = opa_cpu_of(session, session->next_cpu);

		session->next_cpu = (session->next_cpu + 1) % nr_cpu_ids;
		if (cpu)
			err = opa_buffer_read(cpu, to, room, &done);
	}
	return done ? (ssize_t)done : err;
}
