#include "symbols/name/completion.h"

#include "common/sort.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/find/unpack.h"
#include "symbols/name/kallsyms.h"

enum {
	/** A kernel is only ever moved by whole pages. */
	SMALLEST_PAGE = 4096
};

static void completion_deinit(struct completion *completion)
{
	locator_deinit(&completion->locator);
	opa_lookup_destroy(completion->held);
	free(completion->spots.items);
	free(completion->has_loads);
	kallsyms_destroy(completion->kallsyms);
}

/** Sorts by image, and then by address. */
static struct opa_error *sort_spots(struct completion *completion)
{
	AUTO_FREE __typeof__(completion->spots) unsorted = completion->spots;
	AUTO_FREE struct keyed *order = NULL;
	completion->spots = (__typeof__(unsorted)){ 0 };
	TRY(ALLOCATE(order, unsorted.count));
	for (uint32_t i = 0; i < unsorted.count; i++)
		order[i] = (struct keyed){ unsorted.items[i].address, i };
	TRY(sort_keyed(order, unsorted.count));
	for (size_t i = 0; i < unsorted.count; i++)
		order[i].key = unsorted.items[order[i].item].image;
	TRY(sort_keyed(order, unsorted.count));

	TRY(vector_reserve(&completion->spots, unsorted.count));
	for (size_t i = 0; i < unsorted.count; i++)
		TRY(vector_push(&completion->spots, unsorted.items[order[i].item]));
	return NULL;
}

static struct opa_error *list_spots(struct completion *completion)
{
	const struct opa_profile *profile = completion->profile;
	AUTO_FREE bool *is_leaf = NULL;
	TRY(ALLOCATE(is_leaf, (size_t)opa_count(profile, OPA_LOCATIONS) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++)
		is_leaf[opa_stacks(profile)[opa_samples(profile)[i].stack].location] = true;

	for (opa_index i = 1; i <= opa_count(profile, OPA_LOCATIONS); i++) {
		const struct opa_location *location = &opa_locations(profile)[i];
		struct spot spot = { opa_lookup_address(location), location->image, 0, is_leaf[i] };
		if (!location->image || location->frame ||
		    opa_images(profile)[location->image].kind == OPA_IMAGE_ANONYMOUS)
			continue;
		spot.symbol = opa_find_symbol(completion->held, spot.image, spot.address);
		TRY(vector_push(&completion->spots, spot));
	}
	return NULL;
}

static bool is_named(const struct opa_profile *profile, const struct spot *spot)
{
	return opa_symbols(profile)[spot->symbol].name;
}

static size_t count_unnamed(const struct opa_profile *profile, const struct image_spots *task)
{
	size_t unnamed = 0;
	for (size_t i = 0; i < task->count; i++)
		unnamed += !is_named(profile, &task->spots[i]);
	return unnamed;
}

static struct opa_error *name_spots(struct opa_profile *profile, const struct image_spots *task,
				    const struct symbol_table *table, const load_vector *loads)
{
	for (struct spot *spot = task->spots; spot < task->spots + task->count; spot++) {
		const struct opa_load *load = load_holding_offset(loads, spot->address);
		if (!load || is_named(profile, spot))
			continue;
		uint64_t bias = load->address - load->offset;
		const struct symbol *symbol = symbol_table_find(table, spot->address + bias);
		if (!symbol || symbol->start - bias > spot->address)
			continue;
		struct opa_symbol row = {
			.start = symbol->start - bias,
			.image = task->image,
			.source = symbol->source,
			.size = symbol->size,
		};
		TRY(profile_add_string(profile, symbol->name, &row.name));
		opa_index added;
		TRY(opa_add_symbol(profile, &row, &added));
		if (spot->address - row.start < opa_symbols(profile)[added].size)
			spot->symbol = added;
	}
	return NULL;
}

/** Whether the names that the profile has for an image came from this very file. */
static bool was_read_already(const struct completion *completion, const struct image_spots *task,
			     const struct located_file *binary)
{
	if (!binary->elf || !binary->path)
		return false;
	const struct opa_profile *profile = completion->profile;
	const struct opa_image *image = &opa_images(profile)[task->image];
	bool is_whole = opa_count(profile, OPA_RUNS) == 1 && !completion->locator.notices->damaged;
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++)
		is_whole &= !opa_parts(profile)[i].damaged;
	bool is_stripped = !elf_find_section(binary->elf, ".symtab", &(struct elf_section){ 0 });
	bool had_its_table = false;
	for (size_t i = 0; i < task->count; i++)
		had_its_table |= opa_symbols(profile)[task->spots[i].symbol].source ==
				 (is_stripped ? OPA_SOURCE_UNWIND_TABLE : OPA_SOURCE_SYMTAB);
	return is_whole && had_its_table &&
	       bytes_are(opa_text_get(profile, image->path), binary->path) &&
	       (!image->mtime || binary->elf->status.st_mtime == image->mtime);
}

