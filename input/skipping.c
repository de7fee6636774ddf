/* Passing over the archives whose summaries show that host:, since: or until: leave nothing. */
#include "format/summary.h"
#include "input/chosen_times.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

static bool may_have_host(const struct selection *selection, const Oparchive__End *end)
{
	for (size_t i = 0; i < end->n_hosts; i++) {
		char host[HOST_NAME_MAX * 4];
		if (end->hosts[i].len >= sizeof(host))
			return true;
		snprintf(host, sizeof(host), "%.*s", (int)end->hosts[i].len,
			 end->hosts[i].len ? (const char *)end->hosts[i].data : "");
		if (selection_has_host(selection, host))
			return true;
	}
	return !end->n_hosts;
}

static bool may_have_date(const struct selection *selection, const Oparchive__End *end)
{
	int64_t first, last;
	selection_dates(selection, &first, &last);
	return !end->has_first_date || !end->has_last_date ||
	       (end->first_date <= last && end->last_date >= first);
}

/** Any doubt or failure means that the input is read, which reports what is wrong with it. */
static struct opa_error *check_if_needed(const struct selection *selection,
					 struct block_decoder *decoder, const char *path, bool *ret)
{
	*ret = true;
	struct stat status;
	// Even opening a pipe could disturb its writer.
	if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    !status.st_size)
		return NULL;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	for (uint64_t position = (uint64_t)status.st_size; position;) {
		const Oparchive__End *end;
		TRY(summary_read_before(decoder, fd, &position, &end));
		if (!end || (may_have_host(selection, end) && may_have_date(selection, end)))
			return NULL;
	}
	*ret = false;
	return NULL;
}

struct opa_error *selection_skip_inputs(struct selection *selection, struct inputs *inputs)
{
	const selection_values *tags = selection->tags;
	if (!tags[TAG_HOST].count && !tags[TAG_SINCE].count && !tags[TAG_UNTIL].count)
		return NULL;
	AUTO(block_decoder_deinit) struct block_decoder decoder = { 0 };
	AUTO_FREE bool *is_needed = NULL;
	TRY(ALLOCATE(is_needed, inputs->paths.count));
	for (size_t i = 0; i < inputs->paths.count; i++) {
		TRY(check_if_needed(selection, &decoder, inputs->paths.items[i], &is_needed[i]));
		selection->dropped_any |= !is_needed[i];
	}
	inputs_keep(inputs, is_needed);
	return NULL;
}
