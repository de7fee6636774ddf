#include "import/perf_script/stacks.h"

#include "track/this_machine.h"

enum {
	/** What kernel.perf_event_max_stack and `perf script --max-stack` are unless changed. */
	USUAL_MAX_DEPTH = 127,
};

struct known_line {
	struct fingerprint text;

	uint64_t address;
	opa_index image;
	opa_index function;
	opa_index locations[2]; ///< With no inlined frames or source: as a leaf, and as a caller.
	bool is_inlined;
	bool is_kernel;
	bool is_unmapped;
};

struct script_stacks script_stacks_for(struct opa_profile *profile)
{
	return (struct script_stacks){ profile, .lines = INTERN_OF(struct known_line, text) };
}

void script_stacks_deinit(struct script_stacks *stacks)
{
	intern_deinit(&stacks->lines);
	free(stacks->frames.items);
	free(stacks->locations.items);
	free(stacks->callers.items);
}

void script_stacks_restart(struct script_stacks *stacks)
{
	stacks->frames.count = 0;
	stacks->outer = (struct outer_frames){ 0 };
}

static bool is_kernel_address(uint64_t address)
{
	return address >> 48 == UINT16_MAX;
}

static enum opa_image_kind image_kind(const struct script_frame *frame)
{
	struct opa_bytes path = frame->image, name = bytes_base_name(path);
	if (bytes_start_with(path, "[kernel.") || bytes_start_with(name, "vmlinux"))
		return OPA_IMAGE_KERNEL;
	if (bytes_start_with(path, "[vdso"))
		return OPA_IMAGE_VDSO;
	if (bytes_end_with(name, ".ko") || memmem(name.data, name.size, ".ko.", strlen(".ko.")) ||
	    (bytes_start_with(path, "[") && is_kernel_address(frame->address)))
		return OPA_IMAGE_MODULE;
	if (bytes_start_with(name, "perf-") && bytes_end_with(name, ".map"))
		return OPA_IMAGE_JIT;
	return bytes_start_with(path, "//anon") || bytes_start_with(path, "[") ? OPA_IMAGE_ANONYMOUS
									       : OPA_IMAGE_FILE;
}

/**
 * Whether perf prints addresses or offsets depends on its version, and nothing tells one build from
 * another. So the identity is of a kind for which no file is ever looked for.
 */
static struct opa_error *add_image(struct opa_profile *profile, const struct script_frame *frame,
				   opa_index *ret)
{
	struct opa_image image = {
		.kind = image_kind(frame),
		.identity_kind = OPA_IDENTITY_PROCESS,
		.space = OPA_SPACE_ABSOLUTE,
	};
	struct opa_bytes path =
		image.kind == OPA_IMAGE_KERNEL ? bytes_of(KERNEL_NAME) : frame->image;
	// An export has placeholders, such as [no stack], which are not generated code.
	if (image.kind == OPA_IMAGE_ANONYMOUS && !frame->address &&
	    bytes_start_with(frame->function, "[")) {
		image.identity_kind = OPA_IDENTITY_PATH;
		path = frame->function;
	}
	TRY(opa_text_add(profile, path, &image.path));
	image.identity = image.path;
	return opa_add_image(profile, &image, ret);
}

static struct opa_error *learn_line(struct script_stacks *stacks, const struct script_frame *frame,
				    struct known_line *line, uint32_t *ret)
{
	struct opa_profile *profile = stacks->profile;
	if (frame->image.size)
		TRY(add_image(profile, frame, &line->image));
	struct opa_function function = { 0 };
	TRY(opa_text_add(profile, frame->function, &function.name));
	if (function.name)
		TRY(opa_add_function(profile, &function, &line->function));
	uint32_t kind = line->image ? opa_images(profile)[line->image].kind : 0;
	line->address = frame->address;
	line->is_inlined = frame->is_inlined;
	line->is_kernel = kind == OPA_IMAGE_KERNEL || kind == OPA_IMAGE_MODULE ||
			  is_kernel_address(frame->address);
	line->is_unmapped = frame->names_image && !line->image && !line->function;
	stacks->names_images |= frame->names_image;
	return intern_add(&stacks->lines, line, ret);
}

static struct known_line *line_of(const struct script_stacks *stacks, size_t place)
{
	return intern_row(&stacks->lines, stacks->frames.items[place].known);
}

struct opa_error *script_stacks_find(struct script_stacks *stacks, struct opa_bytes text,
				     uint32_t *ret)
{
	struct known_line line = { .text = hash_fingerprint(text) };
	struct script_frame frame;
	*ret = intern_find(&stacks->lines, &line);
	return !*ret && script_parse_frame(text, &frame) ? learn_line(stacks, &frame, &line, ret)
							 : NULL;
}

struct opa_error *script_stacks_push(struct script_stacks *stacks, uint32_t known,
				     struct text_place place)
{
	if (stacks->frames.count == OPA_MAX_DEPTH)
		return error_new(OPA_ERROR_LIMIT, "a stack is past the limit of %d frames",
				 OPA_MAX_DEPTH);
	const struct known_line *line = intern_row(&stacks->lines, known);
	return vector_push(
		&stacks->frames,
		(struct pending_frame){ known, .is_inlined = line->is_inlined, .place = place });
}

