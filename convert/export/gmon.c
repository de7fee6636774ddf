#include "convert/export/gmon.h"

#include "format/wall_clock.h"
#include "spec/gmon.h"

#include <inttypes.h>
#include <sys/param.h>

#define MAX_FILE_SIZE (UINT64_C(1) << 30)

enum {
	/** Where every instruction starts at a multiple of this, bins can be as wide. */
	WIDE_BIN = 4,
	MAX_ARC_SIZE = 21,
};

/** A bin, which has no callee, or an arc. */
struct gmon_record {
	uint64_t address;
	uint64_t callee;
	int64_t count;
};

typedef VECTOR(struct gmon_record) record_vector;

struct gmon_writing {
	const struct export_job *job;
	opa_index image;
	unsigned address_size;
	bool big_endian;
	int64_t tick; ///< The nanoseconds that a count stands for; 0 if it is a sample.
	record_vector bins;
	record_vector arcs;
};

static void gmon_writing_deinit(struct gmon_writing *writing)
{
	free(writing->bins.items);
	free(writing->arcs.items);
}

static struct opa_error *choose_abi(struct gmon_writing *writing)
{
	const struct view *view = writing->job->view;
	const struct opa_image *image = &opa_images(view->profile)[writing->image];
	bool has_addresses = image->space == OPA_SPACE_LINK_ADDRESS;
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_LOADS); i++)
		has_addresses |= opa_loads(view->profile)[i].image == writing->image;
	if (!has_addresses || !image->word_bits)
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "%s does not say at which addresses %s was linked, and gprof needs"
				 " them; show the way to it with --root or --image-path, or get"
				 " gprof's listing from 'opconvert -f gprof'",
				 view->name, view->image_paths[writing->image]);
	writing->address_size = image->word_bits == 64 ? sizeof(uint64_t) : sizeof(uint32_t);
	writing->big_endian = image->byte_order == OPA_BIG_ENDIAN;
	return NULL;
}

static bool is_inside(const struct gmon_writing *writing, opa_index location)
{
	return opa_locations(writing->job->view->profile)[location].image == writing->image;
}

/** gprof gives a unit to the function that starts in it, so the byte before that moves back. */
static uint64_t binned_address(const struct view *view, opa_index index)
{
	const struct opa_location *location = &opa_locations(view->profile)[index];
	uint64_t own = opa_lookup_address(location), address = view->places[index].address;
	const struct opa_symbol *symbol =
		&opa_symbols(view->profile)[opa_find_symbol(view->lookup, location->image, own)];
	bool ends_function = symbol->size > 1 && own + 1 == symbol->start + symbol->size;
	return address - (ends_function && address % GMON_UNIT == 0);
}

static struct opa_error *collect_bins(struct gmon_writing *writing, const int64_t *by_stack)
{
	const struct view *view = writing->job->view;
	const struct opa_stack *stacks = opa_stacks(view->profile);
	opa_index count = opa_count(view->profile, OPA_STACKS);
	AUTO_FREE int64_t *by_function = NULL;
	TRY(ALLOCATE(by_function, (size_t)view->functions.count + 1));
	int64_t total = 0;
	for (opa_index i = 1; i <= count; i++) {
		by_function[view_function_at(view, stacks[i].location)] += by_stack[i];
		total += is_inside(writing, stacks[i].location) ? by_stack[i] : 0;
	}
	for (opa_index i = 1; i <= count; i++) {
		opa_index leaf = stacks[i].location;
		double share = percent_of((double)by_function[view_function_at(view, leaf)],
					  (double)total);
		if (by_stack[i] && is_inside(writing, leaf) && share >= writing->job->threshold)
			TRY(vector_push(&writing->bins,
					(struct gmon_record){ binned_address(view, leaf), 0,
							      by_stack[i] }));
	}
	return NULL;
}

