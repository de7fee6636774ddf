#!/usr/bin/env bats
# Real processes, and the names that their samples get.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	compile tasks tasks.c
	compile thirds thirds.c
	for name in first second; do
		compile $name.so plugin.c -shared -fPIC -DFUNCTION=$name
	done
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/{tasks,thirds,*.so} .
}

assert_thirds() {
	between "$(percent_in "$1" heavy)" 35 60
	between "$(percent_in "$1" light)" 8 25
}

build_id_of() {
	info "$1" ".images[] | select(.path | endswith(\"/$2\")) | .build_id"
}

@test "a forked child keeps the library that its parent replaces" {
	run operf -o run.opa ./tasks swap
	((status != 77)) || skip "the loader chose another address for the second library"
	between "$(percent_in run.opa first)" 35 60
	between "$(percent_in run.opa second)" 35 60
}

@test "samples before and after an exec stay with their own programs" {
	# Only the kernel's samples give programs a column of their own.
	needs_root
	operf -o run.opa ./tasks exec ./thirds 0.4
	exits 0 opreport -l -n run.opa
	grep -E ' tasks +tasks +before_exec$' <<<"$output"
	grep -E ' thirds +thirds +heavy$' <<<"$output"
}

@test "threads that outlive the main one keep their names and mappings" {
	operf -o run.opa ./tasks orphan one two
	between "$(percent_in run.opa in_thread)" 85 100
	opconvert -o run.pb.gz run.opa
	pprof -tags run.pb.gz >tags
	grep -E ': one$' tags
	grep -E ': two$' tags
}

@test "an anonymous copy of a file's code has its names, and the report says so" {
	operf -o run.opa ./tasks copy
	between "$(percent_in run.opa first)" 85 100
	exits 0 opreport -l run.opa
	contains "$stderr" 'anonymous copy of first.so'
}

@test "anonymous code that differs from the file by one byte does not" {
	operf -o run.opa ./tasks alter
	equal "$(samples_in run.opa first)" 0
	contains "$(opreport -l -n run.opa | head -n 1)" 'anon (tgid:'
}

@test "lld's layout, with offsets that differ from addresses, gives the right names" {
	for flags in -pie -no-pie; do
		compile linked thirds.c -fuse-ld=lld $flags
		operf -o run.opa ./linked 0.4
		address=$(nm linked | awk '$3 == "heavy" { print substr($1, 9) }')
		rm linked
		assert_thirds run.opa
		equal "$(opreport -l -w -n run.opa | awk '$NF == "heavy" { print $1 }')" "$address"
	done
}

@test "a stripped file's functions are shown as offsets, never under a neighbour's name" {
	compile edges edges.c -fno-toplevel-reorder -rdynamic
	address=$(nm edges | awk '$3 == "follows_sizeless" { print $1 }')
	strip edges
	operf -o run.opa ./edges
	equal "$(samples_in run.opa sizeless)" 0
	between "$(percent_in run.opa "$(printf 'edges+0x%x' "0x$address")")" 40 55
	exits 0 opreport -l run.opa
	contains "$stderr" 'of samples have no function name'
}

@test "without unwind tables either, the file stands for its functions" {
	compile edges edges.c -fno-toplevel-reorder -rdynamic -fno-asynchronous-unwind-tables
	strip edges
	operf -o run.opa ./edges
	equal "$(samples_in run.opa sizeless)" 0
	between "$(percent_in run.opa "$PWD/edges")" 85 100
}

@test "a return address belongs to the function that made the call, in every output" {
	compile edges edges.c -fno-toplevel-reorder -falign-functions=1
	operf -g -o run.opa ./edges
	rm edges
	opconvert -o run.pb.gz run.opa
	opconvert -o callgrind.out run.opa
	contains "$(folded run.opa)" 'main;ends_in_a_call;never_returns '
	for text in "$(opreport -c run.opa)" "$(pprof -raw run.pb.gz)" "$(cat callgrind.out)"; do
		contains "$text" ends_in_a_call
		lacks "$text" never_runs
	done
}

@test "build-ids keep their true length" {
	for id in 0123456789abcdef 0123456789abcdef0000000000000000 "$(printf 'ab%.0s' {1..32})"; do
		compile program thirds.c "-Wl,--build-id=0x$id"
		operf -o run.opa ./program 0.2
		rm program
		equal "$(build_id_of run.opa program)" "$id"
		(($(samples_in run.opa heavy) > 0))
		opconvert -o run.pb.gz run.opa
		contains "$(pprof -raw run.pb.gz)" "/program $id "
	done
}

