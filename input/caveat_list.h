/*
 * The one list of what makes a profile less than the whole truth: what the collector and importers
 * stored, and what the profile itself shows. docs/caveats.md describes each kind.
 */
#ifndef INPUT_CAVEAT_LIST_H
#define INPUT_CAVEAT_LIST_H

#include "common/json.h"
#include "input/coverage.h"

struct caveat_request {
	const struct opa_profile *profile;
	const struct coverage *coverage; ///< Of its samples.
	const bool *shows_event;	 ///< By event; NULL for all.
	bool shows_shares;		 ///< So that few samples matter.
	bool shows_callers;
	// What the user has just been told, or has just asked for, needs no second warning.
	bool was_read_damaged;
	bool was_selected;
};

#define SHARE_UNKNOWN (-1.0)

struct listed_caveat {
	const char *kind;
	const char *text; ///< One line of printable text, with its share, its cause and its cure.
	double share;	  ///< From 0 to 1, or SHARE_UNKNOWN.
	bool is_news;	  ///< It belongs on standard error too.
};

/** Zeroed means none. */
struct caveat_list {
	struct listed_caveat *items; ///< These three make it a vector.
	size_t count;
	size_t capacity;
	struct arena texts;
};

void caveat_list_deinit(struct caveat_list *list);

/** Fills the zeroed @p ret. A share that is too small to matter is left out. */
struct opa_error *caveat_list_make(const struct caveat_request *request, struct caveat_list *ret);

/** Adds one, whose text is escaped. */
struct opa_error *caveat_list_add(struct caveat_list *list, struct listed_caveat caveat,
				  const char *format, ...) PRINTF_LIKE(3);

/** One warning for each that is news. @p name is that of the inputs. */
struct opa_error *caveat_list_warn(const struct caveat_list *list, const char *name,
				   struct notices *notices);

/** Writes a list with each one's kind, text and share. */
void caveat_list_write_json(const struct caveat_list *list, struct json *json);

// The steps of caveat_list_make().
struct opa_error *list_stored_caveats(const struct caveat_request *request,
				      struct caveat_list *list);
struct opa_error *list_missing_names(const struct caveat_request *request,
				     struct caveat_list *list);

#endif
