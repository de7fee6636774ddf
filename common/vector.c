#include "common/vector.h"

#include <sys/param.h>

enum {
	FIRST_CAPACITY = 8
};

struct opa_error *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = MAX(MAX(wanted, *capacity + *capacity / 2), (size_t)FIRST_CAPACITY);
	void *array;
	memcpy(&array, items, sizeof(array));
	array = reallocarray(array, grown, item_size);
	if (!array)
		return error_no_memory();
	memcpy(items, &array, sizeof(array));
	*capacity = grown;
	return NULL;
}

void array_sort(void *items, size_t count, size_t item_size,
		int (*compare)(const void *, const void *, void *), void *context)
{
	for (size_t i = 1; i < count; i++) {
		const char *item = (const char *)items + i * item_size;
		if (compare(item - item_size, item, context) > 0) {
			qsort_r(items, count, item_size, compare, context);
			return;
		}
	}
}
