#include "format/summary.h"

#include "common/hash.h"
#include "format/model.h"
#include "format/protobuf.h"

#include <sys/param.h>
#include <unistd.h>

enum {
	MOST_HOST_BYTES = 512,
	/** An end that is larger is not looked for. */
	MOST_END_SIZE = 2048,
};

void summary_builder_deinit(struct summary_builder *builder)
{
	intern_deinit(&builder->parts);
}

static void add_moment(struct summary_builder *builder, const struct opa_run *run, uint64_t elapsed)
{
	int64_t date = run_date(run, elapsed);
	builder->has_undated |= run->start_time <= 0;
	builder->first_date = MIN(builder->first_date ?: INT64_MAX, date);
	builder->last_date = MAX(builder->last_date, date);
}

/** Time without samples counts too, since its losses and its length belong to an answer. */
static void add_stretch(struct summary_builder *builder, const struct opa_profile *profile,
			struct opa_part_start part, uint64_t offset, uint64_t size)
{
	opa_index row = profile_find(profile, OPA_PART_STARTS, &part);
	if (!row && part.number)
		return;
	uint64_t start = opa_part_starts(profile)[row].offset, end;
	builder->has_undated |= __builtin_add_overflow(start, offset, &start);
	builder->has_undated |= __builtin_add_overflow(start, size, &end);
	add_moment(builder, &opa_runs(profile)[part.run], start);
	add_moment(builder, &opa_runs(profile)[part.run], end);
}

struct opa_error *summary_builder_add(struct summary_builder *builder,
				      const struct opa_profile *profile)
{
	builder->has_undated |= opa_count(profile, OPA_ARCS) || opa_count(profile, OPA_BINS);
	const struct opa_run *runs = opa_runs(profile);
	const struct opa_sample *samples = opa_samples(profile);
	for (opa_index i = opa_count(profile, OPA_SAMPLES); i > 0 && !builder->has_undated; i--) {
		const struct opa_run *run = &runs[samples[i].run];
		builder->has_undated |= !sample_has_time(run, &samples[i]);
		add_moment(builder, run, run_elapsed(run, samples[i].time));
	}
	if (!builder->parts.row_size)
		builder->parts = INTERN_OF(struct opa_part, number);
	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++) {
		const struct opa_part *part = &opa_parts(profile)[i];
		struct opa_part key = { .run = part->run, .number = part->number }, *sum;
		TRY(intern_get(&builder->parts, &key, &sum));
		builder->has_undated |=
			__builtin_add_overflow(sum->duration, part->duration, &sum->duration);
		add_stretch(builder, profile, (struct opa_part_start){ part->run, part->number, 0 },
			    0, (uint64_t)MAX(sum->duration, 0));
	}
	for (opa_index i = 1; i <= opa_count(profile, OPA_PORTIONS); i++) {
		const struct opa_portion *portion = &opa_portions(profile)[i];
		add_stretch(builder, profile,
			    (struct opa_part_start){ portion->run, portion->number, 0 },
			    portion->offset, portion->size);
	}
	return NULL;
}

static int compare_hosts(const void *left, const void *right, void *unused)
{
	return bytes_compare(protobuf_to_bytes(*(const ProtobufCBinaryData *)left),
			     protobuf_to_bytes(*(const ProtobufCBinaryData *)right));
}

static struct opa_error *list_hosts(const struct opa_profile *profile, struct arena *arena,
				    Oparchive__End *end)
{
	AUTO(intern_deinit) struct intern seen = INTERN_OF_NUMBERS;
	AUTO_FREE VECTOR(ProtobufCBinaryData) hosts = { 0 };
	size_t size = 0;
	for (opa_index i = 1; i <= opa_count(profile, OPA_RUNS); i++) {
		opa_text host = opa_runs(profile)[i].host;
		uint32_t row;
		TRY(intern_add(&seen, &host, &row));
		if (row <= hosts.count)
			continue;
		size += opa_text_get(profile, host).size;
		if (!host || size > MOST_HOST_BYTES)
			return NULL;
		TRY(vector_push(&hosts, protobuf_from_bytes(opa_text_get(profile, host))));
	}
	if (!hosts.count)
		return NULL;
	vector_sort(&hosts, compare_hosts, NULL);
	struct opa_bytes copy;
	TRY(arena_copy(arena, bytes_at(hosts.items, hosts.count * sizeof(*hosts.items)), &copy));
	end->hosts = (void *)copy.data;
	end->n_hosts = hosts.count;
	return NULL;
}

struct opa_error *summary_builder_finish(const struct summary_builder *builder,
					 const struct opa_profile *profile, struct arena *arena,
					 Oparchive__End *end)
{
	end->has_first_date = !builder->has_undated && builder->first_date;
	end->has_last_date = end->has_first_date;
	end->first_date = builder->first_date;
	end->last_date = builder->last_date;
	return list_hosts(profile, arena, end);
}

/** The whole end block that @p tail stops with, if there is one. */
static bool find_end(struct opa_bytes tail, struct raw_block *ret)
{
	struct block_prefix *prefix = &ret->prefix;
	for (size_t at = 0; (at = block_prefix_find(tail, at, prefix)) < tail.size; at++) {
		if (block_size(prefix) != tail.size - at)
			continue;
		ret->frame = bytes_at(tail.data + at + BLOCK_PREFIX_SIZE, prefix->stored_size);
		return prefix->kind == BLOCK_END && prefix->version <= OPA_FORMAT_VERSION &&
		       prefix->inflated_size <= MOST_END_SIZE &&
		       hash_checksum(ret->frame) == prefix->stored_checksum;
	}
	return false;
}

struct opa_error *summary_read_before(struct block_decoder *decoder, int fd, uint64_t *position,
				      const Oparchive__End **ret)
{
	char tail[MOST_END_SIZE];
	size_t size = (size_t)MIN(*position, sizeof(tail));
	struct raw_block block;
	*ret = NULL;
	if (pread(fd, tail, size, (off_t)(*position - size)) != (ssize_t)size ||
	    !find_end(bytes_at(tail, size), &block))
		return NULL;
	AUTO_ERROR struct opa_error *error = block_decode(decoder, &block.prefix, block.frame, 0);
	if (error)
		return error->kind == OPA_ERROR_NO_MEMORY ? TAKE(error) : NULL;
	const Oparchive__End *end = decoder->message->end;
	uint64_t offset = *position - block_size(&block.prefix);
	if (!end || !end->size_before || end->size_before > offset)
		return NULL;
	*position = offset - end->size_before;
	*ret = end;
	return NULL;
}
