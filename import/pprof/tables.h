/* All of a pprof file but its samples. Its parts come in any order, and refer to each other. */
#ifndef IMPORT_PPROF_TABLES_H
#define IMPORT_PPROF_TABLES_H

#include "common/intern.h"
#include "import/importer.h"
#include "import/pprof/fields.h"

enum {
	PPROF_MAX_SAMPLE_TYPES = 256
};

struct pprof_mapping {
	uint64_t id;
	Pprof__Mapping message;
	bool lacks_names;
	opa_index image;
	uint64_t bias; ///< From pprof's addresses to the image's.
};

struct pprof_function {
	uint64_t id;
	int64_t name, system_name, file, start_line;
};

struct pprof_line {
	uint64_t function_id;
	int64_t line, column;
};

struct pprof_location {
	uint64_t id;
	uint64_t mapping_id, address;
	size_t first_line, line_count;
	opa_index row;
};

struct pprof_tables {
	struct opa_profile *profile;
	u32_vector texts; ///< By pprof's index of a string.
	VECTOR(Pprof__ValueType) sample_types;
	struct intern mappings, functions, locations;
	VECTOR(struct pprof_line) lines;
	VECTOR(int64_t) comments;
	Pprof__ValueType period_type;
	int64_t start_time, duration, period, default_sample_type, drop_frames;
	bool has_repeats; ///< Of an id, or of the start time.
	bool dangles;	  ///< Something was referred to that is not there.
};

struct pprof_tables pprof_tables_for(struct opa_profile *profile);
void pprof_tables_deinit(struct pprof_tables *tables);

/** Keeps what @p piece, a profile of one field, holds. */
struct opa_error *pprof_tables_take(struct pprof_tables *tables, const Pprof__Profile *piece);

/** Once all is taken: adds the images and locations, with names from files where they lack any. */
struct opa_error *pprof_tables_add_code(struct pprof_tables *tables,
					const struct import_target *target);

// Each of these gives 0, and sets `dangles`, for what is not there.
opa_text pprof_tables_text(struct pprof_tables *tables, int64_t index);
opa_index pprof_tables_location(struct pprof_tables *tables, uint64_t id);

#endif
