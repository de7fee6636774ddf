#!/usr/bin/env bats
# The text of `perf script` as input, checked with the real perf.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load perf

# Two samples of different weights, in the layout of perf 6.
sample_text() {
	printf '%s\n' 'Web Content  4021 [002]  1234.500001:        300 cycles:ppp: ' \
		$'\tffffffff81000010 do_fault+0x10 ([kernel.kallsyms])' \
		$'\t            1040 std::function<void (int)>::operator()(int) const+0x4 (/opt/My App (x86)/app)' \
		$'\t            1100 main+0x20 (/opt/My App (x86)/app)' '' \
		'Web Content  4021 [003]  1234.500900:         20 cycles:ppp: ' \
		$'\t            1100 main+0x20 (/opt/My App (x86)/app)' ''
}
STACKS=$'main 20\nmain;std::function<void (int)>::operator()(int) const;do_fault 300'

# record OPTION...: a program with no debugging information, so that both sides name the same frames.
record() {
	needs_perf_events
	compile 'my (prog) 7' thirds.c -g0 -static
	perf record -q -N -o in.data "$@" './my (prog) 7' 0.15 >/dev/null
}

# ours FILE [OPTION...]: without the C library's frames, whose aliases perf chooses otherwise.
ours() {
	folded "$@" | grep -E '(heavy|medium|light) [0-9]+$' | sed 's/^.*;main;/main;/'
}

matches_with_any_fields() {
	record -e cpu-clock:u -F 2000 -g --sample-cpu
	want=$(ours in.data --weights)
	(($(wc -l <<<"$want") >= 3))
	for options in '' --header --ns '-F +pid,+misc' '-F +srcline' '-F -time' '-F -event' --reltime \
		'-F comm,tid,period,ip,sym' '-F period,ip,sym,dso' '--header -F ip,sym' \
		'--show-task-events --show-mmap-events'; do
		# shellcheck disable=SC2086 # Several options.
		perf script -i in.data $options >in.txt
		exits 0 opimport -o out.opa in.txt
		lacks "$stderr" "in.txt, line"
		equal "$options: $(ours out.opa --weights)" "$options: $want"
		equal "$(info out.opa .samples)" "$(info in.data .samples)"
	done
	# With this option perf does not sort its records, and so may name fewer samples.
	perf script -i in.data --show-round-events >in.txt
	exits 0 opimport -o out.opa in.txt
	equal "$(info out.opa .samples)" "$(info in.data .samples)"
}

@test "real text gives the stacks and weights of its perf.data, with any usual fields" {
	needs_perf_call_graphs
	matches_with_any_fields
}

@test "so does a newer perf's" {
	needs_perf_call_graphs
	needs_newer_perf
	perf() { "${NEWER_PERF[@]}" "$@"; }
	matches_with_any_fields
}

@test "a text with few fields is known even if a sample's chain is empty" {
	for i in {1..20}; do
		printf '    500000 \n'
		((i == 5)) || printf '\t%16x heavy (/app)\n' 4096
		echo
	done >in.txt
	exits 0 opimport -o out.opa in.txt
	equal "$(info out.opa .samples) $(samples_in out.opa heavy)" '20 19'
}

@test "real text without stacks gives each event's functions" {
	record -e cpu-clock:u -e page-faults:u -d
	for options in '' '-F +addr' '-F -time' '-F comm,event,period,ip,sym' '-F +srcline'; do
		# shellcheck disable=SC2086 # Several options.
		perf script -i in.data $options >in.txt
		exits 0 opimport -o out.opa in.txt
		equal "$(ours out.opa --event cpu-clock --weights)" "$(ours in.data --event cpu-clock --weights)"
		totals='[.events[] | [.name, .modes, .samples, .weight]] | sort'
		equal "$(info out.opa "$totals")" "$(info in.data "$totals")"
	done
}

@test "text is recognised beside its perf.data, and beside a cut copy of itself" {
	needs_perf_call_graphs
	record -e cpu-clock:u -g
	perf script -i in.data >whole.txt
	head -n 40 whole.txt >start.txt
	exits 1 opmerge -o out.opa in.data whole.txt
	exits 1 opmerge -o out.opa start.txt whole.txt
	sample_text >other.txt
	exits 0 opmerge -o out.opa other.txt whole.txt
}

@test "joined texts with headers are separate runs" {
	for host in 1 2; do
		printf '%s\n' '# ========' '# captured on: today' "# hostname : web$host" \
			"a     1 $host.000001: $host cycles:     1040 f (/app)"
	done >in
	equal "$(folded in --weights --by=host)" $'web1;f 1\nweb2;f 2'
}

