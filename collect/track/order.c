#include "collect/track/order.h"

#include "common/sort.h"

#include <sys/param.h>

enum {
	MAX_WAITING_BYTES = 64 << 20
};

struct waiting_record {
	uint64_t time;
	uint32_t offset; ///< In the bytes.
	uint32_t size;
	uint32_t tag;
};

void record_order_deinit(struct record_order *order)
{
	free(order->waiting.items);
	free(order->bytes.items);
	free(order->spare.items);
}

/** Releases the records up to @p time, and the oldest @p at_least whatever their times. */
static struct opa_error *release(struct record_order *order, uint64_t time, size_t at_least)
{
	TRY(vector_sort_by_key(&order->waiting));
	size_t kept = 0;
	order->spare.count = 0;
	for (size_t i = 0; i < order->waiting.count; i++) {
		struct waiting_record record = order->waiting.items[i];
		const char *data = order->bytes.items + record.offset;
		if (record.time <= time || i < at_least) {
			TRY(order->release(order->context, bytes_at(data, record.size),
					   record.tag));
			continue;
		}
		record.offset = (uint32_t)order->spare.count;
		TRY(vector_append(&order->spare, data, record.size));
		order->waiting.items[kept++] = record;
	}
	order->waiting.count = kept;
	char_vector emptied = order->bytes;
	order->bytes = order->spare;
	order->spare = emptied;
	return NULL;
}

struct opa_error *record_order_push(struct record_order *order, uint64_t time,
				    struct opa_bytes record, uint32_t tag)
{
	if (order->bytes.count + order->waiting.count * sizeof(struct waiting_record) >
	    MAX_WAITING_BYTES)
		TRY(release(order, 0, order->waiting.count / 2));
	struct waiting_record waiting = { time, (uint32_t)order->bytes.count, (uint32_t)record.size,
					  tag };
	TRY(vector_append(&order->bytes, record.data, record.size));
	order->latest = MAX(order->latest, time);
	return vector_push(&order->waiting, waiting);
}

struct opa_error *record_order_end_round(struct record_order *order)
{
	TRY(release(order, order->safe_time, 0));
	order->safe_time = order->latest;
	return NULL;
}

struct opa_error *record_order_release(struct record_order *order, uint64_t time)
{
	return release(order, time, 0);
}

struct opa_error *record_order_finish(struct record_order *order)
{
	return release(order, UINT64_MAX, 0);
}
