/* Folded stacks, the text that flame graph tools read. */
#include "common/decompress.h"
#include "import/folded/line.h"
#include "import/identity.h"
#include "import/importer.h"

#include <inttypes.h>

enum {
	MAX_LINE_SIZE = 64 << 20,
	QUOTED_SIZE = 40,
};

/** The lines that have something in common. */
struct line_count {
	uint64_t count;
	uint64_t first;
};

struct stack_total {
	opa_index stack;
	int64_t count;
};

struct folded_reading {
	struct opa_profile *profile;
	struct hasher *hasher; ///< Of stacks and counts alone, however the file was saved.
	u32_vector location_of_name;
	struct intern totals;
	uint64_t line_number;
	struct line_count stacks, with_callers, two_counts, no_count, commented_out;
};

static void folded_reading_deinit(struct folded_reading *reading)
{
	hasher_destroy(reading->hasher);
	free(reading->location_of_name.items);
	intern_deinit(&reading->totals);
}

static bool recognises(const struct import_source *source)
{
	return !bytes_start_with(source->start, "# callgrind") && !compression_of(source->start) &&
	       folded_starts_here(source->start, source->start.size == IMPORT_PROBE_SIZE);
}

static void count_line(const struct folded_reading *reading, struct line_count *lines)
{
	if (!lines->count++)
		lines->first = reading->line_number;
}

static struct opa_error *find_location(struct folded_reading *reading, struct opa_bytes name,
				       opa_index *ret)
{
	*ret = 0;
	if (!name.size || bytes_are(name, "[unknown]"))
		return NULL;
	struct opa_function function = { 0 };
	TRY(opa_text_add(reading->profile, name, &function.name));
	u32_vector *known = &reading->location_of_name;
	if (function.name >= known->count)
		TRY(vector_resize(known, (size_t)function.name + 1));
	if (!known->items[function.name]) {
		struct opa_frame frame = { 0 };
		struct opa_location location = { 0 };
		TRY(opa_add_function(reading->profile, &function, &frame.function));
		TRY(opa_add_frame(reading->profile, &frame, &location.frame));
		TRY(opa_add_location(reading->profile, &location, &known->items[function.name]));
	}
	*ret = known->items[function.name];
	return NULL;
}

static struct opa_error *add_stack(struct folded_reading *reading, const struct folded_line *line)
{
	struct opa_stack stack = { 0 };
	struct cursor frames = cursor_over(line->stack, false);
	for (bool more = true; more;) {
		size_t left = frames.left;
		struct opa_bytes name = cursor_until(&frames, ';');
		more = name.size < left;
		opa_index added;
		TRY(find_location(reading, name, &stack.location));
		TRY(opa_add_stack(reading->profile, &stack, &added));
		stack.parent = added;
	}
	uint64_t numbers[] = { htole64(line->stack.size), htole64((uint64_t)line->count) };
	hasher_add(reading->hasher, bytes_at(numbers, sizeof(numbers)));
	hasher_add(reading->hasher, line->stack);

	struct stack_total *total;
	TRY(intern_get(&reading->totals, &(struct stack_total){ .stack = stack.parent }, &total));
	return checked_add(&total->count, line->count);
}

static struct opa_error *take_line(struct folded_reading *reading, struct opa_bytes text)
{
	struct folded_line line = folded_parse_line(text);
	reading->line_number++;
	if (line.is_comment) {
		if (line.kind == FOLDED_STACK && line.stack.size > 1 && line.stack.data[1] != ' ' &&
		    memchr(line.stack.data, ';', line.stack.size))
			count_line(reading, &reading->commented_out);
		return NULL;
	}
	if (line.kind == FOLDED_BAD_COUNT)
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "the count '%.*s' is not a plain whole number of up to 63 bits;"
				 " write digits alone, in a smaller unit if there are fractions",
				 QUOTED_SIZE < line.count_text.size ? QUOTED_SIZE
								    : (int)line.count_text.size,
				 line.count_text.data);
	if (line.kind == FOLDED_NO_COUNT)
		count_line(reading, &reading->no_count);
	if (line.kind != FOLDED_STACK)
		return NULL;
	count_line(reading, &reading->stacks);
	if (folded_has_callers(line.stack))
		count_line(reading, &reading->with_callers);
	if (line.has_two_counts)
		count_line(reading, &reading->two_counts);
	return line.count ? add_stack(reading, &line) : NULL;
}