@test "headings of old and new versions, and of simpleperf, give the thread and the weight" {
	while IFS='|' read -r heading name id event weight; do
		printf '%b\n\t            1040 f (/app)\n\n' "$heading" >in
		opimport -o out.opa in 2>/dev/null
		equal "$(info out.opa '.events[] | "\(.name) \(.weight // 0)"')" "$event $weight"
		equal "$(folded out.opa "tid:$id")" "f 1"
		opconvert -o out.pb.gz out.opa 2>/dev/null
		zcat out.pb.gz | grep -qaF -- "$name"
	done <<-'END'
		java 19983 cycles:|java|19983|cycles|0
		swapper     0 [001]  1333.768770: raw 0x1a8: |swapper|0|raw 0x1a8|0
		V8 Worker 2  7/9 [000] 94564.109216:   5 cpu-clock:u: |V8 Worker 2|9|cpu-clock|5
		[pool] 1: x    12    2000000 task-clock: |[pool] 1: x|12|task-clock|2000000
		kworker/u16:    88 [001] K  1.000000001:   7 cpu_core/cycles/P: |kworker/u16:|88|cycles|7
		sleep  2587 [001] 2305.3712: sched:sched_switch: prev_pid=1 at 1.5: x|sleep|2587|sched:sched_switch|0
		Jit thread pool of an app\t31/32 [004] 7.000001: 9 cpu-cycles:u:|Jit thread pool of an app|32|cycles|9
	END
}

@test "both types of core give one event" {
	printf 'a 1 1.00000%d: %d cpu_%s/cycles/:     1040 f (/app)\n' 1 7 atom 2 500 core >in
	equal "$(folded in --weights)" "f 507"
}

@test "names keep their spaces and brackets, and inlined frames their lines" {
	sample_text >in
	equal "$(folded in --weights)" "$STACKS"
	equal "$(info in '.images[].path' | sort)" $'/opt/My App (x86)/app\n[kernel.kallsyms]'
	printf '%s\n' 'a 1 1.0: 1 cycles: ' $'\t  11f4 churn+0x24' '  t.c:14 (inlined)' \
		$'\t  11f4 heavy+0x24 (/app (deleted))' '  t.c:24' $'\t  20 read@@GLIBC_2.2.5 (/libc.so+0x20)' \
		$'\t  30 RegExp:(a|b) ?[(] (/tmp/perf-1.map)' $'\t  40 libx.so[+40] (/libx.so)' \
		$'\t  50 [unknown] ([unknown])' $'\tffffffffffffffff [unknown] ([unknown])' >in
	equal "$(folded in)" "/libx.so;RegExp:(a|b) ?[(];read;heavy;churn 1"
	opconvert -o out.pb.gz in 2>/dev/null
	contains "$(pprof -raw -symbolize=none out.pb.gz 2>/dev/null)" "churn t.c:14"
}

@test "a file as people save it gives the very archive that a clean one does" {
	sample_text >clean
	opimport -o clean.opa clean 2>/dev/null
	sed 's/$/\r/' clean >saved.crlf
	tr '\n' '\r' <clean >saved.cr
	printf '\xef\xbb\xbf' | cat - clean >saved.mark
	expand clean >saved.spaces
	sed -E 's/^\s+//; s/\s+/ /g; s/ $//' clean >saved.squeezed
	printf %s "$(<clean)" >saved.unended
	grep . clean >saved.dense
	sed 's/$/\r\r/' clean >saved.crcrlf
	{ echo '$ perf script' && echo 'Failed to open /x, continuing without symbols' && cat clean; } >saved.title
	for file in saved.*; do
		exits 0 opimport -o out.opa "$file"
		cmp clean.opa out.opa || fail "$file"
	done
	opimport -o - - <clean 2>/dev/null | cmp - clean.opa
}

@test "passing over the callers that were seen before changes nothing" {
	for seed in 1 2; do
		python3 "$SOURCE_DIR/tests/tools/random_script.py" $seed 3000 >text
		# Only an empty line ends a paragraph, so every line of this copy is read.
		sed 's/^$/ /' text >spaced
		sed 's/$/\r/' text >windows
		for copy in spaced text windows; do
			exits 3 opimport -o $copy.opa - <$copy
			contains "$stderr" "line $(wc -l <text): this is no part"
			cmp $copy.opa spaced.opa
		done
	done
	# Some stacks are whole, and some are cut for their depth or at junk.
	equal "$("$BUILD_DIR/tests/tools/list_samples" text.opa | cut -f 10 | sort -u | xargs)" '0 1 2'
}

@test "a text of many blocks gives the same archive when no thread can be had" {
	[[ -z ${SANITIZED:-} ]] || skip 'the sanitizers need more address space'
	python3 "$SOURCE_DIR/tests/tools/random_script.py" 1 6000 | sed '$d' >text
	(($(stat -c %s text) > 10 << 20))
	opimport -o threads.opa text 2>/dev/null
	# Each thread's stack would be larger than the address space.
	(ulimit -s 4000000 -v 2000000 && opimport -o alone.opa text 2>/dev/null)
	cmp threads.opa alone.opa
}

@test "headings that differ in one character are each read for themselves" {
	headings=('app 17/17 1.000001: 100 cycles:' 'app 17/17 1.000002: 200 cycles:'
		'app 17/18 1.000003: 200 cycles:' 'apq 17/18 1.000004: 200 cycles:'
		'apq 17/18 1.000005:  20 cycles:' 'apq 17/18 1.000006:  20 cyclez:')
	printf '%s\n\t10 f (/app)\n\n' "${headings[@]}" >text
	equal "$(opconvert -f perf-script -o - text 2>/dev/null | grep ^ap | xargs)" \
		"$(xargs <<<"${headings[*]}")"
}

@test "what is said of missing names, lines and code is what can be done for a text" {
	printf '%s\n' 'app 7 1.000001: 1 cpu-clock:' $'\t10 [unknown] (/bin/sh)' '' >no-symbols
	printf '%s\n' 'app 7 1.000001: 1 cpu-clock:' $'\t10' '' >no-fields
	for text in no-symbols no-fields; do
		opimport -o $text.opa $text 2>/dev/null
		equal "$(info $text.opa '.caveats[].kind | select(. != "few-samples")')" names-not-printed
	done
	sample_text >text
	exits 1 opannotate --source text
	contains "$stderr" "perf script -F +srcline"
	exits 1 opannotate --assembly text
	contains "$stderr" "give its perf.data"
}

@test "a stack is cut at the first caller that lies in no mapping" {
	printf '%s\n' 'app 7 1.000001: 1 cpu-clock:' $'\t10 leaf (/app)' $'\t20 caller (/app)' \
		$'\t7 [unknown] ([unknown])' $'\t30 stale (/app)' '' >text
	equal "$(folded text)" 'caller;leaf 1'
}

@test "an export's placeholder is not taken for generated code" {
	printf '%s\n' 'app 7 1.000001: 1 cpu-clock:' $'\t0 [no stack]+0x0 ([no\\x20stack])' '' >text
	equal "$(reads opreport -l --json text | jq -r '.. | .image? // empty' | uniq)" '[no stack]'
}

@test "a cut inside a line, or a line of something else, is damage" {
	sample_text | head -c -12 >in
	exits 3 opconvert -f folded --weights -o - in
	equal "$output" "${STACKS#*$'\n'}"
	contains "$stderr" "in is cut short at line 7"
	sample_text | sed '5a Connection to host closed.' >in
	exits 3 opconvert -f folded --weights -o - in
	equal "$output" "$STACKS"
	contains "$stderr" "in, line 6: this is no part of a sample"
}

@test "what the text lacks, or perf lost, is kept in the archive" {
	printf '%s\n' '# captured on: today' '# hostname : web7' '# event : name = cycles, size = 1' \
		'# event : name = faults, size = 1' 'a     1 1.000001: PERF_RECORD_LOST lost 41' \
		'a     1 1.000002:' $'\t            1040 f (/app)' '' 'a     1 1.000003: cycles:' >in
	opimport -o out.opa in 2>/dev/null
	equal "$(info out.opa '"\(.runs[0].host) \(.losses.lost_records)"')" "web7 41"
	contains "$(zstd -dc out.opa | tr -d '\0')" "perf script -F +event"
	contains "$(zstd -dc out.opa | tr -d '\0')" "perf script -F +period"
}

@test "other tools' text is not taken for it" {
	printf '# captured on: today\n# Samples: 4K of event cycles\n  50.00%%  app  app  [.] f\n' >text.report
	printf '  bash-12  [000] ....  1234.500001: sched_switch: prev_comm=bash\n' >text.ftrace
	printf '@[\n\tffffffff81000010 do_fault+16 ([kernel.kallsyms])\n]: 5\n' >text.bpftrace
	printf 'ffffffff81000000 T _text\nffffffff81000010 t start\n' >text.kallsyms
	printf 'version 1.5: released\nbuild 7 2.0: fine\n' >text.notes
	for file in text.*; do
		exits 1 opreport "./$file"
		contains "$stderr" "$file is not a profile"
	done
}

@test "the limits of a line, a stack and the events" {
	{ sample_text && head -c 5M /dev/zero | tr '\0' x; } >line
	{ echo 'a 1 1.0: 1 cycles:' && yes $'\t 10 f (/app)' | head -n 16385; } >stack
	seq -f 'a 1 1.0: 1 e%g:' 65537 >events
	for case in 'line:more than 4194304 bytes' 'stack:limit of 16384 frames' 'events:limit of 65536'; do
		exits 1 opimport -o out.opa "${case%%:*}"
		contains "$stderr" "${case#*:}"
	done
}

@test "every public text gives all its samples, and their weights" {
	needs_shared corpus/public/perf-script
	while read -r name samples weight; do
		exits 0 opimport -o out.opa "$SHARED_DIR/corpus/public/perf-script/perf-$name.txt"
		equal "$(info out.opa '.events[0] | "\(.samples) \(.weight // 0)"')" "$samples $weight"
	done <<-END
		cycles-instructions-01 333 33300000000
		dd-stacks-01 11 111111110
		funcab-pid-01 228 0
		java-stacks-02 2 0
		mirageos-stacks-01 53 0
		rust-Yamakaky-dcpu 58 6850637
	END
}
