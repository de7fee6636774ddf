#include "input/filter_rows.h"

#include "input/portions.h"

/** One value of a property, as one or two rows of the profile. */
struct seen_value {
	uint32_t property;
	uint32_t first;
	uint32_t second;

	bool was_kept; ///< A measurement with it passed every test.
	bool failed;   ///< One failed the test of this property.
};

/** A value as it is stored. Several may have one hash. */
struct hashed_value {
	uint64_t hash;

	bool was_kept;
	bool failed;
};

static struct seen_value value_of(const struct opa_profile *profile,
				  const struct measurement *measurement, enum opa_property property)
{
	struct seen_value value = { .property = property };
	switch (property) {
	case OPA_PROPERTY_EVENT:
		value.first = measurement->event;
		break;
	case OPA_PROPERTY_IMAGE:
		value.first =
			opa_processes(profile)[opa_threads(profile)[measurement->thread].process]
				.application;
		value.second = measurement->image;
		break;
	case OPA_PROPERTY_THREAD:
	case OPA_PROPERTY_NAMES:
		value.first = measurement->thread;
		break;
	case OPA_PROPERTY_CPU:
		value.first = measurement->cpu_plus_1;
		break;
	case OPA_PROPERTY_LABELS:
		value.first = measurement->labels;
		value.second = opa_runs(profile)[measurement->run].labels;
		break;
	default:
		break;
	}
	return value;
}

struct opa_error *filter_values_add(struct intern *values, const struct opa_profile *profile,
				    const struct measurement *measurement, unsigned tests,
				    unsigned failed)
{
	if (!values->row_size)
		*values = INTERN_OF(struct seen_value, second);
	for (unsigned rest = tests & ~TEST_OF_TIME; rest; rest &= rest - 1) {
		enum opa_property property = (enum opa_property)__builtin_ctz(rest);
		struct seen_value key = value_of(profile, measurement, property), *value;
		TRY(intern_get(values, &key, &value));
		value->was_kept |= !failed;
		value->failed |= (failed & TEST_OF(property)) != 0;
	}
	return NULL;
}

static uint64_t hash_pair(uint64_t first, uint64_t second)
{
	uint64_t words[] = { htole64(first), htole64(second) };
	return fingerprint_number(hash_fingerprint(bytes_at(words, sizeof(words))));
}

static uint64_t hash_text(const struct opa_profile *profile, opa_text text)
{
	return fingerprint_number(hash_fingerprint(opa_text_get(profile, text)));
}

/** A merge sums the code that belongs to one process under other names, so all of it is one value.
 */
static uint64_t hash_image(const struct opa_profile *profile, opa_index index, bool by_path)
{
	const struct opa_image *image = &opa_images(profile)[index];
	if (image->kind == OPA_IMAGE_JIT || image->kind == OPA_IMAGE_ANONYMOUS)
		return OPA_IMAGE_JIT;
	if (image->kind == OPA_IMAGE_VDSO)
		return OPA_IMAGE_VDSO;
	return hash_text(profile, by_path ? image->path : image->identity);
}

uint64_t hash_locations(const struct opa_profile *profile, const bool *is_member)
{
	uint64_t sum = 0;
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOCATIONS); i++) {
		if (!is_member[i])
			continue;
		const struct opa_location *location = &opa_locations(profile)[i];
		uint64_t hash =
			hash_pair(hash_text(profile, opa_images(profile)[location->image].identity),
				  hash_pair(location->address, location->role));
		for (opa_index row = location->frame; row; row = opa_frames(profile)[row].parent) {
			const struct opa_frame *frame = &opa_frames(profile)[row];
			const struct opa_function *function =
				&opa_functions(profile)[frame->function];
			hash = hash_pair(hash_pair(hash, frame->line),
					 hash_pair(hash_text(profile, function->name),
						   hash_text(profile, function->linkage_name)));
		}
		sum += hash;
	}
	return sum;
}

static struct opa_error *add_labels(const struct opa_profile *profile, opa_index set,
				    struct intern *hashes)
{
	for (; set; set = opa_labels(profile)[set].parent) {
		const struct opa_label *label = &opa_labels(profile)[set];
		struct hashed_value value = {
			.hash = hash_pair(hash_text(profile, label->key),
					  hash_pair(hash_text(profile, label->text),
						    (uint64_t)label->number)),
		};
		TRY(intern_add(hashes, &value, &(uint32_t){ 0 }));
	}
	return NULL;
}

