#include "collect/track/stacks.h"

#include <inttypes.h>
#include <linux/perf_event.h>

enum {
	CACHE_BITS = 15
};

struct cached_location {
	uint64_t address;
	uint64_t space_version;
	enum opa_role role;
	opa_index location;
};

void stack_builder_deinit(struct stack_builder *builder)
{
	free(builder->cache);
	free(builder->locations.items);
	free(builder->path.items);
	free(builder->last_callees.items);
}

/** Anonymous code belongs to one program in one process: after a fork, each side may change it. */
static struct opa_error *add_anonymous_image(struct tasks *tasks, const struct process *process,
					     const struct region *region, opa_index *ret)
{
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_profile *profile = tasks->profile;
	struct opa_bytes path;
	TRY(arena_format(&arena, &path, "%s (tgid:%u)",
			 string_pool_get(&tasks->names, region->label).data, process->pid));

	struct opa_bytes run_id = opa_text_get(profile, opa_runs(profile)[tasks->run].id);
	uint64_t start_time = htole64(process->start_time);
	AUTO_FREE char_vector identity = { 0 };
	TRY(vector_append(&identity, run_id.data, run_id.size));
	TRY(vector_append(&identity, &start_time, sizeof(start_time)));
	TRY(vector_append(&identity, path.data, path.size));

	struct opa_image image = {
		.kind = OPA_IMAGE_ANONYMOUS,
		.identity_kind = OPA_IDENTITY_PROCESS,
		.space = OPA_SPACE_ABSOLUTE,
	};
	TRY(opa_text_add(profile, bytes_at(identity.items, identity.count), &image.identity));
	TRY(opa_text_add(profile, path, &image.path));
	return opa_add_image(profile, &image, ret);
}

static struct opa_error *add_mapping(struct stack_builder *builder, struct process *owner,
				     struct region *region)
{
	struct tasks *tasks = builder->tasks;
	const struct image_finder *finder = builder->finder;
	// Only now is the memory sure to have been filled: it was mapped first, and copied after.
	if (region->kind == REGION_MAYBE_COPY) {
		if (finder->holds_copy && finder->holds_copy(finder->context, owner->pid, region)) {
			region->kind = REGION_COPY;
		} else {
			region->kind = REGION_ANONYMOUS;
			region->image = 0;
			region->offset = region->start;
		}
	}

	struct opa_mapping mapping = {
		.start = region->start,
		.size = region->end - region->start,
		.time = region->time,
		.run = tasks->run,
		.copied = region->kind == REGION_COPY,
	};
	if (region->kind == REGION_ANONYMOUS)
		TRY(add_anonymous_image(tasks, owner, region, &mapping.image));
	else
		TRY(tasks_image_row(tasks, region, &mapping.image));
	mapping.offset = region->offset;
	if (owner != &tasks->kernel)
		TRY(tasks_process_row(tasks, owner, &mapping.process));
	region->row = mapping.image;
	return opa_add_mapping(tasks->profile, &mapping, NULL);
}

static struct opa_error *add_location(struct stack_builder *builder, struct process *owner,
				      uint64_t address, enum opa_role role, opa_index *ret)
{
	// A call may be the last instruction of its mapping.
	struct region *region =
		address_space_find(&owner->space, address - (role == OPA_ROLE_RETURN));
	if (!region)
		return NULL;
	if (!region->row)
		TRY(add_mapping(builder, owner, region));
	struct opa_location location = { .image = region->row };
	if (region->kind != REGION_OPAQUE) {
		location.address = address - region->start + region->offset;
		location.role = role;
	}
	if (region->kind == REGION_ANONYMOUS && builder->anonymous.name)
		TRY(builder->anonymous.name(builder->anonymous.context, owner->pid, &location));
	return opa_add_location(builder->tasks->profile, &location, ret);
}

/** Gives 0 for an address that lies in no mapping of @p owner, which may be NULL. */
static inline struct opa_error *locate(struct stack_builder *builder, struct process *owner,
				       uint64_t address, enum opa_role role, opa_index *ret)
{
	*ret = 0;
	if (!owner)
		return NULL;
	uint64_t hash = (address + (owner->space_version << 32)) * UINT64_C(0x9e3779b97f4a7c15);
	struct cached_location *cached = &builder->cache[hash >> (64 - CACHE_BITS)];
	if (cached->address == address && cached->space_version == owner->space_version &&
	    cached->role == role) {
		*ret = cached->location;
		return NULL;
	}
	TRY(add_location(builder, owner, address, role, ret));
	*cached = (struct cached_location){ address, owner->space_version, role, *ret };
	return NULL;
}

static struct process *owner_in_mode(struct stack_builder *builder, struct process *process,
				     enum code_mode mode)
{
	return mode == MODE_KERNEL ? &builder->tasks->kernel : mode == MODE_USER ? process : NULL;
}

