#include "import/pprof/tables.h"

#include "track/this_machine.h"

struct pprof_tables pprof_tables_for(struct opa_profile *profile)
{
	return (struct pprof_tables){
		.profile = profile,
		.mappings = INTERN_OF(struct pprof_mapping, id),
		.functions = INTERN_OF(struct pprof_function, id),
		.locations = INTERN_OF(struct pprof_location, id),
	};
}

void pprof_tables_deinit(struct pprof_tables *tables)
{
	free(tables->texts.items);
	free(tables->sample_types.items);
	intern_deinit(&tables->mappings);
	intern_deinit(&tables->functions);
	intern_deinit(&tables->locations);
	free(tables->unnumbered.items);
	free(tables->lines.items);
	free(tables->comments.items);
	pruning_deinit(&tables->pruning);
}

static struct opa_error *keep(struct pprof_tables *tables, struct intern *table, const char *what,
			      const void *row)
{
	uint32_t index, before = table->count;
	TRY(intern_add(table, row, &index));
	if (index <= before && !tables->repeated.what) {
		tables->repeated.what = what;
		memcpy(&tables->repeated.id, row, sizeof(tables->repeated.id));
	}
	return NULL;
}

static struct opa_error *keep_location(struct pprof_tables *tables, const Pprof__Location *message)
{
	struct pprof_location location = {
		.id = message->id,
		.mapping_id = message->mapping_id,
		.address = message->address,
		.first_line = tables->lines.count,
		.line_count = message->n_lines,
	};
	for (size_t i = 0; i < message->n_lines; i++) {
		const Pprof__Line *line = message->lines[i];
		TRY(vector_push(&tables->lines, (struct pprof_line){ line->function_id, line->line,
								     line->column }));
	}
	return keep(tables, &tables->locations, "location", &location);
}

static struct opa_error *keep_function(struct pprof_tables *tables, const Pprof__Function *message)
{
	struct pprof_function function = { message->id, message->name_text,
					   message->system_name_text, message->file_text,
					   .start_line = message->start_line };
	return function.id ? keep(tables, &tables->functions, "function", &function)
			   : vector_push(&tables->unnumbered, function);
}

struct opa_error *pprof_tables_take(struct pprof_tables *tables, const Pprof__Profile *piece)
{
	if (piece->n_strings) {
		opa_text text;
		TRY(opa_text_add(tables->profile, protobuf_to_bytes(*piece->strings), &text));
		tables->empty_strings += !text;
		return vector_push(&tables->texts, text);
	}
	if (piece->n_locations)
		return keep_location(tables, *piece->locations);
	if (piece->n_functions)
		return keep_function(tables, *piece->functions);
	if (piece->n_mappings)
		return keep(tables, &tables->mappings, "mapping",
			    &(struct pprof_mapping){ .id = (*piece->mappings)->id,
						     .message = **piece->mappings });
	if (piece->n_sample_types && tables->sample_types.count == PPROF_MAX_SAMPLE_TYPES)
		return error_new(OPA_ERROR_LIMIT, "its sample types are past the limit of %d",
				 PPROF_MAX_SAMPLE_TYPES);
	if (piece->n_sample_types)
		return vector_push(&tables->sample_types, **piece->sample_types);

	if (piece->period_type)
		tables->period_type = *piece->period_type;
	tables->is_joined |= tables->start_time && piece->start_time;
	tables->start_time = piece->start_time ?: tables->start_time;
	tables->duration = piece->duration ?: tables->duration;
	tables->period = piece->period ?: tables->period;
	tables->drop_frames = piece->drop_frames_text ?: tables->drop_frames;
	tables->keep_frames = piece->keep_frames_text ?: tables->keep_frames;
	tables->default_sample_type =
		piece->default_sample_type_text ?: tables->default_sample_type;
	return vector_append(&tables->comments, piece->comment_text, piece->n_comment_text);
}

