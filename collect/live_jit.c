#include "collect/live_jit.h"

#include "collect/jit_feed.h"
#include "common/intern.h"
#include "track/clock.h"

#include <sys/param.h>

enum {
	MAX_WAITING = 1 << 18
};

#define RETRY_INTERVAL NANOSECONDS_PER_SECOND
#define LATE (NANOSECONDS_PER_SECOND / 4)

/** A sampled address whose code has not been announced. */
struct waiting_address {
	uint64_t address;
	opa_index image;
};

struct jit_process {
	uint32_t pid;
	bool has_ended;
	struct jit_feed *feed;
	int64_t next_try;
	address_space code; ///< A region's label is its name.
	struct string_pool names;
	struct intern waiting;
};

struct live_jit {
	struct opa_profile *profile;
	VECTOR(struct jit_process) processes;
};

/** In this address space, a region that covers earlier code is marked as a copy. */
#define REGION_REUSED REGION_COPY

struct opa_error *live_jit_create(struct opa_profile *profile, struct live_jit **ret)
{
	TRY(ALLOCATE(*ret, 1));
	(*ret)->profile = profile;
	return NULL;
}

static void remove_process(struct live_jit *jit, struct jit_process *process)
{
	jit_feed_destroy(process->feed);
	free(process->code.items);
	string_pool_deinit(&process->names);
	intern_deinit(&process->waiting);
	*process = jit->processes.items[--jit->processes.count];
}

void live_jit_destroy(struct live_jit *jit)
{
	if (!jit)
		return;
	while (jit->processes.count)
		remove_process(jit, jit->processes.items);
	free(jit->processes.items);
	free(jit);
}

static struct jit_process *find_process(const struct live_jit *jit, uint32_t pid)
{
	for (size_t i = 0; i < jit->processes.count; i++)
		if (jit->processes.items[i].pid == pid && !jit->processes.items[i].has_ended)
			return &jit->processes.items[i];
	return NULL;
}

static struct opa_error *get_process(struct live_jit *jit, uint32_t pid, struct jit_process **ret)
{
	*ret = find_process(jit, pid);
	if (*ret)
		return NULL;
	TRY(vector_push(&jit->processes,
			(struct jit_process){
				.pid = pid, .waiting = INTERN_OF(struct waiting_address, image) }));
	*ret = &jit->processes.items[jit->processes.count - 1];
	return NULL;
}

struct opa_error *live_jit_observe(struct live_jit *jit, const struct record *record)
{
	struct jit_process *process;
	bool starts_program = (record->kind == RECORD_NAME && record->name.by_exec) ||
			      (record->kind == RECORD_FORK && record->pid == record->tid);
	if (starts_program && (process = find_process(jit, record->pid)))
		process->has_ended = true;
	if (record->kind != RECORD_MAP || !bytes_end_with(record->map.path, ".dump") ||
	    !bytes_start_with(bytes_base_name(record->map.path), "jit-"))
		return NULL;

	AUTO_FREE char *path = strndup(record->map.path.data, record->map.path.size);
	if (!path)
		return error_no_memory();
	TRY(get_process(jit, record->pid, &process));
	return process->feed ? NULL : jit_feed_open(record->pid, path, &process->feed);
}

static struct opa_error *add_symbol(struct live_jit *jit, const struct jit_process *process,
				    const struct region *code, struct waiting_address at)
{
	struct opa_symbol symbol = { code->start, at.image, OPA_SOURCE_JIT, 0,
				     code->end - code->start };
	// Nothing tells which of the two was sampled, nor may this cover the other's samples.
	if (code->kind == REGION_REUSED)
		symbol =
			(struct opa_symbol){ at.address, at.image, OPA_SOURCE_JIT_AMBIGUOUS, 0, 1 };
	TRY(opa_text_add(jit->profile, string_pool_get(&process->names, code->label),
			 &symbol.name));
	return opa_add_symbol(jit->profile, &symbol, NULL);
}

static struct opa_error *add_code(struct jit_process *process, const struct jit_code *code,
				  bool *reuses)
{
	struct region region = {
		.start = code->start,
		.end = code->start + MIN(code->size, UINT64_MAX - code->start),
	};
	const struct region *source = address_space_find(&process->code, code->moved_from);
	if (code->name.size)
		TRY(string_pool_add(&process->names, code->name, &region.label));
	else if (source)
		region.label = source->label;

	const struct region *old = address_space_overlap(&process->code, region.start, region.end);
	*reuses = false;
	if (!region.label || (old && old->start == region.start && old->end == region.end &&
			      old->label == region.label))
		return NULL;
	*reuses = old;
	region.kind = old ? REGION_REUSED : REGION_IMAGE;
	return address_space_map(&process->code, &region);
}