@test "a file with no build-id is known by its content" {
	compile program thirds.c -Wl,--build-id=none
	cp program twin
	operf -o run.opa sh -c './program 0.2; ./twin 0.2'
	rm program twin
	equal "$(info run.opa '[.images[] | select(.fingerprint)] | length')" 1
	assert_thirds run.opa
}

@test "a program that deletes itself is still named" {
	# It stays until it has been seen, since nobody can open the file after that.
	operf -o run.opa ./tasks vanish 3>&- &
	eventually has_samples run.opa 100
	kill $!
	wait $! || true
	between "$(percent_in run.opa in_thread)" 85 100
	lacks "$(opinfo run.opa)" deleted
}

@test "two builds that take turns at one path keep their own names" {
	for id in sha1 none; do
		compile old thirds.c -Wl,--build-id=$id
		compile new thirds.c -Wl,--build-id=$id -Dheavy=renamed
		operf "$USER_CODE_ONLY" -o run.opa sh -c 'cp old program; ./program 0.6; cp new program; ./program 0.6'
		between "$(percent_in run.opa heavy)" 18 32
		between "$(percent_in run.opa renamed)" 18 32
	done
}

@test "a file that was replaced before operf could open it gives no names" {
	for id in sha1 none; do
		compile program thirds.c -Wl,--build-id=$id
		compile new thirds.c -Wl,--build-id=$id -Dheavy=renamed
		# shellcheck disable=SC2016 # The inner shell expands it.
		operf -o run.opa sh -c 'kill -STOP $PPID; ./program 0.2; cp new program; kill -CONT $PPID'
		exits 0 opreport -l run.opa
		lacks "$output" renamed
		contains "$stderr" 'no function name'
	done
}

@test "the vDSO is named" {
	[[ $(uname -m) == x86_64 ]] || skip "time() is in the vDSO only on some architectures"
	operf -o run.opa ./tasks vdso
	opreport -l -n run.opa | grep -E '\[vdso\] +(__vdso_)?time$'
}

@test "the kernel is named" {
	needs_root
	operf -g -e cpu-clock -o run.opa ./tasks faults
	folded run.opa | grep -E 'touch_pages|main' | grep -q handle_mm_fault
	[[ $(info run.opa '.images[] | select(.path == "[kernel.kallsyms]") | .kind') == kernel ]]
}

@test "C++ and Rust names are demangled" {
	compile names names.cpp
	operf -g -o run.opa ./names
	opconvert -o run.pb.gz run.opa
	for text in "$(opreport -l run.opa)" "$(folded run.opa)" "$(pprof -top -symbolize=remote:demangle=full run.pb.gz)"; do
		contains "$text" 'void geometry::area<int>(int)'
		contains "$text" 'void geometry::area<double>(double)'
		contains "$text" 'engine::solve'
		contains "$text" 'engine::prune'
		lacks "$text" 0123456789abcdef
	done
	contains "$(opreport -l -D none run.opa)" _ZN8geometry4areaIiEEvT_
}

@test "names that are not UTF-8 are kept as bytes, and escaped in every output" {
	compile names names.cpp
	objcopy --redefine-sym to_be_renamed=$'bad\xff;\e[2J"name' names $'odd\n\xfe'
	# The kernel cuts a thread's name at 15 bytes, here in the middle of a letter.
	operf -g -o run.opa --label $'k\xff=v\n' sh -c './odd*; ./tasks orphan éééééééé'
	zstd -dc run.opa | grep -aF $'bad\xff;\e[2J"name' >/dev/null

	opconvert -o run.pb.gz run.opa
	opconvert -o callgrind.out run.opa
	opreport -c -f run.opa >report
	opinfo --json run.opa >json
	folded run.opa >stacks
	pprof -raw run.pb.gz >raw
	callgrind_annotate --inclusive=yes --auto=no callgrind.out >annotated 2>errors
	equal "$(cat errors)" ''
	for file in report json stacks raw annotated; do
		iconv -f UTF-8 -t UTF-8 $file >/dev/null
		lacks "$(cat $file)" $'\e'
	done
	grep -F 'bad\xff;\x1b[2J"name' report raw annotated | cut -d: -f1 | uniq | wc -l | grep -x 3
	grep -F ';bad\xff\x3b\x1b[2J"name' stacks
	grep -F 'thread:[ééééééé\xc3]' raw
	jq -r '.images[].path' json | grep -F 'odd\x0a\xfe'
}
