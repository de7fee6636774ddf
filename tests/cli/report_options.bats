#!/usr/bin/env bats
# opreport's lists, classes, call graphs and differences, on inputs whose figures are known.
# shellcheck disable=SC2154 # The helpers set stderr and session.
# shellcheck disable=SC1083 # Braces are opreport's operands.

load helpers
load oprofile
load reports

stacks() {
	printf '%s\n' 'main;b;a 50' 'main;b 30' 'main;c;c 20' >stacks.folded
}

@test "lists sort by the keys that are given, and then by samples" {
	two_applications
	equal "$(rows -l s | grep -o '[0-9]* [0-9]*\.' | cut -d' ' -f1 | xargs)" '80 40 20 10'
	equal "$(opreport -ln -s image s | cut -d' ' -f1 | xargs)" '80 20 10 40'
	equal "$(opreport -ln -s app-name,symbol s | cut -d' ' -f1 | xargs)" '10 20 40 80'
	equal "$(opreport -ln -r -s image s | cut -d' ' -f1 | xargs)" '40 10 20 80'
}

@test "chosen functions make the whole, but a threshold does not" {
	stacks
	equal "$(rows -l -i a,c stacks.folded)" '50 71.4286 a|20 28.5714 c|'
	equal "$(rows -l -e a stacks.folded)" '30 60.0000 b|20 40.0000 c|'
	equal "$(rows -l -t 25 stacks.folded)" '50 50.0000 a|30 30.0000 b|'
	equal "$(rows -c -i b stacks.folded)" '80 100.000 main|30 100.000 b|50 62.5000 a|30 37.5000 b [self]|'
	refuses 'leave no function of stacks.folded' -l -i absent stacks.folded
}

@test "a C++ function is chosen by either spelling, and can be shortened" {
	printf '%s\n' 'main;_Z1fiSt6vectorIiSaIiEE 1' 'main 3' >cxx.folded
	local name='f(int, std::vector<int, std::allocator<int> >)'
	equal "$(rows -l -i _Z1fiSt6vectorIiSaIiEE cxx.folded)" "1 100.000 $name|"
	equal "$(rows -l -i "absent,$name" cxx.folded)" "1 100.000 $name|"
	equal "$(rows -l -e main -D smart cxx.folded)" '1 100.000 f(int, vector<int>)|'
}

@test "details give each address its line, and inlined code stays in its symbol" {
	sample_copies copies copies.opa
	local entry
	entry=$(nm copies | awk '$3 == "caller" { print substr($1, length($1) - 7) }')
	equal "$(rows -l -g -w -t 50 copies.opa)" "$entry 3 75.0000 $(addr2line -s -e copies "$entry") caller|"
	exits 0 opreport -n -d -g -i caller copies.opa
	equal "$(awk '/^  / { print $2, $3, $4 }' <<<"$output" | xargs)" \
		'1 33.3333 copies.c:11 1 33.3333 copies.c:11 1 33.3333 copies.c:4'
}

@test "inlined and out-of-line copies are one function in --inclusive and in exports" {
	sample_copies copies copies.opa
	equal "$(rows --inclusive copies.opa)" '2 50.0000 3 75.0000 caller|2 50.0000 2 50.0000 shared|'
	equal "$(folded copies.opa | xargs)" 'caller 2 caller;shared 1 shared 1'
	opconvert -o copies.pb.gz copies.opa
	equal "$(pprof -top copies.pb.gz | awk '$6 == "shared" { print $1, $4 }')" '2 2'
}

@test "totals and arcs count a sample once under any recursion" {
	for seed in 1 2 3; do
		random_stacks.py $seed
		opreport -n --inclusive stacks.folded | awk '{ print $5, $1, $3 }' | sort | diff - inclusive
		opreport -n -c stacks.folded | awk '/^---/ { entry = ""; next } /^[0-9]/ { entry = $3; next }
			entry && !$4 { print entry, $3, $1 }' | sort | diff - arcs
	done
}

@test "--inclusive sorts and cuts by the total, and keeps the whole for chosen functions" {
	stacks
	equal "$(rows --inclusive -t 60 stacks.folded)" '0 0 100 100.000 main|30 30.0000 80 80.0000 b|'
	equal "$(rows --inclusive -i c stacks.folded)" '20 20.0000 20 20.0000 c|'
	contains "$(opreport --inclusive stacks.folded)" 'samples  %        total    total %  symbol name'
}

@test "stored arcs make a call graph, but no totals" {
	unpack "$DATA/armv7-v11"
	contains "$(rows -c -x -R root "$session")" \
		'|910 36.2261 one_round|1602 63.7739 fib|910 26.2930 fib|1602 63.7739 fib|910 36.2261 fib [self]|'
	refuses '--inclusive needs whole stacks' --inclusive -R root "$session"
}

@test "real calls are not added to samples" {
	local case=$SOURCE_DIR/tests/data/gmon/x86_64-nopie
	exits 0 opreport -c --executable "$case/calls" "$case/gmon.out"
	contains "$output" 'Indented rows count calls, not samples'
	lacks "$output" '[self]'
	grep -E '^  [1-9][0-9]* .* main$' <<<"$output"
}

