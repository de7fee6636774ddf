/*
 * The rows of a profile. spec/format.md gives the meaning of each member at length.
 *
 * Rows refer to one another by number, counting from 1, and 0 always means none or unknown.
 * Times are in nanoseconds. In each row, the members above the blank line are its key: a table
 * holds one row for each key. Enumerations may hold values from a later release.
 *
 * These structs never change. What a later release adds to a row, it offers as another table.
 */
#ifndef OPARCHIVE_MODEL_H
#define OPARCHIVE_MODEL_H

#include <stdint.h>

/** The number of a row. */
typedef uint32_t opa_index;
/** The number of a byte string, for opa_text_get(). 0 is the empty one. */
typedef uint32_t opa_text;

/**
 * Each of these refers only to itself and to those before it. Later releases add at the end, so a
 * table's place says nothing of its kind. In tables of measurements, rows with one key add up.
 */
enum opa_table {
	OPA_LABELS,
	OPA_RUNS,
	OPA_EVENTS,
	OPA_IMAGES,
	OPA_LOADS,
	OPA_PROCESSES,
	OPA_THREADS,
	OPA_EXITS,
	OPA_MAPPINGS,
	OPA_FUNCTIONS,
	OPA_FRAMES,
	OPA_SYMBOLS,
	OPA_LINES,
	OPA_LOCATIONS,
	OPA_STACKS,
	OPA_HISTOGRAMS,
	OPA_ATTACHMENTS,
	OPA_PARTS,   ///< Measurements.
	OPA_LOSSES,  ///< Measurements.
	OPA_ARCS,    ///< Measurements.
	OPA_BINS,    ///< Measurements.
	OPA_SAMPLES, ///< Measurements.
	OPA_CAVEATS, ///< Measurements.
	OPA_ORIGINS,
	OPA_PART_STARTS,
	OPA_FILTERS,
	OPA_PORTIONS, ///< Measurements.
	OPA_ALIASES,
	OPA_DISCRIMINATORS,
	OPA_TABLE_COUNT
};

/** A set of labels: this one, and those of its parent. Make sets with opa_label_insert(). */
struct opa_label {
	int64_t number;
	opa_index parent;
	opa_text key;
	opa_text text;
	opa_text unit;
	uint32_t is_number;
};

enum opa_byte_order {
	OPA_LITTLE_ENDIAN = 1,
	OPA_BIG_ENDIAN,
};

enum opa_stack_method {
	OPA_STACKS_NONE,
	OPA_STACKS_FRAME_POINTERS,
	OPA_STACKS_UNWOUND,
	OPA_STACKS_IMPORTED,
};

/** What reports show side by side unless told to merge it. */
enum opa_separate {
	OPA_SEPARATE_THREADS = 1,
	OPA_SEPARATE_CPUS = 2,
};

/** One recording, and the machine that it was made on. */
struct opa_run {
	opa_text id; ///< 16 bytes: random, or derived from an imported file's content.

	opa_text host;
	opa_text kernel;       ///< As `uname -r`.
	opa_text architecture; ///< As `uname -m`.
	uint32_t word_bits;
	uint32_t byte_order; ///< enum opa_byte_order
	opa_text cpu_vendor;
	opa_text cpu_model;
	opa_text cpu_type;   ///< For programs to compare: "AuthenticAMD-25-1", "arm/armv7".
	opa_text core_types; ///< Where cores differ: "cpu_core=0-7 cpu_atom=8-15".
	uint32_t cpu_count;
	opa_text command;      ///< Each argument is followed by a NUL.
	opa_text sampler;      ///< "perf", or the name of an imported format.
	uint32_t stack_method; ///< enum opa_stack_method
	uint32_t separate;     ///< Bits of enum opa_separate.
	opa_index labels;
	opa_text comment;
	uint64_t cpu_hz;
	int64_t start_time;	  ///< Since 1970, UTC.
	uint64_t start_clock;	  ///< The same moment on the clock of the run's other times.
	uint64_t time_resolution; ///< 0 if samples have no times.
};

