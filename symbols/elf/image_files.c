#include "symbols/elf/image_files.h"

#include "symbols/elf/elf_symbols.h"

#include <sys/param.h>

void image_files_deinit(struct image_files *files)
{
	elf_file_destroy(files->binary.elf);
	elf_file_destroy(files->debug.elf);
	elf_file_destroy(files->supplement.elf);
	elf_file_destroy(files->package.elf);
	elf_file_destroy(files->mini_debug);
	free(files->loads.items);
	*files = (struct image_files){ 0 };
}

bool image_files_changed(const struct image_files *files)
{
	return (files->binary.elf && elf_file_changed(files->binary.elf)) ||
	       (files->debug.elf && elf_file_changed(files->debug.elf));
}

const struct located_file *image_files_dwarf(const struct image_files *files)
{
	return elf_has_dwarf(files->binary.elf)	 ? &files->binary
	       : elf_has_dwarf(files->debug.elf) ? &files->debug
						 : NULL;
}

static struct opa_error *lay_out_offsets(struct image_files *files,
					 const struct opa_profile *profile, opa_index image)
{
	const struct elf_file *binary = files->binary.elf;
	if (binary)
		return vector_append(&files->loads, binary->loads.items, binary->loads.count);
	for (opa_index i = 1; i <= opa_count(profile, OPA_LOADS); i++)
		if (opa_loads(profile)[i].image == image)
			TRY(vector_push(&files->loads, opa_loads(profile)[i]));
	return NULL;
}

static struct opa_error *lay_out_from(struct image_files *files, const char *anchor)
{
	struct opa_load load = { .executable = true };
	const struct elf_file *file = files->binary.elf;
	if (!file || !elf_find_anchor(file, anchor, &load.address)) {
		file = files->debug.elf;
		if (!file || !elf_find_anchor(file, anchor, &load.address))
			return NULL;
	}
	for (struct elf_section section = { 0 }; elf_next_section(file, &section);) {
		uint64_t end = section.header.sh_addr + section.header.sh_size;
		if (section.header.sh_flags & SHF_EXECINSTR && end > load.address)
			load.size = MAX(load.size, end - load.address);
	}
	return vector_push(&files->loads, load);
}

uint64_t image_files_shift(const struct image_files *files, const struct elf_file *debug)
{
	struct elf_section here, there;
	if (files->binary.elf)
		return elf_find_section(files->binary.elf, ".text", &here) &&
				       elf_find_section(debug, ".text", &there)
			       ? there.header.sh_addr - here.header.sh_addr
			       : 0;

	const struct opa_load *first = load_holding_offset(&files->loads, 0);
	GElf_Phdr segment;
	for (int i = 0;
	     first && debug->header.e_type == ET_DYN && gelf_getphdr(debug->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			return segment.p_offset ? 0 : segment.p_vaddr - first->address;
	return 0;
}

struct opa_error *image_files_lay_out(struct image_files *files, const struct opa_profile *profile,
				      opa_index image)
{
	const struct opa_image *row = &opa_images(profile)[image];
	const struct elf_file *any = files->binary.elf ?: files->debug.elf;
	if (!any)
		return NULL;
	// Where a kernel, a library or a module was put is not known from its run-time addresses.
	bool never_moves = row->kind == OPA_IMAGE_JIT ||
			   (row->kind == OPA_IMAGE_FILE && any->header.e_type == ET_EXEC);
	if (row->space == OPA_SPACE_FILE_OFFSET)
		TRY(lay_out_offsets(files, profile, image));
	else if (row->space == OPA_SPACE_ANCHOR_OFFSET)
		TRY(lay_out_from(files, opa_text_get(profile, row->anchor).data));
	else if (row->space == OPA_SPACE_LINK_ADDRESS ||
		 (row->space == OPA_SPACE_ABSOLUTE && never_moves))
		TRY(vector_push(&files->loads,
				(struct opa_load){ .executable = true, .size = UINT64_MAX }));

	if (files->debug.elf && (files->binary.elf || row->space == OPA_SPACE_FILE_OFFSET))
		files->debug_shift = image_files_shift(files, files->debug.elf);
	return NULL;
}
