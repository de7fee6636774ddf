#include "convert/view/trace.h"

#include "common/text.h"

#include <inttypes.h>

static struct opa_error *trace_images(const struct view *view, FILE *out)
{
	const struct opa_profile *profile = view->profile;
	AUTO_FREE uint32_t *symbols = NULL;
	TRY(ALLOCATE(symbols, (size_t)opa_count(profile, OPA_IMAGES) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SYMBOLS); i++)
		symbols[opa_symbols(profile)[i].image]++;
	for (opa_index i = 1; i <= opa_count(profile, OPA_IMAGES); i++)
		fprintf(out, "image %s: %u sampled symbols\n", view->image_paths[i], symbols[i]);
	return NULL;
}

struct opa_error *view_trace(const struct view *view, const struct selection *selection,
			     unsigned topics, FILE *out)
{
	for (size_t i = 0; topics & TRACE_INPUTS && i < selection->paths.count; i++) {
		fputs("input ", out);
		text_print(out, bytes_of(selection->paths.items[i]));
		fputc('\n', out);
	}
	for (size_t i = 0; topics & TRACE_TOTALS && i < view->measures.count; i++) {
		const struct measure *measure = &view->measures.items[i];
		fprintf(out, "event %s: %" PRId64 " samples, weighing %" PRId64 "\n", measure->name,
			measure->total.count, measure->total.weight);
	}
	return topics & TRACE_IMAGES ? trace_images(view, out) : NULL;
}
