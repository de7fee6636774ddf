#include "symbols/name/image_set.h"

#include "common/hash.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/name/kallsyms.h"

#include <inttypes.h>

enum {
	/** Sweeps. Reading a large program's symbols again takes 0.1 s, so not more often. */
	LONG_IDLE = 64,
	/** Sweeps, by which time the records that mention an image have all been dealt with. */
	SHORT_IDLE = 3,
	MANY_FILES = 256,
};

struct known_image {
	opa_index row;
	struct elf_file *file;
	struct symbol_table *symbols; ///< Read from the file when the first sample needs them.
	bool anchored; ///< Addresses count from the link address below, and not by load segments.
	uint64_t anchor;
	bool went_unnamed;
	char_vector is_stored; ///< By symbol: the profile has it. Asking there misses the cache.
	uint32_t last_kept;    ///< These two are counts of sweeps.
	uint32_t last_named;

	const struct symbol_table *borrowed_symbols;
	bool uses_kallsyms;
	opa_text module;
	uint64_t base;
};

struct image_set {
	struct opa_profile *catalogue; ///< An image's id is its row here.
	VECTOR(struct known_image) images;
	const char *kallsyms_path;
	struct kallsyms *kallsyms;

	struct opa_profile *profile;
	u32_vector id_of_row;
	opa_index named_locations;
	uint32_t sweeps;
};

struct opa_error *image_set_create(struct opa_profile *profile, struct image_set **ret)
{
	AUTO(image_set_guard) struct image_set *set = NULL;
	TRY(ALLOCATE(set, 1));
	set->profile = profile;
	TRY(opa_profile_create(&set->catalogue));
	TRY(vector_resize(&set->images, 1));
	*ret = TAKE(set);
	return NULL;
}

static void forget_symbols(struct known_image *image)
{
	if (image->symbols)
		symbol_table_deinit(image->symbols);
	free(TAKE(image->symbols));
	free(image->is_stored.items);
	image->is_stored = (char_vector){ 0 };
}

static void forget_file(struct known_image *image)
{
	elf_file_destroy(TAKE(image->file));
	forget_symbols(image);
}

void image_set_destroy(struct image_set *set)
{
	if (!set)
		return;
	for (size_t i = 0; i < set->images.count; i++)
		forget_file(&set->images.items[i]);
	free(set->images.items);
	free(set->id_of_row.items);
	kallsyms_destroy(set->kallsyms);
	opa_profile_destroy(set->catalogue);
	free(set);
}

static struct opa_error *choose_identity(struct opa_profile *catalogue,
					 const struct image_description *description,
					 const struct elf_file *file, struct opa_image *row)
{
	row->identity_kind = description->identity_kind;
	if (row->identity_kind)
		return opa_text_add(catalogue, description->identity, &row->identity);
	if (file && file->build_id.size) {
		row->identity_kind = OPA_IDENTITY_BUILD_ID;
		return opa_text_add(catalogue, file->build_id, &row->identity);
	}
	if (file) {
		struct fingerprint fingerprint;
		if (file->memory)
			fingerprint = hash_fingerprint(
				bytes_at(file->memory, (size_t)file->status.st_size));
		else
			TRY(hash_file(file->fd, opa_text_get(catalogue, row->path).data,
				      &fingerprint));
		row->identity_kind = OPA_IDENTITY_FINGERPRINT;
		return opa_text_add(catalogue, fingerprint_bytes(&fingerprint), &row->identity);
	}

	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes identity = description->path;
	if (description->mtime)
		TRY(arena_format(&arena, &identity, "%.*s%c%" PRId64,
				 BYTES_FORMAT(description->path), '\0', description->mtime));
	row->identity_kind = OPA_IDENTITY_PATH;
	return opa_text_add(catalogue, identity, &row->identity);
}

struct opa_error *image_set_add(struct image_set *set, const struct image_description *description,
				struct elf_file *file, image_id *ret)
{
	AUTO(elf_file_guard) struct elf_file *owned = file;
	struct opa_image row = {
		.kind = description->kind,
		.space = description->space,
		.mtime = description->mtime,
	};
	if (file) {
		row.machine = file->header.e_machine;
		row.word_bits = elf_file_word_bits(file);
		row.byte_order = elf_file_is_big_endian(file) ? OPA_BIG_ENDIAN : OPA_LITTLE_ENDIAN;
	}
	TRY(opa_text_add(set->catalogue, description->path, &row.path));
	TRY(opa_text_add(set->catalogue, description->anchor, &row.anchor));
	TRY(choose_identity(set->catalogue, description, file, &row));
	TRY(opa_add_image(set->catalogue, &row, ret));
	TRY(vector_resize(&set->images, (size_t)opa_count(set->catalogue, OPA_IMAGES) + 1));

