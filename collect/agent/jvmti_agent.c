/*
 * libjvmti_oprofile.so: lists a JVM's methods in a jitdump file, for operf or perf to name them.
 *
 * Each loading has a JVMTI environment and a file of its own. The option "operf" makes it a dump
 * that operf removes when it is done, upon which the agent turns its events off. The option
 * "dense" says that a running JVM has had -XX:+DebugNonSafepoints from its start.
 */
#include "collect/agent/java_frames.h"
#include "collect/agent/java_layout.h"
#include "collect/agent/java_names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/** It lasts as long as the process, since events may be under way at any time. */
struct agent {
	struct dump_writer *writer;
	struct hotspot hotspot;
	_Atomic bool lists_sparse_code; ///< That was compiled before the agent came.
};

static struct agent *agent_of(jvmtiEnv *jvmti)
{
	void *agent = NULL;
	(*jvmti)->GetEnvironmentLocalStorage(jvmti, &agent);
	return agent;
}

static void set_events(jvmtiEnv *jvmti, jvmtiEventMode mode)
{
	static const jvmtiEvent events[] = {
		JVMTI_EVENT_COMPILED_METHOD_LOAD,
		JVMTI_EVENT_COMPILED_METHOD_UNLOAD,
		JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
		JVMTI_EVENT_VM_INIT,
	};
	for (size_t i = 0; i < sizeof(events) / sizeof(*events); i++)
		(*jvmti)->SetEventNotificationMode(jvmti, mode, events[i], NULL);
	if (agent_of(jvmti)->hotspot.ids_point_at_methods)
		(*jvmti)->SetEventNotificationMode(jvmti, mode, JVMTI_EVENT_CLASS_PREPARE, NULL);
}

/** Events come in places where they cannot safely be turned off, so only @p may_stop does so. */
static void finish(jvmtiEnv *jvmti, struct batch *batch, bool may_stop)
{
	if (batch_end(batch) != 0 && may_stop)
		set_events(jvmti, JVMTI_DISABLE);
}

static char *name_of(jvmtiEnv *jvmti, jmethodID method)
{
	char *name = NULL;
	size_t size;
	FILE *out = open_memstream(&name, &size);
	if (out) {
		put_method_name(jvmti, method, out);
		fclose(out);
	}
	return name;
}

static void JNICALL on_method_load(jvmtiEnv *jvmti, jmethodID method, jint size, const void *code,
				   jint location_count, const jvmtiAddrLocationMap *locations,
				   const void *compile_info)
{
	struct agent *agent = agent_of(jvmti);
	struct batch batch;
	char *name = name_of(jvmti, method);
	if (name && *name && batch_begin(&batch, agent->writer) == 0) {
		batch_load(&batch, name, (uintptr_t)code, code, (uint64_t)size);
		batch_java_frames(&batch, jvmti,
				  &(struct compiled_method){ method, code, locations,
							     location_count, compile_info,
							     agent->lists_sparse_code });
		batch_java_layout(&batch, &agent->hotspot, code, (uint32_t)size, NULL);
		finish(jvmti, &batch, true);
	}
	free(name);
}

static void JNICALL on_method_unload(jvmtiEnv *jvmti, jmethodID method, const void *code)
{
	struct batch batch;
	if (batch_begin(&batch, agent_of(jvmti)->writer) != 0)
		return;
	batch_record(&batch, JITDUMP_UNLOAD, (uintptr_t)code);
	finish(jvmti, &batch, false);
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *code, jint size)
{
	struct agent *agent = agent_of(jvmti);
	struct batch batch;
	if (batch_begin(&batch, agent->writer) != 0)
		return;
	batch_load(&batch, name, (uintptr_t)code, code, (uint64_t)size);
	batch_java_layout(&batch, &agent->hotspot, code, (uint32_t)size, name);
	finish(jvmti, &batch, false);
}

/** Any of a class's methods may come to be interpreted, and no event tells which. */
static void JNICALL on_class(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
	jint count;
	jmethodID *methods;
	struct batch batch;
	if ((*jvmti)->GetClassMethods(jvmti, class, &count, &methods))
		return;
	if (count && batch_begin(&batch, agent_of(jvmti)->writer) == 0) {
		for (jint i = 0; i < count; i++) {
			batch_record(&batch, JITDUMP_METHOD, *(const uintptr_t *)methods[i]);
			put_method_name(jvmti, methods[i], batch.stream);
		}
		finish(jvmti, &batch, true);
	}
	jvmti_free(jvmti, methods);
}

/** Lists what the JVM had before it sent any events, and the stubs for which it sends none. */
static void JNICALL list_existing(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
	jint count;
	jclass *classes;
	if (!agent_of(jvmti)->hotspot.ids_point_at_methods ||
	    (*jvmti)->GetLoadedClasses(jvmti, &count, &classes))
		return;
	for (jint i = 0; i < count; i++)
		on_class(jvmti, jni, thread, classes[i]);
	jvmti_free(jvmti, classes);
}

static void add_capabilities(jvmtiEnv *jvmti)
{
	jvmtiCapabilities offered = { 0 };
	(*jvmti)->GetPotentialCapabilities(jvmti, &offered);
	jvmtiCapabilities wanted = {
		.can_generate_compiled_method_load_events =
			offered.can_generate_compiled_method_load_events,
		.can_get_line_numbers = offered.can_get_line_numbers,
		.can_get_source_file_name = offered.can_get_source_file_name,
	};
	(*jvmti)->AddCapabilities(jvmti, &wanted);
}

static bool has_option(const char *options, const char *name)
{
	return options && strstr(options, name);
}

static jvmtiEnv *start(JavaVM *vm, const char *options)
{
	jvmtiEnv *jvmti;
	if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK)
		return NULL;
	struct agent *agent = calloc(1, sizeof(*agent));
	if (agent)
		agent->writer = dump_writer_create(has_option(options, "operf"));
	if (!agent || !agent->writer) {
		fprintf(stderr, "libjvmti_oprofile: cannot create a jitdump file: %s\n",
			strerror(errno));
		free(agent);
		(*jvmti)->DisposeEnvironment(jvmti);
		return NULL;
	}
	hotspot_init(&agent->hotspot, jvmti);
	(*jvmti)->SetEnvironmentLocalStorage(jvmti, agent);
	add_capabilities(jvmti);
	jvmtiEventCallbacks callbacks = {
		.VMInit = list_existing,
		.ClassPrepare = on_class,
		.CompiledMethodLoad = on_method_load,
		.CompiledMethodUnload = on_method_unload,
		.DynamicCodeGenerated = on_stub,
	};
	(*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));
	set_events(jvmti, JVMTI_ENABLE);
	return jvmti;
}

/** A program that cannot be profiled should still run. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	start(vm, options);
	return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
	jvmtiEnv *jvmti = start(vm, options);
	if (!jvmti)
		return JNI_ERR;
	agent_of(jvmti)->lists_sparse_code = !has_option(options, "dense");
	list_existing(jvmti, NULL, NULL);
	agent_of(jvmti)->lists_sparse_code = false;
	return JNI_OK;
}
