/* The table of sampled files and their symbols, in the three forms that it has had. */
#include "format/protobuf.h"
#include "import/perf/recording.h"
#include "spec/simpleperf.pb-c.h"
#include "track/this_machine.h"
#include "track/tracker.h"

#include <sys/param.h>

enum {
	MAX_UNPACKED_ENTRY_SIZE = 128 << 20,
	/** An exec removes a process's mappings. Each placing costs as much as the map is long. */
	MAX_PLACINGS = 16,
};

struct file_id {
	uint64_t id;
	uint32_t file;
};

struct symbol_map {
	uint32_t pid;
	uint32_t file;
	uint32_t placings;
	bool is_placed;
};

void simpleperf_init(struct simpleperf *simpleperf)
{
	*simpleperf = (struct simpleperf){
		.files = INTERN_OF(struct simpleperf_file, key),
		.file_ids = INTERN_OF(struct file_id, id),
		.symbol_maps = INTERN_OF(struct symbol_map, pid),
	};
}

void simpleperf_deinit(struct simpleperf *simpleperf)
{
	for (uint32_t i = 1; i <= simpleperf->files.count; i++)
		free(((struct simpleperf_file *)intern_row(&simpleperf->files, i))->symbols.items);
	intern_deinit(&simpleperf->files);
	intern_deinit(&simpleperf->file_ids);
	intern_deinit(&simpleperf->symbol_maps);
	free(simpleperf->kallsyms.items);
	free(simpleperf->first_records.items);
	free(simpleperf->pieces.items);
}

/** The kernel's path may have its anchor after it. */
static struct fingerprint key_of(struct opa_bytes path)
{
	return hash_fingerprint(bytes_start_with(path, KERNEL_NAME) ? bytes_of(KERNEL_NAME) : path);
}

const struct simpleperf_file *simpleperf_find_file(const struct simpleperf *simpleperf,
						   struct opa_bytes path)
{
	struct fingerprint key = key_of(path);
	uint32_t index = intern_find(&simpleperf->files, &key);
	return index ? intern_row(&simpleperf->files, index) : NULL;
}

static struct opa_error *add_file(struct perf_data *recording, struct simpleperf_file file,
				  uint32_t *ret)
{
	struct simpleperf *simpleperf = &recording->simpleperf;
	file.key = key_of(file.path);
	TRY(arena_copy(&recording->storage, file.path, &file.path));
	TRY(intern_add(&simpleperf->files, &file, ret));

	struct cursor name = cursor_over(file.path, false);
	cursor_until(&name, '-');
	uint64_t pid;
	uint32_t index;
	if (file.type != LISTED_SYMBOL_MAP || !parse_number(cursor_until(&name, '.'), 10, &pid))
		return NULL;
	return intern_add(&simpleperf->symbol_maps,
			  &(struct symbol_map){ .pid = (uint32_t)pid, .file = *ret }, &index);
}

static struct opa_error *add_symbol(struct perf_data *recording, uint32_t index,
				    struct listed_symbol symbol)
{
	struct simpleperf_file *file = intern_row(&recording->simpleperf.files, index);
	// Among the kernel's symbols, a module's are followed by " [NAME]".
	struct cursor words = cursor_over(symbol.name, false);
	if (file->type == LISTED_KERNEL)
		symbol.name = cursor_until(&words, ' ');
	symbol.size = MIN(symbol.size, UINT64_MAX - symbol.start);
	if (!symbol.size || !symbol.name.size)
		return NULL;
	TRY(arena_copy(&recording->storage, symbol.name, &symbol.name));
	return vector_push(&file->symbols, symbol);
}

static struct opa_error *take_entry(struct perf_data *recording, struct cursor *entry)
{
	struct simpleperf_file file = { .path = cursor_until(entry, '\0'),
					.lowest_offset = NO_OFFSET };
	file.type = cursor_u32(entry);
	file.lowest_address = cursor_u64(entry);
	uint32_t count = cursor_u32(entry);

	// The offset follows the symbols, and without it they would be put in the wrong place.
	struct cursor symbols = *entry;
	for (uint32_t i = 0; i < count && !entry->overrun; i++) {
		cursor_skip(entry, sizeof(uint64_t) + sizeof(uint32_t));
		cursor_until(entry, '\0');
	}
	if (entry->left && (file.type == LISTED_ELF || file.type == LISTED_MODULE))
		file.lowest_offset = cursor_u64(entry);
	if (entry->overrun)
		return NULL;

	uint32_t index;
	TRY(add_file(recording, file, &index));
	for (uint32_t i = 0; i < count; i++) {
		struct listed_symbol symbol = { .start = cursor_u64(&symbols) };
		symbol.size = cursor_u32(&symbols);
		symbol.name = cursor_until(&symbols, '\0');
		TRY(add_symbol(recording, index, symbol));
	}
	return NULL;
}

