/* Putting the agent into JVMs, for `operf --java`, and telling how a JVM was started. */
#ifndef COLLECT_JVM_H
#define COLLECT_JVM_H

#include "collect/source/sampler.h"

#define JVM_AGENT_NAME "libjvmti_oprofile.so"

/** Sets the environment so that the JVMs of a command, which has yet to be forked, load it. */
struct opa_error *jvm_load_at_start(bool keep_frame_pointers);

/** Loads it into the target's running JVMs. Fails if none takes it, and warns of those that do not.
 */
struct opa_error *jvm_load_now(const struct target *target, struct notices *notices);

/**
 * Loads @p agent into a running HotSpot JVM. That takes a SIGQUIT, which is sent only if the JVM
 * is known to be waiting for one.
 */
struct opa_error *jvm_attach(uint32_t pid, const char *agent);

/** Whether the arguments or the environment of a JVM turn on the -XX option @p flag. */
struct opa_error *jvm_has_flag(uint32_t pid, const char *flag, bool *ret);

#endif
