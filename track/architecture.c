#include "track/architecture.h"

#include "config.h"

#include <fnmatch.h>

#define NONE NO_REGISTER
#define BITS(first, last) ((UINT32_MAX >> (31 - (last))) & (UINT32_MAX << (first)))
/** arm64 kernels have addresses of 36 to 52 bits. */
#define NARROWEST_SIGNED_SPACE (UINT64_MAX >> (64 - 36))

// clang-format off
static const struct architecture x86_64 = {
	.name = "x86-64", .word_size = 8, .address_mask = UINT64_MAX,
	.stack_pointer = 7, .frame_pointer = 6, .link_register = NONE,
	.callee_saved = BITS(3, 3) | BITS(6, 6) | BITS(12, 15),
	.frame_record_is_topmost = true,
	.perf_program_counter = 8,
	.perf_registers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8,
			    [17 ... 31] = NONE },
};

static const struct architecture x86_32 = {
	.name = "i386", .word_size = 4, .address_mask = UINT32_MAX,
	.stack_pointer = 4, .frame_pointer = 5, .link_register = NONE,
	.callee_saved = BITS(3, 3) | BITS(5, 7),
	.frame_record_is_topmost = true,
	.perf_program_counter = 8,
	.perf_registers = { 0, 2, 3, 1, 7, 6, 4, 5, 8, [9 ... 31] = NONE },
};

static const struct architecture arm64 = {
	.name = "arm64", .word_size = 8, .address_mask = UINT64_MAX >> 12, .signs_addresses = true,
	.stack_pointer = 31, .frame_pointer = 29, .link_register = 30,
	.callee_saved = BITS(19, 29),
	// mov x8, #139; svc #0
	.signal_frames = { { "\x68\x11\x80\xd2\x01\x00\x00\xd4", 8, 568, 312, 32 } },
	.perf_program_counter = 32,
	.perf_registers = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
			    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
};

// Compilers lay out frames in three ways that a stack does not tell apart, so none is followed.
static const struct architecture arm32 = {
	.name = "ARM", .word_size = 4, .address_mask = UINT32_MAX - 1,
	.stack_pointer = 13, .frame_pointer = NONE, .link_register = 14,
	.callee_saved = BITS(4, 11),
	.perf_program_counter = 15,
	.perf_registers = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
			    [16 ... 31] = NONE },
};

// Leaf functions keep general registers in floating-point ones, so those are needed too.
static const struct architecture s390x = {
	.name = "s390x", .word_size = 8, .address_mask = UINT64_MAX,
	.stack_pointer = 15, .frame_pointer = NONE, .link_register = 14,
	.callee_saved = BITS(6, 13) | BITS(24, 31),
	.frame_address_to_stack_pointer = -160,
	// svc 119, and for a handler with SA_SIGINFO svc 173
	.signal_frames = { { "\x0a\x77", 2, 184, 192, 16 }, { "\x0a\xad", 2, 344, 352, 16 } },
	.perf_program_counter = 33,
	.perf_registers = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
			    16, 18, 20, 22, 17, 19, 21, 23, 24, 26, 28, 30, 25, 27, 29, 31 },
};
// clang-format on

static const struct {
	const char *machine; ///< A shell pattern.
	const struct architecture *architecture;
} kernels[] = {
	{ "x86_64", &x86_64 },	{ "x86_64", &x86_32 }, { "i[3-6]86", &x86_32 },
	{ "aarch64*", &arm64 }, { "arm64", &arm64 },   { "s390x", &s390x },
	{ "aarch64*", &arm32 }, { "armv*", &arm32 },
};

static bool is_machine(struct opa_bytes machine, const char *pattern)
{
	char name[16] = "";
	if (machine.size && machine.size < sizeof(name))
		memcpy(name, machine.data, machine.size);
	return fnmatch(pattern, name, 0) == 0;
}

const struct architecture *architecture_find(struct opa_bytes machine, unsigned word_bits)
{
	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++)
		if (is_machine(machine, kernels[i].machine) &&
		    kernels[i].architecture->word_size * 8 == word_bits)
			return kernels[i].architecture;
	return NULL;
}

// No recording says how wide the kernel's addresses are, but its code must fit in them.
uint64_t architecture_address_mask(const struct architecture *architecture,
				   uint64_t highest_address)
{
	if (!architecture->signs_addresses)
		return architecture->address_mask;
	uint64_t used = UINT64_MAX >> __builtin_clzll(highest_address | NARROWEST_SIGNED_SPACE);
	return architecture->address_mask & used;
}

uint64_t architecture_perf_mask(struct opa_bytes machine)
{
	const struct architecture *widest =
		architecture_find(machine, 64) ?: architecture_find(machine, 32);
	if (!widest || !UNWINDING)
		return 0;
	uint64_t mask = UINT64_C(1) << widest->perf_program_counter;
	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		if (widest->perf_registers[i] != NONE)
			mask |= UINT64_C(1) << widest->perf_registers[i];
	return mask;
}