/** An arc that leaves the image has no place in its gmon.out. */
static struct opa_error *collect_arc(struct gmon_writing *writing, opa_index caller,
				     opa_index callee, int64_t count)
{
	const struct view_place *places = writing->job->view->places;
	if (!count || !is_inside(writing, caller) || !is_inside(writing, callee))
		return NULL;
	return vector_push(&writing->arcs, (struct gmon_record){ places[caller].address,
								 places[callee].address, count });
}

static struct opa_error *collect(struct gmon_writing *writing)
{
	const struct export_job *job = writing->job;
	const struct opa_profile *profile = job->view->profile;
	const struct opa_stack *stacks = opa_stacks(profile);
	AUTO_FREE int64_t *by_stack = NULL;
	TRY(ALLOCATE(by_stack, (size_t)opa_count(profile, OPA_STACKS) + 1));
	for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(profile)[i];
		if (export_measure_of(job, sample) == 1)
			by_stack[sample->stack] += view_cost(job->view, sample).count;
	}
	TRY(collect_bins(writing, by_stack));

	for (opa_index i = opa_count(profile, OPA_STACKS); i > 0; i--) {
		opa_index parent = stacks[i].parent;
		by_stack[parent] += by_stack[i];
		TRY(collect_arc(writing, stacks[parent].location, stacks[i].location, by_stack[i]));
	}
	for (opa_index i = 1; i <= opa_count(profile, OPA_ARCS); i++) {
		const struct opa_arc *arc = &opa_arcs(profile)[i];
		if (export_arc_is_of(job, arc, 1))
			TRY(collect_arc(writing, arc->caller, arc->callee,
					view_arc_cost(job->view, arc).count));
	}
	return NULL;
}

static int compare_records(const void *left, const void *right, void *unused)
{
	const struct gmon_record *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(a->callee, b->callee);
}

/** Rounds addresses down to a multiple of @p step, sorts, and adds up what is then equal. */
static struct opa_error *combine(const struct export_job *job, record_vector *records,
				 unsigned step, int64_t *most)
{
	vector_sort(records, compare_records, NULL);
	size_t kept = 0;
	for (size_t i = 0; i < records->count; i++) {
		struct gmon_record record = records->items[i];
		record.address -= record.address % step;
		if (record.count < 0)
			return export_refuse_negative(job, "a gmon.out");
		if (kept && compare_records(&records->items[kept - 1], &record, NULL) == 0)
			TRY(checked_add(&records->items[kept - 1].count, record.count));
		else
			records->items[kept++] = record;
		*most = MAX(*most, records->items[kept - 1].count);
	}
	records->count = kept;
	return NULL;
}

static void put(const struct gmon_writing *writing, uint64_t value, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		fputc((int)(value >> 8 * (writing->big_endian ? size - 1 - i : i) & 0xff),
		      writing->job->out);
}

static struct opa_error *too_large(const struct gmon_writing *writing)
{
	const struct view *view = writing->job->view;
	return error_new(OPA_ERROR_LIMIT,
			 "%s: a gmon.out for %s would be past the limit of 1 GiB; get gprof's"
			 " listing from 'opconvert -f gprof'",
			 view->name, view->image_paths[writing->image]);
}

/** Writes up to 65,535 of each bin, after the @p written that earlier records hold. */
static void put_histogram(const struct gmon_writing *writing, uint64_t low, uint64_t bin_count,
			  unsigned step, int64_t written)
{
	static const char samples[GMON_DIMENSION_SIZE] = "samples";
	static const char seconds[GMON_DIMENSION_SIZE] = "seconds";
	put(writing, GMON_HISTOGRAM, 1);
	put(writing, low, writing->address_size);
	put(writing, low + bin_count * step, writing->address_size);
	put(writing, bin_count, sizeof(uint32_t));
	int64_t rate = writing->tick ? NANOSECONDS_PER_SECOND / writing->tick : 1;
	put(writing, (uint64_t)rate, sizeof(uint32_t));
	fwrite(writing->tick ? seconds : samples, 1, GMON_DIMENSION_SIZE, writing->job->out);
	put(writing, writing->tick ? 's' : '1', 1);
	for (size_t bin = 0, next = 0; bin < bin_count && !ferror(writing->job->out); bin++) {
		int64_t count = 0;
		if (next < writing->bins.count &&
		    writing->bins.items[next].address == low + bin * step)
			count = writing->bins.items[next++].count - written;
		put(writing, (uint64_t)MAX(0, MIN(count, UINT16_MAX)), sizeof(uint16_t));
	}
}

