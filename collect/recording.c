#include "collect/recording.h"

#include "collect/compactor.h"
#include "collect/source/family.h"
#include "collect/waits/observation.h"
#include "track/clock.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>

#define SWEEP_INTERVAL NANOSECONDS_PER_SECOND

enum {
	LONGEST_STEP_MS = 50,
	MAX_OTHERS = 2,
};

struct recording {
	struct recording_options *options;
	const struct destination_options *destination_options;
	struct notices *notices;
	void *source;
	struct recorder *recorder;
	struct destination *destination;
	int64_t swept_at;
	struct compactor compactor;
	struct recording_totals totals; ///< Once it is finished.
};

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
	struct recording *recording = context;
	struct family *family = recording->options->sampling.family;
	if (family)
		TRY(family_observe(family, record));
	if (family && family->target->without_children && record->kind != RECORD_LOSS &&
	    !observation_concerns_all(record)) {
		const struct member *member = family_find(family, record->pid);
		if (!member || !member->is_root)
			return NULL;
	}
	return recorder_take(recording->recorder, record, event);
}

/** Sampling begins a moment before the kernel reports the exec, so the tracker is told first. */
static struct opa_error *announce_exec(const struct recording *recording)
{
	uint32_t pid = (uint32_t)recording->options->sampling.target.pid;
	struct record record = { .kind = RECORD_NAME, .pid = pid, .tid = pid };
	record.name.text = bytes_base_name(bytes_of(recording->options->command[0]));
	record.name.by_exec = true;
	return recorder_take(recording->recorder, &record, 0);
}

struct opa_error *recording_create(struct recording_options *options,
				   const struct destination_options *destination,
				   struct notices *notices, struct recording **ret)
{
	AUTO(recording_guard) struct recording *recording = NULL;
	TRY(ALLOCATE(recording, 1));
	*recording = (struct recording){ options, destination, .notices = notices,
					 .compactor.notices = notices };
	raise_file_limit();
	if (options->sampling.target.kind != TARGET_SYSTEM)
		TRY(family_create(&options->sampling.target, &options->sampling.family));
	TRY(options->sampler->create(&options->sampling,
				     (struct record_sink){ pass_to_recorder, recording }, notices,
				     &recording->source));
	TRY(recorder_create(options, notices, &recording->recorder));
	TRY(destination_create(destination, notices, &recording->destination));
	TRY(recorder_begin_file(recording->recorder, recording->destination->fd,
				recording->destination->name));
	if (options->sampling.target.kind == TARGET_COMMAND)
		TRY(announce_exec(recording));
	*ret = TAKE(recording);
	return NULL;
}

void recording_destroy(struct recording *recording)
{
	if (!recording)
		return;
	recording->options->sampler->destroy(recording->source);
	recorder_destroy(recording->recorder);
	destination_destroy(recording->destination);
	compactor_deinit(&recording->compactor);
	free(recording);
}

struct opa_error *recording_start(struct recording *recording)
{
	// Whoever waits for the file may then count on being sampled.
	TRY(recording->options->sampler->start(recording->source));
	return destination_publish(recording->destination);
}

static struct opa_error *sweep_family(struct recording *recording)
{
	struct family *family = recording->options->sampling.family;
	int64_t now = clock_now(CLOCK_MONOTONIC);
	if (!family || now - recording->swept_at < SWEEP_INTERVAL)
		return NULL;
	family_sweep(family, recording->swept_at);
	recording->swept_at = now;
	return family_measure(family);
}

struct opa_error *recording_step(struct recording *recording, const int *others, size_t count)
{
	const struct sampler *sampler = recording->options->sampler;
	struct pollfd waits[1 + MAX_OTHERS] = { { sampler->ready_fd(recording->source), POLLIN,
						  0 } };
	for (size_t i = 0; i < count; i++)
		waits[1 + i] = (struct pollfd){ others[i], POLLIN, 0 };
	poll(waits, 1 + count, LONGEST_STEP_MS);
	TRY(recorder_prepare(recording->recorder));
	TRY(sampler->deliver(recording->source));
	TRY(sweep_family(recording));
	TRY(recorder_tick(recording->recorder));
	return compactor_step(&recording->compactor);
}

struct opa_error *recording_flush(struct recording *recording)
{
	// The first step takes what was waiting, and the second what the kernel still had.
	TRY(recording_step(recording, NULL, 0));
	TRY(recording_step(recording, NULL, 0));
	return recorder_flush(recording->recorder);
}

static struct opa_error *end_file(struct recording *recording)
{
	TRY(recorder_end_file(recording->recorder));
	return destination_close(recording->destination);
}

struct opa_error *recording_switch_file(struct recording *recording, const char *keep_as)
{
	const char *name = recording->destination->name;
	TRY(recording_flush(recording));
	TRY(end_file(recording));
	if (keep_as ? rename(name, keep_as) : unlink(name))
		return error_system("cannot %s %s", keep_as ? "rename" : "remove", name);
	if (keep_as)
		TRY(compactor_add(&recording->compactor, recording->destination->file, keep_as));

	struct destination *next;
	TRY(destination_create(recording->destination_options, recording->notices, &next));
	destination_destroy(recording->destination);
	recording->destination = next;
	TRY(recorder_begin_file(recording->recorder, next->fd, next->name));
	return destination_publish(next);
}

/** Compacts the files that are left, with the memory that sampling took. */
static struct opa_error *compact_last(struct recording *recording)
{
	const struct destination *destination = recording->destination;
	recording->totals = recorder_totals(recording->recorder);
	recording->options->sampler->destroy(TAKE(recording->source));
	recorder_destroy(TAKE(recording->recorder));
	if (!destination->is_named_file)
		return NULL;
	TRY(compactor_add(&recording->compactor, destination->file, destination->name));
	TRY(compactor_finish(&recording->compactor));
	recording->totals.file_bytes -=
		MIN(recording->compactor.saved, recording->totals.file_bytes);
	return NULL;
}

struct opa_error *recording_finish(struct recording *recording)
{
	TRY(recorder_prepare(recording->recorder));
	TRY(recording->options->sampler->finish(recording->source));
	TRY(recorder_end_run(recording->recorder));
	const struct family *family = recording->options->sampling.family;
	struct caveat survivors = {
		.kind = "children-running",
		.cure = "keep them in the foreground, or record them with -p",
	};
	if (family && family_has_survivors(family))
		TRY(notices_caveat(recording->notices, survivors,
				   "the recording ended while child processes were still running"));
	TRY(end_file(recording));
	return compact_last(recording);
}

const char *recording_name(const struct recording *recording)
{
	return recording->destination->name;
}

struct recording_totals recording_totals(const struct recording *recording)
{
	return recording->totals;
}

uint64_t recording_file_size(const struct recording *recording)
{
	return (uint64_t)lseek(recording->destination->fd, 0, SEEK_CUR);
}
