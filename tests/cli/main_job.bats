#!/usr/bin/env bats
# Record a program, delete it, and read the archive with opreport and with the real viewers.

load helpers

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	compile thirds thirds.c
	readelf -n thirds | awk '/Build ID/ { print $3 }' >build-id
	operf -g -e cpu-clock -o run.opa --label team=storage ./thirds 2
	rm thirds
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/{run.opa,build-id} .
}

@test "time spent 3:2:1 is reported so, without the binary" {
	between "$(percent_in run.opa heavy)" 45 55
	between "$(percent_in run.opa medium)" 28.3 38.3
	between "$(percent_in run.opa light)" 11.7 21.7
}

@test "the image summary has OProfile's layout" {
	needs_root
	exits 0 opreport run.opa
	[[ ${lines[0]} == 'CPU: '* ]]
	equal "${lines[1]}" 'Counted cpu-clock events (CPU time in nanoseconds) with a unit mask of 0x00 (No unit mask) count 1003009'
	equal "${lines[2]}" 'cpu-clock:1003009|'
	equal "${lines[3]}" '  samples|      %|'
	equal "${lines[4]}" '------------------'
	equal "${lines[5]}" "$(printf '%9d 100.000 thirds' "$(info run.opa .samples)")"
}

@test "the call graph puts main above each of the three" {
	exits 0 opreport -c -n run.opa
	for function in heavy medium light; do
		grep -B1 -E "^[0-9].* $function\$" <<<"$output" | head -n 1 | grep -E '^  [0-9]+ .* main$'
		grep -E "^  $(samples_in run.opa $function) .* $function \[self\]\$" <<<"$output"
	done
}

@test "go tool pprof gives opreport's totals" {
	opconvert -o run.pb.gz run.opa
	pprof -top -sample_index=samples -nodefraction=0 run.pb.gz >top
	contains "$(cat top)" "of $(info run.opa .samples) total"
	for function in heavy medium light; do
		equal "$(awk -v f=$function '$NF == f { print $1 }' top)" "$(samples_in run.opa $function)"
	done
	contains "$(pprof -top -unit=ns run.pb.gz)" "of $(info run.opa '.events[0].weight')ns total"
}

@test "pprof has the program's mapping first, its build-id, and thread and user labels" {
	opconvert -o run.pb.gz run.opa
	pprof -raw run.pb.gz >raw
	grep -x 'samples/count cpu-clock/nanoseconds\[dflt\]' raw
	grep -A1 '^Mappings' raw | grep "/thirds $(cat build-id) \[FN\]"
	grep 'thread:\[thirds\]' raw
	grep 'team:\[storage\]' raw
	grep -E 'pid:\[[0-9]+\] tid:\[[0-9]+\]' raw
}

@test "callgrind_annotate gives opreport's totals" {
	opconvert -o callgrind.out.run run.opa
	callgrind_annotate --threshold=100 callgrind.out.run 2>errors | tr -d , >listing
	equal "$(cat errors)" ''
	equal "$(awk '/PROGRAM TOTALS/ { print $1 }' listing)" "$(info run.opa .samples)"
	for function in heavy medium light; do
		equal "$(awk "/:$function / { print \$1 }" listing)" "$(samples_in run.opa $function)"
	done
}

@test "folded stacks add up to the same totals, in counts or weights" {
	equal "$(folded run.opa | awk '{ n += $NF } END { print n }')" "$(info run.opa .samples)"
	equal "$(folded run.opa --weights | awk '{ n += $NF } END { printf "%.0f", n }')" \
		"$(info run.opa '.events[0].weight')"
	equal "$(folded run.opa | awk '/;heavy / { n += $NF } END { print n }')" "$(samples_in run.opa heavy)"
}

@test "zstd and protoc read the archive" {
	zstd -q -t run.opa
	zstd -dc run.opa | protoc -I"$SOURCE_DIR/spec" --decode=oparchive.Archive archive.proto >decoded
	grep 'name: "heavy"' decoded
	grep "host: \"$(uname -n)\"" decoded
	grep "sample_count: $(info run.opa .samples)\$" decoded
}

@test "the schema inside the archive is enough to decode it" {
	zstd -dc run.opa | protoc -I"$SOURCE_DIR/spec" --decode=oparchive.Archive archive.proto >expected
	python3 -c '
import ast, sys
line = next(line for line in open("expected") if line.strip().startswith("schema:"))
sys.stdout.buffer.write(ast.literal_eval("b" + line.split(": ", 1)[1]))' >schema
	zstd -dc run.opa | protoc --descriptor_set_in=schema --decode=oparchive.Archive archive.proto | cmp - expected
}

@test "opinfo shows the run, CPU, event, build-id, losses and sizes" {
	exits 0 opinfo --verify run.opa
	contains "$output" 'verified: true'
	contains "$output" 'command: ./thirds 2'
	contains "$output" "build_id: $(cat build-id)"
	contains "$output" 'name: cpu-clock'
	contains "$output" 'lost_records: 0'
	equal "$(info run.opa '.runs[0] | [.kernel, .architecture, .labels.team] | join(" ")')" "$(uname -rm) storage"
	[[ $(info run.opa '.runs[0].cpu.type') != null ]]
	equal "$(info run.opa '([.tables[].bytes] | add) + .other_bytes')" "$(stat -c %s run.opa)"
	equal "$(info run.opa '[.images[].samples] | add')" "$(info run.opa .samples)"
}

@test "an archive reads the same from a pipe" {
	# shellcheck disable=SC2002 # The point is that it cannot seek.
	equal "$(cat run.opa | opreport -l -)" "$(opreport -l run.opa)"
}
