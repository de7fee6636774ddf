#include "collect/agent/java_layout.h"

#include <string.h>

#ifdef __x86_64__
#define IS_X86_64 true
#else
#define IS_X86_64 false
#endif

#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define LEAVE "\xc9"
#define RET "\xc3"
#define JMP "\xe9"
#define MOV_RSP_TO_RBP "\x48\x8b\xec"
#define STORE_RBP_NEAR "\x48\x89\x6c\x24"
#define STORE_RBP_FAR "\x48\x89\xac\x24"
#define TOUCH_STACK "\x89\x84\x24" ///< mov %eax, disp32(%rsp)
#define POLL_NEAR "\x49\x3b\x67"   ///< cmp disp8(%r15), %rsp
#define POLL_FAR "\x49\x3b\xa7"
#define LOAD_POLL_PAGE "\x4d\x8b\x97" ///< JDK 11: mov disp32(%r15), %r10
#define TEST_POLL_PAGE "\x85\x05"     ///< JDK 8: test %eax, disp32(%rip)
#define SET_POLL_PAGE "\x49\xba"      ///< JDK 8: mov $imm64, %r10

enum {
	WORD = 8,
	/** The last byte of "add $n, %rsp" and of "sub $n, %rsp", before the number. */
	ADD_TO_RSP = 0xc4,
	SUBTRACT_FROM_RSP = 0xec,
	TOUCH_STACK_SIZE = 7,
	TEST_R10_SIZE = 3,
	JA_SIZE = 6,
	JMP_SIZE = 5,
};

struct scan {
	struct batch *batch;
	const uint8_t *code;
	uint32_t size;
	uint32_t frame_size;
};

static void put_row(const struct scan *scan, uint32_t offset, enum frame_layout layout,
		    uint32_t distance)
{
	batch_u32(scan->batch, offset);
	batch_u32(scan->batch, layout);
	batch_u32(scan->batch, distance);
}

static bool has(const struct scan *scan, uint32_t at, const char *bytes)
{
	size_t size = strlen(bytes);
	return at <= scan->size && size <= scan->size - at && !memcmp(scan->code + at, bytes, size);
}

/** The size of the instruction at @p at if it changes the stack pointer by @p amount, or else 0. */
static uint32_t adjusts_stack(const struct scan *scan, uint32_t at, uint8_t operation,
			      uint32_t amount)
{
	const uint8_t *code = scan->code + at;
	if (has(scan, at, "\x48\x83") && at + 4 <= scan->size && code[2] == operation &&
	    code[3] == amount)
		return 4;
	if (has(scan, at, "\x48\x81") && at + 7 <= scan->size && code[2] == operation &&
	    !memcmp(code + 3, &amount, sizeof(amount)))
		return 7;
	return 0;
}

/** Puts the rows of the instructions at @p at, if they build the frame. */
static bool put_prologue_at(const struct scan *scan, uint32_t at)
{
	uint32_t distance = scan->frame_size - WORD;
	uint32_t size = adjusts_stack(scan, at, SUBTRACT_FROM_RSP, distance);
	if (size && (has(scan, at + size, STORE_RBP_NEAR) || has(scan, at + size, STORE_RBP_FAR))) {
		put_row(scan, 0, LAYOUT_RETURN_ADDRESS, 0);
		put_row(scan, at + size, LAYOUT_RETURN_ADDRESS, distance);
		put_row(scan, at + size + (has(scan, at + size, STORE_RBP_NEAR) ? 5 : 8),
			LAYOUT_SAVED_POINTER, distance);
		return true;
	}

	if (!has(scan, at, PUSH_RBP))
		return false;
	uint32_t next = at + 1 + (has(scan, at + 1, MOV_RSP_TO_RBP) ? 3 : 0);
	size = adjusts_stack(scan, next, SUBTRACT_FROM_RSP, distance - WORD);
	if (!size && (distance != WORD || !has(scan, at - TOUCH_STACK_SIZE, TOUCH_STACK)))
		return false;
	put_row(scan, 0, LAYOUT_RETURN_ADDRESS, 0);
	put_row(scan, at + 1, LAYOUT_SAVED_POINTER, WORD);
	put_row(scan, next + size, LAYOUT_SAVED_POINTER, distance);
	return true;
}

