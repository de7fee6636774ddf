/* The text of a callgrind file, for KCachegrind and callgrind_annotate. */
#include "common/buckets.h"
#include "common/text.h"
#include "config.h"
#include "convert/export/callgrind_graph.h"
#include "convert/export/command.h"

#include <ctype.h>
#include <inttypes.h>

/** KCachegrind holds no more. */
enum {
	MAX_COLUMNS = 200
};

/** The numbers of a function's names; 0 until they have been written. */
struct name_ids {
	uint32_t object;
	uint32_t file;
	uint32_t function;
};

struct writing {
	const struct export_job *job;
	column_vector columns;
	struct intern entries;
	// Each name is written once, and known by its number from then on.
	struct string_pool objects;
	struct string_pool files;
	struct string_pool functions;
	struct name_ids *ids; ///< By function.
};

static void writing_deinit(struct writing *writing)
{
	free(writing->columns.items);
	intern_deinit(&writing->entries);
	string_pool_deinit(&writing->objects);
	string_pool_deinit(&writing->files);
	string_pool_deinit(&writing->functions);
	free(writing->ids);
}

/** An event's short name may hold only letters and digits, and must start with a letter. */
static struct opa_error *short_name(struct view *view, struct string_pool *taken, const char *name,
				    const char **ret)
{
	AUTO_FREE char_vector letters = { 0 };
	for (bool starts_word = true; *name; name++) {
		unsigned char c = (unsigned char)*name;
		if (letters.count ? isalnum(c) : isalpha(c))
			TRY(vector_push(&letters, (char)(starts_word ? toupper(c) : c)));
		starts_word = !isalnum(c);
	}
	struct opa_bytes stem =
		letters.count ? bytes_at(letters.items, letters.count) : bytes_of("Event");
	struct opa_bytes candidate = stem;
	uint32_t before = taken->entries.count, index;
	for (unsigned attempt = 2;; attempt++) {
		TRY(string_pool_add(taken, candidate, &index));
		if (index > before)
			break;
		TRY(arena_format(&view->arena, &candidate, "%.*s%u", BYTES_FORMAT(stem), attempt));
	}
	*ret = string_pool_get(taken, index).data;
	return NULL;
}

static void write_totals(const struct writing *writing, const char *keyword)
{
	const struct export_job *job = writing->job;
	fputs(keyword, job->out);
	for (size_t i = 0; i < writing->columns.count; i++) {
		const struct export_column *column = &writing->columns.items[i];
		const struct measure *measure = export_measure(job, column->measure);
		fprintf(job->out, " %" PRId64, export_value(column, measure->total));
	}
	fputc('\n', job->out);
}

static const char *describe_calls(const struct writing *writing)
{
	bool counted = false, uncounted = false;
	for (uint32_t i = 1; i <= writing->entries.count; i++) {
		const struct callgrind_entry *entry = intern_row(&writing->entries, i);
		counted |= entry->calls != 0;
		uncounted |= entry->callee && !entry->calls;
	}
	if (!counted)
		return "sampling does not count calls, so every call count here is 1";
	return uncounted ? "counts are real, except that a call that was inlined or sampled has 1"
			 : "counts are real; a function's cost is split among its callers by them";
}

static struct opa_error *write_header(const struct writing *writing)
{
	struct view *view = writing->job->view;
	FILE *out = writing->job->out;
	fputs("# callgrind format\nversion: 1\ncreator: opconvert " PACKAGE_VERSION "\n", out);
	const char *command;
	TRY(export_command(writing->job, &command));
	if (*command)
		fprintf(out, "cmd: %s\n", command);
	for (size_t i = 0; i < view->caveats.count; i++)
		fprintf(out, "desc: Caveat: %s\n", view->caveats.items[i].text);
	fprintf(out, "desc: Calls: %s\npositions: instr line\n", describe_calls(writing));

