#!/usr/bin/env bats
# pprof files as input, checked with the real pprof.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

encode() {
	protoc -I"$SOURCE_DIR/spec" --encode=pprof.Profile pprof.proto
}

# heap [FIELDS]: four sample types, labels, an inlined frame and negative values.
heap() {
	encode <<-END
		strings: ["", "alloc_objects", "count", "alloc_space", "bytes", "inuse_objects",
			"inuse_space", "main", "grow", "inlined", "m.go", "tenant", "blue", "size", "a note"]
		sample_types: [{type_text: 1 unit_text: 2}, {type_text: 3 unit_text: 4},
			{type_text: 5 unit_text: 2}, {type_text: 6 unit_text: 4}]
		functions: [{id: 10 name_text: 7 system_name_text: 7 file_text: 10 start_line: 1},
			{id: 20 name_text: 8 system_name_text: 8 file_text: 10 start_line: 11},
			{id: 30 name_text: 9 system_name_text: 9 file_text: 10 start_line: 21}]
		locations: [{id: 5 lines: {function_id: 10 line: 3}},
			{id: 99999999999 lines: [{function_id: 30 line: 22}, {function_id: 20 line: 14}]}]
		samples: [{location_ids: [99999999999, 5] values: [1, 20, -3, -4000]
				labels: [{key_text: 11 value_text: 12}, {key_text: 13 number: -64 unit_text: 4}]},
			{location_ids: 5 values: [5, 60, 7, 9007199254740993]}]
		comment_text: 14
		${1:-}
	END
}

stacks() {
	pprof -raw -symbolize=none "$1" 2>/dev/null | python3 "$SOURCE_DIR/tests/programs/pprof_stacks.py"
}

round_trip() {
	opimport -o trip.opa "$1" 2>/dev/null
	opconvert -o trip.pb.gz trip.opa 2>/dev/null
	stacks "$1" >before
	stacks trip.pb.gz >after
	(($(wc -l <before) > 1))
	cmp -s before after || fail "$(diff before after | cut -c -400 | head)"
}

@test "import then export keeps types, units, signs, order, labels and inlined frames" {
	heap | gzip >in.pb.gz
	round_trip in.pb.gz
	contains "$(<after)" "inlined m.go:22 s=21|grow m.go:14 s=11;main m.go:3 s=1;"
	contains "$(<after)" "size:[-64 bytes] 1 20 -3 -4000"
	equal "$(pprof -comments trip.pb.gz 2>/dev/null | grep -v '^Caveat: \|^#oparchive ')" "a note"
}

@test "the default sample type is found by name, and is the last if there is none" {
	heap >in
	equal "$(folded in)" $'main 9007199254740993\nmain;grow;inlined -4000'
	for choice in 1:alloc_objects 3:alloc_space 5:inuse_objects; do
		heap "default_sample_type_text: ${choice%:*}" >in
		round_trip in
		contains "$(pprof -top trip.pb.gz 2>/dev/null)" "Type: ${choice#*:}"
		exits 0 opconvert -f folded -o - trip.opa
		contains "$stderr" "this is ${choice#*:};"
	done
}

@test "--event selects by either value's name" {
	heap >in
	equal "$(folded in --event alloc_objects)" $'main 5\nmain;grow;inlined 1'
	equal "$(folded in --event alloc_space)" $'main 60\nmain;grow;inlined 20'
	equal "$(folded in --event inuse_objects)" $'main 7\nmain;grow;inlined -3'
}

@test "types with equal names, or none, are not added up" {
	encode >in <<-END
		strings: ["", "time", "ms"]
		sample_types: [{type_text: 1 unit_text: 2}, {type_text: 1 unit_text: 2}, {unit_text: 2}]
		samples: {values: [1, 20, 300]}
	END
	equal "$(folded in --event time; folded in --event 'time#2'; folded in)" \
		$'[unknown] 1\n[unknown] 20\n[unknown] 300'
}

@test "the same file gives the same bytes, also from a pipe" {
	heap | gzip >in
	opimport -o a.opa in
	opimport -o - - <in | cmp - a.opa
}

