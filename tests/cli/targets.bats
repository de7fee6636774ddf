#!/usr/bin/env bats
# Running processes, the whole system, containers and JIT compilers.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load background

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	compile thirds thirds.c
	compile service service.c
	export PATH=$PWD:$PATH
}

# runs_program PID NAME
runs_program() {
	[[ $(cat "/proc/$1/comm") == "$2" ]] && grep -q libc "/proc/$1/maps"
}

applications() {
	opreport -n "$1" 2>/dev/null | awk '!/^\t/ { print $NF }'
}

@test "-p samples every thread, old or new, and ends with the process" {
	cp "$(command -v service)" .
	background ./service threads
	eventually test -e ready
	rm service
	background operf -g -p $! -o run.opa
	eventually has_samples run.opa 1
	touch go
	wait $!
	exits 0 opinfo --verify run.opa
	between "$(samples_in run.opa late_worker)" 230 360
	(($(samples_in run.opa early_worker) > 0))
	equal "$(applications run.opa)" service
}

@test "threads that start during the attach are sampled exactly once" {
	background service spawning
	background operf -p $! -e cpu-clock:1000000 -o run.opa
	eventually test -e run.opa
	touch go
	wait $!
	# 100 threads of 19 to 21 ms each. One that was missed or doubled would stand out.
	opconvert -o run.pb.gz run.opa
	pprof -tags -sample_index=samples -focus=await_go run.pb.gz | sed -n '/^ tid:/,/^$/p' |
		awk '/%/ { print int($1) }' | sort -n >counts
	equal "$(wc -l <counts)" 100
	between "$(sed -n 3p counts)" 12 30
	between "$(sed -n 98p counts)" 12 32
}

@test "--duration leaves a process running, and ends a command" {
	background thirds 60
	eventually runs_program $! thirds
	operf -p $! --duration 0.5 -o run.opa
	kill -0 $!
	(($(samples_in run.opa heavy) > 0))
	exits 0 operf --duration 0.5 -o run.opa thirds 60
	exits 0 opinfo --verify run.opa
}

@test "a target that is missing or given twice is refused" {
	exits 1 operf -p 4194305
	contains "$stderr" 'no process 4194305'
	exits 1 operf -s true
	contains "$stderr" 'exactly one'
	exits 1 operf --cpu 9999 true
	contains "$stderr" 'no CPU 9999'
	exits 1 operf --cgroup no-such-group
	contains "$stderr" 'no cgroup'
}

@test "-s samples programs that were running and programs that start" {
	needs_root
	cp "$(command -v thirds)" old_program
	cp old_program new_program
	objcopy --remove-section=.note.gnu.build-id new_program
	background ./old_program 60
	eventually runs_program $! old_program
	background operf -s -o run.opa
	eventually test -e run.opa
	./new_program 0.3
	kill -INT $!
	wait $!
	opreport -l -n run.opa >report
	grep -E 'old_program +heavy$' report
	grep -E 'new_program +heavy$' report
}

@test "--cpu samples only there, yet knows what was mapped elsewhere" {
	(($(nproc) > 1)) || skip "needs two CPUs"
	# shellcheck disable=SC2016 # The inner shell expands it.
	operf --cpu 1 -c -o run.opa sh -c 'taskset -c 0 thirds 0.6 & sleep 0.2; taskset -pc 1 $!; wait'
	(($(samples_in run.opa heavy) > 0))
	exits 1 opreport run.opa cpu:0
}

@test "--cgroup samples only its members" {
	create_cgroup
	compile member recursion.c
	background thirds 60
	background operf --cgroup "oparchive-test-$$" -o run.opa
	eventually test -e run.opa
	sh -c "echo \$\$ >$cgroup/cgroup.procs && exec ./member"
	kill $!
	wait $!
	(($(samples_in run.opa descend) > 50))
	equal "$(samples_in run.opa heavy)" 0
}

@test "a program in other mount and pid namespaces is named from its own file" {
	needs_root
	mkdir inside
	compile inside/program thirds.c -Dheavy=outside_name
	operf -o run.opa unshare --mount --pid --fork sh -c \
		"mount -t tmpfs tmpfs inside && cp $(command -v thirds) inside/program && inside/program 1"
	between "$(percent_in run.opa heavy)" 40 55
}

