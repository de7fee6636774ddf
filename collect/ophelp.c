/* ophelp: lists the events that this CPU and kernel offer, and checks how they are written. */
#include "collect/machine.h"
#include "collect/source/cpus.h"
#include "collect/source/native_events.h"
#include "common/output.h"
#include "common/program.h"
#include "common/text.h"

#include <inttypes.h>
#include <linux/perf_event.h>

enum {
	/** OProfile's, for the default event; and the least that is of any use for a counter. */
	USUAL_CYCLE_COUNT = 100000,
	LEAST_COUNT = 500,
	CALL_GRAPH_FACTOR = 15,
};

struct settings {
	int action; ///< The option that chose it, or 0.
	const char *cpu_type;
	bool ignore_count;
	uint64_t call_graph;
	bool has_counters;
	FILE *out;
};

enum {
	OPTION_CALLGRAPH = OPTION_LONG_ONLY
};

static const struct option_spec options[] = {
	{ 'c', "cpu-type", "NAME", "use the events of this model, as libpfm4 calls it" },
	{ 'r', "get-cpu-type", NULL, "print this CPU's name" },
	{ 'd', "get-default-event", NULL, "print the default event" },
	{ 'e', "check-events", NULL, "check the EVENTs, and print a counter number for each" },
	{ 'u', "unit-mask", NULL, "print the default unit mask of EVENT" },
	{ 'E', "extra-mask", NULL, "print the second configuration word of EVENT" },
	{ 'p', "perf-encoding", NULL, "print the perf event type and configuration of EVENT" },
	{ 'i', "ignore-count", NULL, "do not check counts" },
	{ OPTION_CALLGRAPH, "callgraph", "DEPTH", "check counts as for recording stacks" },
	{ 'X', "xml", NULL, "list the events as XML" },
	{ 0 },
};

static struct opa_error *take_option(void *context, int id, const char *value)
{
	struct settings *settings = context;
	if (id == OPTION_CALLGRAPH)
		return option_number(bytes_of(value), 0, UINT32_MAX, &settings->call_graph);
	if (id == 'c')
		settings->cpu_type = value;
	else if (id == 'i')
		settings->ignore_count = true;
	else
		settings->action = id;
	return NULL;
}

static const struct program ophelp = {
	.name = "ophelp",
	.usage = "[OPTION...] [EVENT...]",
	.summary = "List the events that can be sampled here, or print the code of EVENT.",
	.examples = "  ophelp\n"
		    "  ophelp --cpu-type=skl | less\n"
		    "  ophelp --check-events cpu-clock:1000000 page-faults:100\n",
	.groups = (const struct option_group[]){ { options, take_option, 0 }, { 0 } },
};

static uint64_t least_count(const struct event_type *type)
{
	if (type->perf_type != PERF_TYPE_SOFTWARE)
		return LEAST_COUNT;
	return event_type_is_clock(type) ? SHORTEST_CLOCK_PERIOD : 1;
}

static void print_attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=\"", name);
	for (; *value; value++)
		fprintf(out, strchr("<>&\"", *value) ? "&#%d;" : "%c",
			(unsigned char)*value < ' ' || (unsigned char)*value > '~' ? ' ' : *value);
	fputc('"', out);
}

static void print_masks(const struct settings *settings, const struct native_event *event)
{
	FILE *out = settings->out;
	bool is_xml = settings->action == 'X', any = false;
	for (struct native_mask mask = { 0 }; native_next_mask(event, &mask); any = true) {
		if (!any)
			fputs(is_xml ? "<unit_masks>\n" : "\tUnit masks\n\t----------\n", out);
		if (!is_xml) {
			fprintf(out, "\t0x%02" PRIx64 ": (name=%s) %s%s\n", mask.code, mask.name,
				mask.description, mask.is_default ? " (default)" : "");
			continue;
		}
		fprintf(out, "<unit_mask mask=\"%" PRIu64 "\"", mask.code);
		print_attribute(out, "name", mask.name);
		print_attribute(out, "desc", mask.description);
		fputs("/>\n", out);
	}
	if (any && is_xml)
		fputs("</unit_masks>\n", out);
}