/** Pyroscope's .NET agent wrote a function for each location, in order, and left out its id. */
static bool functions_follow_locations(const struct pprof_tables *tables)
{
	if (tables->functions.count || tables->unnumbered.count != tables->locations.count)
		return false;
	for (uint32_t i = 1; i <= tables->locations.count; i++) {
		const struct pprof_location *location = intern_row(&tables->locations, i);
		if (location->line_count != 1 ||
		    tables->lines.items[location->first_line].function_id != location->id)
			return false;
	}
	return true;
}

struct opa_error *pprof_tables_number_functions(struct pprof_tables *tables)
{
	bool follow = functions_follow_locations(tables);
	for (uint32_t i = 0; i < tables->unnumbered.count; i++) {
		struct pprof_function *function = &tables->unnumbered.items[i];
		if (follow)
			function->id =
				((struct pprof_location *)intern_row(&tables->locations, i + 1))
					->id;
		TRY(keep(tables, &tables->functions, "function", function));
	}
	return NULL;
}

opa_text pprof_tables_text(struct pprof_tables *tables, int64_t index)
{
	if ((uint64_t)index < tables->texts.count)
		return tables->texts.items[index];
	tables->dangles |= index != 0;
	return 0;
}

static void *find(struct pprof_tables *tables, const struct intern *table, uint64_t id)
{
	uint32_t index = intern_find(table, &id);
	tables->dangles |= !index && id;
	return index ? intern_row(table, index) : NULL;
}

struct pprof_location pprof_tables_location(struct pprof_tables *tables, uint64_t id)
{
	const struct pprof_location *location = find(tables, &tables->locations, id);
	return location ? *location : (struct pprof_location){ 0 };
}

/** Leaves @p ret empty if @p text is not hexadecimal, as Go's own build ids are not. */
static struct opa_error *parse_build_id(struct opa_bytes text, char_vector *ret)
{
	for (struct cursor digits = cursor_over(text, false); digits.left;) {
		uint64_t byte;
		if (!parse_number(cursor_bytes(&digits, 2), 16, &byte)) {
			ret->count = 0;
			break;
		}
		TRY(vector_push(ret, (char)byte));
	}
	return NULL;
}

/** Sets the image's kind, and gives what turns pprof's addresses into its own. */
static uint64_t classify(struct image_description *image, const Pprof__Mapping *message)
{
	image->kind = bytes_are(image->path, "[vdso]") ? OPA_IMAGE_VDSO : OPA_IMAGE_FILE;
	image->space = OPA_SPACE_FILE_OFFSET;
	if (!bytes_start_with(image->path, KERNEL_NAME))
		return message->file_offset - message->start;

	struct cursor path = cursor_over(image->path, false);
	image->kind = OPA_IMAGE_KERNEL;
	image->path = cursor_bytes(&path, strlen(KERNEL_NAME));
	image->anchor = cursor_rest(&path);
	image->space = image->anchor.size ? OPA_SPACE_ANCHOR_OFFSET : OPA_SPACE_ABSOLUTE;
	return image->anchor.size ? -message->start : 0;
}

static struct opa_error *add_image(struct pprof_tables *tables, struct pprof_mapping *mapping,
				   struct image_set *images, const struct import_target *target)
{
	const Pprof__Mapping *message = &mapping->message;
	AUTO_FREE char_vector build_id = { 0 };
	TRY(parse_build_id(
		opa_text_get(tables->profile, pprof_tables_text(tables, message->build_id_text)),
		&build_id));
	struct image_description image = {
		.identity_kind = build_id.count ? OPA_IDENTITY_BUILD_ID : 0,
		.identity = bytes_in(&build_id),
		.path = opa_text_get(tables->profile,
				     pprof_tables_text(tables, message->path_text)),
	};
	if (!image.path.size && !build_id.count)
		return NULL;
	mapping->bias = classify(&image, message);

	struct located_file found = { 0 };
	if (mapping->lacks_names && image.kind == OPA_IMAGE_FILE)
		TRY(find_binary(target->search, &(struct wanted_binary){ .image = image },
				target->notices, &found));
	image_id id;
	TRY(image_set_add(images, &image, found.elf, &id));
	return image_set_row(images, id, &mapping->image);
}