/** Turns nanoseconds into the shortest ticks of which a bin can hold the @p most. */
static void count_in_ticks(struct gmon_writing *writing, int64_t *most)
{
	writing->tick = 1;
	while (*most / writing->tick >= UINT16_MAX && writing->tick < NANOSECONDS_PER_SECOND)
		writing->tick *= 10;
	*most = *most / writing->tick + 1;

	// What one bin leaves over goes to the next, so that each function is within a tick.
	int64_t rest = 0;
	for (size_t i = 0; i < writing->bins.count; i++) {
		int64_t *count = &writing->bins.items[i].count;
		rest += *count % writing->tick;
		*count = *count / writing->tick + rest / writing->tick;
		rest %= writing->tick;
	}
}

/** gprof adds up records with the same addresses, so no count needs to saturate. */
static struct opa_error *put_histograms(struct gmon_writing *writing)
{
	record_vector *bins = &writing->bins;
	uint32_t machine = opa_images(writing->job->view->profile)[writing->image].machine;
	unsigned step = machine == EM_AARCH64 || machine == EM_PPC || machine == EM_PPC64
				? WIDE_BIN
				: GMON_UNIT;
	int64_t most = 1;
	TRY(combine(writing->job, bins, step, &most));
	if (is_wall_clock(writing->job->view->profile, &export_measure(writing->job, 1)->event))
		count_in_ticks(writing, &most);
	uint64_t low = bins->count ? bins->items[0].address : 0;
	uint64_t bin_count =
		bins->count ? (bins->items[bins->count - 1].address - low) / step + 1 : 1;
	uint64_t histograms = (uint64_t)(most - 1) / UINT16_MAX + 1;
	if (bin_count + GMON_DIMENSION_SIZE > MAX_FILE_SIZE / sizeof(uint16_t) / histograms)
		return too_large(writing);
	for (int64_t written = 0; written < most && !ferror(writing->job->out);
	     written += UINT16_MAX)
		put_histogram(writing, low, bin_count, step, written);
	return NULL;
}

static struct opa_error *put_arcs(struct gmon_writing *writing)
{
	int64_t most = 0;
	TRY(combine(writing->job, &writing->arcs, 1, &most));
	int64_t unit = writing->tick ?: 1;
	if (most && (uint64_t)(most / unit) / UINT32_MAX >
			    MAX_FILE_SIZE / MAX_ARC_SIZE / writing->arcs.count)
		return too_large(writing);
	for (size_t i = 0; i < writing->arcs.count; i++) {
		const struct gmon_record *arc = &writing->arcs.items[i];
		for (int64_t left = arc->count / unit ?: 1; left > 0 && !ferror(writing->job->out);
		     left -= UINT32_MAX) {
			put(writing, GMON_ARC, 1);
			put(writing, arc->address, writing->address_size);
			put(writing, arc->callee, writing->address_size);
			put(writing, (uint64_t)MIN(left, UINT32_MAX), sizeof(uint32_t));
		}
	}
	return NULL;
}

struct opa_error *gmon_write(const struct export_job *job, opa_index image)
{
	static const char spare[GMON_SPARE_SIZE];
	AUTO(gmon_writing_deinit) struct gmon_writing writing = { .job = job, .image = image };
	TRY(choose_abi(&writing));
	TRY(view_weigh_counts(job->view, job->first_measure));
	TRY(collect(&writing));
	fputs(GMON_MAGIC_TEXT, job->out);
	put(&writing, GMON_FORMAT_VERSION, sizeof(uint32_t));
	fwrite(spare, 1, sizeof(spare), job->out);
	TRY(put_histograms(&writing));
	return put_arcs(&writing);
}
