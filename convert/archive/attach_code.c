/* Choosing the functions whose code an archive keeps. */
#include "convert/archive/attach.h"
#include "symbols/find/attachments.h"

struct sampled_code {
	uint64_t start;
	uint64_t size;
	opa_index image;
	double samples;
};

typedef VECTOR(struct sampled_code) sampled_code_vector;

static int compare_places(const void *left, const void *right, void *unused)
{
	const struct sampled_code *a = left, *b = right;
	return COMPARE(a->image, b->image) ?: COMPARE(a->start, b->start);
}

/** The most samples for each byte come first. */
static int compare_worth(const void *left, const void *right, void *profile)
{
	const struct sampled_code *a = left, *b = right;
	return COMPARE(b->samples * (double)a->size, a->samples * (double)b->size) ?:
	       COMPARE(a->start, b->start) ?:
	       bytes_compare(image_description_of(profile, a->image).identity, image_description_of(profile, b->image).identity);
}

/** Symbols that overlap become one range, since attached code must not. */
static void join_overlaps(sampled_code_vector *functions)
{
	vector_sort(functions, compare_places, NULL);
	size_t kept = 0;
	for (size_t i = 0; i < functions->count; i++) {
		const struct sampled_code *next = &functions->items[i];
		struct sampled_code *last = &functions->items[kept ? kept - 1 : 0];
		if (!kept || next->image != last->image ||
		    next->start - last->start >= last->size) {
			functions->items[kept++] = *next;
			continue;
		}
		last->samples += next->samples;
		if (next->size > last->size - (next->start - last->start))
			last->size = next->start - last->start + next->size;
	}
	functions->count = kept;
}

static struct opa_error *list_functions(const struct rewrite *rewrite, sampled_code_vector *ret,
					double *total)
{
	const struct opa_profile *profile = rewrite->profile;
	AUTO(opa_lookup_guard) struct opa_lookup *lookup = NULL;
	TRY(opa_lookup_create(profile, &lookup));
	for (size_t i = 0; i < rewrite->coverage.by_location.count; i++) {
		const struct opa_location *location = &opa_locations(profile)[i];
		const struct opa_symbol *symbol = &opa_symbols(profile)[opa_find_symbol(
			lookup, location->image, opa_lookup_address(location))];
		double samples = rewrite->coverage.by_location.items[i];
		*total += samples;
		if (samples > 0 && symbol->size)
			TRY(vector_push(ret, (struct sampled_code){ symbol->start, symbol->size,
								    symbol->image, samples }));
	}
	join_overlaps(ret);
	return NULL;
}

/** Keeps the functions whose code can be had, as far as they fit in @p limit bytes. */
static struct opa_error *choose(const struct rewrite *rewrite, struct contents *contents,
				uint64_t limit, sampled_code_vector *functions, double *left_out)
{
	size_t kept = 0;
	for (size_t i = 0; i < functions->count; i++) {
		struct sampled_code function = functions->items[i];
		const struct code *code;
		TRY(contents_code(contents, function.image, function.start, function.size, &code));
		function.size = code->bytes.size;
		if (function.size)
			functions->items[kept++] = function;
	}
	functions->count = kept;
	vector_sort(functions, compare_worth, rewrite->profile);
	for (kept = 0; kept < functions->count && functions->items[kept].size <= limit; kept++)
		limit -= functions->items[kept].size;
	for (; functions->count > kept; functions->count--)
		*left_out += functions->items[functions->count - 1].samples;
	vector_sort(functions, compare_places, NULL);
	return NULL;
}

static struct opa_error *attach_stretches(struct opa_profile *profile, opa_index image,
					  const struct code *code)
{
	struct cursor bytes = cursor_over(code->bytes, false);
	for (size_t i = 0; i < code->stretches.count; i++) {
		const struct range *stretch = &code->stretches.items[i];
		struct opa_attachment row = { .start = stretch->start,
					      .kind = OPA_ATTACHMENT_CODE,
					      .image = image };
		char marker[] = { '$', (char)stretch->value };
		TRY(opa_text_add(profile, bytes_at(marker, stretch->value ? sizeof(marker) : 0),
				 &row.path));
		TRY(attachment_add(profile, row, cursor_bytes(&bytes, stretch->size)));
	}
	return NULL;
}

struct opa_error *attach_code(const struct rewrite *rewrite, uint64_t limit)
{
	AUTO(contents_guard) struct contents *contents = NULL;
	AUTO_FREE sampled_code_vector functions = { 0 };
	double total = 0, left_out = 0;
	TRY(contents_create(rewrite->profile, rewrite->search, rewrite->notices, &contents));
	TRY(list_functions(rewrite, &functions, &total));
	TRY(choose(rewrite, contents, limit, &functions, &left_out));
	for (size_t i = 0; i < functions.count; i++) {
		const struct sampled_code *function = &functions.items[i];
		const struct code *code;
		TRY(contents_code(contents, function->image, function->start, function->size,
				  &code));
		TRY(attach_stretches(rewrite->profile, function->image, code));
	}
	return left_out > 0
		       ? notices_warn(
				 rewrite->notices,
				 "%s: the least sampled functions, with %.2g%% of samples, cannot be disassembled from the archive; their code is past the limit of --code",
				 rewrite->name, 100 * left_out / total)
		       : NULL;
}
