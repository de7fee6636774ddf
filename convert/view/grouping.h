/*
 * --by: dividing samples into groups by host, thread, time and so on. With several keys the groups
 * form a tree: those of the first key, within each of them those of the second, and so on.
 */
#ifndef CONVERT_VIEW_GROUPING_H
#define CONVERT_VIEW_GROUPING_H

#include "common/calendar.h"
#include "input/sample_facts.h"

/** What --by takes, for a table of options. */
#define GROUP_KEY_CHOICES "host|run|process|thread|label:NAME|second|minute|hour|day,..."

enum group_kind {
	GROUP_BY_HOST,
	GROUP_BY_RUN,
	GROUP_BY_PROCESS,
	GROUP_BY_THREAD,
	GROUP_BY_LABEL,
	GROUP_BY_DATE,
};

struct group_key {
	enum group_kind kind;
	enum calendar_unit unit;
	struct opa_bytes name; ///< As it was typed, such as "minute" or "label:site"; borrowed.
};

/** Zeroed means no grouping. */
struct group_keys {
	struct group_key items[8];
	size_t count;
};

/** Appends the keys of a comma list, which is borrowed. */
struct opa_error *group_keys_parse(struct group_keys *keys, const char *list);

/** The set of facts that the keys go by. */
unsigned group_keys_needs(const struct group_keys *keys);

struct group {
	// The key.
	uint32_t parent; ///< A lower number, or 0 for a group of the first key.
	uint32_t name;

	uint32_t depth;	 ///< The place of its key.
	int64_t date;	 ///< One in its time, or the start of its run; otherwise 0.
	int64_t running; ///< Its time on a CPU, after view_group_busy_threads(); otherwise 0.
};

struct groups {
	struct group_keys keys;
	struct intern rows; ///< Of struct group, counting from 1.
	struct string_pool names;
	struct intern known_values; ///< Saves making a name for each sample.
	bool shows_running;
	int64_t running; ///< Of all groups.
};

void groups_init(struct groups *groups, const struct group_keys *keys);
void groups_deinit(struct groups *groups);

/** Finds or adds a sample's group by the last key. Fails if a merge has lost what a key needs. */
struct opa_error *groups_place(struct groups *groups, struct sample_facts *facts,
			       const struct opa_profile *profile, const struct opa_sample *sample,
			       uint32_t *ret);

/** Fails if a key is of the calendar, and no sample had a date. */
struct opa_error *groups_check_dates(const struct groups *groups, const char *input_name);

static inline const struct group *group_at(const struct groups *groups, uint32_t group)
{
	return intern_row(&groups->rows, group);
}

/** Escaped. */
static inline const char *group_name(const struct groups *groups, uint32_t group)
{
	return string_pool_get(&groups->names, group_at(groups, group)->name).data;
}

/** The group by the key at @p depth that holds @p group. */
static inline uint32_t group_ancestor(const struct groups *groups, uint32_t group, size_t depth)
{
	while (group_at(groups, group)->depth > depth)
		group = group_at(groups, group)->parent;
	return group;
}

#endif
