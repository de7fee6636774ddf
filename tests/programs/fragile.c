/* Programs that a careless tracer would change, or measure wrongly. Usage: fragile SCENARIO [N...]
 */
#include "burn.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	BLOCK_SIZE = 2 << 20
};

static char block[BLOCK_SIZE];

/** Prints how many long reads and writes were cut short, or moved the wrong bytes. */
static int transfer(long rounds, bool with_signals)
{
	int ends[2], zeros = open("/dev/zero", O_RDONLY), faults = 0, status;
	pid_t parent = getpid();
	if (pipe(ends) != 0)
		return 1;
	if (fork() == 0) {
		close(ends[1]);
		long at = 0;
		for (ssize_t size; (size = read(ends[0], block, 50000)) > 0;) {
			for (ssize_t i = 0; i < size; i++, at++)
				faults |= block[i] != (char)(at % BLOCK_SIZE % 251);
			if (with_signals)
				kill(parent, at % 3 ? SIGWINCH : SIGCHLD);
		}
		_exit(faults || at != rounds * BLOCK_SIZE);
	}
	static char numbers[BLOCK_SIZE];
	for (long i = 0; i < BLOCK_SIZE; i++)
		numbers[i] = (char)(i % 251);
	for (long round = 0; round < rounds; round++) {
		faults += write(ends[1], numbers, BLOCK_SIZE) != BLOCK_SIZE;
		for (int i = 0; i < 20; i++)
			faults += read(zeros, block, BLOCK_SIZE) != BLOCK_SIZE;
	}
	close(ends[1]);
	wait(&status);
	printf("%d\n", faults + (status != 0));
	return 0;
}

static double thread_seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static NOINLINE void compute(long steps)
{
	for (long i = 0; i < steps; i++)
		__asm__ volatile("");
}

/** Computes in short bursts between shorter sleeps, and prints the bursts' share of its time. */
static int doze(double seconds, long steps)
{
	double computing = 0, now = 0;
	while (now < seconds) {
		usleep(100);
		double before = thread_seconds();
		compute(steps);
		now = thread_seconds();
		computing += now - before;
	}
	printf("%.1f\n", 100 * computing / now);
	return 0;
}

static NOINLINE void *behind_mask(void *unused)
{
	burn(200);
	return NULL;
}

/** Works with every signal blocked, and prints how many are then pending. */
static int block_signals(void)
{
	sigset_t signals;
	sigfillset(&signals);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	pthread_t thread;
	pthread_create(&thread, NULL, behind_mask, NULL);
	// The C library passes this to every thread by the sampler's own signal.
	int faults = setgid(getgid()) != 0;
	behind_mask(NULL);
	pthread_join(thread, NULL);
	printf("%d\n", faults + (sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) > 0));
	return 0;
}

static NOINLINE void *brief_thread(void *unused)
{
	burn(1);
	return NULL;
}

/** Runs threads one after another, and prints how many timers the process is left with. */
static int churn(long count)
{
	pthread_t thread;
	for (long i = 0; i < count; i++)
		if (pthread_create(&thread, NULL, brief_thread, NULL) || pthread_join(thread, NULL))
			return 1;
	FILE *timers = fopen("/proc/self/timers", "r");
	int left = 0;
	for (char line[100]; timers && fgets(line, sizeof(line), timers);)
		left += strncmp(line, "ID:", 3) == 0;
	printf("%d\n", left);
	return timers ? fclose(timers) : 0;
}

/** Has a thread work in a sandbox that kills for making a timer. */
static int sandbox(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_timer_create, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };
	pthread_t thread;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) ||
	    pthread_create(&thread, NULL, behind_mask, NULL))
		return 1;
	behind_mask(NULL);
	return pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	if (strcmp(argv[1], "transfer") == 0 || strcmp(argv[1], "signalled") == 0)
		return transfer(number, argv[1][0] == 's');
	if (strcmp(argv[1], "doze") == 0)
		return doze(strtod(argv[2], NULL), strtol(argv[3], NULL, 10));
	if (strcmp(argv[1], "threads") == 0)
		return churn(number);
	return strcmp(argv[1], "masked") == 0 ? block_signals() : sandbox();
}
