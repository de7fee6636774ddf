#include "convert/export/firefox/stacks.h"

#include "format/wall_clock.h"

enum {
	NO_ADDRESS = -1,
	RESOURCE_LIBRARY = 1,
};

/** What gives a frame its colour. A sample has the colour of its innermost frame. */
enum category {
	CATEGORY_OTHER, ///< Code of no known image. The viewer needs a grey one.
	CATEGORY_USER,
	CATEGORY_KERNEL,
	CATEGORY_JIT,
	CATEGORY_WAITING,
};

enum {
	WAIT_BLOCKED = 1,
	WAIT_PREEMPTED,
};

/** Subcategories. The viewer needs the first. */
static const char *const plain[] = { "Other", NULL };
static const char *const waits[] = {
	"Other", [WAIT_BLOCKED] = "blocked", [WAIT_PREEMPTED] = "preempted", NULL
};

static const struct {
	const char *name, *colour;
	const char *const *subcategories;
} categories[] = {
	[CATEGORY_OTHER] = { "Other", "grey", plain },
	[CATEGORY_USER] = { "User", "yellow", plain },
	[CATEGORY_KERNEL] = { "Kernel", "orange", plain },
	[CATEGORY_JIT] = { "JIT", "green", plain },
	[CATEGORY_WAITING] = { "Waiting", "lightblue", waits },
};

// In these rows, references count from 1, and 0 is none.

struct stack_row {
	uint32_t caller;
	uint32_t frame;
};

struct frame_row {
	uint32_t function;
	uint32_t line;
	uint32_t inline_depth;
	uint32_t symbol; ///< If it is inlined.
	uint32_t category, subcategory;
};

struct function_row {
	uint32_t in_view;

	opa_text source_file;
	uint32_t name, file; ///< Among the strings, where 0 is the empty one.
	uint32_t line;
	uint32_t image;
};

struct image_row {
	uint32_t library;

	uint32_t name;
};

struct symbol_row {
	uint32_t function;

	uint32_t address; ///< The viewer keeps no more bits.
	uint32_t library;
	uint32_t name;
};

struct known_stack {
	uint32_t track; ///< The last to have this stack, and for which the row holds.
	uint32_t row;
};

struct opa_error *firefox_stacks_init(struct firefox_stacks *stacks, struct view *view)
{
	*stacks = (struct firefox_stacks){
		.view = view,
		.stacks = INTERN_OF(struct stack_row, frame),
		.frames = INTERN_OF(struct frame_row, subcategory),
		.functions = INTERN_OF(struct function_row, in_view),
		.images = INTERN_OF(struct image_row, library),
		.symbols = INTERN_OF(struct symbol_row, function),
		.libraries = INTERN_OF_NUMBERS,
		.track = 1,
	};
	return ALLOCATE(stacks->known, (size_t)opa_count(view->profile, OPA_STACKS) + 1);
}

void firefox_stacks_clear(struct firefox_stacks *stacks)
{
	// Freed rather than wiped, or each small track would cost as much as the largest.
	struct intern *tables[] = { &stacks->stacks, &stacks->frames, &stacks->functions,
				    &stacks->images, &stacks->symbols };
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		struct intern empty = { .row_size = tables[i]->row_size,
					.key_size = tables[i]->key_size };
		intern_deinit(tables[i]);
		*tables[i] = empty;
	}
	string_pool_deinit(&stacks->strings);
	stacks->strings = (struct string_pool){ 0 };
	stacks->track++;
}

void firefox_stacks_deinit(struct firefox_stacks *stacks)
{
	firefox_stacks_clear(stacks);
	intern_deinit(&stacks->libraries);
	free(stacks->known);
	free(stacks->unknown.items);
}

static enum category category_of(const struct opa_profile *profile, opa_index image)
{
	switch (opa_images(profile)[image].kind) {
	case OPA_IMAGE_KERNEL:
	case OPA_IMAGE_MODULE:
		return CATEGORY_KERNEL;
	case OPA_IMAGE_JIT:
	case OPA_IMAGE_ANONYMOUS:
		return CATEGORY_JIT;
	default:
		return image ? CATEGORY_USER : CATEGORY_OTHER;
	}
}

/** The subcategory of the wait that a sample's labels name, or 0. */
static uint32_t wait_of(const struct opa_profile *profile, opa_index labels)
{
	if (wall_clock_has_state(profile, labels, THREAD_BLOCKED))
		return WAIT_BLOCKED;
	return wall_clock_has_state(profile, labels, THREAD_PREEMPTED) ? WAIT_PREEMPTED : 0;
}

