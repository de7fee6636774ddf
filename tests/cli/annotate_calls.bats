#!/usr/bin/env bats
# opannotate --inclusive and --context, on a recording of a program that recurses.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	gcc -O1 -g -fno-optimize-sibling-calls -o recursion "$SOURCE_DIR/tests/programs/recursion.c"
	operf -g -e cpu-clock -o run.opa ./recursion
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# samples_at PATTERN: the count in the margin of the first line on standard input that matches.
samples_at() {
	grep -m1 -E "$1" | awk '{ print $1 + 0 }'
}

# samples_with PATTERN: of the folded stacks that match.
samples_with() {
	folded run.opa --event samples | grep -E "$1" | awk '{ n += $NF } END { print n }'
}

@test "a calling line has the samples of its calls, once however deep they recurse" {
	reads opannotate -s --inclusive run.opa >listing
	equal "$(samples_at 'descend\(argc' <listing)" "$(samples_with 'main;descend')"
	equal "$(samples_at 'descend\(depth - 1' <listing)" "$(samples_with 'descend;descend')"
	equal "$(samples_at 'odd\(3' <listing)" "$(samples_with 'main;odd')"
	equal "$(samples_at '	leaf\(\);' <listing)" "$(samples_with 'odd;leaf')"
	grep -E "main total: +$(samples_with ';main[; ]') " listing
}

@test "so has a calling instruction, and -i keeps shares of the whole" {
	reads opannotate -a --inclusive -i main run.opa >listing
	equal "$(samples_at '<odd>$' <listing)" "$(samples_with 'main;odd')"
	equal "$(grep -c total: listing)" 1
	between "$(grep '<descend>$' listing | awk '{ print $2 }')" 15 60
}

@test "--context shows the hot lines, their neighbours, and where they are" {
	line=$(grep -n 'leaf();' "$SOURCE_DIR/tests/programs/recursion.c" | cut -d: -f1)
	reads opannotate -s --inclusive -i odd -t 40 -C 1 --include-file=recursion.c run.opa >listing
	equal "$(grep -B2 -A1 'leaf();' listing | sed -E 's/^[ 0-9.]*:\s*//; s| /\*.*||' | xargs)" \
		"<from line $((line - 1))> { leaf(); if (depth)"
	lacks "$(<listing)" 'static NOINLINE'

	reads opannotate -a --inclusive -i main -t 5 -C 0 run.opa >listing
	equal "$(grep -E '[0-9a-f]:	' listing | grep -o '<.*>' | xargs)" '<descend> <even> <odd>'
	equal "$(grep -cE '[0-9a-f]:	' listing)" 3
	exits 1 opannotate -s -C 1 -o out run.opa
}
