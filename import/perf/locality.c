#include "import/perf/locality.h"

#include "symbols/name/kallsyms.h"
#include "track/clock.h"
#include "track/this_machine.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/utsname.h>

enum {
	/** perf's clock is not steered, and strays from the system's by at most 1 part in this. */
	DRIFT = 2000,
	SLACK_SECONDS = 2,
};

static bool may_be_this_host(const struct perf_data *recording)
{
	struct utsname here;
	return recording->big_endian == HOST_IS_BIG_ENDIAN && uname(&here) == 0 &&
	       (!recording->host.size || bytes_are(recording->host, here.nodename)) &&
	       (!recording->architecture.size || bytes_are(recording->architecture, here.machine));
}

bool recorded_on_this_host(const struct perf_data *recording)
{
	return recording->host.size && may_be_this_host(recording);
}

/** The local kernel's @p name, or 0 if it is hidden. */
static struct opa_error *local_address(struct opa_bytes name, uint64_t *ret)
{
	*ret = 0;
	return access(KALLSYMS, R_OK) == 0 ? kallsyms_read_address(KALLSYMS, name, ret) : NULL;
}

struct opa_error *recorded_in_this_boot(const struct perf_data *recording,
					const struct kernel_place *kernel, bool *ret)
{
	*ret = false;
	struct utsname here;
	int64_t boot_time = clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME);
	int64_t known_time = recording->start_time ?: recording->written_at;
	if (!may_be_this_host(recording) || uname(&here) != 0 ||
	    (recording->release.size && !bytes_are(recording->release, here.release)) ||
	    (known_time && known_time < boot_time))
		return NULL;

	AUTO_FREE char_vector notes = { 0 };
	struct opa_bytes id = perf_data_build_id(recording, MODE_KERNEL, bytes_of(KERNEL_NAME));
	struct opa_bytes local_id;
	TRY(running_build_id(bytes_of(NULL), &notes, &local_id));
	uint64_t anchor = 0;
	if (kernel->anchor_address)
		TRY(local_address(kernel->anchor, &anchor));
	if ((id.size && local_id.size && !bytes_equal(id, local_id)) ||
	    (anchor && anchor != kernel->anchor_address))
		return NULL;

	// Many kernels start at one address, but no two builds end at one. perf has used both ends.
	*ret = recording->host.size && recording->release.size;
	static const char *const ends[] = { "_etext", "_edata" };
	for (size_t i = 0; anchor && !*ret && i < ARRAY_SIZE(ends); i++) {
		uint64_t end;
		TRY(local_address(bytes_of(ends[i]), &end));
		*ret = end && end == kernel->end;
	}
	return NULL;
}

/** The latest that @p time on perf's clock can have been, in this boot or an earlier one. */
static int64_t latest_date_of(const struct perf_data *recording, uint64_t time)
{
	int64_t latest = recording->written_at ?: INT64_MAX;
	if (!time || time > INT64_MAX / 4)
		return latest;
	int64_t clock_start = clock_now(CLOCK_REALTIME) - clock_now(CLOCK_MONOTONIC);
	return MIN(latest, clock_start + (int64_t)(time + time / DRIFT) +
				   SLACK_SECONDS * NANOSECONDS_PER_SECOND);
}

/**
 * Linking a file into perf's cache, or out of it, changes the file's status and not its content.
 * A package's files, which any recording may have cached, are never overwritten in place.
 */
static bool may_have_been_cached(const struct map_record *map, const struct elf_file *file)
{
	bool is_packaged = bytes_start_with(map->path, "/lib") ||
			   (bytes_start_with(map->path, "/usr/") &&
			    !bytes_start_with(map->path, "/usr/local/"));
	return file->build_id.size && (file->status.st_nlink > 1 || is_packaged);
}

bool is_the_recorded_file(const struct perf_data *recording, const struct map_record *map,
			  uint64_t time, const struct elf_file *file)
{
	const struct stat *status = &file->status;
	if (!map->inode || status->st_ino != map->inode || !may_be_this_host(recording))
		return false;
	// The number of a deleted inode is soon reused, but under another generation.
	union {
		long room;
		uint32_t value;
	} generation = { 0 };
	bool has_generation =
		map->generation && ioctl(file->fd, FS_IOC_GETVERSION, &generation) == 0;
	if (has_generation && generation.value != (uint32_t)map->generation)
		return false;
	// Devices are compared only for want of better, since overlayfs and btrfs report two.
	if (!has_generation && !recording->host.size && status->st_dev != map->device)
		return false;
	// `cp -p` sets the mtime back, but not the time of the last change.
	return nanoseconds_in(may_have_been_cached(map, file)
				      ? status->st_mtim
				      : status->st_ctim) <= latest_date_of(recording, time);
}
