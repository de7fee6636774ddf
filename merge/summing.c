#include "merge/summing.h"

struct label_union {
	opa_index of_run;
	opa_index of_sample;
	opa_index both;
};

struct opa_error *summing_init(struct summing *summing, unsigned keep)
{
	summing->keep = keep;
	summing->label_unions = INTERN_OF(struct label_union, of_sample);
	return opa_profile_create(&summing->profile);
}

void summing_deinit(struct summing *summing)
{
	opa_lookup_destroy(summing->lookup);
	opa_profile_destroy(summing->profile);
	free(summing->application_threads.items);
	alias_index_deinit(&summing->aliases);
	intern_deinit(&summing->label_unions);
}

/** Stands for all the processes that ran one application, and were started by one name. */
static struct opa_error *add_shared_process(struct summing *summing, opa_index process,
					    opa_index *ret)
{
	struct opa_profile *profile = summing->profile;
	TRY(alias_index_update(&summing->aliases, profile));
	struct opa_alias alias = opa_aliases(profile)[alias_index_find(&summing->aliases, process)];
	struct opa_process row = { .application = opa_processes(profile)[process].application };
	TRY(opa_text_add(profile, bytes_base_name(opa_text_get(profile, alias.path)), &row.name));
	TRY(opa_add_process(profile, &row, ret));
	alias.process = *ret;
	return alias.path ? opa_add_alias(profile, &alias, NULL) : NULL;
}

/** Replaces a thread with the nameless one that stands for all those of its application. */
static struct opa_error *sum_thread(struct summing *summing, opa_index *thread)
{
	struct opa_profile *profile = summing->profile;
	if (summing->keep & KEEP_THREAD)
		return NULL;
	if (*thread >= summing->application_threads.count)
		TRY(vector_resize(&summing->application_threads, (size_t)*thread + 1));
	opa_index *shared = &summing->application_threads.items[*thread];
	opa_index process = opa_threads(profile)[*thread].process;
	if (!*shared && opa_processes(profile)[process].application) {
		struct opa_thread row = { 0 };
		TRY(add_shared_process(summing, process, &row.process));
		TRY(opa_add_thread(profile, &row, shared));
	}
	*thread = *shared;
	return NULL;
}

static bool set_has_label(const struct opa_profile *profile, opa_index set,
			  const struct opa_label *wanted)
{
	for (; set; set = opa_labels(profile)[set].parent) {
		const struct opa_label *label = &opa_labels(profile)[set];
		if (label->key == wanted->key && label->text == wanted->text &&
		    label->is_number == wanted->is_number && label->number == wanted->number &&
		    label->unit == wanted->unit)
			return true;
	}
	return false;
}

static struct opa_error *add_run_labels(struct summing *summing, struct opa_sample *sample)
{
	struct opa_profile *profile = summing->profile;
	struct label_union key = { opa_runs(profile)[sample->run].labels, sample->labels, 0 };
	if (!key.of_run)
		return NULL;
	struct label_union *known;
	TRY(intern_get(&summing->label_unions, &key, &known));
	for (opa_index set = known->both ? 0 : key.of_run; set;) {
		struct opa_label label = opa_labels(profile)[set];
		set = label.parent;
		label.parent = sample->labels;
		if (!set_has_label(profile, sample->labels, &label))
			TRY(opa_label_insert(profile, &label, &sample->labels));
	}
	sample->labels = known->both = known->both ?: sample->labels;
	return NULL;
}

struct opa_error *summing_take_sample(void *context, const struct opa_sample *sample)
{
	struct summing *summing = context;
	struct opa_sample summed = *sample;
	if (!(summing->keep & KEEP_TIME))
		summed.time = 0;
	if (!(summing->keep & KEEP_CPU))
		summed.cpu_plus_1 = 0;
	if (!(summing->keep & KEEP_RUN)) {
		TRY(add_run_labels(summing, &summed));
		summed.run = 0;
	}
	TRY(sum_thread(summing, &summed.thread));
	return opa_add_sample(summing->profile, &summed, NULL);
}

/** Arcs and bins have no labels of their own, so a run that has some stays with them. */
static void sum_unlabelled_run(const struct summing *summing, opa_index *run)
{
	if (!(summing->keep & KEEP_RUN) && !opa_runs(summing->profile)[*run].labels)
		*run = 0;
}

/** Whether the image's addresses mean nothing once its run is summed with others. */
static bool is_private(const struct summing *summing, opa_index index)
{
	const struct opa_image *image = &opa_images(summing->profile)[index];
	return !(summing->keep & KEEP_RUN) && image->identity_kind == OPA_IDENTITY_PROCESS &&
	       (image->kind == OPA_IMAGE_JIT || image->kind == OPA_IMAGE_ANONYMOUS ||
		image->kind == OPA_IMAGE_VDSO);
}

static struct opa_error *add_shared_image(struct opa_profile *profile, enum opa_image_kind kind,
					  const char *name, opa_index *ret)
{
	struct opa_image image = { .kind = kind };
	TRY(profile_add_string(profile, name, &image.path));
	image.identity = image.path;
	return opa_add_image(profile, &image, ret);
}

/**
 * Code that belongs to one process is known to others by its name alone. With its address kept, no
 * two runs would share a stack, and the result would grow with every input.
 */
