#include "symbols/name/kallsyms.h"

#include "common/cursor.h"
#include "common/input.h"
#include "common/intern.h"
#include "symbols/elf/module_name.h"

#include <fcntl.h>

enum {
	MAX_LINE_SIZE = 64 * 1024,
	START_SIZE = 32 * 1024,
	MAX_MODULES = 1 << 14,
	/** How far an owner's last function may reach, since nothing says where it ends. */
	LAST_FUNCTION_SIZE = 4096,
};

static const char *const bound_names[] = { "_text", "_stext", "_etext", "_edata" };

struct kallsyms {
	uint64_t bounds[ARRAY_SIZE(bound_names)];
	struct string_pool owners;
	VECTOR(struct symbol_table) tables; ///< By owner.
};

struct entry {
	uint64_t address;
	char type;
	struct opa_bytes name;
	struct opa_bytes owner;
};

/** Takes the next sound line. At the end, ret->name is empty. */
static struct opa_error *next_entry(struct input *input, struct entry *ret)
{
	for (;;) {
		struct opa_bytes line;
		TRY(input_line(input, MAX_LINE_SIZE, &line));
		*ret = (struct entry){ 0 };
		if (!line.data)
			return NULL;
		// A copy taken over a serial console has carriage returns.
		line.size -= bytes_end_with(line, "\r");

		struct cursor fields = cursor_over(line, false);
		cursor_skip(&fields, bytes_start_with(line, "\xef\xbb\xbf") ? 3 : 0);
		bool has_address = parse_number(cursor_field(&fields), 16, &ret->address);
		struct opa_bytes type = cursor_field(&fields);
		ret->name = cursor_field(&fields);
		cursor_until(&fields, '[');
		ret->owner = cursor_until(&fields, ']');
		if (has_address && type.size == 1 && ret->name.size) {
			ret->type = type.data[0];
			return NULL;
		}
	}
}

static struct opa_error *add_function(struct kallsyms *kallsyms, const struct entry *entry,
				      uint32_t owner)
{
	if (owner >= kallsyms->tables.count)
		TRY(vector_resize(&kallsyms->tables, owner + 1));

	// Names such as _stext and __sched_text_start share an address with a real function.
	bool is_bound =
		bytes_start_with(entry->name, "_") &&
		(bytes_end_with(entry->name, "text") || bytes_end_with(entry->name, "_start") ||
		 bytes_end_with(entry->name, "_end"));
	struct symbol symbol = {
		.start = entry->address,
		.source = OPA_SOURCE_KALLSYMS,
		.rank = is_bound,
		.open_ended = true,
	};
	return symbol_table_add(&kallsyms->tables.items[owner], symbol, entry->name);
}

/** Ends each function at the next symbol, be that data or another owner's. */
static struct opa_error *finish_table(struct symbol_table *table, const range_vector *gaps)
{
	const struct range *gap = NULL, *end = vector_end(gaps);
	for (size_t i = 0; i < table->symbols.count; i++) {
		struct symbol *symbol = &table->symbols.items[i];
		// Of several names for one function, perf shows the last.
		symbol->order = ~symbol->order;
		// The list is mostly in order.
		gap = gap && gap + 1 < end && gap[1].start == symbol->start
			      ? gap + 1
			      : ranges_find(gaps, 0, symbol->start);
		if (!gap)
			continue;
		const struct range *next = gap + 1;
		bool same_owner = next < end && next->value == gap->value;
		symbol->size = same_owner || gap->size < LAST_FUNCTION_SIZE ? gap->size
									    : LAST_FUNCTION_SIZE;
	}
	return symbol_table_finish(table);
}

struct opa_error *kallsyms_parse(struct input *input, struct kallsyms **ret)
{
	AUTO(kallsyms_guard) struct kallsyms *kallsyms = NULL;
	TRY(ALLOCATE(kallsyms, 1));

