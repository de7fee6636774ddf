/*
 * Spends its time in seven known ways. Prints for each, and then for its whole life, the name and
 * the microseconds in all, on a CPU and on run queues, as the kernel counts them. Its id comes
 * last.
 */
#include "tests/programs/burn.h"
#include "tests/programs/stopwatch.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int requests[2], answers[2];
static volatile int has_rival;

static void tell(int fd, char byte)
{
	if (write(fd, &byte, 1) != 1)
		abort();
}

static char hear(int fd)
{
	char byte;
	if (read(fd, &byte, 1) != 1)
		abort();
	return byte;
}

static void *partner(void *unused)
{
	pthread_setname_np(pthread_self(), "partner");
	for (;;) {
		char request = hear(requests[0]);
		if (request == 'p')
			usleep(5000);
		if (request == 'l')
			pthread_mutex_lock(&lock);
		tell(answers[1], request);
		if (request == 'l') {
			usleep(30000);
			pthread_mutex_unlock(&lock);
		}
		while (has_rival)
			;
	}
	return unused;
}

static NOINLINE void computing(void)
{
	burn(5);
}

static NOINLINE void short_sleeps(void)
{
	usleep(300);
}

static NOINLINE void long_sleep(void)
{
	usleep(300000);
}

static NOINLINE void locking(void)
{
	tell(requests[1], 'l');
	hear(answers[0]);
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

static NOINLINE void piping(void)
{
	tell(requests[1], 'p');
	hear(answers[0]);
}

static NOINLINE void syncing(void)
{
	int fd = open("synced", O_WRONLY | O_CREAT | O_APPEND, 0600);
	tell(fd, 's');
	fsync(fd);
	close(fd);
}

static NOINLINE void competing(void)
{
	burn(5);
}

struct times {
	long all, ran, queued;
};

static struct times times_so_far(void)
{
	struct rusage usage;
	// This brings the kernel's sum up to date.
	thread_milliseconds();
	getrusage(RUSAGE_THREAD, &usage);
	long ran = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
		   usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
	return (struct times){ microseconds(), ran, queued_microseconds() };
}

static void print_since(const char *name, struct times start)
{
	struct times now = times_so_far();
	printf("%s %ld %ld %ld\n", name, now.all - start.all, now.ran - start.ran,
	       now.queued - start.queued);
}

static NOINLINE void repeat(const char *name, void (*action)(void), long milliseconds)
{
	struct times start = times_so_far();
	do
		action();
	while (microseconds() - start.all < milliseconds * 1000);
	print_since(name, start);
}

int main(int argc, char **argv)
{
	struct times start = times_so_far();
	long each = argc > 1 ? strtol(argv[1], NULL, 10) : 300;
	pthread_t thread;
	if (pipe(requests) || pipe(answers) || pthread_create(&thread, NULL, partner, NULL))
		abort();
	repeat("computing", computing, each);
	repeat("short_sleeps", short_sleeps, each);
	repeat("long_sleep", long_sleep, each);
	repeat("locking", locking, each);
	repeat("piping", piping, each);
	repeat("syncing", syncing, each);

	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET((size_t)sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	pthread_setaffinity_np(thread, sizeof(one), &one);
	has_rival = 1;
	tell(requests[1], 'r');
	repeat("competing", competing, each);
	has_rival = 0;
	print_since("life", start);
	printf("id %d\n", getpid());
	return 0;
}
