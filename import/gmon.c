/* gmon.out, from programs built with -pg: a histogram and exact call counts, but no stacks. */
#include "spec/gmon.h"
#include "common/whole_file.h"
#include "format/histogram.h"
#include "import/identity.h"
#include "import/importer.h"
#include "symbols/elf/elf_symbols.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
	/** A C library rounds the end of its histogram up, by less than this. */
	END_ROUNDING = 16,
	PAGE_BYTES = 4096,
	MAX_FILE_SIZE = 1 << 30,
};

struct gmon_reading {
	const struct import_target *target;
	const struct import_source *source;
	struct image_set *images;
	const struct elf_file *program;
	struct symbol_table symbols;
	uint64_t code_start, code_end;
	uint64_t load_base;
	unsigned bits;
	opa_index image, run, event;
	bin_piece_vector pieces;
	const char *fault;
};

static void gmon_reading_deinit(struct gmon_reading *reading)
{
	image_set_destroy(reading->images);
	symbol_table_deinit(&reading->symbols);
	free(reading->pieces.items);
}

static bool recognises(const struct import_source *source)
{
	// The version's zero bytes tell it from text that starts with this word.
	return bytes_start_with(source->start, GMON_MAGIC_TEXT) &&
	       memchr(source->start.data, '\0', MIN(source->start.size, 2 * sizeof(uint32_t)));
}

static struct opa_error *other_program(const struct gmon_reading *reading, const char *why)
{
	return error_new(OPA_ERROR_USAGE,
			 "it was not written by %s: %s; give --executable the very build that ran",
			 reading->target->search->executable, why);
}

static void find_code(struct gmon_reading *reading)
{
	reading->code_start = UINT64_MAX;
	for (struct elf_section section = { 0 }; elf_next_section(reading->program, &section);) {
		const GElf_Shdr *header = &section.header;
		if (header->sh_flags & SHF_EXECINSTR) {
			reading->code_start = MIN(reading->code_start, header->sh_addr);
			reading->code_end =
				MAX(reading->code_end, header->sh_addr + header->sh_size);
		}
	}
}

static struct opa_error *open_program(struct gmon_reading *reading)
{
	const char *named = reading->target->search->executable;
	if (!named)
		return error_new(OPA_ERROR_USAGE,
				 "a gmon.out has no names, and does not say which program wrote it;"
				 " name that with --executable");
	AUTO_FREE char *path = realpath(named, NULL);
	if (!path)
		return error_system("cannot use %s", named);
	TRY(image_set_create(reading->target->profile, &reading->images));
	struct elf_file *file;
	TRY(elf_file_open(path, &file));
	if (!file)
		return other_program(reading, "that is not a readable ELF file");
	struct image_description description = {
		.kind = OPA_IMAGE_FILE,
		.space = OPA_SPACE_LINK_ADDRESS,
		.path = bytes_of(path),
	};
	image_id id;
	TRY(image_set_add(reading->images, &description, file, &id));
	TRY(image_set_row(reading->images, id, &reading->image));
	reading->program = image_set_file(reading->images, id);
	reading->bits = elf_file_word_bits(reading->program);
	find_code(reading);
	TRY(elf_add_symbols(reading->program, &reading->symbols));
	return symbol_table_finish(&reading->symbols);
}

static struct opa_error *add_event(struct gmon_reading *reading, struct opa_bytes dimension,
				   uint32_t rate)
{
	struct opa_profile *profile = reading->target->profile;
	struct opa_event event = { 0 };
	TRY(profile_add_string(profile, "samples", &event.count_name));
	TRY(profile_add_string(profile, "count", &event.count_unit));
	TRY(opa_text_add(profile, dimension.size ? dimension : bytes_of("samples"), &event.name));
	if (bytes_are(dimension, "seconds") && rate && rate <= NANOSECONDS_PER_SECOND) {
		TRY(profile_add_string(profile, "cpu", &event.name));
		TRY(profile_add_string(profile, "nanoseconds", &event.weight_unit));
		event.weight_name = event.name;
		event.frequency = rate;
		event.period = (uint64_t)NANOSECONDS_PER_SECOND / rate;
	}
	return opa_add_event(profile, &event, &reading->event);
}

static struct opa_error *add_location(const struct gmon_reading *reading, uint64_t address,
				      enum opa_role role, opa_index *ret)
{
	struct opa_location location = { .address = address,
					 .image = reading->image,
					 .role = role };
	return opa_add_location(reading->target->profile, &location, ret);
}

static bool is_code(const struct gmon_reading *reading, uint64_t address)
{
	return address >= reading->code_start && address < reading->code_end;
}

/** The end of a C library's histogram is that of the code, and is all that identifies a build. */
static struct opa_error *check_extent(struct gmon_reading *reading, uint64_t low, uint64_t high)
{
	uint64_t excess = high - reading->code_end;
	// Some libraries leave in the address that a position-independent program was loaded at.
	if (reading->program->header.e_type == ET_DYN && low >= reading->code_end &&
	    excess % PAGE_BYTES < END_ROUNDING)
		reading->load_base = excess - excess % PAGE_BYTES;
	if (excess - reading->load_base < END_ROUNDING)
		return NULL;
	return notices_warn(reading->target->notices,
			    "%s covers code up to 0x%" PRIx64 ", but that of %s ends at 0x%" PRIx64
			    "; if that is another build than the one that ran, the names are wrong",
			    reading->source->name, high, reading->target->search->executable,
			    reading->code_end);
}

