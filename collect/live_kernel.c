#include "collect/live_kernel.h"

#include "collect/track/this_machine.h"
#include "common/input.h"
#include "symbols/elf/kallsyms.h"

/** Takes every kernel address that no other mapping does: all of them, if they are hidden. */
#define REST_NAME "[kernel]"

/** More than any kernel's code. Other code in this span has no symbol, and so gets no name. */
enum {
	KERNEL_SPAN = 128 << 20
};

static struct opa_error *announce(struct tracker *tracker, struct opa_bytes name, uint64_t start,
				  uint64_t size)
{
	struct record record = {
		.kind = RECORD_MAP,
		.mode = MODE_KERNEL,
		.map = { .start = start, .size = size, .path = name },
	};
	return tracker_feed(tracker, &record, 0);
}

static struct opa_error *announce_modules(struct tracker *tracker)
{
	AUTO_FREE char_vector modules = { 0 };
	TRY(read_optional_file("/proc/modules", &modules));
	for (struct cursor lines = cursor_over(bytes_in(&modules), false); lines.left;) {
		// name size users dependencies state address
		struct cursor line = cursor_over(cursor_until(&lines, '\n'), false);
		struct opa_bytes fields[6];
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = cursor_field(&line);
		uint64_t size, start;
		if (parse_number(fields[1], 10, &size) && parse_number(fields[5], 16, &start) &&
		    start)
			TRY(announce(tracker, fields[0], start, size));
	}
	return NULL;
}

struct opa_error *live_kernel_announce(struct tracker *tracker)
{
	TRY(announce(tracker, bytes_of(REST_NAME), 0, UINT64_MAX));
	uint64_t start = 0;
	if (access(KALLSYMS, R_OK) == 0)
		TRY(kallsyms_read_address(KALLSYMS, bytes_of(KERNEL_ANCHOR), &start));
	if (!start)
		return NULL;
	TRY(announce(tracker, bytes_of(KERNEL_NAME), start, KERNEL_SPAN));
	return announce_modules(tracker);
}

/** Describes a module, or with no name the kernel. The identity is kept in @p text. */
static struct opa_error *describe(struct opa_bytes module, char_vector *text,
				  struct image_description *ret)
{
	*ret = (struct image_description){
		.kind = module.size ? OPA_IMAGE_MODULE : OPA_IMAGE_KERNEL,
		.identity_kind = OPA_IDENTITY_BUILD_ID,
		.space = OPA_SPACE_ANCHOR_OFFSET,
		.anchor = bytes_of(module.size ? MODULE_ANCHOR : KERNEL_ANCHOR),
		.path = module.size ? module : bytes_of(KERNEL_NAME),
	};
	TRY(running_build_id(module, text, &ret->identity));
	if (ret->identity.size)
		return NULL;
	TRY(read_optional_file("/proc/sys/kernel/random/boot_id", text));
	TRY(vector_append(text, ret->path.data, ret->path.size));
	ret->identity_kind = OPA_IDENTITY_BOOT;
	ret->identity = bytes_in(text);
	return NULL;
}

struct opa_error *live_kernel_identify(struct image_set *images, const struct map_record *map,
				       struct region *region)
{
	struct image_description image = { .kind = OPA_IMAGE_KERNEL, .path = map->path };
	if (bytes_are(map->path, REST_NAME)) {
		image.space = OPA_SPACE_ABSOLUTE;
		region->kind = REGION_OPAQUE;
		return image_set_add(images, &image, NULL, &region->image);
	}

	AUTO_FREE char_vector text = { 0 };
	struct opa_bytes module = bytes_are(map->path, KERNEL_NAME) ? bytes_of(NULL) : map->path;
	TRY(describe(module, &text, &image));
	TRY(image_set_add(images, &image, NULL, &region->image));
	return image_set_file(images, region->image)
		       ? NULL
		       : image_set_use_kallsyms(images, region->image, KALLSYMS, module,
						map->start);
}

struct opa_error *live_kernel_use_file(struct image_set *images, const char *path)
{
	AUTO_FREE char_vector text = { 0 };
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	struct image_description image;
	TRY(describe(bytes_of(NULL), &text, &image));
	TRY(elf_file_open(path, &file));
	if (!file)
		return error_new(OPA_ERROR_USAGE, "%s is not a readable, uncompressed kernel",
				 path);
	if (image.identity_kind == OPA_IDENTITY_BUILD_ID &&
	    !bytes_equal(file->build_id, image.identity))
		return error_new(
			OPA_ERROR_USAGE,
			"%s is not the running kernel: its build-id differs; leave it out, and the"
			" names come from kallsyms",
			path);
	return image_set_add(images, &image, TAKE(file), &(image_id){ 0 });
}