static struct opa_error *sum_private_code(struct summing *summing, struct opa_location *location)
{
	struct opa_profile *profile = summing->profile;
	if (!summing->lookup)
		TRY(opa_lookup_create(profile, &summing->lookup));
	bool is_vdso = opa_images(profile)[location->image].kind == OPA_IMAGE_VDSO;
	uint64_t address = opa_lookup_address(location);
	const struct opa_symbol *symbol =
		&opa_symbols(profile)[opa_find_symbol(summing->lookup, location->image, address)];
	opa_index line = opa_find_line(summing->lookup, location->image, address);
	*location =
		(struct opa_location){ .frame = location->frame ?: opa_lines(profile)[line].frame };
	if (!location->frame && symbol->name) {
		struct opa_frame frame = { 0 };
		TRY(opa_add_function(profile, &(struct opa_function){ .name = symbol->name },
				     &frame.function));
		TRY(opa_add_frame(profile, &frame, &location->frame));
	}

	if (is_vdso)
		return add_shared_image(profile, OPA_IMAGE_VDSO, "[vdso]", &location->image);
	if (!location->frame)
		return add_shared_image(profile, OPA_IMAGE_ANONYMOUS, "[anon]", &location->image);
	bool is_ambiguous = symbol->source == OPA_SOURCE_JIT_AMBIGUOUS;
	return add_shared_image(profile, OPA_IMAGE_JIT,
				is_ambiguous ? AMBIGUOUS_JIT_IMAGE : JIT_IMAGE, &location->image);
}

static void describe_what_is_kept(unsigned keep, struct opa_run *run)
{
	if (!(keep & KEEP_TIME))
		run->time_resolution = 0;
	if (!(keep & KEEP_THREAD))
		run->separate &= ~(uint32_t)OPA_SEPARATE_THREADS;
	if (!(keep & KEEP_CPU))
		run->separate &= ~(uint32_t)OPA_SEPARATE_CPUS;
}

static struct opa_error *sum_arc(struct summing *summing, struct opa_arc *arc)
{
	if (!(summing->keep & KEEP_CPU))
		arc->cpu_plus_1 = 0;
	sum_unlabelled_run(summing, &arc->run);
	return sum_thread(summing, &arc->thread);
}

static struct opa_error *sum_row(void *context, enum opa_table table, void *row)
{
	struct summing *summing = context;
	struct opa_location *location = row;
	switch (table) {
	case OPA_RUNS:
		describe_what_is_kept(summing->keep, row);
		return NULL;
	case OPA_EVENTS:
		if (!(summing->keep & KEEP_CPU_TYPE))
			((struct opa_event *)row)->scope = 0;
		return NULL;
	case OPA_LOCATIONS:
		return is_private(summing, location->image) ? sum_private_code(summing, location)
							    : NULL;
	case OPA_HISTOGRAMS:
		sum_unlabelled_run(summing, &((struct opa_histogram *)row)->run);
		return NULL;
	case OPA_ARCS:
		return sum_arc(summing, row);
	default:
		return NULL;
	}
}

static bool is_needed(const struct copier *copier, enum opa_table table, const void *row)
{
	unsigned keep = ((const struct summing *)copier->context)->keep;
	if (table == OPA_MAPPINGS)
		return keep & KEEP_THREAD;
	return table != OPA_EXITS || (keep & KEEP_THREAD && keep & KEEP_TIME);
}

struct copier summing_copier(struct summing *summing, struct opa_profile *total)
{
	return (struct copier){
		.target = total,
		.source = summing->profile,
		.rewrite = sum_row,
		.context = summing,
		.remembers = true,
	};
}

struct opa_error *summing_add_to(struct summing *summing, struct opa_profile *total)
{
	AUTO(copier_deinit) struct copier copier = summing_copier(summing, total);
	// These stay even if no sample needs them, since they say what was run.
	TRY(copier_copy_table(&copier, OPA_RUNS));
	TRY(copier_copy_table(&copier, OPA_EVENTS));
	for (opa_index i = 1, copy; i <= opa_count(summing->profile, OPA_IMAGES); i++)
		if (!is_private(summing, i))
			TRY(copier_copy(&copier, OPA_IMAGES, i, &copy));
	if (summing->keep & KEEP_THREAD) {
		TRY(copier_copy_table(&copier, OPA_PROCESSES));
		TRY(copier_copy_table(&copier, OPA_THREADS));
	}
	// Nearly all of these are needed, and a whole table is copied faster than its rows one by
	// one.
	TRY(copier_copy_table(&copier, OPA_LOCATIONS));
	TRY(copier_copy_table(&copier, OPA_STACKS));
	return copier_copy_rest(&copier, is_needed);
}

struct opa_error *summing_add_chosen_runs_to(struct summing *summing, struct opa_profile *total)
{
	AUTO(copier_deinit) struct copier copier = summing_copier(summing, total);
	for (opa_index i = 1, copy; i <= opa_count(summing->profile, OPA_PARTS); i++)
		TRY(copier_copy(&copier, OPA_RUNS, opa_parts(summing->profile)[i].run, &copy));
	return NULL;
}

struct opa_error *summing_add_chosen_to(struct summing *summing, struct opa_profile *total)
{
	AUTO(copier_deinit) struct copier copier = summing_copier(summing, total);
	return copier_copy_rest(&copier, is_needed);
}