static struct opa_error *add_function(struct firefox_stacks *stacks, const struct view_frame *frame,
				      uint32_t *ret)
{
	*ret = intern_find(&stacks->functions, &frame->function);
	if (*ret)
		return NULL;
	const struct view *view = stacks->view;
	const struct view_function *function = view_function(view, frame->function);
	struct view_frame entry = view_entry(view, function);
	entry.file = entry.file ?: frame->file;
	struct function_row row = { frame->function, entry.file, .line = entry.line };
	TRY(string_pool_add(&stacks->strings, bytes_of(function->distinct_name), &row.name));
	TRY(string_pool_add(&stacks->strings, opa_text_get(view->profile, entry.file), &row.file));
	if (function->image) {
		struct image_row image;
		TRY(intern_add(&stacks->libraries, &function->image, &image.library));
		TRY(string_pool_add(&stacks->strings,
				    bytes_of(view_image_name(view, function->image)), &image.name));
		TRY(intern_add(&stacks->images, &image, &row.image));
	}
	return intern_add(&stacks->functions, &row, ret);
}

/** The viewer tells symbols apart by address, so one that has none is given one from within. */
static struct opa_error *add_symbol(struct firefox_stacks *stacks, uint32_t function,
				    const struct view_place *place, uint32_t *ret)
{
	const struct function_row *holder = intern_row(&stacks->functions, function);
	const struct view_function *in_view = view_function(stacks->view, holder->in_view);
	struct symbol_row row = { function, (uint32_t)(in_view->address ?: place->address),
				  .name = holder->name };
	TRY(intern_add(&stacks->libraries, &in_view->image, &row.library));
	return intern_add(&stacks->symbols, &row, ret);
}

/** Adds a row for each frame at a location. @p row is the caller's, and then the innermost. */
static struct opa_error *add_location(struct firefox_stacks *stacks, opa_index location,
				      uint32_t *row)
{
	const struct view *view = stacks->view;
	const struct view_place *place = &view->places[location];
	struct frame_row frame = {
		.category = category_of(view->profile, opa_locations(view->profile)[location].image)
	};
	for (; frame.inline_depth < place->frame_count; frame.inline_depth++) {
		if (frame.inline_depth == 1)
			TRY(add_symbol(stacks, frame.function, place, &frame.symbol));
		const struct view_frame *source =
			&view->frames.items[place->first_frame + frame.inline_depth];
		TRY(add_function(stacks, source, &frame.function));
		// The viewer takes a line to be in its function's file.
		const struct function_row *function =
			intern_row(&stacks->functions, frame.function);
		frame.line = source->file == function->source_file ? source->line : 0;
		struct stack_row stack = { .caller = *row };
		TRY(intern_add(&stacks->frames, &frame, &stack.frame));
		TRY(intern_add(&stacks->stacks, &stack, row));
	}
	return NULL;
}

static struct opa_error *add_stack(struct firefox_stacks *stacks, opa_index stack, uint32_t *ret)
{
	const struct opa_stack *rows = opa_stacks(stacks->view->profile);
	u32_vector *unknown = &stacks->unknown;
	for (opa_index at = stack; stacks->known[at].track != stacks->track;) {
		TRY(vector_push(unknown, at));
		at = rows[at].parent;
		if (!at)
			break;
	}
	while (unknown->count) {
		opa_index at = unknown->items[--unknown->count];
		uint32_t row = rows[at].parent ? stacks->known[rows[at].parent].row : 0;
		TRY(add_location(stacks, rows[at].location, &row));
		stacks->known[at] = (struct known_stack){ stacks->track, row };
	}
	*ret = stacks->known[stack].row;
	return NULL;
}

struct opa_error *firefox_stacks_add(struct firefox_stacks *stacks, const struct opa_sample *sample,
				     uint32_t *ret)
{
	TRY(add_stack(stacks, sample->stack, ret));
	uint32_t wait = wait_of(stacks->view->profile, sample->labels);
	if (wait) {
		struct stack_row stack = *(struct stack_row *)intern_row(&stacks->stacks, *ret);
		struct frame_row frame =
			*(struct frame_row *)intern_row(&stacks->frames, stack.frame);
		frame.category = CATEGORY_WAITING;
		frame.subcategory = wait;
		TRY(intern_add(&stacks->frames, &frame, &stack.frame));
		TRY(intern_add(&stacks->stacks, &stack, ret));
	}
	--*ret;
	return NULL;
}

/** Writes a column. @p write_value is a statement, which finds each row in turn in `row`. */
#define COLUMN(json, key, table, write_value)                                                      \
	do {                                                                                       \
		json_open(json_key(json, key), '[');                                               \
		for (uint32_t i_ = 1; i_ <= (table)->count; i_++) {                                \
			row = intern_row(table, i_);                                               \
			write_value;                                                               \
		}                                                                                  \
		json_close(json, ']');                                                             \
	} while (0)

static void open_table(struct json *json, const char *key, uint32_t length)
{
	json_open(json_key(json, key), '{');
	json_number(json_key(json, "length"), length);
}

static void write_reference(struct json *json, uint32_t row)
{
	if (row)
		json_number(json, row - 1);
	else
		json_null(json);
}

static void write_unless_zero(struct json *json, uint32_t number)
{
	if (number)
		json_number(json, number);
	else
		json_null(json);
}

