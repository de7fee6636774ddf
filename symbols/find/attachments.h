/* Files and code inside a profile, where they are kept in pieces. */
#ifndef SYMBOLS_FIND_ATTACHMENTS_H
#define SYMBOLS_FIND_ATTACHMENTS_H

#include "common/vector.h"
#include "format/model.h"

/** Something of which every piece is there. */
struct attached {
	struct opa_attachment first; ///< Its first piece.
	size_t first_piece;	     ///< In the index.
};

/** The attachments that a profile had when this was made. */
struct attachments {
	const struct opa_profile *profile;
	u32_vector pieces;
	VECTOR(struct attached) whole; ///< By kind, image, start and path; then the newest first.
};

struct opa_error *attachments_init(struct attachments *attachments,
				   const struct opa_profile *profile);
void attachments_deinit(struct attachments *attachments);

/** The first that does not sort before @p key's kind, image, start and path; or the end. */
const struct attached *attachments_seek(const struct attachments *attachments,
					struct opa_attachment key);

/** Whether @p attached, which may be the end, is of this kind and image. */
bool attachments_match(const struct attachments *attachments, const struct attached *attached,
		       enum opa_attachment_kind kind, opa_index image);

/** Appends its bytes to @p ret. */
struct opa_error *attachments_read(const struct attachments *attachments,
				   const struct attached *attached, char_vector *ret);

/** Adds @p data in pieces, each like @p row but for its offset, total size and data. */
struct opa_error *attachment_add(struct opa_profile *profile, struct opa_attachment row,
				 struct opa_bytes data);

#endif
