#!/usr/bin/env bats
# The event wall-clock, from each way in which perf and simpleperf record waiting.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load perf

setup_file() {
	cd "$BATS_FILE_TMPDIR" && compile waits waits.c
}

# Events: a clock with the given flags, and sched_switch.
SWITCHED='
	fields = USUAL | CHAIN | IDENTIFIER
	r.features[1] = SCHED_SWITCH
	both = lambda *flags, **more: r.event(fields, flags=flags, **more).event(fields | RAW, kind=2, config=9, rate=1)
	app = lambda pid=7: r.mmap("/app", pid=pid, time=1000)'

# waited 'TID TIME WEIGHT IMAGE ADDRESS'...: the samples of out.opa's last event.
waited() {
	equal "$(listed out.opa event tid time weight image address | sed -n "s/^$(info out.opa '.events | length - 1') //p")" \
		"$(printf '%s\n' "$@")"
}

has_caveat() {
	contains "$(info out.opa '[.caveats[].kind] | join(" ")')" "$1"
}

@test "switch records divide a thread's life, and each wait has the stack in which it began" {
	craft in "$SWITCHED"'
	both(SWITCHES)
	r.file(app(), r.sample(time=1100, period=80), r.sched_switch(7, 0, 1, address=0x1020, time=1200),
	       r.switch(True, time=1201), r.switch(True, time=1202), r.switch(time=2200),
	       r.sched_switch(7, 0, 0x100, address=0x1030, time=2300), r.switch(True, True, time=2301),
	       r.switch(time=2340), r.switch(True, time=2400), r.switch(time=2405), r.exit(time=2500),
	       r.switch(True, time=2501), r.comm("later", pid=9, time=9000))'
	imports 0 in
	waited '7 1100 80 /app 10' '7 1200 1000 /app 20' '7 2300 40 /app 30' '7 2400 5 [no stack] 0' \
		'7 2500 375 [no stack] 0'
	equal "$(wall_clock running) $(wall_clock blocked) $(wall_clock preempted)" '455 1005 40'
	equal "$(info out.opa '.events[-1] | .name, .weight_unit' | xargs)" 'wall-clock nanoseconds'
}

@test "waits that began before the recording, or outlast it, count; and cycles share the time on a CPU" {
	craft in "$SWITCHED"'
	both(SWITCHES, kind=0)
	r.file(app(), r.switch(time=1500), r.sample(time=1600, period=10**6), r.fork(8, 7, time=1600), r.switch(pid=8, time=1630),
	       r.sched_switch(7, 0, 1, address=0x1020, time=1600), r.switch(True, time=1601), r.exit(8, time=4000))'
	imports 0 in
	equal "$(wall_clock running tid:7) $(wall_clock blocked tid:7)" '100 2900'
	equal "$(wall_clock running tid:8) $(wall_clock preempted tid:8)" '2370 30'
}

@test "a wait that spans lost records is kept apart" {
	craft in "$SWITCHED"'
	both(SWITCHES)
	r.file(app(), r.sched_switch(7, 0, 1, time=1000), r.switch(True, time=1001),
	       r.side(2, r.pack("QQ", 100, 5), time=1500), r.switch(time=3000))'
	imports 0 in
	waited '7 1000 2000 [records lost] 0'
}

@test "sched_switch alone is enough if every task was recorded, and else gives no wall-clock" {
	script="$SWITCHED"'
	both()
	r.file(app(), app(8), r.sched_switch(FIRST, 7, time=1000), r.sched_switch(7, 8, 2, time=1100),
	       r.sched_switch(8, 7, 0, address=0x1020, time=1400), r.sched_switch(7, 8, 1, time=1450))'
	craft in "${script/FIRST/0}"
	imports 0 in
	equal "$(wall_clock running) $(wall_clock blocked) $(wall_clock preempted)" '450 300 50'
	craft in "${script/FIRST/9}"
	imports 0 in
	equal "$(info out.opa '[.events[].name] | join(" ")')" 'cpu-clock sched_switch'
}

