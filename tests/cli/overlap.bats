#!/usr/bin/env bats
# No sum drops or doubles data: selections, exports, and cut or rewritten copies beside their source.
# tests/unit/overlap_test.c tries random selections.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

PERF=$SOURCE_DIR/tests/data/perf/s390x/pipe.perf.data
ARCHIVES=$SOURCE_DIR/spec/conformance/archives

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	# Two runs, of 1.6 and 2.0 seconds; the second has two events and several programs.
	cp "$SOURCE_DIR/tests/data/v1/x86_64.opa" whole.opa
}

select_into() {
	reads opconvert -o "$1" whole.opa "${@:2}"
}

# is_whole FILE: it has the samples and the time of whole.opa, and does not call itself a selection.
is_whole() {
	local filter='[.samples, ([.runs[].duration_ns] | add), (.caveats | map(.kind))]'
	equal "$(info "$1" "$filter")" "$(info whole.opa "$filter")"
	equal "$(folded "$1" --event cpu-clock)" "$(folded whole.opa --event cpu-clock)"
}

@test "selections that do not overlap add up to the whole, with or without --skip-duplicates" {
	for pair in 'time:0-1 time:1-' 'image:thirds image-exclude:thirds' 'event:cpu-clock event:page-faults'; do
		select_into a.opa "${pair% *}"
		select_into b.opa "${pair#* }"
		between "$(info a.opa .samples)" 1 379
		for option in --keep=run --skip-duplicates; do
			exits 0 opmerge -o sum.opa $option a.opa b.opa
			is_whole sum.opa
		done
	done
}

@test "a selection gives way to the whole, wherever it comes" {
	select_into part.opa time:0-1
	exits 1 opmerge -o sum.opa part.opa whole.opa
	contains "$stderr" --skip-duplicates
	for inputs in 'part.opa whole.opa' 'whole.opa part.opa'; do
		# shellcheck disable=SC2086 # Two names.
		exits 0 opmerge -o sum.opa --skip-duplicates $inputs
		contains "$stderr" 'left out part.opa'
		is_whole sum.opa
	done
}

@test "selections that may overlap are refused, and no option is advised that would lose data" {
	select_into early.opa time:0-1
	for other in time:0.5- image:thirds; do
		select_into other.opa $other
		for option in --keep=run --skip-duplicates; do
			exits 1 opmerge -o sum.opa $option early.opa other.opa
			contains "$stderr" 'use the original recording'
			lacks "$stderr" --skip-duplicates
		done
		exits 1 opreport early.opa other.opa
	done
	[[ ! -e sum.opa ]]
}

@test "a range of time has its own duration" {
	select_into part.opa time:0.25-0.75
	equal "$(info part.opa '.runs[0].duration_ns')" 500000000
	select_into part.opa time:1-
	equal "$(info part.opa '[.runs[].duration_ns] | sort | join(" ")')" '637553536 1023909920'
}

@test "a rewritten copy of a cut archive stays damaged, and gives way to the whole" {
	head -c -300 whole.opa >cut.opa
	for program in opimport opconvert opmerge; do
		exits 3 $program -o copy.opa cut.opa
		contains "$(info copy.opa '.caveats[].kind')" damage
		exits 0 opmerge -o sum.opa --skip-duplicates copy.opa whole.opa
		contains "$stderr" 'left out copy.opa'
		is_whole sum.opa
	done
}

@test "a pprof export is known beside its source" {
	mkdir folder && cp whole.opa folder
	select_into folder/export.pb.gz
	exits 1 opmerge -o sum.opa folder
	contains "$stderr" 'folder/export.pb.gz and folder/whole.opa'
	exits 1 opreport folder
	exits 0 opmerge -o sum.opa --skip-duplicates folder
	is_whole sum.opa
}

@test "a cut perf.data is known beside the whole" {
	head -c $(($(stat -c %s "$PERF") * 3 / 4)) "$PERF" >cut.data
	exits 1 opmerge -o sum.opa cut.data "$PERF"
	run opmerge -o sum.opa --skip-duplicates cut.data "$PERF"
	contains "$output" 'left out cut.data'
	equal "$(info sum.opa .samples)" "$(info "$PERF" .samples)"
}

@test "a copy by perf inject is known beside its source" {
	needs_perf_events
	export PERF_BUILDID_DIR=$PWD/cache
	compile thirds thirds.c
	perf record -q -e cpu-clock:u -o perf.data ./thirds 0.1
	perf inject -b -i perf.data -o injected.data
	run ! cmp -s perf.data injected.data
	exits 1 opmerge -o sum.opa perf.data injected.data
	exits 0 opmerge -o sum.opa --skip-duplicates perf.data injected.data
	equal "$(info sum.opa .samples)" "$(info perf.data .samples)"
}

@test "runs that left equal gmon.out or folded files add up" {
	gmon=$SOURCE_DIR/tests/data/gmon/x86_64-nopie
	for run in 1 2 3; do
		cp "$gmon/gmon.out" gmon.$run
		echo 'main;work 5' >folded.$run
	done
	reads opimport -o one.opa --executable "$gmon/calls" gmon.1
	reads opmerge -o sum.opa --executable "$gmon/calls" gmon.?
	between "$(info one.opa .samples)" 1 1000000
	equal "$(info sum.opa .samples)" $((3 * $(info one.opa .samples)))
	equal "$(folded folded.?)" 'main;work 15'
	exits 1 opmerge -o sum.opa folded.1 ./folded.1
}

@test "--event chooses an event for an archive, as for any other output" {
	select_into faults.opa --event page-faults
	equal "$(info faults.opa '[.samples, .events[].name] | join(" ")')" '13 page-faults'
}

@test "what a later release wrote is kept if it is safe to copy, and otherwise missed aloud" {
	for program in opimport opconvert opmerge; do
		for input in unknown-fields unknown-blocks; do
			exits 0 $program -o out.opa "$ARCHIVES/$input.opa"
			contains "$stderr" "$input.opa: unknown blocks or fields of a later release were dropped"
			contains "$(info out.opa '.caveats[].kind')" later-release
		done
		exits 0 $program -o out.opa "$ARCHIVES/safe-to-copy.opa"
		lacks "$stderr" 'later release'
		zstd -dc out.opa | grep -q 'a signed note'
	done
}
