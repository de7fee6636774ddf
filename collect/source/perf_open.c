#include "collect/source/perf_open.h"

#include "collect/source/cpus.h"
#include "collect/source/perf_features.h"
#include "common/input.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>

long kernel_setting(const char *name, long fallback)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	AUTO_FREE char_vector text = { 0 };
	AUTO_ERROR struct opa_error *error = read_whole_file(path, &text);
	return error ? fallback : strtol(text.items, NULL, 10);
}

static uint64_t sample_fields(const struct perf_opening *opening, bool has_fixed_period)
{
	enum opa_stack_method method = opening->sampling->stack_method;
	// Asked to report a fixed period, a software event would sample every occurrence.
	return PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
	       (has_fixed_period ? 0 : PERF_SAMPLE_PERIOD) |
	       (opening->identify_events ? PERF_SAMPLE_ID : 0) |
	       (method ? PERF_SAMPLE_CALLCHAIN : 0) |
	       (method == OPA_STACKS_UNWOUND ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0);
}

static struct perf_event_attr describe(const struct perf_opening *opening,
				       const struct event_request *request, bool reports_tasks)
{
	const struct sampling *sampling = opening->sampling;
	uint64_t period = event_fixed_period(request);
	bool unwinds = sampling->stack_method == OPA_STACKS_UNWOUND;
	return (struct perf_event_attr){
		.type = request->type.perf_type,
		.config = request->type.perf_config,
		.config1 = request->extra_config,
		.sample_period = period ?: request->frequency,
		.freq = !period,
		.sample_type = sample_fields(opening, period),
		.sample_regs_user = unwinds ? opening->register_mask : 0,
		.sample_stack_user = unwinds ? sampling->stack_size : 0,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			       PERF_FORMAT_ID,
		.disabled = true,
		.enable_on_exec = sampling->target.kind == TARGET_COMMAND,
		.inherit = sampling->target.kind != TARGET_SYSTEM,
		.exclude_user = (request->excluded & OPA_MODE_USER) != 0,
		.exclude_kernel = (request->excluded & OPA_MODE_KERNEL) != 0,
		.exclude_callchain_kernel = (request->excluded & OPA_MODE_KERNEL) != 0,
		.exclude_hv = request->excluded != 0,
		.mmap = reports_tasks,
		.comm = reports_tasks,
		.task = reports_tasks,
		.sample_id_all = true,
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

static struct opa_error *explain_refusal(const struct target *target,
					 const struct event_request *request, int errnum)
{
	long paranoid = kernel_setting("perf_event_paranoid", LONG_MIN);
	long needed = target->kind == TARGET_SYSTEM	    ? 0
		      : request->excluded & OPA_MODE_KERNEL ? 2
							    : 1;
	const char *unprivileged = target->kind == TARGET_COMMAND
					   ? "; or use --sampler=ptrace, which needs no privilege"
					   : "";
	if (errnum == ENOSYS && paranoid == LONG_MIN)
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"this kernel was built without CONFIG_PERF_EVENTS; load the oparchive"
			" module, as 'opcontrol --init' does%s",
			unprivileged);
	if (paranoid > needed)
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"perf events are not permitted, because kernel.perf_event_paranoid is"
			" %ld; run 'sudo sysctl kernel.perf_event_paranoid=%ld'; or run with"
			" CAP_PERFMON or as root, which a container's seccomp profile must allow%s",
			paranoid, needed, unprivileged);
	return error_new(
		OPA_ERROR_UNSUPPORTED,
		"perf events are not permitted (%s), and kernel.perf_event_paranoid is %ld,"
		" where %ld would do; %sa container's seccomp profile may forbid them; run with"
		" CAP_PERFMON, or allow perf_event_open in that profile%s",
		strerror(errnum), paranoid, needed,
		target->kind == TARGET_PROCESS ? "the process may be another user's, or " : "",
		unprivileged);
}

