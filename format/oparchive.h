/*
 * liboparchive reads and writes profile archives (.opa).
 *
 * A profile is a set of tables in memory. A writer stores the rows that were added to one since
 * its last flush; a reader adds an archive's rows to one, block by block. Neither seeks, so both
 * work on pipes. Objects share no state: different ones can be used in different threads.
 *
 * Later releases keep all of this. They may add functions, tables, flags and kinds of error, raise
 * the limits, and lengthen the structs that only the library allocates: opa_error, opa_block and
 * opa_condition. An unknown flag is an error, so none is ever ignored.
 *
 *	opa_profile_create(&profile);
 *	opa_reader_create(fd, "run.opa", profile, 0, &reader);
 *	while (!(error = opa_reader_next(reader, &block)) && block)
 *		for (size_t i = 0; i < block->sample_count; i++)
 *			total += block->samples[i].weight;
 */
#ifndef OPARCHIVE_H
#define OPARCHIVE_H

#include "oparchive_bytes.h"
#include "oparchive_error.h"
#include "oparchive_model.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OPA_FORMAT_VERSION 1
/** Most bytes in a name, a path or a piece of an attachment. */
#define OPA_MAX_TEXT_SIZE (1U << 20)
/** Most rows in a stack, a chain of inlined frames or a set of labels. */
#define OPA_MAX_DEPTH 16384

/** The library's release, such as "1.0". */
const char *opa_version(void);

// Profiles

struct opa_profile;

struct opa_error *opa_profile_create(struct opa_profile **ret);
/** Like every destroy function, accepts NULL. */
void opa_profile_destroy(struct opa_profile *profile);

/** Stores a copy of @p bytes, once. */
struct opa_error *opa_text_add(struct opa_profile *profile, struct opa_bytes bytes, opa_text *ret);
/** The bytes last as long as the profile, and a NUL follows them. An unknown number has none. */
struct opa_bytes opa_text_get(const struct opa_profile *profile, opa_text text);

/**
 * Adds a copy of @p row, and gives its number unless @p ret is NULL. If the table has a row with
 * that key, measurements are added to it; other values are settled as the specification says.
 */
struct opa_error *opa_add(struct opa_profile *profile, enum opa_table table, const void *row,
			  opa_index *ret);

/** Rows are numbered from 1 to this. A table that the library does not know has none. */
opa_index opa_count(const struct opa_profile *profile, enum opa_table table);

/** An array whose row 0 is all zeros, or NULL for an unknown table. Adding rows may move it. */
const void *opa_rows(const struct opa_profile *profile, enum opa_table table);

/** "stacks", "samples" and so on, as in archive.proto; or NULL for an unknown table. */
const char *opa_table_name(enum opa_table table);

/** Adds a row of another profile, with every row that it refers to. */
struct opa_error *opa_copy(struct opa_profile *profile, const struct opa_profile *source,
			   enum opa_table table, opa_index index, opa_index *ret);

/** Gives the set of @p label and label->parent's labels. Equal sets get the same number. */
struct opa_error *opa_label_insert(struct opa_profile *profile, const struct opa_label *label,
				   opa_index *ret);

