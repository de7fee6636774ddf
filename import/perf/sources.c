#include "import/perf/sources.h"

#include "common/text.h"

#include <inttypes.h>

struct opa_error *sources_in_this_boot(struct sources *sources, bool *ret)
{
	if (!sources->boot_is_known)
		TRY(recorded_in_this_boot(sources->recording, &sources->kernel,
					  &sources->is_this_boot));
	sources->boot_is_known = true;
	*ret = sources->is_this_boot;
	return NULL;
}

struct opa_error *sources_find_file(struct sources *sources, const struct image_description *image,
				    struct elf_file **ret)
{
	struct wanted_binary wanted = { *image, .kernel_release = sources->recording->release };
	struct located_file found;
	TRY(find_binary(sources->target->search, &wanted, sources->target->notices, &found));
	*ret = found.elf;
	if (*ret && elf_file_is_big_endian(*ret) != sources->recording->big_endian)
		elf_file_destroy(TAKE(*ret));
	return NULL;
}

struct opa_error *sources_make_identity(struct sources *sources, uint64_t serial,
					struct image_description *image)
{
	const char *run;
	TRY(text_hex(&sources->arena, fingerprint_bytes(&sources->recording->content), &run));
	image->identity_kind = OPA_IDENTITY_PROCESS;
	return arena_format(&sources->arena, &image->identity, "%s %" PRIx64 " %.*s", run, serial,
			    BYTES_FORMAT(image->path));
}

struct opa_error *sources_add(struct sources *sources, const struct image_description *image,
			      struct elf_file *file, image_id *ret)
{
	TRY(image_set_add(sources->set, image, file, ret));
	return perf_data_can_unwind(sources->recording) ? NULL
							: image_set_close_file(sources->set, *ret);
}
