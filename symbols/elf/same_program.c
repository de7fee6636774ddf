#include "symbols/elf/same_program.h"

#include <sys/param.h>

enum {
	PIECE_SIZE = 16 << 10,
};

uint64_t elf_layout_hash(const struct elf_file *file)
{
	uint64_t hash = file->header.e_entry;
	for (size_t i = 0; i < file->loads.count; i++) {
		const struct opa_load *load = &file->loads.items[i];
		uint64_t fields[] = { hash, load->offset, load->address, load->size };
		if (load->executable)
			hash = fingerprint_number(
				hash_fingerprint(bytes_at(fields, sizeof(fields))));
	}
	return hash ?: 1;
}

static bool have_equal_bytes(const struct elf_file *a, uint64_t offset_in_a,
			     const struct elf_file *b, uint64_t offset_in_b, uint64_t size)
{
	for (uint64_t done = 0; done < size; done += PIECE_SIZE) {
		char in_a[PIECE_SIZE], in_b[PIECE_SIZE];
		size_t piece = (size_t)MIN(size - done, (uint64_t)PIECE_SIZE);
		if (elf_file_read(a, offset_in_a + done, in_a, piece) != piece ||
		    elf_file_read(b, offset_in_b + done, in_b, piece) != piece ||
		    memcmp(in_a, in_b, piece) != 0)
			return false;
	}
	return true;
}

static bool is_readable(const struct elf_file *file)
{
	return file->memory || file->fd >= 0;
}

bool elf_is_same_program(const struct elf_file *a, const struct elf_file *b)
{
	// Nothing can be learnt from one that has since been overwritten, as by a new installation.
	if (elf_file_changed(a) || elf_file_changed(b))
		return a->status.st_size == b->status.st_size;
	struct elf_section here, there;
	bool both_have_names =
		elf_find_section(a, ".strtab", &here) && elf_find_section(b, ".strtab", &there);
	if (both_have_names && here.header.sh_size != there.header.sh_size)
		return false;
	if (!is_readable(a) || !is_readable(b))
		return true;

	// Stripping changes the file's header, and may change the list of segments after it.
	uint64_t headers_end =
		a->header.e_phoff + (uint64_t)a->header.e_phnum * a->header.e_phentsize;
	for (size_t i = 0; i < a->loads.count; i++) {
		const struct opa_load *load = &a->loads.items[i];
		uint64_t start = load->offset ?: MIN(headers_end, load->size);
		if (!have_equal_bytes(a, start, b, start, load->offset + load->size - start))
			return false;
	}
	return !both_have_names || have_equal_bytes(a, here.header.sh_offset, b,
						    there.header.sh_offset, here.header.sh_size);
}