/** Also adds a location in each function that the bin covers, so that their names are stored. */
static struct opa_error *add_bin(struct gmon_reading *reading, const struct opa_bin *bin)
{
	struct opa_profile *profile = reading->target->profile;
	TRY(histogram_split_bin(&opa_histograms(profile)[bin->histogram], bin->bin,
				&reading->symbols.ranges, 0, &reading->pieces));
	if (!is_code(reading, reading->pieces.items[0].address))
		return other_program(reading, "it has samples where that has no code");
	for (size_t i = 0; i < reading->pieces.count; i++)
		TRY(add_location(reading, reading->pieces.items[i].address, OPA_ROLE_EXACT, NULL));
	return opa_add_bin(profile, bin, NULL);
}

static struct opa_error *read_histogram(struct gmon_reading *reading, struct cursor *file)
{
	uint64_t low = cursor_word(file, reading->bits), high = cursor_word(file, reading->bits);
	uint32_t bin_count = cursor_u32(file), rate = cursor_u32(file);
	struct cursor padded = cursor_over(cursor_bytes(file, GMON_DIMENSION_SIZE), false);
	struct opa_bytes dimension = cursor_until(&padded, '\0');
	cursor_skip(file, 1);
	if (file->overrun)
		return NULL;
	if (high < low || !rate || !dimension.size || (uint8_t)dimension.data[0] < ' ') {
		reading->fault = "a histogram is corrupt";
		return reading->event
			       ? NULL
			       : other_program(reading, "its histogram makes no sense with that"
							" program's word size");
	}
	if (bytes_are(dimension, "seconds"))
		TRY(check_extent(reading, low, high));
	TRY(add_event(reading, dimension, rate));
	struct opa_histogram histogram = {
		.start = low - reading->load_base,
		.size = high - low,
		.run = reading->run,
		.event = reading->event,
		.image = reading->image,
		.bin_count = bin_count,
	};
	struct opa_bin bin = { 0 };
	TRY(opa_add_histogram(reading->target->profile, &histogram, &bin.histogram));
	for (; bin.bin < bin_count && !file->overrun; bin.bin++) {
		bin.count = cursor_u16(file);
		if (bin.count)
			TRY(add_bin(reading, &bin));
	}
	return NULL;
}

static struct opa_error *read_arc(struct gmon_reading *reading, struct cursor *file)
{
	uint64_t caller = cursor_word(file, reading->bits) - reading->load_base;
	uint64_t callee = cursor_word(file, reading->bits) - reading->load_base;
	struct opa_arc arc = { .run = reading->run,
			       .kind = OPA_ARC_CALLS,
			       .count = cursor_u32(file) };
	if (!arc.count)
		return NULL;
	if (!is_code(reading, callee))
		return other_program(reading, "it has calls to where that has no code");
	if (!reading->event)
		TRY(add_event(reading, bytes_of("samples"), 1));
	arc.event = reading->event;
	// The C library has rounded the return address down already.
	if (is_code(reading, caller))
		TRY(add_location(reading, caller, OPA_ROLE_ADJUSTED, &arc.caller));
	TRY(add_location(reading, callee, OPA_ROLE_EXACT, &arc.callee));
	return opa_add_arc(reading->target->profile, &arc, NULL);
}

static struct opa_error *read_records(struct gmon_reading *reading, struct cursor *file)
{
	while (file->left && !reading->fault) {
		uint8_t tag = cursor_u8(file);
		if (tag == GMON_HISTOGRAM) {
			TRY(read_histogram(reading, file));
		} else if (tag == GMON_ARC) {
			TRY(read_arc(reading, file));
		} else if (tag == GMON_BASIC_BLOCKS) {
			cursor_array(file, cursor_u32(file), UINT64_C(2) * reading->bits / 8);
			TRY(notices_warn(reading->target->notices,
					 "%s has counts of basic blocks, which were left out",
					 reading->source->name));
		} else {
			reading->fault = "a record is of no known kind";
		}
	}
	if (file->overrun)
		reading->fault = "it is cut short";
	return image_set_name_locations(reading->images);
}

static struct opa_error *read_all(struct gmon_reading *reading, struct opa_bytes content)
{
	struct cursor file = cursor_over(content, false);
	cursor_skip(&file, strlen(GMON_MAGIC_TEXT));
	uint32_t version = cursor_u32(&file);
	cursor_skip(&file, GMON_SPARE_SIZE);
	file.big_endian = __builtin_bswap32(version) == GMON_FORMAT_VERSION;
	if (!file.overrun && !file.big_endian && version != GMON_FORMAT_VERSION)
		return error_new(
			OPA_ERROR_UNSUPPORTED,
			"it is a gmon.out, but not of version 1; read it with its own gprof");
	TRY(open_program(reading));
	if (!file.overrun && file.big_endian != elf_file_is_big_endian(reading->program))
		return other_program(reading, "their byte orders differ");

	struct opa_run run = {
		.word_bits = reading->bits,
		.byte_order = file.big_endian ? OPA_BIG_ENDIAN : OPA_LITTLE_ENDIAN,
	};
	struct whole_run whole = { "gmon", hash_fingerprint(content), run,
				   .file = reading->source };
	TRY(import_whole_run(reading->target->profile, whole, &reading->run));
	return read_records(reading, &file);
}

static struct opa_error *read_gmon(const struct import_source *source,
				   const struct import_target *target)
{
	AUTO(gmon_reading_deinit)
	struct gmon_reading reading = { .target = target, .source = source };
	struct opa_bytes content;
	TRY(whole_input(source->input, MAX_FILE_SIZE, &content));
	struct opa_error *error = read_all(&reading, content);
	if (error)
		return error_prefix(error, "%s", source->name);
	if (!reading.fault)
		return NULL;
	return notices_damage(target->notices,
			      "%s is damaged: %s; all whole records before that were read",
			      source->name, reading.fault);
}

const struct importer gmon_importer = {
	.name = "gmon",
	.recognises = recognises,
	.read = read_gmon,
};
