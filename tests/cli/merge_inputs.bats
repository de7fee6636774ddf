#!/usr/bin/env bats
# How opmerge finds its inputs, and what it does when something is wrong with them.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	echo 'main;a 1' >a
	echo 'main;b 2' >'b b'
	printf 'main;a 4\nmain;c 8\n' >c
	opmerge -o abc.opa a 'b b' c
}

@test "directories are searched, but for hidden files, pipes and loops" {
	mkdir -p tree/deep/er tree/.cache tree/empty
	ln a tree && ln 'b b' tree/deep/er && ln -s ../../c tree/deep/link
	echo junk | tee tree/.partial tree/.cache/file
	mkfifo tree/pipe
	ln -s .. tree/deep/loop
	exits 0 opmerge -o out.opa tree/
	cmp out.opa abc.opa
	equal "$(folded out.opa | sort)" $'main;a 5\nmain;b 2\nmain;c 8'
	equal "$(opmerge --list tree | tr '\0' ,)" 'tree/a,tree/deep/er/b b,tree/deep/link,'
}

@test "a session is one input: its current recording" {
	mkdir -p hosts/{x,y}/oprofile_data
	opimport -o hosts/x/oprofile_data/current.opa a
	opimport -o hosts/x/oprofile_data/previous.opa c
	opimport -o hosts/y/oprofile_data/current.opa 'b b'
	exits 0 opmerge -o out.opa hosts
	equal "$stderr" ''
	equal "$(info out.opa .samples)" 3
	cp abc.opa hosts/y/oprofile_data
	exits 0 opmerge -o out.opa hosts
	contains "$stderr" 'abc.opa in it is left out'
	rm hosts/x/oprofile_data/current.opa
	exits 1 opmerge -o out.opa hosts
	contains "$stderr" 'hosts/x/oprofile_data is not a profile'
}

@test "a list is read as people save it" {
	for list in 'a\nb b\nc\n' 'a\nb b\nc' 'a\r\nb b\r\nc\r\n' 'a\rb b\rc\r' 'a\0b b\0c\0' \
		'\xef\xbb\xbfa\nb b\nc\n' '# hosts\n\n  a\t\n"b b"\n \nc \n\n'; do
		printf '%b' "$list" >list
		opmerge -o - --files-from list | cmp - abc.opa
	done
	mv a '# a ' && printf '# a \nc\n' >list
	echo 'b b' | opmerge -o - --files-from - --files-from list | cmp - abc.opa
}

@test "a list that is no list is refused" {
	for encoding in UTF-16 UTF-16LE UTF-16BE; do
		echo a | iconv -t $encoding >list
		exits 1 opmerge -o out.opa --files-from list
		contains "$stderr" 'list is not a list of files'
	done
	exits 1 opmerge -o out.opa --files-from abc.opa
	contains "$stderr" 'abc.opa is not a list of files'
	exits 1 opmerge -o out.opa --files-from /dev/null
	contains "$stderr" '/dev/null names no files'
	exits 1 opmerge -o out.opa --files-from missing
	contains "$stderr" 'cannot open missing'
}

@test "there can be more inputs than open files" {
	mkdir many
	awk 'BEGIN { for (i = 1; i <= 300; i++) { print "main " i >("many/" i); close("many/" i) } }'
	find many -type f >list
	prlimit --nofile=16 opmerge -o out.opa --files-from list
	equal "$(folded out.opa)" 'main 45150'
	equal "$(info out.opa '.runs | length')" 300
}

@test "the same data twice is refused with both names, however it comes" {
	ln a link && opimport -o a.opa a
	for other in a link a.opa abc.opa; do
		exits 1 opmerge -o out.opa --keep-going a $other
		contains "$stderr" "a and $other hold the same recording"
		contains "$stderr" --skip-duplicates
	done
	cat a.opa a.opa >twice.opa
	exits 1 opmerge -o out.opa twice.opa
	contains "$stderr" 'twice.opa holds the same recording more than once'
	exits 1 opmerge -o out.opa - - <a
	contains "$stderr" 'standard input is named twice'
	[[ ! -e out.opa ]]
}

