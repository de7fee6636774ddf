#!/usr/bin/env bats
# opmerge on other tools' profiles, and on those of other ABIs.
# shellcheck disable=SC2154 # bats' run sets stderr; unpack sets session.

load helpers
load oprofile

GMON=$SOURCE_DIR/tests/data/gmon

# functions_in OPERAND...: each function's name and samples, over all images and events.
functions_in() {
	opreport -l -n -D none --merge=all "$@" 2>/dev/null |
		awk '{ for (i = 1; $i ~ /^[0-9]+$/; i += 2) n[$NF] += $i } END { for (f in n) print f, n[f] }' |
		sort
}

@test "sessions of three ABIs keep their names, counts and arcs, in any grouping" {
	for case in ppc32-v13 armv7-v11 jit; do
		unpack "$DATA/$case"
		opimport -o $case.opa --root root -p root/srv/demo "$session"
		opmerge -o $case-direct.opa --root root -p root/srv/demo "$session"
		exits 1 opmerge -o twice.opa $case.opa "$session"
	done
	opmerge -o all.opa ppc32-v13.opa armv7-v11.opa jit.opa
	opmerge -o - ./*-direct.opa | cmp - all.opa
	contains "$(functions_in all.opa)" 'fib '
	equal "$(functions_in all.opa | grep '^[a-z_]* ')" \
		"$(functions_in ppc32-v13.opa armv7-v11.opa jit.opa | grep '^[a-z_]* ')"
	equal "$(opreport -c -n ppc32-v13-direct.opa | grep fib)" "$(opreport -c -n ppc32-v13.opa | grep fib)"
}

@test "directories of sessions are searched, and a session is one input" {
	unpack "$DATA/ppc32-v13"
	mkdir boards && mv "$session" boards/ppc
	unpack "$DATA/armv7-v11"
	mv "$session" boards/arm
	equal "$(opmerge --list boards | tr '\0' ,)" boards/arm,boards/ppc,
}

@test "regions of a session's processes are summed across processes" {
	sample '{anon:anon}/77.0x5000.0x5fff' CYCLES.1000.0.77.all.all 16:1
	sample '{anon:anon}/78.0x9000.0x9fff' CYCLES.1000.0.78.all.all 32:2
	sample '{anon:[vdso]}/77.0x7000.0x7fff' CYCLES.1000.0.77.all.all 16:4
	sample '{anon:[vdso]}/78.0x8000.0x8fff' CYCLES.1000.0.78.all.all 16:8
	opmerge -o all.opa s
	equal "$(folded all.opa | sort)" $'[anon] 3\n[vdso] 12'
}

@test "gmon.out files add up their bins and call counts, as gprof does" {
	gcc -pg -O0 -o calls "$GMON/calls.c"
	for run in 1 2; do
		./calls >/dev/null
		# Two runs can give the very same file, which would count as the same data.
		mv gmon.out $run.out
	done
	tail -c +21 1.out >>2.out
	opmerge -o all.opa --executable calls 1.out 2.out
	calls_in() { awk 'NF == 7 && $4 ~ /^[0-9]+$/ { print $7, $4, $3 }' | sort; }
	expected=$(gprof -b -p calls 1.out 2.out | calls_in)
	[[ -n $expected ]]
	equal "$(opconvert -f gprof -o - all.opa | sed '/Call graph/,$d' | calls_in)" "$expected"
}

@test "perf.data, pprof and operf's own recordings of one build share its image" {
	needs_perf_call_graphs
	compile thirds thirds.c
	operf -g -e cpu-clock:250000 -o first.opa ./thirds 0.05
	operf -g -e cpu-clock:250000 -o second.opa ./thirds 0.05
	opconvert -o second.pb.gz second.opa
	HOME=$PWD perf record -q -g -e cpu-clock -c 500000 -o perf.data ./thirds 0.05
	opmerge -o all.opa first.opa second.pb.gz perf.data
	equal "$(info all.opa '[.images[] | select(.path | endswith("/thirds"))] | length')" 1
	opmerge -o - perf.data first.opa | opmerge -o - second.pb.gz - | cmp - all.opa

	opmerge -o both.opa first.opa perf.data
	equal "$(opreport -l -n both.opa | awk '$NF == "heavy" { print $1 }')" \
		$(($(samples_in first.opa heavy) + $(samples_in perf.data heavy)))
}

@test "perf's directory form is one input" {
	needs_perf_events
	compile thirds thirds.c
	mkdir runs
	HOME=$PWD perf record -q --threads -e cpu-clock -o runs/threaded ./thirds 0.05
	HOME=$PWD perf record -q -e cpu-clock -o runs/plain ./thirds 0.05
	equal "$(opmerge --list runs | tr '\0' ,)" runs/plain,runs/threaded,
	opmerge -o all.opa runs
	equal "$(info all.opa .samples)" $(($(info runs/plain .samples) + $(info runs/threaded .samples)))
}

@test "the corpus, of every format and ABI, keeps each event's total" {
	needs_shared corpus/foreign
	corpus=$SHARED_DIR/corpus
	files=("$corpus"/public/pprof/*.{gz,cpu,pprof} "$corpus"/public/folded/*.txt
		"$corpus"/foreign/perf/*/{fp,pipe,zstd}.perf.data)
	totals() { jq -sS '[.[].events[]] | group_by(.name)[] | [.[0].name, (map(.samples // 0), map(.weight // 0) | add)]'; }
	opmerge -o all.opa "${files[@]}"
	equal "$(opinfo --json all.opa | totals)" \
		"$(for file in "${files[@]}"; do opinfo --json "$file"; done | totals)"
	opmerge -o - "${files[@]:4}" | opmerge -o - - "${files[@]:0:4}" | cmp - all.opa
}
