#include "convert/export/pprof_code.h"

#include "common/text.h"
#include "symbols/elf/symbol_name.h"

#include <sys/param.h>

enum {
	PAGE_BYTES = 4096,
	/** Images lie this many bits apart, so the low bits of an address are its link address. */
	IMAGE_SPACING_BITS = 36,
};

/** One mapping stands for an image in every process, since its locations are offsets. */
struct image_mapping {
	uint32_t id;
	uint64_t lowest;
	uint64_t highest;
	uint64_t bias; ///< From the image's addresses to pprof's.
	bool used;
	bool has_functions;
	bool has_lines;
};

/** A pprof function has one file, so a function with lines in several needs one for each. */
struct function_in_file {
	uint32_t function;
	opa_text file;
};

struct code_writing {
	struct pprof_stream *stream;
	struct view *view;
	struct image_mapping *mappings; ///< By image.
	uint32_t mapping_count;
	struct intern functions;
	VECTOR(Pprof__Line) lines;
	VECTOR(Pprof__Line *) line_pointers;
};

static void code_writing_deinit(struct code_writing *writing)
{
	free(writing->mappings);
	intern_deinit(&writing->functions);
	free(writing->lines.items);
	free(writing->line_pointers.items);
}

/** An image with no names is left bare, so that pprof may look for its file. */
static bool is_named(const struct view *view, opa_index location)
{
	const struct view_function *function =
		view_function(view, view_function_at(view, location));
	return function->kind != FUNCTION_IMAGE ||
	       opa_images(view->profile)[function->image].kind != OPA_IMAGE_FILE;
}

static void note_location(struct code_writing *writing, opa_index index)
{
	const struct view *view = writing->view;
	const struct opa_location *location = &opa_locations(view->profile)[index];
	struct image_mapping *mapping = &writing->mappings[location->image];
	uint64_t address = opa_lookup_address(location);
	mapping->lowest = mapping->used ? MIN(mapping->lowest, address) : address;
	mapping->highest = MAX(mapping->highest, address);
	mapping->used = true;
	mapping->has_functions |= is_named(view, index);
	mapping->has_lines |= view->frames.items[view->places[index].first_frame].line != 0;
}

static struct opa_error *put_mapping(struct code_writing *writing, opa_index index)
{
	struct view *view = writing->view;
	const struct opa_image *image = &opa_images(view->profile)[index];
	struct image_mapping *mapping = &writing->mappings[index];
	bool from_anchor = image->space == OPA_SPACE_ANCHOR_OFFSET;
	uint64_t offset = from_anchor ? 0 : mapping->lowest - mapping->lowest % PAGE_BYTES;
	mapping->bias = opa_link_address(view->lookup, index, mapping->lowest) - mapping->lowest;
	if (image->space == OPA_SPACE_FILE_OFFSET || from_anchor)
		mapping->bias += (uint64_t)writing->mapping_count << IMAGE_SPACING_BITS;
	mapping->id = ++writing->mapping_count;

	// pprof takes what follows this name as the symbol that the kernel's mapping starts at.
	struct opa_bytes path = bytes_of(image->path ? view->image_paths[index] : "");
	const char *anchor, *build_id = "";
	TRY(view_text(view, image->anchor, &anchor));
	if (bytes_are(path, "[kernel.kallsyms]"))
		TRY(arena_format(&view->arena, &path, "%s%s", path.data, anchor));
	if (image->identity_kind == OPA_IDENTITY_BUILD_ID)
		TRY(text_hex(&view->arena, opa_text_get(view->profile, image->identity),
			     &build_id));

	Pprof__Mapping message = PPROF__MAPPING__INIT;
	PPROF_SET(message, id, mapping->id);
	PPROF_SET(message, start, offset + mapping->bias);
	PPROF_SET(message, limit, (mapping->highest | (PAGE_BYTES - 1)) + 1 + mapping->bias);
	PPROF_SET(message, file_offset, image->space == OPA_SPACE_FILE_OFFSET ? offset : 0);
	PPROF_SET(message, functions_known, mapping->has_functions || !mapping->used);
	PPROF_SET(message, files_known, mapping->has_lines);
	PPROF_SET(message, lines_known, mapping->has_lines);
	PPROF_SET(message, inlines_known, mapping->has_lines);
	message.has_path_text = message.has_build_id_text = true;
	TRY(pprof_string(writing->stream, path.data, &message.path_text));
	TRY(pprof_string(writing->stream, build_id, &message.build_id_text));
	return pprof_put_one(writing->stream, mappings, &message);
}

