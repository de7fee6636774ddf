/*
 * One unwinding in progress, shared by the files of the unwinder.
 *
 * A walk steps through the copy of the stack: by a rule where there is one, by Go's frame sizes,
 * and else by what the code shows. Where the copy ends, or the thread has changed stacks, it goes
 * on with the chain that the kernel found by frame pointers, for as long as each function there
 * keeps one. A caller is right, or it is shown as unknown, or the stack is marked as cut.
 */
#ifndef TRACK_WALK_H
#define TRACK_WALK_H

#include "track/code_cache.h"
#include "track/frame_state.h"

struct jit_process;

struct walk {
	struct tasks *tasks;
	struct code_cache *cache;
	const address_space *space;
	u64_vector *chain; ///< What has been found. It ends with the current frame.
	struct stack_copy stack;
	struct frame_state frame;
	struct code_point point;  ///< Of the current frame,
	struct code_point callee; ///< and of the one before it.
	uint64_t callee_address;  ///< Where that one was looked up.
	bool has_frame_record;	  ///< The current frame is one that frame pointers lead on from.
	bool is_certain;	  ///< It was reached by a rule, with registers that are known.
	bool lacks_registers;	  ///< The sample has only a stack pointer and a program counter.

	/** The kernel's chain, from the entry that it read in the frame record at this address. */
	struct cursor kernel_chain;
	uint64_t kernel_record;
};

static inline struct opa_error *walk_find(const struct walk *walk, uint64_t address, bool is_return,
					  struct code_point *ret)
{
	return code_cache_find(walk->cache, walk->stack.architecture, walk->space, address,
			       is_return, ret);
}

/** Where the current frame is looked up: in the call, if it is a caller. */
static inline uint64_t walk_address(const struct walk *walk)
{
	return walk->frame.program_counter - !walk->frame.interrupted;
}

// walk_without_rules.c

/** Steps out of code in a file that has no rule for it. */
struct opa_error *step_without_rule(struct walk *walk, enum step_result *ret);

/** Whether the call before @p address went to code with rules, and so not to the current code. */
struct opa_error *walk_called_other_code(const struct walk *walk, uint64_t address, bool *ret);

// walk_generated.c

/**
 * Steps out of anonymous memory: as a JVM's, by the shape of Python's stubs, or by the frame
 * pointer. Where the last is seen to skip callers, the step fails instead.
 */
struct opa_error *step_in_generated_code(struct walk *walk, enum step_result *ret);

/** Whether a chain of frame pointers may be followed through the process's generated code. */
bool generated_code_keeps_pointers(const struct walk *walk);

/** 0 if it is not known, and on other architectures. */
uint64_t walk_x86_64_stack_pointer(const struct walk *walk);

/** The caller of an x86-64 frame whose return address lies @p distance above the stack pointer. */
enum step_result walk_over_frame(const struct walk *walk, uint64_t distance, bool saves_pointer,
				 struct frame_state *ret);

// walk_jvm.c

/** An interpreter's frame gets an address in the chain that names its method. */
enum step_result step_in_jvm(struct walk *walk, struct jit_process *jvm);

// walk_search.c

/** Sets the frame pointer, if the current function needs it and the stack shows what it is. */
struct opa_error *search_frame_pointer(struct walk *walk);

/** Whether the current function's return address is only in a register that is not known. */
bool lacks_link_register(const struct walk *walk);

/** Steps from such a function to its caller's caller, and adds what is known of the one between. */
struct opa_error *step_past_unknown_caller(struct walk *walk, enum step_result *ret);

// walk_go.c

enum step_result step_in_go(struct walk *walk);

/** Whether @p point is in a function of Go's runtime that runs its callee on another stack. */
bool is_go_switch(const struct code_point *point);

/**
 * Before Go 1.21 the functions that change stacks have no frame record, so a chain leaves out
 * their caller. Adds it, for the current frame, given the chain's @p next return address.
 */
struct opa_error *add_skipped_go_caller(struct walk *walk, uint64_t next);

#endif
