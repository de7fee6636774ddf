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

# on MACHINE COMMAND...
on() {
	rm -f opened
	COUNTERS=$1 LD_PRELOAD=$BATS_FILE_TMPDIR/counters.so \
		ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 "${@:2}"
}

needs_two_cpus() {
	{ taskset -c 0 true && taskset -c 1 true; } || skip "needs CPUs 0 and 1"
}

# opened_on CPU: how its counters were opened, with commas between.
opened_on() {
	sed -n "s/^cpu=$1 //p" opened | sort -u | paste -sd,
}

# shared_share EVENT: the percentage of the time in which, by $stderr, it had no counter.
shared_share() {
	sed -n "s/.* $1 had to wait for a hardware counter.*(\([0-9.]*\)% of the time).*/\1/p" <<<"$stderr"
}

@test "an event that had a counter for part of the time says so" {
	exits 0 on intel operf -e cycles,instructions -o run.opa sh -c 'thirds 0.1 & thirds 0.1; wait'
	equal "$(info run.opa '.events[0].name')" cycles
	lacks "$stderr" 'hardware counter'
	exits 0 on shared operf -e cycles,instructions,cpu-clock -o run.opa sh -c 'thirds 0.1 & thirds 0.1; wait'
	between "$(shared_share cycles)" 49 55
	lacks "$stderr" 'cpu-clock had'
}

@test "so does the default event, which another program may crowd out" {
	exits 0 on shared operf -o run.opa thirds 0.1
	between "$(shared_share cycles)" 49 55
}

@test "so does one of the whole system" {
	needs_root
	exits 0 on intel operf -s --duration 0.1 -o run.opa
	lacks "$stderr" 'hardware counter'
	exits 0 on shared operf -s --duration 0.1 -o run.opa
	between "$(shared_share cycles)" 49 51
}

@test "where counters cannot leave the kernel out, a user gets the clock, or the reason" {
	for machine in old-arm arm; do
		on $machine operf -o run.opa true
		equal "$(info run.opa '.events[0].name')" cpu-clock
		exits 1 on $machine operf -e cycles -o run.opa true
		contains "$stderr" 'cannot sample cycles in only user code'
	done
	exits 1 on no-exclude operf -e cycles:u -o run.opa true
	contains "$stderr" 'cannot sample cycles in only user code'
}

@test "counters that another program has reserved give the clock, or the reason" {
	on reserved operf -o run.opa true
	equal "$(info run.opa '.events[0].name')" cpu-clock
	exits 1 on reserved operf -e cycles -o run.opa true
	contains "$stderr" 'another program has reserved'
}

@test "offline CPUs are left out without a word, whichever way they answer" {
	needs_two_cpus
	for machine in offline smt-off; do
		exits 0 on $machine taskset -c 1 operf -o run.opa thirds 0.1
		equal "$(info run.opa '.events[0].name')" cycles
		(($(samples_in run.opa heavy) > 20))
		lacks "$stderr" 'of the cores'
	done
}

@test "an event of one type of core is sampled there, with a caveat, from whichever operf starts on" {
	needs_two_cpus
	# The program is loaded where the event does not exist, and must still get its names.
	# shellcheck disable=SC2016 # The inner shell expands it.
	exits 0 on hybrid taskset -c 1 operf -e r3c -o run.opa sh -c 'thirds 0.3 &
		until grep -q libc /proc/$!/maps && [ "$(cat /proc/$!/comm)" = thirds ]; do :; done
		taskset -pc 0 $!; wait'
	(($(samples_in run.opa heavy) > 20))
	contains "$stderr" 'only some of the cores have r3c'
	exits 0 on hybrid operf -e r3c --cpu 0 -o run.opa true
	lacks "$stderr" 'of the cores'
	exits 1 on hybrid operf -e r3c --cpu 1 -o run.opa true
	contains "$stderr" 'cannot sample r3c'
}

@test "the default is the clock where cycles would miss some cores" {
	needs_two_cpus
	on one-cluster operf -o run.opa taskset -c 1 thirds 0.1
	equal "$(info run.opa '.events[0].name')" cpu-clock
	(($(samples_in run.opa heavy) > 20))
}

@test "guests are excluded wherever they can be" {
	for machine in apple amd; do
		on $machine operf -e cycles:u -o run.opa true
		equal "$(opened_on 0)" 'config=0 precision=0 modes=u guests=no'
	done
	on amd operf -e cycles:upp -o run.opa true
	equal "$(opened_on 0)" 'config=0 precision=2 modes=u guests=yes'
	needs_root
	on no-exclude operf -o run.opa true
	equal "$(opened_on 0)" 'config=0 precision=0 modes=uk guests=yes'
}

@test "each event gets the best precision that each core has" {
	needs_two_cpus
	on hybrid operf -o run.opa true
	contains "$(opened_on 0)" precision=3
	contains "$(opened_on 1)" precision=1
	on intel operf -e cycles:u,cache-misses:u -o run.opa true
	equal "$(opened_on 0)" 'config=0 precision=2 modes=u guests=no,config=3 precision=0 modes=u guests=no'
}

@test "unwinding needs the address and the stack of one moment, so it is precise only if asked" {
	on intel operf --call-graph=dwarf -e cycles:u -o run.opa true
	contains "$(opened_on 0)" precision=0
	on intel operf --call-graph=dwarf -e cycles:uP -o run.opa true
	contains "$(opened_on 0)" precision=3
	on intel operf --call-graph=fp -e cycles:u -o run.opa true
	contains "$(opened_on 0)" precision=3
}

@test "perf's modifiers choose the modes and the precision" {
	needs_root
	while read -r event expected; do
		on intel operf -e "$event" -o run.opa true
		equal "$event $(opened_on 0)" "$event $expected guests=no"
	done <<-EOF
		cycles:upp config=0 precision=2 modes=u
		cycles:pk config=0 precision=1 modes=k
		cycles:ppp config=0 precision=3 modes=uk
		cycles:ukhHP config=0 precision=3 modes=uk
		cycles:u:precise=0 config=0 precision=0 modes=u
		instructions:2000000:pp config=1 precision=2 modes=uk
		r1a8:uP config=1a8 precision=0 modes=u
	EOF
	on intel operf -e cycles:upp -o run.opa true
	equal "$(info run.opa '.events[0].name')" cycles
}

@test "modifiers that cannot be honoured are refused, with the reason" {
	needs_root
	while read -r event reason; do
		exits 1 on intel operf -e "$event" -o run.opa true
		contains "$stderr" "$reason"
	done <<-EOF
		cache-misses:pp cannot sample cache-misses with precision 2
		cycles:pppp the highest precision is ppp
		cycles:p:precise=2 more than one precision
		cycles:uG the modifiers are
		r3c:D the modifiers are
		cycles:h write ukh
		cycles:100000:0:0:1:k leaves out both
	EOF
}
