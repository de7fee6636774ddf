#include "convert/diff/matching.h"

#include "convert/diff/stable_name.h"

void matching_deinit(struct matching *matching)
{
	string_pool_deinit(&matching->names);
	intern_deinit(&matching->matches);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		free(matching->match_of_function[side]);
}

/** Addresses mean nothing in another build, so all code without names is one function. */
static struct opa_error *add_function(struct matching *matching, enum side side, uint32_t index)
{
	const struct view *view = matching->views[side];
	const struct view_function *function = view_function(view, index);
	struct match key = { 0 };
	if (function->kind == FUNCTION_SYMBOL || function->kind == FUNCTION_FRAME) {
		AUTO(arena_deinit) struct arena scratch = { 0 };
		struct opa_bytes name;
		TRY(stable_name(view, function, &scratch, &name));
		TRY(string_pool_add(&matching->names, name, &key.name));
	}
	TRY(string_pool_add(&matching->names, bytes_of(view_image_name(view, function->image)),
			    &key.image));
	return intern_add(&matching->matches, &key, &matching->match_of_function[side][index]);
}

static void join_sides(struct match_side *into, struct match_side more)
{
	into->function = into->function ?: more.function;
	into->is_called |= more.is_called;
	into->has_lines |= more.has_lines;
}

static struct opa_error *add_location(struct matching *matching, enum side side, opa_index location)
{
	const struct view *view = matching->views[side];
	const struct view_place *place = &view->places[location];
	for (uint32_t i = place->first_frame; i < place->first_frame + place->frame_count; i++) {
		const struct view_frame *frame = &view->frames.items[i];
		const uint32_t *match = &matching->match_of_function[side][frame->function];
		if (!*match)
			TRY(add_function(matching, side, frame->function));
		join_sides(
			&matching_row(matching, *match)->sides[side],
			(struct match_side){ .function = frame->function,
					     .is_called = i <= place->counted_frame,
					     .has_lines = frame->line || place->frame_count > 1 });
	}
	return NULL;
}

/** A side that was chosen from a larger profile has functions that it does not use. */
static struct opa_error *add_side(struct matching *matching, enum side side,
				  const u32_vector *samples)
{
	const struct view *view = matching->views[side];
	const struct opa_stack *stacks = opa_stacks(view->profile);
	TRY(ALLOCATE(matching->match_of_function[side], (size_t)view->functions.count + 1));
	AUTO_FREE bool *is_seen = NULL;
	TRY(ALLOCATE(is_seen, (size_t)opa_count(view->profile, OPA_STACKS) + 1));
	for (size_t i = 0; i < samples->count; i++) {
		opa_index stack = opa_samples(view->profile)[samples->items[i]].stack;
		while (!is_seen[stack]) {
			is_seen[stack] = true;
			TRY(add_location(matching, side, stacks[stack].location));
			stack = stacks[stack].parent ?: stack;
		}
	}
	return NULL;
}

static struct opa_error *match_the_rest_by_name(struct matching *matching)
{
	AUTO(intern_deinit) struct intern by_image = matching->matches;
	matching->matches = INTERN_OF(struct match, image);
	AUTO_FREE uint32_t *numbers = NULL;
	TRY(ALLOCATE(numbers, (size_t)by_image.count + 1));
	for (uint32_t i = 1; i <= by_image.count; i++) {
		struct match match = *(struct match *)intern_row(&by_image, i);
		if (!match.sides[SIDE_OLD].function || !match.sides[SIDE_NEW].function)
			match.image = 0;
		TRY(intern_add(&matching->matches, &match, &numbers[i]));
		for (enum side side = 0; side < SIDE_COUNT; side++)
			join_sides(&matching_row(matching, numbers[i])->sides[side],
				   match.sides[side]);
	}
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		uint32_t *matches = matching->match_of_function[side];
		for (uint32_t i = 1; i <= matching->views[side]->functions.count; i++)
			matches[i] = numbers[matches[i]];
	}
	return NULL;
}

struct opa_error *matching_build(struct matching *matching, const struct side_runs runs[SIDE_COUNT])
{
	matching->matches = INTERN_OF(struct match, image);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		TRY(add_side(matching, side, &runs[side].samples));
	return match_the_rest_by_name(matching);
}

static uint32_t match_of(const struct matching *matching, enum side side, uint32_t frame)
{
	uint32_t function = matching->views[side]->frames.items[frame].function;
	return matching->match_of_function[side][function];
}

/** Whether the function's inlined copies on this side are comparable with what the other shows. */
static bool has_own_row(const struct match *match, enum side side)
{
	const struct match_side *here = &match->sides[side];
	const struct match_side *there = &match->sides[other_side(side)];
	return here->is_called ? there->has_lines : there->is_called;
}

uint32_t matching_at(const struct matching *matching, enum side side, opa_index location)
{
	const struct view_place *place = &matching->views[side]->places[location];
	uint32_t frame = place->first_frame + place->frame_count - 1;
	while (frame > place->counted_frame &&
	       !has_own_row(matching_row(matching, match_of(matching, side, frame)), side))
		frame--;
	return match_of(matching, side, frame);
}

uint32_t matching_of_frame(const struct matching *matching, enum side side, opa_index location,
			   uint32_t frame)
{
	const struct view_place *place = &matching->views[side]->places[location];
	uint32_t index = match_of(matching, side, frame);
	const struct match *match = matching_row(matching, index);
	const struct match *holder =
		matching_row(matching, match_of(matching, side, place->counted_frame));
	enum side other = other_side(side);
	bool is_comparable = frame <= place->counted_frame || has_own_row(match, side) ||
			     match->sides[other].has_lines || holder->sides[other].has_lines;
	return is_comparable ? index : 0;
}
