#!/usr/bin/env bats
# Windows images, mapped as Wine maps them.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load addresses
load perf

setup_file() {
	needs_perf_events
	[[ $(uname -m) == x86_64 ]] || skip "the images are for x86-64"
}

# link_image LINKER [FLAG...]: inlined_loop.c as image.dll, whose offsets are its addresses by default.
link_image() {
	clang --target=x86_64-w64-windows-gnu -O2 -g -Dmain=start -c "$SOURCE_DIR/tests/programs/inlined_loop.c"
	"$1" -m i386pep --shared --export-all-symbols -e start --image-base 0x10000000 --file-alignment 4096 \
		-o image.dll inlined_loop.o "${@:2}"
}

# run_image [RECORDER...]: maps the header from the file, and the code too if it starts on a page.
run_image() {
	(($#)) || set -- operf "$USER_CODE_ONLY" -o run.opa
	"$@" /usr/bin/python3 -S "$SOURCE_DIR/tests/programs/load_pe.py" image.dll
}

@test "names, lines and inlined frames are read from either linker's image" {
	for linker in x86_64-w64-mingw32-ld ld.lld; do
		link_image $linker
		run_image
		contains "$(folded run.opa)" 'outer;middle;innermost '
		[[ $(opreport -l -g run.opa) =~ inlined_loop.c:[0-9]+\ +image.dll\ .*outer ]]
	done
	contains "$(opannotate -a run.opa)" imul
}

@test "code that was read into memory, because it starts on no page, is named too" {
	link_image x86_64-w64-mingw32-ld --file-alignment 512
	run_image
	contains "$(folded run.opa)" 'outer;middle;innermost '
}

@test "a stripped library has the names that it exports" {
	link_image x86_64-w64-mingw32-ld -s
	run_image
	contains "$(functions_of run.opa)" outer
	lacks "$(functions_of run.opa)" hidden
}

@test "another build is refused, and a complete archive needs no file" {
	link_image ld.lld
	run_image
	oparchive -o complete.opa run.opa
	link_image x86_64-w64-mingw32-ld
	exits 0 opreport -l run.opa
	lacks "$output" outer
	contains "$stderr" 'another build'
	contains "$(folded complete.opa)" 'outer;middle;innermost '
}

@test "perf's recording of one is named" {
	link_image x86_64-w64-mingw32-ld
	run_image perf record -q -N -e cpu-clock:u -o perf.data --
	contains "$(folded perf.data)" 'outer;middle;innermost '
}

@test "an image that perf knows by its build-id is found by that, for 32 bits too" {
	clang --target=i686-w64-windows-gnu -O2 -g -Dmain=start -c "$SOURCE_DIR/tests/programs/inlined_loop.c"
	ld.lld -m i386pe --shared -e start --image-base 0x10000000 --file-alignment 4096 --build-id \
		-o image.dll inlined_loop.o
	id=$(objdump -p image.dll | sed -n 's/.*signature \([0-9a-f]*\).*/\1/p')
	offset=$((0x$(address_of image.dll _outer) - 0x10000000))
	craft in "
		r.event().build_id('/elsewhere/image.dll', '$id')
		r.file(r.mmap('/elsewhere/image.dll', 0, 0x4000), r.sample($offset))"
	equal "$(functions_of in --image-path .)" outer
}
