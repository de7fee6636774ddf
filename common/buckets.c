#include "common/buckets.h"

static uint32_t owner_at(const struct owners *owners, size_t place)
{
	return *(const uint32_t *)((const char *)owners->first + place * owners->stride);
}

struct opa_error *buckets_init(struct buckets *buckets, struct owners owners)
{
	size_t bucket_count = (size_t)owners.greatest + 1;
	TRY(ALLOCATE(buckets->starts, bucket_count + 1));
	TRY(ALLOCATE(buckets->items, (size_t)owners.count));
	// Each start is first set to its bucket's end, and falls as the bucket fills from there.
	uint32_t *starts = buckets->starts;
	for (size_t i = 0; i < owners.count; i++)
		starts[owner_at(&owners, i)]++;
	for (size_t owner = 1; owner <= bucket_count; owner++)
		starts[owner] += starts[owner - 1];
	for (uint32_t i = 0; i < owners.count; i++)
		buckets->items[--starts[owner_at(&owners, i)]] = i + 1;
	return NULL;
}

void buckets_deinit(struct buckets *buckets)
{
	free(buckets->starts);
	free(buckets->items);
}
