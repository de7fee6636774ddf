#!/usr/bin/env bats
# What holds for every output of opconvert: totals, selections, lines and hostile names.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load graphs

encode() {
	protoc -I"$SOURCE_DIR/spec" --encode=pprof.Profile pprof.proto
}

# totals_are EXPECTED OPERAND...: as each format's own reader sees it, where it has one.
totals_are() {
	local expected=$1 out
	shift
	for out in out.{folded,pb.gz,callgrind,html,dot,gprof,opa,json,perf-script}; do
		opconvert -o "$out" "$@" 2>/dev/null
	done
	equal "$(awk '{ n += $NF } END { print n }' out.folded)" "$expected"
	equal "$(folded out.opa)" "$(<out.folded)"
	equal "$(folded out.perf-script --weights)" "$(<out.folded)"
	equal "$(jq '[.threads[].samples.weight[]] | add' out.json)" "$expected"
	contains "$(pprof -top -sample_index=0 out.pb.gz 2>/dev/null)" "of $expected total"
	contains "$(callgrind_annotate out.callgrind | grep 'PROGRAM TOTALS')" "$expected (100.0%)"
	contains "$(drive out.html "say(shown('total').textContent)")" ": $expected "
	contains "$(<out.dot)" ": $expected (count)"
	equal "$(awk '/Call graph/ { exit } $1 ~ /^[0-9]/ { n = $2 } END { print n }' out.gprof)" \
		"$expected.00"
}

@test "every output gives the same total for the same selection" {
	encode >in <<-END
		strings: ["", "faults", "count", "misses", "main", "work", "tenant", "blue"]
		sample_types: [{type_text: 1 unit_text: 2}, {type_text: 3 unit_text: 2}]
		functions: [{id: 1 name_text: 4}, {id: 2 name_text: 5}]
		locations: [{id: 1 lines: {function_id: 1}}, {id: 2 lines: {function_id: 2}}]
		samples: [{location_ids: [2, 2, 1] values: [100, 1] labels: {key_text: 6 value_text: 7}},
			{location_ids: 1 values: [20, 2] labels: {key_text: 6 value_text: 7}},
			{location_ids: [2, 1] values: [300, 4]}]
	END
	totals_are 420 --event faults in
	totals_are 120 in event:faults label:tenant=blue
}

@test "a format with no place for negative values refuses them" {
	printf 'a;b 5\na;c -2\n' >in
	for out in out.html out.callgrind out.perf-script; do
		exits 1 opconvert -o "$out" in
		contains "$stderr" "in has negative values"
		[ ! -e "$out" ]
	done
	opconvert -o out.dot in
	contains "$(drawn out.dot)" "node c | total -28.57%"
}

@test "hostile names stay plain text in every output" {
	encode >in <<-'END'
		strings: ["", "<i>\"t\"\n", "</script>\\", "#a;b\n</script><script>say(1)</script>",
			"\"q\" &amp; \\N \033[31m \377 é\\"]
		sample_types: {type_text: 1 unit_text: 2}
		functions: [{id: 1 name_text: 3}, {id: 2 name_text: 4}]
		locations: [{id: 1 lines: {function_id: 1}}, {id: 2 lines: {function_id: 2}}]
		samples: {location_ids: [2, 1] values: 7}
	END
	outer='#a;b\x0a</script><script>say(1)</script>'
	inner='"q" &amp; \N \x1b[31m \xff é'\\
	for out in out.{folded,callgrind,html,dot,gprof,pb.gz,json,perf-script}; do
		opconvert -o "$out" in
		zcat -f "$out" | tr -d '\200-\377' | grep -qF '[31m'
		[[ $out == *.gz ]] || iconv -f UTF-8 -t UTF-8 "$out" >/dev/null
		lacks "$(zcat -f "$out" | tr -d '\0')" $'\e[31m'
	done
	equal "$(<out.folded)" '\x23a\x3bb\x0a</script><script>say(1)</script>;'"${inner/;/\\x3b} 7"
	equal "$(folded out.folded)" "$(<out.folded)"
	equal "$(drive out.html 'hover(0.5, 1); hover(0.5, 2); say(shown("title").textContent)' |
		sed 's/ | .*//')" "$outer"$'\n'"$inner"$'\n''<i>"t"\x0a'
	for text in "$(drawn out.dot)" "$(<out.gprof)" "$(pprof -top out.pb.gz 2>/dev/null)" \
		"$(callgrind_annotate --inclusive=yes out.callgrind)" "$(<out.perf-script)" \
		"$(jq -r '.threads[].stringArray[]' out.json)"; do
		contains "$text" "$outer"
		contains "$text" "$inner"
	done
}

