#include "collect/source/tracee.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
	MAX_WORDS = 34,
	/** The kernel's ERESTARTNOHAND, which it acts on after the stop. */
	RESTART_UNLESS_HANDLED = 514,
};

/** The general registers as ptrace gives them, which depends on the traced program's word size. */
static const struct register_set {
	uint8_t word_bits;
	uint8_t word_count;
	uint8_t stack_pointer; ///< These two are numbered as in perf events.
	uint8_t program_counter;
	uint64_t mask;
	uint8_t words[TRACEE_REGISTERS]; ///< Where each register of the mask is.

	/** Only x86 still shows at a stop which call was interrupted, and can restart it. */
	struct {
		uint8_t result;
		uint8_t number;
		uint8_t close;
	} call;
} sets[] = {
// clang-format off
#if defined(__x86_64__) || defined(__i386__)
	{ 64, 27, 7, 8, 0xff01ff, { 10, 5, 11, 12, 13, 14, 4, 19, 16, [16] = 9, 8, 7, 6, 3, 2, 1, 0 },
	  { 10, 15, 3 } },
	{ 32, 17, 7, 8, 0x1ff, { 6, 0, 1, 2, 3, 4, 5, 15, 12 }, { 6, 11, 6 } },
#elif defined(__aarch64__) || defined(__arm__)
	{ 64, 34, 31, 32, 0x1ffffffff,
	  { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
	    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 }, { 0 } },
	{ 32, 18, 13, 15, 0xffff, { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 }, { 0 } },
#elif defined(__s390x__)
	{ 64, 27, 15, 33, 0x20000ffff,
	  { 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, [33] = 1 }, { 0 } },
#endif
	// clang-format on
	{ 0 },
};

union state {
	uint64_t wide[MAX_WORDS];
	uint32_t narrow[MAX_WORDS];
};

bool tracee_is_supported(void)
{
	return sets->word_bits;
}

static int64_t word_at(const struct register_set *set, const union state *state, unsigned index)
{
	return set->word_bits == 64 ? (int64_t)state->wide[index] : (int32_t)state->narrow[index];
}

static void restart_call(pid_t tid, const struct register_set *set, struct iovec *whole)
{
	union state *state = whole->iov_base;
	int64_t number = word_at(set, state, set->call.number);
	// close() has done its work even when it is interrupted, so it must not be repeated.
	if (number < 0 || number == set->call.close ||
	    word_at(set, state, set->call.result) != -EINTR)
		return;
	if (set->word_bits == 64)
		state->wide[set->call.result] = (uint64_t)-RESTART_UNLESS_HANDLED;
	else
		state->narrow[set->call.result] = (uint32_t)-RESTART_UNLESS_HANDLED;
	ptrace(PTRACE_SETREGSET, tid, (void *)NT_PRSTATUS, whole);
}

bool tracee_inspect(pid_t tid, struct tracee_registers *ret)
{
	union state state = { 0 };
	struct iovec whole = { &state, sizeof(state) };
	if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &whole) != 0)
		return false;
	const struct register_set *set = sets;
	while (set->word_bits && whole.iov_len != (size_t)set->word_count * set->word_bits / 8)
		set++;
	if (!set->word_bits)
		return false;

	*ret = (struct tracee_registers){ .mask = set->mask, .word_bits = set->word_bits };
	for (unsigned i = 0; i < TRACEE_REGISTERS; i++) {
		if (!(set->mask >> i & 1))
			continue;
		uint64_t value = set->word_bits == 64 ? state.wide[set->words[i]]
						      : state.narrow[set->words[i]];
		ret->values[ret->count++] = value;
		if (i == set->program_counter)
			ret->program_counter = value;
		if (i == set->stack_pointer)
			ret->stack_pointer = value;
	}
	if (set->call.number)
		restart_call(tid, set, &whole);
	return true;
}