@test "bare addresses get names from a file with the same build-id, and from no other" {
	compile program thirds.c -Wl,--build-id=0x0123456789abcdef
	address=$((0x$(nm program | awk '$3 == "main" { print $1 }') + 0x7000000 + 4))
	for id in 0123456789abcdef ffffffffffffffff; do
		encode >"$id" <<-END
			strings: ["", "samples", "count", "/lib/libc.so.6", "/gone/program", "$id"]
			sample_types: {type_text: 1 unit_text: 2}
			mappings: [{id: 1 start: 4096 limit: 8192 path_text: 3},
				{id: 2 start: 0x7000000 limit: 0x7100000 path_text: 4 build_id_text: 5}]
			locations: {id: 1 mapping_id: 2 address: $address}
			samples: {location_ids: 1 values: 9}
		END
	done
	equal "$(folded 0123456789abcdef --executable program)" "main 9"
	equal "$(folded ffffffffffffffff --executable program)" "/gone/program 9"
}

@test "legacy formats are recognised, and the remedy is given" {
	printf 'heap profile: 1: 2 [3: 4] @ heap/1048576\n1: 2 [3: 4] @ 0x1 0x2\n' >legacy.heap
	printf -- '--- contention:\ncycles/second=1\n' >legacy.contention
	for file in legacy.*; do
		exits 1 opreport "./$file"
		contains "$stderr" "$file is in one of pprof's legacy formats; convert it first"
	done
}

@test "other files are not taken for bare pprof, and are called what they are" {
	# The first two start with what reads as one whole field.
	{ printf 'BZh91AY&SY' && head -c 200 /dev/zero; } >bzip2
	{ printf '2\x20' && head -c 200 /dev/zero; } >binary
	echo '{ "nodes": [] }' >JSON
	printf 'Flat profile:\n\nEach sample counts as 0.01 seconds.\n' >report
	tar -czf tar JSON
	for file in bzip2 binary JSON report tar; do
		exits 1 opimport -o out.opa $file
		[[ $stderr == *"$file is not a profile: it is "*$file*'; '* ]] || fail "$stderr"
	done
}

@test "a file with no samples says so" {
	encode <<<'strings: ["", "samples", "count"] sample_types: {type_text: 1 unit_text: 2}' >in
	exits 1 opimport -o out.opa in
	contains "$stderr" "in holds no samples"
}

@test "damage leaves the whole records, and gives status 3" {
	heap | gzip >whole
	head -c -4 whole >short
	exits 3 opconvert -f folded -o - short
	contains "$stderr" "short is damaged: it is cut short"
	equal "$output" "$(folded whole)"
	printf 'XXXX' | cat short - >wrong-size
	exits 3 opimport -o out.opa wrong-size
	contains "$stderr" "values may be wrong"

	heap 'samples: [{location_ids: 5 values: 1}, {location_ids: [77, 5] values: [0, 0, 2, 2]}]' >in
	exits 3 opconvert -f folded -o - in
	equal "$output" $'main 9007199254740993\nmain;[unknown] 2\nmain;grow;inlined -4000'
	contains "$stderr" "1 samples lack a value"
	contains "$stderr" "refers to things that it does not define"
}

@test "a gzipped file that is cut anywhere never passes for whole" {
	heap | gzip >whole
	for ((size = 1; size < $(wc -c <whole); size += 5)); do
		head -c "$size" whole >short
		run opconvert -o out.pb.gz ./short
		((status == 1 || status == 3)) || fail "status $status at $size bytes"
	done
}

@test "joined files are refused, since their ids clash" {
	heap | gzip >one
	cat one one >two
	exits 1 opreport two
	contains "$stderr" "give the separate files to opmerge"
}

