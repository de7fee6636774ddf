#!/usr/bin/env bats
# Folded stacks as input.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

CLEAN=$'main;parse file;operator new(unsigned long) 300\nmain;draw 200\n'

@test "repeated stacks add up, and the count is split off at the last space" {
	printf 'a;b c 1\na;worker 7 2\na;b c 4\na -3\n' >in
	equal "$(folded in)" $'a -3\na;b c 5\na;worker 7 2'
}

@test "blank frames and a blank stack are kept, as unknown" {
	printf 'a;;b 1\na; 2\n 3\na;[unknown] 4\n' >in
	equal "$(folded in)" $'[unknown] 3\na;[unknown] 6\na;[unknown];b 1'
}

@test "a file as people save it gives the very archive that a clean one does" {
	printf %s "$CLEAN" >clean
	# Through pipes, since a run that is read from a file has that file's identity too.
	opimport -o clean.opa <(cat clean)
	sed 's/$/\r/' clean >saved.crlf
	tr '\n' '\r' <clean >saved.cr
	printf '\xef\xbb\xbf%s' "$CLEAN" >saved.mark
	printf '\n# taken on day 2\n\n%s\n  \n# end' "$CLEAN" >saved.comments
	printf %s "${CLEAN%?}" >saved.unended
	sed -E 's/^/  /; s/ ([0-9]+)$/\t \1  /' clean >saved.padded
	sed 's/$/.0/' clean >saved.zero-fraction
	for file in saved.*; do
		exits 0 opimport -o out.opa <(cat "$file")
		equal "$stderr" ""
		cmp clean.opa out.opa
		equal "$(folded "$file")" "$(folded clean)"
	done
}

@test "a count that cannot be kept exactly is refused, with its line" {
	for count in 1.5 1,000 5.000 1e3 9223372036854775808; do
		printf '# title\r\na;b 1\r\na;c %s\r\n' "$count" >in
		exits 1 opimport -o out.opa in
		contains "$stderr" "in, line 3: the count '$count'"
		[ ! -e out.opa ]
	done
	printf 'a;b 9223372036854775807\na;b 1\n' >in
	exits 1 opimport -o out.opa in
	contains "$stderr" "in, line 2: a total does not fit"
}

@test "two counts are refused on every line, and pointed out on some" {
	printf '\na;b 1 2\na;c 3 4\n' >in
	exits 1 opreport in
	contains "$stderr" "in, line 2: every stack has two counts"
	echo 'a;d 5' >>in
	exits 0 opreport in
	contains "$stderr" "in, line 2: of two numbers"
}

@test "a stack that is taken for a comment is pointed out" {
	printf 'a;b 1\n#<Class>;b 2\n' >in
	exits 0 opconvert -f folded -o - in
	equal "$output" "a;b 1"
	contains "$stderr" "in, line 2: a stack that starts with '#'"
}

@test "a line with no count is damage, and the rest is kept" {
	printf 'a;b 1\na;c 2\na;cut sho' >in
	exits 3 opconvert -f folded -o - in
	equal "$output" $'a;b 1\na;c 2'
	contains "$stderr" "in, line 3: there is no count"
}

@test "text that is no profile is not taken for one" {
	printf 'Dear all,\nthe meeting is in room 12\nSee you; bring cake\n' >text.letter
	printf 'This is the release called 2\n' >text.sentence
	printf '1 2 3\n4 5 6\n' >text.numbers
	printf 'name;count\na;3\n' >text.csv
	printf 'threads: 4\nlimit = 5\n' >text.settings
	printf '{"a": "b;c", "d": 1}\n' >text.json
	printf '# callgrind format\n0x10 3 1\n' >text.callgrind
	cp "$SOURCE_DIR/examples/thirds.c" text.c
	cp "$SOURCE_DIR/Makefile.am" text.make
	for file in text.*; do
		exits 1 opreport "./$file"
		contains "$stderr" "$file is not a profile"
	done
	printf %s "$CLEAN" | iconv -t UTF-16 >wide
	exits 1 opreport ./wide
	contains "$stderr" "iconv -f UTF-16"
}

@test "stacks of one frame, and names that start like other formats, are recognised" {
	for line in 'main 5' 'std::map<int, int>::at(int const&) const 5' 'gmon_start;f 5' 'p0;h1 5'; do
		printf '\n%s\n' "$line" >in
		equal "$(folded in)" "$line"
	done
}

@test "the deepest stack is read, and a deeper one is refused" {
	echo "$(seq -s ';' -f 'f%g' 16384) 1" >in
	folded in | cmp - in
	echo "main;$(<in)" >deeper
	exits 1 opreport deeper
	contains "$stderr" "deeper, line 1: stacks are nested past the limit"
}

@test "counts of zero are no samples" {
	echo 'a;b 0' >in
	exits 1 opimport -o out.opa in
	contains "$stderr" "in holds no samples"
}

@test "an import of several blocks keeps every stack, under one run" {
	seq -f 'main;f%06g 2' 70000 >in
	opimport -o out.opa in
	folded out.opa | cmp - in
	equal "$(info out.opa '.runs | length')" 1
	exits 1 opmerge -o twice.opa out.opa in
}

@test "the public folded file has its expected total" {
	needs_shared corpus/public/folded/recursion.txt
	equal "$(folded "$SHARED_DIR/corpus/public/folded/recursion.txt" |
		awk '{ sum += $2 } END { print sum, NR }')" "10 7"
}

@test "in a directory, a note whose lines end in numbers is no profile" {
	mkdir runs
	echo 'main;f 3' >runs/a.txt
	echo 'g 4' >runs/flat.folded
	equal "$(folded runs)" $'g 4\nmain;f 3'
	for note in 'MemTotal 16000000\nCores 8\n' 'Ran twice; cores 8\n'; do
		printf %b "$note" >runs/machine.txt
		exits 1 opreport runs
		contains "$stderr" "runs/machine.txt is not a profile"
		exits 3 opmerge --keep-going -o out.opa runs
		equal "$(info out.opa .samples)" 7
	done
	equal "$(folded runs/machine.txt | awk '{ print $NF }')" 8
}
