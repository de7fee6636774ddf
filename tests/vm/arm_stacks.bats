#!/usr/bin/env bats
# Stacks of 32-bit ARM programs from either compiler, under a 32-bit and a 64-bit kernel.
# Variants: armhf arm64

load helpers

add_programs() (
	select_target armhf
	for COMPILER in gcc clang; do
		for set in arm thumb; do
			local flags=(frames.c -static -O2 "-m$set" -fno-optimize-sibling-calls)
			guest_compile "debug-$COMPILER-$set" "${flags[@]}" -fomit-frame-pointer
			guest_compile "tables-$COMPILER-$set" "${flags[@]}" -g0 -funwind-tables
			guest_compile "neither-$COMPILER-$set" "${flags[@]}" -g0
		done
	done
	COMPILER=gcc
	guest_compile apcs frames.c -static -g0 -marm -mapcs-frame
	guest_compile calls calls.c -static -O2 -g0 -funwind-tables -fomit-frame-pointer -fno-optimize-sibling-calls
)

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	guest_create "$VARIANT"
	add_programs
	guest_boot <<-'EOF'
		for name in $(cd /bin && echo debug-* tables-* neither-*); do
			operf -g -e cpu-clock:u -F 299 -o $name.opa $name signal
		done
		operf --call-graph=fp -e cpu-clock:u -o apcs.opa apcs deep
		operf -g -e cpu-clock:u -o calls.opa calls
	EOF
}

@test "code built with -g or with -funwind-tables is unwound to its start, across a signal" {
	for file in results/{debug,tables}-{gcc,clang}-{arm,thumb}.opa; do
		echo "$file"
		between "$(share_of "$file" '^_start[^;]*;.*;main;dispatch;.*;on_signal(_with_info)?;innermost' innermost)" 99 100
	done
}

@test "with neither, stacks are cut short and reported, and no caller is made up" {
	for file in results/neither-{gcc,clang}-{arm,thumb}.opa; do
		between "$(share_of "$file" '^innermost' innermost)" 100 100
		contains "$(opreport -c "$file" 2>&1)" 'cut short'
	done
}

@test "a sample in a frame that is half made gets no false caller" {
	between "$(share_of results/calls.opa '^(_start[^;]*;.*;main;outer;)?brief [0-9]+$' 'brief [0-9]+$')" 100 100
	between "$(share_of results/calls.opa '^_start' 'brief [0-9]+$')" 20 100
}

@test "the kernel follows GCC's APCS frames" {
	between "$(share_of results/apcs.opa ";main;dispatch;$(printf 'with_large_frames;%.0s' {1..20})innermost" innermost)" 99 100
}
