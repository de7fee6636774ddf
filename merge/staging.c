#include "merge/staging.h"

#include "common/task.h"

#include <sys/param.h>

struct queue {
	const struct staging *staging;
	struct staged_input *inputs;
	size_t count;

	pthread_mutex_t lock;
	pthread_cond_t turn_passed;
	size_t next; ///< The first input that no thread has begun.
	size_t turn; ///< The first that has not been taken.
	struct opa_error *error;
};

void stage_destroy(struct stage *stage)
{
	if (!stage)
		return;
	opa_error_destroy(stage->failure);
	summing_deinit(&stage->summing);
	free(stage->holdings.items);
	notices_deinit(&stage->notices);
	free(stage);
}

static struct opa_error *list_holdings(struct stage *stage)
{
	struct opa_profile *profile = stage->summing.profile;
	AUTO_FREE sampled_runs runs = { 0 };
	for (opa_index i = 1;
	     profile_has_measurements(profile) && i <= opa_count(profile, OPA_RUNS); i++)
		TRY(sampled_runs_add(&runs, i));
	TRY(parts_complete(profile, &runs));

	for (opa_index i = 1; i <= opa_count(profile, OPA_PARTS); i++)
		if (opa_parts(profile)[i].run && opa_parts(profile)[i].copies > 1)
			return error_new(
				OPA_ERROR_USAGE,
				"%s holds the same recording more than once; merge the files"
				" that it was joined from instead",
				stage->name);
	TRY(holdings_list(profile, stage->name, &stage->holdings));
	for (size_t i = 0; i < stage->holdings.count; i++)
		stage->holdings.items[i].damaged |= stage->summing.damaged;
	return NULL;
}

static struct opa_error *fill_stage(struct stage *stage, const char *path,
				    struct file_search *search)
{
	struct import_target target = {
		.profile = stage->summing.profile,
		.sink = { summing_take_sample, &stage->summing },
		.search = search,
		.notices = &stage->notices,
		.reader_flags = stage->summing.keep & KEEP_TIME ? 0 : OPA_SKIP_TIMES,
	};
	TRY(import_path(path, &target, NULL));
	stage->summing.damaged = stage->notices.damaged;
	return list_holdings(stage);
}

static struct opa_error *read_input(const struct staging *staging, struct staged_input *input,
				    struct file_search *search, struct stage **ret)
{
	*ret = TAKE(input->stage);
	if (*ret)
		return NULL;
	TRY(ALLOCATE(*ret, 1));
	struct stage *stage = *ret;
	stage->name = import_name(input->path);
	TRY(summing_init(&stage->summing, staging->keep));
	stage->failure = fill_stage(stage, input->path, search);
	// Leaving an input out for that would make the result depend on the machine.
	if (stage->failure && stage->failure->kind == OPA_ERROR_NO_MEMORY)
		return error_prefix(TAKE(stage->failure), "%s", stage->name);
	return NULL;
}

static bool claim_input(struct queue *queue, size_t *ret)
{
	pthread_mutex_lock(&queue->lock);
	*ret = queue->next++;
	bool claimed = *ret < queue->count && !queue->error;
	pthread_mutex_unlock(&queue->lock);
	return claimed;
}

/** Returns false if the work has failed instead. */
static bool await_turn(struct queue *queue, size_t index)
{
	pthread_mutex_lock(&queue->lock);
	while (queue->turn != index && !queue->error)
		pthread_cond_wait(&queue->turn_passed, &queue->lock);
	bool going = !queue->error;
	pthread_mutex_unlock(&queue->lock);
	return going;
}

/** Passes the turn on, or with an @p error, which is consumed, ends the work. */
static void end_turn(struct queue *queue, struct opa_error *error)
{
	pthread_mutex_lock(&queue->lock);
	queue->turn++;
	if (queue->error)
		opa_error_destroy(error);
	else
		queue->error = error;
	pthread_cond_broadcast(&queue->turn_passed);
	pthread_mutex_unlock(&queue->lock);
}

static struct opa_error *take_turns(struct queue *queue)
{
	const struct staging *staging = queue->staging;
	AUTO(file_search_deinit) struct file_search search = { 0 };
	TRY(file_search_copy(staging->search, &search));
	for (size_t index; claim_input(queue, &index);) {
		AUTO(stage_guard) struct stage *stage = NULL;
		TRY(read_input(staging, &queue->inputs[index], &search, &stage));
		if (await_turn(queue, index))
			end_turn(queue, staging->take(staging->context, index, &stage));
	}
	return NULL;
}

/** An error goes to the queue, where it stops the others too. */
static struct opa_error *work(void *queue)
{
	struct opa_error *error = take_turns(queue);
	if (error)
		end_turn(queue, error);
	return NULL;
}

struct opa_error *staging_run(const struct staging *staging, struct staged_input *inputs,
			      size_t count)
{
	struct queue queue = {
		.staging = staging,
		.inputs = inputs,
		.count = count,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.turn_passed = PTHREAD_COND_INITIALIZER,
	};
	size_t helper_count = MAX(MIN((size_t)staging->threads, count), 1U) - 1;
	AUTO_FREE struct task *helpers = NULL;
	TRY(ALLOCATE(helpers, helper_count));
	for (size_t i = 0; i < helper_count; i++)
		task_start(&helpers[i], work, &queue);
	opa_error_destroy(work(&queue));
	for (size_t i = 0; i < helper_count; i++)
		task_deinit(&helpers[i]);
	return queue.error;
}
