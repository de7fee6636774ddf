#include "collect/waits/probe.h"

#include "track/clock.h"
#include "track/task_files.h"

#include <fcntl.h>
#include <sys/uio.h>

enum {
	LINE_SIZE = 256
};

/** With one read(), since a wait may be short. Gives nothing, and sets errno, if it fails. */
static struct opa_bytes read_once(uint32_t tid, const char *name, char *buffer, size_t size)
{
	errno = 0;
	int fd = open(proc_path(tid, name).text, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return bytes_at(NULL, 0);
	ssize_t count = read(fd, buffer, size);
	int errnum = errno;
	close(fd);
	errno = errnum;
	return bytes_at(buffer, count > 0 ? (size_t)count : 0);
}

static struct awake_time read_sums(uint32_t tid)
{
	char line[LINE_SIZE];
	struct cursor fields = cursor_over(read_once(tid, "schedstat", line, sizeof(line)), false);
	struct awake_time sums;
	bool is_sound = parse_number(cursor_field(&fields), 10, &sums.running) &&
			parse_number(cursor_field(&fields), 10, &sums.preempted);
	return is_sound ? sums : (struct awake_time){ 0 };
}

/** The line is "running", or else ends with the stack pointer and the program counter. */
static bool parse_registers(struct opa_bytes line, struct observation *ret)
{
	struct opa_bytes before_last = { 0 }, last = { 0 };
	for (struct cursor fields = cursor_over(bytes_trim(line), false); fields.left;) {
		before_last = last;
		last = cursor_field(&fields);
	}
	return parse_number(before_last, 16, &ret->stack_pointer) &&
	       parse_number(last, 16, &ret->program_counter);
}

/** The copy ends early where the stack's mapping does. */
static struct opa_bytes copy_stack(struct probe *probe, uint32_t tid, uint64_t address)
{
	struct iovec here = { probe->user_stack, sizeof(probe->user_stack) };
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's.
	struct iovec there = { (void *)(uintptr_t)address, sizeof(probe->user_stack) };
	ssize_t count = process_vm_readv((pid_t)tid, &here, 1, &there, 1, 0);
	return bytes_at(probe->user_stack, count > 0 ? (size_t)count : 0);
}

struct observation probe_thread(struct probe *probe, uint32_t tid)
{
	struct observation seen = { .kind = OBSERVED_AWAKE };
	seen.sums_read_at = (uint64_t)clock_now(CLOCK_MONOTONIC);
	seen.sums = read_sums(tid);

	char line[LINE_SIZE];
	seen.user_read_at = (uint64_t)clock_now(CLOCK_MONOTONIC);
	struct opa_bytes registers = read_once(tid, "syscall", line, sizeof(line));
	if (!registers.size && (errno == EACCES || errno == EPERM))
		seen.kind = OBSERVED_REFUSAL;
	else if (parse_registers(registers, &seen))
		seen.kind = OBSERVED_STACK;

	if (seen.kind == OBSERVED_STACK && probe->copies_stack && seen.stack_pointer)
		seen.user_stack = copy_stack(probe, tid, seen.stack_pointer);
	return seen;
}

struct opa_bytes probe_kernel_stack(struct probe *probe, uint32_t tid)
{
	return read_once(tid, "stack", probe->kernel_stack, sizeof(probe->kernel_stack));
}
