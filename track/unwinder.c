#include "track/unwinder.h"

#include "common/intern.h"
#include "track/frame_state.h"

#include <linux/perf_event.h>

enum {
	CACHE_BITS = 16,
	MAX_FRAMES = 1024,
};

/** Cached by exact address. Nearly all addresses share a few hundred rules. */
struct cached_rule {
	uint64_t offset;
	image_id image;
	enum unwind_finding finding;
	const struct unwind_rule *rule;
	const struct signal_frame *signal; ///< If the next instruction returns from a handler.
};

struct unwinder {
	const struct architecture *narrow;
	const struct architecture *wide;
	struct tasks *tasks;
	uint32_t max_depth;
	VECTOR(struct unwind_table *) tables; ///< By image.
	struct string_pool rules;
	struct cached_rule cache[1 << CACHE_BITS];
	u64_vector chain;
};

struct opa_error *unwinder_create(struct tasks *tasks, uint32_t max_depth, struct unwinder **ret)
{
	struct opa_bytes machine =
		opa_text_get(tasks->profile, opa_runs(tasks->profile)[tasks->run].architecture);
	TRY(ALLOCATE(*ret, 1));
	(*ret)->narrow = architecture_find(machine, 32);
	(*ret)->wide = architecture_find(machine, 64);
	(*ret)->tasks = tasks;
	(*ret)->max_depth = max_depth;
	return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	for (size_t i = 0; i < unwinder->tables.count; i++)
		unwind_table_destroy(unwinder->tables.items[i]);
	free(unwinder->tables.items);
	string_pool_deinit(&unwinder->rules);
	free(unwinder->chain.items);
	free(unwinder);
}

void unwinder_sweep(struct unwinder *unwinder)
{
	for (image_id i = 0; i < unwinder->tables.count; i++)
		if (!image_set_file(unwinder->tasks->images, i))
			unwind_table_destroy(TAKE(unwinder->tables.items[i]));
}

static const struct signal_frame *find_signal_frame(const struct architecture *architecture,
						    const struct unwind_table *table,
						    uint64_t offset)
{
	const struct signal_frame *frames = architecture->signal_frames;
	if (!frames->code)
		return NULL;
	// Instructions are aligned, so an odd offset is the byte before a return address.
	struct code_sample code = unwind_table_code(table, offset + offset % 2);
	for (size_t i = 0; i < ARRAY_SIZE(architecture->signal_frames) && frames[i].code; i++)
		if (memcmp(code.bytes, frames[i].code, frames[i].code_size) == 0)
			return &frames[i];
	return NULL;
}

