/* Whether what is on this machine now is what a recording saw, where no build-id can tell. */
#ifndef IMPORT_PERF_LOCALITY_H
#define IMPORT_PERF_LOCALITY_H

#include "import/perf/recording.h"
#include "symbols/elf/elf_file.h"

/** Where a recording's kernel lay. Zeroed if it does not say. */
struct kernel_place {
	struct opa_bytes anchor;
	uint64_t anchor_address; ///< 0 if addresses were hidden.
	uint64_t end;
};

/** Whether the recording names this host. Killed recordings and old pipes name none. */
bool recorded_on_this_host(const struct perf_data *recording);

/** Whether all that can be compared says that the recording was made since this machine booted. */
struct opa_error *recorded_in_this_boot(const struct perf_data *recording,
					const struct kernel_place *kernel, bool *ret);

/** Whether @p file is the very inode that was mapped at @p time, and has not changed since. */
bool is_the_recorded_file(const struct perf_data *recording, const struct map_record *map,
			  uint64_t time, const struct elf_file *file);

#endif
