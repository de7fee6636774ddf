#include "collect/live_kernel.h"

#include "common/input.h"
#include "symbols/elf/elf_symbols.h"
#include "track/clock.h"
#include "track/this_machine.h"

#include <linux/perf_event.h>
#include <sys/param.h>

/** Takes every kernel address that no other mapping does: all of them, if they are hidden. */
#define REST_NAME "[kernel]"

/** More than any kernel's code. Other code in this span has no symbol, and so gets no name. */
enum {
	KERNEL_SPAN = 128 << 20
};

void live_kernel_deinit(struct live_kernel *kernel)
{
	kallsyms_destroy(kernel->kallsyms);
	string_pool_deinit(&kernel->module_names);
	free(kernel->modules.items);
	free(kernel->named.items);
}

static struct opa_error *announce(struct tracker *tracker, struct opa_bytes name, uint64_t start,
				  uint64_t size)
{
	struct record record = {
		.kind = RECORD_MAP,
		.mode = MODE_KERNEL,
		.map = { .start = start, .size = size, .path = name },
	};
	return tracker_feed(tracker, &record, 0);
}

static struct opa_error *list_modules(struct live_kernel *kernel, range_vector *ret)
{
	AUTO_FREE char_vector text = { 0 };
	kernel->listed_at = (uint64_t)clock_now(CLOCK_MONOTONIC);
	TRY(read_optional_file("/proc/modules", &text));
	for (struct cursor lines = cursor_over(bytes_in(&text), false); lines.left;) {
		// name size users dependencies state address
		struct cursor line = cursor_over(cursor_until(&lines, '\n'), false);
		struct opa_bytes fields[6];
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = cursor_field(&line);
		struct range module = { 0 };
		if (!parse_number(fields[1], 10, &module.size) ||
		    !parse_number(fields[5], 16, &module.start) || !module.start)
			continue;
		TRY(string_pool_add(&kernel->module_names, fields[0], &module.value));
		TRY(vector_push(ret, module));
	}
	return NULL;
}

/** The names of what has been sampled are taken from the old list before it goes. */
static struct opa_error *read_symbols(struct live_kernel *kernel)
{
	TRY(image_set_name_locations(kernel->images));
	while (kernel->named.count)
		image_set_use_namer(kernel->images, kernel->named.items[--kernel->named.count],
				    (struct namer){ 0 });
	kallsyms_destroy(TAKE(kernel->kallsyms));
	if (access(KALLSYMS, R_OK) != 0)
		return NULL;
	TRY(kallsyms_read(KALLSYMS, &kernel->kallsyms));
	uint64_t start = kallsyms_bound(kernel->kallsyms, bytes_of(KERNEL_ANCHOR));
	uint64_t end = kallsyms_bound(kernel->kallsyms, bytes_of("_etext"));
	if (start)
		kernel->core = (struct range){ .start = start,
					       .size = end > start ? end - start : KERNEL_SPAN };
	return NULL;
}

/** The names of the kernel, or of a @p module, that lies at @p address. */
static struct namer namer_at(const struct live_kernel *kernel, struct opa_bytes module,
			     uint64_t address)
{
	struct kernel_placement placement = { module, bytes_of(KERNEL_ANCHOR), address,
					      .in_this_boot = true };
	struct namer namer = { 0 };
	if (kernel->kallsyms)
		kallsyms_bind(kernel->kallsyms, placement, &namer);
	return namer;
}

/** The listed size counts data, which since Linux 6.4 lies elsewhere. Gives 0 if it has gone. */
static uint64_t size_of_code(const struct live_kernel *kernel, const struct range *module)
{
	struct opa_bytes name = string_pool_get(&kernel->module_names, module->value);
	const struct symbol_table *table = namer_at(kernel, name, module->start).table;
	uint64_t size = 0;
	for (size_t i = 0; table && i < table->symbols.count; i++) {
		const struct symbol *symbol = &table->symbols.items[i];
		if (symbol->start - module->start < module->size)
			size = MAX(size, symbol->start - module->start + symbol->size);
	}
	return MIN(size, module->size);
}

static bool has_module(const range_vector *modules, const struct range *module)
{
	for (size_t i = 0; i < modules->count; i++)
		if (memcmp(&modules->items[i], module, sizeof(*module)) == 0)
			return true;
	return false;
}

/** Nothing tells when such a module took the other's place, and so whose the samples are. */
static bool displaces_another(const struct range *module, const range_vector *now,
			      const range_vector *earlier)
{
	for (size_t i = 0; i < earlier->count; i++) {
		const struct range *old = &earlier->items[i];
		bool overlaps = module->start - old->start < old->size ||
				old->start - module->start < module->size;
		if (overlaps && !has_module(now, old))
			return !has_module(earlier, module);
	}
	return false;
}

static int compare_starts(const void *left, const void *right, void *unused)
{
	return COMPARE(((const struct range *)left)->start, ((const struct range *)right)->start);
}

static struct opa_error *announce_all(struct live_kernel *kernel, struct tracker *tracker,
				      const range_vector *modules)
{
	TRY(announce(tracker, bytes_of(REST_NAME), 0, UINT64_MAX));
	kernel->is_settled = true;
	if (!kernel->core.size)
		return NULL;
	TRY(announce(tracker, bytes_of(KERNEL_NAME), kernel->core.start, KERNEL_SPAN));
	for (size_t i = 0; i < modules->count; i++) {
		const struct range *module = &modules->items[i];
		uint64_t size = size_of_code(kernel, module);
		if (displaces_another(module, modules, &kernel->modules))
			kernel->is_settled = false;
		else if (size)
			TRY(announce(tracker, string_pool_get(&kernel->module_names, module->value),
				     module->start, size));
	}
	return NULL;
}

