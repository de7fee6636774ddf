#include "import/oprofile/sample_name.h"

#include "common/cursor.h"

/** Cuts what follows the last @p separator off @p text, with the separator, and returns it. */
static struct opa_bytes cut_last(struct opa_bytes *text, const char *separator)
{
	size_t size = strlen(separator);
	for (size_t end = text->size; end >= size; end--) {
		if (bytes_end_with(bytes_at(text->data, end), separator)) {
			struct opa_bytes last = bytes_at(text->data + end, text->size - end);
			text->size = end - size;
			return last;
		}
	}
	return bytes_at(NULL, 0);
}

static bool parse_u32(struct opa_bytes text, uint32_t *ret)
{
	uint64_t value;
	if (!parse_number(text, 10, &value) || value > UINT32_MAX)
		return false;
	*ret = (uint32_t)value;
	return true;
}

static bool parse_id(struct opa_bytes text, uint32_t *ret)
{
	*ret = NOT_SEPARATED;
	return bytes_are(text, "all") || parse_u32(text, ret);
}

static bool parse_image(struct opa_bytes text, struct named_image *ret)
{
	struct cursor cursor = cursor_over(text, false);
	if (bytes_start_with(text, "{root}/") || bytes_start_with(text, "{kern}/")) {
		ret->kind =
			bytes_are(cursor_until(&cursor, '}'), "{root") ? NAMED_PATH : NAMED_KERNEL;
		ret->text = cursor_rest(&cursor);
		return true;
	}
	if (!bytes_start_with(text, "{anon:"))
		return false;
	cursor_until(&cursor, ':');
	ret->kind = NAMED_ANONYMOUS;
	ret->text = cursor_rest(&cursor);
	ret->region = cut_last(&ret->text, "}/");
	struct cursor region = cursor_over(ret->region, false);
	return parse_u32(cursor_until(&region, '.'), &ret->tgid) &&
	       parse_number(cursor_until(&region, '.'), 16, &ret->start) &&
	       parse_number(cursor_rest(&region), 16, &ret->end);
}

static bool parse_leaf(struct opa_bytes leaf, struct sample_name *ret)
{
	bool sound = parse_id(cut_last(&leaf, "."), &ret->cpu) &&
		     parse_id(cut_last(&leaf, "."), &ret->tid) &&
		     parse_id(cut_last(&leaf, "."), &ret->tgid) &&
		     parse_u32(cut_last(&leaf, "."), &ret->unit_mask) &&
		     parse_u32(cut_last(&leaf, "."), &ret->count);
	ret->event = leaf;
	return sound && leaf.size;
}

bool sample_name_parse(struct opa_bytes path, struct sample_name *ret)
{
	*ret = (struct sample_name){ 0 };
	if (!parse_leaf(cut_last(&path, "/"), ret))
		return false;
	struct opa_bytes callee = cut_last(&path, "/{cg}/");
	struct opa_bytes image = cut_last(&path, "/{dep}/");
	return (!callee.size || parse_image(callee, &ret->callee)) &&
	       parse_image(image, &ret->image) && parse_image(path, &ret->application);
}
