/* opmerge: sums profiles into one archive. */
#include "common/output.h"
#include "input/search_options.h"
#include "merge/merge.h"

#include <sched.h>
#include <sys/param.h>

enum {
	/** One thread adds to the sum at a time, and more readers than this only wait for it. */
	USEFUL_THREADS = 4,
	MAX_THREADS = 256,
};

struct settings {
	struct merge_options merge;
	struct selection selection;
	const char *output;
	VECTOR(const char *) lists;
	bool skip_duplicates;
	bool allow_empty;
	bool list_only;
};

enum {
	OPTION_KEEP = OPTION_LONG_ONLY,
	OPTION_FILES_FROM,
	OPTION_SKIP_DUPLICATES,
	OPTION_KEEP_GOING,
	OPTION_ALLOW_EMPTY,
	OPTION_IGNORE_CPU_TYPE,
	OPTION_LIST,
};

static const struct option_spec options[] = {
	{ 'o', "output", "OUT", "the archive to write, or '-' for standard output" },
	{ OPTION_KEEP, "keep", "time|thread|cpu|run,...",
	  "keep these apart instead of adding them up" },
	{ OPTION_FILES_FROM, "files-from", "FILE", "also merge what FILE, or '-', names" },
	{ OPTION_SKIP_DUPLICATES, "skip-duplicates", NULL, "leave out inputs that others hold" },
	{ OPTION_KEEP_GOING, "keep-going", NULL, "leave out unreadable inputs, with status 3" },
	{ OPTION_ALLOW_EMPTY, "allow-empty", NULL, "write OUT even if no input is left" },
	{ OPTION_IGNORE_CPU_TYPE, "ignore-cpu-type", NULL, "add up raw events of different CPUs" },
	{ 'j', "jobs", "N", "read N inputs at once (default: the CPUs, up to 4)" },
	{ OPTION_LIST, "list", NULL, "only print the inputs, each followed by a NUL" },
	{ 0 },
};

static struct opa_error *take_keep(unsigned *keep, const char *value)
{
	static const char *const names[] = { "time", "thread", "cpu", "run", NULL };
	static const unsigned flags[] = { KEEP_TIME | KEEP_RUN, KEEP_THREAD | KEEP_RUN, KEEP_CPU,
					  KEEP_RUN };
	return option_flags(value, names, flags, keep);
}

static struct opa_error *take_option(void *context, int id, const char *value)
{
	struct settings *settings = context;
	uint64_t threads;
	switch (id) {
	case 'o':
		settings->output = value;
		break;
	case OPTION_KEEP:
		return take_keep(&settings->merge.keep, value);
	case OPTION_FILES_FROM:
		return vector_push(&settings->lists, value);
	case OPTION_SKIP_DUPLICATES:
		settings->skip_duplicates = true;
		break;
	case OPTION_KEEP_GOING:
		settings->merge.keep_going = true;
		break;
	case OPTION_ALLOW_EMPTY:
		settings->allow_empty = true;
		break;
	case OPTION_IGNORE_CPU_TYPE:
		settings->merge.keep &= ~(unsigned)KEEP_CPU_TYPE;
		break;
	case 'j':
		TRY(option_number(bytes_of(value), 1, MAX_THREADS, &threads));
		settings->merge.threads = (unsigned)threads;
		break;
	case OPTION_LIST:
		settings->list_only = true;
		break;
	}
	return NULL;
}

static const struct program opmerge = {
	.name = "opmerge",
	.usage = "[OPTION...] -o OUT IN... [SPECIFICATION...]",
	.summary = "Sum profiles of any format, or directories of them, into one archive.",
	.examples =
		"  opmerge -o all.opa monday.opa perf.data cpu.pb.gz\n"
		"  opmerge -o fleet.opa --keep-going --files-from hosts.txt\n"
		"  opmerge -o web.opa --keep=time profiles/ 'host:web*' since:2026-03-01\n"
		"  opmerge -o next.opa --skip-duplicates all.opa incoming/ && mv next.opa all.opa\n",
	.groups = (const struct option_group[]){ { options, take_option, 0 },
						 { search_options, search_take_option,
						   offsetof(struct settings, merge.search) },
						 { 0 } },
};

static void settings_deinit(struct settings *settings)
{
	file_search_deinit(&settings->merge.search);
	selection_deinit(&settings->selection);
	free(settings->lists.items);
}

static unsigned default_threads(void)
{
	cpu_set_t cpus;
	if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
		return USEFUL_THREADS;
	return (unsigned)MIN(CPU_COUNT(&cpus), USEFUL_THREADS);
}

