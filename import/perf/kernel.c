#include "import/perf/kernel.h"

#include "symbols/elf/elf_symbols.h"
#include "track/this_machine.h"

void kernel_images_deinit(struct kernel_images *kernel)
{
	task_deinit(&kernel->reading);
	kallsyms_destroy(kernel->whole_list);
	kallsyms_destroy(kernel->list);
}

/**
 * Whether the running kernel, or its @p module, is @p image. One that was recorded in this boot
 * without a build-id gets it now.
 */
static struct opa_error *is_running(struct sources *sources, struct opa_bytes module,
				    struct image_description *image, bool *ret)
{
	AUTO_FREE char_vector notes = { 0 };
	struct opa_bytes running;
	TRY(running_build_id(module, &notes, &running));
	*ret = build_ids_match(running, image->identity);
	if (image->identity.size)
		return NULL;
	TRY(sources_in_this_boot(sources, ret));
	TRY(arena_copy(&sources->arena, running, &running));
	if (*ret)
		set_build_id(image, running);
	return NULL;
}

/** Takes *list, unless it cannot be lined up with the recording; and then tells why. */
static const char *adopt_list(struct kernel_images *kernel, struct kallsyms **list,
			      enum list_origin origin)
{
	const struct kernel_place *place = &kernel->sources->kernel;
	struct kernel_placement placement = { .address = place->anchor_address };
	if (place->anchor_address)
		placement.anchor = place->anchor;
	const char *fault = kallsyms_bind(*list, placement, &kernel->namer);
	if (!fault) {
		kernel->list = TAKE(*list);
		kernel->origin = origin;
	}
	return fault;
}

static struct opa_error *try_list(struct kernel_images *kernel, const char *path,
				  enum list_origin origin)
{
	AUTO(kallsyms_guard) struct kallsyms *list = NULL;
	if (kernel->list || !path || (origin != LIST_VOUCHED_FOR && access(path, R_OK) != 0))
		return NULL;
	TRY(kallsyms_read(path, &list));
	const char *fault = adopt_list(kernel, &list, origin);
	return fault && origin == LIST_VOUCHED_FOR
		       ? kallsyms_warn(kernel->sources->target->notices, path, fault)
		       : NULL;
}

static struct opa_error *read_running_list(void *ret)
{
	return kallsyms_read(KALLSYMS, ret);
}

static struct opa_error *try_running_list(struct kernel_images *kernel)
{
	AUTO(kallsyms_guard) struct kallsyms *start = NULL;
	if (kernel->list || access(KALLSYMS, R_OK) != 0)
		return NULL;
	TRY(kallsyms_read_start(KALLSYMS, &start));
	if (!kallsyms_bound(start, bytes_of(KERNEL_ANCHOR)) ||
	    adopt_list(kernel, &start, LIST_OF_THIS_MACHINE))
		return try_list(kernel, KALLSYMS, LIST_OF_THIS_MACHINE);
	task_start(&kernel->reading, read_running_list, &kernel->whole_list);
	return NULL;
}

struct opa_error *kernel_images_await_names(struct kernel_images *kernel)
{
	TRY(task_finish(&kernel->reading));
	if (!kernel->whole_list)
		return NULL;
	kallsyms_destroy(kernel->list);
	kernel->list = TAKE(kernel->whole_list);
	uint64_t base = kernel->namer.base;
	kallsyms_bind(kernel->list, (struct kernel_placement){ 0 }, &kernel->namer);
	kernel->namer.base = base;
	image_set_use_namer(kernel->sources->set, kernel->image, kernel->namer);
	return NULL;
}

/** simpleperf copies /proc/kallsyms into its recording, even if the addresses there are hidden. */
static struct opa_error *try_recorded_list(struct kernel_images *kernel)
{
	const struct perf_data *recording = kernel->sources->recording;
	struct input text = { .fd = -1,
			      .name = recording->name,
			      .ended = true,
			      .buffer = recording->simpleperf.kallsyms };
	AUTO(kallsyms_guard) struct kallsyms *list = NULL;
	if (kernel->list || !text.buffer.count)
		return NULL;
	TRY(kallsyms_parse(&text, &list));
	adopt_list(kernel, &list, LIST_VOUCHED_FOR);
	return NULL;
}

/** Leaves the kernel without an image if there is no vmlinux that can be lined up. */
static struct opa_error *try_vmlinux(struct kernel_images *kernel, struct image_description image)
{
	struct sources *sources = kernel->sources;
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	struct image_description named = image;
	named.path = sources->recording->vmlinux;
	TRY(sources_find_file(sources, &named, &file));
	uint64_t recorded, usual;
	if (!file || !elf_find_anchor(file, sources->kernel.anchor.data, &recorded) ||
	    (recorded - sources->kernel.anchor_address) % SMALLEST_PAGE)
		return NULL;
	if (elf_find_anchor(file, KERNEL_ANCHOR, &usual)) {
		image.anchor = bytes_of(KERNEL_ANCHOR);
		kernel->shift = recorded - usual;
	}
	return sources_add(sources, &image, TAKE(file), &kernel->image);
}

