#!/usr/bin/env bats
# wall-clock on Debian's kernel, on a machine that has no other load.
# Variants: arm64
# shellcheck disable=SC2154 # guest_step sets stderr.

load helpers
load ../cli/waiting

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	guest_create "$VARIANT"
	guest_compile known_waits known_waits.c -O2 -fomit-frame-pointer -fno-ipa-icf
	guest_compile sleepers sleepers.c -O2 -fomit-frame-pointer
	guest_boot <<-'EOF'
		operf -g -e wall-clock -o root.opa known_waits 2000 >root.measured

		mkdir /etc
		echo 'user:x:1000:1000::/tmp:/bin/sh' >/etc/passwd
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		cd /tmp
		su user -c 'operf -g -e wall-clock -o user.opa known_waits 2000' >user.measured

		su user -c 'exec sleepers idle 2' &
		await ready
		su user -c "operf -g -e wall-clock -F 99 -p $! --duration 3 -o attached.opa"
		operf -g -e wall-clock -F 99 -s --duration 8 -o system.opa
		echo 1 >/proc/sys/kernel/yama/ptrace_scope
		step refused su user -c "operf -g -e wall-clock -F 99 -p $! --duration 3 -o refused.opa"
		su user -c 'operf -g -e wall-clock -F 99 -o own.opa sleep 1'
		cp ./*.opa user.measured /results
	EOF
}

@test "a program's known times are found, by root and by an ordinary user" {
	has_known_times results/root.opa results/root.measured
	has_known_times results/user.opa results/user.measured
	between "$(share_of results/root.opa '^_start.*;main;repeat;long_sleep;.*;(do|hrtimer)_nanosleep' ';long_sleep')" 95 100
	between "$(share_of results/user.opa '^_start.*;main;repeat;locking;' ';locking')" 95 100
}

@test "threads that never run count, the kernel's too" {
	between "$(milliseconds_in results/attached.opa ';idle_thread;idling;' thread:idle-1)" 2940 3300
	between "$(milliseconds_in results/system.opa ';idling;.*;do_epoll_wait' thread:idle-1)" 7800 10000
	between "$(milliseconds_in results/system.opa 'kthreadd' thread:kthreadd)" 7800 10000
}

@test "where Yama forbids reading stacks, the time is kept and the cause given" {
	guest_step refused
	contains "$stderr" 'whose stacks may not be read'
	between "$(milliseconds_in results/refused.opa '^.no stack' thread:idle-1 label:state=blocked)" 2940 3300
	between "$(milliseconds_in results/own.opa '^.no stack' label:state=blocked)" 0 20
}
