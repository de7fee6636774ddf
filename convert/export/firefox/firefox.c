/* The Firefox Profiler's processed format. The viewer upgrades this version as it loads a file. */
#include "convert/export/command.h"
#include "convert/export/firefox/samples.h"

enum {
	PROCESSED_VERSION = 49,
	/** Of the format that Firefox itself wrote at that time. */
	GECKO_VERSION = 29,
};

static void write_empty_list(struct json *json, const char *key)
{
	json_open(json_key(json, key), '[');
	json_close(json, ']');
}

static void write_entry(struct json *json, const char *label, const char *value)
{
	json_open(json, '{');
	json_string(json_key(json, "label"), label);
	json_string(json_key(json, "format"), "string");
	json_string(json_key(json, "value"), value);
	json_close(json, '}');
}

/** The viewer shows these under "Profile Info". */
static void write_extras(const struct export_job *job, struct json *json)
{
	const struct caveat_list *caveats = &job->view->caveats;
	json_open(json_key(json, "extra"), '[');
	json_open(json, '{');
	json_string(json_key(json, "label"), caveats->count ? "Event and caveats" : "Event");
	json_open(json_key(json, "entries"), '[');
	write_entry(json, "Event", export_measure(job, 1)->name);
	for (size_t i = 0; i < caveats->count; i++)
		write_entry(json, "Caveat", caveats->items[i].text);
	json_close(json, ']');
	json_close(json, '}');
	json_close(json, ']');
}

static struct opa_error *write_meta(const struct export_job *job, const struct firefox_scale *scale,
				    struct json *json)
{
	const char *command;
	TRY(export_command(job, &command));
	json_open(json_key(json, "meta"), '{');
	json_number(json_key(json, "preprocessedProfileVersion"), PROCESSED_VERSION);
	json_number(json_key(json, "version"), GECKO_VERSION);
	json_string(json_key(json, "product"), *command ? command : export_measure(job, 1)->name);
	json_string(json_key(json, "importedFrom"), "opconvert");
	firefox_write_time(json_key(json, "startTime"), job->view->timeline.start_time);
	firefox_write_time(json_key(json, "interval"), (int64_t)scale->interval);
	json_number(json_key(json, "profilingStartTime"), 0);
	firefox_write_time(json_key(json, "profilingEndTime"), (int64_t)scale->duration);
	json_number(json_key(json, "processType"), 0);
	json_number(json_key(json, "stackwalk"), 1);
	// These keep the viewer from asking Mozilla's servers about the user's programs.
	json_flag(json_key(json, "symbolicated"), true);
	json_flag(json_key(json, "symbolicationNotSupported"), true);
	json_flag(json_key(json, "sourceCodeIsNotOnSearchfox"), true);
	json_flag(json_key(json, "usesOnlyOneStackType"), true);
	if (scale->activity_unit) {
		json_open(json_key(json, "sampleUnits"), '{');
		json_string(json_key(json, "time"), "ms");
		json_string(json_key(json, "eventDelay"), "ms");
		json_string(json_key(json, "threadCPUDelta"), scale->activity_unit);
		json_close(json, '}');
	}
	firefox_write_categories(json_key(json, "categories"));
	write_empty_list(json, "markerSchema");
	write_extras(job, json);
	json_close(json, '}');
	return NULL;
}

static void describe_track(const struct firefox_track *track, struct json *json)
{
	json_string(json_key(json, "name"), track->name);
	json_string(json_key(json, "tid"), track->tid);
	json_flag(json_key(json, "isMainThread"), track->is_main);
	json_string(json_key(json, "processName"), track->process_name);
	json_string(json_key(json, "pid"), track->pid);
	json_string(json_key(json, "processType"), "default");
	json_number(json_key(json, "processStartupTime"), 0);
	json_null(json_key(json, "processShutdownTime"));
	json_number(json_key(json, "registerTime"), 0);
	json_null(json_key(json, "unregisterTime"));
	write_empty_list(json, "pausedRanges");

	static const char *const marker_columns[] = { "data",	 "name",  "startTime",
						      "endTime", "phase", "category" };
	json_open(json_key(json, "markers"), '{');
	for (size_t i = 0; i < ARRAY_SIZE(marker_columns); i++)
		write_empty_list(json, marker_columns[i]);
	json_number(json_key(json, "length"), 0);
	json_close(json, '}');
}

static struct opa_error *write_firefox(const struct export_job *job)
{
	AUTO(firefox_tracks_deinit) struct firefox_tracks tracks = { 0 };
	AUTO(firefox_stacks_deinit) struct firefox_stacks stacks = { 0 };
	TRY(firefox_tracks_make(job, &tracks));
	TRY(firefox_stacks_init(&stacks, job->view));
	struct firefox_scale scale = firefox_scale_of(job);

	struct json json = { .out = job->out };
	json_open(&json, '{');
	TRY(write_meta(job, &scale, &json));
	json_open(json_key(&json, "threads"), '[');
	for (uint32_t i = 1; i <= tracks.tracks.count && !ferror(job->out); i++) {
		const struct firefox_track *track = intern_row(&tracks.tracks, i);
		json_open(&json, '{');
		describe_track(track, &json);
		TRY(firefox_write_samples(&scale, tracks.samples + track->first_sample,
					  track->sample_count, &stacks, &json));
		firefox_stacks_write(&stacks, &json);
		firefox_stacks_clear(&stacks);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	firefox_write_libraries(&stacks, json_key(&json, "libs"));
	write_empty_list(&json, "pages");
	json_close(&json, '}');
	return json.error;
}

const struct exporter firefox_exporter = {
	.name = "firefox",
	.summary = "each thread over time, for the Firefox Profiler",
	.patterns = (const char *const[]){ "*.json", NULL },
	.holds_one_event = true,
	.needs_stacks = true,
	.needs_lines = true,
	.needs_times = true,
	.write = write_firefox,
};
