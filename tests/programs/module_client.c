/* Uses the module's device, well and badly. Prints what goes wrong, and then a count of checks. */
#include "burn.h"
#include "kmod/oparchive_sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int checks, failures;
static __u64 room[OPARCHIVE_MAX_SAMPLE_SIZE / sizeof(__u64)];

static void check(int holds, const char *what)
{
	checks++;
	failures += !holds;
	if (!holds)
		printf("not so: %s (errno %d)\n", what, errno);
}

#define CHECK(condition) check(condition, #condition)
#define FAILS(errnum, call) check((call) == -1 && errno == (errnum), #errnum " from " #call)

/** Starts a sound request, but for a change to r. */
#define START(fd, change)                                                                          \
	({                                                                                         \
		struct oparchive_request r = {                                                     \
			.version = OPARCHIVE_VERSION,                                              \
			.flags = OPARCHIVE_USER_CODE | OPARCHIVE_KERNEL_CODE,                      \
			.period = 1000000,                                                         \
			.pid = (__u32)getpid(),                                                    \
			.buffer_size = OPARCHIVE_MAX_SAMPLE_SIZE,                                  \
		};                                                                                 \
		change;                                                                            \
		ioctl(fd, OPARCHIVE_IOC_START, &r);                                                \
	})

static void send_bad_requests(int fd)
{
	FAILS(EPROTO, START(fd, r.version++));
	FAILS(EINVAL, START(fd, r.flags = 0));
	FAILS(EINVAL, START(fd, r.flags |= 1U << 31));
	FAILS(EINVAL, START(fd, r.period = OPARCHIVE_MIN_PERIOD - 1));
	FAILS(EINVAL, START(fd, r.period = ~0ULL));
	FAILS(EINVAL, START(fd, r.buffer_size = 0));
	FAILS(EINVAL, START(fd, r.buffer_size /= 2));
	FAILS(EINVAL, START(fd, r.buffer_size *= 3));
	FAILS(EINVAL, START(fd, r.buffer_size = 2 * OPARCHIVE_MAX_BUFFER_SIZE));
	FAILS(EINVAL, START(fd, r.pid = ~0U));
	FAILS(EINVAL, START(fd, (r.pid = 0, r.flags |= OPARCHIVE_FROM_EXEC)));
	FAILS(ESRCH, START(fd, r.pid = 1 << 30));
	FAILS(EINVAL, START(fd, r.cpus[0] = 1));
	FAILS(EINVAL, START(fd, r.flags |= OPARCHIVE_LISTED_CPUS));
	FAILS(EINVAL, START(fd, (r.flags |= OPARCHIVE_LISTED_CPUS, r.cpus[127] = 1)));
	FAILS(EFAULT, ioctl(fd, OPARCHIVE_IOC_START, NULL));
	FAILS(EFAULT, ioctl(fd, OPARCHIVE_IOC_STATUS, NULL));
	FAILS(EFAULT, ioctl(fd, OPARCHIVE_IOC_VERSION, NULL));
	FAILS(ENOTTY, ioctl(fd, _IO(OPARCHIVE_IOC_TYPE, 0), NULL));
	FAILS(EINVAL, ioctl(fd, OPARCHIVE_IOC_STOP));
	FAILS(EINVAL, read(fd, room, sizeof(room)));
	FAILS(EINVAL, write(fd, room, 1));
	FAILS(ESPIPE, lseek(fd, 0, SEEK_SET));
}

/** Whether a sample is ours, and has zeros in every byte that says nothing. */
static int is_clean(const struct oparchive_sample *sample)
{
	static const char name[sizeof(sample->thread_name)] = "client";
	const char *next = (const char *)(sample + 1) + sizeof(__u64);
	int clean = sample->pid == (__u32)getpid() && sample->parent_pid == (__u32)getppid() &&
		    sample->kernel_frames + sample->user_frames == 1 &&
		    memcmp(sample->thread_name, name, sizeof(name)) == 0;
	for (__u32 i = 0; i < sample->mappings; i++) {
		const struct oparchive_mapping *mapping = (const void *)next;
		const char *path = (const char *)(mapping + 1);
		clean &= !mapping->reserved;
		for (size_t at = strlen(path); at < mapping->path_size; at++)
			clean &= !path[at];
		next = path + mapping->path_size;
	}
	return clean && next == (const char *)sample + sample->size;
}

static long count_clean_samples(int fd)
{
	long count = 0;
	for (ssize_t size; (size = read(fd, room, sizeof(room))) > 0;) {
		for (const char *next = (char *)room; next < (char *)room + size;) {
			const struct oparchive_sample *sample = (const void *)next;
			count += is_clean(sample);
			next += sample->size;
		}
	}
	return count;
}

static long wall_milliseconds(int fd)
{
	struct oparchive_status status = { 0 };
	ioctl(fd, OPARCHIVE_IOC_STATUS, &status);
	return (long)(status.time / 1000000);
}

static void overflow_buffer(int fd)
{
	struct pollfd wait = { fd, POLLIN, 0 };
	struct oparchive_status status;
	char *volatile nowhere = (char *)8;
	CHECK(START(fd, (void)0) == 0);
	long start = wall_milliseconds(fd);
	FAILS(EBUSY, START(fd, (void)0));
	CHECK(poll(&wait, 1, 0) == 0);
	burn(300);
	CHECK(poll(&wait, 1, 0) == 1);
	long elapsed = wall_milliseconds(fd) - start;
	CHECK(ioctl(fd, OPARCHIVE_IOC_STOP) == 0);

	burn(20);
	FAILS(EINVAL, ioctl(fd, OPARCHIVE_IOC_STOP));
	FAILS(EBUSY, START(fd, (void)0));
	FAILS(EINVAL, read(fd, room, sizeof(room) - 1));
	FAILS(EFAULT, read(fd, nowhere, sizeof(room)));
	long kept = count_clean_samples(fd);
	CHECK(ioctl(fd, OPARCHIVE_IOC_STATUS, &status) == 0);
	long all = kept + (long)(status.dropped + status.missed);
	printf("%ld kept, %llu dropped, in %ld ms\n", kept, (unsigned long long)status.dropped,
	       elapsed);
	CHECK(kept >= 50 && status.dropped >= 100);
	CHECK(all >= elapsed - 15 && all <= elapsed + 10);
}

int main(void)
{
	int fd = open("/dev/" OPARCHIVE_NAME, O_RDWR),
	    other = open("/dev/" OPARCHIVE_NAME, O_RDONLY);
	__u32 version = 0;
	CHECK(ioctl(fd, OPARCHIVE_IOC_VERSION, &version) == 0 && version == OPARCHIVE_VERSION);
	send_bad_requests(fd);
	overflow_buffer(fd);
	CHECK(setuid(1000) == 0);
	FAILS(EPERM, START(other, (void)0));
	FAILS(EPERM, open("/dev/" OPARCHIVE_NAME, O_RDONLY));
	printf("%d checks\n", checks);
	return failures != 0;
}
