#include "convert/export/firefox/tracks.h"

struct id_uses {
	uint32_t id;

	uint32_t count;
};

struct listing {
	struct view *view;
	struct firefox_tracks *tracks;
	uint32_t *track_of_thread;
	const char **pids;    ///< By process.
	opa_text *main_names; ///< Likewise: a name of its main thread.
	struct intern pid_uses, tid_uses;
	bool has_several_hosts;
};

static void listing_deinit(struct listing *listing)
{
	free(listing->track_of_thread);
	free(listing->pids);
	free(listing->main_names);
	intern_deinit(&listing->pid_uses);
	intern_deinit(&listing->tid_uses);
}

void firefox_tracks_deinit(struct firefox_tracks *tracks)
{
	intern_deinit(&tracks->tracks);
	free(tracks->samples);
}

static bool has_several_hosts(const struct opa_profile *profile)
{
	for (opa_index i = 2; i <= opa_count(profile, OPA_RUNS); i++)
		if (opa_runs(profile)[i].host != opa_runs(profile)[1].host)
			return true;
	return false;
}

static bool is_main_thread(const struct opa_profile *profile, const struct opa_thread *thread)
{
	const struct opa_process *process = &opa_processes(profile)[thread->process];
	return process->has_id && thread->has_id && thread->id == process->id;
}

static struct opa_error *find_main_names(struct listing *listing)
{
	const struct opa_profile *profile = listing->view->profile;
	TRY(ALLOCATE(listing->main_names, (size_t)opa_count(profile, OPA_PROCESSES) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_THREADS); i++) {
		const struct opa_thread *thread = &opa_threads(profile)[i];
		if (is_main_thread(profile, thread))
			listing->main_names[thread->process] = thread->name;
	}
	return NULL;
}

static struct opa_error *make_unique(struct arena *arena, struct intern *uses, uint32_t id,
				     const char **ret)
{
	struct id_uses *entry;
	TRY(intern_get(uses, &(struct id_uses){ .id = id }, &entry));
	struct opa_bytes text;
	TRY(entry->count ? arena_format(arena, &text, "%u.%u", id, entry->count)
			 : arena_format(arena, &text, "%u", id));
	entry->count++;
	*ret = text.data;
	return NULL;
}

static struct opa_error *describe_track(struct listing *listing, struct firefox_track *track)
{
	struct view *view = listing->view;
	const struct opa_process *process = &opa_processes(view->profile)[track->process];
	const char **pid = &listing->pids[track->process];
	if (!*pid)
		TRY(make_unique(&view->arena, &listing->pid_uses,
				process->has_id ? process->id : track->id, pid));
	track->pid = *pid;
	TRY(make_unique(&view->arena, &listing->tid_uses, track->id, &track->tid));

	opa_text main_name = listing->main_names[track->process];
	struct opa_bytes name = main_name ? opa_text_get(view->profile, main_name)
					  : export_process_name(view, track->process);
	struct opa_bytes host =
		opa_text_get(view->profile, opa_runs(view->profile)[process->run].host);
	if (listing->has_several_hosts && host.size)
		TRY(arena_format(&view->arena, &name, "%s on %s", name.data, host.data));
	track->process_name = name.data;
	return NULL;
}

/** A track has the last name that its thread was sampled under. */
static struct opa_error *add_thread(struct listing *listing, opa_index row)
{
	const struct opa_profile *profile = listing->view->profile;
	const struct opa_thread *thread = &opa_threads(profile)[row];
	struct firefox_track key = { thread->process, thread->id,
				     .thread_without_id = thread->has_id ? 0 : row };
	struct intern *tracks = &listing->tracks->tracks;
	TRY(intern_add(tracks, &key, &listing->track_of_thread[row]));
	struct firefox_track *track = intern_row(tracks, listing->track_of_thread[row]);
	if (!track->tid)
		TRY(describe_track(listing, track));
	track->is_main = is_main_thread(profile, thread);
	track->name = thread->name ? opa_text_get(profile, thread->name).data : track->process_name;
	return NULL;
}

static struct firefox_track *track_of(const struct listing *listing, opa_index thread)
{
	return intern_row(&listing->tracks->tracks, listing->track_of_thread[thread]);
}

struct opa_error *firefox_tracks_make(const struct export_job *job, struct firefox_tracks *ret)
{
	struct view *view = job->view;
	const struct timeline *timeline = &view->timeline;
	ret->tracks = INTERN_OF(struct firefox_track, thread_without_id);
	AUTO(listing_deinit)
	struct listing listing = {
		.view = view,
		.tracks = ret,
		.pid_uses = INTERN_OF(struct id_uses, id),
		.tid_uses = INTERN_OF(struct id_uses, id),
		.has_several_hosts = has_several_hosts(view->profile),
	};
	TRY(ALLOCATE(listing.track_of_thread, (size_t)opa_count(view->profile, OPA_THREADS) + 1));
	TRY(find_main_names(&listing));
	TRY(ALLOCATE(listing.pids, (size_t)opa_count(view->profile, OPA_PROCESSES) + 1));
	for (size_t i = 0; i < timeline->samples.count; i++) {
		struct opa_sample sample = timeline_sample(timeline, i);
		if (!export_measure_of(job, &sample))
			continue;
		if (!listing.track_of_thread[sample.thread])
			TRY(add_thread(&listing, sample.thread));
		track_of(&listing, sample.thread)->sample_count++;
	}

	// Each track's share of the array is filled from its end.
	uint32_t total = 0;
	for (uint32_t i = 1; i <= ret->tracks.count; i++) {
		struct firefox_track *track = intern_row(&ret->tracks, i);
		total += track->sample_count;
		track->first_sample = total;
	}
	TRY(ALLOCATE(ret->samples, (size_t)total + 1));
	for (size_t i = timeline->samples.count; i-- > 0;) {
		struct opa_sample sample = timeline_sample(timeline, i);
		if (export_measure_of(job, &sample))
			ret->samples[--track_of(&listing, sample.thread)->first_sample] =
				(uint32_t)i;
	}
	return NULL;
}