/** Defines typed forms, such as opa_stacks(profile) and opa_add_stack(profile, row, ret). */
#define OPA_DEFINE_TABLE(table, singular, plural)                                                  \
	static inline const struct opa_##singular *opa_##plural(const struct opa_profile *profile) \
	{                                                                                          \
		return (const struct opa_##singular *)opa_rows(profile, table);                    \
	}                                                                                          \
	static inline struct opa_error *opa_add_##singular(                                        \
		struct opa_profile *profile, const struct opa_##singular *row, opa_index *ret)     \
	{                                                                                          \
		return opa_add(profile, table, row, ret);                                          \
	}

OPA_DEFINE_TABLE(OPA_LABELS, label, labels)
OPA_DEFINE_TABLE(OPA_RUNS, run, runs)
OPA_DEFINE_TABLE(OPA_EVENTS, event, events)
OPA_DEFINE_TABLE(OPA_IMAGES, image, images)
OPA_DEFINE_TABLE(OPA_LOADS, load, loads)
OPA_DEFINE_TABLE(OPA_PROCESSES, process, processes)
OPA_DEFINE_TABLE(OPA_THREADS, thread, threads)
OPA_DEFINE_TABLE(OPA_EXITS, exit, exits)
OPA_DEFINE_TABLE(OPA_MAPPINGS, mapping, mappings)
OPA_DEFINE_TABLE(OPA_FUNCTIONS, function, functions)
OPA_DEFINE_TABLE(OPA_FRAMES, frame, frames)
OPA_DEFINE_TABLE(OPA_SYMBOLS, symbol, symbols)
OPA_DEFINE_TABLE(OPA_LINES, line, lines)
OPA_DEFINE_TABLE(OPA_LOCATIONS, location, locations)
OPA_DEFINE_TABLE(OPA_STACKS, stack, stacks)
OPA_DEFINE_TABLE(OPA_HISTOGRAMS, histogram, histograms)
OPA_DEFINE_TABLE(OPA_ATTACHMENTS, attachment, attachments)
OPA_DEFINE_TABLE(OPA_PARTS, part, parts)
OPA_DEFINE_TABLE(OPA_LOSSES, loss, losses)
OPA_DEFINE_TABLE(OPA_ARCS, arc, arcs)
OPA_DEFINE_TABLE(OPA_BINS, bin, bins)
OPA_DEFINE_TABLE(OPA_SAMPLES, sample, samples)
OPA_DEFINE_TABLE(OPA_CAVEATS, caveat, caveats)
OPA_DEFINE_TABLE(OPA_ORIGINS, origin, origins)
OPA_DEFINE_TABLE(OPA_PART_STARTS, part_start, part_starts)
OPA_DEFINE_TABLE(OPA_FILTERS, filter, filters)
OPA_DEFINE_TABLE(OPA_PORTIONS, portion, portions)
OPA_DEFINE_TABLE(OPA_ALIASES, alias, aliases)
OPA_DEFINE_TABLE(OPA_DISCRIMINATORS, discriminator, discriminators)
#undef OPA_DEFINE_TABLE

// Looking up addresses

/** The address by which a location's symbol and line are found. */
static inline uint64_t opa_lookup_address(const struct opa_location *location)
{
	return location->address - (location->role == OPA_ROLE_RETURN && location->address);
}

/** An index of the symbols, lines and load segments that a profile had when it was made. */
struct opa_lookup;

/** @p profile must outlive the index. */
struct opa_error *opa_lookup_create(const struct opa_profile *profile, struct opa_lookup **ret);
void opa_lookup_destroy(struct opa_lookup *lookup);

/** The row of OPA_SYMBOLS or of OPA_LINES that covers an address, or 0. */
opa_index opa_find_symbol(const struct opa_lookup *lookup, opa_index image, uint64_t address);
opa_index opa_find_line(const struct opa_lookup *lookup, opa_index image, uint64_t address);

/** The address that nm and objdump show; or @p address itself, if no load segment holds it. */
uint64_t opa_link_address(const struct opa_lookup *lookup, opa_index image, uint64_t address);

// Writing

/** Writes one segment. Segments can follow one another in a file. */
struct opa_writer;

enum opa_writer_flags {
	/** Compress on other threads, which fork() loses. A flush may then leave blocks waiting. */
	OPA_WRITE_IN_BACKGROUND = 1,
};

struct opa_writer_options {
	const char *program; ///< Name and version, for the header; NULL for the library's.
	uint64_t segment_id; ///< Should differ from those of neighbouring segments.
	int level;	     ///< zstd's compression level; 0 for the default.
	unsigned flags;
	uint64_t reserved[4]; ///< Must be 0.
};

/**
 * Writes the header. @p fd, @p name (for messages) and @p profile are borrowed. As with write(), a
 * closed pipe raises SIGPIPE.
 */
struct opa_error *opa_writer_create(int fd, const char *name, struct opa_profile *profile,
				    const struct opa_writer_options *options,
				    struct opa_writer **ret);
/** Writes nothing. Without opa_writer_finish(), readers find the segment unfinished. */
void opa_writer_destroy(struct opa_writer *writer);

/**
 * Writes the profile's new rows, and empties its tables of measurements. The bytes depend on the
 * content of those rows, not on the order in which they were added. After a failure, earlier
 * blocks stay readable and the writer can only be destroyed.
 */
struct opa_error *opa_writer_flush(struct opa_writer *writer);

/** Flushes, and ends the segment. */
struct opa_error *opa_writer_finish(struct opa_writer *writer);

/** Bytes written so far. */
uint64_t opa_writer_size(const struct opa_writer *writer);

/** Marks a file as being written until @p fd is closed. Fails if it has a writer already. */
struct opa_error *opa_lock(int fd, const char *name);

/**
 * Locks an archive, or an empty file, that is open for reading and writing; cuts off a torn
 * block at its end; and seeks there for a new segment. Gives the number of bytes cut.
 */
struct opa_error *opa_prepare_append(int fd, const char *name, uint64_t *ret);

// Reading

struct opa_reader;

/** Each saves time or memory. */
enum opa_reader_flags {
	OPA_SKIP_ATTACHMENTS = 1, ///< Check them, but do not inflate them.
	OPA_SKIP_TIMES = 2,	  ///< Likewise. Times are 0, and with no callers samples are sums.
	OPA_SKIP_CALLERS = 4, ///< Stacks are only their leaves. Other locations may be left out.
	/** Stacks that one segment repeats, which this library never does, may stay apart. */
	OPA_ALLOW_EQUAL_STACKS = 8,
	OPA_READ_AHEAD = 16, ///< Decode the next blocks of a regular file on other threads.
};

/** A block that has been read. Its rows, except samples, have been added to the profile. */
struct opa_block {
	uint64_t offset;
	uint64_t stored_size; ///< In the file, with its framing.
	uint64_t inflated_size;
	struct opa_bytes writer; ///< From a segment's header.
	/** Numbered as in the profile. The caller may add them to it, filter them or drop them. */
	const struct opa_sample *samples;
	size_t sample_count;
	const uint32_t *table_rows;  ///< By enum opa_table.
	const uint32_t *table_sizes; ///< Inflated bytes, by enum opa_table.
	size_t table_count;	     ///< The length of those two: the library's OPA_TABLE_COUNT.
};

/** What a reader has found so far. */
struct opa_condition {
	uint64_t segments;
	uint64_t blocks;
	uint64_t unknown_blocks; ///< Of a later release, and safe to skip.
	uint64_t unfinished_segments;
	uint64_t faults;	 ///< Places where something was wrong; 0 in a sound archive.
	uint64_t skipped_bytes;	 ///< Those that were in no whole block.
	const char *first_fault; ///< What and where, or NULL.
	bool being_written;	 ///< The last segment has no end because its writer is running.
	uint64_t unknown_fields; ///< Of a later release, in the blocks that were inflated.
};

/** @p fd, @p name and @p profile are borrowed. The profile may hold rows already. */
struct opa_error *opa_reader_create(int fd, const char *name, struct opa_profile *profile,
				    unsigned flags, struct opa_reader **ret);
void opa_reader_destroy(struct opa_reader *reader);

/**
 * Reads the next whole block, which lasts until the next call; *ret is NULL at the end.
 * Damage is no error: it is stepped over, so check opa_reader_condition() afterwards.
 * OPA_ERROR_UNSUPPORTED means that the file is no archive, or needs a later release.
 */
struct opa_error *opa_reader_next(struct opa_reader *reader, const struct opa_block **ret);

const struct opa_condition *opa_reader_condition(const struct opa_reader *reader);

#ifdef __cplusplus
}
#endif
#endif
