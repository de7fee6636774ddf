/* Finding the functions at every location. */
#include "common/text.h"
#include "convert/view/generated_code.h"
#include "symbols/elf/symbol_name.h"

#include <inttypes.h>

/** The symbol that holds the copy of a source function which was not inlined. */
struct own_copy {
	// The key.
	opa_index image;
	opa_index function;

	struct view_function holder;
};

struct naming {
	struct view *view;
	enum demangle_mode mode;
	opa_index jit_image;
	bool *image_has_symbols;
	bool *image_has_ada;
	uint32_t *function_of_symbol;
	u32_vector chain;
	struct intern own_copies;
};

static void naming_deinit(struct naming *naming)
{
	free(naming->image_has_symbols);
	free(naming->image_has_ada);
	free(naming->function_of_symbol);
	free(naming->chain.items);
	intern_deinit(&naming->own_copies);
}

static struct opa_error *name_function(struct naming *naming, struct opa_bytes stored,
				       struct view_function *function)
{
	struct arena *arena = &naming->view->arena;
	AUTO(arena_deinit) struct arena scratch = { 0 };
	struct opa_bytes name, whole;
	if (naming->mode != DEMANGLE_NONE && naming->image_has_ada[function->image])
		TRY(demangle_ada(&scratch, stored, &stored));
	TRY(demangle(&scratch, stored, naming->mode, &name));
	TRY(text_escape(arena, name, "", &function->name));
	if (naming->mode != DEMANGLE_SHORT)
		return NULL;
	TRY(demangle(&scratch, stored, DEMANGLE_NORMAL, &whole));
	return bytes_equal(name, whole) ? NULL
					: text_escape(arena, whole, "", &function->long_name);
}

/** @p shown is the function's name as a person wrote it, or its mangled name. */
static struct opa_error *add_function(struct naming *naming, struct view_function function,
				      opa_text shown, uint32_t *ret)
{
	struct view *view = naming->view;
	TRY(view_key_generated_code(view, naming->jit_image, naming->mode, &function, &shown));
	*ret = intern_find(&view->functions, &function);
	if (*ret)
		return NULL;

	struct opa_bytes name = bytes_of(view->image_paths[function.image]);
	if (function.kind == FUNCTION_SYMBOL || function.kind == FUNCTION_UNNAMED)
		function.address = opa_link_address(view->lookup, function.image, function.start);
	if (function.kind == FUNCTION_UNNAMED)
		TRY(arena_format(&view->arena, &name, "%s+0x%" PRIx64,
				 view_image_name(view, function.image), function.address));
	function.name = name.data;
	if (function.kind == FUNCTION_SYMBOL || function.kind == FUNCTION_FRAME) {
		opa_text stored = naming->mode == DEMANGLE_NONE ? function.symbol : shown;
		TRY(name_function(naming, opa_text_get(view->profile, stored), &function));
	}
	return intern_add(&view->functions, &function, ret);
}

/** The function that an address belongs to, going only by the symbol that holds it, if any. */
static struct view_function function_by_symbol(const struct naming *naming, opa_index row,
					       opa_index image, uint64_t address)
{
	const struct view *view = naming->view;
	const struct opa_symbol *symbol = &opa_symbols(view->profile)[row];
	if (!image || !naming->image_has_symbols[image])
		return (struct view_function){ .image = image, .kind = FUNCTION_IMAGE };
	return (struct view_function){
		.start = row ? symbol->start : address,
		.image = image,
		.symbol = symbol->name,
		.kind = symbol->name ? FUNCTION_SYMBOL : FUNCTION_UNNAMED,
	};
}

static opa_index frame_by_line(const struct view *view, opa_index image, uint64_t address)
{
	return opa_lines(view->profile)[opa_find_line(view->lookup, image, address)].frame;
}

/** Clones, such as f.cold and f.isra.0, keep their own names, so none stands for the function. */
static struct opa_error *note_own_copy(struct naming *naming, const struct opa_location *location)
{
	const struct opa_profile *profile = naming->view->profile;
	uint64_t address = opa_lookup_address(location);
	opa_index frame =
		location->frame ? 0 : frame_by_line(naming->view, location->image, address);
	if (!frame)
		return NULL;
	while (opa_frames(profile)[frame].parent)
		frame = opa_frames(profile)[frame].parent;
	opa_index row = opa_find_symbol(naming->view->lookup, location->image, address);
	struct own_copy copy = { location->image, opa_frames(profile)[frame].function,
				 function_by_symbol(naming, row, location->image, address) };
	const struct opa_function *source = &opa_functions(profile)[copy.function];
	opa_text symbol = copy.holder.symbol;
	if (!symbol || name_is_folded(opa_text_get(profile, symbol)) ||
	    (symbol != (source->linkage_name ?: source->name) &&
	     strchr(opa_text_get(profile, symbol).data, '.')))
		return NULL;
	struct own_copy *stored;
	TRY(intern_get(&naming->own_copies, &copy, &stored));
	if (copy.holder.start < stored->holder.start)
		*stored = copy;
	return NULL;
}

