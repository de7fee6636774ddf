/*
 * A profile made ready for output: samples summed, events grouped and every location named.
 * All reports and exporters read this, so they show the same frames and the same totals.
 */
#ifndef CONVERT_VIEW_VIEW_H
#define CONVERT_VIEW_VIEW_H

#include "common/intern.h"
#include "common/notices.h"
#include "convert/view/grouping.h"
#include "convert/view/time_bins.h"
#include "convert/view/timeline.h"
#include "input/caveat_list.h"
#include "input/selection.h"
#include "symbols/debug/demangle.h"
#include "symbols/find/finder.h"

struct cost {
	int64_t count;
	int64_t weight;
};

/** Needs no check: loading refuses a profile whose magnitudes add up to more than 63 bits. */
static inline void cost_add(struct cost *sum, struct cost cost)
{
	sum->count += cost.count;
	sum->weight += cost.weight;
}

static inline double percent_of(double part, double whole)
{
	return whole != 0 ? part / whole * 100 : 0;
}

/** Events that may be added up: they differ at most in how often they were sampled. */
struct measure {
	struct opa_event event; ///< The first of them.
	const char *name;	///< Distinct, and escaped like every `const char *` in a view.
	const char *label;	///< The name, without a number that makes it distinct.
	bool periods_differ;
	bool weights_differ; ///< Between samples, so that their counts give wrong proportions.
	double count_weight; ///< What a count of 1 weighs after view_weigh_counts(); otherwise 0.
	struct cost total;
};

struct view_function {
	// The key.
	uint64_t start; ///< In the image; 0 for a function that only a frame names.
	opa_index image;
	opa_text symbol; ///< The mangled name, or 0 if there is no name.
	opa_text file;
	opa_text source_name; ///< These two are set where a location has its own frames,
	uint32_t source_line; ///< since other tools give several functions one mangled name.
	uint32_t kind;	      ///< enum function_kind

	uint64_t address; ///< The link address of the start.
	uint32_t start_line;
	opa_text source_file; ///< As `file`, but also known for symbols, once lines are.
	const char *name;
	const char *long_name;	   ///< The whole name if DEMANGLE_SHORT has cut it, or else NULL.
	const char *distinct_name; ///< Longer, where two functions have one name.
};

enum function_kind {
	FUNCTION_SYMBOL,
	FUNCTION_FRAME,	  ///< Named by a frame: inlined, or imported by name.
	FUNCTION_UNNAMED, ///< Shown as image plus offset.
	FUNCTION_IMAGE,	  ///< Stands for all of an image about which nothing is known.
};

struct view_frame {
	uint32_t function;
	uint32_t line;
	opa_text file;
};

/** What lies at a location: one function, and those inlined into it. */
struct view_place {
	uint64_t address;     ///< The link address; within the call, for a caller.
	uint32_t first_frame; ///< The outermost.
	uint32_t frame_count;
	uint32_t counted_frame; ///< See view_function_at().
};

struct view {
	struct opa_profile
		*profile; ///< In place of times, its samples have groups and rough times.
	struct time_bins time_bins;
	struct timeline timeline; ///< Empty unless the options ask for times.
	struct opa_lookup *lookup;
	struct arena arena;
	const char *name;	      ///< Of the input, for messages.
	struct view_options *options; ///< Borrowed.
	struct notices *notices;      ///< Borrowed.
	struct groups groups;

	bool excludes_dependent;
	bool was_selected; ///< Something was left out of what was read.
	bool was_read_damaged;
	bool *shows_event; ///< By event; NULL for all.
	struct caveat_list caveats;

	VECTOR(struct measure) measures;
	uint32_t *measure_of_event;

	struct intern functions; ///< Of struct view_function, counting from 1.
	VECTOR(struct view_frame) frames;
	struct view_place *places; ///< By location. Place 0 is the unknown one.
	const char **image_paths;  ///< By image. Image 0 is the unknown one.
	opa_index *programs;	   ///< By process: the image that has the name it was started by.
};

struct view_options {
	struct file_search search;
	enum demangle_mode demangle;
	struct group_keys by;
	bool lines;	     ///< Look up lines and inlined frames. Without it, no DWARF is read.
	bool lines_optional; ///< They were not asked for, so a file without them is no news.
	bool whole_lines;    ///< Also for the unsampled instructions of sampled functions.
	bool flat;	     ///< No output will show callers, so stacks may lose them.
	bool time_bins;	     ///< Keep rough times.
	bool times;	     ///< Keep each sample in the timeline too.
	bool contents;	     ///< Keep attachments, for symbols/debug/contents.h.
};

/** Reads what @p selection chooses, and fails as selection_read() does. */
struct opa_error *view_load(struct selection *selection, struct view_options *options,
			    struct notices *notices, struct view **ret);
void view_destroy(struct view *view);
DEFINE_GUARD(view)

/** Fills view->caveats, and warns of them. Call it once, when it is known what will be shown. */
struct opa_error *view_list_caveats(struct view *view, bool shows_callers, struct notices *notices);

