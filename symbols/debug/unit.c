#include "symbols/debug/unit.h"

#include <dwarf.h>
#include <sys/param.h>

enum {
	MAX_ORIGINS = 16,
};

/** Of an inlined call. elfutils has no name for it. */
#define AT_GNU_DISCRIMINATOR 0x2136

/** A function, or one inlined copy of one. Scope 0 stands for none. */
struct scope {
	Dwarf_Die die;
	uint32_t parent;    ///< What it was inlined into.
	opa_index function; ///< This and the call are 0 until the scope is first met.
	opa_index call;
	uint32_t depth; ///< How many parents it has.
};

struct source_line {
	const char *file;
	uint32_t number;
};

void unit_deinit(struct unit *unit)
{
	packaged_unit_deinit(&unit->packaged);
	free(unit->scopes.items);
	free(unit->scope_ranges.items);
	free(unit->lines.items);
	free(unit->line_ranges.items);
	free(unit->discriminators.items);
}

static struct opa_error *add_line(struct unit *unit, struct source_line line, uint64_t start,
				  uint64_t end)
{
	if (unit->lines.count) {
		struct range *last = &unit->line_ranges.items[unit->line_ranges.count - 1];
		const struct source_line *known = &unit->lines.items[last->value];
		if (last->start + last->size == start && known->file == line.file &&
		    known->number == line.number) {
			last->size = end - last->start;
			return NULL;
		}
	}
	TRY(vector_push(&unit->line_ranges,
			(struct range){ start, end - start, 0, (uint32_t)unit->lines.count }));
	return vector_push(&unit->lines, line);
}

/** libdw sorts the rows by address. Of several for one address, the last is the instruction's. */
static struct opa_error *read_lines(struct unit *unit)
{
	Dwarf_Lines *rows;
	size_t count;
	if (dwarf_getsrclines(&unit->die, &rows, &count) != 0)
		return NULL;
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		Dwarf_Addr start, end;
		bool is_end;
		int number;
		if (dwarf_lineaddr(row, &start) ||
		    dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &end) ||
		    dwarf_lineendsequence(row, &is_end) || dwarf_lineno(row, &number) || is_end ||
		    end <= start || start < unit->discarded_until)
			continue;
		TRY(add_line(
			unit,
			(struct source_line){ dwarf_linesrc(row, NULL, NULL), (uint32_t)number },
			start, end));
		unsigned value;
		if (unit->keeps_discriminators && !dwarf_linediscriminator(row, &value) && value)
			TRY(vector_push(&unit->discriminators,
					(struct range){ start, end - start, 0, value }));
	}
	return NULL;
}

/** Gives the new scope, or 0 if @p die has no code. */
static struct opa_error *add_scope(struct unit *unit, Dwarf_Die *die, uint32_t parent,
				   uint32_t *ret)
{
	*ret = 0;
	Dwarf_Addr base, start, end;
	bool may_lack_base = unit->packaged.base && dwarf_hasattr(die, DW_AT_ranges);
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		if (end <= start)
			continue;
		if (may_lack_base && !base) {
			start += unit->packaged.base;
			end += unit->packaged.base;
		}
		if (!ranges_find(unit->code, 0, start)) {
			if (!start)
				unit->discarded_until = MAX(unit->discarded_until, end);
			continue;
		}
		*ret = (uint32_t)unit->scopes.count;
		// Inner scopes come later, and it is the lowest value that wins a tie.
		TRY(vector_push(&unit->scope_ranges,
				(struct range){ start, end - start, 0, UINT32_MAX - *ret }));
	}
	struct scope scope = { .die = *die, .parent = parent };
	scope.depth = parent ? unit->scopes.items[parent].depth + 1 : 0;
	return *ret ? vector_push(&unit->scopes, scope) : NULL;
}

static bool may_hold_code(Dwarf_Die *die, int tag)
{
	return tag != DW_TAG_enumeration_type && tag != DW_TAG_subroutine_type &&
	       tag != DW_TAG_array_type && tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site &&
	       (tag != DW_TAG_subprogram || !dwarf_hasattr(die, DW_AT_declaration));
}

static struct opa_error *read_scopes(struct unit *unit, Dwarf_Die *root)
{
	AUTO_FREE VECTOR(struct scope) path = { 0 };
	struct scope next = { 0 };
	bool more = dwarf_child(root, &next.die) == 0;
	while (more || path.count) {
		if (more) {
			int tag = dwarf_tag(&next.die);
			struct scope child = { .parent = next.parent };
			if (tag == DW_TAG_subprogram)
				TRY(add_scope(unit, &next.die, 0, &child.parent));
			else if (tag == DW_TAG_inlined_subroutine && next.parent)
				TRY(add_scope(unit, &next.die, next.parent, &child.parent));
			if (path.count < OPA_MAX_DEPTH - 1 && may_hold_code(&next.die, tag) &&
			    dwarf_child(&next.die, &child.die) == 0) {
				TRY(vector_push(&path, next));
				next = child;
				continue;
			}
		} else {
			next = path.items[--path.count];
		}
		more = dwarf_siblingof(&next.die, &next.die) == 0;
	}
	return NULL;
}