struct opa_error *live_kernel_announce(struct live_kernel *kernel, struct tracker *tracker)
{
	bool is_first = !kernel->listed_at;
	AUTO_FREE range_vector modules = { 0 };
	TRY(list_modules(kernel, &modules));
	vector_sort(&modules, compare_starts, NULL);
	bool has_new = false;
	for (size_t i = 0; i < modules.count; i++)
		has_new |= !has_module(&kernel->modules, &modules.items[i]);
	if (is_first || has_new)
		TRY(read_symbols(kernel));
	if (has_new || modules.count != kernel->modules.count || !kernel->is_settled)
		TRY(announce_all(kernel, tracker, &modules));
	// Modules come last in kallsyms, so those that it had were there until now.
	kernel->valid_until = (uint64_t)clock_now(CLOCK_MONOTONIC);
	kernel->modules.count = 0;
	return vector_append(&kernel->modules, modules.items, modules.count);
}

static bool may_be_in_module(const struct live_kernel *kernel, const struct sample_record *sample)
{
	const struct range *core = &kernel->core;
	struct cursor chain = sample->chain;
	for (uint64_t address = sample->address; address != PERF_CONTEXT_USER;
	     address = chain.left ? cursor_u64(&chain) : PERF_CONTEXT_USER)
		if (address < PERF_CONTEXT_MAX && address - core->start >= core->size)
			return core->size;
	return false;
}

// Many short commands have no kernel samples, and so never pay for any of this.
struct opa_error *live_kernel_observe(struct live_kernel *kernel, struct tracker *tracker,
				      const struct record *record)
{
	if (record->kind != RECORD_SAMPLE || record->mode != MODE_KERNEL)
		return NULL;
	if (kernel->listed_at && !kernel->is_settled && record->time > kernel->listed_at)
		TRY(announce_all(kernel, tracker, &kernel->modules));
	bool is_stale = !kernel->listed_at || (record->time > kernel->valid_until &&
					       may_be_in_module(kernel, &record->sample));
	return is_stale ? live_kernel_announce(kernel, tracker) : NULL;
}

struct opa_error *live_kernel_functions(struct live_kernel *kernel, struct tracker *tracker,
					struct opa_bytes module, const struct symbol_table **ret)
{
	if (!kernel->listed_at ||
	    (module.size && kernel->core.size && !namer_at(kernel, module, 0).table))
		TRY(live_kernel_announce(kernel, tracker));
	*ret = namer_at(kernel, module, 0).table;
	return NULL;
}

/** Describes a module, or with no name the kernel. The identity is kept in @p text. */
static struct opa_error *describe(struct opa_bytes module, char_vector *text,
				  struct image_description *ret)
{
	*ret = (struct image_description){
		.kind = module.size ? OPA_IMAGE_MODULE : OPA_IMAGE_KERNEL,
		.identity_kind = OPA_IDENTITY_BUILD_ID,
		.space = OPA_SPACE_ANCHOR_OFFSET,
		.anchor = bytes_of(module.size ? MODULE_ANCHOR : KERNEL_ANCHOR),
		.path = module.size ? module : bytes_of(KERNEL_NAME),
	};
	TRY(running_build_id(module, text, &ret->identity));
	if (ret->identity.size)
		return NULL;
	TRY(read_optional_file("/proc/sys/kernel/random/boot_id", text));
	TRY(vector_append(text, ret->path.data, ret->path.size));
	ret->identity_kind = OPA_IDENTITY_BOOT;
	ret->identity = bytes_in(text);
	return NULL;
}

struct opa_error *live_kernel_identify(struct live_kernel *kernel, const struct map_record *map,
				       struct region *region)
{
	struct image_set *images = kernel->images;
	struct image_description image = { .kind = OPA_IMAGE_KERNEL, .path = map->path };
	if (bytes_are(map->path, REST_NAME)) {
		image.space = OPA_SPACE_ABSOLUTE;
		region->kind = REGION_OPAQUE;
		return image_set_add(images, &image, NULL, &region->image.id);
	}

	AUTO_FREE char_vector text = { 0 };
	struct opa_bytes module = bytes_are(map->path, KERNEL_NAME) ? bytes_of(NULL) : map->path;
	TRY(describe(module, &text, &image));
	TRY(image_set_add(images, &image, NULL, &region->image.id));
	if (image_set_file(images, region->image.id) || !kernel->kallsyms)
		return NULL;
	image_set_use_namer(images, region->image.id, namer_at(kernel, module, map->start));
	return vector_push(&kernel->named, region->image.id);
}

struct opa_error *live_kernel_use_file(struct live_kernel *kernel, const char *path)
{
	AUTO_FREE char_vector text = { 0 };
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	struct image_description image;
	TRY(describe(bytes_of(NULL), &text, &image));
	TRY(elf_file_open(path, &file));
	if (!file)
		return error_new(OPA_ERROR_USAGE, "%s is not a readable, uncompressed kernel",
				 path);
	if (image.identity_kind == OPA_IDENTITY_BUILD_ID &&
	    !bytes_equal(file->build_id, image.identity))
		return error_new(
			OPA_ERROR_USAGE,
			"%s is not the running kernel: its build-id differs; leave it out, and the"
			" names come from kallsyms",
			path);
	// Only on 32-bit ARM is a kernel sure to lie where it was linked, if kallsyms cannot tell.
	if (file->header.e_machine == EM_ARM &&
	    elf_find_anchor(file, KERNEL_ANCHOR, &kernel->core.start))
		kernel->core.size = KERNEL_SPAN;
	return image_set_add(kernel->images, &image, TAKE(file), &(image_id){ 0 });
}
