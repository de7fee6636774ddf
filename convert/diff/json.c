/* A comparison as JSON, for scripts. docs/regressions.md lists the members. */
#include "common/json.h"

#include "convert/diff/output.h"

static void write_side(struct json *json, const struct comparison *comparison, enum side side)
{
	const struct view *view = comparison->matching.views[side];
	struct observation all = side_runs_total(&comparison->runs[side]);
	json_open(json, '{');
	json_string(json_key(json, "name"), view->name);
	json_number(json_key(json, "runs"), (int64_t)all.runs);
	if (all.seconds > 0)
		json_decimal(json_key(json, "seconds"), all.seconds);
	else
		json_null(json_key(json, "seconds"));
	json_open(json_key(json, "caveats"), '[');
	for (size_t i = 0; i < view->caveats.count; i++) {
		json_open(json, '{');
		json_string(json_key(json, "kind"), view->caveats.items[i].kind);
		json_string(json_key(json, "text"), view->caveats.items[i].text);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void write_change(struct json *json, const struct comparison *comparison,
			 const struct change *change)
{
	json_decimal(json_key(json, "old"), change->costs[SIDE_OLD]);
	json_decimal(json_key(json, "new"), change->costs[SIDE_NEW]);
	json_decimal(json_key(json, "change"), change->amount);
	json_decimal(json_key(json, "low"), change->amount - change->margin);
	json_decimal(json_key(json, "high"), change->amount + change->margin);
	json_decimal(json_key(json, "percent"), comparison_percent(comparison, change->amount));
	json_flag(json_key(json, "significant"), change_is_beyond_noise(change));
}

static void write_functions(struct json *json, const struct diff_job *job)
{
	const struct comparison *comparison = job->comparison;
	json_open(json, '[');
	for (size_t i = 0; i < comparison->functions.count; i++) {
		const struct compared_function *function = &comparison->functions.items[i];
		if (!diff_job_lists(job, function))
			continue;
		json_open(json, '{');
		json_string(json_key(json, "name"), function->name);
		json_string(json_key(json, "image"), function->image);
		write_change(json, comparison, &function->change);
		json_close(json, '}');
	}
	json_close(json, ']');
}

struct opa_error *diff_write_json(const struct diff_job *job)
{
	const struct comparison *comparison = job->comparison;
	struct json *json = &(struct json){ .out = job->out, .indents = true };
	json_open(json, '{');
	json_string(json_key(json, "event"), comparison->event);
	json_string(json_key(json, "unit"), comparison->unit);
	json_string(json_key(json, "per"), comparison->source.is_per_second ? "second" : "run");
	json_flag(json_key(json, "inclusive"), comparison->is_inclusive);
	json_string(json_key(json, "intervals"), comparison->has_spread ? "runs" : "sampling");
	write_side(json_key(json, "old"), comparison, SIDE_OLD);
	write_side(json_key(json, "new"), comparison, SIDE_NEW);
	json_open(json_key(json, "total"), '{');
	write_change(json, comparison, &comparison->total);
	json_close(json, '}');
	json_number(json_key(json, "functions_compared"), (int64_t)comparison->functions.count);
	write_functions(json_key(json, "functions"), job);
	if (job->has_limit) {
		json_decimal(json_key(json, "fail_above"), job->limit);
		json_flag(json_key(json, "failed"), diff_job_fails(job));
	}
	json_close(json, '}');
	fputc('\n', job->out);
	return json->error;
}
