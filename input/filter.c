/* Reading a selection's inputs, and leaving out what its specification does not choose. */
#include "input/selection.h"
#include "input/several.h"
#include "symbols/elf/module_name.h"

#include <fnmatch.h>
#include <inttypes.h>

/** What a specification can ask about, in a sample, an arc or a bin. */
struct subject {
	opa_index run;
	opa_index event;
	opa_index thread;
	opa_index labels;
	opa_index image;
	uint32_t cpu_plus_1;
	bool has_time;
	uint64_t time;
};

/** The bit of an image's verdict which says that it matches a tag. */
#define MATCHES(tag) (1 << ((tag)-TAG_ANY_IMAGE))

/** Names such as "[vdso]" are no patterns, so a name also matches itself. */
static bool text_matches(const char *pattern, const char *text)
{
	return strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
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
	return text_matches(value->text, path.data) ||
	       (value->second && text_matches(value->second, path.data)) ||
	       (!strchr(value->text, '/') && text_matches(value->text, bytes_base_name(path).data));
}

static struct opa_error *judge_new_images(struct selection *selection,
					  const struct opa_profile *profile)
{
	char_vector *verdicts = &selection->image_verdicts;
	for (opa_index image;
	     (image = (opa_index)verdicts->count) <= opa_count(profile, OPA_IMAGES);) {
		int verdict = 0;
		for (enum selection_tag tag = TAG_ANY_IMAGE; tag <= TAG_IMAGE_EXCLUDE; tag++)
			for (size_t i = 0; i < selection->tags[tag].count; i++)
				if (image_matches(&selection->tags[tag].items[i], profile, image))
					verdict |= MATCHES(tag);
		TRY(vector_push(verdicts, (char)verdict));
	}
	return NULL;
}

static bool images_chosen(const struct selection *selection, opa_index application, opa_index image)
{
	const selection_values *tags = selection->tags;
	char of_application = selection->image_verdicts.items[application];
	char of_image = selection->image_verdicts.items[image];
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

static bool is_chosen(const struct selection *selection, const struct opa_profile *profile,
		      const struct subject *subject)
{
	const selection_values *tags = selection->tags;
	const struct opa_run *run = &opa_runs(profile)[subject->run];
	const struct opa_thread *thread = &opa_threads(profile)[subject->thread];
	const struct opa_process *process = &opa_processes(profile)[thread->process];
	// Rounding can put the first samples just before the start.
	uint64_t elapsed = subject->time > run->start_clock ? subject->time - run->start_clock : 0;
	return images_chosen(selection, process->application ?: subject->image, subject->image) &&
	       event_chosen(tags, profile, &opa_events(profile)[subject->event]) &&
	       number_chosen(&tags[TAG_TGID], process->has_id, process->id) &&
	       number_chosen(&tags[TAG_TID], thread->has_id, thread->id) &&
	       number_chosen(&tags[TAG_CPU], subject->cpu_plus_1, subject->cpu_plus_1 - 1) &&
	       number_chosen(&tags[TAG_TIME], subject->time || !run->start_clock, elapsed) &&
	       labels_chosen(&tags[TAG_LABEL], profile, subject->labels, run->labels);
}

static struct opa_error *judge(struct selection *selection, const struct opa_profile *profile,
			       const struct subject *subject, bool *ret)
{
	if (selection->tags[TAG_TIME].count && !subject->has_time)
		return error_new(OPA_ERROR_USAGE,
				 "time: cannot choose among samples with no times");
	TRY(judge_new_images(selection, profile));
	*ret = is_chosen(selection, profile, subject);
	selection->kept_any |= *ret;
	selection->dropped_any |= !*ret;
	return NULL;
}

static struct opa_error *filter_arcs(struct selection *selection, struct opa_profile *profile)
{
	AUTO_FREE VECTOR(struct opa_arc) arcs = { 0 };
	TRY(vector_append(&arcs, opa_arcs(profile) + 1, opa_count(profile, OPA_ARCS)));
	profile_clear(profile, OPA_ARCS);
	for (size_t i = 0; i < arcs.count; i++) {
		const struct opa_arc *arc = &arcs.items[i];
		struct subject subject = {
			.run = arc->run,
			.event = arc->event,
			.thread = arc->thread,
			.image = opa_locations(profile)[arc->caller ?: arc->callee].image,
			.cpu_plus_1 = arc->cpu_plus_1,
		};
		bool chosen;
		TRY(judge(selection, profile, &subject, &chosen));
		opa_index callee_image = opa_locations(profile)[arc->callee].image;
		if (chosen && (!selection->exclude_dependent || callee_image == subject.image))
			TRY(opa_add_arc(profile, arc, NULL));
	}
	return NULL;
}

static struct opa_error *filter_bins(struct selection *selection, struct opa_profile *profile)
{
	AUTO_FREE VECTOR(struct opa_bin) bins = { 0 };
	TRY(vector_append(&bins, opa_bins(profile) + 1, opa_count(profile, OPA_BINS)));
	profile_clear(profile, OPA_BINS);
	for (size_t i = 0; i < bins.count; i++) {
		const struct opa_histogram *all = &opa_histograms(profile)[bins.items[i].histogram];
		struct subject subject = { all->run, all->event, .image = all->image };
		bool chosen;
		TRY(judge(selection, profile, &subject, &chosen));
		if (chosen)
			TRY(opa_add_bin(profile, &bins.items[i], NULL));
	}
	return NULL;
}

static bool filters(const struct selection *selection)
{
	bool any = selection->exclude_dependent;
	for (enum selection_tag tag = TAG_ANY_IMAGE; tag < SELECTION_TAG_COUNT; tag++)
		any |= selection->tags[tag].count > 0;
	return any;
}

struct opa_error *selection_filter_tables(struct selection *selection, struct opa_profile *profile)
{
	if (!filters(selection)) {
		selection->kept_any |= profile_has_measurements(profile);
		return NULL;
	}
	TRY(filter_arcs(selection, profile));
	return filter_bins(selection, profile);
}

struct filtering {
	struct selection *selection;
	const struct import_target *target;
	bool is_active;
};

static struct opa_error *take_sample(void *context, const struct opa_sample *sample)
{
	const struct filtering *filtering = context;
	const struct import_target *target = filtering->target;
	const struct opa_profile *profile = target->profile;
	bool chosen = true;
	if (filtering->is_active) {
		struct subject subject = {
			.run = sample->run,
			.event = sample->event,
			.thread = sample->thread,
			.labels = sample->labels,
			.image = opa_locations(profile)[opa_stacks(profile)[sample->stack].location]
					 .image,
			.cpu_plus_1 = sample->cpu_plus_1,
			.has_time = sample->time || opa_runs(profile)[sample->run].time_resolution,
			.time = sample->time,
		};
		TRY(judge(filtering->selection, profile, &subject, &chosen));
	}
	filtering->selection->kept_any |= chosen;
	return chosen ? target->sink.take(target->sink.context, sample) : NULL;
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

struct opa_error *selection_read(struct selection *selection, const struct import_target *target)
{
	struct filtering filtering = { selection, target, filters(selection) };
	struct import_target filtered = *target;
	filtered.sink = (struct sample_sink){ take_sample, &filtering };
	filtered.watch_block = NULL;
	TRY(file_search_keep(target->search, selection->tree, &target->search->tree));
	TRY(merge_read_several(selection->paths.items, selection->paths.count, &filtered));
	TRY(selection_filter_tables(selection, target->profile));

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
