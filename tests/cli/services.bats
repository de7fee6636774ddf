#!/usr/bin/env bats
# Every process and thread of a target is recorded, and none of their time vanishes.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load background
load help

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	compile brood brood.c
	export PATH=$PWD:$PATH
}

# record_go OPERF...: attaches once the target is ready, lets it go, and waits for the end.
record_go() {
	eventually test -e ready
	background "$@" -o run.opa 2>messages
	eventually test -e run.opa
	touch go
	wait $!
}

has_ended() {
	[[ $(ps -o state= -p "$1") != [RSD] ]]
}

@test "-p takes lists and repeats, and ends with the last process" {
	pids=()
	for milliseconds in 50 100 250; do
		background brood late $milliseconds 0
		pids+=($!)
	done
	record_go operf -p "${pids[0]},${pids[1]}" -p "${pids[2]} ${pids[0]}"
	between "$(samples_in run.opa first)" 340 440
	contains "$(info run.opa '.runs[0].command')" 'late'
	lacks "$(info run.opa '.runs[0].command')" operf
	exits 1 operf -p "$$,4194305"
	contains "$stderr" 'no process 4194305'
	exits 1 operf -p "$$,x"
	contains "$stderr" "'x'"
}

@test "-p follows descendants that were there before, and their time in the kernel" {
	background brood workers 150 50 2
	record_go operf -e cpu-clock:u -p $!
	between "$(samples_in run.opa first)" 250 330
	between "$(samples_in run.opa second)" 35 60

	rm run.opa ready go
	background sh -c '(touch ready; until [ -e go ]; do sleep 0.05; done
		timeout 60 dd if=/dev/zero of=/dev/null bs=1M count=8000 2>/dev/null; true) & wait
		sleep 2 # The time of a process that has gone can be read only from its parent.'
	record_go operf -e cpu-clock:u -p $!
	[[ $(opreport run.opa 2>&1) =~ kernel\ was\ not\ sampled\ \(([0-9]+) ]]
	between "${BASH_REMATCH[1]}" 70 100
}

@test "--no-children leaves out present and future children, and the archive says so" {
	background brood workers 100 100 1
	record_go operf --no-children -p $!
	equal "$(samples_in run.opa first)" 0
	between "$(percent_in run.opa second)" 60 100
	contains "$(opreport run.opa 2>&1)" 'child processes were left out'

	operf --no-children -o run.opa brood processes 20 100 5
	equal "$(samples_in run.opa first)" 0
	between "$(percent_in run.opa second)" 80 100
}

@test "a descendant that may not be sampled gets a caveat, and its time a row" {
	needs_root
	become_public brood
	cp brood secret
	chmod 111 secret # Running a file that cannot be read has the effect of set-user-ID.
	"${as_user[@]}" ./operf -o run.opa sh -c './brood plain 200 0; ./secret plain 0 600' 2>messages
	between "$(percent_in run.opa first)" 18 40
	between "$(percent_in run.opa '[unsampled]')" 60 82
	contains "$(<messages)" 'had no events'
}

@test "a command that leaves children running gets a caveat" {
	# shellcheck disable=SC2016 # The inner shell expands it.
	operf -o run.opa sh -c '(sleep 60 & echo $! >pid)' 2>messages 3>&-
	kill "$(<pid)"
	contains "$(opreport run.opa 2>&1; cat messages)" 'child processes were still running'
	exits 0 operf -o run.opa sh -c 'sleep 0.01 & wait'
	lacks "$stderr" 'still running'
}

@test "--duration ends the command's descendants, orphans too, but not a daemon or a bystander" {
	background sleep 60
	# shellcheck disable=SC2016 # The inner shell expands them.
	operf --duration 1.5 -o run.opa sh -c '
		(sleep 60 & echo $! >orphan); setsid sleep 60 & echo $! >daemon
		timeout 60 sh -c "echo \$\$ >grandchild; exec sleep 60"; true' 3>&-
	eventually has_ended "$(<orphan)"
	eventually has_ended "$(<grandchild)"
	run ! has_ended $!
	run ! has_ended "$(<daemon)"
	kill "$(<daemon)"
}

@test "an attach catches threads that each start the next" {
	become_public brood
	for _ in {1..8}; do
		rm -f ready go run.opa
		background "${as_user[@]}" ./brood relay 40 0
		record_go "${as_user[@]}" ./operf -e cpu-clock:u -p $!
		between "$(samples_in run.opa first)" 28 46
	done
}

@test "an attach is not deceived by listings that hide the newer threads" {
	compile short.so short_listings.c -shared -fPIC
	background brood relay 40 0
	LD_PRELOAD=$PWD/short.so ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
		record_go operf -e cpu-clock:u -p $!
	between "$(samples_in run.opa first)" 28 46
}

@test "a thread that escapes its events is a caveat, if its process ends before any comparison" {
	compile escape.so no_inheritance.c -shared -fPIC
	background brood late 10 0
	target=$!
	eventually test -e ready
	LD_PRELOAD=$PWD/escape.so ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
		background operf -e cpu-clock:u -p $target -o run.opa 2>messages
	eventually test -e run.opa
	kill -STOP $!
	touch go
	wait $target
	kill -CONT $!
	wait $!
	contains "$(<messages)" 'too fast to be given events'
}

@test "so is one that ends just as it is being given events of its own" {
	compile escape.so no_inheritance.c -shared -fPIC
	background brood eager 500 0
	OUTLIVE=$! LD_PRELOAD=$PWD/escape.so ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
		record_go operf -e cpu-clock:u -p $!
	contains "$(<messages)" 'too fast to be given events'
}

