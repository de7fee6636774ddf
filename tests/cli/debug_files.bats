#!/usr/bin/env bats
# Finding the files that give names and lines, and refusing those of other builds.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load addresses

INLINED=$SOURCE_DIR/tests/programs/inlined.c

# Leaves a stripped program, run.opa, and its debug file where nothing looks: away/debug.
split_program() {
	gcc -O2 -g -o program "$INLINED" "$@"
	sample_functions program >run.opa
	split_debug program away/debug
	[[ $(functions_of run.opa) != *hidden* ]]
}

# place FILE PATH
place() {
	mkdir -p "$(dirname "$2")" && cp -p "$1" "$2"
}

is_complete() {
	equal "$(functions_of run.opa "$@")" 'hidden main outer' && has_inline_chain run.opa "$@"
}

teardown() {
	[[ -z ${server:-} ]] || kill "$server"
}

@test "a debug file is found by build-id, under --root and in --image-path" {
	split_program
	place away/debug "root/$(build_id_path program)"
	is_complete --root root
	is_complete --image-path root/usr/lib
}

@test "the archive's load segments are enough when only the debug file is left" {
	split_program -fuse-ld=lld
	place away/debug "root/$(build_id_path program)"
	rm program
	is_complete --root root
}

@test "a debug file's own offsets are never taken for the binary's" {
	gcc -O2 -g -fuse-ld=lld -o program "$INLINED"
	sample_functions program unlaid >run.opa
	split_debug program files/program
	is_complete --image-path files
	rm program
	equal "$(functions_of run.opa --image-path files)" "$PWD/program"
}

@test "a debug link is followed to each of its places, if the CRC is right" {
	gcc -O2 -g -Wl,--build-id=none -o program "$INLINED"
	addresses_in program main outer hidden >addresses
	split_debug program away/program.dbg
	objcopy --add-gnu-debuglink=away/program.dbg program
	sample_at file program <addresses >run.opa
	for folder in . .debug "root/usr/lib/debug$PWD" files/deep; do
		mkdir -p root files
		place away/program.dbg "$folder/program.dbg"
		is_complete --root root --image-path files
		rm "$folder/program.dbg"
	done

	{ cat away/program.dbg && echo; } >program.dbg
	exits 0 opreport -l run.opa
	lacks "$output" hidden
	contains "$stderr" "100.0% in $PWD/program, which does not match $PWD/program.dbg"
}

@test "after a rebuild the file gives neither names nor lines, and one warning has the share" {
	gcc -O2 -g -o program "$INLINED"
	gcc -O2 -g -o other "$INLINED" -no-pie
	addresses_in program outer | head -n 3 | sample_at file program >run.opa
	address_of other main | sample_at file other >>run.opa
	gcc -O0 -g -Douter=never_ran -Dhidden=never_ran_either -o program "$INLINED"
	exits 0 opreport -l -g run.opa
	lacks "$output" never_ran
	equal "$(grep -c inlined.c <<<"$output")" 1
	equal "$(grep -vc 'shares are rough' <<<"$stderr")" 1
	contains "$stderr" "75.0% of samples have no function name (75.0% in $PWD/program): the file found is another build"
}

@test "a debug file of another build is refused, even under the right build-id's name" {
	split_program
	gcc -O0 -g -Douter=never_ran -o other "$INLINED"
	place other "root/$(build_id_path program)"
	exits 0 opreport -l --root root run.opa
	lacks "$output" never_ran
	contains "$stderr" "which does not match root/$(build_id_path program)"
}

@test "missing files give one summary, and the total stands" {
	for name in a b c d e; do
		gcc -O2 -g -Wl,--build-id=0x$name$name$name$name -o $name "$INLINED"
		address_of $name main | sample_at file $name
	done >run.opa
	rm a b c d
	exits 0 opreport -l -n run.opa
	equal "$(awk '{ n += $1 } END { print n }' <<<"$output")" 5
	equal "$(grep -vc 'shares are rough' <<<"$stderr")" 1
	contains "$stderr" '80.0% of samples have no function name'
}

@test "MiniDebugInfo's symbols are used together with the dynamic ones" {
	split_program -rdynamic
	objcopy --strip-all --keep-symbol=hidden away/debug mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz program
	equal "$(functions_of run.opa)" 'hidden main outer'
}

@test "a prelinked library takes its names and lines from a debug file with the old base" {
	build=(gcc -O2 -g -shared -fPIC -fno-semantic-interposition "-Wl,--build-id=0x0123456789abcdef" "$INLINED")
	"${build[@]}" -o original
	"${build[@]}" -Wl,-Ttext-segment=0x3a0000000 -o program
	sample_functions program >run.opa
	opreport -l -d -g run.opa >expected
	grep '^00000003a0.* inlined.[ch]:.* hidden' expected
	split_debug original "root/$(build_id_path program)"
	strip program
	opreport -l -d -g --root root run.opa | diff - expected
	rm program
	opreport -l -d -g --root root run.opa | diff - expected
}

