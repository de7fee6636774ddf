#include "symbols/debug/go_lines.h"

#include "symbols/elf/go_table.h"

#include <sys/param.h>

enum {
	/** A damaged table can make a call its own caller. */
	MAX_INLINING_DEPTH = 256,
};

struct position {
	struct opa_bytes function;
	struct opa_bytes file;
	uint32_t start_line;
	uint32_t line;
};

static struct opa_error *add_text(struct opa_profile *profile, struct opa_bytes text, opa_text *ret)
{
	return opa_text_add(profile, bytes_at(text.data, MIN(text.size, OPA_MAX_TEXT_SIZE)), ret);
}

/** Lists the positions at @p address, innermost first, and says how many there are. */
static size_t list_positions(const struct go_table *table, const struct go_function *function,
			     uint64_t address, struct position ret[MAX_INLINING_DEPTH])
{
	for (size_t depth = 0; depth < MAX_INLINING_DEPTH; depth++) {
		int32_t file = go_value_at(table, function, function->files, address).value;
		int32_t line = go_value_at(table, function, function->lines, address).value;
		int32_t call = go_value_at(table, function, function->inlined_calls, address).value;
		if (file < 0 || line < 0)
			break;
		ret[depth] = (struct position){ function->name, go_file_name(table, function, file),
						function->start_line, (uint32_t)line };
		if (call < 0)
			return depth + 1;
		struct go_inlined_call inlined;
		if (!go_inlined_call(table, function, call, &inlined))
			break;
		ret[depth].function = inlined.name;
		ret[depth].start_line = inlined.start_line;
		address = inlined.call_address;
	}
	return 0;
}

/** Gives the innermost frame, or 0. */
static struct opa_error *add_frames(struct opa_profile *profile, const struct go_table *table,
				    const struct go_function *function, uint64_t address,
				    opa_index *ret)
{
	struct position positions[MAX_INLINING_DEPTH];
	*ret = 0;
	for (size_t i = list_positions(table, function, address, positions); i-- > 0;) {
		struct opa_function source = { .start_line = positions[i].start_line };
		struct opa_frame frame = { .parent = *ret, .line = positions[i].line };
		TRY(add_text(profile, positions[i].function, &source.name));
		TRY(add_text(profile, positions[i].file, &source.file));
		TRY(opa_add_function(profile, &source, &frame.function));
		TRY(opa_add_frame(profile, &frame, ret));
	}
	return NULL;
}

/** The addresses around @p address that have its file, its line and its inlined call. */
static struct opa_line range_around(const struct go_table *table,
				    const struct go_function *function, uint64_t address)
{
	const uint32_t lists[] = { function->files, function->lines, function->inlined_calls };
	uint64_t start = function->start, end = function->end;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		struct go_value value = go_value_at(table, function, lists[i], address);
		start = MAX(start, value.start);
		end = MIN(end, value.end);
	}
	return (struct opa_line){ .start = start, .size = end - start };
}

/** @p bias leads from the image's addresses to the table's. */
static struct opa_error *add_rows(struct opa_profile *profile, opa_index image,
				  const struct go_table *table, const struct line_request *request,
				  uint64_t bias)
{
	struct go_function function;
	uint64_t first = request->start + bias;
	if (!go_function_at(table, first, &function))
		return NULL;
	for (uint64_t address = first; address - first < request->size && address < function.end;) {
		struct opa_line line = range_around(table, &function, address);
		TRY(add_frames(profile, table, &function, address, &line.frame));
		if (!line.frame || address - line.start >= line.size)
			break;
		address = line.start + line.size;
		line.start -= bias;
		line.image = image;
		TRY(opa_add_line(profile, &line, NULL));
	}
	return NULL;
}

struct opa_error *go_add_lines(const struct image_files *files, struct opa_profile *profile,
			       opa_index image, const line_request_vector *requests)
{
	if (!files->binary.elf)
		return NULL;
	struct go_table table = go_table_of(files->binary.elf);
	for (size_t i = 0; table.function_count && i < requests->count; i++) {
		const struct line_request *request = &requests->items[i];
		const struct opa_load *load = load_holding_offset(&files->loads, request->start);
		if (load)
			TRY(add_rows(profile, image, &table, request,
				     load->address - load->offset));
	}
	return NULL;
}