@test "a thread that escapes its events is found while recording, and its time is kept" {
	compile escape.so no_inheritance.c -shared -fPIC
	background brood late 2500 0
	LD_PRELOAD=$PWD/escape.so ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
		record_go operf -e cpu-clock -p $!
	first=$(samples_in run.opa first) unsampled=$(samples_in run.opa '[unsampled]')
	# The first comparison comes after a second.
	between "$first" 1000 2500
	between $((first + unsampled)) 2250 2600
}

@test "without privilege, the time of short threads and processes is a row under their program" {
	become_public brood
	cp brood other
	for scenario in pool processes threads; do
		"${as_user[@]}" ./operf -g -F 99 -o run.opa sh -c "./other plain 0 400; ./brood $scenario 6 0 50"
		between "$(percent_in run.opa second)" 46 64
		between "$(opreport -l -n run.opa image:brood | awk '/first|unsampled/ { n += $1 } END { print n }')" 24 38
	done
	contains "$(opreport run.opa 2>&1)" 'after their last sample'
}

@test "that time is spread over the recording, although it comes to light at the end" {
	become_public brood
	"${as_user[@]}" ./operf -F 99 -o run.opa ./brood pool 6 0 80
	opconvert -f perf-script -o text run.opa 'stack:*unsampled*'
	between "$(samples_in run.opa '[unsampled]')" 5 60
	equal "$(grep -oE '[0-9]+\.[0-9]+:' text | sort -u | wc -l)" "$(samples_in run.opa '[unsampled]')"
}

@test "that row is in every report and export, and survives a merge" {
	become_public brood
	"${as_user[@]}" ./operf -g -F 99 -o recorded.opa ./brood threads 5 300 40
	opmerge -o merged.opa recorded.opa
	for file in recorded.opa merged.opa; do
		between "$(share_of $file '^\[unsampled] ')" 25 52
		reads opreport $file | grep -P '^\t.* \[unsampled]$'
		lacks "$(reads opreport -l $file)" '[jit]'
		for option in -l -d -c --inclusive --xml; do
			contains "$(reads opreport $option $file)" '[unsampled]'
		done
	done
	formats=$(terms_of opconvert Formats)
	contains "$formats" pprof
	for format in $formats; do
		# Profiles for compilers hold only counts of lines.
		[[ $format != @(llvm-sample|gcc-afdo) ]] || continue
		opconvert -f "$format" -o "out.$format" recorded.opa
		# The caveat names the row too, and must not pass for it.
		zstd -dcf "out.$format" | sed 's/\[unsampled] is what//g' | grep -aqF '[unsampled]' ||
			fail "$format has no such row"
	done
	between "$(pprof -top out.pprof | awk '$NF == "[unsampled]" { print $2 + 0 }')" 25 52
}

@test "that row is on the CPU where the time was used" {
	become_public brood
	(($(nproc) > 1)) || skip "there is only one CPU"
	read -r one other < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2])')
	"${as_user[@]}" taskset -c "$one" ./operf -F 99 -o run.opa \
		sh -c "./brood plain 0 400; taskset -c $other ./brood threads 5 0 60"
	on_cpu() { reads opreport -l -n run.opa "cpu:$1" | awk '{ n += $1 } END { print n }'; }
	between "$(on_cpu "$one")" 36 45
	between "$(on_cpu "$other")" 26 40
	equal "$(on_cpu "$one,$other")" "$(on_cpu all)"
}

@test "with privilege, short threads are sampled, and nothing of other processes is stored" {
	needs_root
	cp "$(command -v brood)" bystander
	background sh -c 'while :; do ./bystander plain 30 0; sleep 0.1; done'
	operf -F 199 -o run.opa brood threads 4 600 150
	between "$(percent_in run.opa first)" 32 56
	between "$(percent_in run.opa second)" 40 58
	lacks "$(zstd -dc run.opa | strings)" bystander
}

@test "events that are counted rather than timed keep their total too" {
	operf -e page-faults:500 -o run.opa sh -c 'seq 100 | xargs -n 1 true'
	between "$(samples_in run.opa '[unsampled]')" 5 60
}

@test "a program whose threads are long has no such row" {
	exits 0 operf -e cpu-clock -o run.opa brood threads 200 100 1
	between "$(percent_in run.opa '[unsampled]')" 0 2
	exits 0 operf -e cpu-clock:u -o run.opa dd if=/dev/zero of=/dev/null bs=4k count=500000
	equal "$(samples_in run.opa '[unsampled]')" 0
}

@test "PostgreSQL is recorded under pgbench, whose connections were open already" {
	become_public
	start_postgres
	echo 'select sum(sqrt(i)) from generate_series(1, 20000) i' >query
	background "$bin/pgbench" --no-vacuum --file=query --client=4 --time=60 --progress=1 2>progress
	eventually grep -q tps progress
	background "${as_user[@]}" ./operf -p "$server" -o run.opa
	eventually has_samples run.opa 300
	kill $!
	wait $!
	contains "$(info run.opa '.runs[0].command')" "$bin/postgres"
	(($(samples_in run.opa ExecMakeTableFunctionResult) > 0))
	between "$(percent_in run.opa '[unsampled]')" 0 5
}

@test "more libraries than descriptors are all named and unwound, even if they stay mapped" {
	compile library.so brief.c -shared -fPIC -Wl,--build-id=none
	compile each each_library.c
	for i in {1..100}; do
		{ cat library.so && echo "$i"; } >"copy$i.so"
	done
	prlimit --nofile=$((40 + 4 * $(nproc --all))) operf -g -e cpu-clock:u -o run.opa ./each ./copy*.so
	rm copy*.so
	between "$(share_of run.opa '^_start.*;main[^;]*;brief' 'brief|copy')" 97 100
	between "$(opreport -l run.opa | grep -c ' brief$')" 98 100
}
