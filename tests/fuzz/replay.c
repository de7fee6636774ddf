/* Runs a target on files, with every command and without libFuzzer. Usage: replay TARGET FILE... */
#include "tests/fuzz/target.h"

#include <fcntl.h>

int main(int argc, char **argv)
{
	REQUIRE(argc > 2);
	AUTO_CLOSE int origin = open(".", O_PATH | O_CLOEXEC);
	const struct fuzz_target *target = target_start(argv[1]);
	for (int i = 2; i < argc; i++) {
		fprintf(stderr, "== %s\n", argv[i]);
		AUTO_FREE char_vector input = content_of(openat(origin, argv[i], O_RDONLY));
		target_run(target, &(struct trial){ bytes_in(&input), .thorough = true });
	}
	return 0;
}
