#include "track/code_cache.h"

#include <sys/param.h>

enum {
	CACHE_BITS = 16,
	MAX_CODE_READ = 8192,
};

struct code_cache {
	struct tasks *tasks;
	VECTOR(struct unwind_table *) tables; ///< By image.
	struct string_pool rules;	      ///< Nearly all addresses share a few hundred.
	struct code_point points[1 << CACHE_BITS];
};

struct opa_error *code_cache_create(struct tasks *tasks, struct code_cache **ret)
{
	TRY(ALLOCATE(*ret, 1));
	(*ret)->tasks = tasks;
	return NULL;
}

void code_cache_destroy(struct code_cache *cache)
{
	if (!cache)
		return;
	for (size_t i = 0; i < cache->tables.count; i++)
		unwind_table_destroy(cache->tables.items[i]);
	free(cache->tables.items);
	string_pool_deinit(&cache->rules);
	free(cache);
}

void code_cache_sweep(struct code_cache *cache)
{
	bool has_closed = false;
	for (image_id i = 0; i < cache->tables.count; i++) {
		if (cache->tables.items[i] && !image_set_file(cache->tasks->images, i)) {
			unwind_table_destroy(TAKE(cache->tables.items[i]));
			has_closed = true;
		}
	}
	// A point that is found must have its table.
	for (size_t i = 0; has_closed && i < (size_t)1 << CACHE_BITS; i++)
		if (cache->points[i].image && !code_cache_table(cache, &cache->points[i]))
			cache->points[i].image = 0;
}

struct unwind_table *code_cache_table(const struct code_cache *cache,
				      const struct code_point *point)
{
	return point->image < cache->tables.count ? cache->tables.items[point->image] : NULL;
}

struct opa_error *code_cache_function(const struct code_cache *cache,
				      const struct code_point *point, struct found_symbol *ret)
{
	return image_set_find_symbol(cache->tasks->images, point->image, point->offset, ret);
}

static uint8_t find_signal_frame(const struct architecture *architecture,
				 const struct unwind_table *table, uint64_t offset)
{
	const struct signal_frame *frames = architecture->signal_frames;
	if (!frames->code)
		return 0;
	// Instructions are aligned, so an odd offset is the byte before a return address.
	struct code_sample code = unwind_table_code(table, offset + offset % 2);
	for (size_t i = 0; i < ARRAY_SIZE(architecture->signal_frames) && frames[i].code; i++)
		if (memcmp(code.bytes, frames[i].code, frames[i].code_size) == 0)
			return (uint8_t)(i + 1);
	return 0;
}

static struct opa_error *keep(struct code_cache *cache, struct opa_bytes bytes, const void **ret)
{
	uint32_t index;
	TRY(string_pool_add(&cache->rules, bytes, &index));
	*ret = string_pool_get(&cache->rules, index).data;
	return NULL;
}

static struct opa_error *guess_from_code(struct code_cache *cache, const struct elf_file *file,
					 struct code_point *point)
{
	struct found_symbol function;
	TRY(code_cache_function(cache, point, &function));
	if (!function.symbol)
		return NULL;
	char code[MAX_CODE_READ];
	size_t size = elf_file_read(file, function.start, code,
				    (size_t)MIN(function.symbol->size, sizeof(code)));
	struct frame_guess guess = { function.start,
				     .end = function.start + function.symbol->size };
	guess_frame(file->header.e_machine, bytes_at(code, size), point->offset, &guess);

	const void *kept;
	size = offsetof(struct frame_guess, rule) + unwind_rule_bytes(&guess.rule).size;
	TRY(keep(cache, bytes_at(&guess, size), &kept));
	point->kind = CODE_GUESSED;
	point->guess = kept;
	return NULL;
}

static struct opa_error *describe(struct code_cache *cache, struct unwind_table *table,
				  struct code_point *point)
{
	const struct elf_file *file = unwind_table_file(table);
	uint64_t address;
	if (!unwind_table_address(table, point->offset, &address))
		return NULL;
	if (go_find_frame(unwind_table_go(table), address, &point->go)) {
		point->kind = CODE_GO;
		return NULL;
	}
	struct unwind_rule rule;
	bool has_rule;
	TRY(unwind_table_find(table, point->offset, &rule, &has_rule));
	point->is_in_plt = unwind_table_has_stub(table, address);
	point->kind = has_rule ? CODE_RULED : point->is_in_plt ? CODE_STUB : CODE_UNKNOWN;
	if (!has_rule)
		return point->is_in_plt ? NULL : guess_from_code(cache, file, point);
	const void *kept;
	TRY(keep(cache, unwind_rule_bytes(&rule), &kept));
	point->rule = kept;
	return NULL;
}

static struct opa_error *open_table(struct code_cache *cache, image_id image,
				    struct unwind_table **ret)
{
	if (image >= cache->tables.count)
		TRY(vector_resize(&cache->tables, (size_t)image + 1));
	const struct elf_file *file;
	TRY(image_set_use_file(cache->tasks->images, image, &file));
	if (!cache->tables.items[image] && file)
		TRY(unwind_table_create(file, &cache->tables.items[image]));
	*ret = cache->tables.items[image];
	return NULL;
}

/** By exact address, since the ranges that libdw gives for a rule are not to be trusted. */
static struct code_point *entry_for(struct code_cache *cache, image_id image, uint64_t offset)
{
	uint64_t hash = (offset + ((uint64_t)image << 32)) * UINT64_C(0x9e3779b97f4a7c15);
	return &cache->points[hash >> (64 - CACHE_BITS)];
}

struct opa_error *code_cache_find(struct code_cache *cache, const struct architecture *architecture,
				  const address_space *space, uint64_t address, bool is_return,
				  struct code_point *ret)
{
	address -= is_return;
	struct region *region = address_space_find(space, address);
	if (!region || (region->kind != REGION_IMAGE && region->kind != REGION_COPY)) {
		*ret = (struct code_point){ .kind = region ? CODE_GENERATED : CODE_UNREADABLE };
		return NULL;
	}
	opa_index row;
	if (region->image.pending)
		TRY(tasks_image_row(cache->tasks, region, &row));
	uint64_t offset = address - region->start + region->offset;
	struct code_point *cached = entry_for(cache, region->image.id, offset);
	bool is_cached = cached->image == region->image.id && cached->offset == offset;
	*ret = is_cached ? *cached : (struct code_point){ offset, .image = region->image.id };
	if (is_cached && (!is_return || ret->has_call))
		return NULL;

	struct unwind_table *table;
	TRY(open_table(cache, ret->image, &table));
	if (!table || !unwind_table_file(table))
		return NULL;
	if (!is_cached) {
		TRY(describe(cache, table, ret));
		ret->signal = find_signal_frame(architecture, table, offset);
	}
	if (is_return)
		ret->call = decode_call(
			unwind_table_file(table)->header.e_machine,
			unwind_table_code(table, offset + 1 - sizeof(struct code_sample)));
	ret->has_call = is_return;
	*cached = *ret;
	return NULL;
}