@test "lines, inlined frames, addresses and start lines reach pprof and callgrind" {
	needs_perf_events
	cat >hot.c <<-'END'
		static volatile unsigned sink;
		static inline __attribute__((always_inline)) void inner(void)
		{
			for (unsigned i = 0; i < 150000000; i++) sink += i;
		}
		__attribute__((noinline)) void outer(void)
		{
			inner();
		}
		int main(void) { outer(); return 0; }
	END
	gcc -O1 -g -fno-omit-frame-pointer -fno-pie -no-pie -o hot hot.c
	operf -g -o run.opa ./hot
	opconvert -o out.pb.gz run.opa
	opconvert -o out.callgrind run.opa
	contains "$(folded run.opa)" "outer;inner "

	# The lines that hold nearly all of the cost, flat or cumulative.
	hot_lines() { awk -v c="$1" '$c > 20 && $3 ~ /^[0-9]+:/ { print $3 + 0 }'; }
	equal "$(pprof -sample_index=0 -list '^inner$' out.pb.gz 2>/dev/null | hot_lines 1)" 4
	equal "$(pprof -sample_index=0 -list '^outer$' out.pb.gz 2>/dev/null | hot_lines 2)" 8
	# What Go's compiler needs: samples/count, inlined frames, and each function's first line.
	raw=$(pprof -raw out.pb.gz 2>/dev/null | sed -E "s/(:[0-9]+):0 s=/\1 s=/")
	contains "$raw" "samples/count"
	contains "$raw" "inner $PWD/hot.c:4 s=2"
	contains "$raw" "outer $PWD/hot.c:8 s=6"
	address=$(awk '/ inner .*:4 / { print $2; exit }' <<<"$raw")
	equal "$(addr2line -f -e hot "$address" | head -n 1)" inner
	contains "$(<out.callgrind)" $'\n'"$address 4 "
	callgrind_annotate --auto=yes out.callgrind | grep -E '^ *[0-9,]+ \( ?(9[0-9]|100)\..*sink \+= i'
}

@test "-f opa keeps times, so that a later selection still works" {
	needs_perf_events
	compile thirds thirds.c
	operf -g -o run.opa ./thirds >/dev/null
	opconvert -o part.opa run.opa time:0-0.2
	equal "$(folded part.opa time:0.1-0.2)" "$(folded run.opa time:0.1-0.2)"
	(($(info part.opa .samples) < $(info run.opa .samples)))
	exits 1 opconvert -o run.opa run.opa
}

@test "go build -pgo inlines the call that a recording shows to be hot" {
	needs_perf_events
	export HOME=$BATS_FILE_TMPDIR GOTOOLCHAIN=local GOFLAGS=-buildvcs=false
	(($(go env GOVERSION | cut -d. -f2) >= 21)) ||
		skip "needs Go 1.21"
	cat >main.go <<-'END'
		package main

		func step(x uint64) uint64 {
			for i := uint64(0); i < 8; i++ {
				x = (x^x<<13)*3 + (x^x>>7)*5 + (x^x<<17)*7 + (x^x>>3)*9 + (x^x<<5)*11
				x = (x^x<<11)*3 + (x^x>>9)*5 + (x^x<<19)*7 + (x^x>>2)*9 + (x^x<<6)*11
				x = (x^x<<12)*3 + (x^x>>8)*5 + (x^x<<18)*7 + (x^x>>4)*9 + (x^x<<7)*11 + i
			}
			return x
		}

		func main() {
			x := uint64(1)
			for i := 0; i < 4000000; i++ {
				x = step(x)
			}
			println(x)
		}
	END
	lacks "$(go build -gcflags=-m -o program main.go 2>&1)" 'inlining call to step'
	operf -g -o run.opa ./program
	opconvert -o cpu.pgo run.opa
	contains "$(go build -pgo=cpu.pgo -gcflags=-m -o program main.go 2>&1)" 'inlining call to step'
}
