#include "collect/source/native_events.h"

#include "config.h"

#ifdef HAVE_LIBPFM
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>

/** Moves @p model to the next PMU of this machine's cores, starting with itself. */
static bool find_core_model(int *model, pfm_pmu_info_t *info)
{
	if (pfm_initialize() != PFM_SUCCESS)
		return false;
	for (; *model < PFM_PMU_MAX; ++*model) {
		*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
		if (pfm_get_pmu_info((pfm_pmu_t)*model, info) == PFM_SUCCESS && info->is_present &&
		    info->type == PFM_PMU_TYPE_CORE)
			return true;
	}
	return false;
}

bool native_model(struct native_model *ret)
{
	pfm_pmu_info_t info;
	if (!find_core_model(&(int){ 0 }, &info))
		return false;
	*ret = (struct native_model){ info.name, info.desc, info.num_cntrs };
	return true;
}

static bool describe(int index, struct native_event *event)
{
	pfm_event_info_t info = { .size = sizeof(info) };
	if (pfm_get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS)
		return false;
	*event = (struct native_event){ info.name, info.desc, info.code, index, (int)info.pmu };
	return true;
}

bool native_next_event(struct native_event *event)
{
	if (event->name && describe(pfm_get_event_next(event->index), event))
		return true;
	pfm_pmu_info_t info;
	for (int model = event->name ? event->model + 1 : 0; find_core_model(&model, &info);
	     model++)
		if (describe(info.first_event, event))
			return true;
	return false;
}

bool native_next_mask(const struct native_event *event, struct native_mask *mask)
{
	for (int at = mask->next;; at++) {
		pfm_event_attr_info_t info = { .size = sizeof(info) };
		if (pfm_get_event_attr_info(event->index, at, PFM_OS_NONE, &info) != PFM_SUCCESS)
			return false;
		if (info.type == PFM_ATTR_UMASK) {
			*mask = (struct native_mask){ info.name, info.desc, info.code, info.is_dfl,
						      at + 1 };
			return true;
		}
	}
}

/** Spells a numeric mask as the one of that value, or else as those of its single bits. */
static struct opa_error *spell_mask(struct arena *arena, const struct native_event *event,
				    uint64_t wanted, struct opa_bytes *name)
{
	for (struct native_mask mask = { 0 }; native_next_mask(event, &mask);)
		if (mask.code == wanted)
			return arena_format(arena, name, "%s:%s", name->data, mask.name);
	uint64_t left = wanted;
	for (struct native_mask mask = { 0 }; native_next_mask(event, &mask);) {
		if (__builtin_popcountll(mask.code) == 1 && left & mask.code) {
			left &= ~mask.code;
			TRY(arena_format(arena, name, "%s:%s", name->data, mask.name));
		}
	}
	return left ? error_new(OPA_ERROR_USAGE, "it has no unit mask 0x%" PRIx64 "; see ophelp",
				wanted)
		    : NULL;
}

struct opa_error *native_encode(struct event_request *event, bool *found)
{
	struct native_event native;
	*found = pfm_initialize() == PFM_SUCCESS &&
		 describe(pfm_find_event(event->type.name), &native);
	if (!*found)
		return NULL;
	AUTO(arena_deinit) struct arena arena = { 0 };
	struct opa_bytes name = bytes_of(event->type.name);
	if (event->mask)
		TRY(spell_mask(&arena, &native, event->mask, &name));

	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t encoding = { .attr = &attr, .size = sizeof(encoding) };
	int status = pfm_get_os_event_encoding(name.data, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
					       &encoding);
	if (status != PFM_SUCCESS)
		return error_new(OPA_ERROR_USAGE, "%s; see ophelp", pfm_strerror(status));
	event->type.description = native.description;
	event->type.perf_type = attr.type;
	event->type.perf_config = attr.config;
	event->extra_config = attr.config1;
	event->excluded |= (attr.exclude_kernel ? OPA_MODE_KERNEL : 0) |
			   (attr.exclude_user ? OPA_MODE_USER : 0);
	return NULL;
}
#else
bool native_model(struct native_model *ret)
{
	return false;
}

bool native_next_event(struct native_event *event)
{
	return false;
}

bool native_next_mask(const struct native_event *event, struct native_mask *mask)
{
	return false;
}

struct opa_error *native_encode(struct event_request *event, bool *found)
{
	*found = false;
	return NULL;
}
#endif
