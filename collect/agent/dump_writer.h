/*
 * Writing this process's jitdump file. It runs inside other people's programs, so it needs only
 * the C library and reports errors as that does: -1 or NULL, with errno.
 */
#ifndef COLLECT_AGENT_DUMP_WRITER_H
#define COLLECT_AGENT_DUMP_WRITER_H

#include "spec/jitdump.h"

#include <stdbool.h>
#include <stdio.h>

struct dump_writer;

/**
 * Replaces jit-PID.dump, in $JITDUMPDIR or else /tmp. A dump @p for_operf is always in /tmp, has no
 * copies of the code, and takes no more records once operf has removed it.
 */
struct dump_writer *dump_writer_create(bool for_operf);
int dump_writer_destroy(struct dump_writer *writer);

/** Records that reach the file together. It must not move between begin and end. */
struct batch {
	struct dump_writer *writer;
	FILE *stream;
	char *bytes;
	size_t size;
	long record; ///< Where the current record begins, or -1.
};

int batch_begin(struct batch *batch, struct dump_writer *writer);
/** Writes the batch and frees it. Any thread may call this. */
int batch_end(struct batch *batch);

/** Starts a record that begins with an address. */
void batch_record(struct batch *batch, enum jitdump_record type, uint64_t address);
/** Adds a whole JITDUMP_LOAD. @p code may be NULL. */
void batch_load(struct batch *batch, const char *name, uint64_t address, const void *code,
		uint64_t size);

void batch_u16(struct batch *batch, uint16_t value);
void batch_u32(struct batch *batch, uint32_t value);
void batch_u64(struct batch *batch, uint64_t value);
void batch_string(struct batch *batch, const char *string);

#endif
