/* All of a pprof file but its samples. Its parts come in any order, and refer to each other. */
#ifndef IMPORT_PPROF_TABLES_H
#define IMPORT_PPROF_TABLES_H

#include "common/intern.h"
#include "import/importer.h"
#include "import/pprof/fields.h"
#include "import/pprof/pruning.h"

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
	bool is_dropped;
};

struct pprof_line {
	uint64_t function_id;
	int64_t line, column;
};

struct pprof_location {
	uint64_t id;
	uint64_t mapping_id, address;
	size_t first_line, line_count;
	opa_index row;	  ///< Without the inlined functions that are dropped.
	bool has_dropped; ///< One of its functions is dropped, and so is whatever it calls.
	bool is_dropped;  ///< That is its outermost.
};

struct pprof_tables {
	struct opa_profile *profile;
	u32_vector texts; ///< By pprof's index of a string.
	VECTOR(Pprof__ValueType) sample_types;
	struct intern mappings, functions, locations;
	VECTOR(struct pprof_function) unnumbered; ///< Functions with the id 0, until all is taken.
	VECTOR(struct pprof_line) lines;
	VECTOR(int64_t) comments;
	Pprof__ValueType period_type;
	int64_t start_time, duration, period, default_sample_type, drop_frames, keep_frames;
	struct pruning pruning;
	struct {
		const char *what; ///< NULL unless two of some kind have one id.
		uint64_t id;
	} repeated;
	size_t empty_strings; ///< A file's strings start with one.
	bool is_joined;	      ///< It has two start times.
	bool dangles;	      ///< Something was referred to that is not there.
};

struct pprof_tables pprof_tables_for(struct opa_profile *profile);
void pprof_tables_deinit(struct pprof_tables *tables);

/** Keeps what @p piece, a profile of one field, holds. */
struct opa_error *pprof_tables_take(struct pprof_tables *tables, const Pprof__Profile *piece);

/** Once all is taken: gives ids to the functions that have none, where it is clear which. */
struct opa_error *pprof_tables_number_functions(struct pprof_tables *tables);

/** After that: adds the images and locations, with names from files where they lack any. */
struct opa_error *pprof_tables_add_code(struct pprof_tables *tables,
					const struct import_target *target);

// Each of these gives zeros, and sets `dangles`, for what is not there.
opa_text pprof_tables_text(struct pprof_tables *tables, int64_t index);
struct pprof_location pprof_tables_location(struct pprof_tables *tables, uint64_t id);

#endif
