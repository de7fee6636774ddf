#include "convert/compiler/blocks.h"

#include "symbols/debug/disassemble.h"

#include <fnmatch.h>

// clang-format off
/**
 * A jump within the function is known by its operand. These are the others: returns, and jumps
 * that are indirect or lead out. One list serves all processors, since a block that is needlessly
 * cut in two is only measured less exactly.
 */
static const char *const jumps[] = {
	"j*", "ret*", "notrack j*", "bnd [jr]*", "repz ret*", "ud2*",	     // x86, MIPS, RISC-V
	"b\t*", "b.*", "br*", "bx*", "tb[bh]*", "*pc}*", "ldr*\tpc,*",	     // ARM, AArch64, s390
	"blr", "bctr", NULL,						     // PowerPC
};

static const char *const fillers[] = {
	"nop*", "* nop[wl] *", "xchg *%ax,%ax", "int3*", ".word*", ".byte*", NULL,
};
// clang-format on

struct decoding {
	uint64_t start; ///< The function's link address.
	const struct opa_symbol *function;
	instruction_vector *instructions;
	struct intern targets; ///< A set of the image's addresses.
	bool has_inner_target; ///< Of the instruction that is being decoded.
	bool follows_jump;
	char_vector text;
};

static void decoding_deinit(struct decoding *decoding)
{
	intern_deinit(&decoding->targets);
	free(decoding->text.items);
}

static bool is_among(const char *text, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, text, 0) != 0)
		patterns++;
	return *patterns;
}

static struct opa_error *note_target(void *context, uint64_t address, struct opa_bytes *ret)
{
	struct decoding *decoding = context;
	uint64_t offset = address - decoding->start;
	if (offset >= decoding->function->size)
		return NULL;
	decoding->has_inner_target = true;
	uint64_t target = decoding->function->start + offset;
	uint32_t unused;
	return intern_add(&decoding->targets, &target, &unused);
}

static struct opa_error *take_instruction(void *context, const struct instruction *instruction)
{
	struct decoding *decoding = context;
	struct opa_bytes text = bytes_trim(instruction->text);
	decoding->text.count = 0;
	TRY(vector_append(&decoding->text, text.data, text.size));
	TRY(vector_push(&decoding->text, '\0'));
	// Padding has the line of the jump before it, and must not get the count of what follows.
	if (decoding->follows_jump && is_among(decoding->text.items, fillers))
		return NULL;

	struct block_instruction added = {
		.address = decoding->function->start + (instruction->address - decoding->start),
		.starts_block = decoding->follows_jump || !decoding->instructions->count,
	};
	decoding->follows_jump =
		decoding->has_inner_target || is_among(decoding->text.items, jumps);
	decoding->has_inner_target = false;
	return vector_push(decoding->instructions, added);
}

struct opa_error *blocks_find(const struct opa_profile *profile, const struct opa_lookup *lookup,
			      struct contents *contents, const struct opa_symbol *function,
			      instruction_vector *ret)
{
	ret->count = 0;
	const struct code *code;
	TRY(contents_code(contents, function->image, function->start, function->size, &code));
	if (code->bytes.size < function->size ||
	    !disassemble_format(&opa_images(profile)[function->image]))
		return NULL;

	AUTO(decoding_deinit)
	struct decoding decoding = {
		.start = opa_link_address(lookup, function->image, function->start),
		.function = function,
		.instructions = ret,
		.targets = { .row_size = sizeof(uint64_t), .key_size = sizeof(uint64_t) },
	};
	struct disassembly request = {
		.profile = profile,
		.function = function,
		.address = decoding.start,
		.describe = note_target,
		.take = take_instruction,
		.context = &decoding,
	};
	TRY(disassemble(&request, code));
	for (size_t i = 0; i < ret->count; i++)
		if (intern_find(&decoding.targets, &ret->items[i].address))
			ret->items[i].starts_block = true;
	return NULL;
}
