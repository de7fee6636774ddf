#include "symbols/elf/go_table.h"

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_STACK_POINTER = 2,
	/** Places among a function's optional lists, and among its optional data. */
	INLINED_CALLS_LIST = 2,
	INLINING_TREE_DATA = 3,
	/** Places among the words of the runtime's description of a module. */
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_DATA_IN_18 = 38,
	MODULE_DATA_IN_20 = 40,
};

static struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
	cursor_skip(&cursor, offset);
	return cursor;
}

static struct opa_bytes string_at(struct cursor strings, uint64_t offset)
{
	cursor_skip(&strings, offset);
	return cursor_until(&strings, '\0');
}

static bool holds_data(const struct elf_section *section)
{
	return section->header.sh_type == SHT_PROGBITS &&
	       (section->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
}

static struct cursor data_at(const struct elf_file *file, uint64_t address)
{
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);)
		if (holds_data(&section) &&
		    address - section.header.sh_addr < section.header.sh_size)
			return elf_section_at(file, &section, address);
	return (struct cursor){ .overrun = true };
}

/**
 * Finds a relocation that puts *value at *address, where one of the two is 0 and is then set. lld
 * leaves the pointers of a position-independent file to these alone.
 */
static void complete_relocation(const struct elf_file *file, uint64_t *address, uint64_t *value)
{
	struct elf_section section;
	if (!elf_find_section(file, ".rela.dyn", &section))
		return;
	Elf_Data *data = elf_getdata(section.handle, NULL);
	GElf_Rela entry;
	for (int i = 0; !(*address && *value) && gelf_getrela(data, i, &entry); i++) {
		if (GELF_R_SYM(entry.r_info) ||
		    (entry.r_offset != *address && (uint64_t)entry.r_addend != *value))
			continue;
		*address = entry.r_offset;
		*value = (uint64_t)entry.r_addend;
	}
}

static uint64_t module_word(const struct go_table *table, uint64_t module, unsigned place)
{
	uint64_t address = module + (uint64_t)place * table->word_bits / 8;
	struct cursor data = data_at(table->file, address);
	uint64_t value = cursor_word(&data, table->word_bits);
	complete_relocation(table->file, &address, &value);
	return value;
}

/** The module's description starts with the addresses of the table and of its names. */
static uint64_t find_module(const struct go_table *table, uint64_t header, uint64_t names)
{
	uint64_t module = 0;
	complete_relocation(table->file, &module, &header);
	if (module && module_word(table, module, MODULE_NAMES) == names)
		return module;
	for (struct elf_section section = { 0 }; elf_next_section(table->file, &section);) {
		if (!holds_data(&section) || !(section.header.sh_flags & SHF_WRITE))
			continue;
		module = section.header.sh_addr;
		for (struct cursor data = elf_section_at(table->file, &section, module); data.left;
		     module += table->word_bits / 8)
			if (cursor_word(&data, table->word_bits) == header &&
			    module_word(table, module, MODULE_NAMES) == names)
				return module;
	}
	return 0;
}

static unsigned version_of(uint32_t magic)
{
	return magic == 0xfffffffa ? 16 : magic == 0xfffffff0 ? 18 : magic == 0xfffffff1 ? 20 : 0;
}

/** Returns false if no table starts at @p start, which lies at @p address. */
static bool read_header(const struct elf_file *file, struct cursor start, uint64_t address,
			struct go_table *ret)
{
	struct cursor header = start;
	unsigned version = version_of(cursor_u32(&header)), bits = elf_file_word_bits(file);
	if (!version || cursor_u16(&header))
		return false;
	*ret = (struct go_table){ file, version, bits, .instruction_size = cursor_u8(&header) };
	if (cursor_u8(&header) != bits / 8 || !ret->instruction_size)
		return false;
	ret->function_count = (uint32_t)cursor_word(&header, bits);
	cursor_array(&header, version >= 18 ? 2 : 1, bits / 8);
	uint64_t names = cursor_word(&header, bits);
	ret->names = cursor_from(start, names);
	ret->unit_files = cursor_from(start, cursor_word(&header, bits));
	ret->file_names = cursor_from(start, cursor_word(&header, bits));
	ret->values = cursor_from(start, cursor_word(&header, bits));
	ret->functions = cursor_from(start, cursor_word(&header, bits));
	if (!ret->function_count || ret->function_count > ret->functions.left / 8)
		return false;

	// This also tells the program's own table from that of another which it has embedded.
	uint64_t module = find_module(ret, address, address + names);
	if (module && version >= 18) {
		ret->text_address = module_word(ret, module, MODULE_TEXT);
		ret->data_address = module_word(
			ret, module, version == 18 ? MODULE_DATA_IN_18 : MODULE_DATA_IN_20);
	}
	return module;
}

struct go_table go_table_of(const struct elf_file *file)
{
	struct go_table table, none = { 0 };
	struct elf_section section;
	if (elf_find_section(file, ".gopclntab", &section) ||
	    elf_find_section(file, ".data.rel.ro.gopclntab", &section)) {
		uint64_t address = section.header.sh_addr;
		return read_header(file, elf_section_at(file, &section, address), address, &table)
			       ? table
			       : none;
	}
	// A C linker merges that section into another.
	if (!elf_has_section(file, ".go.buildinfo") && !file->with_sections)
		return none;
	for (section = (struct elf_section){ 0 }; elf_next_section(file, &section);) {
		if (!holds_data(&section))
			continue;
		uint64_t address = section.header.sh_addr;
		for (struct cursor data = elf_section_at(file, &section, address); data.left;
		     cursor_u32(&data), address += sizeof(uint32_t))
			if (read_header(file, data, address, &table))
				return table;
	}
	return none;
}

