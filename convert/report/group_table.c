/* The report with --by: a row and a bar for each group. */
#include "common/text.h"
#include "convert/report/groups.h"
#include "convert/report/text.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
	BAR_WIDTH = 40,
	LEAST_COUNT_WIDTH = 8,
	/** A longer name pushes its own bar along, and no other. */
	MOST_NAME_WIDTH = 48,
	/** Times with no samples get rows too, up to so many together. */
	MOST_EMPTY_ROWS = 60,
};

struct group_table {
	struct report_groups groups;
	const struct groups *all;
	FILE *out;
	int widths[ARRAY_SIZE(((struct group_keys *)NULL)->items)];
	int count_width;
	double longest; ///< The weight that a whole bar stands for.
};

static void group_table_deinit(struct group_table *table)
{
	report_groups_deinit(&table->groups);
}

/** In characters, of valid UTF-8. */
static int width_of(struct opa_bytes text)
{
	int width = 0;
	for (size_t i = 0; i < text.size; i++)
		width += (text.data[i] & 0xc0) != 0x80;
	return width;
}

static const char *name_at(const struct group_table *table, uint32_t group, size_t depth)
{
	return group_name(table->all, group_ancestor(table->all, group, depth));
}

static void measure_table(struct group_table *table)
{
	const u32_vector *order = &table->groups.order;
	for (size_t depth = 0; depth < table->all->keys.count; depth++) {
		int width = width_of(table->all->keys.items[depth].name);
		for (size_t i = 0; i < order->count; i++)
			width = MAX(width,
				    width_of(bytes_of(name_at(table, order->items[i], depth))));
		table->widths[depth] = MIN(width, MOST_NAME_WIDTH);
	}
	table->count_width = LEAST_COUNT_WIDTH;
	for (size_t i = 0; i < table->groups.report->classes.count; i++)
		table->count_width =
			MAX(table->count_width,
			    snprintf(NULL, 0, "%" PRId64, table->groups.totals[i].count));
	for (size_t i = 0; i < order->count; i++)
		table->longest = fmax(
			table->longest,
			fabs((double)report_group_costs(&table->groups, order->items[i])->weight));
}

static void print_name(const struct group_table *table, size_t depth, struct opa_bytes name,
		       bool ends_line)
{
	text_print(table->out, name);
	if (!ends_line)
		fprintf(table->out, "%*s", MAX(table->widths[depth] - width_of(name), 0) + 2, "");
}

static void print_titles(const struct group_table *table)
{
	const struct group_keys *keys = &table->all->keys;
	for (size_t i = 0; i < table->groups.report->classes.count; i++)
		fprintf(table->out, "%-*s %-8s ", table->count_width, "samples", "%");
	for (size_t depth = 0; depth < keys->count; depth++)
		print_name(table, depth, keys->items[depth].name, depth + 1 == keys->count);
	fputc('\n', table->out);
}

/** Where the groups know their time on a CPU, the rest of the bar is dots. */
static void print_bar(const struct group_table *table, uint32_t group, int64_t weight, long length)
{
	long solid = length;
	if (table->all->shows_running)
		solid = lround((double)length * (double)group_at(table->all, group)->running /
			       (double)MAX(weight, 1));
	for (long i = 0; i < length; i++)
		fputc(weight < 0 ? '-' : i < solid ? '#' : '.', table->out);
}

/** With @p empty_time, it is the row of that time, which follows @p group and has no samples. */
static void print_row(const struct group_table *table, uint32_t group, const char *empty_time)
{
	const struct report_groups *groups = &table->groups;
	const struct cost *costs = report_group_costs(groups, empty_time ? 0 : group);
	for (size_t i = 0; i < groups->report->classes.count; i++)
		fprintf(table->out, "%-*" PRId64 " %-8s ", table->count_width, costs[i].count,
			format_percent(costs[i].weight, groups->totals[i].weight).text);
	long bar =
		costs->weight
			? MAX(lround(BAR_WIDTH * fabs((double)costs->weight) / table->longest), 1)
			: 0;
	for (size_t depth = 0; depth < table->all->keys.count; depth++) {
		bool is_last = depth + 1 == table->all->keys.count;
		print_name(
			table, depth,
			bytes_of(is_last && empty_time ? empty_time : name_at(table, group, depth)),
			is_last && !bar);
	}
	print_bar(table, group, costs->weight, bar);
	fputc('\n', table->out);
}

/** Without these rows, a busy minute and a busy minute an hour later would look like one peak. */
static void print_gap(const struct group_table *table, uint32_t before, uint32_t after)
{
	const struct group_key *key = &table->all->keys.items[table->all->keys.count - 1];
	const struct group *from = group_at(table->all, before), *to = group_at(table->all, after);
	if (key->kind != GROUP_BY_DATE || from->parent != to->parent || !from->date ||
	    to->date < from->date || table->groups.report->options->threshold > 0)
		return;
	int64_t unit = key->unit * NANOSECONDS_PER_SECOND;
	if (((uint64_t)to->date - (uint64_t)from->date) / (uint64_t)unit > MOST_EMPTY_ROWS) {
		if (!table->groups.report->options->no_header)
			fputs("...\n", table->out);
		return;
	}
	// Changes of the clocks make some days and hours shorter, so the steps are too.
	struct date_text last = date_format(from->date, key->unit);
	for (int64_t step = unit / 2, date = from->date; to->date - date > step;) {
		date += step;
		struct date_text next = date_format(date, key->unit);
		if (strcmp(next.text, last.text) != 0 &&
		    strcmp(next.text, group_name(table->all, after)) != 0)
			print_row(table, before, next.text);
		last = next;
	}
}

static struct opa_error *write_section(struct group_table *table, uint32_t group)
{
	const struct group_keys *keys = &table->all->keys;
	for (size_t depth = 0; depth < keys->count; depth++) {
		fputs(depth ? ", " : "\n", table->out);
		text_print(table->out, keys->items[depth].name);
		fprintf(table->out, " %s", name_at(table, group, depth));
	}
	fputs(":\n", table->out);
	TRY(report_enter_group(&table->groups, group));
	return write_functions(table->groups.report, table->out);
}

struct opa_error *write_groups(struct report *report, FILE *out)
{
	AUTO(group_table_deinit)
	struct group_table table = { .all = &report->view->groups, .out = out };
	TRY(report_groups_init(&table.groups, report));
	const u32_vector *order = &table.groups.order;
	measure_table(&table);
	if (!report->options->no_header)
		print_titles(&table);
	for (size_t i = 0; i < order->count; i++) {
		if (i)
			print_gap(&table, order->items[i - 1], order->items[i]);
		print_row(&table, order->items[i], NULL);
	}
	for (size_t i = 0; report->options->symbols && i < order->count; i++)
		TRY(write_section(&table, order->items[i]));
	return NULL;
}
