/* Finding an image's file, on a machine that need not be the one it ran on. */
#ifndef SYMBOLS_FIND_FILE_SEARCH_H
#define SYMBOLS_FIND_FILE_SEARCH_H

#include "common/intern.h"
#include "common/notices.h"
#include "symbols/name/image_set.h"

typedef VECTOR(const char *) path_vector;

/** Where the user said to look. Zeroed means nowhere special. Strings are borrowed. */
struct file_search {
	const char *tree;	///< A copy of the recording machine's files, made by oparchive.
	const char *root;	///< Put before every path.
	const char *kallsyms;	///< A copy of the recording kernel's /proc/kallsyms.
	const char *executable; ///< The program, wherever it was when it ran.
	const char *abi;	///< The recording machine's abi file, for an OProfile session.
	VECTOR(struct opa_bytes) image_paths; ///< Trees that are searched by file name.

	// What those trees hold, listed when first needed.
	bool listed;
	struct string_pool paths;
	struct string_pool names;
	u32_vector first_with_name; ///< By name: a path.
	u32_vector next_with_name;  ///< By path.

	struct intern other_builds; ///< Of struct other_build, once there is one.
};

void file_search_deinit(struct file_search *search);

/** Gives another thread a search of its own. @p search must not have been used yet. */
struct opa_error *file_search_copy(const struct file_search *search, struct file_search *ret);

/** Keeps a copy of @p tree, which may be NULL: files are looked for long after it is read. */
struct opa_error *file_search_set_tree(struct file_search *search, const char *tree);

struct found_file {
	struct elf_file *file; ///< For the caller to destroy; NULL if none was found.
	const char *path;      ///< Where it is; lasts as long as the search.
	bool other_build;      ///< None was found, but a file with another identity was.
};

/**
 * Looks under the tree, then under the root, or at the plain path if there is neither; then at the
 * executable; then by name, or name plus ".ko", in the image paths, and for a module, in the tree.
 *
 * A build-id or a fingerprint must match. An image known only by its path is taken on trust from
 * the places that the user named, and from the plain path if @p trust_plain_path; a different mtime
 * is then a warning. An image with any other kind of identity has no file. A separate debug file
 * is never given, since its layout is not the binary's.
 */
struct opa_error *file_search_find(struct file_search *search,
				   const struct image_description *wanted, bool trust_plain_path,
				   struct notices *notices, struct found_file *ret);

/**
 * Appends the files in the image paths that are called @p name. Modules go by the kernel's name for
 * them: "a_b.ko" also finds a-b.ko.xz and a-b.ko.debug. The paths last as long as the search.
 */
struct opa_error *file_search_by_name(struct file_search *search, struct opa_bytes name,
				      path_vector *ret);

/** Notes that @p path was refused, so that a warning can give the share of samples affected. */
struct opa_error *file_search_note_other_build(struct file_search *search,
					       struct opa_bytes identity, const char *path);

/** The first file that was refused for the image with @p identity, or NULL. */
const char *file_search_other_build(const struct file_search *search, struct opa_bytes identity);

/** Whether a file's build-id is @p recorded, which old recordings pad with zeros to 20 bytes. */
bool build_ids_match(struct opa_bytes actual, struct opa_bytes recorded);

/** A row of @p profile as a description, which borrows from it. */
struct image_description image_description_of(const struct opa_profile *profile, opa_index image);

#endif
