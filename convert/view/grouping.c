#include "convert/view/grouping.h"

#include "common/cursor.h"
#include "common/program.h"
#include "common/text.h"

#include <inttypes.h>
#include <sys/param.h>

#define LABEL_PREFIX "label:"
#define UNKNOWN_NAME "[unknown]"

/** A sample's value for one key, in a form that is cheap to find. */
struct group_value {
	// The key.
	int64_t first; ///< A text, a run or a label; or the first tick that the sample may lie in.
	int64_t last;  ///< The last such tick.
	uint32_t parent;

	uint32_t group;
};

struct opa_error *group_keys_parse(struct group_keys *keys, const char *list)
{
	static const char *const names[] = { "host",   "run",	 "process", "thread", "label:NAME",
					     "second", "minute", "hour",    "day",    NULL };
	static const enum calendar_unit units[] = { CALENDAR_SECOND, CALENDAR_MINUTE, CALENDAR_HOUR,
						    CALENDAR_DAY };
	struct cursor cursor = cursor_over(bytes_of(list), false);
	do {
		struct group_key key = { .name = bytes_trim(cursor_until(&cursor, ',')) };
		unsigned choice = GROUP_BY_LABEL;
		if (!bytes_start_with(key.name, LABEL_PREFIX) || bytes_are(key.name, LABEL_PREFIX))
			TRY(option_choice(key.name, names, &choice));
		key.kind = MIN(choice, (unsigned)GROUP_BY_DATE);
		if (key.kind == GROUP_BY_DATE)
			key.unit = units[choice - GROUP_BY_DATE];
		for (size_t i = 0; i < keys->count; i++)
			if (bytes_equal(keys->items[i].name, key.name))
				return error_new(OPA_ERROR_USAGE, "'%.*s' is given twice",
						 BYTES_FORMAT(key.name));
		if (keys->count == ARRAY_SIZE(keys->items))
			return error_new(OPA_ERROR_USAGE, "give at most %zu keys", keys->count);
		keys->items[keys->count++] = key;
	} while (cursor.left);
	return NULL;
}

unsigned group_keys_needs(const struct group_keys *keys)
{
	static const unsigned by_kind[] = {
		[GROUP_BY_HOST] = FACT(HOST),
		[GROUP_BY_RUN] = FACT(RUN),
		[GROUP_BY_PROCESS] = FACT(PROCESS_NAME),
		[GROUP_BY_THREAD] = FACT(THREAD_NAME),
		[GROUP_BY_DATE] = FACT(DATE),
	};
	unsigned needs = 0;
	for (size_t i = 0; i < keys->count; i++)
		needs |= by_kind[keys->items[i].kind];
	return needs;
}

void groups_init(struct groups *groups, const struct group_keys *keys)
{
	*groups = (struct groups){ .keys = *keys,
				   .rows = INTERN_OF(struct group, name),
				   .known_values = INTERN_OF(struct group_value, parent) };
}

void groups_deinit(struct groups *groups)
{
	intern_deinit(&groups->rows);
	string_pool_deinit(&groups->names);
	intern_deinit(&groups->known_values);
}

/** One sample on its way into a group by one key. */
struct placing {
	struct sample_facts *facts;
	const struct opa_profile *profile;
	struct measurement measurement;
	const struct group_key *key;
};

static struct opa_error *error_lost(const struct placing *placing, enum sample_fact fact)
{
	char question[32];
	snprintf(question, sizeof(question), "--by=%.*s", BYTES_FORMAT(placing->key->name));
	return error_fact_lost(placing->facts, fact, question);
}

static opa_index find_label(const struct placing *placing, opa_index set)
{
	const struct opa_label *labels = opa_labels(placing->profile);
	struct opa_bytes name = placing->key->name;
	name = bytes_at(name.data + strlen(LABEL_PREFIX), name.size - strlen(LABEL_PREFIX));
	while (set && !bytes_equal(opa_text_get(placing->profile, labels[set].key), name))
		set = labels[set].parent;
	return set;
}

/** No zone divides a minute, so all dates in one tick are in one group. */
static int64_t tick_size(const struct group_key *key)
{
	return MIN(key->unit, CALENDAR_MINUTE) * NANOSECONDS_PER_SECOND;
}

static struct opa_error *find_value(const struct placing *placing, struct group_value *ret)
{
	const struct opa_profile *profile = placing->profile;
	const struct measurement *measurement = &placing->measurement;
	struct sample_setting setting = facts_setting(placing->facts, profile, measurement);
	opa_text name = opa_threads(profile)[measurement->thread].name;
	switch (placing->key->kind) {
	case GROUP_BY_HOST:
		ret->first = setting.host;
		return setting.hosts_differ ? error_lost(placing, FACT_HOST) : NULL;
	case GROUP_BY_RUN:
		ret->first = setting.run;
		return setting.runs_differ ? error_lost(placing, FACT_RUN) : NULL;
	case GROUP_BY_LABEL:
		ret->first =
			find_label(placing, measurement->labels)
				?: find_label(placing, opa_runs(profile)[measurement->run].labels);
		return NULL;
	case GROUP_BY_DATE:
		ret->first = setting.earliest / tick_size(placing->key);
		ret->last = setting.latest / tick_size(placing->key);
		return setting.earliest && setting.lacks_dates ? error_lost(placing, FACT_DATE)
							       : NULL;
	case GROUP_BY_PROCESS:
		TRY(facts_process_name(placing->facts, profile, measurement, &name));
		break;
	case GROUP_BY_THREAD:
		break;
	}
	ret->first = name;
	return thread_was_summed(profile, measurement) ? error_lost(placing, FACT_THREAD_NAME)
						       : NULL;
}

