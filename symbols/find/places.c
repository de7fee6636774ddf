/* The places where an image's files may be. docs/symbols.md lists them. */
#include "common/cursor.h"
#include "common/input.h"
#include "common/path.h"
#include "common/text.h"
#include "symbols/elf/module_name.h"
#include "symbols/find/query.h"

static struct opa_error *try_name(struct query *query, struct opa_bytes stem, const char *ending)
{
	return query_try_index(query, &query->search->in_image_paths, stem, ending);
}

static struct opa_error *try_executable(struct query *query)
{
	const char *path = query->search->executable, *refused = query->refused;
	if (query_is_by_path(query) &&
	    !bytes_equal(bytes_base_name(bytes_of(path)), bytes_base_name(query->image.path)))
		return NULL;
	TRY(query_try(query, path));
	// It is tried for every image, so its being different says nothing.
	if (query->refused)
		query->refused = refused;
	return NULL;
}

/** For a path such as /data/base.apk!/lib/libx.so, looks in each base.apk of the image paths. */
static struct opa_error *try_zip_by_name(struct query *query)
{
	struct opa_bytes path = query->image.path;
	if (!path.size)
		return NULL;
	const char *member = memmem(path.data, path.size, ZIP_SEPARATOR, strlen(ZIP_SEPARATOR));
	if (!member || query->files->binary.elf)
		return NULL;
	struct opa_bytes zip = bytes_at(path.data, (size_t)(member - path.data));
	AUTO(arena_deinit) struct arena scratch = { 0 };
	AUTO_FREE path_vector zips = { 0 };
	TRY(file_index_find(&query->search->in_image_paths, bytes_base_name(zip), &zips));
	for (size_t i = 0; i < zips.count; i++) {
		struct opa_bytes whole;
		TRY(arena_format(&scratch, &whole, "%s%.*s", zips.items[i],
				 (int)(path.size - zip.size), member));
		TRY(query_try(query, whole.data));
	}
	return NULL;
}

struct opa_error *try_recorded_path(struct query *query)
{
	struct opa_bytes path = query->image.path, name = bytes_base_name(path);
	if (bytes_start_with(path, "/"))
		TRY(query_try_roots(query, "%.*s", BYTES_FORMAT(path)));
	TRY(try_executable(query));
	TRY(try_name(query, name, ""));
	TRY(try_name(query, name, ".ko"));
	TRY(try_zip_by_name(query));
	if (query->files->binary.elf || query->image.kind != OPA_IMAGE_MODULE ||
	    !query->search->tree)
		return NULL;
	// oparchive leaves a module at the path where it found it.
	AUTO(file_index_deinit) struct file_index archived = { 0 };
	TRY(file_index_add(&archived, bytes_of(query->search->tree)));
	return query_try_index(query, &archived, name, ".ko");
}

/** @p folder is laid out like perf's cache, as what `perf archive` packs is. */
static struct opa_error *path_in_cache(struct opa_bytes folder, struct opa_bytes build_id,
				       const char *entry, char **ret)
{
	AUTO(arena_deinit) struct arena scratch = { 0 };
	const char *id;
	struct opa_bytes link;
	TRY(text_hex(&scratch, build_id, &id));
	TRY(arena_format(&scratch, &link, "%.*s/.build-id/%.2s/%s", BYTES_FORMAT(folder), id,
			 id + 2));
	// Before perf 4.8 the link led to the file itself, and not to a folder.
	struct stat status;
	if (stat(link.data, &status) != 0 || !S_ISREG(status.st_mode))
		return path_join(link.data, entry, ret);
	*ret = strdup(link.data);
	return *ret ? NULL : error_no_memory();
}

struct opa_error *path_in_perf_cache(struct opa_bytes build_id, const char *entry, char **ret)
{
	*ret = NULL;
	const char *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	if (build_id.size < 2 || (!folder && !home))
		return NULL;
	AUTO_FREE char *usual = NULL;
	if (!folder)
		TRY(path_join(home, ".debug", &usual));
	return path_in_cache(bytes_of(folder ?: usual), build_id, entry, ret);
}

static struct opa_error *try_caches(struct query *query, const char *entry)
{
	const struct file_search *search = query->search;
	AUTO_FREE char *path = NULL;
	for (size_t i = 0; i < search->image_paths.count; i++) {
		TRY(path_in_cache(search->image_paths.items[i], query->build_id, entry, &path));
		TRY(query_try(query, path));
		free(TAKE(path));
	}
	TRY(path_in_perf_cache(query->build_id, entry, &path));
	return query_try(query, path);
}

