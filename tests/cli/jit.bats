#!/usr/bin/env bats
# Generated code: perf maps, jitdump files, libopagent, Node and Python.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	[[ -z ${SANITIZED:-} ]] || skip "a sanitized agent needs a sanitized program"
	needs_perf_events
	[[ $(uname -m) == x86_64 ]] || skip "the generated code is for x86-64"
	cd "$BATS_FILE_TMPDIR" || return
	local agent=$BUILD_DIR/collect/agent/.libs
	compile jit jit.c -DWITH_AGENT -I"$SOURCE_DIR/collect/agent" -L"$agent" -Wl,-rpath,"$agent" -lopagent
	compile jit-without-pointers jit.c -fomit-frame-pointer
	export PATH=$PWD:$PATH JITDUMPDIR=.
}

# record FILE COMMAND...: of a program that prints its pid first. Removes its map.
record() {
	operf -g "$USER_CODE_ONLY" -o "$@" >printed
	rm -f "/tmp/perf-$(head -n 1 printed).map"
}

# rows_of OPREPORT-ARGUMENT...: the rows of generated code.
rows_of() {
	reads opreport -l -n "$@" | grep -F '[jit]'
}

@test "a map that is written as the process ends names its code" {
	record run.opa jit late
	between "$(percent_in run.opa named_late)" 80 100
}

@test "a map that is written afresh names its new code, and keeps the old" {
	record run.opa jit rewritten
	between "$(percent_in run.opa first_code)" 38 60
	between "$(percent_in run.opa second_code)" 38 60
}

@test "code that takes an address over and over gets none of the earlier samples" {
	record run.opa jit reused
	between "$(percent_in run.opa hot)" 70 100
	between "$(percent_in run.opa never_ran)" 0 10
}

@test "a map of 100,000 functions loses no records" {
	record run.opa jit large
	between "$(samples_in run.opa last_code)" 200 400
	equal "$(info run.opa .losses.lost_records)" 0
}

@test "a child has the names of the code that it inherited" {
	record run.opa jit forked
	between "$(percent_in run.opa inherited)" 80 100
}

@test "a function is one row across compilations, processes and runs" {
	record old.opa jit recompiled
	record new.opa jit recompiled
	opmerge -o both.opa old.opa new.opa
	for input in old.opa 'old.opa new.opa' both.opa '{ old.opa } { new.opa }' '{ both.opa } { new.opa }'; do
		read -ra words <<<"$input"
		rows=$(rows_of "${words[@]}")
		equal "$(sed -E 's/.*\[jit\] +//' <<<"$rows" | sort | paste -sd '|')" 'JS:work a.js:1|void A.run()'
		lacks "$rows" +++
		lacks "$rows" ---
	done
	equal "$(rows_of -D none old.opa | wc -l)" 3
	for input in old.opa both.opa; do
		equal "$(rows_of $input 'lib-image:[jit]' | wc -l)" 2
		# Nothing at all may be left, which is an error.
		run opreport -l -n $input 'image-exclude:[jit]'
		lacks "$output" '[jit]'
		((status == 0)) || contains "$output" 'matches the specification'
	done
}

@test "generated code has its own caller, or a stack that is marked as cut" {
	for program in jit jit-without-pointers; do
		record run.opa $program frames
		for function in frameless with_frame; do
			between "$(share_of run.opa "^_start;.*;main;frames;run;$function " "$function ")" 97 100
		done
		equal "$("$BUILD_DIR/tests/tools/list_samples" run.opa |
			awk -F '\t' '$11 ~ /^with_push/ { n++; wrong += !$10 && $11 !~ /^with_push;run;frames;main;/ }
				END { print (n > 50), wrong }')" '1 0'
	done
}

@test "libopagent gives names and lines, each for its own time" {
	record run.opa jit agent
	between "$(percent_in run.opa first_code)" 55 75
	between "$(percent_in run.opa second_code)" 25 42
	contains "$(rows_of -g run.opa | grep first_code)" script.x:7
	equal "$(nm -D --defined-only "$BUILD_DIR/collect/agent/.libs/libopagent.so.1" | grep -c ' op_.*@@OPAGENT_1.0')" 7
}

