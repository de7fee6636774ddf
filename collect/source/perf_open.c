#include "collect/source/perf_open.h"

#include "common/input.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

/** Features that a recording can do without, the newest first. */
enum feature {
	FEATURE_LOST_COUNT, // Linux 6.0
	FEATURE_BUILD_ID,   // Linux 5.12
	FEATURE_COUNT,
};

/** PERF_FORMAT_LOST, which older headers lack. */
enum {
	FORMAT_LOST = 1 << 4
};

long kernel_setting(const char *name, long fallback)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	AUTO_FREE char_vector text = { 0 };
	AUTO_ERROR struct opa_error *error = read_whole_file(path, &text);
	return error ? fallback : strtol(text.items, NULL, 10);
}

static struct perf_event_attr describe(const struct perf_target *target,
				       const struct event_request *request, bool leader)
{
	uint64_t period = event_fixed_period(request);
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = request->type->perf_type,
		.config = request->type->perf_config,
		.sample_period = period ?: request->frequency,
		.freq = !period,
		// Asked to report a fixed period, a software event would sample every occurrence.
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | (period ? 0 : PERF_SAMPLE_PERIOD) |
			       (target->identify_events ? PERF_SAMPLE_ID : 0) |
			       (target->stacks ? PERF_SAMPLE_CALLCHAIN : 0),
		.read_format = PERF_FORMAT_ID |
			       (target->features_lost <= FEATURE_LOST_COUNT ? FORMAT_LOST : 0),
		.disabled = true,
		.enable_on_exec = true,
		.inherit = true,
		.exclude_user = (request->excluded & OPA_MODE_USER) != 0,
		.exclude_kernel = (request->excluded & OPA_MODE_KERNEL) != 0,
		.exclude_callchain_kernel = (request->excluded & OPA_MODE_KERNEL) != 0,
		.exclude_hv = request->excluded != 0,
		.mmap = leader,
		.mmap2 = leader,
		.build_id = leader && target->features_lost <= FEATURE_BUILD_ID,
		.comm = leader,
		.comm_exec = leader,
		.task = leader,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = target->wakeup_bytes,
	};
}

static bool means_refused(int errnum)
{
	return errnum == EACCES || errnum == EPERM;
}

static bool means_unsupported(int errnum)
{
	return errnum == ENOENT || errnum == EOPNOTSUPP || errnum == ENODEV || errnum == ENXIO;
}

static struct opa_error *explain(const struct event_request *request, int errnum)
{
	const char *name = request->type->name;
	long paranoid = kernel_setting("perf_event_paranoid", LONG_MIN);
	long needed = request->excluded & OPA_MODE_KERNEL ? 2 : 1;
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);

	if (errnum == ENOSYS && paranoid == LONG_MIN)
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "this kernel was built without CONFIG_PERF_EVENTS");
	if (means_refused(errnum) && paranoid > needed)
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"sampling %s is not permitted, because kernel.perf_event_paranoid is %ld;"
			" run 'sudo sysctl kernel.perf_event_paranoid=%ld', or run with"
			" CAP_PERFMON or as root",
			name, paranoid, needed);
	if (means_refused(errnum) || errnum == ENOSYS)
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"sampling %s is not permitted (%s), though kernel.perf_event_paranoid"
			" allows it; a container's seccomp profile or a security module may"
			" forbid perf_event_open, so grant CAP_PERFMON",
			name, strerror(errnum));
	if (means_unsupported(errnum))
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "this machine cannot sample %s; virtual machines often have no"
				 " hardware counters, but cpu-clock works everywhere",
				 name);
	errno = errnum;
	if (errnum == EMFILE)
		return error_system(
			"each event needs a descriptor on each of %ld CPUs, and the limit"
			" is %" PRIu64 " (ulimit -n)",
			sysconf(_SC_NPROCESSORS_CONF), (uint64_t)files.rlim_cur);
	return error_system("cannot sample %s", name);
}

/** Asks for less after a failure, if there is a way to. Otherwise returns the explanation. */
static struct opa_error *settle_for_less(struct perf_target *target, struct event_request *request,
					 int errnum)
{
	if (errnum == EINVAL && target->features_lost < FEATURE_COUNT) {
		target->features_lost++;
	} else if (means_refused(errnum) && !request->excluded) {
		request->excluded = OPA_MODE_KERNEL;
	} else if (request->is_default && !means_refused(errnum) && !event_is_clock(request)) {
		request->type = event_type_named(bytes_of("cpu-clock"));
	} else {
		return explain(request, errnum);
	}
	return NULL;
}

static struct opa_error *limit_frequency(struct event_request *request, struct notices *notices)
{
	long most = kernel_setting("perf_event_max_sample_rate", LONG_MAX);
	if (most <= 0 || request->frequency <= (uint64_t)most)
		return NULL;
	request->frequency = (uint64_t)most;
	return notices_warn(
		notices,
		"sampling at %ld Hz, the most that kernel.perf_event_max_sample_rate allows", most);
}

/** The counter's value, its id and its losses. */
static bool read_values(int fd, uint64_t values[3])
{
	values[2] = 0;
	return read(fd, values, 3 * sizeof(*values)) > 0;
}

struct opa_error *perf_event_open_on(struct perf_target *target, struct event_request *request,
				     int cpu, bool leader, struct notices *notices,
				     struct perf_event *ret)
{
	*ret = (struct perf_event){ .fd = -1 };
	TRY(limit_frequency(request, notices));
	struct perf_event_attr attr;
	AUTO_CLOSE int fd = -1;
	for (;;) {
		attr = describe(target, request, leader);
		fd = (int)syscall(SYS_perf_event_open, &attr, target->pid, cpu, -1,
				  PERF_FLAG_FD_CLOEXEC);
		if (fd >= 0)
			break;
		if (errno == ENODEV && cpu > 0)
			return NULL;
		TRY(settle_for_less(target, request, errno));
	}
	// What has opened on one CPU must be what opens on the rest.
	request->is_default = false;

	uint64_t values[3];
	if (!read_values(fd, values))
		return error_system("cannot read the id of %s", request->type->name);
	ret->id = values[1];
	ret->layout = (struct record_layout){
		.sample_type = attr.sample_type,
		.read_format = attr.read_format,
		.fixed_period = event_fixed_period(request),
		.sample_id_all = true,
		.big_endian = HOST_IS_BIG_ENDIAN,
	};
	ret->fd = take_fd(&fd);
	return NULL;
}

uint64_t perf_event_lost(const struct perf_event *event)
{
	uint64_t values[3];
	return read_values(event->fd, values) ? values[2] : 0;
}