/** GCC has no use for its own discriminators, and they do not mean what LLVM's do. */
static bool is_by_gcc(Dwarf_Die *root)
{
	Dwarf_Attribute attribute;
	return bytes_start_with(
		bytes_of(dwarf_formstring(dwarf_attr(root, DW_AT_producer, &attribute))), "GNU ");
}

struct opa_error *unit_read(struct unit *unit, Dwarf_Die *die, const range_vector *code,
			    struct package package, struct opa_profile *profile)
{
	unit_deinit(unit);
	*unit = (struct unit){ .profile = profile, .code = code, .die = *die };
	TRY(vector_resize(&unit->scopes, 1));
	TRY(vector_push(&unit->scope_ranges, (struct range){ 0, UINT64_MAX, 0, UINT32_MAX }));

	// With -gsplit-dwarf, the functions are in a file of their own.
	uint8_t type;
	Dwarf_Die split;
	bool is_split = dwarf_cu_info(die->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
			type == DW_UT_skeleton;
	if (is_split && !split.addr) {
		TRY(package_open_unit(package, die, &unit->packaged));
		split = unit->packaged.die;
	}
	unit->lacks_functions = is_split && !split.addr;
	Dwarf_Die *root = is_split && split.addr ? &split : die;
	unit->keeps_discriminators = !is_by_gcc(root);
	TRY(read_scopes(unit, root));
	TRY(ranges_flatten(&unit->scope_ranges));
	TRY(read_lines(unit));
	return ranges_flatten(&unit->discriminators);
}

/** As dwarf_attr_integrate(), which follows DWARF 5's references to a supplement wrongly. */
static Dwarf_Attribute *find_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *ret)
{
	Dwarf_Die origin = *die;
	for (unsigned steps = 0; steps < MAX_ORIGINS; steps++) {
		if (dwarf_attr(&origin, name, ret))
			return ret;
		if (!dwarf_attr(&origin, DW_AT_abstract_origin, ret) &&
		    !dwarf_attr(&origin, DW_AT_specification, ret))
			return dwarf_attr_integrate(&origin, name, ret);
		if (ret->form == DW_FORM_ref_sup4)
			ret->form = DW_FORM_GNU_ref_alt;
		if (!dwarf_formref_die(ret, &origin))
			break;
	}
	return NULL;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(find_attribute(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(find_attribute(die, name, &attribute), &value) ? 0 : (uint32_t)value;
}

/** libdw has put the folder before the name, but not the compiler's before a relative folder. */
static struct opa_error *add_path(struct unit *unit, Dwarf_Die *owner, const char *path,
				  opa_text *ret)
{
	const char *folder = path && *path != '/' ? string_of(owner, DW_AT_comp_dir) : NULL;
	size_t size = folder ? strlen(folder) : 0;
	if (!size || (strncmp(path, folder, size) == 0 && path[size] == '/'))
		return profile_add_string(unit->profile, path, ret);
	AUTO(arena_deinit) struct arena scratch = { 0 };
	struct opa_bytes whole;
	TRY(arena_format(&scratch, &whole, "%s%s%s", folder, folder[size - 1] == '/' ? "" : "/",
			 path));
	return opa_text_add(unit->profile, whole, ret);
}

/** The number counts in the unit that holds the attribute: after LTO or dwz, another one. */
static struct opa_error *add_file_of(struct unit *unit, Dwarf_Die *die, unsigned name,
				     opa_text *ret)
{
	*ret = 0;
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Die owner;
	Dwarf_Half version;
	Dwarf_Files *files;
	if (dwarf_formudata(find_attribute(die, name, &attribute), &number) ||
	    !dwarf_cu_die(attribute.cu, &owner, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!number && version < 5))
		return NULL;
	if (unit->packaged.dwarf)
		owner = unit->die;
	if (dwarf_getsrcfiles(&owner, &files, NULL))
		return NULL;
	return add_path(unit, &owner, dwarf_filesrc(files, (size_t)number, NULL, NULL), ret);
}

static struct opa_error *add_function(struct unit *unit, Dwarf_Die *die, opa_index *ret)
{
	struct opa_bytes name = bytes_of(string_of(die, DW_AT_name));
	struct opa_bytes linkage = bytes_of(string_of(die, DW_AT_linkage_name)
						    ?: string_of(die, DW_AT_MIPS_linkage_name));
	// Only the mangled name has the class and the parameters.
	if (bytes_start_with(linkage, "_Z") || bytes_start_with(linkage, "_R"))
		name.size = 0;
	if (bytes_equal(name, linkage))
		linkage.size = 0;
	name.size = MIN(name.size, OPA_MAX_TEXT_SIZE);
	linkage.size = MIN(linkage.size, OPA_MAX_TEXT_SIZE);

	struct opa_function function = { .start_line = number_of(die, DW_AT_decl_line) };
	TRY(opa_text_add(unit->profile, name, &function.name));
	TRY(opa_text_add(unit->profile, linkage, &function.linkage_name));
	TRY(add_file_of(unit, die, DW_AT_decl_file, &function.file));
	return opa_add_function(unit->profile, &function, ret);
}

static struct opa_error *add_frame(struct unit *unit, const struct scope *scope, opa_text file,
				   uint32_t line, opa_index *ret)
{
	struct opa_frame frame = {
		.parent = scope->call,
		.function = scope->function,
		.file = file == opa_functions(unit->profile)[scope->function].file ? 0 : file,
		.line = line,
	};
	return opa_add_frame(unit->profile, &frame, ret);
}

/** Adds the functions of a scope and of those around it, and the frames of their calls. */
static struct opa_error *add_chain(struct unit *unit, uint32_t innermost)
{
	struct scope *scopes = unit->scopes.items;
	AUTO_FREE u32_vector pending = { 0 };
	for (uint32_t i = innermost; i && !scopes[i].function; i = scopes[i].parent)
		TRY(vector_push(&pending, i));
	while (pending.count) {
		struct scope *scope = &scopes[pending.items[--pending.count]];
		TRY(add_function(unit, &scope->die, &scope->function));
		if (!scope->parent)
			continue;
		opa_text file;
		TRY(add_file_of(unit, &scope->die, DW_AT_call_file, &file));
		TRY(add_frame(unit, &scopes[scope->parent], file,
			      number_of(&scope->die, DW_AT_call_line), &scope->call));
	}
	return NULL;
}

struct opa_error *unit_find(struct unit *unit, uint64_t address, opa_text symbol,
			    struct opa_line *ret)
{
	*ret = (struct opa_line){ .start = address, .size = 1 };
	const struct range *in_scope = ranges_find(&unit->scope_ranges, 0, address);
	const struct range *on_line = ranges_find(&unit->line_ranges, 0, address);
	uint32_t innermost = in_scope ? UINT32_MAX - in_scope->value : 0;
	if (!in_scope || (!innermost && !on_line))
		return NULL;

	struct source_line line = { 0 };
	if (on_line) {
		line = unit->lines.items[on_line->value];
		ret->start = MAX(in_scope->start, on_line->start);
		ret->size = MIN(in_scope->start + in_scope->size, on_line->start + on_line->size) -
			    ret->start;
	}
	opa_text file;
	TRY(add_path(unit, &unit->die, line.file, &file));
	TRY(add_chain(unit, innermost));
	struct scope scope = unit->scopes.items[innermost];
	if (!innermost)
		TRY(opa_add_function(unit->profile,
				     &(struct opa_function){ .name = symbol, .file = file },
				     &scope.function));
	return add_frame(unit, &scope, file, line.number, &ret->frame);
}

struct opa_error *unit_add_discriminators(struct unit *unit, const struct opa_line *line,
					  uint64_t bias)
{
	uint64_t start = line->start + bias, end = start + line->size;
	const struct range *in_scope = ranges_find(&unit->scope_ranges, 0, start);
	if (!unit->keeps_discriminators || !in_scope)
		return NULL;
	struct scope *scope = &unit->scopes.items[UINT32_MAX - in_scope->value];
	for (const struct range *range;
	     (range = ranges_first_from(&unit->discriminators, 0, start)) && range->start < end &&
	     start < end;) {
		uint64_t from = MAX(start, range->start);
		start = MIN(end, range->start + range->size);
		struct opa_discriminator row = { from - bias, start - from, line->image,
						 scope->depth, range->value };
		TRY(opa_add_discriminator(unit->profile, &row, NULL));
	}
	for (; scope->parent; scope = &unit->scopes.items[scope->parent]) {
		struct opa_discriminator row = { line->start, line->size, line->image,
						 scope->depth - 1,
						 number_of(&scope->die, AT_GNU_DISCRIMINATOR) };
		if (row.value)
			TRY(opa_add_discriminator(unit->profile, &row, NULL));
	}
	return NULL;
}
