#include "symbols/debug/debug_info.h"

#include "symbols/debug/unit.h"
#include "symbols/find/unpack.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/param.h>

struct debug_info {
	const struct image_files *files;
	const char *name;
	struct notices *notices;
	Dwfl *relocator; ///< For a module. It then owns the DWARF.
	Dwarf *dwarf;
	Dwarf *supplement;
	struct package package;
	struct arena inflated;
	range_vector sections; ///< Of code, at the binary's addresses. Values index the shifts.
	u64_vector shifts;
	range_vector code; ///< The same, at the DWARF's addresses.
	VECTOR(Dwarf_Die) units;
	range_vector unit_ranges;
};

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	if (info->relocator)
		dwfl_end(info->relocator);
	else
		dwarf_end(info->dwarf);
	dwarf_end(info->supplement);
	arena_deinit(&info->inflated);
	free(info->sections.items);
	free(info->shifts.items);
	free(info->code.items);
	free(info->units.items);
	free(info->unit_ranges.items);
	free(info);
}

/** libdwfl's own search would ignore the user's options. */
static int find_nothing(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			const char *path, const char *link, GElf_Word crc, char **ret)
{
	return -1;
}

static struct opa_error *open_linked(struct debug_info *info, const struct elf_file *file,
				     Dwarf **ret)
{
	TRY(unpack_zstd_sections(file, &info->inflated));
	TRY(unpack_cut_abbreviations(file, &info->inflated));
	*ret = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	return NULL;
}

static struct opa_error *open_module(struct debug_info *info, const struct elf_file *file)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = find_nothing,
		.section_address = dwfl_offline_section_address,
	};
	info->relocator = dwfl_begin(&callbacks);
	if (!info->relocator)
		return error_no_memory();
	AUTO_CLOSE int fd = -1;
	if (file->memory)
		TRY(memory_file_create(bytes_at(file->memory, (size_t)file->status.st_size), &fd));
	else if ((fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return error_system("cannot read a module");
	Dwfl_Module *module = dwfl_report_offline(info->relocator, "module", "module", fd);
	if (!module)
		return NULL;
	take_fd(&fd);
	dwfl_report_end(info->relocator, NULL, NULL);
	Dwarf_Addr bias;
	info->dwarf = dwfl_module_getdwarf(module, &bias);
	return NULL;
}

/** libdwfl places a module's sections in its own way, so each has its own shift. */
static struct opa_error *list_sections(struct debug_info *info, const struct elf_file *file,
				       uint64_t shift)
{
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);) {
		GElf_Shdr placed;
		if (!(section.header.sh_flags & SHF_EXECINSTR) ||
		    !gelf_getshdr(elf_getscn(dwarf_getelf(info->dwarf), elf_ndxscn(section.handle)),
				  &placed))
			continue;
		struct range range = { section.header.sh_addr - shift, placed.sh_size, 0,
				       (uint32_t)info->shifts.count };
		TRY(vector_push(&info->sections, range));
		TRY(vector_push(&info->shifts, placed.sh_addr - range.start));
		range.start = placed.sh_addr;
		TRY(vector_push(&info->code, range));
	}
	TRY(ranges_flatten(&info->sections));
	return ranges_flatten(&info->code);
}

static struct opa_error *add_unit_range(struct debug_info *info, Dwarf_Die *unit, uint64_t start,
					uint64_t size)
{
	if (!ranges_find(&info->code, 0, start))
		return NULL;
	if (!info->units.count || info->units.items[info->units.count - 1].addr != unit->addr)
		TRY(vector_push(&info->units, *unit));
	return vector_push(&info->unit_ranges,
			   (struct range){ start, size, 0, (uint32_t)info->units.count });
}

/** DWARF 2 cannot say that a unit lies in several sections, except in .debug_aranges. */
static struct opa_error *list_aranges(struct debug_info *info)
{
	Dwarf_Aranges *aranges;
	size_t count;
	if (dwarf_getaranges(info->dwarf, &aranges, &count) != 0)
		return NULL;
	AUTO_FREE range_vector stated = { 0 };
	TRY(vector_append(&stated, info->unit_ranges.items, info->unit_ranges.count));
	TRY(ranges_flatten(&stated));
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off offset;
		Dwarf_Die unit;
		if (!dwarf_getarangeinfo(dwarf_onearange(aranges, i), &start, &size, &offset) &&
		    !ranges_find(&stated, 0, start) && dwarf_offdie(info->dwarf, offset, &unit))
			TRY(add_unit_range(info, &unit, start, size));
	}
	return NULL;
}

/** A unit of OProfile's .jo files holds only lines, so they are all that says where it lies. */
static struct opa_error *add_range_of_lines(struct debug_info *info, Dwarf_Die *unit)
{
	Dwarf_Lines *rows;
	size_t count;
	Dwarf_Addr start, end;
	if (dwarf_getsrclines(unit, &rows, &count) != 0 || !count ||
	    dwarf_lineaddr(dwarf_onesrcline(rows, 0), &start) ||
	    dwarf_lineaddr(dwarf_onesrcline(rows, count - 1), &end))
		return NULL;
	return add_unit_range(info, unit, start, end - start);
}

/** Goes by the units' own ranges, since clang writes no .debug_aranges. */
static struct opa_error *list_units(struct debug_info *info)
{
	Dwarf_Die unit;
	Dwarf_Half version;
	bool any_old = false;
	for (Dwarf_CU *at = NULL;
	     !dwarf_get_units(info->dwarf, at, &at, &version, NULL, &unit, NULL);) {
		any_old |= version < 3;
		Dwarf_Addr base, start, end;
		for (ptrdiff_t next = 0;
		     unit.addr && (next = dwarf_ranges(&unit, next, &base, &start, &end)) > 0;)
			if (end > start)
				TRY(add_unit_range(info, &unit, start, end - start));
		if (version < 3 && unit.addr && !dwarf_hasattr(&unit, DW_AT_name))
			TRY(add_range_of_lines(info, &unit));
	}
	if (any_old)
		TRY(list_aranges(info));
	return ranges_flatten(&info->unit_ranges);
}

