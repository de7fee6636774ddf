/*
 * What Android's simpleperf adds to perf.data.
 *
 * simpleperf unwinds and finds symbols on the device, so its samples have whole call chains, and a
 * table lists each sampled file with the symbols that were hit. Files include those of the Java
 * runtime, ART: dex files, which are mapped as data, and a made-up file for each batch of compiled
 * methods. import/perf reads the container, and hands the rest to these functions.
 */
#ifndef IMPORT_SIMPLEPERF_SIMPLEPERF_H
#define IMPORT_SIMPLEPERF_SIMPLEPERF_H

#include "common/intern.h"
#include "track/record.h"

struct perf_data;
struct tracker;

enum {
	SIMPLEPERF_FIRST_RECORD = 32769,
	SIMPLEPERF_LAST_RECORD = 32778,
	SIMPLEPERF_FIRST_FEATURE = 128,
	SIMPLEPERF_LAST_FEATURE = 134,
	/** In a mapping's protection: the code was generated, and its file is made up. */
	SIMPLEPERF_GENERATED = 0x4000,
};

static inline bool simpleperf_owns_record(uint32_t type)
{
	return type >= SIMPLEPERF_FIRST_RECORD && type <= SIMPLEPERF_LAST_RECORD;
}

enum listed_type {
	LISTED_KERNEL,
	LISTED_MODULE,
	LISTED_ELF,
	LISTED_DEX,
	LISTED_SYMBOL_MAP, ///< The perf-PID.map of a JIT compiler other than ART.
};

struct listed_symbol {
	uint64_t start;
	uint64_t size;
	struct opa_bytes name;
};

#define NO_OFFSET UINT64_MAX

struct simpleperf_file {
	struct fingerprint key;

	struct opa_bytes path;
	enum listed_type type;
	uint64_t lowest_address; ///< Of its code, among the addresses of its symbols.
	uint64_t lowest_offset;	 ///< Of that in the file or the module's memory, or NO_OFFSET.
	VECTOR(struct listed_symbol) symbols;
};

struct simpleperf {
	bool is_recorder; ///< It wrote this recording.
	bool has_facts;	  ///< Which releases since 2017 write.
	bool traces_off_cpu;
	int64_t end_time; ///< Since 1970, to the second; 0 if it is not known.
	struct opa_bytes app;
	struct opa_bytes android_version;
	struct opa_bytes android_build;
	char_vector kallsyms;
	char_vector first_records; ///< Mappings that belong before the data.

	struct intern files;
	struct intern file_ids;	   ///< By which the records of old releases refer to files.
	struct intern symbol_maps; ///< By pid.
	char_vector pieces;	   ///< Of a long record.
};

// files.c

void simpleperf_init(struct simpleperf *simpleperf);
void simpleperf_deinit(struct simpleperf *simpleperf);

/** The file that a mapping has this path for, or NULL. Adding a file may move it. */
const struct simpleperf_file *simpleperf_find_file(const struct simpleperf *simpleperf,
						   struct opa_bytes path);

/** These take the table of files, in its two forms. Damage is an overrun of the cursor. */
struct opa_error *simpleperf_take_files(struct perf_data *recording, struct cursor *table);
struct opa_error *simpleperf_take_protobuf_files(struct perf_data *recording, struct cursor *table);

/** These take the bodies of the records that old releases wrote instead. */
struct opa_error *simpleperf_take_file_record(struct perf_data *recording, struct cursor *body);
struct opa_error *simpleperf_take_symbol_record(struct perf_data *recording, struct cursor *body);

/** Call with each record before @p tracker gets it: symbol maps have no mappings of their own. */
struct opa_error *simpleperf_map_symbols(struct simpleperf *simpleperf, struct tracker *tracker,
					 const struct record *record);

// facts.c

/** Takes the keys and values that describe the device, the app and the events. */
struct opa_error *simpleperf_take_facts(struct perf_data *recording, struct cursor *table);

/** Gives the labels that say what was recorded, or 0. */
struct opa_error *simpleperf_add_labels(const struct simpleperf *simpleperf,
					struct opa_profile *profile, opa_index *ret);

struct chain_traits simpleperf_chain_traits(const struct perf_data *recording);

// records.c

/** Takes a whole record of one of its own types. One that is damaged is counted. */
struct opa_error *simpleperf_take_record(struct perf_data *recording, struct opa_bytes record);

struct opa_error *simpleperf_take_first_records(struct perf_data *recording, struct cursor *table);

/** Makes a decoded mapping mean what it would in perf's recordings. */
void simpleperf_correct_map(const struct simpleperf *simpleperf, struct record *record);

#endif
