/*
 * Counts the samples and distinct stacks in an archive, with liboparchive.
 * cc total.c $(pkg-config --cflags --libs oparchive) && ./a.out < run.opa
 */
#include <inttypes.h>
#include <oparchive.h>
#include <stdio.h>

static struct opa_error *read_samples(struct opa_reader *reader, struct opa_profile *profile)
{
	const struct opa_block *block;
	struct opa_error *error;
	while (!(error = opa_reader_next(reader, &block)) && block) {
		for (size_t i = 0; i < block->sample_count; i++) {
			// Samples that differ in nothing but their measurements are added up.
			struct opa_sample sample = { .stack = block->samples[i].stack,
						     .count = block->samples[i].count };
			if ((error = opa_add_sample(profile, &sample, NULL)))
				return error;
		}
	}
	return error;
}

int main(void)
{
	struct opa_profile *profile = NULL;
	struct opa_reader *reader = NULL;
	struct opa_error *error = opa_profile_create(&profile);
	if (!error)
		error = opa_reader_create(0, "standard input", profile, 0, &reader);
	if (!error)
		error = read_samples(reader, profile);

	const char *problem = error ? error->message : opa_reader_condition(reader)->first_fault;
	if (problem) {
		fprintf(stderr, "%s\n", problem);
	} else {
		int64_t total = 0;
		for (opa_index i = 1; i <= opa_count(profile, OPA_SAMPLES); i++)
			total += opa_samples(profile)[i].count;
		printf("%" PRId64 " samples in %u stacks\n", total,
		       opa_count(profile, OPA_SAMPLES));
	}
	int status = problem != NULL;
	opa_error_destroy(error);
	opa_reader_destroy(reader);
	opa_profile_destroy(profile);
	return status;
}
