#include "track/unwinder.h"

#include "track/cgo_callers.h"
#include "track/start_up.h"

#include <linux/perf_event.h>

enum {
	MAX_FRAMES = 1024,
};

struct unwinder {
	const struct architecture *narrow;
	const struct architecture *wide;
	struct tasks *tasks;
	bool is_live;
	uint32_t max_depth;
	struct code_cache *cache;
	struct cgo_callers cgo_callers;
	struct start_ups start_ups;
	u64_vector chain;
};

struct opa_error *unwinder_create(struct tasks *tasks, uint32_t max_depth, struct unwinder **ret)
{
	struct opa_bytes machine =
		opa_text_get(tasks->profile, opa_runs(tasks->profile)[tasks->run].architecture);
	AUTO(unwinder_guard) struct unwinder *unwinder = NULL;
	TRY(ALLOCATE(unwinder, 1));
	unwinder->narrow = architecture_find(machine, 32);
	unwinder->wide = architecture_find(machine, 64);
	unwinder->tasks = tasks;
	unwinder->is_live = tasks->finder && tasks->finder->is_live;
	unwinder->max_depth = max_depth;
	TRY(code_cache_create(tasks, &unwinder->cache));
	*ret = TAKE(unwinder);
	return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	code_cache_destroy(unwinder->cache);
	cgo_callers_deinit(&unwinder->cgo_callers);
	free(unwinder->chain.items);
	free(unwinder);
}

void unwinder_sweep(struct unwinder *unwinder)
{
	code_cache_sweep(unwinder->cache);
}

static bool read_register(const struct user_state *user, unsigned number, uint64_t *ret)
{
	if (number >= 64 || !(user->register_mask >> number & 1))
		return false;
	struct cursor cursor = user->registers;
	cursor_array(
		&cursor,
		(uint64_t)__builtin_popcountll(user->register_mask & ((UINT64_C(1) << number) - 1)),
		sizeof(*ret));
	*ret = cursor_u64(&cursor) & (user->word_bits == 64 ? UINT64_MAX : UINT32_MAX);
	return !cursor.overrun;
}

static bool read_first_frame(const struct architecture *architecture, const struct user_state *user,
			     struct frame_state *frame)
{
	*frame = (struct frame_state){ .interrupted = true };
	for (unsigned i = 0; i < UNWIND_REGISTERS; i++)
		if (read_register(user, architecture->perf_registers[i], &frame->registers[i]))
			frame->known |= UINT32_C(1) << i;
	return read_register(user, architecture->perf_program_counter, &frame->program_counter) &&
	       frame_knows(frame, architecture->stack_pointer);
}

/** Keeps the kernel's frames, and gives what it found in user space by frame pointers. */
static struct opa_error *keep_kernel_frames(struct unwinder *unwinder, struct cursor *chain)
{
	unwinder->chain.count = 0;
	for (uint64_t entry; chain->left && (entry = cursor_u64(chain)) != PERF_CONTEXT_USER;)
		TRY(vector_push(&unwinder->chain, entry));
	return NULL;
}

/** Adds the current frame to the chain, and looks it up. */
static struct opa_error *enter_frame(struct walk *walk)
{
	if (walk->frame.interrupted)
		TRY(vector_push(walk->chain, PERF_CONTEXT_USER));
	TRY(vector_push(walk->chain, walk->frame.program_counter));
	walk->callee = walk->point;
	return walk_find(walk, walk->frame.program_counter, !walk->frame.interrupted, &walk->point);
}

/** No call comes before the last address of the chain, and readers will look one byte earlier. */
static void make_last_exact(struct walk *walk)
{
	walk->chain->items[walk->chain->count - 1] += !walk->frame.interrupted;
}

/** Ends the walk at a return address that no call left: it was planted there, or it is junk. */
static struct opa_error *end_unless_called(struct walk *walk, enum step_result *ret)
{
	const struct code_point *point = &walk->point;
	*ret = STEP_DONE;
	if (walk->frame.interrupted || point->call.kind != CALL_NONE || point->signal ||
	    point->kind == CODE_GO || (point->kind == CODE_RULED && point->rule->is_signal_frame))
		return NULL;
	struct code_point next;
	TRY(walk_find(walk, walk->frame.program_counter, false, &next));
	const struct unwind_table *table = code_cache_table(walk->cache, point);
	bool is_root = next.kind == CODE_RULED &&
		       next.rule->undefined >> next.rule->return_register & 1 && walk->is_certain;
	if (table && unwind_table_file(table))
		is_root |= code_ends_fiber(unwind_table_file(table)->header.e_machine,
					   unwind_table_code(table, point->offset + 1));
	// The built-in code of a JIT returns to such places in the ordinary course of things.
	if (!is_root && point->kind != CODE_RULED && next.kind != CODE_RULED)
		return NULL;
	if (is_root)
		make_last_exact(walk);
	else
		walk->chain->count--;
	*ret = is_root ? STEP_OUTERMOST : STEP_FAILED;
	return NULL;
}

