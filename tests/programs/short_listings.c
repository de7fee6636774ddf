/* Preloaded, ends the first listings of threads after one, as the kernel does if the next exits. */
#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
	SHORT_LISTINGS = 6
};

static int lists_threads(DIR *folder)
{
	char link[64], path[256] = "";
	snprintf(link, sizeof(link), "/proc/self/fd/%d", dirfd(folder));
	return readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, "/task");
}

static void *next_entry(const char *function, DIR *folder)
{
	static int shortened;
	void *(*real)(DIR *) = (void *(*)(DIR *))dlsym(RTLD_NEXT, function);
	// The first three entries are ".", ".." and the main thread.
	if (shortened < SHORT_LISTINGS && telldir(folder) == 3 && lists_threads(folder)) {
		shortened++;
		return NULL;
	}
	return real(folder);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
struct dirent *readdir(DIR *folder)
{
	return next_entry("readdir", folder);
}

#ifdef __GLIBC__
struct dirent64 *readdir64(DIR *folder)
{
	return next_entry("readdir64", folder);
}
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
