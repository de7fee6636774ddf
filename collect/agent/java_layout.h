/*
 * Where HotSpot's x86-64 code keeps its return address, instruction by instruction. The size of a
 * frame tells that for the body. A sample may also fall where the frame is half built or half gone,
 * and those places are found by the few instruction sequences that HotSpot uses for them.
 */
#ifndef COLLECT_AGENT_JAVA_LAYOUT_H
#define COLLECT_AGENT_JAVA_LAYOUT_H

#include "collect/agent/dump_writer.h"
#include "collect/agent/hotspot.h"

/** Adds a JITDUMP_LAYOUT for a compiled method or, with a name, for a stub. */
void batch_java_layout(struct batch *batch, const struct hotspot *hotspot, const void *code,
		       uint32_t size, const char *stub_name);

#endif
