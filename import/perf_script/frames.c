#include "import/perf_script/frames.h"

#include "import/perf_script/line.h"
#include "track/this_machine.h"

#include <sys/param.h>

enum {
	/** A line that may be past a limit does not wait, so that the error has its number. */
	MOST_WAITING_TEXT = 64 << 10,
};

struct script_frames script_frames_for(struct opa_profile *profile)
{
	return (struct script_frames){ profile, .lines = INTERN_OF(struct known_line, text) };
}

void script_frames_deinit(struct script_frames *frames)
{
	intern_deinit(&frames->lines);
	free(frames->function_of_name.items);
	free(frames->pending.items);
	free(frames->texts.items);
}

static bool is_kernel_address(uint64_t address)
{
	return address >> 48 == UINT16_MAX;
}

static enum opa_image_kind image_kind(const struct script_frame *frame)
{
	struct opa_bytes path = frame->image, name = bytes_base_name(path);
	if (bytes_start_with(path, "[kernel.") || bytes_start_with(name, "vmlinux"))
		return OPA_IMAGE_KERNEL;
	if (bytes_start_with(path, "[vdso"))
		return OPA_IMAGE_VDSO;
	if (bytes_end_with(name, ".ko") || memmem(name.data, name.size, ".ko.", strlen(".ko.")) ||
	    (bytes_start_with(path, "[") && is_kernel_address(frame->address)))
		return OPA_IMAGE_MODULE;
	if (bytes_start_with(name, "perf-") && bytes_end_with(name, ".map"))
		return OPA_IMAGE_JIT;
	return bytes_start_with(path, "//anon") || bytes_start_with(path, "[") ? OPA_IMAGE_ANONYMOUS
									       : OPA_IMAGE_FILE;
}

/**
 * Whether perf prints addresses or offsets depends on its version, and nothing tells one build from
 * another. So the identity is of a kind for which no file is ever looked for.
 */
static struct opa_error *add_image(struct opa_profile *profile, const struct script_frame *frame,
				   opa_index *ret)
{
	struct opa_image image = {
		.kind = image_kind(frame),
		.identity_kind = OPA_IDENTITY_PROCESS,
		.space = OPA_SPACE_ABSOLUTE,
	};
	struct opa_bytes path =
		image.kind == OPA_IMAGE_KERNEL ? bytes_of(KERNEL_NAME) : frame->image;
	// An export has placeholders, such as [no stack], which are not generated code.
	if (image.kind == OPA_IMAGE_ANONYMOUS && !frame->address &&
	    bytes_start_with(frame->function, "[")) {
		image.identity_kind = OPA_IDENTITY_PATH;
		path = frame->function;
	}
	TRY(opa_text_add(profile, path, &image.path));
	image.identity = image.path;
	return opa_add_image(profile, &image, ret);
}

static struct opa_error *add_function(struct script_frames *frames, struct opa_bytes name,
				      opa_index *ret)
{
	struct opa_function function = { 0 };
	TRY(opa_text_add(frames->profile, name, &function.name));
	u32_vector *functions = &frames->function_of_name;
	if (function.name >= functions->count)
		TRY(vector_resize(functions, (size_t)function.name + 1));
	if (!functions->items[function.name])
		TRY(opa_add_function(frames->profile, &function, &functions->items[function.name]));
	*ret = functions->items[function.name];
	return NULL;
}

static struct opa_error *learn_line(struct script_frames *frames, size_t waiting, uint32_t *ret)
{
	struct opa_profile *profile = frames->profile;
	const size_t *starts = &frames->text_starts[waiting];
	struct script_frame frame;
	script_parse_frame(bytes_at(frames->texts.items + starts[0], starts[1] - starts[0]),
			   &frame);
	struct known_line line = { frames->fingerprints[waiting], frame.address,
				   .is_inlined = frame.is_inlined };
	if (frame.image.size)
		TRY(add_image(profile, &frame, &line.image));
	if (frame.function.size)
		TRY(add_function(frames, frame.function, &line.function));
	uint32_t kind = line.image ? opa_images(profile)[line.image].kind : 0;
	line.is_kernel = kind == OPA_IMAGE_KERNEL || kind == OPA_IMAGE_MODULE ||
			 is_kernel_address(frame.address);
	line.is_unmapped = frame.names_image && !line.image && !line.function;
	frames->names_images |= frame.names_image;
	return intern_add(&frames->lines, &line, ret);
}

struct opa_error *script_frames_look_up(struct script_frames *frames)
{
	uint32_t found[INTERN_PREFETCH_ROWS];
	intern_find_many(&frames->lines, frames->fingerprints, frames->waiting, found);
	for (size_t i = 0; i < frames->waiting; i++) {
		size_t place = frames->pending.count - frames->waiting + i;
		struct pending_frame *frame = &frames->pending.items[place];
		// A new line may have come twice.
		frame->known = found[i] ?: intern_find(&frames->lines, &frames->fingerprints[i]);
		if (!frame->known)
			TRY(learn_line(frames, i, &frame->known));
		frame->is_inlined |= script_frames_line(frames, place)->is_inlined;
	}
	frames->waiting = 0;
	return NULL;
}

struct opa_error *script_frames_push(struct script_frames *frames, struct opa_bytes text,
				     struct text_place place)
{
	TRY(vector_push(&frames->pending, (struct pending_frame){ .place = place }));
	frames->texts.count = frames->text_starts[frames->waiting];
	TRY(vector_append(&frames->texts, text.data, text.size));
	frames->fingerprints[frames->waiting] = hash_fingerprint(text);
	frames->text_starts[++frames->waiting] = frames->texts.count;
	return frames->waiting == INTERN_PREFETCH_ROWS || frames->texts.count > MOST_WAITING_TEXT
		       ? script_frames_look_up(frames)
		       : NULL;
}

void script_frames_keep(struct script_frames *frames, size_t count)
{
	frames->waiting -= MIN(frames->waiting, frames->pending.count - count);
	frames->pending.count = count;
}
