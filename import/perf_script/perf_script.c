/* The text that `perf script` and simpleperf's report_sample.py print: which line is what. */
#include "import/perf_script/known_endings.h"
#include "import/perf_script/samples.h"

#include <inttypes.h>

enum {
	MAX_LINE_SIZE = 4 << 20,
};

enum place {
	BETWEEN_SAMPLES,
	AFTER_HEADING, ///< Which may have held the sampled frame.
	IN_CHAIN,
	IN_RECORD, ///< Of something other than a sample.
};

struct noted_lines {
	uint64_t count;
	uint64_t first;
};

struct script_reading {
	struct script_text text;
	struct known_endings endings;
	struct script_samples samples;
	struct usual_heading usual;
	enum place place;
	bool has_heading;      ///< One has been read, so the next two are known.
	unsigned first_fields; ///< Those of the first heading.
	bool first_is_certain;
	struct text_place at; ///< Of the current line.
	struct noted_lines preface, unknown;
	bool is_cut;
	bool perf_lost_records;
};

static void script_reading_deinit(struct script_reading *reading)
{
	script_text_deinit(&reading->text);
	known_endings_deinit(&reading->endings);
	script_samples_deinit(&reading->samples);
}

static bool recognises(const struct import_source *source)
{
	return script_starts_here(source->start);
}

static struct opa_error *deliver_samples(struct script_reading *reading)
{
	TRY(script_stacks_build(&reading->samples.stacks));
	known_endings_learn(&reading->endings, &reading->samples.stacks);
	return script_samples_deliver(&reading->samples);
}

static struct opa_error *end_sample(struct script_reading *reading)
{
	struct script_stacks *stacks = &reading->samples.stacks;
	enum place place = reading->place;
	reading->place = BETWEEN_SAMPLES;
	if (place != AFTER_HEADING && place != IN_CHAIN)
		return NULL;
	TRY(script_samples_end(&reading->samples, place == IN_CHAIN));
	TRY(known_endings_end(&reading->endings, stacks->chain_count, reading->at));
	return script_stacks_close(stacks) ? deliver_samples(reading) : NULL;
}

/** What `--show-lost-events`, `--show-mmap-events` and the like add. */
static struct opa_error *take_record(struct script_reading *reading,
				     const struct script_heading *heading)
{
	reading->place = IN_RECORD;
	struct cursor rest = cursor_over(heading->rest, false);
	uint64_t count;
	if (bytes_are(heading->event, "PERF_RECORD_LOST") &&
	    bytes_are(cursor_field(&rest), "lost") &&
	    parse_number(cursor_field(&rest), 10, &count) && count <= INT64_MAX)
		return checked_add(&reading->samples.lost, (int64_t)count);
	return NULL;
}

static bool is_record(const struct script_heading *heading)
{
	return bytes_start_with(heading->event, "PERF_RECORD_");
}

static struct opa_error *take_heading(struct script_reading *reading,
				      const struct script_heading *heading)
{
	TRY(end_sample(reading));
	if (is_record(heading))
		return take_record(reading, heading);
	if (!reading->has_heading) {
		reading->has_heading = true;
		reading->first_fields = heading->fields;
		reading->first_is_certain = script_heading_is_certain(heading);
	}
	reading->place = AFTER_HEADING;
	TRY(script_samples_begin(&reading->samples, heading));
	struct opa_bytes frame = script_frame_in_heading(heading);
	return script_is_frame(frame)
		       ? script_stacks_push(&reading->samples.stacks, frame, reading->at)
		       : NULL;
}

static struct opa_error *take_frame(struct script_reading *reading, struct opa_bytes line,
				    bool *ret)
{
	// With no other field, a heading is a blank line.
	*ret = (reading->place != BETWEEN_SAMPLES || !reading->first_fields) &&
	       script_is_frame(line);
	if (!*ret || reading->place == IN_RECORD)
		return NULL;
	if (reading->place == BETWEEN_SAMPLES)
		TRY(take_heading(reading, &(struct script_heading){ .rest = bytes_of("") }));
	if (reading->place == AFTER_HEADING) {
		// Before a chain, an address in the heading is that of the data.
		script_stacks_restart(&reading->samples.stacks);
		reading->place = IN_CHAIN;
		TRY(known_endings_begin(&reading->endings, &reading->text));
	}
	return script_stacks_push(&reading->samples.stacks, line, reading->at);
}

