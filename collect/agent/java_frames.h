/* The lines and inlined methods of a compiled method. */
#ifndef COLLECT_AGENT_JAVA_FRAMES_H
#define COLLECT_AGENT_JAVA_FRAMES_H

#include "collect/agent/dump_writer.h"

#include <jvmti.h>

/** What a JVM says of a method that it has compiled. */
struct compiled_method {
	jmethodID method;
	const void *code;
	const jvmtiAddrLocationMap *locations;
	jint location_count;
	const void *compile_info; ///< HotSpot's list of records, or NULL.
	bool is_sparse;		  ///< The JVM has described only its calls and safepoints.
};

/** Adds a JITDUMP_FRAMES. */
void batch_java_frames(struct batch *batch, jvmtiEnv *jvmti,
		       const struct compiled_method *compiled);

#endif