	AUTO(string_pool_deinit) struct string_pool names = { 0 };
	for (size_t i = 0; i < writing->columns.count; i++) {
		const struct export_column *column = &writing->columns.items[i];
		const char *name;
		TRY(short_name(view, &names, column->name, &name));
		fprintf(out, "event: %s : %s (%s)\n", name, column->name, column->unit);
	}
	fputs("events:", out);
	for (uint32_t i = 1; i <= names.entries.count; i++)
		fprintf(out, " %s", string_pool_get(&names, i).data);
	fputc('\n', out);
	write_totals(writing, "summary:");
	return NULL;
}

static void write_number(FILE *out, const char *before, int64_t value)
{
	fputs_unlocked(before, out);
	fputs_unlocked(text_decimal(&(struct number_text){ 0 }, value), out);
}

static void write_position(FILE *out, const char *before, uint64_t address, uint32_t line)
{
	fputs_unlocked(before, out);
	fputs_unlocked(text_address(&(struct number_text){ 0 }, address), out);
	write_number(out, " ", line);
}

static struct opa_error *write_name(FILE *out, const char *prefix, const char *keyword,
				    struct string_pool *known, const char *name, uint32_t *id)
{
	uint32_t before = known->entries.count;
	name += strspn(name, " ");
	TRY(string_pool_add(known, bytes_of(*name ? name : "???"), id));
	fprintf(out, "%s%s=(%u)%s%s\n", prefix, keyword, *id, *id > before ? " " : "",
		*id > before ? string_pool_get(known, *id).data : "");
	return NULL;
}

/** Sets the current function, or with the prefix "c", the next callee. Function 0 is the root. */
static struct opa_error *write_function(struct writing *writing, const char *prefix, uint32_t index,
					const char *other_name)
{
	struct view *view = writing->job->view;
	FILE *out = writing->job->out;
	struct name_ids *ids = other_name ? &(struct name_ids){ 0 } : &writing->ids[index];
	if (ids->function) {
		write_number(out, *prefix ? "cob=(" : "ob=(", ids->object);
		write_number(out, *prefix ? ")\ncfi=(" : ")\nfl=(", ids->file);
		write_number(out, *prefix ? ")\ncfn=(" : ")\nfn=(", ids->function);
		fputs_unlocked(")\n", out);
		return NULL;
	}
	const struct view_function *function = view_function(view, index);
	AUTO(arena_deinit) struct arena scratch = { 0 };
	const char *file = "";
	if (function->source_file && !other_name)
		TRY(text_escape(&scratch, opa_text_get(view->profile, function->source_file), "",
				&file));
	TRY(write_name(out, prefix, "ob", &writing->objects,
		       function->image ? view->image_paths[function->image] : "", &ids->object));
	TRY(write_name(out, prefix, *prefix ? "fi" : "fl", &writing->files, file, &ids->file));
	return write_name(out, prefix, "fn", &writing->functions,
			  other_name
				  ?: index ? function->distinct_name
					   : "(root)",
			  &ids->function);
}

static struct opa_error *write_owner(struct writing *writing, const struct callgrind_entry *entry)
{
	struct view *view = writing->job->view;
	struct opa_bytes stand_in = { 0 };
	if (entry->closes_cycle)
		TRY(arena_format(&view->arena, &stand_in, "(cycle: %s calls %s)",
				 view_function(view, entry->function)->distinct_name,
				 view_function(view, entry->callee)->distinct_name));
	fputc('\n', writing->job->out);
	return write_function(writing, "", entry->function, stand_in.data);
}

static int compare_owners(const struct callgrind_entry *a, const struct callgrind_entry *b)
{
	return COMPARE(a->function, b->function)	 ?:
	       COMPARE(a->closes_cycle, b->closes_cycle) ?:
	       a->closes_cycle ? COMPARE(a->callee, b->callee) : 0;
}

/** Entries that compare equal differ only in their measure, and share a line. */
static int compare_entries(const void *left, const void *right, void *unused)
{
	const struct callgrind_entry *a = left, *b = right;
	return compare_owners(a, b) ?: COMPARE(a->callee, b->callee) ?:
	       COMPARE(a->address, b->address) ?: COMPARE(a->line, b->line);
}

