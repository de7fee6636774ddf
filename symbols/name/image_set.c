#include "symbols/name/image_set.h"

#include "common/hash.h"
#include "common/sort.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/same_program.h"

#include <inttypes.h>
#include <sys/param.h>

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
	uint64_t layout; ///< elf_layout_hash() of its first file, which may since have been closed.
	struct symbol_table *symbols; ///< Read from the file when the first sample needs them.
	bool anchored; ///< Addresses count from the link address below, and not by load segments.
	uint64_t anchor;
	bool went_unnamed;
	char_vector is_stored; ///< By symbol: the profile has it. Asking there misses the cache.
	uint32_t last_kept;    ///< These two are counts of sweeps.
	uint32_t last_named;
	uint64_t last_used;    ///< A count of uses.
	bool was_closed;       ///< For want of descriptors.
	struct namer borrowed; ///< Is used instead of the file, if it has a table.
};

struct image_set {
	struct opa_profile *catalogue; ///< An image's id is its row here.
	VECTOR(struct known_image) images;

	struct opa_profile *profile;
	u32_vector id_of_row;
	opa_index named_locations;
	bool has_renamed;
	uint32_t sweeps;

	struct image_reopener reopener;
	size_t most_files; ///< 0 for no limit.
	size_t files;	   ///< At least as many as are open.
	uint64_t uses;
	uint32_t closings;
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
	opa_profile_destroy(set->catalogue);
	free(set);
}

/** A kernel's file is named once by the user, and a vDSO has none. */
static bool can_be_reopened(const struct known_image *image)
{
	return image->file && image->file->fd >= 0 && !image->anchored;
}

/** A deleted file would be lost for good, so it goes last. */
static uint64_t worth_of(const struct known_image *image)
{
	struct stat status;
	bool is_deleted = fstat(image->file->fd, &status) == 0 && !status.st_nlink;
	return image->last_used + ((uint64_t)is_deleted << 62);
}

struct open_file {
	uint64_t worth;
	image_id image;
};

/** Makes room for one more file. It closes a quarter at once, so that this is seldom needed. */
static struct opa_error *make_room(struct image_set *set)
{
	if (!set->most_files || ++set->files <= set->most_files)
		return NULL;
	AUTO_FREE VECTOR(struct open_file) open = { 0 };
	for (image_id i = 0; i < set->images.count; i++)
		if (can_be_reopened(&set->images.items[i]))
			TRY(vector_push(&open,
					(struct open_file){ worth_of(&set->images.items[i]), i }));
	TRY(vector_sort_by_key(&open));
	size_t kept = MIN(open.count, set->most_files * 3 / 4);
	for (size_t i = 0; i < open.count - kept; i++) {
		struct known_image *image = &set->images.items[open.items[i].image];
		forget_file(image);
		image->was_closed = true;
	}
	set->closings += kept < open.count;
	set->files = kept + 1;
	return NULL;
}

void image_set_limit_files(struct image_set *set, size_t most, struct image_reopener reopener)
{
	set->most_files = most;
	set->reopener = reopener;
}

uint32_t image_set_closings(const struct image_set *set)
{
	return set->closings;
}

static struct opa_error *use(struct image_set *set, image_id id)
{
	struct known_image *image = &set->images.items[id];
	image->last_used = ++set->uses;
	if (!image->was_closed)
		return NULL;
	image->was_closed = false;
	TRY(make_room(set));
	return set->reopener.reopen(set->reopener.context, id, &image->file);
}

struct opa_error *image_set_use_file(struct image_set *set, image_id image,
				     const struct elf_file **ret)
{
	TRY(use(set, image));
	*ret = set->images.items[image].file;
	return NULL;
}

static struct opa_error *identify_by_content(struct opa_profile *catalogue,
					     const struct elf_file *file, struct opa_image *row)
{
	struct fingerprint fingerprint;
	TRY(elf_file_fingerprint(file, opa_text_get(catalogue, row->path).data, &fingerprint));
	row->identity_kind = OPA_IDENTITY_FINGERPRINT;
	return opa_text_add(catalogue, fingerprint_bytes(&fingerprint), &row->identity);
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
	if (file)
		return identify_by_content(catalogue, file, row);

	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes identity = description->path;
	if (description->mtime)
		TRY(arena_format(&arena, &identity, "%.*s%c%" PRId64,
				 BYTES_FORMAT(description->path), '\0', description->mtime));
	row->identity_kind = OPA_IDENTITY_PATH;
	return opa_text_add(catalogue, identity, &row->identity);
}

static struct opa_error *take_file(struct image_set *set, image_id id, struct elf_file **owned)
{
	TRY(make_room(set));
	struct elf_file *file = TAKE(*owned);
	const struct opa_image *row = &opa_images(set->catalogue)[id];
	struct known_image *image = &set->images.items[id];
	// Its load segments are still to be added, and earlier addresses to be named.
	if (image->went_unnamed || image->file)
		set->named_locations = 0;
	forget_file(image);
	image->file = file;
	image->layout = elf_layout_hash(file);
	image->anchored = row->space == OPA_SPACE_ANCHOR_OFFSET &&
			  elf_find_anchor(file, opa_text_get(set->catalogue, row->anchor).data,
					  &image->anchor);
	image->went_unnamed = false;
	image->was_closed = false;
	image->row = 0;
	return NULL;
}

