#include "input/judge.h"

#include "input/chosen_times.h"
#include "symbols/elf/module_name.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/param.h>

/** The bit of an image's verdict which says that it matches a tag. */
#define MATCHES(tag) (1 << ((tag)-TAG_ANY_IMAGE))

/** The bits of a name's verdict. */
enum {
	NAME_IS_JUDGED = 1,
	NAME_MATCHES_HOST = 2,
	NAME_MATCHES_PROCESS = 4,
	NAME_MATCHES_THREAD = 8,
};

/** What a test makes of a measurement. One that stands for several runs has a set of these. */
enum outcome {
	PASSED = 1,
	FAILED = 2,
	UNKNOWN = 4, ///< The fact was never recorded.
	LOST = 8,
};

void judge_deinit(struct judge *judge)
{
	free(judge->image_verdicts.items);
	free(judge->alias_verdicts.items);
	alias_index_deinit(&judge->aliases);
	free(judge->name_verdicts.items);
}

/** Names such as "[vdso]" are no patterns, so a name also matches itself. */
static bool text_matches(const char *pattern, const char *text)
{
	return strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

static bool path_matches(const struct selection_value *value, struct opa_bytes path)
{
	return text_matches(value->text, path.data) ||
	       (value->second && text_matches(value->second, path.data)) ||
	       (!strchr(value->text, '/') && text_matches(value->text, bytes_base_name(path).data));
}

static bool alias_matches(const struct selection_value *value, const struct opa_profile *profile,
			  opa_index index)
{
	return index &&
	       path_matches(value, opa_text_get(profile, opa_aliases(profile)[index].path));
}

static bool image_matches(const struct selection_value *value, const struct opa_profile *profile,
			  opa_index index)
{
	const struct opa_image *image = &opa_images(profile)[index];
	struct opa_bytes path =
		image->path ? opa_text_get(profile, image->path) : bytes_of("[unknown]");
	if (value->build_id.size && image->identity_kind == OPA_IDENTITY_BUILD_ID &&
	    build_ids_match(value->build_id, opa_text_get(profile, image->identity)))
		return true;
	if (image->kind == OPA_IMAGE_MODULE &&
	    bytes_equal(module_name(path), module_name(bytes_of(value->text))))
		return true;
	return path_matches(value, path) ||
	       (image_is_generated(profile, index) && text_matches(value->text, JIT_IMAGE));
}

bool selection_names_any_image(const struct selection_value *value,
			       const struct opa_profile *profile)
{
	for (opa_index i = 0; i <= opa_count(profile, OPA_IMAGES); i++)
		if (image_matches(value, profile, i))
			return true;
	for (opa_index i = 1; i <= opa_count(profile, OPA_ALIASES); i++)
		if (alias_matches(value, profile, i))
			return true;
	return false;
}

/** Gives a verdict to each image or alias that has none yet. */
static struct opa_error *judge_new_rows(const struct selection *selection,
					const struct opa_profile *profile, enum opa_table table,
					char_vector *verdicts)
{
	for (opa_index row; (row = (opa_index)verdicts->count) <= opa_count(profile, table);) {
		int verdict = 0;
		for (enum selection_tag tag = TAG_ANY_IMAGE; tag <= TAG_IMAGE_EXCLUDE; tag++) {
			for (size_t i = 0; i < selection->tags[tag].count; i++) {
				const struct selection_value *value =
					&selection->tags[tag].items[i];
				if (table == OPA_IMAGES ? image_matches(value, profile, row)
							: alias_matches(value, profile, row))
					verdict |= MATCHES(tag);
			}
		}
		TRY(vector_push(verdicts, (char)verdict));
	}
	return NULL;
}

static struct opa_error *judge_new_images(struct judge *judge)
{
	TRY(alias_index_update(&judge->aliases, judge->profile));
	TRY(judge_new_rows(judge->selection, judge->profile, OPA_ALIASES, &judge->alias_verdicts));
	return judge_new_rows(judge->selection, judge->profile, OPA_IMAGES, &judge->image_verdicts);
}

static bool images_chosen(const struct judge *judge, opa_index process, opa_index image)
{
	const struct selection *selection = judge->selection;
	const selection_values *tags = selection->tags;
	opa_index application = opa_processes(judge->profile)[process].application ?: image;
	// In its own process, an application also goes by the name that it was started by.
	int of_application =
		judge->image_verdicts.items[application] |
		judge->alias_verdicts.items[alias_index_find(&judge->aliases, process)];
	int of_image = image == application ? of_application : judge->image_verdicts.items[image];
	return (!selection->exclude_dependent || application == image) &&
	       !((of_application | of_image) & MATCHES(TAG_IMAGE_EXCLUDE)) &&
	       (!tags[TAG_ANY_IMAGE].count ||
		(of_application | of_image) & MATCHES(TAG_ANY_IMAGE)) &&
	       (!tags[TAG_IMAGE].count || of_application & MATCHES(TAG_IMAGE)) &&
	       (!tags[TAG_LIB_IMAGE].count || of_image & MATCHES(TAG_LIB_IMAGE));
}

static bool is_all(const struct selection_value *value)
{
	return value->least == 0 && value->most == UINT64_MAX;
}

/** Whether a tag of numbers is given, and not as "all". */
static bool limits_numbers(const selection_values *values)
{
	for (size_t i = 0; i < values->count; i++)
		if (is_all(&values->items[i]))
			return false;
	return values->count;
}

static bool number_chosen(const selection_values *values, uint64_t number)
{
	for (size_t i = 0; i < values->count; i++)
		if (number >= values->items[i].least && number <= values->items[i].most)
			return true;
	return !values->count;
}

static bool event_chosen(const selection_values *tags, const struct opa_profile *profile,
			 const struct opa_event *event)
{
	bool named = !tags[TAG_EVENT].count;
	for (size_t i = 0; !named && i < tags[TAG_EVENT].count; i++)
		named = text_matches(tags[TAG_EVENT].items[i].text,
				     opa_text_get(profile, event->name).data);
	return named && number_chosen(&tags[TAG_COUNT], event->period) &&
	       number_chosen(&tags[TAG_UNIT_MASK], event->mask);
}

static bool has_label(const struct opa_profile *profile, opa_index set,
		      const struct selection_value *wanted)
{
	for (; set; set = opa_labels(profile)[set].parent) {
		const struct opa_label *label = &opa_labels(profile)[set];
		if (!bytes_are(opa_text_get(profile, label->key), wanted->text))
			continue;
		char number[24];
		snprintf(number, sizeof(number), "%" PRId64, label->number);
		if (text_matches(wanted->second, label->is_number
							 ? number
							 : opa_text_get(profile, label->text).data))
			return true;
	}
	return false;
}

/** Every key that is named must have one of the values that are named for it. */
static bool labels_chosen(const selection_values *wanted, const struct opa_profile *profile,
			  opa_index own, opa_index of_run)
{
	for (size_t i = 0; i < wanted->count; i++) {
		bool found = false;
		for (size_t j = 0; !found && j < wanted->count; j++)
			found = strcmp(wanted->items[i].text, wanted->items[j].text) == 0 &&
				(has_label(profile, own, &wanted->items[j]) ||
				 has_label(profile, of_run, &wanted->items[j]));
		if (!found)
			return false;
	}
	return true;
}

unsigned selection_tests(const struct selection *selection)
{
	static const unsigned by_tag[SELECTION_TAG_COUNT] = {
		[TAG_ANY_IMAGE] = TEST_OF(OPA_PROPERTY_IMAGE),
		[TAG_IMAGE] = TEST_OF(OPA_PROPERTY_IMAGE),
		[TAG_LIB_IMAGE] = TEST_OF(OPA_PROPERTY_IMAGE),
		[TAG_IMAGE_EXCLUDE] = TEST_OF(OPA_PROPERTY_IMAGE),
		[TAG_EVENT] = TEST_OF(OPA_PROPERTY_EVENT),
		[TAG_COUNT] = TEST_OF(OPA_PROPERTY_EVENT),
		[TAG_UNIT_MASK] = TEST_OF(OPA_PROPERTY_EVENT),
		[TAG_TGID] = TEST_OF(OPA_PROPERTY_THREAD),
		[TAG_TID] = TEST_OF(OPA_PROPERTY_THREAD),
		[TAG_CPU] = TEST_OF(OPA_PROPERTY_CPU),
		[TAG_LABEL] = TEST_OF(OPA_PROPERTY_LABELS),
		[TAG_TIME] = TEST_OF_TIME,
		[TAG_SINCE] = TEST_OF_TIME,
		[TAG_UNTIL] = TEST_OF_TIME,
		[TAG_HOST] = TEST_OF_TIME,
		[TAG_PROCESS] = TEST_OF(OPA_PROPERTY_NAMES),
		[TAG_THREAD] = TEST_OF(OPA_PROPERTY_NAMES),
		[TAG_STACK] = TEST_OF(OPA_PROPERTY_IN_STACK),
		[TAG_STACK_EXCLUDE] = TEST_OF(OPA_PROPERTY_NOT_IN_STACK),
	};
	unsigned tests = selection->exclude_dependent ? TEST_OF(OPA_PROPERTY_IMAGE) : 0;
	for (enum selection_tag tag = 0; tag < SELECTION_TAG_COUNT; tag++)
		tests |= selection->tags[tag].count ? by_tag[tag] : 0;
	return tests;
}

unsigned selection_needs(const struct selection *selection)
{
	const selection_values *tags = selection->tags;
	return (tags[TAG_HOST].count ? FACT(HOST) : 0) |
	       (tags[TAG_SINCE].count || tags[TAG_UNTIL].count ? FACT(DATE) : 0) |
	       (tags[TAG_TIME].count ? FACT(TIME) : 0) |
	       (tags[TAG_PROCESS].count ? FACT(PROCESS_NAME) : 0) |
	       (tags[TAG_THREAD].count ? FACT(THREAD_NAME) : 0) |
	       (limits_numbers(&tags[TAG_TGID]) ? FACT(PROCESS_ID) : 0) |
	       (limits_numbers(&tags[TAG_TID]) ? FACT(THREAD_ID) : 0) |
	       (limits_numbers(&tags[TAG_CPU]) ? FACT(CPU) : 0);
}

/** The kernel cuts the name of a task, so there a longer name matches its own start. */
static bool task_matches(const selection_values *patterns, const char *name)
{
	enum {
		TASK_NAME_SIZE = 15
	};
	for (size_t i = 0; i < patterns->count; i++)
		if (text_matches(patterns->items[i].text, name) ||
		    (strlen(name) == TASK_NAME_SIZE &&
		     bytes_start_with(bytes_of(patterns->items[i].text), name)))
			return true;
	return false;
}

static enum outcome outcome_of(bool passed)
{
	return passed ? PASSED : FAILED;
}

/** @p bit is that of the tag which the name is to match. The verdicts must have room for it. */
static enum outcome test_name(struct judge *judge, opa_text name, int bit)
{
	const selection_values *tags = judge->selection->tags;
	char *verdict = &judge->name_verdicts.items[name];
	if (!*verdict) {
		const char *text = opa_text_get(judge->profile, name).data;
		*verdict =
			(char)(NAME_IS_JUDGED |
			       (selection_has_host(judge->selection, text) ? NAME_MATCHES_HOST
									   : 0) |
			       (task_matches(&tags[TAG_PROCESS], text) ? NAME_MATCHES_PROCESS : 0) |
			       (task_matches(&tags[TAG_THREAD], text) ? NAME_MATCHES_THREAD : 0));
	}
	return name ? outcome_of(*verdict & bit) : UNKNOWN;
}

static struct opa_error *make_room_for_name(struct judge *judge, opa_text name)
{
	return name < judge->name_verdicts.count
		       ? NULL
		       : vector_resize(&judge->name_verdicts, (size_t)name + 1);
}

void judge_begin_input(struct judge *judge, const span_vector *spans, bool is_damaged)
{
	judge->input_is_damaged = is_damaged;
	judge->hosts_together = 0;
	for (size_t i = 0; i < spans->count; i++) {
		opa_text host = opa_runs(judge->profile)[spans->items[i].run].host;
		const char *name = opa_text_get(judge->profile, host).data;
		judge->hosts_together |=
			host ? outcome_of(selection_has_host(judge->selection, name)) : UNKNOWN;
	}
}

static enum outcome test_hosts_together(const struct judge *judge)
{
	// Arcs and bins are judged after every input has been read.
	unsigned outcomes = judge->selection->facts.input ? judge->hosts_together : LOST;
	if (outcomes & PASSED)
		return outcomes == PASSED ? PASSED : LOST;
	return outcomes == FAILED || outcomes == LOST ? outcomes : UNKNOWN;
}

/** Damage can take a block of times, and has had its warning. */
static enum outcome without_time(const struct judge *judge, const struct measurement *measurement)
{
	return judge->input_is_damaged && opa_runs(judge->profile)[measurement->run].time_resolution
		       ? UNKNOWN
		       : LOST;
}

static enum outcome test_date(const struct judge *judge, const struct measurement *measurement)
{
	struct sample_setting setting =
		facts_setting(&judge->selection->facts, judge->profile, measurement);
	int64_t first, last;
	selection_dates(judge->selection, &first, &last);
	if (!setting.earliest)
		return opa_runs(judge->profile)[measurement->run].start_time ? LOST : UNKNOWN;
	if (setting.latest < first || setting.earliest > last)
		return setting.lacks_dates ? UNKNOWN : FAILED;
	if (setting.earliest >= first && setting.latest <= last && !setting.lacks_dates)
		return PASSED;
	return without_time(judge, measurement);
}

static enum outcome test_number(const selection_values *values, bool is_known, uint64_t number)
{
	return is_known ? outcome_of(number_chosen(values, number)) : UNKNOWN;
}

static struct opa_error *test_fact(struct judge *judge, const struct measurement *measurement,
				   enum sample_fact fact, enum outcome *ret)
{
	const struct opa_profile *profile = judge->profile;
	const selection_values *tags = judge->selection->tags;
	const struct opa_thread *thread = &opa_threads(profile)[measurement->thread];
	const struct opa_process *process = &opa_processes(profile)[thread->process];
	opa_text name = opa_runs(profile)[measurement->run].host;
	switch (fact) {
	case FACT_HOST:
		TRY(make_room_for_name(judge, name));
		*ret = measurement->run ? test_name(judge, name, NAME_MATCHES_HOST)
					: test_hosts_together(judge);
		return NULL;
	case FACT_DATE:
		*ret = test_date(judge, measurement);
		return NULL;
	case FACT_TIME:
		*ret = measurement->has_time
			       ? test_number(&tags[TAG_TIME], true,
					     measurement_elapsed(profile, measurement))
			       : without_time(judge, measurement);
		return NULL;
	case FACT_CPU:
		*ret = test_number(&tags[TAG_CPU], measurement->cpu_plus_1,
				   measurement->cpu_plus_1 - 1);
		return NULL;
	case FACT_PROCESS_NAME:
		TRY(facts_process_name(&judge->selection->facts, profile, measurement, &name));
		TRY(make_room_for_name(judge, MAX(name, process->name)));
		// People know a program that renames itself by its first name too.
		*ret = test_name(judge, process->name, NAME_MATCHES_PROCESS) == PASSED
			       ? PASSED
			       : test_name(judge, name, NAME_MATCHES_PROCESS);
		break;
	case FACT_THREAD_NAME:
		TRY(make_room_for_name(judge, thread->name));
		*ret = test_name(judge, thread->name, NAME_MATCHES_THREAD);
		break;
	case FACT_PROCESS_ID:
		*ret = test_number(&tags[TAG_TGID], process->has_id, process->id);
		break;
	default:
		*ret = test_number(&tags[TAG_TID], thread->has_id, thread->id);
		break;
	}
	if (thread_was_summed(profile, measurement))
		*ret = LOST;
	return NULL;
}

/** The tests that every measurement has the facts for. */
static unsigned fail_plain_tests(const struct judge *judge, const struct measurement *measurement,
				 opa_index callee)
{
	const struct opa_profile *profile = judge->profile;
	const selection_values *tags = judge->selection->tags;
	const struct opa_thread *thread = &opa_threads(profile)[measurement->thread];
	opa_index image = measurement->image;
	unsigned failed = 0;
	if (!images_chosen(judge, thread->process, image) ||
	    (judge->selection->exclude_dependent && callee != image))
		failed |= TEST_OF(OPA_PROPERTY_IMAGE);
	if (!event_chosen(tags, profile, &opa_events(profile)[measurement->event]))
		failed |= TEST_OF(OPA_PROPERTY_EVENT);
	if (!labels_chosen(&tags[TAG_LABEL], profile, measurement->labels,
			   opa_runs(profile)[measurement->run].labels))
		failed |= TEST_OF(OPA_PROPERTY_LABELS);
	return failed;
}

struct opa_error *judge_measurement(struct judge *judge, const struct measurement *measurement,
				    opa_index callee, struct verdict *ret)
{
	static const struct {
		unsigned test;
		const char *question;
	} users[FACT_COUNT] = {
		[FACT_HOST] = { TEST_OF_TIME, "host:" },
		[FACT_DATE] = { TEST_OF_TIME, "since: or until:" },
		[FACT_TIME] = { TEST_OF_TIME, "time:" },
		[FACT_PROCESS_NAME] = { TEST_OF(OPA_PROPERTY_NAMES), "process:" },
		[FACT_THREAD_NAME] = { TEST_OF(OPA_PROPERTY_NAMES), "thread:" },
		[FACT_PROCESS_ID] = { TEST_OF(OPA_PROPERTY_THREAD), "tgid:" },
		[FACT_THREAD_ID] = { TEST_OF(OPA_PROPERTY_THREAD), "tid:" },
		[FACT_CPU] = { TEST_OF(OPA_PROPERTY_CPU), "cpu:" },
	};
	TRY(judge_new_images(judge));
	*ret = (struct verdict){ .failed = fail_plain_tests(judge, measurement, callee) };
	bool is_ruled_out = ret->failed;
	unsigned lost = 0;
	for (unsigned rest = selection_needs(judge->selection); rest; rest &= rest - 1) {
		enum sample_fact fact = (enum sample_fact)__builtin_ctz(rest);
		enum outcome outcome;
		TRY(test_fact(judge, measurement, fact, &outcome));
		ret->failed |= outcome == PASSED ? 0 : users[fact].test;
		ret->unknown |= (unsigned)(outcome == UNKNOWN) << fact;
		lost |= (unsigned)(outcome == LOST) << fact;
		is_ruled_out |= outcome == FAILED;
	}
	if (is_ruled_out)
		ret->unknown = 0;
	if (is_ruled_out || !lost)
		return NULL;
	// --keep=time and --keep=thread keep runs too, so they are the better advice.
	enum sample_fact fact = (enum sample_fact)(31 - __builtin_clz(lost));
	return error_fact_lost(&judge->selection->facts, fact, users[fact].question);
}
