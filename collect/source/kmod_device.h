/* Loading the kernel module, and opening its device. */
#ifndef COLLECT_SOURCE_KMOD_DEVICE_H
#define COLLECT_SOURCE_KMOD_DEVICE_H

#include "common/error.h"
#include "kmod/oparchive_sampler.h"

#define KMOD_FILE OPARCHIVE_NAME ".ko"
#define KMOD_DEVICE "/dev/" OPARCHIVE_NAME

bool kmod_is_loaded(void);

/** Neither minds if there is nothing to do. */
struct opa_error *kmod_load(const char *path);
struct opa_error *kmod_unload(void);

/** Gives a session that has yet to start, with a module of our own version. */
struct opa_error *kmod_open(int *ret);

#endif
