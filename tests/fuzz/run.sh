#!/usr/bin/env bash
# Installs what is missing, builds with clang's sanitizers, and runs libFuzzer on each target.
# Usage: tests/fuzz/run.sh [SECONDS [TARGET...]]    600 seconds each by default
# Corpora, logs and findings stay in build/fuzz/TARGET; a later run carries on from the corpus.
set -euo pipefail

cd "$(dirname "$0")/../.."
scripts/install-packages.sh build test fuzz
scripts/build.sh build/test test-programs --enable-werror
scripts/build.sh build/fuzz fuzz-programs CC=clang \
	'CFLAGS=-O1 -g -fno-omit-frame-pointer -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

export SOURCE_DIR=$PWD BUILD_DIR=$PWD/build/test UBSAN_OPTIONS=print_stacktrace=1
export ASAN_OPTIONS=quarantine_size_mb=16:allocator_release_to_os_interval_ms=-1
# Most of a trial is making and removing files, which is quickest in memory.
TMPDIR=$(mktemp -d -p /dev/shm)
export TMPDIR
trap 'rm -r "$TMPDIR"' EXIT
python3 -B tests/fuzz/inputs.py "$TMPDIR/inputs"

seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(ls "$TMPDIR/inputs")
failed=0
for target in "${targets[@]}"; do
	work=$PWD/build/fuzz/$target
	mkdir -p "$work/corpus"
	# Leaks are looked for once, at the end: doing so after each trial takes most of the time.
	if FUZZ_TARGET=$target build/fuzz/tests/fuzz/fuzzer -max_total_time="$seconds" -max_len=16384 \
		-timeout=20 -detect_leaks=0 -malloc_limit_mb=256 -close_fd_mask=2 -artifact_prefix="$work/" \
		"$work/corpus" "$TMPDIR/inputs/$target" 2>"$work/log"; then
		echo "$target: $(grep DONE "$work/log")"
	else
		failed=1
		echo "$target: $(grep -hE '^SUMMARY|written to' "$work/log"); see $work/log"
	fi
done
exit "$failed"
