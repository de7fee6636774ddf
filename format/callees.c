#include "format/callees.h"

#include "common/intern.h"
#include "format/column_reader.h"

#include <sys/param.h>

enum {
	MAX_RANK = 127,
	/** Further down a list, a rank takes about as many bits as a step. */
	MAX_WRITTEN_RANK = 32,
};

/** What a location that is not in its caller's list is counted from. */
enum origin {
	FROM_SIBLING,
	FROM_CALLEE,
	FROM_ZERO,
	ORIGIN_COUNT,
};

/** An entry in a list of callees. Entries count from 1. */
struct callee {
	uint32_t location;
	uint32_t next;
	uint32_t list; ///< Of its own callees, once that has been looked up.
};

struct row {
	uint32_t entry;
	uint32_t last_child; ///< Its entry.
};

/** The head of a caller's list, or the last child of a parent in another block. */
struct link {
	uint32_t owner;
	uint32_t entry;
};

struct model {
	uint32_t first;
	VECTOR(struct row) rows;
	VECTOR(struct callee) entries;
	struct intern lists;
	struct intern outer_parents;
	u64_vector steps[ORIGIN_COUNT];

	// Of the current row.
	uint32_t *head;
	uint32_t *last_child;
	uint32_t unlisted; ///< The head, for a row whose caller is not known.
};

static void model_deinit(struct model *model)
{
	free(model->rows.items);
	free(model->entries.items);
	intern_deinit(&model->lists);
	intern_deinit(&model->outer_parents);
	for (enum origin origin = 0; origin < ORIGIN_COUNT; origin++)
		free(model->steps[origin].items);
}

static struct opa_error *model_init(struct model *model, const Oparchive__Stacks *message)
{
	model->first = message->first;
	model->lists = model->outer_parents = INTERN_OF(struct link, owner);
	TRY(vector_reserve(&model->rows, message->rows));
	TRY(vector_reserve(&model->entries, (size_t)message->rows + 1));
	return vector_resize(&model->entries, 1);
}

static inline struct opa_error *begin_row(struct model *model, uint32_t parent)
{
	struct link *link;
	if (parent < model->first) {
		TRY(intern_get(&model->outer_parents, &(struct link){ .owner = parent }, &link));
		model->last_child = &link->entry;
		model->unlisted = 0;
		model->head = &model->unlisted;
		return NULL;
	}
	struct row *row = &model->rows.items[parent - model->first];
	struct callee *caller = &model->entries.items[row->entry];
	if (!caller->list)
		TRY(intern_add(&model->lists, &(struct link){ .owner = caller->location },
			       &caller->list));
	link = intern_row(&model->lists, caller->list);
	model->head = &link->entry;
	model->last_child = &row->last_child;
	return NULL;
}

/** Gives the row the entry that @p link leads to, and moves that to the front of its list. */
static inline uint32_t end_row(struct model *model, uint32_t *link)
{
	uint32_t entry = *link;
	struct callee *callee = &model->entries.items[entry];
	*link = callee->next;
	callee->next = *model->head;
	*model->head = *model->last_child = entry;
	model->rows.items[model->rows.count++] = (struct row){ .entry = entry };
	return callee->location;
}

static uint32_t end_row_with_new_entry(struct model *model, uint32_t location)
{
	uint32_t entry = (uint32_t)model->entries.count++;
	model->entries.items[entry] = (struct callee){ .location = location };
	return end_row(model, &entry);
}

static enum origin find_origin(const struct model *model, uint32_t *location)
{
	*location = model->entries.items[*model->last_child ?: *model->head].location;
	return *model->last_child ? FROM_SIBLING : *model->head ? FROM_CALLEE : FROM_ZERO;
}