/** An address or an offset in the list of functions, or in a function's record. */
static uint64_t read_field(const struct go_table *table, struct cursor *cursor)
{
	return cursor_word(cursor, table->version >= 18 ? 32 : table->word_bits);
}

/** Each row has a function's address and its record's offset. A last one has only the end. */
static struct cursor row_numbered(const struct go_table *table, uint32_t number)
{
	struct cursor row = table->functions;
	cursor_array(&row, number, table->version >= 18 ? 8 : table->word_bits / 4);
	return row;
}

static void read_optional_parts(const struct go_table *table, struct cursor record,
				uint32_t list_count, uint32_t data_count, struct go_function *ret)
{
	struct cursor lists = cursor_over(cursor_array(&record, list_count, 4), record.big_endian);
	cursor_array(&lists, INLINED_CALLS_LIST, 4);
	ret->inlined_calls = cursor_u32(&lists);
	if (data_count <= INLINING_TREE_DATA)
		return;
	if (table->version < 18 && (table->functions.left - record.left) % (table->word_bits / 8))
		cursor_u32(&record);
	uint64_t tree = 0;
	for (unsigned i = 0; i <= INLINING_TREE_DATA; i++)
		tree = read_field(table, &record);
	ret->inlining_tree = tree == UINT32_MAX ? 0 : table->data_address + tree;
}

bool go_function_numbered(const struct go_table *table, uint32_t number, struct go_function *ret)
{
	if (number >= table->function_count)
		return false;
	struct cursor row = row_numbered(table, number);
	*ret = (struct go_function){ .number = number };
	ret->start = table->text_address + read_field(table, &row);
	struct cursor record = cursor_from(table->functions, read_field(table, &row));
	ret->end = table->text_address + read_field(table, &row);

	read_field(table, &record);
	ret->name = string_at(table->names, cursor_u32(&record));
	cursor_skip(&record, 8);
	ret->frame_sizes = cursor_u32(&record);
	ret->files = cursor_u32(&record);
	ret->lines = cursor_u32(&record);
	uint32_t list_count = cursor_u32(&record);
	ret->first_file = cursor_u32(&record);
	ret->start_line = table->version >= 20 ? cursor_u32(&record) : 0;
	cursor_u8(&record);
	uint8_t flags = cursor_u8(&record);
	ret->is_root = flags & FLAG_TOP_FRAME;
	ret->moves_stack_pointer = flags & FLAG_WRITES_STACK_POINTER;
	cursor_u8(&record);
	uint8_t data_count = cursor_u8(&record);
	read_optional_parts(table, record, list_count, data_count, ret);
	return !row.overrun && !record.overrun && ret->start < ret->end;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *ret)
{
	uint32_t low = 0, high = table->function_count;
	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;
		struct cursor row = row_numbered(table, middle);
		if (table->text_address + read_field(table, &row) <= address)
			low = middle;
		else
			high = middle;
	}
	return go_function_numbered(table, low, ret) && address >= ret->start && address < ret->end;
}

struct go_value go_value_at(const struct go_table *table, const struct go_function *function,
			    uint32_t list, uint64_t address)
{
	// Each item is a change of the value, with its sign in the lowest bit, and then a distance.
	struct cursor items = cursor_from(table->values, list);
	uint32_t value = UINT32_MAX;
	uint64_t start = function->start;
	for (bool is_first = true; list && items.left; is_first = false) {
		uint32_t change = (uint32_t)cursor_uleb(&items);
		if (!change && !is_first)
			break;
		value += (change >> 1) ^ -(change & 1);
		uint64_t end = start + cursor_uleb(&items) * table->instruction_size;
		if (address < end)
			return (struct go_value){ (int32_t)value, start, end };
		start = end;
	}
	return (struct go_value){ -1, start, function->end };
}

struct opa_bytes go_file_name(const struct go_table *table, const struct go_function *function,
			      int32_t file)
{
	struct cursor offsets = table->unit_files;
	cursor_array(&offsets, (uint64_t)function->first_file + (uint32_t)file, 4);
	uint32_t offset = cursor_u32(&offsets);
	return offsets.overrun ? bytes_of(NULL) : string_at(table->file_names, offset);
}

bool go_inlined_call(const struct go_table *table, const struct go_function *function,
		     int32_t number, struct go_inlined_call *ret)
{
	if (number < 0 || !function->inlining_tree)
		return false;
	bool is_short = table->version >= 20;
	struct cursor call = data_at(table->file, function->inlining_tree);
	cursor_array(&call, (uint32_t)number, is_short ? 16 : 20);
	cursor_skip(&call, is_short ? 4 : 12);
	ret->name = string_at(table->names, cursor_u32(&call));
	ret->call_address = function->start + cursor_u32(&call);
	ret->start_line = is_short ? cursor_u32(&call) : 0;
	return !call.overrun && ret->name.size && ret->call_address < function->end;
}
