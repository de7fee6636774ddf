/* An image's row with its texts spelled out, so that it can be passed around without a profile. */
#ifndef FORMAT_IMAGE_DESCRIPTION_H
#define FORMAT_IMAGE_DESCRIPTION_H

#include "format/model.h"

/** As struct opa_image. The bytes are borrowed. */
struct image_description {
	enum opa_image_kind kind;
	enum opa_identity_kind identity_kind; ///< 0 to take it from the file, or else the path.
	struct opa_bytes identity;
	enum opa_address_space space;
	struct opa_bytes anchor;
	struct opa_bytes path;
	int64_t mtime;
};

/** A row of @p profile as a description, which borrows from it. */
static inline struct image_description image_description_of(const struct opa_profile *profile,
							    opa_index image)
{
	const struct opa_image *row = &opa_images(profile)[image];
	return (struct image_description){
		.kind = row->kind,
		.identity_kind = row->identity_kind,
		.identity = opa_text_get(profile, row->identity),
		.space = row->space,
		.anchor = opa_text_get(profile, row->anchor),
		.path = opa_text_get(profile, row->path),
		.mtime = row->mtime,
	};
}

/** Whether an image is known only from the text of perf script, so that no file is looked for. */
static inline bool image_is_from_text(const struct opa_image *image)
{
	return image->identity_kind == OPA_IDENTITY_PROCESS && image->identity == image->path;
}

/** Whether every run was read from such a text. */
static inline bool profile_is_from_text(const struct opa_profile *profile)
{
	return opa_count(profile, OPA_RUNS) && profile_runs_are_from(profile, "perf script");
}

#endif