/** The build_id_list of simpleperf's binary_cache has lines of 0xID=PATH, with ids padded by 0s. */
static struct opa_error *try_binary_cache(struct query *query, struct opa_bytes folder,
					  const char *id)
{
	AUTO(arena_deinit) struct arena scratch = { 0 };
	AUTO_FREE char_vector list = { 0 };
	struct opa_bytes path;
	struct stat status;
	TRY(arena_format(&scratch, &path, "%.*s/build_id_list", BYTES_FORMAT(folder)));
	if (!folder.size || stat(path.data, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	TRY(read_optional_file(path.data, &list));
	for (struct cursor lines = cursor_over(bytes_in(&list), false); lines.left;) {
		struct cursor line = cursor_over(bytes_trim(cursor_until(&lines, '\n')), false);
		cursor_until(&line, 'x');
		if (!bytes_start_with(cursor_until(&line, '='), id))
			continue;
		struct opa_bytes name = cursor_rest(&line);
		TRY(arena_format(&scratch, &path, "%.*s/%.*s", BYTES_FORMAT(folder),
				 BYTES_FORMAT(name)));
		TRY(query_try(query, path.data));
	}
	return NULL;
}

struct opa_error *try_build_id(struct query *query)
{
	if (query->build_id.size < 2 || query_is_over(query))
		return NULL;
	AUTO(arena_deinit) struct arena scratch = { 0 };
	const char *id, *usual;
	TRY(text_hex(&scratch, query->build_id, &id));
	TRY(debug_path_by_build_id(&scratch, query->build_id, &usual));
	TRY(query_try_roots(query, "%s", usual));
	TRY(query_try_roots(query, "/usr/lib/.build-id/%.2s/%s", id, id + 2));
	TRY(try_name(query, bytes_of(id + 2), ".debug"));
	TRY(try_binary_cache(query, bytes_of(query->search->root), id));
	for (size_t i = 0; i < query->search->image_paths.count; i++)
		TRY(try_binary_cache(query, query->search->image_paths.items[i], id));
	TRY(try_caches(query, query->image.kind == OPA_IMAGE_VDSO ? "vdso" : "elf"));
	return try_caches(query, "debug");
}

static struct opa_error *try_vmlinux(struct query *query)
{
	TRY(try_name(query, bytes_of("vmlinux"), ""));
	for (uint32_t i = 1; i <= query->releases->entries.count; i++) {
		const char *release = string_pool_get(query->releases, i).data;
		TRY(try_name(query, bytes_of("vmlinux-"), release));
		TRY(query_try_roots(query, DEBUG_ROOT "/boot/vmlinux-%s", release));
		TRY(query_try_roots(query, DEBUG_ROOT "/lib/modules/%s/vmlinux", release));
		TRY(query_try_roots(query, "/lib/modules/%s/build/vmlinux", release));
		TRY(query_try_roots(query, "/boot/vmlinux-%s", release));
	}
	TRY(query_try_roots(query, "/boot/vmlinux"));
	return query_try_roots(query, "/vmlinux");
}

static struct opa_error *list_modules(struct file_search *search, const char *folder,
				      const char *release)
{
	AUTO_FREE char *path = NULL;
	AUTO(rooted_paths_deinit) struct rooted_paths paths = { 0 };
	TRY(path_join(folder, release, &path));
	TRY(file_search_under_roots(search, path, true, &paths));
	for (size_t i = 0; i < paths.count; i++)
		if (access(paths.items[i], R_OK) == 0)
			TRY(file_index_add(&search->modules, bytes_of(paths.items[i])));
	return NULL;
}

static struct opa_error *try_module(struct query *query)
{
	struct opa_bytes stem = module_name(query->image.path);
	TRY(try_name(query, stem, ".ko"));
	// The user has not vouched for these folders.
	if (!query->build_id.size || query_is_over(query))
		return NULL;
	for (uint32_t i = 1; i <= query->releases->entries.count; i++) {
		const char *release = string_pool_get(query->releases, i).data;
		TRY(list_modules(query->search, "/lib/modules", release));
		TRY(list_modules(query->search, DEBUG_ROOT "/lib/modules", release));
	}
	return query_try_index(query, &query->search->modules, stem, ".ko");
}

struct opa_error *try_kernel_places(struct query *query)
{
	if (query->image.kind == OPA_IMAGE_KERNEL)
		return try_vmlinux(query);
	return query->image.kind == OPA_IMAGE_MODULE ? try_module(query) : NULL;
}

static struct opa_error *try_link_from(struct query *query, const char *binary_path)
{
	if (!binary_path || *binary_path != '/')
		return NULL;
	AUTO(arena_deinit) struct arena scratch = { 0 };
	const char *paths[DEBUG_LINK_PLACES];
	TRY(debug_paths_by_link(&scratch, binary_path, query->link, paths));
	for (size_t i = 0; i < DEBUG_LINK_PLACES; i++)
		TRY(query_try_roots(query, "%s", paths[i]));
	return NULL;
}

struct opa_error *try_debug_names(struct query *query)
{
	if (query->link.size) {
		const char *found = query->files->binary.path;
		AUTO_FREE char *real = found ? realpath(found, NULL) : NULL;
		TRY(try_link_from(query, query->image.path.data));
		TRY(try_link_from(query, real));
		TRY(try_name(query, query->link, ""));
	}
	if (!query->build_id.size || !bytes_start_with(query->image.path, "/"))
		return NULL;
	TRY(query_try_roots(query, DEBUG_ROOT "%s.debug", query->image.path.data));
	TRY(try_name(query, bytes_base_name(query->image.path), ".debug"));
	return try_name(query, bytes_base_name(query->image.path), "");
}

struct opa_error *try_package_names(struct query *query)
{
	const char *found[] = { query->files->binary.path, query->files->debug.path };
	for (size_t i = 0; i < ARRAY_SIZE(found); i++) {
		AUTO_FREE char *real = found[i] ? realpath(found[i], NULL) : NULL;
		if (real)
			TRY(query_try_roots(query, "%s.dwp", real));
	}
	struct opa_bytes path = query->image.path;
	if (bytes_start_with(path, "/")) {
		TRY(query_try_roots(query, "%.*s.dwp", BYTES_FORMAT(path)));
		TRY(query_try_roots(query, DEBUG_ROOT "%.*s.dwp", BYTES_FORMAT(path)));
	}
	return try_name(query, bytes_base_name(path), ".dwp");
}
