#!/usr/bin/env bats
# Code in files that are hard to find, or to tell apart.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load addresses

# pack ZIP FILE [PREFIX]: stores FILE as lib/FILE at the start of a page, and prints its offset.
pack() {
	python3 - "$@" <<-'EOF'
		import sys, zipfile
		with open(sys.argv[1], "wb") as file:
		    file.write("".join(sys.argv[3:]).encode())
		    with zipfile.ZipFile(file, "w") as archive:
		        archive.writestr("first", "x" * 9000, zipfile.ZIP_DEFLATED)
		        member = zipfile.ZipInfo("lib/" + sys.argv[2])
		        header_end = file.tell() + 30 + len(member.filename)
		        member.extra = bytes(65536 - header_end)
		        archive.writestr(member, open(sys.argv[2], "rb").read())
		        archive.writestr("last", "x")
		print(65536)
	EOF
}

@test "a library inside a zip is found at its path, and by the zip's name in an image path" {
	compile program inlined.c -O2
	sample_functions program file "$PWD/app.apk!/lib/program" >run.opa
	mkdir elsewhere
	pack app.apk program
	pack elsewhere/app.apk program '#!/bin/sh'
	rm program
	has_inline_chain run.opa
	rm app.apk
	lacks "$(folded run.opa)" outer
	has_inline_chain run.opa --image-path elsewhere
}

# in_python CODE [ARGUMENT...]: records it, with `library`, `mmap`, `os` and `sys` at hand.
in_python() {
	operf "$USER_CODE_ONLY" -g -o run.opa /usr/bin/python3 -S -c \
		"import ctypes, mmap, os, sys; library = ctypes.CDLL; $1" "${@:2}"
}

@test "a library that is mapped from inside a zip is named while it runs" {
	needs_perf_events
	compile program inlined_loop.c -O2 -static-pie -nostdlib -Wl,-e,main
	in_python 'zip = open("app.apk", "r+b")
code = mmap.mmap(zip.fileno(), 0, mmap.MAP_PRIVATE, prot=7, offset=int(sys.argv[1]))
ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(code)) + int(sys.argv[2], 16))()' \
		"$(pack app.apk program)" "$(address_of program main)"
	contains "$(info run.opa '.images[].path')" "$PWD/app.apk!/lib/program"
	contains "$(folded run.opa)" 'main;outer;middle;innermost '
}

@test "a library and a program that have no path are named, with a build-id or without" {
	needs_perf_events
	for id in sha1 none; do
		compile plugin.so plugin.c -shared -fPIC -Wl,--build-id=$id
		compile thirds thirds.c -Wl,--build-id=$id
		in_python '
def load(path):
    fd = os.memfd_create(path, 0)
    os.write(fd, open(path, "rb").read())
    return fd
library(f"/proc/self/fd/{load(sys.argv[1])}").plugin()
os.execve(load("thirds"), ["thirds", "1"], {})' plugin.so
		rm plugin.so thirds
		contains "$(folded run.opa)" ';plugin '
		contains "$(folded run.opa)" ';heavy '
	done
}

@test "a file with no section headers keeps its dynamic names and its stacks" {
	needs_perf_events
	for id in sha1 none; do
		compile program inlined.c -O2 -fomit-frame-pointer -rdynamic -Wl,--build-id=$id
		llvm-objcopy --strip-sections program
		operf -g -o run.opa ./program
		between "$(share_of run.opa '^_start[^;]*;.*;main;outer[ ;]' 'outer')" 99 100
	done
}

# twin NAME FLAG...: a program whose one function is NAME, with the same build-id as every other.
twin() {
	echo 'void FUNCTION(void); int main(void) { FUNCTION(); }' >main.c
	compile "$1" plugin.c main.c -DFUNCTION="$1" -Wl,--build-id=0x0123456789abcdef "${@:2}"
}

# programs_with FUNCTION: the programs in which run.opa has it.
programs_with() {
	reads opreport -l -n run.opa | awk -v name="$1" '$NF == name { print $3 }' | sort -u | paste -sd ' '
}

@test "different programs with one build-id keep their own names, in either order" {
	needs_perf_events
	twin first
	twin other
	twin larger -O0
	for order in './first; ./other; ./larger' './larger; ./other; ./first'; do
		operf "$USER_CODE_ONLY" -o run.opa sh -c "$order; true"
		for name in first other larger; do
			equal "$(programs_with $name)" $name
		done
	done
}

@test "a stripped copy beside its original takes no names or lines from it, in either order" {
	needs_perf_events
	twin first
	strip -o copy first
	for order in './first; ./copy' './copy; ./first' './copy; sleep 3; ./first'; do
		operf "$USER_CODE_ONLY" -o run.opa sh -c "$order; true"
		between "$(percent_in run.opa first)" 85 100
		contains "$(opreport -l -g run.opa)" plugin.c:
	done
}

@test "a patched copy is an image of its own" {
	needs_perf_events
	twin first
	sed s/__gmon_start__/__gmon_STart__/ first >patched
	chmod +x patched
	for order in './first; ./patched' './patched; ./first'; do
		operf "$USER_CODE_ONLY" -o run.opa sh -c "$order; true"
		equal "$(programs_with first)" 'first patched'
	done
}

@test "a reader refuses another program that has the recorded build-id" {
	twin first
	address_of first first | sample_at file first >run.opa
	twin larger -O0
	mv larger first
	exits 0 opreport -l run.opa
	lacks "$output" larger
	contains "$stderr" 'another build'
}