static struct opa_error *name_from_files(const struct completion *completion,
					 const struct image_spots *task,
					 const struct image_files *files)
{
	const struct elf_file *binary = files->binary.elf, *debug = files->debug.elf;
	AUTO(symbol_table_deinit) struct symbol_table table = { 0 };
	AUTO(elf_file_guard) struct elf_file *mini = NULL;
	if (debug)
		TRY(elf_add_debug_symbols(debug, binary, files->debug_shift, &table));
	else
		TRY(unpack_mini_debug_info(
			binary,
			files->binary.path
				?: image_description_of(completion->profile, task->image).path.data,
			completion->locator.notices, &mini));
	if (!debug && !mini && was_read_already(completion, task, &files->binary))
		return NULL;
	if (mini)
		TRY(elf_add_debug_symbols(mini, binary, image_files_shift(files, mini), &table));
	if (binary)
		TRY(elf_add_symbols(binary, &table));
	TRY(symbol_table_finish(&table));
	return image_files_changed(files)
		       ? NULL
		       : name_spots(completion->profile, task, &table, &files->loads);
}

/** The run-time address of an image's address 0, if all of its mappings agree on one; or 0. */
static uint64_t only_base(const struct opa_profile *profile, opa_index image)
{
	uint64_t base = 0;
	for (opa_index i = 1; i <= opa_count(profile, OPA_MAPPINGS); i++) {
		const struct opa_mapping *mapping = &opa_mappings(profile)[i];
		if (mapping->image != image)
			continue;
		if (base && base != mapping->start - mapping->offset)
			return 0;
		base = mapping->start - mapping->offset;
	}
	return base;
}

/** Finds the kernel's anchor in the list, and how far it is from where it was recorded. */
static struct opa_error *line_up(const struct completion *completion, opa_index kernel,
				 uint64_t *base, uint64_t *moved)
{
	const char *path = completion->locator.search->kallsyms;
	struct opa_bytes anchor = image_description_of(completion->profile, kernel).anchor;
	TRY(kallsyms_read_address(path, anchor, base));
	*moved = *base - (only_base(completion->profile, kernel) ?: *base);
	if (!*base)
		return notices_warn(completion->locator.notices,
				    "%s has no address for %s; copy /proc/kallsyms as root", path,
				    anchor.data);
	if (*moved % SMALLEST_PAGE == 0)
		return NULL;
	*base = 0;
	return notices_warn(completion->locator.notices,
			    "%s was not used: it is from another kernel than the recording", path);
}

/** Where the image's address 0 is in the list, or 0. Modules move with each boot. */
static struct opa_error *find_base(const struct completion *completion, opa_index image,
				   uint64_t *ret)
{
	const struct opa_image *images = opa_images(completion->profile);
	uint64_t moved = 0;
	if (images[image].kind == OPA_IMAGE_KERNEL)
		return line_up(completion, image, ret, &moved);
	for (opa_index i = 1; !moved && i <= opa_count(completion->profile, OPA_IMAGES); i++)
		if (images[i].kind == OPA_IMAGE_KERNEL &&
		    images[i].space == OPA_SPACE_ANCHOR_OFFSET)
			TRY(line_up(completion, i, ret, &moved));
	*ret = moved ? 0 : only_base(completion->profile, image);
	return NULL;
}

static struct opa_error *name_from_kallsyms(struct completion *completion,
					    const struct image_spots *task)
{
	struct opa_profile *profile = completion->profile;
	const char *path = completion->locator.search->kallsyms;
	struct image_description image = image_description_of(profile, task->image);
	bool is_module = image.kind == OPA_IMAGE_MODULE;
	// An image with some names has had a list of its own, and this one may be another kernel's.
	if (!path || (!is_module && image.kind != OPA_IMAGE_KERNEL) ||
	    count_unnamed(profile, task) < task->count)
		return NULL;

	struct opa_load load = { .size = UINT64_MAX };
	if (image.space == OPA_SPACE_ANCHOR_OFFSET)
		TRY(find_base(completion, task->image, &load.address));
	if (!load.address && image.space != OPA_SPACE_ABSOLUTE)
		return NULL;
	if (!completion->kallsyms)
		TRY(kallsyms_read(path, &completion->kallsyms));
	const struct symbol_table *table = kallsyms_of(
		completion->kallsyms, is_module ? module_name(image.path) : bytes_of(NULL));
	return table ? name_spots(profile, task, table, &(load_vector){ &load, 1, 1 }) : NULL;
}

