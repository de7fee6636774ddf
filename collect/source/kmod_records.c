#include "collect/source/kmod_records.h"

#include "collect/source/running.h"

#include <linux/perf_event.h>

#define SWEEP_INTERVAL (10 * (uint64_t)NANOSECONDS_PER_SECOND)

struct mapping {
	struct oparchive_mapping fields;
	struct opa_bytes path;
};

struct sample {
	struct oparchive_sample fields;
	struct cursor frames;
	struct mapping mappings[1 + OPARCHIVE_MAX_MAPPINGS];
};

/** What the tracker has been told about a process. */
struct known_process {
	uint32_t pid;
	bool is_known;
	bool was_sampled; ///< Since the last sweep.
	uint64_t start;
	uint64_t exec_id;
	struct oparchive_mapping program;
	VECTOR(struct oparchive_mapping) mappings;
};

void kmod_records_init(struct kmod_records *records, const struct sampling *sampling,
		       struct record_sink sink)
{
	*records = (struct kmod_records){
		.sink = sink,
		.period = event_fixed_period(sampling->events.requests.items),
		.has_stacks = sampling->stack_method,
		.processes = INTERN_OF(struct known_process, pid),
	};
}

void kmod_records_deinit(struct kmod_records *records)
{
	for (uint32_t i = 1; i <= records->processes.count; i++)
		free(((struct known_process *)intern_row(&records->processes, i))->mappings.items);
	intern_deinit(&records->processes);
}

static struct opa_error *malformed(void)
{
	return error_new(OPA_ERROR_CORRUPT, "the module sent a malformed sample");
}

/** Leaves @p to as it is, if too few bytes are left. */
static void read_fields(struct cursor *cursor, void *to, size_t size)
{
	struct opa_bytes bytes = cursor_bytes(cursor, size);
	memcpy(to, bytes.data, bytes.size);
}

struct opa_error *kmod_next_sample(struct cursor *samples, struct opa_bytes *ret, uint64_t *time)
{
	struct cursor ahead = *samples;
	struct oparchive_sample fields = { 0 };
	read_fields(&ahead, &fields, sizeof(fields));
	*ret = cursor_bytes(samples, fields.size);
	*time = fields.time;
	return ret->size < sizeof(fields) ? malformed() : NULL;
}

static struct opa_error *parse(struct opa_bytes bytes, struct sample *sample)
{
	struct cursor cursor = cursor_over(bytes, HOST_IS_BIG_ENDIAN);
	read_fields(&cursor, &sample->fields, sizeof(sample->fields));
	unsigned depth = sample->fields.kernel_frames + sample->fields.user_frames;
	if (depth > OPARCHIVE_MAX_FRAMES || sample->fields.mappings > ARRAY_SIZE(sample->mappings))
		return malformed();
	sample->frames =
		cursor_over(cursor_array(&cursor, depth, sizeof(uint64_t)), HOST_IS_BIG_ENDIAN);
	for (uint32_t i = 0; i < sample->fields.mappings; i++) {
		struct mapping *mapping = &sample->mappings[i];
		read_fields(&cursor, &mapping->fields, sizeof(mapping->fields));
		struct cursor path =
			cursor_over(cursor_bytes(&cursor, mapping->fields.path_size), false);
		mapping->path = cursor_until(&path, '\0');
		// A file that is renamed or deleted is still the same mapping.
		mapping->fields.path_size = 0;
	}
	return cursor.overrun ? malformed() : NULL;
}

static struct record record_of(const struct sample *sample, enum record_kind kind)
{
	return (struct record){
		.kind = kind,
		.mode = MODE_USER,
		.time = sample->fields.time,
		.pid = sample->fields.pid,
		.tid = sample->fields.tid,
		.cpu_plus_1 = sample->fields.cpu + 1,
	};
}

static struct opa_error *tell(const struct kmod_records *records, const struct record *record)
{
	return records->sink.take(records->sink.context, record, 0);
}

static struct opa_bytes name_in(const struct sample *sample, const char *name)
{
	return sample->fields.pid
		       ? bytes_at(name, strnlen(name, sizeof(sample->fields.thread_name)))
		       : bytes_of(IDLE_TASK_NAME);
}

static struct opa_error *tell_mapping(const struct kmod_records *records,
				      const struct sample *sample, const struct mapping *mapping)
{
	struct record record = record_of(sample, RECORD_MAP);
	record.map = (struct map_record){
		.start = mapping->fields.start,
		.size = mapping->fields.size,
		.offset = mapping->fields.offset,
		.inode = mapping->fields.inode,
		.generation = mapping->fields.generation,
		.device = mapping->fields.device,
	};
	map_set_path(&record.map, mapping->path);
	return tell(records, &record);
}

/** NULL for a kernel thread, and for a task that is far into its exit. */
static const struct mapping *program_of(const struct sample *sample)
{
	return sample->fields.mappings && !sample->mappings->fields.size ? sample->mappings : NULL;
}

