#include "collect/source/sampler.h"

#include "collect/source/kmod_device.h"
#include "common/program.h"

#include <sys/syscall.h>

// A small kernel may have no /proc/sys to look in.
bool kernel_has_perf_events(void)
{
	return syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0) >= 0 || errno != ENOSYS;
}

// ptrace disturbs the command, so it is never chosen unasked.
const struct sampler *sampler_auto(void)
{
	return kmod_is_loaded() && !kernel_has_perf_events() ? &kmod_sampler : &perf_sampler;
}

struct opa_error *sampler_named(const char *name, const struct sampler **ret)
{
	static const char *const names[] = { "auto", "perf", "kmod", "ptrace", NULL };
	static const struct sampler *const samplers[] = { NULL, &perf_sampler, &kmod_sampler,
							  &ptrace_sampler };
	unsigned choice;
	TRY(option_choice(bytes_of(name), names, &choice));
	*ret = samplers[choice] ?: sampler_auto();
	return NULL;
}

struct opa_error *sampling_check_timer(const struct sampling *sampling, const char *sampler)
{
	const struct event_request *event = sampling->events.requests.items;
	if (sampling->events.requests.count > 1 || event_is_wall_clock(event) ||
	    !(event->is_default || event_type_is_clock(&event->type)))
		return error_new(OPA_ERROR_USAGE, "--sampler=%s has only a timer, and no events",
				 sampler);
	return NULL;
}

struct opa_error *target_add_process(struct target *target, pid_t pid)
{
	for (size_t i = 0; i < target->pids.count; i++)
		if (target->pids.items[i] == (uint32_t)pid)
			return NULL;
	target->pid = target->pid ?: pid;
	return vector_push(&target->pids, (uint32_t)pid);
}

struct opa_error *target_check_cpus(const struct target *target, uint32_t cpu_count)
{
	for (size_t i = 0; i < target->cpus.count; i++)
		if (target->cpus.items[i] >= cpu_count)
			return error_new(OPA_ERROR_USAGE, "there is no CPU %u; the last is %u",
					 target->cpus.items[i], cpu_count - 1);
	return NULL;
}
