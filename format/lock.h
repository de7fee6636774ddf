#ifndef FORMAT_LOCK_H
#define FORMAT_LOCK_H

#include <stdbool.h>

bool file_is_regular(int fd);

/** Whether some other open file holds the lock that opa_lock() takes. */
bool file_has_writer(int fd);

#endif
