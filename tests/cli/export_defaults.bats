#!/usr/bin/env bats
# What exports do unless told otherwise: follow weights, keep arguments out, and give steady names.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	compile faults page_faults.c
	operf -g -e page-faults -o faults.opa ./faults
	compile one thirds.c -g0
	compile two thirds.c -g0 -Dheavy=other -Wl,--build-id=uuid
	operf -g -e cpu-clock:250000 -o one.opa ./one 0.15 --password=hunter2
	operf -g -e cpu-clock:2500000 -o two.opa ./two 0.15
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/* .
}

# near VALUE EXPECTED: within one and a half.
near() {
	between "$1" "$(awk "BEGIN { print $2 - 1.5 }")" "$(awk "BEGIN { print $2 + 1.5 }")"
}

# follow_weights FILE FUNCTION: every output gives it the share that opreport does.
follow_weights() {
	local expected samples
	expected=$(percent_in "$1" "$2")
	samples=$(info "$1" .samples)
	near "$(share_of "$1" ";$2 [0-9]+$")" "$expected"

	reads opreport --xml "$1" >report.xml
	count=$(xmllint --xpath "sum(//symbol[@idref = //symboldata[@name = '$2']/@id]/count)" report.xml)
	equal "$(xmllint --xpath 'sum(//symbol/count)' report.xml)" "$samples"
	near "$count" "$samples * $expected / 100"

	reads opconvert -o out.pb.gz "$1"
	pprof -top -sample_index=samples out.pb.gz >top
	contains "$(<top)" "of $samples total"
	near "$(awk -v f="$2" '$NF == f { print $1 }' top)" "$samples * $expected / 100"

	reads opconvert -o callgrind.out "$1"
	near "$(callgrind_annotate --auto=no callgrind.out | grep -m 1 ":$2 \[" | cut -d '(' -f 2 | cut -d % -f 1 | xargs)" "$expected"
}

@test "outputs follow the weights when the kernel adjusts the period" {
	by_count=$((100 * $(samples_in faults.opa fast) / $(info faults.opa .samples)))
	((by_count < 80))
	between "$(percent_in faults.opa fast)" 85 95
	follow_weights faults.opa fast
	reads opgprof faults.opa lib-image:faults
	between "$(gprof -b -p faults gmon.out | awk '$NF == "fast" { print $1 }')" 85 95
}

@test "outputs follow the weights of runs at different rates" {
	opmerge -o both.opa one.opa two.opa
	between "$(percent_in both.opa other)" 20 45
	follow_weights both.opa other
	equal "$(folded both.opa --event samples | awk '{ n += $NF } END { print n }')" "$(info both.opa .samples)"
}

@test "with equal weights, outputs hold the counts of samples" {
	samples=$(samples_in one.opa heavy)
	equal "$(folded one.opa | awk '/;heavy [0-9]+$/ { n += $NF } END { print n }')" "$samples"
	contains "$(reads opreport --xml one.opa)" ">$samples<"
	contains "$(reads opconvert -f callgrind -o - one.opa)" 'events: Samples '
}

@test "no export holds the command's arguments, unless it is asked to" {
	formats=$(opconvert --help | sed -n '/^Formats/,/^$/s/^  \([^ ]*\) .*/\1/p' | grep -vx opa)
	contains "$formats" callgrind
	# Profiles for compilers need lines.
	compile lined thirds.c
	operf -o lined.opa ./lined 0.1 --password=hunter2
	# Servers rewrite their command line as one string.
	operf -o titled.opa bash -c 'exec -a "server --password=hunter2" ./lined 5' 3>&- &
	recorder=$!
	eventually pgrep -P $recorder -f '^server '
	server=$(pgrep -P $recorder)
	operf -p "$server" --duration 0.2 -o attached.opa
	kill "$server"
	wait $recorder || true
	for input in lined.opa attached.opa; do
		contains "$(reads opinfo $input)" hunter2
		for format in $formats; do
			reads opconvert -f "$format" -o out $input
			lacks "$(gzip -dcf out | strings)" hunter2
		done
	done
	contains "$(reads opconvert -f flamegraph -o - one.opa)" '"./one"'
	for format in flamegraph callgrind; do
		contains "$(reads opconvert -f $format --arguments -o - one.opa)" './one 0.15 --password=hunter2'
	done
}

@test "an export of a perf.data names the program, and not perf" {
	perf record -q -N -e cpu-clock -o perf.data ./one 0.1 --password=hunter2
	equal "$(reads opconvert -f callgrind -o - perf.data | grep ^cmd:)" 'cmd: one'
}

@test "a graph of several programs is not titled after the first" {
	lacks "$(reads opconvert -f flamegraph -o - one.opa two.opa)" ./one
}

@test "a folded name does not depend on what else was sampled" {
	folded one.opa --weights >one.folded
	folded two.opa --weights >two.folded
	equal "$(folded one.opa two.opa --weights | sort)" \
		"$(awk '{ n = $NF; sub(/ [0-9]+$/, ""); sum[$0] += n } END { for (s in sum) printf "%s %.0f\n", s, sum[s] }' ./*.folded | sort)"
	contains "$(folded one.opa --image-names)" ';main [one];heavy [one] '
}

@test "the ids in a pprof file count from 1, without gaps" {
	reads opconvert -o out.pb.gz one.opa two.opa image:two
	gzip -dc out.pb.gz | protoc -I"$SOURCE_DIR/spec" --decode=pprof.Profile pprof.proto | awk '
		/^[a-z]/ { table = $1 }
		$1 == "id:" { wrong += $2 != ++rows[table] }
		END { exit wrong || rows["locations"] < 3 || !rows["functions"] || !rows["mappings"] }'
}

@test "pprof shortens C++ names itself, and can show them whole" {
	echo 'main;_ZN5lexer11scan_stringIiEEvT_ 5' >cpp.folded
	reads opconvert -o out.pb.gz cpp.folded
	pprof -top out.pb.gz | grep ' lexer::scan_string$'
	contains "$(pprof -top -symbolize=demangle=full out.pb.gz)" 'lexer::scan_string<int>(int)'
	reads opconvert -D smart -o out.pb.gz cpp.folded
	contains "$(pprof -top -symbolize=none out.pb.gz)" 'lexer::scan_string<int>(int)'
}

@test "a difference matches builds in their own folders, and a compiler's clones" {
	for release in 1 2; do
		mkdir $release
		objcopy --redefine-sym heavy=heavy.isra.$release --remove-section .note.gnu.build-id one $release/app
		operf --label release=$release -o $release.opa sh -c "$release/app 0.1; ./two 0.05"
	done
	opmerge -o all.opa 1.opa 2.opa
	exits 0 opreport -l -n all.opa '{' label:release=1 '}' '{' label:release=2 '}'
	equal "$(grep heavy <<<"$output" | grep -cvE -e '\+\+\+|---') $(grep -c heavy <<<"$output")" '1 1'
}