/** Appends a frame. One in no mapping counts as unknown, so that totals still add up. */
static inline struct opa_error *push_frame(struct stack_builder *builder, opa_index location)
{
	struct opa_profile *profile = builder->tasks->profile;
	u32_vector *locations = &builder->locations;
	if (!location)
		TRY(opa_add_location(profile, &(struct opa_location){ 0 }, &location));
	// A run of frames that cannot be told apart says no more than one does.
	if (locations->count && locations->items[locations->count - 1] == location &&
	    opa_locations(profile)[location].role == OPA_ROLE_UNKNOWN)
		return NULL;
	return vector_push(locations, location);
}

static enum code_mode mode_of_marker(uint64_t marker)
{
	return marker == PERF_CONTEXT_KERNEL ? MODE_KERNEL
	       : marker == PERF_CONTEXT_USER ? MODE_USER
					     : MODE_UNKNOWN;
}

static struct opa_error *push_callers(struct stack_builder *builder, struct process *process,
				      const struct record *record, enum opa_cut *cut)
{
	enum code_mode mode = record->mode;
	bool interrupted = true; // The first address in each mode is no return address.
	bool leaf_to_come = true;
	uint32_t depth = 0;
	for (struct cursor chain = record->sample.chain; chain.left;) {
		uint64_t address = cursor_u64(&chain);
		if (address >= PERF_CONTEXT_MAX) {
			mode = mode_of_marker(address);
			interrupted = true;
			continue;
		}
		enum opa_role role = interrupted ? OPA_ROLE_EXACT : OPA_ROLE_RETURN;
		interrupted = false;
		depth++;
		// The chain repeats the leaf. After a late interrupt it even starts below it.
		bool is_leaf = leaf_to_come && mode == record->mode;
		leaf_to_come &= !is_leaf;
		if (is_leaf || (mode == MODE_KERNEL && record->mode == MODE_USER))
			continue;

		// During an exec, the user's registers are those of the program that has gone.
		opa_index location = 0;
		if (mode != MODE_USER || !process->in_exec)
			TRY(locate(builder, owner_in_mode(builder, process, mode), address, role,
				   &location));
		// Code without frame pointers leaves junk, and all that follows it is junk too.
		if (!location && mode == MODE_USER) {
			*cut = OPA_CUT_UNMAPPED;
			return NULL;
		}
		TRY(push_frame(builder, location));
	}
	if (record->sample.is_unwound)
		*cut = record->sample.cut;
	else if (builder->max_depth && depth == builder->max_depth)
		*cut = OPA_CUT_DEPTH;
	else if (record->sample.has_user_stack)
		*cut = OPA_CUT_UNWIND;
	return NULL;
}

static bool is_stack(const struct opa_stack *row, struct opa_stack node)
{
	return row->location == node.location && row->parent == node.parent && row->cut == node.cut;
}

/**
 * In a large profile each look-up by hash misses the processor's caches. So first come two guesses
 * that lie near the parent: the row added straight after it, and its child of last time.
 */
static struct opa_error *find_stack(struct stack_builder *builder, struct opa_stack node,
				    opa_index *ret)
{
	struct opa_profile *profile = builder->tasks->profile;
	const struct opa_stack *stacks = opa_stacks(profile);
	*ret = node.parent + 1;
	if (*ret <= opa_count(profile, OPA_STACKS) && is_stack(&stacks[*ret], node))
		return NULL;
	u32_vector *callees = &builder->last_callees;
	if (node.parent >= callees->count)
		TRY(vector_resize(callees, (size_t)node.parent + 1));
	opa_index *last = &callees->items[node.parent];
	if (!is_stack(&stacks[*last], node))
		TRY(opa_add_stack(profile, &node, last));
	*ret = *last;
	return NULL;
}

struct opa_error *stack_builder_add(struct stack_builder *builder, struct process *process,
				    const struct record *record, opa_index *ret)
{
	struct opa_profile *profile = builder->tasks->profile;
	if (!builder->cache)
		TRY(ALLOCATE(builder->cache, (size_t)1 << CACHE_BITS));

	opa_index leaf;
	enum opa_cut cut = OPA_CUT_NONE;
	builder->locations.count = 0;
	TRY(locate(builder, owner_in_mode(builder, process, record->mode), record->sample.address,
		   OPA_ROLE_EXACT, &leaf));
	TRY(push_frame(builder, leaf));
	TRY(push_callers(builder, process, record, &cut));

	// Successive samples mostly share their outer frames, which then need no look-up.
	size_t depth = builder->locations.count;
	TRY(vector_resize(&builder->path, depth));
	struct opa_stack node = { .cut = cut };
	bool is_shared = true;
	const struct opa_stack *earlier = opa_stacks(profile);
	for (size_t level = 0; level < depth; level++) {
		node.location = builder->locations.items[depth - 1 - level];
		opa_index *stack = &builder->path.items[level];
		is_shared = is_shared && is_stack(&earlier[*stack], node);
		if (!is_shared)
			TRY(find_stack(builder, node, stack));
		node = (struct opa_stack){ .parent = *stack };
	}
	*ret = node.parent;
	return NULL;
}
