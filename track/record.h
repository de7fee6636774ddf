/* The records that a kernel sampler produces, and the one decoder of their perf_event form. */
#ifndef TRACK_RECORD_H
#define TRACK_RECORD_H

#include "common/cursor.h"
#include "format/model.h"

enum {
	RECORD_HEADER_SIZE = 8,
	/** perf.data's mark that every CPU's buffer has been read once. See order.h. */
	RECORD_TYPE_FINISHED_ROUND = 68,
};

/** The pid or tid of a task that is too far into its exit to have one, or that was not recorded. */
#define RECORD_NO_ID UINT32_MAX

/** What reports call the time of a RECORD_UNSAMPLED. */
#define UNSAMPLED_NAME "[unsampled]"

enum record_kind {
	RECORD_IGNORED,
	RECORD_SAMPLE,
	RECORD_MAP,
	RECORD_NAME,
	RECORD_FORK,
	RECORD_EXIT,
	RECORD_LOSS,
	RECORD_SWITCH,
	RECORD_CALLERS,	    ///< The user's part of call chains that the kernel deferred.
	RECORD_UNSAMPLED,   ///< A sample's worth of a process's time. It has only a period.
	RECORD_OBSERVATION, ///< The collector's own, which it does not pass to the tracker.
};

/** Numbered as in a record's header. */
enum code_mode {
	MODE_UNKNOWN,
	MODE_KERNEL,
	MODE_USER,
	MODE_HYPERVISOR, ///< The mappings of these three are not recorded.
	MODE_GUEST_KERNEL,
	MODE_GUEST_USER,
};

/** What unwinding starts from. */
struct user_state {
	unsigned word_bits;	///< 0 if there are no registers.
	uint64_t register_mask; ///< Which they are, numbered as in perf events.
	struct cursor registers;
	struct cursor stack; ///< From the stack pointer up.
};

/** How a recorder's call chains differ from the kernel's. Zeroed means that they do not. */
struct chain_traits {
	bool are_adjusted; ///< Callers have been moved back into their calls.
	bool are_unwound;  ///< They follow unwind tables, so a caller in no mapping is no junk.
};

struct sample_record {
	uint64_t address;
	uint64_t period; ///< 0 if it is not known.
	/** 64-bit addresses from the leaf outwards, among PERF_CONTEXT_ markers. */
	struct cursor chain;
	/** The counts of the event's group, if they were sampled: for record_next_counter(). */
	struct cursor counters;
	struct cursor raw; ///< A tracepoint's fields, or what a BPF program wrote.
	struct user_state user;
	bool has_user_stack; ///< The user's callers are not in the chain, and are still to be
			     ///< found.
	bool is_unwound;
	enum opa_cut cut; ///< Once it is unwound.
};

struct map_record {
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	uint64_t inode;	     ///< 0 if it is not known.
	uint64_t generation; ///< Of the inode; 0 if it is not known.
	uint64_t device;
	uint32_t protection; ///< PROT_ bits; 0 if they are not known.
	struct opa_bytes build_id;
	struct opa_bytes path; ///< Without the kernel's " (deleted)".
	bool deleted;
	bool is_function; ///< Code that the kernel generated, such as BPF. The path is its name.
	bool is_library;  ///< It is known not to be the process's program, whatever its name.
};

/** Whether the mapping's path is one of the kernel's names for memory that has no file. */
bool map_is_anonymous(const struct map_record *map);

/** A file in memory may hold a JIT's code, or a whole program. Only its content tells which. */
static inline bool map_may_be_anonymous(const struct map_record *map)
{
	return !map->build_id.size && bytes_start_with(map->path, "/memfd:");
}

enum {
	/** A Windows image begins at a multiple of this, with a page for its header. */
	PE_ALIGNMENT = 0x10000,
	PE_FIRST_SECTION = 0x1000,
};

/** Whether this is anonymous memory in a place where Wine may have put an image's code. */
static inline bool map_may_be_pe_copy(const struct map_record *map)
{
	return map->start % PE_ALIGNMENT == PE_FIRST_SECTION &&
	       (!map->path.size || bytes_are(map->path, "//anon"));
}

/** Sets the path, and whether it was marked as deleted. */
void map_set_path(struct map_record *map, struct opa_bytes path);

/** Bytes are borrowed from what was decoded. */
struct record {
	enum record_kind kind;
	enum code_mode mode;
	uint64_t time; ///< 0 if it is not known.
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu_plus_1;
	union {
		struct sample_record sample;
		struct map_record map;
		struct {
			struct opa_bytes text;
			bool by_exec;
			bool maybe_exec; ///< Before Linux 3.16, an exec looks like any renaming.
			bool is_present; ///< Read from /proc, and followed by all the mappings.
		} name;
		struct {
			uint32_t pid;
			uint32_t tid;
			bool existed; ///< Made up for a process that was running already.
		} parent;
		struct {
			enum opa_loss_kind kind;
			uint64_t count;
		} loss;
		struct {
			bool is_out;	   ///< The thread leaves its CPU, and does not get one.
			bool is_preempted; ///< It could have run on. Linux 4.17 and later tell.
		} context_switch;
		struct {
			uint64_t cookie; ///< Ends the chain of each sample that these belong to.
			struct cursor chain;
		} callers;
		const struct observation *observation;
	};
};

/** The parts of an event's perf_event_attr that shape its records. */
struct record_layout {
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t branch_sample_type;
	uint64_t sample_regs_user;
	uint64_t fixed_period; ///< 0 in frequency mode.
	bool sample_id_all;
	bool asks_for_build_ids;
	bool big_endian;
};

struct record_header {
	uint32_t type;
	uint16_t misc;
	uint16_t size; ///< Of the whole record.
};

static inline struct record_header record_read_header(struct cursor *cursor)
{
	struct record_header header;
	header.type = cursor_u32(cursor);
	header.misc = cursor_u16(cursor);
	header.size = cursor_u16(cursor);
	return header;
}

/** The id of the event that wrote a whole record, or 0. Any of a recording's layouts will do. */
uint64_t record_event_id(const struct record_layout *layout, struct opa_bytes bytes);

/** Decodes a whole record. Fails, as corrupt, if it is too short for its fields. */
struct opa_error *record_decode(const struct record_layout *layout, struct opa_bytes bytes,
				struct record *ret);

struct counter_value {
	uint64_t value;
	uint64_t id; ///< 0 if it is not known.
};

/** Takes the next of a sample's counters, of which one must be left. */
struct counter_value record_next_counter(const struct record_layout *layout,
					 struct cursor *counters);

#endif
