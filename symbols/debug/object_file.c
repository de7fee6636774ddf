#include "symbols/debug/object_file.h"

#include "common/cursor.h"

#include <sys/param.h>
#include <sys/stat.h>

/** libbfd would print what it finds wrong with a file. */
static void say_nothing(const char *format, va_list arguments)
{
}

static void *open_content(bfd *handle, void *content)
{
	return content;
}

static file_ptr read_content(bfd *handle, void *content, void *ret, file_ptr size, file_ptr offset)
{
	struct cursor cursor = cursor_over(*(struct opa_bytes *)content, false);
	cursor_skip(&cursor, (uint64_t)offset);
	struct opa_bytes piece = cursor_bytes(&cursor, MIN((uint64_t)size, cursor.left));
	if (piece.size)
		memcpy(ret, piece.data, piece.size);
	return (file_ptr)piece.size;
}

static int describe_content(bfd *handle, void *content, struct stat *ret)
{
	*ret = (struct stat){ .st_size = (off_t)((struct opa_bytes *)content)->size };
	return 0;
}

void object_file_deinit(struct object_file *object)
{
	if (object->handle)
		bfd_close(object->handle);
	free(object->symbols.items);
	*object = (struct object_file){ 0 };
}

struct opa_error *object_file_open(struct opa_bytes content, bool dynamic, struct object_file *ret)
{
	bfd_init();
	bfd_set_error_handler(say_nothing);
	ret->content = content;
	ret->handle = bfd_openr_iovec("image", NULL, open_content, &ret->content, read_content,
				      NULL, describe_content);
	if (!ret->handle)
		return error_no_memory();
	if (!bfd_check_format(ret->handle, bfd_object)) {
		object_file_deinit(ret);
		return NULL;
	}
	long size = dynamic ? bfd_get_dynamic_symtab_upper_bound(ret->handle)
			    : bfd_get_symtab_upper_bound(ret->handle);
	if (size <= 0 || (size_t)size > content.size)
		return NULL;
	TRY(vector_resize(&ret->symbols, (size_t)size / sizeof(asymbol *) + 1));
	long count = dynamic ? bfd_canonicalize_dynamic_symtab(ret->handle, ret->symbols.items)
			     : bfd_canonicalize_symtab(ret->handle, ret->symbols.items);
	ret->symbols.count = count > 0 ? (size_t)count : 0;
	return NULL;
}