static struct opa_error *add_frame(struct naming *naming, opa_index row,
				   const struct view_function *holder, bool is_imported)
{
	struct view *view = naming->view;
	const struct opa_frame *frame = &opa_frames(view->profile)[row];
	const struct opa_function *source = &opa_functions(view->profile)[frame->function];
	struct view_function function = *holder;
	opa_text shown = holder->symbol;
	struct own_copy key = { .image = holder->image, .function = frame->function };
	uint32_t copy = frame->parent ? intern_find(&naming->own_copies, &key) : 0;
	if (copy) {
		function = ((const struct own_copy *)intern_row(&naming->own_copies, copy))->holder;
		shown = function.symbol;
	} else if (frame->parent ||
		   (holder->kind != FUNCTION_SYMBOL && (source->name || source->linkage_name))) {
		shown = source->name ?: source->linkage_name;
		function = (struct view_function){
			.image = holder->image,
			.symbol = source->linkage_name ?: source->name,
			.file = source->file,
			.source_name = is_imported ? shown : 0,
			.source_line = is_imported ? source->start_line : 0,
			.kind = FUNCTION_FRAME,
		};
	}

	struct view_frame added = { .line = frame->line, .file = frame->file ?: source->file };
	TRY(add_function(naming, function, shown, &added.function));
	struct view_function *stored = view_function(view, added.function);
	stored->start_line = stored->start_line ?: source->start_line;
	stored->source_file = stored->source_file ?: source->file;
	return vector_push(&view->frames, added);
}

static struct opa_error *add_place(struct naming *naming, const struct opa_location *location,
				   struct view_place *place)
{
	struct view *view = naming->view;
	const struct opa_profile *profile = view->profile;
	uint64_t address = opa_lookup_address(location);
	place->address = opa_link_address(view->lookup, location->image, address);
	place->first_frame = (uint32_t)view->frames.count;

	struct view_function holder = { .image = location->image, .kind = FUNCTION_IMAGE };
	opa_index innermost = location->frame;
	opa_index symbol = 0;
	if (!innermost) {
		symbol = opa_find_symbol(view->lookup, location->image, address);
		holder = function_by_symbol(naming, symbol, location->image, address);
		innermost = frame_by_line(view, location->image, address);
	}

	naming->chain.count = 0;
	for (opa_index frame = innermost; frame; frame = opa_frames(profile)[frame].parent)
		TRY(vector_push(&naming->chain, frame));
	for (size_t i = naming->chain.count; i > 0; i--)
		TRY(add_frame(naming, naming->chain.items[i - 1], &holder, location->frame));
	if (!innermost) {
		uint32_t *function = &naming->function_of_symbol[symbol];
		if (!symbol || !*function)
			TRY(add_function(naming, holder, holder.symbol, function));
		TRY(vector_push(&view->frames, (struct view_frame){ .function = *function }));
	}
	place->frame_count = (uint32_t)view->frames.count - place->first_frame;
	uint32_t last = (uint32_t)view->frames.count - 1;
	opa_index image = view_function(view, view->frames.items[last].function)->image;
	place->counted_frame = is_shared_jit_image(profile, image) ? last : place->first_frame;
	return NULL;
}

struct opa_error *view_name_locations(struct view *view, enum demangle_mode mode)
{
	const struct opa_profile *profile = view->profile;
	AUTO(naming_deinit) struct naming naming = { .view = view, .mode = mode };
	TRY(view_add_jit_image(view, &naming.jit_image));
	TRY(find_ada_images(profile, &naming.image_has_ada));
	TRY(ALLOCATE(naming.image_has_symbols, (size_t)opa_count(profile, OPA_IMAGES) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SYMBOLS); i++)
		naming.image_has_symbols[opa_symbols(profile)[i].image] = true;

	TRY(ALLOCATE(naming.function_of_symbol, (size_t)opa_count(profile, OPA_SYMBOLS) + 1));
	naming.own_copies = INTERN_OF(struct own_copy, function);
	for (opa_index i = 1;
	     opa_count(profile, OPA_LINES) && i <= opa_count(profile, OPA_LOCATIONS); i++)
		TRY(note_own_copy(&naming, &opa_locations(profile)[i]));

	TRY(ALLOCATE(view->places, (size_t)opa_count(profile, OPA_LOCATIONS) + 1));
	for (opa_index i = 0; i <= opa_count(profile, OPA_LOCATIONS); i++)
		TRY(add_place(&naming, &opa_locations(profile)[i], &view->places[i]));
	return NULL;
}

struct view_frame view_entry(const struct view *view, const struct view_function *function)
{
	const struct opa_profile *profile = view->profile;
	bool has_start = function->kind == FUNCTION_SYMBOL;
	opa_index row = has_start ? frame_by_line(view, function->image, function->start) : 0;
	const struct opa_frame *frame = &opa_frames(profile)[row];
	opa_text file = frame->file ?: opa_functions(profile)[frame->function].file;
	return file ? (struct view_frame){ .line = frame->line, .file = file }
		    : (struct view_frame){ .line = function->start_line,
					   .file = function->source_file };
}
