/* Preloaded, cuts reads of a megabyte short, as a kernel does whose timers interrupt calls. */
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t read(int fd, void *buffer, size_t size)
{
	return syscall(SYS_read, fd, buffer, size == 1 << 20 ? size / 2 : size);
}
