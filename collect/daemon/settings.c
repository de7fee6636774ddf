#include "collect/daemon/settings.h"

#include "common/input.h"
#include "common/output.h"
#include "common/path.h"
#include "common/text.h"
#include "format/session.h"

#include <sys/stat.h>

enum {
	MEGABYTE = 1 << 20,
	FILES_IN_BUDGET = 8,
	OPTION_NO_VMLINUX = OPTION_LONG_ONLY + SETTING_COUNT,
};

#define LONG_OPTION(setting) (OPTION_LONG_ONLY + (setting))

const struct option_spec daemon_options[] = {
	{ LONG_OPTION(SETTING_SESSION_DIR), "session-dir", "DIR",
	  "where the samples go (default: " SYSTEM_SESSION_DIR ")" },
	{ 'e', "event", "EVENT", "what to sample, or 'default'; may be repeated" },
	{ 'F', "frequency", "HZ", "samples a second, for events with no count (default: 997)" },
	{ 'p', "separate", "thread|cpu|all|none|lib|library|kernel,...",
	  "have reports show threads or CPUs side by side; libraries and the kernel are always kept apart" },
	{ 'c', "callgraph", "DEPTH", "record whole stacks, unless it is 0" },
	{ 'i', "image", "FILE,...",
	  "keep only the samples of these programs and images, or 'all'" },
	{ LONG_OPTION(SETTING_VMLINUX), "vmlinux", "FILE",
	  "take the kernel's names from this file" },
	{ OPTION_NO_VMLINUX, "no-vmlinux", NULL, "take them from kallsyms" },
	{ LONG_OPTION(SETTING_ROTATE_TIME), "rotate-time", "SECONDS",
	  "start a new file this often" },
	{ LONG_OPTION(SETTING_ROTATE_SIZE), "rotate-size", "MB", "start a new file at this size" },
	{ LONG_OPTION(SETTING_DISK_BUDGET), "disk-budget", "MB",
	  "remove the oldest files past this" },
	{ LONG_OPTION(SETTING_SAMPLER), "sampler", "auto|perf|kmod",
	  "perf events, or the kernel module (default: auto)" },
	{ 0 },
};

static const struct {
	const char *key;
	const char *title;
	const char *fallback;
	int letter;
} table[SETTING_COUNT] = {
	[SETTING_SESSION_DIR] = { "SESSION_DIR", "Session-dir", SYSTEM_SESSION_DIR, 0 },
	[SETTING_EVENTS] = { "EVENTS", "Events", "default", 'e' },
	[SETTING_FREQUENCY] = { "FREQUENCY", "Frequency", "997", 'F' },
	[SETTING_SEPARATE] = { "SEPARATE", "Separate options", "none", 'p' },
	[SETTING_CALLGRAPH] = { "CALLGRAPH", "Call-graph depth", "0", 'c' },
	[SETTING_IMAGES] = { "IMAGE_FILTER", "Image filter", "all", 'i' },
	[SETTING_VMLINUX] = { "VMLINUX", "vmlinux file", "none", 0 },
	[SETTING_ROTATE_TIME] = { "ROTATE_TIME", "Rotate after seconds", "0", 0 },
	[SETTING_ROTATE_SIZE] = { "ROTATE_SIZE", "Rotate at MB", "0", 0 },
	[SETTING_DISK_BUDGET] = { "DISK_BUDGET", "Disk budget in MB", "0", 0 },
	[SETTING_SAMPLER] = { "SAMPLER", "Sampler", "auto", 0 },
};

void daemon_settings_deinit(struct daemon_settings *settings)
{
	arena_deinit(&settings->arena);
}

const char *daemon_setting(const struct daemon_settings *settings, enum setting setting)
{
	const char *value = settings->values[setting];
	return value && *value ? value : table[setting].fallback;
}

/** Paths are saved for a daemon that starts elsewhere; and the kernel reports images' real ones. */
static struct opa_error *make_absolute(struct arena *arena, struct opa_bytes path,
				       struct opa_bytes *ret)
{
	TRY(arena_copy(arena, path, &path));
	AUTO_FREE char *real = realpath(path.data, NULL);
	AUTO_FREE char *folder = real || path.data[0] == '/' ? NULL : getcwd(NULL, 0);
	return arena_format(arena, ret, "%s%s%s", folder ?: "", folder ? "/" : "",
			    real ?: path.data);
}

static struct opa_error *append(struct arena *arena, const char **list, struct opa_bytes item)
{
	TRY(arena_format(arena, &item, "%s%s%.*s", *list ?: "", *list ? "," : "",
			 BYTES_FORMAT(item)));
	*list = item.data;
	return NULL;
}

struct opa_error *daemon_take_option(void *context, int id, const char *value)
{
	struct daemon_settings *settings = context;
	if (id == OPTION_NO_VMLINUX) {
		settings->values[SETTING_VMLINUX] = "none";
		return NULL;
	}
	if (strchr(value, '\n'))
		return error_new(OPA_ERROR_USAGE, "a setting cannot hold a line break");
	enum setting setting = 0;
	while (id != LONG_OPTION((int)setting) && id != table[setting].letter)
		setting++;

