#include "common/input.h"
#include "common/path.h"
#include "symbols/find/query.h"
#include "symbols/find/unpack.h"

/** A release comes from the recording, and must not lead out of the folders that it is put in. */
static struct opa_error *add_release(struct string_pool *releases, struct opa_bytes release)
{
	uint32_t index;
	release = bytes_base_name(release);
	return bytes_start_with(release, ".") ? NULL : string_pool_add(releases, release, &index);
}

static bool can_have_files(const struct query *query)
{
	return query_is_by_path(query) || query->image.identity_kind == OPA_IDENTITY_BUILD_ID ||
	       query->image.identity_kind == OPA_IDENTITY_FINGERPRINT;
}

static struct opa_error *begin(struct query *query)
{
	struct file_search *search = query->search;
	if (query->image.identity_kind == OPA_IDENTITY_BUILD_ID)
		query->build_id = query->image.identity;
	for (size_t i = 0; i < search->image_paths.count; i++)
		TRY(file_index_add(&search->in_image_paths, search->image_paths.items[i]));
	return NULL;
}

static struct opa_error *end(const struct query *query)
{
	const struct located_file *binary = &query->files->binary;
	if (query->refused)
		TRY(file_search_note_other_build(query->search, query->image.identity,
						 query->refused));
	if (!binary->path || !query_is_by_path(query) || !query->image.mtime ||
	    query->image.mtime == binary->elf->status.st_mtime)
		return NULL;
	return notices_warn(query->notices,
			    "%s has another modification time than when it was sampled; unless it"
			    " was only copied, its names are wrong",
			    binary->path);
}

struct opa_error *find_binary(struct file_search *search, const struct wanted_binary *wanted,
			      struct notices *notices, struct located_file *ret)
{
	*ret = (struct located_file){ 0 };
	AUTO(image_files_deinit) struct image_files files = { 0 };
	AUTO(string_pool_deinit) struct string_pool releases = { 0 };
	struct query query = {
		.search = search,
		.notices = notices,
		.image = wanted->image,
		.trusts_plain_path = wanted->trusts_plain_path,
		.releases = &releases,
		.files = &files,
	};
	if (!can_have_files(&query))
		return NULL;
	TRY(add_release(&releases, wanted->kernel_release));
	TRY(begin(&query));
	TRY(try_recorded_path(&query));
	TRY(try_build_id(&query));
	// A path that may be trusted says which file is meant, and no other will do.
	if (!wanted->trusts_plain_path)
		TRY(try_kernel_places(&query));
	TRY(end(&query));
	*ret = (struct located_file){ TAKE(files.binary.elf), files.binary.path };
	return NULL;
}

struct opa_error *find_cached_kallsyms(struct file_search *search, struct opa_bytes build_id,
				       const char **ret)
{
	AUTO_FREE char *path = NULL;
	TRY(path_in_perf_cache(build_id, "kallsyms", &path));
	struct stat status;
	bool exists = path && stat(path, &status) == 0 && S_ISREG(status.st_mode);
	return file_search_keep(search, exists ? path : NULL, ret);
}

struct opa_error *finder_init(struct finder *finder, const struct opa_profile *profile,
			      struct file_search *search, struct notices *notices)
{
	*finder = (struct finder){ .profile = profile, .search = search, .notices = notices };
	return attachments_init(&finder->attachments, profile);
}

void finder_deinit(struct finder *finder)
{
	attachments_deinit(&finder->attachments);
	server_deinit(&finder->server);
}

static struct opa_error *try_attachments(const struct finder *finder, struct query *query,
					 enum opa_attachment_kind kind, opa_index image)
{
	const struct attachments *attachments = &finder->attachments;
	for (const struct attached *attached = attachments_seek(
		     attachments, (struct opa_attachment){ .kind = kind, .image = image });
	     attachments_match(attachments, attached, kind, image) && !query_is_over(query);
	     attached++) {
		AUTO_FREE char_vector bytes = { 0 };
		AUTO(elf_file_guard) struct elf_file *file = NULL;
		TRY(attachments_read(attachments, attached, &bytes));
		TRY(elf_file_from_memory(bytes_in(&bytes), &file));
		if (!file && query->convert_pe)
			TRY(elf_file_convert(bytes_in(&bytes), query->convert_pe, &file));
		if (!file)
			continue;
		file->status.st_mtime = attached->first.mtime;
		// Only a binary with no build-id has nothing but the archive to vouch for it.
		bool belongs = kind == OPA_ATTACHMENT_BINARY && !query->build_id.size;
		if (!belongs)
			TRY(query_judge(query, file, "an attachment", &belongs));
		if (belongs)
			TRY(query_take(query, &file, NULL));
	}
	return NULL;
}

static struct opa_error *try_server(struct finder *finder, struct query *query,
				    enum server_request request)
{
	AUTO_FREE char *path = NULL;
	TRY(server_fetch(&finder->server, request, query->build_id, finder->notices, &path));
	return query_try(query, path);
}

