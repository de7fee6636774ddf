#ifndef COLLECT_SIGNALS_H
#define COLLECT_SIGNALS_H

#include "common/error.h"

#include <signal.h>

bool signal_is_ignored(int number);

/**
 * Blocks SIGCHLD and the signals that ask for an end, and gives a descriptor to read them from.
 * A closed pipe and a file size limit become errors. Call it before starting any thread.
 */
struct opa_error *signals_take_over(sigset_t *old_mask, int *ret);

/** Takes the pending signals, and says whether one asked for an end. */
bool signals_ask_for_end(int signal_fd);

#endif
