/* The daemon's settings: as options, as lines of ~/.oprofile/daemonrc, and as a recording. */
#ifndef COLLECT_DAEMON_SETTINGS_H
#define COLLECT_DAEMON_SETTINGS_H

#include "collect/recorder.h"
#include "common/program.h"

enum setting {
	SETTING_SESSION_DIR,
	SETTING_EVENTS,
	SETTING_FREQUENCY,
	SETTING_SEPARATE,
	SETTING_CALLGRAPH,
	SETTING_IMAGES,
	SETTING_VMLINUX,
	SETTING_ROTATE_TIME,
	SETTING_ROTATE_SIZE,
	SETTING_DISK_BUDGET,
	SETTING_SAMPLER,
	SETTING_COUNT,
};

/** As they were typed; NULL where they were not. Zeroed means none. */
struct daemon_settings {
	const char *values[SETTING_COUNT];
	struct arena arena;
};

void daemon_settings_deinit(struct daemon_settings *settings);

extern const struct option_spec daemon_options[];
struct opa_error *daemon_take_option(void *context, int id, const char *value);

/** Takes the saved value of each setting that has none. */
struct opa_error *daemon_settings_load(struct daemon_settings *settings);
struct opa_error *daemon_settings_save(const struct daemon_settings *settings);

/** The value, or its default. */
const char *daemon_setting(const struct daemon_settings *settings, enum setting setting);
void daemon_settings_print(const struct daemon_settings *settings, FILE *out);

/** Each is 0 for no limit. */
struct rotation {
	int64_t interval;
	uint64_t file_size;
	uint64_t budget;
};

/** Checks the settings and turns them into @p options, which start as the defaults. */
struct opa_error *daemon_settings_apply(const struct daemon_settings *settings,
					struct recording_options *options,
					struct rotation *rotation);

#endif
