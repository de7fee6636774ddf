/*
 * What JVMTI does not tell, and unwinding needs: the size of each piece of code's frame. HotSpot
 * exports tables that describe its own structures for debuggers, and this reads by them.
 */
#ifndef COLLECT_AGENT_HOTSPOT_H
#define COLLECT_AGENT_HOTSPOT_H

#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

/** A member of one of HotSpot's structures. */
struct hotspot_field {
	uintptr_t place; ///< Its offset; or its address, if it is static.
	bool is_short;
};

struct hotspot {
	bool is_understood;
	/** A jmethodID points at the address by which an interpreted frame knows the method. */
	bool ids_point_at_methods;
	bool has_one_heap;
	struct hotspot_field heaps, array_length, array_items;
	struct hotspot_field heap_memory, heap_segment_map, heap_segment_bits;
	struct hotspot_field space_low, space_high;
	struct hotspot_field frame_words, frame_complete;
	uint64_t block_header_size;
};

/** In any other JVM, it is left as not understood. */
void hotspot_init(struct hotspot *hotspot, jvmtiEnv *jvmti);

struct hotspot_frame {
	uint32_t size;	  ///< In bytes, with the return address; 0 if the code has no fixed frame.
	int32_t complete; ///< The offset in the code at which the frame has been built, or -1.
};

/** The frame of the live code at @p code. */
struct hotspot_frame hotspot_frame_of(const struct hotspot *hotspot, const void *code);

#endif