enum opa_mode {
	OPA_MODE_USER = 1,
	OPA_MODE_KERNEL = 2,
};

/** What was measured. A value with no name was not measured: it is unknown, not 0. */
struct opa_event {
	uint64_t code;
	uint64_t mask;
	uint64_t period;    ///< Weight of one sample, if that was fixed.
	uint64_t frequency; ///< Samples a second, if that was asked for.
	uint32_t position;  ///< Among its run's events, from 0.
	uint32_t excluded;  ///< Bits of enum opa_mode that were not sampled.
	opa_text name;
	opa_text scope; ///< The CPU type, if the name means different things on different CPUs.
	opa_text description;
	opa_text mask_description;
	opa_text count_name; ///< Usually "samples".
	opa_text count_unit; ///< Usually "count".
	opa_text weight_name;
	opa_text weight_unit;
};

enum opa_image_kind {
	OPA_IMAGE_FILE = 1,
	OPA_IMAGE_KERNEL,
	OPA_IMAGE_MODULE,
	OPA_IMAGE_VDSO,
	OPA_IMAGE_JIT,
	OPA_IMAGE_ANONYMOUS,
};

enum opa_identity_kind {
	OPA_IDENTITY_BUILD_ID = 1,
	OPA_IDENTITY_FINGERPRINT, ///< XXH3-128 of the file.
	OPA_IDENTITY_PATH,	  ///< The path; then a NUL and the decimal mtime, if known.
	OPA_IDENTITY_BOOT,	  ///< Opaque, and meaningful within one boot.
	OPA_IDENTITY_PROCESS,	  ///< Opaque, and meaningful within one process or run.
};

/** What the addresses in an image count from. */
enum opa_address_space {
	OPA_SPACE_FILE_OFFSET = 1,
	OPA_SPACE_LINK_ADDRESS,
	OPA_SPACE_ANCHOR_OFFSET,
	OPA_SPACE_ABSOLUTE,
};

/** A file or region that holds code. */
struct opa_image {
	uint32_t kind;		///< enum opa_image_kind
	uint32_t identity_kind; ///< enum opa_identity_kind
	opa_text identity;
	uint32_t space;	 ///< enum opa_address_space
	opa_text anchor; ///< The symbol or section that anchor offsets count from.

	opa_text path;
	uint32_t machine; ///< ELF's e_machine.
	uint32_t word_bits;
	uint32_t byte_order; ///< enum opa_byte_order
	int64_t mtime;	     ///< Seconds since 1970.
};

/** A load segment: the image's addresses from `offset` on were linked at `address`. */
struct opa_load {
	uint64_t offset;
	opa_index image;
	uint32_t executable;

	uint64_t address;
	uint64_t size;
};

/** One program in one process: an exec starts another row. */
struct opa_process {
	uint64_t start_time;
	opa_index run;
	opa_index application; ///< An image.
	opa_text name;
	uint32_t has_id;
	uint32_t id;
	uint32_t parent_id;
};

/** A thread under one name: renaming it starts another row. */
struct opa_thread {
	uint64_t start_time;
	opa_index process;
	opa_text name;
	uint32_t has_id;
	uint32_t id;
};

struct opa_exit {
	uint64_t time;
	opa_index thread;
	uint32_t by_exec;
};

/** Where an image lay in a process, or with no process, in the kernel. */
struct opa_mapping {
	uint64_t start;
	uint64_t size;
	uint64_t offset; ///< The image's address at `start`.
	uint64_t time;
	opa_index run;
	opa_index process;
	opa_index image;
	uint32_t copied; ///< Anonymous memory that was found to hold a copy of the image.
};

/** A function in the source. */
struct opa_function {
	opa_text name;
	opa_text linkage_name; ///< The mangled name, if it differs.
	opa_text file;
	uint32_t start_line;
};

/** A line in a function, which was inlined at the parent frame if there is one. */
struct opa_frame {
	opa_index parent;
	opa_index function;
	opa_text file; ///< If it is not the function's.
	uint32_t line;
	uint32_t column;
};

