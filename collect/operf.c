/* operf: runs a command, and records where it spends its time. */
#include "collect/command.h"
#include "collect/destination.h"
#include "collect/recorder.h"
#include "collect/source/perf_source.h"
#include "collect/track/clock.h"
#include "common/program.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/resource.h>

enum {
	/** A prime, so that sampling does not fall into step with timers. */
	DEFAULT_FREQUENCY = 997,
	MAX_FREQUENCY = 100000,
	DEFAULT_SEGMENT_ROWS = 1000000,
};

/** How long an interrupted command may take to end before the archive is finished without it. */
#define GRACE_PERIOD (2 * NANOSECONDS_PER_SECOND)

struct settings {
	struct recording_options recording;
	struct destination_options destination;
	uint64_t frequency;
};

enum {
	OPTION_CALL_GRAPH = OPTION_LONG_ONLY,
	OPTION_LABEL,
	OPTION_TIME_RESOLUTION,
	OPTION_SEGMENT_ROWS,
};

static const struct option_spec options[] = {
	{ 'o', "output", "FILE", "write to FILE or '-' (default: oprofile_data/current.opa)" },
	{ 'd', "session-dir", "DIR",
	  "write to DIR/current.opa, and keep the last as previous.opa" },
	{ 'a', "append", NULL, "add to the archive instead of replacing it" },
	{ 'g', "callgraph", NULL, "record call stacks" },
	{ OPTION_CALL_GRAPH, "call-graph", "fp", "record call stacks by following frame pointers" },
	{ 'e', "events", "LIST", "what to sample (default: cycles, or else cpu-clock)" },
	{ 'F', "frequency", "HZ", "samples a second, for events with no count (default: 997)" },
	{ OPTION_LABEL, "label", "KEY=VALUE", "describe the run; may be repeated" },
	{ OPTION_TIME_RESOLUTION, "time-resolution", "UNIT", "ns, us (default), ms or none" },
	{ 't', "separate-thread", NULL, "have reports show threads side by side" },
	{ 'c', "separate-cpu", NULL, "have reports show CPUs side by side" },
	{ OPTION_SEGMENT_ROWS, "segment-rows", "N", "rows to hold in memory (default: 1000000)" },
	{ 0 },
};

static struct opa_error *take_label(struct recording_options *recording, const char *text)
{
	const char *equals = strchr(text, '=');
	if (!equals || equals == text)
		return error_new(OPA_ERROR_USAGE, "'%s' is not of the form KEY=VALUE", text);
	struct user_label label = { bytes_at(text, (size_t)(equals - text)), bytes_of(equals + 1) };
	for (size_t i = 0; i < recording->labels.count; i++)
		if (bytes_equal(recording->labels.items[i].key, label.key))
			return error_new(OPA_ERROR_USAGE, "'%.*s' is given twice",
					 BYTES_FORMAT(label.key));
	return vector_push(&recording->labels, label);
}

static struct opa_error *take_option(void *context, int id, const char *value)
{
	static const char *const stack_methods[] = { "fp", NULL };
	static const char *const units[] = { "ns", "us", "ms", "none", NULL };
	static const uint64_t resolutions[] = { 1, 1000, 1000000, 0 };
	struct settings *settings = context;
	struct recording_options *recording = &settings->recording;
	unsigned choice;

	switch (id) {
	case 'o':
		settings->destination.path = value;
		break;
	case 'd':
		settings->destination.session_dir = value;
		break;
	case 'a':
		settings->destination.append = true;
		break;
	case OPTION_CALL_GRAPH:
		TRY(option_choice(bytes_of(value), stack_methods, &choice));
		__attribute__((fallthrough));
	case 'g':
		recording->stack_method = OPA_STACKS_FRAME_POINTERS;
		break;
	case 'e':
		return events_parse(value, &recording->events);
	case 'F':
		return option_number(bytes_of(value), 1, MAX_FREQUENCY, &settings->frequency);
	case OPTION_LABEL:
		return take_label(recording, value);
	case OPTION_TIME_RESOLUTION:
		TRY(option_choice(bytes_of(value), units, &choice));
		recording->time_resolution = resolutions[choice];
		break;
	case 't':
	case 'c':
		recording->separate |= id == 't' ? OPA_SEPARATE_THREADS : OPA_SEPARATE_CPUS;
		break;
	case OPTION_SEGMENT_ROWS:
		return option_number(bytes_of(value), 1, UINT32_MAX, &recording->segment_rows);
	}
	return NULL;
}

static const struct program operf = {
	.name = "operf",
	.usage = "[OPTION...] COMMAND [ARGUMENT...]",
	.summary = "Run COMMAND, and record where it and its children spend their time.",
	.examples = "  operf -g -o run.opa ./program\n"
		    "  operf -e cpu-clock,page-faults:100 --label release=2.1 make\n"
		    "  operf -o - ./server | ssh desk 'cat > server.opa'\n",
	.groups = (const struct option_group[]){ { options, take_option, 0 }, { 0 } },
	.takes_command = true,
	.print_more_help = events_print_help,
};

static void settings_deinit(struct settings *settings)
{
	free(settings->recording.events.items);
	free(settings->recording.labels.items);
}

