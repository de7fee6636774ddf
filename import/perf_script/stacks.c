#include "import/perf_script/stacks.h"

enum {
	/** What kernel.perf_event_max_stack and `perf script --max-stack` are unless changed. */
	USUAL_MAX_DEPTH = 127,
	/** A sample cannot pass over lines that it shares with another which is still to be built.
	 */
	MOST_PENDING_FRAMES = 128,
};

void script_stacks_deinit(struct script_stacks *stacks)
{
	script_frames_deinit(&stacks->frames);
	free(stacks->frame_of_function.items);
	free(stacks->locations.items);
}

void script_stacks_restart(struct script_stacks *stacks)
{
	stacks->current = (struct script_chain){ .first_frame = stacks->current.first_frame };
	script_frames_keep(&stacks->frames, stacks->current.first_frame);
}

void script_stacks_clear(struct script_stacks *stacks)
{
	stacks->chain_count = stacks->locations.count = stacks->current.first_frame = 0;
	script_stacks_restart(stacks);
}

struct opa_error *script_stacks_push(struct script_stacks *stacks, struct opa_bytes text,
				     struct text_place place)
{
	if (stacks->current.frame_count++ == OPA_MAX_DEPTH)
		return error_new(OPA_ERROR_LIMIT, "a stack is past the limit of %d frames",
				 OPA_MAX_DEPTH);
	return script_frames_push(&stacks->frames, text, place);
}

struct opa_error *script_stacks_set_source(struct script_stacks *stacks,
					   const struct script_source *source)
{
	struct pending_frame *frame = vector_end(&stacks->frames.pending) - 1;
	frame->is_inlined |= source->is_inlined;
	frame->line = source->line;
	return opa_text_add(stacks->frames.profile, source->file, &frame->file);
}

bool script_stacks_close(struct script_stacks *stacks)
{
	size_t frame_count = stacks->frames.pending.count;
	stacks->chains[stacks->chain_count++] = stacks->current;
	stacks->current = (struct script_chain){ .first_frame = (uint32_t)frame_count };
	return stacks->chain_count == MAX_CHAINS || frame_count >= MOST_PENDING_FRAMES;
}

/**
 * Code without frame pointers leaves junk, at which a stack is cut as that of a perf.data is. Junk
 * can be any number, so only the frames inside all user code are taken for the kernel's.
 */
static void cut_at_junk(const struct script_frames *frames, struct script_chain *chain)
{
	uint32_t count = 0;
	while (count < chain->frame_count &&
	       script_frames_line(frames, chain->first_frame + count)->is_kernel)
		count++;
	while (count < chain->frame_count &&
	       !(count && script_frames_line(frames, chain->first_frame + count)->is_unmapped))
		count++;
	if (count < chain->frame_count)
		chain->outer = (struct outer_frames){ .cut = OPA_CUT_UNMAPPED };
	chain->frame_count = count;
}

/** Of the frames before @p end, the last one at the address of @p first. */
static uint32_t find_holder(const struct script_frames *frames, uint32_t first, uint32_t end)
{
	uint32_t last = first;
	while (frames->pending.items[last].is_inlined && last + 1 < end &&
	       script_frames_line(frames, last + 1)->address ==
		       script_frames_line(frames, first)->address)
		last++;
	return last;
}

/** Where the row is kept for a location that is one line and no more; or NULL. */
static opa_index *kept_row(const struct script_frames *frames,
			   const struct pending_location *location)
{
	uint32_t last = location->last_frame;
	return location->first_frame == last && !frames->pending.items[last].file
		       ? &script_frames_line(frames, last)->locations[location->is_caller]
		       : NULL;
}

static struct opa_error *list_locations(struct script_stacks *stacks, struct script_chain *chain)
{
	const struct script_frames *frames = &stacks->frames;
	cut_at_junk(frames, chain);
	chain->first_location = (uint32_t)stacks->locations.count;
	TRY(vector_reserve(&stacks->locations, stacks->locations.count + chain->frame_count));
	uint32_t end = chain->first_frame + chain->frame_count;
	for (uint32_t first = chain->first_frame, last; first < end; first = last + 1) {
		last = find_holder(frames, first, end);
		// The first address in user code is where the kernel was entered.
		bool is_kernel = script_frames_line(frames, last)->is_kernel;
		bool is_caller = first > chain->first_frame &&
				 script_frames_line(frames, first - 1)->is_kernel == is_kernel;
		struct pending_location *location =
			&stacks->locations.items[stacks->locations.count++];
		location->first_frame = first;
		location->last_frame = last;
		location->is_caller = is_caller;
		location->is_user_caller = is_caller && !is_kernel;
		const opa_index *kept = kept_row(frames, location);
		location->row = kept ? *kept : 0;
		chain->location_count++;
	}
	return NULL;
}

/** Most frames are a function and no more. */
static struct opa_error *add_frame(struct script_stacks *stacks, const struct opa_frame *frame,
				   opa_index *ret)
{
	if (frame->parent || frame->file || frame->line)
		return opa_add_frame(stacks->frames.profile, frame, ret);
	u32_vector *bare = &stacks->frame_of_function;
	if (frame->function >= bare->count)
		TRY(vector_resize(bare, (size_t)frame->function + 1));
	if (!bare->items[frame->function])
		TRY(opa_add_frame(stacks->frames.profile, frame, &bare->items[frame->function]));
	*ret = bare->items[frame->function];
	return NULL;
}

