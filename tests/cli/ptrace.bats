#!/usr/bin/env bats
# The sampler that needs no perf events. Every recording here has them refused.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "tests/vm has the other processors"
	cd "$BATS_FILE_TMPDIR" || return
	compile thirds thirds.c -fomit-frame-pointer
	for program in fragile refuse service tasks; do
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

# while_busy COMMAND...: runs it on one CPU, which something else wants all of the time.
while_busy() {
	local cpu status=0
	cpu=$(taskset -pc $$ | grep -o '[0-9]*$')
	taskset -c "$cpu" sh -c 'while :; do :; done' 3>&- &
	taskset -c "$cpu" "$@" || status=$?
	kill $!
	return $status
}

# Whether this kernel was found to raise a timer's signal only on the way back to user code.
needs_harmless_timers() {
	[[ $(record true 2>&1) != *'change its results'* ]] || skip "this kernel's timers interrupt calls"
}

@test "time spent 3:2:1 is reported so on a busy CPU, with whole stacks" {
	while_busy refuse operf --sampler=ptrace -g -o run.opa thirds 5
	equal "$(info run.opa '.runs[0].sampler')" ptrace
	between "$(percent_in run.opa heavy)" 45 55
	between "$(percent_in run.opa medium)" 28.3 38.3
	between "$(percent_in run.opa light)" 11.7 21.7
	folded run.opa | grep -E '^_start[^;]*;.*;main;heavy[; ]'
}

@test "on a busy CPU, short sleeps do not take the time of the work between them" {
	truth=$(while_busy refuse operf --sampler=ptrace -o run.opa fragile doze 1 4000000)
	between "$(percent_in run.opa compute)" "$(awk "BEGIN { print $truth - 5 }")" 100
}

@test "long reads and writes are whole, and count for all the time that they take" {
	needs_harmless_timers
	equal "$(record fragile transfer 10)" 0
	record dd if=/dev/urandom of=copy bs=32M count=3
	equal "$(stat -c %s copy)" $((96 << 20))
	(($(share_of run.opa read | cut -d. -f1) > 30))
	has_samples run.opa 10
}

@test "so are they when signals come that the program ignores" {
	needs_harmless_timers
	equal "$(record fragile signalled 10)" 0
}

@test "threads that block every signal are sampled, and find none waiting" {
	equal "$(record fragile masked)" 0
	between "$(percent_in run.opa behind_mask)" 85 100
}

@test "threads shorter than a tick get their share, and leave no timers behind" {
	between "$(record fragile threads 300)" 0 30
	between "$(percent_in run.opa brief_thread)" 50 100
}

@test "a thread in a sandbox is left alone, and its time is shown as unsampled" {
	exits 0 record fragile sandbox
	between "$(percent_in run.opa '[unsampled]')" 40 60
	contains "$stderr" 'sandboxed threads'
}

@test "threads in another pid namespace are sampled" {
	unshare --map-root-user --pid --fork true || skip "no namespaces"
	record unshare --map-root-user --pid --fork thirds 0.3
	between "$(percent_in run.opa heavy)" 30 70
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
	exits 0 record -F 5000 service waits
	equal "$output" 0
	contains "$stderr" "the rate of the kernel's tick"
	has_samples run.opa 3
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

@test "if the tracer is killed too, its timers do the command no harm" {
	# shellcheck disable=SC2016 # The inner shell expands it.
	operf --sampler=ptrace -o run.opa sh -c 'echo $$ >pid; while [ ! -e go ]; do :; done
		exec fragile masked >out' 3>&- &
	eventually has_samples run.opa 1
	kill -KILL $! "$(awk '$1 == "TracerPid:" { print $2 }' "/proc/$(cat pid)/status")"
	ticks() { awk '{ print $14 + $15 }' "/proc/$(cat pid)/stat"; }
	before=$(ticks)
	has_run_on() { (($(ticks) > before + 5)); }
	eventually has_run_on
	touch go
	eventually grep -qsx 0 out
}

@test "a recording may end while threads are being given their timers" {
	for _ in {1..10}; do
		rm -f out
		record sh -c 'fragile threads 60 >out & sleep 0.02' 3>&-
		eventually test -s out
	done
}

@test "what it cannot do is refused" {
	exits 1 record -e page-faults true
	contains "$stderr" 'only a timer'
	exits 1 record -s
	contains "$stderr" 'only a command'
	exits 1 record -e cpu-clock:k true
	contains "$stderr" 'cannot see into the kernel'
}

@test "quickstart.sh uses it when it must, and says so" {
	RESULTS_DIR=$PWD/results exits 0 refuse "$SOURCE_DIR/quickstart.sh" thirds 0.5
	contains "$output" '--sampler=ptrace'
	grep -E '^[0-9]+ .* heavy$' <<<"$output"
}

@test "where reads would be cut short, operf says so first, and quickstart.sh spares a user's command" {
	[[ -z ${WITH_MUSL:-} ]] || skip "a static program takes no preloaded library"
	compile short_reads.so short_reads.c -shared -fPIC
	export ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 RESULTS_DIR=$PWD/results
	LD_PRELOAD=$PWD/short_reads.so run -0 record echo started
	[[ $output == *'change its results'*started* ]]
	LD_PRELOAD=$PWD/short_reads.so exits 1 refuse "$SOURCE_DIR/quickstart.sh" touch ran
	contains "$stderr" 'could change'
	contains "$stderr" CAP_PERFMON
	[[ ! -e ran ]]
}