/** For an output of only this measure, so that its caveats and parts are true of that output. */
struct opa_error *view_show_one_measure(struct view *view, uint32_t measure);

/** The group of one of a view's samples by the last key, or 0 if there are no keys. */
static inline uint32_t view_group_of(const struct opa_sample *sample)
{
	return (uint32_t)sample->time;
}

/** Groups a view of wall-clock by thread name, if it has several and no other groups. */
struct opa_error *view_group_busy_threads(struct view *view);

/** A sample's bin, counting from 1; or 0 if it has none, or times were not kept. */
static inline uint32_t view_time_bin_of(const struct view *view, const struct opa_sample *sample)
{
	return time_bins_find(&view->time_bins, &opa_runs(view->profile)[sample->run],
			      (uint32_t)(sample->time >> 32));
}

/** Turns any groups into the outermost frames. Call it after view_list_caveats(). */
struct opa_error *view_frame_groups(struct view *view);

/** Marks in @p ret, by event, those that belong to a measure. */
void view_events_of(const struct view *view, uint32_t measure, bool *ret);

/** Likewise for the measure that view_find_measure() would find, in a profile that has no view. */
struct opa_error *profile_events_named(struct opa_profile *profile, const char *input_name,
				       const char *name, bool *ret);

/** Fails if the profile has arcs in place of stacks. @p user names what needs them. */
struct opa_error *view_need_stacks(const struct view *view, const char *user);

/** Finds a measure by its name, or that of one of its values. */
struct opa_error *view_find_measure(const struct view *view, const char *name, uint32_t *ret);

/** Escapes one of the profile's texts into the view's arena. */
struct opa_error *view_text(struct view *view, opa_text text, const char **ret);

/** The last component of an image's path. */
const char *view_image_name(const struct view *view, opa_index image);

static inline struct view_function *view_function(const struct view *view, uint32_t function)
{
	return intern_row(&view->functions, function);
}

/** For a box in a picture, where overloads may look alike: pointing at one tells them apart. */
static inline const char *view_function_label(const struct view_function *function)
{
	return function->long_name ? function->name : function->distinct_name;
}

/**
 * The function whose code holds a location, whatever was inlined there. A JIT compiler inlines
 * differently from moment to moment, so in its code it is the innermost function.
 */
static inline uint32_t view_function_at(const struct view *view, opa_index location)
{
	return view->frames.items[view->places[location].counted_frame].function;
}

/** The frame of a location's own code: the last function that was inlined there. */
static inline const struct view_frame *view_innermost(const struct view *view, opa_index location)
{
	const struct view_place *place = &view->places[location];
	return &view->frames.items[place->first_frame + place->frame_count - 1];
}

/** The file and line of a function's first address, or else of its definition. */
struct view_frame view_entry(const struct view *view, const struct view_function *function);

static inline opa_index view_leaf(const struct view *view, const struct opa_sample *sample)
{
	return opa_stacks(view->profile)[sample->stack].location;
}

/** The program that a thread was running; for one with none, such as the kernel's, @p image. */
static inline opa_index view_application(const struct view *view, opa_index thread, opa_index image)
{
	return opa_processes(view->profile)[opa_threads(view->profile)[thread].process].application
		       ?: image;
}

/** Like the application, but the names of a file that has several stay apart. 0 if it has none. */
static inline opa_index view_program(const struct view *view, opa_index thread)
{
	return view->programs[opa_threads(view->profile)[thread].process];
}

/** A value that the event did not measure is replaced by the other, so that both can be shown. */
static inline struct cost view_cost(const struct view *view, const struct opa_sample *sample)
{
	const struct opa_event *event = &opa_events(view->profile)[sample->event];
	bool only_weight = !event->count_name && event->weight_name;
	return (struct cost){ only_weight ? sample->weight : sample->count,
			      event->weight_name ? sample->weight : sample->count };
}

static inline int64_t view_arc_period(const struct opa_profile *profile, const struct opa_arc *arc)
{
	const struct opa_event *event = &opa_events(profile)[arc->event];
	return arc->kind == OPA_ARC_SAMPLED && event->weight_name ? (int64_t)event->period ?: 1 : 1;
}

/** A sampled arc weighs what its samples do. Loading has checked that the product fits. */
struct cost view_arc_cost(const struct view *view, const struct opa_arc *arc);

/**
 * If a measure's weights differ, shares its total count out again in proportion to them. Each
 * function's own count is then within 1 of its exact share. Negative values are left as they are.
 */
struct opa_error *view_weigh_counts(struct view *view, uint32_t measure);

// The steps of view_load().
struct opa_error *view_group_events(struct view *view, bool only_used);
struct opa_error *view_name_images(struct view *view);
struct opa_error *view_name_locations(struct view *view, enum demangle_mode mode);
struct opa_error *view_order_functions(struct view *view);
struct opa_error *view_distinguish_names(struct view *view);

#endif
