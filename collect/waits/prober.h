/*
 * A thread that takes the stacks of waits.
 *
 * At random moments it empties the rings, sees from their switch records which threads are in a
 * wait that has not been probed, and probes those. So a long wait is probed once, a short one with
 * a chance in proportion to its length, and the cost does not grow with the number of switches.
 * A thread that has just had a short wait is probed whatever it is doing.
 * When there are more such waits than it may probe, it chooses among them at random.
 */
#ifndef COLLECT_WAITS_PROBER_H
#define COLLECT_WAITS_PROBER_H

#include "collect/source/rings.h"
#include "collect/waits/observation.h"

struct prober_options {
	struct rings *rings; ///< Borrowed.
	struct record_layout layout;
	size_t largest_record;
	uint64_t interval; ///< The mean time between two rounds of probes.
	bool reads_kernel;
	bool copies_stacks;
};

struct finding {
	uint64_t time;
	uint32_t pid;
	uint32_t tid;
	struct observation observation;
	char bytes[]; ///< What the observation's stacks point to.
};

/** Each item is to be freed. */
typedef VECTOR(struct finding *) finding_vector;

struct prober;

/** Starts the thread, which inherits the caller's signal mask. */
struct opa_error *prober_create(const struct prober_options *options, struct prober **ret);
void prober_destroy(struct prober *prober);
DEFINE_GUARD(prober)

/** Has a thread probed that may have been waiting since before its switches were recorded. */
struct opa_error *prober_add_thread(struct prober *prober, uint32_t pid, uint32_t tid);

/** Appends the findings since the last call, in no order. It is quick if there are none. */
struct opa_error *prober_take(struct prober *prober, finding_vector *findings);

/** Ends the thread, after one more round. */
void prober_stop(struct prober *prober);

#endif
