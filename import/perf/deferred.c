#include "import/perf/deferred.h"

#include "common/input.h"

#include <linux/perf_event.h>

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum {
	MAX_HELD_SIZE = 64 << 20,
	/** The marker and the cookie. */
	DEFERRAL_SIZE = 2 * sizeof(uint64_t),
};

struct held_record {
	struct record record;
	uint32_t tag;
};

struct held_thread {
	uint32_t tid;
	VECTOR(struct held_record) records;
	char_vector bytes; ///< Each sample's chain, and then its raw data.
};

void deferred_chains_init(struct deferred_chains *chains, record_receiver *release, void *context)
{
	*chains = (struct deferred_chains){ release, context,
					    .threads = INTERN_OF(struct held_thread, tid) };
}

static void empty_thread(struct held_thread *thread)
{
	free(thread->records.items);
	free(thread->bytes.items);
	*thread = (struct held_thread){ .tid = thread->tid };
}

void deferred_chains_deinit(struct deferred_chains *chains)
{
	for (uint32_t i = 1; i <= chains->threads.count; i++)
		empty_thread(intern_row(&chains->threads, i));
	intern_deinit(&chains->threads);
	free(chains->joined.items);
}

static bool is_deferred(const struct record *record, uint64_t *cookie)
{
	if (record->kind != RECORD_SAMPLE || record->sample.chain.left < DEFERRAL_SIZE)
		return false;
	struct cursor end = record->sample.chain;
	cursor_skip(&end, end.left - DEFERRAL_SIZE);
	uint64_t marker = cursor_u64(&end);
	*cookie = cursor_u64(&end);
	return marker == CONTEXT_USER_DEFERRED;
}

/** @p callers may be NULL, or be those of another visit to the kernel. */
static struct opa_error *join(struct deferred_chains *chains, struct record *record,
			      const struct record *callers)
{
	struct sample_record *sample = &record->sample;
	uint64_t cookie;
	if (!is_deferred(record, &cookie))
		return NULL;
	sample->chain.left -= DEFERRAL_SIZE;
	if (!callers || callers->callers.cookie != cookie) {
		sample->is_unwound = true;
		sample->cut = OPA_CUT_UNWIND;
		return NULL;
	}
	bool big_endian = sample->chain.big_endian;
	uint64_t marker = big_endian ? htobe64(PERF_CONTEXT_USER) : htole64(PERF_CONTEXT_USER);
	chains->joined.count = 0;
	TRY(vector_append(&chains->joined, sample->chain.next, sample->chain.left));
	TRY(vector_append(&chains->joined, &marker, sizeof(marker)));
	TRY(vector_append(&chains->joined, callers->callers.chain.next,
			  callers->callers.chain.left));
	sample->chain = cursor_over(bytes_in(&chains->joined), big_endian);
	return NULL;
}

static struct opa_error *release_thread(struct deferred_chains *chains, struct held_thread *thread,
					const struct record *callers)
{
	struct cursor bytes = cursor_over(bytes_in(&thread->bytes), false);
	for (size_t i = 0; i < thread->records.count; i++) {
		struct held_record *held = &thread->records.items[i];
		struct sample_record *sample = &held->record.sample;
		if (held->record.kind == RECORD_SAMPLE) {
			sample->chain.next = cursor_bytes(&bytes, sample->chain.left).data;
			sample->raw.next = cursor_bytes(&bytes, sample->raw.left).data;
			TRY(join(chains, &held->record, callers));
		}
		TRY(chains->release(chains->context, &held->record, held->tag));
	}
	chains->held_size -=
		thread->records.count * sizeof(struct held_record) + thread->bytes.count;
	empty_thread(thread);
	return NULL;
}

static struct opa_error *hold(struct deferred_chains *chains, const struct record *record,
			      uint32_t tag)
{
	struct held_thread *thread;
	TRY(intern_get(&chains->threads, &(struct held_thread){ .tid = record->tid }, &thread));
	struct held_record held = { *record, tag };
	if (record->kind == RECORD_SAMPLE) {
		struct sample_record *sample = &held.record.sample;
		TRY(vector_append(&thread->bytes, sample->chain.next, sample->chain.left));
		TRY(vector_append(&thread->bytes, sample->raw.next, sample->raw.left));
		chains->held_size += sample->chain.left + sample->raw.left;
		sample->counters = (struct cursor){ 0 };
		sample->user = (struct user_state){ 0 };
	}
	chains->held_size += sizeof(held);
	TRY(vector_push(&thread->records, held));
	return chains->held_size > MAX_HELD_SIZE ? deferred_chains_finish(chains) : NULL;
}

struct opa_error *deferred_chains_take(struct deferred_chains *chains, const struct record *record,
				       uint32_t tag)
{
	uint64_t cookie;
	if (is_deferred(record, &cookie))
		return hold(chains, record, tag);
	uint32_t index = chains->held_size ? intern_find(&chains->threads, &record->tid) : 0;
	struct held_thread *thread = index ? intern_row(&chains->threads, index) : NULL;
	if (!thread || !thread->records.count)
		return chains->release(chains->context, record, tag);

	if (record->kind == RECORD_CALLERS)
		return release_thread(chains, thread, record);
	// A sample with a copy of its stack is too large to hold, and has no need to wait.
	if (record->kind == RECORD_SWITCH ||
	    (record->kind == RECORD_SAMPLE && !record->sample.user.stack.left))
		return hold(chains, record, tag);
	// The program that called the kernel has gone.
	if (record->kind == RECORD_EXIT || (record->kind == RECORD_NAME && record->name.by_exec))
		TRY(release_thread(chains, thread, NULL));
	return chains->release(chains->context, record, tag);
}

struct opa_error *deferred_chains_finish(struct deferred_chains *chains)
{
	for (uint32_t i = 1; i <= chains->threads.count; i++)
		TRY(release_thread(chains, intern_row(&chains->threads, i), NULL));
	intern_clear(&chains->threads);
	return NULL;
}
