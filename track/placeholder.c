#include "track/placeholder.h"

struct opa_error *placeholder_add_stack(struct opa_profile *profile, const char *name,
					opa_index *ret)
{
	opa_text text;
	TRY(profile_add_string(profile, name, &text));
	struct opa_image image = {
		.kind = OPA_IMAGE_ANONYMOUS,
		.identity_kind = OPA_IDENTITY_PATH,
		.identity = text,
		.space = OPA_SPACE_ABSOLUTE,
		.path = text,
	};
	struct opa_frame frame = { 0 };
	struct opa_location location = { 0 };
	struct opa_stack stack = { 0 };
	TRY(opa_add_function(profile, &(struct opa_function){ .name = text }, &frame.function));
	TRY(opa_add_frame(profile, &frame, &location.frame));
	TRY(opa_add_image(profile, &image, &location.image));
	TRY(opa_add_location(profile, &location, &stack.location));
	return opa_add_stack(profile, &stack, ret);
}
