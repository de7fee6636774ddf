#include "input/chosen_times.h"

#include <fnmatch.h>
#include <strings.h>
#include <sys/param.h>

bool selection_has_host(const struct selection *selection, const char *host)
{
	const selection_values *patterns = &selection->tags[TAG_HOST];
	for (size_t i = 0; *host && i < patterns->count; i++)
		if (strcasecmp(patterns->items[i].text, host) == 0 ||
		    fnmatch(patterns->items[i].text, host, FNM_CASEFOLD) == 0)
			return true;
	return !patterns->count;
}

void selection_dates(const struct selection *selection, int64_t *first, int64_t *last)
{
	const selection_values *since = &selection->tags[TAG_SINCE],
			       *until = &selection->tags[TAG_UNTIL];
	*first = INT64_MIN;
	*last = INT64_MAX;
	for (size_t i = 0; i < since->count; i++)
		*first = MAX(*first, since->items[i].date);
	for (size_t i = 0; i < until->count; i++)
		*last = MIN(*last, MAX(until->items[i].date, INT64_MIN + 1) - 1);
}

static int compare_starts(const void *left, const void *right, void *unused)
{
	return COMPARE(((const struct range *)left)->start, ((const struct range *)right)->start);
}

static struct opa_error *list_typed_ranges(const selection_values *times, range_vector *ret)
{
	if (!times->count)
		return vector_push(ret, (struct range){ .size = UINT64_MAX });
	AUTO_FREE range_vector typed = { 0 };
	for (size_t i = 0; i < times->count; i++) {
		const struct selection_value *value = &times->items[i];
		TRY(vector_push(&typed, (struct range){ .start = value->least,
							.size = value->most - value->least + 1 }));
	}
	vector_sort(&typed, compare_starts, NULL);
	for (size_t i = 0; i < typed.count; i++) {
		struct range next = typed.items[i],
			     *last = ret->count ? &ret->items[ret->count - 1] : NULL;
		if (last && next.start - last->start <= last->size)
			last->size = MAX(last->size, next.start + next.size - last->start);
		else
			TRY(vector_push(ret, next));
	}
	return NULL;
}

static struct opa_error *list_times(const void *context, const struct opa_profile *profile,
				    const struct opa_run *run, range_vector *ret)
{
	const struct selection *selection = context;
	int64_t first, last;
	selection_dates(selection, &first, &last);
	bool has_dates = selection->tags[TAG_SINCE].count || selection->tags[TAG_UNTIL].count;
	if (!selection_has_host(selection, opa_text_get(profile, run->host).data) ||
	    (has_dates && (!run->start_time || last < run->start_time)))
		return NULL;
	uint64_t start = first > run->start_time ? (uint64_t)first - (uint64_t)run->start_time : 0;
	uint64_t end =
		last == INT64_MAX ? UINT64_MAX : (uint64_t)last - (uint64_t)run->start_time + 1;

	AUTO_FREE range_vector typed = { 0 };
	TRY(list_typed_ranges(&selection->tags[TAG_TIME], &typed));
	for (size_t i = 0; i < typed.count; i++) {
		uint64_t from = MAX(typed.items[i].start, start);
		uint64_t to = MIN(typed.items[i].start + typed.items[i].size, end);
		if (from < to)
			TRY(vector_push(ret, (struct range){ .start = from, .size = to - from }));
	}
	return NULL;
}

struct chosen_times selection_chosen_times(const struct selection *selection)
{
	return (struct chosen_times){ list_times, selection };
}
