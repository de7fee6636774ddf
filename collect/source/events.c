#include "collect/source/events.h"

#include "common/cursor.h"
#include "common/program.h"

#include <linux/perf_event.h>

/** The kernel would fire a clock no more often, yet weigh each sample by the period asked for. */
enum {
	SHORTEST_CLOCK_PERIOD = 10000
};

bool event_is_clock(const struct event_request *event)
{
	return event_type_is_clock(event->type);
}

uint64_t event_fixed_period(const struct event_request *event)
{
	return event->period
		       ?: event_is_clock(event) ? NANOSECONDS_PER_SECOND / event->frequency
						: 0;
}

static struct opa_error *parse_numbers(struct cursor fields, struct event_request *event)
{
	uint64_t mask = 0, kernel = 1, user = 1;
	TRY(option_number(cursor_until(&fields, ':'),
			  event_is_clock(event) ? SHORTEST_CLOCK_PERIOD : 1, INT64_MAX,
			  &event->period));
	if (fields.left)
		TRY(option_number(cursor_until(&fields, ':'), 0, UINT32_MAX, &mask));
	if (fields.left)
		TRY(option_number(cursor_until(&fields, ':'), 0, 1, &kernel));
	if (fields.left)
		TRY(option_number(cursor_rest(&fields), 0, 1, &user));
	if (mask)
		return error_new(OPA_ERROR_USAGE, "this event has no unit mask");
	if (!kernel && !user)
		return error_new(OPA_ERROR_USAGE, "it leaves out both the kernel and user code");
	event->excluded = (kernel ? 0 : OPA_MODE_KERNEL) | (user ? 0 : OPA_MODE_USER);
	return NULL;
}

static struct opa_error *parse_event(struct opa_bytes text, event_vector *events)
{
	struct cursor fields = cursor_over(text, false);
	struct event_request event = { .type = event_type_named(cursor_until(&fields, ':')) };
	if (!event.type)
		return error_new(OPA_ERROR_USAGE,
				 "there is no such event; 'operf --help' lists them");

	struct opa_bytes rest = bytes_at(fields.next, fields.left);
	if (bytes_are(rest, "u") || bytes_are(rest, "k"))
		event.excluded = bytes_are(rest, "u") ? OPA_MODE_KERNEL : OPA_MODE_USER;
	else if (rest.size)
		TRY(parse_numbers(fields, &event));

	// Reports add up the samples of one event, so these would count the same work twice.
	for (size_t i = 0; i < events->count; i++)
		if (events->items[i].type == event.type &&
		    (events->items[i].excluded | event.excluded) !=
			    (OPA_MODE_KERNEL | OPA_MODE_USER))
			return error_new(OPA_ERROR_USAGE, "this event is given twice");
	return vector_push(events, event);
}

struct opa_error *events_parse(const char *list, event_vector *events)
{
	struct cursor cursor = cursor_over(bytes_of(list), false);
	do {
		struct opa_bytes text = cursor_until(&cursor, ',');
		struct opa_error *error = parse_event(text, events);
		if (error)
			return error_prefix(error, "'%.*s'", BYTES_FORMAT(text));
	} while (cursor.left);
	return NULL;
}

struct opa_error *events_complete(event_vector *events, uint64_t frequency)
{
	if (!events->count)
		TRY(vector_push(events,
				(struct event_request){ .type = event_types, .is_default = true }));
	for (size_t i = 0; i < events->count; i++)
		if (!events->items[i].period)
			events->items[i].frequency = frequency;
	return NULL;
}

struct opa_error *event_add_row(struct opa_profile *profile, const struct event_request *event,
				uint32_t position, opa_index *ret)
{
	struct opa_event row = {
		.period = event_fixed_period(event),
		.frequency = event->frequency,
		.position = position,
		.excluded = event->excluded,
	};
	TRY(event_type_describe(profile, event->type, &row));
	return opa_add_event(profile, &row, ret);
}

void events_print_help(FILE *out)
{
	fputs("\nEvents, as NAME[:count[:mask[:kernel[:user]]]], NAME:u or NAME:k:\n", out);
	for (const struct event_type *type = event_types; type->name; type++)
		fprintf(out, "  %-30s%s%s\n", type->name, type->description,
			type->perf_type == PERF_TYPE_HARDWARE ? " (needs a PMU)" : "");
}