	struct known_image *image = &set->images.items[*ret];
	image->last_kept = set->sweeps;
	if (file && !image->file) {
		image->file = TAKE(owned);
		image->anchored =
			row.space == OPA_SPACE_ANCHOR_OFFSET &&
			elf_find_anchor(file, opa_text_get(set->catalogue, row.anchor).data,
					&image->anchor);
		// Its load segments are still to be added, and earlier addresses to be named.
		if (image->went_unnamed)
			set->named_locations = 0;
		image->went_unnamed = false;
		image->is_stored.count = 0;
		image->row = 0;
	}
	return NULL;
}

bool image_set_has_names(const struct image_set *set, image_id image)
{
	const struct known_image *known = &set->images.items[image];
	return known->file || known->uses_kallsyms || known->borrowed_symbols;
}

const struct elf_file *image_set_file(const struct image_set *set, image_id image)
{
	return set->images.items[image].file;
}

struct opa_error *image_set_use_kallsyms(struct image_set *set, image_id image, const char *path,
					 struct opa_bytes module, uint64_t base)
{
	struct known_image *known = &set->images.items[image];
	TRY(opa_text_add(set->catalogue, module, &known->module));
	known->uses_kallsyms = true;
	known->is_stored.count = 0;
	known->base = base;
	set->kallsyms_path = path;
	return NULL;
}

void image_set_use_table(struct image_set *set, image_id image, const struct symbol_table *table,
			 uint64_t base)
{
	set->images.items[image].borrowed_symbols = table;
	set->images.items[image].base = base;
	set->images.items[image].is_stored.count = 0;
}

struct opa_error *image_set_row(struct image_set *set, image_id image, opa_index *ret)
{
	struct known_image *known = &set->images.items[image];
	known->last_kept = set->sweeps;
	if (image && !known->row) {
		opa_index row;
		TRY(opa_copy(set->profile, set->catalogue, OPA_IMAGES, image, &row));
		if (row >= set->id_of_row.count)
			TRY(vector_resize(&set->id_of_row, (size_t)row + 1));
		// A kernel's other code, such as .init.text, follows as it did when linked.
		struct opa_load from_anchor = { 0, row, true, known->anchor, ~known->anchor };
		if (known->anchored)
			TRY(opa_add_load(set->profile, &from_anchor, NULL));
		for (size_t i = 0; !known->anchored && known->file && i < known->file->loads.count;
		     i++) {
			struct opa_load load = known->file->loads.items[i];
			load.image = row;
			TRY(opa_add_load(set->profile, &load, NULL));
		}
		set->id_of_row.items[row] = image;
		known->row = row;
	}
	*ret = known->row;
	return NULL;
}

static struct opa_error *read_symbols(struct known_image *image)
{
	TRY(ALLOCATE(image->symbols, 1));
	TRY(elf_add_symbols(image->file, image->symbols));
	// A file that was overwritten in place now holds another program's names.
	if (elf_file_changed(image->file)) {
		forget_file(image);
		return NULL;
	}
	TRY(elf_file_release_sections(image->file));
	return symbol_table_finish(image->symbols);
}

struct opa_error *image_set_close_file(struct image_set *set, image_id image)
{
	struct known_image *known = &set->images.items[image];
	if (known->file && !known->symbols)
		TRY(read_symbols(known));
	if (known->file && known->file->fd >= 0) {
		elf_cntl(known->file->elf, ELF_C_FDDONE);
		close(take_fd(&known->file->fd));
	}
	return NULL;
}