static struct opa_error *encode_row(struct model *model, uint32_t location, uint64_t *code)
{
	uint32_t *link = model->head;
	for (*code = 1; *link && *code <= MAX_WRITTEN_RANK; ++*code) {
		if (model->entries.items[*link].location == location) {
			end_row(model, link);
			return NULL;
		}
		link = &model->entries.items[*link].next;
	}
	*code = 0;
	uint32_t from;
	enum origin origin = find_origin(model, &from);
	end_row_with_new_entry(model, location);
	return vector_push(&model->steps[origin], origin == FROM_CALLEE
							  ? zigzag((uint64_t)location - from)
							  : (uint64_t)location - from);
}

struct opa_error *callees_encode(struct arena *arena, const struct opa_stack *stacks,
				 Oparchive__Stacks *message)
{
	AUTO(model_deinit) struct model model = { 0 };
	AUTO_FREE u64_vector codes = { 0 };
	TRY(model_init(&model, message));
	TRY(vector_reserve(&codes, message->rows));
	for (size_t i = 0; i < message->rows; i++) {
		TRY(begin_row(&model, stacks[i].parent));
		TRY(encode_row(&model, stacks[i].location, &codes.items[i]));
	}

	Oparchive__Column **columns[] = { &message->sibling_steps, &message->callee_steps,
					  &message->stated_locations };
	for (enum origin origin = 0; origin < ORIGIN_COUNT; origin++)
		TRY(column_encode(arena, model.steps[origin].items, model.steps[origin].count,
				  columns[origin]));
	return column_encode(arena, codes.items, message->rows, &message->location);
}

struct steps {
	struct column_reader reader;
	size_t left;
};

static struct opa_error *open_steps(const Oparchive__Stacks *message, struct steps *ret)
{
	const Oparchive__Column *columns[] = { message->sibling_steps, message->callee_steps,
					       message->stated_locations };
	for (enum origin origin = 0; origin < ORIGIN_COUNT; origin++) {
		const Oparchive__Column *column = columns[origin];
		struct steps *steps = &ret[origin];
		steps->left = column && column->n_planes ? column->planes[0].len : message->rows;
		if (steps->left > message->rows)
			return error_new(OPA_ERROR_CORRUPT, "it has more steps than rows");
		TRY(column_reader_open(column, steps->left, &steps->reader));
	}
	return NULL;
}

static struct opa_error *decode_row(struct model *model, struct steps *steps, uint64_t code,
				    opa_index *ret)
{
	if (code) {
		uint32_t *link = model->head;
		for (uint64_t rank = 1; *link && rank < code && rank < MAX_RANK; rank++)
			link = &model->entries.items[*link].next;
		if (!*link || code > MAX_RANK)
			return error_new(OPA_ERROR_CORRUPT, "a rank is past the end of its list");
		*ret = end_row(model, link);
		return NULL;
	}
	uint32_t from;
	enum origin origin = find_origin(model, &from);
	if (!steps[origin].left--)
		return error_new(OPA_ERROR_CORRUPT, "it has too few steps");
	uint64_t step = column_next(&steps[origin].reader);
	uint64_t location = from + (origin == FROM_CALLEE ? unzigzag(step) : step);
	if (location > UINT32_MAX)
		return error_new(OPA_ERROR_CORRUPT, "a value does not fit in 32 bits");
	*ret = end_row_with_new_entry(model, (uint32_t)location);
	return NULL;
}

struct opa_error *callees_decode(const Oparchive__Stacks *message, struct opa_stack *stacks,
				 opa_index *ret)
{
	AUTO(model_deinit) struct model model = { 0 };
	struct steps steps[ORIGIN_COUNT];
	struct column_reader codes;
	TRY(model_init(&model, message));
	TRY(open_steps(message, steps));
	TRY(column_reader_open(message->location, message->rows, &codes));
	opa_index greatest = 0;
	for (size_t i = 0, count = message->rows; i < count; i++) {
		TRY(begin_row(&model, stacks[i].parent));
		TRY(decode_row(&model, steps, column_next(&codes), &stacks[i].location));
		greatest = MAX(greatest, stacks[i].location);
	}
	*ret = greatest;
	return NULL;
}