/**
 * Says whether @p file, which has the build-id of the image @p id, needs an image of its own. It
 * does if it is another program. So does the original of a stripped copy, in order that readers
 * find its DWARF by its path; and the copy then gets its names.
 */
static struct opa_error *compare_with_known(struct image_set *set, image_id id,
					    const struct elf_file *file, bool *is_apart)
{
	TRY(use(set, id));
	const struct known_image *known = &set->images.items[id];
	*is_apart = known->layout && (known->layout != elf_layout_hash(file) ||
				      (known->file && !elf_is_same_program(known->file, file)));
	if (*is_apart || !known->file || elf_has_section(known->file, ".symtab") ||
	    !elf_has_section(file, ".symtab"))
		return NULL;
	*is_apart = true;
	set->has_renamed |= known->last_named || known->symbols;
	AUTO(elf_file_guard) struct elf_file *copy = NULL;
	TRY(elf_file_duplicate(file, &copy));
	return copy ? take_file(set, id, &copy) : NULL;
}

static struct opa_error *add_row(struct image_set *set, const struct opa_image *row, image_id *ret)
{
	TRY(opa_add_image(set->catalogue, row, ret));
	return vector_resize(&set->images, (size_t)opa_count(set->catalogue, OPA_IMAGES) + 1);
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
	// Only the key is added at first, so that another file leaves no mark on the row.
	struct opa_image key = { row.kind, row.identity_kind, row.identity, row.space,
				 .anchor = row.anchor };
	TRY(add_row(set, &key, ret));
	bool is_apart = false;
	if (file && row.kind == OPA_IMAGE_FILE && row.identity_kind == OPA_IDENTITY_BUILD_ID)
		TRY(compare_with_known(set, *ret, file, &is_apart));
	if (is_apart)
		TRY(identify_by_content(set->catalogue, file, &row));
	TRY(add_row(set, &row, ret));

	struct known_image *image = &set->images.items[*ret];
	image->last_kept = set->sweeps;
	image->last_used = ++set->uses;
	return file && !image->file ? take_file(set, *ret, &owned) : NULL;
}

bool image_set_has_names(const struct image_set *set, image_id image)
{
	const struct known_image *known = &set->images.items[image];
	return known->file || known->borrowed.table;
}

const struct elf_file *image_set_file(const struct image_set *set, image_id image)
{
	return set->images.items[image].file;
}

void image_set_use_namer(struct image_set *set, image_id image, struct namer namer)
{
	set->images.items[image].borrowed = namer;
	set->images.items[image].is_stored.count = 0;
}

struct opa_error *image_set_row(struct image_set *set, image_id image, opa_index *ret)
{
	struct known_image *known = &set->images.items[image];
	known->last_kept = set->sweeps;
	if (image && !known->row) {
		opa_index row;
		TRY(use(set, image));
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
	TRY(namer_read_files(&(struct image_files){ .binary.elf = image->file }, image->symbols));
	if (!elf_file_changed(image->file))
		return elf_file_release_sections(image->file);
	forget_file(image);
	return NULL;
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

/** Reads the image's symbols if this is the first time that they are needed. */
static struct opa_error *get_namer(struct image_set *set, image_id id, struct namer *ret)
{
	struct known_image *image = &set->images.items[id];
	*ret = image->borrowed;
	if (ret->table)
		return NULL;
	TRY(use(set, id));
	if (image->file && !image->symbols)
		TRY(read_symbols(image));
	image->last_named = set->sweeps;
	image->went_unnamed |= !image->file;
	*ret = (struct namer){ .table = image->symbols,
			       .base = image->anchor,
			       .binary = image->file };
	if (image->file && opa_images(set->catalogue)[id].space == OPA_SPACE_FILE_OFFSET)
		ret->loads = &image->file->loads;
	return NULL;
}

struct opa_error *image_set_find_symbol(struct image_set *set, image_id image, uint64_t address,
					struct found_symbol *ret)
{
	struct namer namer;
	TRY(get_namer(set, image, &namer));
	*ret = namer_find(&namer, address);
	return NULL;
}

static struct opa_error *name_location(struct image_set *set, const struct opa_location *location)
{
	if (location->image >= set->id_of_row.count)
		return NULL;
	image_id id = set->id_of_row.items[location->image];
	struct namer namer;
	TRY(get_namer(set, id, &namer));
	struct found_symbol found = namer_find(&namer, opa_lookup_address(location));
	if (!namer.table || !found.symbol)
		return NULL;
	struct known_image *image = &set->images.items[id];
	TRY(vector_resize(&image->is_stored, namer.table->symbols.count));
	size_t place = (size_t)(found.symbol - namer.table->symbols.items);
	if (image->is_stored.items[place])
		return NULL;
	image->is_stored.items[place] = true;
	return namer_add(&namer, found, set->profile, location->image, NULL);
}

struct opa_error *image_set_name_locations(struct image_set *set)
{
	while (set->named_locations < opa_count(set->profile, OPA_LOCATIONS))
		TRY(name_location(set, &opa_locations(set->profile)[++set->named_locations]));
	return NULL;
}

bool image_set_has_renamed(const struct image_set *set)
{
	return set->has_renamed;
}

void image_set_move(struct image_set *set, struct opa_profile *profile)
{
	set->has_renamed = false;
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
