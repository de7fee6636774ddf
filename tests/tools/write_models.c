/* Writes archives of generated models to standard output: the same ones on every machine. */
#include "tests/support/support.h"

int main(void)
{
	for (uint64_t seed = 1; seed <= 50; seed++) {
		uint64_t state = seed;
		AUTO(opa_profile_guard) struct opa_profile *profile = new_profile();
		generate_rows(profile, &state, seed % 10 ? 30 : 600);
		AUTO_FREE char_vector archive = archive_of(profile, seed);
		REQUIRE(fwrite(archive.items, 1, archive.count, stdout) == archive.count);
	}
	return 0;
}