static struct opa_error *take_protobuf_entry(struct perf_data *recording, struct cursor *entry)
{
	AUTO(arena_deinit) struct arena arena = { .budget = MAX_UNPACKED_ENTRY_SIZE };
	const Simpleperf__File *message;
	AUTO_ERROR struct opa_error *error = protobuf_unpack(&simpleperf__file__descriptor, &arena,
							     cursor_rest(entry), &message);
	if (error && error->kind == OPA_ERROR_LIMIT)
		return error_new(OPA_ERROR_LIMIT,
				 "%s lists a file whose symbols are past the limit: %s",
				 recording->name, error->message);
	if (error) {
		entry->overrun = true;
		return error_is_damage(error) ? NULL : TAKE(error);
	}

	const Simpleperf__Place *place = message->in_file ?: message->in_module;
	struct simpleperf_file file = {
		.path = protobuf_to_bytes(message->path),
		.type = message->type,
		.lowest_address = message->lowest_address,
		.lowest_offset = place ? place->offset : NO_OFFSET,
	};
	uint32_t index;
	TRY(add_file(recording, file, &index));
	for (size_t i = 0; i < message->n_symbols; i++) {
		const Simpleperf__Symbol *symbol = message->symbols[i];
		TRY(add_symbol(recording, index,
			       (struct listed_symbol){ symbol->address, symbol->size,
						       protobuf_to_bytes(symbol->name) }));
	}
	return NULL;
}

/** Each entry has its size first, so those after a damaged one can still be read. */
static struct opa_error *take_entries(struct perf_data *recording, struct cursor *table,
				      struct opa_error *(*take)(struct perf_data *,
								struct cursor *))
{
	while (table->left) {
		struct cursor entry =
			perf_data_cursor(recording, cursor_bytes(table, cursor_u32(table)));
		if (entry.left)
			TRY(take(recording, &entry));
		table->overrun |= entry.overrun;
	}
	return NULL;
}

struct opa_error *simpleperf_take_files(struct perf_data *recording, struct cursor *table)
{
	return take_entries(recording, table, take_entry);
}

struct opa_error *simpleperf_take_protobuf_files(struct perf_data *recording, struct cursor *table)
{
	return take_entries(recording, table, take_protobuf_entry);
}

struct opa_error *simpleperf_take_file_record(struct perf_data *recording, struct cursor *body)
{
	struct simpleperf_file file = { .type = (uint32_t)cursor_u64(body),
					.lowest_offset = NO_OFFSET };
	struct file_id id = { .id = cursor_u64(body) };
	file.lowest_address = cursor_u64(body);
	file.path = cursor_until(body, '\0');
	if (body->overrun)
		return NULL;
	uint32_t index;
	TRY(add_file(recording, file, &id.file));
	return intern_add(&recording->simpleperf.file_ids, &id, &index);
}

struct opa_error *simpleperf_take_symbol_record(struct perf_data *recording, struct cursor *body)
{
	const struct intern *ids = &recording->simpleperf.file_ids;
	struct listed_symbol symbol = { .start = cursor_u64(body) };
	symbol.size = cursor_u64(body);
	uint64_t id = cursor_u64(body);
	symbol.name = cursor_until(body, '\0');
	uint32_t index = intern_find(ids, &id);
	body->overrun |= !index;
	if (body->overrun)
		return NULL;
	return add_symbol(recording, ((const struct file_id *)intern_row(ids, index))->file,
			  symbol);
}

struct opa_error *simpleperf_map_symbols(struct simpleperf *simpleperf, struct tracker *tracker,
					 const struct record *record)
{
	uint32_t index = intern_find(&simpleperf->symbol_maps, &record->pid);
	if (!index)
		return NULL;
	struct symbol_map *map = intern_row(&simpleperf->symbol_maps, index);
	if ((record->kind == RECORD_NAME && record->name.by_exec) ||
	    (record->kind == RECORD_FORK && record->tid == record->pid))
		map->is_placed = false;
	if (record->kind != RECORD_SAMPLE || map->is_placed || map->placings == MAX_PLACINGS)
		return NULL;
	map->is_placed = true;
	map->placings++;

	const struct simpleperf_file *file = intern_row(&simpleperf->files, map->file);
	struct record mapping = {
		.kind = RECORD_MAP,
		.mode = MODE_USER,
		.pid = record->pid,
		.map = { .path = file->path,
			 .protection = SIMPLEPERF_GENERATED,
			 .is_library = true },
	};
	for (size_t i = 0; i < file->symbols.count; i++) {
		mapping.map.start = file->symbols.items[i].start;
		mapping.map.size = file->symbols.items[i].size;
		TRY(tracker_feed(tracker, &mapping, 0));
	}
	return NULL;
}
