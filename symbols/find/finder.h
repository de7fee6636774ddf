/*
 * The one search for an image's files, on a machine that need not be the one that it ran on.
 * docs/symbols.md lists the places.
 *
 * A build-id or a fingerprint must match. An image known only by its path is taken on trust from
 * the places that the user named, and a different mtime is then a warning. An image with any other
 * kind of identity has no files. Files that are refused are noted in the search.
 */
#ifndef SYMBOLS_FIND_FINDER_H
#define SYMBOLS_FIND_FINDER_H

#include "format/image_description.h"
#include "symbols/elf/debug_link.h"
#include "symbols/elf/image_files.h"
#include "symbols/find/attachments.h"
#include "symbols/find/file_search.h"
#include "symbols/find/server.h"

/** An image that need not be in any profile yet. */
struct wanted_binary {
	struct image_description image;
	bool trusts_plain_path;		 ///< For one that is known only by its path.
	struct opa_bytes kernel_release; ///< For a kernel or a module, if it is known.
};

/**
 * Finds only the binary, for the caller to destroy, and asks no server. A separate debug file is
 * never given, since its layout is not the binary's.
 */
struct opa_error *find_binary(struct file_search *search, const struct wanted_binary *wanted,
			      struct notices *notices, struct located_file *ret);

/** The copy of kallsyms that perf's cache has for the kernel with @p build_id, or NULL. */
struct opa_error *find_cached_kallsyms(struct file_search *search, struct opa_bytes build_id,
				       const char **ret);

/** What the searches for one profile's files share. */
struct finder {
	const struct opa_profile *profile;
	struct file_search *search;
	struct notices *notices;
	struct attachments attachments;
	struct server server;
	file_converter *convert_pe; ///< Optional, and set afterwards.
};

/** Everything is borrowed. */
struct opa_error *finder_init(struct finder *finder, const struct opa_profile *profile,
			      struct file_search *search, struct notices *notices);
void finder_deinit(struct finder *finder);

/** Finds the files of one of the profile's images. @p needs has bits of enum image_need. */
struct opa_error *finder_find(struct finder *finder, opa_index image, unsigned needs,
			      struct image_files *ret);

/** finder_find() as a callback, which borrows @p finder. */
struct file_source finder_as_source(struct finder *finder);

#endif
