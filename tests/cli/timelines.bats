#!/usr/bin/env bats
# The exports firefox and perf-script, checked with their real readers and by importing the text.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load perf
load viewers

# Two threads of one process, out of order, in user code, the kernel and generated code.
text() {
	printf '%s\n' '# captured on: today' '# hostname : web1' \
		'worker 7/8 [001] 10.003000: 3000000 cpu-clock:' $'\t 30 compiled (/tmp/perf-7.map)' \
		$'\t 20 work (/app)' '' \
		'app 7/7 [000] 10.000000: 1000000 cpu-clock:' $'\t 14 inner' '  a.h:4 (inlined)' \
		$'\t 14 main (/app)' '  a.c:9' '' \
		'app 7/7 [000] 10.250001: 2500000 cpu-clock:' $'\t ffffffff81000010 fault ([kernel.kallsyms])' \
		$'\t 18 main (/app)' '  a.c:10' ''
}

# A thread runs for 1 ms, is blocked for 900, runs for 1 more and is then preempted for 98.
waiting() {
	craft waits.data '
	r.event(USUAL | CHAIN | IDENTIFIER, flags=[SWITCHES])
	ms = 1000000
	r.file(r.mmap("/app", time=ms), r.switch(time=ms), r.sample(time=ms + 1, period=ms),
	       r.switch(True, time=2 * ms), r.switch(time=902 * ms), r.switch(True, True, time=903 * ms),
	       r.switch(time=1001 * ms), r.exit(time=1001 * ms))'
}

# tracks FILE: a line for each sample, with its stack as FUNCTION:LINE, and its category.
tracks() {
	jq -r '.meta.categories as $categories | .threads[] | . as $t |
		def frames: if . == null then empty else ($t.stackTable.prefix[.] | frames), $t.stackTable.frame[.] end;
		range(.samples.length) as $i | [$t.samples.stack[$i] | frames] as $stack | [
			.pid, .tid, .name, .samples.time[$i], .samples.weight[$i],
			($stack | map($t.stringArray[$t.funcTable.name[$t.frameTable.func[.]]] +
				":\($t.frameTable.line[.] // "")") | join(";")),
			$categories[.frameTable.category[$stack[-1]]].name] | join(" ")' "$1"
}

# own_costs: by function, over every thread of the file that was loaded.
own_costs() {
	local thread
	for thread in $(firefox thread list | jq -r '.threads[].threadHandle'); do
		firefox thread functions --thread "$thread" --limit 100000
	done | jq -rs '[.[].functions[] | select(.selfSamples > 0)] | group_by(.name)[] |
		"\(.[0].name) \(map(.selfSamples) | add)"'
}

@test "firefox has each thread's times, weights, lines and categories" {
	text >in
	opconvert -o out.json in 2>/dev/null
	equal "$(tracks out.json)" "7 7 app 0 1 main:9;inner:4 User
7 7 app 250.001 2.5 main:10;fault: Kernel
7 8 worker 3 3 work:;compiled: JIT"
	equal "$(jq -c '[.threads[] | [.isMainThread, .samples.weightType]]' out.json)" \
		'[[true,"tracing-ms"],[false,"tracing-ms"]]'
	opconvert -o out.json --event samples --by=thread in time:0.1-1 2>/dev/null
	equal "$(tracks out.json | cut -d ' ' -f 4-)" '247.001 1 app:;main:10;fault: Kernel'
}

@test "the Firefox Profiler finds opreport's totals in a real recording" {
	needs_perf_events
	needs_viewers
	compile thirds thirds.c -g0
	operf -g -o run.opa sh -c './thirds 0.2 & ./thirds 0.1; wait' >/dev/null
	opconvert -o out.json run.opa 2>/dev/null
	firefox_load out.json
	costs=$(own_costs)
	equal "$(awk '{ n += $NF } END { print n }' <<<"$costs")" "$(info run.opa .samples)"
	for function in heavy medium light; do
		contains "$costs"$'\n' "$function $(samples_in run.opa $function)"$'\n'
	done
	equal "$(firefox thread list | jq '[.threads[] | select(.name == "thirds") | .pid] | unique | length')" 2
}

@test "it shows weights as time, with the caveats; and a range within a wait holds its share" {
	needs_viewers
	text >in
	opconvert -o out.json in 2>/dev/null
	firefox_load out.json
	equal "$(own_costs)" $'compiled 3\nfault 2.5\ninner 1'
	contains "$(firefox profile meta | jq -r '.extra[].entries[].value')" "$(info in '.caveats[-1].text')"

	waiting
	opconvert -o out.json --event wall-clock waits.data 2>/dev/null
	firefox_load out.json
	categories() {
		firefox thread samples --thread t-0 | jq -r "$1"
	}
	equal "$(categories '.categoryBreakdown.categories[] | select(.name == "Waiting") | .subcategories[] | "\(.name) \(.samples | round)"')" \
		$'blocked 900\npreempted 98'
	firefox zoom push 0.3,0.5 >/dev/null
	between "$(categories .categoryBreakdown.totalSamples)" 196 204
}

