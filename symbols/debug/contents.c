#include "symbols/debug/contents.h"

#include "common/input.h"
#include "common/path.h"
#include "symbols/debug/bfd_file.h"
#include "symbols/elf/elf_symbols.h"

#include <sys/param.h>

enum {
	MAX_SOURCE_SIZE = 256 << 20,
	/** Far below the usual limit on open files. */
	MAX_OPEN_IMAGES = 64,
};

struct code_file {
	bool looked_for;
	struct image_files files;
	range_vector markers; ///< At the binary's addresses.
};

struct contents {
	struct finder finder;
	VECTOR(struct code_file) images;
	unsigned open_images;
	struct code code;
	char_vector code_bytes;
	struct source_text source;
	char_vector archived_text;
	char_vector local_text;
	char *local_path;
};

struct opa_error *contents_create(const struct opa_profile *profile, struct file_search *search,
				  struct notices *notices, struct contents **ret)
{
	AUTO(contents_guard) struct contents *contents = NULL;
	TRY(ALLOCATE(contents, 1));
	TRY(finder_init_with_pe(&contents->finder, profile, search, notices));
	TRY(vector_resize(&contents->images, (size_t)opa_count(profile, OPA_IMAGES) + 1));
	*ret = TAKE(contents);
	return NULL;
}

static void close_files(struct contents *contents, bool only_open)
{
	for (size_t i = 0; i < contents->images.count; i++) {
		struct code_file *image = &contents->images.items[i];
		if (only_open && !image->files.binary.elf)
			continue;
		image_files_deinit(&image->files);
		free(image->markers.items);
		*image = (struct code_file){ 0 };
	}
	contents->open_images = 0;
}

void contents_destroy(struct contents *contents)
{
	if (!contents)
		return;
	close_files(contents, false);
	free(contents->images.items);
	finder_deinit(&contents->finder);
	free(contents->code.stretches.items);
	free(contents->code_bytes.items);
	free(contents->archived_text.items);
	free(contents->local_text.items);
	free(contents->local_path);
	free(contents);
}

/** Appends the attached code that goes on from @p start without a gap. */
static struct opa_error *read_attached(struct contents *contents, opa_index image, uint64_t start,
				       uint64_t size)
{
	const struct attachments *attachments = &contents->finder.attachments;
	const struct attached *attached = attachments_seek(
		attachments, (struct opa_attachment){
				     .kind = OPA_ATTACHMENT_CODE, .image = image, .start = start });
	if (attached > attachments->whole.items &&
	    attachments_match(attachments, attached - 1, OPA_ATTACHMENT_CODE, image))
		attached--;

	AUTO_FREE char_vector whole = { 0 };
	for (uint64_t at = start;
	     at - start < size &&
	     attachments_match(attachments, attached, OPA_ATTACHMENT_CODE, image) &&
	     attached->first.start <= at;
	     attached++) {
		uint64_t skipped = at - attached->first.start;
		if (skipped >= attached->first.total_size)
			continue;
		struct opa_bytes marker = opa_text_get(attachments->profile, attached->first.path);
		struct range stretch = {
			.start = at,
			.size = MIN(attached->first.total_size - skipped, size - (at - start)),
			.value = marker.size == 2 && marker.data[0] == '$' ? (uint8_t)marker.data[1]
									   : 0,
		};
		whole.count = 0;
		TRY(attachments_read(attachments, attached, &whole));
		TRY(vector_append(&contents->code_bytes, whole.items + skipped,
				  (size_t)stretch.size));
		TRY(vector_push(&contents->code.stretches, stretch));
		at += stretch.size;
	}
	return NULL;
}

static struct opa_error *open_image(struct contents *contents, opa_index image)
{
	struct code_file *file = &contents->images.items[image];
	if (file->looked_for)
		return NULL;
	if (contents->open_images == MAX_OPEN_IMAGES)
		close_files(contents, true);
	file->looked_for = true;
	// A stripped file leaves ARM's markers to its debug file, and a kernel its anchor.
	const struct opa_image *row = &opa_images(contents->finder.profile)[image];
	bool needs_names = row->machine == EM_ARM || row->machine == EM_AARCH64 ||
			   row->kind == OPA_IMAGE_KERNEL;
	struct image_files *files = &file->files;
	TRY(finder_find(&contents->finder, image, NEED_CODE | (needs_names ? NEED_NAMES : 0),
			files));
	if (!files->binary.elf) {
		image_files_deinit(files);
		return NULL;
	}
	contents->open_images++;
	TRY(vector_push(&file->markers, (struct range){ .size = UINT64_MAX, .value = UINT32_MAX }));
	TRY(elf_add_markers(files->binary.elf, 0, &file->markers));
	if (files->debug.elf)
		TRY(elf_add_markers(files->debug.elf, files->debug_shift, &file->markers));
	return ranges_flatten(&file->markers);
}

/** Finds where in the file the code at a link address is, and how much follows it. */
static uint64_t find_in_file(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	for (size_t i = 0; i < file->loads.count; i++) {
		const struct opa_load *load = &file->loads.items[i];
		*offset = address - load->address + load->offset;
		if (address - load->address < load->size)
			return load->size - (address - load->address);
	}
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);) {
		const GElf_Shdr *header = &section.header;
		*offset = address - header->sh_addr + header->sh_offset;
		if (header->sh_flags & SHF_EXECINSTR && header->sh_type == SHT_PROGBITS &&
		    address - header->sh_addr < header->sh_size)
			return header->sh_size - (address - header->sh_addr);
	}
	return 0;
}