/** @p native is NULL for a generic event. */
static void print_event(const struct settings *settings, const struct event_type *type,
			const struct native_event *native)
{
	FILE *out = settings->out;
	if (settings->action == 'X') {
		fputs("<event", out);
		print_attribute(out, "event_name", type->name);
		print_attribute(out, "desc", type->description);
		fprintf(out, " min_count=\"%" PRIu64 "\">\n", least_count(type));
	} else {
		fprintf(out, "%s: (counter: all)\n\t%s (min count: %" PRIu64 ")\n", type->name,
			type->description, least_count(type));
	}
	if (native)
		print_masks(settings, native);
	if (settings->action == 'X')
		fputs("</event>\n", out);
}

static void list_events(const struct settings *settings, const char *cpu)
{
	FILE *out = settings->out;
	if (settings->action == 'X') {
		fputs("<?xml version=\"1.0\"?>\n<help_events>\n<header", out);
		print_attribute(out, "title", cpu);
		fputs("/>\n", out);
	} else {
		fprintf(out, "Available events for CPU type \"%s\"\n%s\n", cpu,
			settings->has_counters ? ""
					       : "The kernel offers no hardware counters here.\n");
	}
	for (const struct event_type *type = event_types; type->name; type++)
		if (settings->has_counters || type->perf_type == PERF_TYPE_SOFTWARE)
			print_event(settings, type, NULL);
	for (struct native_event event = { 0 };
	     settings->has_counters && native_next_event(&event);)
		print_event(settings,
			    &(struct event_type){ event.name, event.description, PERF_TYPE_RAW, 0 },
			    &event);
	if (settings->action == 'X')
		fputs("</help_events>\n", out);
}

static struct opa_error *check_events(const struct settings *settings,
				      const struct event_list *events)
{
	for (size_t i = 0; i < events->requests.count; i++) {
		const struct event_request *event = &events->requests.items[i];
		bool is_counter = event->type.perf_type != PERF_TYPE_SOFTWARE;
		uint64_t least = least_count(&event->type) *
				 (settings->call_graph && is_counter ? CALL_GRAPH_FACTOR : 1);
		if (is_counter && !settings->has_counters)
			return error_new(
				OPA_ERROR_UNSUPPORTED,
				"%s needs a hardware counter, and the kernel offers none here",
				event->type.name);
		if (!settings->ignore_count && event->period && event->period < least)
			return error_new(OPA_ERROR_USAGE,
					 "the count of %s must be at least %" PRIu64,
					 event->type.name, least);
	}
	// The kernel assigns the counters, so these only number the events.
	for (size_t i = 0; i < events->requests.count; i++)
		fprintf(settings->out, "%zu%c", i, i + 1 < events->requests.count ? ' ' : '\n');
	return NULL;
}

/** These need only the name, so an event whose unit mask has no default is no error. */
static bool print_by_name(const struct settings *settings, const char *name)
{
	struct native_event event = { 0 };
	while (native_next_event(&event)) {
		if (strcasecmp(event.name, name) != 0)
			continue;
		uint64_t value = settings->action ? 0 : event.code;
		for (struct native_mask mask = { 0 };
		     settings->action && native_next_mask(&event, &mask);)
			value |= mask.is_default ? mask.code : 0;
		fprintf(settings->out, "%" PRIu64 "\n", value);
		return true;
	}
	return false;
}

static struct opa_error *describe_events(const struct settings *settings, struct operands names)
{
	int action = settings->action;
	if (!names.count || (names.count > 1 && action != 'e'))
		return error_new(OPA_ERROR_USAGE, "name one event; see 'ophelp --help'");
	if ((!action || action == 'u') && print_by_name(settings, names.items[0]))
		return NULL;
	AUTO(event_list_deinit) struct event_list events = { 0 };
	for (size_t i = 0; i < names.count; i++)
		TRY(events_parse(names.items[i], &events));
	if (action == 'e')
		return check_events(settings, &events);

