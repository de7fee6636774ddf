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

struct opa_error *live_kernel_identify(struct image_set *images, const struct map_record *map,
				       struct region *region)
{
	struct image_description description = { .kind = OPA_IMAGE_KERNEL, .path = map->path };
	if (bytes_are(map->path, REST_NAME)) {
		description.space = OPA_SPACE_ABSOLUTE;
		region->kind = REGION_OPAQUE;
		return image_set_add(images, &description, NULL, &region->image);
	}

	struct opa_bytes module = bytes_at(NULL, 0);
	description.space = OPA_SPACE_ANCHOR_OFFSET;
	description.anchor = bytes_of(KERNEL_ANCHOR);
	if (!bytes_are(map->path, KERNEL_NAME)) {
		module = map->path;
		description.kind = OPA_IMAGE_MODULE;
		description.anchor = bytes_of(MODULE_ANCHOR);
	}

	AUTO_FREE char_vector text = { 0 };
	description.identity_kind = OPA_IDENTITY_BUILD_ID;
	TRY(running_build_id(module, &text, &description.identity));
	if (!description.identity.size) {
		TRY(read_optional_file("/proc/sys/kernel/random/boot_id", &text));
		TRY(vector_append(&text, map->path.data, map->path.size));
		description.identity_kind = OPA_IDENTITY_BOOT;
		description.identity = bytes_in(&text);
	}
	TRY(image_set_add(images, &description, NULL, &region->image));
	return image_set_use_kallsyms(images, region->image, KALLSYMS, module, map->start);
}
