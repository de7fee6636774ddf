#include "collect/live_images.h"

#include "collect/source/running.h"
#include "track/clock.h"
#include "track/this_machine.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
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

static bool is_the_mapped_file(const struct elf_file *file, const struct record *record)
{
	if (record->map.build_id.size)
		return bytes_equal(file->build_id, record->map.build_id);
	// Devices are not compared, since overlayfs and btrfs report two for one file. An inode can
	// be rewritten or reused, which shows as a change since the time of the mapping.
	const struct stat *status = &file->status;
	int64_t now = clock_now(CLOCK_REALTIME);
	int64_t mapped = now - clock_now(CLOCK_MONOTONIC) + (int64_t)record->time;
	int64_t changed = nanoseconds_in(status->st_nlink ? status->st_ctim : status->st_mtim);
	return (!record->map.inode || status->st_ino == record->map.inode) &&
	       (changed <= mapped || changed > now);
}

static struct opa_error *open_mapped_file(const struct record *record, struct elf_file **ret)
{
	const struct map_record *map = &record->map;
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes paths[4];
	// As the process sees it; as we do, once it has gone; and two that outlive deletion.
	TRY(arena_format(&arena, &paths[0], "/proc/%u/root%.*s", record->pid,
			 BYTES_FORMAT(map->path)));
	TRY(arena_copy(&arena, map->path, &paths[1]));
	TRY(arena_format(&arena, &paths[2], "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, record->pid,
			 map->start, map->start + map->size));
	TRY(arena_format(&arena, &paths[3], "/proc/%u/exe", record->pid));

	// Before Linux 3.16 there is only the path, so no file that may be another can be tried.
	bool only_path = !map->inode && !map->build_id.size;
	for (size_t i = only_path && map->deleted ? 2 : 0; i < ARRAY_SIZE(paths) - only_path; i++) {
		TRY(elf_file_open(paths[i].data, ret));
		if (*ret && is_the_mapped_file(*ret, record))
			return NULL;
		elf_file_destroy(TAKE(*ret));
	}
	return NULL;
}

static struct opa_error *reopen(void *context, image_id image, struct elf_file **ret)
{
	const struct live_images *live = context;
	*ret = NULL;
	return image < live->mappings.count ? open_mapped_file(&live->mappings.items[image], ret)
					    : NULL;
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
	TRY(running_list_descriptors(&in_use));
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	rlim_t taken = MIN(limit.rlim_cur, (rlim_t)in_use.count + SPARE_DESCRIPTORS);
	rlim_t files = MIN((limit.rlim_cur - taken) / DESCRIPTORS_FOR_A_FILE, (rlim_t)MOST_FILES);
	image_set_limit_files(images, MAX((size_t)files, (size_t)LEAST_FILES),
			      (struct image_reopener){ reopen, live });
	return NULL;
}

static struct opa_error *identify_file(struct live_images *live, const struct record *record,
				       image_id *ret)
{
	const struct map_record *map = &record->map;
	struct image_description description = {
		.kind = OPA_IMAGE_FILE,
		.identity_kind = map->build_id.size ? OPA_IDENTITY_BUILD_ID : 0,
		.identity = map->build_id,
		.space = OPA_SPACE_FILE_OFFSET,
		.path = map->path,
	};
	if (map->build_id.size) {
		TRY(image_set_add(live->images, &description, NULL, ret));
		if (image_set_has_names(live->images, *ret))
			return NULL;
	}

	AUTO(elf_file_guard) struct elf_file *file = NULL;
	TRY(open_mapped_file(record, &file));
	if (!file && !map->build_id.size) {
		// The path alone would let a reader take whatever file lies there later for this
		// one.
		AUTO(arena_deinit) struct arena arena = { 0 };
		description.identity_kind = OPA_IDENTITY_BOOT;
		TRY(arena_format(&arena, &description.identity, "%.*s inode %" PRIu64,
				 BYTES_FORMAT(map->path), map->inode));
		return image_set_add(live->images, &description, NULL, ret);
	}
	if (!file)
		return NULL;

	description.mtime = file->status.st_mtime;
	struct seen_file key = { file->status.st_dev, file->status.st_ino,
				 nanoseconds_in(file->status.st_ctim), 0 };
	struct seen_file *seen;
	TRY(intern_get(&live->files, &key, &seen));
	if (!image_set_file(live->images, seen->image))
		TRY(image_set_add(live->images, &description, TAKE(file), &seen->image));
	*ret = seen->image;
	return NULL;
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
	} else {
		TRY(identify_file(live, record, &region->image.id));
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
	if (!file || file->fd < 0 || region->offset >= (uint64_t)file->status.st_size)
		return false;

	AUTO_CLOSE int memory = open_process_memory(pid);
	uint64_t size =
		MIN(region->end - region->start, (uint64_t)file->status.st_size - region->offset);
	for (uint64_t done = 0; done < size; done += COMPARE_SIZE) {
		char in_file[COMPARE_SIZE], in_memory[COMPARE_SIZE];
		size_t piece = (size_t)MIN(size - done, (uint64_t)COMPARE_SIZE);
		if (pread(file->fd, in_file, piece, (off_t)(region->offset + done)) !=
			    (ssize_t)piece ||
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
