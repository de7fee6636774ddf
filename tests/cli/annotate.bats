# opannotate, against OProfile's own listings and against objdump.
# shellcheck disable=SC2154 # bats' run sets stderr; unpack sets session.

load helpers
load oprofile

LEAF=CYCLES.1000.0.all.all.all

# A listing without its opening comment.
body() {
	sed '1,/^ \*\/$/d'
}

annotate() {
	opannotate --root root -p root/srv/demo "$@"
}

# The instructions with their samples, less the names of targets that OProfile takes from data.
instructions() {
	sed -nE 's/ <[^>]*(plt|sink)[^>]*>$//; s/(bl +[0-9a-f]+) <mix_.*/\1/; /total:|[0-9a-f]:\t/p' |
		grep -v 'nop$'
}

needs_multiarch() {
	readelf -d "$BUILD_DIR/bin/opannotate" | grep -q multiarch || skip "built without multiarch"
}

# profile_of PROGRAM FUNCTION:COUNT...: a session with samples at each function's first address.
profile_of() {
	local nodes=() pair text
	read -ra text < <(objdump -h "$1" | awk '$2 == ".text" { print $4, $6 }')
	for pair in "${@:2}"; do
		nodes+=("$((0x$(nm "$1" | awk -v f="${pair%:*}" '$3 == f { print $1 }') - \
			0x${text[0]} + 0x${text[1]})):${pair#*:}")
	done
	sample "{root}$PWD/$1" $LEAF "mtime=$(stat -c %Y "$1")" "${nodes[@]}"
}

# A program whose two functions are in one.c and two.c, with any text put before each.
two_files() {
	printf '%b\n' "${1:-}" 'int two(void);' 'int main(void) { return two(); }' >one.c
	printf '%b\n' "${2:-}" 'int two(void) { return 0; }' >two.c
	gcc -g -o program one.c two.c
	profile_of program main:3 two:1
}

@test "source listings equal OProfile's, with a kernel and a module, in both byte orders" {
	for name in armv7-v11 ppc32-v13; do
		unpack "$DATA/$name"
		annotate -s "$session" | body | diff <(zcat "$DATA/$name/annotate-s.txt.gz" | body) -
	done
}

@test "foreign assembly equals OProfile's" {
	needs_multiarch
	for name in armv7-v11 ppc32-v13; do
		unpack "$DATA/$name"
		zcat "$DATA/$name/annotate-a.txt.gz" | instructions >expected
		(($(wc -l <expected) > 200))
		annotate -a "$session" | instructions | diff expected -
	done
}

@test "so does Thumb code, also from an archive that is alone" {
	needs_multiarch
	needs_shared corpus/oprofile/armhf-v13
	unpack "$SHARED_DIR/corpus/oprofile/armhf-v13"
	instructions <"$SHARED_DIR/corpus/oprofile/armhf-v13/expected/annotate-a.txt" >expected
	oparchive -o all.opa --root root "$session"
	rm -r root
	opannotate -a all.opa | instructions | diff expected -
	grep -q 'bl.*<__aeabi_uidivmod>' expected
}

@test "source among assembly, and classes side by side, equal OProfile's" {
	needs_multiarch
	needs_shared corpus/oprofile/plain
	local cases=$SHARED_DIR/corpus/oprofile
	unpack "$cases/plain"
	annotate -s -a -i fib,count_primes "$session" | body | sed 's|:root/|:/|' |
		diff <(body <"$cases/plain/expected/annotate-s-a.txt") -
	unpack "$cases/two-events"
	annotate -s "$session" | body | diff <(body <"$cases/two-events/expected/annotate-s.txt") -
}

@test "a recording's instructions are objdump's, and its samples all show" {
	needs_perf_events
	compile thirds thirds.c
	operf -o run.opa ./thirds >/dev/null
	name=$(opreport -l -n run.opa | awk '{ print $NF; exit }')
	opannotate -a -i "$name" run.opa | grep -P '^.{15}: *[0-9a-f]+:\t' >listing
	objdump -d --no-show-raw-insn "--disassemble=$name" thirds | grep -P '^ *[0-9a-f]+:\t' |
		sed 's/ *#.*//' >expected
	cut -c 17- listing | sed 's/ *#.*//' | diff expected -
	equal "$(awk '/^ *[0-9]/ { n += $1 } END { print n }' listing)" "$(samples_in run.opa "$name")"
}

@test "an archive with sources gives the same listings without any file" {
	two_files
	profile_of program main:3
	oparchive --sources -o all.opa s
	for options in -s -a -sa; do
		opannotate $options s | body >"before$options"
	done
	contains "$(cat before-sa)" "<two>"
	rm -r s program ./*.c
	for options in -s -a -sa; do
		exits 0 opannotate $options all.opa
		body <<<"$output" | diff "before$options" -
	done
}

@test "a source that is newer, shorter or not the archived one gets a warning" {
	two_files
	oparchive --sources -o all.opa s
	exits 0 opannotate -s s
	lacks "$stderr" one.c
	echo '// edited' >one.c
	touch -d '+1 hour' one.c
	exits 0 opannotate -s s
	contains "$stderr" "one.c is newer than $PWD/program"
	contains "$stderr" "one.c ends before line 3"
	contains "$output" "     3 75.0000 :<line 3> /* main total:      3 75.0000 */"
	exits 0 opannotate -s -a all.opa
	contains "$stderr" "one.c differs from the archived copy"
	contains "$output" "return two();"
}

