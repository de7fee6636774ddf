#!/usr/bin/env bats
# The kernel module on one CPU, where samples can be counted.
# Variants: 6.1 6.12 newest arm64 armhf small
# shellcheck disable=SC2154 # guest_step sets output and stderr.

load module

# 32-bit programs, which on a 64-bit kernel need no library of their own width.
add_narrow_programs() (
	if [[ $QEMU_ARCH == x86_64 ]]; then
		select_target i686
		cp "$("$SOURCE_DIR/scripts/build-kit.sh" i686)/operf" guest/bin/operf32
	else
		select_target armhf
		cp "$("$SOURCE_DIR/scripts/build-kit.sh" armhf)/operf" guest/bin/operf32
		program apcs thirds.c -static -mapcs-frame
		for set in arm thumb; do
			COMPILER=clang program clang-$set thirds.c -static -m$set -mllvm -enable-shrink-wrap=0
		done
		program gcc-thumb thirds.c -static -mthumb
	fi
	program thirds32 thirds.c -static
	mkdir guest/bin/narrow
	program narrow/client module_client.c -static
)

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	module_guest_create
	program thirds thirds.c
	program restless restless.c
	program demote demote.c
	program client module_client.c
	for name in first second; do
		program $name brief.c -DFUNCTION=$name
		program $name.so brief.c -DFUNCTION=$name -shared -fPIC
	done
	add_narrow_programs
	module_boot <"$SOURCE_DIR/tests/vm/module-cases.sh"
}

@test "a 3:2:1 program gets its shares, its count and its callers" {
	guest_step thirds
	has_thirds results/thirds.opa
	# It looks at the clock once a round, which takes up to 80 ms.
	between "$(info results/thirds.opa .samples)" 970 1080
	between "$(stacks thirds ';main;(heavy|medium|light)$')" 960 1080
	equal "$(info results/thirds.opa '.runs[0].sampler')" kmod
	contains "$stderr" 'follows frame pointers'
	lacks "$stderr" lost
}

@test "a storm of 10 ms processes is tied to their files" {
	guest_step storm
	for name in first second; do
		between "$(stacks storm "^$name\$" image:$name lib-image:$name)" 170 220
	done
	equal "$(stacks storm '^second$' image:first)" 0
	equal "$(stacks storm '^first$' image:second)" 0
	equal "$(stacks storm 'unknown[]]$')" 0
}

@test "libraries that take turns at one address keep their own samples" {
	guest_step swap
	for name in first second; do
		between "$(stacks swap ";main;call_$name;$name\$")" 170 220
	done
	equal "$(stacks swap 'call_first;second|call_second;first')" 0
}

# Whether the lock is ever found taken is up to the scheduler. module_smp.bats checks the warning.
@test "samples beside a thread that keeps taking the mmap lock are all tied to their file" {
	guest_step map
	between "$(stacks map '(^|;)main;beside_mapper$')" 270 330
	equal "$(stacks map 'unknown[]]$')" 0
}

@test "a kernel sample has the kernel's stack, and the user's above it" {
	guest_step kernel
	# Debian's C library for ARM is Thumb code, without frames.
	user=';main;'
	[[ $QEMU_ARCH != arm ]] || user=libc
	between "$(stacks kernel "$user.*;vfs_read;.*(read_zero|clear_user)")" 150 220
	equal "$(stacks kernel 'opa_tick|hrtimer_interrupt')" 0
}

@test "a stack that is too deep is marked as cut" {
	guest_step deep
	# A slow board has no time for every such sample, and counts the rest as lost.
	between "$(stacks deep 'descend$')" 5 70
	between "$(info results/deep.opa '.samples + .losses.lost_samples')" 45 200
	equal "$(folded results/deep.opa | awk '{ print gsub(/descend/, "") }' | sort -n | tail -n 1)" 128
	contains "$(opconvert -f folded -o /dev/null results/deep.opa 2>&1)" 'cut short'
}

@test "a command's exec and orphans are followed, and nothing else is" {
	guest_step family 7
	between "$(stacks family first image:first)" 7 14
	between "$(stacks family second image:second)" 7 14
	equal "$(stacks family 'thirds|heavy|operf')" 0
	equal "$output" 'zombies: 0'
}

