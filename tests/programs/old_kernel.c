/*
 * Runs a command as under an older kernel, which refuses the system calls and the features of perf
 * events that came later. Usage: old_kernel MAJOR.MINOR[-no-stacks] COMMAND...
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define VERSION(major, minor) ((major)*100 + (minor))

struct kernel {
	long version;
	bool copies_stacks;
	int listener[2]; ///< A pipe, which brings the filter's descriptor to the thread that
			 ///< answers.
};

static int judge_event(const struct kernel *kernel, const struct seccomp_notif *call)
{
	struct perf_event_attr attr;
	struct iovec here = { &attr, sizeof(attr) };
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	struct iovec there = { (void *)(unsigned long)call->data.args[0], sizeof(attr) };
	if (process_vm_readv((pid_t)call->pid, &here, 1, &there, 1, 0) != sizeof(attr))
		return EFAULT;
	long version = kernel->version;
	if ((version < VERSION(6, 0) && attr.read_format >> 4) ||
	    (version < VERSION(5, 12) && attr.build_id) ||
	    (version < VERSION(4, 1) && (attr.use_clockid || attr.clockid)) ||
	    (version < VERSION(3, 16) && (attr.mmap2 || attr.comm_exec)) ||
	    (version < VERSION(3, 14) && call->data.args[4] & PERF_FLAG_FD_CLOEXEC))
		return EINVAL;
	if (version < VERSION(3, 12) && attr.type == PERF_TYPE_SOFTWARE &&
	    attr.config >= PERF_COUNT_SW_DUMMY)
		return ENOENT;
	return !kernel->copies_stacks && attr.sample_regs_user ? ENOSYS : 0;
}

static int judge(const struct kernel *kernel, const struct seccomp_notif *call)
{
	if (call->data.nr == SYS_perf_event_open)
		return judge_event(kernel, call);
	if (call->data.nr != SYS_openat)
		return kernel->version < VERSION(3, 14) ? ENOSYS : 0;
	bool is_nameless = (call->data.args[2] & O_TMPFILE) == O_TMPFILE;
	return kernel->version < VERSION(3, 11) && is_nameless ? EISDIR : 0;
}

static void *answer(void *context)
{
	const struct kernel *kernel = context;
	int listener;
	if (read(kernel->listener[0], &listener, sizeof(listener)) != sizeof(listener))
		return NULL;
	for (;;) {
		struct seccomp_notif call = { 0 };
		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
			continue;
		struct seccomp_notif_resp reply = { .id = call.id, .error = -judge(kernel, &call) };
		reply.flags = reply.error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE;
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
	}
}

static int install_filter(void)
{
	// sched_setattr() is the first system call that came after 3.10, in 3.14.
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, SYS_sched_setattr, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			    &program);
}

int main(int argc, char **argv)
{
	char *rest;
	long major = strtol(argv[1], &rest, 10), minor = strtol(rest + 1, &rest, 10);
	static struct kernel kernel;
	kernel = (struct kernel){ VERSION(major, minor), !*rest, { -1, -1 } };
	pthread_t thread;
	if (pipe2(kernel.listener, O_CLOEXEC) || pthread_create(&thread, NULL, answer, &kernel))
		return 99;
	int listener = install_filter(), status;
	if (listener < 0 || write(kernel.listener[1], &listener, sizeof(listener)) < 0)
		return 99;
	if (fork() == 0) {
		execvp(argv[2], argv + 2);
		_exit(99);
	}
	return wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 99;
}
