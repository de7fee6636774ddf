#include "symbols/find/file_index.h"

#include <fts.h>

void file_index_deinit(struct file_index *index)
{
	string_pool_deinit(&index->folders);
	string_pool_deinit(&index->paths);
	string_pool_deinit(&index->names);
	free(index->last_with_name.items);
	free(index->previous_with_name.items);
}

/** The number under which files called @p name are listed. */
static struct opa_error *add_name(struct file_index *index, struct opa_bytes name, uint32_t *ret)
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
		return string_pool_add(&index->names, bytes_of(module), ret);
	}
	return string_pool_add(&index->names, name, ret);
}

static struct opa_error *list_file(struct file_index *index, const FTSENT *entry)
{
	uint32_t path, name, before = index->paths.entries.count;
	TRY(string_pool_add(&index->paths, bytes_of(entry->fts_path), &path));
	TRY(add_name(index, bytes_base_name(bytes_of(entry->fts_path)), &name));
	TRY(vector_resize(&index->last_with_name, (size_t)index->names.entries.count + 1));
	TRY(vector_resize(&index->previous_with_name, (size_t)index->paths.entries.count + 1));
	if (path > before) {
		index->previous_with_name.items[path] = index->last_with_name.items[name];
		index->last_with_name.items[name] = path;
	}
	return NULL;
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

struct opa_error *file_index_add(struct file_index *index, struct opa_bytes folder)
{
	uint32_t number, before = index->folders.entries.count;
	TRY(string_pool_add(&index->folders, folder, &number));
	if (number <= before)
		return NULL;
	char *path = (char *)string_pool_get(&index->folders, number).data;
	FTS *walk = fts_open((char *[]){ path, NULL }, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
			     compare_entries);
	if (!walk)
		return error_system("cannot search %s", path);
	struct opa_error *error = NULL;
	for (const FTSENT *entry; !error && (entry = fts_read(walk));) {
		errno = entry->fts_errno;
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			error = list_file(index, entry);
		else if (entry->fts_level == FTS_ROOTLEVEL && entry->fts_errno)
			error = error_system("cannot search %s", path);
	}
	fts_close(walk);
	return error;
}

struct opa_error *file_index_find(struct file_index *index, struct opa_bytes name, path_vector *ret)
{
	uint32_t number;
	TRY(add_name(index, name, &number));
	AUTO_FREE u32_vector backwards = { 0 };
	uint32_t path =
		number < index->last_with_name.count ? index->last_with_name.items[number] : 0;
	for (; path; path = index->previous_with_name.items[path])
		TRY(vector_push(&backwards, path));
	for (size_t i = backwards.count; i-- > 0;)
		TRY(vector_push(ret, string_pool_get(&index->paths, backwards.items[i]).data));
	return NULL;
}
