#include "collect/live_jit.h"

#include "collect/jit_feed.h"
#include "symbols/name/code_map.h"
#include "track/clock.h"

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
	struct code_map code;
	struct intern waiting;
};

struct live_jit {
	struct opa_profile *profile;
	VECTOR(struct jit_process) processes;
	bool was_late; ///< A caveat has said so.
};

struct opa_error *live_jit_create(struct opa_profile *profile, struct live_jit **ret)
{
	TRY(ALLOCATE(*ret, 1));
	(*ret)->profile = profile;
	return NULL;
}

static void remove_process(struct live_jit *jit, struct jit_process *process)
{
	jit_feed_destroy(process->feed);
	code_map_deinit(&process->code);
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

static struct opa_error *add_symbol(struct live_jit *jit, struct code_range code,
				    struct waiting_address at)
{
	// The symbol must not cover the addresses at which the earlier code was sampled.
	if (code.reuses) {
		code.start = at.address;
		code.end = at.address + 1;
	}
	return code_range_add_symbol(&code, jit->profile, at.image, NULL);
}

static struct opa_error *add_code(struct jit_process *process, const struct jit_code *code,
				  bool *reuses)
{
	struct code_range range = code_range_of(code->start, code->size, code->name);
	const struct code_range *source = code_map_find(&process->code, code->moved_from);
	if (!range.name.size && source)
		range.name = source->name;
	return range.name.size ? code_map_add(&process->code, range, reuses) : NULL;
}

static struct opa_error *name_waiting(struct live_jit *jit, struct jit_process *process)
{
	AUTO(intern_deinit) struct intern waited = process->waiting;
	process->waiting = INTERN_OF(struct waiting_address, image);
	for (uint32_t i = 1; i <= waited.count; i++) {
		const struct waiting_address *at = intern_row(&waited, i);
		const struct code_range *code = code_map_find(&process->code, at->address);
		uint32_t index;
		TRY(code ? add_symbol(jit, *code, *at) : intern_add(&process->waiting, at, &index));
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
	bool had_code = process->code.tree;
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
	if (!process->code.tree)
		TRY(read_news(jit, process, &news));

	struct waiting_address at = { opa_lookup_address(location), location->image };
	const struct code_range *code = code_map_find(&process->code, at.address);
	uint32_t index;
	if (!code)
		return process->waiting.count < MAX_WAITING
			       ? intern_add(&process->waiting, &at, &index)
			       : NULL;
	if (!code->reuses)
		return add_symbol(jit, *code, at);

	struct opa_function function = { 0 };
	struct opa_frame frame = { 0 };
	TRY(opa_text_add(jit->profile, code->name, &function.name));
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
		if (news.late_reuse && !jit->was_late)
			TRY(notices_caveat(
				notices,
				(struct caveat){ "late-jitdump",
						 .cure = "have it write a perf map" },
				"a JIT wrote its jitdump late and reused addresses, so some"
				" samples may have the older code's name"));
		jit->was_late |= news.late_reuse;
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
