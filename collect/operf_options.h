/* operf's command line. */
#ifndef COLLECT_OPERF_OPTIONS_H
#define COLLECT_OPERF_OPTIONS_H

#include "collect/recording.h"
#include "common/program.h"

struct operf_settings {
	struct recording_options recording;
	struct destination_options destination;
	uint64_t frequency;
	int64_t duration; ///< 0 for no limit.
	bool whole_system;
	bool verbose;
	char *cgroup_path;
};

extern const struct program operf;

/** Fills in @p settings, which needs deinit even after a failure. Sets *done after --help. */
struct opa_error *operf_parse(int argc, char **argv, struct operf_settings *settings, bool *done);
void operf_settings_deinit(struct operf_settings *settings);

#endif