static uint32_t line_number(int64_t number)
{
	return (uint64_t)number <= UINT32_MAX ? (uint32_t)number : 0;
}

/** Makes @p *frame the line's, inlined at what it was. A line with no name is passed over. */
static struct opa_error *add_frame(struct pprof_tables *tables, const struct pprof_line *line,
				   const struct pprof_function *source, opa_index *frame)
{
	opa_text system_name = pprof_tables_text(tables, source->system_name);
	struct opa_function function = {
		.name = pprof_tables_text(tables, source->name) ?: system_name,
		.file = pprof_tables_text(tables, source->file),
		.start_line = line_number(source->start_line),
	};
	function.linkage_name = system_name == function.name ? 0 : system_name;
	if (!function.name ||
	    (!*frame && bytes_are(opa_text_get(tables->profile, function.name), "[unknown]")))
		return NULL;
	struct opa_frame row = {
		.parent = *frame,
		.line = line_number(line->line),
		.column = line_number(line->column),
	};
	TRY(opa_add_function(tables->profile, &function, &row.function));
	return opa_add_frame(tables->profile, &row, frame);
}

static struct opa_error *add_location(struct pprof_tables *tables, struct pprof_location *location)
{
	struct opa_location row = { .address = location->address };
	for (size_t i = location->line_count; i > 0; i--) {
		const struct pprof_line *line = &tables->lines.items[location->first_line + i - 1];
		const struct pprof_function *function =
			find(tables, &tables->functions, line->function_id);
		if (function && function->is_dropped && !location->has_dropped) {
			location->has_dropped = true;
			location->is_dropped = i == location->line_count;
			// A location that is dropped whole still shows at the root of a stack.
			if (!location->is_dropped)
				break;
		}
		if (function)
			TRY(add_frame(tables, line, function, &row.frame));
	}

	const struct pprof_mapping *mapping = find(tables, &tables->mappings, location->mapping_id);
	if (mapping && mapping->image) {
		const Pprof__Mapping *range = &mapping->message;
		// An address outside its mapping has no offset, and any name for it would be wrong.
		bool inside = row.address >= range->start &&
			      (row.address < range->limit || !range->limit);
		if (inside || row.frame) {
			row.image = mapping->image;
			row.address = inside ? row.address + mapping->bias : 0;
		}
	}
	return opa_add_location(tables->profile, &row, &location->row);
}

static struct opa_bytes string_at(struct pprof_tables *tables, int64_t index)
{
	return opa_text_get(tables->profile, pprof_tables_text(tables, index));
}

static struct opa_error *mark_dropped_functions(struct pprof_tables *tables)
{
	TRY(pruning_init(&tables->pruning, string_at(tables, tables->drop_frames),
			 string_at(tables, tables->keep_frames)));
	for (uint32_t i = 1; tables->drop_frames && i <= tables->functions.count; i++) {
		struct pprof_function *function = intern_row(&tables->functions, i);
		TRY(pruning_drops(&tables->pruning,
				  string_at(tables, function->name ?: function->system_name),
				  &function->is_dropped));
	}
	return NULL;
}

struct opa_error *pprof_tables_add_code(struct pprof_tables *tables,
					const struct import_target *target)
{
	TRY(mark_dropped_functions(tables));
	for (uint32_t i = 1; i <= tables->locations.count; i++) {
		const struct pprof_location *location = intern_row(&tables->locations, i);
		struct pprof_mapping *mapping =
			find(tables, &tables->mappings, location->mapping_id);
		if (mapping && !location->line_count)
			mapping->lacks_names = true;
	}
	AUTO(image_set_guard) struct image_set *images = NULL;
	TRY(image_set_create(tables->profile, &images));
	for (uint32_t i = 1; i <= tables->mappings.count; i++)
		TRY(add_image(tables, intern_row(&tables->mappings, i), images, target));
	for (uint32_t i = 1; i <= tables->locations.count; i++)
		TRY(add_location(tables, intern_row(&tables->locations, i)));
	return image_set_name_locations(images);
}
