#include "collect/source/perf_failure.h"

#include "collect/source/cpus.h"
#include "collect/source/perf_features.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/resource.h>

bool perf_means_refused(int errnum)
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

struct opa_error *perf_explain_failure(const struct sampling *sampling,
				       const struct event_request *request, int errnum)
{
	// Arm's counters answered EPERM at first and EOPNOTSUPP later; others answer EINVAL.
	if (request->excluded && event_is_hardware(request) &&
	    (errnum == EOPNOTSUPP || errnum == EINVAL || (errnum == EPERM && perf_is_permitted())))
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"this machine cannot sample %s in only user code or only the kernel,"
			" and perhaps not at all; sample both, as root, or use cpu-clock",
			request->type.name);
	if (errnum == EBUSY && event_is_hardware(request))
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "cannot sample %s, since another program has reserved the hardware"
				 " counters; use cpu-clock",
				 request->type.name);
	if (perf_means_refused(errnum) || errnum == ENOSYS)
		return explain_refusal(&sampling->target, request, errnum);
	if (errnum == ENOENT && sampling->target.cgroup &&
	    request->type.perf_type == PERF_TYPE_SOFTWARE)
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"it lacks the perf_event controller; under cgroup v1, name a cgroup of that"
			" hierarchy; under v2, enable any controller in cgroup.subtree_control");
	if (means_unsupported(errnum) && event_is_hardware(request) &&
	    cpus_have_counters(PMU_FOLDER))
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "this machine cannot sample %s on any of the chosen CPUs; ophelp"
				 " lists the events",
				 request->type.name);
	if (means_unsupported(errnum))
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "this machine cannot sample %s; virtual machines often have no"
				 " hardware counters, but cpu-clock works everywhere",
				 request->type.name);
	if ((errnum == EINVAL || errnum == E2BIG) && event_is_wall_clock(request))
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"%s needs the records of context switches that Linux has since 4.3;"
			" use cpu-clock",
			request->type.name);
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	errno = errnum;
	if (errnum == EMFILE)
		return error_system(
			"each thread needs %ld descriptors, one for each event on each CPU,"
			" and the limit is %" PRIu64 " (ulimit -n)",
			(long)sampling->events.requests.count * (long)cpus_possible(),
			(uint64_t)files.rlim_cur);
	return error_system("cannot sample %s", request->type.name);
}
