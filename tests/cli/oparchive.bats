#!/usr/bin/env bats
# Making a recording complete, and reading it where none of its files are.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load addresses

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	mkdir files
	cp "$SOURCE_DIR"/tests/programs/inlined.[ch] files
	gcc -O2 -g -fno-omit-frame-pointer -o files/program "$PWD/files/inlined.c"
	gcc -O1 -g -fno-omit-frame-pointer -o files/secret "$PWD/files/inlined.c"
	split_debug files/program files/.debug/program.dbg
	objcopy --add-gnu-debuglink=files/.debug/program.dbg files/program
	operf -g -e cpu-clock -o run.opa --label team=storage sh -c 'files/program; files/secret'
}

setup() {
	FILES=$BATS_FILE_TMPDIR/files
	cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR/run.opa" .
}

teardown() {
	[[ ! -e $FILES.away ]] || mv "$FILES.away" "$FILES"
}

remove_files() {
	mv "$FILES" "$FILES.away"
}

# every_output FILE FOLDER: the input is always called in.opa, since some outputs name it.
every_output() {
	cp "$1" in.opa
	mkdir "$2"
	for options in '' -l '-l -g -f' '-d -g' -c --inclusive '-X -d -g' '-X -c'; do
		# shellcheck disable=SC2086 # They are several words.
		opreport $options in.opa >"$2/opreport$options"
	done
	for format in pprof callgrind folded flamegraph dot gprof; do
		opconvert -f $format -o - in.opa >"$2/$format"
	done
	mv "$2/pprof" out.pb.gz
	pprof -traces -addresses -symbolize=none out.pb.gz | sort >"$2/pprof"
	for options in -s -a '-s -a'; do
		# shellcheck disable=SC2086
		opannotate $options in.opa >"$2/opannotate$options"
	done
}

@test "afterwards every report and export is the same with none of the files" {
	every_output run.opa before 2>/dev/null
	grep -q 'outer.*;middle' before/folded
	grep -q 'imul' before/opannotate-a
	grep -q 'sum += innermost' before/opannotate-s
	grep -q '<bytes ' 'before/opreport-X -d -g'
	oparchive -o complete.opa --sources run.opa
	oparchive -o lines.opa run.opa
	every_output complete.opa beside 2>/dev/null
	remove_files
	mv lines.opa in.opa
	reads opconvert -f flamegraph -o - in.opa | cmp - before/flamegraph
	every_output complete.opa after 2>/dev/null
	diff -r beside after
	# Only sources that are in an archive go into its page.
	diff -r --exclude=flamegraph before after
}

@test "times, threads, labels and all else are kept" {
	oparchive -o complete.opa run.opa
	filter='{samples, runs, events, tables: (.tables | {labels, processes, threads, exits, mappings, stacks, samples} | map_values(.rows))}'
	equal "$(info complete.opa "$filter")" "$(info run.opa "$filter")"
	for chosen in time:0-0.1 time:0.1-0.2 label:team=storage image:secret; do
		equal "$(opreport -n complete.opa $chosen)" "$(opreport -n run.opa $chosen)"
	done
}

@test "by default there is code, but no source and no binary" {
	oparchive -o complete.opa run.opa
	zstd -dc complete.opa >inflated
	run -1 grep -c 'sum += innermost' inflated
	run -1 grep -c 'GNU C' inflated
	remove_files
	contains "$(opannotate -a complete.opa)" imul
}

@test "past the limit on code, the functions with the fewest samples for their size go" {
	printf '%s\n' '.globl main' 'main: .fill 900, 1, 0x90' 'cold: .fill 900, 1, 0xf8' >two.s
	cross_compile x86_64 two two.s -g0
	printf '%s\n' "$(address_of two cold)" "$(address_of two main)"{,,} | sample_at file two >two.opa
	exits 0 oparchive -o small.opa --code=1 two.opa
	contains "$stderr" 'with 25% of samples, cannot be disassembled from the archive'
	exits 0 oparchive -o large.opa --code=all two.opa
	lacks "$stderr" disassembled
	rm two
	equal "$(opreport -X -d small.opa | grep -c '<bytes ')" 1
	contains "$(opreport -X -d small.opa)" 90909090
	contains "$(opreport -X -d large.opa)" F8F8F8F8
}

