#include "collect/jvm.h"

#include "collect/source/running.h"
#include "common/arena.h"
#include "common/cursor.h"
#include "common/input.h"
#include "config.h"
#include "track/task_files.h"

#include <stdio.h>

#define OPTIONS_VARIABLE "JAVA_TOOL_OPTIONS"

/** The caller frees the path. */
static struct opa_error *find_agent(char **ret)
{
	// Where it was installed, wherever that tree has been moved to; and where it was built.
	static const char *const from_program[] = { LIBDIR_FROM_BINDIR "/oprofile",
						    "../collect/agent/.libs" };
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	struct opa_bytes folder = bytes_of(program);
	folder.size -= bytes_base_name(folder).size;
	AUTO(arena_deinit) struct arena arena = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(from_program); i++) {
		struct opa_bytes path;
		TRY(arena_format(&arena, &path, "%.*s%s/" JVM_AGENT_NAME, BYTES_FORMAT(folder),
				 from_program[i]));
		*ret = program ? realpath(path.data, NULL) : NULL;
		if (*ret)
			return NULL;
	}
	return error_new(OPA_ERROR_UNSUPPORTED,
			 "--java needs %.*s" LIBDIR_FROM_BINDIR "/oprofile/" JVM_AGENT_NAME
			 ", which is built if configure finds a JDK (Debian: default-jdk-headless)",
			 BYTES_FORMAT(folder));
}

struct opa_error *jvm_load_at_start(bool keep_frame_pointers)
{
	AUTO_FREE char *agent = NULL;
	TRY(find_agent(&agent));
	if (strpbrk(agent, "\"="))
		return error_new(OPA_ERROR_UNSUPPORTED,
				 "no JVM can load %s, since its path has '\"' or '=' in it", agent);
	// The user's own options come last, and so win.
	const char *earlier = getenv(OPTIONS_VARIABLE);
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes options;
	TRY(arena_format(&arena, &options, "\"-agentpath:%s=operf\"%s%s%s", agent,
			 keep_frame_pointers ? " -XX:+PreserveFramePointer" : "",
			 earlier ? " " : "", earlier ?: ""));
	return setenv(OPTIONS_VARIABLE, options.data, 1) == 0 ? NULL : error_no_memory();
}

static struct opa_error *is_in_target(const struct target *target, uint32_t pid, bool *ret)
{
	AUTO_FREE char_vector status = { 0 };
	*ret = false;
	for (uint64_t id = pid; id;) {
		for (size_t i = 0; i < target->pids.count; i++)
			*ret |= target->pids.items[i] == id;
		if (*ret || target->without_children)
			break;
		TRY(running_read((uint32_t)id, "status", &status));
		if (!parse_number(running_status_value(bytes_in(&status), "PPid"), 10, &id))
			break;
	}
	return NULL;
}

static struct opa_error *list_jvms(const struct target *target, u32_vector *ret)
{
	AUTO_FREE u32_vector processes = { 0 };
	AUTO_FREE char_vector maps = { 0 };
	TRY(running_list(0, &processes));
	for (size_t i = 0; i < processes.count; i++) {
		bool is_wanted;
		TRY(is_in_target(target, processes.items[i], &is_wanted));
		if (!is_wanted)
			continue;
		TRY(running_read(processes.items[i], "maps", &maps));
		if (memmem(maps.items, maps.count, "/libjvm.so", strlen("/libjvm.so")))
			TRY(vector_push(ret, processes.items[i]));
	}
	return NULL;
}

struct opa_error *jvm_load_now(const struct target *target, struct notices *notices)
{
	if (target->kind == TARGET_SYSTEM)
		return error_new(OPA_ERROR_USAGE, "--java needs a command or --pid");
	AUTO_FREE char *agent = NULL;
	AUTO_FREE u32_vector jvms = { 0 };
	TRY(find_agent(&agent));
	TRY(list_jvms(target, &jvms));
	if (!jvms.count)
		return error_new(
			OPA_ERROR_USAGE,
			"--java: the processes to record have no JVM, or are another user's");
	bool any_loaded = false;
	for (size_t i = 0; i < jvms.count; i++) {
		struct opa_error *refusal = jvm_attach(jvms.items[i], agent);
		any_loaded |= !refusal;
		if (!any_loaded && i + 1 == jvms.count)
			return refusal;
		struct opa_error *error =
			refusal ? notices_warn(notices, "%s", refusal->message) : NULL;
		opa_error_destroy(refusal);
		TRY(error);
	}
	return NULL;
}

/** The last mention of the flag in @p text, if there is one, decides *value. */
static void find_flag(struct opa_bytes text, const char *flag, bool *value)
{
	size_t size = strlen(flag);
	for (const char *at = text.data, *end = at + text.size;
	     (at = memmem(at, (size_t)(end - at), flag, size)); at += size) {
		struct opa_bytes before = bytes_at(text.data, (size_t)(at - text.data));
		if (bytes_end_with(before, "-XX:+") || bytes_end_with(before, "-XX:-"))
			*value = bytes_end_with(before, "+");
	}
}

static struct opa_bytes find_variable(struct opa_bytes environment, const char *name)
{
	for (struct cursor all = cursor_over(environment, false); all.left;) {
		struct cursor variable = cursor_over(cursor_until(&all, '\0'), false);
		if (bytes_are(cursor_until(&variable, '='), name))
			return cursor_rest(&variable);
	}
	return bytes_of(NULL);
}

struct opa_error *jvm_has_flag(uint32_t pid, const char *flag, bool *ret)
{
	AUTO_FREE char_vector environment = { 0 };
	AUTO_FREE char_vector arguments = { 0 };
	TRY(running_read(pid, "environ", &environment));
	TRY(running_read(pid, "cmdline", &arguments));
	// A JVM that has ended already is taken to have had this process's environment.
	*ret = false;
	find_flag(arguments.count ? find_variable(bytes_in(&environment), OPTIONS_VARIABLE)
				  : bytes_of(getenv(OPTIONS_VARIABLE)),
		  flag, ret);
	find_flag(find_variable(bytes_in(&environment), "JDK_JAVA_OPTIONS"), flag, ret);
	find_flag(bytes_in(&arguments), flag, ret);
	find_flag(find_variable(bytes_in(&environment), "_JAVA_OPTIONS"), flag, ret);
	return NULL;
}
