/* A session's stats folder: one number in each file. */
#include "common/path.h"
#include "common/whole_file.h"
#include "import/oprofile/import.h"

#include <dirent.h>
#include <fnmatch.h>

enum {
	MAX_FILE_SIZE = 1 << 20
};

/** Frames that were missing from arcs are left out: their samples were kept. */
static const struct {
	const char *pattern;
	enum opa_loss_kind kind;
} statistics[] = {
	{ "lost_records_by_kernel", OPA_LOSS_RECORDS },
	{ "lost_invalid_*", OPA_LOSS_SAMPLES },
	{ "lost_kernel", OPA_LOSS_SAMPLES },
	{ "lost_samplefile", OPA_LOSS_SAMPLES },
	{ "lost_no_*", OPA_LOSS_SAMPLES },
	{ "throttled/*", OPA_LOSS_THROTTLED },
	// The daemon's.
	{ "event_lost_overflow", OPA_LOSS_RECORDS },
	{ "cpu*/sample_lost_overflow", OPA_LOSS_RECORDS },
	{ "sample_lost_no_*", OPA_LOSS_SAMPLES },
};

static opa_index event_named(const struct session_import *import, struct opa_bytes name)
{
	for (size_t i = 0; i < import->files.count; i++)
		if (bytes_equal(import->files.items[i].file->name.event, name))
			return import->files.items[i].event;
	return 0;
}

static struct opa_error *add_loss(struct session_import *import, const char *path,
				  enum opa_loss_kind kind)
{
	struct opa_loss loss = { .run = import->run, .kind = kind };
	uint64_t count = 1;
	if (kind == OPA_LOSS_THROTTLED) {
		// The file is empty: it says that this happened, but not how often.
		loss.event = event_named(import, bytes_base_name(bytes_of(path)));
	} else {
		AUTO_FREE char_vector text = { 0 };
		AUTO_ERROR struct opa_error *error = whole_file(path, MAX_FILE_SIZE, &text);
		if (error && error->kind != OPA_ERROR_SYSTEM)
			return TAKE(error);
		struct cursor words =
			cursor_over(bytes_trim(bytes_without_mark(bytes_in(&text))), false);
		if (!parse_number(cursor_field(&words), 10, &count) || count > INT64_MAX)
			return notices_warn(import->target->notices,
					    "%s holds no number, so losses may be understated",
					    path);
	}
	loss.count = (int64_t)count;
	return count ? opa_add_loss(import->target->profile, &loss, NULL) : NULL;
}

// glob() would be shorter, but adds the C library's name services to a static program.
// NOLINTNEXTLINE(misc-no-recursion): it goes only as deep as the pattern.
static struct opa_error *add_matches(struct session_import *import, const char *folder,
				     const char *pattern, enum opa_loss_kind kind)
{
	const char *slash = strchr(pattern, '/');
	struct opa_bytes first;
	TRY(arena_copy(&import->arena,
		       slash ? bytes_at(pattern, (size_t)(slash - pattern)) : bytes_of(pattern),
		       &first));
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, NULL, alphasort);
	struct opa_error *error = NULL;
	for (int i = 0; i < count; free(entries[i++])) {
		AUTO_FREE char *path = NULL;
		if (error || fnmatch(first.data, entries[i]->d_name, FNM_PERIOD) != 0)
			continue;
		error = path_join(folder, entries[i]->d_name, &path);
		if (!error)
			error = slash ? add_matches(import, path, slash + 1, kind)
				      : add_loss(import, path, kind);
	}
	return error;
}

struct opa_error *session_add_losses(struct session_import *import)
{
	AUTO_FREE char *folder = NULL;
	TRY(path_join(import->session.samples, "stats", &folder));
	for (size_t i = 0; i < ARRAY_SIZE(statistics); i++)
		TRY(add_matches(import, folder, statistics[i].pattern, statistics[i].kind));
	return NULL;
}
