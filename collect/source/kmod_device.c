#include "collect/source/kmod_device.h"

#include "common/input.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

/** Holds MAJOR:MINOR. */
#define DEVICE_NUMBER "/sys/class/misc/" OPARCHIVE_NAME "/dev"

bool kmod_is_loaded(void)
{
	return access(DEVICE_NUMBER, F_OK) == 0;
}

struct opa_error *kmod_load(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && (syscall(SYS_finit_module, fd, "", 0) == 0 || errno == EEXIST))
		return NULL;
	return error_system("cannot load %s, which needs root and a build for this very kernel"
			    " (see dmesg)",
			    path);
}

struct opa_error *kmod_unload(void)
{
	if (!kmod_is_loaded() || syscall(SYS_delete_module, OPARCHIVE_NAME, O_NONBLOCK) == 0)
		return NULL;
	return errno == EWOULDBLOCK
		       ? error_new(OPA_ERROR_USAGE,
				   "cannot unload the module while another recording uses it")
		       : error_system("cannot unload the module");
}

static struct opa_error *explain_refusal(void)
{
	int errnum = errno;
	AUTO_FREE char_vector number = { 0 };
	TRY(read_optional_file(DEVICE_NUMBER, &number));
	char *colon = number.count ? strchr(number.items, ':') : NULL;
	if (!colon && errnum != EPERM)
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "the kernel module is not loaded; run 'insmod " KMOD_FILE
				 "' or 'opcontrol --sampler=kmod --init'");
	errno = errnum;
	if (errnum == EPERM || errnum == EACCES)
		return error_system("cannot open " KMOD_DEVICE
				    ", which needs CAP_PERFMON or CAP_SYS_ADMIN");
	*colon = ' ';
	return error_system("cannot open " KMOD_DEVICE ", which 'mknod " KMOD_DEVICE
			    " c %.*s' makes",
			    BYTES_FORMAT(bytes_trim(bytes_in(&number))));
}

struct opa_error *kmod_open(int *ret)
{
	AUTO_CLOSE int fd = open(KMOD_DEVICE, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return explain_refusal();
	uint32_t version;
	if (ioctl(fd, OPARCHIVE_IOC_VERSION, &version) != 0)
		return error_system(KMOD_DEVICE " is not the module's device; remove it");
	if (version != OPARCHIVE_VERSION)
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "the loaded module has version %u of the interface, not %u; build"
				 " it from the same source as this program",
				 version, OPARCHIVE_VERSION);
	*ret = take_fd(&fd);
	return NULL;
}
