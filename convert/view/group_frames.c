/* Showing a view's groups as the outermost frames of its stacks, which any format can hold. */
#include "convert/view/view.h"

struct grouped_stack {
	// The key.
	uint32_t group;
	opa_index stack;

	opa_index copy;
};

struct framing {
	struct view *view;
	opa_index *location_of_name; ///< By the name of a group.
	struct intern copies;
	u32_vector pending;
};

static void framing_deinit(struct framing *framing)
{
	free(framing->location_of_name);
	intern_deinit(&framing->copies);
	free(framing->pending.items);
}

/** The location is in no image, and has an address that keeps it apart from any that is. */
static struct opa_error *add_place(struct view *view, struct opa_bytes name, uint64_t address,
				   opa_index *ret)
{
	struct opa_profile *profile = view->profile;
	struct opa_function source = { 0 };
	struct opa_frame frame = { 0 };
	struct opa_location location = { .address = address };
	TRY(opa_text_add(profile, name, &source.name));
	TRY(opa_add_function(profile, &source, &frame.function));
	TRY(opa_add_frame(profile, &frame, &location.frame));
	TRY(opa_add_location(profile, &location, ret));

	struct view_function function = { .start = address,
					  .symbol = source.name,
					  .kind = FUNCTION_FRAME,
					  .name = name.data,
					  .distinct_name = name.data };
	struct view_frame shown = { 0 };
	TRY(intern_add(&view->functions, &function, &shown.function));
	uint32_t first = (uint32_t)view->frames.count;
	view->places[*ret] = (struct view_place){ .first_frame = first,
						  .frame_count = 1,
						  .counted_frame = first };
	return vector_push(&view->frames, shown);
}

static int compare_names(const void *left, const void *right, void *names)
{
	return bytes_compare(string_pool_get(names, *(const uint32_t *)left),
			     string_pool_get(names, *(const uint32_t *)right));
}

/** In order of name, so that no output depends on the order of the inputs. */
static struct opa_error *add_places(struct framing *framing)
{
	struct view *view = framing->view;
	struct string_pool *names = &view->groups.names;
	size_t most = (size_t)opa_count(view->profile, OPA_LOCATIONS) + names->entries.count + 1;
	struct view_place *places = reallocarray(view->places, most, sizeof(*places));
	if (!places)
		return error_no_memory();
	view->places = places;

	AUTO_FREE u32_vector order = { 0 };
	for (uint32_t i = 1; i <= names->entries.count; i++)
		TRY(vector_push(&order, i));
	vector_sort(&order, compare_names, names);
	TRY(ALLOCATE(framing->location_of_name, order.count + 1));
	for (size_t i = 0; i < order.count; i++)
		TRY(add_place(view, string_pool_get(names, order.items[i]), i + 1,
			      &framing->location_of_name[order.items[i]]));
	return NULL;
}

/** Gives the frames of a group, for a stack that was cut for the reason @p cut. */
static struct opa_error *add_root(const struct framing *framing, uint32_t group, uint32_t cut,
				  opa_index *ret)
{
	const struct groups *groups = &framing->view->groups;
	*ret = 0;
	for (size_t depth = 0; depth < groups->keys.count; depth++) {
		uint32_t name = group_at(groups, group_ancestor(groups, group, depth))->name;
		struct opa_stack stack = { *ret, framing->location_of_name[name], depth ? 0 : cut };
		TRY(opa_add_stack(framing->view->profile, &stack, ret));
	}
	return NULL;
}

static struct opa_error *copy_stack(struct framing *framing, uint32_t group, opa_index *stack)
{
	struct opa_profile *profile = framing->view->profile;
	struct grouped_stack next = { group, *stack, 0 };
	uint32_t row;
	while (!(row = intern_find(&framing->copies, &next))) {
		TRY(vector_push(&framing->pending, next.stack));
		if (!opa_stacks(profile)[next.stack].parent)
			break;
		next.stack = opa_stacks(profile)[next.stack].parent;
	}
	if (row)
		next.copy = ((const struct grouped_stack *)intern_row(&framing->copies, row))->copy;
	else
		TRY(add_root(framing, group, opa_stacks(profile)[next.stack].cut, &next.copy));

	while (framing->pending.count) {
		next.stack = framing->pending.items[--framing->pending.count];
		struct opa_stack copy = { next.copy, opa_stacks(profile)[next.stack].location, 0 };
		TRY(opa_add_stack(profile, &copy, &next.copy));
		TRY(intern_add(&framing->copies, &next, &row));
	}
	*stack = next.copy;
	return NULL;
}

struct opa_error *view_frame_groups(struct view *view)
{
	struct opa_profile *profile = view->profile;
	if (!view->groups.keys.count)
		return NULL;
	TRY(view_need_stacks(view, "--by"));
	AUTO(framing_deinit)
	struct framing framing = { view, .copies = INTERN_OF(struct grouped_stack, stack) };
	TRY(add_places(&framing));
	AUTO_FREE VECTOR(struct opa_sample) samples = { 0 };
	TRY(vector_append(&samples, opa_samples(profile) + 1, opa_count(profile, OPA_SAMPLES)));
	profile_clear(profile, OPA_SAMPLES);
	for (struct opa_sample *sample = samples.items; sample < vector_end(&samples); sample++) {
		TRY(copy_stack(&framing, view_group_of(sample), &sample->stack));
		sample->time -= view_group_of(sample);
		TRY(opa_add_sample(profile, sample, NULL));
	}
	for (size_t i = 0; i < view->timeline.samples.count; i++)
		TRY(copy_stack(&framing, timeline_group(&view->timeline, i),
			       &view->timeline.samples.items[i].stack));
	view->groups.keys.count = 0;
	return NULL;
}