/** A file that exists is an input, whatever its name looks like. */
static struct opa_error *take_operands(struct settings *settings, const struct operands *operands,
				       struct inputs *inputs, struct notices *notices)
{
	AUTO_FREE VECTOR(char *) filters = { 0 };
	for (size_t i = 0; i < operands->count; i++) {
		char *operand = operands->items[i];
		TRY(selection_is_filter(operand) && access(operand, F_OK) != 0
			    ? vector_push(&filters, operand)
			    : inputs_add(inputs, operand, notices));
	}
	if (!filters.count)
		return NULL;
	// Whoever merged the listed files would get all that they hold.
	if (settings->list_only)
		return error_new(
			OPA_ERROR_USAGE,
			"'%s': --list and opmerge-cluster take whole inputs, and no specification",
			filters.items[0]);
	struct selection *selection = &settings->selection;
	selection->name = "the inputs";
	TRY(selection_parse(selection, (struct operands){ filters.items, filters.count }));
	if (selection->tags[TAG_STACK].count || selection->tags[TAG_STACK_EXCLUDE].count)
		return error_new(
			OPA_ERROR_USAGE,
			"a merge looks up no names, which stack: and stack-exclude: need; use 'opconvert -f opa -o - IN... stack:NAME | opmerge -o OUT -'");
	settings->merge.selection = selection;
	return NULL;
}

static struct opa_error *gather_inputs(struct settings *settings, const struct operands *operands,
				       struct inputs *inputs, struct notices *notices)
{
	TRY(take_operands(settings, operands, inputs, notices));
	for (size_t i = 0; i < settings->lists.count; i++)
		TRY(inputs_add_listed(inputs, settings->lists.items[i], notices));
	if (inputs->paths.count || settings->allow_empty)
		return NULL;
	if (settings->lists.count)
		return error_new(OPA_ERROR_USAGE, "%s names no files",
				 import_name(settings->lists.items[0]));
	return error_new(OPA_ERROR_USAGE, "name the profiles to merge; see 'opmerge --help'");
}

/** Finds out before the work is done, and not after, that its result cannot be written. */
static struct opa_error *open_output(const struct settings *settings, const struct inputs *inputs,
				     struct output **ret)
{
	for (size_t i = 0; i < settings->lists.count; i++)
		TRY(output_check_not_input(settings->output, settings->lists.items[i]));
	AUTO_ERROR struct opa_error *clash = inputs_check_output(inputs, settings->output);
	if (clash && clash->kind == OPA_ERROR_USAGE)
		return error_new(OPA_ERROR_USAGE,
				 "%s is also an input, and an output never replaces one; to add to"
				 " it, write to another name and then rename that with mv",
				 settings->output);
	TRY(TAKE(clash));
	TRY(output_create(settings->output, ARCHIVE_MODE, ret));
	TRY(output_check_not_terminal(*ret));
	// On NFS a temporary file has a name, and an interrupt would leave it behind.
	if ((*ret)->temporary)
		output_destroy(TAKE(*ret));
	return NULL;
}

/** Consumes *opened, which is NULL if the file needs a temporary name. */
static struct opa_error *write_output(struct merge *merge, const char *path, struct output **opened)
{
	AUTO(interrupts_release) sigset_t before = interrupts_hold(!*opened);
	AUTO(output_guard) struct output *output = TAKE(*opened);
	if (!output)
		TRY(output_create(path, ARCHIVE_MODE, &output));
	return rewrite_write(&merge->result, output);
}

static struct opa_error *print_inputs(const struct merge *merge)
{
	const char *path;
	for (size_t i = 0; (path = input_reader_path(merge->reader, i)); i++)
		fwrite(path, 1, strlen(path) + 1, stdout);
	return fflush(stdout) || ferror(stdout) ? error_system("cannot write to standard output")
						: NULL;
}

static struct opa_error *merge_inputs(struct settings *settings, struct inputs *inputs,
				      struct notices *notices)
{
	AUTO(output_guard) struct output *output = NULL;
	if (settings->output)
		TRY(open_output(settings, inputs, &output));
	TRY(selection_skip_inputs(&settings->selection, inputs));
	AUTO(merge_deinit) struct merge merge = { 0 };
	TRY(merge_init(&merge, &settings->merge, inputs, notices));
	if (settings->skip_duplicates)
		TRY(input_reader_skip_duplicates(merge.reader));
	if (settings->list_only) {
		progress_hide(notices->progress);
		return print_inputs(&merge);
	}

	TRY(merge_sum(&merge));
	if (settings->merge.selection && !profile_has_measurements(merge.result.profile) &&
	    !settings->allow_empty)
		return error_nothing_chosen(&settings->selection);
	if (!merge.summed && !settings->allow_empty)
		return error_new(OPA_ERROR_USAGE, "no input could be read, so %s was not written",
				 settings->output);
	return write_output(&merge, settings->output, &output);
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(settings_deinit)
	struct settings settings = {
		.merge = { .keep = KEEP_CPU_TYPE, .threads = default_threads() },
	};
	struct operands operands;
	TRY(program_parse(&opmerge, argc, argv, &settings, &operands));
	if (!operands.items)
		return NULL;
	if (!settings.output && !settings.list_only)
		return error_new(OPA_ERROR_USAGE, "name the output with -o; see 'opmerge --help'");

	AUTO(inputs_deinit) struct inputs inputs = { 0 };
	TRY(gather_inputs(&settings, &operands, &inputs, notices));
	return merge_inputs(&settings, &inputs, notices);
}

int main(int argc, char **argv)
{
	return program_run(&opmerge, run, argc, argv);
}
