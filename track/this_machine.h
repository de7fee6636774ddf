/* The images of the running system that have no file. */
#ifndef TRACK_THIS_MACHINE_H
#define TRACK_THIS_MACHINE_H

#include "symbols/elf/elf_file.h"

#define KALLSYMS "/proc/kallsyms"
#define KERNEL_NAME "[kernel.kallsyms]"
/** It stands near the top of kallsyms on every architecture, so it is quick to find. */
#define KERNEL_ANCHOR "_stext"
#define MODULE_ANCHOR ".text"

/**
 * The build-id of a loaded module, or of the kernel if @p module is empty; or no bytes.
 * The result points into @p notes.
 */
struct opa_error *running_build_id(struct opa_bytes module, char_vector *notes,
				   struct opa_bytes *ret);

/** Gives -1 if the process has gone, or is another user's. */
int open_process_memory(uint32_t pid);

/** These give NULL if the memory cannot be read. */
struct opa_error *read_process_vdso(uint32_t pid, uint64_t start, uint64_t size,
				    struct elf_file **ret);
struct opa_error *read_own_vdso(uint64_t size, struct elf_file **ret);

#endif
