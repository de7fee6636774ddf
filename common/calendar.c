#include "common/calendar.h"

#include "common/cursor.h"

#include <stdio.h>
#include <time.h>

#define BILLION INT64_C(1000000000)

enum {
	/** The nanoseconds of the years between these fit in 63 bits. */
	FIRST_YEAR = 1700,
	LAST_YEAR = 2250,
};

struct typed_date {
	struct tm parts;
	int64_t nanoseconds;
	bool has_time;
	bool has_zone;
	int zone; ///< Seconds east of UTC.
};

static bool skip_any(struct cursor *cursor, const char *marks)
{
	struct cursor ahead = *cursor;
	uint8_t mark = cursor_u8(&ahead);
	if (!mark || !strchr(marks, mark))
		return false;
	*cursor = ahead;
	return true;
}

/** Takes a number of exactly so many digits, or nothing. */
static bool take_digits(struct cursor *cursor, size_t digits, int *ret)
{
	struct cursor ahead = *cursor;
	uint64_t number;
	if (!parse_number(cursor_bytes(&ahead, digits), 10, &number))
		return false;
	*cursor = ahead;
	*ret = (int)number;
	return true;
}

/** Two digits, after @p separator or, in the standard's basic format, without it. */
static bool take_field(struct cursor *cursor, const char *separator, int *ret)
{
	struct cursor ahead = *cursor;
	skip_any(&ahead, separator);
	if (!take_digits(&ahead, 2, ret))
		return false;
	*cursor = ahead;
	return true;
}

static bool take_day(struct cursor *cursor, struct tm *parts)
{
	int year, month;
	if (!take_digits(cursor, 4, &year) || !take_field(cursor, "-", &month) ||
	    !take_field(cursor, "-", &parts->tm_mday))
		return false;
	parts->tm_year = year - 1900;
	parts->tm_mon = month - 1;
	return true;
}

static bool take_time(struct cursor *cursor, struct typed_date *date)
{
	struct tm *parts = &date->parts;
	date->has_time = true;
	if (!take_digits(cursor, 2, &parts->tm_hour) && !take_digits(cursor, 1, &parts->tm_hour))
		return false;
	if (take_field(cursor, ":", &parts->tm_min) && take_field(cursor, ":", &parts->tm_sec) &&
	    skip_any(cursor, ".,")) {
		int digit;
		for (int64_t scale = BILLION / 10; take_digits(cursor, 1, &digit); scale /= 10)
			date->nanoseconds += digit * scale;
	}
	return true;
}

static bool take_zone(struct cursor *cursor, struct typed_date *date)
{
	skip_any(cursor, " ");
	struct opa_bytes zone = cursor_rest(cursor);
	date->has_zone = zone.size;
	if (!zone.size || bytes_are(zone, "Z") || bytes_are(zone, "z") || bytes_are(zone, "UTC"))
		return true;
	struct cursor offset = cursor_over(zone, false);
	int hours, minutes = 0;
	if (!skip_any(&offset, "+-") || !take_digits(&offset, 2, &hours))
		return false;
	take_field(&offset, ":", &minutes);
	date->zone =
		(*zone.data == '-' ? -1 : 1) * (hours * CALENDAR_HOUR + minutes * CALENDAR_MINUTE);
	return !offset.left && hours < 24 && minutes < 60;
}

static bool parse_fields(struct opa_bytes text, struct typed_date *date)
{
	struct cursor cursor = cursor_over(text, false), ahead = cursor;
	if (cursor_until(&ahead, ':').size > 2 || !ahead.left)
		return take_day(&cursor, &date->parts) &&
		       (!skip_any(&cursor, "Tt ") || take_time(&cursor, date)) &&
		       take_zone(&cursor, date);
	if (!take_time(&cursor, date) || !take_zone(&cursor, date))
		return false;
	time_t now = time(NULL) + date->zone;
	struct tm today;
	if (!(date->has_zone ? gmtime_r : localtime_r)(&now, &today))
		return false;
	date->parts.tm_year = today.tm_year;
	date->parts.tm_mon = today.tm_mon;
	date->parts.tm_mday = today.tm_mday;
	return true;
}

static time_t zone_at(time_t moment)
{
	struct tm parts;
	return localtime_r(&moment, &parts) ? parts.tm_gmtoff : 0;
}

/**
 * How many moments have a local time that reads as @p reading does in UTC: none or two where the
 * clocks change. Gives the first, or else the moment at which the old zone would have shown it.
 */
static int count_moments(time_t reading, time_t *ret)
{
	time_t before = zone_at(reading - CALENDAR_DAY), after = zone_at(reading + CALENDAR_DAY);
	bool fits_before = zone_at(reading - before) == before;
	bool fits_after = after != before && zone_at(reading - after) == after;
	*ret = reading - (fits_after && !fits_before ? after : before);
	return fits_before + fits_after;
}

struct opa_error *date_parse(const char *text, int64_t *ret)
{
	struct typed_date date = { 0 };
	if (!parse_fields(bytes_trim(bytes_of(text)), &date))
		return error_new(
			OPA_ERROR_USAGE,
			"give a date such as 2026-03-01, 2026-03-01T14:02 or 2026-03-01T14:02:30+01:00, or a time of today such as 14:02");
	struct tm typed = date.parts, *normal = &date.parts;
	bool ends_day = typed.tm_hour == 24 && !typed.tm_min && !typed.tm_sec;
	if (ends_day)
		normal->tm_hour = 0;
	time_t reading = timegm(normal) + (ends_day ? CALENDAR_DAY : 0);
	if (normal->tm_mon != typed.tm_mon || normal->tm_mday != typed.tm_mday ||
	    typed.tm_min > 59 || typed.tm_sec > 59)
		return error_new(OPA_ERROR_USAGE, "the calendar has no such day or time");

	time_t moment = reading - date.zone;
	int moments = date.has_zone ? 1 : count_moments(reading, &moment);
	// A day has one start, even where the clocks change at midnight.
	if (moments != 1 && date.has_time)
		return error_new(
			OPA_ERROR_USAGE,
			"the clocks changed then, so that local time %s; add its zone, as in +01:00",
			moments ? "came twice" : "never came");
	int year = typed.tm_year + 1900;
	*ret = year < FIRST_YEAR  ? INT64_MIN
	       : year > LAST_YEAR ? INT64_MAX
				  : moment * BILLION + date.nanoseconds;
	return NULL;
}

struct date_text date_format(int64_t date, enum calendar_unit unit)
{
	struct date_text result = { "" };
	time_t moment = (time_t)(date / BILLION - (date % BILLION < 0)), first;
	struct tm parts;
	if (!localtime_r(&moment, &parts))
		return result;
	size_t size = strftime(result.text, sizeof(result.text),
			       unit == CALENDAR_DAY	 ? "%F"
			       : unit == CALENDAR_HOUR	 ? "%FT%H:00"
			       : unit == CALENDAR_MINUTE ? "%FT%R"
							 : "%FT%T",
			       &parts);
	int minutes = abs((int)(parts.tm_gmtoff / CALENDAR_MINUTE));
	if (unit != CALENDAR_DAY && count_moments(moment + parts.tm_gmtoff, &first) > 1)
		snprintf(result.text + size, sizeof(result.text) - size, "%c%02d:%02d",
			 parts.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
	return result;
}