static struct opa_error *name_waiting(struct live_jit *jit, struct jit_process *process)
{
	AUTO(intern_deinit) struct intern waited = process->waiting;
	process->waiting = INTERN_OF(struct waiting_address, image);
	for (uint32_t i = 1; i <= waited.count; i++) {
		const struct waiting_address *at = intern_row(&waited, i);
		const struct region *code = address_space_find(&process->code, at->address);
		uint32_t index;
		TRY(code ? add_symbol(jit, process, code, *at)
			 : intern_add(&process->waiting, at, &index));
	}
	return NULL;
}

struct news {
	bool any;
	bool reuse;
	bool late_reuse;
};

static struct opa_error *read_news(struct live_jit *jit, struct jit_process *process,
				   struct news *news)
{
	int64_t now = clock_now(CLOCK_MONOTONIC);
	*news = (struct news){ 0 };
	if (!process->feed && !process->has_ended && now >= process->next_try) {
		process->next_try = now + RETRY_INTERVAL;
		TRY(jit_feed_open(process->pid, NULL, &process->feed));
	}
	bool had_code = process->code.count;
	for (bool found = process->feed; found;) {
		struct jit_code code;
		bool reuses = false;
		TRY(jit_feed_next(process->feed, &code, &found));
		if (found)
			TRY(add_code(process, &code, &reuses));
		news->any |= found;
		news->reuse |= reuses;
		news->late_reuse |=
			reuses && had_code && code.time && now - (int64_t)code.time > LATE;
	}
	return news->any ? name_waiting(jit, process) : NULL;
}

struct opa_error *live_jit_name(struct live_jit *jit, uint32_t pid, struct opa_location *location)
{
	struct jit_process *process;
	struct news news;
	TRY(get_process(jit, pid, &process));
	if (!process->code.count)
		TRY(read_news(jit, process, &news));

	struct waiting_address at = { opa_lookup_address(location), location->image };
	const struct region *code = address_space_find(&process->code, at.address);
	uint32_t index;
	if (!code)
		return process->waiting.count < MAX_WAITING
			       ? intern_add(&process->waiting, &at, &index)
			       : NULL;
	if (code->kind != REGION_REUSED)
		return add_symbol(jit, process, code, at);

	struct opa_function function = { 0 };
	struct opa_frame frame = { 0 };
	TRY(opa_text_add(jit->profile, string_pool_get(&process->names, code->label),
			 &function.name));
	TRY(opa_add_function(jit->profile, &function, &frame.function));
	return opa_add_frame(jit->profile, &frame, &location->frame);
}

struct opa_error *live_jit_poll(struct live_jit *jit, struct tracker *tracker,
				struct notices *notices)
{
	for (size_t i = jit->processes.count; i-- > 0;) {
		struct jit_process *process = &jit->processes.items[i];
		struct news news;
		TRY(read_news(jit, process, &news));
		if (news.reuse)
			TRY(tracker_forget_locations(tracker, process->pid));
		if (news.late_reuse)
			TRY(notices_warn(
				notices,
				"process %u wrote its jitdump late and reused addresses, so some"
				" samples may have the older code's name; a perf map is written at once",
				process->pid));
		if (process->has_ended)
			remove_process(jit, process);
	}
	return NULL;
}

void live_jit_sweep(struct live_jit *jit, const struct tracker *tracker)
{
	for (size_t i = 0; i < jit->processes.count; i++)
		jit->processes.items[i].has_ended |=
			!tracker_knows(tracker, jit->processes.items[i].pid);
}

struct opa_error *live_jit_move(struct live_jit *jit, struct opa_profile *profile)
{
	for (size_t i = 0; i < jit->processes.count; i++) {
		struct jit_process *process = &jit->processes.items[i];
		AUTO(intern_deinit) struct intern waited = process->waiting;
		process->waiting = INTERN_OF(struct waiting_address, image);
		for (uint32_t j = 1, index; process->feed && j <= waited.count; j++) {
			struct waiting_address *at = intern_row(&waited, j);
			TRY(opa_copy(profile, jit->profile, OPA_IMAGES, at->image, &at->image));
			TRY(intern_add(&process->waiting, at, &index));
		}
	}
	jit->profile = profile;
	return NULL;
}