@test "by default there is no limit on code" {
	printf '%s\n' '.globl main' 'main: .fill 2200000, 1, 0x90' 'cold: .fill 900, 1, 0xf8' >two.s
	cross_compile x86_64 two two.s -g0
	printf '%s\n' "$(address_of two cold)" "$(address_of two main)" | sample_at file two >two.opa
	exits 0 oparchive -o all.opa two.opa
	lacks "$stderr" disassembled
	between "$(zstd -dc all.opa | wc -c)" 2200900 2300000
}

@test "the result does not change when it is archived again, with or without the files" {
	oparchive -o once.opa --sources --binaries run.opa
	oparchive -o twice.opa --sources --binaries once.opa
	cmp once.opa twice.opa
	remove_files
	oparchive -o - --sources --binaries - <twice.opa | cmp - once.opa
}

@test "a specification leaves the other programs out altogether" {
	oparchive -o all.opa --sources --binaries run.opa
	oparchive -o part.opa all.opa image:program
	expected=$(opreport -d -g run.opa image:program)
	remove_files
	equal "$(opreport -d -g part.opa)" "$expected"
	contains "$(opannotate -s part.opa)" 'sum += innermost'
	contains "$(info all.opa '.images[].path')" secret
	lacks "$(info part.opa '.images[].path')" secret
	(($(stat -c %s part.opa) < $(stat -c %s all.opa)))
}

@test "--list-files names the files and writes nothing" {
	exits 0 oparchive --list-files -x -o out.opa run.opa image:program
	equal "$(grep -v '^/usr/\|^/lib' <<<"$output")" "$FILES/program"$'\n'"$FILES/.debug/program.dbg"$'\nrun.opa'
	[[ ! -e out.opa ]]
	exits 0 oparchive -l --sources run.opa
	contains "$output" "$FILES/inlined.h"
}

@test "missing files give a line for names and one for lines, and the archive is still written" {
	remove_files
	exits 0 oparchive -o out.opa run.opa
	equal "$(grep -c '% of samples have no function name' <<<"$stderr")" 1
	equal "$(grep -c '% of samples have no source line' <<<"$stderr")" 1
	equal "$(info out.opa .samples)" "$(info run.opa .samples)"
}

@test "missing sources are given with their share" {
	oparchive -o complete.opa run.opa
	remove_files
	exits 0 oparchive -o out.opa --sources complete.opa
	contains "$stderr" "% of samples are in source files that could not be found"
	contains "$stderr" "$FILES/inlined.h"
}

@test "a damaged input gives what it has, and status 3" {
	head -c -10 run.opa >cut.opa
	exits 3 oparchive -o out.opa cut.opa
	equal "$(info out.opa .samples)" "$(info run.opa .samples)"
}

@test "the input is never replaced, and an output must be named" {
	cp run.opa original
	exits 1 oparchive -o run.opa run.opa
	cmp run.opa original
	exits 1 oparchive run.opa
	contains "$stderr" 'name the output with -o'
	oparchive -o tree run.opa
	exits 1 oparchive -o tree archive:tree
	exits 1 oparchive -o original run.opa
	contains "$stderr" 'original is not a folder'
}

@test "Thumb code and its data keep their markers" {
	cross_compile thumbv7 program "$FILES/inlined.c"
	sample_functions program >arm.opa
	expected=$(opannotate -a arm.opa)
	# Only Thumb has instructions at these addresses.
	grep -E '[26ae]:	(ldr|add|cmp)' <<<"$expected"
	oparchive -o complete.opa arm.opa
	rm program
	mv complete.opa arm.opa
	equal "$(opannotate -a arm.opa)" "$expected"
}

