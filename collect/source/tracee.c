#include "collect/source/tracee.h"

#include "collect/source/running.h"
#include "common/input.h"
#include "track/this_machine.h"

#include <elf.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
	SEARCH_SIZE = 16 * 1024,
	ARM_THUMB = 0x20,
	/** Also the bits that make the next instructions conditional. */
	ARM_STATE_BITS = ARM_THUMB | 0x0600fc00,
};

struct call_instruction {
	char bytes[4];
	uint8_t size; ///< 0 for an unused one.
	uint8_t alignment;
	uint32_t mode; ///< What the status register must have for it.
};

/**
 * The general registers as ptrace gives them, which depends on the traced program's word size.
 * This is all that the sampler knows of an architecture. Registers are given by their place there.
 */
struct register_set {
	uint8_t word_bits;
	uint8_t word_count;
	uint8_t perf_stack_pointer; ///< These two are numbered as in perf events.
	uint8_t perf_program_counter;
	uint64_t mask;
	uint8_t words[TRACEE_REGISTERS]; ///< Where each register of the mask is.

	struct call_instruction instructions[2];
	uint8_t status;
	uint32_t mode_bits; ///< Of the status register.
	uint8_t number;
	uint8_t arguments[4];
	uint8_t result;
	uint8_t last_number; ///< Keeps the number after the call; 0 if no register does.
	uint16_t numbers[CALL_OTHER];
};

// clang-format off
static const struct register_set sets[] = {
#if defined(__x86_64__) || defined(__i386__)
	{ 64, 27, 7, 8, 0xff01ff, { 10, 5, 11, 12, 13, 14, 4, 19, 16, [16] = 9, 8, 7, 6, 3, 2, 1, 0 },
	  .instructions = { { "\x0f\x05", 2, 1, 0 } },
	  .number = 10, .arguments = { 14, 13, 12, 7 }, .result = 10, .last_number = 15,
	  .numbers = { 13, 222, 223, 226, 3, 0, 1, 44, 45, 318 } },
	{ 32, 17, 7, 8, 0x1ff, { 6, 0, 1, 2, 3, 4, 5, 15, 12 },
	  .instructions = { { "\xcd\x80", 2, 1, 0 } },
	  .number = 6, .arguments = { 0, 1, 2, 3 }, .result = 6, .last_number = 11,
	  .numbers = { 174, 259, 260, 263, 6, 3, 4, 369, 371, 355 } },
#elif defined(__aarch64__) || defined(__arm__)
	{ 64, 34, 31, 32, 0x1ffffffff,
	  { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
	    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
	  .instructions = { { "\x01\x00\x00\xd4", 4, 4, 0 } },
	  .number = 8, .arguments = { 0, 1, 2, 3 }, .result = 0,
	  .numbers = { 134, 107, 110, 111 } },
	{ 32, 18, 13, 15, 0xffff, { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 },
	  .instructions = { { "\x00\x00\x00\xef", 4, 4, 0 }, { "\x00\xdf", 2, 2, ARM_THUMB } },
	  .status = 16, .mode_bits = ARM_STATE_BITS,
	  .number = 7, .arguments = { 0, 1, 2, 3 }, .result = 0,
	  .numbers = { 174, 257, 258, 261 } },
#elif defined(__s390x__)
	{ 64, 27, 15, 33, 0x20000ffff,
	  { 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, [33] = 1 },
	  .instructions = { { "\x0a\x00", 2, 2, 0 } },
	  .number = 3, .arguments = { 4, 5, 6, 7 }, .result = 4,
	  .numbers = { 174, 254, 255, 258 } },
#endif
	{ 0 },
};
// clang-format on

bool tracee_is_supported(void)
{
	return sets->word_bits;
}

static size_t size_of(const struct register_set *set)
{
	return (size_t)set->word_count * set->word_bits / 8;
}

bool tracee_get_state(pid_t tid, struct tracee_state *ret)
{
	*ret = (struct tracee_state){ .set = sets };
	struct iovec whole = { ret->wide, sizeof(ret->wide) };
	if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &whole) != 0)
		return false;
	while (ret->set->word_bits && whole.iov_len != size_of(ret->set))
		ret->set++;
	return ret->set->word_bits;
}

bool tracee_set_state(pid_t tid, const struct tracee_state *state)
{
	struct iovec whole = { (void *)state->wide, size_of(state->set) };
	return ptrace(PTRACE_SETREGSET, tid, (void *)NT_PRSTATUS, &whole) == 0;
}

