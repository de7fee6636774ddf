#!/usr/bin/env bats
# What is said about the kernel module where it is not loaded. tests/vm has the module itself.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

@test "operf says how to load the module, and neither runs the command nor leaves a file" {
	[[ ! -e /sys/module/oparchive ]] || skip "the module is loaded"
	exits 1 operf --sampler=kmod -o run.opa touch ran
	contains "$stderr" "module is not loaded; run 'insmod oparchive.ko'"
	equal "$(find . -name ran -o -name '*.opa*')" ''
}

@test "the module has one clock and no other event" {
	for events in page-faults cpu-clock,task-clock; do
		exits 1 operf --sampler=kmod -e $events -o run.opa true
		contains "$stderr" '--sampler=kmod has only a timer'
	done
	exits 1 operf --sampler=kmod -e cpu-clock:4000000000000 -o run.opa true
	contains "$stderr" 'an hour at most'
}

@test "opcontrol saves a sampler that can serve the daemon" {
	export HOME=$PWD
	exits 0 opcontrol --session-dir="$PWD/session" --sampler=kmod --status
	contains "$output" 'Sampler: kmod'
	exits 1 opcontrol --sampler=ptrace
	contains "$stderr" 'cannot sample the whole system'
	grep -x SAMPLER=kmod .oprofile/daemonrc
}
