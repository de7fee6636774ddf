#include "convert/compiler/discriminators.h"

struct group {
	opa_index image;
	uint32_t depth;
};

struct opa_error *discriminators_index(const struct opa_profile *profile,
				       struct discriminators *ret)
{
	ret->groups = INTERN_OF(struct group, depth);
	for (opa_index i = 1; i <= opa_count(profile, OPA_DISCRIMINATORS); i++) {
		const struct opa_discriminator *row = &opa_discriminators(profile)[i];
		struct group group = { row->image, row->depth };
		struct range range = { row->start, row->size, .value = row->value };
		TRY(intern_add(&ret->groups, &group, &range.group));
		TRY(vector_push(&ret->ranges, range));
	}
	return ranges_flatten(&ret->ranges);
}

void discriminators_deinit(struct discriminators *discriminators)
{
	intern_deinit(&discriminators->groups);
	free(discriminators->ranges.items);
}

/**
 * Takes one number from the low end. A set bit stands for 0. Otherwise five bits follow, and then
 * one that says whether seven more do.
 */
static uint32_t take_component(uint32_t *packed)
{
	uint32_t bits = *packed;
	if (bits & 1) {
		*packed >>= 1;
		return 0;
	}
	uint32_t low = bits >> 1 & 0x1f, high = bits >> 7 & 0x7f;
	bool is_long = bits >> 6 & 1;
	*packed >>= is_long ? 14 : 7;
	return is_long ? high << 5 | low : low;
}

struct discriminator discriminators_find(const struct discriminators *discriminators,
					 opa_index image, uint64_t address, uint32_t depth)
{
	struct group key = { image, depth };
	uint32_t group =
		discriminators->ranges.count ? intern_find(&discriminators->groups, &key) : 0;
	const struct range *range = ranges_find(&discriminators->ranges, group, address);
	uint32_t packed = range ? range->value : 0;
	uint32_t base = take_component(&packed);
	return (struct discriminator){ base, take_component(&packed) ?: 1 };
}
