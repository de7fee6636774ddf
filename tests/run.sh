#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests.
# Usage: tests/run.sh [--sanitize | --musl] [FILE...]    where FILE is in tests/unit, tests/cli or tests/vm
# --musl tests a collector that is built with musl, by default with the files that record.
# A VM file with a line "# Variants: A B" runs once with each as $VARIANT; FILE:A runs only that one.
set -euo pipefail

cd "$(dirname "$0")/.."
build=build/test
options=(--enable-werror)
if [[ ${1:-} == --sanitize ]]; then
	shift
	build=build/sanitize
	options+=('CFLAGS=-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all')
	# A finding must not pass for the exit status 1 that a test expects.
	export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 SANITIZED=1
elif [[ ${1:-} == --musl ]]; then
	shift
	export WITH_MUSL=1
	(($#)) || set -- tests/cli/{record,targets,services,unwind,ptrace,opcontrol,old_kernels,harmless}.bats
fi
(($#)) || set -- tests/cli/*.bats tests/unit/*_test.c

scripts/install-packages.sh build test
scripts/build.sh "$build" test-programs "${options[@]}"
if [[ -n ${WITH_MUSL:-} ]]; then
	tests/musl/build.sh
	build=build/musl
fi

list_runs() {
	local file variants variant
	for file; do
		variants=''
		[[ $file == *:* ]] || variants=$(sed -n 's/^# Variants: //p' "$file")
		[[ -n $variants ]] || printf '%s\0' "$file"
		for variant in $variants; do printf '%s\0' "$file:$variant"; done
	done
}

# Runs one file of tests. One that fails without saying which test did counts as a failed test.
run_file() {
	local log reason status=0
	log=$LOGS/$(basename "$1").tap
	case $1 in
	tests/vm/*) VARIANT=${1#*:} timeout 3600 bats --tap --print-output-on-failure "${1%:*}" ;;
	*.bats) timeout 900 bats --tap --print-output-on-failure "$1" ;;
	*) CMOCKA_MESSAGE_OUTPUT=TAP timeout 900 "$BUILD_DIR/${1%.c}" ;;
	esac >"$log" 2>&1 </dev/null || status=$?
	reason=$(sed -n 's/^# file skipped: //p' "$log")
	if [[ -n $reason ]]; then
		echo "ok - $1 # skip $reason" >"$log"
	elif ((status)) && ! grep -iv '# skip' "$log" | grep -q '^not ok'; then
		echo "not ok - $1 ended with status $status" >>"$log"
	fi
	printf '%s\n' "== $1" "$(cat "$log")"
}
export -f run_file

export BUILD_DIR=$PWD/$build SOURCE_DIR=$PWD SHARED_DIR=${SHARED_DIR:-$PWD/../shared}
LOGS=$(mktemp -d)
export LOGS
trap 'rm -r "$LOGS"' EXIT
unset DEBUGINFOD_URLS
# shellcheck disable=SC2016 # The inner shell expands it.
list_runs "$@" | xargs -0 -n 1 -P "$(nproc)" bash -c 'run_file "$1"' -

awk '
	/^(not )?ok/ && tolower($0) ~ /# skip/ { skipped++; notes = notes "skipped: " $0 "\n"; next }
	/^ok/ { passed++ }
	/^not ok/ { failed++; notes = notes "FAILED: " $0 "\n" }
	END {
		printf "%s%d passed, %d failed, %d skipped\n", notes, passed, failed, skipped
		exit failed || !passed
	}' "$LOGS"/*.tap
