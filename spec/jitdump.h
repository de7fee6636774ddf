/*
 * jitdump, the file in which a JIT compiler lists its code for a profiler, and the records that
 * libopagent and the JVM agent add to it. Other readers skip those.
 *
 * The process maps the file as executable, which tells a profiler where it is. Numbers are in the
 * writer's byte order, and strings end with a NUL.
 *
 *   header: u32 magic, version, size, ELF machine, writer, pid; u64 time, flags
 *   record: u32 type, size; u64 time on CLOCK_MONOTONIC; then what the type gives below
 */
#ifndef SPEC_JITDUMP_H
#define SPEC_JITDUMP_H

#include <stdint.h>

enum {
	JITDUMP_MAGIC = 0x4a695444,
	JITDUMP_VERSION = 1,
	JITDUMP_HEADER_SIZE = 40,
	JITDUMP_RECORD_HEADER_SIZE = 16,
	JITDUMP_HAS_CPU_TIMES = 1, ///< A flag: times are those of the processor's own counter.
};

/** The header's writer is padding to other readers. */
#define JITDUMP_WRITER_V8 UINT32_C(0xdeadbeef)
#define JITDUMP_WRITER_FOR_OPERF UINT32_C(0x4f500001) ///< `operf --java` removes the file.

enum jitdump_record {
	/** u32 pid, tid; u64 address, address again, size, serial number; the name; the code. */
	JITDUMP_LOAD = 0,
	/** u32 pid, tid; u64 address, old address, address again, size, serial number. */
	JITDUMP_MOVE = 1,
	/** Before the load: u64 address, count; that many of: u64 address, u32 line, 0, a file. */
	JITDUMP_LINES = 2,

	// The rest are this project's. Each begins with a u64 address within code that was loaded.

	/** Nothing more. */
	JITDUMP_UNLOAD = 0x4f500000,
	/** The rest of a JITDUMP_LINES. */
	JITDUMP_LINES_OF_LOADED,
	/**
	 * Lines with inlining: a u32 count, and that many functions, each a name, a file and a
	 * u32 first line. Rows in order of address fill the rest: u64 address; u16 frames that are
	 * kept from the row before, u16 frames that are added; for each of those, outermost first,
	 * u32 function, line.
	 */
	JITDUMP_FRAMES,
	/** Rows in order of offset: u32 offset in the code, enum frame_layout, distance. */
	JITDUMP_LAYOUT,
	/** The address is no code's, but HotSpot's for an interpreted method. Its name follows. */
	JITDUMP_METHOD,
};

/** How to find the caller of x86-64 code. A distance is from the stack pointer. */
enum frame_layout {
	LAYOUT_UNKNOWN,
	LAYOUT_RETURN_ADDRESS, ///< That lies at the distance, and no register has been changed.
	LAYOUT_SAVED_POINTER,  ///< Likewise, with the caller's frame pointer just below it.
	LAYOUT_BODY,	       ///< Likewise; a JVM that keeps frame pointers has set its own.
	LAYOUT_CALL_SITES,     ///< Like the body where the code has made a call; elsewhere unknown.
	LAYOUT_FRAME_POINTER,
	LAYOUT_INTERPRETER, ///< A frame of HotSpot's interpreter.
};

#endif
