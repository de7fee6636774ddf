#include "import/importer.h"

#include "common/decompress.h"
#include "common/path.h"
#include "format/session.h"
#include "import/lookalikes.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
	INFLATION_ALLOWANCE = 16 << 20,
	/** gzip cannot pass 1,032, even for zeros, and the others find repeats much further back.
	 */
	GZIP_RATIO = 256,
	XZ_AND_ZSTD_RATIO = 1024,
};

/** The first that recognises an input reads it, so formats with weak signs come last. */
static const struct importer *const importers[] = {
	&archive_importer,    &perf_importer,  &oprofile_importer,    &gmon_importer,
	&gperftools_importer, &pprof_importer, &perf_script_importer, &folded_importer,
};

const char *import_name(const char *path)
{
	return !path ? SESSION_DIR : strcmp(path, "-") ? path : "standard input";
}

struct opa_error *import_no_samples(const char *path)
{
	return error_new(
		OPA_ERROR_USAGE,
		"%s holds no samples: the program probably ended too soon, or spent its time"
		" waiting, or never caused the event; record for longer, or more often",
		import_name(path));
}

struct opa_error *import_resolve(const char *path, char **ret)
{
	AUTO_FREE char *current = NULL;
	TRY(path_join(path ?: SESSION_DIR, SESSION_CURRENT, &current));
	bool is_session = access(current, F_OK) == 0;
	if (!path && !is_session && access(SESSION_DIR, F_OK) != 0)
		return error_new(OPA_ERROR_USAGE,
				 "no profile was named, and there is no %s; record one with operf",
				 current);
	*ret = is_session ? TAKE(current) : strdup(path ?: SESSION_DIR);
	return *ret ? NULL : error_no_memory();
}

static const struct importer *find_importer(const struct import_source *source)
{
	for (size_t i = 0; i < ARRAY_SIZE(importers); i++)
		if (importers[i]->recognises(source))
			return importers[i];
	return NULL;
}

struct opa_error *import_directory_is_profile(const char *path, bool *ret)
{
	// A session whose last recording failed must not pass off the one before as current.
	AUTO_FREE char *current = NULL, *previous = NULL;
	TRY(path_join(path, SESSION_CURRENT, &current));
	TRY(path_join(path, SESSION_PREVIOUS, &previous));
	*ret = access(current, F_OK) == 0 || access(previous, F_OK) == 0 ||
	       find_importer(&(struct import_source){ .path = path, .name = path });
	return NULL;
}

static struct opa_error *start_reading(struct import_source *source, struct input *input)
{
	source->input = input;
	TRY(input_peek(input, IMPORT_PROBE_SIZE, &source->start));
	source->start.size = MIN(source->start.size, (size_t)IMPORT_PROBE_SIZE);
	return NULL;
}

static struct opa_error *read_source(const struct import_source *source,
				     const struct import_target *target,
				     const struct importer **ret)
{
	const struct importer *importer = find_importer(source);
	if (!importer)
		return explain_unknown_input(source);
	if (ret)
		*ret = importer;
	return importer->read(source, target);
}

/** The compression that is around the profile, and no part of its format. */
static enum compression outer_compression(const struct import_source *source)
{
	enum compression compression = compression_of(source->start);
	if (compression == COMPRESSION_GZIP && pprof_importer.recognises(source))
		return COMPRESSION_NONE;
	return compression;
}

static struct opa_error *read_to_checksum(struct import_source *source, struct input *plain,
					  const struct import_target *target,
					  const struct importer **ret)
{
	TRY(start_reading(source, plain));
	TRY(read_source(source, target, ret));
	for (struct opa_bytes rest; !plain->ended; input_consume(plain, rest.size))
		TRY(input_peek(plain, 1, &rest));
	return NULL;
}

static struct opa_error *read_compressed(struct import_source *source, enum compression compression,
					 const struct import_target *target,
					 const struct importer **ret)
{
	struct inflation limit = { "bytes", INFLATION_ALLOWANCE,
				   .ratio = compression == COMPRESSION_GZIP ? GZIP_RATIO
									    : XZ_AND_ZSTD_RATIO };
	AUTO(decompressor_guard) struct decompressor *decompressor = NULL;
	TRY(decompressor_create(source->input, compression, limit, &decompressor));
	struct input *plain = decompressor_output(decompressor);
	source->packed = source->input;
	AUTO_ERROR struct opa_error *error = read_to_checksum(source, plain, target, ret);
	if (error && decompressor_passed_limit(decompressor))
		return error_new(OPA_ERROR_LIMIT,
				 "%s: %s; if it is a real profile, unpack it with '%s -d'",
				 source->name, error->message, compression_name(compression));
	if (!plain->fault)
		return TAKE(error);
	if (error && error->kind != OPA_ERROR_UNSUPPORTED && !error_is_damage(error))
		return TAKE(error);
	if (error)
		return error_new(OPA_ERROR_CORRUPT, "%s cannot be read: %s; copy it again",
				 source->name, plain->fault);
	return notices_damage(target->notices, "%s is damaged: %s", source->name, plain->fault);
}

struct opa_error *import_path(const char *path, const struct import_target *target,
			      const struct importer **ret)
{
	AUTO_FREE char *resolved = NULL;
	TRY(import_resolve(path, &resolved));
	bool is_standard = strcmp(resolved, "-") == 0;
	struct import_source source = {
		.path = is_standard ? NULL : resolved,
		.name = import_name(resolved),
	};
	AUTO_CLOSE int fd = is_standard ? dup(STDIN_FILENO) : open(resolved, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_system("cannot open %s", source.name);

	progress_reading(target->notices->progress, fd);
	AUTO(input_deinit) struct input input = input_from(fd, source.name);
	if (!S_ISDIR(status.st_mode))
		TRY(start_reading(&source, &input));
	enum compression compression = outer_compression(&source);
	return compression ? read_compressed(&source, compression, target, ret)
			   : read_source(&source, target, ret);
}
