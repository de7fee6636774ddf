#include "convert/export/pprof_path.h"

#include "convert/export/pprof_stream.h"

void pprof_path_deinit(struct pprof_path *path)
{
	free(path->locations.items);
	free(path->id_of_location.items);
	free(path->steps.items);
	free(path->pending.items);
	free(path->ids.items);
}

static struct pprof_path_step last_step(const struct pprof_path *path)
{
	return path->steps.count ? path->steps.items[path->steps.count - 1]
				 : (struct pprof_path_step){ 0 };
}

/** Gives the size of the ids with this one. */
static uint32_t prepend_id(struct pprof_path *path, opa_index location)
{
	uint32_t *number = &path->id_of_location.items[location];
	if (!*number) {
		path->locations.items[path->locations.count++] = location;
		*number = (uint32_t)path->locations.count;
	}
	char id[MAX_VARINT_SIZE];
	size_t length = (size_t)(put_varint(id, *number) - id);
	size_t size = last_step(path).size + length;
	for (size_t i = 0; i < length; i++)
		path->ids.items[path->ids.count - size + i] = id[i];
	return (uint32_t)size;
}

struct opa_error *pprof_path_move(struct pprof_path *path, opa_index stack, struct opa_bytes *ret)
{
	const struct opa_stack *stacks = opa_stacks(path->profile);
	size_t location_count = (size_t)opa_count(path->profile, OPA_LOCATIONS) + 1;
	TRY(vector_resize(&path->id_of_location, location_count));
	TRY(vector_reserve(&path->locations, location_count));
	TRY(vector_resize(&path->ids, (size_t)OPA_MAX_DEPTH * MAX_VARINT_SIZE));

	// Parents have lower numbers, so the higher of the two cannot be where the paths meet.
	for (opa_index at = stack; at != last_step(path).stack;) {
		if (at < last_step(path).stack) {
			path->steps.count--;
		} else {
			TRY(vector_push(&path->pending, at));
			at = stacks[at].parent;
		}
	}
	while (path->pending.count) {
		opa_index at = path->pending.items[--path->pending.count];
		struct pprof_path_step step = { at, prepend_id(path, stacks[at].location) };
		TRY(vector_push(&path->steps, step));
	}
	size_t size = stack ? last_step(path).size : prepend_id(path, 0);
	*ret = bytes_at(path->ids.items + path->ids.count - size, size);
	return NULL;
}