struct opa_error *script_stacks_set_source(struct script_stacks *stacks,
					   const struct script_source *source)
{
	struct pending_frame *frame = &stacks->frames.items[stacks->frames.count - 1];
	frame->is_inlined |= source->is_inlined;
	frame->line = source->line;
	return opa_text_add(stacks->profile, source->file, &frame->file);
}

uint64_t script_stacks_leaf_address(const struct script_stacks *stacks)
{
	return stacks->frames.count ? line_of(stacks, 0)->address : 0;
}

/** The frames from @p first to @p last are at one address, each inlined into the next. */
static struct opa_error *add_location(struct script_stacks *stacks, size_t first, size_t last,
				      bool is_caller, opa_index *ret)
{
	struct known_line *holder = line_of(stacks, last);
	bool is_plain = first == last && !stacks->frames.items[last].file;
	*ret = is_plain ? holder->locations[is_caller] : 0;
	if (*ret)
		return NULL;
	struct opa_location location = { holder->address, holder->image,
					 .role = is_caller ? OPA_ROLE_RETURN : OPA_ROLE_EXACT };
	for (size_t i = last + 1; i-- > first;) {
		const struct pending_frame *pending = &stacks->frames.items[i];
		struct opa_frame frame = { location.frame, line_of(stacks, i)->function,
					   pending->file, .line = pending->line };
		if (frame.function)
			TRY(opa_add_frame(stacks->profile, &frame, &location.frame));
	}
	TRY(opa_add_location(stacks->profile, &location, ret));
	if (is_plain)
		holder->locations[is_caller] = *ret;
	return NULL;
}

/**
 * Code without frame pointers leaves junk, at which a stack is cut as that of a perf.data is. Junk
 * can be any number, so only the frames inside all user code are taken for the kernel's.
 */
static size_t count_before_junk(const struct script_stacks *stacks)
{
	size_t count = 0;
	while (count < stacks->frames.count && line_of(stacks, count)->is_kernel)
		count++;
	while (count < stacks->frames.count && !(count && line_of(stacks, count)->is_unmapped))
		count++;
	return count;
}

/** Of the frames before @p count, the last one at the address of @p first. */
static size_t find_holder(const struct script_stacks *stacks, size_t first, size_t count)
{
	size_t last = first;
	while (stacks->frames.items[last].is_inlined && last + 1 < count &&
	       line_of(stacks, last + 1)->address == line_of(stacks, first)->address)
		last++;
	return last;
}

static enum opa_cut cut_of(const struct outer_frames *outer, size_t inner_depth)
{
	if (outer->ends_at_junk)
		return OPA_CUT_UNMAPPED;
	return outer->depth + inner_depth == USUAL_MAX_DEPTH ? OPA_CUT_DEPTH : OPA_CUT_NONE;
}

bool script_stacks_end_with(struct script_stacks *stacks, const struct outer_frames *outer)
{
	size_t count = stacks->frames.count, depth = 0;
	if (!count || stacks->frames.items[count - 1].is_inlined ||
	    line_of(stacks, count - 1)->is_kernel)
		return false;
	for (size_t first = 0; first < count; first = find_holder(stacks, first, count) + 1)
		depth++;
	if (!(cut_of(outer, depth) == OPA_CUT_DEPTH ? outer->too_deep : outer->stack))
		return false;
	stacks->outer = *outer;
	return true;
}

static struct opa_error *add_locations(struct script_stacks *stacks, size_t count)
{
	stacks->locations.count = 0;
	for (size_t first = 0, last; first < count; first = last + 1) {
		last = find_holder(stacks, first, count);
		// The first address in user code is where the kernel was entered.
		bool is_kernel = line_of(stacks, last)->is_kernel;
		bool is_caller = first && line_of(stacks, first - 1)->is_kernel == is_kernel;
		struct pending_location location = { 0, (uint32_t)first, is_caller && !is_kernel };
		TRY(add_location(stacks, first, last, is_caller, &location.row));
		TRY(vector_push(&stacks->locations, location));
	}
	return NULL;
}

struct opa_error *script_stacks_finish(struct script_stacks *stacks, opa_index *ret)
{
	size_t count = count_before_junk(stacks);
	struct outer_frames outer = count < stacks->frames.count
					    ? (struct outer_frames){ .ends_at_junk = true }
					    : stacks->outer;
	TRY(add_locations(stacks, count));
	enum opa_cut cut = cut_of(&outer, stacks->locations.count);
	*ret = cut == OPA_CUT_DEPTH ? outer.too_deep : outer.stack;
	stacks->callers.count = 0;
	for (size_t i = stacks->locations.count; i-- > 0;) {
		struct pending_location location = stacks->locations.items[i];
		struct opa_stack row = { *ret, location.row, *ret ? OPA_CUT_NONE : cut };
		TRY(profile_add_stack(stacks->profile, row, ret));
		outer.depth++;
		outer.stack = cut == OPA_CUT_DEPTH ? 0 : *ret;
		outer.too_deep = cut == OPA_CUT_DEPTH ? *ret : 0;
		struct built_caller caller = { stacks->frames.items[location.first_frame].place,
					       outer };
		if (location.is_user_caller)
			TRY(vector_push(&stacks->callers, caller));
	}
	script_stacks_restart(stacks);
	return NULL;
}
