/* The report of "{ old } { new }". Functions are matched by name, since the builds may differ. */
#include "convert/diff/stable_name.h"
#include "convert/diff/statistics.h"
#include "convert/report/columns.h"
#include "convert/report/text.h"

#include <math.h>

/** How many images or functions of each side have a path or a name. */
struct name_use {
	// The key: in the pool.
	uint32_t name;
	uint32_t image; ///< Of a function.

	uint32_t users[SIDE_COUNT];
};

/** A function that one side has, or both. */
struct pair {
	// The key: in the pool.
	uint32_t application;
	uint32_t image;
	uint32_t name;
	uint32_t build; ///< For a function that is known only by its address.

	uint32_t rows[SIDE_COUNT]; ///< The first of each side.
};

struct difference {
	struct listing sides[SIDE_COUNT];
	struct string_pool pool;
	uint32_t *image_keys[SIDE_COUNT]; ///< By image: equal for images that are compared.
	struct intern uses;		  ///< Of struct name_use.
	struct intern pairs;
	struct cost *costs;   ///< By pair, side and the new side's column.
	double *changes;      ///< By pair and column.
	uint32_t *new_column; ///< By the old side's.
};

static void difference_deinit(struct difference *difference)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		listing_deinit(&difference->sides[side]);
		free(difference->image_keys[side]);
	}
	string_pool_deinit(&difference->pool);
	intern_deinit(&difference->uses);
	intern_deinit(&difference->pairs);
	free(difference->costs);
	free(difference->changes);
	free(difference->new_column);
}

/** Events are paired by name, and any other classes by their order. */
static struct opa_error *match_columns(const struct report *old, const struct report *new,
				       uint32_t **ret)
{
	size_t columns = new->classes.count;
	if (old->classes.count != columns || old->axis != new->axis)
		return error_new(
			OPA_ERROR_USAGE,
			"the two sides have different events, threads or CPUs; use --merge,"
			" or choose with event:, tid: or cpu:");
	TRY(ALLOCATE(*ret, columns));
	bool by_name = new->axis == AXIS_EVENT &&columns > 1;
	for (uint32_t i = 0; i < columns; i++) {
		const char *name = report_measure(old, i)->name;
		uint32_t match = by_name ? 0 : i;
		while (by_name && match < columns &&
		       strcmp(report_measure(new, match)->name, name) != 0)
			match++;
		if (match == columns)
			return error_new(OPA_ERROR_USAGE,
					 "%s has no event %s; choose what to compare with event:",
					 new->view->name, name);
		(*ret)[i] = match;
	}
	return NULL;
}

static size_t image_count(const struct difference *difference, enum side side)
{
	return (size_t)opa_count(difference->sides[side].report->view->profile, OPA_IMAGES) + 1;
}

/** The side's one application, or 0. */
static opa_index only_application(const struct report *report)
{
	opa_index found = 0;
	for (uint32_t row = 1; row <= report->symbols.keys.count; row++) {
		opa_index application = cost_table_key(&report->symbols, row).first;
		if (found && application != found)
			return 0;
		found = application;
	}
	return found;
}

static struct opa_error *find_use(struct difference *difference, const char *name, uint32_t image,
				  struct name_use **ret)
{
	struct name_use key = { .image = image };
	TRY(string_pool_add(&difference->pool, bytes_of(name), &key.name));
	return intern_get(&difference->uses, &key, ret);
}

static bool is_on_both_sides(const struct name_use *use)
{
	return use->users[SIDE_OLD] && use->users[SIDE_NEW];
}

/** A side that was chosen from a larger profile has images that it does not use. */
static struct opa_error *count_paths(struct difference *difference, enum side side)
{
	const struct report *report = difference->sides[side].report;
	for (uint32_t row = 1; row <= report->symbols.keys.count; row++) {
		opa_index images[] = { cost_table_key(&report->symbols, row).first,
				       report_image(report, row) };
		for (size_t i = 0; i < ARRAY_SIZE(images); i++) {
			struct name_use *use;
			TRY(find_use(difference, report->view->image_paths[images[i]], 0, &use));
			use->users[side]++;
		}
	}
	return NULL;
}

/**
 * Images are matched by path. Two builds seldom have the same, so those that are left over are
 * matched by their file names; and two recordings of one program each compare the programs.
 */
