#include "import/simpleperf/names.h"

#include "symbols/name/namer.h"
#include "track/this_machine.h"

#include <sys/param.h>

enum {
	GENERATED_TABLE = 0,
	/** Each generated function has this many bits of addresses to itself. */
	METHOD_BITS = 24,
	/** One build may lie at several paths, and each lists only what was hit there. */
	MAX_BINDINGS_OF_IMAGE = 64,
};

/** A table that names an image, whose address 0 is `base` there. */
struct binding {
	uint64_t base;
	opa_index image;
	uint32_t table;

	uint32_t previous; ///< Of the same image.
	uint32_t depth;
};

void embedded_names_init(struct embedded_names *names, const struct simpleperf *simpleperf)
{
	*names = (struct embedded_names){
		.simpleperf = simpleperf,
		.bindings = INTERN_OF(struct binding, table),
	};
}

void embedded_names_deinit(struct embedded_names *names)
{
	for (size_t i = 0; i < names->tables.count; i++)
		symbol_table_deinit(&names->tables.items[i]);
	free(names->tables.items);
	symbol_table_deinit(&names->generated);
	string_pool_deinit(&names->methods);
	intern_deinit(&names->bindings);
	free(names->last_binding.items);
}

struct opa_bytes generated_image_name(const struct embedded_names *names, struct opa_bytes path)
{
	const struct simpleperf_file *file = simpleperf_find_file(names->simpleperf, path);
	if (file && file->type == LISTED_SYMBOL_MAP)
		return path;
	static const char zygote[] = "jit_zygote_cache";
	return bytes_of(memmem(path.data, path.size, zygote, strlen(zygote)) ? "[JIT zygote cache]"
									     : "[JIT app cache]");
}

/** Makes the file's table when it is first needed. */
static struct opa_error *make_table(struct embedded_names *names,
				    const struct simpleperf_file *file, uint32_t *ret)
{
	*ret = intern_find(&names->simpleperf->files, &file->key);
	if (*ret >= names->tables.count)
		TRY(vector_resize(&names->tables, (size_t)*ret + 1));
	struct symbol_table *table = &names->tables.items[*ret];
	if (table->symbols.count)
		return NULL;
	// They may be from any of an ELF file's tables, so those of the real file are preferred.
	uint8_t source = file->type == LISTED_KERNEL ? OPA_SOURCE_KALLSYMS : OPA_SOURCE_DYNSYM;
	for (size_t i = 0; i < file->symbols.count; i++) {
		const struct listed_symbol *listed = &file->symbols.items[i];
		struct symbol symbol = { listed->start, listed->size, .source = source };
		TRY(symbol_table_add(table, symbol, listed->name));
	}
	return symbol_table_finish(table);
}

struct opa_error *embedded_names_place(struct embedded_names *names, const struct map_record *map,
				       uint64_t *ret)
{
	// No name reaches this far.
	*ret = UINT64_C(1) << 62;
	const struct simpleperf_file *file = simpleperf_find_file(names->simpleperf, map->path);
	if (!file || !file->symbols.count || map->size >> METHOD_BITS)
		return NULL;
	uint32_t table, method;
	TRY(make_table(names, file, &table));
	const struct symbol *found = symbol_table_find(&names->tables.items[table], map->start);
	if (!found || found->start != map->start || found->size < map->size)
		return NULL;
	TRY(string_pool_add(&names->methods, bytes_of(found->name), &method));
	*ret = (uint64_t)(method - 1) << METHOD_BITS;
	struct symbol symbol = { *ret, map->size, .source = OPA_SOURCE_JIT };
	return symbol_table_add(&names->generated, symbol, bytes_of(found->name));
}

/** Later bindings of an image are tried first. */
static struct opa_error *add_binding(struct embedded_names *names, struct binding binding)
{
	if (binding.image >= names->last_binding.count)
		TRY(vector_resize(&names->last_binding, (size_t)binding.image + 1));
	uint32_t *last = &names->last_binding.items[binding.image];
	binding.previous = *last;
	if (*last)
		binding.depth = ((struct binding *)intern_row(&names->bindings, *last))->depth + 1;
	if (binding.depth == MAX_BINDINGS_OF_IMAGE || intern_find(&names->bindings, &binding))
		return NULL;
	return intern_add(&names->bindings, &binding, last);
}

static uint64_t base_of(const struct simpleperf_file *file, const struct map_record *map)
{
	switch (file->type) {
	case LISTED_KERNEL:
		return map->start - map->offset;
	case LISTED_MODULE:
	case LISTED_ELF:
		// Old releases took each mapping to start with the lowest address.
		return file->lowest_address -
		       (file->lowest_offset == NO_OFFSET ? map->offset : file->lowest_offset);
	default:
		return 0;
	}
}

static struct opa_error *bind_file(struct embedded_names *names, opa_index image,
				   struct opa_bytes path, const struct map_record *map)
{
	const struct simpleperf_file *file = simpleperf_find_file(names->simpleperf, path);
	if (!file || !file->symbols.count)
		return NULL;
	uint32_t table;
	TRY(make_table(names, file, &table));
	return add_binding(
		names,
		(struct binding){ .base = base_of(file, map), .image = image, .table = table });
}

struct opa_error *embedded_names_bind(struct embedded_names *names,
				      const struct opa_profile *profile, opa_index image,
				      const struct map_record *map)
{
	if (map->protection & SIMPLEPERF_GENERATED)
		return add_binding(names,
				   (struct binding){ .image = image, .table = GENERATED_TABLE });
	// Without the module's file, the device had its symbols from the kernel.
	if (opa_images(profile)[image].kind == OPA_IMAGE_MODULE)
		TRY(bind_file(names, image, bytes_of(KERNEL_NAME), map));
	return bind_file(names, image, map->path, map);
}

static struct opa_error *name_location(const struct embedded_names *names,
				       struct opa_profile *profile, struct opa_location location)
{
	if (location.image >= names->last_binding.count)
		return NULL;
	for (uint32_t next = names->last_binding.items[location.image]; next;) {
		const struct binding *binding = intern_row(&names->bindings, next);
		struct namer namer = { &names->generated, .base = binding->base };
		if (binding->table != GENERATED_TABLE)
			namer.table = &names->tables.items[binding->table];
		struct found_symbol found = namer_find(&namer, opa_lookup_address(&location));
		if (found.symbol)
			return namer_add(&namer, found, profile, location.image, NULL);
		next = binding->previous;
	}
	return NULL;
}

struct opa_error *embedded_names_add(struct embedded_names *names, struct opa_profile *profile)
{
	TRY(symbol_table_finish(&names->generated));
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOCATIONS); i++)
		TRY(name_location(names, profile, opa_locations(profile)[i]));
	return NULL;
}
