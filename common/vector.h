/* Growable typed arrays. A zeroed vector is empty; AUTO_FREE or free(v.items) releases one. */
#ifndef COMMON_VECTOR_H
#define COMMON_VECTOR_H

#include "common/error.h"

#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

typedef VECTOR(char) char_vector;
typedef VECTOR(uint32_t) u32_vector;
typedef VECTOR(uint64_t) u64_vector;

/** Grows the array whose pointer is stored at @p items. On failure it is unchanged. */
struct opa_error *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/** Just past the last item. An empty vector may have no array, and C adds nothing to NULL. */
#define vector_end(v) ((v)->count ? (v)->items + (v)->count : (v)->items)

/** Makes room for @p wanted items in all. */
#define vector_reserve(v, wanted)                                                                  \
	((v)->items && (wanted) <= (v)->capacity                                                   \
		 ? NULL                                                                            \
		 : vector_grow(&(v)->items, &(v)->capacity, wanted, sizeof(*(v)->items)))

/** Appends one item, which must not point into the vector. */
#define vector_push(v, ...)                                                                        \
	({                                                                                         \
		struct opa_error *pushed_ = vector_reserve(v, (v)->count + 1);                     \
		if (!pushed_) {                                                                    \
			(v)->items[(v)->count] = (__VA_ARGS__);                                    \
			(v)->count++;                                                              \
		}                                                                                  \
		pushed_;                                                                           \
	})

/** Appends @p n items from outside the vector. */
#define vector_append(v, source, n)                                                                \
	({                                                                                         \
		size_t added_ = (n);                                                               \
		struct opa_error *appended_ = vector_reserve(v, (v)->count + added_);              \
		if (!appended_ && added_) {                                                        \
			memcpy((v)->items + (v)->count, source, added_ * sizeof(*(v)->items));     \
			(v)->count += added_;                                                      \
		}                                                                                  \
		appended_;                                                                         \
	})

/** Sets the length. New items are zeroed. */
#define vector_resize(v, n)                                                                        \
	({                                                                                         \
		size_t length_ = (n);                                                              \
		struct opa_error *resized_ = vector_reserve(v, length_);                           \
		if (!resized_ && length_ > (v)->count)                                             \
			memset((v)->items + (v)->count, 0,                                         \
			       (length_ - (v)->count) * sizeof(*(v)->items));                      \
		if (!resized_)                                                                     \
			(v)->count = length_;                                                      \
		resized_;                                                                          \
	})

/** Like qsort_r(), but quick for items that are in order already, as they often are. */
void array_sort(void *items, size_t count, size_t item_size,
		int (*compare)(const void *, const void *, void *), void *context);

#define vector_sort(v, compare, context)                                                           \
	array_sort((v)->items, (v)->count, sizeof(*(v)->items), compare, context)

/** -1, 0 or 1, for comparison functions. Chain several with `?:`. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
