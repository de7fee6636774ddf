#!/usr/bin/env bats
# Files, lines and inline chains, against llvm-symbolizer.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load addresses

INLINED=$SOURCE_DIR/tests/programs/inlined.c

# builds_agree COMPILER [FLAG...]
builds_agree() {
	"$1" -O2 -g -o program "$INLINED" "${@:2}"
	sample_functions program >run.opa
	has_inline_chain run.opa
	agrees_with_llvm run.opa program
}

@test "file and line agree on 99.9% of 30,000 addresses in the C library" {
	local libc count with_line innermost whole
	libc=$(ldd /bin/sh | awk '$1 == "libc.so.6" { print $3 }' | xargs realpath)
	[[ -e /$(build_id_path "$libc") ]] || skip "the C library's debug file is not installed"
	readelf -SW "$libc" | sed 's/.*\]//' | awk '$1 == ".text" { print $3, $5 }' | python3 -c '
import random
start, size = (int(number, 16) for number in input().split())
for address in random.Random(1).sample(range(start, start + size), 30000):
    print(hex(address))' | sample_at file "$libc" >run.opa
	read -r count with_line innermost whole < <(compare_with_llvm run.opa "$libc")
	equal "$count" 30000
	between "$with_line" 95 100
	between "$innermost" 99.9 100
	between "$whole" 99.9 100
}

@test "DWARF 2 to 5, from gcc and from clang" {
	builds_agree gcc -gdwarf-2 -gstrict-dwarf -ffunction-sections
	for version in 3 4 5; do
		builds_agree gcc -gdwarf-$version
	done
	builds_agree clang -gdwarf-4
	builds_agree clang -gdwarf-5
}

@test "link-time optimisation, split DWARF and a fixed address" {
	builds_agree gcc -flto -rdynamic -fno-ipa-cp -fno-ipa-sra
	builds_agree gcc -gsplit-dwarf -gdwarf-4
	builds_agree gcc -no-pie
}

@test "split DWARF is found beside a program that has moved, and its lack is pointed out" {
	mkdir built
	(cd built && gcc -O2 -g -gsplit-dwarf -c "$INLINED" && gcc -o program inlined.o)
	mv built moved
	sample_functions moved/program >run.opa
	has_inline_chain run.opa
	rm moved/inlined.dwo
	exits 0 opreport -l -g run.opa
	contains "$output" inlined.c:
	contains "$stderr" 'program has lines but lacks inlined frames: the .dwo files'
}

@test "sections compressed with zlib, in either style, or with zstd" {
	gcc -O2 -g -o plain "$INLINED"
	for style in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$style plain program || skip "objcopy has no $style"
		sample_functions program >run.opa
		agrees_with_llvm run.opa plain
	done
}

@test "other architectures, word sizes and byte orders" {
	for target in aarch64 thumbv7 i386 powerpc powerpc64le riscv64; do
		cross_compile $target program "$INLINED" -mno-relax -Wno-unused-command-line-argument
		sample_functions program >run.opa
		equal "$(functions_of run.opa)" 'hidden main outer'
		agrees_with_llvm run.opa program
	done
}

@test "a module's lines are relocated, in each of its sections" {
	sed 's/^int main(void)$/__attribute__((section(".exit.text"))) &/' "$INLINED" >module.c
	cp "${INLINED%.c}.h" .
	for target in x86_64 aarch64 armv7-linux-gnueabi; do
		clang --target=$target -O1 -g -fno-unwind-tables -c module.c
		ld.lld -r --build-id -o inlined.ko module.o
		# The kernel puts one section after the other, and so does this.
		echo 'SECTIONS { .text 0x10000 : { *(.text) } .exit.text : { *(.exit.text) } }' >script
		ld.lld -T script -e main -o linked inlined.ko
		addresses_in linked main outer hidden >addresses
		sample_at file linked <addresses >linked.opa
		sed 's/^1//' addresses | sample_at module inlined.ko >module.opa
		has_inline_chain module.opa
		equal "$(opreport -l -g -n module.opa)" "$(opreport -l -g -n linked.opa)"
		equal "$(folded module.opa)" "$(folded linked.opa)"
	done
}

@test "what dwz moved to a shared file is found, and another build of that file is refused" {
	gcc -O2 -g -o plain "$INLINED"
	cp plain program
	gcc -O2 -g -fno-plt -o twin "$INLINED"
	mkdir -p root/debug
	dwz -m root/debug/shared -M /debug/shared program twin
	sample_functions program >run.opa
	has_inline_chain run.opa --root root
	agrees_with_llvm run.opa plain --root root

	oparchive -o tree --root root run.opa
	has_inline_chain run.opa --root tree
	cp plain root/debug/shared
	exits 0 opreport -l -g --root root run.opa
	contains "$stderr" 'the file that dwz moved part of it to was not found'
	contains "$stderr" '100.0% of samples have no source line'
	lacks "$output" inlined.c
}

