#include "symbols/elf/elf_symbols.h"

#include "symbols/elf/go_table.h"

#include <ctype.h>

enum {
	/** Only programs that were linked with an earlier release call such a symbol. */
	HIDDEN_VERSION = 0x8000,
};

/** A symbol table being read. */
struct reading {
	const struct elf_file *file;
	struct symbol_table *table;
	enum opa_symbol_source source;
	uint64_t shift;			///< From the binary's addresses to the file's.
	range_vector code;		///< The executable sections.
	const struct elf_file *binary;	///< Has the descriptors, which a debug file lacks.
	struct elf_section descriptors; ///< ppc64 ELFv1's .opd, if its handle is set.
	GElf_Shdr indirect_stubs; ///< Of .iplt, where lld puts the names of indirect functions.
	bool linker_folds;
	struct symbol_table resolvers; ///< Of indirect functions.
};

static void reading_deinit(struct reading *reading)
{
	free(reading->code.items);
	symbol_table_deinit(&reading->resolvers);
}

/** Assembler labels, and the markers ($a, $t, $d, $x and so on) between code and data. */
static bool is_marker(const struct elf_file *file, const char *name)
{
	unsigned machine = file->header.e_machine;
	if (name[0] == '$' && name[1] && strchr("atdx", name[1]))
		return machine == EM_RISCV || ((machine == EM_ARM || machine == EM_AARCH64) &&
					       (!name[2] || name[2] == '.'));
	return !name[0] || strncmp(name, ".L", 2) == 0;
}

static uint64_t entry_value(const struct elf_file *file, const GElf_Sym *entry)
{
	return entry->st_value +
	       (file->header.e_type == ET_REL ? elf_section_address(file, entry->st_shndx) : 0);
}

static uint64_t entry_address(const struct reading *reading, const GElf_Sym *entry)
{
	uint64_t value = entry_value(reading->file, entry);
	if (GELF_ST_TYPE(entry->st_info) == STT_NOTYPE)
		return value;
	if (reading->file->header.e_machine == EM_ARM)
		return value & ~UINT64_C(1);
	const GElf_Shdr *descriptors = &reading->descriptors.header;
	if (reading->descriptors.handle &&
	    value - reading->shift - descriptors->sh_addr < descriptors->sh_size) {
		struct cursor descriptor = elf_section_at(reading->binary, &reading->descriptors,
							  value - reading->shift);
		return cursor_u64(&descriptor) + reading->shift;
	}
	return value;
}

/** GNU ld never merges identical functions. The others sign their work. */
static bool linker_folds(const struct elf_file *file)
{
	struct elf_section section;
	struct cursor comments = { 0 };
	if (elf_find_section(file, ".comment", &section))
		comments = elf_section_at(file, &section, section.header.sh_addr);
	while (comments.left) {
		struct opa_bytes comment = cursor_until(&comments, '\0');
		if (bytes_start_with(comment, "Linker: ") || bytes_start_with(comment, "mold "))
			return true;
	}
	return elf_has_section(file, ".note.gnu.gold-version");
}

/**
 * The table does not say why two names share an address. A library's aliases are weak, reserved or
 * old, and it takes a linker to fold C functions that other files may call.
 */
static bool may_be_folded(const struct reading *reading, struct opa_bytes name, unsigned flags)
{
	if (bytes_start_with(name, "_Z") || bytes_start_with(name, "_R"))
		return true;
	bool is_reserved = bytes_start_with(name, "_") && !islower((unsigned char)name.data[1]);
	return !is_reserved && !(flags & (RANK_WEAK | RANK_OLD_VERSION)) &&
	       (reading->linker_folds || flags & RANK_LOCAL);
}

/** Without the version that every caller gets, or Go's note that it is written in assembly. */
static struct opa_bytes written_name(const char *stored)
{
	struct opa_bytes name = bytes_of(stored);
	const char *version = strstr(stored, "@@");
	if (version)
		name.size = (size_t)(version - stored);
	else if (bytes_end_with(name, ".abi0"))
		name.size -= strlen(".abi0");
	return name;
}

