/* libFuzzer's entry points, for the target that $FUZZ_TARGET names. */
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
byte_mutator LLVMFuzzerMutate;

/** libFuzzer passes no context. */
static const struct fuzz_target *chosen_target(void)
{
	static const struct fuzz_target *target;
	target = target ?: target_start(getenv("FUZZ_TARGET"));
	return target;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	target_run(chosen_target(), &(struct trial){ .input = bytes_at(data, size) });
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	uint64_t state = seed;
	AUTO_FREE char_vector changed = { 0 };
	if (chosen_target()->is_protobuf)
		wire_mutate(bytes_at(data, size), LLVMFuzzerMutate, &state, &changed);
	if (!changed.count || changed.count > room)
		return LLVMFuzzerMutate(data, size, room);
	memcpy(data, changed.items, changed.count);
	return changed.count;
}
