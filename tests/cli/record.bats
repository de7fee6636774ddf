#!/usr/bin/env bats
# operf's options, outputs and exit statuses.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	compile thirds thirds.c
	compile tasks tasks.c
	compile refuse refuse.c
	export PATH=$PWD:$PATH
}

# with_setting FILE CONTENT COMMAND...: the command alone sees this content in a file of /proc.
with_setting() {
	echo "$2" >setting
	# shellcheck disable=SC2016 # The inner shell expands them.
	unshare --mount sh -c 'mount --bind setting "$0" && exec "$@"' "$1" "${@:3}"
}

@test "the default event is cycles, or cpu-clock without a PMU, and the archive says which" {
	expected=cycles
	operf -e cycles -o probe.opa true 2>refusal || expected=cpu-clock
	[[ $expected == cycles ]] || contains "$(cat refusal)" 'cpu-clock works everywhere'
	operf -o run.opa thirds 0.2
	equal "$(info run.opa '.events[0].name')" $expected
	contains "$(opreport -c run.opa 2>&1)" 'there are no callers'
}

@test "frame pointers give each function its caller" {
	operf --call-graph=fp -o run.opa thirds 0.3
	folded run.opa >stacks
	for name in heavy medium light; do
		grep -E ";main;${name}[; ]" stacks
	done
}

@test "-F and a count set the rate, and weights add up to the CPU time" {
	operf -e cpu-clock -F 200 -o slow.opa thirds 0.5
	operf -e cpu-clock:250000 -o fast.opa thirds 0.5
	equal "$(info slow.opa '.events[0].weight / .samples')" 5000000
	equal "$(info fast.opa '.events[0].weight / .samples')" 250000
	between "$(info slow.opa .samples)" 70 150
	between "$(info fast.opa .samples)" 1400 3000
}

@test "several events keep their own samples and periods" {
	operf -g -e cpu-clock,page-faults:100 -o run.opa tasks faults
	equal "$(info run.opa '[.events[].name] | join(" ")')" 'cpu-clock page-faults'
	between "$(info run.opa '.events[1].samples')" 198 204
	equal "$(info run.opa '.events[1].weight / .events[1].samples')" 100
	exits 0 opreport -l run.opa
	contains "$output" 'samples  %        samples  %        '

	exits 0 opconvert -f folded -o - run.opa
	contains "$stderr" 'so this is cpu-clock; choose with --event'
	equal "$(folded run.opa --event page-faults | awk '{ n += $NF } END { print n }')" \
		"$(info run.opa '.events[1].samples')"
	opconvert -o run.pb.gz run.opa
	contains "$(pprof -raw run.pb.gz)" \
		'samples/count cpu-clock/nanoseconds[dflt] page-faults_samples/count page-faults/count'
}

@test "an event sampled at a frequency is weighed by each sample's own period" {
	operf -e page-faults -F 2000 -o run.opa tasks faults
	between "$(info run.opa '.events[0].weight')" 10000 40000
	between "$(info run.opa .samples)" 1 10000
}

@test "an event can leave out the kernel" {
	operf -e cpu-clock:100000:0:0:1 -o run.opa tasks faults
	equal "$(info run.opa '.events[0].modes')" user
	equal "$(info run.opa '[.images[] | select(.kind == "kernel")] | length')" 0
}

@test "coarser times give smaller archives" {
	for unit in ns us ms none; do
		operf -F 5000 --time-resolution=$unit -o $unit.opa thirds 0.3
	done
	equal "$(for unit in ns us ms none; do info $unit.opa '.runs[0].time_resolution_ns'; done | xargs)" \
		'1 1000 1000000 null'
	(($(info ns.opa .tables.samples.bytes) > $(info us.opa .tables.samples.bytes)))
	(($(info none.opa .tables.samples.rows) < $(info none.opa .samples) / 4))
}

@test "with no -o, the last two recordings are kept, and readers use the latest" {
	operf --label n=1 thirds 0.1
	operf --label n=2 thirds 0.1
	equal "$(opinfo --json | jq -r '.runs[0].labels.n')" 2
	equal "$(info oprofile_data/previous.opa '.runs[0].labels.n')" 1
	equal "$(opreport -l)" "$(opreport -l oprofile_data/current.opa)"
	equal "$(stat -c %a oprofile_data/current.opa)" 600

	operf --session-dir=elsewhere thirds 0.1
	equal "$(opreport --session-dir=elsewhere)" "$(opreport elsewhere/current.opa)"
}

@test "--append and cat both add runs together" {
	operf --append -o run.opa thirds 0.1
	first=$(info run.opa .samples)
	operf -o second.opa thirds 0.1
	cat run.opa second.opa >both.opa
	equal "$(info both.opa .samples)" $((first + $(info second.opa .samples)))

	operf --append -o run.opa thirds 0.1
	exits 0 opinfo --verify run.opa
	zstd -q -t run.opa
	equal "$(info run.opa '[.runs[].samples] | .[0], length' | xargs)" "$first 2"
	equal "$(opreport -l -n run.opa | grep -c ' heavy$')" 1
}

@test "with -o -, the command's output stays out of the archive" {
	operf -o - sh -c 'echo hello; thirds 0.2' 2>messages | cat >run.opa
	exits 0 opinfo --verify run.opa
	grep -x hello messages
	(($(samples_in run.opa heavy) > 0))
}

@test "the command keeps its input, output, arguments and exit status" {
	run -7 --separate-stderr operf -o run.opa sh -c 'cat; echo "$@"; exit 7' - -g --help <<<typed
	equal "$output" $'typed\n-g --help'
	exits 139 operf -o run.opa sh -c 'kill -SEGV $$'
	exits 0 opinfo --verify run.opa
}