/** Each of the location's frames is inlined into the next. */
static struct opa_error *describe_location(struct script_stacks *stacks,
					   const struct pending_location *location,
					   struct opa_location *ret)
{
	const struct script_frames *frames = &stacks->frames;
	const struct known_line *holder = script_frames_line(frames, location->last_frame);
	*ret = (struct opa_location){ holder->address, holder->image,
				      .role = location->is_caller ? OPA_ROLE_RETURN
								  : OPA_ROLE_EXACT };
	for (size_t i = (size_t)location->last_frame + 1; i-- > location->first_frame;) {
		const struct pending_frame *pending = &frames->pending.items[i];
		struct opa_frame frame = { ret->frame, script_frames_line(frames, i)->function,
					   pending->file, .line = pending->line };
		if (frame.function)
			TRY(add_frame(stacks, &frame, &ret->frame));
	}
	return NULL;
}

static struct opa_error *add_locations(struct script_stacks *stacks)
{
	for (size_t next = 0; next < stacks->locations.count;) {
		struct pending_location *wanted[INTERN_PREFETCH_ROWS];
		struct opa_location described[INTERN_PREFETCH_ROWS];
		opa_index rows[INTERN_PREFETCH_ROWS];
		size_t count = 0;
		for (; next < stacks->locations.count && count < INTERN_PREFETCH_ROWS; next++) {
			wanted[count] = &stacks->locations.items[next];
			if (wanted[count]->row)
				continue;
			TRY(describe_location(stacks, wanted[count], &described[count]));
			count++;
		}
		TRY(profile_add_rows(stacks->frames.profile, OPA_LOCATIONS, described, count,
				     rows));
		for (size_t i = 0; i < count; i++) {
			wanted[i]->row = rows[i];
			opa_index *kept = kept_row(&stacks->frames, wanted[i]);
			if (kept)
				*kept = rows[i];
		}
	}
	return NULL;
}

/** Gives the same callers a root that was cut in another way. */
static struct opa_error *change_cut(struct opa_profile *profile, struct outer_frames *outer,
				    enum opa_cut cut)
{
	AUTO_FREE u32_vector locations = { 0 };
	for (; outer->stack; outer->stack = opa_stacks(profile)[outer->stack].parent)
		TRY(vector_push(&locations, opa_stacks(profile)[outer->stack].location));
	outer->cut = (uint8_t)cut;
	while (locations.count) {
		struct opa_stack row = { outer->stack, locations.items[--locations.count],
					 outer->stack ? OPA_CUT_NONE : cut };
		TRY(profile_add_stack(profile, row, &outer->stack));
	}
	return NULL;
}

/** The same lines may end a stack that was cut for its depth, and one that was not. */
static struct opa_error *settle_cut(struct opa_profile *profile, struct outer_frames *outer)
{
	enum opa_cut cut = outer->depth == USUAL_MAX_DEPTH ? OPA_CUT_DEPTH : OPA_CUT_NONE;
	return outer->cut == cut || outer->cut == OPA_CUT_UNMAPPED
		       ? NULL
		       : change_cut(profile, outer, cut);
}

/** A chain that is being built from its root. */
struct descent {
	struct outer_frames *outer;
	struct pending_location *locations;
	uint32_t left;
};

static struct opa_stack next_row(const struct descent *descent)
{
	const struct outer_frames *outer = descent->outer;
	return (struct opa_stack){ outer->stack, descent->locations[descent->left - 1].row,
				   outer->stack ? OPA_CUT_NONE : outer->cut };
}

/** Takes one step, and then any that need no look-up. */
static struct opa_error *descend(struct opa_profile *profile, struct descent *descent)
{
	struct outer_frames *outer = descent->outer;
	do {
		TRY(profile_add_stack(profile, next_row(descent), &outer->stack));
		descent->locations[--descent->left].stack = outer->stack;
	} while (descent->left && profile_stack_follows_parent(profile, next_row(descent)));
	return NULL;
}

static struct opa_error *add_stacks(struct script_stacks *stacks)
{
	struct opa_profile *profile = stacks->frames.profile;
	struct descent descents[MAX_CHAINS];
	size_t count = 0;
	for (size_t i = 0; i < stacks->chain_count; i++) {
		struct script_chain *chain = &stacks->chains[i];
		chain->outer.depth += (uint16_t)chain->location_count;
		TRY(settle_cut(profile, &chain->outer));
		if (chain->location_count)
			descents[count++] =
				(struct descent){ &chain->outer,
						  &stacks->locations.items[chain->first_location],
						  chain->location_count };
	}
	while (count) {
		struct opa_stack rows[MAX_CHAINS];
		for (size_t i = 0; i < count; i++)
			rows[i] = next_row(&descents[i]);
		profile_expect_stacks(profile, rows, count);
		size_t unfinished = 0;
		for (size_t i = 0; i < count; i++) {
			TRY(descend(profile, &descents[i]));
			if (descents[i].left)
				descents[unfinished++] = descents[i];
		}
		count = unfinished;
	}
	return NULL;
}

struct opa_error *script_stacks_build(struct script_stacks *stacks)
{
	script_stacks_restart(stacks);
	TRY(script_frames_look_up(&stacks->frames));
	for (size_t i = 0; i < stacks->chain_count; i++)
		TRY(list_locations(stacks, &stacks->chains[i]));
	TRY(add_locations(stacks));
	return add_stacks(stacks);
}
