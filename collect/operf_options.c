#include "collect/operf_options.h"

#include "collect/source/cpus.h"
#include "collect/source/running.h"
#include "common/path.h"
#include "config.h"

#include <sys/vfs.h>

enum {
	/** A record's size has 16 bits, and must also hold the registers and the kernel's frames.
	 */
	MAX_STACK_SIZE = 60 << 10,
	MAX_DURATION = 1000000000,
	CGROUP_MAGIC = 0x27e0eb,
	CGROUP2_MAGIC = 0x63677270,
};

enum {
	OPTION_CALL_GRAPH = OPTION_LONG_ONLY,
	OPTION_CGROUP,
	OPTION_DURATION,
	OPTION_JAVA,
	OPTION_LABEL,
	OPTION_NO_CHILDREN,
	OPTION_SAMPLER,
	OPTION_TABLE_MEMORY,
	OPTION_TIME_RESOLUTION,
};

static const struct option_spec target_options[] = {
	{ 'p', "pid", "PID,...",
	  "sample running processes and their descendants; may be repeated" },
	{ OPTION_NO_CHILDREN, "no-children", NULL,
	  "leave out the descendants of a COMMAND or PID" },
	{ 's', "system-wide", NULL, "sample every process" },
	{ OPTION_CGROUP, "cgroup", "DIR", "sample the processes of a cgroup" },
	{ 'C', "cpu", "LIST", "sample only on these CPUs, such as 0-3,8" },
	{ OPTION_DURATION, "duration", "SECONDS",
	  "stop after this long, and end a COMMAND with its children" },
	{ 0 },
};

static const struct option_spec sampling_options[] = {
	{ 'g', "callgraph", NULL, "record call stacks, in the best way that this machine has" },
	{ OPTION_CALL_GRAPH, "call-graph", "fp|dwarf[,BYTES]",
	  "follow frame pointers, or unwind a copy of BYTES of the stack (default: 16384)" },
	{ 'e', "events", "EVENT,...",
	  "what to sample (default: cycles, or else cpu-clock); see ophelp" },
	{ 'F', "frequency", "HZ",
	  "samples a second, for events with no count (default: 997; 199 for wall-clock)" },
	{ OPTION_SAMPLER, "sampler", "auto|perf|kmod|ptrace",
	  "perf events, the kernel module, or ptrace, which needs no privilege (default: auto)" },
	{ OPTION_JAVA, "java", NULL,
	  "load an agent into the JVMs of COMMAND or PID, to name their methods" },
	{ 'k', "vmlinux", "FILE", "take the kernel's names from this file" },
	{ 0 },
};

static const struct option_spec output_options[] = {
	{ 'o', "output", "FILE", "write to FILE or '-' (default: oprofile_data/current.opa)" },
	{ 'd', "session-dir", "DIR",
	  "write to DIR/current.opa, and keep the last as previous.opa" },
	{ 'a', "append", NULL, "add to the archive instead of replacing it" },
	{ OPTION_LABEL, "label", "KEY=VALUE", "describe the run; may be repeated" },
	{ OPTION_TIME_RESOLUTION, "time-resolution", "ns|us|ms|none",
	  "how exactly to keep the times of samples (default: us)" },
	{ 't', "separate-thread", NULL, "have reports show threads side by side" },
	{ 'c', "separate-cpu", NULL, "have reports show CPUs side by side" },
	{ OPTION_TABLE_MEMORY, "table-memory", "MB",
	  "the memory for stacks and names (default: 16)" },
	{ 'V', "verbose", "LIST", "say how the events were opened; LIST is ignored" },
	{ 'l', "lazy-conversion", NULL, NULL },
	{ 0 },
};

static struct opa_error *take_cgroup(struct operf_settings *settings, const char *name)
{
	// As a path, or as /proc/PID/cgroup gives it under either version of cgroups.
	static const char *const roots[] = { "", "/sys/fs/cgroup/perf_event", "/sys/fs/cgroup",
					     "/sys/fs/cgroup/unified" };
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		struct statfs mounted;
		free(TAKE(settings->cgroup_path));
		TRY(path_join(roots[i], name + (*name == '/'), &settings->cgroup_path));
		settings->recording.sampling.target.cgroup = settings->cgroup_path;
		if (statfs(settings->cgroup_path, &mounted) == 0 &&
		    (mounted.f_type == CGROUP_MAGIC || mounted.f_type == CGROUP2_MAGIC))
			return NULL;
	}
	return error_new(OPA_ERROR_USAGE, "there is no cgroup '%s' under /sys/fs/cgroup", name);
}

/** With commas as pgrep -d, prints them, or with spaces or lines as pidof and pgrep do. */
static struct opa_error *take_pids(struct target *target, const char *list)
{
	static const char separators[] = ", \t\r\n";
	list += strspn(list, separators);
	do {
		struct opa_bytes word = bytes_at(list, strcspn(list, separators));
		uint64_t number;
		TRY(option_number(word, 1, INT32_MAX, &number));
		pid_t pid = (pid_t)number;
		TRY(running_process_of(&pid));
		TRY(target_add_process(target, pid));
		list += word.size;
		list += strspn(list, separators);
	} while (*list);
	return NULL;
}

static struct opa_error *take_target_option(void *context, int id, const char *value)
{
	struct operf_settings *settings = context;
	struct target *target = &settings->recording.sampling.target;
	double seconds;
	settings->whole_system |= id == 's' || id == OPTION_CGROUP;
	switch (id) {
	case 'p':
		return take_pids(target, value);
	case OPTION_NO_CHILDREN:
		target->without_children = true;
		break;
	case 'C':
		return cpus_parse(bytes_of(value), &target->cpus);
	case OPTION_CGROUP:
		return take_cgroup(settings, value);
	case OPTION_DURATION:
		TRY(option_decimal(value, 0.001, MAX_DURATION, &seconds));
		settings->duration = (int64_t)(seconds * (double)NANOSECONDS_PER_SECOND);
		break;
	}
	return NULL;
}

