#include "collect/waits/probe.h"

#include "track/clock.h"
#include "track/task_files.h"

#include <fcntl.h>
#include <sys/uio.h>

enum {
	LINE_SIZE = 256
};

/** With one read(), since a wait may be short. Gives nothing if it fails. */
static struct opa_bytes read_once(uint32_t tid, const char *name, char *buffer, size_t size)
{
	AUTO_CLOSE int fd = open(proc_path(tid, name).text, O_RDONLY | O_CLOEXEC);
	ssize_t count = fd < 0 ? 0 : read(fd, buffer, size);
	return bytes_at(buffer, count > 0 ? (size_t)count : 0);
}

/** Opening takes longer than many a wait, so the file stays open for the thread's next probe. */
static struct opa_bytes read_registers(struct probe *probe, uint32_t tid, char line[LINE_SIZE])
{
	struct probed_file *file = &probe->files[tid % PROBE_OPEN_FILES];
	ssize_t count = file->tid == tid ? pread(file->fd, line, LINE_SIZE, 0) : -1;
	if (count < 0) {
		if (file->tid)
			close(file->fd);
		file->fd = open(proc_path(tid, "syscall").text, O_RDONLY | O_CLOEXEC);
		file->tid = file->fd < 0 ? 0 : tid;
		count = file->tid ? pread(file->fd, line, LINE_SIZE, 0) : -1;
	}
	return bytes_at(line, count > 0 ? (size_t)count : 0);
}

void probe_deinit(struct probe *probe)
{
	for (size_t i = 0; i < PROBE_OPEN_FILES; i++)
		if (probe->files[i].tid)
			close(probe->files[i].fd);
}

struct awake_time probe_sums(uint32_t tid)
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

bool probe_user_stack(struct probe *probe, uint32_t tid, struct observation *ret)
{
	char line[LINE_SIZE];
	*ret = (struct observation){ OBSERVED_STACK,
				     .read_at = (uint64_t)clock_now(CLOCK_MONOTONIC) };
	errno = 0;
	struct opa_bytes registers = read_registers(probe, tid, line);
	if (!registers.size && (errno == EACCES || errno == EPERM)) {
		ret->kind = OBSERVED_REFUSAL;
		return true;
	}
	if (!parse_registers(registers, ret))
		return false;
	if (probe->copies_stack && ret->stack_pointer)
		ret->user_stack = copy_stack(probe, tid, ret->stack_pointer);
	return true;
}

struct opa_bytes probe_kernel_stack(struct probe *probe, uint32_t tid)
{
	return read_once(tid, "stack", probe->kernel_stack, sizeof(probe->kernel_stack));
}
