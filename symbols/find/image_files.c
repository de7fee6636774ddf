#include "symbols/find/image_files.h"

#include "common/path.h"
#include "common/text.h"
#include "symbols/find/unpack.h"

#include <zlib.h>

/** One image's search, or its supplement's, in progress. */
struct hunt {
	struct locator *locator;
	opa_index row;
	struct image_description image;
	unsigned needs;
	struct image_files *files;
	struct opa_bytes build_id;
	struct opa_bytes link; ///< The name in the binary's debug link.
	uint32_t link_crc;
	bool for_supplement;
};

struct opa_error *locator_init(struct locator *locator, const struct opa_profile *profile,
			       struct file_search *search, struct notices *notices)
{
	*locator = (struct locator){ .profile = profile, .search = search, .notices = notices };
	return attachments_init(&locator->attachments, profile);
}

void locator_deinit(struct locator *locator)
{
	attachments_deinit(&locator->attachments);
	server_deinit(&locator->server);
	file_search_deinit(&locator->module_trees);
	arena_deinit(&locator->arena);
}

void image_files_deinit(struct image_files *files)
{
	elf_file_destroy(files->binary.elf);
	elf_file_destroy(files->debug.elf);
	elf_file_destroy(files->supplement.elf);
	free(files->loads.items);
	*files = (struct image_files){ 0 };
}

bool image_files_changed(const struct image_files *files)
{
	return (files->binary.elf && elf_file_changed(files->binary.elf)) ||
	       (files->debug.elf && elf_file_changed(files->debug.elf));
}

static bool has_section(const struct elf_file *file, const char *name)
{
	struct elf_section section;
	return file && elf_find_section(file, name, &section) &&
	       section.header.sh_type != SHT_NOBITS;
}

static bool has_dwarf(const struct elf_file *file)
{
	return has_section(file, ".debug_info") || has_section(file, ".zdebug_info");
}

const struct located_file *image_files_dwarf(const struct image_files *files)
{
	return has_dwarf(files->binary.elf)  ? &files->binary
	       : has_dwarf(files->debug.elf) ? &files->debug
					     : NULL;
}

static bool wants_debug(const struct hunt *hunt)
{
	const struct image_files *files = hunt->files;
	if (hunt->for_supplement)
		return !files->supplement.elf;
	// A binary may keep some of its symbols and leave the rest to its debug file.
	return hunt->needs & (NEED_LINES | NEED_NAMES) && !image_files_dwarf(files);
}

static bool is_over(const struct hunt *hunt)
{
	return !wants_debug(hunt) && (hunt->for_supplement || hunt->files->binary.elf);
}

static bool crc_is(const struct elf_file *file, uint32_t expected)
{
	if (file->memory)
		return crc32_z(0, (Bytef *)file->memory, (size_t)file->status.st_size) == expected;
	Bytef buffer[1 << 16];
	uLong crc = 0;
	off_t offset = 0;
	for (ssize_t size; (size = pread(file->fd, buffer, sizeof(buffer), offset)) > 0;
	     offset += size)
		crc = crc32_z(crc, buffer, (size_t)size);
	return crc == expected;
}

/** A build-id comes first, since dwz and compression change a debug file's CRC. */
static bool belongs(const struct hunt *hunt, const struct elf_file *file)
{
	if (hunt->build_id.size && file->build_id.size)
		return build_ids_match(file->build_id, hunt->build_id);
	return hunt->link.size && crc_is(file, hunt->link_crc);
}

/** Takes @p file, which belongs to the image, if it has something that is still wanted. */
static struct opa_error *take(struct hunt *hunt, struct elf_file **file, const char *path)
{
	struct image_files *files = hunt->files;
	struct located_file *slot = NULL;
	if (hunt->for_supplement)
		slot = &files->supplement;
	else if (!files->binary.elf && !elf_file_is_debug_only(*file))
		slot = &files->binary;
	else if (wants_debug(hunt) &&
		 (has_dwarf(*file) ||
		  (!files->debug.elf && !has_section(files->binary.elf, ".symtab") &&
		   has_section(*file, ".symtab"))))
		slot = &files->debug;
	if (!slot)
		return NULL;
	struct opa_bytes kept = { 0 };
	if (path)
		TRY(arena_copy(&hunt->locator->arena, bytes_of(path), &kept));
	elf_file_destroy(slot->elf);
	*slot = (struct located_file){ TAKE(*file), kept.data };
	return NULL;
}

