#include "symbols/find/attachments.h"

#include "common/cursor.h"

#include <sys/param.h>

static int compare_keys(const struct opa_attachment *a, const struct opa_attachment *b)
{
	return COMPARE(a->kind, b->kind) ?: COMPARE(a->image, b->image) ?: COMPARE(a->start, b->start) ?: COMPARE(a->path, b->path);
}

static int compare_wholes(const struct opa_attachment *a, const struct opa_attachment *b)
{
	return compare_keys(a, b) ?: COMPARE(b->mtime, a->mtime) ?: COMPARE(b->total_size, a->total_size);
}

static int compare_pieces(const void *left, const void *right, void *profile)
{
	const struct opa_attachment *a = &opa_attachments(profile)[*(const opa_index *)left];
	const struct opa_attachment *b = &opa_attachments(profile)[*(const opa_index *)right];
	return compare_wholes(a, b) ?: COMPARE(a->offset, b->offset) ?: bytes_compare(opa_text_get(profile, a->data), opa_text_get(profile, b->data));
}

static const struct opa_attachment *piece_at(const struct attachments *attachments, size_t at)
{
	return &opa_attachments(attachments->profile)[attachments->pieces.items[at]];
}

/** Steps over the pieces of one whole. Returns whether they fit together exactly. */
static bool take_whole(const struct attachments *attachments, size_t *at)
{
	const struct opa_attachment *first = piece_at(attachments, *at);
	uint64_t size = 0;
	bool fits = true;
	for (;
	     *at < attachments->pieces.count && !compare_wholes(first, piece_at(attachments, *at));
	     ++*at) {
		fits &= piece_at(attachments, *at)->offset == size;
		size += opa_text_get(attachments->profile, piece_at(attachments, *at)->data).size;
	}
	return fits && size == first->total_size;
}

struct opa_error *attachments_init(struct attachments *attachments,
				   const struct opa_profile *profile)
{
	*attachments = (struct attachments){ .profile = profile };
	TRY(vector_reserve(&attachments->whole, 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_ATTACHMENTS); i++)
		TRY(vector_push(&attachments->pieces, i));
	vector_sort(&attachments->pieces, compare_pieces, (void *)profile);
	for (size_t at = 0; at < attachments->pieces.count;) {
		struct attached attached = { *piece_at(attachments, at), at };
		if (take_whole(attachments, &at))
			TRY(vector_push(&attachments->whole, attached));
	}
	return NULL;
}

void attachments_deinit(struct attachments *attachments)
{
	free(attachments->pieces.items);
	free(attachments->whole.items);
}

const struct attached *attachments_seek(const struct attachments *attachments,
					struct opa_attachment key)
{
	size_t low = 0, high = attachments->whole.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (compare_keys(&attachments->whole.items[middle].first, &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return &attachments->whole.items[low];
}

bool attachments_match(const struct attachments *attachments, const struct attached *attached,
		       enum opa_attachment_kind kind, opa_index image)
{
	return attached < vector_end(&attachments->whole) && attached->first.kind == kind &&
	       attached->first.image == image;
}

struct opa_error *attachments_read(const struct attachments *attachments,
				   const struct attached *attached, char_vector *ret)
{
	size_t end = attached->first_piece;
	take_whole(attachments, &end);
	for (size_t at = attached->first_piece; at < end; at++) {
		struct opa_bytes data =
			opa_text_get(attachments->profile, piece_at(attachments, at)->data);
		TRY(vector_append(ret, data.data, data.size));
	}
	return NULL;
}

struct opa_error *attachment_add(struct opa_profile *profile, struct opa_attachment row,
				 struct opa_bytes data)
{
	struct cursor rest = cursor_over(data, false);
	row.total_size = data.size;
	do {
		row.offset = data.size - rest.left;
		TRY(opa_text_add(profile, cursor_bytes(&rest, MIN(rest.left, OPA_MAX_TEXT_SIZE)),
				 &row.data));
		TRY(opa_add_attachment(profile, &row, NULL));
	} while (rest.left);
	return NULL;
}
