#!/usr/bin/env bats
# Profiles for compilers, as llvm-profdata, clang and GCC read them.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

CLANG=(clang -O2 -gline-tables-only -fdebug-info-for-profiling)
SOURCE=$SOURCE_DIR/tests/programs/branches.c

record() {
	operf -e cpu-clock:u -F 10000 -o "$1.opa" "./$1"
}

# The programs are deleted, so only the complete archives know them.
setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	"${CLANG[@]}" -o clang "$SOURCE"
	gcc -O2 -g -o gcc "$SOURCE"
	for name in clang gcc; do
		record $name
		oparchive -o $name-complete.opa $name.opa
	done
	opconvert -o from-binary.sampleprof clang.opa
	opconvert -o lines-only.opa clang.opa
	rm clang gcc
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/* .
}

llvm_sample() {
	reads opconvert -f llvm-sample -o - "$@"
}

# total_of PATTERN: that of the function or inlined call on standard input.
total_of() {
	sed -nE "s/^$1:([0-9]+).*/\1/p"
}

@test "a complete archive gives the same profile as the program, and llvm-profdata keeps all of it" {
	llvm_sample clang-complete.opa >ours
	equal "$(grep -v '^#' ours)" "$(grep -v '^#' from-binary.sampleprof)"
	equal "$(llvm-profdata merge --sample --text ours | sort)" "$(grep -v '^#' ours | sort)"
	equal "$(total_of choose <ours)" "$(samples_in clang.opa choose)000"
	llvm_sample clang-complete.opa stack:choose >selected
	grep '^# it holds only a selection' selected
	llvm-profdata show --sample --all-functions selected
}

@test "discriminators tell apart the calls of one line, and a line with no sample has the least count" {
	llvm_sample clang-complete.opa >ours
	mapfile -t totals < <(total_of ' 2\.[0-9]+: churn' <ours)
	equal "${#totals[@]}" 2
	((totals[0] > 3 * totals[1]))
	sed -n '/^choose:/,/^[^ ]/p' ours | grep -x ' 4: 10'
}

@test "clang applies the profile" {
	llvm_sample clang-complete.opa >ours
	"${CLANG[@]}" -fprofile-sample-use=ours -Rpass-analysis=sample-profile -S -emit-llvm -o out.ll "$SOURCE" 2>remarks
	grep -E 'Applied [1-9][0-9]* samples from profile \(offset: [0-9]+\.[0-9]+\)' remarks
	grep -E '"function_entry_count", i64 [1-9][0-9]{3,}' out.ll
}

@test "GCC applies the profile" {
	reads opconvert -o ours.afdo gcc-complete.opa
	exits 0 gcc -O2 -fauto-profile=ours.afdo -fdump-tree-optimized-blocks-details=dump -c -o out.o "$SOURCE"
	is_empty "$stderr"
	entries=$(llvm_sample gcc-complete.opa | sed -n 's/^choose:.*://p')
	grep '^;; Function choose .*(hot)' dump
	grep "ENTRY .* count:$entries (auto FDO)" dump
}

@test "a merge of a fleet's archives adds up, whatever their rates and builds" {
	"${CLANG[@]}" -Wl,--build-id=uuid -o other "$SOURCE"
	operf -e cpu-clock:u -F 2000 -o other.opa ./other
	oparchive -o other-complete.opa other.opa
	rm other
	opmerge -o fleet.opa clang-complete.opa other-complete.opa
	exits 0 opconvert -o fleet.sampleprof fleet.opa
	lacks "$stderr" 'no discriminators'
	lacks "$stderr" 'counts are rough'
	expected=$(awk "BEGIN { print $(percent_in fleet.opa choose) * $(info fleet.opa .samples) * 10 }")
	between "$(awk "BEGIN { print $(total_of choose <fleet.sampleprof) / $expected }")" 0.999 1.001
}

@test "clones and static C++ functions have the names that the compiler knows" {
	g++ -O2 -g -x c++ -o program - < <(sed '/void choose/s/^/static /' "$SOURCE")
	objcopy --redefine-sym _ZL6choosej=_ZL6choosej.constprop.0 program
	record program
	llvm_sample program.opa | grep -E '^_ZL6choosej:[0-9]+:[1-9]'
}

@test "what makes a profile worse is said, with its cure" {
	exits 0 opconvert -o out.sampleprof lines-only.opa
	contains "$stderr" 'counts are rough'
	equal "$(total_of choose <out.sampleprof)" "$(samples_in clang.opa choose)000"
	exits 0 opconvert -o out.sampleprof gcc-complete.opa
	contains "$stderr" 'has no discriminators'
	exits 1 opconvert --by=thread -o out.afdo gcc-complete.opa
}

@test "a profile with nothing for a compiler is refused" {
	clang -O2 -gline-tables-only -o program "$SOURCE"
	operf -e cpu-clock:u -o program.opa timeout 0.3 ./program || true
	echo 'main;f 5' >names.folded
	for input in 'program.opa lib-image:program' names.folded 'clang.opa -x'; do
		# shellcheck disable=SC2086 # It may be several words.
		exits 1 opconvert -o out.afdo $input
		contains "$stderr" '-fdebug-info-for-profiling'
		[ ! -e out.afdo ]
	done
}