	const char **stored = &settings->values[setting];
	if (setting == SETTING_EVENTS)
		return append(&settings->arena, stored, bytes_of(value));
	bool is_path = setting == SETTING_SESSION_DIR || setting == SETTING_VMLINUX ||
		       setting == SETTING_IMAGES;
	*stored = value;
	if (!is_path || strcmp(value, table[setting].fallback) == 0)
		return NULL;
	*stored = NULL;
	for (struct cursor list = cursor_over(bytes_of(value), false); list.left;) {
		struct opa_bytes path = cursor_until(&list, setting == SETTING_IMAGES ? ',' : '\0');
		TRY(make_absolute(&settings->arena, path, &path));
		TRY(append(&settings->arena, stored, path));
	}
	return NULL;
}

static struct opa_error *find_file(char **folder, char **file)
{
	TRY(path_join(getenv("HOME") ?: "", ".oprofile", folder));
	return path_join(*folder, "daemonrc", file);
}

struct opa_error *daemon_settings_load(struct daemon_settings *settings)
{
	AUTO_FREE char *folder = NULL;
	AUTO_FREE char *path = NULL;
	AUTO_FREE char_vector text = { 0 };
	TRY(find_file(&folder, &path));
	TRY(read_optional_file(path, &text));
	for (struct cursor lines = cursor_over(bytes_without_mark(bytes_in(&text)), false);
	     lines.left;) {
		struct cursor line = cursor_over(cursor_until(&lines, '\n'), false);
		struct opa_bytes key = bytes_trim(cursor_until(&line, '=')), value;
		for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
			if (settings->values[setting] || !bytes_are(key, table[setting].key))
				continue;
			TRY(arena_copy(&settings->arena, bytes_trim(cursor_rest(&line)), &value));
			settings->values[setting] = value.data;
		}
	}
	return NULL;
}

struct opa_error *daemon_settings_save(const struct daemon_settings *settings)
{
	AUTO_FREE char *folder = NULL;
	AUTO_FREE char *path = NULL;
	TRY(find_file(&folder, &path));
	if (mkdir(folder, S_IRWXU) != 0 && errno != EEXIST)
		return error_system(
			"cannot create %s for the settings; set HOME to a writable folder", folder);
	AUTO(output_guard) struct output *output = NULL;
	TRY(output_create(path, S_IRUSR | S_IWUSR, &output));
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
		fprintf(output->stream, "%s=%s\n", table[setting].key,
			daemon_setting(settings, setting));
	return output_finish(output);
}

void daemon_settings_print(const struct daemon_settings *settings, FILE *out)
{
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
		fprintf(out, "%s: ", table[setting].title);
		text_print(out, bytes_of(daemon_setting(settings, setting)));
		fputc('\n', out);
	}
}

static struct opa_error *apply_one(enum setting setting, const char *value,
				   struct recording_options *options, double *number)
{
	// Libraries and the kernel are always kept apart by application.
	static const char *const axes[] = { "thread", "cpu",	 "all",	   "none",
					    "lib",    "library", "kernel", NULL };
	static const unsigned bits[ARRAY_SIZE(axes)] = { OPA_SEPARATE_THREADS, OPA_SEPARATE_CPUS,
							 OPA_SEPARATE_THREADS | OPA_SEPARATE_CPUS };
	bool is_default = strcmp(value, table[setting].fallback) == 0;
	switch (setting) {
	case SETTING_SESSION_DIR:
		return NULL;
	case SETTING_EVENTS:
		return is_default ? NULL : events_parse(value, &options->sampling.events);
	case SETTING_SEPARATE:
		return option_flags(value, axes, bits, &options->separate);
	case SETTING_IMAGES:
		for (struct cursor list = cursor_over(bytes_of(value), false);
		     !is_default && list.left;)
			TRY(vector_push(&options->only_images, cursor_until(&list, ',')));
		return NULL;
	case SETTING_VMLINUX:
		options->vmlinux = is_default ? NULL : value;
		return is_default || access(value, R_OK) == 0
			       ? NULL
			       : error_system("cannot read %s", value);
	case SETTING_SAMPLER:
		TRY(sampler_named(value, &options->sampler));
		return options->sampler == &ptrace_sampler
			       ? error_new(OPA_ERROR_USAGE, "ptrace cannot sample the whole system")
			       : NULL;
	case SETTING_FREQUENCY:
		return option_decimal(value, 1, MAX_FREQUENCY, number);
	default:
		return option_decimal(value, 0, 1e9, number);
	}
}

struct opa_error *daemon_settings_apply(const struct daemon_settings *settings,
					struct recording_options *options,
					struct rotation *rotation)
{
	double numbers[SETTING_COUNT] = { 0 };
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
		struct opa_error *error = apply_one(setting, daemon_setting(settings, setting),
						    options, &numbers[setting]);
		if (error)
			return error_prefix(error, "%s", table[setting].title);
	}
	*rotation = (struct rotation){
		.interval =
			(int64_t)(numbers[SETTING_ROTATE_TIME] * (double)NANOSECONDS_PER_SECOND),
		.file_size = (uint64_t)(numbers[SETTING_ROTATE_SIZE] * MEGABYTE),
		.budget = (uint64_t)(numbers[SETTING_DISK_BUDGET] * MEGABYTE),
	};
	rotation->file_size = rotation->file_size ?: rotation->budget / FILES_IN_BUDGET;
	if (rotation->budget && rotation->file_size > rotation->budget / 2)
		return error_new(OPA_ERROR_USAGE,
				 "--disk-budget must be at least twice --rotate-size");
	options->sampling.target.kind = TARGET_SYSTEM;
	options->sampling.stack_method =
		numbers[SETTING_CALLGRAPH] > 0 ? best_stack_method() : OPA_STACKS_NONE;
	return events_complete(&options->sampling.events, (uint64_t)numbers[SETTING_FREQUENCY]);
}
