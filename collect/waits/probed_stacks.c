#include "collect/waits/probed_stacks.h"

#include "config.h"
#include "track/stacks.h"

#include <linux/perf_event.h>
#include <sys/utsname.h>

#define NO_SYMBOL UINT32_MAX

struct probed_stacks probed_stacks_of(struct tracker *tracker, struct live_kernel *kernel,
				      bool has_callers)
{
	struct utsname system = { 0 };
	uname(&system);
	return (struct probed_stacks){
		.tracker = tracker,
		.kernel = kernel,
		.has_callers = has_callers,
		.narrow = UNWINDING ? architecture_find(bytes_of(system.machine), 32) : NULL,
		.wide = UNWINDING ? architecture_find(bytes_of(system.machine), 64) : NULL,
	};
}

void probed_stacks_deinit(struct probed_stacks *stacks)
{
	string_pool_deinit(&stacks->lines);
	free(stacks->symbols.items);
	free(stacks->chain.items);
}

/** A line of /proc/TID/stack, which hides the address: "[<0>] NAME+OFFSET/SIZE [MODULE]". */
struct kernel_frame {
	struct opa_bytes name;
	struct opa_bytes module;
	uint64_t offset;
	uint64_t size;
};

static bool parse_frame(struct opa_bytes line, struct kernel_frame *ret)
{
	struct cursor fields = cursor_over(line, false);
	cursor_until(&fields, ' ');
	ret->name = cursor_until(&fields, '+');
	bool is_sound = parse_number(cursor_until(&fields, '/'), 16, &ret->offset) &&
			parse_number(cursor_until(&fields, ' '), 16, &ret->size);
	cursor_until(&fields, '[');
	ret->module = cursor_until(&fields, ']');
	return is_sound;
}

/** Static functions may share a name, but seldom a size too. */
static uint32_t search_table(const struct symbol_table *table, const struct kernel_frame *frame)
{
	uint32_t found = NO_SYMBOL;
	for (uint32_t i = 0; i < table->symbols.count; i++) {
		const struct symbol *symbol = &table->symbols.items[i];
		if (symbol->name[0] == frame->name.data[0] &&
		    bytes_are(frame->name, symbol->name) &&
		    (found == NO_SYMBOL || symbol->size == frame->size))
			found = i + 1;
	}
	return found;
}

static struct opa_error *find_address(struct probed_stacks *stacks, struct opa_bytes line,
				      const struct kernel_frame *frame, uint64_t *ret)
{
	const struct symbol_table *table;
	uint32_t number;
	*ret = CHAIN_UNKNOWN_CALLER;
	TRY(live_kernel_functions(stacks->kernel, stacks->tracker, frame->module, &table));
	TRY(string_pool_add(&stacks->lines, line, &number));
	if (number >= stacks->symbols.count)
		TRY(vector_resize(&stacks->symbols, number + 1));
	uint32_t *place = &stacks->symbols.items[number];
	if (!table || *place == NO_SYMBOL)
		return NULL;
	// The table is read again when a module has been loaded.
	if (!*place || *place > table->symbols.count ||
	    !bytes_are(frame->name, table->symbols.items[*place - 1].name))
		*place = search_table(table, frame);
	if (*place != NO_SYMBOL)
		*ret = table->symbols.items[*place - 1].start + frame->offset;
	return NULL;
}

static struct opa_error *add_kernel_frames(struct probed_stacks *stacks, struct opa_bytes text)
{
	u64_vector *chain = &stacks->chain;
	for (struct cursor lines = cursor_over(text, false); lines.left;) {
		struct opa_bytes line = cursor_until(&lines, '\n');
		struct kernel_frame frame;
		uint64_t address;
		if (!parse_frame(line, &frame) || !frame.name.size)
			continue;
		TRY(find_address(stacks, line, &frame, &address));
		// The scheduler's frames are left out, so even the leaf is a return address.
		if (!chain->count) {
			TRY(vector_push(chain, PERF_CONTEXT_KERNEL));
			address -= frame.offset != 0;
		}
		TRY(vector_push(chain, address));
	}
	return NULL;
}

/** @p registers is room for the two that a probe has. */
static void describe_user(const struct probed_stacks *stacks, const struct observation *seen,
			  uint64_t registers[2], struct user_state *ret)
{
	// Linux puts the stacks of a 64-bit process above 4 GB.
	bool is_wide = (seen->stack_pointer | seen->program_counter) > UINT32_MAX;
	const struct architecture *architecture = is_wide ? stacks->wide : stacks->narrow;
	if (!architecture)
		return;
	// Registers are in the order of their numbers, and the stack pointer's is always the lower.
	registers[0] = seen->stack_pointer;
	registers[1] = seen->program_counter;
	*ret = (struct user_state){
		.word_bits = architecture->word_size * 8,
		.register_mask =
			UINT64_C(1) << architecture->perf_registers[architecture->stack_pointer] |
			UINT64_C(1) << architecture->perf_program_counter,
		.registers = cursor_over(bytes_at(registers, 2 * sizeof(*registers)),
					 HOST_IS_BIG_ENDIAN),
		.stack = cursor_over(seen->user_stack, HOST_IS_BIG_ENDIAN),
	};
}

struct opa_error *probed_stacks_add(struct probed_stacks *stacks, const struct record *record,
				    bool with_kernel, opa_index event, opa_index *ret)
{
	const struct observation *seen = record->observation;
	u64_vector *chain = &stacks->chain;
	chain->count = 0;
	if (with_kernel)
		TRY(add_kernel_frames(stacks, seen->kernel_stack));
	struct record made = {
		.kind = RECORD_SAMPLE,
		.mode = chain->count ? MODE_KERNEL : MODE_USER,
		.time = record->time,
		.pid = record->pid,
		.tid = record->tid,
		.sample.address = chain->count ? chain->items[1] : seen->program_counter,
	};
	uint64_t registers[2];
	if (stacks->has_callers && seen->program_counter) {
		TRY(vector_push(chain, PERF_CONTEXT_USER));
		TRY(vector_push(chain, seen->program_counter));
		made.sample.has_user_stack = true;
		describe_user(stacks, seen, registers, &made.sample.user);
	}
	if (stacks->has_callers)
		made.sample.chain =
			cursor_over(bytes_at(chain->items, chain->count * sizeof(uint64_t)),
				    HOST_IS_BIG_ENDIAN);
	TRY(live_kernel_observe(stacks->kernel, stacks->tracker, &made));
	return tracker_add_stack(stacks->tracker, &made, event, ret);
}
