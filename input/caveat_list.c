#include "input/caveat_list.h"

#include "common/path.h"
#include "common/text.h"
#include "input/portions.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
	/** Below this, a share of 10% has a standard error of more than 3 points. */
	FEW_SAMPLES = 100,
};

void caveat_list_deinit(struct caveat_list *list)
{
	free(list->items);
	arena_deinit(&list->texts);
}

struct opa_error *caveat_list_add(struct caveat_list *list, struct listed_caveat caveat,
				  const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;
	va_start(arguments, format);
	struct opa_error *error = path_format(&text, format, arguments);
	va_end(arguments);
	TRY(error);
	TRY(text_escape(&list->texts, bytes_of(text), "", &caveat.text));
	TRY(text_escape(&list->texts, bytes_of(caveat.kind), "", &caveat.kind));
	return vector_push(list, caveat);
}

static struct listed_caveat news(const char *kind, double share)
{
	return (struct listed_caveat){ .kind = kind, .share = share, .is_news = true };
}

static struct opa_error *list_damage(const struct caveat_request *request, struct caveat_list *list)
{
	const struct opa_profile *profile = request->profile;
	bool is_damaged = request->was_read_damaged;
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++)
		is_damaged |= opa_parts(profile)[i].damaged != 0;
	struct listed_caveat caveat = { "damage", .share = SHARE_UNKNOWN,
					.is_news = !request->was_read_damaged };
	return is_damaged
		       ? caveat_list_add(
				 list, caveat,
				 "some of it was recovered from damaged or unfinished files, so samples"
				 " may be missing; use a whole copy if there is one")
		       : NULL;
}

static struct opa_error *list_losses(const struct caveat_request *request, struct caveat_list *list)
{
	static const struct {
		const char *kind, *what, *cure;
	} losses[] = {
		[OPA_LOSS_RECORDS] = { "lost-records", "records were lost from full buffers",
				       "; sample less often with -F" },
		[OPA_LOSS_SAMPLES] = { "lost-samples", "samples were lost",
				       "; sample less often with -F" },
		[OPA_LOSS_THROTTLED] = { "throttled", "times, sampling was throttled",
					 "; sample less often with -F" },
		[OPA_LOSS_NOT_UNWOUND] = { "not-unwound",
					   "samples have user stacks that were not unwound",
					   "; record with '--call-graph fp' for their callers" },
	};
	const struct opa_profile *profile = request->profile;
	double total = request->coverage->total;
	for (enum opa_loss_kind kind = 1; kind < ARRAY_SIZE(losses); kind++) {
		int64_t count;
		TRY(profile_count_losses(profile, kind, &count));
		if (!count)
			continue;
		// A selection keeps all of its run's losses, since nothing tells where they fell.
		bool is_selection = opa_count(profile, OPA_PORTIONS);
		double share = SHARE_UNKNOWN;
		char size[32] = "";
		if (!is_selection && kind != OPA_LOSS_THROTTLED && total > 0 && count > 0) {
			share = (double)count / (kind == OPA_LOSS_NOT_UNWOUND
							 ? MAX(total, (double)count)
							 : total + (double)count);
			snprintf(size, sizeof(size), " (%.1f%%)", 100 * share);
		}
		TRY(caveat_list_add(list, news(losses[kind].kind, share), "%" PRId64 " %s%s%s",
				    count, losses[kind].what,
				    is_selection ? " in the whole recording" : size,
				    losses[kind].cure));
	}
	return NULL;
}

static struct opa_error *list_copied_code(const struct opa_profile *profile,
					  struct caveat_list *list)
{
	for (opa_index i = 1; i <= opa_count(profile, OPA_MAPPINGS); i++) {
		const struct opa_mapping *mapping = &opa_mappings(profile)[i];
		if (mapping->copied)
			return caveat_list_add(
				list, news("copied-code", SHARE_UNKNOWN),
				"code ran from an anonymous copy of %s, and has that file's names",
				bytes_base_name(
					opa_text_get(profile,
						     opa_images(profile)[mapping->image].path))
					.data);
	}
	return NULL;
}

