#include "import/identity.h"

#include "track/clock.h"

#include <endian.h>

/** All that `perf script` keeps of a time, and of an address that it turns into an offset. */
enum {
	TIME_RESOLUTION = 1000,
	PAGE_BYTES = 4096,
};

static struct opa_error *identify_file(const struct whole_run *whole, struct fingerprint *ret)
{
	struct stat status;
	if (fstat(whole->file->input->fd, &status) != 0)
		return error_system("cannot read %s", whole->file->name);
	struct {
		struct fingerprint content;
		uint64_t inode;
		uint64_t mtime;
	} file = { whole->content, htole64(status.st_ino),
		   htole64((uint64_t)nanoseconds_in(status.st_mtim)) };
	*ret = hash_fingerprint(bytes_at(&file, sizeof(file)));
	return NULL;
}

struct opa_error *import_whole_run(struct opa_profile *profile, struct whole_run whole,
				   opa_index *ret)
{
	struct fingerprint id = whole.content;
	bool has_file = whole.file && file_is_regular(whole.file->input->fd);
	if (has_file)
		TRY(identify_file(&whole, &id));
	TRY(opa_text_add(profile, fingerprint_bytes(&id), &whole.run.id));
	TRY(profile_add_string(profile, whole.format, &whole.run.sampler));
	TRY(opa_add_run(profile, &whole.run, ret));
	if (has_file)
		TRY(profile_add_origin(profile, *ret, OPA_ORIGIN_CONTENT, whole.content));
	struct opa_part part = { .run = *ret, .copies = 1, .duration = whole.duration };
	return opa_add_part(profile, &part, NULL);
}

struct opa_error *import_exported_runs(struct opa_profile *profile, struct whole_run whole,
				       const struct intern *exported, opa_index *ret)
{
	TRY(profile_add_string(profile, whole.format, &whole.run.sampler));
	for (uint32_t i = 1; i <= exported->count; i++) {
		whole.run.id = opa_runs(profile)[*(opa_index *)intern_row(exported, i)].id;
		TRY(opa_add_run(profile, &whole.run, ret));
		TRY(profile_add_origin(profile, *ret, OPA_ORIGIN_EXPORT, whole.content));
	}
	return NULL;
}

static struct fingerprint fingerprint_of(uint64_t time, uint64_t place, uint64_t thread)
{
	uint64_t words[] = { htole64(time / TIME_RESOLUTION), htole64(place), htole64(thread) };
	return hash_fingerprint(bytes_at(words, sizeof(words)));
}

struct fingerprint sample_fingerprint(struct identifying_sample sample)
{
	return fingerprint_of(sample.time, sample.address % PAGE_BYTES, sample.thread);
}

void sample_identity_add(struct sample_identity *identity, struct identifying_sample sample)
{
	if (!sample.time)
		return;
	if (!identity->first.time)
		identity->first = sample;
	if (!identity->earliest.time || sample.time < identity->earliest.time)
		identity->earliest = sample;
	// A sum, since tools put the samples in other orders.
	identity->sum += fingerprint_number(sample_fingerprint(sample));
}

struct opa_error *sample_identity_store(const struct sample_identity *identity,
					struct opa_profile *profile, opa_index run)
{
	if (!identity->first.time)
		return NULL;
	TRY(profile_add_origin(profile, run, OPA_ORIGIN_SAMPLES,
			       fingerprint_of(identity->earliest.time, identity->sum, 0)));
	// A cut file keeps its first sample, and one that was sorted by time starts with the
	// earliest.
	TRY(profile_add_origin(profile, run, OPA_ORIGIN_START,
			       sample_fingerprint(identity->first)));
	return profile_add_origin(profile, run, OPA_ORIGIN_START,
				  sample_fingerprint(identity->earliest));
}
