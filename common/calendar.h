/* Dates as people type and read them. In the program, a date is nanoseconds since 1970, UTC. */
#ifndef COMMON_CALENDAR_H
#define COMMON_CALENDAR_H

#include "common/error.h"

/** Each is its usual length in seconds. */
enum calendar_unit {
	CALENDAR_SECOND = 1,
	CALENDAR_MINUTE = 60,
	CALENDAR_HOUR = 3600,
	CALENDAR_DAY = 86400,
};

/**
 * Parses ISO 8601: a day, a day and a time, or a time of today. It is local time unless it has a
 * zone, and a local time that a change of the clocks skips or repeats is refused.
 */
struct opa_error *date_parse(const char *text, int64_t *ret);

struct date_text {
	char text[40];
};

/** The local second, minute, hour or day that holds @p date, in a form that date_parse() takes. */
struct date_text date_format(int64_t date, enum calendar_unit unit);

#endif
