#include "symbols/elf/unwind_table.h"

#include "common/ranges.h"
#include "symbols/elf/arm_unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <sys/param.h>

struct unwind_table {
	struct elf_file *file; ///< A handle of its own, since libdw keeps pointers into it.
	range_vector stubs;
	Dwarf_CFI *frames;
	struct arm_tables arm;

	// libdw reads all debug sections to get at .debug_frame, so that waits for a need.
	bool has_debug_frames;
	Dwarf *debug;
	Dwarf_CFI *debug_frames;
};

struct opa_error *unwind_table_create(const struct elf_file *file, struct unwind_table **ret)
{
	AUTO(unwind_table_guard) struct unwind_table *table = NULL;
	TRY(ALLOCATE(table, 1));
	TRY(elf_file_duplicate(file, &table->file));
	for (struct elf_section section = { 0 };
	     table->file && elf_next_section(table->file, &section);) {
		table->has_debug_frames |= strcmp(section.name, ".debug_frame") == 0;
		if (elf_section_is_plt(&section))
			TRY(vector_push(&table->stubs,
					(struct range){ .start = section.header.sh_addr,
							.size = section.header.sh_size }));
	}
	TRY(ranges_flatten(&table->stubs));
	if (table->file) {
		table->frames = dwarf_getcfi_elf(table->file->elf);
		table->arm = arm_tables_of(table->file);
	}
	if (table->file && elf_file_changed(table->file)) {
		dwarf_cfi_end(TAKE(table->frames));
		elf_file_destroy(TAKE(table->file));
	}
	*ret = TAKE(table);
	return NULL;
}

void unwind_table_destroy(struct unwind_table *table)
{
	if (!table)
		return;
	dwarf_cfi_end(table->frames);
	dwarf_end(table->debug);
	elf_file_destroy(table->file);
	free(table->stubs.items);
	free(table);
}

static bool add_expression(struct unwind_rule *rule, const Dwarf_Op *ops, size_t count,
			   struct unwind_expression *ret)
{
	bool names_register = count == 1 && ops->atom == DW_OP_regx;
	bool ends_in_value = ops[count - 1].atom == DW_OP_stack_value;
	count -= ends_in_value;
	if (count > ARRAY_SIZE(rule->ops) - rule->op_count)
		return false;

	*ret = (struct unwind_expression){ rule->op_count, (uint8_t)(rule->op_count + count),
					   names_register || ends_in_value };
	for (size_t i = 0; i < count; i++)
		rule->ops[rule->op_count++] = (struct unwind_op){
			.first = ops[i].number,
			.second = names_register ? 0 : ops[i].number2,
			.code = names_register ? DW_OP_bregx : ops[i].atom,
		};
	return true;
}

static bool read_rule(Dwarf_Frame *frame, struct unwind_rule *rule)
{
	memset(rule, 0, offsetof(struct unwind_rule, ops));
	// The range that this also gives is not to be trusted: rules change within it.
	int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame);
	Dwarf_Op *ops;
	size_t count;
	if (return_register < 0 || return_register >= UNWIND_REGISTERS ||
	    dwarf_frame_cfa(frame, &ops, &count) != 0 || !count ||
	    !add_expression(rule, ops, count, &rule->frame_address))
		return false;
	rule->return_register = (uint8_t)return_register;
	rule->frame_address.is_value = true;

	for (int number = 0; number < UNWIND_REGISTERS; number++) {
		Dwarf_Op room[3];
		if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
			return false;
		if (count && !add_expression(rule, ops, count, &rule->registers[number]))
			return false;
		rule->saved |= (uint32_t)(count != 0) << number;
		rule->undefined |= (uint32_t)(!count && ops) << number;
	}
	return true;
}

static bool find_in(Dwarf_CFI *frames, uint64_t address, struct unwind_rule *ret)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	return frames && dwarf_cfi_addrframe(frames, address, &frame) == 0 && read_rule(frame, ret);
}

static Dwarf_CFI *debug_frames_of(struct unwind_table *table)
{
	if (table->has_debug_frames) {
		table->has_debug_frames = false;
		AUTO_ERROR struct opa_error *excess = elf_check_inflation(table->file);
		table->debug =
			excess ? NULL : dwarf_begin_elf(table->file->elf, DWARF_C_READ, NULL);
		if (table->debug && !elf_file_changed(table->file))
			table->debug_frames = dwarf_getcfi(table->debug);
	}
	return table->debug_frames;
}

struct code_sample unwind_table_code(const struct unwind_table *table, uint64_t offset)
{
	struct code_sample code = { 0 };
	const struct elf_file *file = table->file;
	uint64_t size = file ? (uint64_t)file->status.st_size : 0;
	size = offset < size ? MIN(size - offset, sizeof(code.bytes)) : 0;
	if (size && file->memory)
		memcpy(code.bytes, file->memory + offset, (size_t)size);
	else if (size && pread(file->fd, code.bytes, (size_t)size, (off_t)offset) < 0)
		return (struct code_sample){ 0 };
	return code;
}

enum unwind_finding unwind_table_find(struct unwind_table *table, uint64_t offset,
				      struct unwind_rule *ret)
{
	const struct opa_load *load =
		table->file ? load_holding_offset(&table->file->loads, offset) : NULL;
	if (!load)
		return UNWIND_NO_RULE;
	uint64_t address = offset - load->offset + load->address;
	if (find_in(table->frames, address, ret))
		return UNWIND_RULE;
	if (ranges_find(&table->stubs, 0, address))
		return UNWIND_STUB;
	if (find_in(debug_frames_of(table), address, ret))
		return UNWIND_RULE;
	if (!arm_find_rule(&table->arm, address, ret))
		return UNWIND_NO_RULE;
	// The last byte of a call is at an odd address, and no call is made from half a frame.
	bool holds = offset % 2 || !ret->saved ||
		     arm_rule_holds(ret, address, unwind_table_code(table, offset));
	return holds ? UNWIND_RULE : UNWIND_NO_RULE;
}
