#include "symbols/find/file_search.h"

#include "common/hash.h"

#include <fts.h>

enum {
	PADDED_BUILD_ID_SIZE = 20
};

/** A file that was refused for the image with this identity. */
struct other_build {
	struct fingerprint identity;

	const char *path;
};

/** One search in progress. */
struct query {
	struct file_search *search;
	const struct image_description *wanted;
	struct arena arena;
	struct found_file found;
	const char *refused;
	struct file_search archived; ///< A module is at the path where it was found.
};

static void query_deinit(struct query *query)
{
	arena_deinit(&query->arena);
	elf_file_destroy(query->found.file);
	file_search_deinit(&query->archived);
}

void file_search_deinit(struct file_search *search)
{
	free(search->image_paths.items);
	string_pool_deinit(&search->paths);
	string_pool_deinit(&search->names);
	free(search->first_with_name.items);
	free(search->next_with_name.items);
	intern_deinit(&search->other_builds);
}

struct opa_error *file_search_copy(const struct file_search *search, struct file_search *ret)
{
	*ret = *search;
	memset(&ret->image_paths, 0, sizeof(ret->image_paths));
	return vector_append(&ret->image_paths, search->image_paths.items,
			     search->image_paths.count);
}

struct opa_error *file_search_set_tree(struct file_search *search, const char *tree)
{
	struct opa_bytes kept = { 0 };
	if (tree)
		TRY(arena_copy(&search->paths.storage, bytes_of(tree), &kept));
	search->tree = kept.data;
	return NULL;
}

bool build_ids_match(struct opa_bytes actual, struct opa_bytes recorded)
{
	if (recorded.size == PADDED_BUILD_ID_SIZE)
		while (recorded.size > actual.size && !recorded.data[recorded.size - 1])
			recorded.size--;
	return actual.size && bytes_equal(actual, recorded);
}

struct image_description image_description_of(const struct opa_profile *profile, opa_index image)
{
	const struct opa_image *row = &opa_images(profile)[image];
	return (struct image_description){
		.kind = row->kind,
		.identity_kind = row->identity_kind,
		.identity = opa_text_get(profile, row->identity),
		.space = row->space,
		.anchor = opa_text_get(profile, row->anchor),
		.path = opa_text_get(profile, row->path),
		.mtime = row->mtime,
	};
}

static bool is_known_by_path(const struct image_description *image)
{
	return !image->identity_kind || image->identity_kind == OPA_IDENTITY_PATH;
}

static struct opa_error *keep_path(struct file_search *search, const char *path, const char **ret)
{
	uint32_t kept;
	TRY(string_pool_add(&search->paths, bytes_of(path), &kept));
	*ret = string_pool_get(&search->paths, kept).data;
	return NULL;
}

static struct opa_error *try_path(struct query *query, const char *path)
{
	const struct image_description *wanted = query->wanted;
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	if (!query->found.file)
		TRY(elf_file_open(path, &file));
	if (!file || elf_file_is_debug_only(file))
		return NULL;

	bool matches = is_known_by_path(wanted);
	if (wanted->identity_kind == OPA_IDENTITY_BUILD_ID)
		matches = build_ids_match(file->build_id, wanted->identity);
	if (wanted->identity_kind == OPA_IDENTITY_FINGERPRINT) {
		struct fingerprint fingerprint;
		TRY(hash_file(file->fd, path, &fingerprint));
		matches = bytes_equal(fingerprint_bytes(&fingerprint), wanted->identity);
	}
	if (!matches) {
		query->refused = query->refused ?: path;
		return NULL;
	}
	TRY(keep_path(query->search, path, &query->found.path));
	query->found.file = TAKE(file);
	return NULL;
}

static struct opa_error *try_under(struct query *query, const char *prefix)
{
	struct opa_bytes path = query->wanted->path;
	if (!prefix || !bytes_start_with(path, "/"))
		return NULL;
	TRY(arena_format(&query->arena, &path, "%.*s%.*s",
			 (int)(strlen(prefix) - bytes_end_with(bytes_of(prefix), "/")), prefix,
			 BYTES_FORMAT(path)));
	return try_path(query, path.data);
}

/** The number under which files called @p name are listed. */
static struct opa_error *add_name(struct file_search *search, struct opa_bytes name, uint32_t *ret)
{
	static const char *const endings[] = { ".ko", ".ko.debug", ".ko.gz", ".ko.xz", ".ko.zst" };
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		if (!bytes_end_with(name, endings[i]))
			continue;
		AUTO_FREE char *module =
			strndup(name.data, name.size - strlen(endings[i]) + strlen(".ko"));
		if (!module)
			return error_no_memory();
		for (char *dash = module; (dash = strchr(dash, '-'));)
			*dash = '_';
		return string_pool_add(&search->names, bytes_of(module), ret);
	}
	return string_pool_add(&search->names, name, ret);
}

static struct opa_error *list_file(struct file_search *search, const FTSENT *entry)
{
	uint32_t path, name, before = search->paths.entries.count;
	TRY(string_pool_add(&search->paths, bytes_of(entry->fts_path), &path));
	TRY(add_name(search, bytes_base_name(bytes_of(entry->fts_path)), &name));
	TRY(vector_resize(&search->first_with_name, (size_t)search->names.entries.count + 1));
	TRY(vector_resize(&search->next_with_name, (size_t)search->paths.entries.count + 1));
	if (path > before) {
		search->next_with_name.items[path] = search->first_with_name.items[name];
		search->first_with_name.items[name] = path;
	}
	return NULL;
}

