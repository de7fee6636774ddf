/*
 * Writes the hourly files of a fleet, FOLDER/webH/NNN.opa, as collectors would have: one run for
 * each host from 2026-03-01T00:00Z, one part for each hour, and a flush for each minute.
 *
 * Usage: write_fleet FOLDER HOSTS HOURS SAMPLES-A-MINUTE
 *
 * Of every four samples, two are of the thread "worker" of "server", in main;serve;parse_N, one is
 * of its main thread, in main;accept, and one is of "cron", in main;tidy. At 14:02 on the first
 * day, web3 has twice as many again of the thread "collector" of "server", in main;collect;sweep.
 * Odd hosts have the label site=east, and even ones site=west.
 */
#include "common/output.h"
#include "common/program.h"
#include "format/model.h"

#include <sys/stat.h>

#define MINUTE (60 * (uint64_t)NANOSECONDS_PER_SECOND)
#define START_DATE (INT64_C(1772323200) * NANOSECONDS_PER_SECOND)
#define START_CLOCK (5 * MINUTE)

enum {
	PARSERS = 500,
	PERIOD = 10000000,
	SPIKE_HOST = 3,
	SPIKE_MINUTE = 14 * 60 + 2,
};

/** A sample's thread and stack. */
struct work {
	opa_index thread;
	opa_index stack;
};

struct hour {
	struct opa_profile *profile;
	struct opa_sample sample;
	struct work parsing[PARSERS];
	struct work accepting;
	struct work tidying;
	struct work sweeping;
};

static void hour_deinit(struct hour *hour)
{
	opa_profile_destroy(hour->profile);
}

static struct opa_error *add_call(struct opa_profile *profile, opa_index caller, const char *name,
				  opa_index *ret)
{
	struct opa_function function = { 0 };
	struct opa_frame frame = { 0 };
	struct opa_location location = { 0 };
	struct opa_stack stack = { .parent = caller };
	TRY(profile_add_string(profile, name, &function.name));
	TRY(opa_add_function(profile, &function, &frame.function));
	TRY(opa_add_frame(profile, &frame, &location.frame));
	TRY(opa_add_location(profile, &location, &stack.location));
	return opa_add_stack(profile, &stack, ret);
}

static struct opa_error *add_thread(struct hour *hour, const char *program, uint32_t process_id,
				    const char *name, uint32_t id, opa_index *ret)
{
	struct opa_profile *profile = hour->profile;
	struct opa_image image = { .kind = OPA_IMAGE_FILE };
	struct opa_process process = { .run = hour->sample.run, .has_id = true, .id = process_id };
	struct opa_thread thread = { .has_id = true, .id = id };
	TRY(profile_add_string(profile, program, &process.name));
	TRY(profile_add_string(profile, name, &thread.name));
	image.path = process.name;
	image.identity = process.name;
	TRY(opa_add_image(profile, &image, &process.application));
	TRY(opa_add_process(profile, &process, &thread.process));
	return opa_add_thread(profile, &thread, ret);
}

static struct opa_error *add_work(struct hour *hour)
{
	struct opa_profile *profile = hour->profile;
	opa_index root, serve, collect, worker;
	TRY(add_thread(hour, "server", 100, "server", 100, &hour->accepting.thread));
	TRY(add_thread(hour, "server", 100, "worker", 101, &worker));
	TRY(add_thread(hour, "server", 100, "collector", 102, &hour->sweeping.thread));
	TRY(add_thread(hour, "cron", 200, "cron", 200, &hour->tidying.thread));
	TRY(add_call(profile, 0, "main", &root));
	TRY(add_call(profile, root, "accept", &hour->accepting.stack));
	TRY(add_call(profile, root, "tidy", &hour->tidying.stack));
	TRY(add_call(profile, root, "collect", &collect));
	TRY(add_call(profile, collect, "sweep", &hour->sweeping.stack));
	TRY(add_call(profile, root, "serve", &serve));
	for (int i = 0; i < PARSERS; i++) {
		char name[32];
		snprintf(name, sizeof(name), "parse_%d", i);
		hour->parsing[i].thread = worker;
		TRY(add_call(profile, serve, name, &hour->parsing[i].stack));
	}
	return NULL;
}

