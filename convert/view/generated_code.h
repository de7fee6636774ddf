/*
 * A JIT compiler may compile one function many times, at other addresses in each process and run.
 * So a view knows such a function by its name alone, in one image, as a merge does.
 */
#ifndef CONVERT_VIEW_GENERATED_CODE_H
#define CONVERT_VIEW_GENERATED_CODE_H

#include "convert/view/view.h"

/** Whether the image is [jit], or another that a merge made for the code of many processes. */
static inline bool is_shared_jit_image(const struct opa_profile *profile, opa_index image)
{
	return opa_images(profile)[image].kind == OPA_IMAGE_JIT &&
	       !opa_images(profile)[image].identity_kind;
}

/** Adds the image [jit] to the view, and gives it; or gives 0 if nothing would be in it. */
struct opa_error *view_add_jit_image(struct view *view, opa_index *ret);

/** Replaces @p text by the name without its compiler's tier, or a hidden class's address. */
struct opa_error *name_without_tier(struct opa_profile *profile, opa_text *text);

/**
 * If @p function is generated code, replaces its key, and the name that is @p shown, by those that
 * all of its compilations share. With DEMANGLE_NONE, the marks of tiers stay in the name.
 */
struct opa_error *view_key_generated_code(struct view *view, opa_index jit_image,
					  enum demangle_mode mode, struct view_function *function,
					  opa_text *shown);

#endif