static struct opa_error *explain(const struct sampling *sampling,
				 const struct event_request *request, int errnum)
{
	if (errnum == EPERM && request->excluded && request->type.perf_type != PERF_TYPE_SOFTWARE &&
	    perf_is_permitted())
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"this machine cannot sample %s in only user code or only the kernel;"
			" sample both, as root, or use cpu-clock",
			request->type.name);
	if (means_refused(errnum) || errnum == ENOSYS)
		return explain_refusal(&sampling->target, request, errnum);
	if (errnum == ENOENT && sampling->target.cgroup &&
	    request->type.perf_type == PERF_TYPE_SOFTWARE)
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"it lacks the perf_event controller; under cgroup v1, name a cgroup of that"
			" hierarchy; under v2, enable any controller in cgroup.subtree_control");
	if (means_unsupported(errnum))
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "this machine cannot sample %s; virtual machines often have no"
				 " hardware counters, but cpu-clock works everywhere",
				 request->type.name);
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	errno = errnum;
	if (errnum == EMFILE)
		return error_system(
			"each thread needs %ld descriptors, one for each event on each CPU,"
			" and the limit is %" PRIu64 " (ulimit -n)",
			(long)sampling->events.requests.count * sysconf(_SC_NPROCESSORS_CONF),
			(uint64_t)files.rlim_cur);
	return error_system("cannot sample %s", request->type.name);
}

static bool may_mean_too_new(int errnum)
{
	return errnum == EINVAL || errnum == E2BIG || errnum == ENOSYS || errnum == EOPNOTSUPP;
}

static struct opa_error *probe(struct perf_opening *opening)
{
	struct sampling *sampling = opening->sampling;
	opening->is_settled = true;
	opening->missing = perf_missing_features();
	if (opening->missing & PERF_FEATURE_INODES)
		TRY(notices_caveat(
			opening->notices, (struct caveat){ .kind = "files-by-path" },
			"this kernel reports mapped files only by path, so a short process in"
			" a chroot or container may get another file's names"));
	if (sampling->stack_method != OPA_STACKS_UNWOUND ||
	    perf_copies_stacks(opening->register_mask, opening->missing))
		return NULL;
	sampling->stack_method = OPA_STACKS_FRAME_POINTERS;
	return notices_caveat(
		opening->notices, frame_pointers_caveat(),
		"this kernel cannot copy stacks for unwinding; following frame pointers");
}

/** Asks for less after a failure, if there is a way to. Otherwise returns the explanation. */
static struct opa_error *settle_for_less(struct perf_opening *opening,
					 struct event_request *request, int errnum)
{
	if (may_mean_too_new(errnum) && !opening->is_settled)
		return probe(opening);
	// Unlike EACCES, EPERM may also mean that a counter cannot leave the kernel out.
	if (means_refused(errnum) && !request->excluded && !request->is_open)
		request->excluded = OPA_MODE_KERNEL;
	else if (request->is_default && !request->is_open && errnum != EACCES &&
		 !event_type_is_clock(&request->type))
		request->type = *event_type_named(bytes_of("cpu-clock"));
	else
		return explain(opening->sampling, request, errnum);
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

static bool read_values(int fd, struct perf_reading *ret)
{
	*ret = (struct perf_reading){ 0 };
	return read(fd, ret, sizeof(*ret)) > 0;
}

struct opa_error *perf_event_open_at(struct perf_opening *opening, struct event_request *request,
				     struct perf_place place, struct perf_event *ret)
{
	*ret = (struct perf_event){ .fd = -1 };
	if (!request->is_open)
		TRY(limit_frequency(request, opening->notices));
	struct perf_event_attr attr;
	AUTO_CLOSE int fd = -1;
	for (;;) {
		attr = describe(opening, request, place.reports_tasks);
		uint32_t pmu = 0;
		if (attr.type == PERF_TYPE_HARDWARE)
			TRY(cpus_hybrid_pmu(PMU_FOLDER, (uint32_t)place.cpu, &pmu));
		attr.config |= (uint64_t)pmu << 32;
		fd = perf_open_with_features(&attr, place.task, place.cpu,
					     place.is_cgroup ? PERF_FLAG_PID_CGROUP : 0,
					     opening->missing);
		if (fd >= 0)
			break;
		if (errno == ESRCH || (errno == ENODEV && request->is_open))
			return NULL;
		TRY(settle_for_less(opening, request, errno));
	}
	request->is_open = opening->is_settled = true;

	struct perf_reading reading;
	if (!read_values(fd, &reading))
		return error_system("cannot read the id of %s", request->type.name);
	ret->id = reading.id;
	ret->layout = (struct record_layout){
		.sample_type = attr.sample_type,
		.read_format = attr.read_format,
		.sample_regs_user = attr.sample_regs_user,
		.fixed_period = event_fixed_period(request),
		.sample_id_all = true,
		.big_endian = HOST_IS_BIG_ENDIAN,
	};
	ret->fd = take_fd(&fd);
	return NULL;
}

struct perf_reading perf_event_read(const struct perf_event *event)
{
	struct perf_reading reading;
	read_values(event->fd, &reading);
	return reading;
}
