/* operf: records where a command, a running process or the whole system spends its time. */
#include "collect/command.h"
#include "collect/jvm.h"
#include "collect/operf_options.h"
#include "collect/signals.h"
#include "collect/source/family.h"
#include "collect/source/running.h"
#include "track/clock.h"

#include <inttypes.h>
#include <sys/param.h>

/** How long an interrupted command may take to end before the archive is finished without it. */
#define GRACE_PERIOD (2 * NANOSECONDS_PER_SECOND)

struct job {
	struct operf_settings settings;
	struct notices notices;
	struct command *command; ///< NULL unless operf runs it.
	int signal_fd;
	bool command_started;
	bool timed_out;
	size_t ended_processes; ///< Of the target, from the first on.
};

static void job_deinit(struct job *job)
{
	operf_settings_deinit(&job->settings);
	command_destroy(job->command);
	close_guard(&job->signal_fd);
}

static bool all_have_ended(struct job *job)
{
	const u32_vector *pids = &job->settings.recording.sampling.target.pids;
	while (job->ended_processes < pids->count &&
	       running_has_ended(pids->items[job->ended_processes]))
		job->ended_processes++;
	return job->ended_processes == pids->count;
}

/** Brings the time at which to stop forward, if something has happened that asks for it. */
static void watch_target(struct job *job, int64_t now, int64_t *deadline)
{
	const struct target *target = &job->settings.recording.sampling.target;
	if (job->command) {
		command_take_signals(job->command);
		if (job->command->ended || job->command->interruptions)
			*deadline = MIN(*deadline, now + (job->command->ended ? 0 : GRACE_PERIOD));
	} else if (signals_ask_for_end(job->signal_fd) ||
		   (target->kind == TARGET_PROCESS && all_have_ended(job))) {
		*deadline = now;
	}
}

static struct opa_error *follow(struct job *job, struct recording *recording)
{
	int64_t now = clock_now(CLOCK_MONOTONIC);
	int64_t limit = job->settings.duration ? now + job->settings.duration : INT64_MAX;
	int signal_fd = job->command ? job->command->signal_fd : job->signal_fd;
	for (int64_t deadline = limit; now < deadline;) {
		TRY(recording_step(recording, &signal_fd, 1));
		now = clock_now(CLOCK_MONOTONIC);
		watch_target(job, now, &deadline);
	}
	job->timed_out = now >= limit;
	return recording_finish(recording);
}

static void describe_events(const struct recording_options *options)
{
	for (size_t i = 0; i < options->sampling.events.requests.count; i++) {
		const struct event_request *event = &options->sampling.events.requests.items[i];
		program_say(&operf,
			    "%s: sampler %s, type %u, config 0x%" PRIx64 ", period %" PRIu64
			    ", frequency %" PRIu64,
			    event->type.name, options->sampler->name, event->type.perf_type,
			    event->type.perf_config, event_fixed_period(event), event->frequency);
	}
}

static struct opa_error *report(struct job *job, const struct recording *recording)
{
	const struct event_list *events = &job->settings.recording.sampling.events;
	struct recording_totals totals = recording_totals(recording);
	if (totals.losses[OPA_LOSS_RECORDS])
		TRY(notices_warn(&job->notices,
				 "%" PRIu64 " records were lost; sample less often with -F",
				 totals.losses[OPA_LOSS_RECORDS]));
	if (totals.losses[OPA_LOSS_SAMPLES])
		TRY(notices_warn(&job->notices, "%" PRIu64 " samples were lost",
				 totals.losses[OPA_LOSS_SAMPLES]));
	if (totals.losses[OPA_LOSS_THROTTLED])
		TRY(notices_warn(&job->notices,
				 "the kernel paused sampling %" PRIu64
				 " times; sample less often with -F",
				 totals.losses[OPA_LOSS_THROTTLED]));
	if (!totals.samples)
		TRY(notices_warn(
			&job->notices,
			"no samples: the program ended too soon, or mostly waited, or the event"
			" never occurred; try a longer run or a higher -F"));
	program_warn(&operf, &job->notices);
	const struct event_request *first = events->requests.items;
	program_say(&operf, "%" PRIu64 " samples of %s%s%s in %s (%" PRIu64 " bytes)",
		    totals.samples, first->type.name,
		    first->excluded == OPA_MODE_KERNEL ? " (user code only)" : "",
		    events->requests.count > 1 ? " and other events" : "",
		    recording_name(recording), totals.file_bytes);
	return NULL;
}

static struct opa_error *record(struct job *job)
{
	struct operf_settings *settings = &job->settings;
	struct target *target = &settings->recording.sampling.target;
	const char *path = settings->destination.path;
	bool with_java = settings->recording.loads_java_agent;
	if (target->kind == TARGET_COMMAND) {
		if (with_java)
			TRY(jvm_load_at_start(settings->recording.sampling.stack_method !=
					      OPA_STACKS_NONE));
		TRY(command_create(settings->recording.command, path && output_is_standard(path),
				   &job->command));
		TRY(target_add_process(target, job->command->pid));
	} else {
		TRY(signals_take_over(NULL, &job->signal_fd));
	}

	AUTO(recording_guard) struct recording *recording = NULL;
	TRY(recording_create(&settings->recording, &settings->destination, &job->notices,
			     &recording));
	// An agent cannot be unloaded, so it goes in only once recording is sure to work.
	if (with_java && !job->command)
		TRY(jvm_load_now(target, &job->notices));
	program_warn(&operf, &job->notices);
	if (settings->verbose)
		describe_events(&settings->recording);
	if (job->command)
		TRY(command_start(job->command));
	job->command_started = job->command;
	TRY(recording_start(recording));
	if (!job->command && !settings->duration && isatty(STDERR_FILENO))
		program_say(&operf, "recording; press Ctrl-C to stop");
	TRY(follow(job, recording));
	return report(job, recording);
}

int main(int argc, char **argv)
{
	AUTO(job_deinit) struct job job = { .signal_fd = -1 };
	bool done = false;
	struct opa_error *error = operf_parse(argc, argv, &job.settings, &done);
	if (!error && !done)
		error = record(&job);
	bool ends_it = job.command_started && job.timed_out && !job.command->ended;
	if (ends_it) {
		struct opa_error *failure =
			family_signal(job.settings.recording.sampling.family, SIGTERM);
		error = error ?: TAKE(failure);
		opa_error_destroy(failure);
	}
	int status = program_finish(&operf, error, &job.notices);
	if (!job.command_started)
		return status;

	// Whatever became of the recording, the command runs to its end.
	if (!ends_it && !job.command->ended)
		program_say(&operf, "recording has stopped; waiting for %s to end",
			    job.command->name);
	command_wait(job.command);
	return status || ends_it ? status : job.command->exit_status;
}