static struct opa_error *read_from_file(struct contents *contents, const struct code_file *file,
					uint64_t start, uint64_t size)
{
	const struct elf_file *binary = file->files.binary.elf;
	const struct opa_load *load = load_holding_offset(&file->files.loads, start);
	if (!binary || !load)
		return NULL;
	uint64_t address = start - load->offset + load->address, offset = 0;
	uint64_t there = find_in_file(binary, address, &offset);
	size = MIN(size, there);
	if (size <= contents->code_bytes.count || offset > (uint64_t)binary->status.st_size ||
	    size > (uint64_t)binary->status.st_size - offset)
		return NULL;

	contents->code.stretches.count = 0;
	TRY(vector_resize(&contents->code_bytes, (size_t)size));
	if (binary->memory) {
		memcpy(contents->code_bytes.items, binary->memory + offset, (size_t)size);
	} else if (pread(binary->fd, contents->code_bytes.items, (size_t)size, (off_t)offset) !=
			   (ssize_t)size ||
		   elf_file_changed(binary)) {
		contents->code_bytes.count = 0;
		return NULL;
	}
	const struct range *marker;
	for (uint64_t done = 0;
	     done < size && (marker = ranges_find(&file->markers, 0, address + done));) {
		uint64_t length = MIN(size - done, marker->start + marker->size - address - done);
		TRY(vector_push(&contents->code.stretches,
				(struct range){ start + done, length, 0,
						marker->value == UINT32_MAX ? 0 : marker->value }));
		done += length;
	}
	return NULL;
}

struct opa_error *contents_code(struct contents *contents, opa_index image, uint64_t start,
				uint64_t size, const struct code **ret)
{
	contents->code_bytes.count = contents->code.stretches.count = 0;
	if (image)
		TRY(read_attached(contents, image, start, size));
	if (image && contents->code_bytes.count < size) {
		TRY(open_image(contents, image));
		TRY(read_from_file(contents, &contents->images.items[image], start, size));
	}
	contents->code.bytes = bytes_in(&contents->code_bytes);
	*ret = &contents->code;
	return NULL;
}

/** Only regular files with a size: a stored path may name a FIFO, a device or a file in /proc. */
static struct opa_error *try_source(struct contents *contents, const char *path)
{
	struct stat status;
	if (!path || contents->local_path || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    !status.st_size || status.st_size > MAX_SOURCE_SIZE || access(path, R_OK) != 0)
		return NULL;
	TRY(read_whole_file(path, &contents->local_text));
	contents->local_path = strdup(path);
	contents->source = (struct source_text){ .bytes = bytes_in(&contents->local_text),
						 .path = contents->local_path,
						 .mtime = status.st_mtime };
	return contents->local_path ? NULL : error_no_memory();
}

static struct opa_error *find_source(struct contents *contents, const char *path,
				     const char *elsewhere)
{
	TRY(try_source(contents, elsewhere));
	AUTO(rooted_paths_deinit) struct rooted_paths paths = { 0 };
	TRY(file_search_under_roots(contents->finder.search, path, true, &paths));
	for (size_t i = 0; i < paths.count; i++)
		TRY(try_source(contents, paths.items[i]));
	return NULL;
}

struct opa_error *contents_source(struct contents *contents, opa_text file, opa_index image,
				  const char *elsewhere, const struct source_text **ret)
{
	struct finder *finder = &contents->finder;
	struct source_text *source = &contents->source;
	const char *path = opa_text_get(finder->profile, file).data;
	free(TAKE(contents->local_path));
	*source = (struct source_text){ 0 };
	TRY(find_source(contents, path, elsewhere));

	const struct attached *attached = attachments_seek(
		&finder->attachments,
		(struct opa_attachment){ .kind = OPA_ATTACHMENT_SOURCE, .path = file });
	if (attachments_match(&finder->attachments, attached, OPA_ATTACHMENT_SOURCE, 0) &&
	    attached->first.path == file) {
		contents->archived_text.count = 0;
		TRY(attachments_read(&finder->attachments, attached, &contents->archived_text));
		source->differs = source->path &&
				  !bytes_equal(source->bytes, bytes_in(&contents->archived_text));
		source->bytes = bytes_in(&contents->archived_text);
		source->mtime = attached->first.mtime;
		source->is_archived = true;
	}

	struct image_description owner = image_description_of(finder->profile, image);
	if (!source->path && !source->is_archived && owner.identity_kind == OPA_IDENTITY_BUILD_ID) {
		AUTO_FREE char *fetched = NULL;
		TRY(server_fetch_source(&finder->server, owner.identity, path, finder->notices,
					&fetched));
		TRY(try_source(contents, fetched));
		// The time of the download says nothing of the text.
		source->mtime = 0;
	}
	*ret = source->path || source->is_archived ? source : NULL;
	return NULL;
}

struct opa_error *source_split_lines(struct opa_bytes text, source_line_vector *ret)
{
	struct cursor cursor = cursor_over(bytes_without_mark(text), false);
	char end = text.size && memchr(text.data, '\n', text.size) ? '\n' : '\r';
	while (cursor.left) {
		struct opa_bytes line = cursor_until(&cursor, end);
		line.size -= bytes_end_with(line, "\r");
		TRY(vector_push(ret, line));
	}
	return NULL;
}
