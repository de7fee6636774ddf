#include "track/cgo_callers.h"

#include "track/clock.h"
#include "track/this_machine.h"

enum {
	MAX_PLACES = 4096,
	READ_SIZE = 32 << 10,
	/** The arguments of runtime.asmcgocall lie this close to the frame record. */
	ARGUMENTS_REACH = 64,
	WRAPPER_SIZE = 96,
	JUMPING_WRAPPER_SIZE = 32,
	AGREEMENTS_FOR_TWINS = 16,
	LEAST_READ_INTERVAL = 2 * 1000 * 1000,
};

/** A C function, as called from one depth in one goroutine's stack. */
struct place {
	// The key.
	uint64_t record;
	uint64_t function;
	uint64_t pid;

	uint64_t last_read;
	uint64_t first_agreed; ///< When the chain was first read.
	uint64_t last_agreed;
	uint64_t agreements;
	uint64_t changes;
	uint32_t chain;
	bool has_twin; ///< One of the calls that were read could be taken for another.
};

static void forget_places(struct cgo_callers *callers)
{
	intern_deinit(&callers->places);
	string_pool_deinit(&callers->chains);
	*callers = (struct cgo_callers){ .sites = callers->sites };
}

void cgo_callers_deinit(struct cgo_callers *callers)
{
	forget_places(callers);
	go_call_sites_deinit(&callers->sites);
}

/** Whether the code at @p address is @p function, or a wrapper that ends in a jump to it. */
static struct opa_error *leads_to(const struct walk *walk, uint64_t address, uint64_t function,
				  bool *ret)
{
	*ret = address == function;
	struct code_point wrapper, target;
	TRY(walk_find(walk, address, false, &wrapper));
	const struct unwind_table *table = code_cache_table(walk->cache, &wrapper);
	struct found_symbol bounds = { 0 };
	if (!*ret && wrapper.kind == CODE_RULED && table)
		TRY(code_cache_function(walk->cache, &wrapper, &bounds));
	if (!bounds.symbol || bounds.start != wrapper.offset || bounds.symbol->size > WRAPPER_SIZE)
		return NULL;

	char bytes[WRAPPER_SIZE];
	size_t size = elf_file_read(unwind_table_file(table), wrapper.offset, bytes,
				    (size_t)bounds.symbol->size);
	struct cursor code = cursor_over(bytes_at(bytes, size), false);
	for (int32_t distance; !*ret && next_branch(&code, false, &distance);) {
		uint64_t destination = address + (size - code.left) + (uint64_t)(int64_t)distance;
		TRY(walk_find(walk, destination, false, &target));
		*ret = destination == function || target.is_in_plt;
	}
	return NULL;
}

/** Whether the last call to C that was made from this place was to its function. */
static struct opa_error *has_argument(const struct walk *walk, const struct stack_copy *stack,
				      const struct place *place, bool *ret)
{
	*ret = false;
	for (uint64_t at = stack->address, value;
	     !*ret && at < place->record + ARGUMENTS_REACH && stack_copy_read(stack, at, &value);
	     at += sizeof(value))
		TRY(leads_to(walk, value, place->function, ret));
	return NULL;
}

/** Whether the call at @p caller may have led to the function of @p callee. */
static struct opa_error *may_have_called(const struct walk *walk, const struct code_point *caller,
					 const struct code_point *callee, bool *ret)
{
	struct code_point target = *caller;
	target.offset += 1 + (uint64_t)(int64_t)caller->call.distance;
	struct found_symbol called, running;
	TRY(code_cache_function(walk->cache, &target, &called));
	TRY(code_cache_function(walk->cache, callee, &running));
	*ret = caller->call.kind != CALL_DIRECT || called.symbol == running.symbol ||
	       (called.symbol && called.symbol->size <= JUMPING_WRAPPER_SIZE);
	return NULL;
}

