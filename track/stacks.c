#include "track/stacks.h"

#include "common/prefetch.h"
#include "track/jit.h"
#include "track/placeholder.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/param.h>

enum {
	LEAST_CACHE_BITS = 12,
	MOST_CACHE_BITS = 18,
	TRAIL_COUNT = 256,
	ENTRY_SIZE = sizeof(uint64_t),
	NOT_SHARED = INT32_MAX,
};

struct cached_location {
	uint64_t address;
	uint32_t tag; ///< The role, and the low bits of the address space's version.
	opa_index location;
};

/** A thread's last sample. The next mostly has the same outer frames, which need no look-up. */
struct trail {
	uint64_t space_version;
	enum opa_cut cut;
	bool met_junk;
	char_vector chain;
	u32_vector stacks; ///< By place in the chain, from the root: for each return to user code.
};

struct sampled_frame {
	opa_index location;
	uint32_t place; ///< In a trail's stacks, or NOT_SHARED.
};

/** What the frames of a sample hang from. */
struct root {
	opa_index stack;
	enum opa_cut cut;
	bool met_junk;
	size_t places; ///< How many of the trail's lead to the stack.
};

void stack_builder_deinit(struct stack_builder *builder)
{
	for (size_t i = 0; builder->trails && i < TRAIL_COUNT; i++) {
		free(builder->trails[i].chain.items);
		free(builder->trails[i].stacks.items);
	}
	free(builder->trails);
	free(builder->cache);
	free(builder->frames.items);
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
			region->image = (struct mapped_image){ 0 };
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
	if (role == OPA_ROLE_RETURN && builder->chains.are_adjusted)
		role = OPA_ROLE_ADJUSTED;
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
	if (region->kind == REGION_ANONYMOUS && builder->tasks->jit)
		TRY(jit_name(builder->tasks->jit, owner->pid, &location));
	return opa_add_location(builder->tasks->profile, &location, ret);
}

static inline uint32_t cache_tag(const struct process *owner, enum opa_role role)
{
	return (uint32_t)owner->space_version * 2 + (role == OPA_ROLE_RETURN);
}

static inline struct cached_location *cache_entry(const struct stack_builder *builder,
						  uint64_t address, uint32_t tag)
{
	uint64_t hash = (address + ((uint64_t)tag << 32)) * UINT64_C(0x9e3779b97f4a7c15);
	return &builder->cache[hash >> (64 - builder->cache_bits)];
}

/** Gives 0 for an address that lies in no mapping of @p owner, which may be NULL. */
static inline struct opa_error *locate(struct stack_builder *builder, struct process *owner,
				       uint64_t address, enum opa_role role, opa_index *ret)
{
	*ret = 0;
	if (!owner)
		return NULL;
	uint32_t tag = cache_tag(owner, role);
	struct cached_location *cached = cache_entry(builder, address, tag);
	if (cached->address == address && cached->tag == tag) {
		*ret = cached->location;
		return NULL;
	}
	TRY(add_location(builder, owner, address, role, ret));
	*cached = (struct cached_location){ address, tag, *ret };
	return NULL;
}

static struct process *owner_in_mode(struct stack_builder *builder, struct process *process,
				     enum code_mode mode)
{
	return mode == MODE_KERNEL ? &builder->tasks->kernel : mode == MODE_USER ? process : NULL;
}

/** A frame in no mapping counts as unknown, so that totals still add up. */
static inline struct opa_error *or_unknown(struct stack_builder *builder, opa_index *location)
{
	return *location ? NULL
			 : opa_add_location(builder->tasks->profile, &(struct opa_location){ 0 },
					    location);
}

static enum code_mode mode_of_marker(uint64_t marker)
{
	return marker == PERF_CONTEXT_KERNEL ? MODE_KERNEL
	       : marker == PERF_CONTEXT_USER ? MODE_USER
					     : MODE_UNKNOWN;
}

/** Why a chain that was followed to its end, through @p depth addresses, has no more. */
static enum opa_cut cut_at_end(const struct stack_builder *builder, const struct record *record,
			       size_t depth)
{
	if (record->sample.is_unwound)
		return record->sample.cut;
	if (builder->max_depth && depth == builder->max_depth)
		return OPA_CUT_DEPTH;
	return record->sample.has_user_stack ? OPA_CUT_UNWIND : OPA_CUT_NONE;
}

/** How many places, from the root, the chain has in common with the trail. */
static size_t count_shared(const struct trail *trail, struct cursor chain)
{
	size_t most = MIN(trail->stacks.count, chain.left / ENTRY_SIZE), count = 0;
	while (count < most &&
	       !memcmp(chain.next + chain.left - (count + 1) * ENTRY_SIZE,
		       trail->chain.items + trail->chain.count - (count + 1) * ENTRY_SIZE,
		       ENTRY_SIZE))
		count++;
	return count;
}

