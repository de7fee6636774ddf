#include "symbols/debug/unpack.h"

#include "common/output.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/mman.h>

struct opa_error *memory_file_create(struct opa_bytes bytes, int *ret)
{
	AUTO_CLOSE int fd = memfd_create("elf", MFD_CLOEXEC);
	if (fd < 0)
		return error_system("cannot make a file in memory");
	TRY(write_fully(fd, "a file in memory", bytes));
	*ret = take_fd(&fd);
	return NULL;
}

static struct opa_error *unpack(int fd, struct elf_file **ret)
{
	elf_version(EV_CURRENT);
	Elf *elf = dwelf_elf_begin(fd);
	size_t size = 0;
	const char *image = elf_rawfile(elf, &size);
	struct opa_error *error = image ? elf_file_from_memory(bytes_at(image, size), ret) : NULL;
	elf_end(elf);
	return error;
}

struct opa_error *unpack_open(const char *path, struct elf_file **ret)
{
	TRY(elf_file_open(path, ret));
	struct stat status;
	if (*ret || !strstr(path, ".ko.") || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return fd < 0 ? NULL : unpack(fd, ret);
}

struct opa_error *unpack_mini_debug_info(const struct elf_file *binary, struct elf_file **ret)
{
	*ret = NULL;
	struct elf_section section;
	if (!elf_find_section(binary, ".gnu_debugdata", &section))
		return NULL;
	struct cursor packed = elf_section_at(binary, &section, section.header.sh_addr);
	AUTO_CLOSE int fd = -1;
	TRY(memory_file_create(cursor_rest(&packed), &fd));
	return unpack(fd, ret);
}