@test "classes stand side by side along one axis, and --merge removes an axis" {
	sample '{root}/app' E.1000.0.7.7.0 16:1
	sample '{root}/app' E.1000.0.7.8.1 16:2
	sample '{root}/app' E.1000.0.9.9.1 16:4
	refuses 'use --merge' s
	equal "$(rows -m cpu s)" '1 100.000 2 100.000 4 100.000 app|'
	contains "$(opreport -m cpu,tid s)" '           tgid:7|           tgid:9|'
	contains "$(opreport -m tgid s)" 'Samples on CPU 1'
	equal "$(rows -m tgid s)" '1 100.000 6 100.000 app|'
	equal "$(rows -m all s)" '7 100.000 app|'
}

@test "images that tie, and shares that end in a half, come out as in OProfile" {
	sample '{root}/app' E.1000.0.7.7.all 16:617
	sample '{root}/lib/z.so' E.1000.0.7.7.all 16:7
	sample '{kern}/no-vmlinux' E.1000.0.7.7.all is_kernel=1 16:7
	sample '{anon:anon}/7.0x1000.0x1fff' E.1000.0.7.7.all 16:7
	sample '{root}/lib/y.so' E.1000.0.7.7.all 16:2
	sample '{root}/lib/b.so' E.1000.0.7.8.all 16:1
	sample '{root}/lib/a.so' E.1000.0.7.9.all 16:1
	equal "$(opreport -n s 2>/dev/null | awk 'NR > 1 { print $7 }' | paste -sd ' ')" \
		'app anon no-vmlinux z.so y.so b.so a.so'

	rm -r s
	sample '{root}/app' E.1000.0.all.all.all 16:617
	sample '{root}/lib/a.so' E.1000.0.all.all.all 16:23
	contains "$(rows s)" '|23 3.5937 a.so|'
}

@test "masks and periods that were sampled together are classes, and only masks merge" {
	sample '{root}/app' E.1000.1.all.all.all 16:1
	sample '{root}/app' E.1000.2.all.all.all 16:2
	equal "$(rows s)" '1 100.000 2 100.000 app|'
	equal "$(opreport s | grep -c '^Counted E events')" 2
	equal "$(rows -m unitmask s)" '3 100.000 app|'
	lacks "$(opreport -m unitmask s)" 'unit mask'
	rm -r s
	sample '{root}/app' E.1000.0.all.all.all 16:1
	sample '{root}/app' E.2000.0.all.all.all 16:2
	equal "$(rows -m all s)" '1 100.000 2 100.000 app|'
}

@test "a difference gives the change in each share, and marks what came and went" {
	printf '%s\n' 'same 25' 'grew 25' 'shrank 40' 'went 10' >old.folded
	printf '%s\n' 'same 50' 'grew 100' 'shrank 30' 'came 20' | opimport -o new.opa -
	equal "$(rows -l { old.folded } { new.opa })" \
		'100 50.0000 +100.0000 grew|50 25.0000 0 same|30 15.0000 -62.5000 shrank|20 10.0000 +++ came|10 --- --- went|'
	equal "$(rows -l -t 70 -e came,went { old.folded } { new.opa })" '100 55.5556 +100.0000 grew|'
}

@test "a side replaces what the sides share, and both need the same classes" {
	sample '{root}/app' E.1000.0.7.7.all 16:1
	sample '{root}/lib.so' E.1000.0.7.7.all 16:3
	sample '{root}/app' E.1000.0.7.8.all 16:2
	equal "$(rows -l s tid:8 { tid:7 } { })" '3 --- --- lib.so /lib.so|2 100.000 +300.0000 app /app|'
	refuses 'different events, threads or CPUs' -l s { tid:7 } { }
	echo 'f 1' >f.folded
	exits 0 opreport -l -m all --session-dir=s { f.folded } { }
	contains "$stderr" 'shares of E are compared with earlier shares of samples'
}

@test "two builds stay apart, unless they are merged or compared by name" {
	sample_copies copies old.opa
	sample_copies copies new.opa -DSECOND_BUILD
	sample_copies renamed renamed.opa -DSECOND_BUILD
	equal "$(opreport -ln old.opa new.opa | grep -c ' caller$')" 2
	equal "$(rows -l -m build old.opa new.opa)" '10 83.3333 caller|2 16.6667 shared|'
	for new in new.opa renamed.opa; do
		equal "$(rows -l { old.opa } { $new })" '7 87.5000 +16.6667 caller|1 12.5000 -50.0000 shared|'
	done
}

@test "options that contradict one another are refused before anything is read" {
	refuses 'need --symbols' -g absent.opa
	refuses 'need --symbols' -a absent.opa
	refuses 'needs --details or --callgraph' -l -% absent.opa
	refuses 'choose one of' -c -d absent.opa
	refuses 'XML has no place' -X -a absent.opa
	refuses 'a difference needs --symbols' { absent.opa } { }
	refuses 'a difference cannot have' -c { absent.opa } { }
	refuses "'size' is not one of sample, image" -l -s size absent.opa
}

@test "damage and a repeat get a line each, and the gaps that damage causes get none" {
	stacks
	opimport -o whole.opa stacks.folded
	cat whole.opa whole.opa | head -c -5 >cut.opa
	exits 3 opreport -c cut.opa
	equal "${#stderr_lines[@]}" 2
	contains "${stderr_lines[0]}" 'cut.opa is incomplete'
	contains "${stderr_lines[1]}" 'more than once'
}
