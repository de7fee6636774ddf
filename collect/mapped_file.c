#include "collect/mapped_file.h"

#include "collect/source/running.h"
#include "common/input.h"
#include "symbols/elf/pe_header.h"
#include "track/clock.h"
#include "track/this_machine.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

void mapped_file_deinit(struct mapped_file *file)
{
	elf_file_destroy(file->elf);
	arena_deinit(&file->arena);
}

static bool has_mapped_inode(const struct stat *status, const struct record *record)
{
	// Devices are not compared, since overlayfs and btrfs report two for one file. An inode can
	// be rewritten or reused, which shows as a change since the time of the mapping.
	int64_t now = clock_now(CLOCK_REALTIME);
	int64_t mapped = now - clock_now(CLOCK_MONOTONIC) + (int64_t)record->time;
	int64_t changed = nanoseconds_in(status->st_nlink ? status->st_ctim : status->st_mtim);
	return (!record->map.inode || status->st_ino == record->map.inode) &&
	       (changed <= mapped || changed > now);
}

static struct opa_error *try_pe(const char *path, const struct record *record,
				struct mapped_file *ret)
{
	struct stat status;
	AUTO_CLOSE int fd = open_pe_file(path, &status);
	ret->is_pe = fd >= 0 && has_mapped_inode(&status, record);
	return ret->is_pe ? hash_file(fd, path, &ret->fingerprint) : NULL;
}

static struct opa_error *try_path(const char *path, const struct record *record,
				  struct mapped_file *ret)
{
	const struct map_record *map = &record->map;
	if (ret->elf || ret->is_pe)
		return NULL;
	TRY(elf_file_open_mapped(path, map->offset, &ret->arena, &ret->member, &ret->elf));
	if (!ret->elf)
		return map->build_id.size ? NULL : try_pe(path, record, ret);
	if (map->build_id.size ? bytes_equal(ret->elf->build_id, map->build_id)
			       : has_mapped_inode(&ret->elf->status, record))
		return NULL;
	elf_file_destroy(TAKE(ret->elf));
	ret->member = (struct zip_member){ 0 };
	return NULL;
}

/** Only root may open map_files, but a process often keeps a file with no path open. */
static struct opa_error *try_descriptors(const struct record *record, struct mapped_file *ret)
{
	AUTO_FREE u32_vector descriptors = { 0 };
	TRY(running_list_descriptors(record->pid, &descriptors));
	for (size_t i = 0; i < descriptors.count; i++) {
		char link[sizeof("/proc/4294967295/fd/4294967295")];
		snprintf(link, sizeof(link), "/proc/%u/fd/%u", record->pid, descriptors.items[i]);
		char target[PATH_MAX];
		struct map_record open_file;
		ssize_t size = readlink(link, target, sizeof(target));
		map_set_path(&open_file, bytes_at(target, size > 0 ? (size_t)size : 0));
		if (bytes_equal(open_file.path, record->map.path))
			TRY(try_path(link, record, ret));
	}
	return NULL;
}

struct opa_error *mapped_file_open(const struct record *record, struct mapped_file *ret)
{
	const struct map_record *map = &record->map;
	struct opa_bytes paths[4];
	// As the process sees it; as we do, once it has gone; and two that outlive deletion.
	TRY(arena_format(&ret->arena, &paths[0], "/proc/%u/root%.*s", record->pid,
			 BYTES_FORMAT(map->path)));
	TRY(arena_copy(&ret->arena, map->path, &paths[1]));
	TRY(arena_format(&ret->arena, &paths[2], "/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
			 record->pid, map->start, map->start + map->size));
	TRY(arena_format(&ret->arena, &paths[3], "/proc/%u/exe", record->pid));

	// Before Linux 3.16 there is only the path, so no file that may be another can be tried.
	bool only_path = !map->inode && !map->build_id.size;
	for (size_t i = only_path && map->deleted ? 2 : 0; i < ARRAY_SIZE(paths) - only_path; i++)
		TRY(try_path(paths[i].data, record, ret));
	return ret->elf || !map->deleted || only_path ? NULL : try_descriptors(record, ret);
}

bool mapped_path_status(const struct record *record, struct stat *ret)
{
	char path[PATH_MAX + sizeof("/proc/4294967295/root")];
	int size = snprintf(path, sizeof(path), "/proc/%u/root%.*s", record->pid,
			    BYTES_FORMAT(record->map.path));
	return !record->map.deleted && (size_t)size < sizeof(path) &&
	       (stat(path, ret) == 0 || stat(path + size - record->map.path.size, ret) == 0);
}

struct opa_error *mapped_pe_of_copy(const struct record *copy, char_vector *maps,
				    struct record *ret)
{
	*ret = *copy;
	char page[PE_FIRST_SECTION];
	uint64_t base = copy->map.start - PE_FIRST_SECTION;
	struct pe_header header;
	struct pe_section section;
	AUTO_CLOSE int memory = open_process_memory(copy->pid);
	if (pread(memory, page, sizeof(page), (off_t)base) != sizeof(page) ||
	    !pe_read_header(bytes_at(page, sizeof(page)), &header) ||
	    !pe_find_section(&header, PE_FIRST_SECTION, &section) ||
	    section.address != PE_FIRST_SECTION ||
	    copy->map.size > roundup((uint64_t)section.size, sizeof(page)))
		return NULL;
	struct map_record map;
	TRY(running_read(copy->pid, "maps", maps));
	if (running_find_map(bytes_in(maps), base, &map) && map.inode && !map.offset) {
		ret->map = map;
		ret->map.offset = section.offset;
	}
	return NULL;
}
