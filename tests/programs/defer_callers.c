/* Preloaded, has a perf that lacks `--call-graph fp,defer` ask the kernel for it. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
long syscall(long number, ...)
{
	long words[6];
	va_list arguments;
	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);

	struct perf_event_attr *attr;
	memcpy(&attr, &words[0], sizeof(words[0]));
	if (number == SYS_perf_event_open && attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		// The flags follow read_format. These are defer_callchain and defer_output.
		uint64_t *flags = (uint64_t *)&attr->read_format + 1;
		*flags |= UINT64_C(1) << 38 | (uint64_t)attr->mmap << 39;
	}
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
