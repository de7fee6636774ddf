/* The text that `perf script` prints, as speedscope, FlameScope and many scripts read it. */
#include "common/text.h"
#include "convert/export/exporter.h"
#include "format/provenance.h"

#include <inttypes.h>

enum {
	/** The text has no counts, so a row that stands for several samples is repeated. */
	MAX_REPEATS = 1 << 24,
	NANOSECONDS_PER_MICROSECOND = 1000,
};

/** Each text is made when it is first needed. */
struct writing {
	const struct export_job *job;
	struct view *view;
	const char **threads; ///< By row: the start of a heading.
	const char **events;  ///< By measure.
	const char **frames;  ///< By location: a line for each, innermost first.
	char_vector text;
};

static void writing_deinit(struct writing *writing)
{
	free(writing->threads);
	free(writing->events);
	free(writing->frames);
	free(writing->text.items);
}

static struct opa_error *put_comment(void *out, const char *line)
{
	fprintf(out, "%s\n", line);
	return NULL;
}

static struct opa_error *put_header(const struct export_job *job)
{
	const struct view *view = job->view;
	TRY(provenance_write(view->profile, put_comment, job->out));
	for (size_t i = 0; i < view->caveats.count; i++)
		fprintf(job->out, "# " CAVEAT_PREFIX "%s\n", view->caveats.items[i].text);
	if (view->timeline.has_real_times)
		fprintf(job->out, "# " START_CLOCK_KEY " : %" PRIu64 "\n",
			view->timeline.start_clock);
	return NULL;
}

/** Nothing is quoted, so no part of the name may look like a comment, a time or an event. */
static struct opa_error *name_thread(struct view *view, opa_index row, const char **ret)
{
	const struct opa_thread *thread = &opa_threads(view->profile)[row];
	const struct opa_process *process = &opa_processes(view->profile)[thread->process];
	struct opa_bytes name = bytes_trim(opa_text_get(view->profile, thread->name));
	if (!name.size)
		name = bytes_trim(export_process_name(view, thread->process));
	bool has_field = bytes_end_with(name, ":") || memmem(name.data, name.size, ": ", 2);
	TRY(text_escape(&view->arena, name,
			has_field	      ? "#:"
			: name.data[0] == '#' ? "#"
					      : "",
			ret));
	// speedscope needs the second space after a name of one letter.
	struct opa_bytes text;
	TRY(arena_format(&view->arena, &text, "%s  %u/%u", *ret,
			 process->has_id ? process->id : thread->id,
			 thread->has_id ? thread->id : process->id));
	*ret = text.data;
	return NULL;
}

static struct opa_error *name_event(struct view *view, const struct measure *measure,
				    const char **ret)
{
	TRY(text_escape(&view->arena, bytes_of(measure->name), " ", ret));
	const char *modifier = measure->event.excluded == OPA_MODE_KERNEL ? ":u"
			       : measure->event.excluded == OPA_MODE_USER ? ":k"
									  : "";
	struct opa_bytes text;
	TRY(arena_format(&view->arena, &text, "%s%s", *ret,
			 bytes_end_with(bytes_of(*ret), modifier) ? "" : modifier));
	*ret = text.data;
	return NULL;
}

static struct opa_error *describe_location(struct view *view, opa_index row, const char **ret)
{
	const struct opa_location *location = &opa_locations(view->profile)[row];
	const struct view_place *place = &view->places[row];
	uint64_t address = opa_link_address(view->lookup, location->image, location->address);
	AUTO(arena_deinit) struct arena scratch = { 0 };
	// speedscope drops a frame whose image has a space.
	const char *image;
	TRY(text_escape(&scratch, bytes_of(view->image_paths[location->image]), " ()", &image));

	// Readers remove one offset from each name, so even a name that has none is given one.
	const struct view_function *holder =
		view_function(view, view->frames.items[place->first_frame].function);
	uint64_t offset = holder->kind == FUNCTION_SYMBOL ? address - holder->address : 0;
	AUTO_FREE char_vector lines = { 0 };
	for (uint32_t i = place->frame_count; i-- > 0;) {
		const struct view_function *function =
			view_function(view, view->frames.items[place->first_frame + i].function);
		struct opa_bytes name = bytes_of("[unknown]"), line;
		if (function->kind != FUNCTION_IMAGE)
			TRY(arena_format(&scratch, &name, "%s+0x%" PRIx64, function->name, offset));
		TRY(arena_format(&scratch, &line, "\t%16" PRIx64 " %s (%s)\n", address, name.data,
				 i ? "inlined" : image));
		TRY(vector_append(&lines, line.data, line.size));
	}
	struct opa_bytes text;
	TRY(arena_copy(&view->arena, bytes_in(&lines), &text));
	*ret = text.data;
	return NULL;
}

