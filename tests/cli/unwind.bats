#!/usr/bin/env bats
# Stacks from unwind tables, in programs and libraries that have no frame pointers.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	needs_perf_events
	[[ $(uname -m) == x86_64 ]] || skip "these programs are for x86-64"
	cd "$BATS_FILE_TMPDIR" || return
	compile frames frames.c -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -fno-ipa-cp -fno-ipa-sra
	export PATH=$PWD:$PATH
}

@test "-g follows a callback through the C library, from the program's start" {
	operf -g -o run.opa frames callback
	equal "$(info run.opa '.runs[0].stacks')" unwound
	between "$(share_of run.opa '^_start[^;]*;.*;main;dispatch;.*qsort.*;compare;innermost' innermost)" 99 100

	operf --call-graph=fp -o fp.opa frames callback
	equal "$(info fp.opa '.runs[0].stacks')" 'frame pointers'
	equal "$(share_of fp.opa 'dispatch;.*compare;innermost')" 0
}

@test "a signal frame is crossed" {
	operf -g -o run.opa frames signal
	between "$(share_of run.opa '^_start[^;]*;.*;main;dispatch;.*;on_signal(_with_info)?;innermost' innermost)" 99 100
}

@test "the PLT and the vDSO are crossed, with either linker" {
	compile linked frames.c -fomit-frame-pointer -fuse-ld=lld
	for program in frames ./linked; do
		operf -g -F 5000 -o run.opa $program stubs
		between "$(share_of run.opa '^_start[^;]*;.*;calls_often;time@plt' time@plt)" 99 100
		between "$(share_of run.opa '^_start[^;]*;.*;calls_often;(__vdso_)?time ' ';(__vdso_)?time ')" 99 100
	done
}

@test "generated code is crossed by its frame pointer" {
	operf -g -o run.opa frames generated
	between "$(share_of run.opa '^_start[^;]*;.*;through_generated_code;anon [^;]*;innermost' innermost)" 99 100
}

@test "beyond the copied stack, frame pointers take over without losing or repeating a frame" {
	compile framed frames.c
	operf -g -o run.opa ./framed deep
	between "$(share_of run.opa ";main;dispatch;$(printf 'with_large_frames;%.0s' {1..20})innermost" innermost)" 99 100
}

@test "a stack that frame pointers finish has the same root as the others" {
	compile framed frames.c
	operf -g -o run.opa ./framed callback,deep
	between "$(share_of run.opa '^_start;.*;main;dispatch;.*with_large_frames' with_large_frames)" 99 100
}

@test "where the kernel could copy no stack, frame pointers are followed only through code that keeps them" {
	compile framed frames.c -fno-stack-clash-protection
	operf -g -F 5000 -o run.opa ./framed callback,untouched
	between "$(share_of run.opa '^_start;.*;main;dispatch;above_untouched_pages' above_untouched_pages)" 99 100

	# The pointer is still that of dispatch, so it leads straight to main.
	compile leaf frames.c -fno-stack-clash-protection -momit-leaf-frame-pointer
	operf -g -F 5000 -o run.opa ./leaf callback,untouched
	equal "$(share_of run.opa 'main;above_untouched_pages' above_untouched_pages)" 0
	exits 0 opreport -c run.opa
	contains "$stderr" 'cut short where code could not be unwound'
}

@test "without them, such a stack is reported as cut short" {
	operf --call-graph=dwarf,8192 -o run.opa frames deep
	between "$(share_of run.opa '^(with_large_frames;)+innermost' innermost)" 99 100
	exits 0 opreport -c run.opa
	contains "$stderr" 'cut short where the copy of the stack ended; record with --call-graph=dwarf,'
}

@test ".debug_frame serves where there is no .eh_frame" {
	compile debug frames.c -fomit-frame-pointer -fno-asynchronous-unwind-tables
	operf -g -o run.opa ./debug callback
	between "$(share_of run.opa '^_start[^;]*;.*;main;dispatch;.*;compare;innermost' innermost)" 99 100
}