/** Leaves @p chain empty unless the frames fit together up to the goroutine's root. */
static struct opa_error *follow_records(const struct walk *walk, const struct stack_copy *stack,
					uint64_t record, u64_vector *chain)
{
	struct code_point callee = walk->point;
	for (uint64_t outer, address; stack_copy_read(stack, record, &outer) &&
				      stack_copy_read(stack, record + sizeof(outer), &address);
	     record = outer) {
		struct code_point caller;
		TRY(walk_find(walk, address, true, &caller));
		TRY(vector_push(chain, address));
		if (caller.kind == CODE_GO && caller.go.role == GO_ROOT)
			return NULL;
		if (caller.kind != CODE_GO || outer != record + sizeof(outer) + caller.go.size)
			break;
		// The remains of an earlier call can lie below the frame of a later one.
		bool fits = chain->count == 1 && !walk->point.go.size;
		if (!fits)
			TRY(may_have_called(walk, &caller, &callee, &fits));
		if (!fits)
			break;
		callee = caller;
	}
	chain->count = 0;
	return NULL;
}

static struct opa_error *read_chain(const struct walk *walk, const struct place *place,
				    u64_vector *chain)
{
	char bytes[READ_SIZE];
	struct stack_copy stack = { walk->stack.architecture,
				    .address = place->record - ARGUMENTS_REACH };
	AUTO_CLOSE int memory = open_process_memory((uint32_t)place->pid);
	ssize_t size = pread(memory, bytes, sizeof(bytes), (off_t)stack.address);
	stack.bytes = cursor_over(bytes_at(bytes, size > 0 ? (size_t)size : 0), HOST_IS_BIG_ENDIAN);
	bool is_this_call;
	TRY(has_argument(walk, &stack, place, &is_this_call));
	return is_this_call ? follow_records(walk, &stack, place->record, chain) : NULL;
}

static struct opa_error *look_for_twin(struct cgo_callers *callers, const struct walk *walk,
				       const u64_vector *chain, struct place *place)
{
	// The C function tells apart the calls of runtime.cgocall, and of runtime.asmcgocall.
	for (size_t i = walk->point.go.size ? 2 : 1; !place->has_twin && i < chain->count; i++) {
		struct code_point call;
		TRY(walk_find(walk, chain->items[i], true, &call));
		TRY(go_call_has_twin(&callers->sites, walk->cache, &call, &place->has_twin));
	}
	return NULL;
}

static struct opa_error *read_again(struct cgo_callers *callers, const struct walk *walk,
				    struct place *place)
{
	AUTO_FREE u64_vector addresses = { 0 };
	uint32_t chain;
	TRY(read_chain(walk, place, &addresses));
	TRY(string_pool_add(&callers->chains,
			    bytes_at(addresses.items, addresses.count * sizeof(uint64_t)), &chain));
	if (!chain)
		return NULL;
	if (chain != place->chain) {
		place->changes += place->chain != 0;
		place->chain = chain;
		place->first_agreed = place->last_read;
		place->agreements = 0;
		TRY(look_for_twin(callers, walk, &addresses, place));
	}
	place->last_agreed = place->last_read;
	place->agreements++;
	return NULL;
}

struct opa_error *cgo_callers_find(struct cgo_callers *callers, const struct walk *walk,
				   const struct record *record, struct cursor *ret)
{
	*ret = (struct cursor){ 0 };
	const struct architecture *architecture = walk->stack.architecture;
	struct found_symbol function = { 0 };
	if (walk->callee.kind == CODE_RULED && architecture->frame_record_is_topmost)
		TRY(code_cache_function(walk->cache, &walk->callee, &function));
	if (!function.symbol)
		return NULL;
	if (callers->places.count >= MAX_PLACES || callers->chains.entries.count >= MAX_PLACES)
		forget_places(callers);
	if (!callers->places.row_size)
		callers->places = INTERN_OF(struct place, pid);

	struct place *place, key = {
		.record = walk->frame.registers[architecture->frame_pointer],
		.function = walk->callee_address - walk->callee.offset + function.start,
		.pid = record->pid,
	};
	TRY(intern_get(&callers->places, &key, &place));
	uint64_t now = (uint64_t)clock_now(CLOCK_MONOTONIC);
	if (now - place->last_read >= LEAST_READ_INTERVAL) {
		place->last_read = now;
		TRY(read_again(callers, walk, place));
	}
	uint64_t needed =
		(place->has_twin ? AGREEMENTS_FOR_TWINS : 0) + 2 * place->changes * place->changes;
	if (place->first_agreed <= record->time && record->time <= place->last_agreed &&
	    place->agreements > needed)
		*ret = cursor_over(string_pool_get(&callers->chains, place->chain),
				   HOST_IS_BIG_ENDIAN);
	return NULL;
}
