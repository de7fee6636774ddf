#include "convert/view/generated_code.h"

#include <ctype.h>

enum {
	LEAST_ADDRESS_DIGITS = 8
};

static bool has_generated_code(const struct opa_profile *profile)
{
	for (opa_index i = 1; i <= opa_count(profile, OPA_IMAGES); i++)
		if (image_is_generated(profile, i))
			return true;
	return false;
}

struct opa_error *view_add_jit_image(struct view *view, opa_index *ret)
{
	struct opa_profile *profile = view->profile;
	*ret = 0;
	if (!has_generated_code(profile))
		return NULL;
	struct opa_image image = { .kind = OPA_IMAGE_JIT };
	TRY(profile_add_string(profile, JIT_IMAGE, &image.path));
	image.identity = image.path;
	TRY(opa_add_image(profile, &image, ret));
	const char **paths = reallocarray(
		view->image_paths, (size_t)opa_count(profile, OPA_IMAGES) + 1, sizeof(*paths));
	if (!paths)
		return error_no_memory();
	paths[*ret] = JIT_IMAGE;
	view->image_paths = paths;
	return NULL;
}

/** V8 writes "JS:~f" for interpreted code, "JS:^f", "JS:+f" and "JS:*f" for its compilers'. */
static bool skip_v8_tier(struct opa_bytes *name)
{
	static const char *const kinds[] = {
		"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"
	};
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!bytes_start_with(*name, kinds[i]))
			continue;
		size_t size = strlen(kinds[i]);
		size += strspn(name->data + size, "~^+*'");
		*name = bytes_at(name->data + size, name->size - size);
		return true;
	}
	return false;
}

/** Those of V8's WebAssembly, and of .NET. */
static struct opa_bytes without_tier_suffix(struct opa_bytes name)
{
	static const char *const tiers[] = {
		"-liftoff",	      "-turbofan",
		"[MinOptJitted]",     "[Optimized]",
		"[OptimizedTier1]",   "[OptimizedTier1OSR]",
		"[PreJIT]",	      "[QuickJitted]",
		"[InstrumentedTier]", "[InstrumentedTierOptimized]",
	};
	for (size_t i = 0; i < ARRAY_SIZE(tiers); i++)
		if (bytes_end_with(name, tiers[i]))
			return bytes_at(name.data, name.size - strlen(tiers[i]));
	return name;
}

/** The size of an address that HotSpot put after a hidden class or a stub, if one comes next. */
static size_t address_size(struct opa_bytes rest)
{
	if (!bytes_start_with(rest, "/0x") && !bytes_start_with(rest, "@0x"))
		return 0;
	size_t prefix = strlen("/0x"), size = prefix;
	while (size < rest.size && isxdigit((unsigned char)rest.data[size]))
		size++;
	return size - prefix >= LEAST_ADDRESS_DIGITS ? size : 0;
}

static struct opa_error *append_without_addresses(char_vector *out, struct opa_bytes name)
{
	for (size_t at = 0, skipped; at < name.size; at += skipped ?: 1) {
		skipped = address_size(bytes_at(name.data + at, name.size - at));
		if (!skipped)
			TRY(vector_push(out, name.data[at]));
	}
	return NULL;
}

struct opa_error *name_without_tier(struct opa_profile *profile, opa_text *text)
{
	struct opa_bytes name = opa_text_get(profile, *text);
	const char *prefix = skip_v8_tier(&name) ? "JS:" : "";
	AUTO_FREE char_vector plain = { 0 };
	name = without_tier_suffix(name);
	TRY(vector_append(&plain, prefix, strlen(prefix)));
	TRY(append_without_addresses(&plain, name));
	return plain.count ? opa_text_add(profile, bytes_at(plain.items, plain.count), text) : NULL;
}

struct opa_error *view_key_generated_code(struct view *view, opa_index jit_image,
					  enum demangle_mode mode, struct view_function *function,
					  opa_text *shown)
{
	bool is_merged = is_shared_jit_image(view->profile, function->image);
	if (!is_merged && !(jit_image && image_is_generated(view->profile, function->image)))
		return NULL;
	if (!function->symbol) {
		*function =
			(struct view_function){ .image = function->image, .kind = FUNCTION_IMAGE };
		return NULL;
	}
	*function = (struct view_function){
		.image = is_merged ? function->image : jit_image,
		.symbol = function->symbol,
		.kind = FUNCTION_FRAME,
	};
	if (mode == DEMANGLE_NONE)
		return NULL;
	TRY(name_without_tier(view->profile, &function->symbol));
	return name_without_tier(view->profile, shown);
}
