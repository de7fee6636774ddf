#include "common/sort.h"
#include "symbols/debug/bfd_file.h"
#include "symbols/debug/object_file.h"
#include "symbols/elf/elf_symbols.h"

#include <sys/param.h>

enum {
	/** libbfd gives no sizes, so a stub reaches to the next, but no further than this. */
	MAX_STUB_SIZE = 32,
};

struct stub {
	uint64_t start;
	const asymbol *symbol;
};

struct opa_error *add_stubs_by_bfd(const struct elf_file *binary, struct symbol_table *table)
{
	AUTO_FREE char_vector content = { 0 };
	TRY(vector_resize(&content, (size_t)binary->status.st_size));
	content.count = elf_file_read(binary, 0, content.items, content.count);
	AUTO(object_file_deinit) struct object_file object = { 0 };
	TRY(object_file_open(bytes_at(content.items, content.count), true, &object));
	if (!object.symbols.count)
		return NULL;

	AUTO_FREE asymbol *made = NULL;
	long count = bfd_get_synthetic_symtab(object.handle, 0, NULL, (long)object.symbols.count,
					      object.symbols.items, &made);
	AUTO_FREE VECTOR(struct stub) stubs = { 0 };
	for (long i = 0; i < count; i++)
		TRY(vector_push(&stubs, (struct stub){ bfd_asymbol_value(&made[i]), &made[i] }));
	TRY(vector_sort_by_key(&stubs));

	for (size_t i = 0; i < stubs.count; i++) {
		const struct stub *stub = &stubs.items[i];
		const asection *section = stub->symbol->section;
		uint64_t end = MIN(stub->start + MAX_STUB_SIZE, section->vma + section->size);
		if (i + 1 < stubs.count)
			end = MIN(end, stub[1].start);
		// Its names are like f@plt, f+0x8000@plt and f@micromipsplt.
		struct opa_bytes name = bytes_of(stub->symbol->name);
		if (end > stub->start && strchr(name.data, '@') && bytes_end_with(name, "plt"))
			TRY(add_plt_stub(table, stub->start, end - stub->start,
					 bytes_at(name.data, strcspn(name.data, "+@"))));
	}
	return NULL;
}
