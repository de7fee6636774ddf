/* The rules by which a file's .eh_frame, .debug_frame or .ARM.exidx say to find a caller. */
#ifndef SYMBOLS_ELF_UNWIND_TABLE_H
#define SYMBOLS_ELF_UNWIND_TABLE_H

#include "symbols/elf/go_table.h"

/** Registers are numbered as in DWARF. None that an unwinder needs has a higher number. */
#define UNWIND_REGISTERS 32

/** A DWARF expression's operation. Branches are not supported, since no rule has them. */
struct unwind_op {
	uint64_t first;
	uint64_t second;
	uint64_t code;
};

/** The operations from `start` to `end` give the address where a value is, or else the value. */
struct unwind_expression {
	uint8_t start;
	uint8_t end;
	bool is_value;
};

/** Has no padding, so that equal rules are equal bytes. */
struct unwind_rule {
	uint32_t undefined; ///< Bit N: register N has no rule, or one that says it is lost.
	uint32_t saved;	    ///< Bit N: it has an expression. The rest keep their values.
	uint8_t return_register;
	bool is_signal_frame;
	struct unwind_expression frame_address;
	struct unwind_expression registers[UNWIND_REGISTERS];
	uint8_t op_count;
	uint8_t unused[2];
	struct unwind_op ops[64];
};

/** The bytes of a rule that matter. */
static inline struct opa_bytes unwind_rule_bytes(const struct unwind_rule *rule)
{
	return bytes_at(rule,
			offsetof(struct unwind_rule, ops) + rule->op_count * sizeof(*rule->ops));
}

struct unwind_table;

/** Reads what it needs of @p file now, and does not refer to it afterwards. */
struct opa_error *unwind_table_create(const struct elf_file *file, struct unwind_table **ret);
void unwind_table_destroy(struct unwind_table *table);
DEFINE_GUARD(unwind_table)

/** The table's own handle on the file; NULL if that was closed, or changed while it was read. */
const struct elf_file *unwind_table_file(const struct unwind_table *table);

const struct go_table *unwind_table_go(const struct unwind_table *table);

/** Finds the link address of an offset in the file. */
bool unwind_table_address(const struct unwind_table *table, uint64_t offset, uint64_t *ret);

/** Whether a link address is in a PLT. Without a rule, a stub has not touched the stack. */
bool unwind_table_has_stub(const struct unwind_table *table, uint64_t address);

/** A few bytes of code, padded with zeros. */
struct code_sample {
	char bytes[12];
};

/** The code at an offset in the file. */
struct code_sample unwind_table_code(const struct unwind_table *table, uint64_t offset);

/**
 * Looks up the instruction at an offset in the file; for a caller, its call's last byte. If the
 * file has no rule for it, its separate debug file is tried.
 */
struct opa_error *unwind_table_find(struct unwind_table *table, uint64_t offset,
				    struct unwind_rule *rule, bool *found);

#endif