static struct opa_error *list_cut_stacks(const struct caveat_request *request,
					 struct caveat_list *list)
{
	static const struct {
		const char *kind, *cause;
	} cuts[CUT_COUNT] = {
		[OPA_CUT_DEPTH] = { "stack-depth",
				    "by the sampler's limit on depth; raise kernel.perf_event_max_stack" },
		[OPA_CUT_UNMAPPED] = { "no-frame-pointers",
				       "by code without frame pointers; record with --call-graph=dwarf" },
		[OPA_CUT_UNWIND] = { "unwinding-failed",
				     "where code could not be unwound; build it with unwind tables or frame pointers, and keep its file" },
		[OPA_CUT_LOST] = { "lost-callers",
				   "by damage to the archive; use a whole copy if there is one" },
		[OPA_CUT_STACK_SIZE] = { "stack-size",
					 "where the copy of the stack ended; record with --call-graph=dwarf,32768 or more" },
		[OPA_CUT_GO_GROWTH] = { "go-stack-growth",
					"where Go's runtime grows a goroutine's stack; only Go's own profiler sees those callers" },
		[CUT_OF_LATER_RELEASE] = { "cut-stacks",
					   "for a reason that only a later release knows" },
	};
	const struct coverage *coverage = request->coverage;
	double all = 0, most = 0;
	for (size_t cut = 1; cut < CUT_COUNT; cut++) {
		all += coverage->by_cut[cut];
		most = MAX(most, coverage->by_cut[cut]);
	}
	// Several small causes may add up to a share that matters. The largest then speaks for
	// them.
	bool is_spread = !is_notable(most, coverage->total) && is_notable(all, coverage->total);
	for (size_t cut = 1; cut < CUT_COUNT; cut++) {
		bool stands_for_all = is_spread && coverage->by_cut[cut] == most;
		double share = (stands_for_all ? all : coverage->by_cut[cut]) / coverage->total;
		if (is_notable(share, 1))
			TRY(caveat_list_add(list, news(cuts[cut].kind, share),
					    "%.1f%% of stacks are cut short%s %s", 100 * share,
					    stands_for_all ? ", mostly" : "", cuts[cut].cause));
		is_spread &= !stands_for_all;
	}
	if (coverage->has_callers || all > 0 || opa_count(request->profile, OPA_ARCS))
		return NULL;
	return caveat_list_add(list, news("no-callers", 1),
			       "there are no callers; record with -g for them");
}

struct opa_error *caveat_list_make(const struct caveat_request *request, struct caveat_list *ret)
{
	const struct coverage *coverage = request->coverage;
	TRY(list_damage(request, ret));
	TRY(list_losses(request, ret));
	TRY(list_stored_caveats(request, ret));
	TRY(list_copied_code(request->profile, ret));
	if (coverage->total <= 0)
		return NULL;

	size_t first = ret->count;
	TRY(list_missing_names(request, ret));
	if (request->shows_callers)
		TRY(list_cut_stacks(request, ret));
	if (request->shows_shares && coverage->has_counts && coverage->total < FEW_SAMPLES)
		TRY(caveat_list_add(
			ret, news("few-samples", SHARE_UNKNOWN),
			"with only %.0f samples, shares are rough; record for longer, or with a higher -F",
			coverage->total));
	// Damage causes all of these, and has just had its warning.
	for (size_t i = first; request->was_read_damaged && i < ret->count; i++)
		ret->items[i].is_news = false;
	return NULL;
}

struct opa_error *caveat_list_warn(const struct caveat_list *list, const char *name,
				   struct notices *notices)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].is_news)
			TRY(notices_warn(notices, "%s: %s", name, list->items[i].text));
	return NULL;
}

void caveat_list_write_json(const struct caveat_list *list, struct json *json)
{
	json_open(json, '[');
	for (size_t i = 0; i < list->count; i++) {
		const struct listed_caveat *caveat = &list->items[i];
		json_open(json, '{');
		json_string(json_key(json, "kind"), caveat->kind);
		json_string(json_key(json, "text"), caveat->text);
		json_decimal(json_key(json, "share"), caveat->share < 0 ? NAN : caveat->share);
		json_close(json, '}');
	}
	json_close(json, ']');
}
