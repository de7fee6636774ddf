/* opcontrol: sets up, starts and stops oprofiled, as OProfile's script did. */
#include "collect/daemon/control.h"
#include "collect/daemon/files.h"
#include "collect/daemon/settings.h"
#include "collect/source/kmod_device.h"
#include "common/path.h"

#include <libgen.h>
#include <spawn.h>
#include <sys/wait.h>

enum {
	OPTION_INIT = OPTION_LONG_ONLY,
	OPTION_DEINIT,
	OPTION_SETUP,
	OPTION_STATUS,
	OPTION_START_DAEMON,
	OPTION_RESET,
	OPTION_SAVE,
	OPTION_OBSOLETE,
};

struct action {
	int id;
	const char *value;
};

struct control {
	struct daemon_settings settings;
	VECTOR(struct action) actions; ///< In the order in which they were typed.
	const char *folder;
	struct notices *notices;
};

static const struct option_spec options[] = {
	{ OPTION_INIT, "init", NULL, "load the kernel module, if it is needed" },
	{ OPTION_SETUP, "setup", NULL, "only save the settings, as any other use does too" },
	{ OPTION_STATUS, "status", NULL, "show the daemon's state and the settings" },
	{ OPTION_START_DAEMON, "start-daemon", NULL, "start the daemon, but not sampling" },
	{ 's', "start", NULL, "start sampling" },
	{ 'd', "dump", NULL, "write out what has been sampled" },
	{ 't', "stop", NULL, "pause sampling" },
	{ OPTION_SAVE, "save", "NAME", "rename the current session" },
	{ OPTION_RESET, "reset", NULL, "delete the current session" },
	{ 'h', "shutdown", NULL, "stop sampling, and end the daemon" },
	{ OPTION_DEINIT, "deinit", NULL, "likewise, and unload the module if it was needed" },
	{ 'l', "list-events", NULL, "run ophelp" },
	{ 'V', "verbose", NULL, NULL },
	{ OPTION_OBSOLETE, "kernel-range", "IGNORED", NULL },
	{ OPTION_OBSOLETE, "buffer-size", "IGNORED", NULL },
	{ OPTION_OBSOLETE, "buffer-watershed", "IGNORED", NULL },
	{ OPTION_OBSOLETE, "cpu-buffer-size", "IGNORED", NULL },
	{ OPTION_OBSOLETE, "note-table-size", "IGNORED", NULL },
	{ OPTION_OBSOLETE, "xen", "IGNORED", NULL },
	{ OPTION_OBSOLETE, "active-domains", "IGNORED", NULL },
	{ OPTION_OBSOLETE, "s390hwsampbufsize", "IGNORED", NULL },
	{ 0 },
};

static struct opa_error *take_option(void *context, int id, const char *value)
{
	return vector_push(&((struct control *)context)->actions, (struct action){ id, value });
}

static const struct program opcontrol = {
	.name = "opcontrol",
	.usage = "OPTION...",
	.summary = "Control oprofiled, the daemon that records the whole system.\n"
		   "Settings are kept, and apply when the daemon next starts.",
	.examples = "  opcontrol --setup --no-vmlinux --callgraph=16 && opcontrol --start\n"
		    "  opcontrol --dump && opreport -l\n"
		    "  opcontrol --save=monday --shutdown\n",
	.groups =
		(const struct option_group[]){
			{ options, take_option, 0 },
			{ daemon_options, daemon_take_option, offsetof(struct control, settings) },
			{ 0 },
		},
};

static void control_deinit(struct control *control)
{
	daemon_settings_deinit(&control->settings);
	free(control->actions.items);
}

/** Gives the path of a file that is installed beside this program. */
static struct opa_error *find_sibling(const char *name, char **ret)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	return self ? path_join(dirname(self), name, ret)
		    : error_system("cannot find %s, since /proc is not mounted", name);
}

/** Waits for it to end. */
static struct opa_error *run_program(const char *path, const char *argument)
{
	char *name = strrchr(path, '/') + 1;
	pid_t child;
	int status;
	fflush(stdout);
	errno = posix_spawn(&child, path, NULL, NULL, (char *[]){ name, (char *)argument, NULL },
			    environ);
	if (errno || waitpid(child, &status, 0) < 0)
		return error_system("cannot run %s", path);
	return status ? error_new(OPA_ERROR_USAGE, "%s failed", name) : NULL;
}

static struct opa_error *run_sibling(const char *name, const char *argument)
{
	AUTO_FREE char *path = NULL;
	TRY(find_sibling(name, &path));
	return run_program(path, argument);
}

static bool needs_module(const struct control *control)
{
	const char *sampler = daemon_setting(&control->settings, SETTING_SAMPLER);
	return strcmp(sampler, kmod_sampler.name) == 0 ||
	       (strcmp(sampler, perf_sampler.name) != 0 && !kernel_has_perf_events());
}

static struct opa_error *load_module(const struct control *control)
{
	if (!needs_module(control) || kmod_is_loaded())
		return NULL;
	AUTO_FREE char *path = NULL;
	TRY(find_sibling(KMOD_FILE, &path));
	if (access(path, F_OK) == 0)
		return kmod_load(path);
	struct opa_error *error = run_program("/sbin/modprobe", OPARCHIVE_NAME);
	return error ? error_prefix(error,
				    "the kernel module is needed; build it for this kernel,"
				    " and install it or copy it to %s",
				    path)
		     : NULL;
}