@test "so is DWARF 5's form of that file" {
	gcc -O2 -g -o plain "$INLINED"
	cp plain program
	gcc -O2 -g -fno-plt -o twin "$INLINED"
	mkdir debug
	dwz --dwarf-5 -m debug/shared -M debug/shared program twin
	contains "$(readelf -SW program)" .debug_sup
	sample_functions program >run.opa
	has_inline_chain run.opa
	agrees_with_llvm run.opa plain

	oparchive -o tree run.opa
	cp plain debug/shared
	has_inline_chain run.opa --root tree
	exits 0 opreport -l -g run.opa
	contains "$stderr" 'the file that dwz moved part of it to was not found'
}

# packaged PACKAGER COMPILER [FLAG...]: a program of three units, with its .dwo files in a package.
packaged() {
	for unit in before inlined after; do
		names=(-Dmain="${unit}_main" -Douter="${unit}_outer")
		[[ $unit != inlined ]] || names=()
		"${@:2}" -O2 -g -gsplit-dwarf -c -o $unit.o "$INLINED" "${names[@]}"
		"${@:2}" -O2 -g -c -o plain-$unit.o "$INLINED" "${names[@]}"
	done
	gcc -o program {before,inlined,after}.o
	gcc -o plain plain-{before,inlined,after}.o
	"$1" -o program.dwp ./*.dwo
	rm ./*.dwo
	addresses_in program main outer after_outer | sample_at file program >run.opa
}

@test "split DWARF is read from a package, of version 4 or 5 and from either compiler" {
	for tools in 'dwp gcc -gdwarf-4' 'dwp gcc -gdwarf-4 -fno-reorder-functions' 'llvm-dwp clang -gdwarf-4' \
		'llvm-dwp clang -gdwarf-5' 'llvm-dwp clang -gdwarf-5 -ffunction-sections'; do
		read -ra words <<<"$tools"
		packaged "${words[@]}"
		has_inline_chain run.opa
		agrees_with_llvm run.opa plain
	done
}

@test "a package is found in an image path, and that of another build gives no frames" {
	packaged llvm-dwp clang -Dinnermost=another
	mv program.dwp stale
	packaged llvm-dwp clang
	mkdir elsewhere
	mv program.dwp elsewhere
	has_inline_chain run.opa --image-path elsewhere
	mv stale program.dwp
	exits 0 opconvert -f folded -o - run.opa
	lacks "$output" another
	contains "$stderr" 'no .dwp file has them'
}

@test "a function that the linker dropped lends no lines to the code at its old address" {
	{
		echo 'volatile int sink; void dropped(void) {'
		seq -f 'sink += %g;' 1000
		echo '} int main(void) { return sink; }'
	} >big.c
	gcc -g -pie -fPIE -ffunction-sections -Wl,--gc-sections -o program big.c
	addresses_in program main | sample_at file program >run.opa
	exits 0 opreport -l -d -g run.opa
	contains "$output" main
	equal "$(grep -o 'big.c:[0-9]*' <<<"$output" | grep -vE ':(0|1002)$' | sort -u)" ''
}

@test "an inlined C++ method has its whole name" {
	cat >method.cpp <<-'EOF'
		namespace shop { struct till { volatile int sum; int add(int n) { return sum = sum * n; } }; }
		int main(int count, char **) { return shop::till{ count }.add(count); }
	EOF
	g++ -O2 -g -o program method.cpp
	addresses_in program main | sample_at file program >run.opa
	contains "$(folded run.opa)" 'main;shop::till::add(int) '
}

@test "a function's line is that of its first address, which had no sample" {
	gcc -O0 -g -o program "$INLINED"
	addresses_in program outer | tail -n 1 | sample_at file program >run.opa
	contains "$(opreport -l -g run.opa)" "inlined.c:$(($(grep -n ') unsigned outer' "$INLINED" | cut -d: -f1) + 1)) "
}

@test "reports that show no lines read no DWARF" {
	gcc -O2 -g -o program "$INLINED"
	sample_functions program >run.opa
	: >empty
	objcopy --update-section .debug_info=empty --update-section .debug_line=empty program
	exits 0 opreport -l run.opa
	lacks "$stderr" lines
	contains "$output" hidden
	exits 0 opreport -l -g run.opa
	contains "$stderr" "$PWD/program gives no lines"
}

@test "damaged DWARF loses lines, and never samples" {
	gcc -O2 -g -o plain "$INLINED"
	sample_functions plain file "$PWD/program" >run.opa
	total=$(info run.opa .samples)
	for seed in {1..12}; do
		python3 -c '
import random, sys
data, chance = bytearray(open("plain", "rb").read()), random.Random(sys.argv[1])
start, end = (int(number, 16) for number in sys.argv[2:])
for _ in range(12):
    data[chance.randrange(start, end)] = chance.randrange(256)
open("program", "wb").write(data)' "$seed" \
			"$(objdump -h plain | awk '$2 == ".debug_info" { print $6 }')" \
			"$(objdump -h plain | awk '$2 == ".debug_str" { print $6 }')"
		exits 0 oparchive -o out.opa run.opa
		equal "$(folded out.opa | awk '{ n += $NF } END { print n }')" "$total"
	done
}