@test "old simpleperf's waits last until the next sample, and say so" {
	craft in '
		from simpleperf_files import Simpleperf
		r = Simpleperf(fields=USUAL | IDENTIFIER, trace_offcpu="true", event_type_info="sched:sched_switch,2,9")
		r.event(USUAL | IDENTIFIER, kind=2, config=9, rate=1)
		r.file(r.mmap2("/app"), r.sample(time=100, period=50), r.sample(0x1020, 1, time=120), r.sample(time=900, period=50),
		       r.sample(0x1020, 1, time=950))'
	imports 0 in
	waited '7 100 50 /app 10' '7 120 780 /app 20' '7 900 50 /app 10'
	has_caveat estimated-waits
	has_caveat open-waits
}

@test "--off-cpu is read in both layouts, and its sums do not lengthen the recording" {
	craft old '
		r.event(USUAL | CHAIN | IDENTIFIER).event(USUAL | CHAIN | IDENTIFIER, config=10, rate=1)
		r.name_events("cpu-clock", "offcpu-time")
		r.file(r.mmap("/app"), r.sample(time=2000, period=70), r.sample(time=3000, period=70),
		       r.sample(0x1020, 1, 5000, time=2**64 - 2**32, chain=[IN_USER, 0x1020, 0x1030]))'
	craft new '
		r.event(USUAL | IDENTIFIER, kind=0, rate=10**9 // 70, flags=[FREQUENCY]).event(USUAL | RAW | IDENTIFIER, config=10, rate=1)
		r.name_events("cycles", "offcpu-time")
		r.file(r.mmap("/app"), r.sample(time=2000), r.off_cpu(4000, [0x1020, 0x1030], time=2500), r.sample(time=3000),
		       r.off_cpu(1000, [0x1020, 0x1030], time=2**64 - 2**32))'
	for file in old new; do
		imports 0 $file
		equal "$(wall_clock running) $(wall_clock blocked tid:7)" '140 5000'
		equal "$(listed out.opa event image address stack | sed -n 's/^1 //p' | uniq)" '/app 20 ?;?'
		equal "$(info out.opa '.runs[0].duration_ns, (.events[1] | .weight, .weight_unit)' | xargs)" '1000 5000 nanoseconds'
		has_caveat no-preemption
	done
}

# accounts_for_its_time PERF... : records ./waits, and compares with what that measured itself.
accounts_for_its_time() {
	local pid slept waited ran lived
	"$@" -q -N -o in "$BATS_FILE_TMPDIR/waits" >measured
	read -r pid slept waited ran lived <measured
	imports 0 in
	share() { awk -v a="$1" -v b="$2" 'BEGIN { print a / b / 10 }'; }
	inside() { folded --event wall-clock out.opa "tgid:$pid" | awk "/$1/"' { n += $NF } END { printf "%.0f", n }'; }
	between "$(share "$(wall_clock running "tgid:$pid")" "$ran")" 80 125
	between "$(share "$(inside ';nap;')" "$slept")" 90 101
	between "$(share "$(inside ';await_child;')" "$waited")" 90 101
	# Its child is a rival for its CPU. Its time before and after main() is not in $lived.
	between "$(wall_clock preempted "tgid:$pid")" 20000000 1e12
	between "$(share "$(inside ';main')" "$lived")" 85 102
}

@test "a real program's time is accounted for, from switch records" {
	needs_root
	accounts_for_its_time perf record -F 1000 -e cpu-clock -e context-switches/period=1/ --switch-events \
		--call-graph dwarf,2048
}

@test "a real program's time is accounted for, from sched_switch on every CPU" {
	needs_root
	perf list tracepoint 2>/dev/null | grep -q sched:sched_switch || skip "the kernel has no tracepoints"
	accounts_for_its_time perf record -a -m 4M -e cpu-clock/freq=1000/ -e sched:sched_switch \
		--call-graph dwarf,1024
}
