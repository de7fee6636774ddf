#include "input/file_plan.h"

#include "common/path.h"

void plan_deinit(struct plan *plan)
{
	free(plan->files.items);
	free(plan->sessions.items);
	string_pool_deinit(&plan->strings);
	string_pool_deinit(&plan->destinations);
}

struct opa_error *plan_add(struct plan *plan, const char *from, const char *to_format, ...)
{
	AUTO_FREE char *to = NULL;
	va_list arguments;
	va_start(arguments, to_format);
	struct opa_error *error = path_format(&to, to_format, arguments);
	va_end(arguments);
	TRY(error);

	uint32_t source, destination, before = plan->destinations.entries.count;
	TRY(string_pool_add(&plan->strings, bytes_of(from), &source));
	TRY(string_pool_add(&plan->destinations, bytes_of(to), &destination));
	struct planned_file file = { string_pool_get(&plan->strings, source).data,
				     string_pool_get(&plan->destinations, destination).data };
	return destination > before ? vector_push(&plan->files, file) : NULL;
}
