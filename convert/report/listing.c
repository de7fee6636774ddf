#include "convert/report/listing.h"

#include "common/text.h"

#include <sys/param.h>

struct opa_error *report_source_line(struct report *report, const struct view_frame *frame,
				     struct source_line *ret)
{
	*ret = (struct source_line){ "", 0 };
	if (!report->options->debug_info || !frame->file)
		return NULL;
	TRY(view_text(report->view, frame->file, &ret->file));
	if (!report->options->long_filenames)
		ret->file = bytes_base_name(bytes_of(ret->file)).data;
	ret->line = frame->line;
	return NULL;
}

struct opa_error *report_image_path(const struct report *report, opa_index image, const char **ret)
{
	struct view *view = report->view;
	struct file_search *search = &view->options->search;
	struct wanted_binary wanted = { .image = image_description_of(view->profile, image) };
	struct located_file found = { 0 };
	// Loading has given the same warnings.
	AUTO(notices_deinit) struct notices repeated = { 0 };
	if (wanted.image.identity_kind == OPA_IDENTITY_PATH && !report->options->xml &&
	    (file_search_has_root(search) || search->image_paths.count))
		TRY(find_binary(search, &wanted, &repeated, &found));
	AUTO(elf_file_guard) struct elf_file *file = found.elf;
	*ret = view->image_paths[image];
	return file ? text_escape(&view->arena, bytes_of(found.path), "", ret) : NULL;
}

static struct opa_error *name_image(struct listing *listing, opa_index image, const char **ret)
{
	*ret = listing->image_names[image];
	if (*ret)
		return NULL;
	const char *path;
	TRY(report_image_path(listing->report, image, &path));
	*ret = listing->report->options->long_filenames ? path
							: bytes_base_name(bytes_of(path)).data;
	listing->image_names[image] = *ret;
	return NULL;
}

static struct opa_error *describe_row(struct listing *listing, uint32_t row, struct listed *ret)
{
	struct report *report = listing->report;
	const struct view_function *function = report_function(report, row);
	opa_index application = cost_table_key(&report->symbols, row).first;
	*ret = (struct listed){
		.row = row,
		.name = function->name,
		.is_dependent = report_image(report, row) != application,
		.address = function->address,
		.costs = cost_table_costs(&report->symbols, row),
	};
	TRY(name_image(listing, report_image(report, row), &ret->image));
	TRY(name_image(listing, application, &ret->application));
	struct view_frame entry = view_entry(report->view, function);
	return report_source_line(report, &entry, &ret->source);
}

/** Whether some class has samples of several applications. */
static struct opa_error *find_mixed_class(const struct cost_table *symbols, bool *ret)
{
	AUTO_FREE uint32_t *first_rows = NULL;
	TRY(ALLOCATE(first_rows, symbols->columns));
	*ret = false;
	for (uint32_t row = 1; row <= symbols->keys.count; row++) {
		for (size_t i = 0; i < symbols->columns; i++) {
			if (!cost_table_costs(symbols, row)[i].count)
				continue;
			first_rows[i] = first_rows[i] ?: row;
			*ret |= cost_table_key(symbols, row).first !=
				cost_table_key(symbols, first_rows[i]).first;
		}
	}
	return NULL;
}

struct opa_error *listing_init(struct listing *listing, struct report *report)
{
	listing->report = report;
	listing->address_digits = 8;
	TRY(report_totals(report, &listing->totals));
	listing->count_digits = report_count_digits(report);
	TRY(ALLOCATE(listing->image_names,
		     (size_t)opa_count(report->view->profile, OPA_IMAGES) + 1));
	TRY(vector_resize(&listing->symbols, (size_t)report->symbols.keys.count + 1));
	for (uint32_t row = 1; row <= report->symbols.keys.count; row++)
		TRY(describe_row(listing, row, listing_row(listing, row)));
	return find_mixed_class(&report->symbols, &listing->shows_application);
}

void listing_deinit(struct listing *listing)
{
	free(listing->symbols.items);
	free(listing->order.items);
	free(listing->totals);
	free(listing->image_names);
}

void listing_take_totals(struct listing *listing, const struct cost_table *totals)
{
	for (uint32_t i = 1; i <= totals->keys.count; i++)
		listing_row(listing, cost_table_key(totals, i).first)->inclusive =
			cost_table_costs(totals, i);
}

static int compare_by(enum sort_key key, const struct listed *a, const struct listed *b)
{
	switch (key) {
	case SORT_SAMPLE:
		return COMPARE((b->inclusive ?: b->costs)->weight,
			       (a->inclusive ?: a->costs)->weight)
			       ?: COMPARE(b->costs->weight, a->costs->weight);
	case SORT_IMAGE:
		return strcmp(a->image, b->image);
	case SORT_APPLICATION:
		return strcmp(a->application, b->application);
	case SORT_SYMBOL:
		return strcmp(a->name, b->name);
	case SORT_DEBUG:
		return strcmp(a->source.file, b->source.file)
			       ?: COMPARE(a->source.line, b->source.line);
	default:
		return COMPARE(a->address, b->address);
	}
}

int listing_compare(const struct listing *listing, const struct listed *a, const struct listed *b)
{
	const struct report_options *options = listing->report->options;
	int order = 0;
	for (size_t i = 0; !order && i < options->sort_count; i++)
		order = compare_by(options->sort[i], a, b);
	for (enum sort_key key = 0; !order && key < SORT_KEY_COUNT; key++)
		order = compare_by(key, a, b);
	return order ?: COMPARE(a->row, b->row);
}

static int compare_places(const void *left, const void *right, void *context)
{
	const struct listing *listing = context;
	int order = listing_compare(listing, listing_row(listing, *(const uint32_t *)left),
				    listing_row(listing, *(const uint32_t *)right));
	return listing->report->options->reverse ? -order : order;
}

void listing_arrange(struct listing *listing)
{
	vector_sort(&listing->order, compare_places, listing);
	for (size_t i = 0; i < listing->order.count; i++) {
		const struct listed *symbol = listing_shown(listing, i);
		listing->shows_image |= symbol->is_dependent;
		if (symbol->address > UINT32_MAX)
			listing->address_digits = 16;
	}
}

struct opa_error *listing_choose(struct listing *listing)
{
	const struct report *report = listing->report;
	for (uint32_t row = 1; row <= report->symbols.keys.count; row++) {
		const struct listed *symbol = listing_row(listing, row);
		if (report->is_chosen[cost_table_key(&report->symbols, row).second] &&
		    report_reaches_threshold(report, symbol->inclusive ?: symbol->costs,
					     listing->totals))
			TRY(vector_push(&listing->order, row));
	}
	listing_arrange(listing);
	return NULL;
}
