#include "import/perf/images.h"

#include "import/perf/jit.h"
#include "import/perf/jit_dump.h"
#include "import/perf/kernel.h"
#include "import/simpleperf/names.h"
#include "symbols/elf/pe_header.h"
#include "track/this_machine.h"

enum mapped_kind {
	MAPPED_FILE,
	MAPPED_DELETED_FILE,
	MAPPED_VDSO,
	MAPPED_VDSO_32,
	MAPPED_KERNEL,
	MAPPED_MODULE,
	MAPPED_FUNCTION,
	MAPPED_GENERATED, ///< JIT code whose symbols are in the recording.
};

/** Something that was mapped, and that gets an image if it is ever sampled. */
struct mapped {
	uint64_t inode;
	uint64_t generation;
	uint64_t device;
	uint64_t start; ///< In the kernel, and of generated code; or the offset in a file.
	uint64_t end;	///< Of generated code.
	uint32_t path;
	uint32_t build_id;
	enum mapped_kind kind;

	image_id image;
	uint64_t size;
	uint64_t time;
	uint64_t offset; ///< Of the first such mapping.
	uint64_t shift;	 ///< To be added to offsets.
};

struct images {
	struct sources sources;
	struct kernel_images kernel;
	struct embedded_names embedded;
	opa_index run;
	struct intern mapped;
	struct string_pool strings;
};

struct opa_error *images_create(struct perf_data *recording, const struct import_target *target,
				opa_index run, struct images **ret)
{
	AUTO(images_guard) struct images *images = NULL;
	TRY(ALLOCATE(images, 1));
	*images = (struct images){
		.sources = { .recording = recording, .target = target },
		.kernel = { .sources = &images->sources },
		.run = run,
		.mapped = INTERN_OF(struct mapped, kind),
	};
	embedded_names_init(&images->embedded, &recording->simpleperf);
	sources_init_jit(&images->sources);
	TRY(image_set_create(target->profile, &images->sources.set));
	*ret = TAKE(images);
	return NULL;
}

void images_destroy(struct images *images)
{
	if (!images)
		return;
	jit_deinit(&images->sources.jit);
	image_set_destroy(images->sources.set);
	arena_deinit(&images->sources.arena);
	kernel_images_deinit(&images->kernel);
	embedded_names_deinit(&images->embedded);
	intern_deinit(&images->mapped);
	string_pool_deinit(&images->strings);
	free(images);
}

struct jit *images_jit(struct images *images)
{
	return &images->sources.jit;
}

struct image_set *images_set(const struct images *images)
{
	return images->sources.set;
}

/** The kernel's mapping has its anchor's name after its own, and its address for an offset. */
static struct opa_error *note_kernel_place(struct sources *sources, const struct map_record *map,
					   struct region *region)
{
	struct kernel_place *place = &sources->kernel;
	// With addresses hidden, perf's mapping is empty and means all of them.
	if (!map->start && !map->size)
		region->end = UINT64_MAX;
	if (place->anchor.size)
		return NULL;
	struct cursor name = cursor_over(bytes_at(map->path.data, map->path.size), false);
	cursor_until(&name, ']');
	place->anchor_address = map->offset;
	place->end = region->end;
	return arena_copy(&sources->arena, name.left ? cursor_rest(&name) : bytes_of("_text"),
			  &place->anchor);
}

static struct opa_error *classify_in_kernel(struct sources *sources, const struct map_record *map,
					    struct region *region, enum mapped_kind *ret)
{
	*ret = MAPPED_KERNEL;
	if (bytes_start_with(map->path, "[kernel.kallsyms")) {
		TRY(note_kernel_place(sources, map, region));
		region->offset = map->start - sources->kernel.anchor_address;
	} else if (bytes_are(map->path, "__entry_SYSCALL_64_trampoline")) {
		// A second view of the kernel's code at the address in its offset.
		region->offset = map->offset - sources->kernel.anchor_address;
	} else {
		*ret = map->is_function ? MAPPED_FUNCTION : MAPPED_MODULE;
		region->offset = 0;
	}
	return NULL;
}

static struct opa_error *identify(void *context, const struct record *record, struct region *region)
{
	struct images *images = context;
	const struct map_record *map = &record->map;
	struct mapped mapped = {
		.inode = map->inode,
		.generation = map->generation,
		.device = map->device,
		.kind = map->deleted ? MAPPED_DELETED_FILE : MAPPED_FILE,
		.size = map->size,
		.time = record->time,
	};
	if (record->mode == MODE_KERNEL) {
		mapped.start = map->start;
		TRY(classify_in_kernel(&images->sources, map, region, &mapped.kind));
	} else if (bytes_are(map->path, "[vdso]")) {
		mapped.kind = map->start <= UINT32_MAX ? MAPPED_VDSO_32 : MAPPED_VDSO;
		region->offset = 0; // Old kernels give its address.
	} else if (map->protection & SIMPLEPERF_GENERATED) {
		mapped.kind = MAPPED_GENERATED;
		mapped.start = map->start;
		mapped.end = map->start + map->size;
		region->offset = 0;
	}
	mapped.offset = region->offset;
	// A zip holds several libraries.
	if (mapped.kind == MAPPED_FILE)
		mapped.start = map->offset;
	// With --buildid-mmap there is no table, and the kernel's id is needed for its modules too.
	if (mapped.kind == MAPPED_KERNEL && map->build_id.size)
		TRY(perf_data_add_build_id(images->sources.recording, MODE_KERNEL,
					   bytes_of(KERNEL_NAME), map->build_id));
	TRY(string_pool_add(&images->strings, map->path, &mapped.path));
	TRY(string_pool_add(&images->strings, map->build_id, &mapped.build_id));
	return intern_add(&images->mapped, &mapped, &region->image.pending);
}

