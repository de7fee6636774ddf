#!/usr/bin/env bats
# The limits of docs/limits.md. Every program here runs in 256 MB.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load addresses

write() {
	python3 -B -S "$SOURCE_DIR/tests/tools/large_inputs.py" "$@"
}

# A sanitized program reserves terabytes, so there the cap is on each allocation instead.
capped() (
	[[ ${SANITIZED:-} ]] || ulimit -v 262144
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:max_allocation_size_mb=256 exec "$@"
)

# refuses FILE WORDS [ARGUMENT...]: the arguments are FILE by default.
refuses() {
	(($# > 2)) || set -- "$@" "$1"
	exits 1 capped opimport -o out.opa "${@:3}"
	contains "$stderr" "$1"
	contains "$stderr" "$2"
	[[ ! -e out.opa ]]
}

# refuses_each: a name for large_inputs.py and some words, on each line of standard input.
refuses_each() {
	local cases name words
	cases=$(cat)
	# shellcheck disable=SC2046 # The names have no spaces.
	write $(cut -d ' ' -f 1 <<<"$cases")
	while read -r name words; do
		refuses "$name" "$words"
	done <<<"$cases"
}

@test "a gzipped pprof file that inflates too far is refused, whatever it holds" {
	refuses_each <<-END
		pprof-many-samples limit of 524288 records, plus 16 for each stored byte
		pprof-empty-samples limit of 524288 records
		pprof-mappings limit of 524288 records
		pprof-long-samples limit of 16777216 bytes, plus 256 for each stored byte
		pprof-strings limit of 4194304 bytes of tables, plus 64 for each stored byte
		pprof-lines unpack it with 'gzip -d'
		pprof-record a record past the limit of 16 MiB
	END
}

@test "pprof's other limits" {
	refuses_each <<-END
		pprof-types sample types are past the limit of 256
		pprof-unpacked more than 64 MB to unpack
		pprof-deep stacks are nested past the limit of 16384
		pprof-labels 129 labels, past the limit of 128
		pprof-name past the limit of 1048576
		pprof-file longer than the limit of 4096 MiB
	END
	write pprof-at-limits
	equal "$(capped opinfo --json pprof-at-limits | jq .samples)" 100
}

@test "perf.data's limits" {
	refuses_each <<-END
		perf-many-samples limit of 524288 records, plus 16 for each stored byte
		perf-rounds unpack it with 'perf inject
		perf-long-samples limit of 33554432 bytes, plus 4096 for each stored byte
		perf-window a window past the limit of 128 MiB
		perf-events events past the limit of 65536
		perf-table a table past the limit of 64 MiB
	END
}

@test "copies of a stack may shrink as far as they like" {
	write perf-stack-copies
	equal "$(capped opinfo --json perf-stack-copies | jq .samples)" 2048
}

@test "a process that has called exec keeps no room for its parent's mappings" {
	write perf-forks
	equal "$(capped opinfo --json perf-forks | jq .samples)" 1
}

@test "the limits of folded stacks, gmon.out and OProfile's sample files" {
	refuses_each <<-END
		folded-deep line 1: stacks are nested past the limit of 16384
		folded-name line 2: a name of 1048577 bytes is past the limit of 1048576
		folded-line a line of more than 67108864 bytes
		gmon-file longer than the limit of 1024 MiB
		session-file longer than the limit of 1024 MiB
	END
}

@test "a session's small files may be endless, or pipes that nobody writes to" {
	write session
	mkdir session/samples/current/stats
	refuses /dev/zero 'longer than the limit of 1 MiB' --abi /dev/zero session
	ln -s /dev/zero session/samples/current/stats/lost_kernel
	refuses lost_kernel 'longer than the limit of 1 MiB' session
	rm session/samples/current/stats/lost_kernel
	mkfifo session/abi session/samples/current/stats/lost_kernel
	exits 0 capped opimport -o out.opa session
	contains "$stderr" 'the layout was inferred'
	contains "$stderr" 'lost_kernel holds no number'
}

@test "the limits of JIT maps and kallsyms" {
	write perf-jit endless-line kallsyms-modules
	refuses endless-line 'a line of more than 65536 bytes' --kallsyms endless-line perf-jit
	refuses kallsyms-modules 'past the limit of 16384' --kallsyms kallsyms-modules perf-jit
	mkdir tmp && mv endless-line tmp/perf-7.map
	refuses tmp/perf-7.map 'a line of more than 1048576 bytes' --root . perf-jit
}

@test "a name that would demangle to gigabytes stays mangled" {
	write folded-doubled folded-doubling
	equal "$(folded folded-doubled)" 'f(P<int, int>, P<P<int, int>, P<int, int> >) 1'
	equal "$(capped opconvert -f folded -o - folded-doubling 2>/dev/null)" "$(<folded-doubling)"
}

# Leaves plain, run.opa, and a program without its symbols.
build_program() {
	gcc -O2 -g -o plain "$SOURCE_DIR/tests/programs/inlined.c"
	cp plain program
	sample_functions program >run.opa
	strip program
	truncate -s 32M zeros
}

@test "DWARF that inflates too far gives no lines, and says so" {
	build_program
	objcopy --add-section .debug_macinfo=zeros plain padded
	for style in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$style padded program || skip "objcopy has no $style"
		exits 0 capped opreport -l -g run.opa
		contains "$stderr" 'program gives no lines: it inflates past the limit of 16777216 bytes'
		contains "$output" hidden
	done
}

@test "a compressed debug file or MiniDebugInfo is read, unless it inflates too far" {
	build_program
	debug=$(build_id_path program)
	mkdir -p "${debug%/*}"
	for packer in gzip xz zstd; do
		$packer -1 <plain >"$debug"
		equal "$(functions_of run.opa --root .)" 'hidden main outer'
		cat plain zeros | $packer -1 >"$debug"
		exits 0 capped opreport -l run.opa --root .
		contains "$stderr" "$debug gives no names: it inflates past the limit of 16777216 bytes"
	done
	objcopy --add-section .gnu_debugdata="$debug" program
	exits 0 capped opreport -l run.opa
	contains "$stderr" "the MiniDebugInfo of $PWD/program gives no names: it inflates past"
}

@test "a folder that links lead to in a billion ways is searched once" {
	for level in {1..30}; do
		mkdir "$level"
		ln -s "../$((level + 1))" "$level/a" && ln -s "../$((level + 1))" "$level/b"
	done
	mkdir 31 && echo 'main 5' >31/stacks.folded
	equal "$(capped opconvert -f folded -o - ./1 2>/dev/null)" 'main 5'
}
