/* Java methods' names, spelt as in the JDK's own perf map: "int java.lang.String.indexOf(int)". */
#ifndef COLLECT_AGENT_JAVA_NAMES_H
#define COLLECT_AGENT_JAVA_NAMES_H

#include "collect/agent/dump_writer.h"

#include <jvmti.h>

/** Writes the method's name and a NUL. */
void put_method_name(jvmtiEnv *jvmti, jmethodID method, FILE *out);

/** Writes the path of the method's source file, such as java/lang/String.java, and a NUL. */
void put_method_file(jvmtiEnv *jvmti, jmethodID method, FILE *out);

/** Frees what JVMTI allocated. */
static inline void jvmti_free(jvmtiEnv *jvmti, void *memory)
{
	(*jvmti)->Deallocate(jvmti, memory);
}

#endif
