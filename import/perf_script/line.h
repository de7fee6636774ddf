/*
 * The lines that `perf script` prints. A sample starts with a heading, whose fields come in this
 * order, and any of which may be missing:
 *
 *     THREAD NAME  PID/TID  [CPU]  FLAGS  DATE  TIME:  PERIOD  EVENT:  REST
 *
 * Its frames follow on lines of their own, or else the sampled one is in the rest:
 *
 *     ADDRESS FUNCTION+OFFSET (IMAGE)
 *
 * Nothing is quoted, and names hold anything. So a heading is read outwards from its time or its
 * event, and a lone number is told by the width that perf pads each field to.
 */
#ifndef IMPORT_PERF_SCRIPT_LINE_H
#define IMPORT_PERF_SCRIPT_LINE_H

#include "common/cursor.h"

/** Bits for the fields that a heading has. */
enum script_field {
	FIELD_NAME = 1,
	FIELD_PID = 2,
	FIELD_TID = 4,
	FIELD_CPU = 8,
	FIELD_TIME = 16,
	FIELD_PERIOD = 32,
	FIELD_EVENT = 64,
};

enum heading_number {
	NUMBER_IDS,
	NUMBER_CPU,
	NUMBER_TIME,
	NUMBER_PERIOD,
	NUMBER_COUNT,
};

struct script_heading {
	unsigned fields;
	struct opa_bytes name, event;
	struct opa_bytes numbers[NUMBER_COUNT]; ///< Where each stands in the line, if it has one.
	uint32_t pid, tid, cpu;
	uint64_t time; ///< In nanoseconds.
	uint64_t time_resolution;
	int64_t period;
	struct opa_bytes rest; ///< With the space before it.
};

struct script_frame {
	uint64_t address;
	struct opa_bytes function; ///< Empty if it is unknown.
	struct opa_bytes image;	   ///< Likewise.
	bool names_image;	   ///< The line has that field, though perhaps as "[unknown]".
	bool is_inlined;
};

/** What `-F +srcline` puts under a frame. */
struct script_source {
	struct opa_bytes file; ///< Empty if it is unknown.
	uint32_t line;
	bool is_inlined;
};

/** Any line gives a heading: at worst, one that is all name. */
struct script_heading script_parse_heading(struct opa_bytes line);

/** The last heading, and the line that it points into. Zero it, and do not move it. */
struct usual_heading {
	struct script_heading heading;
	char line[128];
	size_t size;
};

/**
 * The same, but far sooner where the line differs from @p usual only in its numbers, as most do.
 * The result lasts until the next call, and no longer than the line.
 */
const struct script_heading *script_parse_next_heading(struct usual_heading *usual,
						       struct opa_bytes line);

/** Whether the fields show that the line can be nothing but a heading. */
bool script_heading_is_certain(const struct script_heading *heading);

/** The part of a heading's rest that is the sampled frame; empty if there is none. */
struct opa_bytes script_frame_in_heading(const struct script_heading *heading);

bool script_parse_frame(struct opa_bytes text, struct script_frame *ret);

/** Whether script_parse_frame() accepts @p text, found far sooner. */
bool script_is_frame(struct opa_bytes text);

bool script_parse_source(struct opa_bytes line, struct script_source *ret);

bool script_line_is_comment(struct opa_bytes line);

/** Whether perf or opconvert begins a header with such a line. */
bool script_comment_starts_header(struct opa_bytes line);

/** What ends the lines of a file that begins with @p start. */
char script_line_end(struct opa_bytes start);

/** Whether a file that begins with @p start is the text of `perf script`. */
bool script_starts_here(struct opa_bytes start);

/** As perf indents the frames of a chain, and nothing else. */
static inline bool script_line_is_indented_once(struct opa_bytes line)
{
	return bytes_start_with(line, "\t") && !bytes_start_with(line, "\t\t");
}

#endif
