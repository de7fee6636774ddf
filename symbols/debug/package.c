#include "symbols/debug/package.h"

#include "symbols/elf/made_sections.h"

#include <dwarf.h>

/** Where each section of a unit's file comes from. */
static const struct part {
	const char *name;
	uint32_t column;     ///< In the package's index; 0 if all units share the section.
	const char *program; ///< Or else the program's section,
	unsigned bases[2];   ///< from the offset in one of these attributes of the skeleton.
} parts[] = {
	{ ".debug_info.dwo", .column = DW_SECT_INFO },
	{ ".debug_abbrev.dwo", .column = DW_SECT_ABBREV },
	{ ".debug_str_offsets.dwo", .column = DW_SECT_STR_OFFSETS },
	{ ".debug_rnglists.dwo", .column = DW_SECT_RNGLISTS },
	{ ".debug_str.dwo", .column = 0 },
	{ ".debug_addr.dwo", .program = ".debug_addr", { DW_AT_addr_base, DW_AT_GNU_addr_base } },
	{ ".debug_ranges.dwo", .program = ".debug_ranges", { DW_AT_GNU_ranges_base } },
};

/** One unit's row in the index. Each cursor has a number for each column. */
struct index_row {
	struct cursor columns;
	struct cursor offsets;
	struct cursor sizes;
};

void packaged_unit_deinit(struct packaged_unit *unit)
{
	dwarf_end(unit->dwarf);
	elf_file_destroy(unit->file);
	*unit = (struct packaged_unit){ 0 };
}

static struct cursor item_at(struct cursor array, uint64_t number, uint64_t size)
{
	cursor_array(&array, number, size);
	return cursor_over(cursor_bytes(&array, size), array.big_endian);
}

static struct cursor take_array(struct cursor *cursor, uint64_t count, uint64_t size)
{
	return cursor_over(cursor_array(cursor, count, size), cursor->big_endian);
}

/** The index is a hash table of units' ids, and then a table of offsets and one of sizes. */
static bool find_row(struct cursor index, uint64_t id, struct index_row *ret)
{
	cursor_u32(&index);
	uint64_t row_size = (uint64_t)cursor_u32(&index) * sizeof(uint32_t);
	uint32_t unit_count = cursor_u32(&index), slot_count = cursor_u32(&index);
	struct cursor ids = take_array(&index, slot_count, sizeof(uint64_t));
	struct cursor rows = take_array(&index, slot_count, sizeof(uint32_t));
	ret->columns = take_array(&index, 1, row_size);
	struct cursor offsets = take_array(&index, unit_count, row_size);
	struct cursor sizes = take_array(&index, unit_count, row_size);

	uint64_t slot = id, step = id >> 32 | 1;
	for (uint32_t tries = 0; !index.overrun && tries < slot_count; tries++, slot += step) {
		struct cursor stored = item_at(ids, slot % slot_count, sizeof(uint64_t));
		struct cursor number = item_at(rows, slot % slot_count, sizeof(uint32_t));
		uint32_t row = cursor_u32(&number);
		ret->offsets = item_at(offsets, row - 1, row_size);
		ret->sizes = item_at(sizes, row - 1, row_size);
		if (!row || cursor_u64(&stored) == id)
			return row;
	}
	return false;
}

static struct opa_bytes from_package(const struct elf_file *package, struct index_row row,
				     const struct part *part)
{
	struct cursor section = elf_debug_section(package, part->name);
	while (part->column && row.columns.left) {
		uint32_t offset = cursor_u32(&row.offsets), size = cursor_u32(&row.sizes);
		if (cursor_u32(&row.columns) == part->column) {
			cursor_skip(&section, offset);
			return cursor_bytes(&section, size);
		}
	}
	return part->column ? bytes_of(NULL) : cursor_rest(&section);
}

static struct opa_bytes from_program(const struct elf_file *program, Dwarf_Die *skeleton,
				     const struct part *part)
{
	struct cursor section = elf_debug_section(program, part->program);
	Dwarf_Attribute attribute;
	Dwarf_Word base = 0;
	for (size_t i = 0; i < ARRAY_SIZE(part->bases) && part->bases[i]; i++)
		dwarf_formudata(dwarf_attr(skeleton, part->bases[i], &attribute), &base);
	cursor_skip(&section, base);
	return cursor_rest(&section);
}

/** Makes a file that has all of the sections, with nothing in them yet. */
static struct opa_error *make_file(GElf_Ehdr header, struct elf_file **ret)
{
	struct elf_section sections[ARRAY_SIZE(parts)];
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		sections[i] = (struct elf_section){
			.header = { .sh_type = SHT_PROGBITS, .sh_size = 1 },
			.name = parts[i].name,
		};
	header.e_phnum = 0;
	AUTO_FREE char_vector image = { 0 };
	TRY(append_sections(&image, header, sections, ARRAY_SIZE(sections)));
	return elf_file_from_memory(bytes_at(image.items, image.count), ret);
}

struct opa_error *package_open_unit(struct package package, Dwarf_Die *skeleton,
				    struct packaged_unit *ret)
{
	uint64_t id;
	struct index_row row;
	if (!package.file || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) ||
	    !find_row(elf_debug_section(package.file, ".debug_cu_index"), id, &row))
		return NULL;
	TRY(make_file(package.program->header, &ret->file));
	struct elf_section section = { 0 };
	for (size_t i = 0; ret->file && i < ARRAY_SIZE(parts); i++)
		if (elf_next_section(ret->file, &section))
			elf_replace_section(
				&section,
				parts[i].program
					? from_program(package.program, skeleton, &parts[i])
					: from_package(package.file, row, &parts[i]));
	ret->dwarf = ret->file ? dwarf_begin_elf(ret->file->elf, DWARF_C_READ, NULL) : NULL;

	Dwarf_CU *first;
	if (dwarf_get_units(ret->dwarf, NULL, &first, NULL, NULL, &ret->die, NULL) != 0)
		packaged_unit_deinit(ret);
	else
		dwarf_lowpc(skeleton, &ret->base);
	return NULL;
}
