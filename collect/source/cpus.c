#include "collect/source/cpus.h"

#include "common/cursor.h"
#include "common/input.h"
#include "common/path.h"
#include "common/program.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/param.h>

#define CPU_FOLDER "/sys/devices/system/cpu"

enum {
	MAX_CPU = 16383
};

struct opa_error *cpus_parse(struct opa_bytes list, u32_vector *cpus)
{
	struct cursor ranges = cursor_over(list, false);
	do {
		struct opa_bytes text = cursor_until(&ranges, ',');
		struct cursor range = cursor_over(text, false);
		uint64_t first, last;
		TRY(option_number(cursor_until(&range, '-'), 0, MAX_CPU, &first));
		last = first;
		if (memchr(text.data, '-', text.size))
			TRY(option_number(cursor_rest(&range), first, MAX_CPU, &last));
		for (; first <= last; first++)
			TRY(vector_push(cpus, (uint32_t)first));
	} while (ranges.left);
	return NULL;
}

bool cpus_include(const u32_vector *cpus, uint32_t cpu)
{
	for (size_t i = 0; i < cpus->count; i++)
		if (cpus->items[i] == cpu)
			return true;
	return false;
}

/** Leaves @p ret empty if the kernel has no such list. */
static void read_kernel_list(const char *name, u32_vector *ret)
{
	AUTO_FREE char_vector text = { 0 };
	AUTO_ERROR struct opa_error *error =
		read_whole_file(name, &text) ?: cpus_parse(bytes_trim(bytes_in(&text)), ret);
	if (error)
		ret->count = 0;
}

// sysconf() alone would miss CPUs: musl counts those that this process may run on, and older
// versions of glibc those that are present.
uint32_t cpus_possible(void)
{
	AUTO_FREE u32_vector cpus = { 0 };
	read_kernel_list(CPU_FOLDER "/possible", &cpus);
	uint32_t listed = cpus.count ? cpus.items[cpus.count - 1] + 1 : 0;
	return MAX(listed, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
}

uint32_t cpus_count_online(void)
{
	AUTO_FREE u32_vector cpus = { 0 };
	read_kernel_list(CPU_FOLDER "/online", &cpus);
	return (uint32_t)cpus.count ?: (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
}

bool cpus_is_online(uint32_t cpu)
{
	AUTO_FREE u32_vector cpus = { 0 };
	read_kernel_list(CPU_FOLDER "/online", &cpus);
	return !cpus.count || cpus_include(&cpus, cpu);
}

static struct opa_error *read_line(const char *folder, const char *pmu, const char *name,
				   char_vector *ret)
{
	AUTO_FREE char *device = NULL;
	AUTO_FREE char *path = NULL;
	TRY(path_join(folder, pmu, &device));
	TRY(path_join(device, name, &path));
	TRY(read_optional_file(path, ret));
	ret->count -= bytes_end_with(bytes_in(ret), "\n");
	return NULL;
}

// glob() would be shorter, but adds the C library's name services to a static program.
struct pmu_list {
	struct dirent **items;
	int count;
};

static struct pmu_list list_pmus(const char *folder)
{
	struct pmu_list pmus = { 0 };
	pmus.count = scandir(folder, &pmus.items, NULL, alphasort);
	return pmus;
}

static void pmu_list_deinit(struct pmu_list *pmus)
{
	for (int i = 0; i < pmus->count; i++)
		free(pmus->items[i]);
	free(pmus->items);
}

struct opa_error *cpus_core_types(const char *folder, char_vector *ret)
{
	AUTO(pmu_list_deinit) struct pmu_list pmus = list_pmus(folder);
	AUTO_FREE char_vector cpus = { 0 };
	size_t found = 0;
	for (int i = 0; i < pmus.count; i++) {
		const char *name = pmus.items[i]->d_name;
		TRY(read_line(folder, name, "cpus", &cpus));
		if (!cpus.count)
			continue;
		if (found++)
			TRY(vector_push(ret, ' '));
		TRY(vector_append(ret, name, strlen(name)));
		TRY(vector_push(ret, '='));
		TRY(vector_append(ret, cpus.items, cpus.count));
	}
	if (found < 2)
		ret->count = 0;
	return NULL;
}

bool cpus_have_counters(const char *folder)
{
	static const char *const patterns[] = { "cpu", "cpu_*", "cpum_sf", "armv[6789]*",
						"apple_*" };
	AUTO(pmu_list_deinit) struct pmu_list pmus = list_pmus(folder);
	for (int i = 0; i < pmus.count; i++)
		for (size_t j = 0; j < ARRAY_SIZE(patterns); j++)
			if (fnmatch(patterns[j], pmus.items[i]->d_name, 0) == 0)
				return true;
	return false;
}

// Arm's kernels choose among their PMUs by themselves, given the CPU; Intel's must be told.
struct opa_error *cpus_hybrid_pmu(const char *folder, uint32_t cpu, uint32_t *ret)
{
	static const char *const pmus[] = { "cpu_core", "cpu_atom", "cpu_lowpower" };
	AUTO_FREE char_vector text = { 0 };
	*ret = 0;
	for (size_t i = 0; i < ARRAY_SIZE(pmus); i++) {
		AUTO_FREE u32_vector cpus = { 0 };
		TRY(read_line(folder, pmus[i], "cpus", &text));
		if (text.count)
			TRY(cpus_parse(bytes_in(&text), &cpus));
		if (!cpus_include(&cpus, cpu))
			continue;
		uint64_t type;
		TRY(read_line(folder, pmus[i], "type", &text));
		TRY(option_number(bytes_in(&text), 0, UINT32_MAX, &type));
		*ret = (uint32_t)type;
	}
	return NULL;
}
