/*
 * The viewer's tracks: one for each thread that has samples, whatever names it had. The viewer
 * needs ids that are unique, so those that several hosts, runs or programs had become "7", "7.1"
 * and so on.
 */
#ifndef CONVERT_EXPORT_FIREFOX_TRACKS_H
#define CONVERT_EXPORT_FIREFOX_TRACKS_H

#include "convert/export/exporter.h"

struct firefox_track {
	// The key.
	opa_index process;
	uint32_t id;
	opa_index thread_without_id;

	uint32_t sample_count;
	uint32_t first_sample; ///< In the tracks' `samples`.
	bool is_main;
	const char *name, *process_name;
	const char *tid, *pid;
};

struct firefox_tracks {
	struct intern tracks; ///< Of struct firefox_track, in order of their first samples.
	uint32_t *samples;    ///< Places in the timeline, by track and then by time.
};

/** Fills the zeroed @p ret with the samples of the job's measure. Texts are in the view's arena. */
struct opa_error *firefox_tracks_make(const struct export_job *job, struct firefox_tracks *ret);
void firefox_tracks_deinit(struct firefox_tracks *tracks);

#endif