static struct opa_error *tell_process(const struct kmod_records *records,
				      const struct sample *sample, struct known_process *process)
{
	const struct mapping *program = program_of(sample);
	bool is_new = !process->is_known || process->start != sample->fields.process_start;
	// An exec changes the file a moment before the id.
	bool same_file = !program || (program->fields.inode == process->program.inode &&
				      program->fields.device == process->program.device);
	if (!is_new && same_file && process->exec_id == sample->fields.exec_id)
		return NULL;
	process->is_known = true;
	process->start = sample->fields.process_start;
	process->exec_id = sample->fields.exec_id;
	process->program = program ? program->fields : (struct oparchive_mapping){ 0 };
	process->mappings.count = 0;

	struct record record = record_of(sample, RECORD_FORK);
	record.tid = record.pid;
	if (is_new) {
		record.time = process->start;
		record.parent.pid = record.parent.tid = sample->fields.parent_pid;
		record.parent.existed = true;
		TRY(tell(records, &record));
	}
	record.kind = RECORD_NAME;
	record.name.text = name_in(sample, sample->fields.process_name);
	record.name.by_exec = !is_new;
	record.name.maybe_exec = false;
	TRY(tell(records, &record));
	return program ? tell_mapping(records, sample, program) : NULL;
}

/** Notes a mapping in the place of those that it overlaps, and says whether it is news. */
static struct opa_error *note_mapping(struct known_process *process,
				      const struct oparchive_mapping *mapping, bool *is_new)
{
	struct oparchive_mapping *known = process->mappings.items;
	*is_new = false;
	for (size_t i = process->mappings.count; i--;) {
		if (known[i].start >= mapping->start + mapping->size ||
		    mapping->start >= known[i].start + known[i].size)
			continue;
		if (memcmp(&known[i], mapping, sizeof(*mapping)) == 0)
			return NULL;
		known[i] = known[--process->mappings.count];
	}
	*is_new = true;
	return vector_push(&process->mappings, *mapping);
}

static struct opa_error *tell_sample(const struct kmod_records *records, struct sample *sample)
{
	const struct oparchive_sample *fields = &sample->fields;
	uint64_t chain[2 + OPARCHIVE_MAX_FRAMES] = { PERF_CONTEXT_KERNEL };
	size_t size = 1;
	struct cursor leaf = sample->frames;
	for (unsigned i = 0; sample->frames.left; i++) {
		if (i == fields->kernel_frames)
			chain[size++] = PERF_CONTEXT_USER;
		chain[size++] = cursor_u64(&sample->frames);
	}

	struct record record = record_of(sample, RECORD_SAMPLE);
	record.mode = fields->kernel_frames ? MODE_KERNEL
		      : fields->user_frames ? MODE_USER
					    : MODE_UNKNOWN;
	record.sample = (struct sample_record){
		.address = cursor_u64(&leaf),
		.period = records->period,
		.chain = cursor_over(bytes_at(chain, size * sizeof(*chain)), HOST_IS_BIG_ENDIAN),
		.is_unwound = records->has_stacks,
		.cut = fields->flags & OPARCHIVE_UNMAPPED   ? OPA_CUT_UNMAPPED
		       : fields->flags & OPARCHIVE_TOO_DEEP ? OPA_CUT_DEPTH
							    : OPA_CUT_NONE,
	};
	return tell(records, &record);
}

static bool keep_process(void *row, void *unused)
{
	struct known_process *process = row;
	bool stays = process->was_sampled || running_exists(process->pid);
	process->was_sampled = false;
	if (!stays)
		free(process->mappings.items);
	return stays;
}

struct opa_error *kmod_records_take(struct kmod_records *records, struct opa_bytes bytes)
{
	struct sample sample = { 0 };
	TRY(parse(bytes, &sample));
	if (sample.fields.time > records->swept_at + SWEEP_INTERVAL) {
		records->swept_at = sample.fields.time;
		intern_filter(&records->processes, keep_process, NULL);
	}
	records->late_samples +=
		sample.fields.flags & OPARCHIVE_LATE && !sample.fields.kernel_frames;

	struct known_process *process;
	TRY(intern_get(&records->processes, &(struct known_process){ .pid = sample.fields.pid },
		       &process));
	process->was_sampled = true;
	TRY(tell_process(records, &sample, process));
	for (uint32_t i = program_of(&sample) ? 1 : 0; i < sample.fields.mappings; i++) {
		bool is_new;
		TRY(note_mapping(process, &sample.mappings[i].fields, &is_new));
		if (is_new)
			TRY(tell_mapping(records, &sample, &sample.mappings[i]));
	}
	// The tracker ignores a name that has not changed.
	struct record name = record_of(&sample, RECORD_NAME);
	name.name.text = name_in(&sample, sample.fields.thread_name);
	TRY(tell(records, &name));
	return tell_sample(records, &sample);
}
