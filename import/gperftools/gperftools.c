/*
 * CPU profiles of gperftools' libprofiler. They are words of the profiled machine: a header,
 * records of a count, a depth and that many addresses, and a closing record. Its memory map follows
 * as text.
 */
#include "common/whole_file.h"
#include "import/gperftools/maps.h"
#include "import/identity.h"
#include "track/clock.h"

enum {
	MAX_FILE_SIZE = 1 << 30,
	/** Words, after the two that say so. */
	HEADER_DEPTH = 3,
	VERSION_NATIVE = 0,
	VERSION_JAVA = 1,
	NANOSECONDS_PER_MICROSECOND = 1000,
};

struct header {
	unsigned bits;
	uint64_t version;
	uint64_t period;       ///< In microseconds.
	struct cursor records; ///< All that follows, in the file's byte order.
};

struct record {
	uint64_t count;
	struct cursor addresses; ///< Innermost first.
};

struct gperftools_reading {
	const struct import_target *target;
	struct header header;
	struct memory_map map;
	struct opa_sample sample; ///< What all samples share.
	int64_t period;		  ///< In nanoseconds.
	u32_vector locations;
	const char *fault;
};

static void gperftools_reading_deinit(struct gperftools_reading *reading)
{
	memory_map_deinit(&reading->map);
	free(reading->locations.items);
}

static bool parse_header_as(struct opa_bytes file, unsigned bits, bool big_endian,
			    struct header *ret)
{
	struct cursor words = cursor_over(file, big_endian);
	uint64_t count = cursor_word(&words, bits), depth = cursor_word(&words, bits);
	*ret = (struct header){ .bits = bits, .version = cursor_word(&words, bits) };
	ret->period = cursor_word(&words, bits);
	bool is_whole = !words.overrun;
	cursor_word(&words, bits); // Padding.
	ret->records = words;
	return count == 0 && depth == HEADER_DEPTH && ret->version <= VERSION_JAVA && is_whole;
}

static bool parse_header(struct opa_bytes file, struct header *ret)
{
	return parse_header_as(file, 64, false, ret) || parse_header_as(file, 64, true, ret) ||
	       parse_header_as(file, 32, false, ret) || parse_header_as(file, 32, true, ret);
}

static bool recognises(const struct import_source *source)
{
	return parse_header(source->start, &(struct header){ 0 });
}

/** Returns false at the closing record, or where the file ends without one. */
static bool next_record(struct cursor *records, unsigned bits, struct record *ret)
{
	ret->count = cursor_word(records, bits);
	uint64_t depth = cursor_word(records, bits);
	ret->addresses = cursor_over(cursor_array(records, depth, bits / 8), records->big_endian);
	struct cursor first = ret->addresses;
	bool is_closing = !ret->count && depth == 1 && !cursor_word(&first, bits);
	return !is_closing && !records->overrun;
}

static struct opa_error *read_map(struct gperftools_reading *reading)
{
	struct cursor rest = reading->header.records;
	while (next_record(&rest, reading->header.bits, &(struct record){ 0 }))
		continue;
	struct opa_bytes text = cursor_rest(&rest);
	if (rest.overrun)
		reading->fault = "it ends before its memory map, so nothing has a name (the program"
				 " was killed before ProfilerStop(), or the copy was cut short)";
	else if (text.size && memchr(text.data, '\0', text.size))
		return error_new(OPA_ERROR_CORRUPT,
				 "other data follows its memory map, as in files that were joined"
				 " with cat; give the separate files to opmerge");
	else if (!bytes_end_with(text, "\n"))
		reading->fault = "its memory map is cut short";
	// Half a path could be the whole of another file's.
	while (text.size && text.data[text.size - 1] != '\n')
		text.size--;
	return memory_map_read(&reading->map, text);
}

static struct opa_error *add_event(struct gperftools_reading *reading)
{
	struct opa_profile *profile = reading->target->profile;
	struct opa_event event = { .period = (uint64_t)reading->period };
	TRY(profile_add_string(profile, "cpu", &event.name));
	TRY(profile_add_string(profile, "samples", &event.count_name));
	TRY(profile_add_string(profile, "count", &event.count_unit));
	if (reading->period) {
		event.weight_name = event.name;
		TRY(profile_add_string(profile, "nanoseconds", &event.weight_unit));
	}
	return opa_add_event(profile, &event, &reading->sample.event);
}

