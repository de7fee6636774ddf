#!/bin/sh
# What the module's tests use inside the guest.

# record NAME OPTION...: a step that leaves NAME.opa. Most leave out the kernel's code, since
# reading its names takes an emulator seconds.
record() {
	name=$1
	shift
	step "$name" operf --sampler=kmod -e cpu-clock:u -o "$name.opa" "$@"
}

# How many timers the module has running. One reading of the list misses a timer that is firing, and
# shows twice one that is set again meanwhile, so this counts the addresses in several.
timers() {
	for _ in $(seq 10); do
		grep opa_tick /proc/timer_list || true
		sleep 0.01
	done | sed 's/.*<\(.*\)>.*/\1/' | sort -u | wc -l
}

buffers() {
	grep -c '\[oparchive\]' /proc/vmallocinfo || true
}

wait_for_timers() {
	for _ in $(seq 600); do
		[ "$(timers)" != "$1" ] || return 0
		sleep 0.1
	done
	return 1
}

# Prints what the kernel's leak detector has found. It passes over young objects.
leaks() {
	mount -t debugfs none /sys/kernel/debug
	sleep 6
	echo scan >/sys/kernel/debug/kmemleak
	echo scan >/sys/kernel/debug/kmemleak
	cat /sys/kernel/debug/kmemleak
}
