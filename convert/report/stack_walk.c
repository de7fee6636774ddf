#include "convert/report/stack_walk.h"

/** A stack, in the tree of those that one slot's samples reach. Links are 0 for none. */
struct branch {
	uint32_t slot;	      ///< The last to reach it; for any other, the links mean nothing.
	uint32_t first_child; ///< One more than the stack's number, since stack 0 is sampled too.
	uint32_t next_sibling;
	opa_index first_sample;
};

/** A frame between the root and the stack that is being visited. */
struct step {
	uint32_t next_child;
	uint32_t row;
	uint32_t key; ///< A row of the sums, or 0.
	struct cost total;
};

struct walk {
	struct report *report;
	enum stack_sum kind;
	struct cost_table *sums;
	struct report_slot slot;
	struct branch *branches; ///< By stack.
	opa_index *next_sample;	 ///< By sample: of the same slot, and later of the same stack.
	VECTOR(struct step) path;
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
static void add_branches(struct walk *walk, opa_index sample, uint32_t slot, uint32_t *roots)
{
	const struct opa_profile *profile = walk->report->view->profile;
	opa_index leaf = opa_samples(profile)[sample].stack, stack = leaf;
	for (uint32_t child = 0;; stack = opa_stacks(profile)[stack].parent) {
		struct branch *branch = &walk->branches[stack];
		bool is_new = branch->slot != slot;
		if (is_new)
			*branch = (struct branch){ .slot = slot };
		if (child) {
			walk->branches[child - 1].next_sibling = branch->first_child;
			branch->first_child = child;
		}
		if (!is_new)
			break;
		child = stack + 1;
		if (!opa_stacks(profile)[stack].parent) {
			branch->next_sibling = *roots;
			*roots = child;
			break;
		}
	}
	walk->next_sample[sample] = walk->branches[leaf].first_sample;
	walk->branches[leaf].first_sample = sample;
}

static struct step *last_step(const struct walk *walk)
{
	return &walk->path.items[walk->path.count - 1];
}

static struct opa_error *enter_function(struct walk *walk, uint32_t function)
{
	struct step step = { 0 };
	uint32_t caller = last_step(walk)->row;
	TRY(report_row(walk->report, walk->slot.application, function, &step.row));
	if (walk->kind == SUM_FUNCTIONS)
		TRY(cost_table_row(walk->sums, (struct cost_key){ step.row, 0 }, &step.key));
	else if (caller)
		TRY(cost_table_row(walk->sums, (struct cost_key){ caller, step.row }, &step.key));
	TRY(vector_resize(&walk->uses, (size_t)walk->sums->keys.count + 1));
	walk->uses.items[step.key]++;
	return vector_push(&walk->path, step);
}

static struct opa_error *enter_stack(struct walk *walk, opa_index stack)
{
	const struct view *view = walk->report->view;
	const struct view_place *place = &view->places[opa_stacks(view->profile)[stack].location];
	for (uint32_t i = 0; i < (walk->kind == SUM_FUNCTIONS ? place->frame_count : 1); i++)
		TRY(enter_function(walk, view->frames.items[place->first_frame + i].function));

	struct step *step = last_step(walk);
	step->next_child = walk->branches[stack].first_child;
	for (opa_index i = walk->branches[stack].first_sample; i; i = walk->next_sample[i])
		cost_add(&step->total, view_cost(view, &opa_samples(view->profile)[i]));
	return NULL;
}

static void leave_function(struct walk *walk)
{
	struct step step = walk->path.items[--walk->path.count];
	cost_add(&last_step(walk)->total, step.total);
	if (--walk->uses.items[step.key] == 0 && step.key)
		cost_add(&cost_table_costs(walk->sums, step.key)[walk->slot.column], step.total);
}

static struct opa_error *walk_tree(struct walk *walk, uint32_t roots)
{
	walk->path.count = 0;
	TRY(vector_push(&walk->path, (struct step){ .next_child = roots }));
	for (;;) {
		uint32_t child = last_step(walk)->next_child;
		if (child) {
			last_step(walk)->next_child = walk->branches[child - 1].next_sibling;
			TRY(enter_stack(walk, child - 1));
		} else if (walk->path.count > 1) {
			leave_function(walk);
		} else {
			return NULL;
		}
	}
}

struct opa_error *report_sum_stacks(struct report *report, enum stack_sum kind,
				    struct cost_table *sums)
{
	struct slot_samples {
		struct report_slot slot;
		opa_index first;
	} key = { 0 }, *found;
	const struct opa_profile *profile = report->view->profile;
	AUTO(walk_deinit) struct walk walk = { .report = report, .kind = kind, .sums = sums };
	AUTO(intern_deinit) struct intern slots = INTERN_OF(struct slot_samples, slot);
	TRY(ALLOCATE(walk.branches, (size_t)opa_count(profile, OPA_STACKS) + 1));
	TRY(ALLOCATE(walk.next_sample, (size_t)opa_count(profile, OPA_SAMPLES) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		if (!report_place(report, &opa_samples(profile)[i], &key.slot))
			continue;
		TRY(intern_get(&slots, &key, &found));
		walk.next_sample[i] = found->first;
		found->first = i;
	}

	for (uint32_t slot = 1; slot <= slots.count; slot++) {
		found = intern_row(&slots, slot);
		walk.slot = found->slot;
		uint32_t roots = 0;
		for (opa_index sample = found->first, next; sample; sample = next) {
			next = walk.next_sample[sample];
			add_branches(&walk, sample, slot, &roots);
		}
		TRY(walk_tree(&walk, roots));
	}
	return NULL;
}