static struct opa_error *take_lines(struct folded_reading *reading, struct input *input)
{
	for (;;) {
		struct opa_bytes text;
		TRY(input_line(input, MAX_LINE_SIZE, &text));
		if (!text.data)
			return NULL;
		struct cursor pieces = cursor_over(text, false);
		do {
			struct opa_error *error = take_line(reading, cursor_until(&pieces, '\r'));
			if (error)
				return error_prefix(error, "%s, line %" PRIu64, input->name,
						    reading->line_number);
		} while (pieces.left);
	}
}

static struct opa_error *report_doubts(const struct folded_reading *reading, const char *name,
				       struct notices *notices)
{
	const struct line_count *lines = &reading->two_counts;
	if (lines->count && lines->count == reading->stacks.count)
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "%s, line %" PRIu64 ": every stack has two counts, as in a"
				 " difference of two profiles; keep one of them",
				 name, lines->first);
	if (lines->count)
		TRY(notices_warn(notices,
				 "%s, line %" PRIu64 ": of two numbers, the first was taken as part"
				 " of the frame's name (%" PRIu64 " such lines)",
				 name, lines->first, lines->count));
	lines = &reading->commented_out;
	if (lines->count)
		TRY(notices_warn(notices,
				 "%s, line %" PRIu64 ": a stack that starts with '#' was taken as a"
				 " comment (%" PRIu64 " such lines)",
				 name, lines->first, lines->count));
	lines = &reading->no_count;
	if (lines->count)
		TRY(notices_damage(notices,
				   "%s, line %" PRIu64 ": there is no count after the stack, so the"
				   " line was left out (%" PRIu64 " such lines)",
				   name, lines->first, lines->count));
	return NULL;
}

/** A list of figures, such as "Cores 8", cannot be told by its content from a flat profile. */
static struct opa_error *refuse_note(const struct folded_reading *reading, const char *path)
{
	const char *name = bytes_base_name(bytes_of(path)).data;
	if (reading->with_callers.count > reading->no_count.count || strcasestr(name, ".folded") ||
	    strcasestr(name, ".collapsed"))
		return NULL;
	return error_new(
		OPA_ERROR_UNSUPPORTED,
		"%s is not a profile: its lines end in numbers, but are not stacks; move it"
		" out of the directory, or if it is one, end its name in .folded",
		path);
}

/** Comes last, since the run's id needs the whole file. */
static struct opa_error *deliver(const struct folded_reading *reading,
				 const struct import_source *source, const struct sample_sink *sink)
{
	struct opa_profile *profile = reading->profile;
	struct opa_sample sample = { 0 };
	struct whole_run whole = { "folded", hasher_result(reading->hasher),
				   .run.stack_method = OPA_STACKS_IMPORTED, .file = source };
	TRY(import_whole_run(profile, whole, &sample.run));
	struct opa_event event = { 0 };
	TRY(profile_add_string(profile, "samples", &event.name));
	TRY(profile_add_string(profile, "count", &event.count_unit));
	event.count_name = event.name;
	TRY(opa_add_event(profile, &event, &sample.event));

	for (uint32_t i = 1; i <= reading->totals.count; i++) {
		const struct stack_total *total = intern_row(&reading->totals, i);
		sample.stack = total->stack;
		sample.count = total->count;
		if (sample.count)
			TRY(sink->take(sink->context, &sample));
	}
	return NULL;
}

static struct opa_error *read_folded(const struct import_source *source,
				     const struct import_target *target)
{
	AUTO(folded_reading_deinit)
	struct folded_reading reading = {
		.profile = target->profile,
		.totals = INTERN_OF(struct stack_total, stack),
	};
	TRY(hasher_create(&reading.hasher));
	TRY(take_lines(&reading, source->input));
	if (target->was_found)
		TRY(refuse_note(&reading, source->name));
	TRY(report_doubts(&reading, source->name, target->notices));
	struct opa_error *error = deliver(&reading, source, &target->sink);
	return error ? error_prefix(error, "%s", source->name) : NULL;
}

const struct importer folded_importer = {
	.name = "folded",
	.recognises = recognises,
	.read = read_folded,
};
