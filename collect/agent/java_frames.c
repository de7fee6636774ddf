#include "collect/agent/java_frames.h"

#include "collect/agent/java_names.h"

#include <jvmticmlr.h>
#include <stdlib.h>

struct known_method {
	jmethodID id;
	jint line_count;
	jvmtiLineNumberEntry *lines;
};

/** The methods in one piece of compiled code. The first is the one that was compiled. */
struct method_list {
	jvmtiEnv *jvmti;
	struct known_method *items;
	uint32_t count;
};

/** Gives the method's place in the list, which must have room for it. */
static uint32_t add_method(struct method_list *list, jmethodID id)
{
	for (uint32_t i = list->count; i-- > 0;)
		if (list->items[i].id == id)
			return i;
	struct known_method *method = &list->items[list->count];
	*method = (struct known_method){ .id = id };
	if ((*list->jvmti)
		    ->GetLineNumberTable(list->jvmti, id, &method->line_count, &method->lines))
		*method = (struct known_method){ .id = id };
	return list->count++;
}

static uint32_t line_at(const struct known_method *method, jlocation location)
{
	// A method's entry has a location below 0. The table is in no particular order.
	jvmtiLineNumberEntry best = { .start_location = -1 };
	for (jint i = 0; i < method->line_count; i++) {
		jlocation start = method->lines[i].start_location;
		if ((start <= location || !start) && start > best.start_location)
			best = method->lines[i];
	}
	return (uint32_t)best.line_number;
}

static void put_frame(struct batch *batch, struct method_list *list, jmethodID id,
		      jlocation location)
{
	uint32_t place = add_method(list, id);
	batch_u32(batch, place);
	batch_u32(batch, line_at(&list->items[place], location));
}

static void begin_row(struct batch *batch, const void *address, jint kept, jint added)
{
	batch_u64(batch, (uintptr_t)address);
	batch_u16(batch, (uint16_t)kept);
	batch_u16(batch, (uint16_t)added);
}

/** How many of their outermost frames, which come last, two stacks have in common. */
static jint count_shared(const PCStackInfo *a, const PCStackInfo *b)
{
	jint shared = 0;
	for (jint i = a->numstackframes - 1, j = b->numstackframes - 1;
	     i >= 0 && j >= 0 && a->methods[i] == b->methods[j] && a->bcis[i] == b->bcis[j];
	     i--, j--)
		shared++;
	return shared;
}

/** Each of HotSpot's stacks describes the instructions that end at its address. */
static void put_inlined_rows(struct batch *batch, struct method_list *list, const void *code,
			     const jvmtiCompiledMethodLoadInlineRecord *record)
{
	PCStackInfo before = { .pc = (void *)code };
	for (jint i = 0; i < record->numpcs; i++) {
		const PCStackInfo *stack = &record->pcinfo[i];
		jint kept = count_shared(&before, stack), added = stack->numstackframes - kept;
		if (added || kept != before.numstackframes)
			begin_row(batch, before.pc, kept, added);
		while (added-- > 0)
			put_frame(batch, list, stack->methods[added], stack->bcis[added]);
		before = *stack;
	}
	begin_row(batch, before.pc, 0, 0);
}

/** The same, but the last of them may be at different places in its method. */
static jint count_shared_methods(const PCStackInfo *a, const PCStackInfo *b)
{
	jint shared = count_shared(a, b);
	jint i = a->numstackframes - 1 - shared, j = b->numstackframes - 1 - shared;
	// Every stack begins with the method that was compiled.
	bool has_one_more = j >= 0 && (!shared || (i >= 0 && a->methods[i] == b->methods[j]));
	return shared + has_one_more;
}

/**
 * A sparse stack is true only of the call or safepoint that ends at its address. The code between
 * two may be any inlined method's, so it gets just the methods that both are in.
 */
static void put_sparse_rows(struct batch *batch, struct method_list *list, const void *code,
			    const jvmtiCompiledMethodLoadInlineRecord *record)
{
	PCStackInfo before = { .pc = (void *)code };
	for (jint i = 0; i < record->numpcs; i++) {
		const PCStackInfo *stack = &record->pcinfo[i];
		if (stack->pc <= before.pc)
			continue;
		jint shared = count_shared_methods(&before, stack);
		jint frame = stack->numstackframes - 1;
		begin_row(batch, before.pc, 0, shared);
		for (; frame >= stack->numstackframes - shared; frame--)
			put_frame(batch, list, stack->methods[frame], stack->bcis[frame]);
		begin_row(batch, (const char *)stack->pc - 1, shared, frame + 1);
		for (; frame >= 0; frame--)
			put_frame(batch, list, stack->methods[frame], stack->bcis[frame]);
		before = *stack;
	}
	begin_row(batch, before.pc, 0, 0);
}

static const jvmtiCompiledMethodLoadInlineRecord *find_inline_record(const void *compile_info)
{
	const jvmtiCompiledMethodLoadRecordHeader *header = compile_info;
	while (header && (header->kind != JVMTI_CMLR_INLINE_INFO ||
			  header->majorinfoversion != JVMTI_CMLR_MAJOR_VERSION_1))
		header = header->next;
	return (const jvmtiCompiledMethodLoadInlineRecord *)header;
}

void batch_java_frames(struct batch *batch, jvmtiEnv *jvmti, const struct compiled_method *compiled)
{
	const jvmtiCompiledMethodLoadInlineRecord *record =
		find_inline_record(compiled->compile_info);
	size_t most = 1;
	for (jint i = 0; record && i < record->numpcs; i++)
		most += (size_t)record->pcinfo[i].numstackframes;
	struct method_list list = { jvmti, calloc(most, sizeof(*list.items)), 0 };
	if (!list.items)
		return;
	add_method(&list, compiled->method);
	for (jint i = 0; record && i < record->numpcs; i++)
		for (jint j = 0; j < record->pcinfo[i].numstackframes; j++)
			add_method(&list, record->pcinfo[i].methods[j]);

	batch_record(batch, JITDUMP_FRAMES, (uintptr_t)compiled->code);
	batch_u32(batch, list.count);
	for (uint32_t i = 0; i < list.count; i++) {
		put_method_name(jvmti, list.items[i].id, batch->stream);
		put_method_file(jvmti, list.items[i].id, batch->stream);
		batch_u32(batch, line_at(&list.items[i], 0));
	}
	if (record && compiled->is_sparse)
		put_sparse_rows(batch, &list, compiled->code, record);
	else if (record)
		put_inlined_rows(batch, &list, compiled->code, record);
	for (jint i = 0; !record && compiled->locations && i < compiled->location_count; i++) {
		begin_row(batch, compiled->locations[i].start_address, 0, 1);
		put_frame(batch, &list, compiled->method, compiled->locations[i].location);
	}

	for (uint32_t i = 0; i < list.count; i++)
		jvmti_free(jvmti, list.items[i].lines);
	free(list.items);
}
