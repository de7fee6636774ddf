#include "symbols/name/missing_names.h"

#include "common/sort.h"
#include "format/image_description.h"
#include "symbols/elf/module_name.h"
#include "symbols/elf/plt_code.h"
#include "symbols/name/kallsyms.h"

#include <sys/param.h>

/** Between two functions. */
#define MOST_PADDING UINT64_C(4096)

typedef VECTOR(struct code_address) address_vector;

struct naming {
	struct opa_profile *profile;
	const struct name_sources *sources;
	struct opa_lookup *held;
	address_vector addresses;
	bool *has_loads; ///< By image.
	struct kallsyms *kallsyms;
};

static void naming_deinit(struct naming *naming)
{
	opa_lookup_destroy(naming->held);
	free(naming->addresses.items);
	free(naming->has_loads);
	kallsyms_destroy(naming->kallsyms);
}

/** Sorts by image, and then by address. */
static struct opa_error *sort_addresses(struct naming *naming)
{
	AUTO_FREE address_vector unsorted = naming->addresses;
	AUTO_FREE struct keyed *order = NULL;
	naming->addresses = (address_vector){ 0 };
	TRY(ALLOCATE(order, unsorted.count));
	for (uint32_t i = 0; i < unsorted.count; i++)
		order[i] = (struct keyed){ unsorted.items[i].address, i };
	TRY(sort_keyed(order, unsorted.count));
	for (size_t i = 0; i < unsorted.count; i++)
		order[i].key = unsorted.items[order[i].item].image;
	TRY(sort_keyed(order, unsorted.count));

	TRY(vector_reserve(&naming->addresses, unsorted.count));
	for (size_t i = 0; i < unsorted.count; i++)
		TRY(vector_push(&naming->addresses, unsorted.items[order[i].item]));
	return NULL;
}

