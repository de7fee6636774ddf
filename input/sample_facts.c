#include "input/sample_facts.h"

#include <sys/param.h>

struct known_setting {
	// The key.
	uint32_t input;
	opa_index run; ///< 0 for all of the input's runs together.

	struct sample_setting setting;
};

void sample_facts_deinit(struct sample_facts *facts)
{
	free(facts->input_names.items);
	arena_deinit(&facts->names);
	intern_deinit(&facts->settings);
	free(facts->main_threads.items);
	free(facts->earlier_rows.items);
}

static struct opa_error *widen_setting(struct sample_facts *facts, opa_index run, opa_text host,
				       const struct run_span *span)
{
	struct known_setting fresh = { facts->input, run, { span->run, .host = host } }, *known;
	TRY(intern_get(&facts->settings, &fresh, &known));
	struct sample_setting *setting = &known->setting;
	setting->runs_differ |= setting->run != span->run;
	if (setting->runs_differ)
		setting->run = 0;
	setting->hosts_differ |= setting->host != host;
	setting->lacks_dates |= !span->start;
	if (span->start) {
		setting->earliest = MIN(setting->earliest ?: INT64_MAX, span->earliest);
		setting->latest = MAX(setting->latest ?: INT64_MIN, span->latest);
	}
	return NULL;
}

struct opa_error *sample_facts_add_input(struct sample_facts *facts,
					 const struct opa_profile *profile, const char *name,
					 const span_vector *spans)
{
	if (!facts->settings.row_size)
		facts->settings = INTERN_OF(struct known_setting, run);
	struct opa_bytes copy;
	TRY(arena_copy(&facts->names, bytes_of(name), &copy));
	TRY(vector_push(&facts->input_names, copy.data));
	facts->input = (uint32_t)facts->input_names.count;
	for (const struct run_span *span = spans->items; span < vector_end(spans); span++) {
		opa_text host = opa_runs(profile)[span->run].host;
		TRY(widen_setting(facts, span->run, host, span));
		TRY(widen_setting(facts, 0, host, span));
	}
	return NULL;
}

unsigned facts_lacking(const struct opa_profile *profile, const struct measurement *measurement)
{
	const struct opa_thread *thread = &opa_threads(profile)[measurement->thread];
	const struct opa_process *process = &opa_processes(profile)[thread->process];
	return (measurement->run ? 0 : FACT(HOST) | FACT(RUN) | FACT(DATE)) |
	       (measurement->has_time ? 0 : FACT(DATE) | FACT(TIME)) |
	       (process->name && !thread_was_summed(profile, measurement) ? 0
									  : FACT(PROCESS_NAME)) |
	       (thread->name ? 0 : FACT(THREAD_NAME)) | (process->has_id ? 0 : FACT(PROCESS_ID)) |
	       (thread->has_id ? 0 : FACT(THREAD_ID)) | (measurement->cpu_plus_1 ? 0 : FACT(CPU));
}

struct sample_setting facts_setting(const struct sample_facts *facts,
				    const struct opa_profile *profile,
				    const struct measurement *measurement)
{
	const struct opa_run *run = &opa_runs(profile)[measurement->run];
	struct sample_setting setting = { measurement->run, run->host, .lacks_dates = true };
	if (measurement->has_time && run->start_time) {
		setting.earliest = run_date(run, measurement_elapsed(profile, measurement));
		setting.latest = setting.earliest;
		setting.lacks_dates = false;
		return setting;
	}
	struct known_setting key = { .input = facts->input, .run = measurement->run };
	uint32_t row = facts->input ? intern_find(&facts->settings, &key) : 0;
	return row ? ((struct known_setting *)intern_row(&facts->settings, row))->setting : setting;
}

static bool is_main_thread(const struct opa_profile *profile, const struct opa_thread *thread)
{
	const struct opa_process *process = &opa_processes(profile)[thread->process];
	return thread->has_id && process->has_id && thread->id == process->id && thread->name;
}

