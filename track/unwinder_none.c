/* The unwinder of a build without unwinding, which knows no architecture. */
#include "track/unwinder.h"

struct opa_error *unwinder_create(struct tasks *tasks, uint32_t max_depth, struct unwinder **ret)
{
	*ret = NULL;
	return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
}

void unwinder_sweep(struct unwinder *unwinder)
{
}

struct opa_error *unwinder_unwind(struct unwinder *unwinder, const address_space *space,
				  struct record *record)
{
	return NULL;
}
