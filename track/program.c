#include "track/program.h"

void program_start(struct tasks *tasks, struct process *process, uint32_t name, uint64_t time)
{
	process->name = name;
	process->application = (struct mapped_image){ 0 };
	process->alias = 0;
	process->was_gone = false;
	process->start_time = time;
	process->unmarked_exec.possible = false;
	tasks_forget_rows(tasks, process);
}

static bool is_library(struct opa_bytes path)
{
	struct opa_bytes name = bytes_base_name(path);
	return bytes_end_with(name, ".so") || memmem(name.data, name.size, ".so.", strlen(".so."));
}

/** Whether the kernel maps this in an exec, and nobody does otherwise. */
static bool is_mapped_by_exec(struct opa_bytes path)
{
	static const char *const prefixes[] = { "[vdso]", "ld-", "ld.so", "ld64.so", "linker" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (bytes_start_with(bytes_base_name(path), prefixes[i]))
			return true;
	return false;
}

/**
 * A renaming was an exec if, before the process runs again, it maps a program of that name, or
 * any program and then the loader or the vDSO.
 */
static void settle_unmarked_exec(struct tasks *tasks, struct process *process,
				 struct opa_bytes path, struct mapped_image image)
{
	struct opa_bytes name = string_pool_get(&tasks->names, process->unmarked_exec.name);
	if (!mapped_image_exists(process->unmarked_exec.program)) {
		process->unmarked_exec.program = image;
		if (!is_name_of_task(name, path))
			return;
	} else if (!is_mapped_by_exec(path)) {
		process->unmarked_exec.possible = false;
		return;
	}
	program_start(tasks, process, process->unmarked_exec.name, process->unmarked_exec.time);
	process->application = process->unmarked_exec.program;
	size_t kept = 0;
	for (size_t i = 0; i < process->space.count; i++)
		if (process->space.items[i].time >= process->start_time)
			process->space.items[kept++] = process->space.items[i];
	process->space.count = kept;
}

bool is_loader_name(struct opa_bytes name)
{
	static const char *const prefixes[] = { "ld-linux", "ld-musl-", "ld-uClibc",
						"ld-2.",    "ld.so",	"ld64.so" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (bytes_start_with(name, prefixes[i]))
			return true;
	return false;
}

/** Whether a loader that was itself the command has now mapped the program that it is to run. */
static bool is_loaded_program(const struct tasks *tasks, const struct process *process,
			      struct opa_bytes path)
{
	return !process->in_exec && !is_library(path) &&
	       is_loader_name(string_pool_get(&tasks->names, process->name));
}

static struct opa_error *find_alias(struct tasks *tasks, const struct alias_finder *finder,
				    struct process *process, struct opa_bytes path)
{
	struct opa_bytes name = string_pool_get(&tasks->names, process->name), alias;
	if (!finder->find || bytes_equal(name, bytes_base_name(path)))
		return NULL;
	TRY(finder->find(finder->context, process->pid, name, path, &alias));
	return string_pool_add(&tasks->names, alias, &process->alias);
}

struct opa_error *program_note_mapping(struct tasks *tasks, const struct alias_finder *aliases,
				       struct process *process, struct opa_bytes path,
				       struct mapped_image image, bool *is_program)
{
	*is_program = false;
	if (process->unmarked_exec.possible)
		settle_unmarked_exec(tasks, process, path, image);
	if (bytes_are(path, "[vdso]"))
		return NULL;
	// An exec maps the program first. A running process's mappings are listed by address.
	if (is_loaded_program(tasks, process, path))
		TRY(string_pool_add(&tasks->names, bytes_base_name(path), &process->name));
	else if (mapped_image_exists(process->application) ||
		 (!process->in_exec && is_library(path)))
		return NULL;
	process->application = image;
	TRY(find_alias(tasks, aliases, process, path));
	tasks_forget_rows(tasks, process);
	*is_program = true;
	return NULL;
}