/** Pushes callers until the chain ends, or joins the trail. */
static struct opa_error *push_callers(struct stack_builder *builder, struct process *process,
				      const struct record *record, const struct trail *trail,
				      struct root *ret)
{
	enum code_mode mode = record->mode;
	bool interrupted = true; // The first address in each mode is no return address.
	bool leaf_to_come = true;
	bool may_join = trail->space_version == process->space_version && !process->in_exec;
	size_t depth = 0, shared = may_join ? count_shared(trail, record->sample.chain) : 0;
	for (struct cursor chain = record->sample.chain; chain.left;) {
		uint64_t address = cursor_u64(&chain);
		size_t place = chain.left / ENTRY_SIZE;
		if (address >= PERF_CONTEXT_MAX) {
			mode = mode_of_marker(address);
			interrupted = true;
			// What came before depends on more than this process's mappings.
			for (size_t i = builder->frames.count - 1;
			     builder->frames.items[i].place != NOT_SHARED; i--)
				builder->frames.items[i].place = NOT_SHARED;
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

		bool is_shareable = mode == MODE_USER && role == OPA_ROLE_RETURN;
		if (is_shareable && place < shared && trail->stacks.items[place] &&
		    (trail->met_junk || trail->cut == cut_at_end(builder, record, depth + place))) {
			*ret = (struct root){ trail->stacks.items[place], trail->cut,
					      trail->met_junk, place + 1 };
			return NULL;
		}
		// During an exec, the user's registers are those of the program that has gone.
		opa_index location = 0;
		if (mode != MODE_USER || !process->in_exec)
			TRY(locate(builder, owner_in_mode(builder, process, mode), address, role,
				   &location));
		// Code without frame pointers leaves junk, and all that follows it is junk too.
		if (!location && mode == MODE_USER &&
		    !(record->sample.is_unwound && address == CHAIN_UNKNOWN_CALLER) &&
		    (!builder->chains.are_unwound || process->in_exec)) {
			*ret = (struct root){ .cut = OPA_CUT_UNMAPPED, .met_junk = true };
			return NULL;
		}
		TRY(or_unknown(builder, &location));
		struct sampled_frame frame = { location,
					       is_shareable ? (uint32_t)place : NOT_SHARED };
		TRY(vector_push(&builder->frames, frame));
	}
	*ret = (struct root){ .cut = cut_at_end(builder, record, depth) };
	return NULL;
}

/** Adds the frames below the root, and notes their stacks in the trail. */
static struct opa_error *add_frames(struct stack_builder *builder, struct root root,
				    struct trail *trail, opa_index *ret)
{
	struct opa_profile *profile = builder->tasks->profile;
	struct opa_stack node = { .location = opa_stacks(profile)[root.stack].location,
				  .cut = root.stack ? OPA_CUT_NONE : root.cut };
	*ret = root.stack;
	for (size_t i = builder->frames.count; i-- > 0;) {
		struct sampled_frame frame = builder->frames.items[i];
		// A run of frames that cannot be told apart says no more than one does.
		bool repeats = frame.location == node.location &&
			       opa_locations(profile)[frame.location].role == OPA_ROLE_UNKNOWN;
		node.parent = *ret;
		node.location = frame.location;
		if (!repeats)
			TRY(profile_add_rows(profile, OPA_STACKS, &node, 1, ret));
		node.cut = OPA_CUT_NONE;
		if (frame.place != NOT_SHARED)
			trail->stacks.items[frame.place] = *ret;
	}
	return NULL;
}

/** Starts the cache afresh when it has been outgrown, or when its tags would come round again. */
static struct opa_error *fit_cache(struct stack_builder *builder)
{
	uint64_t era = builder->tasks->last_version >> 31;
	bool grows = builder->cache_bits < MOST_CACHE_BITS &&
		     opa_count(builder->tasks->profile, OPA_LOCATIONS) >> builder->cache_bits;
	if (builder->cache && !grows && builder->cache_era == era)
		return NULL;
	builder->cache_era = era;
	builder->cache_bits = MAX(builder->cache_bits + 2 * grows, (unsigned)LEAST_CACHE_BITS);
	free(builder->cache);
	return ALLOCATE(builder->cache, (size_t)1 << builder->cache_bits);
}

struct opa_error *stack_builder_add(struct stack_builder *builder, struct process *process,
				    const struct record *record, opa_index *ret)
{
	static const char *const placeholders[] = {
		[MODE_HYPERVISOR] = "[hypervisor]",
		[MODE_GUEST_KERNEL] = "[guest.kernel]",
		[MODE_GUEST_USER] = "[guest.user]",
	};
	if (placeholders[record->mode])
		return placeholder_add_stack(builder->tasks->profile, placeholders[record->mode],
					     ret);
	if (!builder->trails)
		TRY(ALLOCATE(builder->trails, TRAIL_COUNT));
	TRY(fit_cache(builder));

	// Leaves vary the most, so this one is fetched from memory while its callers are looked up.
	uint64_t address = record->sample.address;
	if (record->mode == MODE_USER)
		prefetch(cache_entry(builder, address, cache_tag(process, OPA_ROLE_EXACT)));

	opa_index leaf;
	struct root root;
	struct trail *trail = &builder->trails[record->tid % TRAIL_COUNT];
	builder->frames.count = 0;
	TRY(vector_push(&builder->frames, (struct sampled_frame){ 0, NOT_SHARED }));
	TRY(push_callers(builder, process, record, trail, &root));
	TRY(locate(builder, owner_in_mode(builder, process, record->mode), address, OPA_ROLE_EXACT,
		   &leaf));
	TRY(or_unknown(builder, &leaf));
	builder->frames.items[0].location = leaf;

	struct cursor chain = record->sample.chain;
	trail->space_version = process->space_version;
	trail->cut = root.cut;
	trail->met_junk = root.met_junk;
	trail->chain.count = 0;
	trail->stacks.count = root.places;
	TRY(vector_append(&trail->chain, chain.next, chain.left));
	TRY(vector_resize(&trail->stacks, chain.left / ENTRY_SIZE));
	return add_frames(builder, root, trail, ret);
}