/** Where a name came from. The lower source wins a conflict. */
enum opa_symbol_source {
	OPA_SOURCE_SYMTAB = 1,
	OPA_SOURCE_DEBUG_FILE,
	OPA_SOURCE_DYNSYM,
	OPA_SOURCE_KALLSYMS,
	OPA_SOURCE_JIT,
	OPA_SOURCE_JIT_AMBIGUOUS, ///< Other code had this address too, at an unknown time.
	OPA_SOURCE_STUB,
	OPA_SOURCE_UNWIND_TABLE, ///< The bounds of a function that has no name.
};

struct opa_symbol {
	uint64_t start;
	opa_index image;

	uint32_t source; ///< enum opa_symbol_source
	opa_text name;	 ///< Mangled.
	uint64_t size;
};

struct opa_line {
	uint64_t start;
	uint64_t size;
	opa_index image;
	opa_index frame; ///< The innermost.
};

enum opa_role {
	OPA_ROLE_UNKNOWN,
	OPA_ROLE_EXACT,	   ///< The instruction that was interrupted.
	OPA_ROLE_RETURN,   ///< A return address: look it up one byte earlier.
	OPA_ROLE_ADJUSTED, ///< Already moved back into the call.
};

/** A place in the code. With a frame, it is named by that and not by symbols or lines. */
struct opa_location {
	uint64_t address;
	opa_index image;
	uint32_t role; ///< enum opa_role
	opa_index frame;
};

/** Why callers are missing. */
enum opa_cut {
	OPA_CUT_NONE,
	OPA_CUT_DEPTH,	    ///< The sampler's limit was reached.
	OPA_CUT_UNMAPPED,   ///< The next caller lay in no mapping.
	OPA_CUT_UNWIND,	    ///< The next caller could not be found.
	OPA_CUT_LOST,	    ///< The callers were in a damaged block.
	OPA_CUT_STACK_SIZE, ///< The callers lay beyond the part of the stack that was copied.
	OPA_CUT_GO_GROWTH,  ///< Go's runtime had left the goroutine's stack, to grow it.
};

/** A location, called from the parent stack. */
struct opa_stack {
	opa_index parent;
	opa_index location;
	uint32_t cut; ///< enum opa_cut, where there is no parent.
};

/** Addresses divided evenly into bins, which may straddle functions. */
struct opa_histogram {
	uint64_t start;
	uint64_t size;
	opa_index run;
	opa_index event;
	opa_index image;
	uint32_t bin_count;
};

enum opa_attachment_kind {
	OPA_ATTACHMENT_CODE = 1,
	OPA_ATTACHMENT_SOURCE,
	OPA_ATTACHMENT_BINARY,
	OPA_ATTACHMENT_DEBUG_FILE,
};

/** The piece at `offset` of a file, or of the code at `start` in an image. */
struct opa_attachment {
	uint64_t start;
	uint64_t offset;
	uint64_t total_size;
	int64_t mtime;
	uint32_t kind; ///< enum opa_attachment_kind
	opa_index image;
	opa_text path;
	opa_text data;
};

/** A stretch of a run whose measurements are included. */
struct opa_part {
	opa_index run;
	uint32_t number;

	int64_t copies; ///< 0 if only portions are included; more than 1 if it is included twice.
	int64_t duration;
	int64_t damaged; ///< Copies that were taken from a damaged or unfinished file.
};

enum opa_loss_kind {
	OPA_LOSS_RECORDS = 1, ///< Dropped from a full buffer: samples, and perhaps mappings.
	OPA_LOSS_SAMPLES,     ///< Dropped for any other reason.
	OPA_LOSS_THROTTLED,   ///< Times that the kernel paused sampling.
	OPA_LOSS_NOT_UNWOUND, ///< Samples that were kept without their user stacks.
};

struct opa_loss {
	opa_index run;
	opa_index event;
	uint32_t kind; ///< enum opa_loss_kind

	int64_t count;
};

