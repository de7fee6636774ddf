/* Reading a profile of any known format, recognised by its content, into the one model. */
#ifndef IMPORT_IMPORTER_H
#define IMPORT_IMPORTER_H

#include "common/input.h"
#include "common/notices.h"
#include "symbols/find/finder.h"
#include "symbols/name/image_set.h"

/** How much of a file's start an importer is shown, if the file has that much. */
#define IMPORT_PROBE_SIZE 8192

/** What reading an archive shows besides its rows. Zeroed means nothing. */
struct archive_details {
	u32_vector checksums; ///< Of its whole blocks.
	uint64_t segments;
	bool has_holes; ///< Blocks are missing from it, and not only from the end of a segment.
	bool being_written;
	bool was_rewritten; ///< From another profile, and not written by a collector.
	/** Blocks of a later release that are safe to copy, each with a prefix that has no place.
	 */
	struct string_pool copyable_blocks;
	bool has_other_unknowns; ///< Other blocks or fields of a later release.
};

void archive_details_deinit(struct archive_details *details);

/** Where a profile goes. Everything is borrowed. */
struct import_target {
	struct opa_profile *profile; ///< Gets every row but samples. May hold rows already.
	struct sample_sink sink;
	struct file_search *search; ///< For the files that names are taken from.
	struct notices *notices;
	unsigned reader_flags; ///< enum opa_reader_flags. Other importers may deliver everything.
	/** Optional: is shown each block of an archive, and the sink's context. */
	struct opa_error *(*watch_block)(void *context, const struct opa_block *block);
	struct archive_details *archive; ///< Optional.
	bool was_found; ///< The file lay in a directory, so nobody has said that it is a profile.
};

struct import_source {
	const char *path;	///< NULL for standard input.
	const char *name;	///< For messages.
	struct input *input;	///< At the start of the file; NULL for a directory.
	struct opa_bytes start; ///< The first bytes, for recognising only.
	/** If `input` is what a compressed file holds: that file, as far as it has been read. */
	const struct input *packed;
};

struct importer {
	const char *name;
	bool (*recognises)(const struct import_source *source);
	/** Damage that leaves something to read is a notice, not an error. */
	struct opa_error *(*read)(const struct import_source *source,
				  const struct import_target *target);
};

/**
 * Reads @p path: a file, which may be compressed, a session directory, or "-". Gives its importer
 * unless @p ret is NULL.
 */
struct opa_error *import_path(const char *path, const struct import_target *target,
			      const struct importer **ret);

/** The file that import_path() would read, for the caller to free(). NULL means the default. */
struct opa_error *import_resolve(const char *path, char **ret);

/** Whether the directory @p path is one profile, such as a session, and not a place for several. */
struct opa_error *import_directory_is_profile(const char *path, bool *ret);

/** What to call @p path, which may be NULL or "-", in a message. */
const char *import_name(const char *path);

/** The error for a sound profile with nothing in it, which gives the likely causes. */
struct opa_error *import_no_samples(const char *path);

extern const struct importer archive_importer;
extern const struct importer perf_importer;
extern const struct importer perf_script_importer;
extern const struct importer oprofile_importer;
extern const struct importer folded_importer;
extern const struct importer gmon_importer;
extern const struct importer gperftools_importer;
extern const struct importer pprof_importer;

#endif
