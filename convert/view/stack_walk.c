#include "convert/view/stack_walk.h"

/** A stack, in the tree of those that one group's samples reach. Links are 0 for none. */
struct branch {
	uint32_t group;	      ///< The last to reach it; for any other, the links mean nothing.
	uint32_t first_child; ///< One more than the stack's number, since stack 0 is sampled too.
	uint32_t next_sibling;
	opa_index first_sample;
};

struct level {
	struct walk_step step;
	uint32_t next_child;
};

struct walk {
	const struct view *view;
	const struct stack_visitor *visitor;
	const struct opa_stack *stacks;
	const struct opa_sample *samples;

	struct branch *branches; ///< By stack.
	opa_index *next_sample;	 ///< By sample: of the same group, and later of the same stack.
	VECTOR(struct level) path;
	u32_vector uses; ///< By key: how many steps have it.
};

static void walk_deinit(struct walk *walk)
{
	free(walk->branches);
	free(walk->next_sample);
	free(walk->path.items);
	free(walk->uses.items);
}

/** Links a sample's stack, and those above it, into the tree whose roots start at *roots. */
static void add_branches(struct walk *walk, opa_index sample, uint32_t group, uint32_t *roots)
{
	opa_index leaf = walk->samples[sample].stack, stack = leaf;
	for (uint32_t child = 0;; stack = walk->stacks[stack].parent) {
		struct branch *branch = &walk->branches[stack];
		bool is_new = branch->group != group;
		if (is_new)
			*branch = (struct branch){ .group = group };
		if (child) {
			walk->branches[child - 1].next_sibling = branch->first_child;
			branch->first_child = child;
		}
		if (!is_new)
			break;
		child = stack + 1;
		if (!walk->stacks[stack].parent) {
			branch->next_sibling = *roots;
			*roots = child;
			break;
		}
	}
	walk->next_sample[sample] = walk->branches[leaf].first_sample;
	walk->branches[leaf].first_sample = sample;
}

static struct level *last_level(const struct walk *walk)
{
	return &walk->path.items[walk->path.count - 1];
}

static struct opa_error *enter_frame(struct walk *walk, opa_index location, uint32_t frame)
{
	TRY(vector_reserve(&walk->path, walk->path.count + 1));
	struct level *caller = last_level(walk), *level = caller + 1;
	walk->path.count++;
	*level = (struct level){ .step = {
					 .group = caller->step.group,
					 .depth = caller->step.depth + 1,
					 .location = location,
					 .frame = frame,
					 .function = walk->view->frames.items[frame].function,
				 } };
	if (walk->visitor->enter)
		TRY(walk->visitor->enter(walk->visitor->context, &caller->step, &level->step));
	else
		level->step.key = level->step.function;
	if (level->step.key >= walk->uses.count)
		TRY(vector_resize(&walk->uses, (size_t)level->step.key + 1));
	walk->uses.items[level->step.key]++;
	return NULL;
}

static struct opa_error *enter_stack(struct walk *walk, opa_index stack)
{
	opa_index location = walk->stacks[stack].location;
	const struct view_place *place = &walk->view->places[location];
	for (uint32_t i = 0; i < (walk->visitor->inlines ? place->frame_count : 1); i++)
		TRY(enter_frame(walk, location, place->first_frame + i));

	struct level *level = last_level(walk);
	level->next_child = walk->branches[stack].first_child;
	for (opa_index i = walk->branches[stack].first_sample; i; i = walk->next_sample[i])
		cost_add(&level->step.total, view_cost(walk->view, &walk->samples[i]));
	return NULL;
}

static struct opa_error *leave_frame(struct walk *walk)
{
	const struct walk_step *step = &walk->path.items[--walk->path.count].step;
	struct walk_step *caller = &last_level(walk)->step;
	cost_add(&caller->total, step->total);
	return --walk->uses.items[step->key] == 0 && step->key
		       ? walk->visitor->count(walk->visitor->context, caller, step)
		       : NULL;
}

static struct opa_error *walk_group(struct walk *walk, uint32_t group, opa_index first_sample)
{
	struct level top = { .step.group = group };
	for (opa_index sample = first_sample, next; sample; sample = next) {
		next = walk->next_sample[sample];
		add_branches(walk, sample, group, &top.next_child);
	}
	walk->path.count = 0;
	TRY(vector_push(&walk->path, top));
	for (;;) {
		uint32_t child = last_level(walk)->next_child;
		if (child) {
			last_level(walk)->next_child = walk->branches[child - 1].next_sibling;
			TRY(enter_stack(walk, child - 1));
		} else if (walk->path.count > 1) {
			TRY(leave_frame(walk));
		} else {
			return NULL;
		}
	}
}

struct opa_error *view_walk_stacks(const struct view *view, const struct stack_visitor *visitor)
{
	const struct opa_profile *profile = view->profile;
	AUTO(walk_deinit)
	struct walk walk = { .view = view,
			     .visitor = visitor,
			     .stacks = opa_stacks(profile),
			     .samples = opa_samples(profile) };
	TRY(ALLOCATE(walk.branches, (size_t)opa_count(profile, OPA_STACKS) + 1));
	TRY(ALLOCATE(walk.next_sample, (size_t)opa_count(profile, OPA_SAMPLES) + 1));

	AUTO_FREE u32_vector first_samples = { 0 };
	for (opa_index i = opa_count(profile, OPA_SAMPLES); i > 0; i--) {
		uint32_t group = visitor->groups[i];
		if (group >= first_samples.count)
			TRY(vector_resize(&first_samples, (size_t)group + 1));
		walk.next_sample[i] = first_samples.items[group];
		first_samples.items[group] = i;
	}
	for (uint32_t group = 1; group < first_samples.count; group++)
		TRY(walk_group(&walk, group, first_samples.items[group]));
	return NULL;
}