static struct opa_error *add_run(struct hour *hour, unsigned host)
{
	struct opa_profile *profile = hour->profile;
	struct opa_run run = { .start_time = START_DATE,
			       .start_clock = START_CLOCK,
			       .time_resolution = 1,
			       .stack_method = OPA_STACKS_IMPORTED };
	struct opa_event event = { .period = PERIOD };
	struct opa_label label = { 0 };
	char text[32];
	snprintf(text, sizeof(text), "%016u", host);
	TRY(profile_add_string(profile, text, &run.id));
	snprintf(text, sizeof(text), "web%u", host);
	TRY(profile_add_string(profile, text, &run.host));
	TRY(profile_add_string(profile, "site", &label.key));
	TRY(profile_add_string(profile, host % 2 ? "east" : "west", &label.text));
	TRY(opa_label_insert(profile, &label, &run.labels));
	TRY(opa_add_run(profile, &run, &hour->sample.run));
	TRY(profile_add_string(profile, "cpu-clock", &event.name));
	TRY(profile_add_string(profile, "samples", &event.count_name));
	TRY(profile_add_string(profile, "count", &event.count_unit));
	TRY(profile_add_string(profile, "cpu", &event.weight_name));
	TRY(profile_add_string(profile, "nanoseconds", &event.weight_unit));
	return opa_add_event(profile, &event, &hour->sample.event);
}

static struct opa_error *add_sample(struct hour *hour, struct work work)
{
	hour->sample.thread = work.thread;
	hour->sample.stack = work.stack;
	return opa_add_sample(hour->profile, &hour->sample, NULL);
}

static struct opa_error *add_minute(struct hour *hour, uint64_t minute, uint64_t samples,
				    bool has_spike)
{
	for (uint64_t i = 0; i < samples; i++) {
		uint64_t scattered = (minute * samples + i) * UINT64_C(0x9e3779b97f4a7c15) >> 40;
		hour->sample.time = START_CLOCK + minute * MINUTE + i * (MINUTE / samples);
		TRY(add_sample(hour, i % 2   ? hour->parsing[scattered % PARSERS]
				     : i % 4 ? hour->accepting
					     : hour->tidying));
		for (int extra = 0; has_spike && extra < 2; extra++) {
			hour->sample.time++;
			TRY(add_sample(hour, hour->sweeping));
		}
	}
	return NULL;
}

static struct opa_error *write_hour(const char *path, unsigned host, uint32_t number,
				    uint64_t samples)
{
	AUTO(hour_deinit) struct hour hour = { .sample = { .count = 1, .weight = PERIOD } };
	TRY(opa_profile_create(&hour.profile));
	TRY(add_run(&hour, host));
	TRY(add_work(&hour));
	uint64_t first = 60 * (uint64_t)number;
	TRY(opa_add_part_start(hour.profile,
			       &(struct opa_part_start){ hour.sample.run, number, first * MINUTE },
			       NULL));

	AUTO(output_guard) struct output *output = NULL;
	AUTO(opa_writer_guard) struct opa_writer *writer = NULL;
	struct opa_writer_options options = { .program = "write_fleet",
					      .segment_id = (uint64_t)host << 32 | number,
					      .level = 1 };
	TRY(output_create(path, DEFFILEMODE, &output));
	TRY(opa_writer_create(fileno(output->stream), path, hour.profile, &options, &writer));
	for (uint64_t minute = first; minute < first + 60; minute++) {
		struct opa_part part = { hour.sample.run, number, .copies = minute == first,
					 .duration = MINUTE };
		TRY(opa_add_part(hour.profile, &part, NULL));
		TRY(add_minute(&hour, minute, samples,
			       host == SPIKE_HOST && minute == SPIKE_MINUTE));
		TRY(opa_writer_flush(writer));
	}
	TRY(opa_writer_finish(writer));
	return output_finish(output);
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	if (argc != 5)
		return error_new(OPA_ERROR_USAGE,
				 "give a folder, hosts, hours and samples a minute");
	uint64_t hosts, hours, samples;
	TRY(option_number(bytes_of(argv[2]), 1, 1000, &hosts));
	TRY(option_number(bytes_of(argv[3]), 1, 1000, &hours));
	TRY(option_number(bytes_of(argv[4]), 1, 1000000, &samples));
	AUTO(arena_deinit) struct arena arena = { 0 };
	for (unsigned host = 1; host <= hosts; host++) {
		struct opa_bytes folder, path;
		TRY(arena_format(&arena, &folder, "%s/web%u", argv[1], host));
		if (mkdir(folder.data, ACCESSPERMS) != 0 && errno != EEXIST)
			return error_system("cannot create %s", folder.data);
		for (unsigned number = 0; number < hours; number++) {
			TRY(arena_format(&arena, &path, "%s/%03u.opa", folder.data, number));
			TRY(write_hour(path.data, host, number, samples));
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	return program_run(&(struct program){ .name = "write_fleet" }, run, argc, argv);
}