static struct opa_error *match_images(struct difference *difference)
{
	TRY(count_paths(difference, SIDE_OLD));
	TRY(count_paths(difference, SIDE_NEW));
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct view *view = difference->sides[side].report->view;
		TRY(ALLOCATE(difference->image_keys[side], image_count(difference, side)));
		for (opa_index i = 0; i < image_count(difference, side); i++) {
			struct name_use *use;
			TRY(find_use(difference, view->image_paths[i], 0, &use));
			if (!is_on_both_sides(use))
				TRY(find_use(difference, view_image_name(view, i), 0, &use));
			difference->image_keys[side][i] = use->name;
		}
	}

	const struct report *old = difference->sides[SIDE_OLD].report,
			    *new = difference->sides[SIDE_NEW].report;
	opa_index before = only_application(old), after = only_application(new);
	if (before && after && strcmp(old->view->name, new->view->name) != 0)
		difference->image_keys[SIDE_OLD][before] = difference->image_keys[SIDE_NEW][after];
	return NULL;
}

static struct opa_error *find_function_use(struct difference *difference, enum side side,
					   uint32_t row, struct name_use **ret)
{
	const struct report *report = difference->sides[side].report;
	return find_use(difference, report_function(report, row)->name,
			difference->image_keys[side][report_image(report, row)], ret);
}

static struct opa_error *count_functions(struct difference *difference, enum side side)
{
	for (uint32_t row = 1; row <= difference->sides[side].report->symbols.keys.count; row++) {
		struct name_use *use;
		TRY(find_function_use(difference, side, row, &use));
		use->users[side]++;
	}
	return NULL;
}

/** A function is matched by its whole name if the other side has that, or else by its stable one.
 */
static struct opa_error *match_name(struct difference *difference, enum side side, uint32_t row,
				    uint32_t *ret)
{
	const struct report *report = difference->sides[side].report;
	struct name_use *use;
	TRY(find_function_use(difference, side, row, &use));
	*ret = use->name;
	if (is_on_both_sides(use))
		return NULL;
	AUTO(arena_deinit) struct arena scratch = { 0 };
	struct opa_bytes name;
	TRY(stable_name(report->view, report_function(report, row), &scratch, &name));
	return string_pool_add(&difference->pool, name, ret);
}

static struct opa_error *find_pair(struct difference *difference, enum side side, uint32_t row,
				   uint32_t *ret)
{
	const struct report *report = difference->sides[side].report;
	const struct opa_profile *profile = report->view->profile;
	const struct view_function *function = report_function(report, row);
	const uint32_t *image_keys = difference->image_keys[side];
	struct pair key = {
		.application = image_keys[cost_table_key(&report->symbols, row).first],
		.image = image_keys[report_image(report, row)],
	};
	if (function->kind != FUNCTION_IMAGE)
		TRY(match_name(difference, side, row, &key.name));
	if (function->kind == FUNCTION_UNNAMED)
		TRY(string_pool_add(
			&difference->pool,
			opa_text_get(profile, opa_images(profile)[function->image].identity),
			&key.build));
	return intern_add(&difference->pairs, &key, ret);
}

static struct cost *costs_of(const struct difference *difference, uint32_t pair, enum side side)
{
	size_t columns = difference->sides[SIDE_NEW].report->classes.count;
	return difference->costs + ((size_t)(pair - 1) * SIDE_COUNT + side) * columns;
}

static struct opa_error *add_side(struct difference *difference, enum side side)
{
	const struct report *report = difference->sides[side].report;
	for (uint32_t row = 1; row <= report->symbols.keys.count; row++) {
		if (!report->is_chosen[cost_table_key(&report->symbols, row).second])
			continue;
		uint32_t index;
		TRY(find_pair(difference, side, row, &index));
		struct pair *pair = intern_row(&difference->pairs, index);
		pair->rows[side] = pair->rows[side] ?: row;
		struct cost *sums = costs_of(difference, index, side);
		for (size_t i = 0; i < report->classes.count; i++)
			cost_add(&sums[side == SIDE_OLD ? difference->new_column[i] : i],
				 cost_table_costs(&report->symbols, row)[i]);
	}
	return NULL;
}