@test "a jitdump beside perf.data is read without perf inject" {
	HOME=$PWD perf record -q -k mono -e cpu-clock:u -F 1000 -o perf.data jit agent
	mkdir moved
	mv perf.data jit-*.dump moved
	between "$(percent_in moved/perf.data first_code)" 55 75
	between "$(percent_in moved/perf.data second_code)" 25 42
	contains "$(rows_of -g moved/perf.data | grep first_code)" script.x:7

	truncate -s -3 moved/jit-*.dump
	exits 0 opreport -l moved/perf.data
	contains "$stderr" '.dump is damaged or cut short'
	contains "$output" first_code
}

@test "without a common clock, samples at a reused address are said to be in doubt" {
	HOME=$PWD perf record -q -e cpu-clock:u -F 1000 -o perf.data jit agent
	exits 0 opreport -l perf.data
	contains "$stderr" "record with 'perf record -k mono'"
}

@test "Node's functions have their lines, and their callers at each instruction" {
	needs_perf_call_graphs
	cat >busy.js <<-'END'
		function leaf(n) {
			let x = 0;
			for (let i = 0; i < n; i++) x = (x * 31 + i) | 0;
			return x;
		}
		function tiny(x) { return x + 1; }
		function middle() { let s = leaf(5000); for (let i = 0; i < 5000; i++) s = tiny(s); return s; }
		function outer() { for (let i = 0; i < 20; i++) middle(); }
		while (process.cpuUsage().user < 1e6) outer();
		// Its code must still be there when the last samples are unwound.
		setTimeout(() => {}, 500);
	END
	operf -g "$USER_CODE_ONLY" -o run.opa node --perf-prof --no-turbo-inlining busy.js >/dev/null
	column=:14
	[[ $(node --version) != v18.* ]] || column=''
	rows_of -g run.opa | grep -E " busy.js:[1-3] .* JS:leaf $PWD/busy.js:1$column\$"
	between "$(reads opannotate -s run.opa | awk '/x \* 31/ { print $2 }')" 10 100
	between "$(share_of run.opa ';JS:middle [^;]*;JS:tiny [^;]*$' ';JS:tiny [^;]*$')" 90 100
	equal "$(share_of run.opa ';JS:outer [^;]*;JS:tiny [^;]*$')" 0

	# An import cannot read the code, and cuts the stack where only that could tell.
	HOME=$PWD perf record -q -k mono -e cpu-clock:u -F 500 --call-graph dwarf,4096 -o perf.data \
		node --perf-prof --no-turbo-inlining busy.js >/dev/null
	between "$(share_of perf.data ';JS:middle [^;]*;JS:tiny [^;]*$')" 0.1 100
	equal "$(share_of perf.data ';JS:outer [^;]*;JS:tiny [^;]*$')" 0
}

@test "V8's builtins have the function that called them, though they make no frame" {
	cat >shapes.js <<-'END'
		const objects = Array.from({ length: 20 }, (_, i) => ({ ['k' + i]: 1, x: i }));
		function inner(object) { return object.x + (object.x + 'y' === object.z); }
		function outer() { let s = 0; for (let i = 0; i < 50000; i++) s += inner(objects[i % 20]); return s; }
		console.log(process.pid);
		while (process.cpuUsage().user < 7e5) outer();
	END
	record run.opa node --perf-basic-prof --no-turbo-inlining shapes.js
	[[ $(folded run.opa) == *Builtins_* ]] || skip "this Node has no names for its builtins"
	between "$(share_of run.opa ';JS:inner [^;]*;[^ ]*Megamorphic ' 'Megamorphic ')" 95 100
}

@test "python -X perf has whole stacks" {
	for version in 3.12 3.14; do
		folder=$SOURCE_DIR/build/peers/python-$version
		"$SOURCE_DIR/scripts/install-peer.sh" "$folder" python=$version || skip "needs micromamba"
		record run.opa "$folder/bin/python3" -X perf -c '
import os, time
def leaf(): return sum(i * i for i in range(1000))
def middle(): return leaf()
print(os.getpid(), flush=True)
while time.process_time() < 0.5: middle()'
		between "$(share_of run.opa '^_start.*;py::<module>.*;py::middle.*;py::leaf' py::leaf)" 97 100
		between "$(share_of run.opa py::leaf)" 60 100
	done
}