/** Where the code at @p at ends, if it is what follows the removal of a frame; otherwise 0. */
static uint32_t end_of_exit(const struct scan *scan, uint32_t at)
{
	if (has(scan, at, POLL_NEAR))
		at += 4 + JA_SIZE;
	else if (has(scan, at, POLL_FAR))
		at += 7 + JA_SIZE;
	else if (has(scan, at, LOAD_POLL_PAGE))
		at += 7 + TEST_R10_SIZE;
	else if (has(scan, at, SET_POLL_PAGE))
		at += 10 + TEST_R10_SIZE;
	else if (has(scan, at, TEST_POLL_PAGE))
		at += 6;
	return has(scan, at, RET) ? at + 1 : 0;
}

static void put_epilogues(const struct scan *scan, uint32_t from)
{
	for (uint32_t at = from; at < scan->size; at++) {
		uint32_t pop =
			at + adjusts_stack(scan, at, ADD_TO_RSP, scan->frame_size - 2 * WORD);
		bool pops = has(scan, pop, POP_RBP) && (pop > at || scan->frame_size == 2 * WORD);
		uint32_t end = pops || has(scan, pop, LEAVE) ? end_of_exit(scan, pop + 1) : 0;
		// An exception leaves by a jump.
		if (!end && pops && pop > at && has(scan, pop + 1, JMP))
			end = pop + 1 + JMP_SIZE;
		// Two bytes alone are as likely to be part of another instruction.
		if (!end || (end == at + 2 && !pops))
			continue;
		if (pops)
			put_row(scan, pop, LAYOUT_SAVED_POINTER, WORD);
		put_row(scan, pop + 1, LAYOUT_RETURN_ADDRESS, 0);
		put_row(scan, end, LAYOUT_BODY, scan->frame_size - WORD);
		at = end - 1;
	}
}

static void put_fixed_frame(const struct scan *scan, uint32_t complete)
{
	// What comes before a prologue checks the receiver's class, and has no frame.
	for (uint32_t at = 0; at < complete && !put_prologue_at(scan, at);)
		at++;
	put_row(scan, complete, LAYOUT_BODY, scan->frame_size - WORD);
	put_epilogues(scan, complete);
}

static void put_frame_pointer_stub(const struct scan *scan)
{
	put_row(scan, 0, LAYOUT_RETURN_ADDRESS, 0);
	put_row(scan, 1, LAYOUT_SAVED_POINTER, WORD);
	put_row(scan, 4, LAYOUT_FRAME_POINTER, 0);
	for (uint32_t at = 4; at < scan->size; at++) {
		if (!has(scan, at, LEAVE RET) && !has(scan, at, POP_RBP RET))
			continue;
		put_row(scan, at + 1, LAYOUT_RETURN_ADDRESS, 0);
		put_row(scan, at + 2, LAYOUT_FRAME_POINTER, 0);
	}
}

/** Whether a stub of this name passes a call on, and leaves the stack alone. */
static bool only_jumps(const char *name)
{
	return strcmp(name, "vtable stub") == 0 || strcmp(name, "itable stub") == 0 ||
	       strcmp(name, "InlineCacheBuffer") == 0;
}

void batch_java_layout(struct batch *batch, const struct hotspot *hotspot, const void *code,
		       uint32_t size, const char *stub_name)
{
	if (!IS_X86_64 || !hotspot->is_understood)
		return;
	struct hotspot_frame frame = hotspot_frame_of(hotspot, code);
	struct scan scan = { batch, code, size, frame.size };
	const char *name = stub_name ?: "";
	batch_record(batch, JITDUMP_LAYOUT, (uintptr_t)code);
	put_row(&scan, 0, LAYOUT_UNKNOWN, 0);
	if (strcmp(name, "Interpreter") == 0)
		put_row(&scan, 0,
			hotspot->ids_point_at_methods ? LAYOUT_INTERPRETER : LAYOUT_UNKNOWN, 0);
	else if (only_jumps(name))
		put_row(&scan, 0, LAYOUT_RETURN_ADDRESS, 0);
	else if (stub_name && has(&scan, 0, PUSH_RBP MOV_RSP_TO_RBP))
		put_frame_pointer_stub(&scan);
	else if (frame.size >= 2 * WORD && frame.complete >= 0 && (uint32_t)frame.complete < size)
		put_fixed_frame(&scan, (uint32_t)frame.complete);
	else if (frame.size >= 2 * WORD)
		put_row(&scan, 0, LAYOUT_CALL_SITES, frame.size - WORD);
}
