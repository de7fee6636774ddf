#!/usr/bin/env bats
# Which symbol an address belongs to, on each architecture that has something odd about that.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers
load addresses

# assemble CPU [FLAG...]: from standard input, into ./program.
assemble() {
	cat >program.s
	cross_compile "$1" program program.s -g0 "${@:2}"
}

# name_at SYMBOL DISTANCE [OPTION...]: what is reported for a sample there, by program.full if any.
name_at() {
	local named=program
	[[ ! -e program.full ]] || named=program.full
	address_of $named "$1" "$2" | sample_at file program >run.opa
	functions_of run.opa "${@:3}"
}

@test "an address past the end of a symbol is an offset in its file" {
	assemble x86_64 <<-'EOF'
		.globl main
		.type main, @function
		main: nop; ret
		.size main, 2
		.fill 14, 1, 0x90
	EOF
	equal "$(name_at main 1)" main
	{ address_of program main && address_of program main 2; } | sample_at file program >run.opa
	equal "$(functions_of run.opa)" "main program+0x$(address_of program main 2)"
}

@test "a dynamic symbol with no size is not stretched, though a static one is" {
	cat >library.s <<-'EOF'
		.globl sizeless, sized
		.type sizeless, @function
		.type sized, @function
		sizeless: .fill 16, 1, 0x90
		sized: ret
		.size sized, 1
	EOF
	gcc -shared -nostdlib -o program library.s
	equal "$(name_at sizeless 8)" sizeless
	cp program program.full
	strip program
	{ address_of program.full sized && address_of program.full sizeless 8; } | sample_at file program >run.opa
	equal "$(functions_of run.opa)" "program+0x$(address_of program.full sizeless 8) sized"
}

@test "of segments that share a page of the file, the executable one counts" {
	cross_compile x86_64 program "$SOURCE_DIR/tests/programs/inlined.c" -Wl,-z,noseparate-code
	# Let the first segment, which is not executable, take in the code as well.
	python3 -c '
import struct
data = bytearray(open("program", "rb").read())
load = next(at for at in range(64, 640, 56) if struct.unpack_from("<II", data, at) == (1, 4))
struct.pack_into("<QQ", data, load + 32, len(data), len(data))
open("program", "wb").write(data)'
	offset=$((0x$(address_of program outer) - 0x1000))
	# sample_at takes the first segment that holds the address, as a careless tool would.
	printf '%x\n' $offset | sample_at file program >run.opa
	equal "$(functions_of run.opa)" outer
	contains "$(opreport -l -w run.opa)" "$(address_of program outer) "
}

@test "a Thumb function starts at the even address, and an odd label stays odd" {
	assemble thumbv7 <<-'EOF'
		.thumb
		.globl main
		.type main, %function
		main: nop; nop
		.size main, 4
		.type second, %function
		second: nop; nop
		.size second, 4
		even: .byte 0
		odd: .byte 0
	EOF
	equal "$(readelf -s program | awk '$8 == "second" { print substr($2, 8) }' | tr 13579bdf o)" o
	equal "$(name_at main 3)" main
	equal "$(name_at main 4)" second
	equal "$(name_at even 0)" even
	equal "$(name_at even 1)" odd
}

@test "the markers of ARM, AArch64 and RISC-V are no functions" {
	for target in armv7 aarch64 riscv64; do
		assemble $target <<-'EOF'
			.globl main
			main: .4byte 0
			"$d": .4byte 0
			"$t.7": .4byte 0
			"$a": .4byte 0
			"$x.foo": .4byte 0
			"$dollar": .4byte 0
		EOF
		contains "$(readelf -s program)" "\$x.foo"
		for distance in 4 8 12 16; do
			equal "$(name_at main $distance)" main
		done
		[[ $target == riscv64 ]] || equal "$(name_at main 20)" "\$dollar"
	done
	assemble riscv64 <<-'EOF'
		.globl main
		main: .4byte 0
		"$xrv64i2p1_c2p0": .4byte 0
	EOF
	equal "$(name_at main 4)" main
}

@test "a ppc64 ELFv1 symbol is followed through its descriptor, from a debug file too" {
	assemble powerpc64 <<-'EOF'
		.globl main
		main: nop
		.Lcode: nop; nop; blr
		.section .opd, "aw"
		.type described, @function
		described: .quad .Lcode, 0, 0
		.size described, 12
	EOF
	equal "$(name_at main 0)" main
	equal "$(name_at main 8)" described
	cp program program.full
	split_debug program "root/$(build_id_path program)"
	equal "$(name_at main 8 --root root)" described
}

@test "both entry points of a ppc64 ELFv2 function are its own" {
	assemble powerpc64le <<-'EOF'
		.abiversion 2
		.globl main
		.type main, @function
		main: nop; nop
		.localentry main, 8
		nop; blr
		.size main, 16
	EOF
	{ address_of program main && address_of program main 8; } | sample_at file program >run.opa
	equal "$(samples_in run.opa main)" 2
}

kallsyms() {
	cat <<-'EOF'
		ffffffff81000200 T later
		ffffffffc0000000 t bpf_prog_6deef7357e7b4530	[bpf]
		ffffffff81000000 T _stext
		ffffffff81000300 D some_data
		ffffffff81000000 T first
		0000000000000000 A fixed_percpu_data
		ffffffff81000180 t squeezed_in	[driver]
		ffffffff81000100 t second
		ffffffff81001000 T last
	EOF
}

# kernel_names LIST OFFSET...
kernel_names() {
	printf '%s\n' "${@:2}" | sample_at kernel "$BUILD_DIR/bin/opreport" '[kernel.kallsyms]' >run.opa
	functions_of run.opa --kallsyms "$1"
}

@test "kallsyms is sorted, and each symbol stays within its owner's range" {
	kallsyms >list
	equal "$(kernel_names list 0 100 2ff)" 'first later second'
	for offset in 180 300 3f000000 4000; do
		equal "$(kernel_names list 17f $offset)" "[kernel.kallsyms]+0x$offset second"
	done
}

@test "a copy of kallsyms reads the same with CRLF, a byte order mark, spaces or stray lines" {
	kallsyms | sed 's/$/\r/' >crlf
	{ printf '\xef\xbb\xbf' && kallsyms; } >marked
	kallsyms | expand | sed 's/^/  /; s/$/ /' >spaced
	{ echo '# cat /proc/kallsyms' && echo && kallsyms | head -c -1; } >pasted
	for list in crlf marked spaced pasted; do
		equal "$list: $(kernel_names $list 0 100 2ff)" "$list: first later second"
	done
}

@test "a copy of kallsyms with hidden addresses names nothing, and the warning says why" {
	kallsyms | sed 's/^[0-9a-f]*/0000000000000000/' >list
	equal "$(kernel_names list 100)" '[kernel.kallsyms]'
	exits 0 opreport -l --kallsyms list run.opa
	contains "$stderr" 'list was not used: it lists no functions with addresses'
}

@test "a copy of kallsyms that cannot be the same kernel's is refused" {
	kallsyms | sed 's/^ffffffff81000000/ffffffff81000008/' >list
	equal "$(kernel_names list 100)" '[kernel.kallsyms]'
	exits 0 opreport -l --kallsyms list run.opa
	contains "$stderr" 'list was not used: it is from another kernel than the recording'
}
