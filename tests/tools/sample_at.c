/*
 * Writes an archive with one sample at each hexadecimal address on standard input, and with no
 * names: what a recorder leaves when it cannot read a file's symbols.
 *
 * Usage: sample_at KIND FILE [PATH] >OUT
 *
 * The image has FILE's identity, and is called PATH. KIND is "file" or "unlaid" (with or without
 * load segments), and the addresses are link addresses; or "kernel" or "module", and they count
 * from _stext or .text.
 */
#include "common/hash.h"
#include "common/output.h"
#include "common/program.h"
#include "import/importer.h"

#define KERNEL_RELEASE "6.1.0-test"
#define KERNEL_BASE UINT64_C(0xffffffff9a000000)

static struct opa_error *add_image(struct opa_profile *profile, const char *kind,
				   const struct elf_file *file, const char *path, opa_index *ret)
{
	struct opa_image image = {
		.kind = OPA_IMAGE_FILE,
		.identity_kind =
			file->build_id.size ? OPA_IDENTITY_BUILD_ID : OPA_IDENTITY_FINGERPRINT,
		.space = OPA_SPACE_FILE_OFFSET,
	};
	bool is_kernel = strcmp(kind, "kernel") == 0;
	if (is_kernel || strcmp(kind, "module") == 0) {
		image.kind = is_kernel ? OPA_IMAGE_KERNEL : OPA_IMAGE_MODULE;
		image.space = OPA_SPACE_ANCHOR_OFFSET;
		TRY(profile_add_string(profile, is_kernel ? "_stext" : ".text", &image.anchor));
	}
	struct fingerprint fingerprint;
	TRY(hash_file(file->fd, path, &fingerprint));
	TRY(opa_text_add(profile,
			 file->build_id.size ? file->build_id : fingerprint_bytes(&fingerprint),
			 &image.identity));
	TRY(profile_add_string(profile, path, &image.path));
	TRY(opa_add_image(profile, &image, ret));
	for (size_t i = 0; strcmp(kind, "file") == 0 && i < file->loads.count; i++) {
		struct opa_load load = file->loads.items[i];
		load.image = *ret;
		TRY(opa_add_load(profile, &load, NULL));
	}
	return NULL;
}

static uint64_t offset_of(const struct elf_file *file, uint64_t address)
{
	for (size_t i = 0; i < file->loads.count; i++)
		if (address - file->loads.items[i].address < file->loads.items[i].size)
			return address - file->loads.items[i].address + file->loads.items[i].offset;
	return address;
}

static struct opa_error *add_samples(struct opa_profile *profile, const struct elf_file *file,
				     opa_index image)
{
	struct opa_run run = { 0 };
	struct opa_event event = { 0 };
	struct opa_sample sample = { .count = 1 };
	TRY(opa_text_add(profile, bytes_of("sixteen byte id."), &run.id));
	TRY(profile_add_string(profile, KERNEL_RELEASE, &run.kernel));
	TRY(opa_add_run(profile, &run, &sample.run));
	TRY(profile_add_string(profile, "samples", &event.name));
	TRY(profile_add_string(profile, "count", &event.count_unit));
	event.count_name = event.name;
	TRY(opa_add_event(profile, &event, &sample.event));

	struct opa_mapping kernel = { .start = KERNEL_BASE, .run = sample.run, .image = image };
	if (opa_images(profile)[image].kind == OPA_IMAGE_KERNEL)
		TRY(opa_add_mapping(profile, &kernel, NULL));

	for (char line[64]; fgets(line, sizeof(line), stdin);) {
		struct opa_location location = { strtoull(line, NULL, 16), image, OPA_ROLE_EXACT,
						 0 };
		if (opa_images(profile)[image].space == OPA_SPACE_FILE_OFFSET)
			location.address = offset_of(file, location.address);
		struct opa_stack stack = { 0 };
		TRY(opa_add_location(profile, &location, &stack.location));
		TRY(opa_add_stack(profile, &stack, &sample.stack));
		TRY(opa_add_sample(profile, &sample, NULL));
	}
	return NULL;
}

static struct opa_error *run(int argc, char **argv, struct notices *notices)
{
	AUTO(elf_file_guard) struct elf_file *file = NULL;
	if (argc >= 3)
		TRY(elf_file_open(argv[2], &file));
	if (!file)
		return error_new(OPA_ERROR_USAGE, "name a kind and an ELF file");
	AUTO_FREE char *path = realpath(argv[2], NULL);
	AUTO(opa_profile_guard) struct opa_profile *profile = NULL;
	opa_index image;
	TRY(opa_profile_create(&profile));
	TRY(add_image(profile, argv[1], file, argv[3] ?: path, &image));
	TRY(add_samples(profile, file, image));

	AUTO(output_guard) struct output *output = NULL;
	AUTO(opa_writer_guard) struct opa_writer *writer = NULL;
	TRY(output_create("-", 0, &output));
	TRY(opa_writer_create(fileno(output->stream), output->name, profile,
			      &(struct opa_writer_options){ .program = "sample_at" }, &writer));
	return opa_writer_finish(writer);
}

int main(int argc, char **argv)
{
	return program_run(&(struct program){ .name = "sample_at" }, run, argc, argv);
}