@test "a folder has the files at their own paths, with their times, and archive: reads it" {
	expected=$(opreport -l -g run.opa && opannotate -s -a run.opa | sed '1,/\*\//d')
	oparchive -o new/tree --sources run.opa
	for file in program .debug/program.dbg inlined.h; do
		cmp "$FILES/$file" "new/tree$FILES/$file"
		equal "$(stat -c %y "new/tree$FILES/$file")" "$(stat -c %y "$FILES/$file")"
	done
	oparchive -o new/tree --sources run.opa
	remove_files
	equal "$(opreport -l -g archive:new/tree && opannotate -s -a archive:new/tree | sed '1,/\*\//d')" "$expected"
}

@test "a stored path never leads out of the folder" {
	mkdir -p deep/er
	cp "$FILES/secret" escaped
	echo 0 | sample_at file escaped "/../../../..$PWD/escaped" >bad.opa
	exits 0 oparchive -o deep/er/tree bad.opa
	contains "$stderr" 'its path leads out of the archive'
	equal "$(find deep -type f)" deep/er/tree/var/lib/oprofile/current.opa

	mkdir -p outside "linked$(dirname "$FILES")"
	ln -s "$PWD/outside" "linked$FILES"
	exits 1 oparchive -o linked run.opa
	contains "$stderr" 'is in the way'
	equal "$(ls outside)" ''
}

@test "a folder that cannot be finished does not appear" {
	echo 0 | sample_at file "$FILES/secret" >small.opa
	exits 1 bash -c 'trap "" XFSZ; ulimit -f 4; oparchive -o tree small.opa'
	contains "$stderr" 'File too large'
	equal "$(find . -name 'tree*')" ''
}

unpack_case() {
	needs_shared "corpus/oprofile/$1"
	mkdir -p root
	tar --no-same-owner -xzf "$SHARED_DIR/corpus/oprofile/$1/session.tar.gz" -C root
	session=root/srv/demo/sessions/$1
}

@test "an OProfile session gets OProfile's folder and list" {
	for case in callgraph kernel-fork stripped fork-thread-cpu; do
		unpack_case $case
		expected=$SHARED_DIR/corpus/oprofile/$case/expected
		oparchive --session-dir "$session" --root root --list-files | sed 's,^.*root/srv,/srv,' |
			sort | diff - <(sort "$expected/archive-list-files.txt")
		oparchive --session-dir "$session" --root root -o tree
		(cd tree && find . -type f | sort) | diff - "$expected/archive-tree.txt"
		equal "$(opreport -l -g -m all archive:tree)" "$(opreport -l -g -m all --root root "$session")"
		rm -r root tree
	done
}

@test "the folder keeps the names of generated code" {
	unpack_case jit
	expected=$(opreport -l --root root "$session")
	contains "$expected" 24610.jo
	oparchive --root root -o tree "$session"
	rm -r root
	equal "$(opreport -l archive:tree)" "$expected"
}

@test "the folder keeps a foreign kernel and its module" {
	unpack_case armv7-v11
	found=(--root root --image-path root "$(dirname "$(find root -name abi)")")
	# With --image-path, a module is called after the file that was found.
	expected=$(opreport -l -g "${found[@]}" | sed 's/demonet.ko/demonet   /')
	contains "$expected" demonet.c:5
	contains "$expected" kernel.c:5
	oparchive -o tree "${found[@]}"
	oparchive -o complete.opa "${found[@]}"
	rm -r root
	equal "$(opreport -l -g archive:tree)" "$expected"
	equal "$(opreport -l -g complete.opa)" "$expected"
}

@test "a specification chooses sample files, and another profile's are never mixed in" {
	unpack_case two-events
	oparchive --root root -o tree "$session" event:RETIRED_INSTRUCTIONS
	equal "$(find tree -name 'CPU_CLK*')" ''
	equal "$(opreport -l archive:tree)" "$(opreport -l --root root "$session" event:RETIRED_INSTRUCTIONS)"
	exits 1 oparchive --root root -o tree "$session" event:CPU_CLK_UNHALTED
	contains "$stderr" 'is left from another profile'
}
