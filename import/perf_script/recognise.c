/* Telling the text of `perf script` from other text, since it has no magic number. */
#include "import/perf_script/line.h"

enum {
	/** A tab, and an address that is padded to 16 digits. */
	FRAME_START_SIZE = 17,
	/** A title, or what perf says on its standard error. */
	MOST_OTHER_LINES = 20,
	/** A heading with few fields and an empty chain looks like any other text. */
	FRAMES_FOR_EACH_OTHER_LINE = 10,
};

struct evidence {
	bool has_header;
	size_t samples; ///< Headings that have a time or an event.
	size_t frames;	///< Padded exactly as perf pads them.
	size_t others;
	bool in_stack;
};

static bool is_padded_frame(struct opa_bytes line)
{
	struct cursor cursor = cursor_over(line, false);
	return bytes_start_with(line, "\t") &&
	       parse_number(cursor_field(&cursor), 16, &(uint64_t){ 0 }) &&
	       line.size - cursor.left == FRAME_START_SIZE;
}

static void weigh_line(struct evidence *evidence, struct opa_bytes line, struct opa_bytes next)
{
	struct script_heading heading = script_parse_heading(line);
	struct script_frame frame;
	bool has_frame = script_frame_in_heading(&heading).size;
	bool has_stack =
		script_parse_frame(next, &frame) && (frame.names_image || is_padded_frame(next));
	// ftrace's lines have times and events too, but join the thread's id to its name.
	bool has_task = heading.fields & FIELD_TID && heading.fields & (FIELD_EVENT | FIELD_PERIOD);
	if (script_heading_is_certain(&heading) && (has_frame || has_stack || has_task))
		evidence->samples++;
	else if (is_padded_frame(line) || has_frame)
		evidence->frames++;
	else if (evidence->in_stack
			 ? !script_parse_frame(line, &frame) &&
				   !script_parse_source(line, &(struct script_source){ 0 })
			 : !has_stack)
		evidence->others++;
	evidence->in_stack = true;
}

char script_line_end(struct opa_bytes start)
{
	return !memchr(start.data, '\n', start.size) && memchr(start.data, '\r', start.size) ? '\r'
											     : '\n';
}

bool script_starts_here(struct opa_bytes start)
{
	if (!start.size || memchr(start.data, '\0', start.size))
		return false;
	struct evidence evidence = { 0 };
	struct cursor lines = cursor_over(bytes_without_mark(start), false);
	char separator = script_line_end(start);
	struct opa_bytes line = cursor_until(&lines, separator);
	for (bool is_last = false; !is_last;) {
		is_last = !lines.left;
		struct opa_bytes next = cursor_until(&lines, separator);
		size_t others = evidence.others;
		if (bytes_start_with(line, "# Samples: ") || bytes_start_with(line, "# tracer: "))
			return false;
		if (script_line_is_comment(line))
			evidence.has_header |= script_comment_starts_header(line) ||
					       bytes_start_with(line, "# cmdline : ");
		else if (bytes_trim(line).size)
			weigh_line(&evidence, bytes_trim_end(line), next);
		else
			evidence.in_stack = false;
		// The last line may be only the start of one.
		if (is_last && !bytes_end_with(start, "\n") &&
		    (evidence.samples || evidence.frames))
			evidence.others = others;
		line = next;
	}
	if (evidence.samples)
		return evidence.others <= MOST_OTHER_LINES + evidence.samples;
	return (evidence.frames || evidence.has_header) &&
	       evidence.others <= evidence.frames / FRAMES_FOR_EACH_OTHER_LINE;
}
