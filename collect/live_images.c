#include "collect/live_images.h"

#include "collect/mapped_file.h"
#include "collect/source/running.h"
#include "track/clock.h"
#include "track/this_machine.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
	COMPARE_SIZE = 16 * 1024,
	/** For the output, /proc and the like. */
	SPARE_DESCRIPTORS = 16,
	/** The unwinder opens an image again, and its debug file; and more events may be needed. */
	DESCRIPTORS_FOR_A_FILE = 4,
	LEAST_FILES = 4,
	/** Each takes some memory. */
	MOST_FILES = 2048,
};

struct seen_file {
	uint64_t device;
	uint64_t inode;
	uint64_t part; ///< A hash of the build-id that the kernel gave, or the offset in a zip.
	int64_t change_time;
	image_id image;
};

void live_images_deinit(struct live_images *live)
{
	live_kernel_deinit(&live->kernel);
	intern_deinit(&live->files);
	free(live->mappings.items);
	string_pool_deinit(&live->texts);
}

static struct seen_file key_of(const struct stat *status, const struct map_record *map,
			       uint64_t member_offset)
{
	uint64_t part = map->build_id.size ? fingerprint_number(hash_fingerprint(map->build_id))
					   : member_offset;
	return (struct seen_file){ status->st_dev, status->st_ino, part,
				   nanoseconds_in(status->st_ctim), 0 };
}

/** A build-id does not settle it, since different files may have one. */
static image_id find_seen(const struct live_images *live, const struct record *record)
{
	struct stat status;
	if (!record->map.build_id.size || !mapped_path_status(record, &status))
		return 0;
	struct seen_file key = key_of(&status, &record->map, 0);
	uint32_t index = intern_find(&live->files, &key);
	return index ? ((const struct seen_file *)intern_row(&live->files, index))->image : 0;
}

static struct opa_error *add_without_elf(struct live_images *live, const struct map_record *map,
					 struct mapped_file *file,
					 struct image_description description, image_id *ret)
{
	if (file->is_pe) {
		description.identity_kind = OPA_IDENTITY_FINGERPRINT;
		description.identity = fingerprint_bytes(&file->fingerprint);
	} else if (!map->build_id.size) {
		// By the path alone, a reader would take whatever file lies there later.
		description.identity_kind = OPA_IDENTITY_BOOT;
		TRY(arena_format(&file->arena, &description.identity, "%.*s inode %" PRIu64,
				 BYTES_FORMAT(map->path), map->inode));
	}
	return image_set_add(live->images, &description, NULL, ret);
}

static struct opa_error *reopen(void *context, image_id image, struct elf_file **ret)
{
	const struct live_images *live = context;
	AUTO(mapped_file_deinit) struct mapped_file file = { 0 };
	if (image < live->mappings.count)
		TRY(mapped_file_open(&live->mappings.items[image], &file));
	*ret = TAKE(file.elf);
	return NULL;
}

static struct opa_error *keep_text(struct live_images *live, struct opa_bytes *text)
{
	uint32_t index;
	TRY(string_pool_add(&live->texts, *text, &index));
	*text = string_pool_get(&live->texts, index);
	return NULL;
}

static struct opa_error *remember(struct live_images *live, image_id image, struct record record)
{
	TRY(keep_text(live, &record.map.path));
	TRY(keep_text(live, &record.map.build_id));
	if (image >= live->mappings.count)
		TRY(vector_resize(&live->mappings, (size_t)image + 1));
	live->mappings.items[image] = record;
	return NULL;
}

struct opa_error *live_images_init(struct live_images *live, struct image_set *images)
{
	*live = (struct live_images){
		.images = images,
		.kernel.images = images,
		.files = INTERN_OF(struct seen_file, change_time),
	};
	AUTO_FREE u32_vector in_use = { 0 };
	TRY(running_list_descriptors(0, &in_use));
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	rlim_t taken = MIN(limit.rlim_cur, (rlim_t)in_use.count + SPARE_DESCRIPTORS);
	rlim_t files = MIN((limit.rlim_cur - taken) / DESCRIPTORS_FOR_A_FILE, (rlim_t)MOST_FILES);
	image_set_limit_files(images, MAX((size_t)files, (size_t)LEAST_FILES),
			      (struct image_reopener){ reopen, live });
	return NULL;
}

static struct opa_error *identify_file(struct live_images *live, const struct record *record,
				       struct region *region)
{
	const struct map_record *map = &record->map;
	image_id *ret = &region->image.id;
	*ret = find_seen(live, record);
	if (image_set_has_names(live->images, *ret))
		return NULL;

