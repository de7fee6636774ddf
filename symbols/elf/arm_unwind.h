/* The unwind tables of 32-bit ARM's exception handling ABI: .ARM.exidx and .ARM.extab. */
#ifndef SYMBOLS_ELF_ARM_UNWIND_H
#define SYMBOLS_ELF_ARM_UNWIND_H

#include "symbols/elf/unwind_table.h"

/** Zeroed, it has no rules. */
struct arm_tables {
	struct cursor index;
	struct cursor long_entries;
	uint32_t index_address;
	uint32_t long_entries_address;
	uint32_t entry_point; ///< 0 if there is none.
};

/** The result points into @p file, which may be of any architecture. */
struct arm_tables arm_tables_of(const struct elf_file *file);

/** Such a rule holds in a function's body, and not while its frame is being made or removed. */
bool arm_find_rule(const struct arm_tables *tables, uint64_t address, struct unwind_rule *ret);

/** Whether the @p code that is about to run at @p address looks like that of the body. */
bool arm_rule_holds(const struct unwind_rule *rule, uint64_t address, struct code_sample code);

#endif
