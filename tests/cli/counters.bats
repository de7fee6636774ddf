#!/usr/bin/env bats
# What perf_event_open(2) says that hardware counters may do, on counters made from the clock.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	compile counters.so fake_counters.c -shared -fPIC
	compile thirds thirds.c
	export PATH=$PWD:$PATH
}

# with_counters FAULT COMMAND...
with_counters() {
	COUNTERS=$1 LD_PRELOAD=$BATS_FILE_TMPDIR/counters.so \
		ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 "${@:2}"
}

@test "an event that had a counter for part of the time says so" {
	exits 0 with_counters none operf -e cycles,instructions -o run.opa sh -c 'thirds 0.1 & thirds 0.1; wait'
	equal "$(info run.opa '.events[0].name')" cycles
	lacks "$stderr" 'of the time'
	exits 0 with_counters shared operf -e cycles,instructions,cpu-clock -o run.opa sh -c 'thirds 0.1 & thirds 0.1; wait'
	[[ $stderr =~ cycles\ had\ a\ hardware\ counter\ for\ only\ ([0-9]+)% ]]
	between "${BASH_REMATCH[1]}" 45 51
	lacks "$stderr" 'cpu-clock had'
}

@test "so does one of the whole system" {
	needs_root
	exits 0 with_counters none operf -s --duration 0.1 -o run.opa
	lacks "$stderr" 'of the time'
	exits 0 with_counters shared operf -s --duration 0.1 -o run.opa
	contains "$stderr" 'for only 50% of the time'
}

@test "where counters cannot leave the kernel out, a user gets the clock, or the reason" {
	with_counters no-modes operf -o run.opa thirds 0.1
	equal "$(info run.opa '.events[0].name')" cpu-clock
	exits 1 with_counters no-modes operf -e cycles -o run.opa true
	contains "$stderr" 'cannot sample cycles in only user code'
}

@test "CPU 0 may be offline" {
	taskset -c 1 true || skip "needs CPU 1"
	with_counters offline taskset -c 1 operf -o run.opa thirds 0.2
	equal "$(info run.opa '.events[0].name')" cycles
	has_samples run.opa 50
}
