/*
 * Every table and its columns. Checking, ordering, copying, encoding and decoding rows are all
 * driven from here, and nothing follows from a table's place in enum opa_table but the tables that
 * it may refer to.
 *
 * The format grows in one way. A row never gains a member, so a new fact is a new table: at the end
 * of enum opa_table and of archive.proto's Block, with an entry in schema.c that gives its kind and
 * its rule for equal rows, and a paragraph in spec/format.md.
 */
#ifndef FORMAT_SCHEMA_H
#define FORMAT_SCHEMA_H

#include "format/model.h"

#include <stddef.h>

enum column_type {
	COLUMN_NUMBER,
	COLUMN_TEXT,
	COLUMN_REFERENCE,
	COLUMN_PARENT, ///< A reference to an earlier row of its own table. It is the first column.
};

struct column {
	const char *name;
	uint16_t offset;
	uint8_t width;	///< 4 or 8 bytes.
	uint8_t type;	///< enum column_type
	uint8_t target; ///< enum opa_table, for a reference or parent.
	/** The row says something about the row that this refers to, and is of no use without it.
	 */
	bool is_subject;
};

/** Which blocks hold a table, and how long its rows stay in memory. */
enum table_kind {
	TABLE_DEFINITIONS,
	TABLE_ATTACHMENTS,
	TABLE_MEASUREMENTS, ///< Nothing refers to its rows, and a writer's flush removes them.
};

/** What becomes of two rows with one key. */
enum merge_rule {
	KEEP_LESSER_ROW,
	ADD_UP_ROWS, ///< The columns after the key, which are signed and have 64 bits.
};

struct table_schema {
	const char *name;
	const struct column *columns; ///< In the order by which rows are sorted; the key first.
	size_t column_count;
	uint32_t row_size;
	uint32_t key_size;
	enum table_kind kind;
	enum merge_rule rule;
	/** It says what is held of a run, and how far to trust that. Its first column is the run.
	 */
	bool is_provenance;
};

/** Room for a row of any table. */
union any_row {
	struct opa_run largest;
	char bytes[sizeof(struct opa_run)];
};

struct row_slice {
	enum opa_table table;
	uint32_t first; ///< The number of the first row; 0 for measurements, which have none.
	uint32_t count;
	char *rows;
};

const struct table_schema *schema_of(enum opa_table table);

static inline const void *profile_row(const struct opa_profile *profile, enum opa_table table,
				      opa_index index)
{
	return (const char *)opa_rows(profile, table) + (size_t)index * schema_of(table)->row_size;
}

static inline bool table_is_known(enum opa_table table)
{
	return (unsigned)table < OPA_TABLE_COUNT;
}

static inline bool table_is_summed(enum opa_table table)
{
	return schema_of(table)->rule == ADD_UP_ROWS;
}

static inline bool table_has_measurements(enum opa_table table)
{
	return schema_of(table)->kind == TABLE_MEASUREMENTS;
}

static inline bool table_is_tree(const struct table_schema *schema)
{
	return schema->columns[0].type == COLUMN_PARENT;
}

static inline bool table_has_texts(const struct table_schema *schema)
{
	for (size_t c = 0; c < schema->column_count; c++)
		if (schema->columns[c].type == COLUMN_TEXT)
			return true;
	return false;
}

static inline bool column_is_key(const struct table_schema *schema, const struct column *column)
{
	return column->offset < schema->key_size;
}

static inline bool is_stack_location(enum opa_table table, const struct column *column)
{
	return table == OPA_STACKS && column->offset == offsetof(struct opa_stack, location);
}

static inline bool column_refers(const struct column *column)
{
	return column->type == COLUMN_REFERENCE || column->type == COLUMN_PARENT;
}

static inline uint64_t column_get(const struct column *column, const void *row)
{
	const void *member = (const char *)row + column->offset;
	return column->width == 8 ? *(const uint64_t *)member : *(const uint32_t *)member;
}

static inline void column_set(const struct column *column, void *row, uint64_t value)
{
	void *member = (char *)row + column->offset;
	if (column->width == 8)
		*(uint64_t *)member = value;
	else
		*(uint32_t *)member = (uint32_t)value;
}

static inline opa_index provenance_run(enum opa_table table, const void *row)
{
	return (opa_index)column_get(schema_of(table)->columns, row);
}

/** Orders two values of a column: texts bytewise, anything else as unsigned numbers. */
static inline int column_compare(const struct opa_profile *profile, const struct column *column,
				 uint64_t a, uint64_t b)
{
	if (a == b)
		return 0;
	if (column->type != COLUMN_TEXT)
		return a < b ? -1 : 1;
	return bytes_compare(opa_text_get(profile, (opa_text)a),
			     opa_text_get(profile, (opa_text)b));
}

#endif
