#!/usr/bin/env bats
# operf -e wall-clock: all of each thread's time, and where it waits.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load background
load waiting

setup_file() {
	needs_perf_events
	[[ -e /proc/self/schedstat ]] || skip "the kernel keeps no schedstat"
	cd "$BATS_FILE_TMPDIR" || return
	compile known_waits known_waits.c -O2 -fomit-frame-pointer -fno-ipa-icf
	compile sleepers sleepers.c -O2 -fomit-frame-pointer -fno-ipa-icf
	export PATH=$PWD:$PATH
}

seconds_of() {
	info "$1" '[.runs[].duration_ns] | add / 1e9'
}

# has_waited FILE PATTERN MILLISECONDS [SPECIFICATION...]
has_waited() {
	opconvert -f folded -o - "$1" label:state=blocked "${@:4}" 2>/dev/null |
		PATTERN=$2 awk -v least="$3" '$0 ~ ENVIRON["PATTERN"] { n += $NF } END { exit n / 1e6 < least }'
}

# Ends the last command of background(), which must succeed.
interrupt() {
	kill $!
	wait $!
}

# On a loaded machine the program computes for only a few of the default's periods, hence -F.
# tests/vm/waiting.bats has the default.
@test "a program's known times are found by root, with the kernel's part of each wait" {
	needs_root
	operf -g -e wall-clock -F 997 -o run.opa known_waits >measured
	has_known_times run.opa measured
	between "$(share_of run.opa '^_start.*;main;repeat;long_sleep;.*nanosleep;.*;(do|hrtimer)_nanosleep' ';long_sleep')" 90 100
	equal "$(info run.opa '.events[] | .name, .weight_unit' | xargs)" 'wall-clock nanoseconds'
}

@test "and by an ordinary user" {
	become_public known_waits
	"${as_user[@]}" ./operf -g -e wall-clock -F 997 -o run.opa ./known_waits >measured
	has_known_times run.opa measured
	between "$(share_of run.opa '^_start.*;main;repeat;long_sleep;.*nanosleep' ';long_sleep')" 99 100
}

@test "short waits between long ones keep their own share" {
	operf -g -e wall-clock:u -o run.opa sleepers mixed 40 >measured
	read -r short long <measured
	points() { awk "BEGIN { print 100 * (1000 * $(milliseconds_in run.opa "$1" label:state=blocked) - $2) / ($short + $long) }"; }
	between "$(points ';long_nap;' "$long")" -3 3
	# On a loaded machine, operf is late for some of them. Their time must then be in the placeholder.
	between "$(points ';short_nap;' "$short")" -10 3
	between "$(points ';short_nap;|no stack' "$short")" -3 3
}

@test "of two waits that are briefer than a probe, neither gets the other's time" {
	operf -g -e wall-clock:u -o run.opa sleepers brief 24000
	first=$(milliseconds_in run.opa ';first_nap;' label:state=blocked)
	second=$(milliseconds_in run.opa ';second_nap;' label:state=blocked)
	between "$(awk "BEGIN { print 100 * $first / ($first + $second) }")" 30 70
	between "$(awk "BEGIN { print 100 * ($first + $second) / $(milliseconds_in run.opa . label:state=blocked) }")" 70 100
}

@test "time on run queues is not taken for blocked while operf is late" {
	# shellcheck disable=SC2016 # The inner shell expands it.
	taskset -c 0 operf -e wall-clock:u -o run.opa sh -c '
		while :; do :; done & rival=$!
		for _ in 1 2 3 4; do sleep 0.2; kill -STOP $PPID; sleep 0.15; kill -CONT $PPID; done &
		sleepers mixed 30 >measured
		kill $rival
		wait'
	read -r short long <measured
	between "$(awk "BEGIN { print $(milliseconds_in run.opa . thread:sleepers label:state=blocked) * 1e5 / ($short + $long) }")" 97 103
}