static enum step_result step_in_ruled_code(struct walk *walk)
{
	const struct architecture *architecture = walk->stack.architecture;
	const struct unwind_rule *rule = walk->point.rule;
	struct frame_state *frame = &walk->frame;
	walk->is_certain = frame->interrupted || !rule_uses_scratch_register(architecture, rule);
	enum step_result result = step_by_rule(&walk->stack, rule, frame);
	if (result == STEP_BEYOND_COPY)
		walk->has_frame_record = rule_uses_frame_pointer(architecture, rule, frame);
	if (result != STEP_DONE && !walk->is_certain)
		return STEP_FAILED;
	// A step by frame pointer may have lost the stack pointer that this rule needs.
	if (result != STEP_FAILED || frame_knows(frame, architecture->stack_pointer))
		return result;
	walk->is_certain = false;
	return step_by_frame_pointer(&walk->stack, frame);
}

static struct opa_error *step(struct walk *walk, enum step_result *ret)
{
	struct frame_state *frame = &walk->frame;
	const struct code_point *point = &walk->point;
	TRY(end_unless_called(walk, ret));
	if (*ret != STEP_DONE)
		return NULL;
	walk->has_frame_record = !point->signal;
	walk->is_certain = false;
	if (point->signal) {
		make_last_exact(walk);
		*ret = step_over_signal(&walk->stack,
					&walk->stack.architecture->signal_frames[point->signal - 1],
					frame);
		return NULL;
	}
	if (walk->lacks_registers && lacks_link_register(walk))
		return step_past_unknown_caller(walk, ret);
	if (walk->lacks_registers)
		TRY(search_frame_pointer(walk));
	switch (point->kind) {
	case CODE_RULED:
		*ret = step_in_ruled_code(walk);
		return NULL;
	case CODE_GO:
		*ret = step_in_go(walk);
		return NULL;
	case CODE_STUB:
		*ret = frame->interrupted ? step_from_entry(&walk->stack, frame) : STEP_FAILED;
		return NULL;
	case CODE_GENERATED:
		return step_in_generated_code(walk, ret);
	case CODE_UNKNOWN:
	case CODE_GUESSED:
		return step_without_rule(walk, ret);
	default:
		// Without the file, nothing says whether its code keeps a frame pointer.
		*ret = STEP_FAILED;
		return NULL;
	}
}

/** Steps through the copy of the stack. Gives STEP_DONE if there are too many frames. */
static struct opa_error *walk_copy(struct walk *walk, enum step_result *ret)
{
	*ret = STEP_DONE;
	for (unsigned frames = 0; *ret == STEP_DONE && frames < MAX_FRAMES; frames++) {
		uint64_t address = walk_address(walk);
		TRY(enter_frame(walk));
		TRY(step(walk, ret));
		if (*ret == STEP_DONE)
			walk->callee_address = address;
	}
	return NULL;
}

/** What the kernel's walk found beyond the current frame, if it passed through that. */
static struct cursor kernel_chain_beyond(const struct walk *walk)
{
	unsigned pointer = walk->stack.architecture->frame_pointer;
	struct cursor chain = walk->kernel_chain, none = { 0 };
	if (!walk->has_frame_record || !frame_knows(&walk->frame, pointer))
		return none;
	for (uint64_t record = walk->kernel_record; record != walk->frame.registers[pointer];
	     cursor_u64(&chain))
		if (!chain.left || !stack_copy_read(&walk->stack, record, &record))
			return none;
	return chain;
}

/** Whether the frame pointer leads from a caller at @p point to that one's own caller. */
static bool keeps_frame_record(const struct walk *walk, const struct code_point *point)
{
	if (point->kind == CODE_GENERATED)
		return generated_code_keeps_pointers(walk);
	if (point->kind == CODE_RULED)
		return rule_keeps_frame_record(walk->stack.architecture, point->rule);
	if (point->kind == CODE_GUESSED)
		return point->guess->frame_pointer != FRAME_POINTER_UNSET;
	if (point->kind == CODE_GO)
		return point->go.role != GO_JUMP && point->go.role != GO_PREEMPTION;
	return point->kind != CODE_UNREADABLE;
}