/** A merge moves a run's labels onto its samples, so this is a hash of the two sets together. */
static struct opa_error *hash_labels(const struct opa_profile *profile,
				     const struct seen_value *value, uint64_t *ret)
{
	AUTO(intern_deinit) struct intern hashes = INTERN_OF(struct hashed_value, hash);
	TRY(add_labels(profile, value->first, &hashes));
	TRY(add_labels(profile, value->second, &hashes));
	*ret = 0;
	for (uint32_t i = 1; i <= hashes.count; i++)
		*ret += ((struct hashed_value *)intern_row(&hashes, i))->hash;
	return NULL;
}

/**
 * Gives two hashes, which differ only for images. A merge may change an image's path, and an import
 * on another machine its identity, but neither changes both.
 */
static struct opa_error *hash_value(const struct opa_profile *profile,
				    const struct seen_value *value, uint64_t ret[2])
{
	const struct opa_event *event;
	const struct opa_thread *thread;
	ret[0] = value->first;
	switch (value->property) {
	case OPA_PROPERTY_EVENT:
		event = &opa_events(profile)[value->first];
		ret[0] = hash_pair(hash_pair(hash_text(profile, event->name), event->position),
				   hash_pair(event->mask, event->period));
		break;
	case OPA_PROPERTY_IMAGE:
		for (int by_path = 0; by_path < 2; by_path++)
			ret[by_path] = hash_pair(hash_image(profile, value->first, by_path),
						 hash_image(profile, value->second, by_path));
		return NULL;
	case OPA_PROPERTY_THREAD:
		thread = &opa_threads(profile)[value->first];
		ret[0] = hash_pair(opa_processes(profile)[thread->process].id, thread->id);
		break;
	case OPA_PROPERTY_NAMES:
		thread = &opa_threads(profile)[value->first];
		ret[0] = hash_pair(hash_text(profile, opa_processes(profile)[thread->process].name),
				   hash_text(profile, thread->name));
		break;
	case OPA_PROPERTY_LABELS:
		TRY(hash_labels(profile, value, &ret[0]));
		break;
	}
	ret[1] = ret[0];
	return NULL;
}

/** Tells apart the values that hash_value() joins. */
static uint64_t hash_exactly(const struct opa_profile *profile, const struct seen_value *value)
{
	if (value->property == OPA_PROPERTY_IMAGE)
		return hash_text(profile, opa_images(profile)[value->second].identity);
	if (value->property == OPA_PROPERTY_THREAD || value->property == OPA_PROPERTY_NAMES) {
		const struct opa_thread *thread = &opa_threads(profile)[value->first];
		return hash_pair(thread->start_time, hash_text(profile, thread->name));
	}
	return value->first;
}

static bool is_exported(const struct opa_profile *profile)
{
	for (opa_index i = 1; i <= opa_count(profile, OPA_ORIGINS); i++)
		if (opa_origins(profile)[i].kind == OPA_ORIGIN_EXPORT)
			return true;
	return false;
}

static bool is_damaged(const struct opa_profile *profile)
{
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++)
		if (opa_parts(profile)[i].damaged)
			return true;
	return false;
}

/** Whether values here may stand for other samples than they do in other copies of the runs. */
static bool has_unreliable_values(const struct opa_profile *profile, const struct intern *values,
				  enum opa_property property)
{
	if (is_exported(profile))
		return true;
	// Damage makes the value of some samples unknown, and a merge that of all.
	bool is_summed_away = property == OPA_PROPERTY_THREAD || property == OPA_PROPERTY_CPU;
	bool may_be_unknown = is_summed_away || is_damaged(profile);
	for (uint32_t i = 1; may_be_unknown && i <= values->count; i++) {
		const struct seen_value *value = intern_row(values, i);
		bool is_unknown = !value->first ||
				  (property == OPA_PROPERTY_IMAGE && !value->second) ||
				  (property == OPA_PROPERTY_THREAD &&
				   !opa_threads(profile)[value->first].has_id);
		if (value->property == property && value->was_kept && is_unknown)
			return true;
	}
	return false;
}

