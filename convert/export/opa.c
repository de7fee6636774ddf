/* An archive of what was chosen, with its times, names and lines. */
#include "convert/archive/complete.h"
#include "convert/export/exporter.h"

static struct opa_error *choose_event(void *context, struct opa_profile *profile, bool *ret)
{
	const struct copy_job *job = context;
	return profile_events_named(profile, job->selection->name, job->event, ret);
}

static struct opa_error *write_archive(const struct copy_job *job)
{
	AUTO(rewrite_deinit)
	struct rewrite rewrite = { "opconvert", job->search, .notices = job->notices };
	if (job->event)
		rewrite.events = (struct event_chooser){ choose_event, (void *)job };
	TRY(rewrite_read_complete(&rewrite, job->selection));
	return rewrite_write(&rewrite, job->output);
}

const struct exporter opa_exporter = {
	.name = "opa",
	.summary = "an archive of the chosen samples",
	.patterns = (const char *const[]){ "*.opa", NULL },
	.is_binary = true,
	.copy = write_archive,
};