	AUTO_FREE range_vector gaps = { 0 };
	for (;;) {
		struct entry entry;
		TRY(next_entry(input, &entry));
		if (!entry.name.size)
			break;
		if (!entry.address || entry.name.data[0] == '$')
			continue;
		for (size_t i = 0; entry.name.data[0] == '_' && i < ARRAY_SIZE(bound_names); i++)
			if (!entry.owner.size && bytes_are(entry.name, bound_names[i]))
				kallsyms->bounds[i] = entry.address;
		if (entry.type == 'A' || entry.type == 'a')
			continue;
		struct range gap = { .start = entry.address, .size = UINT64_MAX };
		TRY(string_pool_add(&kallsyms->owners, entry.owner, &gap.value));
		if (gap.value > MAX_MODULES)
			return error_new(OPA_ERROR_LIMIT, "%s has modules past the limit of %d",
					 input->name, MAX_MODULES);
		TRY(vector_push(&gaps, gap));
		if (strchr("TtWw", entry.type))
			TRY(add_function(kallsyms, &entry, gap.value));
	}
	TRY(ranges_flatten(&gaps));
	for (size_t i = 0; i < kallsyms->tables.count; i++)
		TRY(finish_table(&kallsyms->tables.items[i], &gaps));
	*ret = TAKE(kallsyms);
	return NULL;
}

struct opa_error *kallsyms_read(const char *path, struct kallsyms **ret)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_system("cannot open %s", path);
	AUTO(input_deinit) struct input input = input_from(fd, path);
	return kallsyms_parse(&input, ret);
}

struct opa_error *kallsyms_read_start(const char *path, struct kallsyms **ret)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_system("cannot open %s", path);
	AUTO(input_deinit) struct input input = input_from(fd, path);
	struct opa_bytes start;
	TRY(input_peek(&input, START_SIZE, &start));
	const char *last_end = memrchr(start.data, '\n', start.size);
	input.buffer.count = last_end ? (size_t)(last_end - start.data) : 0;
	input.ended = true;
	return kallsyms_parse(&input, ret);
}

void kallsyms_destroy(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	for (size_t i = 0; i < kallsyms->tables.count; i++)
		symbol_table_deinit(&kallsyms->tables.items[i]);
	free(kallsyms->tables.items);
	string_pool_deinit(&kallsyms->owners);
	free(kallsyms);
}

static const struct symbol_table *functions_of(const struct kallsyms *kallsyms,
					       struct opa_bytes module)
{
	for (uint32_t owner = 0; owner < kallsyms->tables.count; owner++)
		if (kallsyms->tables.items[owner].symbols.count &&
		    module_names_match(string_pool_get(&kallsyms->owners, owner), module))
			return &kallsyms->tables.items[owner];
	return NULL;
}

static struct namer bind_module(const struct kallsyms *kallsyms, struct kernel_placement placement)
{
	struct namer namer = { functions_of(kallsyms, placement.module),
			       .base = placement.address };
	// In any boot, the first function is in the module's first page.
	if (namer.table && !placement.in_this_boot) {
		uint64_t first = namer.table->symbols.items[0].start;
		namer.base = first - (first - placement.address) % SMALLEST_PAGE;
	}
	return namer;
}

const char *kallsyms_bind(const struct kallsyms *kallsyms, struct kernel_placement placement,
			  struct namer *ret)
{
	*ret = (struct namer){ 0 };
	if (placement.module.size) {
		*ret = bind_module(kallsyms, placement);
		return NULL;
	}
	struct namer namer = { functions_of(kallsyms, bytes_of(NULL)),
			       .base = kallsyms_bound(kallsyms, placement.anchor) };
	if (!namer.table)
		return "lists no functions with addresses; copy /proc/kallsyms as root";
	if (placement.anchor.size && !namer.base)
		return "lacks the symbol that the recording counts from; copy all of /proc/kallsyms";
	if (placement.address && (namer.base - placement.address) % SMALLEST_PAGE)
		return "is from another kernel than the recording";
	*ret = namer;
	return NULL;
}

struct opa_error *kallsyms_warn(struct notices *notices, const char *path, const char *fault)
{
	return notices_warn(notices, "%s was not used: it %s", path, fault);
}

uint64_t kallsyms_bound(const struct kallsyms *kallsyms, struct opa_bytes name)
{
	for (size_t i = 0; i < ARRAY_SIZE(bound_names); i++)
		if (bytes_are(name, bound_names[i]))
			return kallsyms->bounds[i];
	return 0;
}

struct opa_error *kallsyms_read_address(const char *path, struct opa_bytes name, uint64_t *ret)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_system("cannot open %s", path);
	AUTO(input_deinit) struct input input = input_from(fd, path);
	struct entry entry;
	do
		TRY(next_entry(&input, &entry));
	while (entry.name.size && (entry.owner.size || !bytes_equal(entry.name, name)));
	*ret = entry.address;
	return NULL;
}
