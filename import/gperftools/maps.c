#include "import/gperftools/maps.h"

#include "track/clock.h"

#include <limits.h>

#define DELETED " (deleted)"

enum {
	MAX_MAPPINGS = 1 << 16,
};

void memory_map_deinit(struct memory_map *map)
{
	free(map->mappings.items);
	free(map->ranges.items);
	image_set_destroy(map->images);
	arena_deinit(&map->paths);
}

/** "START-END PERMISSIONS OFFSET DEVICE INODE PATH" */
static bool parse_mapping(struct opa_bytes line, struct listed_mapping *ret)
{
	struct cursor fields = cursor_over(line, false);
	struct cursor range = cursor_over(cursor_field(&fields), false);
	struct opa_bytes permissions = cursor_field(&fields);
	if (!parse_number(cursor_until(&range, '-'), 16, &ret->start) ||
	    !parse_number(cursor_rest(&range), 16, &ret->end) || ret->end <= ret->start ||
	    !memchr(permissions.data, 'x', permissions.size) ||
	    !parse_number(cursor_field(&fields), 16, &ret->offset))
		return false;
	cursor_field(&fields);
	if (!parse_number(cursor_field(&fields), 10, &ret->inode))
		return false;
	ret->path = bytes_trim(cursor_rest(&fields));
	return true;
}

/** In a path, "$build" stands for what the last line "build=PATH" gave. */
static struct opa_error *expand_build(struct memory_map *map, struct opa_bytes build,
				      struct opa_bytes *path)
{
	struct cursor rest = cursor_over(*path, false);
	if (build.size && build.size < PATH_MAX && bytes_start_with(*path, "$build")) {
		cursor_skip(&rest, strlen("$build"));
		return arena_format(&map->paths, path, "%.*s%.*s", BYTES_FORMAT(build),
				    (int)rest.left, rest.next);
	}
	return arena_copy(&map->paths, *path, path);
}

struct opa_error *memory_map_read(struct memory_map *map, struct opa_bytes text)
{
	TRY(image_set_create(map->target->profile, &map->images));
	struct opa_bytes build = { 0 };
	for (struct cursor lines = cursor_over(text, false); lines.left;) {
		struct opa_bytes line = bytes_trim(cursor_until(&lines, '\n'));
		if (bytes_start_with(line, "build="))
			build = bytes_at(line.data + strlen("build="),
					 line.size - strlen("build="));
		struct listed_mapping mapping = { 0 };
		if (line.size > OPA_MAX_TEXT_SIZE || !parse_mapping(line, &mapping))
			continue;
		if (map->mappings.count == MAX_MAPPINGS)
			return error_new(OPA_ERROR_LIMIT, "its mappings are past the limit of %d",
					 MAX_MAPPINGS);
		TRY(expand_build(map, build, &mapping.path));
		struct range range = { mapping.start, mapping.end - mapping.start,
				       .value = (uint32_t)map->mappings.count };
		TRY(vector_push(&map->ranges, range));
		TRY(vector_push(&map->mappings, mapping));
	}
	return ranges_flatten(&map->ranges);
}

/** A linker's new output often gets the inode of the old one, so the time counts too. */
static bool is_the_mapped_file(const struct memory_map *map, const struct listed_mapping *mapping,
			       const struct elf_file *file)
{
	return (!mapping->inode || file->status.st_ino == mapping->inode) &&
	       (!map->written_at || nanoseconds_in(file->status.st_mtim) <= map->written_at);
}

/** The format has no build-ids, so a file that the user did not point to must show its inode. */
static struct opa_error *find_file(const struct memory_map *map,
				   const struct listed_mapping *mapping,
				   const struct image_description *image, struct elf_file **ret)
{
	const struct import_target *target = map->target;
	struct located_file found;
	TRY(find_binary(target->search, &(struct wanted_binary){ .image = *image }, target->notices,
			&found));
	*ret = found.elf;
	if (*ret || file_search_has_root(target->search) || !bytes_start_with(image->path, "/"))
		return NULL;
	TRY(elf_file_open(mapping->path.data, ret));
	if (!*ret || is_the_mapped_file(map, mapping, *ret))
		return NULL;
	elf_file_destroy(TAKE(*ret));
	return file_search_note_other_build(target->search, image->path, mapping->path.data);
}

static struct opa_error *add_image(struct memory_map *map, struct listed_mapping *mapping)
{
	struct image_description image = {
		.kind = OPA_IMAGE_FILE,
		.space = OPA_SPACE_FILE_OFFSET,
		.path = mapping->path.size ? mapping->path : bytes_of("[anon]"),
	};
	if (bytes_end_with(image.path, DELETED))
		image.path.size -= strlen(DELETED);
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	if (bytes_are(image.path, "[vdso]")) {
		image.kind = OPA_IMAGE_VDSO;
	} else if (bytes_start_with(image.path, "[")) {
		image.kind = OPA_IMAGE_ANONYMOUS;
		image.space = OPA_SPACE_ABSOLUTE;
		mapping->offset = mapping->start;
	} else {
		TRY(find_file(map, mapping, &image, &file));
	}
	image_id id;
	TRY(image_set_add(map->images, &image, TAKE(file), &id));
	TRY(image_set_close_file(map->images, id));
	return image_set_row(map->images, id, &mapping->image);
}

struct opa_error *memory_map_locate(struct memory_map *map, uint64_t address, enum opa_role role,
				    opa_index *ret)
{
	*ret = 0;
	// A call may be the last instruction of its mapping.
	const struct range *range =
		ranges_find(&map->ranges, 0, address - (role == OPA_ROLE_RETURN));
	if (!range)
		return NULL;
	struct listed_mapping *mapping = &map->mappings.items[range->value];
	if (!mapping->image)
		TRY(add_image(map, mapping));
	struct opa_location location = { address - mapping->start + mapping->offset, mapping->image,
					 .role = role };
	return opa_add_location(map->target->profile, &location, ret);
}

struct opa_error *memory_map_program(struct memory_map *map, opa_index *ret)
{
	*ret = 0;
	if (!map->mappings.count)
		return NULL;
	if (!map->mappings.items->image)
		TRY(add_image(map, map->mappings.items));
	*ret = map->mappings.items->image;
	return NULL;
}
