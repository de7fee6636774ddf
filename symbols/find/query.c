#include "symbols/find/query.h"

#include "common/input.h"
#include "common/path.h"
#include "symbols/elf/pe_header.h"
#include "symbols/find/unpack.h"

bool query_wants_debug_file(const struct query *query)
{
	if (query->target == QUERY_SUPPLEMENT)
		return !query->files->supplement.elf;
	if (query->target == QUERY_PACKAGE)
		return !query->files->package.elf;
	// A binary may keep some of its symbols and leave the rest to its debug file.
	return query->needs & (NEED_LINES | NEED_NAMES) && !image_files_dwarf(query->files);
}

static bool wants_binary(const struct query *query)
{
	return query->target == QUERY_IMAGE && !query->files->binary.elf;
}

bool query_is_over(const struct query *query)
{
	return !wants_binary(query) && !query_wants_debug_file(query);
}

/** Another program, or a patched copy, can have the same build-id. */
static bool has_recorded_code(const struct query *query, const struct elf_file *file)
{
	if (!query->code || elf_file_is_debug_only(file))
		return true;
	const struct opa_load *load = load_holding_offset(&file->loads, query->code->offset);
	return load && load->offset == query->code->offset && load->size == query->code->size;
}

struct opa_error *query_judge(const struct query *query, const struct elf_file *file,
			      const char *path, bool *ret)
{
	if (query->target == QUERY_SUPPLEMENT) {
		*ret = build_ids_match(elf_supplement_id(file), query->build_id);
	} else if (query->target == QUERY_PACKAGE) {
		// Each unit in it has an id, which is checked when the unit is read.
		*ret = elf_has_section(file, ".debug_cu_index");
	} else if (query->build_id.size && file->build_id.size) {
		// A build-id comes first, since dwz and compression change a debug file's CRC.
		const struct elf_file *binary = query->files->binary.elf;
		*ret = build_ids_match(file->build_id, query->build_id) &&
		       (binary ? elf_debug_file_fits(binary, file)
			       : has_recorded_code(query, file));
	} else if (!wants_binary(query) || elf_file_is_debug_only(file)) {
		*ret = query->link.size && elf_crc_is(file, query->link_crc);
	} else if (query->image.identity_kind == OPA_IDENTITY_FINGERPRINT) {
		struct fingerprint fingerprint;
		TRY(elf_file_fingerprint(file, path, &fingerprint));
		*ret = bytes_equal(fingerprint_bytes(&fingerprint), query->image.identity);
	} else {
		*ret = query_is_by_path(query);
	}
	return NULL;
}

/** Where @p file would be of use, or NULL. */
static struct located_file *slot_for(const struct query *query, const struct elf_file *file)
{
	struct image_files *files = query->files;
	if (query->target != QUERY_IMAGE)
		return query->target == QUERY_SUPPLEMENT ? &files->supplement : &files->package;
	if (wants_binary(query) && !elf_file_is_debug_only(file))
		return &files->binary;
	bool adds_symbols = !files->debug.elf && !elf_has_section(files->binary.elf, ".symtab") &&
			    elf_has_section(file, ".symtab");
	return query_wants_debug_file(query) && (elf_has_dwarf(file) || adds_symbols)
		       ? &files->debug
		       : NULL;
}

struct opa_error *query_take(struct query *query, struct elf_file **file, const char *path)
{
	struct located_file *slot = slot_for(query, *file);
	if (!slot)
		return NULL;
	TRY(file_search_keep(query->search, path, &slot->path));
	elf_file_destroy(slot->elf);
	slot->elf = TAKE(*file);
	if (slot == &query->files->binary) {
		query->build_id = slot->elf->build_id;
		query->link = elf_debug_link(slot->elf, &query->link_crc);
		query->refused = NULL;
	}
	return NULL;
}

static bool is_same_file(const struct elf_file *a, const struct elf_file *b)
{
	return a && a->status.st_ino == b->status.st_ino && a->status.st_dev == b->status.st_dev;
}

static struct opa_error *open_pe(const struct query *query, const char *path, struct elf_file **ret)
{
	struct stat status;
	AUTO_CLOSE int fd = open_pe_file(path, &status);
	if (fd < 0)
		return NULL;
	AUTO(input_deinit) struct input input = input_from(fd, path);
	struct opa_bytes content;
	TRY(input_peek(&input, SIZE_MAX, &content));
	TRY(elf_file_convert(content, query->convert_pe, ret));
	status.st_size = (off_t)content.size;
	if (*ret)
		(*ret)->status = status;
	return NULL;
}

struct opa_error *query_try(struct query *query, const char *path)
{
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	if (!path || query_is_over(query))
		return NULL;
	TRY(unpack_open(path, query->notices, &file));
	if (!file && query->convert_pe)
		TRY(open_pe(query, path, &file));
	if (!file)
		return NULL;
	bool belongs;
	TRY(query_judge(query, file, path, &belongs));
	if (belongs)
		return query_take(query, &file, path);
	// With nothing to compare it with, a debug file is not known to be another build's.
	bool was_compared =
		query->build_id.size || query->link.size || !elf_file_is_debug_only(file);
	if (query->refused || !was_compared || is_same_file(query->files->binary.elf, file))
		return NULL;
	return file_search_keep(query->search, path, &query->refused);
}

/** Whether a file of this machine could be told from the image's, or may stand for it anyway. */
static bool may_try_plain_path(const struct query *query)
{
	if (!query_is_by_path(query) || !wants_binary(query))
		return true;
	// A .jo file's path is where the session was when it was read, not on the sampled machine.
	return query->trusts_plain_path &&
	       (!file_search_has_root(query->search) || query->image.kind == OPA_IMAGE_JIT);
}

struct opa_error *query_try_roots(struct query *query, const char *format, ...)
{
	AUTO_FREE char *path = NULL;
	va_list arguments;
	va_start(arguments, format);
	struct opa_error *error = path_format(&path, format, arguments);
	va_end(arguments);
	TRY(error);
	AUTO(rooted_paths_deinit) struct rooted_paths paths = { 0 };
	TRY(file_search_under_roots(query->search, path, may_try_plain_path(query), &paths));
	for (size_t i = 0; i < paths.count; i++)
		TRY(query_try(query, paths.items[i]));
	return NULL;
}

struct opa_error *query_try_index(struct query *query, struct file_index *index,
				  struct opa_bytes stem, const char *ending)
{
	if (query_is_over(query))
		return NULL;
	AUTO(arena_deinit) struct arena scratch = { 0 };
	AUTO_FREE path_vector paths = { 0 };
	struct opa_bytes name;
	TRY(arena_format(&scratch, &name, "%.*s%s", BYTES_FORMAT(stem), ending));
	TRY(file_index_find(index, name, &paths));
	for (size_t i = 0; i < paths.count; i++)
		TRY(query_try(query, paths.items[i]));
	return NULL;
}
