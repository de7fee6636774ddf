/*
 * Puts the records of several CPUs in order of time.
 *
 * A round reads every CPU's buffer once. Whatever happened before a record of one round has been
 * seen by the end of the next, so that record can then be released.
 */
#ifndef TRACK_ORDER_H
#define TRACK_ORDER_H

#include "common/bytes.h"
#include "common/vector.h"

/** Set the first two members and zero the rest. */
struct record_order {
	/** Receives each record, with the tag that it was pushed with. */
	struct opa_error *(*release)(void *context, struct opa_bytes record, uint32_t tag);
	void *context;

	VECTOR(struct waiting_record) waiting;
	size_t waiting_bytes;
	char_vector bytes; ///< Of the records since the last release.
	char_vector older;
	uint64_t latest;    ///< The greatest time so far.
	uint64_t safe_time; ///< The greatest time of the round before.
};

void record_order_deinit(struct record_order *order);

/** Copies a record. Memory is bounded: without rounds, the oldest records go out early. */
struct opa_error *record_order_push(struct record_order *order, uint64_t time,
				    struct opa_bytes record, uint32_t tag);

struct opa_error *record_order_end_round(struct record_order *order);

/** Releases the records up to @p time, for a caller who knows that no earlier one will come. */
struct opa_error *record_order_release(struct record_order *order, uint64_t time);

/** Releases everything. */
struct opa_error *record_order_finish(struct record_order *order);

#endif