static struct opa_error *add_named(struct reading *reading, struct symbol symbol,
				   const GElf_Sym *entry, const char *stored, bool is_old_version)
{
	AUTO(arena_deinit) struct arena scratch = { 0 };
	struct opa_bytes name = plt_symbol_target(reading->file, stored);
	if (!name.size && GELF_ST_TYPE(entry->st_info) == STT_FUNC &&
	    entry->st_value - reading->indirect_stubs.sh_addr < reading->indirect_stubs.sh_size)
		name = bytes_of(stored);
	if (name.size) {
		TRY(arena_format(&scratch, &name, "%.*s@plt", BYTES_FORMAT(name)));
		symbol.source = OPA_SOURCE_STUB;
		symbol.rank = RANK_STUB;
		return symbol_table_add(reading->table, symbol, name);
	}
	name = written_name(stored);
	unsigned type = GELF_ST_TYPE(entry->st_info), binding = GELF_ST_BIND(entry->st_info);
	unsigned flags = binding == STB_LOCAL ? RANK_LOCAL : binding == STB_WEAK ? RANK_WEAK : 0;
	if (is_old_version || memchr(name.data, '@', name.size))
		flags |= RANK_OLD_VERSION;
	// lld makes hidden names local, and in a static C library even strtol is hidden.
	bool was_hidden = flags == RANK_LOCAL && GELF_ST_VISIBILITY(entry->st_other) == STV_HIDDEN;
	symbol.rank = symbol_rank(name, was_hidden ? RANK_WEAK : flags);
	symbol.may_be_folded =
		type == STT_FUNC && entry->st_size && may_be_folded(reading, name, flags);
	symbol.is_weak_alias = binding == STB_WEAK && !symbol.may_be_folded;
	if (type == STT_GNU_IFUNC)
		TRY(symbol_table_add(&reading->resolvers, symbol, name));
	return symbol_table_add(reading->table, symbol, name);
}

static struct opa_error *add_entry(struct reading *reading, const GElf_Sym *entry, const char *name,
				   bool is_old_version)
{
	unsigned type = GELF_ST_TYPE(entry->st_info);
	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS ||
	    is_marker(reading->file, name))
		return NULL;
	uint64_t start = entry_address(reading, entry);
	const struct range *section = ranges_find(&reading->code, 0, start);
	// A module's data has no addresses, and so seems to lie among its code.
	if (!section ||
	    (reading->file->header.e_type == ET_REL && section->value != entry->st_shndx))
		return NULL;

	struct symbol symbol = {
		.start = start - reading->shift,
		.size = entry->st_size,
		.source = (uint8_t)reading->source,
		.open_ended = !entry->st_size,
	};
	// The dynamic table leaves functions out, so the gap after a symbol may be anyone's.
	if (symbol.open_ended)
		symbol.size = reading->source == OPA_SOURCE_DYNSYM
				      ? 1
				      : section->start + section->size - start;
	return add_named(reading, symbol, entry, name, is_old_version);
}

/** Steps through the full symbol table, or else the dynamic one. */
struct entries {
	const struct elf_file *file;
	struct elf_section section;
	Elf_Data *data;
	int next;
	GElf_Sym entry;
	const char *name;
	uint64_t name_bytes;
};

static struct entries entries_of(const struct elf_file *file)
{
	struct entries entries = { .file = file };
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);)
		if (section.header.sh_type == SHT_SYMTAB ||
		    (section.header.sh_type == SHT_DYNSYM && !entries.section.handle))
			entries.section = section;
	entries.data = elf_getdata(entries.section.handle, NULL);
	return entries;
}

static bool next_entry(struct entries *entries)
{
	if (!gelf_getsym(entries->data, entries->next++, &entries->entry))
		return false;
	entries->name = elf_string_at(entries->file, entries->section.header.sh_link,
				      entries->entry.st_name)
				?: "";
	// Any number of symbols can share one long name, and each gets a copy.
	entries->name_bytes += strlen(entries->name);
	return entries->name_bytes <=
	       inflation_most(&ELF_INFLATION, (uint64_t)entries->file->status.st_size);
}