static int compare_hashes(const void *left, const void *right, void *unused)
{
	return memcmp(left, right, sizeof(uint64_t));
}

/** @p list holds big-endian hashes. */
static struct opa_error *add_list(struct opa_profile *profile, u64_vector *list, opa_text *ret)
{
	vector_sort(list, compare_hashes, NULL);
	return opa_text_add(profile, bytes_at(list->items, list->count * sizeof(uint64_t)), ret);
}

/** Hashes the values of one property, and gives a digest of just those that were kept. */
static struct opa_error *hash_values(const struct opa_profile *profile, const struct intern *values,
				     enum opa_property property, struct intern *hashed,
				     uint64_t *digest)
{
	*digest = property;
	for (uint32_t i = 1; i <= values->count; i++) {
		const struct seen_value *value = intern_row(values, i);
		uint64_t hashes[2];
		if (value->property != property)
			continue;
		TRY(hash_value(profile, value, hashes));
		for (size_t n = 0; n < ARRAY_SIZE(hashes); n++) {
			struct hashed_value *stored;
			TRY(intern_get(hashed, &(struct hashed_value){ .hash = hashes[n] },
				       &stored));
			stored->was_kept |= value->was_kept;
			stored->failed |= value->failed;
		}
		if (value->was_kept)
			*digest += hash_pair(hashes[0], hash_exactly(profile, value));
	}
	return NULL;
}

static struct opa_error *describe_property(const struct intern *values, enum opa_property property,
					   struct opa_profile *profile, struct opa_filter *ret)
{
	AUTO(intern_deinit) struct intern hashed = INTERN_OF(struct hashed_value, hash);
	AUTO_FREE u64_vector whole = { 0 };
	AUTO_FREE u64_vector partial = { 0 };
	uint64_t digest;
	TRY(hash_values(profile, values, property, &hashed, &digest));
	for (uint32_t i = 1; i <= hashed.count; i++) {
		const struct hashed_value *value = intern_row(&hashed, i);
		if (value->was_kept)
			TRY(vector_push(value->failed ? &partial : &whole, htobe64(value->hash)));
	}

	*ret = (struct opa_filter){ .property = property };
	if (has_unreliable_values(profile, values, property) ||
	    hashed.count >= OPA_MAX_TEXT_SIZE / sizeof(uint64_t)) {
		ret->property = OPA_PROPERTY_UNKNOWN;
		whole.count = partial.count = 0;
	}
	// Equal rows must mean equal selections, and lists of whole values alone are enough for
	// that.
	if (partial.count || ret->property == OPA_PROPERTY_UNKNOWN)
		TRY(vector_push(&partial, htobe64(digest)));
	TRY(add_list(profile, &whole, &ret->whole));
	return add_list(profile, &partial, &ret->partial);
}

/** Listing the stacks would triple an archive's size, so this names the locations that decided. */
static struct opa_error *describe_stack_test(const struct selection_record *record,
					     enum opa_property property,
					     struct opa_profile *profile, struct opa_filter *ret)
{
	uint64_t locations = property == OPA_PROPERTY_IN_STACK ? record->wanted_locations
							       : record->unwanted_locations;
	// Damage takes callers, so another copy of a sample may fall on the other side.
	bool is_reliable = !is_exported(profile) && !is_damaged(profile);
	uint64_t hash = htobe64(is_reliable ? locations : hash_pair(locations, property));
	*ret = (struct opa_filter){ .property = is_reliable ? property : OPA_PROPERTY_UNKNOWN };
	return opa_text_add(profile, bytes_at(&hash, sizeof(hash)), &ret->partial);
}

struct opa_error *filter_values_describe(const struct selection_record *record,
					 struct opa_profile *profile, filter_vector *ret)
{
	for (unsigned rest = record->tests & ~TEST_OF_TIME; rest; rest &= rest - 1) {
		enum opa_property property = (enum opa_property)__builtin_ctz(rest);
		struct opa_filter filter;
		TRY(property_is_of_stacks(property)
			    ? describe_stack_test(record, property, profile, &filter)
			    : describe_property(&record->values, property, profile, &filter));
		TRY(vector_push(ret, filter));
	}
	return NULL;
}
