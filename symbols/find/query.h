/*
 * One search in progress. places.c says where to look, and query.c judges each file that is there
 * and keeps those that belong to the image. Once nothing more is wanted, trying costs nothing.
 */
#ifndef SYMBOLS_FIND_QUERY_H
#define SYMBOLS_FIND_QUERY_H

#include "symbols/find/finder.h"

enum query_target {
	QUERY_IMAGE,	  ///< The binary and its debug file.
	QUERY_SUPPLEMENT, ///< The file that dwz made. The query's build-id is then that file's.
	QUERY_PACKAGE,	  ///< The package of split DWARF.
};

struct query {
	struct file_search *search;
	struct notices *notices;
	struct image_description image;
	bool trusts_plain_path;
	file_converter *convert_pe;	    ///< Optional.
	const struct string_pool *releases; ///< Of the kernels that the image may belong to.
	const struct opa_load *code; ///< A segment that the binary must have, if one is known.
	unsigned needs;		     ///< Bits of enum image_need.
	enum query_target target;

	struct image_files *files; ///< What has been found.
	struct opa_bytes build_id;
	struct opa_bytes link; ///< The name in the binary's debug link.
	uint32_t link_crc;
	const char *refused; ///< The first file that was of another build.
};

static inline bool query_is_by_path(const struct query *query)
{
	return !query->image.identity_kind || query->image.identity_kind == OPA_IDENTITY_PATH;
}

bool query_wants_debug_file(const struct query *query);
bool query_is_over(const struct query *query);

/** Whether @p file is the image's binary or one of its debug files. @p path is for messages. */
struct opa_error *query_judge(const struct query *query, const struct elf_file *file,
			      const char *path, bool *ret);

/** Takes *file, which belongs to the image, if it has something that is still wanted. */
struct opa_error *query_take(struct query *query, struct elf_file **file, const char *path);

/** Opens, judges and perhaps takes the file at @p path, which may be NULL. */
struct opa_error *query_try(struct query *query, const char *path);

/** Tries a path of the recording machine under each root, and as it is where that is safe. */
struct opa_error *query_try_roots(struct query *query, const char *format, ...) PRINTF_LIKE(2);

/** Tries each file in @p index that is called @p stem and then @p ending. */
struct opa_error *query_try_index(struct query *query, struct file_index *index,
				  struct opa_bytes stem, const char *ending);

// places.c

/** The binary's recorded path, --executable, and its name in the image paths. */
struct opa_error *try_recorded_path(struct query *query);

/** The places where files are listed by build-id, perf's cache among them. */
struct opa_error *try_build_id(struct query *query);

/** Where distributions put vmlinux and modules. */
struct opa_error *try_kernel_places(struct query *query);

/** The debug link, and the usual names of debug files. */
struct opa_error *try_debug_names(struct query *query);

/** The binary's or the debug file's path, with .dwp after it. */
struct opa_error *try_package_names(struct query *query);

/** The file called @p entry in perf's cache, for the caller to free(); or NULL. */
struct opa_error *path_in_perf_cache(struct opa_bytes build_id, const char *entry, char **ret);

#endif