/** Gives NULL if the image's file is not at hand. */
static struct opa_error *find_rule(struct unwinder *unwinder,
				   const struct architecture *architecture, image_id image,
				   uint64_t offset, const struct cached_rule **ret)
{
	uint64_t hash = (offset + ((uint64_t)image << 32)) * UINT64_C(0x9e3779b97f4a7c15);
	struct cached_rule *cached = &unwinder->cache[hash >> (64 - CACHE_BITS)];
	*ret = cached;
	if (cached->image == image && cached->offset == offset)
		return NULL;

	if (image >= unwinder->tables.count)
		TRY(vector_resize(&unwinder->tables, (size_t)image + 1));
	struct unwind_table **table = &unwinder->tables.items[image];
	const struct elf_file *file = image_set_file(unwinder->tasks->images, image);
	if (!*table && file)
		TRY(unwind_table_create(file, table));
	if (!*table) {
		*ret = NULL;
		return NULL;
	}

	struct unwind_rule rule;
	enum unwind_finding finding = unwind_table_find(*table, offset, &rule);
	uint32_t index = 0;
	if (finding == UNWIND_RULE)
		TRY(string_pool_add(&unwinder->rules, unwind_rule_bytes(&rule), &index));
	*cached = (struct cached_rule){ offset, image, finding,
					(const void *)string_pool_get(&unwinder->rules, index).data,
					find_signal_frame(architecture, *table, offset) };
	return NULL;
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

/** One unwinding in progress. */
struct walk {
	struct stack_copy stack;
	struct frame_state first;
	struct frame_state frame;
	bool has_frame_record; ///< The current frame is one that frame pointers lead on from.
};

static struct opa_error *step(struct unwinder *unwinder, const address_space *space,
			      struct walk *walk, enum step_result *ret)
{
	struct frame_state *frame = &walk->frame;
	uint64_t address = frame->program_counter - !frame->interrupted;
	struct region *region = address_space_find(space, address);
	const struct cached_rule *found = NULL;
	bool has_file = region && (region->kind == REGION_IMAGE || region->kind == REGION_COPY);
	*ret = STEP_FAILED;
	opa_index row;
	if (has_file && region->image.pending)
		TRY(tasks_image_row(unwinder->tasks, region, &row));
	if (has_file)
		TRY(find_rule(unwinder, walk->stack.architecture, region->image.id,
			      address - region->start + region->offset, &found));
	// Without the file, nothing says whether its code keeps a frame pointer.
	if (!region || (has_file && !found))
		return NULL;

	walk->has_frame_record = !found || !found->signal;
	if (found && found->signal) {
		// No call comes before this return address, and readers will look one byte earlier.
		unwinder->chain.items[unwinder->chain.count - 1] += !frame->interrupted;
		*ret = step_over_signal(&walk->stack, found->signal, frame);
		return NULL;
	}
	if (found && found->finding == UNWIND_RULE) {
		*ret = step_by_rule(&walk->stack, found->rule, frame);
		if (*ret == STEP_BEYOND_COPY)
			walk->has_frame_record = rule_uses_frame_pointer(walk->stack.architecture,
									 found->rule, frame);
		// A step by frame pointer may have lost the stack pointer that this rule needs.
		if (*ret != STEP_FAILED ||
		    frame_knows(frame, walk->stack.architecture->stack_pointer))
			return NULL;
	}
	bool in_stub = found && found->finding == UNWIND_STUB && frame->interrupted;
	*ret = in_stub ? step_from_entry(&walk->stack, frame)
		       : step_by_frame_pointer(&walk->stack, frame);
	return NULL;
}

/** Carries on with the kernel's walk, if that passed through the frame where the copy ended. */
static struct opa_error *join_kernel_walk(struct unwinder *unwinder, const struct walk *walk,
					  struct cursor chain, bool *joined)
{
	unsigned pointer = walk->stack.architecture->frame_pointer;
	*joined = false;
	if (!walk->has_frame_record || !frame_knows(&walk->first, pointer) ||
	    !frame_knows(&walk->frame, pointer))
		return NULL;

	// Its first entry is the leaf, and each of the rest came from one frame record.
	uint64_t record = walk->first.registers[pointer];
	cursor_u64(&chain);
	for (; record != walk->frame.registers[pointer]; cursor_u64(&chain))
		if (!chain.left || !stack_copy_read(&walk->stack, record, &record))
			return NULL;
	*joined = chain.left;
	while (chain.left)
		TRY(vector_push(&unwinder->chain, cursor_u64(&chain)));
	return NULL;
}

static uint32_t depth_of(struct cursor chain)
{
	uint32_t depth = 0;
	while (chain.left)
		depth += cursor_u64(&chain) < PERF_CONTEXT_MAX;
	return depth;
}

struct opa_error *unwinder_unwind(struct unwinder *unwinder, const address_space *space,
				  struct sample_record *sample)
{
	const struct user_state *user = &sample->user;
	const struct architecture *architecture =
		user->word_bits == 64 ? unwinder->wide : unwinder->narrow;
	struct walk walk = { .stack = { .architecture = architecture, .bytes = user->stack } };
	if (!architecture || !read_first_frame(architecture, user, &walk.first))
		return NULL;
	walk.stack.address = walk.first.registers[architecture->stack_pointer];
	walk.stack.address_mask = architecture_address_mask(
		architecture, space->count ? space->items[space->count - 1].end - 1 : 0);
	walk.frame = walk.first;
	struct cursor kernel_walk = sample->chain;
	TRY(keep_kernel_frames(unwinder, &kernel_walk));

	enum step_result result = STEP_DONE;
	for (unsigned frames = 0; result == STEP_DONE && frames < MAX_FRAMES; frames++) {
		if (walk.frame.interrupted)
			TRY(vector_push(&unwinder->chain, PERF_CONTEXT_USER));
		TRY(vector_push(&unwinder->chain, walk.frame.program_counter));
		TRY(step(unwinder, space, &walk, &result));
	}

	bool joined = false;
	if (result == STEP_BEYOND_COPY)
		TRY(join_kernel_walk(unwinder, &walk, kernel_walk, &joined));
	bool whole = result == STEP_OUTERMOST ||
		     (joined && depth_of(sample->chain) != unwinder->max_depth);
	if (whole)
		sample->cut = OPA_CUT_NONE;
	else if (result == STEP_FAILED)
		sample->cut = OPA_CUT_UNWIND;
	else
		sample->cut =
			result == STEP_BEYOND_COPY && !joined ? OPA_CUT_STACK_SIZE : OPA_CUT_DEPTH;
	sample->is_unwound = true;
	sample->chain = cursor_over(
		bytes_at(unwinder->chain.items, unwinder->chain.count * sizeof(uint64_t)),
		HOST_IS_BIG_ENDIAN);
	return NULL;
}
