/* What an XML report says before its figures: the machine, the options, the events, the classes. */
#include "common/cursor.h"
#include "common/text.h"
#include "convert/report/text.h"
#include "convert/report/xml_document.h"

#include <inttypes.h>
#include <sys/param.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

struct xml_class {
	// The key.
	uint32_t cpu;
	uint32_t measure;
};

/** The schema wants an XML name, so other characters become underscores. */
static struct opa_error *write_name(struct xml_document *document, const char *attribute,
				    struct opa_bytes text, const char *punctuation)
{
	AUTO_FREE char_vector name = { 0 };
	text = text.size ? text : bytes_of("unknown");
	for (size_t i = 0; i < text.size; i++) {
		char letter = text.data[i];
		bool may_start = letter && strchr(LETTERS, letter);
		bool may_follow =
			letter && (strchr("0123456789", letter) || strchr(punctuation, letter));
		if (!may_start && (!i || !may_follow))
			TRY(vector_push(&name, '_'));
		if (may_start || may_follow)
			TRY(vector_push(&name, letter));
	}
	xml_attribute(document->xml, attribute, "%.*s", (int)name.count, name.items);
	return NULL;
}

static struct opa_error *write_root(struct xml_document *document, uint32_t cpu_count)
{
	const struct opa_profile *profile = document->report->view->profile;
	const struct opa_run *run = &opa_runs(profile)[opa_count(profile, OPA_RUNS) > 0];
	struct cursor type = cursor_over(opa_text_get(profile, run->cpu_type), false);
	struct opa_bytes family = cursor_until(&type, '/'), processor = cursor_rest(&type);
	if (!processor.size) {
		processor = family;
		family = opa_text_get(profile, run->architecture);
	}
	struct xml *xml = document->xml;
	xml_open(xml, "profile");
	xml_attribute(xml, "schemaversion", "3.1");
	TRY(write_name(document, "cputype", family, ".-"));
	TRY(write_name(document, "processor", processor, ".-"));
	if (cpu_count > 1)
		xml_attribute(xml, "separatedcpus", "%u", cpu_count);
	xml_attribute(xml, "mhz", "%.2f", (double)run->cpu_hz / 1e6);
	xml_attribute(xml, "title", "%s", document->report->options->title);
	return NULL;
}

static struct opa_error *write_options(struct xml_document *document)
{
	const struct report_options *options = document->report->options;
	AUTO(arena_deinit) struct arena arena = { 0 };
	const char *merged;
	TRY(report_describe_merge(&arena, options->merge, &merged));
	const char *const settings[][2] = {
		{ "debuginfo", options->debug_info ? "true" : NULL },
		{ "details", options->details ? "true" : NULL },
		{ "excludedependent", document->report->view->excludes_dependent ? "true" : NULL },
		{ "excludesymbols", options->exclude_symbols },
		{ "includesymbols", options->include_symbols },
		{ "merge", merged },
		{ "reversesort", options->reverse ? "true" : NULL },
	};
	xml_open(document->xml, "options");
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const char *value;
		TRY(text_escape(&arena, bytes_of(settings[i][1]), "", &value));
		if (*value)
			xml_attribute(document->xml, settings[i][0], "%s", value);
	}
	xml_close(document->xml);
	return NULL;
}

/** @p ids holds, for each measure that is reported, one more than its id. */
static struct opa_error *write_setup(struct xml_document *document, const uint32_t *ids,
				     uint32_t event_count)
{
	const struct view *view = document->report->view;
	struct xml *xml = document->xml;
	xml_open(xml, "setup");
	for (size_t i = 0; i < view->measures.count; i++) {
		const struct measure *measure = &view->measures.items[i];
		if (!ids[i])
			continue;
		if (event_count == 1 && measure_is_timer(measure)) {
			xml_open(xml, "timersetup");
			xml_attribute(xml, "rtcinterrupts", "0");
		} else {
			xml_open(xml, "eventsetup");
			xml_attribute(xml, "id", "%u", ids[i] - 1);
			TRY(write_name(document, "eventname", bytes_of(measure->label), ".-:"));
			xml_attribute(xml, "unitmask", "%" PRIu64, measure->event.mask);
			xml_attribute(xml, "setupcount", "%" PRId64,
				      MAX(measure_period(measure), 0));
		}
		xml_close(xml);
	}
	xml_close(xml);
	return NULL;
}