/** Each event on each CPU takes a descriptor, as does each mapped file. */
static void raise_file_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static struct opa_error *pass_to_recorder(void *context, const struct record *record, size_t event)
{
	return recorder_take(*(struct recorder **)context, record, event);
}

/** Sampling begins a moment before the kernel reports the exec, so the tracker is told first. */
static struct opa_error *announce_exec(struct recorder *recorder, const struct command *command)
{
	struct record record = {
		.kind = RECORD_NAME,
		.pid = (uint32_t)command->pid,
		.tid = (uint32_t)command->pid,
		.name = { bytes_base_name(bytes_of(command->name)), true },
	};
	return recorder_take(recorder, &record, 0);
}

static struct opa_error *follow(struct command *command, struct perf_source *source,
				struct recorder *recorder)
{
	int64_t deadline = INT64_MAX;
	while (!command->ended && clock_now(CLOCK_MONOTONIC) < deadline) {
		struct pollfd waits[] = {
			{ .fd = command->signal_fd, .events = POLLIN },
			{ .fd = perf_source_ready_fd(source), .events = POLLIN },
		};
		poll(waits, ARRAY_SIZE(waits), -1);
		if (waits[0].revents)
			command_take_signals(command);
		if (command->interruptions && deadline == INT64_MAX)
			deadline = clock_now(CLOCK_MONOTONIC) + GRACE_PERIOD;
		TRY(perf_source_deliver(source));
		TRY(recorder_tick(recorder));
	}
	return perf_source_finish(source);
}

static struct opa_error *report(const struct settings *settings, const char *name,
				const struct recording_totals *totals, struct notices *notices)
{
	const event_vector *events = &settings->recording.events;
	if (totals->lost)
		TRY(notices_warn(notices,
				 "%" PRIu64 " records were lost; sample less often with -F",
				 totals->lost));
	if (totals->throttled)
		TRY(notices_warn(notices,
				 "the kernel paused sampling %" PRIu64
				 " times; sample less often with -F",
				 totals->throttled));
	if (!totals->samples)
		TRY(notices_warn(notices,
				 "no samples: the command ended too soon, or mostly waited,"
				 " or the event never occurred; try a longer run or a higher -F"));
	program_warn(&operf, notices);
	bool user_only = events->items[0].excluded == OPA_MODE_KERNEL;
	program_say(&operf, "%" PRIu64 " samples of %s%s%s in %s (%" PRIu64 " bytes)",
		    totals->samples, events->items[0].type->name,
		    user_only ? " (user code only)" : "",
		    events->count > 1 ? " and other events" : "", name, totals->bytes);
	return NULL;
}

/** Sets *started once the command is running, and must be waited for whatever else happens. */
static struct opa_error *record(struct settings *settings, struct command *command,
				struct notices *notices, bool *started)
{
	struct recording_options *recording = &settings->recording;
	AUTO(destination_guard) struct destination *destination = NULL;
	AUTO(recorder_guard) struct recorder *recorder = NULL;
	AUTO(perf_source_guard) struct perf_source *source = NULL;
	raise_file_limit();
	TRY(perf_source_create(command->pid, &recording->events, recording->stack_method,
			       (struct record_sink){ pass_to_recorder, &recorder }, notices,
			       &source));
	TRY(destination_create(&settings->destination, notices, &destination));
	TRY(recorder_create(recording, perf_source_max_depth(), destination->fd, destination->name,
			    &recorder));
	TRY(announce_exec(recorder, command));
	program_warn(&operf, notices);

	TRY(command_start(command));
	*started = true;
	TRY(destination_publish(destination));
	TRY(follow(command, source, recorder));

	struct recording_totals totals;
	TRY(recorder_finish(recorder, &totals));
	TRY(destination_close(destination));
	return report(settings, destination->name, &totals, notices);
}

static struct opa_error *prepare(struct settings *settings, const struct operands *operands,
				 struct command **ret)
{
	const char *path = settings->destination.path;
	if (!operands->count)
		return error_new(OPA_ERROR_USAGE, "no command to run; see 'operf --help'");
	if (path && settings->destination.session_dir)
		return error_new(OPA_ERROR_USAGE, "give either --output or --session-dir");
	if (path && strchr(operands->items[0], '/'))
		TRY(output_check_not_input(path, operands->items[0]));
	settings->recording.command = operands->items;
	TRY(events_complete(&settings->recording.events, settings->frequency));
	return command_create(operands->items, path && output_is_standard(path), ret);
}

int main(int argc, char **argv)
{
	AUTO(settings_deinit)
	struct settings settings = {
		.recording = { .time_resolution = 1000, .segment_rows = DEFAULT_SEGMENT_ROWS },
		.frequency = DEFAULT_FREQUENCY,
	};
	struct notices notices = { 0 };
	struct operands operands;
	struct opa_error *error = program_parse(&operf, argc, argv, &settings, &operands);
	if (error || !operands.items)
		return program_finish(&operf, error, &notices);

	AUTO(command_guard) struct command *command = NULL;
	bool started = false;
	error = prepare(&settings, &operands, &command)
			?: record(&settings, command, &notices, &started);
	int status = program_finish(&operf, error, &notices);
	if (!started)
		return status;

	if (!command->ended)
		program_say(&operf, "recording has stopped; waiting for %s to end", command->name);
	command_wait(command);
	return status ?: command->exit_status;
}