	struct image_description description = {
		.kind = OPA_IMAGE_FILE,
		.identity_kind = map->build_id.size ? OPA_IDENTITY_BUILD_ID : 0,
		.identity = map->build_id,
		.space = OPA_SPACE_FILE_OFFSET,
		.path = map->path,
	};
	AUTO(mapped_file_deinit) struct mapped_file file = { 0 };
	TRY(mapped_file_open(record, &file));
	if (!file.elf)
		return map_may_be_anonymous(map)
			       ? NULL
			       : add_without_elf(live, map, &file, description, ret);
	if (file.member.size)
		TRY(arena_format(&file.arena, &description.path, "%.*s" ZIP_SEPARATOR "%s",
				 BYTES_FORMAT(map->path), file.member.name.data));
	region->offset -= file.member.offset;

	description.mtime = file.elf->status.st_mtime;
	struct seen_file key = key_of(&file.elf->status, map, file.member.offset), *seen;
	TRY(intern_get(&live->files, &key, &seen));
	if (!image_set_file(live->images, seen->image))
		TRY(image_set_add(live->images, &description, TAKE(file.elf), &seen->image));
	*ret = seen->image;
	return NULL;
}

static struct opa_error *identify_pe_copy(struct live_images *live, const struct record *record,
					  struct region *region)
{
	AUTO_FREE char_vector maps = { 0 };
	struct record header;
	TRY(mapped_pe_of_copy(record, &maps, &header));
	if (!header.map.inode)
		return NULL;
	region->offset = header.map.offset;
	return identify_file(live, &header, region);
}

static struct opa_error *identify_vdso(struct live_images *live, const struct record *record,
				       image_id *ret)
{
	const struct map_record *map = &record->map;
	bool is_32_bit = map->start <= UINT32_MAX;
	*ret = live->vdso[is_32_bit];
	if (image_set_has_names(live->images, *ret))
		return NULL;

	// Our own copy serves processes like us, and unlike theirs it cannot have gone already.
	struct elf_file *file;
	if (is_32_bit == (sizeof(void *) == 4))
		TRY(read_own_vdso(map->size, &file));
	else
		TRY(read_process_vdso(record->pid, map->start, map->size, &file));
	struct image_description description = {
		.kind = OPA_IMAGE_VDSO,
		.space = OPA_SPACE_FILE_OFFSET,
		.path = map->path,
	};
	TRY(image_set_add(live->images, &description, file, ret));
	live->vdso[is_32_bit] = *ret;
	return NULL;
}

static struct opa_error *identify(void *context, const struct record *record, struct region *region)
{
	struct live_images *live = context;
	if (record->mode == MODE_KERNEL)
		return live_kernel_identify(&live->kernel, &record->map, region);
	if (bytes_are(record->map.path, "[vdso]")) {
		TRY(identify_vdso(live, record, &region->image.id));
	} else if (map_may_be_pe_copy(&record->map)) {
		TRY(identify_pe_copy(live, record, region));
	} else {
		TRY(identify_file(live, record, region));
		if (image_set_file(live->images, region->image.id))
			TRY(remember(live, region->image.id, *record));
	}
	// Every image is listed with its build-id, even one that is never sampled.
	opa_index row;
	return image_set_row(live->images, region->image.id, &row);
}

static bool holds_copy(void *context, uint32_t pid, const struct region *region)
{
	const struct live_images *live = context;
	const struct elf_file *file = NULL;
	opa_error_destroy(image_set_use_file(live->images, region->image.id, &file));
	if (!file || region->offset >= (uint64_t)file->status.st_size)
		return false;

	AUTO_CLOSE int memory = open_process_memory(pid);
	uint64_t size =
		MIN(region->end - region->start, (uint64_t)file->status.st_size - region->offset);
	for (uint64_t done = 0; done < size; done += COMPARE_SIZE) {
		char in_file[COMPARE_SIZE], in_memory[COMPARE_SIZE];
		size_t piece = (size_t)MIN(size - done, (uint64_t)COMPARE_SIZE);
		if (elf_file_read(file, region->offset + done, in_file, piece) != piece ||
		    pread(memory, in_memory, piece, (off_t)(region->start + done)) !=
			    (ssize_t)piece ||
		    memcmp(in_file, in_memory, piece) != 0)
			return false;
	}
	return true;
}

struct image_finder live_images_finder(struct live_images *live)
{
	return (struct image_finder){ identify, holds_copy, live, .is_live = true };
}