static struct opa_error *ask(const char *folder, enum request_kind kind, struct reply *ret)
{
	return control_ask(folder, &(struct request){ .kind = kind }, ret);
}

static struct opa_error *start(const struct control *control, bool sampling)
{
	struct reply before, after;
	TRY(ask(control->folder, REQUEST_STATUS, &before));
	if (!before.pid) {
		TRY(load_module(control));
		TRY(run_sibling("oprofiled", "--background"));
	}
	struct opa_error *error =
		ask(control->folder, sampling ? REQUEST_START : REQUEST_STATUS, &after);
	if (error && !before.pid)
		opa_error_destroy(ask(control->folder, REQUEST_SHUTDOWN, &after));
	if (!error)
		puts(sampling ? "Profiler running." : "Daemon started.");
	return error;
}

static struct opa_error *set_aside(const struct control *control, const char *name)
{
	struct request request = { .kind = name ? REQUEST_SAVE : REQUEST_RESET };
	if (snprintf(request.name, sizeof(request.name), "%s", name ?: "") >=
	    (int)sizeof(request.name))
		return error_new(OPA_ERROR_USAGE, "the name '%s' is too long", name);
	struct reply reply;
	TRY(control_ask(control->folder, &request, &reply));
	if (reply.pid)
		return NULL;
	AUTO_FREE char *path = NULL;
	if (name)
		TRY(files_saved_path(control->folder, name, &path));
	return files_set_aside(control->folder, path);
}

static struct opa_error *print_status(const struct control *control)
{
	struct reply reply;
	TRY(ask(control->folder, REQUEST_STATUS, &reply));
	if (reply.pid)
		printf("Daemon %s: pid %d\n", reply.sampling ? "running" : "paused", reply.pid);
	else
		puts("Daemon not running");
	daemon_settings_print(&control->settings, stdout);
	return NULL;
}

static struct opa_error *act(const struct control *control, struct action action)
{
	struct reply reply;
	switch (action.id) {
	case OPTION_INIT:
		if (!needs_module(control) && !kernel_has_perf_events())
			return error_new(OPA_ERROR_UNSUPPORTED,
					 "this kernel has no perf events; use --sampler=auto");
		return load_module(control);
	case OPTION_STATUS:
		return print_status(control);
	case OPTION_START_DAEMON:
	case 's':
		return start(control, action.id == 's');
	case 'd':
	case 't':
		TRY(ask(control->folder, action.id == 'd' ? REQUEST_DUMP : REQUEST_STOP, &reply));
		return reply.pid ? NULL
				 : notices_warn(control->notices, "the daemon is not running");
	case OPTION_SAVE:
	case OPTION_RESET:
		return set_aside(control, action.value);
	case 'h':
	case OPTION_DEINIT:
		TRY(ask(control->folder, REQUEST_SHUTDOWN, &reply));
		return action.id == OPTION_DEINIT && needs_module(control) ? kmod_unload() : NULL;
	case 'l':
		return run_sibling("ophelp", NULL);
	case 'V':
	case OPTION_OBSOLETE:
		return notices_warn(
			control->notices,
			"options for logging, buffers, kernel ranges and Xen are obsolete,"
			" and are ignored");
	default:
		return NULL;
	}
}

/** Checks and saves the settings that were typed, together with those that were saved before. */
static struct opa_error *update_settings(struct control *control)
{
	AUTO(daemon_settings_deinit) struct daemon_settings saved = { 0 };
	TRY(daemon_settings_load(&saved));
	TRY(daemon_settings_load(&control->settings));
	control->folder = daemon_setting(&control->settings, SETTING_SESSION_DIR);
	bool changed = false;
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
		changed |= strcmp(daemon_setting(&saved, setting),
				  daemon_setting(&control->settings, setting)) != 0;
	if (!changed)
		return NULL;

	AUTO(recording_options_deinit) struct recording_options checked = recording_options_for("");
	TRY(daemon_settings_apply(&control->settings, &checked, &(struct rotation){ 0 }));
	const char *old_folder = daemon_setting(&saved, SETTING_SESSION_DIR);
	struct reply reply;
	// One that cannot be reached is another user's, and no concern of these settings.
	opa_error_destroy(ask(old_folder, REQUEST_STATUS, &reply));
	if (reply.pid && strcmp(old_folder, control->folder) != 0)
		return error_new(OPA_ERROR_USAGE, "a daemon is running in %s; use --shutdown first",
				 old_folder);
	if (reply.pid)
		TRY(notices_warn(control->notices,
				 "the new settings apply after --shutdown and --start"));
	return daemon_settings_save(&control->settings);
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(control_deinit) struct control control = { .notices = notices };
	struct operands operands;
	// OProfile's takes an optional value, which no other option of ours does.
	for (int i = 1; i < argc; i++)
		if (bytes_start_with(bytes_of(argv[i]), "--verbose="))
			argv[i] = "--verbose";
	TRY(program_parse(&opcontrol, argc, argv, &control, &operands));
	if (!operands.items)
		return NULL;
	if (operands.count || argc < 2)
		return error_new(OPA_ERROR_USAGE, "it takes only options; see 'opcontrol --help'");
	TRY(update_settings(&control));
	for (size_t i = 0; i < control.actions.count; i++)
		TRY(act(&control, control.actions.items[i]));
	return fflush(stdout) ? error_system("cannot write to standard output") : NULL;
}

int main(int argc, char **argv)
{
	return program_run(&opcontrol, run, argc, argv);
}