/** What perf writes to its standard error, which is often saved with the rest. */
static bool take_message(struct script_reading *reading, struct opa_bytes line)
{
	static const char *const starts[] = {
		"Warning:",
		"Processed ",
		"Check IO/CPU overload",
		"Failed to open ",
		"[ perf record: ",
		"no symbols found",
		"Kernel address maps",
		"addr2line",
		"BFD: ",
		"Couldn't synthesize",
	};
	if (bytes_start_with(line, "Processed ") && memmem(line.data, line.size, " lost ", 6))
		reading->perf_lost_records = true;
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (bytes_start_with(line, starts[i]))
			return true;
	return bytes_end_with(line, "out of order events recorded.");
}

/** A heading with few fields could be any text, so it needs more to go on. */
static bool is_heading(const struct script_reading *reading, const struct script_heading *heading,
		       struct opa_bytes next)
{
	unsigned fields = heading->fields;
	if (is_record(heading))
		return true;
	if (script_heading_is_certain(heading))
		return fields & FIELD_TIME || !(reading->first_fields & FIELD_TIME);
	if (reading->first_is_certain || reading->place == IN_CHAIN)
		return false;
	if (script_frame_in_heading(heading).size)
		return reading->place != AFTER_HEADING ||
		       reading->samples.stacks.current.frame_count;
	// A sample's chain can be empty.
	if (reading->has_heading)
		return reading->place != AFTER_HEADING && reading->first_fields;
	return bytes_start_with(next, "\t");
}

/** Registers, branches, instructions and source code, which follow a sample's frames. */
static bool is_other_field(const struct script_reading *reading, struct opa_bytes line)
{
	if (reading->place == BETWEEN_SAMPLES)
		return false;
	static const char *const starts[] = { "ABI:", "0x", "insn:",	    "ilen:",
					      "IPC:", "|",  "tracing data:" };
	struct opa_bytes text = bytes_trim(line);
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (bytes_start_with(text, starts[i]))
			return true;
	return reading->place == IN_RECORD || bytes_start_with(line, "\t\t");
}

static void note_line(const struct script_reading *reading, struct noted_lines *lines)
{
	if (!lines->count++)
		lines->first = reading->at.line;
}

static struct opa_error *finish_run(struct script_reading *reading)
{
	struct script_samples *samples = &reading->samples;
	TRY(end_sample(reading));
	TRY(deliver_samples(reading));
	static const struct caveat lost = {
		.kind = "lost-records",
		.cause = "perf said that it had lost records, but the text does not say how many",
		.cure = "print it with 'perf script --show-lost-events'",
	};
	if (reading->perf_lost_records && samples->run && !samples->lost)
		TRY(profile_add_caveat(samples->target->profile, samples->run, 0, &lost));
	reading->perf_lost_records = false;
	reading->has_heading = false;
	reading->first_fields = 0;
	reading->first_is_certain = false;
	return script_samples_finish(samples);
}

/** Texts that were joined, as with cat, are told apart by their headers. */
static struct opa_error *take_comment(struct script_reading *reading, struct opa_bytes line)
{
	if (reading->has_heading && script_comment_starts_header(line))
		TRY(finish_run(reading));
	return script_header_take(&reading->samples.header, line);
}

/** @p next is what follows the line, or at least its first byte. */
static struct opa_error *take_line(struct script_reading *reading, struct opa_bytes line,
				   struct opa_bytes next)
{
	struct script_stacks *stacks = &reading->samples.stacks;
	if (!line.size)
		return end_sample(reading);
	bool is_frame = false;
	if (script_line_is_indented_once(line))
		TRY(take_frame(reading, line, &is_frame));
	if (is_frame)
		return NULL;
	line = bytes_without_mark(line);
	if (script_line_is_comment(line)) {
		known_endings_abandon(&reading->endings);
		return take_comment(reading, line);
	}