static struct opa_error *name_run(const struct opa_profile *profile, const struct opa_run *run,
				  struct arena *arena, struct opa_bytes *ret)
{
	enum {
		SHOWN_ID_SIZE = 6
	};
	struct opa_bytes id = opa_text_get(profile, run->id),
			 host = opa_text_get(profile, run->host);
	const char *digits;
	TRY(text_hex(arena, bytes_at(id.data, MIN(id.size, (size_t)SHOWN_ID_SIZE)), &digits));
	struct date_text start = date_format(run->start_time, CALENDAR_SECOND);
	return arena_format(arena, ret, "%s%s%s%s%s", run->start_time ? start.text : "",
			    run->start_time ? " " : "", host.data, host.size ? " " : "", digits);
}

static struct opa_error *name_time(const struct placing *placing, const struct group_value *value,
				   struct arena *arena, struct opa_bytes *ret, int64_t *date)
{
	const struct group_key *key = placing->key;
	struct date_text first = date_format(value->first * tick_size(key), key->unit);
	struct date_text last = date_format(value->last * tick_size(key), key->unit);
	if (strcmp(first.text, last.text) != 0)
		return error_lost(placing, FACT_DATE);
	*date = value->first * tick_size(key);
	return arena_copy(arena, bytes_of(first.text), ret);
}

static struct opa_error *name_value(const struct placing *placing, const struct group_value *value,
				    struct arena *arena, struct opa_bytes *ret, int64_t *date)
{
	const struct opa_profile *profile = placing->profile;
	enum group_kind kind = placing->key->kind;
	*ret = bytes_of(kind == GROUP_BY_LABEL ? "[none]" : UNKNOWN_NAME);
	if (!value->first)
		return NULL;
	if (kind == GROUP_BY_DATE)
		return name_time(placing, value, arena, ret, date);
	if (kind == GROUP_BY_RUN) {
		*date = opa_runs(profile)[value->first].start_time;
		return name_run(profile, &opa_runs(profile)[value->first], arena, ret);
	}
	opa_text text = (opa_text)value->first;
	if (kind == GROUP_BY_LABEL) {
		const struct opa_label *label = &opa_labels(profile)[value->first];
		if (label->is_number)
			return arena_format(arena, ret, "%" PRId64, label->number);
		text = label->text;
	}
	if (text)
		*ret = opa_text_get(profile, text);
	return NULL;
}

static struct opa_error *add_group(struct groups *groups, const struct placing *placing,
				   struct group_value *value)
{
	AUTO(arena_deinit) struct arena scratch = { 0 };
	struct group group = { value->parent,
			       .depth = (uint32_t)(placing->key - groups->keys.items) };
	struct opa_bytes name;
	const char *escaped;
	TRY(name_value(placing, value, &scratch, &name, &group.date));
	TRY(text_escape(&scratch, name, "", &escaped));
	TRY(string_pool_add(&groups->names, bytes_of(escaped), &group.name));
	return intern_add(&groups->rows, &group, &value->group);
}

struct opa_error *groups_place(struct groups *groups, struct sample_facts *facts,
			       const struct opa_profile *profile, const struct opa_sample *sample,
			       uint32_t *ret)
{
	struct placing placing = { facts, profile, measurement_of_sample(profile, sample),
				   groups->keys.items };
	for (*ret = 0; placing.key < vector_end(&groups->keys); placing.key++) {
		struct group_value value = { .parent = *ret }, *known;
		TRY(find_value(&placing, &value));
		TRY(intern_get(&groups->known_values, &value, &known));
		if (!known->group)
			TRY(add_group(groups, &placing, known));
		*ret = known->group;
	}
	return NULL;
}

struct opa_error *groups_check_dates(const struct groups *groups, const char *input_name)
{
	bool wants_dates = false;
	for (uint32_t i = 1; i <= groups->rows.count; i++) {
		const struct group *group = group_at(groups, i);
		if (groups->keys.items[group->depth].kind != GROUP_BY_DATE)
			continue;
		if (group->date)
			return NULL;
		wants_dates = true;
	}
	return wants_dates ? error_new(OPA_ERROR_USAGE,
				       "%s cannot be grouped by time, since its samples have %s",
				       input_name, fact_explain_lack(FACT_DATE))
			   : NULL;
}
