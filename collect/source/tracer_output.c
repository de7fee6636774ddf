#include "collect/source/tracer_output.h"

#include "collect/source/record_pipe.h"
#include "collect/source/running.h"
#include "common/hash.h"
#include "common/input.h"
#include "common/output.h"
#include "track/clock.h"
#include "track/this_machine.h"

#include <sys/param.h>
#include <sys/socket.h>

enum {
	MAX_BACKLOG = 12 << 20,
	PROCESSOR_FIELD = 36,
	/** How many standard deviations a shortfall must be, not to pass for the luck of the ticks.
	 */
	SIGNIFICANCE = 3,
	/** What the ticks have missed of a thread is spread over about this many of its samples. */
	SPREAD = 4,
	MOST_MISSED_PERIODS = 20,
};

void tracer_output_deinit(struct tracer_output *output)
{
	free(output->backlog.items);
	free(output->text.items);
	free(output->stack.items);
}

static struct opa_error *add_record(void *context, const struct record *record, size_t event)
{
	struct record stamped = *record;
	stamped.time = (uint64_t)clock_now(CLOCK_MONOTONIC);
	return record_pack(&stamped, &((struct tracer_output *)context)->backlog);
}

static struct opa_error *add_name(struct tracer_output *output, struct reported_thread *thread,
				  struct opa_bytes name, bool by_exec)
{
	struct record record = { .kind = RECORD_NAME, .pid = thread->pid, .tid = thread->tid };
	record.name.text = name;
	record.name.by_exec = by_exec;
	uint32_t before = thread->name_checksum;
	thread->name_checksum = hash_checksum(name);
	return by_exec || before != thread->name_checksum ? add_record(output, &record, 0) : NULL;
}

/** Nothing reports a new mapping, so the list is compared with what it was. */
static struct opa_error *add_changed_maps(struct tracer_output *output,
					  const struct reported_thread *thread,
					  struct reported_thread *main)
{
	TRY(running_read_code_maps(thread->tid, &output->text));
	uint32_t before = main->maps_checksum;
	main->maps_checksum = hash_checksum(bytes_in(&output->text));
	return before == main->maps_checksum
		       ? NULL
		       : running_announce_maps(thread->pid, thread->tid, bytes_in(&output->text),
					       (struct record_sink){ add_record, output });
}

struct opa_error *tracer_output_program(struct tracer_output *output, struct reported_thread *main)
{
	TRY(running_read(main->tid, "comm", &output->text));
	struct cursor name = cursor_over(bytes_in(&output->text), false);
	TRY(add_name(output, main, cursor_until(&name, '\n'), true));
	main->maps_checksum = 0;
	return add_changed_maps(output, main, main);
}

static struct opa_error *copy_stack(struct tracer_output *output, uint32_t tid, uint64_t address)
{
	AUTO_CLOSE int memory = open_process_memory(tid);
	TRY(vector_reserve(&output->stack, (size_t)output->sampling->stack_size));
	ssize_t size =
		pread(memory, output->stack.items, output->sampling->stack_size, (off_t)address);
	output->stack.count = size > 0 ? (size_t)size : 0;
	return NULL;
}

struct opa_error *tracer_read_time(struct tracer_output *output, uint32_t tid,
				   struct scheduled_time *ret)
{
	TRY(running_read(tid, "schedstat", &output->text));
	struct cursor fields = cursor_over(bytes_in(&output->text), false);
	uint64_t running = 0, waiting = 0;
	parse_number(cursor_field(&fields), 10, &running);
	parse_number(cursor_field(&fields), 10, &waiting);
	*ret = (struct scheduled_time){ (int64_t)running, (int64_t)waiting };
	return NULL;
}

struct opa_error *tracer_read_place(struct tracer_output *output, uint32_t tid,
				    uint32_t *cpu_plus_1, struct opa_bytes *name)
{
	TRY(running_read(tid, "stat", &output->text));
	struct opa_bytes field = running_stat_field(bytes_in(&output->text), PROCESSOR_FIELD, name);
	uint64_t cpu;
	*cpu_plus_1 = parse_number(field, 10, &cpu) ? (uint32_t)cpu + 1 : 0;
	return NULL;
}

static struct opa_error *add_unsampled(struct tracer_output *output,
				       const struct reported_thread *thread, int64_t time)
{
	struct record record = { .kind = RECORD_UNSAMPLED, .pid = thread->pid, .tid = thread->tid };
	record.sample.period = (uint64_t)output->period;
	output->unsampled += time;
	if (output->unsampled < output->period)
		return NULL;
	struct opa_bytes name;
	TRY(tracer_read_place(output, thread->tid, &record.cpu_plus_1, &name));
	for (; output->unsampled >= output->period; output->unsampled -= output->period)
		TRY(add_record(output, &record, 0));
	return NULL;
}

