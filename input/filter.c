/* Reading a selection's inputs, and leaving out what its specification does not choose. */
#include "input/reader.h"
#include "input/selection.h"
#include "input/table_filter.h"
#include "symbols/elf/module_name.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/param.h>

/** The bit of an image's verdict which says that it matches a tag. */
#define MATCHES(tag) (1 << ((tag)-TAG_ANY_IMAGE))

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
	return path_matches(value, path);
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

static struct opa_error *judge_new_images(struct selection *selection,
					  const struct opa_profile *profile)
{
	TRY(alias_index_update(&selection->aliases, profile));
	TRY(judge_new_rows(selection, profile, OPA_ALIASES, &selection->alias_verdicts));
	return judge_new_rows(selection, profile, OPA_IMAGES, &selection->image_verdicts);
}

static bool images_chosen(const struct selection *selection, opa_index process,
			  opa_index application, opa_index image)
{
	const selection_values *tags = selection->tags;
	// In its own process, an application also goes by the name that it was started by.
	int of_application =
		selection->image_verdicts.items[application] |
		selection->alias_verdicts.items[alias_index_find(&selection->aliases, process)];
	int of_image =
		image == application ? of_application : selection->image_verdicts.items[image];
	return (!selection->exclude_dependent || application == image) &&
	       !((of_application | of_image) & MATCHES(TAG_IMAGE_EXCLUDE)) &&
	       (!tags[TAG_ANY_IMAGE].count ||
		(of_application | of_image) & MATCHES(TAG_ANY_IMAGE)) &&
	       (!tags[TAG_IMAGE].count || of_application & MATCHES(TAG_IMAGE)) &&
	       (!tags[TAG_LIB_IMAGE].count || of_image & MATCHES(TAG_LIB_IMAGE));
}

/** A number that is not known matches only "all". */
static bool number_chosen(const selection_values *values, bool known, uint64_t number)
{
	for (size_t i = 0; i < values->count; i++) {
		const struct selection_value *value = &values->items[i];
		if (known ? number >= value->least && number <= value->most
			  : value->least == 0 && value->most == UINT64_MAX)
			return true;
	}
	return !values->count;
}

static bool event_chosen(const selection_values *tags, const struct opa_profile *profile,
			 const struct opa_event *event)
{
	bool named = !tags[TAG_EVENT].count;
	for (size_t i = 0; !named && i < tags[TAG_EVENT].count; i++)
		named = text_matches(tags[TAG_EVENT].items[i].text,
				     opa_text_get(profile, event->name).data);
	return named && number_chosen(&tags[TAG_COUNT], true, event->period) &&
	       number_chosen(&tags[TAG_UNIT_MASK], true, event->mask);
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

/** The tests that the specification has. */
static unsigned tests_of(const struct selection *selection)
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
	};
	unsigned tests = selection->exclude_dependent ? TEST_OF(OPA_PROPERTY_IMAGE) : 0;
	for (enum selection_tag tag = 0; tag < SELECTION_TAG_COUNT; tag++)
		tests |= selection->tags[tag].count ? by_tag[tag] : 0;
	return tests;
}

/** The tests that a measurement does not pass. */
static unsigned failed_tests(const struct selection *selection, const struct opa_profile *profile,
			     const struct measurement *measurement, opa_index callee)
{
	const selection_values *tags = selection->tags;
	const struct opa_run *run = &opa_runs(profile)[measurement->run];
	const struct opa_thread *thread = &opa_threads(profile)[measurement->thread];
	const struct opa_process *process = &opa_processes(profile)[thread->process];
	opa_index image = measurement->image;
	unsigned failed = 0;
	if (!images_chosen(selection, thread->process, process->application ?: image, image) ||
	    (selection->exclude_dependent && callee != image))
		failed |= TEST_OF(OPA_PROPERTY_IMAGE);
	if (!event_chosen(tags, profile, &opa_events(profile)[measurement->event]))
		failed |= TEST_OF(OPA_PROPERTY_EVENT);
	if (!number_chosen(&tags[TAG_TGID], process->has_id, process->id) ||
	    !number_chosen(&tags[TAG_TID], thread->has_id, thread->id))
		failed |= TEST_OF(OPA_PROPERTY_THREAD);
	if (!number_chosen(&tags[TAG_CPU], measurement->cpu_plus_1, measurement->cpu_plus_1 - 1))
		failed |= TEST_OF(OPA_PROPERTY_CPU);
	if (!labels_chosen(&tags[TAG_LABEL], profile, measurement->labels, run->labels))
		failed |= TEST_OF(OPA_PROPERTY_LABELS);
	if (!number_chosen(&tags[TAG_TIME], measurement->time || !run->start_clock,
			   measurement_elapsed(profile, measurement)))
		failed |= TEST_OF_TIME;
	return failed;
}

struct filtering {
	struct selection *selection;
	struct opa_profile *profile;
	struct sample_sink sink;
	struct selection_record record;
};

static void filtering_deinit(struct filtering *filtering)
{
	selection_record_deinit(&filtering->record);
}