/** Backwards, since each file goes to the front of its list. */
static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*b)->fts_name, (*a)->fts_name);
}

static struct opa_error *list_tree(struct file_search *search, struct opa_bytes folder)
{
	AUTO_FREE char *path = strndup(folder.data, folder.size);
	if (!path)
		return error_no_memory();
	FTS *walk = fts_open((char *[]){ path, NULL }, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
			     compare_entries);
	if (!walk)
		return error_system("cannot search %s", path);
	struct opa_error *error = NULL;
	for (const FTSENT *entry; !error && (entry = fts_read(walk));) {
		errno = entry->fts_errno;
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			error = list_file(search, entry);
		else if (entry->fts_level == FTS_ROOTLEVEL && entry->fts_errno)
			error = error_system("cannot search %s", path);
	}
	fts_close(walk);
	return error;
}

/** Comes before anything else enters the pool of paths, where a listed one must be new. */
static struct opa_error *list_trees(struct file_search *search)
{
	for (size_t i = search->image_paths.count; !search->listed && i > 0; i--)
		TRY(list_tree(search, search->image_paths.items[i - 1]));
	search->listed = true;
	return NULL;
}

struct opa_error *file_search_by_name(struct file_search *search, struct opa_bytes name,
				      path_vector *ret)
{
	TRY(list_trees(search));
	uint32_t index;
	TRY(add_name(search, name, &index));
	uint32_t path =
		index < search->first_with_name.count ? search->first_with_name.items[index] : 0;
	for (; path; path = search->next_with_name.items[path])
		TRY(vector_push(ret, string_pool_get(&search->paths, path).data));
	return NULL;
}

struct opa_error *file_search_note_other_build(struct file_search *search,
					       struct opa_bytes identity, const char *path)
{
	if (!search->other_builds.row_size)
		search->other_builds = INTERN_OF(struct other_build, identity);
	struct other_build other = { .identity = hash_fingerprint(identity) };
	TRY(list_trees(search));
	TRY(keep_path(search, path, &other.path));
	uint32_t index;
	return intern_add(&search->other_builds, &other, &index);
}

const char *file_search_other_build(const struct file_search *search, struct opa_bytes identity)
{
	struct fingerprint key = hash_fingerprint(identity);
	uint32_t index = intern_find(&search->other_builds, &key);
	return index ? ((struct other_build *)intern_row(&search->other_builds, index))->path
		     : NULL;
}

static struct opa_error *try_name(struct query *query, struct file_search *trees,
				  const char *suffix)
{
	struct opa_bytes name;
	TRY(arena_format(&query->arena, &name, "%.*s%s",
			 BYTES_FORMAT(bytes_base_name(query->wanted->path)), suffix));
	AUTO_FREE path_vector paths = { 0 };
	TRY(file_search_by_name(trees, name, &paths));
	for (size_t i = 0; i < paths.count; i++)
		TRY(try_path(query, paths.items[i]));
	return NULL;
}

struct opa_error *file_search_find(struct file_search *search,
				   const struct image_description *wanted, bool trust_plain_path,
				   struct notices *notices, struct found_file *ret)
{
	*ret = (struct found_file){ 0 };
	bool by_path = is_known_by_path(wanted);
	if (!by_path && wanted->identity_kind != OPA_IDENTITY_BUILD_ID &&
	    wanted->identity_kind != OPA_IDENTITY_FINGERPRINT)
		return NULL;
	TRY(list_trees(search));

	AUTO(query_deinit) struct query query = { .search = search, .wanted = wanted };
	TRY(try_under(&query, search->tree));
	TRY(try_under(&query, search->root));
	// A .jo file's path is where the session was when it was read, not on the sampled machine.
	bool is_elsewhere = (search->tree || search->root) && wanted->kind != OPA_IMAGE_JIT;
	if (!by_path || (trust_plain_path && !is_elsewhere))
		TRY(try_under(&query, ""));
	const char *refused = query.refused;
	if (search->executable &&
	    (!by_path || bytes_equal(bytes_base_name(bytes_of(search->executable)),
				     bytes_base_name(wanted->path))))
		TRY(try_path(&query, search->executable));
	// The executable is tried for every image, so its being different says nothing.
	query.refused = refused;
	TRY(try_name(&query, search, ""));
	TRY(try_name(&query, search, ".ko"));
	if (!query.found.file && wanted->kind == OPA_IMAGE_MODULE && search->tree) {
		TRY(vector_push(&query.archived.image_paths, bytes_of(search->tree)));
		TRY(try_name(&query, &query.archived, ".ko"));
	}

	const struct elf_file *file = query.found.file;
	query.found.other_build = !file && query.refused;
	if (query.found.other_build)
		TRY(file_search_note_other_build(search, wanted->identity, query.refused));
	if (file && by_path && wanted->mtime && wanted->mtime != file->status.st_mtime)
		TRY(notices_warn(
			notices,
			"%s has another modification time than when it was sampled; unless it"
			" was only copied, its names are wrong",
			query.found.path));
	*ret = query.found;
	query.found.file = NULL;
	return NULL;
}