/** Compressed, piped and killed recordings have no build-ids, but do have inodes. */
static struct opa_error *find_by_inode(struct sources *sources, const struct map_record *map,
				       uint64_t time, struct zip_member *member,
				       struct elf_file **ret, bool *was_replaced)
{
	TRY(elf_file_open_mapped(bytes_start_with(map->path, "/") ? map->path.data : "",
				 map->offset, &sources->arena, member, ret));
	if (!*ret || is_the_recorded_file(sources->recording, map, time, *ret))
		return NULL;
	*was_replaced = map->inode && recorded_on_this_host(sources->recording);
	elf_file_destroy(TAKE(*ret));
	return NULL;
}

/** Only a reader can open a Windows image. It finds this one again by its content. */
static struct opa_error *identify_pe(struct sources *sources, const struct map_record *map,
				     uint64_t time, struct image_description *image)
{
	struct elf_file file = { 0 };
	AUTO_CLOSE int fd = open_pe_file(map->path.data, &file.status);
	file.fd = fd;
	if (fd < 0 || !is_the_recorded_file(sources->recording, map, time, &file))
		return NULL;
	struct fingerprint fingerprint;
	TRY(hash_file(fd, map->path.data, &fingerprint));
	image->identity_kind = OPA_IDENTITY_FINGERPRINT;
	return arena_copy(&sources->arena, fingerprint_bytes(&fingerprint), &image->identity);
}

static struct opa_error *add_file(struct sources *sources, const struct map_record *map,
				  struct mapped *mapped)
{
	struct image_description image = {
		.kind = OPA_IMAGE_FILE,
		.space = OPA_SPACE_FILE_OFFSET,
		.path = map->path,
	};
	set_build_id(&image, map->build_id);
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	bool was_replaced = false;
	struct zip_member member = { 0 };
	if (!image.identity_kind && !map->deleted)
		TRY(find_by_inode(sources, map, mapped->time, &member, &file, &was_replaced));
	if (!file && !image.identity_kind && !map->deleted)
		TRY(identify_pe(sources, map, mapped->time, &image));
	if (file && member.size) {
		mapped->shift = -member.offset;
		TRY(arena_format(&sources->arena, &image.path, "%.*s" ZIP_SEPARATOR "%s",
				 BYTES_FORMAT(map->path), member.name.data));
	}
	if (!file && (image.identity_kind || !map->deleted))
		TRY(sources_find_file(sources, &image, &file));

	// The path alone would let a reader take the file that lies there now for this one.
	// And names from the recording would be given to another device's file of that path.
	const struct simpleperf_file *listed =
		simpleperf_find_file(&sources->recording->simpleperf, map->path);
	bool has_names = listed && listed->symbols.count;
	if (!file && !image.identity_kind && (map->deleted || was_replaced || has_names))
		TRY(sources_make_identity(sources, map->inode, &image));
	if (!file && was_replaced)
		TRY(file_search_note_other_build(sources->target->search, image.identity,
						 map->path.data));
	return sources_add(sources, &image, TAKE(file), &mapped->image);
}

static struct opa_error *add_vdso(struct sources *sources, const struct map_record *map,
				  struct mapped *mapped)
{
	struct image_description image = {
		.kind = OPA_IMAGE_VDSO,
		.space = OPA_SPACE_FILE_OFFSET,
		.path = map->path,
	};
	// A 32-bit process under a 64-bit kernel has another vDSO, listed under another name.
	bool is_32_bit = mapped->kind == MAPPED_VDSO_32;
	bool is_compatible = is_32_bit && perf_data_word_bits(sources->recording) == 64;
	set_build_id(&image, perf_data_build_id(sources->recording, MODE_USER,
						is_compatible ? bytes_of("[vdso32]") : map->path));