@test "moved sources are summed up, and found by --search-dirs and --base-dirs" {
	two_files
	mkdir -p moved "whole$PWD"
	mv one.c moved
	mv two.c "whole$PWD"
	exits 0 opannotate -s s
	contains "$stderr" "cannot find the source file $PWD/one.c and 1 more, with 100.0% of the samples"
	exits 0 opannotate -s -d none,whole s
	contains "$output" "return 0;"
	contains "$stderr" "one.c, with 75.0%"
	exits 0 opannotate -s -b "/other,$PWD/" -d moved s
	contains "$output" "return two();"
}

@test "thresholds, patterns and symbols choose what is shown" {
	two_files '#line 2 "src/one.c"' '#line 2 "lib/two.c"'
	shown() {
		opannotate "$@" s 2>/dev/null | sed -nE 's|.*/\* (.*) total: *[0-9]+ +(.*) \*/|\1 \2|p' | xargs
	}
	equal "$(shown -s)" "main 75.0000 two 25.0000"
	equal "$(shown -s -t 30)" "main 75.0000"
	equal "$(shown -a -t 30)" "main 75.0000"
	equal "$(shown -s --include-file='tw?.*,none')" "two 25.0000"
	equal "$(shown -s --exclude-file=lib)" "main 75.0000"
	equal "$(shown -s -e main)" "two 100.000"
	exits 0 opannotate -s --include-file='*/src/*' s
	contains "$stderr" "'*/src/*' matches nothing"
	equal "$(body <<<"$output")" ""
}

@test "functions that start at one line are all named, as --demangle says" {
	printf '%s\n' 'template <class T> T same(T x) { return x; }' \
		'int main() { return same(0) + same(0L); }' >same.cpp
	g++ -g -o program same.cpp
	profile_of program _Z4sameIiET_S0_:3 _Z4sameIlET_S0_:1
	contains "$(opannotate -s s)" \
		"/* int same<int>(int)      3 75.0000, long same<long>(long)      1 25.0000, total:      4 100.000 */"
	contains "$(opannotate -s -D none s)" "_Z4sameIiET_S0_      3"
	contains "$(opannotate -a s)" "<_Z4sameIiET_S0_>: /* int same<int>(int) total:"
	contains "$(opannotate -a --objdump-params=-C s)" "<int same<int>(int)>:"
}

@test "--output-dir mirrors paths, keeps line numbers, and joins spellings of one file" {
	mkdir sub
	two_files '' '#line 1 "sub/../one.c"'
	exits 0 opannotate -s -o out/deep s
	equal "$output" ""
	equal "$(find out -type f)" "out/deep$PWD/one.c"
	contains "$(sed -n 3p "out/deep$PWD/one.c")" "3 75.0000 :int main"
	contains "$(cat "out/deep$PWD/one.c")" " *      4 100.000"
}

@test "--output-dir never writes outside its folder, or over a source" {
	two_files '#line 2 "/../../up.c"' '#line 2 "/link/two.c"'
	mkdir -p a/b/out victim
	opannotate -s -o a/b/out s
	equal "$(find a -type f | sort | xargs)" "a/b/out/__/__/up.c a/b/out/link/two.c"
	rm -r a/b/out/link
	ln -s "$PWD/victim" a/b/out/link
	exits 1 opannotate -s -o a/b/out s
	contains "$stderr" "a/b/out/link is in the way"
	equal "$(ls victim)" ""

	two_files
	cp one.c kept
	exits 1 opannotate -s -o / s
	contains "$stderr" "is also an input"
	cmp one.c kept
}

@test "escapes and stray bytes stay text; line ends and a byte-order mark make no difference" {
	two_files '// \033[2J \xff\tend' '#line 2 "a\\033b.c"'
	for options in -s -sa; do
		exits 0 opannotate $options s
		contains "$output" $'// \\x1b[2J \\xff\tend'
		lacks "$output$stderr" $'\e'
	done
	opannotate -s s >clean
	sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' one.c
	opannotate -s s | cmp clean -
}

@test "--objdump-params takes objdump's usual options, and refuses others" {
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	two_files
	exits 0 opannotate -a --objdump-params='-M intel --show-raw-insn' --objdump-params=-l s
	contains "$output" $'48 89 e5             \tmov    rbp,rsp'
	contains "$output" ":$PWD/one.c:3"
	exits 1 opannotate -a --objdump-params=--bogus s
	contains "$stderr" "'--bogus' is none of"
}

@test "contradictions, and profiles with nothing to show, are explained" {
	two_files
	while IFS='|' read -r options message; do
		# shellcheck disable=SC2086 # Several options.
		exits 1 opannotate $options s
		contains "$stderr" "$message"
	done <<-'END'
		-x|give --source, --assembly or both
		-a -o out|--assembly cannot have
		-a --include-file=a|--assembly cannot have
		-s -b /a|needs --search-dirs
		-s --objdump-params=-l|needs --assembly
	END
	sample '{root}/gone' $LEAF 1:4
	exits 0 opannotate -a s
	contains "$stderr" "no code to show for 50.0% of the samples, in /gone"
	rm program
	exits 1 opannotate -s s
	contains "$stderr" "no sample has a source line"
	exits 1 opannotate -a s
	contains "$stderr" "there is no code to show"
}