/** Some agents put a tab between a kernel function and its module, and pprof can hold one. */
static struct opa_error *name_with_tabs(struct pprof_stream *stream, const char *name, int64_t *ret)
{
	static const char escaped_tab[] = "\\x09";
	AUTO_FREE char_vector plain = { 0 };
	for (const char *tab; (tab = strstr(name, escaped_tab)); name = tab + strlen(escaped_tab)) {
		TRY(vector_append(&plain, name, (size_t)(tab - name)));
		TRY(vector_push(&plain, '\t'));
	}
	TRY(vector_append(&plain, name, strlen(name) + 1));
	return pprof_string(stream, plain.items, ret);
}

/** pprof demangles and shortens a name itself, but only one that equals its system name. */
static bool leaves_name_to_pprof(const struct view *view, const struct view_function *function)
{
	struct opa_bytes symbol = opa_text_get(view->profile, function->symbol);
	return view->options->demangle == DEMANGLE_NORMAL && !bytes_are(symbol, function->name) &&
	       !name_is_folded(symbol) &&
	       (bytes_start_with(symbol, "_Z") || bytes_start_with(symbol, "_R"));
}

static struct opa_error *put_function(struct code_writing *writing, struct function_in_file key,
				      uint32_t id)
{
	const struct view *view = writing->view;
	const struct view_function *function = view_function(view, key.function);
	Pprof__Function message = PPROF__FUNCTION__INIT;
	message.has_name_text = message.has_system_name_text = message.has_file_text = true;
	PPROF_SET(message, id, id);
	PPROF_SET(message, start_line, function->start_line);
	TRY(pprof_text(writing->stream, view->profile, key.file, &message.file_text));
	TRY(pprof_text(writing->stream, view->profile, function->symbol,
		       &message.system_name_text));
	if (leaves_name_to_pprof(view, function)) {
		message.name_text = message.system_name_text;
		return pprof_put_one(writing->stream, functions, &message);
	}
	// Frames are told apart by their files, and keep the names that Go's compiler looks for.
	const char *name =
		function->kind == FUNCTION_FRAME ? function->name : function->distinct_name;
	TRY(pprof_string(writing->stream, name, &message.name_text));
	// Given two equal names that look like C++, pprof strips the parameters and templates.
	if (message.system_name_text == message.name_text && strpbrk(name, "<>[]:"))
		message.system_name_text = 0;
	if (strchr(opa_text_get(view->profile, function->symbol).data, '\t'))
		TRY(name_with_tabs(writing->stream, name, &message.name_text));
	return pprof_put_one(writing->stream, functions, &message);
}

static struct opa_error *put_location(struct code_writing *writing, opa_index index,
				      size_t location_id)
{
	const struct view *view = writing->view;
	const struct view_place *place = &view->places[index];
	uint32_t count = is_named(view, index) ? place->frame_count : 0;
	TRY(vector_resize(&writing->lines, count));
	TRY(vector_resize(&writing->line_pointers, count));
	for (uint32_t i = 0; i < count; i++) {
		const struct view_frame *frame =
			&view->frames.items[place->first_frame + count - 1 - i];
		struct function_in_file key = { frame->function, frame->file };
		uint32_t id, before = writing->functions.count;
		TRY(intern_add(&writing->functions, &key, &id));
		if (id > before)
			TRY(put_function(writing, key, id));

		Pprof__Line *line = writing->line_pointers.items[i] = &writing->lines.items[i];
		pprof__line__init(line);
		PPROF_SET(*line, function_id, id);
		PPROF_SET(*line, line, frame->line);
	}

	const struct opa_location *location = &opa_locations(view->profile)[index];
	const struct image_mapping *mapping = &writing->mappings[location->image];
	Pprof__Location message = PPROF__LOCATION__INIT;
	PPROF_SET(message, id, location_id);
	PPROF_SET(message, mapping_id, mapping->id);
	PPROF_SET(message, address, opa_lookup_address(location) + mapping->bias);
	message.n_lines = count;
	message.lines = writing->line_pointers.items;
	return pprof_put_one(writing->stream, locations, &message);
}

struct opa_error *pprof_put_code(struct pprof_stream *stream, struct view *view,
				 const u32_vector *locations, opa_index program)
{
	AUTO(code_writing_deinit)
	struct code_writing writing = {
		.stream = stream,
		.view = view,
		.functions = INTERN_OF(struct function_in_file, file),
	};
	opa_index images = opa_count(view->profile, OPA_IMAGES);
	TRY(ALLOCATE(writing.mappings, (size_t)images + 1));
	for (size_t i = 0; i < locations->count; i++)
		note_location(&writing, locations->items[i]);

	if (program)
		TRY(put_mapping(&writing, program));
	// In the order of the functions, since addresses follow from it and must not vary.
	for (uint32_t i = 1; i <= view->functions.count; i++) {
		opa_index image = view_function(view, i)->image;
		if (image && writing.mappings[image].used && !writing.mappings[image].id)
			TRY(put_mapping(&writing, image));
	}
	for (size_t i = 0; i < locations->count; i++)
		TRY(put_location(&writing, locations->items[i], i + 1));
	return NULL;
}
