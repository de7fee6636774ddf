#include "format/schema.h"

#include <stddef.h>

// clang-format off

// Each of these describes a member of the structure that ROW names at that point.
#define MEMBER(name, type, target, is_subject) \
	{ #name, offsetof(ROW, name), sizeof(((ROW *)0)->name), type, target, is_subject }
#define NUMBER(name) MEMBER(name, COLUMN_NUMBER, 0, false)
#define TEXT(name) MEMBER(name, COLUMN_TEXT, 0, false)
#define REFERENCE(name, table) MEMBER(name, COLUMN_REFERENCE, table, false)
#define SUBJECT(name, table) MEMBER(name, COLUMN_REFERENCE, table, true)
#define PARENT(table) MEMBER(parent, COLUMN_PARENT, table, false)

#define ROW struct opa_label
static const struct column labels[] = {
	PARENT(OPA_LABELS), TEXT(key), TEXT(text), NUMBER(is_number), NUMBER(number), TEXT(unit),
};
#undef ROW

#define ROW struct opa_run
static const struct column runs[] = {
	TEXT(id), NUMBER(start_time), NUMBER(start_clock), NUMBER(time_resolution), TEXT(host),
	TEXT(kernel), TEXT(architecture), NUMBER(word_bits), NUMBER(byte_order), TEXT(cpu_vendor),
	TEXT(cpu_model), TEXT(cpu_type), TEXT(core_types), NUMBER(cpu_hz), NUMBER(cpu_count),
	TEXT(command), TEXT(sampler), NUMBER(stack_method), NUMBER(separate),
	REFERENCE(labels, OPA_LABELS), TEXT(comment),
};
#undef ROW

#define ROW struct opa_event
static const struct column events[] = {
	NUMBER(position), TEXT(name), NUMBER(mask), TEXT(scope), NUMBER(excluded), NUMBER(period),
	NUMBER(frequency), NUMBER(code), TEXT(description), TEXT(mask_description),
	TEXT(count_name), TEXT(count_unit), TEXT(weight_name), TEXT(weight_unit),
};
#undef ROW

#define ROW struct opa_image
static const struct column images[] = {
	NUMBER(kind), NUMBER(identity_kind), TEXT(identity), NUMBER(space), TEXT(anchor),
	TEXT(path), NUMBER(machine), NUMBER(word_bits), NUMBER(byte_order), NUMBER(mtime),
};
#undef ROW

#define ROW struct opa_load
static const struct column loads[] = {
	SUBJECT(image, OPA_IMAGES), NUMBER(offset), NUMBER(executable), NUMBER(address),
	NUMBER(size),
};
#undef ROW

#define ROW struct opa_process
static const struct column processes[] = {
	REFERENCE(run, OPA_RUNS), NUMBER(start_time), NUMBER(has_id), NUMBER(id),
	NUMBER(parent_id), REFERENCE(application, OPA_IMAGES), TEXT(name),
};
#undef ROW

#define ROW struct opa_thread
static const struct column threads[] = {
	REFERENCE(process, OPA_PROCESSES), NUMBER(start_time), NUMBER(has_id), NUMBER(id),
	TEXT(name),
};
#undef ROW

#define ROW struct opa_exit
static const struct column exits[] = {
	SUBJECT(thread, OPA_THREADS), NUMBER(time), NUMBER(by_exec),
};
#undef ROW

#define ROW struct opa_mapping
static const struct column mappings[] = {
	SUBJECT(run, OPA_RUNS), SUBJECT(process, OPA_PROCESSES), NUMBER(start), NUMBER(time),
	SUBJECT(image, OPA_IMAGES), NUMBER(offset), NUMBER(size), NUMBER(copied),
};
#undef ROW

#define ROW struct opa_function
static const struct column functions[] = {
	TEXT(file), NUMBER(start_line), TEXT(name), TEXT(linkage_name),
};
#undef ROW

#define ROW struct opa_frame
static const struct column frames[] = {
	PARENT(OPA_FRAMES), REFERENCE(function, OPA_FUNCTIONS), TEXT(file), NUMBER(line),
	NUMBER(column),
};
#undef ROW

#define ROW struct opa_symbol
static const struct column symbols[] = {
	SUBJECT(image, OPA_IMAGES), NUMBER(start), NUMBER(source), TEXT(name), NUMBER(size),
};
#undef ROW

#define ROW struct opa_line
static const struct column lines[] = {
	SUBJECT(image, OPA_IMAGES), NUMBER(start), NUMBER(size), REFERENCE(frame, OPA_FRAMES),
};
#undef ROW

#define ROW struct opa_location
static const struct column locations[] = {
	REFERENCE(image, OPA_IMAGES), NUMBER(address), NUMBER(role), REFERENCE(frame, OPA_FRAMES),
};
#undef ROW

#define ROW struct opa_stack
static const struct column stacks[] = {
	PARENT(OPA_STACKS), REFERENCE(location, OPA_LOCATIONS), NUMBER(cut),
};
#undef ROW

#define ROW struct opa_histogram
static const struct column histograms[] = {
	REFERENCE(run, OPA_RUNS), REFERENCE(event, OPA_EVENTS), REFERENCE(image, OPA_IMAGES),
	NUMBER(start), NUMBER(size), NUMBER(bin_count),
};
#undef ROW

#define ROW struct opa_attachment
static const struct column attachments[] = {
	NUMBER(kind), SUBJECT(image, OPA_IMAGES), TEXT(path), NUMBER(start), NUMBER(total_size),
	NUMBER(mtime), NUMBER(offset), TEXT(data),
};
#undef ROW

#define ROW struct opa_part
static const struct column parts[] = {
	REFERENCE(run, OPA_RUNS), NUMBER(number), NUMBER(copies), NUMBER(duration),
	NUMBER(damaged),
};
#undef ROW

#define ROW struct opa_loss
static const struct column losses[] = {
	REFERENCE(run, OPA_RUNS), REFERENCE(event, OPA_EVENTS), NUMBER(kind), NUMBER(count),
};
#undef ROW

#define ROW struct opa_arc
static const struct column arcs[] = {
	REFERENCE(run, OPA_RUNS), REFERENCE(event, OPA_EVENTS), NUMBER(kind),
	REFERENCE(thread, OPA_THREADS), NUMBER(cpu_plus_1), REFERENCE(caller, OPA_LOCATIONS),
	REFERENCE(callee, OPA_LOCATIONS), NUMBER(count),
};
#undef ROW

#define ROW struct opa_bin
static const struct column bins[] = {
	REFERENCE(histogram, OPA_HISTOGRAMS), NUMBER(bin), NUMBER(count),
};
#undef ROW

#define ROW struct opa_sample
static const struct column samples[] = {
	REFERENCE(run, OPA_RUNS), REFERENCE(event, OPA_EVENTS), REFERENCE(thread, OPA_THREADS),
	NUMBER(time), REFERENCE(labels, OPA_LABELS), REFERENCE(stack, OPA_STACKS),
	NUMBER(cpu_plus_1), NUMBER(count), NUMBER(weight),
};
#undef ROW

#define ROW struct opa_caveat
static const struct column caveats[] = {
	REFERENCE(run, OPA_RUNS), REFERENCE(event, OPA_EVENTS), TEXT(kind), TEXT(cause), TEXT(cure),
	TEXT(unit), NUMBER(amount), NUMBER(total),
};
#undef ROW

#define ROW struct opa_origin
static const struct column origins[] = {
	SUBJECT(run, OPA_RUNS), NUMBER(kind), TEXT(id),
};
#undef ROW

#define ROW struct opa_part_start
static const struct column part_starts[] = {
	SUBJECT(run, OPA_RUNS), NUMBER(number), NUMBER(offset),
};
#undef ROW

#define ROW struct opa_filter
static const struct column filters[] = {
	PARENT(OPA_FILTERS), NUMBER(property), TEXT(whole), TEXT(partial),
};
#undef ROW

#define ROW struct opa_portion
static const struct column portions[] = {
	REFERENCE(run, OPA_RUNS), NUMBER(number), REFERENCE(filter, OPA_FILTERS), NUMBER(start),
	NUMBER(end), NUMBER(offset), NUMBER(size), NUMBER(copies), NUMBER(damaged),
};
#undef ROW

#define ROW struct opa_alias
static const struct column aliases[] = {
	SUBJECT(process, OPA_PROCESSES), TEXT(path),
};
#undef ROW

#define ROW struct opa_discriminator
static const struct column discriminators[] = {
	SUBJECT(image, OPA_IMAGES), NUMBER(start), NUMBER(size), NUMBER(depth), NUMBER(value),
};
#undef ROW

#define TABLE(columns, type, last_key, ...) \
	{ #columns, columns, ARRAY_SIZE(columns), sizeof(type), \
	  offsetof(type, last_key) + sizeof(((type *)0)->last_key), __VA_ARGS__ }
#define DEFINITIONS .kind = TABLE_DEFINITIONS, .rule = KEEP_LESSER_ROW
#define ATTACHMENTS .kind = TABLE_ATTACHMENTS, .rule = KEEP_LESSER_ROW
#define MEASUREMENTS .kind = TABLE_MEASUREMENTS, .rule = ADD_UP_ROWS
#define PROVENANCE .is_provenance = true

static const struct table_schema tables[OPA_TABLE_COUNT] = {
	[OPA_LABELS] = TABLE(labels, struct opa_label, is_number, DEFINITIONS),
	[OPA_RUNS] = TABLE(runs, struct opa_run, id, DEFINITIONS),
	[OPA_EVENTS] = TABLE(events, struct opa_event, weight_unit, DEFINITIONS),
	[OPA_IMAGES] = TABLE(images, struct opa_image, anchor, DEFINITIONS),
	[OPA_LOADS] = TABLE(loads, struct opa_load, executable, DEFINITIONS),
	[OPA_PROCESSES] = TABLE(processes, struct opa_process, parent_id, DEFINITIONS),
	[OPA_THREADS] = TABLE(threads, struct opa_thread, id, DEFINITIONS),
	[OPA_EXITS] = TABLE(exits, struct opa_exit, by_exec, DEFINITIONS),
	[OPA_MAPPINGS] = TABLE(mappings, struct opa_mapping, copied, DEFINITIONS),
	[OPA_FUNCTIONS] = TABLE(functions, struct opa_function, start_line, DEFINITIONS),
	[OPA_FRAMES] = TABLE(frames, struct opa_frame, column, DEFINITIONS),
	[OPA_SYMBOLS] = TABLE(symbols, struct opa_symbol, image, DEFINITIONS),
	[OPA_LINES] = TABLE(lines, struct opa_line, frame, DEFINITIONS),
	[OPA_LOCATIONS] = TABLE(locations, struct opa_location, frame, DEFINITIONS),
	[OPA_STACKS] = TABLE(stacks, struct opa_stack, cut, DEFINITIONS),
	[OPA_HISTOGRAMS] = TABLE(histograms, struct opa_histogram, bin_count, DEFINITIONS),
	[OPA_ATTACHMENTS] = TABLE(attachments, struct opa_attachment, data, ATTACHMENTS),
	[OPA_PARTS] = TABLE(parts, struct opa_part, number, MEASUREMENTS, PROVENANCE),
	[OPA_LOSSES] = TABLE(losses, struct opa_loss, kind, MEASUREMENTS, PROVENANCE),
	[OPA_ARCS] = TABLE(arcs, struct opa_arc, callee, MEASUREMENTS),
	[OPA_BINS] = TABLE(bins, struct opa_bin, bin, MEASUREMENTS),
	[OPA_SAMPLES] = TABLE(samples, struct opa_sample, cpu_plus_1, MEASUREMENTS),
	[OPA_CAVEATS] = TABLE(caveats, struct opa_caveat, unit, MEASUREMENTS, PROVENANCE),
	[OPA_ORIGINS] = TABLE(origins, struct opa_origin, id, DEFINITIONS, PROVENANCE),
	[OPA_PART_STARTS] =
		TABLE(part_starts, struct opa_part_start, number, DEFINITIONS, PROVENANCE),
	[OPA_FILTERS] = TABLE(filters, struct opa_filter, partial, DEFINITIONS),
	[OPA_PORTIONS] = TABLE(portions, struct opa_portion, filter, MEASUREMENTS, PROVENANCE),
	[OPA_ALIASES] = TABLE(aliases, struct opa_alias, process, DEFINITIONS),
	[OPA_DISCRIMINATORS] = TABLE(discriminators, struct opa_discriminator, depth, DEFINITIONS),
};
// clang-format on

const struct table_schema *schema_of(enum opa_table table)
{
	return &tables[table];
}

const char *opa_table_name(enum opa_table table)
{
	return table_is_known(table) ? tables[table].name : NULL;
}