@test "-p samples a running process and its new children" {
	guest_step attached
	between "$(stacks attached first image:first)" 20 400
	equal "$(stacks attached 'thirds|heavy')" 0
}

@test "-p samples the children that were there before" {
	guest_step workers
	between "$(stacks workers 'heavy|medium|light' image:thirds32)" 100 400
	equal "$(stacks workers heavy)" "$(stacks workers heavy image:thirds32)"
}

@test "-s samples every process" {
	guest_step system
	between "$(stacks system 'heavy|medium|light' image:thirds)" 50 330
}

@test "tasks outside the collector's pid namespace are counted, and not described" {
	[[ $VARIANT != small ]] || skip "this kernel has no namespaces"
	guest_step contained
	between "$(stacks contained 'unknown' tgid:0)" 50 330
	equal "$(stacks contained 'thirds|heavy')" 0
}

@test "a 32-bit collector and a 32-bit program work" {
	guest_step narrow
	has_thirds results/narrow.opa
	between "$(stacks narrow ';main;(heavy|medium|light)$')" 380 460
}

@test "ARM's frame layouts are told apart" {
	[[ $VARIANT == @(arm*|small) ]] || skip "not ARM"
	guest_step layouts
	for name in apcs clang-arm clang-thumb; do
		between "$(stacks layouts ';main[^;]*;(heavy|medium|light)' image:$name)" 90 160
	done
	# These have no layout, and get no wrong callers.
	between "$(stacks layouts '(^|;main[^;]*;)(heavy|medium|light)' image:gcc-thumb)" 90 160
}

@test "bad requests get errors, and every sample is either read or counted" {
	for name in client client32; do
		guest_step $name
		contains "$output" '39 checks'
	done
}

@test "a collector that falls behind stores its losses" {
	guest_step behind
	contains "$stderr" 'records were lost'
	contains "$(opreport results/behind.opa 2>&1)" 'records were lost'
	between "$(stacks behind 'heavy|medium|light')" 100 200
	between "$(info results/behind.opa '.samples + .losses.lost_records')" 390 480
}

@test "the device needs CAP_PERFMON or CAP_SYS_ADMIN, and not root" {
	guest_step capable--1 1
	contains "$stderr" 'needs CAP_PERFMON or CAP_SYS_ADMIN'
	guest_step capable-21
	guest_step capable-38
	between "$(stacks capable-38 first)" 7 14
}

@test "what the module cannot do is explained" {
	guest_step unloaded 1
	contains "$stderr" 'module is not loaded'
	guest_step no-node 1
	contains "$stderr" "'mknod /dev/oparchive c 10 "
	guest_step too-fast
	contains "$stderr" 'sampling every 100 microseconds'
}

@test "a stopped collector pins no file, and a killed one leaves no timer or buffer" {
	step_is live-timers 1
	guest_step live-buffers
	between "$output" 1 3
	guest_step unmount
	guest_step unload-in-use 1
	step_is killed-timers 0
	step_is killed-buffers 0
}

@test "twenty reloads leave nothing" {
	step_is reloads 20
	guest_step remains 1
	[[ $VARIANT != small ]] || step_is leaks ''
}

@test "auto takes the module only where there are no perf events" {
	guest_step auto
	equal "$(info results/auto.opa '.runs[0].sampler')" "$([[ $VARIANT == small ]] && echo kmod || echo perf)"
	[[ $VARIANT == small ]] || return 0
	guest_step auto-unloaded 1
	contains "$stderr" 'without CONFIG_PERF_EVENTS; load the oparchive module'
}

@test "opcontrol loads and unloads the module where it is needed" {
	step_is init-auto "$([[ $VARIANT == small ]] && echo loaded || echo absent)"
	step_is init loaded
	step_is deinit absent
	equal "$(info results/daemon.opa '.runs[0].sampler')" kmod
	between "$(stacks daemon 'heavy|medium|light' image:thirds)" 190 260
	step_is modprobe loaded
	guest_step no-module 1
	contains "$stderr" 'copy it to /bin/oparchive.ko'
}
