#!/usr/bin/env bats
# Replays the fuzzers' seeds and findings through every command. See tests/fuzz/README.md.

load helpers

@test "no seed, and nothing that fuzzing found, crashes, leaks or hangs" {
	python3 -B "$SOURCE_DIR/tests/fuzz/inputs.py" inputs
	for target in inputs/*; do
		TMPDIR=$PWD "$BUILD_DIR/tests/fuzz/replay" "${target#*/}" "$target"/* 2>log ||
			fail "$target: $(grep -a '^== ' log | tail -n 1)" "$(tail -n 60 log)"
	done
}