static struct opa_error *judge(void *context, const struct measurement *measurement,
			       opa_index callee, bool *ret)
{
	struct filtering *filtering = context;
	struct selection *selection = filtering->selection;
	if (filtering->record.tests & TEST_OF_TIME && !measurement->has_time)
		return error_new(OPA_ERROR_USAGE,
				 "time: cannot choose among samples with no times");
	TRY(judge_new_images(selection, filtering->profile));
	unsigned failed = failed_tests(selection, filtering->profile, measurement, callee);
	*ret = !failed;
	selection->kept_any |= *ret;
	selection->dropped_any |= !*ret;
	return selection_record_add(&filtering->record, filtering->profile, measurement, failed);
}

struct opa_error *selection_filter_tables(struct selection *selection, struct opa_profile *profile)
{
	AUTO(filtering_deinit)
	struct filtering filtering = { selection, profile, .record.tests = tests_of(selection) };
	selection->image_verdicts.count = 0;
	selection->alias_verdicts.count = 0;
	alias_index_deinit(&selection->aliases);
	selection->aliases = (struct alias_index){ 0 };
	return filter_tables(profile, judge, &filtering);
}

static struct opa_error *take_sample(void *context, const struct opa_sample *sample)
{
	struct filtering *filtering = context;
	bool chosen = true;
	if (filtering->record.tests) {
		struct measurement measurement = measurement_of_sample(filtering->profile, sample);
		TRY(judge(filtering, &measurement, measurement.image, &chosen));
	}
	filtering->selection->kept_any |= chosen;
	return chosen ? filtering->sink.take(filtering->sink.context, sample) : NULL;
}

static int compare_starts(const void *left, const void *right, void *unused)
{
	return COMPARE(((const struct range *)left)->start, ((const struct range *)right)->start);
}

static struct opa_error *list_times(void *context, const struct opa_run *run, range_vector *ret)
{
	const selection_values *times = &((const struct selection *)context)->tags[TAG_TIME];
	AUTO_FREE range_vector typed = { 0 };
	for (size_t i = 0; i < times->count; i++) {
		const struct selection_value *value = &times->items[i];
		TRY(vector_push(&typed, (struct range){ .start = value->least,
							.size = value->most - value->least + 1 }));
	}
	vector_sort(&typed, compare_starts, NULL);
	for (size_t i = 0; i < typed.count; i++) {
		struct range next = typed.items[i],
			     *last = ret->count ? &ret->items[ret->count - 1] : NULL;
		if (last && next.start - last->start <= last->size)
			last->size = MAX(last->size, next.start + next.size - last->start);
		else
			TRY(vector_push(ret, next));
	}
	return NULL;
}

/** A mistyped input passes for the name of an image, and must not be ignored. */
static struct opa_error *check_bare_names(const struct selection *selection,
					  const struct import_target *target)
{
	const struct opa_profile *profile = target->profile;
	const selection_values *names = &selection->tags[TAG_ANY_IMAGE];
	for (size_t i = 0; i < names->count; i++) {
		const struct selection_value *name = &names->items[i];
		bool found = false;
		for (opa_index j = 0; !found && j <= opa_count(profile, OPA_IMAGES); j++)
			found = image_matches(name, profile, j);
		for (opa_index j = 1; !found && j <= opa_count(profile, OPA_ALIASES); j++)
			found = alias_matches(name, profile, j);
		const char *problem = access(name->text, F_OK) == 0
					      ? "is a program that has no samples in"
					      : "is neither a file nor an image of";
		if (!found && !selection->kept_any)
			return error_new(OPA_ERROR_USAGE, "%s %s %s", name->text, problem,
					 selection->name);
		if (!found)
			TRY(notices_warn(target->notices, "%s %s %s", name->text, problem,
					 selection->name));
	}
	return NULL;
}

struct opa_error *selection_check_output(const struct selection *selection, const char *output_path)
{
	AUTO(inputs_deinit) struct inputs inputs = { 0 };
	AUTO(notices_deinit) struct notices given_when_read = { 0 };
	TRY(inputs_add_each(&inputs, selection->paths.items, selection->paths.count,
			    &given_when_read));
	return inputs_check_output(&inputs, output_path);
}

struct opa_error *selection_read(struct selection *selection, const struct import_target *target,
				 struct later_content *later)
{
	struct opa_profile *profile = target->profile;
	AUTO(filtering_deinit)
	struct filtering filtering = { selection, profile, target->sink,
				       .record.tests = tests_of(selection) };
	struct import_target filtered = *target;
	filtered.sink = (struct sample_sink){ take_sample, &filtering };
	filtered.watch_block = NULL;
	TRY(file_search_keep(target->search, selection->tree, &target->search->tree));
	AUTO(inputs_deinit) struct inputs inputs = { 0 };
	TRY(inputs_add_each(&inputs, selection->paths.items, selection->paths.count,
			    target->notices));
	TRY(inputs_read_into(&inputs, &filtered, later, NULL));
	if (filtering.record.tests) {
		TRY(filter_tables(profile, judge, &filtering));
		TRY(selection_record_store(&filtering.record,
					   (struct chosen_times){ list_times, selection },
					   profile));
	}
	selection->kept_any |= profile_has_measurements(profile);

	if (target->notices->damaged)
		return NULL;
	TRY(check_bare_names(selection, target));
	if (selection->kept_any)
		return NULL;
	if (!selection->dropped_any)
		return import_no_samples(selection->name);
	return error_new(OPA_ERROR_USAGE,
			 "no sample of %s matches the specification; opinfo lists what it holds",
			 selection->name);
}
