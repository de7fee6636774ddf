#include "import/perf_script/stacks.h"

#include "track/this_machine.h"

enum {
	/** What kernel.perf_event_max_stack and `perf script --max-stack` are unless changed. */
	USUAL_MAX_DEPTH = 127,
};

struct known_line {
	struct fingerprint text;

	struct opa_bytes spelling; ///< Empty unless it is indented as perf does it.
	uint32_t last_caller;	   ///< The line that last came after it, or 0.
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
	arena_deinit(&stacks->spellings);
	free(stacks->frames.items);
	free(stacks->locations.items);
	free(stacks->previous.items);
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

static struct opa_error *push_known(struct script_stacks *stacks, uint32_t known)
{
	if (stacks->frames.count == OPA_MAX_DEPTH)
		return error_new(OPA_ERROR_LIMIT, "a stack is past the limit of %d frames",
				 OPA_MAX_DEPTH);
	const struct known_line *line = intern_row(&stacks->lines, known);
	return vector_push(&stacks->frames,
			   (struct pending_frame){ known, .is_inlined = line->is_inlined });
}

struct opa_error *script_stacks_push(struct script_stacks *stacks, struct opa_bytes text, bool *ret)
{
	struct known_line line = { .text = hash_fingerprint(text) };
	uint32_t known = intern_find(&stacks->lines, &line);
	struct script_frame frame;
	*ret = known || script_parse_frame(text, &frame);
	if (!*ret)
		return NULL;
	if (!known) {
		if (script_line_is_indented_once(text))
			TRY(arena_copy(&stacks->spellings, text, &line.spelling));
		TRY(learn_line(stacks, &frame, &line, &known));
	}
	if (stacks->frames.count)
		line_of(stacks, stacks->frames.count - 1)->last_caller = known;
	return push_known(stacks, known);
}

struct opa_error *script_stacks_push_usual(struct script_stacks *stacks, struct input *input,
					   uint64_t *line_number)
{
	uint32_t known = line_of(stacks, stacks->frames.count - 1)->last_caller;
	while (known && stacks->frames.count < OPA_MAX_DEPTH) {
		const struct known_line *line = intern_row(&stacks->lines, known);
		struct opa_bytes ahead = input_buffered(input), text = line->spelling;
		if (!text.size || ahead.size <= text.size || ahead.data[text.size] != '\n' ||
		    memcmp(ahead.data, text.data, text.size) != 0)
			break;
		input_consume(input, text.size + 1);
		++*line_number;
		TRY(push_known(stacks, known));
		known = line->last_caller;
	}
	return NULL;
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
 * Code without frame pointers leaves junk, which is left out as it is from a perf.data. Junk can be
 * any number, so only the frames inside all user code are taken for the kernel's.
 */
static size_t count_without_junk(const struct script_stacks *stacks)
{
	size_t count = stacks->frames.count, in_kernel = 0;
	while (in_kernel < count && line_of(stacks, in_kernel)->is_kernel)
		in_kernel++;
	while (count > 1 && count > in_kernel && line_of(stacks, count - 1)->is_unmapped)
		count--;
	return count;
}

/** Fills `locations`, and gives the reason for which callers are missing. */
static struct opa_error *add_locations(struct script_stacks *stacks, enum opa_cut *ret)
{
	size_t count = count_without_junk(stacks);
	stacks->locations.count = 0;
	for (size_t first = 0, last; first < count; first = last + 1) {
		last = first;
		while (stacks->frames.items[last].is_inlined && last + 1 < count &&
		       line_of(stacks, last + 1)->address == line_of(stacks, first)->address)
			last++;
		// The first address in user code is where the kernel was entered.
		bool is_caller = first && line_of(stacks, first - 1)->is_kernel ==
						  line_of(stacks, last)->is_kernel;
		opa_index location;
		TRY(add_location(stacks, first, last, is_caller, &location));
		TRY(vector_push(&stacks->locations, location));
	}
	*ret = count < stacks->frames.count		    ? OPA_CUT_UNMAPPED
	       : stacks->locations.count == USUAL_MAX_DEPTH ? OPA_CUT_DEPTH
							    : OPA_CUT_NONE;
	return NULL;
}

struct opa_error *script_stacks_finish(struct script_stacks *stacks, opa_index *ret)
{
	enum opa_cut cut;
	TRY(add_locations(stacks, &cut));
	stacks->frames.count = 0;
	*ret = 0;
	u32_vector *previous = &stacks->previous;
	for (size_t depth = 0; depth < stacks->locations.count; depth++) {
		struct opa_stack row = {
			*ret, stacks->locations.items[stacks->locations.count - 1 - depth],
			depth ? OPA_CUT_NONE : cut
		};
		// A sample mostly has the outer frames of the one before, which need no look-up.
		if (depth < previous->count &&
		    !memcmp(&opa_stacks(stacks->profile)[previous->items[depth]], &row,
			    sizeof(row))) {
			*ret = previous->items[depth];
			continue;
		}
		TRY(profile_add_rows(stacks->profile, OPA_STACKS, &row, 1, ret));
		previous->count = depth;
		TRY(vector_push(previous, *ret));
	}
	return NULL;
}