struct opa_error *debug_info_create(const struct image_files *files, const char *name,
				    struct notices *notices, struct debug_info **ret)
{
	*ret = NULL;
	const struct located_file *file = image_files_dwarf(files);
	if (!file)
		return NULL;
	name = file->path ?: name;
	// libdw would take any file at the supplement's path, and with it other functions' names.
	if (files->lacks_supplement)
		return notices_warn(
			notices,
			"%s gives no lines: the file that dwz moved part of it to was not found",
			name);

	AUTO_ERROR struct opa_error *excess = elf_check_inflation(file->elf);
	if (!excess && files->supplement.elf)
		excess = elf_check_inflation(files->supplement.elf);
	if (!excess && files->package.elf)
		excess = elf_check_inflation(files->package.elf);
	if (excess)
		return notices_warn(notices, "%s gives no lines: %s", name, excess->message);

	AUTO(debug_info_guard) struct debug_info *info = NULL;
	TRY(ALLOCATE(info, 1));
	*info = (struct debug_info){ .files = files, .name = name, .notices = notices };
	if (file->elf->placed_at.count)
		TRY(open_module(info, file->elf));
	else
		TRY(open_linked(info, file->elf, &info->dwarf));
	if (info->dwarf && files->supplement.elf)
		TRY(open_linked(info, files->supplement.elf, &info->supplement));
	if (!info->dwarf || (files->supplement.elf && !info->supplement))
		return notices_warn(notices, "%s gives no lines: %s", name,
				    info->relocator ? dwfl_errmsg(-1) : dwarf_errmsg(-1));
	if (info->supplement)
		dwarf_setalt(info->dwarf, info->supplement);

	if (files->package.elf && !info->relocator) {
		TRY(unpack_zstd_sections(files->package.elf, &info->inflated));
		info->package = (struct package){ files->package.elf, file->elf };
	}

	TRY(list_sections(info, file->elf, file == &files->debug ? files->debug_shift : 0));
	TRY(list_units(info));
	*ret = TAKE(info);
	return NULL;
}

/** Finds what must be added to one of the image's addresses to get the DWARF's. */
static bool find_bias(const struct debug_info *info, uint64_t address, uint64_t *ret)
{
	const struct opa_load *load = load_holding_offset(&info->files->loads, address);
	if (!load)
		return false;
	*ret = load->address - load->offset;
	const struct range *section = ranges_find(&info->sections, 0, address + *ret);
	if (section)
		*ret += info->shifts.items[section->value];
	return section;
}

static int compare_requests(const void *left, const void *right, void *unused)
{
	const struct line_request *a = left, *b = right;
	return COMPARE(a->unit, b->unit) ?: COMPARE(a->start, b->start) ?: COMPARE(b->size, a->size);
}

/** Goes on from @p *done, the end of the last row that was added. */
static struct opa_error *add_rows(struct unit *unit, opa_index image,
				  const struct line_request *request, uint64_t bias, uint64_t *done)
{
	const struct opa_symbol symbol = opa_symbols(unit->profile)[request->symbol];
	for (*done = MAX(*done, request->start); *done - request->start < request->size;) {
		struct opa_line line;
		TRY(unit_find(unit, *done + bias, symbol.name, &line));
		uint64_t start = *done - MIN(*done, *done + bias - line.start);
		uint64_t end = line.start + line.size - bias;
		if (request->symbol) {
			start = MAX(start, symbol.start);
			end = start + MIN(end - start, symbol.size - (start - symbol.start));
		}
		if (end <= *done)
			break;
		line = (struct opa_line){ start, end - start, image, line.frame };
		if (line.frame) {
			TRY(opa_add_line(unit->profile, &line, NULL));
			TRY(unit_add_discriminators(unit, &line, bias));
		}
		*done = end;
	}
	return NULL;
}

struct opa_error *debug_info_add_lines(struct debug_info *info, struct opa_profile *profile,
				       opa_index image, line_request_vector *requests)
{
	uint64_t bias, done = 0;
	for (size_t i = 0; i < requests->count; i++) {
		struct line_request *request = &requests->items[i];
		const struct range *range =
			find_bias(info, request->start, &bias)
				? ranges_find(&info->unit_ranges, 0, request->start + bias)
				: NULL;
		request->unit = range ? range->value : 0;
		// Sizes in an archive are not to be trusted with the length of a loop.
		const struct range *code =
			range ? ranges_find(&info->code, 0, request->start + bias) : NULL;
		request->size =
			code ? MIN(request->size, code->start + code->size - request->start - bias)
			     : 0;
	}
	vector_sort(requests, compare_requests, NULL);

	AUTO(unit_deinit) struct unit unit = { 0 };
	for (size_t i = 0; i < requests->count; i++) {
		const struct line_request *request = &requests->items[i];
		if (!request->unit || !find_bias(info, request->start, &bias))
			continue;
		if (!i || request->unit != request[-1].unit) {
			TRY(unit_read(&unit, &info->units.items[request->unit - 1], &info->code,
				      info->package, profile));
			done = 0;
			if (unit.lacks_functions)
				TRY(notices_warn(
					info->notices,
					"%s has lines but lacks inlined frames: the .dwo files of its build are neither beside it nor where it was built, and no .dwp file has them",
					info->name));
		}
		TRY(add_rows(&unit, image, request, bias, &done));
	}
	return NULL;
}