@test "a 32-bit process is unwound" {
	compile bare bare.c -m32 -nostdlib -static -fomit-frame-pointer -Wl,-ebegin
	./bare || skip "this kernel runs no 32-bit programs"
	operf -g -o run.opa ./bare
	between "$(share_of run.opa '^begin;outer;inner' inner)" 99 100
}

@test "kernel frames stand on top of unwound ones, and no stack memory is stored" {
	needs_root
	compile tasks tasks.c -fomit-frame-pointer
	SECRET=do-not-store-this operf -g -F 5000 -o run.opa ./tasks faults
	# exec and the dynamic linker also take faults, before main.
	between "$(share_of run.opa '^_start[^;]*;.*;main;.*handle_mm_fault' ';main;.*handle_mm_fault')" 99 100
	equal "$(zstd -dc run.opa | grep -ac do-not-store-this)" 0
}

@test "assembly with no tables keeps its caller, with frame pointers or without" {
	for flag in -fno-omit-frame-pointer -fomit-frame-pointer; do
		compile odd odd_frames.c $flag
		for leaf in frameless saves_registers; do
			operf -g -o run.opa ./odd $leaf
			between "$(share_of run.opa "^_start[^;]*;.*;main;caller;$leaf" $leaf)" 99 100
		done
	done
}

@test "where its caller cannot be found, the stack is cut and no caller is skipped" {
	compile odd odd_frames.c
	operf -g -o run.opa ./odd inscrutable
	equal "$(share_of run.opa 'main;inscrutable' inscrutable)" 0
	exits 0 opreport -c run.opa
	contains "$stderr" 'cut short'
}

@test "assembly that only sometimes makes a frame does not skip a caller that used a pointer" {
	compile odd odd_frames.c
	operf -g -o run.opa ./odd dispatches
	between "$(share_of run.opa usually_)" 80 100
	equal "$(share_of run.opa 'caller;usually_' usually_)" 0
}

@test "a frame base in a scratch register is followed across a call" {
	compile odd odd_frames.c -fomit-frame-pointer
	operf -g -o run.opa ./odd realigns
	between "$(share_of run.opa '^_start[^;]*;.*;main;caller;realigns;helper' helper)" 99 100
}

@test "a fiber's stack is whole, and has nothing of the stack that made it" {
	for flag in -fno-omit-frame-pointer -fomit-frame-pointer; do
		compile odd odd_frames.c $flag
		operf -g -o run.opa ./odd coroutine
		between "$(share_of run.opa '^[^;]*;in_fiber;caller;realigns;helper' helper)" 99 100
		exits 0 opreport -c run.opa
		lacks "$stderr" 'cut short'
	done
}

@test "tables after a terminator are used, as BOLT leaves them" {
	compile bolted frames.c -fomit-frame-pointer
	table=$(readelf -SW bolted | sed -n 's/.* \.eh_frame  *PROGBITS *[0-9a-f]* \([0-9a-f]*\).*/\1/p')
	# The entry of the PLT comes before those of the program's own functions.
	entry=$(readelf --debug-dump=frames bolted | awk '$4 == "FDE" && ++seen == 2 { print $1 }')
	head -c 4 /dev/zero | dd of=bolted bs=1 seek=$((0x$table + 0x$entry)) conv=notrunc status=none
	operf -g -o run.opa ./bolted callback
	between "$(share_of run.opa '^_start[^;]*;.*;main;dispatch;.*;compare;innermost' innermost)" 99 100
}

@test "tables that are only in a separate debug file are used" {
	compile split frames.c -fomit-frame-pointer -fno-asynchronous-unwind-tables
	objcopy --only-keep-debug split split.debug
	objcopy --strip-all --add-gnu-debuglink=split.debug split
	operf -g -o run.opa ./split callback
	between "$(share_of run.opa '^_start[^;]*;.*;main;dispatch;.*;compare;innermost' innermost)" 99 100
}
