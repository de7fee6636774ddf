/*
 * Rewriting a finished recording. Flushing every second costs up to half of a file, in framing and
 * in rows that compress better together. Each segment is written again with the same rows, so
 * memory stays within what the recorder needed for one.
 */
#ifndef COLLECT_COMPACTION_H
#define COLLECT_COMPACTION_H

#include "common/error.h"

#include <stdint.h>
#include <sys/stat.h>

/** A file as its recorder left it. */
struct finished_file {
	char *path;
	struct stat status;
	uint64_t start; ///< Of the recording. The bytes before it are kept as they are.
};

/**
 * The old file stays until the new one is whole and synced. It is left alone, without an error, if
 * it has moved or grown, has another writer or several names, is not sound, or would hardly shrink.
 * Gives the number of bytes saved.
 */
struct opa_error *archive_compact(const struct finished_file *file, uint64_t *ret);

#endif