static struct opa_error *try_path(struct hunt *hunt, const char *path)
{
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	if (path && !is_over(hunt))
		TRY(unpack_open(path, hunt->locator->notices, &file));
	if (!file)
		return NULL;
	if (belongs(hunt, file))
		return take(hunt, &file, path);
	const struct elf_file *binary = hunt->files->binary.elf;
	bool is_binary = binary && binary->status.st_ino == file->status.st_ino &&
			 binary->status.st_dev == file->status.st_dev;
	return is_binary ? NULL
			 : file_search_note_other_build(hunt->locator->search, hunt->image.identity,
							path);
}

/** Tries a path under the tree, under the root and as it is. */
static PRINTF_LIKE(2) struct opa_error *try_everywhere(struct hunt *hunt, const char *format, ...)
{
	AUTO_FREE char *path = NULL;
	va_list arguments;
	va_start(arguments, format);
	struct opa_error *error = path_format(&path, format, arguments);
	va_end(arguments);
	TRY(error);
	AUTO(arena_deinit) struct arena scratch = { 0 };
	const char *prefixes[] = { hunt->locator->search->tree, hunt->locator->search->root };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		struct opa_bytes whole = { 0 };
		if (prefixes[i])
			TRY(arena_format(&scratch, &whole, "%s/%s", prefixes[i],
					 path + (*path == '/')));
		TRY(try_path(hunt, whole.data));
	}
	return try_path(hunt, path);
}

static struct opa_error *try_name_in(struct hunt *hunt, struct file_search *trees,
				     struct opa_bytes stem, const char *ending)
{
	if (is_over(hunt))
		return NULL;
	AUTO(arena_deinit) struct arena scratch = { 0 };
	AUTO_FREE path_vector paths = { 0 };
	TRY(arena_format(&scratch, &stem, "%.*s%s", BYTES_FORMAT(stem), ending));
	TRY(file_search_by_name(trees, stem, &paths));
	for (size_t i = 0; i < paths.count; i++)
		TRY(try_path(hunt, paths.items[i]));
	return NULL;
}

static struct opa_error *try_name(struct hunt *hunt, struct opa_bytes stem, const char *ending)
{
	return try_name_in(hunt, hunt->locator->search, stem, ending);
}

static struct opa_error *try_attachments(struct hunt *hunt, enum opa_attachment_kind kind)
{
	const struct attachments *attachments = &hunt->locator->attachments;
	for (const struct attached *attached = attachments_seek(
		     attachments, (struct opa_attachment){ .kind = kind, .image = hunt->row });
	     attachments_match(attachments, attached, kind, hunt->row) && !is_over(hunt);
	     attached++) {
		AUTO_FREE char_vector bytes = { 0 };
		AUTO(elf_file_guard) struct elf_file *file = NULL;
		TRY(attachments_read(attachments, attached, &bytes));
		TRY(elf_file_from_memory(bytes_at(bytes.items, bytes.count), &file));
		if (!file)
			continue;
		file->status.st_mtime = attached->first.mtime;
		// Only a binary with no build-id has nothing but the archive to vouch for it.
		if ((kind == OPA_ATTACHMENT_BINARY && !hunt->build_id.size) || belongs(hunt, file))
			TRY(take(hunt, &file, NULL));
	}
	return NULL;
}

static struct opa_error *try_build_id(struct hunt *hunt)
{
	if (hunt->build_id.size < 2)
		return NULL;
	AUTO(arena_deinit) struct arena scratch = { 0 };
	const char *id;
	TRY(text_hex(&scratch, hunt->build_id, &id));
	TRY(try_everywhere(hunt, DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2));
	TRY(try_everywhere(hunt, "/usr/lib/.build-id/%.2s/%s", id, id + 2));
	TRY(try_name(hunt, bytes_of(id + 2), ".debug"));

	// What `perf archive` packs.
	static const char *const names[] = { "elf", "vdso", "debug" };
	const struct file_search *search = hunt->locator->search;
	for (size_t i = 0; i < search->image_paths.count; i++) {
		for (size_t n = 0; n < ARRAY_SIZE(names); n++) {
			struct opa_bytes path;
			TRY(arena_format(&scratch, &path, "%.*s/.build-id/%.2s/%s/%s",
					 BYTES_FORMAT(search->image_paths.items[i]), id, id + 2,
					 names[n]));
			TRY(try_path(hunt, path.data));
		}
	}
	return NULL;
}