static struct opa_error *find_supplement(struct finder *finder, struct query query, opa_index image)
{
	const struct located_file *dwarf = image_files_dwarf(query.files);
	struct opa_bytes path;
	if (!dwarf || !elf_supplement_link(dwarf->elf, &path, &query.build_id))
		return NULL;
	query.link.size = 0;
	query.target = QUERY_SUPPLEMENT;

	TRY(try_attachments(finder, &query, OPA_ATTACHMENT_DEBUG_FILE, image));
	AUTO_FREE char *real = dwarf->path ? realpath(dwarf->path, NULL) : NULL;
	struct opa_bytes folder =
		folder_of_path(bytes_of(bytes_start_with(path, "/") ? NULL : real));
	TRY(query_try_roots(&query, "%.*s%.*s", BYTES_FORMAT(folder), BYTES_FORMAT(path)));
	TRY(try_build_id(&query));
	TRY(query_try_index(&query, &finder->search->in_image_paths, bytes_base_name(path), ""));
	if (!query_is_over(&query))
		TRY(try_server(finder, &query, SERVER_DEBUG_FILE));
	query.files->lacks_supplement = !query_is_over(&query);
	return query.refused ? file_search_note_other_build(query.search, query.image.identity,
							    query.refused)
			     : NULL;
}

static struct opa_error *find_package(struct finder *finder, struct query query, opa_index image)
{
	if (!image_files_dwarf(query.files))
		return NULL;
	query.target = QUERY_PACKAGE;
	TRY(try_attachments(finder, &query, OPA_ATTACHMENT_DEBUG_FILE, image));
	return try_package_names(&query);
}

/** The only segment of code that the profile has for a file, or NULL. */
static const struct opa_load *recorded_code(const struct opa_profile *profile, opa_index image)
{
	const struct opa_load *found = NULL;
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOADS); i++) {
		const struct opa_load *load = &opa_loads(profile)[i];
		if (load->image != image || !load->executable)
			continue;
		if (found)
			return NULL;
		found = load;
	}
	return opa_images(profile)[image].kind == OPA_IMAGE_FILE ? found : NULL;
}

static bool has_loads(const struct opa_profile *profile, opa_index image)
{
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOADS); i++)
		if (opa_loads(profile)[i].image == image)
			return true;
	return false;
}

static struct opa_error *try_servers(struct finder *finder, struct query *query, opa_index image)
{
	if (query_wants_debug_file(query))
		TRY(try_server(finder, query, SERVER_DEBUG_FILE));
	bool needs_layout = query->needs && query->image.space == OPA_SPACE_FILE_OFFSET &&
			    !has_loads(finder->profile, image);
	if (query->files->binary.elf || !(query->needs & NEED_CODE || needs_layout))
		return NULL;
	return try_server(finder, query, SERVER_BINARY);
}

struct opa_error *finder_find(struct finder *finder, opa_index image, unsigned needs,
			      struct image_files *ret)
{
	const struct opa_profile *profile = finder->profile;
	*ret = (struct image_files){ 0 };
	AUTO(string_pool_deinit) struct string_pool releases = { 0 };
	struct query query = {
		.search = finder->search,
		.notices = finder->notices,
		.image = image_description_of(profile, image),
		// With no mtime, nothing at all could show that the local file is another.
		.trusts_plain_path = opa_images(profile)[image].mtime,
		.convert_pe = finder->convert_pe,
		.code = recorded_code(profile, image),
		.releases = &releases,
		.files = ret,
	};
	// The binary comes first, since it says which debug files belong to it.
	TRY(begin(&query));
	TRY(try_attachments(finder, &query, OPA_ATTACHMENT_BINARY, image));
	if (can_have_files(&query))
		TRY(try_recorded_path(&query));

	query.needs = needs;
	TRY(try_attachments(finder, &query, OPA_ATTACHMENT_DEBUG_FILE, image));
	TRY(try_build_id(&query));
	if (query.build_id.size &&
	    (query.image.kind == OPA_IMAGE_KERNEL || query.image.kind == OPA_IMAGE_MODULE)) {
		for (opa_index i = 1; i <= opa_count(profile, OPA_RUNS); i++)
			TRY(add_release(&releases,
					opa_text_get(profile, opa_runs(profile)[i].kernel)));
		TRY(try_kernel_places(&query));
	}
	TRY(try_debug_names(&query));
	TRY(try_servers(finder, &query, image));
	TRY(end(&query));

	if (needs & NEED_LINES) {
		TRY(find_supplement(finder, query, image));
		TRY(find_package(finder, query, image));
	}
	if (needs & NEED_NAMES && ret->binary.elf && !ret->debug.elf)
		TRY(unpack_mini_debug_info(ret->binary.elf,
					   ret->binary.path ?: query.image.path.data,
					   finder->notices, &ret->mini_debug));
	return image_files_lay_out(ret, profile, image);
}

static struct opa_error *find_for_source(void *finder, opa_index image, unsigned needs,
					 struct image_files *ret)
{
	return finder_find(finder, image, needs, ret);
}

struct file_source finder_as_source(struct finder *finder)
{
	return (struct file_source){ find_for_source, finder };
}
