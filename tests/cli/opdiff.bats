#!/usr/bin/env bats
# opdiff: costs, intervals, matching and the gate.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

# runs FOLDER LINE...: five folded files. The counts of each differ from these by up to 2%.
runs() {
	local percent
	mkdir "$1"
	for percent in 98 99 100 101 102; do
		printf '%s\n' "${@:2}" | awk -v p=$percent '{ $NF = int($NF * p / 100) } 1' >"$1/$percent.folded"
	done
}

# compared JQ-FILTER OPERAND...
compared() {
	reads opdiff --json "${@:2}" | jq -r "$1"
}

changes() {
	compared '[.functions[] | "\(.name) \(.change | round)"] | join(", ")' "$@"
}

# build OUTPUT MILLISECONDS [FLAG...]: a program whose step() takes so long, and whose main() 100.
build() {
	cat >steps.c <<-END
		#include "tests/programs/burn.h"
		static INLINING void step(void) { burn($2); }
		int main(void) { step(); burn(100); return 0; }
	END
	gcc -O1 -fno-omit-frame-pointer -I"$SOURCE_DIR" -DINLINING=NOINLINE -w -o "$1" steps.c "${@:3}"
}

record() {
	operf -e cpu-clock:u -F 2000 "$@"
}

@test "costs are means for a run, with the largest change first, and noise is not listed" {
	runs old 'main;parse 1000' 'main;sort 3000' 'main;print 500' 'main;same 5000'
	runs new 'main;parse 2500' 'main;sort 1000' 'main;log 300' 'main;same 5010'
	equal "$(changes old new)" 'sort -2000, parse 1500, print -500, log 300'
	equal "$(compared '.functions[1] | [.old, .new, .low < 1500, .high > 1500] | join(" ")' old new)" \
		'1000 2500 true true'
	equal "$(compared '[.total.old, .old.runs, .per, .intervals] | join(" ")' old new)" '9500 5 run runs'
	equal "$(compared '.functions[-1] | [.name, .significant] | join(" ")' --all old new)" 'same false'
	exits 0 opdiff old new
	grep -E '^ +1000 +2500 +\+1500 +[0-9]+ +\+15.8% +parse$' <<<"$output"
	contains "$output" 'The other 1 of 5 functions did not change beyond noise.'
}

@test "the interval is Student's" {
	mkdir old new
	for i in 0 1 2 3 4; do
		echo "f $((1000000 + 100000 * i))" >old/$i.folded
		echo "f $((2000000 + 100000 * i))" >new/$i.folded
	done
	# The standard error is 100,000, and tables give 2.306 and 2.896 for 8 degrees of freedom.
	between "$(compared '.functions[0] | .high - .change' old new)" 230550 230650
	between "$(compared '.total | .high - .change' old new)" 289550 289700
}

@test "one run a side says that its intervals come from sampling alone" {
	printf 'f 658\ng 1000\n' >old
	printf 'f 1556\ng 1030\n' >new
	equal "$(changes old new)" 'f 898'
	contains "$(opdiff old new)" 'from sampling alone'
	exits 0 opreport -l '{' old '}' '{' new '}'
	contains "$stderr" 'opdiff compares cost'
	exits 0 opreport -l '{' old '}' '{' old '}'
	lacks "$stderr" opdiff
}

@test "--inclusive charges callers, and counts recursion once" {
	runs old 'main;a;a;leaf 1000' 'main;b 1000'
	runs new 'main;a;a;leaf 3000' 'main;b 1000'
	equal "$(changes --inclusive old new)" 'a 2000, leaf 2000, main 2000'
	equal "$(changes old new)" 'leaf 2000'
}

@test "the gate fails only for growth past the limit" {
	runs old 'f 10000' 'g 10000'
	runs new 'f 13000' 'g 10000'
	runs moved 'f 15000' 'g 5000'
	exits 4 opdiff --fail-above 5 old new
	contains "$output" 'Failed: the cost grew by 15.0%'
	exits 4 opdiff --fail-above 5% --json -o out.json old new
	equal "$(jq .failed out.json)" true
	exits 0 opdiff --fail-above 25 old new
	exits 0 opdiff --fail-above 5 new old
	exits 0 opdiff --fail-above 0 old moved
	exits 0 opdiff old new
	exits 1 opdiff --fail-above five old new
}

@test "a gate that passes says how much noise could hide" {
	echo 'f 100' >old
	echo 'f 115' >new
	exits 0 opdiff --fail-above 5 old new
	contains "$output" 'noise could hide growth of up to'
}