/** Shows a pair, if its share changed by the threshold in some class. */
static struct opa_error *list_pair(struct difference *difference, uint32_t index)
{
	struct listing *old = &difference->sides[SIDE_OLD], *new = &difference->sides[SIDE_NEW];
	const struct pair *pair = intern_row(&difference->pairs, index);
	size_t columns = new->report->classes.count;
	double *changes = difference->changes + (index - 1) * columns;
	bool is_notable = false;
	for (size_t i = 0; i < columns; i++) {
		uint32_t column = difference->new_column[i];
		double before =
			share_of(costs_of(difference, index, SIDE_OLD)[column], old->totals[i]);
		double after = share_of(costs_of(difference, index, SIDE_NEW)[column],
					new->totals[column]);
		changes[column] = !pair->rows[SIDE_NEW] ? -INFINITY
				  : before != 0		? 100 * (after - before) / fabs(before)
				  : after != 0 || !pair->rows[SIDE_OLD] ? INFINITY
									: 0;
		is_notable |= fabs(changes[column]) >= new->report->options->threshold;
	}
	if (!is_notable)
		return NULL;

	enum side shown = pair->rows[SIDE_NEW] ? SIDE_NEW : SIDE_OLD;
	struct listed symbol = *listing_row(&difference->sides[shown], pair->rows[shown]);
	symbol.costs = costs_of(difference, index, shown);
	symbol.changes = changes;
	symbol.is_gone = shown == SIDE_OLD;
	TRY(vector_push(&new->order, (uint32_t) new->symbols.count));
	return vector_push(&new->symbols, symbol);
}

/** A share can fall while its cost rises, so shares mislead if the totals differ. */
static struct opa_error *warn_of_totals(const struct difference *difference,
					struct notices *notices)
{
	const struct listing *old = &difference->sides[SIDE_OLD],
			     *new = &difference->sides[SIDE_NEW];
	for (size_t i = 0; i < old->report->classes.count; i++) {
		double before = (double)old->totals[i].weight;
		double after = (double)new->totals[difference->new_column[i]].weight;
		if (fabs(percent_of(after - before, before)) > NOTABLE_PERCENT)
			return notices_warn(
				notices,
				"the totals differ by %+.1f%%, and this compares only shares;"
				" opdiff compares cost",
				percent_of(after - before, fabs(before)));
	}
	return NULL;
}

struct opa_error *report_write_difference(struct report *old, struct report *report,
					  struct notices *notices, FILE *out)
{
	AUTO(difference_deinit)
	struct difference difference = { .uses = INTERN_OF(struct name_use, image),
					 .pairs = INTERN_OF(struct pair, build) };
	struct listing *listing = &difference.sides[SIDE_NEW];
	TRY(match_columns(old, report, &difference.new_column));
	const char *old_event = report_measure(old, 0)->name;
	const char *new_event = report_measure(report, difference.new_column[0])->name;
	if (strcmp(old_event, new_event) != 0)
		TRY(notices_warn(notices, "shares of %s are compared with earlier shares of %s",
				 new_event, old_event));
	TRY(listing_init(&difference.sides[SIDE_OLD], old));
	TRY(listing_init(listing, report));
	if (strcmp(old_event, new_event) == 0)
		TRY(warn_of_totals(&difference, notices));
	TRY(match_images(&difference));
	TRY(count_functions(&difference, SIDE_OLD));
	TRY(count_functions(&difference, SIDE_NEW));

	size_t columns = report->classes.count;
	size_t most_pairs = (size_t)old->symbols.keys.count + report->symbols.keys.count;
	TRY(ALLOCATE(difference.costs, most_pairs * SIDE_COUNT * columns));
	TRY(ALLOCATE(difference.changes, most_pairs * columns));
	TRY(add_side(&difference, SIDE_OLD));
	TRY(add_side(&difference, SIDE_NEW));
	for (uint32_t i = 1; i <= difference.pairs.count; i++)
		TRY(list_pair(&difference, i));
	listing->shows_changes = true;
	listing->shows_application |= difference.sides[SIDE_OLD].shows_application;
	listing_arrange(listing);

	AUTO_FREE struct cost *running = NULL;
	TRY(ALLOCATE(running, columns));
	if (!report->options->no_header)
		TRY(write_heading(report, out));
	print_column_titles(listing, out);
	for (size_t i = 0; i < listing->order.count; i++)
		print_entry(listing, listing_shown(listing, i), running, out);
	return NULL;
}
