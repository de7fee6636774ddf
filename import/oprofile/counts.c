/* From the nodes of sample files to samples and arcs. */
#include "import/oprofile/import.h"

/** What other nodes say of an address in a session that has arcs. */
struct address_use {
	uint64_t address;
	opa_index image;

	bool sampled;
	bool returned_to;
};

struct counting {
	const struct session_import *import;
	struct opa_profile *profile;
	const struct counted_file *file;
	struct intern uses; ///< Of struct address_use.
};

typedef struct opa_error *node_visitor(struct counting *counting, struct sample_node node);

static void counting_deinit(struct counting *counting)
{
	intern_deinit(&counting->uses);
}

struct opa_error *session_open_file(const struct session_import *import, const char *path,
				    char_vector *content, struct sample_file *ret)
{
	return sample_file_read(path, import->has_abi ? &import->abi : NULL, content, ret);
}

static struct opa_location location_of(struct key_space space, uint64_t key, enum opa_role role)
{
	return (struct opa_location){ space.base + key, space.image, role, 0 };
}

static struct opa_error *find_use(struct counting *counting, struct opa_location location,
				  struct address_use **ret)
{
	struct address_use use = { .address = location.address, .image = location.image };
	return intern_get(&counting->uses, &use, ret);
}

static struct opa_error *add_sample(struct counting *counting, struct sample_node node)
{
	const struct counted_file *file = counting->file;
	struct opa_sample sample = {
		.run = counting->import->run,
		.event = file->event,
		.thread = file->thread,
		.cpu_plus_1 = file->file->name.cpu + 1,
		.count = node.count,
	};
	if (__builtin_mul_overflow(node.count, file->file->name.count, &sample.weight))
		return error_new(OPA_ERROR_LIMIT, "a total does not fit in 64 bits");
	struct opa_location location = location_of(file->keys, node.key, OPA_ROLE_EXACT);
	if (counting->uses.count) {
		struct address_use *use;
		TRY(find_use(counting, location, &use));
		use->sampled = true;
	}

	struct opa_stack stack = { 0 };
	TRY(opa_add_location(counting->profile, &location, &stack.location));
	TRY(opa_add_stack(counting->profile, &stack, &sample.stack));
	const struct sample_sink *sink = &counting->import->target->sink;
	return sink->take(sink->context, &sample);
}

static struct opa_location caller_of(const struct counting *counting, struct sample_node node)
{
	return location_of(counting->file->keys, node.key >> 32, OPA_ROLE_RETURN);
}

static struct opa_error *note_caller(struct counting *counting, struct sample_node node)
{
	struct address_use *use;
	TRY(find_use(counting, caller_of(counting, node), &use));
	use->returned_to = true;
	return NULL;
}

static struct opa_error *add_arc(struct counting *counting, struct sample_node node)
{
	const struct counted_file *file = counting->file;
	struct opa_location caller = caller_of(counting, node);
	struct opa_location callee =
		location_of(file->callee_keys, (uint32_t)node.key, OPA_ROLE_UNKNOWN);
	// A callee's address was sampled or returned to, and the node does not say which. That
	// matters after a call that ends a function, whose return address lies outside it.
	struct address_use *use;
	TRY(find_use(counting, callee, &use));
	if (use->returned_to != use->sampled)
		callee.role = use->returned_to ? OPA_ROLE_RETURN : OPA_ROLE_EXACT;

	struct opa_arc arc = {
		.run = counting->import->run,
		.event = file->event,
		.kind = OPA_ARC_SAMPLED,
		.thread = file->thread,
		.cpu_plus_1 = file->file->name.cpu + 1,
		.count = node.count,
	};
	TRY(opa_add_location(counting->profile, &caller, &arc.caller));
	TRY(opa_add_location(counting->profile, &callee, &arc.callee));
	return opa_add_arc(counting->profile, &arc, NULL);
}

static struct opa_error *visit_nodes(struct counting *counting, bool of_arcs, node_visitor *visit)
{
	const struct session_import *import = counting->import;
	AUTO_FREE char_vector content = { 0 };
	for (size_t i = 0; i < import->files.count; i++) {
		counting->file = &import->files.items[i];
		const struct session_file *file = counting->file->file;
		if ((file->name.callee.kind != NAMED_NOTHING) != of_arcs)
			continue;
		struct sample_file parsed;
		TRY(session_open_file(import, file->path, &content, &parsed));
		for (struct sample_node node; sample_file_next(&parsed, &node);) {
			struct opa_error *error = node.count ? visit(counting, node) : NULL;
			if (error)
				return error_prefix(error, "%s", file->path);
		}
	}
	return NULL;
}

struct opa_error *session_add_counts(const struct session_import *import)
{
	AUTO(counting_deinit)
	struct counting counting = {
		.import = import,
		.profile = import->target->profile,
		.uses = INTERN_OF(struct address_use, image),
	};
	TRY(visit_nodes(&counting, true, note_caller));
	TRY(visit_nodes(&counting, false, add_sample));
	return visit_nodes(&counting, true, add_arc);
}
