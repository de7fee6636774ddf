#!/usr/bin/env bats
# Recursion, equal names, and the handling of output files.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	compile recursion recursion.c
	operf -g -o run.opa ./recursion
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/{run.opa,recursion} .
}

# The samples that have a function anywhere in their stacks.
inclusive() {
	folded "$1" | awk -v f=";$2;" '{ n = $NF; sub(/ [0-9]+$/, "") } index(";" $0 ";", f) { sum += n } END { print sum }'
}

@test "under recursion, callgrind_annotate and pprof count a sample once in each total" {
	opconvert -o callgrind.out run.opa
	opconvert -o run.pb.gz run.opa
	callgrind_annotate --inclusive=yes --threshold=100 callgrind.out | tr -d , >listing
	pprof -top -sample_index=samples -nodefraction=0 run.pb.gz >top
	equal "$(awk '/PROGRAM TOTALS/ { print $1 }' listing)" "$(info run.opa .samples)"
	for function in main descend even odd leaf; do
		equal "$(awk "/:$function \\[/ { print \$1 }" listing)" "$(inclusive run.opa $function)"
		equal "$(awk -v f=$function '$NF == f { print $4 }' top)" "$(inclusive run.opa $function)"
	done
}

@test "the calls in a callgrind file have no cycle, which KCachegrind would regroup" {
	opconvert -o callgrind.out run.opa
	awk -F'[()]' '/^fn=/ { caller = $2 } /^cfn=/ { print caller, $2; if (caller == $2) exit 1 }' callgrind.out >calls
	tsort calls >/dev/null
	grep -E '\(cycle: (even calls odd|odd calls even)\)' callgrind.out
}

@test "opreport -c counts a recursive call once for each sample" {
	exits 0 opreport -c -n run.opa
	grep -E "^  $(inclusive run.opa 'descend;descend') .* descend\$" <<<"$output"
	equal "$(awk -v total="$(info run.opa .samples)" '$1 + 0 > total' <<<"$output")" ''
}

@test "a stack deeper than the kernel follows is reported as cut short" {
	operf --call-graph=fp -o deep.opa ./recursion $(($(cat /proc/sys/kernel/perf_event_max_stack) + 10))
	exits 0 opreport -c deep.opa
	contains "$stderr" 'stacks are cut short'
	# Here descend is the root of some stacks, which both viewers would otherwise undercount.
	cat run.opa >>deep.opa
	opconvert -o callgrind.out deep.opa
	equal "$(callgrind_annotate --inclusive=yes callgrind.out | tr -d , | awk '/:descend \[/ { print $1 }')" \
		"$(inclusive deep.opa descend)"
}

@test "functions with one name in two programs stay apart, in folded stacks if that is asked for" {
	compile one thirds.c
	compile two thirds.c -O2
	operf -g -o two.opa sh -c './one 0.2; ./two 0.2'
	opconvert -o callgrind.out two.opa
	opconvert -o run.pb.gz two.opa
	equal "$(opreport -l two.opa | grep -c ' heavy$')" 2
	for text in "$(folded two.opa --image-names)" "$(pprof -top run.pb.gz)" \
		"$(callgrind_annotate --inclusive=yes callgrind.out)"; do
		contains "$text" 'heavy [one]'
		contains "$text" 'heavy [two]'
	done
}

@test "an output never replaces its input" {
	ln -s run.opa link.pb.gz
	ln run.opa hard.pb.gz
	for name in run.opa link.pb.gz hard.pb.gz; do
		exits 1 opconvert -f pprof -o $name run.opa
		contains "$stderr" 'also an input'
	done
	exits 1 opreport -o run.opa run.opa
	cmp run.opa "$BATS_FILE_TMPDIR/run.opa"
}

@test "an output that cannot be written whole leaves the old one" {
	echo old >callgrind.out
	run -1 bash -c 'ulimit -f 1; opconvert -o callgrind.out run.opa'
	contains "$output" 'cannot write to callgrind.out: File too large'
	equal "$(cat callgrind.out)" old
	equal "$(find . -name '.oparchive*')" ''
	run -1 bash -c 'opreport run.opa >/dev/full'
	contains "$output" 'No space left'
}

@test "an unknown format or event gets the known ones" {
	exits 1 opconvert -o run.xyz run.opa
	contains "$stderr" 'choose one with -f'
	exits 1 opconvert -f ppprof -o out run.opa
	contains "$stderr" callgrind
	exits 1 opconvert --event nothing -o out.folded run.opa
	contains "$stderr" "$(info run.opa '.events[0].name')"
	[[ ! -e out.folded ]]
}

@test "callgrind says that sampled calls were not counted, and few samples get a warning" {
	printf '%s\n' 'main;work 7' 'main 2' >few.folded
	exits 0 opconvert -f callgrind -o - few.folded
	contains "$output" 'desc: Calls: sampling does not count calls'
	equal "$(grep -o '^calls=[0-9]*' <<<"$output" | uniq)" calls=1
	contains "$stderr" 'with only 9 samples'
}

@test "a callgrind file follows the format's grammar, and its totals are those of its lines" {
	opconvert -o out.callgrind run.opa
	name='[A-Za-z][A-Za-z0-9]*' position='0x[0-9a-f]+ [0-9]+'
	header="# callgrind format|version: 1|(creator|cmd): .*|desc: $name: .*|positions: instr line"
	header+="|event: $name : .*|events:( $name)+|(summary|totals):( [0-9]+)+"
	body="|(c?ob|fl|cfi|c?fn)=\([0-9]+\)( .+)?|calls=[1-9][0-9]* $position|$position( [0-9]+)+"
	exits 1 grep -Evx "$header|$body" out.callgrind
	own=$(awk '/^0x/ && !call { count += $3; weight += $4 } { call = /^calls=/ }
		END { printf "%.0f %.0f", count, weight }' out.callgrind)
	equal "$(tail -n 1 out.callgrind)" "totals: $own"
}

@test "a callgrind file names a command only if all its runs had it" {
	operf -o same.opa ./recursion
	operf -o other.opa sh -c ./recursion
	contains "$(opconvert -f callgrind -o - run.opa same.opa 2>/dev/null)" 'cmd: ./recursion'
	lacks "$(opconvert -f callgrind -o - run.opa other.opa 2>/dev/null)" 'cmd:'
}

@test "in a pprof file, the program's mapping comes first and each address lies in its own" {
	opconvert -o out.pb.gz run.opa
	gzip -dc out.pb.gz | protoc -I"$SOURCE_DIR/spec" --decode=pprof.Profile pprof.proto | awk '
		/^[a-z]/ { message = $1 }
		message == "mappings" && $1 == "id:" { id = $2 }
		$1 == "start:" { start[id] = $2 }
		$1 == "limit:" { limit[id] = $2 }
		$1 == "mapping_id:" { id = $2 }
		$1 == "address:" { checked++; wrong += $2 < start[id] || $2 >= limit[id] }
		END { exit wrong || checked < 5 }'
	pprof -raw out.pb.gz | grep -A 1 '^Mappings' | grep '/recursion '
}

@test "missing lines get a warning only where lines were asked for" {
	cc -O2 -o bare "$SOURCE_DIR/examples/thirds.c"
	operf -g -o bare.opa ./bare 0.3
	exits 0 opconvert -o flames.html bare.opa
	lacks "$stderr" 'source line'
	exits 0 opreport -l -g bare.opa
	contains "$stderr" 'source line'
}