@test "vmlinux is found in the kernel's places, and counts from the anchor" {
	cross_compile x86_64 away.elf "$INLINED" -Wl,-Ttext=0x1000000,--defsym=_stext=outer
	stext=$(address_of away.elf _stext)
	addresses_in away.elf main outer hidden | while read -r address; do
		printf '%x\n' $((0x$address - 0x$stext))
	done | sample_at kernel away.elf '[kernel.kallsyms]' >run.opa
	for path in boot/vmlinux-6.1.0-test usr/lib/debug/boot/vmlinux-6.1.0-test lib/modules/6.1.0-test/build/vmlinux; do
		place away.elf root/$path
		is_complete --root root
		is_complete --image-path root
		rm -r root
	done
	is_complete --executable away.elf
	contains "$(opreport -l -w --executable away.elf run.opa)" "0$(address_of away.elf main) "
}

@test "a module is found in its kernel's tree, compressed and with a dash in its name" {
	gcc -O2 -g -fno-reorder-functions -c "$INLINED"
	ld -r --build-id -o away.ko inlined.o
	sample_functions away.ko module '[my_driver]' >run.opa
	folder=root/lib/modules/6.1.0-test/kernel/drivers
	for packer in cat: gzip:.gz xz:.xz; do
		mkdir -p $folder
		"${packer%:*}" <away.ko >"$folder/my-driver.ko${packer#*:}"
		is_complete --root root
		is_complete --image-path root
		oparchive -o tree --root root run.opa
		is_complete --root tree
		rm -r root tree
	done
}

@test "the tarball of perf archive serves as an image path" {
	needs_perf_events
	gcc -O2 -g -o program "$INLINED"
	HOME=$PWD perf record -q -e cpu-clock:u -o perf.data ./program
	HOME=$PWD perf archive perf.data
	mkdir files
	tar -xf perf.data.tar.bz2 -C files
	rm -r program .debug
	contains "$(folded perf.data --image-path files)" 'outer;middle'
}

@test "attached binaries and debug files serve another recording" {
	split_program
	place away/debug "root/$(build_id_path program)"
	address_of away/debug main | sample_at file program >first.opa
	oparchive -o attached.opa --binaries --root root first.opa
	rm -r program root away
	cat attached.opa >>run.opa
	has_inline_chain run.opa
}

@test "what an archive holds is not looked up again" {
	gcc -O2 -g -o program "$INLINED"
	sample_functions program >run.opa
	oparchive -o complete.opa run.opa
	objcopy --strip-debug --redefine-sym hidden=renamed program
	exits 0 opreport -l -g complete.opa
	contains "$output" hidden
	lacks "$stderr" 'no source line'
}

start_server() {
	port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
	debuginfod -F -p "$port" -d server.sqlite "$PWD/served" >server.log 2>&1 3>&- &
	server=$!
	export DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
	eventually has_scanned
}

has_scanned() {
	python3 -c '
import sys, urllib.request
for kind in "debuginfo", "executable":
    urllib.request.urlopen(sys.argv[1] + kind)' "http://127.0.0.1:$port/buildid/$id/" 2>/dev/null
}

@test "debuginfod is asked only when DEBUGINFOD_URLS is set" {
	gcc -O2 -g -o program "$INLINED"
	id=$(readelf -n program | awk '/Build ID/ { print $3 }')
	sample_functions program unlaid >run.opa
	split_debug program served/debug
	mv program served
	start_server
	equal "$(functions_of run.opa)" "$PWD/program"
	[[ ! -e cache ]]

	DEBUGINFOD_URLS=http://127.0.0.1:$port is_complete
	DEBUGINFOD_URLS=http://127.0.0.1:$port oparchive -o complete.opa run.opa
	contains "$(opreport -X -d complete.opa)" '<bytes '

	kill "$server"
	wait "$server" || true
	server=
	rm -r cache
	DEBUGINFOD_URLS=http://127.0.0.1:$port exits 0 opreport -l run.opa
	contains "$stderr" 'cannot use the servers in DEBUGINFOD_URLS: Connection refused'
}

@test "a file that is too large for DEBUGINFOD_MAXSIZE does not keep the others from being fetched" {
	for name in program large; do
		gcc -O2 -g -o $name "$INLINED" -Wl,--build-id=uuid
		sample_functions $name >$name.opa
	done
	id=$(readelf -n program | awk '/Build ID/ { print $3 }')
	head -c 1M /dev/zero >padding
	split_debug large served/a.debug
	objcopy --add-section .padding=padding served/a.debug
	split_debug program served/debug
	mv program served
	start_server
	export DEBUGINFOD_URLS=http://127.0.0.1:$port DEBUGINFOD_MAXSIZE=500000
	eventually python3 -c 'import sys, urllib.request; urllib.request.urlopen(sys.argv[1])' \
		"$DEBUGINFOD_URLS/buildid/$(readelf -n large | awk '/Build ID/ { print $3 }')/debuginfo"
	cat large.opa program.opa >both.opa
	# libdebuginfod 0.188 leaks streams of its own here.
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 exits 0 opreport -l both.opa
	contains "$stderr" 'larger than DEBUGINFOD_MAXSIZE'
	contains "$output" hidden
}
