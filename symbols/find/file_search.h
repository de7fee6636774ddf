/* Where the user said that the recording machine's files are, and what was learnt by looking. */
#ifndef SYMBOLS_FIND_FILE_SEARCH_H
#define SYMBOLS_FIND_FILE_SEARCH_H

#include "symbols/find/file_index.h"

/** Zeroed means nowhere special. Strings are borrowed. */
struct file_search {
	const char *tree;	///< A copy of the recording machine's files, made by oparchive.
	const char *root;	///< Put before every path.
	const char *kallsyms;	///< A copy of the recording kernel's /proc/kallsyms.
	const char *executable; ///< The program, wherever it was when it ran.
	const char *abi;	///< The recording machine's abi file, for an OProfile session.
	VECTOR(struct opa_bytes) image_paths; ///< Folders that are searched by file name.

	struct file_index in_image_paths; ///< These two are listed when first needed.
	struct file_index modules;
	struct string_pool paths;
	struct intern other_builds; ///< Of struct other_build, once there is one.
};

void file_search_deinit(struct file_search *search);

/** Gives another thread a search of its own, with the same settings. */
struct opa_error *file_search_copy(const struct file_search *search, struct file_search *ret);

/** Gives a copy of @p path, which may be NULL, that lasts as long as the search. */
struct opa_error *file_search_keep(struct file_search *search, const char *path, const char **ret);

/** Whether the user said that the recording machine's files are not this machine's own. */
static inline bool file_search_has_root(const struct file_search *search)
{
	return search->tree || search->root;
}

/** Where one of the recording machine's files may be, in the order in which to try. */
struct rooted_paths {
	const char *items[3];
	size_t count;
	struct arena storage;
};

void rooted_paths_deinit(struct rooted_paths *paths);

/** Fills the zeroed @p ret with @p path under the tree, under the root and, if wanted, as it is. */
struct opa_error *file_search_under_roots(const struct file_search *search, const char *path,
					  bool also_plain, struct rooted_paths *ret);

/** Notes that @p path was refused, so that a caveat can give the share of samples affected. */
struct opa_error *file_search_note_other_build(struct file_search *search,
					       struct opa_bytes identity, const char *path);

/** The first file that was refused for the image with @p identity, or NULL. */
const char *file_search_other_build(const struct file_search *search, struct opa_bytes identity);

#endif