static uint64_t get_word(const struct tracee_state *state, unsigned place)
{
	return state->set->word_bits == 64 ? state->wide[place] : state->narrow[place];
}

static int64_t get_signed_word(const struct tracee_state *state, unsigned place)
{
	return state->set->word_bits == 64 ? (int64_t)state->wide[place]
					   : (int32_t)state->narrow[place];
}

static void set_word(struct tracee_state *state, unsigned place, uint64_t value)
{
	if (state->set->word_bits == 64)
		state->wide[place] = value;
	else
		state->narrow[place] = (uint32_t)value;
}

struct tracee_registers tracee_registers_in(const struct tracee_state *state)
{
	const struct register_set *set = state->set;
	struct tracee_registers registers = {
		.mask = set->mask,
		.program_counter = get_word(state, set->words[set->perf_program_counter]),
		.stack_pointer = get_word(state, set->words[set->perf_stack_pointer]),
		.word_bits = set->word_bits,
	};
	for (unsigned i = 0; i < TRACEE_REGISTERS; i++)
		if (set->mask >> i & 1)
			registers.values[registers.count++] = get_word(state, set->words[i]);
	return registers;
}

/** Nothing after the instruction is ever run, so its bytes may even be part of another. */
static struct call_site search_code(int memory, const struct register_set *set, uint64_t start,
				    uint64_t end)
{
	char code[SEARCH_SIZE];
	for (; start < end; start += sizeof(code)) {
		ssize_t size =
			pread(memory, code, (size_t)MIN(end - start, sizeof(code)), (off_t)start);
		for (ssize_t at = 0; at < size; at++) {
			for (size_t i = 0; i < ARRAY_SIZE(set->instructions); i++) {
				const struct call_instruction *call = &set->instructions[i];
				uint64_t address = start + (uint64_t)at;
				if (call->size && address % call->alignment == 0 &&
				    call->size <= size - at &&
				    memcmp(code + at, call->bytes, call->size) == 0)
					return (struct call_site){ address, call };
			}
		}
	}
	return (struct call_site){ 0 };
}

struct opa_error *tracee_find_call_site(pid_t tid, const struct tracee_state *state,
					struct call_site *ret)
{
	const struct register_set *set = state->set;
	uint64_t here = tracee_registers_in(state).program_counter;
	AUTO_CLOSE int memory = open_process_memory((uint32_t)tid);
	// A new thread has just made a call. Only this page is sure to hold code.
	uint64_t page = here - here % (uint64_t)sysconf(_SC_PAGESIZE);
	*ret = search_code(memory, set, MAX(page, here - sizeof(set->instructions->bytes)), here);
	if (ret->address)
		return NULL;

	AUTO_FREE char_vector maps = { 0 };
	TRY(running_read_code_maps((uint32_t)tid, &maps));
	for (struct cursor lines = cursor_over(bytes_in(&maps), false); lines.left;) {
		struct cursor line = cursor_over(cursor_until(&lines, '\n'), false);
		uint64_t start, end;
		if (parse_number(cursor_until(&line, '-'), 16, &start) &&
		    parse_number(cursor_field(&line), 16, &end) && start <= here && here < end)
			*ret = search_code(memory, set, start, end);
	}
	return NULL;
}

void tracee_prepare_call(struct tracee_state *state, struct call_site site,
			 const struct tracee_call *call)
{
	const struct register_set *set = state->set;
	set_word(state, set->status,
		 (get_word(state, set->status) & ~(uint64_t)set->mode_bits) |
			 site.instruction->mode);
	set_word(state, set->words[set->perf_program_counter], site.address);
	set_word(state, set->number, set->numbers[call->kind]);
	for (size_t i = 0; i < ARRAY_SIZE(set->arguments); i++)
		set_word(state, set->arguments[i], call->arguments[i]);
}

int64_t tracee_result(const struct tracee_state *state)
{
	return get_signed_word(state, state->set->result);
}

void tracee_set_result(struct tracee_state *state, int64_t result)
{
	set_word(state, state->set->result, (uint64_t)result);
}

bool tracee_ending_call(const struct tracee_state *state, struct tracee_call *ret)
{
	const struct register_set *set = state->set;
	int64_t number = set->last_number ? get_signed_word(state, set->last_number) : -1;
	if (number < 0)
		return false;
	ret->kind = 0;
	while (ret->kind < CALL_OTHER && set->numbers[ret->kind] != number)
		ret->kind++;
	for (size_t i = 0; i < ARRAY_SIZE(set->arguments); i++)
		ret->arguments[i] = get_word(state, set->arguments[i]);
	return true;
}