	const struct event_request *event = events.requests.items;
	if (action == 'p')
		fprintf(settings->out, "type=%u config=0x%" PRIx64 " config1=0x%" PRIx64 "\n",
			event->type.perf_type, event->type.perf_config, event->extra_config);
	else
		fprintf(settings->out, "%" PRIu64 "\n",
			action == 'u'	? event->mask
			: action == 'E' ? event->extra_config
					: event->type.perf_config);
	return NULL;
}

/** libpfm4's name for a type of CPU, which may be given by OProfile's. */
static const char *model_name(const char *type)
{
	static const char *const names[][2] = {
		{ "i386/arch_perfmon", "ix86arch" },
		{ "i386/athlon", "amd64_k7" },
		{ "i386/atom", "atom" },
		{ "i386/broadwell", "bdw" },
		{ "i386/core_2", "core" },
		{ "i386/core_i7", "nhm" },
		{ "i386/goldmont", "glm" },
		{ "i386/haswell", "hsw" },
		{ "i386/ivybridge", "ivb" },
		{ "i386/knightslanding", "knl" },
		{ "i386/nehalem", "nhm" },
		{ "i386/p4", "netburst" },
		{ "i386/p4-ht", "netburst" },
		{ "i386/sandybridge", "snb" },
		{ "i386/silvermont", "slm" },
		{ "i386/skylake", "skl" },
		{ "i386/westmere", "wsm" },
		{ "x86-64/family10", "amd64_fam10h_barcelona" },
		{ "x86-64/family11h", "amd64_fam11h_turion" },
		{ "x86-64/family12h", "amd64_fam12h_llano" },
		{ "x86-64/family14h", "amd64_fam14h_bobcat" },
		{ "x86-64/family15h", "amd64_fam15h_interlagos" },
		{ "x86-64/hammer", "amd64_k8_revf" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(type, names[i][0]) == 0)
			return names[i][1];
	return type;
}

static struct opa_error *name_cpu(const struct settings *settings, struct arena *arena,
				  const char **ret)
{
	struct native_model model;
	if (settings->cpu_type) {
		setenv(FORCED_MODEL_VARIABLE, model_name(settings->cpu_type), true);
		if (!native_model(&model))
			return error_new(
				OPA_ERROR_USAGE,
				"libpfm4 knows no CPU type '%s' of this architecture; its names"
				" are like skl, icx and amd64_fam19h_zen3",
				settings->cpu_type);
		*ret = model.description;
		return NULL;
	}
	AUTO(opa_profile_guard) struct opa_profile *profile = NULL;
	struct opa_run machine = { 0 };
	TRY(opa_profile_create(&profile));
	TRY(machine_describe(profile, &machine));
	return text_escape(arena, opa_text_get(profile, machine.cpu_model), "", ret);
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	struct settings settings = { 0 };
	struct operands operands;
	TRY(program_parse(&ophelp, argc, argv, &settings, &operands));
	if (!operands.items)
		return NULL;

	AUTO(arena_deinit) struct arena arena = { 0 };
	AUTO(output_guard) struct output *output = NULL;
	const char *cpu;
	TRY(name_cpu(&settings, &arena, &cpu));
	TRY(output_create("-", 0, &output));
	settings.out = output->stream;
	settings.has_counters = settings.cpu_type || cpus_have_counters(PMU_FOLDER);
	if (settings.action == 'r')
		fprintf(settings.out, "%s\n", cpu);
	else if (settings.action == 'd')
		fprintf(settings.out, "%s:%" PRId64 ":0:1:1\n",
			settings.has_counters ? "cycles" : "cpu-clock",
			settings.has_counters ? USUAL_CYCLE_COUNT
					      : NANOSECONDS_PER_SECOND / DEFAULT_FREQUENCY);
	else if (settings.action == 'X' || (!settings.action && !operands.count))
		list_events(&settings, cpu);
	else
		TRY(describe_events(&settings, operands));
	return output_finish(output);
}

int main(int argc, char **argv)
{
	return program_run(&ophelp, run, argc, argv);
}