static struct opa_error *take_call_graph(struct sampling *sampling, const char *value)
{
	static const char *const methods[] = { "fp", "dwarf", NULL };
	struct cursor fields = cursor_over(bytes_of(value), false);
	unsigned choice;
	TRY(option_choice(cursor_until(&fields, ','), methods, &choice));
	sampling->stack_method = choice ? OPA_STACKS_UNWOUND : OPA_STACKS_FRAME_POINTERS;
	if (choice && best_stack_method() != OPA_STACKS_UNWOUND)
		return error_new(OPA_ERROR_UNSUPPORTED, "this architecture or build has only fp");
	if (!fields.left)
		return NULL;
	uint64_t size;
	TRY(option_number(cursor_rest(&fields), sizeof(uint64_t), MAX_STACK_SIZE, &size));
	sampling->stack_size = (uint32_t)(size - size % sizeof(uint64_t));
	return NULL;
}

static struct opa_error *take_sampling_option(void *context, int id, const char *value)
{
	struct operf_settings *settings = context;
	struct recording_options *recording = &settings->recording;
	switch (id) {
	case 'g':
		recording->sampling.stack_method =
			recording->sampling.stack_method ?: best_stack_method();
		break;
	case OPTION_CALL_GRAPH:
		return take_call_graph(&recording->sampling, value);
	case 'e':
		return events_parse(value, &recording->sampling.events);
	case 'F':
		return option_number(bytes_of(value), 1, MAX_FREQUENCY, &settings->frequency);
	case OPTION_SAMPLER:
		return sampler_named(value, &recording->sampler);
	case OPTION_JAVA:
		recording->loads_java_agent = true;
		break;
	case 'k':
		recording->vmlinux = value;
		break;
	}
	return NULL;
}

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

static struct opa_error *take_output_option(void *context, int id, const char *value)
{
	static const char *const units[] = { "ns", "us", "ms", "none", NULL };
	static const uint64_t resolutions[] = { 1, 1000, 1000000, 0 };
	struct operf_settings *settings = context;
	struct recording_options *recording = &settings->recording;
	unsigned choice;
	double megabytes;
	settings->destination.append |= id == 'a';
	settings->verbose |= id == 'V';
	recording->separate |= id == 't' ? OPA_SEPARATE_THREADS : id == 'c' ? OPA_SEPARATE_CPUS : 0;
	switch (id) {
	case 'o':
		settings->destination.path = value;
		break;
	case 'd':
		settings->destination.session_dir = value;
		break;
	case OPTION_LABEL:
		return take_label(recording, value);
	case OPTION_TIME_RESOLUTION:
		TRY(option_choice(bytes_of(value), units, &choice));
		recording->time_resolution = resolutions[choice];
		break;
	case OPTION_TABLE_MEMORY:
		TRY(option_decimal(value, 0, 1 << 16, &megabytes));
		recording->table_memory = (uint64_t)(megabytes * (1 << 20));
		break;
	}
	return NULL;
}

const struct program operf = {
	.name = "operf",
	.usage = "[OPTION...] (COMMAND [ARGUMENT...] | -p PID,... | -s)",
	.summary = "Record where a command, a running process or the whole system spends its time.",
	.examples = "  operf -g -o run.opa ./program\n"
		    "  operf -g -p 1234 --duration 30 -o service.opa\n"
		    "  operf -e cpu-clock,page-faults:100 --label release=2.1 make\n"
		    "  operf -s -F 99 -o - | ssh desk 'cat > server.opa'\n",
	.groups = (const struct option_group[]){ { target_options, take_target_option, 0 },
						 { sampling_options, take_sampling_option, 0 },
						 { output_options, take_output_option, 0 },
						 { 0 } },
	.takes_command = true,
};

struct opa_error *operf_parse(int argc, char **argv, struct operf_settings *settings, bool *done)
{
	*settings = (struct operf_settings){
		.recording = recording_options_for("operf " PACKAGE_VERSION),
	};
	struct operands command;
	TRY(program_parse(&operf, argc, argv, settings, &command));
	*done = !command.items;
	if (*done)
		return NULL;

	struct target *target = &settings->recording.sampling.target;
	const char *path = settings->destination.path;
	settings->whole_system |= target->cpus.count && !command.count && !target->pid;
	if ((command.count > 0) + (target->pid > 0) + settings->whole_system != 1)
		return error_new(OPA_ERROR_USAGE,
				 "give exactly one of a command, --pid and --system-wide (which"
				 " --duration can end); see 'operf --help'");
	if (target->without_children && settings->whole_system)
		return error_new(OPA_ERROR_USAGE, "--no-children needs a command or --pid");
	if (path && settings->destination.session_dir)
		return error_new(OPA_ERROR_USAGE, "give either --output or --session-dir");
	if (path && command.count && strchr(command.items[0], '/'))
		TRY(output_check_not_input(path, command.items[0]));
	target->kind = command.count ? TARGET_COMMAND
		       : target->pid ? TARGET_PROCESS
				     : TARGET_SYSTEM;
	settings->recording.command = command.count ? command.items : argv;
	return events_complete(&settings->recording.sampling.events, settings->frequency);
}

void operf_settings_deinit(struct operf_settings *settings)
{
	recording_options_deinit(&settings->recording);
	free(settings->cgroup_path);
}
