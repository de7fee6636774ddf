#include "collect/source/cpus.h"
#include "collect/source/perf_features.h"
#include "common/input.h"
#include "common/path.h"
#include "tests/support/support.h"

#include <ftw.h>
#include <sys/stat.h>

static void cpu_lists_are_parsed_or_refused(void **state)
{
	AUTO_FREE u32_vector cpus = { 0 };
	OK(cpus_parse(bytes_of("0-2,8"), &cpus));
	assert_int_equal(cpus.count, 4);
	assert_true(cpus_include(&cpus, 2) && cpus_include(&cpus, 8) && !cpus_include(&cpus, 3));
	const char *const bad[] = { "", "3-1", "1-", "a", "0-99999999" };
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		FAILS(cpus_parse(bytes_of(bad[i]), &cpus), OPA_ERROR_USAGE, "whole number");
}

static void write_file(const char *folder, const char *pmu, const char *name, const char *text)
{
	AUTO_FREE char *device = NULL;
	AUTO_FREE char *path = NULL;
	OK(path_join(folder, pmu, &device));
	OK(path_join(device, name, &path));
	mkdir(device, S_IRWXU);
	FILE *file = fopen(path, "w");
	REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void each_type_of_core_gets_its_own_pmu(void **state)
{
	char folder[] = P_tmpdir "/pmus-XXXXXX";
	REQUIRE(mkdtemp(folder));
	uint32_t types[4];
	OK(cpus_hybrid_pmu(folder, 0, &types[0]));
	write_file(folder, "software", "type", "1\n");
	assert_false(cpus_have_counters(folder));
	write_file(folder, "cpu_core", "cpus", "0-7\n");
	write_file(folder, "cpu_core", "type", "4\n");
	AUTO_FREE char_vector names = { 0 };
	OK(cpus_core_types(folder, &names));
	assert_int_equal(names.count, 0);
	write_file(folder, "cpu_atom", "cpus", "8-15\n");
	write_file(folder, "cpu_atom", "type", "10\n");
	for (uint32_t i = 1; i < ARRAY_SIZE(types); i++)
		OK(cpus_hybrid_pmu(folder, 6 * i, &types[i]));
	OK(cpus_core_types(folder, &names));
	assert_true(bytes_are(bytes_in(&names), "cpu_atom=8-15 cpu_core=0-7"));
	assert_true(cpus_have_counters(folder));
	nftw(folder, remove_entry, 2, FTW_DEPTH);
	assert_memory_equal(types, ((uint32_t[]){ 0, 4, 10, 0 }), sizeof(types));
}

static void build_ids_are_asked_only_of_kernels_with_the_fix(void **state)
{
	const char *const safe[] = { "6.1.193", "6.12.122+deb12-amd64", "7.3.0-1-generic", "7.10.2",
				     "8.0" };
	const char *const doubtful[] = { "5.15.200", "6.1.0-59-amd64", "6.12.112", "6.13.200",
					 "7.2.9",    "7.3.0-rc2",      "" };
	for (size_t i = 0; i < ARRAY_SIZE(safe); i++)
		assert_true(perf_build_ids_are_harmless(safe[i]));
	for (size_t i = 0; i < ARRAY_SIZE(doubtful); i++)
		assert_false(perf_build_ids_are_harmless(doubtful[i]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cpu_lists_are_parsed_or_refused),
		cmocka_unit_test(each_type_of_core_gets_its_own_pmu),
		cmocka_unit_test(build_ids_are_asked_only_of_kernels_with_the_fix),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