static const struct frame_row *frame_of(const struct firefox_stacks *stacks,
					const struct stack_row *stack)
{
	return intern_row(&stacks->frames, stack->frame);
}

static void write_stack_table(const struct firefox_stacks *stacks, struct json *json)
{
	const struct intern *table = &stacks->stacks;
	const struct stack_row *row;
	open_table(json, "stackTable", table->count);
	COLUMN(json, "prefix", table, write_reference(json, row->caller));
	COLUMN(json, "frame", table, write_reference(json, row->frame));
	COLUMN(json, "category", table, json_number(json, frame_of(stacks, row)->category));
	COLUMN(json, "subcategory", table, json_number(json, frame_of(stacks, row)->subcategory));
	json_close(json, '}');
}

static void write_frame_table(const struct intern *table, struct json *json)
{
	const struct frame_row *row;
	open_table(json, "frameTable", table->count);
	COLUMN(json, "func", table, write_reference(json, row->function));
	COLUMN(json, "line", table, write_unless_zero(json, row->line));
	COLUMN(json, "inlineDepth", table, json_number(json, row->inline_depth));
	COLUMN(json, "nativeSymbol", table, write_reference(json, row->symbol));
	COLUMN(json, "category", table, json_number(json, row->category));
	COLUMN(json, "subcategory", table, json_number(json, row->subcategory));
	COLUMN(json, "address", table, json_number(json, NO_ADDRESS));
	COLUMN(json, "innerWindowID", table, json_number(json, 0));
	COLUMN(json, "column", table, json_null(json));
	COLUMN(json, "implementation", table, json_null(json));
	json_close(json, '}');
}

static void write_function_table(const struct intern *table, struct json *json)
{
	const struct function_row *row;
	open_table(json, "funcTable", table->count);
	COLUMN(json, "name", table, json_number(json, row->name));
	// Here, none is -1.
	COLUMN(json, "resource", table, json_number(json, (int64_t)row->image - 1));
	COLUMN(json, "fileName", table, write_unless_zero(json, row->file));
	COLUMN(json, "lineNumber", table, write_unless_zero(json, row->line));
	COLUMN(json, "columnNumber", table, json_null(json));
	COLUMN(json, "isJS", table, json_flag(json, false));
	COLUMN(json, "relevantForJS", table, json_flag(json, false));
	json_close(json, '}');
}

static void write_resource_table(const struct intern *table, struct json *json)
{
	const struct image_row *row;
	open_table(json, "resourceTable", table->count);
	COLUMN(json, "name", table, json_number(json, row->name));
	COLUMN(json, "lib", table, write_reference(json, row->library));
	COLUMN(json, "type", table, json_number(json, RESOURCE_LIBRARY));
	COLUMN(json, "host", table, json_null(json));
	json_close(json, '}');
}

static void write_symbol_table(const struct intern *table, struct json *json)
{
	const struct symbol_row *row;
	open_table(json, "nativeSymbols", table->count);
	COLUMN(json, "name", table, json_number(json, row->name));
	COLUMN(json, "libIndex", table, write_reference(json, row->library));
	COLUMN(json, "address", table, json_number(json, row->address));
	COLUMN(json, "functionSize", table, json_null(json));
	json_close(json, '}');
}

void firefox_stacks_write(const struct firefox_stacks *stacks, struct json *json)
{
	write_stack_table(stacks, json);
	write_frame_table(&stacks->frames, json);
	write_function_table(&stacks->functions, json);
	write_resource_table(&stacks->images, json);
	write_symbol_table(&stacks->symbols, json);
	json_open(json_key(json, "stringArray"), '[');
	for (uint32_t i = 0; i <= stacks->strings.entries.count; i++)
		json_bytes(json, string_pool_get(&stacks->strings, i));
	json_close(json, ']');
}

void firefox_write_categories(struct json *json)
{
	json_open(json, '[');
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++) {
		json_open(json, '{');
		json_string(json_key(json, "name"), categories[i].name);
		json_string(json_key(json, "color"), categories[i].colour);
		json_open(json_key(json, "subcategories"), '[');
		for (const char *const *name = categories[i].subcategories; *name; name++)
			json_string(json, *name);
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
}

void firefox_write_libraries(const struct firefox_stacks *stacks, struct json *json)
{
	json_open(json, '[');
	for (uint32_t i = 1; i <= stacks->libraries.count; i++) {
		opa_index image = *(opa_index *)intern_row(&stacks->libraries, i);
		const char *name = view_image_name(stacks->view, image);
		json_open(json, '{');
		json_string(json_key(json, "name"), name);
		json_string(json_key(json, "debugName"), name);
		json_string(json_key(json, "path"), stacks->view->image_paths[image]);
		json_string(json_key(json, "debugPath"), stacks->view->image_paths[image]);
		json_string(json_key(json, "breakpadId"), "");
		json_string(json_key(json, "arch"), "");
		json_null(json_key(json, "codeId"));
		json_close(json, '}');
	}
	json_close(json, ']');
}
