#include "symbols/find/file_search.h"

#include "common/hash.h"

/** A file that was refused for the image with this identity. */
struct other_build {
	struct fingerprint identity;

	const char *path;
};

void file_search_deinit(struct file_search *search)
{
	free(search->image_paths.items);
	file_index_deinit(&search->in_image_paths);
	file_index_deinit(&search->modules);
	string_pool_deinit(&search->paths);
	intern_deinit(&search->other_builds);
}

struct opa_error *file_search_copy(const struct file_search *search, struct file_search *ret)
{
	*ret = (struct file_search){
		.tree = search->tree,
		.root = search->root,
		.kallsyms = search->kallsyms,
		.executable = search->executable,
		.abi = search->abi,
	};
	return vector_append(&ret->image_paths, search->image_paths.items,
			     search->image_paths.count);
}

struct opa_error *file_search_keep(struct file_search *search, const char *path, const char **ret)
{
	uint32_t kept;
	TRY(string_pool_add(&search->paths, bytes_of(path), &kept));
	*ret = path ? string_pool_get(&search->paths, kept).data : NULL;
	return NULL;
}

void rooted_paths_deinit(struct rooted_paths *paths)
{
	arena_deinit(&paths->storage);
}

struct opa_error *file_search_under_roots(const struct file_search *search, const char *path,
					  bool also_plain, struct rooted_paths *ret)
{
	const char *roots[] = { search->tree, search->root };
	struct opa_bytes whole;
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		if (!roots[i])
			continue;
		const char *slash = bytes_end_with(bytes_of(roots[i]), "/") ? "" : "/";
		TRY(arena_format(&ret->storage, &whole, "%s%s%s", roots[i], slash,
				 path + (*path == '/')));
		ret->items[ret->count++] = whole.data;
	}
	if (also_plain) {
		TRY(arena_copy(&ret->storage, bytes_of(path), &whole));
		ret->items[ret->count++] = whole.data;
	}
	return NULL;
}

struct opa_error *file_search_note_other_build(struct file_search *search,
					       struct opa_bytes identity, const char *path)
{
	if (!search->other_builds.row_size)
		search->other_builds = INTERN_OF(struct other_build, identity);
	struct other_build other = { .identity = hash_fingerprint(identity) };
	TRY(file_search_keep(search, path, &other.path));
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