@test "-p counts threads that sleep from before until after it, and wakes none" {
	become_public sleepers
	background "${as_user[@]}" ./sleepers idle 20
	target=$!
	all_sleep() { [[ -e ready ]] && (($(grep -lE "ep_poll|epoll_wait" /proc/$target/task/*/wchan | wc -l) == 21)); }
	switches() { cat /proc/$target/task/*/status | grep ctxt_switches; }
	eventually all_sleep
	before=$(switches)
	background "${as_user[@]}" ./operf -g -e wall-clock -p $target -o run.opa
	eventually has_waited run.opa idling 1500 thread:idle-7
	interrupt
	equal "$(switches)" "$before"

	each=$(milliseconds_in run.opa . thread:idle-7)
	between "$(awk "BEGIN { print $each / 10 / $(seconds_of run.opa) }")" 90 100
	between "$(awk "BEGIN { print $(milliseconds_in run.opa ';idling;.*epoll_wait' label:state=blocked) / $each }")" 20.9 21.1
}

@test "a program that hangs, and is killed together with operf, shows where" {
	setsid operf -g -e wall-clock:u -o run.opa sleepers idle 2 3>&- &
	group=$!
	started+=("-$group")
	eventually has_waited run.opa ';main;idling;' 500
	kill -KILL -- "-$group"
	wait $group || true
	has_waited run.opa ';main;idling;' 500
	has_waited run.opa ';idle_thread;idling;' 1000
}

@test "reports go by thread name, the busiest first, and other programs take the event as it is" {
	background operf -g -e wall-clock:u -o run.opa sleepers pool 200
	eventually has_waited run.opa long_nap 500
	kill $!
	wait $! || true
	reads opreport -n run.opa >report
	head -n 1 report | grep -E '^[0-9]+ +[0-9.]+ +worker +#*\.+$'
	equal "$(grep -c idle- report)" 200
	# Its whole time is under the threshold.
	reads opreport --inclusive -t 2 run.opa >report
	contains "$(grep -m 1 '^thread ' report)" 'thread worker:'
	grep -q ' working$' report
	lacks "$(reads opreport -l --merge=tid run.opa)" 'thread worker'
	lacks "$(reads opreport --inclusive run.opa label:state=blocked 'thread:worker*')" idling

	napped=$(milliseconds_in run.opa long_nap label:state=blocked)
	reads opmerge -o merged.opa run.opa
	equal "$(milliseconds_in merged.opa long_nap label:state=blocked)" "$napped"
	contains "$(reads opreport -l merged.opa)" epoll_wait
	reads opconvert -o awake.opa run.opa stack-exclude:idling
	contains "$(reads opdiff --inclusive awake.opa run.opa)" idling
	reads opconvert -o run.pb.gz run.opa
	equal "$(milliseconds_in run.pb.gz long_nap label:state=blocked)" "$napped"
	for format in callgrind dot flamegraph; do
		contains "$(reads opconvert -f $format -o - run.opa thread:worker)" working
	done
}

@test "time that spans lost records is kept apart" {
	# shellcheck disable=SC2016 # The inner shell expands it.
	operf -e wall-clock:u -o run.opa sh -c \
		'kill -STOP $PPID; taskset -c 0 sleepers switching 100000 >took; kill -CONT $PPID; sleep 0.2'
	contains "$(info run.opa '[.caveats[].kind] | join(" ")')" time-in-losses
	between "$(awk "BEGIN { print $(milliseconds_in run.opa 'records lost' thread:sleepers) * 1000 / $(<took) }")" 0.5 1e9
	between "$(awk "BEGIN { print $(milliseconds_in run.opa . thread:sleepers) * 1000 / $(<took) }")" 1.96 1e9
}

@test "--cgroup has its members' waits, and no others" {
	create_cgroup
	cp "$(command -v sleepers)" stranger
	mkdir member
	background ./stranger idle 0
	# shellcheck disable=SC2016 # The inner shell expands it.
	background sh -c 'echo $$ >"$0/cgroup.procs" && cd member && exec sleepers idle 1' "$cgroup"
	eventually test -e member/ready
	background operf -g -e wall-clock:u --cgroup "${cgroup##*/}" -o run.opa
	eventually has_waited run.opa ';idle_thread;idling;' 500
	interrupt
	lacks "$(reads opreport run.opa)" stranger
}

@test "-s and the daemon have a thread that never runs, and the daemon no time from its pauses" {
	needs_root
	background sleepers idle 1
	target=$!
	eventually test -e ready
	background operf -s -g -e wall-clock:u -F 99 -o run.opa
	eventually has_waited run.opa ';idle_thread;idling;' 500 tgid:$target
	interrupt

	export HOME=$PWD
	# shellcheck disable=SC2034 # teardown runs it.
	last_command=(opcontrol --shutdown)
	opcontrol --setup --session-dir=session --event=wall-clock:10000000:0:0:1 --callgraph=20
	began=$(date +%s%3N)
	opcontrol --start
	sleep 0.5
	opcontrol --stop
	sleep 1
	opcontrol --start
	sleep 0.5
	opcontrol --shutdown
	between "$(milliseconds_in session/current.opa ';idle_thread;idling;' tgid:$target)" 1000 $(($(date +%s%3N) - began - 1000))
}

@test "what cannot work is refused" {
	exits 1 operf -e wall-clock --sampler=ptrace true
	contains "$stderr" 'has only a timer'
	exits 1 operf -e wall-clock --cpu 0 true
	contains "$stderr" 'leave out --cpu'
	exits 1 operf -e wall-clock:k true
	contains "$stderr" "all of a thread's time"
}

@test "PostgreSQL's sleep and its wait for a row lock are under their own functions" {
	become_public
	start_postgres
	"$bin/psql" -qc 'create table t as select 1 n'
	background "$bin/psql" -qc 'begin; update t set n = 2; select pg_sleep(100)' >/dev/null 2>&1
	is_waiting() { [[ -n $("$bin/psql" -Atc "select 1 from pg_stat_activity where wait_event = '$1'") ]]; }
	eventually is_waiting PgSleep
	background "${as_user[@]}" ./operf -g -e wall-clock -p "$server" -o run.opa
	recorder=$!
	eventually test -e run.opa
	"$bin/psql" -c 'set lock_timeout = 1000; update t set n = 3' 2>error || true
	contains "$(<error)" 'lock timeout'
	"$bin/psql" -qc "select pg_sleep(0.5), count(pg_cancel_backend(pid)) from pg_stat_activity where wait_event = 'PgSleep'" >/dev/null
	kill $recorder
	wait $recorder
	between "$(milliseconds_in run.opa ';PostgresMain;.*;heap_update;.*XactLockTableWait;.*;WaitLatch;' label:state=blocked)" 950 1100
	between "$(milliseconds_in run.opa ';PostgresMain;.*;pg_sleep;WaitLatch;' label:state=blocked)" 1450 1e9
}

@test "a list's columns have room for nanoseconds" {
	operf -g -e wall-clock -o run.opa sleep 1.1
	reads opreport --inclusive run.opa >report
	grep '^samples    %        total      total % ' report
	grep -E '^0          +0  [0-9]{10} ' report
}

@test "a gmon.out has seconds, a compiler gets only running time, and annotations have room" {
	compile thirds thirds.c
	# The two take turns on one CPU, so each is preempted for about as long as it runs.
	cpu=$(taskset -pc $$ | grep -o '[0-9]*$')
	operf -e wall-clock:u -F 1000 -o run.opa taskset -c "$cpu" sh -c './thirds 0.6 & ./thirds 0.6; wait'
	all=$(milliseconds_in run.opa '^heavy[; ]')
	running=$(milliseconds_in run.opa '^heavy[; ]' label:state=running)
	between "$(awk "BEGIN { print $running / $all }")" 0 0.7

	reads opgprof run.opa lib-image:thirds
	between "$(gprof -b -p thirds | awk -v all="$all" '$NF == "heavy" { print 1000 * $3 - all }')" -6 6
	between "$(stat -c %s gmon.out)" 1 10000

	reads opconvert -f llvm-sample -o run.prof run.opa lib-image:thirds
	between "$(awk -F: -v running="$running" '$1 == "heavy" { print $2 / 1000 - running }' run.prof)" -1 1

	reads opannotate -a run.opa lib-image:thirds >listing
	equal "$(awk '/^[ 0-9.]*:/ { print index($0, ":") }' listing | sort -u | wc -l)" 1
}