static struct opa_error *try_kernel(struct hunt *hunt, const char *release)
{
	TRY(try_name(hunt, bytes_of("vmlinux"), ""));
	TRY(try_name(hunt, bytes_of("vmlinux-"), release));
	TRY(try_everywhere(hunt, DEBUG_ROOT "/boot/vmlinux-%s", release));
	TRY(try_everywhere(hunt, DEBUG_ROOT "/lib/modules/%s/vmlinux", release));
	TRY(try_everywhere(hunt, "/lib/modules/%s/build/vmlinux", release));
	return try_everywhere(hunt, "/boot/vmlinux-%s", release);
}

static struct opa_error *add_module_trees(struct locator *locator, const char *release)
{
	const char *prefixes[] = { locator->search->tree, locator->search->root, "" };
	static const char *const folders[] = { "/lib/modules", DEBUG_ROOT "/lib/modules" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		for (size_t n = 0; prefixes[i] && n < ARRAY_SIZE(folders); n++) {
			struct opa_bytes tree;
			TRY(arena_format(&locator->arena, &tree, "%s%s/%s", prefixes[i], folders[n],
					 release));
			if (access(tree.data, R_OK) == 0)
				TRY(vector_push(&locator->module_trees.image_paths, tree));
		}
	}
	return NULL;
}

struct opa_bytes module_name(struct opa_bytes path)
{
	struct cursor name = cursor_over(bytes_base_name(path), false);
	cursor_skip(&name, bytes_start_with(path, "["));
	name = cursor_over(cursor_until(&name, ']'), false);
	return cursor_until(&name, '.');
}

static struct opa_error *try_module(struct hunt *hunt)
{
	struct opa_bytes stem = module_name(hunt->image.path);
	TRY(try_name(hunt, stem, ".ko"));
	return try_name_in(hunt, &hunt->locator->module_trees, stem, ".ko");
}

static struct opa_error *try_kernel_places(struct hunt *hunt)
{
	struct locator *locator = hunt->locator;
	bool is_kernel = hunt->image.kind == OPA_IMAGE_KERNEL;
	AUTO(string_pool_deinit) struct string_pool releases = { 0 };
	for (opa_index i = 1; i <= opa_count(locator->profile, OPA_RUNS); i++) {
		opa_text release = opa_runs(locator->profile)[i].kernel;
		uint32_t index;
		TRY(string_pool_add(&releases,
				    bytes_base_name(opa_text_get(locator->profile, release)),
				    &index));
	}
	for (uint32_t i = 0; i <= releases.entries.count; i++) {
		const char *release = string_pool_get(&releases, i).data;
		if (is_kernel)
			TRY(try_kernel(hunt, release));
		else if (*release && *release != '.' && !locator->module_trees.listed)
			TRY(add_module_trees(locator, release));
	}
	return is_kernel ? NULL : try_module(hunt);
}

static struct opa_error *try_link_from(struct hunt *hunt, const char *binary_path)
{
	if (!binary_path || *binary_path != '/')
		return NULL;
	struct opa_bytes folder = folder_of_path(bytes_of(binary_path)), link = hunt->link;
	TRY(try_everywhere(hunt, "%.*s.debug/%.*s", BYTES_FORMAT(folder), BYTES_FORMAT(link)));
	TRY(try_everywhere(hunt, DEBUG_ROOT "%.*s%.*s", BYTES_FORMAT(folder), BYTES_FORMAT(link)));
	return try_everywhere(hunt, "%.*s%.*s", BYTES_FORMAT(folder), BYTES_FORMAT(link));
}

static void read_link(struct hunt *hunt)
{
	if (hunt->files->binary.elf)
		hunt->link = elf_debug_link(hunt->files->binary.elf, &hunt->link_crc);
}

static struct opa_error *try_debug_names(struct hunt *hunt)
{
	read_link(hunt);
	if (hunt->link.size) {
		const char *found = hunt->files->binary.path;
		AUTO_FREE char *real = found ? realpath(found, NULL) : NULL;
		TRY(try_link_from(hunt, hunt->image.path.data));
		TRY(try_link_from(hunt, real));
		TRY(try_name(hunt, hunt->link, ""));
	}
	if (!hunt->build_id.size || !bytes_start_with(hunt->image.path, "/"))
		return NULL;
	TRY(try_everywhere(hunt, DEBUG_ROOT "%s.debug", hunt->image.path.data));
	TRY(try_name(hunt, bytes_base_name(hunt->image.path), ".debug"));
	return try_name(hunt, bytes_base_name(hunt->image.path), "");
}