@test "functions that share a system name stay apart" {
	encode >in <<-END
		strings: ["", "samples", "count", "a:10", "a:90", "(anonymous)", "a.js"]
		sample_types: {type_text: 1 unit_text: 2}
		functions: [{id: 1 name_text: 3 system_name_text: 5 file_text: 6},
			{id: 2 name_text: 4 system_name_text: 5 file_text: 6},
			{id: 3 name_text: 4 system_name_text: 5 file_text: 6 start_line: 7}]
		locations: [{id: 1 lines: {function_id: 1}}, {id: 2 lines: {function_id: 2}},
			{id: 3 lines: {function_id: 3}}]
		samples: [{location_ids: 1 values: 1}, {location_ids: 2 values: 90}, {location_ids: 3 values: 9}]
	END
	equal "$(folded in)" $'a:10 1\na:90 99'
	contains "$(opconvert -f callgrind -o - in 2>/dev/null)" 'a:90 [a.js:7]'
	round_trip in
}

# pruned DROP KEEP: stacks through allocators, some of them inlined.
pruned() {
	encode <<-END
		strings: ["", "samples", "count", "main", "tc_malloc", "grow", "operator new[](unsigned long)",
			"tc_keep", "$1", "$2"]
		sample_types: {type_text: 1 unit_text: 2}
		functions: [{id: 1 name_text: 3}, {id: 2 name_text: 4}, {id: 3 name_text: 5},
			{id: 4 name_text: 6}, {id: 5 name_text: 7}]
		locations: [{id: 1 lines: {function_id: 1}}, {id: 2 lines: {function_id: 2}},
			{id: 3 lines: {function_id: 3}}, {id: 5 lines: {function_id: 5}},
			{id: 4 lines: [{function_id: 5}, {function_id: 4}, {function_id: 3}]}]
		samples: [{location_ids: [3, 2, 1] values: 1}, {location_ids: [5, 4, 1] values: 20},
			{location_ids: [3, 5, 1] values: 300}, {location_ids: [2, 3, 2] values: 4000}]
		drop_frames_text: 8 keep_frames_text: 9
	END
}

@test "drop_frames and keep_frames hide what pprof hides" {
	for drop in 'tc_.*|operator new(\\[\\])?' '(?i)(?:TC)_\\w+?|^operator\\snew[\\[\\]]*$'; do
		pruned "$drop" 'tc_k.*' >in
		equal "$(folded in)" $'main 1\nmain;grow 20\nmain;tc_keep;grow 300\ntc_malloc;grow 4000'
		round_trip in
	done
	pruned '((t+)+){1000}' '' >in
	opimport -o out.opa in 2>/dev/null
	contains "$(folded out.opa)" "main;tc_malloc;grow 1"
	contains "$(zstd -dc out.opa | tr -d '\0')" frames-not-dropped
}

@test "functions with the id 0 are read if it is clear which is meant" {
	start='strings: ["", "samples", "count", "f", "g"] sample_types: {type_text: 1 unit_text: 2}
		samples: {location_ids: [8, 7] values: 1}'
	encode >in <<<"$start functions: [{name_text: 3}, {id: 1 name_text: 4}]
		locations: [{id: 7 lines: {}}, {id: 8 lines: {function_id: 1}}]"
	equal "$(folded in)" "f;g 1"
	encode >in <<<"$start functions: [{name_text: 3}, {name_text: 4}]
		locations: [{id: 7 lines: {function_id: 7}}, {id: 8 lines: {function_id: 8}}]"
	equal "$(folded in)" "f;g 1"
	encode >in <<<"$start functions: [{name_text: 3}, {name_text: 4}]
		locations: [{id: 7 lines: {}}, {id: 8 lines: {}}]"
	exits 1 opreport in
	contains "$stderr" "more than one function with the id 0"
}

@test "every public pprof file keeps its stacks and its expected totals" {
	needs_shared corpus/public/pprof/expected.tsv
	corpus=$SHARED_DIR/corpus/public/pprof
	for file in $(tail -n +2 "$corpus/expected.tsv" | cut -f 1 | uniq); do
		round_trip "$corpus/$file"
	done
	while read -r file type _ total _; do
		options=(--event "$type")
		[[ $type != cpu ]] || options+=(--weights)
		equal "$(folded "$corpus/$file" "${options[@]}" | awk '{ n += $NF } END { printf "%.0f", n }')" "$total"
	done < <(tail -n +2 "$corpus/expected.tsv")
}
