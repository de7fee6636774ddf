#include "collect/source/tracee_resume.h"

#include "common/cursor.h"
#include "common/input.h"
#include "track/task_files.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum {
	/** The kernel's ERESTARTNOHAND, which it acts on after the stop. */
	RESTART_UNLESS_HANDLED = 514,
	/** Of /dev/zero, /dev/urandom and their kin. */
	MEMORY_DEVICES = 1,
	/** The one among them that gives a line for each read. */
	KERNEL_LOG_DEVICE = 11,
	/** The kernel moves no more in one call. */
	LARGEST_TRANSFER = 0x7ffff000,
};

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

void tracee_restart_wait(pid_t tid, struct tracee_state *state)
{
	struct tracee_call call;
	// close() has done its work even when it is interrupted, so it must not be repeated.
	if (!tracee_ending_call(state, &call) || call.kind == CALL_CLOSE ||
	    tracee_result(state) != -EINTR)
		return;
	tracee_set_result(state, -RESTART_UNLESS_HANDLED);
	tracee_set_state(tid, state);
}

static struct opa_error *is_ignored(pid_t tid, int signal_number, bool *ret)
{
	AUTO_FREE char_vector status = { 0 };
	uint64_t ignored = 0, caught = 0;
	TRY(running_read((uint32_t)tid, "status", &status));
	parse_number(running_status_value(bytes_in(&status), "SigIgn"), 16, &ignored);
	parse_number(running_status_value(bytes_in(&status), "SigCgt"), 16, &caught);
	ignored |= ~caught & (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGURG) |
			      SIGNAL_BIT(SIGCONT));
	*ret = ignored & SIGNAL_BIT(signal_number);
	return NULL;
}

/** Whether only a signal or an error keeps the call from doing all that it was asked. */
static bool waits_for_all(pid_t tid, const struct tracee_call *call)
{
	if (call->kind == CALL_RECVFROM)
		return (call->arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
	if (call->kind != CALL_READ)
		return call->kind == CALL_WRITE || call->kind == CALL_SENDTO ||
		       call->kind == CALL_GETRANDOM;
	char name[sizeof("fd/4294967295")];
	struct stat file;
	snprintf(name, sizeof(name), "fd/%u", (unsigned)call->arguments[0]);
	return stat(proc_path((uint32_t)tid, name).text, &file) == 0 && S_ISCHR(file.st_mode) &&
	       major(file.st_rdev) == MEMORY_DEVICES && minor(file.st_rdev) != KERNEL_LOG_DEVICE;
}

struct opa_error *call_remainder_begin(struct call_remainder *remainder, pid_t tid,
				       const struct tracee_state *state, int signal_number)
{
	struct tracee_call call;
	int64_t done = tracee_result(state);
	// These two come of the call itself, and would come again.
	if (signal_number == SIGPIPE || signal_number == SIGXFSZ || done <= 0 ||
	    done >= LARGEST_TRANSFER || !tracee_ending_call(state, &call))
		return NULL;
	uint64_t *buffer = &call.arguments[call.kind == CALL_GETRANDOM ? 0 : 1], *size = buffer + 1;
	if ((uint64_t)done >= *size || !waits_for_all(tid, &call))
		return NULL;

	bool ignored;
	struct call_site site;
	TRY(is_ignored(tid, signal_number, &ignored));
	TRY(tracee_find_call_site(tid, state, &site));
	if (!ignored || !site.address)
		return NULL;
	*buffer += (uint64_t)done;
	*size -= (uint64_t)done;
	struct tracee_state calling = *state;
	tracee_prepare_call(&calling, site, &call);
	*remainder = (struct call_remainder){ .is_under_way = tracee_set_state(tid, &calling),
					      .saved = *state };
	return NULL;
}

// If another signal cuts the rest short, its stop comes next and finds the sum so far.
void call_remainder_continue(struct call_remainder *remainder, pid_t tid)
{
	remainder->is_in_call = !remainder->is_in_call;
	if (remainder->is_in_call)
		return;
	struct tracee_state state;
	if (tracee_get_state(tid, &state) && tracee_result(&state) > 0)
		tracee_set_result(&remainder->saved,
				  tracee_result(&remainder->saved) + tracee_result(&state));
	call_remainder_end(remainder, tid);
}

void call_remainder_end(struct call_remainder *remainder, pid_t tid)
{
	tracee_set_state(tid, &remainder->saved);
	remainder->is_under_way = false;
}