/** Finds the image's symbols, and what must be added to @p address to look it up in them. */
static struct opa_error *find_table(struct image_set *set, image_id id, uint64_t address,
				    const struct symbol_table **table, uint64_t *bias)
{
	struct known_image *image = &set->images.items[id];
	*table = image->borrowed_symbols;
	*bias = image->base;
	if (*table)
		return NULL;
	if (image->uses_kallsyms) {
		if (!set->kallsyms)
			TRY(kallsyms_read(set->kallsyms_path, &set->kallsyms));
		*table = kallsyms_of(set->kallsyms, opa_text_get(set->catalogue, image->module));
		return NULL;
	}

	if (image->file && !image->symbols)
		TRY(read_symbols(image));
	image->last_named = set->sweeps;
	image->went_unnamed |= !image->file;
	*bias = image->anchor;
	if (image->file && opa_images(set->catalogue)[id].space == OPA_SPACE_FILE_OFFSET) {
		const struct opa_load *load = load_holding_offset(&image->file->loads, address);
		if (!load)
			return NULL;
		*bias = load->address - load->offset;
	}
	*table = image->symbols;
	return NULL;
}

/** OProfile takes a function to reach the next one, and its reports show the padding between. */
static uint64_t padding_after(const struct elf_file *file, const struct symbol_table *table,
			      const struct symbol *symbol)
{
	const struct symbol *next = symbol + 1;
	uint64_t end = symbol->start + symbol->size;
	if (next == table->symbols.items + table->symbols.count || next->start <= end)
		return 0;
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);) {
		const GElf_Shdr *header = &section.header;
		if (header->sh_flags & SHF_EXECINSTR && symbol->start >= header->sh_addr &&
		    next->start - header->sh_addr < header->sh_size)
			return next->start - end < header->sh_addralign ? next->start - end : 0;
	}
	return 0;
}

static struct opa_error *name_location(struct image_set *set, const struct opa_location *location)
{
	if (location->image >= set->id_of_row.count)
		return NULL;
	uint64_t address = opa_lookup_address(location), bias;
	const struct symbol_table *table;
	image_id id = set->id_of_row.items[location->image];
	TRY(find_table(set, id, address, &table, &bias));
	const struct symbol *symbol = table ? symbol_table_find(table, address + bias) : NULL;
	if (!symbol)
		return NULL;
	struct known_image *image = &set->images.items[id];
	TRY(vector_resize(&image->is_stored, table->symbols.count));
	char *is_stored = &image->is_stored.items[symbol - table->symbols.items];
	if (*is_stored || symbol->start - bias > address)
		return NULL;
	*is_stored = true;

	struct opa_symbol row = {
		.start = symbol->start - bias,
		.image = location->image,
		.source = symbol->source,
		.size = symbol->size,
	};
	if (image->file &&
	    opa_images(set->profile)[location->image].identity_kind == OPA_IDENTITY_PATH)
		row.size += padding_after(image->file, table, symbol);
	TRY(profile_add_string(set->profile, symbol->name, &row.name));
	return opa_add_symbol(set->profile, &row, NULL);
}

struct opa_error *image_set_name_locations(struct image_set *set)
{
	while (set->named_locations < opa_count(set->profile, OPA_LOCATIONS))
		TRY(name_location(set, &opa_locations(set->profile)[++set->named_locations]));
	return NULL;
}

void image_set_move(struct image_set *set, struct opa_profile *profile)
{
	for (size_t i = 0; i < set->images.count; i++) {
		set->images.items[i].row = 0;
		set->images.items[i].is_stored.count = 0;
	}
	set->profile = profile;
	set->id_of_row.count = 0;
	set->named_locations = 0;
}

void image_set_keep(struct image_set *set, image_id image)
{
	set->images.items[image].last_kept = set->sweeps;
}

/** A kernel's file is named once by the user, and a vDSO has none. */
static bool can_be_reopened(const struct known_image *image)
{
	return image->file && image->file->fd >= 0 && !image->anchored;
}

void image_set_sweep(struct image_set *set)
{
	size_t open_files = 0;
	for (size_t i = 0; i < set->images.count; i++)
		open_files += can_be_reopened(&set->images.items[i]);
	set->sweeps++;
	for (size_t i = 0; i < set->images.count; i++) {
		struct known_image *image = &set->images.items[i];
		if (!can_be_reopened(image))
			continue;
		if (set->sweeps - image->last_kept >
		    (open_files > MANY_FILES ? SHORT_IDLE : LONG_IDLE))
			forget_file(image);
		else if (set->sweeps - image->last_named > LONG_IDLE)
			forget_symbols(image);
	}
}