	const struct script_heading *heading = script_parse_next_heading(&reading->usual, line);
	bool is_certain = script_heading_is_certain(heading);
	struct script_source source;
	if (!is_certain && stacks->current.frame_count && script_parse_source(line, &source))
		return script_stacks_set_source(stacks, &source);
	known_endings_abandon(&reading->endings);
	if (!is_certain && take_message(reading, line))
		return NULL;
	if (is_heading(reading, heading, next))
		return take_heading(reading, heading);
	if (is_other_field(reading, line))
		return NULL;
	// Mail and web pages turn a frame's tab into spaces, or drop it.
	if (reading->place == IN_CHAIN ||
	    (reading->place == AFTER_HEADING && !stacks->current.frame_count))
		TRY(take_frame(reading, line, &is_frame));
	if (is_frame)
		return NULL;
	bool is_preface = !reading->has_heading && !script_is_frame(line);
	note_line(reading, is_preface ? &reading->preface : &reading->unknown);
	return NULL;
}

/** An editor may drop the last newline, so its absence alone proves nothing. */
static bool last_line_is_cut(const struct script_reading *reading, struct opa_bytes line)
{
	const struct script_stacks *stacks = &reading->samples.stacks;
	struct script_heading heading = script_parse_heading(line);
	if (!reading->has_heading || script_line_is_comment(line) || is_record(&heading) ||
	    script_parse_source(line, &(struct script_source){ 0 }))
		return false;
	bool lacks_image = stacks->frames.names_images && !bytes_end_with(line, ")");
	if (reading->place == IN_CHAIN || bytes_start_with(line, "\t"))
		return lacks_image;
	if (heading.fields != reading->first_fields)
		return !script_is_frame(line) || lacks_image;
	return lacks_image && !is_other_field(reading, line);
}

/** Drops the sample that the cut is in. One that is whole may still be waiting for its end. */
static struct opa_error *stop_at_cut(struct script_reading *reading)
{
	reading->is_cut = true;
	if (reading->place == AFTER_HEADING && reading->samples.stacks.current.frame_count)
		return end_sample(reading);
	reading->place = BETWEEN_SAMPLES;
	return NULL;
}

static struct opa_error *take_lines(struct script_reading *reading)
{
	struct input *input = &reading->text.lines;
	for (;;) {
		known_endings_skip(&reading->endings, input, &reading->samples.stacks,
				   &reading->at.line);
		reading->at.offset = input->offset;
		struct opa_bytes line;
		TRY(input_line(input, MAX_LINE_SIZE, &line));
		if (!line.data)
			return input->fault ? stop_at_cut(reading) : NULL;
		reading->at.line++;
		bool is_ended = input->offset - reading->at.offset > line.size;
		line = bytes_trim_end(line);
		if (!is_ended)
			TRY(script_frames_look_up(&reading->samples.stacks.frames));
		if (!is_ended && line.size && last_line_is_cut(reading, line))
			return stop_at_cut(reading);
		struct opa_error *error = take_line(reading, line, input_buffered(input));
		if (error)
			return error_prefix(error, "%s, line %" PRIu64, input->name,
					    reading->at.line);
	}
}

static struct opa_error *report_doubts(const struct script_reading *reading, const char *name,
				       struct notices *notices)
{
	if (reading->preface.count)
		TRY(notices_warn(notices,
				 "%s, line %" PRIu64
				 ": text before the first sample was passed over"
				 " (%" PRIu64 " such lines)",
				 name, reading->preface.first, reading->preface.count));
	if (reading->unknown.count)
		TRY(notices_damage(notices,
				   "%s, line %" PRIu64
				   ": this is no part of a sample, so it was left"
				   " out (%" PRIu64 " such lines)",
				   name, reading->unknown.first, reading->unknown.count));
	if (reading->is_cut)
		TRY(notices_damage(
			notices, "%s is cut short at line %" PRIu64 "; all whole samples were read",
			name, reading->at.line));
	return NULL;
}

static struct opa_error *read_script(const struct import_source *source,
				     const struct import_target *target)
{
	bool lines_end_in_returns = script_line_end(source->start) == '\r';
	AUTO(script_reading_deinit)
	struct script_reading reading = { .samples = script_samples_for(source, target) };
	script_text_init(&reading.text, source->input);
	reading.text.lines.lines_end_in_returns = lines_end_in_returns;
	TRY(take_lines(&reading));
	struct opa_error *error = finish_run(&reading);
	return error ? error_prefix(error, "%s", source->name)
		     : report_doubts(&reading, source->name, target->notices);
}

const struct importer perf_script_importer = {
	.name = "perf script",
	.recognises = recognises,
	.read = read_script,
};