/** The file tells no threads apart, so one stands for the program. */
static struct opa_error *add_thread(struct gperftools_reading *reading)
{
	struct opa_profile *profile = reading->target->profile;
	struct opa_process process = { .run = reading->sample.run };
	TRY(memory_map_program(&reading->map, &process.application));
	if (!process.application)
		return NULL;
	struct opa_bytes path =
		opa_text_get(profile, opa_images(profile)[process.application].path);
	TRY(opa_text_add(profile, bytes_base_name(path), &process.name));
	struct opa_thread thread = { .name = process.name };
	TRY(opa_add_process(profile, &process, &thread.process));
	return opa_add_thread(profile, &thread, &reading->sample.thread);
}

static struct opa_error *add_stack(struct gperftools_reading *reading, struct cursor addresses,
				   opa_index *ret)
{
	struct opa_profile *profile = reading->target->profile;
	unsigned bits = reading->header.bits;
	u32_vector *locations = &reading->locations;
	locations->count = 0;
	uint64_t leaf = 0;
	for (size_t depth = 0; addresses.left; depth++) {
		uint64_t address = cursor_word(&addresses, bits);
		// The leaf comes from the signal's context, and some unwinders find it again.
		if (depth == 1 && address == leaf)
			continue;
		leaf = address;
		enum opa_role role = depth ? OPA_ROLE_RETURN : OPA_ROLE_EXACT;
		opa_index location;
		TRY(memory_map_locate(&reading->map, address, role, &location));
		if (!location)
			TRY(opa_add_location(profile,
					     &(struct opa_location){ address, .role = role },
					     &location));
		TRY(vector_push(locations, location));
	}
	*ret = 0;
	while (locations->count) {
		struct opa_stack stack = { *ret, .location = locations->items[--locations->count] };
		TRY(opa_add_stack(profile, &stack, ret));
	}
	return NULL;
}

static struct opa_error *read_samples(struct gperftools_reading *reading)
{
	const struct sample_sink *sink = &reading->target->sink;
	struct cursor records = reading->header.records;
	for (struct record record; next_record(&records, reading->header.bits, &record);) {
		struct opa_sample sample = reading->sample;
		if (__builtin_add_overflow(record.count, 0, &sample.count) ||
		    __builtin_mul_overflow(sample.count, reading->period, &sample.weight))
			return error_new(OPA_ERROR_LIMIT, "a total does not fit in 64 bits");
		if (!sample.count)
			continue;
		TRY(add_stack(reading, record.addresses, &sample.stack));
		TRY(sink->take(sink->context, &sample));
	}
	return image_set_name_locations(reading->map.images);
}

static struct opa_error *read_all(struct gperftools_reading *reading,
				  const struct import_source *source, struct opa_bytes file)
{
	struct header *header = &reading->header;
	parse_header(file, header);
	if (header->version == VERSION_JAVA)
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "it is in pprof's legacy format for Java; convert it first, with"
				 " 'go tool pprof -proto -output=NEW FILE'");
	if (__builtin_mul_overflow(header->period, NANOSECONDS_PER_MICROSECOND, &reading->period))
		return error_new(OPA_ERROR_CORRUPT, "its period is impossibly long");
	struct opa_run run = {
		.word_bits = header->bits,
		.byte_order = header->records.big_endian ? OPA_BIG_ENDIAN : OPA_LITTLE_ENDIAN,
		.stack_method = OPA_STACKS_IMPORTED,
	};
	struct whole_run whole = { "gperftools", hash_fingerprint(file), run, .file = source };
	TRY(import_whole_run(reading->target->profile, whole, &reading->sample.run));
	TRY(read_map(reading));
	TRY(add_event(reading));
	TRY(add_thread(reading));
	return read_samples(reading);
}

static struct opa_error *read_gperftools(const struct import_source *source,
					 const struct import_target *target)
{
	AUTO(gperftools_reading_deinit)
	struct gperftools_reading reading = { .target = target, .map.target = target };
	struct stat status;
	if (fstat(source->input->fd, &status) == 0 && S_ISREG(status.st_mode))
		reading.map.written_at = nanoseconds_in(status.st_mtim);
	struct opa_bytes file;
	TRY(whole_input(source->input, MAX_FILE_SIZE, &file));
	struct opa_error *error = read_all(&reading, source, file);
	if (error)
		return error_prefix(error, "%s", source->name);
	return reading.fault ? notices_damage(target->notices,
					      "%s is incomplete: %s; all whole records were read",
					      source->name, reading.fault)
			     : NULL;
}

const struct importer gperftools_importer = {
	.name = "gperftools",
	.recognises = recognises,
	.read = read_gperftools,
};
