#include "collect/agent/hotspot.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum {
	FREE_SEGMENT = 0xff,
	/** From the next release on, a jmethodID is a mere number. */
	LAST_JDK_WITH_POINTER_IDS = 25,
};

/** An exported array of rows, whose members' offsets are exported too. */
struct table {
	void *library;
	const char *kind; ///< "Struct" or "Type".
};

static uint64_t entry_constant(struct table table, const char *name)
{
	char symbol[64];
	snprintf(symbol, sizeof(symbol), "gHotSpotVM%sEntry%s", table.kind, name);
	const uint64_t *value = dlsym(table.library, symbol);
	return value ? *value : 0;
}

static const char *pointer_at(const void *structure, uint64_t offset)
{
	return *(const char *const *)((const char *)structure + offset);
}

/** The row of a type or, with @p field, of one of its members; NULL if there is none. */
static const char *find_row(struct table table, const char *type, const char *field)
{
	char symbol[64];
	snprintf(symbol, sizeof(symbol), "gHotSpotVM%ss", table.kind);
	const char *const *rows = dlsym(table.library, symbol);
	uint64_t stride = entry_constant(table, "ArrayStride");
	uint64_t type_name = entry_constant(table, "TypeNameOffset");
	uint64_t field_name = field ? entry_constant(table, "FieldNameOffset") : 0;
	if (!rows || !*rows || !stride)
		return NULL;
	for (const char *row = *rows; pointer_at(row, type_name); row += stride)
		if (strcmp(pointer_at(row, type_name), type) == 0 &&
		    (!field || strcmp(pointer_at(row, field_name), field) == 0))
			return row;
	return NULL;
}

static bool find_field(void *library, const char *type, const char *name, struct hotspot_field *ret)
{
	struct table table = { library, "Struct" };
	const char *row = find_row(table, type, name);
	if (!row)
		return false;
	const char *declared = pointer_at(row, entry_constant(table, "TypeStringOffset"));
	ret->is_short = declared && strstr(declared, "int16_t");
	const int32_t *is_static = (const void *)(row + entry_constant(table, "IsStaticOffset"));
	const uint64_t *offset = (const void *)(row + entry_constant(table, "OffsetOffset"));
	const char *address = pointer_at(row, entry_constant(table, "AddressOffset"));
	ret->place = *is_static ? (uintptr_t)address : (uintptr_t)offset[0];
	return true;
}

/** JDK 8 has one heap of code, and later releases an array of them. */
static bool find_heaps(struct hotspot *hotspot, void *library)
{
	hotspot->has_one_heap = find_field(library, "CodeCache", "_heap", &hotspot->heaps);
	if (hotspot->has_one_heap)
		return true;
	return find_field(library, "CodeCache", "_heaps", &hotspot->heaps) &&
	       (find_field(library, "GrowableArrayBase", "_len", &hotspot->array_length) ||
		find_field(library, "GenericGrowableArray", "_len", &hotspot->array_length)) &&
	       find_field(library, "GrowableArray<int>", "_data", &hotspot->array_items);
}

static bool find_fields(struct hotspot *hotspot, void *library)
{
	struct table types = { library, "Type" };
	const char *block = find_row(types, "HeapBlock", NULL);
	if (block)
		hotspot->block_header_size =
			*(const uint64_t *)(block + entry_constant(types, "SizeOffset"));
	return block && find_heaps(hotspot, library) &&
	       find_field(library, "CodeHeap", "_memory", &hotspot->heap_memory) &&
	       find_field(library, "CodeHeap", "_segmap", &hotspot->heap_segment_map) &&
	       find_field(library, "CodeHeap", "_log2_segment_size", &hotspot->heap_segment_bits) &&
	       find_field(library, "VirtualSpace", "_low", &hotspot->space_low) &&
	       find_field(library, "VirtualSpace", "_high", &hotspot->space_high) &&
	       find_field(library, "CodeBlob", "_frame_size", &hotspot->frame_words) &&
	       find_field(library, "CodeBlob", "_frame_complete_offset", &hotspot->frame_complete);
}

void hotspot_init(struct hotspot *hotspot, jvmtiEnv *jvmti)
{
	*hotspot = (struct hotspot){ 0 };
	Dl_info jvm;
	void *library = dladdr((void *)(*jvmti)->GetVersionNumber, &jvm)
				? dlopen(jvm.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
				: NULL;
	if (!library)
		return;
	jint version = 0;
	(*jvmti)->GetVersionNumber(jvmti, &version);
	jint release = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
	hotspot->is_understood = find_fields(hotspot, library);
	hotspot->ids_point_at_methods =
		hotspot->is_understood && release <= LAST_JDK_WITH_POINTER_IDS;
	dlclose(library);
}

static int32_t number_in(const char *structure, struct hotspot_field field)
{
	const char *member = structure + field.place;
	return field.is_short ? *(const int16_t *)member : *(const int32_t *)member;
}

/** The header of the code at @p code, if that lies in @p heap. */
static const char *find_blob_in(const struct hotspot *hotspot, const char *heap, const char *code)
{
	const char *memory = heap + hotspot->heap_memory.place;
	const char *low = pointer_at(memory, hotspot->space_low.place);
	if (code < low || code >= pointer_at(memory, hotspot->space_high.place))
		return NULL;

	// Each segment's byte says how far back to go towards the first of its block.
	const uint8_t *map = (const uint8_t *)pointer_at(heap + hotspot->heap_segment_map.place,
							 hotspot->space_low.place);
	int bits = number_in(heap, hotspot->heap_segment_bits);
	size_t segment = (size_t)(code - low) >> bits;
	for (uint8_t back; (back = map[segment]); segment -= back)
		if (back == FREE_SEGMENT || back > segment)
			return NULL;
	return low + (segment << bits) + hotspot->block_header_size;
}

static const char *find_blob(const struct hotspot *hotspot, const char *code)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the table gives a static member's address so.
	const char *heaps = pointer_at((const void *)hotspot->heaps.place, 0);
	if (heaps && hotspot->has_one_heap)
		return find_blob_in(hotspot, heaps, code);
	const char *blob = NULL;
	for (int32_t i = 0; heaps && !blob && i < number_in(heaps, hotspot->array_length); i++) {
		const char *items = pointer_at(heaps, hotspot->array_items.place);
		blob = find_blob_in(hotspot, pointer_at(items, (size_t)i * sizeof(void *)), code);
	}
	return blob;
}

struct hotspot_frame hotspot_frame_of(const struct hotspot *hotspot, const void *code)
{
	const char *blob = hotspot->is_understood ? find_blob(hotspot, code) : NULL;
	int32_t words = blob ? number_in(blob, hotspot->frame_words) : 0;
	if (words <= 0)
		return (struct hotspot_frame){ .complete = -1 };
	return (struct hotspot_frame){ (uint32_t)words * sizeof(void *),
				       number_in(blob, hotspot->frame_complete) };
}
