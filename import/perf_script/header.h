/* The comments that `perf script --header` starts with, and the run and events that they describe.
 */
#ifndef IMPORT_PERF_SCRIPT_HEADER_H
#define IMPORT_PERF_SCRIPT_HEADER_H

#include "common/intern.h"
#include "format/model.h"
#include "import/perf_script/line.h"

/** An event as the text spells it. */
struct script_event {
	uint32_t spelling; ///< In the header's pool.
	uint32_t has_period;

	opa_index row;
	int64_t period; ///< The weight of a sample whose heading has none.
};

struct script_header {
	struct opa_profile *profile;
	struct opa_run run;	///< What the comments have said of it.
	struct intern exported; ///< The runs that opconvert made the text from, if it did.
	bool has_start_clock;	///< opconvert gives that too, unless it invented the times.
	struct string_pool spellings;
	struct intern rates;   ///< Of the events that the comments list.
	uint32_t listed_event; ///< The last of those.
	struct intern events;
	struct intern positions;
	struct script_event last; ///< The one that was asked for last.
	bool lacks_periods;	  ///< Of an event whose period varies.
	bool lacks_events;	  ///< Although the recording had several.
};

struct script_header script_header_for(struct opa_profile *profile);
void script_header_deinit(struct script_header *header);

/** Takes a line that starts with '#'. */
struct opa_error *script_header_take(struct script_header *header, struct opa_bytes comment);

/** Gives the event of the sample with this heading, and adds its row if it is new. */
struct opa_error *script_header_event(struct script_header *header,
				      const struct script_heading *heading,
				      struct script_event *ret);

/** Stores what the text turned out to lack. */
struct opa_error *script_header_add_caveats(const struct script_header *header, opa_index run);

#endif