static struct opa_error *link_new_threads(struct sample_facts *facts,
					  const struct opa_profile *profile)
{
	size_t first = facts->earlier_rows.count;
	TRY(vector_resize(&facts->earlier_rows, (size_t)opa_count(profile, OPA_THREADS) + 1));
	TRY(vector_resize(&facts->main_threads, (size_t)opa_count(profile, OPA_PROCESSES) + 1));
	for (size_t i = first; i < facts->earlier_rows.count; i++) {
		const struct opa_thread *thread = &opa_threads(profile)[i];
		if (!is_main_thread(profile, thread))
			continue;
		facts->earlier_rows.items[i] = facts->main_threads.items[thread->process];
		facts->main_threads.items[thread->process] = (opa_index)i;
	}
	return NULL;
}

struct opa_error *facts_process_name(struct sample_facts *facts, const struct opa_profile *profile,
				     const struct measurement *measurement, opa_text *ret)
{
	enum {
		/** A program that shows its state in its name may change it without end. */
		MOST_RENAMINGS = 64
	};
	const struct opa_thread *threads = opa_threads(profile),
				*own = &threads[measurement->thread];
	*ret = own->name;
	if (is_main_thread(profile, own))
		return NULL;
	TRY(link_new_threads(facts, profile));
	const struct opa_thread *latest = NULL;
	opa_index row = facts->main_threads.items[own->process];
	for (int i = 0; row && i < MOST_RENAMINGS; i++, row = facts->earlier_rows.items[row])
		if ((!measurement->has_time || threads[row].start_time <= measurement->time) &&
		    (!latest || threads[row].start_time > latest->start_time))
			latest = &threads[row];
	*ret = latest ? latest->name : opa_processes(profile)[own->process].name;
	return NULL;
}

bool thread_was_summed(const struct opa_profile *profile, const struct measurement *measurement)
{
	const struct opa_thread *thread = &opa_threads(profile)[measurement->thread];
	const struct opa_process *process = &opa_processes(profile)[thread->process];
	return process->application && !process->run && !process->has_id && !thread->name;
}

struct opa_error *error_fact_lost(const struct sample_facts *facts, enum sample_fact fact,
				  const char *question)
{
	const char *input = facts->input ? facts->input_names.items[facts->input - 1] : "an input";
	if (fact == FACT_DATE || fact == FACT_TIME)
		return error_new(
			OPA_ERROR_USAGE,
			"%s has samples with no times, which %s needs; a merge keeps them only with 'opmerge --keep=time'",
			input, question);
	bool is_of_runs = fact == FACT_HOST || fact == FACT_RUN;
	return error_new(
		OPA_ERROR_USAGE,
		"%s is a merge that has added up its %s, which %s needs apart; merge the originals with 'opmerge --keep=%s'",
		input, is_of_runs ? "runs" : "processes and threads", question,
		is_of_runs ? "run" : "thread");
}

const char *fact_explain_lack(enum sample_fact fact)
{
	static const char *const lacks[FACT_COUNT] = {
		[FACT_HOST] = "no host name",
		[FACT_RUN] = "no run",
		[FACT_DATE] =
			"no date; perf.data has one only from 'perf record -k CLOCK_MONOTONIC'",
		[FACT_TIME] = "no time",
		[FACT_PROCESS_NAME] = "no process name; a merge keeps it only with --keep=thread",
		[FACT_THREAD_NAME] = "no thread name; a merge keeps it only with --keep=thread",
		[FACT_PROCESS_ID] = "no process id; a merge keeps it only with --keep=thread",
		[FACT_THREAD_ID] = "no thread id; a merge keeps it only with --keep=thread",
		[FACT_CPU] = "no CPU; a merge keeps it only with --keep=cpu",
		[FACT_CALLERS] = "missing callers; whole stacks need -g, or --call-graph=dwarf",
	};
	return lacks[fact];
}
