#include "input/spool.h"

#include "common/output.h"

#define SPOOL_NAME "a temporary file for the samples"

void spool_deinit(struct spool *spool)
{
	free(spool->latest.items);
	if (spool->file)
		fclose(spool->file);
}

static struct opa_error *move_to_file(struct spool *spool)
{
	if (!spool->file) {
		AUTO_CLOSE int fd = -1;
		TRY(temporary_file_create(&fd));
		spool->file = fdopen(fd, "w+");
		if (!spool->file)
			return error_system("cannot create " SPOOL_NAME);
		take_fd(&fd);
	}
	if (fwrite(spool->latest.items, sizeof(struct opa_sample), spool->latest.count,
		   spool->file) != spool->latest.count)
		return error_system("cannot write to " SPOOL_NAME);
	spool->latest.count = 0;
	return NULL;
}

struct opa_error *spool_add(struct spool *spool, const struct opa_sample *sample)
{
	if (spool->latest.count == SAMPLES_IN_BLOCK)
		TRY(move_to_file(spool));
	spool->count++;
	return vector_push(&spool->latest, *sample);
}

static struct opa_error *deliver(const struct opa_sample *samples, size_t count,
				 struct sample_sink sink)
{
	for (size_t i = 0; i < count; i++)
		TRY(sink.take(sink.context, &samples[i]));
	return NULL;
}

struct opa_error *spool_replay(const struct spool *spool, struct sample_sink sink)
{
	if (spool->file) {
		if (fseek(spool->file, 0, SEEK_SET) != 0)
			return error_system("cannot write to " SPOOL_NAME);
		struct opa_sample samples[1024];
		for (size_t count;
		     (count = fread(samples, sizeof(*samples), ARRAY_SIZE(samples), spool->file));)
			TRY(deliver(samples, count, sink));
		if (ferror(spool->file))
			return error_system("cannot read " SPOOL_NAME);
	}
	return deliver(spool->latest.items, spool->latest.count, sink);
}
