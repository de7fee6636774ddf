#include "symbols/elf/unwind_table.h"

#include "common/ranges.h"
#include "symbols/elf/arm_unwind.h"
#include "symbols/elf/debug_link.h"
#include "symbols/elf/image_files.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct unwind_table {
	struct elf_file *file; ///< A handle of its own, since libdw keeps pointers into it.
	range_vector stubs;
	Dwarf_CFI *frames;
	struct arm_tables arm;
	struct go_table go;

	// libdw reads all debug sections to get at .debug_frame, so that waits for a need.
	bool tried_debug_frames;
	struct elf_file *debug_file;
	uint64_t debug_shift;
	Dwarf *debug;
	Dwarf_CFI *debug_frames;
};

static bool has_debug_frames(const struct elf_file *file)
{
	return elf_has_section(file, ".debug_frame") || elf_has_section(file, ".zdebug_frame");
}

/**
 * libdw uses the index of .eh_frame only if its header comes first. Otherwise it reads entry after
 * entry, and stops at a terminator, though BOLT puts more after one.
 */
static void put_index_first(const struct elf_file *file)
{
	struct elf_section index, frames;
	if (!elf_find_section(file, ".eh_frame_hdr", &index) ||
	    !elf_find_section(file, ".eh_frame", &frames) ||
	    elf_ndxscn(index.handle) < elf_ndxscn(frames.handle))
		return;
	gelf_update_shdr(index.handle, &frames.header);
	gelf_update_shdr(frames.handle, &index.header);
}

struct opa_error *unwind_table_create(const struct elf_file *file, struct unwind_table **ret)
{
	AUTO(unwind_table_guard) struct unwind_table *table = NULL;
	TRY(ALLOCATE(table, 1));
	TRY(elf_file_duplicate(file, &table->file));
	for (struct elf_section section = { 0 };
	     table->file && elf_next_section(table->file, &section);) {
		if (elf_section_is_plt(&section))
			TRY(vector_push(&table->stubs,
					(struct range){ .start = section.header.sh_addr,
							.size = section.header.sh_size }));
	}
	TRY(ranges_flatten(&table->stubs));
	if (table->file) {
		put_index_first(table->file);
		table->go = go_table_of(table->file);
		table->frames = dwarf_getcfi_elf(table->file->elf);
		table->arm = arm_tables_of(table->file);
	}
	if (table->file && elf_file_changed(table->file)) {
		dwarf_cfi_end(TAKE(table->frames));
		table->go = (struct go_table){ 0 };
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
	elf_file_destroy(table->debug_file);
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

static struct opa_error *open_debug_frames(struct unwind_table *table)
{
	if (table->tried_debug_frames)
		return NULL;
	table->tried_debug_frames = true;
	if (!has_debug_frames(table->file))
		TRY(elf_open_debug_file(table->file, &table->debug_file));
	const struct elf_file *file = table->debug_file ?: table->file;
	if (!has_debug_frames(file))
		return NULL;
	table->debug_shift =
		image_files_shift(&(struct image_files){ .binary.elf = table->file }, file);
	AUTO_ERROR struct opa_error *excess = elf_check_inflation(file);
	table->debug = excess ? NULL : dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (table->debug && !elf_file_changed(file))
		table->debug_frames = dwarf_getcfi(table->debug);
	return NULL;
}

const struct elf_file *unwind_table_file(const struct unwind_table *table)
{
	return table->file;
}

const struct go_table *unwind_table_go(const struct unwind_table *table)
{
	return &table->go;
}

bool unwind_table_address(const struct unwind_table *table, uint64_t offset, uint64_t *ret)
{
	const struct opa_load *load =
		table->file ? load_holding_offset(&table->file->loads, offset) : NULL;
	*ret = load ? offset - load->offset + load->address : 0;
	return load;
}

bool unwind_table_has_stub(const struct unwind_table *table, uint64_t address)
{
	return ranges_find(&table->stubs, 0, address);
}

struct code_sample unwind_table_code(const struct unwind_table *table, uint64_t offset)
{
	struct code_sample code = { 0 };
	if (table->file)
		elf_file_read(table->file, offset, code.bytes, sizeof(code.bytes));
	return code;
}

struct opa_error *unwind_table_find(struct unwind_table *table, uint64_t offset,
				    struct unwind_rule *rule, bool *found)
{
	uint64_t address;
	*found = false;
	if (!unwind_table_address(table, offset, &address))
		return NULL;
	*found = find_in(table->frames, address, rule);
	if (*found || unwind_table_has_stub(table, address))
		return NULL;
	TRY(open_debug_frames(table));
	*found = find_in(table->debug_frames, address + table->debug_shift, rule);
	// The last byte of a call is at an odd address, and no call is made from half a frame.
	if (!*found && arm_find_rule(&table->arm, address, rule))
		*found = offset % 2 || !rule->saved ||
			 arm_rule_holds(rule, address, unwind_table_code(table, offset));
	return NULL;
}
