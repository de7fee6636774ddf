#!/usr/bin/env bats
# The flame graph in Chromium, dot in Graphviz, and gprof's listing of whole stacks.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load graphs

example() {
	printf '%s\n' 'main;parse;lex 400' 'main;parse;parse;alloc 200' 'main;draw;alloc 300' \
		'main 99' 'main;rare 1' >in
}

@test "a flame graph has tooltips, zoom, search and an inverted view" {
	example
	opconvert -o page.html in
	run ! grep -Eq 'https?:|src=|href=|@import' page.html
	equal "$(drive page.html "
		say(shown('total').textContent);
		hover(0.5, 1); hover(0.5, 2); hover(0.7, 2); hover(0.95, 2);
		point('click', 0.7, 2); hover(0.01, 3); press('Escape'); hover(0.01, 3);
		type('PARSE'); type('/^(lex|draw)$/'); colourAt(0.1, 3); type('/(/');
		shown('inverted').click(); hover(0.1, 1); hover(0.1, 2); hover(0.4, 3);
		point('click', 0.4, 2); shown('reset').click(); hover(0.6, 1);")" \
		"samples: 1,000 samples
main | total 100.00%: 1,000 samples | self 9.90%: 99 samples
parse | total 60.00%: 600 samples
draw | total 30.00%: 300 samples
nothing
alloc | total 30.00%: 300 samples | self 30.00%: 300 samples
lex | total 40.00%: 400 samples | self 40.00%: 400 samples
Matched 60.00%
Matched 70.00%
217,140,255,255
Not a valid pattern
alloc | total 50.00%: 500 samples
draw | total 30.00%: 300 samples
parse | total 20.00%: 200 samples
lex | total 40.00%: 400 samples"
}

@test "a flame graph holds 100,000 distinct stacks and the deepest one" {
	awk 'BEGIN { for (i = 0; i < 100000; i++) printf "main;a%d;b%d;c%d 1\n", i % 10, i % 1000, i }' >in
	echo "$(seq -s ';' -f 'f%g' 16384) 25000" >>in
	opconvert -o page.html in
	equal "$(drive page.html "
		hover(0.1, 1); type('/^c/');
		shown('scroller').scrollTop = 18 * 16000; hover(0.9, 3);
		shown('inverted').click(); hover(0.1, 2);")" \
		"main | total 80.00%: 100,000 samples
Matched 80.00%
f16003 | total 20.00%: 25,000 samples
f16383 | total 20.00%: 25,000 samples"
}

@test "dot gives each function's and each call's share, counting recursion once" {
	example
	opconvert -o graph.dot in
	equal "$(drawn graph.dot)" "edge 20.00%
edge 20.00%
edge 30.00%
edge 30.00%
edge 40.00%
edge 60.00%
node alloc | total 50.00% | self 50.00%
node draw | total 30.00% | self 0.00%
node lex | total 40.00% | self 40.00%
node main | total 100.00% | self 9.90%
node parse | total 60.00% | self 0.00%"
	contains "$(<graph.dot)" "5 of 6 functions shown"
	equal "$(grep -o 'fillcolor="[^"]*"' graph.dot | sort -u | wc -l)" 5
	contains "$(opconvert -f dot -t 0 -o - in)" "6 of 6 functions shown"
	contains "$(opconvert -f dot --threshold 55 -o - in)" "2 of 6 functions shown"
}

@test "dot keeps a large graph small enough to draw, with its hot spot" {
	echo "$(seq -s ';' -f 'f%g' 2000);hot 1000" >in
	opconvert -o graph.dot in
	equal "$(drawn graph.dot | grep -c ^node)" 100
	contains "$(drawn graph.dot)" "node hot"
}

@test "dot shows the real calls of a gmon.out, and says that totals are estimates" {
	data=$SOURCE_DIR/tests/data/gmon/armhf
	opconvert -o graph.gv --executable "$data/calls" "$data/gmon.out"
	contains "$(drawn graph.gv)" "node is_odd | calls | total 74.46% | self 0.00% | calls: 100"
	contains "$(drawn graph.gv)" "edge 99.26% | calls: 20"
	contains "$(<graph.gv)" "estimated from arcs"
}

@test "gprof's listing of whole stacks is exact, even for a function that also starts stacks" {
	printf '%s\n' 'main;a;b;a;leaf 100' 'main;leaf 300' 'leaf 600' >in
	exits 0 opconvert -f gprof -o - in
	contains "$output" "Sampling does not count calls"
	contains "$output" "[2]     40.0    0.00  400.00                 main [2]"
	contains "$output" "0.00  100.00     100+200     <cycle 1 as a whole>"
	contains "$output" "300.00    0.00     300/400         leaf [1]"
}