static struct opa_error *add_entries(struct reading *reading)
{
	const struct elf_file *file = reading->file;
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);)
		if (section.header.sh_flags & SHF_EXECINSTR)
			TRY(vector_push(
				&reading->code,
				(struct range){ .start = section.header.sh_addr,
						.size = section.header.sh_size,
						.value = (uint32_t)elf_ndxscn(section.handle) }));
	TRY(ranges_flatten(&reading->code));
	// A module's descriptors are only filled in when it is loaded.
	if (file->header.e_machine == EM_PPC64 && file->header.e_type != ET_REL && reading->binary)
		elf_find_section(reading->binary, ".opd", &reading->descriptors);

	struct entries entries = entries_of(file);
	struct cursor versions = { 0 };
	if (entries.section.header.sh_type == SHT_DYNSYM) {
		reading->source = OPA_SOURCE_DYNSYM;
		struct elf_section section;
		if (elf_find_section(file, ".gnu.version", &section))
			versions = elf_section_at(file, &section, section.header.sh_addr);
	}
	reading->linker_folds = linker_folds(file);
	struct elf_section stubs;
	if (elf_find_section(file, ".iplt", &stubs))
		reading->indirect_stubs = stubs.header;
	while (next_entry(&entries))
		TRY(add_entry(reading, &entries.entry, entries.name,
			      cursor_u16(&versions) & HIDDEN_VERSION));
	return symbol_table_finish(&reading->resolvers);
}

static struct opa_error *add_go_functions(const struct elf_file *file, struct symbol_table *table)
{
	struct go_table go = go_table_of(file);
	struct go_function function;
	uint64_t name_bytes = 0;
	for (uint32_t i = 0; i < go.function_count; i++) {
		if (!go_function_numbered(&go, i, &function))
			continue;
		name_bytes += function.name.size;
		if (name_bytes > inflation_most(&ELF_INFLATION, (uint64_t)file->status.st_size))
			break;
		// The table's own end for a function takes in the padding, or C code, after it.
		uint64_t end = go_value_at(&go, &function, function.frame_sizes, UINT64_MAX).start;
		struct symbol symbol = {
			function.start, end - function.start, .source = OPA_SOURCE_SYMTAB,
			.rank = symbol_rank(function.name, RANK_LOCAL | RANK_WEAK)
		};
		if (symbol.size)
			TRY(symbol_table_add(table, symbol, function.name));
	}
	return NULL;
}

struct opa_error *elf_add_symbols(const struct elf_file *file, struct symbol_table *table)
{
	AUTO(reading_deinit)
	struct reading reading = {
		.file = file, .table = table, .source = OPA_SOURCE_SYMTAB, .binary = file
	};
	TRY(add_entries(&reading));
	if (!elf_has_section(file, ".symtab"))
		TRY(add_go_functions(file, table));
	TRY(elf_add_plt_stubs(file, &reading.resolvers, table));
	// Even beside a full table: `strip -x` removes the static functions from it.
	return elf_add_function_bounds(file, table);
}

struct opa_error *elf_add_debug_symbols(const struct elf_file *file, const struct elf_file *binary,
					uint64_t shift, struct symbol_table *table)
{
	AUTO(reading_deinit)
	struct reading reading = {
		.file = file,
		.table = table,
		.source = OPA_SOURCE_DEBUG_FILE,
		.shift = shift,
		.binary = binary,
	};
	return add_entries(&reading);
}

bool elf_find_anchor(const struct elf_file *file, const char *name, uint64_t *ret)
{
	struct elf_section section;
	if (elf_find_section(file, name, &section)) {
		*ret = section.header.sh_addr;
		return true;
	}
	for (struct entries entries = entries_of(file); next_entry(&entries);) {
		if (entries.entry.st_shndx != SHN_UNDEF && strcmp(entries.name, name) == 0) {
			*ret = entry_value(file, &entries.entry);
			return true;
		}
	}
	return false;
}

struct opa_error *elf_add_markers(const struct elf_file *file, uint64_t shift, range_vector *ret)
{
	unsigned machine = file->header.e_machine;
	if (machine != EM_ARM && machine != EM_AARCH64)
		return NULL;
	for (struct entries entries = entries_of(file); next_entry(&entries);) {
		GElf_Shdr section;
		if (!gelf_getshdr(elf_getscn(file->elf, entries.entry.st_shndx), &section) ||
		    !(section.sh_flags & SHF_EXECINSTR))
			continue;
		struct range marker = { .start = entry_value(file, &entries.entry) - shift,
					.size = UINT64_MAX };
		if (entries.name[0] == '$' && is_marker(file, entries.name)) {
			marker.value = (uint8_t)entries.name[1];
		} else if (machine == EM_ARM && GELF_ST_TYPE(entries.entry.st_info) == STT_FUNC) {
			// All that a stripped file has to say.
			marker.value = marker.start & 1 ? 't' : 'a';
			marker.start &= ~UINT64_C(1);
		}
		if (marker.value)
			TRY(vector_push(ret, marker));
	}
	return NULL;
}
