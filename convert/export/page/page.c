#include "convert/export/page/page.h"

#include "common/text.h"
#include "format/wall_clock.h"

#include <inttypes.h>

/** What the view's samples with these rows are in the page. */
struct origin {
	opa_index run;
	opa_index thread;
	opa_index labels;
	uint32_t measure;

	uint32_t context;
	uint32_t group; ///< Of the call tree.
};

struct adding {
	struct page *page;
	const struct page_samples *samples;
	const struct opa_profile *profile;
	struct intern origins;
	uint32_t *origin_of_sample;
	uint32_t *group_of_sample;
	uint32_t *node_of_sample;
	struct intern tasks; ///< Of struct task_function.
	struct intern roots; ///< By group: the node that its stacks lie below.
};

struct task_function {
	uint32_t name;

	uint32_t function;
};

static void adding_deinit(struct adding *adding)
{
	intern_deinit(&adding->origins);
	free(adding->origin_of_sample);
	free(adding->group_of_sample);
	free(adding->node_of_sample);
	intern_deinit(&adding->tasks);
	intern_deinit(&adding->roots);
}

void page_init(struct page *page)
{
	page->tree = INTERN_OF(struct call_node, group);
	page->contexts = INTERN_OF(struct page_context, labels);
	page->labels = INTERN_OF(struct page_label, value);
}

void page_deinit(struct page *page)
{
	free(page->caveats.items);
	free(page->events.items);
	free(page->functions.items);
	intern_deinit(&page->tree);
	intern_deinit(&page->contexts);
	intern_deinit(&page->labels);
	string_pool_deinit(&page->names);
	hot_lines_deinit(&page->lines);
	free(page->rows.items);
	arena_deinit(&page->arena);
}

struct page_function page_function_of(const struct view *view, uint32_t index)
{
	const struct view_function *function = view_function(view, index);
	return (struct page_function){
		.name = view_function_label(function),
		.long_name = function->long_name,
		.image = function->image ? view_image_name(view, function->image) : NULL,
	};
}

static struct opa_error *add_name(struct adding *adding, opa_text text, uint32_t *ret)
{
	return string_pool_add(&adding->page->names, opa_text_get(adding->profile, text), ret);
}

/** Adds the labels of @p set to the page's set *ret. */
static struct opa_error *add_labels(struct adding *adding, opa_index set, uint32_t *ret)
{
	struct page *page = adding->page;
	for (; set; set = opa_labels(adding->profile)[set].parent) {
		const struct opa_label *row = &opa_labels(adding->profile)[set];
		AUTO(arena_deinit) struct arena scratch = { 0 };
		struct opa_bytes value = opa_text_get(adding->profile, row->text);
		if (row->is_number)
			TRY(arena_format(&scratch, &value, "%" PRId64 "%s%s", row->number,
					 row->unit ? " " : "",
					 opa_text_get(adding->profile, row->unit).data));
		struct page_label label = { .parent = *ret };
		TRY(add_name(adding, row->key, &label.key));
		TRY(string_pool_add(&page->names, value, &label.value));
		TRY(intern_add(&page->labels, &label, ret));
	}
	return NULL;
}

static struct opa_error *add_context(struct adding *adding, struct origin *origin)
{
	const struct opa_profile *profile = adding->profile;
	const struct opa_run *run = &opa_runs(profile)[origin->run];
	const struct opa_thread *thread = &opa_threads(profile)[origin->thread];
	const struct opa_process *process = &opa_processes(profile)[thread->process];
	struct opa_bytes program =
		opa_text_get(profile, opa_images(profile)[process->application].path);
	struct page_context context = {
		.measure = origin->measure,
		.side = adding->samples->side,
		.thread_id = thread->has_id ? thread->id + 1 : 0,
	};
	TRY(add_name(adding, run->host, &context.host));
	TRY(string_pool_add(&adding->page->names,
			    process->name ? opa_text_get(profile, process->name)
					  : bytes_base_name(program),
			    &context.process));
	TRY(add_name(adding, thread->name, &context.thread));
	TRY(add_labels(adding, run->labels, &context.labels));
	TRY(add_labels(adding, origin->labels, &context.labels));
	return intern_add(&adding->page->contexts, &context, &origin->context);
}

