#include "track/stacks.h"

#include "common/prefetch.h"
#include "track/jit.h"
#include "track/last_stack.h"
#include "track/placeholder.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
	LEAST_CACHE_BITS = 12,
	MOST_CACHE_BITS = 18,
	LAST_STACK_COUNT = 256,
};

struct cached_location {
	uint64_t address;
	uint32_t tag; ///< The role, and the low bits of the address space's version.
	opa_index location;
};

struct sampled_frame {
	opa_index location;
	uint32_t height; ///< In the chain.
	bool is_user_return;
};

/** What the frames of a sample hang from. */
struct root {
	opa_index stack; ///< One of the thread's last stack, or 0.
	size_t depth;	 ///< The entries of the chain that it stands for.
	struct stack_end end;
	size_t first_cached; ///< The frames from this one on are followed by no marker.
};

void stack_builder_deinit(struct stack_builder *builder)
{
	for (size_t i = 0; builder->last_stacks && i < LAST_STACK_COUNT; i++)
		last_stack_deinit(&builder->last_stacks[i]);
	free(builder->last_stacks);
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

static bool is_user_return(const struct chain_reader *caller)
{
	return caller->mode == MODE_USER && caller->role == OPA_ROLE_RETURN;
}

/** The row of the last stack that stands for @p caller and all beyond it, or 0. */
static inline opa_index find_in_last(const struct stack_builder *builder,
				     const struct record *record, const struct last_stack *last,
				     const struct chain_reader *caller)
{
	// Equal outer frames may yet be cut in one chain and not in the other, which is shorter.
	size_t height = chain_height(caller);
	bool ends_alike = last->end.is_at_junk ||
			  last->end.cut == cut_at_end(builder, record, caller->depth + height);
	return ends_alike && is_user_return(caller) ? last->stacks.items[height] : 0;
}

/** Gives 0 for junk, which code without frame pointers leaves. All that follows is junk too. */
static inline struct opa_error *locate_caller(struct stack_builder *builder,
					      struct process *process, const struct record *record,
					      const struct chain_reader *caller, opa_index *ret)
{
	*ret = 0;
	bool is_user = caller->mode == MODE_USER;
	// During an exec, the user's registers are those of the program that has gone.
	if (is_user && process->in_exec)
		return NULL;
	TRY(locate(builder, owner_in_mode(builder, process, caller->mode), caller->address,
		   caller->role, ret));
	bool is_gap = record->sample.is_unwound && caller->address == CHAIN_UNKNOWN_CALLER;
	bool may_be_junk = is_user && !is_gap && !builder->chains.are_unwound;
	return may_be_junk ? NULL : or_unknown(builder, ret);
}

/** Pushes callers until the chain ends, or joins the thread's last stack. */
static struct opa_error *push_callers(struct stack_builder *builder, struct process *process,
				      const struct record *record, const struct last_stack *last,
				      struct root *ret)
{
	bool may_join = last->space_version == process->space_version && !process->in_exec;
	size_t shared = may_join ? last_stack_count_shared(last, record->sample.chain) : 0;
	struct chain_reader caller = chain_reader_of(record);
	*ret = (struct root){ 0 };
	for (;;) {
		size_t markers = caller.markers;
		bool has_caller = chain_next_caller(&caller);
		if (caller.markers != markers)
			ret->first_cached = builder->frames.count;
		if (!has_caller) {
			ret->end.cut = cut_at_end(builder, record, caller.depth);
			return NULL;
		}
		size_t height = chain_height(&caller);
		ret->stack = height < shared ? find_in_last(builder, record, last, &caller) : 0;
		if (ret->stack) {
			ret->depth = height + 1;
			ret->end = last->end;
			return NULL;
		}
		opa_index location;
		TRY(locate_caller(builder, process, record, &caller, &location));
		if (!location) {
			ret->end = (struct stack_end){ OPA_CUT_UNMAPPED, .is_at_junk = true };
			return NULL;
		}
		TRY(vector_push(&builder->frames,
				(struct sampled_frame){ location, (uint32_t)height,
							is_user_return(&caller) }));
	}
}

/** Adds the frames below the root, and notes their stacks in @p last. */
static struct opa_error *add_frames(struct stack_builder *builder, struct root root,
				    struct last_stack *last, opa_index *ret)
{
	struct opa_profile *profile = builder->tasks->profile;
	struct opa_stack node = { .location = opa_stacks(profile)[root.stack].location,
				  .cut = root.stack ? OPA_CUT_NONE : root.end.cut };
	*ret = root.stack;
	for (size_t i = builder->frames.count; i-- > 0;) {
		struct sampled_frame frame = builder->frames.items[i];
		// A run of frames that cannot be told apart says no more than one does.
		bool repeats = frame.location == node.location &&
			       opa_locations(profile)[frame.location].role == OPA_ROLE_UNKNOWN;
		node.parent = *ret;
		node.location = frame.location;
		if (!repeats)
			TRY(profile_add_stack(profile, node, ret));
		node.cut = OPA_CUT_NONE;
		if (frame.is_user_return && i >= root.first_cached)
			last->stacks.items[frame.height] = *ret;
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
	if (!builder->last_stacks)
		TRY(ALLOCATE(builder->last_stacks, LAST_STACK_COUNT));
	TRY(fit_cache(builder));

	// Leaves vary the most, so this one is fetched from memory while its callers are looked up.
	uint64_t address = record->sample.address;
	if (record->mode == MODE_USER)
		prefetch(cache_entry(builder, address, cache_tag(process, OPA_ROLE_EXACT)));

	opa_index leaf;
	struct root root;
	struct last_stack *last = &builder->last_stacks[record->tid % LAST_STACK_COUNT];
	builder->frames.count = 0;
	TRY(vector_push(&builder->frames, (struct sampled_frame){ 0 }));
	TRY(push_callers(builder, process, record, last, &root));
	TRY(locate(builder, owner_in_mode(builder, process, record->mode), address, OPA_ROLE_EXACT,
		   &leaf));
	TRY(or_unknown(builder, &leaf));
	builder->frames.items[0].location = leaf;

	last->space_version = process->space_version;
	last->end = root.end;
	TRY(last_stack_replace(last, record->sample.chain, root.depth));
	bool is_only_leaf = builder->frames.count == 1 && !root.stack && !root.end.cut;
	return is_only_leaf ? profile_add_leaf_stack(builder->tasks->profile, leaf, ret)
			    : add_frames(builder, root, last, ret);
}
