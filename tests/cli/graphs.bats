#!/usr/bin/env bats
# dot in Graphviz, and gprof's listing of whole stacks.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load graphs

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
