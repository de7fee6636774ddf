#include "track/this_machine.h"

#include "common/input.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/param.h>

enum {
	MAX_VDSO_SIZE = 1 << 20
};

struct opa_error *running_build_id(struct opa_bytes module, char_vector *notes,
				   struct opa_bytes *ret)
{
	char path[PATH_MAX] = "/sys/kernel/notes";
	if (module.size)
		snprintf(path, sizeof(path), "/sys/module/%.*s/notes/.note.gnu.build-id",
			 BYTES_FORMAT(module));
	TRY(read_optional_file(path, notes));
	*ret = elf_notes_build_id(cursor_over(bytes_in(notes), HOST_IS_BIG_ENDIAN), 4);
	return NULL;
}

int open_process_memory(uint32_t pid)
{
	char path[sizeof("/proc/4294967295/mem")];
	snprintf(path, sizeof(path), "/proc/%u/mem", pid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

struct opa_error *read_process_vdso(uint32_t pid, uint64_t start, uint64_t size,
				    struct elf_file **ret)
{
	AUTO_CLOSE int memory = open_process_memory(pid);
	AUTO_FREE char *image = NULL;
	size = MIN(size, (uint64_t)MAX_VDSO_SIZE);
	TRY(ALLOCATE(image, (size_t)size));
	ssize_t got = pread(memory, image, (size_t)size, (off_t)start);
	return elf_file_from_memory(bytes_at(image, got > 0 ? (size_t)got : 0), ret);
}

struct opa_error *read_own_vdso(uint64_t size, struct elf_file **ret)
{
	return read_process_vdso((uint32_t)getpid(), getauxval(AT_SYSINFO_EHDR), size, ret);
}