/** Leaves in `text` all that follows a sample's heading. */
static struct opa_error *describe_stack(struct writing *writing, opa_index stack)
{
	writing->text.count = 0;
	do {
		const struct opa_stack *row = &opa_stacks(writing->view->profile)[stack];
		const char **lines = &writing->frames[row->location];
		if (!*lines)
			TRY(describe_location(writing->view, row->location, lines));
		TRY(vector_append(&writing->text, *lines, strlen(*lines)));
		stack = row->parent;
	} while (stack);
	return vector_push(&writing->text, '\n');
}

/** How many samples of the text stand for this one. */
static int64_t count_copies(const struct view *view, const struct opa_sample *sample)
{
	bool is_counted =
		event_counts_samples(view->profile, &opa_events(view->profile)[sample->event]);
	return is_counted && sample->count ? sample->count : sample->count || sample->weight;
}

static struct opa_error *check_samples(const struct export_job *job)
{
	const struct view *view = job->view;
	int64_t repeats = 0;
	for (size_t i = 0; i < view->timeline.samples.count; i++) {
		struct opa_sample sample = timeline_sample(&view->timeline, i);
		if (!export_measure_of(job, &sample))
			continue;
		if (sample.count < 0 || sample.weight < 0)
			return export_refuse_negative(job, "the text of perf script");
		repeats += count_copies(view, &sample) - 1;
	}
	if (repeats <= MAX_REPEATS)
		return NULL;
	return error_new(
		OPA_ERROR_LIMIT,
		"%s holds sums, and repeating them as single samples would pass the limit of"
		" %d; choose folded or firefox",
		view->name, MAX_REPEATS);
}

static struct opa_error *put_sample(struct writing *writing, size_t place)
{
	struct view *view = writing->view;
	FILE *out = writing->job->out;
	struct opa_sample sample = timeline_sample(&view->timeline, place);
	uint32_t measure = export_measure_of(writing->job, &sample);
	int64_t copies = measure ? count_copies(view, &sample) : 0;
	if (!copies)
		return NULL;
	const char **thread = &writing->threads[sample.thread], **event = &writing->events[measure];
	if (!*thread)
		TRY(name_thread(view, sample.thread, thread));
	if (!*event)
		TRY(name_event(view, export_measure(writing->job, measure), event));
	TRY(describe_stack(writing, sample.stack));

	// A count of other things than samples, such as of allocations, can be asked for by name.
	bool shows_count =
		writing->job->value == EXPORT_COUNT && writing->job->measure_count == 1 &&
		!event_counts_samples(view->profile, &opa_events(view->profile)[sample.event]);
	int64_t weight = shows_count ? sample.count : view_cost(view, &sample).weight;
	uint64_t step = timeline_span(&view->timeline, view->profile, place) / (uint64_t)copies;
	for (int64_t i = 0; i < copies && !ferror(out); i++, sample.time += step) {
		fputs(*thread, out);
		if (sample.cpu_plus_1)
			fprintf(out, " [%03u]", sample.cpu_plus_1 - 1);
		fprintf(out, " %" PRIu64 ".%06u: %10" PRId64 " %s: \n",
			sample.time / NANOSECONDS_PER_SECOND,
			(unsigned)(sample.time % NANOSECONDS_PER_SECOND /
				   NANOSECONDS_PER_MICROSECOND),
			weight / copies + (i < weight % copies), *event);
		fwrite(writing->text.items, 1, writing->text.count, out);
	}
	return NULL;
}

static struct opa_error *write_script(const struct export_job *job)
{
	struct view *view = job->view;
	TRY(check_samples(job));
	AUTO(writing_deinit) struct writing writing = { job, .view = view };
	TRY(ALLOCATE(writing.threads, (size_t)opa_count(view->profile, OPA_THREADS) + 1));
	TRY(ALLOCATE(writing.events, (size_t)job->measure_count + 1));
	TRY(ALLOCATE(writing.frames, (size_t)opa_count(view->profile, OPA_LOCATIONS) + 1));
	TRY(put_header(job));
	for (size_t i = 0; i < view->timeline.samples.count; i++)
		TRY(put_sample(&writing, i));
	return NULL;
}

const struct exporter perf_script_exporter = {
	.name = "perf-script",
	.summary = "every sample as text, for speedscope and FlameScope",
	.patterns = (const char *const[]){ "*.perf-script", "*.linux-perf.txt", NULL },
	.needs_stacks = true,
	.needs_lines = true,
	.needs_times = true,
	.write = write_script,
};