@test "a nightly job can be rerun, wherever its earlier result comes among the inputs" {
	opmerge -o earlier.opa a 'b b'
	exits 0 opmerge -o out.opa --skip-duplicates a c earlier.opa 'b b'
	contains "$stderr" 'left out a, whose data is in earlier.opa too'
	cmp out.opa abc.opa
	opmerge -o - --skip-duplicates out.opa a c earlier.opa | cmp - abc.opa
	# A pipe can be read only once.
	opmerge -o piped.opa --skip-duplicates <(cat a) - <(cat c) <earlier.opa
	equal "$(folded piped.opa)" "$(folded abc.opa)"
}

@test "an input that is partly present is never skipped" {
	opmerge -o ab.opa a 'b b'
	opmerge -o ac.opa a c
	exits 1 opmerge -o out.opa --skip-duplicates ab.opa ac.opa
	contains "$stderr" ab.opa && contains "$stderr" ac.opa
	[[ ! -e out.opa ]]
}

@test "the output never replaces an input, and the message says what to do" {
	cp abc.opa before && ln -s abc.opa link && echo a >list
	for inputs in abc.opa link .; do
		exits 1 opmerge -o abc.opa --skip-duplicates "$inputs" a
		contains "$stderr" 'abc.opa is also an input'
		contains "$stderr" 'rename that with mv'
	done
	cmp abc.opa before
	exits 1 opmerge -o list --files-from list
	equal "$(cat list)" a
}

@test "an unreadable input stops the merge, and leaves an earlier output alone" {
	mkdir empty && : >nothing
	cp abc.opa out.opa
	for bad in missing empty nothing "$BUILD_DIR/bin/opmerge"; do
		exits 1 opmerge -o out.opa a "$bad" c
		contains "$stderr" "$bad"
		cmp out.opa abc.opa
	done
}

@test "with --keep-going, an input that fails half way contributes nothing" {
	# Both have given up samples by the time that their fault shows.
	opimport -o late.opa - <<<'main;late 16'
	cat late.opa late.opa >twice.opa
	{ seq -f 'main;f%g 1' 5000 && echo 'main;f 99999999999999999999999'; } >bad.folded
	exits 3 opmerge -o out.opa --keep-going a bad.folded twice.opa 'b b' missing c
	contains "$stderr" 'left out bad.folded'
	contains "$stderr" 'left out missing'
	cmp out.opa abc.opa
	exits 1 opmerge -o none.opa --keep-going missing twice.opa
	contains "$stderr" 'no input could be read'
	[[ ! -e none.opa ]]
}

@test "an output that cannot be written leaves nothing behind" {
	mkdir out
	exits 1 prlimit --fsize=1000 opmerge -o out/all.opa a c
	contains "$stderr" 'cannot write to out/all.opa'
	equal "$(ls -A out)" ''
	# This is found before any input is read: the pipe has no writer.
	mkfifo pipe
	exits 1 timeout 60 opmerge -o nowhere/all.opa pipe
}

@test "an interrupt leaves nothing behind" {
	mkdir out && mkfifo pipe
	{ exec 5>pipe && touch reading && exec sleep 60; } 3>&- &
	run -254 python3 "$SOURCE_DIR/tests/programs/terminal.py" reading opmerge -o out/all.opa a pipe
	kill $!
	equal "$(ls -A out)" ''
}

@test "two inputs are read at once" {
	mkfifo first second
	# The first has no writer until the second has a reader.
	{ cat 'b b' >second && cat a >first; } 3>&- &
	timeout 60 opmerge -j 2 -o out.opa first second c
	equal "$(folded out.opa)" "$(folded abc.opa)"
}
