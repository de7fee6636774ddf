/*
 * What is known of a sample: its host, its date, its process and so on.
 *
 * A merge may have added up a sample's run and time, and yet the input as a whole may settle a
 * question: every run in it is from one host, or from one day. So a sample that lacks a fact is
 * looked at only once all of its input has been read. A question that is still open then has one of
 * two ends. If a merge lost the fact, it is an error that names the --keep. If the fact was never
 * recorded, the sample is left out with a warning, or shown as unknown.
 */
#ifndef INPUT_SAMPLE_FACTS_H
#define INPUT_SAMPLE_FACTS_H

#include "input/run_spans.h"
#include "input/selection_record.h"

enum sample_fact {
	FACT_HOST,
	FACT_RUN,
	FACT_DATE,
	FACT_TIME, ///< Since the start of its run.
	FACT_PROCESS_NAME,
	FACT_THREAD_NAME,
	FACT_PROCESS_ID,
	FACT_THREAD_ID,
	FACT_CPU,
	FACT_CALLERS,
	FACT_COUNT
};

/** In a set of facts. */
#define FACT(name) (1U << FACT_##name)

/** Where and when a measurement was taken, as far as is known. */
struct sample_setting {
	opa_index run; ///< 0 if it is one of several, or unknown.
	opa_text host;
	bool runs_differ;
	bool hosts_differ;
	bool lacks_dates; ///< One of its runs has none.
	/** The dates between which it lies, both included; 0 if none of its runs has a date. */
	int64_t earliest;
	int64_t latest;
};

/** Zeroed means that nothing has been read. */
struct sample_facts {
	uint32_t
		input; ///< The one that measurements are from, counting from 1; or 0 if it is open.

	VECTOR(const char *) input_names;
	struct arena names;
	struct intern settings;	 ///< By input and run.
	u32_vector main_threads; ///< By process: the last row that was read of its main thread.
	u32_vector earlier_rows; ///< By thread: the one of those that was read before it.
};

void sample_facts_deinit(struct sample_facts *facts);

/** Notes an input that has just been read, whose parts gave @p spans, and makes it the current one.
 */
struct opa_error *sample_facts_add_input(struct sample_facts *facts,
					 const struct opa_profile *profile, const char *name,
					 const span_vector *spans);

/** The set of facts that a measurement does not have by itself. Callers are never among them. */
unsigned facts_lacking(const struct opa_profile *profile, const struct measurement *measurement);

struct sample_setting facts_setting(const struct sample_facts *facts,
				    const struct opa_profile *profile,
				    const struct measurement *measurement);

/** What ps would have shown: the name of the main thread at the time. 0 if it is not known. */
struct opa_error *facts_process_name(struct sample_facts *facts, const struct opa_profile *profile,
				     const struct measurement *measurement, opa_text *ret);

/** Whether a merge has put the measurement with all others of its program. */
bool thread_was_summed(const struct opa_profile *profile, const struct measurement *measurement);

/** The error for a question, such as "host:", that needs a fact which the current input has lost.
 */
struct opa_error *error_fact_lost(const struct sample_facts *facts, enum sample_fact fact,
				  const char *question);

/** What a sample lacks and what helps, to follow "have": "no CPU; ...". */
const char *fact_explain_lack(enum sample_fact fact);

#endif
