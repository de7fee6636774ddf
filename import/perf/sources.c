#include "import/perf/sources.h"

#include "common/text.h"

#include <inttypes.h>

struct opa_error *sources_in_this_boot(struct sources *sources, bool *ret)
{
	if (!sources->boot_is_known)
		TRY(recorded_in_this_boot(sources->recording, &sources->kernel,
					  &sources->is_this_boot));
	sources->boot_is_known = true;
	*ret = sources->is_this_boot;
	return NULL;
}

struct opa_error *sources_cached_path(struct sources *sources, struct opa_bytes build_id,
				      const char *entry, struct opa_bytes *ret)
{
	*ret = bytes_of(NULL);
	const char *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME"), *hex;
	if (build_id.size < 2 || (!folder && !home))
		return NULL;
	struct opa_bytes link, path;
	TRY(text_hex(&sources->arena, build_id, &hex));
	TRY(arena_format(&sources->arena, &link, "%s%s/.build-id/%.2s/%s", folder ?: home,
			 folder ? "" : "/.debug", hex, hex + 2));
	TRY(arena_format(&sources->arena, &path, "%s/%s", link.data, entry));
	// Before perf 4.8 the link led to the file itself, and not to a folder.
	struct stat status;
	if (stat(path.data, &status) == 0 && S_ISREG(status.st_mode))
		*ret = path;
	else if (stat(link.data, &status) == 0 && S_ISREG(status.st_mode))
		*ret = link;
	return NULL;
}

struct opa_error *sources_open_cached(struct sources *sources, struct opa_bytes build_id,
				      const char *entry, struct elf_file **ret)
{
	struct opa_bytes path;
	TRY(sources_cached_path(sources, build_id, entry, &path));
	TRY(elf_file_open(path.data, ret));
	// The cache holds hard links, which follow a file that is overwritten.
	if (*ret && !build_ids_match((*ret)->build_id, build_id))
		elf_file_destroy(TAKE(*ret));
	return NULL;
}

struct opa_error *sources_find_file(struct sources *sources, const struct image_description *image,
				    struct elf_file **ret)
{
	struct found_file found;
	TRY(file_search_find(sources->target->search, image, false, sources->target->notices,
			     &found));
	*ret = found.file;
	if (*ret && elf_file_is_big_endian(*ret) != sources->recording->big_endian)
		elf_file_destroy(TAKE(*ret));
	return *ret ? NULL : sources_open_cached(sources, image->identity, "elf", ret);
}

struct opa_error *sources_make_identity(struct sources *sources, uint64_t serial,
					struct image_description *image)
{
	const char *run;
	TRY(text_hex(&sources->arena, fingerprint_bytes(&sources->recording->content), &run));
	image->identity_kind = OPA_IDENTITY_PROCESS;
	return arena_format(&sources->arena, &image->identity, "%s %" PRIx64 " %.*s", run, serial,
			    BYTES_FORMAT(image->path));
}

struct opa_error *sources_add(struct sources *sources, const struct image_description *image,
			      struct elf_file *file, image_id *ret)
{
	TRY(image_set_add(sources->set, image, file, ret));
	return perf_data_can_unwind(sources->recording) ? NULL
							: image_set_close_file(sources->set, *ret);
}
