#include "import/perf_script/endings.h"

#include <sys/param.h>

enum {
	/** A chain mostly differs from all earlier ones within so many steps of its leaf. */
	LIKELY_STEPS = 2,
	/** The table is far larger than the processor's cache, so chains are looked up together. */
	MOST_WAITING = INTERN_PREFETCH_ROWS / LIKELY_STEPS,
};

struct ending_numbers ending_numbers_empty(void)
{
	return (struct ending_numbers){ .table = INTERN_OF(struct fingerprint, bytes) };
}

void ending_numbers_deinit(struct ending_numbers *numbers)
{
	intern_deinit(&numbers->table);
	free(numbers->chains.items);
	free(numbers->fingerprints.items);
}

static void prefetch_likely(const struct ending_numbers *numbers,
			    const struct chain_endings *chains)
{
	struct fingerprint likely[INTERN_PREFETCH_ROWS];
	size_t count = 0, end = 0;
	for (size_t i = 0; i < numbers->waiting; i++) {
		end += chains[i].steps;
		for (size_t tried = 0; tried < LIKELY_STEPS && tried < chains[i].steps; tried++)
			likely[count++] = numbers->fingerprints.items[end - 1 - tried];
	}
	intern_prefetch(&numbers->table, likely, count);
}

/** @p fingerprints are those of the chain's endings, the shortest first. */
static struct opa_error *number_chain(struct intern *table, const struct fingerprint *fingerprints,
				      struct chain_endings *chain)
{
	uint32_t steps = chain->steps;
	for (; steps; steps--) {
		if ((chain->steps - steps) % INTERN_PREFETCH_ROWS == LIKELY_STEPS) {
			uint32_t count = MIN(steps, (uint32_t)INTERN_PREFETCH_ROWS);
			intern_prefetch(table, fingerprints + steps - count, count);
		}
		chain->old = intern_find(table, &fingerprints[steps - 1]);
		if (chain->old)
			break;
	}
	chain->old_steps = steps;
	chain->first_new = table->count + 1;
	for (; steps < chain->steps; steps++)
		TRY(intern_add(table, &fingerprints[steps], &(uint32_t){ 0 }));
	return NULL;
}

static struct opa_error *number_waiting(struct ending_numbers *numbers)
{
	if (!numbers->waiting)
		return NULL;
	struct chain_endings *chains = vector_end(&numbers->chains) - numbers->waiting;
	prefetch_likely(numbers, chains);
	const struct fingerprint *fingerprints = numbers->fingerprints.items;
	for (size_t i = 0; i < numbers->waiting; fingerprints += chains[i++].steps)
		TRY(number_chain(&numbers->table, fingerprints, &chains[i]));
	numbers->waiting = numbers->fingerprints.count = 0;
	return NULL;
}

struct opa_error *ending_numbers_add(struct ending_numbers *numbers, struct opa_bytes callers,
				     uint64_t offset)
{
	if (callers.size < ENDING_STEP)
		return NULL;
	struct chain_endings endings = { offset, offset + callers.size,
					 .steps = (uint32_t)howmany(callers.size, ENDING_STEP) };
	struct fingerprint ending = { 0 };
	for (size_t end = callers.size, size; end; end -= size) {
		size = MIN(end, ENDING_STEP);
		ending = hash_link(ending, bytes_at(callers.data + end - size, size));
		TRY(vector_push(&numbers->fingerprints, ending));
	}
	TRY(vector_push(&numbers->chains, endings));
	return ++numbers->waiting == MOST_WAITING ? number_waiting(numbers) : NULL;
}

struct opa_error *ending_numbers_take(struct ending_numbers *numbers, chain_endings_vector *ret)
{
	TRY(number_waiting(numbers));
	chain_endings_vector spent = *ret;
	*ret = numbers->chains;
	numbers->chains = spent;
	numbers->chains.count = 0;
	return NULL;
}