static struct opa_error *write_line(struct writing *writing, const struct callgrind_entry *first,
				    const struct callgrind_entry *end)
{
	FILE *out = writing->job->out;
	if (first->callee) {
		const struct view_function *callee =
			view_function(writing->job->view, first->callee);
		TRY(write_function(writing, "c", first->callee, NULL));
		int64_t calls = 0;
		for (const struct callgrind_entry *entry = first; entry < end; entry++)
			TRY(checked_add(&calls, entry->calls));
		write_number(out, "calls=", calls ?: 1);
		write_position(out, " ", callee->address, callee->start_line);
	}
	write_position(out, first->callee ? "\n" : "", first->address, first->line);
	for (size_t i = 0; i < writing->columns.count; i++) {
		const struct export_column *column = &writing->columns.items[i];
		int64_t value = 0;
		for (const struct callgrind_entry *entry = first; entry < end; entry++)
			if (entry->measure == column->measure)
				value = export_value(column, entry->cost);
		write_number(out, " ", value);
	}
	fputc_unlocked('\n', out);
	return NULL;
}

typedef VECTOR(struct callgrind_entry) entry_vector;

static struct opa_error *write_sorted(struct writing *writing, const entry_vector *sorted)
{
	const struct callgrind_entry *entries = sorted->items;
	for (size_t first = 0, end; first < sorted->count; first = end) {
		for (end = first + 1; end < sorted->count; end++)
			if (compare_entries(&entries[first], &entries[end], NULL) != 0)
				break;
		if (first == 0 || compare_owners(&entries[first - 1], &entries[first]) != 0)
			TRY(write_owner(writing, &entries[first]));
		TRY(write_line(writing, &entries[first], &entries[end]));
	}
	return NULL;
}

/** Sorting one function's entries at a time keeps them in the cache until they are written. */
static struct opa_error *write_entries(struct writing *writing)
{
	uint32_t functions = writing->job->view->functions.count;
	AUTO(buckets_deinit) struct buckets by_function = { 0 };
	TRY(buckets_init(&by_function,
			 owners_in(&writing->entries, offsetof(struct callgrind_entry, function),
				   functions)));
	AUTO_FREE entry_vector entries = { 0 };
	for (uint32_t function = 0; function <= functions; function++) {
		struct bucket own = bucket_of(&by_function, function);
		entries.count = 0;
		for (size_t i = 0; i < own.count; i++)
			TRY(vector_append(&entries, intern_row(&writing->entries, own.items[i]),
					  1));
		vector_sort(&entries, compare_entries, NULL);
		TRY(write_sorted(writing, &entries));
	}
	return NULL;
}

/** Viewers show and sort by the first column, so a count that would mislead comes second. */
static void put_weights_first(const struct export_job *job, column_vector *columns)
{
	for (size_t i = 1; job->value != EXPORT_COUNT && i < columns->count; i++) {
		struct export_column count = columns->items[i - 1], weight = columns->items[i];
		if (count.measure == weight.measure &&
		    export_measure(job, weight.measure)->weights_differ) {
			columns->items[i - 1] = weight;
			columns->items[i] = count;
		}
	}
}

static struct opa_error *write_callgrind(const struct export_job *job)
{
	AUTO(writing_deinit) struct writing writing = { .job = job };
	TRY(export_columns(job, &writing.columns));
	put_weights_first(job, &writing.columns);
	if (writing.columns.count > MAX_COLUMNS)
		return error_new(
			OPA_ERROR_LIMIT,
			"%s has more events than KCachegrind can show; choose one with --event",
			job->view->name);
	TRY(callgrind_graph_build(job, &writing.entries));
	TRY(ALLOCATE(writing.ids, (size_t)job->view->functions.count + 1));
	TRY(write_header(&writing));

	TRY(write_entries(&writing));
	write_totals(&writing, "\ntotals:");
	return NULL;
}

const struct exporter callgrind_exporter = {
	.name = "callgrind",
	.summary = "for KCachegrind and callgrind_annotate",
	.patterns = (const char *const[]){ "callgrind.*", "*.callgrind", "*.callgrind.out", NULL },
	.needs_lines = true,
	.write = write_callgrind,
};