static struct opa_error *try_server(struct hunt *hunt, enum server_request request)
{
	AUTO_FREE char *path = NULL;
	TRY(server_fetch(&hunt->locator->server, request, hunt->build_id, hunt->locator->notices,
			 &path));
	return try_path(hunt, path);
}

static struct opa_error *find_supplement(const struct hunt *of_image)
{
	const struct located_file *dwarf = image_files_dwarf(of_image->files);
	struct elf_section section;
	if (!dwarf || !elf_find_section(dwarf->elf, ".gnu_debugaltlink", &section))
		return NULL;
	struct cursor link = elf_section_at(dwarf->elf, &section, section.header.sh_addr);
	struct opa_bytes path = cursor_until(&link, '\0');
	struct hunt hunt = *of_image;
	hunt.build_id = cursor_rest(&link);
	hunt.link.size = 0;
	hunt.for_supplement = true;

	TRY(try_attachments(&hunt, OPA_ATTACHMENT_DEBUG_FILE));
	AUTO_FREE char *real = dwarf->path ? realpath(dwarf->path, NULL) : NULL;
	struct opa_bytes folder =
		folder_of_path(bytes_of(bytes_start_with(path, "/") ? NULL : real));
	TRY(try_everywhere(&hunt, "%.*s%.*s", BYTES_FORMAT(folder), BYTES_FORMAT(path)));
	TRY(try_build_id(&hunt));
	TRY(try_name(&hunt, bytes_base_name(path), ""));
	if (!is_over(&hunt))
		TRY(try_server(&hunt, SERVER_DEBUG_FILE));
	hunt.files->lacks_supplement = !is_over(&hunt);
	return NULL;
}

static bool has_loads(const struct opa_profile *profile, opa_index image)
{
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOADS); i++)
		if (opa_loads(profile)[i].image == image)
			return true;
	return false;
}

static struct opa_error *find_binary(struct hunt *hunt)
{
	struct locator *locator = hunt->locator;
	struct located_file *binary = &hunt->files->binary;
	if (hunt->image.identity_kind == OPA_IDENTITY_BUILD_ID)
		hunt->build_id = hunt->image.identity;
	TRY(try_attachments(hunt, OPA_ATTACHMENT_BINARY));
	if (!binary->elf) {
		// With no mtime, nothing at all could show that the local file is another.
		struct found_file found;
		TRY(file_search_find(locator->search, &hunt->image, hunt->image.mtime != 0,
				     locator->notices, &found));
		*binary = (struct located_file){ found.file, found.path };
	}
	if (binary->elf)
		hunt->build_id = binary->elf->build_id;
	return NULL;
}

struct opa_error *image_files_find(struct locator *locator, opa_index image, unsigned needs,
				   struct image_files *ret)
{
	*ret = (struct image_files){ 0 };
	struct hunt hunt = {
		.locator = locator,
		.row = image,
		.image = image_description_of(locator->profile, image),
		.needs = needs,
		.files = ret,
	};
	TRY(find_binary(&hunt));
	read_link(&hunt);
	TRY(try_attachments(&hunt, OPA_ATTACHMENT_DEBUG_FILE));
	TRY(try_build_id(&hunt));
	if (hunt.build_id.size &&
	    (hunt.image.kind == OPA_IMAGE_KERNEL || hunt.image.kind == OPA_IMAGE_MODULE))
		TRY(try_kernel_places(&hunt));
	TRY(try_debug_names(&hunt));

	if (wants_debug(&hunt))
		TRY(try_server(&hunt, SERVER_DEBUG_FILE));
	bool needs_layout = needs && hunt.image.space == OPA_SPACE_FILE_OFFSET &&
			    !has_loads(locator->profile, image);
	if (!ret->binary.elf && (needs & NEED_CODE || needs_layout))
		TRY(try_server(&hunt, SERVER_BINARY));
	if (needs & NEED_LINES)
		TRY(find_supplement(&hunt));
	return image_files_lay_out(ret, locator->profile, image);
}