static struct opa_error *find_origins(struct adding *adding)
{
	for (opa_index i = 1; i <= opa_count(adding->profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(adding->profile)[i];
		struct origin key = { sample->run, sample->thread, sample->labels,
				      .measure = adding->samples->measures[i] };
		if (!key.measure)
			continue;
		TRY(intern_add(&adding->origins, &key, &adding->origin_of_sample[i]));
		struct origin *origin = intern_row(&adding->origins, adding->origin_of_sample[i]);
		if (!origin->context)
			TRY(add_context(adding, origin));
	}
	return NULL;
}

/** Adds a node for a process or a thread below *node, and gives it there. */
static struct opa_error *add_task_node(struct adding *adding, uint32_t name, uint32_t *node)
{
	struct page *page = adding->page;
	struct task_function *task;
	TRY(intern_get(&adding->tasks, &(struct task_function){ .name = name }, &task));
	if (!task->function) {
		struct page_function function = { .name = "[unknown]", .is_task = true };
		if (name)
			TRY(text_escape(&page->arena, string_pool_get(&page->names, name), "",
					&function.name));
		task->function = (uint32_t)page->functions.count;
		TRY(vector_push(&page->functions, function));
	}
	return intern_add(&page->tree,
			  &(struct call_node){ .parent = *node, .function = task->function }, node);
}

static bool has_waits(const struct page *page, uint32_t measure)
{
	for (size_t i = 0; i < page->events.count; i++)
		if (page->events.items[i].measure == measure)
			return page->events.items[i].has_waits;
	return false;
}

static struct opa_error *add_roots(struct adding *adding)
{
	const struct page *page = adding->page;
	bool processes_differ = false, threads_differ = false;
	for (uint32_t i = 2; adding->samples->shows_tasks && i <= page->contexts.count; i++) {
		const struct page_context *first = intern_row(&page->contexts, 1);
		const struct page_context *other = intern_row(&page->contexts, i);
		processes_differ |= other->process != first->process;
		threads_differ |= other->thread != first->thread;
	}
	for (uint32_t i = 1; i <= adding->origins.count; i++) {
		struct origin *origin = intern_row(&adding->origins, i);
		const struct page_context *context = intern_row(&page->contexts, origin->context);
		uint32_t root = 0;
		if (processes_differ)
			TRY(add_task_node(adding, context->process, &root));
		// Otherwise idle threads would bury the others.
		if (threads_differ && has_waits(page, context->measure))
			TRY(add_task_node(adding, context->thread, &root));
		TRY(intern_add(&adding->roots, &root, &origin->group));
	}
	return NULL;
}

static struct opa_error *add_rows(struct adding *adding)
{
	struct page *page = adding->page;
	const struct view *view = adding->samples->view;
	AUTO_FREE uint32_t *line_of_location = NULL;
	TRY(hot_lines_add(&page->lines, view, adding->samples->measures, &line_of_location));
	for (opa_index i = 1; i <= opa_count(view->profile, OPA_SAMPLES); i++) {
		const struct opa_sample *sample = &opa_samples(view->profile)[i];
		if (!adding->origin_of_sample[i])
			continue;
		const struct origin *origin =
			intern_row(&adding->origins, adding->origin_of_sample[i]);
		// Finding a sample's leaf misses the cache, and most pages have no lines.
		struct page_row row = {
			.node = adding->node_of_sample[i],
			.context = origin->context,
			.bin = view_time_bin_of(view, sample),
			.line = page->lines.lines.count ? line_of_location[view_leaf(view, sample)]
							: 0,
			.cost = view_cost(view, sample),
		};
		// The page takes the length of a wait from how many there were.
		if (sample_is_wait(view->profile, sample))
			row.cost.count = sample->count;
		TRY(vector_push(&page->rows, row));
	}
	return NULL;
}

struct opa_error *page_add_samples(struct page *page, const struct page_samples *samples)
{
	AUTO(adding_deinit)
	struct adding adding = {
		.page = page,
		.samples = samples,
		.profile = samples->view->profile,
		.origins = INTERN_OF(struct origin, measure),
		.tasks = INTERN_OF(struct task_function, name),
		.roots = INTERN_OF_NUMBERS,
	};
	size_t count = (size_t)opa_count(adding.profile, OPA_SAMPLES) + 1;
	TRY(ALLOCATE(adding.origin_of_sample, count));
	TRY(ALLOCATE(adding.group_of_sample, count));
	TRY(ALLOCATE(adding.node_of_sample, count));
	TRY(find_origins(&adding));
	if (!adding.origins.count)
		return NULL;
	TRY(add_roots(&adding));
	for (size_t i = 1; i < count; i++) {
		const struct origin *origin =
			intern_row(&adding.origins, adding.origin_of_sample[i]);
		adding.group_of_sample[i] = origin->group;
	}
	struct call_tree_options options = {
		.groups = adding.group_of_sample,
		.roots = intern_row(&adding.roots, 0),
		.namer = samples->namer,
		.node_of_sample = adding.node_of_sample,
	};
	TRY(call_tree_add(samples->view, &options, &page->tree));
	return add_rows(&adding);
}