enum opa_arc_kind {
	OPA_ARC_SAMPLED = 1, ///< Counts samples that had this pair of frames.
	OPA_ARC_CALLS,	     ///< Counts real calls.
};

/** A caller and callee, from a source that has no whole stacks. */
struct opa_arc {
	opa_index run;
	opa_index event;
	uint32_t kind; ///< enum opa_arc_kind
	opa_index thread;
	uint32_t cpu_plus_1;
	opa_index caller; ///< A location.
	opa_index callee;

	int64_t count;
};

struct opa_bin {
	opa_index histogram;
	uint32_t bin; ///< From 0.

	int64_t count;
};

struct opa_sample {
	uint64_t time;
	opa_index run;
	opa_index event;
	opa_index thread;
	opa_index labels;
	opa_index stack;
	uint32_t cpu_plus_1; ///< So that 0 can mean unknown.

	int64_t count;
	int64_t weight;
};

/** Something that makes a run less than the whole truth, in words that any reader can show. */
struct opa_caveat {
	opa_index run;
	opa_index event; ///< 0 if it holds for all of them.
	opa_text kind;	 ///< For programs: "shared-counter".
	opa_text cause;
	opa_text cure;
	opa_text unit; ///< What the two figures count.

	int64_t amount; ///< How much is affected.
	int64_t total;	///< Out of how much.
};

enum opa_origin_kind {
	OPA_ORIGIN_SAMPLES = 1, ///< Of all samples. Runs that share it are one recording.
	OPA_ORIGIN_START,	///< Of a first sample. Likewise, if one of the two is damaged.
	OPA_ORIGIN_CONTENT,	///< Of the file. A run with this as its id is the same recording.
	OPA_ORIGIN_DAMAGED,	///< Of the damaged file that the run's data came from.
	OPA_ORIGIN_EXPORT,	///< Of the export, in another format, that it came from.
};

/** A fingerprint of where a run's data came from. */
struct opa_origin {
	opa_index run;
	uint32_t kind; ///< enum opa_origin_kind
	opa_text id;
};

/** When a part began, counted from the start of its run. Part 0 needs none. */
struct opa_part_start {
	opa_index run;
	uint32_t number;

	uint64_t offset;
};

/** What a filter chose samples by. */
enum opa_property {
	OPA_PROPERTY_UNKNOWN,
	OPA_PROPERTY_EVENT,
	OPA_PROPERTY_IMAGE,
	OPA_PROPERTY_THREAD,
	OPA_PROPERTY_CPU,
	OPA_PROPERTY_LABELS,
	OPA_PROPERTY_NAMES,	   ///< Of the process and the thread.
	OPA_PROPERTY_IN_STACK,	   ///< Has one of some locations, which `partial` stands for.
	OPA_PROPERTY_NOT_IN_STACK, ///< Has none of them.
};

/** The samples that passed the parent filter, and have one of some values of a property. */
struct opa_filter {
	opa_index parent;
	uint32_t property; ///< enum opa_property
	opa_text whole;	   ///< Hashes, of 8 bytes each, of values whose samples all passed.
	opa_text partial;  ///< Likewise of values of which only some samples did.
};

/** What a selection holds of a part: the samples in a range of time that passed a filter. */
struct opa_portion {
	uint64_t start;	 ///< Counted from the start of the run.
	uint64_t end;	 ///< Not included; UINT64_MAX if there is none.
	uint64_t offset; ///< Where the range begins within the part,
	uint64_t size;	 ///< and for how long it lies within it.
	opa_index run;
	uint32_t number;
	opa_index filter;

	int64_t copies;
	int64_t damaged;
};

/** The symbolic link through which a process's program was started, if it has another name. */
struct opa_alias {
	opa_index process;

	opa_text path;
};

/** What tells some code from other code of its line: DWARF's discriminator, as LLVM packs it. */
struct opa_discriminator {
	uint64_t start;
	uint64_t size;
	opa_index image;
	uint32_t depth; ///< Of the frames at these addresses, it is that with so many parents.

	uint32_t value;
};

#endif
