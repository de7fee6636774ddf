#!/usr/bin/env bats
# The sampler that needs no perf events. Every recording here has them refused.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "tests/vm has the other processors"
	cd "$BATS_FILE_TMPDIR" || return
	compile thirds thirds.c -fomit-frame-pointer
	for program in refuse service tasks; do
		compile $program $program.c
	done
	export PATH=$PWD:$PATH
}

record() {
	refuse operf --sampler=ptrace -o run.opa "$@"
}

@test "the refusal names the way out, which is never taken unasked" {
	exits 1 refuse operf touch ran
	contains "$stderr" '--sampler=ptrace'
	contains "$stderr" CAP_PERFMON
	[[ ! -e ran ]]
}

@test "time spent 3:2:1 is reported so with whole stacks, unless a busy machine is owned up to" {
	record -g thirds 2
	equal "$(info run.opa '.runs[0].sampler')" ptrace
	if (($(info run.opa .losses.lost_samples) < 40)); then
		between "$(percent_in run.opa heavy)" 40 60
		between "$(percent_in run.opa light)" 9 25
	else
		contains "$(opreport run.opa 2>&1)" 'samples were lost'
	fi
	folded run.opa | grep -E '^_start[^;]*;.*;main;heavy[; ]'
}

@test "children, execs, threads and libraries loaded later are followed" {
	for name in first second; do
		compile $name.so plugin.c -shared -fPIC -DFUNCTION=$name
	done
	run -5 record sh -c 'tasks orphan one two; tasks swap; tasks exec /bin/true; exit 5'
	for function in in_thread first second before_exec; do
		(($(samples_in run.opa $function) > 0))
	done
}

@test "no wait is disturbed" {
	equal "$(record -F 5000 service waits)" 0
	has_samples run.opa 10
}

@test "signals, stopping and continuing reach the command" {
	# shellcheck disable=SC2016 # The inner shell expands it.
	exits 0 record bash -c 'trap "echo caught" USR1; kill -USR1 $$
		sleep 60 & kill -STOP $!; until grep -q "State:.[tT]" /proc/$!/status; do :; done
		kill -CONT $!; kill $!; wait $!; echo $?'
	equal "$output" $'caught\n143'
}

@test "if operf is killed, the command runs on untraced" {
	operf --sampler=ptrace -o run.opa sh -c 'echo $$ >pid; exec thirds 60' 3>&- &
	eventually has_samples run.opa 1
	kill -KILL $!
	eventually grep -qx $'TracerPid:\t0' "/proc/$(cat pid)/status"
	eventually grep -q $'State:\tR' "/proc/$(cat pid)/status"
	kill "$(cat pid)"
}

@test "what it cannot do is refused" {
	exits 1 record -e page-faults true
	contains "$stderr" 'only a timer'
	exits 1 record -s
	contains "$stderr" 'only a command'
}

@test "quickstart.sh uses it when it must, and says so" {
	RESULTS_DIR=$PWD/results exits 0 refuse "$SOURCE_DIR/quickstart.sh" thirds 0.5
	contains "$output" '--sampler=ptrace'
	grep -E '^[0-9]+ .* heavy$' <<<"$output"
}