@test "a FIFO or a malformed file at a mapped path does no harm" {
	for replace in 'mkfifo program' 'head -c 700 copy >program'; do
		rm -f program
		cp "$(command -v thirds)" program
		cp program copy
		exits 0 timeout 60 operf -g -o run.opa sh -c \
			"kill -STOP \$PPID; ./program 0.2; rm program; $replace; kill -CONT \$PPID"
		has_samples run.opa 100
		equal "$(samples_in run.opa heavy)" 0
	done
}

@test "as root, a link that another user planted is not followed" {
	needs_root
	echo precious >target
	mkdir elsewhere
	ln -s target run.opa
	ln -s elsewhere oprofile_data
	chown -h 65534 run.opa oprofile_data
	for options in '-o run.opa' '-a -o run.opa' '' '-o oprofile_data/run.opa'; do
		# shellcheck disable=SC2086 # They are several words.
		exits 1 operf $options true
		contains "$stderr" 'link made by another user'
	done
	equal "$(cat target; ls -A elsewhere)" precious
}

@test "too little lockable memory gives smaller buffers, and too few descriptors a message" {
	needs_root
	# The allowance is shared by all of a user's recordings, and other tests may be running.
	caps=+dac_override,+perfmon
	exits 0 prlimit --memlock=0 setpriv --reuid=65533 --inh-caps=$caps --ambient-caps=$caps \
		operf -g -o run.opa thirds 0.2
	has_samples run.opa 10
	run -1 prlimit --nofile=12 operf -e cs,faults,minor-faults,major-faults,migrations,cpu-clock,task-clock true
	contains "$output" 'ulimit -n'
	# A soft limit is raised.
	exits 0 prlimit --nofile=12: operf -e cs,faults,minor-faults,major-faults,migrations,cpu-clock,task-clock true
}

@test "files that nothing maps any more are closed, and have names if they come back" {
	compile one thirds.c -Wl,--build-id=none
	for i in {1..300}; do
		{ cat one && echo "$i"; } >"copy$i"
	done
	chmod +x copy*
	# shellcheck disable=SC2016 # The inner shell expands it.
	operf -g -e cpu-clock -o run.opa sh -c '
		held() { ls -l /proc/$PPID/fd | grep -c "/copy[0-9]"; }
		for copy in ./copy*; do $copy 0.002; done >/dev/null
		for _ in $(seq 300); do [ $(held) -ge 280 ] || break; sleep 0.2; done
		held >held
		./copy1 0.3 >/dev/null'
	between "$(<held)" 0 279
	contains "$(folded run.opa image:copy1 time:3-)" ';main;heavy;'
}

@test "code that takes another's address does not rename earlier samples, in a container too" {
	[[ $(uname -m) == x86_64 ]] || skip "the generated code is for x86-64"
	wrapper=()
	# shellcheck disable=SC2016 # The inner shell expands it.
	((EUID != 0)) || wrapper=(unshare --mount --pid --fork sh -c 'exec 9<"$(command -v "$0")" && mount -t tmpfs tmpfs /tmp && exec /dev/fd/9 "$@"')
	operf "$USER_CODE_ONLY" -o run.opa "${wrapper[@]}" service jit
	between "$(percent_in run.opa first_code)" 40 60
	between "$(percent_in run.opa second_code)" 40 60
}

@test "a JIT map that another user owns is not believed" {
	needs_root
	[[ $(uname -m) == x86_64 ]] || skip "the generated code is for x86-64"
	MAP_OWNER=65534 operf -o run.opa service jit
	lacks "$(opreport -l run.opa)" _code
}

@test "node's functions are named from its perf map, or its jitdump" {
	cat >busy.js <<-'END'
		function busyLeaf(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
		function busyCaller() { let sum = 0; while (process.cpuUsage().user < 1e6) sum += busyLeaf(1e6); return sum; }
		require('fs').writeFileSync('pid', String(process.pid));
		busyCaller();
	END
	for flag in --perf-basic-prof --perf-prof; do
		operf -g -o run.opa node $flag --no-turbo-inlining --no-logfile-per-isolate --logfile=/dev/null busy.js >/dev/null
		rm -f "/tmp/perf-$(cat pid).map" jit-*.dump
		between "$(opreport -l -n run.opa | awk '/busyLeaf/ { n += $2 } END { print n }')" 60 100
		folded run.opa | grep -E '^_start[^;]*;.*busyLeaf' >/dev/null
	done
}