static struct opa_error *list_addresses(struct naming *naming)
{
	const struct opa_profile *profile = naming->profile;
	AUTO_FREE bool *is_leaf = NULL;
	TRY(ALLOCATE(is_leaf, (size_t)opa_count(profile, OPA_LOCATIONS) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++)
		is_leaf[opa_stacks(profile)[opa_samples(profile)[i].stack].location] = true;

	for (opa_index i = 1; i <= opa_count(profile, OPA_LOCATIONS); i++) {
		const struct opa_location *location = &opa_locations(profile)[i];
		struct code_address code = { opa_lookup_address(location), location->image, 0,
					     is_leaf[i] };
		if (!location->image || location->frame ||
		    opa_images(profile)[location->image].kind == OPA_IMAGE_ANONYMOUS)
			continue;
		code.symbol = opa_find_symbol(naming->held, code.image, code.address);
		TRY(vector_push(&naming->addresses, code));
	}
	return NULL;
}

/** A stub that has only the name of its section may yet get its own. */
static bool is_named(const struct opa_profile *profile, const struct code_address *code)
{
	const struct opa_symbol *symbol = &opa_symbols(profile)[code->symbol];
	if (symbol->source == OPA_SOURCE_STUB &&
	    !plt_is_decoded(opa_images(profile)[code->image].machine))
		return bytes_end_with(opa_text_get(profile, symbol->name), "@plt");
	return symbol->name;
}

static size_t count_unnamed(const struct opa_profile *profile,
			    const struct image_addresses *addresses)
{
	size_t unnamed = 0;
	for (size_t i = 0; i < addresses->count; i++)
		unnamed += !is_named(profile, &addresses->items[i]);
	return unnamed;
}

static struct opa_error *name_addresses(struct opa_profile *profile,
					const struct image_addresses *addresses,
					const struct namer *namer)
{
	for (size_t i = 0; i < addresses->count; i++) {
		struct code_address *code = &addresses->items[i];
		if (is_named(profile, code))
			continue;
		struct found_symbol found = namer_find(namer, code->address);
		if (!found.symbol)
			continue;
		opa_index added;
		TRY(namer_add(namer, found, profile, addresses->image, &added));
		if (code->address - found.start < opa_symbols(profile)[added].size)
			code->symbol = added;
	}
	return NULL;
}

static bool has_undecoded_stubs(const struct image_files *files)
{
	const struct elf_file *binary = files->binary.elf;
	return elf_has_section(binary, ".dynamic") && !plt_is_decoded(binary->header.e_machine);
}

/**
 * Keeps only the symbols just before the addresses in doubt. Without the others, one that has no
 * size can only reach further, so this errs towards yes.
 */
static struct opa_error *binary_holds_more(const struct opa_profile *profile,
					   const struct image_addresses *addresses,
					   const struct image_files *files, bool *ret)
{
	// An address with only its function's bounds was looked up in a stripped binary's tables.
	bool is_stripped = !elf_has_section(files->binary.elf, ".symtab");
	AUTO_FREE address_vector doubtful = { 0 };
	AUTO_FREE range_vector near = { 0 };
	for (const struct code_address *code = addresses->items; code < vector_end(addresses);
	     code++) {
		const struct opa_load *load = load_holding_offset(&files->loads, code->address);
		if (!load || (is_stripped ? code->symbol : is_named(profile, code)))
			continue;
		uint64_t address = code->address - load->offset + load->address;
		uint64_t start = address - MIN(address, MOST_PADDING);
		TRY(vector_push(&near, (struct range){ start, .size = address - start + 1 }));
		TRY(vector_push(&doubtful, *code));
	}
	// If none has been looked up before, the whole table will be needed anyway.
	*ret = doubtful.count == addresses->count;
	if (*ret || !doubtful.count)
		return NULL;
	TRY(ranges_flatten(&near));
	AUTO(symbol_table_deinit) struct symbol_table table = { .only_in = &near };
	TRY(namer_read_files(files, &table));
	struct namer namer = { .table = &table, .loads = &files->loads };
	for (size_t i = 0; i < doubtful.count; i++) {
		const struct code_address *code = &doubtful.items[i];
		struct found_symbol found = namer_find(&namer, code->address);
		// Bounds that begin further back may have a shorter alias with a name.
		*ret |= found.symbol && (*found.symbol->name || !code->symbol ||
					 code->address - found.start > MOST_PADDING);
	}
	return NULL;
}

static struct opa_error *name_from_files(const struct naming *naming,
					 const struct image_addresses *addresses,
					 const struct image_files *files)
{
	// Most profiles of a large program have a few addresses that no table of its own names.
	bool has_more = files->debug.elf || files->mini_debug || has_undecoded_stubs(files);
	if (!has_more)
		TRY(binary_holds_more(naming->profile, addresses, files, &has_more));
	if (!has_more)
		return NULL;
	AUTO(symbol_table_deinit) struct symbol_table table = { 0 };
	if (naming->sources->add_stubs && has_undecoded_stubs(files))
		TRY(naming->sources->add_stubs(files->binary.elf, &table));
	TRY(namer_read_files(files, &table));
	struct namer namer = { .table = &table,
			       .loads = &files->loads,
			       .binary = files->binary.elf };
	return name_addresses(naming->profile, addresses, &namer);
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

/** Gives a namer with no table, and a warning, if the list does not fit the recording. */
static struct opa_error *bind_kallsyms(const struct naming *naming, opa_index index,
				       struct namer *ret)
{
	struct image_description image = image_description_of(naming->profile, index);
	struct kernel_placement placement = {
		.module = image.kind == OPA_IMAGE_MODULE ? module_name(image.path) : bytes_of(NULL),
	};
	if (image.space == OPA_SPACE_ANCHOR_OFFSET) {
		placement.anchor = image.anchor;
		placement.address = only_base(naming->profile, index);
	}
	placement.in_this_boot = image.space == OPA_SPACE_ABSOLUTE;
	const char *fault = kallsyms_bind(naming->kallsyms, placement, ret);
	return fault ? kallsyms_warn(naming->sources->notices, naming->sources->kallsyms, fault)
		     : NULL;
}

static struct opa_error *name_from_kallsyms(struct naming *naming,
					    const struct image_addresses *addresses)
{
	struct opa_profile *profile = naming->profile;
	const struct opa_image *images = opa_images(profile), *image = &images[addresses->image];
	bool is_module = image->kind == OPA_IMAGE_MODULE;
	// An image with some names has had a list of its own, and this one may be another kernel's.
	if (!naming->sources->kallsyms || (!is_module && image->kind != OPA_IMAGE_KERNEL) ||
	    (image->space != OPA_SPACE_ANCHOR_OFFSET && image->space != OPA_SPACE_ABSOLUTE) ||
	    count_unnamed(profile, addresses) < addresses->count)
		return NULL;
	if (!naming->kallsyms)
		TRY(kallsyms_read(naming->sources->kallsyms, &naming->kallsyms));

	// Only the kernel's anchor can show that the list is another kernel's.
	struct namer namer;
	for (opa_index i = 1; is_module && i <= opa_count(profile, OPA_IMAGES); i++) {
		if (images[i].kind != OPA_IMAGE_KERNEL ||
		    images[i].space != OPA_SPACE_ANCHOR_OFFSET)
			continue;
		TRY(bind_kallsyms(naming, i, &namer));
		if (!namer.table)
			return NULL;
	}
	TRY(bind_kallsyms(naming, addresses->image, &namer));
	return name_addresses(profile, addresses, &namer);
}

/** Adds what the profile would have had if the files had been there when it was made. */
static struct opa_error *describe_image(struct naming *naming, opa_index image,
					const struct image_files *files)
{
	struct opa_image row = opa_images(naming->profile)[image];
	const struct elf_file *file = files->binary.elf ?: files->debug.elf;
	row.machine = file->header.e_machine;
	row.word_bits = elf_file_word_bits(file);
	row.byte_order = elf_file_is_big_endian(file) ? OPA_BIG_ENDIAN : OPA_LITTLE_ENDIAN;
	TRY(opa_add_image(naming->profile, &row, NULL));
	for (size_t i = 0; !naming->has_loads[image] && i < files->loads.count; i++) {
		struct opa_load load = files->loads.items[i];
		load.image = image;
		if (load.size != UINT64_MAX)
			TRY(opa_add_load(naming->profile, &load, NULL));
	}
	return NULL;
}

static struct opa_error *name_image(struct naming *naming, const struct image_addresses *addresses)
{
	struct opa_profile *profile = naming->profile;
	const struct line_source *lines = &naming->sources->lines;
	TRY(name_from_kallsyms(naming, addresses));
	unsigned needs = count_unnamed(profile, addresses) ? NEED_NAMES : 0;
	bool lacks_lines = false;
	if (lines->are_lacking)
		TRY(lines->are_lacking(lines->context, addresses, &lacks_lines));
	needs |= lacks_lines ? NEED_LINES : 0;
	// Link addresses must not depend on which report is asked for. A module's are its offsets.
	if (!needs && (naming->has_loads[addresses->image] ||
		       opa_images(profile)[addresses->image].kind == OPA_IMAGE_MODULE))
		return NULL;

	AUTO(image_files_deinit) struct image_files files = { 0 };
	const struct file_source *source = &naming->sources->files;
	TRY(source->find(source->context, addresses->image, needs, &files));
	if (!files.loads.count)
		return NULL;
	TRY(describe_image(naming, addresses->image, &files));
	if (needs & NEED_NAMES)
		TRY(name_from_files(naming, addresses, &files));
	return lacks_lines ? lines->add(lines->context, addresses, &files) : NULL;
}

static struct opa_error *name_images(struct naming *naming)
{
	const struct opa_profile *profile = naming->profile;
	const address_vector *all = &naming->addresses;
	TRY(sort_addresses(naming));

	TRY(ALLOCATE(naming->has_loads, (size_t)opa_count(profile, OPA_IMAGES) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOADS); i++)
		naming->has_loads[opa_loads(profile)[i].image] = true;
	for (size_t at = 0; at < all->count;) {
		progress_show(naming->sources->notices->progress, "finding names", at, all->count);
		struct image_addresses addresses = { all->items[at].image, &all->items[at], 0,
						     naming->held };
		for (; at < all->count && all->items[at].image == addresses.image; at++)
			addresses.count++;
		TRY(name_image(naming, &addresses));
	}
	return NULL;
}

struct opa_error *profile_add_names(struct opa_profile *profile, const struct name_sources *sources)
{
	AUTO(naming_deinit) struct naming naming = { .profile = profile, .sources = sources };
	TRY(opa_lookup_create(profile, &naming.held));
	TRY(list_addresses(&naming));
	return name_images(&naming);
}

struct opa_error *profile_add_names_at(struct opa_profile *profile,
				       const location_vector *locations,
				       const struct name_sources *sources)
{
	AUTO(naming_deinit) struct naming naming = { .profile = profile, .sources = sources };
	for (size_t i = 0; i < locations->count; i++) {
		struct code_address code = { .address = locations->items[i].address,
					     .image = locations->items[i].image };
		TRY(vector_push(&naming.addresses, code));
	}
	return name_images(&naming);
}
