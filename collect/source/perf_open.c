#include "collect/source/perf_open.h"

#include "collect/source/cpus.h"
#include "collect/source/perf_failure.h"
#include "collect/source/perf_features.h"

#include <limits.h>

static uint64_t sample_fields(const struct perf_opening *opening, bool has_fixed_period)
{
	enum opa_stack_method method = opening->sampling->stack_method;
	// Asked to report a fixed period, a software event would sample every occurrence.
	return PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
	       PERF_SAMPLE_CPU | (has_fixed_period ? 0 : PERF_SAMPLE_PERIOD) |
	       (method ? PERF_SAMPLE_CALLCHAIN : 0) |
	       (method == OPA_STACKS_UNWOUND ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0);
}

static struct perf_event_attr describe(const struct perf_opening *opening,
				       const struct event_request *request, struct perf_place place)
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
		.disabled = place.start != PERF_START_NOW,
		.enable_on_exec = place.start == PERF_START_AT_EXEC,
		.inherit = place.task > 0 && !place.is_cgroup,
		.exclude_user = (request->excluded & OPA_MODE_USER) != 0,
		.exclude_kernel = (request->excluded & OPA_MODE_KERNEL) != 0,
		.exclude_callchain_kernel = (request->excluded & OPA_MODE_KERNEL) != 0,
		.exclude_hv = request->excluded != 0,
		.mmap = place.reports_tasks,
		.comm = place.reports_tasks,
		.task = place.reports_tasks,
		.context_switch = event_is_wall_clock(request),
		.sample_id_all = true,
	};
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

/** The kernel's answer to a request. */
struct attempt {
	int fd; ///< Or -1.
	int errnum;
	struct perf_event_attr attr;
};

static void attempt_deinit(struct attempt *attempt)
{
	close_guard(&attempt->fd);
}

/** Lowers the precision until the event opens. Gives whether any refusal was EINVAL. */
static bool try_precisions(const struct perf_opening *opening, struct precision_range range,
			   struct perf_place place, struct attempt *attempt)
{
	bool was_invalid = false;
	for (unsigned precision = range.most + 1; precision-- > range.least;) {
		attempt->attr.precise_ip = precision & MAX_PRECISION;
		attempt->fd = perf_open_with_features(&attempt->attr, place.task, place.cpu,
						      place.is_cgroup ? PERF_FLAG_PID_CGROUP : 0,
						      opening->missing);
		attempt->errnum = attempt->fd < 0 ? errno : 0;
		if (attempt->fd >= 0 || attempt->errnum == ESRCH)
			break;
		was_invalid |= attempt->errnum == EINVAL;
	}
	return was_invalid;
}

/** A precise sample has the address of one moment and the stack of a later one. */
static struct precision_range precisions_for(const struct perf_opening *opening,
					     const struct event_request *request)
{
	bool unwinds = opening->sampling->stack_method == OPA_STACKS_UNWOUND;
	return unwinds && !request->has_precision ? (struct precision_range){ 0 }
						  : request->precision;
}

/** Asks for the event as it stands, with whatever may differ from one type of core to another. */
static struct opa_error *try_open(const struct perf_opening *opening,
				  const struct event_request *request, struct perf_place place,
				  struct attempt *ret)
{
	attempt_deinit(ret);
	*ret = (struct attempt){ .fd = -1, .attr = describe(opening, request, place) };
	uint32_t pmu = 0;
	if (ret->attr.type == PERF_TYPE_HARDWARE || ret->attr.type == PERF_TYPE_HW_CACHE)
		TRY(cpus_hybrid_pmu(PMU_FOLDER, (uint32_t)place.cpu, &pmu));
	ret->attr.config |= (uint64_t)pmu << 32;

	// Apple's counters insist on this, and without it a KVM host may be unable to start guests.
	ret->attr.exclude_guest = event_is_hardware(request);
	struct precision_range precisions = precisions_for(opening, request);
	bool was_invalid = try_precisions(opening, precisions, place, ret);
	if (ret->fd >= 0 || !was_invalid || !ret->attr.exclude_guest)
		return NULL;
	// A PMU that can exclude nothing refuses it, as does AMD's precise sampling.
	struct attempt with_guests = *ret;
	with_guests.attr.exclude_guest = false;
	try_precisions(opening, precisions, place, &with_guests);
	if (with_guests.fd >= 0)
		*ret = with_guests;
	return NULL;
}

/** With two types of core, an offline CPU is of neither, and so seems to lack every event. */
static bool is_offline(const struct attempt *attempt, int cpu)
{
	return attempt->errnum == ENODEV ||
	       ((attempt->errnum == ENOENT || attempt->errnum == EINVAL) &&
		!cpus_is_online((uint32_t)cpu));
}

/** Whether the refusal is one that another type of core need not share. */
static bool core_lacks(const struct attempt *attempt, const struct event_request *request)
{
	return event_is_hardware(request) &&
	       (attempt->errnum == ENOENT || attempt->errnum == EOPNOTSUPP ||
		attempt->errnum == EINVAL);
}

/** What the CPUs of the target say to a request. */
struct survey {
	bool opens_somewhere;
	bool is_lacking_somewhere;
	int errnum; ///< Why it did not open on an online CPU, if it did not.
};