static int compare_classes(const void *left, const void *right, void *context)
{
	const struct xml_class *a = left, *b = right;
	return COMPARE(a->cpu, b->cpu) ?: COMPARE(a->measure, b->measure);
}

/** What tells a document's classes apart. Threads have elements instead. */
struct class_traits {
	uint32_t cpu_count;
	uint32_t event_count;
	bool has_masks;
	uint32_t *event_ids;
};

static void write_class(struct xml_document *document, const struct class_traits *traits,
			struct xml_class class, uint32_t number)
{
	struct xml *xml = document->xml;
	xml_open(xml, "class");
	xml_attribute(xml, "name", "c%u", number);
	if (traits->cpu_count > 1 && class.cpu)
		xml_attribute(xml, "cpu", "%u", class.cpu - 1);
	if (traits->event_count > 1)
		xml_attribute(xml, "event", "%u", traits->event_ids[class.measure] - 1);
	if (traits->has_masks)
		xml_attribute(xml, "mask", "%" PRIu64,
			      document->report->view->measures.items[class.measure].event.mask);
	xml_close(xml);
}

static struct xml_class class_in(const struct report *report, size_t column)
{
	const struct report_class *class = report_column(report, column);
	return (struct xml_class){ class->cpu, class->measure };
}

static struct opa_error *write_classes(struct xml_document *document,
				       const struct class_traits *traits)
{
	const struct report *report = document->report;
	size_t columns = report->classes.count;
	AUTO_FREE VECTOR(struct xml_class) sorted = { 0 };
	for (size_t i = 0; i < columns; i++)
		TRY(vector_push(&sorted, class_in(report, i)));
	vector_sort(&sorted, compare_classes, NULL);

	AUTO(intern_deinit) struct intern distinct = INTERN_OF(struct xml_class, measure);
	xml_open(document->xml, "classes");
	for (size_t i = 0; i < sorted.count; i++) {
		uint32_t index, before = distinct.count;
		TRY(intern_add(&distinct, &sorted.items[i], &index));
		if (index > before)
			write_class(document, traits, sorted.items[i], index - 1);
	}
	xml_close(document->xml);

	TRY(ALLOCATE(document->class_of_column, columns));
	for (size_t i = 0; i < columns; i++) {
		struct xml_class class = class_in(report, i);
		document->class_of_column[i] = intern_find(&distinct, &class) - 1;
	}
	return NULL;
}

struct opa_error *xml_write_head(struct xml_document *document)
{
	const struct report *report = document->report;
	AUTO_FREE uint32_t *event_ids = NULL;
	TRY(ALLOCATE(event_ids, report->view->measures.count));
	struct class_traits traits = { .event_ids = event_ids };
	for (size_t i = 0; i < report->classes.count; i++) {
		const struct report_class *class = report_column(report, i);
		traits.cpu_count = MAX(traits.cpu_count, class->cpu);
		traits.has_masks |= report_measure(report, i)->event.mask && !class->mixes_masks;
		event_ids[class->measure] = 1;
	}
	for (size_t i = 0; i < report->view->measures.count; i++)
		if (event_ids[i])
			event_ids[i] = ++traits.event_count;

	TRY(write_root(document, traits.cpu_count));
	TRY(write_options(document));
	TRY(write_setup(document, event_ids, traits.event_count));
	bool has_classes = traits.cpu_count > 1 || traits.event_count > 1 || traits.has_masks;
	return has_classes ? write_classes(document, &traits) : NULL;
}
