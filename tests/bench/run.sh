#!/usr/bin/env bash
# Installs what is missing, builds, and runs the benchmarks. Fails on a wrong result, or on a figure
# that is well behind the one in docs/performance.md. --publish writes the figures there instead.
# Usage: tests/bench/run.sh [--rounds=N] [--scale=FACTOR] [--publish] [tests/bench/NAME_bench.py...]
set -euo pipefail

cd "$(dirname "$0")/../.."
options=()
while [[ ${1:-} == --* ]]; do
	options+=("$1")
	shift
done
(($#)) || set -- tests/bench/*_bench.py

scripts/install-packages.sh build test bench
# make bench has built the programs already, and says where.
[[ -n ${BUILD_DIR:-} ]] || scripts/build.sh build/test test-programs --enable-werror

failed=0
for benchmark; do
	echo "== $benchmark"
	python3 -B -u "$benchmark" "${options[@]}" || failed=1
done
exit "$failed"
