/* An archive of what was chosen, with its times, names and lines. */
#include "convert/archive/recording.h"
#include "convert/export/exporter.h"

static struct opa_error *write_archive(struct selection *selection, struct file_search *search,
				       struct notices *notices, struct output *output)
{
	AUTO(recording_deinit) struct recording recording = { 0 };
	TRY(recording_read(selection, search, notices, &recording));
	TRY(recording_complete(&recording));
	return recording_write(&recording, output);
}

const struct exporter opa_exporter = {
	.name = "opa",
	.summary = "an archive of the chosen samples",
	.patterns = (const char *const[]){ "*.opa", NULL },
	.is_binary = true,
	.copy = write_archive,
};