/** Goes on with a chain of frame records. Gives STEP_DONE if it ends before the code says so. */
static struct opa_error *walk_chain(struct walk *walk, struct cursor chain, enum step_result *ret)
{
	const struct code_point *point = &walk->point;
	for (*ret = STEP_DONE; *ret == STEP_DONE && chain.left;) {
		uint64_t address = cursor_u64(&chain);
		if (is_go_switch(point) && !point->go.size)
			TRY(add_skipped_go_caller(walk, address));
		walk->frame = (struct frame_state){ .program_counter =
							    address & walk->stack.address_mask };
		walk->is_certain = true;
		TRY(enter_frame(walk));
		TRY(end_unless_called(walk, ret));
		if (*ret != STEP_DONE)
			break;
		if (point->kind == CODE_GO
			    ? point->go.role == GO_ROOT
			    : point->kind == CODE_RULED &&
				      point->rule->undefined >> point->rule->return_register & 1)
			*ret = STEP_OUTERMOST;
		else if (!keeps_frame_record(walk, point))
			*ret = STEP_BEYOND_COPY;
	}
	return NULL;
}

static uint32_t depth_of(struct cursor chain)
{
	uint32_t depth = 0;
	while (chain.left)
		depth += cursor_u64(&chain) < PERF_CONTEXT_MAX;
	return depth;
}

/** Finishes a walk that has left the copy for the reason @p result. */
static struct opa_error *walk_beyond_copy(struct unwinder *unwinder, struct walk *walk,
					  const struct record *record, enum step_result result,
					  enum opa_cut *ret)
{
	struct cursor chain = kernel_chain_beyond(walk);
	if (!chain.left && result == STEP_OTHER_STACK && unwinder->is_live)
		TRY(cgo_callers_find(&unwinder->cgo_callers, walk, record, &chain));
	bool needs_larger_copy = result == STEP_BEYOND_COPY && record->sample.user.stack.left;
	*ret = needs_larger_copy ? OPA_CUT_STACK_SIZE : OPA_CUT_UNWIND;
	// Current releases of Go clear the frame pointer there.
	if (!chain.left && walk->point.kind == CODE_GO && walk->point.go.role == GO_GROWTH)
		*ret = OPA_CUT_GO_GROWTH;
	if (!chain.left)
		return NULL;
	TRY(walk_chain(walk, chain, &result));
	bool is_whole = result == STEP_OUTERMOST;
	if (result == STEP_DONE || result == STEP_BEYOND_COPY)
		TRY(start_ups_complete(&unwinder->start_ups, walk, &is_whole));
	if (is_whole)
		*ret = OPA_CUT_NONE;
	else if (result == STEP_DONE && depth_of(record->sample.chain) == unwinder->max_depth)
		*ret = OPA_CUT_DEPTH;
	return NULL;
}

struct opa_error *unwinder_unwind(struct unwinder *unwinder, const address_space *space,
				  struct record *record)
{
	struct sample_record *sample = &record->sample;
	const struct user_state *user = &sample->user;
	const struct architecture *architecture =
		user->word_bits == 64 ? unwinder->wide : unwinder->narrow;
	struct walk walk = {
		.tasks = unwinder->tasks,
		.cache = unwinder->cache,
		.space = space,
		.chain = &unwinder->chain,
		.stack = { .architecture = architecture, .bytes = user->stack },
		.kernel_chain = sample->chain,
	};
	if (!architecture || !read_first_frame(architecture, user, &walk.frame))
		return NULL;
	walk.lacks_registers = __builtin_popcountll(user->register_mask) == 2;
	walk.stack.address = walk.frame.registers[architecture->stack_pointer];
	walk.stack.address_mask = architecture_address_mask(
		architecture, space->count ? space->items[space->count - 1].end - 1 : 0);
	TRY(keep_kernel_frames(unwinder, &walk.kernel_chain));
	// The first entry is the leaf, and each of the rest came from one frame record.
	cursor_u64(&walk.kernel_chain);
	if (frame_knows(&walk.frame, architecture->frame_pointer))
		walk.kernel_record = walk.frame.registers[architecture->frame_pointer];

	enum step_result result;
	bool is_user_leaf = sample->address == walk.frame.program_counter;
	size_t leaf = unwinder->chain.count + 1;
	TRY(walk_copy(&walk, &result));
	// An interpreted method may have taken the place of the interpreter.
	if (is_user_leaf)
		sample->address = unwinder->chain.items[leaf];
	if (result == STEP_OUTERMOST)
		TRY(start_ups_learn(&unwinder->start_ups, &walk));
	if (result == STEP_BEYOND_COPY || result == STEP_OTHER_STACK)
		TRY(walk_beyond_copy(unwinder, &walk, record, result, &sample->cut));
	else if (result == STEP_OUTERMOST)
		sample->cut = OPA_CUT_NONE;
	else
		sample->cut = result == STEP_FAILED ? OPA_CUT_UNWIND : OPA_CUT_DEPTH;
	sample->is_unwound = true;
	sample->chain = cursor_over(
		bytes_at(unwinder->chain.items, unwinder->chain.count * sizeof(uint64_t)),
		HOST_IS_BIG_ENDIAN);
	return NULL;
}