@test "recordings line up by the calendar, and equal ids stay apart" {
	needs_perf_events
	compile thirds thirds.c -g0
	for name in first second; do
		operf -o $name.opa ./thirds 0.05 >/dev/null
	done
	opconvert -o out.json second.opa first.opa 2>/dev/null
	opconvert -o first.json first.opa 2>/dev/null
	opconvert -o second.json second.opa 2>/dev/null
	starts() { jq -s '[.[] | .meta.startTime + (.threads[] | select(.name == "thirds") | .samples.time[0])] | sort' "$@"; }
	between "$(jq -n "[$(starts out.json), $(starts first.json second.json)] | transpose | map(.[0] - .[1] | fabs) | max")" 0 0.01

	text >web1
	text | sed 's/web1/web2/; s/ 10\./ 11./' >web2
	opconvert -o out.json web1 web2 2>/dev/null
	equal "$(jq -r '.threads[] | "\(.pid) \(.tid) \(.processName)"' out.json)" \
		$'7 7 app on web1\n7 8 app on web1\n7.1 7.1 app on web2\n7.1 8.1 app on web2'
}

@test "samples without times are laid end to end, with a caveat" {
	printf 'a;b 2\na;c 1\n' >in
	exits 0 opconvert -f perf-script -o out in
	contains "$stderr" "laid end to end"
	equal "$(grep -o '[0-9.]*: ' out | grep '\.' | xargs)" "0.000000: 0.001000: 0.002000:"
	equal "$(folded out)" "$(<in)"
	exits 1 opreport out time:0-1
	exits 0 opconvert -o out.json in
	contains "$stderr" "laid end to end"
	equal "$(tracks out.json | cut -d ' ' -f 4-6)" $'0 1 a:;b:\n1 1 a:;b:\n2 1 a:;c:'

	echo 'a 16777218' >many
	exits 1 opconvert -o out.perf-script many
	contains "$stderr" "limit of 16777216"
	opconvert -o out.json many 2>/dev/null
	equal "$(jq '.threads[0].samples.weight | add' out.json)" 16777218
}

@test "speedscope finds each thread's stacks at their times" {
	needs_viewers
	text >in
	opconvert -o out.perf-script in 2>/dev/null
	# It starts each thread at 0, changes halfway between two samples, and gives a lone one a second.
	equal "$(speedscope_stretches out.perf-script)" "app pid: 7 tid: 7|main;inner|0.0000|0.1250
app pid: 7 tid: 7|main;fault|0.1250|0.2500
worker pid: 7 tid: 8|work;compiled|0.0000|1.0000"
}

@test "the text of a real recording is imported as it was, and is not counted twice" {
	needs_perf_events
	compile 'my (prog)' thirds.c
	operf -g -e cpu-clock -e page-faults -o run.opa './my (prog)' 0.2 >/dev/null
	opconvert -o out.perf-script run.opa 2>/dev/null
	exits 0 opimport -o again.opa out.perf-script
	for choice in '--event cpu-clock --by=thread' '--event page-faults --weights' 'event:cpu-clock time:0.05-0.1'; do
		# shellcheck disable=SC2086 # Several arguments.
		equal "$(folded again.opa $choice)" "$(folded run.opa $choice)"
	done
	totals='[.events[] | [.name, .modes, .samples, .weight]] | sort'
	equal "$(info again.opa "$totals")" "$(info run.opa "$totals")"
	sed -En 's/^[^#].* ([0-9]+\.[0-9]{6}): .*/\1/p' out.perf-script | sort -cn
	exits 1 opmerge -o both.opa run.opa out.perf-script
}

@test "the text keeps waiting time, and the identity of each of several runs" {
	waiting
	opconvert -o waits.perf-script --event wall-clock waits.data 2>/dev/null
	equal "$(folded waits.perf-script)" "$(folded waits.data --event wall-clock)"

	text >web1
	text | sed 's/ 10\./ 11./' >web2
	opconvert -o both.perf-script web1 web2 2>/dev/null
	equal "$(folded both.perf-script)" "$(folded web1 web2)"
	exits 1 opmerge -o out.opa both.perf-script web2
	for name in web1 web2; do opconvert -f perf-script -o - $name 2>/dev/null; done >joined
	equal "$(folded joined time:0.1-1 --weights)" "main;fault 5000000"
}

@test "names that look like other fields stay names" {
	craft in '
	r.event(USUAL | CHAIN)
	names = ["# x", "a 1.5: b", "x", "7", "a\nb", "c:"]
	r.file(*(record for pid, name in enumerate(names, 7) for record in (
		r.comm(name, pid=pid, time=1), r.mmap("/my (app", pid=pid, time=2), r.sample(pid=pid, time=1000 * pid))))'
	opconvert -o out.perf-script in 2>/dev/null
	equal "$(folded out.perf-script --by=thread | cut -d ';' -f 1)" \
		"$(printf '%s\n' 7 '\x23 x' 'a 1.5\x3a b' 'a\x0ab' 'c\x3a' x)"
	opconvert -o out.json in 2>/dev/null
	equal "$(jq -r '.threads[].name' out.json)" "$(printf '%s\n' '# x' 'a 1.5: b' x 7 'a\x0ab' c:)"
}
