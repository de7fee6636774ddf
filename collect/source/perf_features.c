#include "collect/source/perf_features.h"

#include "common/input.h"
#include "track/clock.h"
#include "track/record.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

enum {
	/** PERF_FORMAT_LOST, which older headers lack. */
	FORMAT_LOST = 1 << 4,
	TASK_NAME_SIZE = 16,
};

long kernel_setting(const char *name, long fallback)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	AUTO_FREE char_vector text = { 0 };
	AUTO_ERROR struct opa_error *error = read_whole_file(path, &text);
	return error ? fallback : strtol(text.items, NULL, 10);
}

bool perf_build_ids_are_harmless(const char *release)
{
	// The first release of each series that has the fix.
	static const struct {
		unsigned major, minor, patch;
	} backports[] = { { 6, 1, 193 }, { 6, 12, 113 } };
	char *rest;
	unsigned long major = strtoul(release, &rest, 10);
	unsigned long minor = *rest == '.' ? strtoul(rest + 1, &rest, 10) : 0;
	unsigned long patch = *rest == '.' ? strtoul(rest + 1, &rest, 10) : 0;
	for (size_t i = 0; i < ARRAY_SIZE(backports); i++)
		if (major == backports[i].major && minor == backports[i].minor)
			return patch >= backports[i].patch;
	if (major == 7 && minor == 3)
		return !strstr(rest, "rc");
	return major > 7 || (major == 7 && minor > 3);
}

static bool may_ask_for_build_ids(void)
{
	struct utsname system;
	return uname(&system) == 0 && perf_build_ids_are_harmless(system.release);
}

int perf_open_with_features(struct perf_event_attr *attr, int task, int cpu, unsigned long flags,
			    unsigned missing)
{
	attr->size = sizeof(*attr);
	attr->mmap2 = attr->mmap && !(missing & PERF_FEATURE_INODES);
	attr->comm_exec = attr->mmap && !(missing & PERF_FEATURE_EXEC_MARKS);
	attr->build_id =
		attr->mmap && !(missing & PERF_FEATURE_BUILD_IDS) && may_ask_for_build_ids();
	attr->use_clockid = !(missing & PERF_FEATURE_CLOCK);
	attr->clockid = missing & PERF_FEATURE_CLOCK ? 0 : CLOCK_MONOTONIC;
	attr->read_format |= missing & PERF_FEATURE_LOST_COUNT ? 0 : FORMAT_LOST;
	flags |= missing & PERF_FEATURE_CLOSE_ON_EXEC ? 0 : PERF_FLAG_FD_CLOEXEC;
	int fd = (int)syscall(SYS_perf_event_open, attr, task, cpu, -1, flags);
	if (fd >= 0 && missing & PERF_FEATURE_CLOSE_ON_EXEC)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

/** Opens a silent event on the calling thread. */
static int open_trial(struct perf_event_attr attr, unsigned missing)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_SILENT_EVENT;
	attr.sample_period = PERF_SILENT_PERIOD;
	attr.exclude_kernel = true;
	return perf_open_with_features(&attr, 0, -1, 0, missing);
}

static bool accepts(struct perf_event_attr attr, unsigned missing)
{
	AUTO_CLOSE int fd = open_trial(attr, missing);
	return fd >= 0;
}

bool perf_is_permitted(void)
{
	return accepts((struct perf_event_attr){ .mmap = true }, ~0U);
}

unsigned perf_missing_features(void)
{
	const struct perf_event_attr attr = { .mmap = true };
	// A kernel that refuses even the plainest event has another reason than its age.
	if (!perf_is_permitted())
		return 0;
	unsigned missing = 0;
	for (unsigned feature = 1; feature < PERF_FEATURES_END; feature <<= 1)
		missing |= accepts(attr, ~feature) ? 0 : feature;
	return missing;
}

bool perf_copies_stacks(uint64_t register_mask, unsigned missing)
{
	struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = register_mask,
		.sample_stack_user = sizeof(uint64_t),
	};
	return accepts(attr, missing) || !accepts((struct perf_event_attr){ 0 }, missing);
}

static struct opa_error *time_of_first_record(struct opa_bytes ring, uint64_t *ret)
{
	const struct record_layout layout = { .sample_type = PERF_SAMPLE_TIME,
					      .sample_id_all = true,
					      .big_endian = HOST_IS_BIG_ENDIAN };
	struct cursor header = cursor_over(ring, HOST_IS_BIG_ENDIAN), whole = header;
	struct record record;
	TRY(record_decode(&layout, cursor_bytes(&whole, record_read_header(&header).size),
			  &record));
	*ret = record.time;
	return record.kind == RECORD_NAME
		       ? NULL
		       : error_new(OPA_ERROR_UNSUPPORTED, "cannot read the clock of perf events");
}

// No system call reads that clock, but giving a thread its own name again makes a record at once.
struct opa_error *perf_clock_offset(unsigned missing, int64_t *ret)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_TIME,
					.comm = true,
					.sample_id_all = true };
	AUTO_CLOSE int fd = open_trial(attr, missing);
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *ring = fd < 0 ? MAP_FAILED : mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return error_system("cannot read the clock of perf events");

	char name[TASK_NAME_SIZE];
	prctl(PR_GET_NAME, name);
	prctl(PR_SET_NAME, name);
	int64_t now = clock_now(CLOCK_MONOTONIC);
	uint64_t time = 0;
	struct opa_error *error = time_of_first_record(bytes_at(ring + page, page), &time);
	munmap(ring, 2 * page);
	if (!error)
		*ret = now - (int64_t)time;
	return error;
}