/** Without an anchor, offsets are run-time addresses, which only a list of that boot explains. */
static struct opa_error *add_with_list(struct kernel_images *kernel, struct image_description image)
{
	struct sources *sources = kernel->sources;
	const struct kernel_place *place = &sources->kernel;
	uint64_t usual = kernel->list ? kallsyms_bound(kernel->list, bytes_of(KERNEL_ANCHOR)) : 0;
	if (usual) {
		image.anchor = bytes_of(KERNEL_ANCHOR);
		kernel->shift = kernel->namer.base - usual;
		kernel->namer.base = usual;
	} else if (!place->anchor_address) {
		image.space = OPA_SPACE_ABSOLUTE;
		image.anchor = bytes_of(NULL);
		image.identity_kind = 0;
	}
	if (!image.identity_kind)
		TRY(sources_make_identity(sources, 0, &image));
	TRY(sources_add(sources, &image, NULL, &kernel->image));
	image_set_use_namer(sources->set, kernel->image, kernel->namer);
	return NULL;
}

static struct opa_error *settle(struct kernel_images *kernel)
{
	struct sources *sources = kernel->sources;
	struct image_description image = {
		.kind = OPA_IMAGE_KERNEL,
		.space = OPA_SPACE_ANCHOR_OFFSET,
		.anchor = sources->kernel.anchor,
		.path = bytes_of(KERNEL_NAME),
	};
	set_build_id(&image, perf_data_build_id(sources->recording, MODE_KERNEL, image.path));
	bool is_local, is_anchored = sources->kernel.anchor_address;
	TRY(is_running(sources, bytes_of(NULL), &image, &is_local));
	if (is_local && !is_anchored)
		TRY(sources_in_this_boot(sources, &is_local));

	TRY(try_list(kernel, sources->target->search->kallsyms, LIST_VOUCHED_FOR));
	TRY(try_list(kernel, sources->recording->kallsyms, LIST_VOUCHED_FOR));
	TRY(try_recorded_list(kernel));
	if (is_local)
		TRY(try_running_list(kernel));
	if (!kernel->list && is_anchored) {
		TRY(try_vmlinux(kernel, image));
		if (kernel->image)
			return NULL;
		const char *cached;
		TRY(find_cached_kallsyms(sources->target->search, image.identity, &cached));
		TRY(try_list(kernel, cached, LIST_FROM_CACHE));
	}
	return add_with_list(kernel, image);
}

struct opa_error *kernel_images_add_kernel(struct kernel_images *kernel, image_id *ret,
					   uint64_t *shift)
{
	if (!kernel->image)
		TRY(settle(kernel));
	*ret = kernel->image;
	*shift = kernel->shift;
	return NULL;
}

/** The kernel's name for a module has underscores for the dashes of its file's. */
static struct opa_error *kernel_name_of(struct arena *arena, struct opa_bytes path,
					struct opa_bytes *ret)
{
	TRY(arena_copy(arena, module_name_in(path), ret));
	for (char *dash = (char *)ret->data; (dash = strchr(dash, '-'));)
		*dash = '_';
	return NULL;
}

static struct opa_error *find_module_file(struct sources *sources, struct image_description image,
					  struct elf_file **ret)
{
	if (!bytes_start_with(image.path, "/"))
		image.path = module_name_in(image.path);
	TRY(sources_find_file(sources, &image, ret));
	if (*ret && (*ret)->header.e_type != ET_REL)
		elf_file_destroy(TAKE(*ret));
	return NULL;
}

struct opa_error *kernel_images_add_module(struct kernel_images *kernel,
					   const struct map_record *map, image_id *ret)
{
	struct sources *sources = kernel->sources;
	if (!kernel->image)
		TRY(settle(kernel));
	struct image_description image = {
		.kind = OPA_IMAGE_MODULE,
		.space = OPA_SPACE_ANCHOR_OFFSET,
		.anchor = bytes_of(MODULE_ANCHOR),
		.path = map->path,
	};
	set_build_id(&image, map->build_id);
	struct opa_bytes name;
	bool is_local;
	TRY(kernel_name_of(&sources->arena, map->path, &name));
	TRY(is_running(sources, name, &image, &is_local));

	struct namer namer = { 0 };
	TRY(kernel_images_await_names(kernel));
	if (kernel->list && (kernel->origin == LIST_VOUCHED_FOR ||
			     (kernel->origin == LIST_OF_THIS_MACHINE && is_local)))
		kallsyms_bind(kernel->list,
			      (struct kernel_placement){ name, .address = map->start }, &namer);
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	if (!namer.table)
		TRY(find_module_file(sources, image, &file));
	if (!file && !image.identity_kind)
		TRY(sources_make_identity(sources, 0, &image));
	TRY(sources_add(sources, &image, TAKE(file), ret));
	if (namer.table)
		image_set_use_namer(sources->set, *ret, namer);
	return NULL;
}