/** Adds what the profile would have had if the files had been there when it was made. */
static struct opa_error *describe_image(struct completion *completion, opa_index image,
					const struct image_files *files)
{
	struct opa_image row = opa_images(completion->profile)[image];
	const struct elf_file *file = files->binary.elf ?: files->debug.elf;
	row.machine = file->header.e_machine;
	row.word_bits = elf_file_word_bits(file);
	row.byte_order = elf_file_is_big_endian(file) ? OPA_BIG_ENDIAN : OPA_LITTLE_ENDIAN;
	TRY(opa_add_image(completion->profile, &row, NULL));
	for (size_t i = 0; !completion->has_loads[image] && i < files->loads.count; i++) {
		struct opa_load load = files->loads.items[i];
		load.image = image;
		if (load.size != UINT64_MAX)
			TRY(opa_add_load(completion->profile, &load, NULL));
	}
	return NULL;
}

static struct opa_error *complete_image(struct completion *completion,
					const struct image_spots *task)
{
	struct opa_profile *profile = completion->profile;
	TRY(name_from_kallsyms(completion, task));
	unsigned needs = count_unnamed(profile, task) ? NEED_NAMES : 0;
	const struct line_source *lines = completion->lines;
	bool lacks_lines = false;
	if (lines)
		TRY(lines->are_lacking(completion, task, &lacks_lines));
	needs |= lacks_lines ? NEED_LINES : 0;
	// Link addresses must not depend on which report is asked for. A module's are its offsets.
	if (!needs && (completion->has_loads[task->image] ||
		       opa_images(profile)[task->image].kind == OPA_IMAGE_MODULE))
		return NULL;

	AUTO(image_files_deinit) struct image_files files = { 0 };
	TRY(image_files_find(&completion->locator, task->image, needs, &files));
	if (!files.loads.count)
		return NULL;
	TRY(describe_image(completion, task->image, &files));
	if (needs & NEED_NAMES)
		TRY(name_from_files(completion, task, &files));
	return lacks_lines ? lines->add(completion, task, &files) : NULL;
}

static struct opa_error *complete_spots(struct completion *completion)
{
	const struct opa_profile *profile = completion->profile;
	TRY(sort_spots(completion));

	TRY(ALLOCATE(completion->has_loads, (size_t)opa_count(profile, OPA_IMAGES) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOADS); i++)
		completion->has_loads[opa_loads(profile)[i].image] = true;
	for (size_t at = 0; at < completion->spots.count;) {
		progress_show(completion->locator.notices->progress, "finding names", at,
			      completion->spots.count);
		struct image_spots task = { completion->spots.items[at].image,
					    &completion->spots.items[at], 0 };
		for (; at < completion->spots.count &&
		       completion->spots.items[at].image == task.image;
		     at++)
			task.count++;
		TRY(complete_image(completion, &task));
	}
	return NULL;
}

struct opa_error *profile_complete_from_files(struct opa_profile *profile,
					      const struct line_source *lines,
					      struct file_search *search, struct notices *notices)
{
	AUTO(completion_deinit)
	struct completion completion = { .profile = profile, .lines = lines };
	TRY(locator_init(&completion.locator, profile, search, notices));
	TRY(opa_lookup_create(profile, &completion.held));
	TRY(list_spots(&completion));
	return complete_spots(&completion);
}

struct opa_error *profile_name_addresses(struct opa_profile *profile,
					 const location_vector *addresses,
					 struct file_search *search, struct notices *notices)
{
	AUTO(completion_deinit) struct completion completion = { .profile = profile };
	TRY(locator_init(&completion.locator, profile, search, notices));
	for (size_t i = 0; i < addresses->count; i++)
		TRY(vector_push(&completion.spots,
				(struct spot){ .address = addresses->items[i].address,
					       .image = addresses->items[i].image }));
	return complete_spots(&completion);
}