	AUTO(elf_file_guard) struct elf_file *file = NULL;
	if (is_32_bit == (sizeof(void *) == 4))
		TRY(read_own_vdso(map->size, &file));
	bool is_ours = file && build_ids_match(file->build_id, image.identity);
	if (file && !image.identity_kind)
		TRY(sources_in_this_boot(sources, &is_ours));
	if (!is_ours) {
		elf_file_destroy(TAKE(file));
		if (image.identity_kind)
			TRY(sources_find_file(sources, &image, &file));
	}
	if (!file && !image.identity_kind)
		TRY(sources_make_identity(sources, is_32_bit, &image));
	return sources_add(sources, &image, TAKE(file), &mapped->image);
}

static struct opa_error *add_function(struct sources *sources, const struct map_record *map,
				      struct mapped *mapped)
{
	struct opa_profile *profile = sources->target->profile;
	struct image_description image = {
		.kind = OPA_IMAGE_JIT,
		.space = OPA_SPACE_ANCHOR_OFFSET,
		.anchor = map->path,
		.path = map->path,
	};
	TRY(sources_make_identity(sources, map->start, &image));
	TRY(sources_add(sources, &image, NULL, &mapped->image));
	struct opa_symbol symbol = { .source = OPA_SOURCE_KALLSYMS, .size = map->size };
	TRY(image_set_row(sources->set, mapped->image, &symbol.image));
	TRY(opa_text_add(profile, map->path, &symbol.name));
	return opa_add_symbol(profile, &symbol, NULL);
}

static struct opa_error *add_generated(struct images *images, const struct map_record *map,
				       struct mapped *mapped)
{
	struct image_description image = {
		.kind = OPA_IMAGE_JIT,
		.space = OPA_SPACE_FILE_OFFSET,
		.path = generated_image_name(&images->embedded, map->path),
	};
	TRY(embedded_names_place(&images->embedded, map, &mapped->shift));
	TRY(sources_make_identity(&images->sources, 0, &image));
	return sources_add(&images->sources, &image, NULL, &mapped->image);
}

static struct map_record map_of(const struct images *images, const struct mapped *mapped)
{
	return (struct map_record){
		.start = mapped->start,
		.size = mapped->size,
		.offset = mapped->offset + mapped->shift,
		.protection = mapped->kind == MAPPED_GENERATED ? SIMPLEPERF_GENERATED : 0,
		.inode = mapped->inode,
		.generation = mapped->generation,
		.device = mapped->device,
		.build_id = string_pool_get(&images->strings, mapped->build_id),
		.path = string_pool_get(&images->strings, mapped->path),
		.deleted = mapped->kind == MAPPED_DELETED_FILE,
	};
}

static struct opa_error *add_image(struct images *images, struct mapped *mapped)
{
	struct sources *sources = &images->sources;
	struct map_record map = map_of(images, mapped);
	bool is_module = mapped->kind == MAPPED_MODULE && module_name_in(map.path).size;
	if (!map.build_id.size && (is_module || mapped->kind == MAPPED_FILE))
		map.build_id = perf_data_build_id(sources->recording,
						  is_module ? MODE_KERNEL : MODE_USER, map.path);
	if (is_module)
		return kernel_images_add_module(&images->kernel, &map, &mapped->image);
	switch (mapped->kind) {
	case MAPPED_FILE:
	case MAPPED_DELETED_FILE:
		return add_file(sources, &map, mapped);
	case MAPPED_VDSO:
	case MAPPED_VDSO_32:
		return add_vdso(sources, &map, mapped);
	case MAPPED_KERNEL:
		return kernel_images_add_kernel(&images->kernel, &mapped->image, &mapped->shift);
	case MAPPED_GENERATED:
		return add_generated(images, &map, mapped);
	default:
		return add_function(sources, &map, mapped);
	}
}

static struct opa_error *complete(void *context, struct region *region)
{
	struct images *images = context;
	struct mapped *mapped = intern_row(&images->mapped, region->image.pending);
	if (!mapped->image)
		TRY(add_image(images, mapped));
	region->image = (struct mapped_image){ .id = mapped->image };
	region->offset += mapped->shift;
	return NULL;
}

struct image_finder images_finder(struct images *images)
{
	return (struct image_finder){ .identify = identify,
				      .complete = complete,
				      .context = images };
}

/** Old releases of simpleperf wrote their symbols after the samples. */
static struct opa_error *add_embedded_names(struct images *images)
{
	struct opa_profile *profile = images->sources.target->profile;
	for (uint32_t i = 1; i <= images->mapped.count; i++) {
		const struct mapped *mapped = intern_row(&images->mapped, i);
		struct map_record map = map_of(images, mapped);
		opa_index row;
		TRY(image_set_row(images->sources.set, mapped->image, &row));
		if (row)
			TRY(embedded_names_bind(&images->embedded, profile, row, &map));
	}
	return embedded_names_add(&images->embedded, profile);
}

struct opa_error *images_finish(struct images *images)
{
	TRY(kernel_images_await_names(&images->kernel));
	if (images->sources.recording->simpleperf.files.count)
		TRY(add_embedded_names(images));
	TRY(image_set_name_locations(images->sources.set));
	return sources_name_jit_code(&images->sources, images->run);
}