@test "in simulation, equal programs pass, and 15% more is caught and named, 19 times in 20" {
	"$SOURCE_DIR/tests/tools/simulate_regressions.py" 100 | tee results
	equal "$(awk '/^equal/ ? $2 <= 5 : $2 >= 95 && $3 >= 95' results | wc -l)" 5
}

@test "names match across a compiler's suffixes, and are short" {
	runs old 'f.isra.0 1000' 'f.cold 100' '_ZN5lexer4scanIiEEvT_ 1000' 'g.llvm.123 900'
	runs new 'f.constprop.2 1100' '_ZN5lexer4scanIiEEvT_ 2000' 'g.llvm.456 900'
	equal "$(changes old new)" 'lexer::scan 1000'
}

@test "sides may be labels in a merge, if it kept its runs" {
	needs_perf_events
	mkdir 1 2
	build 1/app 50
	build 2/app 150
	for run in a b c; do
		for release in 1 2; do record --label release=$release -o $release$run.opa $release/app; done
	done
	opmerge --keep=run -o kept.opa [12]?.opa
	sides=('{' label:release=1 '}' '{' label:release=2 '}')
	equal "$(compared '[.unit, .per, .new.runs, .functions[0].name] | join(" ")' kept.opa "${sides[@]}")" \
		'milliseconds run 3 step'
	between "$(compared '.functions[0].change' kept.opa "${sides[@]}")" 75 125
	equal "$(changes kept.opa "${sides[@]}")" "$(changes '{' 1?.opa '}' '{' 2?.opa '}')"

	opmerge -o summed.opa [12]?.opa
	exits 1 opdiff summed.opa "${sides[@]}"
	contains "$stderr" --keep=run
	opmerge -o old.opa 1?.opa
	exits 0 opdiff --json old.opa 1a.opa
	contains "$stderr" --keep=run
	between "$(jq .total.old <<<"$output")" 110 190
}

@test "inlining that changed is no change, with lines or with stacks alone" {
	needs_perf_events
	for lines in -g -g0; do
		build called 200 $lines
		build inlined 200 $lines '-DINLINING=inline __attribute__((always_inline))'
		record -g -o called.opa ./called
		record -g -o inlined.opa ./inlined
		for option in --all --inclusive; do
			between "$(compared '[.functions[].change | fabs] | max // 0' $option called.opa inlined.opa)" 0 60
			between "$(compared '[.functions[].change | fabs] | max // 0' $option inlined.opa called.opa)" 0 60
		done
	done
}

@test "recordings that ran for a set time are compared for each second" {
	needs_perf_events
	build app 60000
	./app 3>&- &
	app=$!
	record -p $app --duration 0.3 -o attached.opa
	kill $app
	record --duration 0.6 -o cut.opa ./app || true
	build brief 1
	record --duration 60 -o whole.opa ./brief
	equal "$(compared .per attached.opa attached.opa)" second
	equal "$(compared .per cut.opa cut.opa)" second
	operf --sampler=ptrace -o traced.opa ./brief
	perf record -q -N -e cpu-clock:u -o perf.data ./brief
	opmerge --keep=thread -o merged.opa whole.opa
	opconvert -o whole.pb.gz whole.opa
	for input in whole.opa traced.opa perf.data merged.opa whole.pb.gz; do
		equal "$input $(compared .per $input $input)" "$input run"
	done
	equal "$(compared .per --per run cut.opa cut.opa)" run
	between "$(compared .total.old cut.opa cut.opa)" 1 1100
}

@test "what cannot be compared is refused, with the reason" {
	needs_perf_events
	echo 'f 100' >folded
	build app 1
	record -o run.opa ./app
	exits 1 opdiff folded run.opa
	contains "$stderr" 'no event in common'
	exits 1 opdiff --per second folded folded
	contains "$stderr" 'does not say for how long'
	exits 1 opdiff run.opa missing.opa
	contains "$stderr" 'cannot open missing.opa'
	exits 1 opdiff run.opa folded folded
	contains "$stderr" 'put each side in braces'
	exits 1 opdiff -o run.opa run.opa run.opa
}

@test "names stay text" {
	printf 'a"\033[31m\377 100\n' >old
	printf 'a"\033[31m\377 900\n' >new
	equal "$(changes old new)" 'a"\x1b[31m\xff 800'
	contains "$(opdiff old new)" 'a"\x1b[31m\xff'
}
