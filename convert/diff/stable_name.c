#include "convert/diff/stable_name.h"

/** Drops V8's ":12:34", which every edit above the function changes. */
static struct opa_bytes without_line_and_column(struct opa_bytes name)
{
	for (;;) {
		size_t size = name.size;
		while (size && isdigit((unsigned char)name.data[size - 1]))
			size--;
		if (size == name.size || size < 2 || name.data[size - 1] != ':')
			return name;
		name.size = size - 1;
	}
}

/** Finds the folders in "JS:f /a/b.js", "JS:f file:///a/b.js" or "py::f:/a/b.py". */
static struct opa_bytes find_folders(struct opa_bytes name)
{
	const char *end = bytes_base_name(name).data;
	for (const char *at = name.data + 1; at < end; at++)
		if (*at == '/' && (at[-1] == ' ' || at[-1] == ':'))
			return bytes_at(at, (size_t)(end - at));
	return bytes_at(name.data, 0);
}

struct opa_error *stable_name(const struct view *view, const struct view_function *function,
			      struct arena *arena, struct opa_bytes *ret)
{
	*ret = name_without_build_suffix(bytes_of(function->name));
	if (!ret->size || opa_images(view->profile)[function->image].kind != OPA_IMAGE_JIT)
		return NULL;
	struct opa_bytes name = without_line_and_column(*ret), folders = find_folders(name);
	size_t before = (size_t)(folders.data - name.data), after = before + folders.size;
	return arena_format(arena, ret, "%.*s%.*s", (int)before, name.data,
			    (int)(name.size - after), name.data + after);
}