@test "the command inherits no descriptor, signal mask or limit from operf" {
	probe='ls /proc/self/fd; grep "^Sig[BI]" /proc/self/status; ulimit -n'
	equal "$(operf -o run.opa bash -c "$probe" 2>/dev/null)" "$(bash -c "$probe" 2>/dev/null)"
}

@test "a command that cannot run leaves earlier recordings as they were" {
	exits 1 operf ./no-such-program
	[[ ! -e oprofile_data ]]
	operf thirds 0.1
	cp oprofile_data/current.opa kept.opa
	for append in '' --append; do
		exits 1 operf $append ./no-such-program
		contains "$stderr" 'cannot run ./no-such-program: No such file'
		cmp oprofile_data/current.opa kept.opa
		equal "$(ls -A oprofile_data)" current.opa
	done
}

@test "bad options are refused before the command runs" {
	while IFS='|' read -r options message; do
		# shellcheck disable=SC2086 # They are several words.
		exits 1 operf $options touch ran
		contains "$stderr" "$message"
	done <<-'END'
		-e cpu-clok|'cpu-clok': there is no such event
		-e cpu-clock:5|from 10000
		-e cpu-clock,cpu-clock:u|given twice
		-F 0|'0' is not a whole number
		--label team|KEY=VALUE
		--time-resolution=s|one of ns, us, ms, none
		--frobnicate|--frobnicate is unknown
		-o missing/run.opa|cannot create missing/run.opa
		-a -o -|--append needs a file
	END
	[[ ! -e ran && ! -e oprofile_data ]]
}

@test "Ctrl-C gives a finished archive" {
	exits 130 python3 "$SOURCE_DIR/tests/programs/terminal.py" ready \
		operf -o run.opa sh -c 'thirds 0.2; touch ready; exec thirds 60'
	exits 0 opinfo --verify run.opa
	has_samples run.opa 100
}

@test "a signal to operf alone ends the command and finishes the archive" {
	for signal in INT TERM; do
		operf -o $signal.opa thirds 60 3>&- &
		eventually has_samples $signal.opa 1
		kill -$signal $!
		wait $! || between $? 130 143
		exits 0 opinfo --verify $signal.opa
		zstd -q -t $signal.opa
	done
}

@test "a running recording can be read, and has only one writer" {
	operf -o run.opa thirds 60 3>&- &
	recorder=$!
	eventually has_samples run.opa 1
	run --separate-stderr opreport -l run.opa
	reading="$status $stderr"
	run operf -o run.opa true
	replacing="$status $output"
	run operf --append -o run.opa true
	kill $recorder
	wait $recorder || true

	[[ $reading == '0 '*'still being recorded'* ]]
	[[ $replacing == '1 '*'being written by another program'* ]]
	[[ "$status $output" == '1 '*'being written by another program'* ]]
}

@test "a long recording starts new segments, each with its own names" {
	operf -g --table-memory=0 -o run.opa thirds 2
	(($(info run.opa .segments) >= 3))
	equal "$(info run.opa '.runs | length')" 1
	exits 0 opreport -l run.opa
	lacks "$stderr" 'more than once'
	between "$(percent_in run.opa heavy)" 44 56
}

@test "records that a full buffer drops are counted, and never become samples" {
	# shellcheck disable=SC2016 # The inner shell expands it.
	exits 0 operf -g -e page-faults:1 -o run.opa sh -c 'kill -STOP $PPID; tasks faults; kill -CONT $PPID'
	contains "$stderr" 'records were lost'
	(($(info run.opa .losses.lost_records) > 1000))
	between "$(info run.opa '.samples + .losses.lost_records')" 20000 21000
	exits 0 opreport run.opa
	contains "$stderr" 'records were lost'
}

@test "what a kernel drops for its own reasons is not blamed on the buffers" {
	exits 0 operf -F 10000 -o run.opa dd if=/dev/zero of=/dev/null bs=1 count=2000000
	lacks "$stderr" 'records were lost'
	equal "$(info run.opa .losses.lost_records)" 0
}

@test "an unprivileged user can record their own code" {
	needs_root
	paranoid=$(cat /proc/sys/kernel/perf_event_paranoid)
	((paranoid <= 2)) || skip "kernel.perf_event_paranoid is $paranoid"
	public=$(mktemp -d)
	chmod 777 "$public"
	cp "$(command -v operf)" "$(command -v thirds)" "$public"
	run setpriv --reuid=65534 --regid=65534 --clear-groups "$public/operf" -g -o "$public/run.opa" "$public/thirds" 0.3
	mv "$public/run.opa" .
	rm -r "$public"
	equal "$status" 0
	(($(samples_in run.opa heavy) > 50))
	((paranoid < 2)) || contains "$output" 'user code only'
}

@test "where perf events are refused, the message names the setting" {
	needs_root
	exits 1 with_setting /proc/sys/kernel/perf_event_paranoid 3 refuse operf touch ran
	contains "$stderr" 'kernel.perf_event_paranoid is 3'
	contains "$stderr" 'sysctl kernel.perf_event_paranoid=2'
	exits 1 with_setting /proc/sys/kernel/perf_event_paranoid 2 refuse operf touch ran
	contains "$stderr" seccomp
	[[ ! -e ran && ! -e oprofile_data ]]
}

@test "hidden kernel addresses go into one unnamed bucket" {
	needs_root
	with_setting /proc/kallsyms '0000000000000000 T _stext' operf -g -o run.opa tasks faults
	equal "$(opreport -l -n run.opa | grep -c kernel)" 1
	between "$(percent_in run.opa '[kernel]')" 30 100
}
