#include "format/row_store.h"

#include "common/prefetch.h"

/** Hashing is quicker than comparing a sample with more than this many. */
enum {
	MAX_COMPARED = 16
};

struct opa_error *row_store_init(struct row_store *store, enum opa_table table)
{
	store->schema = schema_of(table);
	store->holds_samples = table == OPA_SAMPLES;
	store->rows.row_size = store->schema->row_size;
	store->rows.key_size = store->schema->key_size;
	return intern_reserve(&store->rows, 0);
}

void row_store_deinit(struct row_store *store)
{
	intern_deinit(&store->rows);
	free(store->first_by_stack.items);
}

void row_store_clear(struct row_store *store)
{
	intern_clear(&store->rows);
	store->first_by_stack.count = 0;
	store->hashed = 0;
	store->latest_time = 0;
}

static struct opa_error *append(struct row_store *store, const void *row, opa_index *ret)
{
	*ret = store->rows.count + 1;
	return intern_append(&store->rows, row, 1);
}

static bool needs_hashing(const struct row_store *store, opa_index index)
{
	const void *row = intern_row(&store->rows, index);
	return store->holds_samples ? ((const struct opa_sample *)row)->time != 0
				    : column_get(store->schema->columns, row) + 1 != index;
}

static struct opa_error *add_by_hash(struct row_store *store, const void *row, opa_index *ret)
{
	for (; store->hashed < store->rows.count; store->hashed++)
		if (needs_hashing(store, store->hashed + 1))
			TRY(intern_hash_row(&store->rows, store->hashed + 1));
	TRY(intern_add(&store->rows, row, ret));
	store->hashed = store->rows.count;
	return NULL;
}

/** A row that comes straight after its parent, as most do, is found there. */
static struct opa_error *add_to_tree(struct row_store *store, const void *row, opa_index *ret)
{
	opa_index parent = (opa_index)column_get(store->schema->columns, row);
	if (parent == store->rows.count)
		return append(store, row, ret);
	*ret = parent + 1;
	return intern_has_key(&store->rows, *ret, row) ? NULL : add_by_hash(store, row, ret);
}

/** Most stacks have one sum. */
static struct opa_error *add_sum(struct row_store *store, const struct opa_sample *sample,
				 opa_index *ret)
{
	u32_vector *firsts = &store->first_by_stack;
	if (sample->stack >= firsts->count)
		TRY(vector_resize(firsts, (size_t)sample->stack + 1));
	*ret = firsts->items[sample->stack];
	if (*ret)
		return intern_has_key(&store->rows, *ret, sample)
			       ? NULL
			       : intern_add(&store->rows, sample, ret);
	TRY(append(store, sample, ret));
	firsts->items[sample->stack] = *ret;
	return NULL;
}

void row_store_prefetch(const struct row_store *store, const void *rows, size_t count)
{
	const struct opa_sample *samples = rows;
	const u32_vector *firsts = &store->first_by_stack;
	if (!store->holds_samples || samples->time) {
		intern_prefetch(&store->rows, rows, count);
		return;
	}
	for (size_t i = 0; i < count; i++)
		if (samples[i].stack < firsts->count)
			prefetch(&firsts->items[samples[i].stack]);
	for (size_t i = 0; i < count; i++) {
		opa_index first =
			samples[i].stack < firsts->count ? firsts->items[samples[i].stack] : 0;
		const struct opa_sample *sum = intern_row(&store->rows, first);
		prefetch(sum);
		prefetch(&sum->weight);
	}
}

/** While samples come in order of time, only the last few can be equal to the next. */
static struct opa_error *add_timed(struct row_store *store, const struct opa_sample *sample,
				   opa_index *ret)
{
	if (sample->time > store->latest_time) {
		store->latest_time = sample->time;
		store->first_at_latest_time = store->rows.count + 1;
	}
	if (sample->time < store->latest_time ||
	    store->rows.count + 1 - store->first_at_latest_time > MAX_COMPARED)
		return add_by_hash(store, sample, ret);
	for (*ret = store->first_at_latest_time; *ret <= store->rows.count; ++*ret)
		if (intern_has_key(&store->rows, *ret, sample))
			return NULL;
	return append(store, sample, ret);
}

struct opa_error *row_store_add(struct row_store *store, const void *row, opa_index *ret)
{
	const struct opa_sample *sample = row;
	if (store->holds_samples)
		return sample->time ? add_timed(store, sample, ret) : add_sum(store, sample, ret);
	return table_is_tree(store->schema) ? add_to_tree(store, row, ret)
					    : intern_add(&store->rows, row, ret);
}