/**
 * Ticks hit a thread that runs in short bursts by chance, so its weights are steered towards the
 * time that it was charged. After a long time with no tick, it may have been anywhere: that is
 * unsampled.
 */
static struct opa_error *weigh(struct tracer_output *output, struct reported_thread *thread,
			       uint64_t periods, int64_t *ret)
{
	struct scheduled_time time;
	TRY(tracer_read_time(output, thread->tid, &time));
	int64_t weight = (int64_t)periods * output->period;
	int64_t missed = time.running ? time.running - thread->accounted - weight : 0;
	int64_t unexplained = MAX(missed - MOST_MISSED_PERIODS * output->period, 0);
	// Less than a period is only where the timer happens to stand.
	if (llabs(missed) > output->period)
		weight += MAX((missed - unexplained) / SPREAD, -output->period * 3 / 4);
	thread->accounted += weight + unexplained;
	*ret = weight;
	return add_unsampled(output, thread, unexplained);
}

struct opa_error *tracer_output_sample(struct tracer_output *output, struct reported_thread *thread,
				       struct reported_thread *main,
				       const struct tracee_state *state, uint64_t periods)
{
	int64_t weight;
	TRY(weigh(output, thread, periods, &weight));
	if (output->backlog.count > MAX_BACKLOG) {
		output->lost += periods;
		return NULL;
	}
	struct opa_bytes name;
	uint32_t cpu_plus_1;
	TRY(tracer_read_place(output, thread->tid, &cpu_plus_1, &name));
	TRY(add_name(output, thread, name, false));
	TRY(add_changed_maps(output, thread, main));

	struct tracee_registers registers = tracee_registers_in(state);
	if (output->sampling->stack_method)
		TRY(copy_stack(output, thread->tid, registers.stack_pointer));
	struct record record = {
		.kind = RECORD_SAMPLE,
		.mode = MODE_USER,
		.pid = thread->pid,
		.tid = thread->tid,
		.cpu_plus_1 = cpu_plus_1,
		.sample = { .address = registers.program_counter, .period = (uint64_t)weight },
	};
	record.sample.user = (struct user_state){
		.word_bits = registers.word_bits,
		.register_mask = registers.mask,
		.registers =
			cursor_over(bytes_at(registers.values, registers.count * sizeof(uint64_t)),
				    HOST_IS_BIG_ENDIAN),
		.stack = cursor_over(bytes_in(&output->stack), HOST_IS_BIG_ENDIAN),
	};
	return add_record(output, &record, 0);
}

/** Ticks hit threads by chance, so the variance of their time is that time by the period. */
static bool shortfall_is_real(const struct tracer_output *output)
{
	double shortfall = (double)output->shortfall;
	double variance = (double)output->charged * (double)output->period;
	return shortfall > 0 && shortfall * shortfall > SIGNIFICANCE * SIGNIFICANCE * variance;
}

struct opa_error *tracer_output_close(struct tracer_output *output,
				      const struct reported_thread *thread, bool had_timer)
{
	struct scheduled_time time;
	TRY(tracer_read_time(output, thread->tid, &time));
	int64_t missed = time.running ? time.running - thread->accounted : 0;
	if (!had_timer)
		return add_unsampled(output, thread, missed);
	output->charged += time.running;
	output->shortfall += missed;
	if (!shortfall_is_real(output))
		return NULL;
	missed = output->shortfall;
	output->shortfall = output->charged = 0;
	return add_unsampled(output, thread, missed);
}

void tracer_output_send(struct tracer_output *output)
{
	char_vector *backlog = &output->backlog;
	ssize_t sent = backlog->count ? send(output->socket, backlog->items, backlog->count,
					     MSG_DONTWAIT | MSG_NOSIGNAL)
				      : 0;
	if (sent > 0) {
		backlog->count -= (size_t)sent;
		memmove(backlog->items, backlog->items + sent, backlog->count);
	}
}

struct opa_error *tracer_output_finish(struct tracer_output *output)
{
	struct record loss = { .kind = RECORD_LOSS, .loss = { OPA_LOSS_SAMPLES, output->lost } };
	TRY(add_record(output, &loss, 0));
	return write_fully(output->socket, "operf", bytes_in(&output->backlog));
}
