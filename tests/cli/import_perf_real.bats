#!/usr/bin/env bats
# Real recordings, from this machine and from others, against what perf itself says of them.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load perf

setup_file() {
	cd "$BATS_FILE_TMPDIR" && compile thirds thirds.c
}

needs_perf() {
	needs_perf_events
	perf version >/dev/null 2>&1 || skip "perf is not installed"
	cp "$BATS_FILE_TMPDIR/thirds" .
}

record() {
	perf --buildid-dir cache record -q -o "$@" ./thirds 0.15
}

# agrees_with_perf FILE: out.opa has each of its samples. Aliases make other names differ.
agrees_with_perf() {
	perf --buildid-dir cache script -i "$1" -G --ns -F pid,tid,time,period,ip,sym,dso |
		sed -E 's|^ *([0-9]+)/([0-9]+) +0*([0-9]*)\.([0-9]+): +([0-9]+) +[0-9a-f]+ (.*) \((.*)\)$|\1 \2 \3\4 \5 \7 \6|' |
		awk '$5 !~ /thirds$/ || $6 !~ /^(heavy|medium|light|main)$/ { NF = 5 } 1' | sort >expected
	listed out.opa pid tid time weight image symbol |
		awk '$5 !~ /thirds$/ || $6 !~ /^(heavy|medium|light|main)$/ { NF = 5 } 1' | sort >got
	diff expected got
	between "$(grep -c heavy got)" 10 100000
}

# matches_its_machine FOLDER CASE: each sample's thread, time, weight, object and symbol.
matches_its_machine() {
	xz -dc "$1/kallsyms.xz" >kallsyms
	imports 0 --root "$1/root" --kallsyms kallsyms "$1/$2.perf.data"
	# The root has no libc and no loader.
	xz -dc "$1/$2.leaf.txt.xz" | tr -d '():' | sed 's/\[unknown\] /? /; s/+0x[0-9a-f]*//' |
		awk '{ sub(/\./, "", $3); print $1, $2, $3, $4, $8, $7 }' |
		awk '$5 ~ /^\/lib/ { $6 = "?" } 1' >expected
	listed out.opa thread pid tid time weight image symbol |
		awk '{ print $1, $2 "/" $3, substr($4, 1, length($4) - 3), $5, $6, $7 }' >got
	diff expected got
	between "$(wc -l <got)" 100 2000
}

@test "recordings from s390x and 32-bit ARM match their own machines, sample by sample" {
	matches_its_machine "$SOURCE_DIR/tests/data/perf/s390x" pipe
	equal "$(info out.opa '.runs[0] | .architecture, .word_bits, .byte_order' | xargs)" 's390x 64 big'
	matches_its_machine "$SOURCE_DIR/tests/data/perf/s390x" zstd
	matches_its_machine "$SOURCE_DIR/tests/data/perf/armhf" zstd
	equal "$(info out.opa '.runs[0] | .architecture, .word_bits, .byte_order' | xargs)" 'armv7l 32 little'
}

@test "nothing on this machine names a foreign recording" {
	for machine in s390x armhf; do
		imports 0 "$SOURCE_DIR/tests/data/perf/$machine/zstd.perf.data"
		equal "$(grep -o '[0-9.]*% of samples have no' <<<"$stderr" | awk '{ n += $1 } END { print n }')" 100
		equal "$(listed out.opa stack | tr -d '?;\n')" ''
	done
}

@test "every foreign recording of the corpus matches its machine" {
	needs_shared corpus/foreign/perf
	for machine in s390x armhf; do
		for case in fp pipe zstd dwarf; do
			matches_its_machine "$SHARED_DIR/corpus/foreign/perf/$machine" $case
		done
	done
	# ARM's own perf gave no callers here. The program's source says what they must be.
	equal "$(listed out.opa stack | grep -o 'tree_leaf;.*' | sort -u)" \
		"tree_leaf$(printf ';demo_tree%.0s' {1..6});main;?"
}

