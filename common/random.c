#include "common/random.h"

#include "common/hash.h"
#include "common/input.h"

#include <sys/random.h>

struct opa_error *random_bytes(void *buffer, size_t size)
{
	if (getrandom(buffer, size, GRND_NONBLOCK) == (ssize_t)size)
		return NULL;
	// The kernel is older than 3.17, or is on a board that has yet to gather its entropy.
	AUTO_FREE char_vector uuid = { 0 };
	TRY(read_whole_file("/proc/sys/kernel/random/uuid", &uuid));
	struct fingerprint mixed = hash_fingerprint(bytes_in(&uuid));
	memcpy(buffer, mixed.bytes, size);
	return NULL;
}