static struct opa_error *survey_cpus(const struct perf_opening *opening,
				     const struct event_request *request, struct perf_place place,
				     struct survey *ret)
{
	const u32_vector *chosen = &opening->sampling->target.cpus;
	// While one is open, the kernel does not release and reserve the counters for each.
	AUTO_CLOSE int first = -1;
	AUTO(attempt_deinit) struct attempt attempt = { .fd = -1 };
	*ret = (struct survey){ 0 };
	for (uint32_t cpu = 0, count = cpus_possible(); cpu < count; cpu++) {
		if (chosen->count && !cpus_include(chosen, cpu) && (int)cpu != place.cpu)
			continue;
		struct perf_place there = place;
		there.cpu = (int)cpu;
		TRY(try_open(opening, request, there, &attempt));
		ret->opens_somewhere |= attempt.fd >= 0;
		if (first < 0)
			first = take_fd(&attempt.fd);
		if (attempt.errnum && !is_offline(&attempt, there.cpu)) {
			ret->errnum = attempt.errnum;
			ret->is_lacking_somewhere |= core_lacks(&attempt, request);
			if (!core_lacks(&attempt, request) || request->is_default)
				break;
		}
		// The cores differ only in their counters.
		if (ret->opens_somewhere && !event_is_hardware(request))
			break;
	}
	return NULL;
}

static struct opa_error *explain_precision(const struct perf_opening *opening,
					   const struct event_request *request,
					   struct perf_place place)
{
	struct event_request imprecise = *request;
	struct survey survey;
	imprecise.precision.least = 0;
	TRY(survey_cpus(opening, &imprecise, place, &survey));
	return survey.opens_somewhere
		       ? error_new(OPA_ERROR_UNSUPPORTED,
				   "this machine cannot sample %s with precision %u; without the"
				   " modifier p, it uses the best that it has",
				   request->type.name, request->precision.least)
		       : NULL;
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

/**
 * Asks for less until the target's CPUs accept @p request, and then marks it as open. It stays
 * unmarked if the thread has ended.
 */
static struct opa_error *settle(struct perf_opening *opening, struct event_request *request,
				struct perf_place place)
{
	if (request->is_open)
		return NULL;
	TRY(limit_frequency(request, opening->notices));
	unsigned excluded_by_user = request->excluded;
	for (;;) {
		struct survey survey;
		TRY(survey_cpus(opening, request, place, &survey));
		int errnum = survey.errnum;
		// The clock is better than a default that would miss the time on some cores.
		if (survey.opens_somewhere && !(survey.is_lacking_somewhere && request->is_default))
			break;
		if (errnum == ESRCH)
			return NULL;
		if (!errnum && opening->sampling->target.cpus.count &&
		    !cpus_is_online((uint32_t)place.cpu))
			return error_new(OPA_ERROR_USAGE, "every CPU that was chosen is offline");
		errnum = errnum ?: ENODEV;
		if (may_mean_too_new(errnum) && !opening->is_settled) {
			TRY(probe(opening));
		} else if (perf_means_refused(errnum) && !request->excluded) {
			// Unlike EACCES, EPERM may also mean that a counter cannot leave the kernel
			// out.
			request->excluded = OPA_MODE_KERNEL;
		} else if (request->is_default && !event_type_is_clock(&request->type)) {
			request->type = *event_type_named(bytes_of("cpu-clock"));
			request->precision = (struct precision_range){ 0 };
			request->excluded = excluded_by_user;
		} else {
			if (request->precision.least)
				TRY(explain_precision(opening, request, place));
			return perf_explain_failure(opening->sampling, request, errnum);
		}
	}
	request->is_open = opening->is_settled = true;
	return NULL;
}

struct opa_error *perf_events_settle(struct perf_opening *opening, int task, bool is_cgroup)
{
	const struct sampling *sampling = opening->sampling;
	const u32_vector *chosen = &sampling->target.cpus;
	struct perf_place place = { .cpu = chosen->count ? (int)chosen->items[0] : 0,
				    .task = task,
				    .is_cgroup = is_cgroup,
				    .reports_tasks = true };
	for (size_t i = 0; i < sampling->events.requests.count; i++) {
		struct event_request *request = &sampling->events.requests.items[i];
		TRY(settle(opening, request, place));
		opening->uses_counters |= request->is_open && event_is_hardware(request);
	}
	return NULL;
}

static struct opa_error *note_lacking_core(struct perf_opening *opening,
					   struct event_request *request)
{
	if (request->is_partial)
		return NULL;
	request->is_partial = true;
	struct caveat caveat = {
		.kind = "some-core-types",
		.cure = "keep the program on the cores that have it, with taskset, or sample"
			" cycles or cpu-clock",
	};
	return notices_caveat(opening->notices, caveat,
			      "only some of the cores have %s, and the others were not sampled",
			      request->type.name);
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
	TRY(settle(opening, request, place));
	if (!request->is_open)
		return NULL;
	AUTO(attempt_deinit) struct attempt attempt = { .fd = -1 };
	TRY(try_open(opening, request, place, &attempt));
	if (attempt.errnum == ESRCH || is_offline(&attempt, place.cpu))
		return NULL;
	if (core_lacks(&attempt, request))
		return note_lacking_core(opening, request);
	if (attempt.errnum)
		return perf_explain_failure(opening->sampling, request, attempt.errnum);

	struct perf_reading reading;
	if (!read_values(attempt.fd, &reading))
		return error_system("cannot read the id of %s", request->type.name);
	ret->id = reading.id;
	ret->layout = (struct record_layout){
		.sample_type = attempt.attr.sample_type,
		.read_format = attempt.attr.read_format,
		.sample_regs_user = attempt.attr.sample_regs_user,
		.fixed_period = event_fixed_period(request),
		.sample_id_all = true,
		.asks_for_build_ids = attempt.attr.build_id,
		.big_endian = HOST_IS_BIG_ENDIAN,
	};
	ret->fd = take_fd(&attempt.fd);
	return NULL;
}

struct perf_reading perf_event_read(const struct perf_event *event)
{
	struct perf_reading reading;
	read_values(event->fd, &reading);
	return reading;
}