@test "s390x's stacks are unwound to the frames that its perf printed, as far as the root has files" {
	needs_shared corpus/foreign/perf
	folder=$SHARED_DIR/corpus/foreign/perf/s390x
	imports 0 --root "$folder/root" "$folder/dwarf.perf.data"
	xz -dc "$folder/dwarf.script.txt.xz" | awk '
		/cpu-clock/ { stack = ""; ended = 0 }
		/\(\/lib/ { ended = 1 }
		/\(\/srv\/demo/ && !ended { sub(/\+0x.*/, "", $2); stack = stack ";" $2 }
		!NF { print stack }' >expected
	listed out.opa stack | sed 's/^/;/; s/;?//g' >got
	# In three samples perf went on to a caller, descend, that never calls demo_tree.
	sed -i 's/^\(;tree_leaf;demo_tree\);descend.*/\1/' expected
	diff expected got
	contains "$(<got)" ';spin;descend;descend;main'
}

@test "ARM's stacks in the program and its library are those that its perf printed" {
	folder=$SOURCE_DIR/tests/data/perf/armhf
	imports 0 --root "$folder/root" "$folder/zstd.perf.data"
	xz -dc "$folder/zstd.script.txt.xz" | awk '
		/cpu-clock/ { stack = ""; ended = 0 }
		/\(\[unknown\]\)/ { ended = 1 }
		/\(\/srv\/demo/ && !ended { sub(/\+0x.*/, "", $2); stack = stack ";" $2 }
		!NF { print stack }' >expected
	listed out.opa stack | sed 's/^/;/; s/;?//g' >got
	diff expected got
	contains "$(<got)" ';tree_leaf;'
}

@test "the public files match their expected values, for each event and each object" {
	needs_shared corpus/public/perf
	folder=$SHARED_DIR/corpus/public/perf
	mapfile -t files < <(tail -n +2 "$folder/expected.tsv" | cut -f1 | uniq)
	equal ${#files[@]} 18
	for file in "${files[@]}"; do
		imports 0 "$folder/$file"
		awk -F '\t' -v file="$file" '$1 == file { print $3, $5, $6, $7 }' "$folder/expected.tsv" | sort >expected
		# Its two events for cycles are one here. The second has no samples.
		[[ $file != perf.data.hybrid_topology ]] || sed -i '/^1 \* 0 0$/d; s/^2 /1 /' expected
		{
			info out.opa '.events | to_entries[] | "\(.key) * \(.value.samples) \(.value.weight)"'
			listed out.opa event image weight | awk '
				{ count[$1 " " $2]++; weight[$1 " " $2] += $3 }
				END { for (key in count) printf "%s %d %.0f\n", key, count[key], weight[key] }'
		} | sort >got
		diff expected got || fail "in $file"
	done
}

@test "the public files' losses and machines are kept" {
	needs_shared corpus/public/perf
	cd "$SHARED_DIR/corpus/public/perf"
	equal "$(info perf.data.lost_samples-4.4 .losses.lost_samples)" 2
	equal "$(info perf.data.hw_and_sw-3.4 .losses.throttled)" 27
	equal "$(info perf.data.hybrid_topology '.runs[0].cpu | .type, .core_types' | xargs)" \
		'GenuineIntel-6-186 cpu_core=0-3 cpu_atom=4-11'
	equal "$(info sleep.compressed.data '.runs[0].cpu.type')" 0x41-8-0xd08
}

@test "each of perf's ways to record is read as perf reads it" {
	needs_perf
	needs_perf_call_graphs
	for options in '' -g '-g -z' '-g --threads' '-z --threads' '--buildid-mmap -c 500000' \
		'--call-graph dwarf,1024' '-d -k monotonic'; do
		rm -rf in cache
		# shellcheck disable=SC2086
		record in -e cpu-clock $options
		rm -rf cache
		imports 0 in
		agrees_with_perf in || fail "with $options"
	done
}

@test "a newer perf's recordings are read as it reads them" {
	needs_perf
	needs_perf_call_graphs
	needs_newer_perf
	perf() { "${NEWER_PERF[@]}" "$@"; }
	for options in '' '-g -z' '-g --threads' '--buildid-mmap --call-graph dwarf,1024'; do
		rm -rf in cache
		# shellcheck disable=SC2086
		record in -e cpu-clock $options
		rm -rf cache
		imports 0 in
		lacks "$stderr" 'does not know'
		agrees_with_perf in || fail "with $options"
	done
	record - -e cpu-clock -g | tee piped | opimport -o out.opa -
	agrees_with_perf piped
}

@test "call chains that the kernel deferred are whole" {
	needs_perf
	compile defer.so defer_callers.c -shared -fPIC
	LD_PRELOAD=$PWD/defer.so perf record -q -B --buildid-mmap -e cpu-clock -g -o in ./thirds 0.15 ||
		skip "the kernel cannot defer call chains"
	# The marker that stands for the user's frames.
	grep -qaP '\x80\xfd\xff{6}' in
	imports 0 in
	between "$(share_of out.opa 'main;heavy')" 35 65
	between "$(share_of out.opa 'main;heavy' heavy)" 95 100
}

@test "perf's pipe is read as it is written" {
	needs_perf
	needs_perf_call_graphs
	record - -e cpu-clock -g | tee in | opimport -o out.opa -
	agrees_with_perf in
	contains "$(listed out.opa stack)" $'\nheavy;main;'
}

@test "a flat report, which builds no stacks, is that of the imported archive" {
	needs_perf
	needs_perf_call_graphs
	for options in '' -g '-g -z' '--call-graph dwarf' '-g --sample-cpu -e page-faults'; do
		# shellcheck disable=SC2086 # They are several words.
		record in -e cpu-clock $options
		imports 0 in
		report=$(opreport -d in 2>/dev/null)
		contains "$report" heavy
		equal "$report" "$(opreport -d out.opa 2>/dev/null)"
	done
}

@test "groups and leader sampling are read as perf reads them" {
	needs_perf
	for events in '{cpu-clock,page-faults}' '{cpu-clock,page-faults}:S'; do
		record in -e "$events"
		imports 0 in
		agrees_with_perf in
		equal "$(info out.opa '.events[] | .name, .samples > 0' | xargs)" 'cpu-clock true page-faults true'
	done
}

@test "a killed perf leaves samples with names" {
	needs_perf
	./thirds 60 &
	program=$!
	perf record -q -N -e cpu-clock -m 1 -o in -p $program &
	recorder=$!
	eventually has_samples in 100
	kill -KILL $recorder $program
	wait $recorder || true
	imports 3 in
	contains "$stderr" 'perf was killed'
	between "$(percent_in out.opa heavy)" 25 75
}

@test "a program that was rebuilt or overwritten is not used, even with no build-id recorded" {
	needs_perf
	compile other thirds.c -O0
	for change in 'cp other thirds' 'cp -p other thirds' 'rm thirds && cp -p other thirds'; do
		cp "$BATS_FILE_TMPDIR/thirds" .
		record in -e cpu-clock -z
		equal "$(listed in symbol | grep -m1 -x heavy)" heavy
		sleep 0.02
		eval "$change"
		imports 0 in
		equal "$(listed out.opa image symbol | grep thirds | sort -u)" "$PWD/thirds ?"
		[[ $stderr == *%*build* ]]
	done
}

@test "an import has operf's events, images and addresses, so the two merge" {
	needs_perf
	needs_perf_call_graphs
	script='./thirds 0.1; head -c 50M /dev/urandom >/dev/null'
	operf -e cpu-clock -o ours.opa sh -c "$script"
	for options in -g -z; do
		perf --buildid-dir cache record -q -e cpu-clock $options -o in sh -c "$script"
		opmerge -o both.opa ours.opa in
		equal "$(info both.opa '[.images[].path] | length - (unique | length)')" 0
		equal "$(opreport both.opa 2>/dev/null | grep -c ^Counted)" 1
		equal "$(opreport -l both.opa 2>/dev/null | grep -c ' heavy$')" 1
		equal "$(samples_in both.opa heavy)" $(($(samples_in ours.opa heavy) + $(samples_in in heavy)))
		equal "$(info in '.runs[0].cpu.type')" "$(info ours.opa '.runs[0].cpu.type')"
	done
}

@test "this machine's kernel and vDSO name its own recordings, with or without build-ids" {
	needs_perf
	needs_root
	script='import os, time
while time.process_time() < 0.2: [time.monotonic() for _ in range(3000)]; os.urandom(30000)'
	for options in -N -z; do
		perf record -q -e cpu-clock $options -o in python3 -c "$script"
		imports 0 in
		equal "$(info out.opa '[.images[] | select(.kind != "file") | .build_id != null] | unique[]')" true
		equal "$(info out.opa '[.images[].kind] | contains(["kernel", "vdso"])')" true
		perf --buildid-dir cache script -i in -F ip,sym,dso | awk '/kallsyms/ { print $2 }' |
			sort | uniq -c | sort -rn | head -n 1 >top
		read -r count name <top
		equal "$(listed out.opa image symbol | grep -cxF "[kernel.kallsyms] $name")" "$count"
	done
}
