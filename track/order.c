#include "track/order.h"

#include "common/prefetch.h"
#include "common/sort.h"

#include <sys/param.h>

enum {
	MAX_WAITING_BYTES = 64 << 20,
	PREFETCH_DISTANCE = 3,
	PREFETCH_SIZE = 1024,
	CACHE_LINE_SIZE = 64,
};

struct waiting_record {
	uint64_t time;
	uint32_t offset;
	uint32_t size;
	uint32_t tag;
	bool is_newer; ///< It is in order->bytes, and not in order->older.
};

void record_order_deinit(struct record_order *order)
{
	free(order->waiting.items);
	free(order->bytes.items);
	free(order->older.items);
}

static struct opa_bytes bytes_of_record(const struct record_order *order,
					const struct waiting_record *record)
{
	return bytes_at((record->is_newer ? order->bytes : order->older).items + record->offset,
			record->size);
}

static void prefetch_record(struct opa_bytes record)
{
	for (size_t at = 0; at < MIN(record.size, (size_t)PREFETCH_SIZE); at += CACHE_LINE_SIZE)
		prefetch(record.data + at);
}

/** Releases the records up to @p time, and the oldest @p at_least whatever their times. */
static struct opa_error *release(struct record_order *order, uint64_t time, size_t at_least)
{
	TRY(vector_sort_by_key(&order->waiting));
	struct waiting_record *records = order->waiting.items;
	size_t count = order->waiting.count, done = 0;
	for (; done < count && (records[done].time <= time || done < at_least); done++) {
		order->waiting_bytes -= records[done].size;
		if (done + PREFETCH_DISTANCE < count)
			prefetch_record(bytes_of_record(order, &records[done + PREFETCH_DISTANCE]));
		TRY(order->release(order->context, bytes_of_record(order, &records[done]),
				   records[done].tag));
	}

	// The newer bytes become the older. After a round nothing else is left, so none are copied.
	for (size_t i = done; i < count; i++) {
		struct waiting_record record = records[i];
		if (!record.is_newer) {
			record.offset = (uint32_t)order->bytes.count;
			TRY(vector_append(&order->bytes, order->older.items + records[i].offset,
					  record.size));
		}
		record.is_newer = false;
		records[i - done] = record;
	}
	order->waiting.count = count - done;
	char_vector emptied = { order->older.items, 0, order->older.capacity };
	order->older = order->bytes;
	order->bytes = emptied;
	return NULL;
}

struct opa_error *record_order_push(struct record_order *order, uint64_t time,
				    struct opa_bytes record, uint32_t tag)
{
	if (order->waiting_bytes + order->waiting.count * sizeof(struct waiting_record) >
	    MAX_WAITING_BYTES)
		TRY(release(order, 0, order->waiting.count / 2));
	struct waiting_record waiting = { time, (uint32_t)order->bytes.count, (uint32_t)record.size,
					  tag, true };
	order->waiting_bytes += record.size;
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
