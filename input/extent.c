#include "input/extent.h"

#include "common/cursor.h"
#include "common/vector.h"

/** How many hashes two sorted lists have in common. */
static size_t count_shared(const struct opa_profile *profile, opa_text first, opa_text second)
{
	struct cursor a = cursor_over(opa_text_get(profile, first), true);
	struct cursor b = cursor_over(opa_text_get(profile, second), true);
	size_t shared = 0;
	for (uint64_t x = cursor_u64(&a), y = cursor_u64(&b); !a.overrun && !b.overrun;) {
		int order = COMPARE(x, y);
		shared += !order;
		if (order <= 0)
			x = cursor_u64(&a);
		if (order >= 0)
			y = cursor_u64(&b);
	}
	return shared;
}

static bool are_comparable(const struct opa_filter *a, const struct opa_filter *b)
{
	return a->property >= OPA_PROPERTY_EVENT && a->property <= OPA_PROPERTY_NAMES &&
	       a->property == b->property;
}

static bool share_no_value(const struct opa_profile *profile, const struct opa_filter *a,
			   const struct opa_filter *b)
{
	if (property_is_of_stacks(a->property) && property_is_of_stacks(b->property))
		return a->property != b->property && a->partial == b->partial;
	return are_comparable(a, b) && !count_shared(profile, a->whole, b->whole) &&
	       !count_shared(profile, a->whole, b->partial) &&
	       !count_shared(profile, a->partial, b->whole) &&
	       !count_shared(profile, a->partial, b->partial);
}

/** Whether whatever passes @p inner passes @p outer too. */
static bool passes_all_of(const struct opa_profile *profile, const struct opa_filter *outer,
			  const struct opa_filter *inner)
{
	if (outer->property == inner->property && outer->whole == inner->whole &&
	    outer->partial == inner->partial)
		return true;
	size_t size = opa_text_get(profile, inner->whole).size +
		      opa_text_get(profile, inner->partial).size;
	size_t shared = count_shared(profile, outer->whole, inner->whole) +
			count_shared(profile, outer->whole, inner->partial);
	return are_comparable(outer, inner) && shared * sizeof(uint64_t) == size;
}

/** Whether @p relation holds between @p filter and any filter of a chain. */
static bool any_in_chain(const struct opa_profile *profile, const struct opa_filter *filter,
			 opa_index chain,
			 bool (*relation)(const struct opa_profile *, const struct opa_filter *,
					  const struct opa_filter *))
{
	for (; chain; chain = opa_filters(profile)[chain].parent)
		if (relation(profile, filter, &opa_filters(profile)[chain]))
			return true;
	return false;
}

bool extents_may_overlap(const struct opa_profile *profile, const struct extent *a,
			 const struct extent *b)
{
	// Under another id, the same recording may have another start and other names.
	if (a->portion.run != b->portion.run)
		return true;
	if (a->portion.end <= b->portion.start || b->portion.end <= a->portion.start)
		return false;
	const struct opa_filter *filters = opa_filters(profile);
	for (opa_index i = a->portion.filter; i; i = filters[i].parent)
		if (any_in_chain(profile, &filters[i], b->portion.filter, share_no_value))
			return false;
	return true;
}

/** Whether @p outer has all that @p inner has, at the times that it has any. */
static bool covers_at_its_times(const struct opa_profile *profile, const struct extent *outer,
				const struct extent *inner)
{
	const struct opa_portion *big = &outer->portion, *small = &inner->portion;
	// An imperfect copy is only sure to hold what was taken from that very copy.
	bool is_same_copy =
		outer->copy && outer->copy == inner->copy && (small->damaged || !big->damaged);
	if ((!extent_is_exact(outer) && !is_same_copy) ||
	    (big->run != small->run && !extent_is_whole(outer)))
		return false;
	// The outer one may have been read before the recording had ended.
	if (big->end >= small->end && small->size &&
	    big->offset + big->size < small->offset + small->size)
		return false;
	const struct opa_filter *filters = opa_filters(profile);
	for (opa_index i = big->filter; i; i = filters[i].parent)
		if (!any_in_chain(profile, &filters[i], small->filter, passes_all_of))
			return false;
	return true;
}

bool extents_cover(const struct opa_profile *profile, const struct extent *outer, size_t count,
		   const struct extent *inner)
{
	for (uint64_t done = inner->portion.start, next; done < inner->portion.end; done = next) {
		next = done;
		for (size_t i = 0; i < count; i++)
			if (outer[i].portion.start <= done && outer[i].portion.end > next &&
			    covers_at_its_times(profile, &outer[i], inner))
				next = outer[i].portion.end;
		if (next == done)
			return false;
	}
	return true;
}
