#!/usr/bin/env bats
# The kernel module on two CPUs, one of which comes and goes. The clock is the host's.
# Variants: 6.1 6.12 newest rt small
# shellcheck disable=SC2154 # guest_step sets output and stderr.

load module

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	module_guest_create
	program restless restless.c
	program other restless.c -Wl,--build-id=md5
	for name in first second; do
		program $name.so brief.c -DFUNCTION=$name -shared -fPIC
	done
	# The kernel's watchdogs would bark at a busy host. A real hang runs into the timeout.
	module_boot --cpus 2 --append 'rcupdate.rcu_cpu_stall_suppress=1 nosoftlockup no_timer_check' <<-'EOF'
		online() { echo "$1" >/sys/devices/system/cpu/cpu1/online; }
		insmod /bin/oparchive.ko

		online 0
		operf --sampler=kmod -e cpu-clock:u -s -o hotplug.opa &
		wait_for_timers 1
		online 1
		step arrived timers
		taskset 2 other steady
		online 0
		step left timers
		online 1
		step returned timers
		taskset 2 restless steady
		kill $!
		wait $!

		record listed -C 1 sh -c 'taskset 1 other steady; taskset 2 restless steady'
		record absent -C 64 true
		record swap --call-graph=fp restless swap
		record map --call-graph=fp restless map

		(while [ ! -e /tmp/enough ]; do online 0; online 1; done) &
		for round in 1 2 3; do
			record racing-$round -s --call-graph=fp --duration 0.2
			rmmod oparchive
			insmod /bin/oparchive.ko
		done
		touch /tmp/enough
		wait $!
		step idle-timers timers
		step idle-buffers buffers
		rmmod oparchive
		[ ! -e /proc/lockdep ] || step lockdep grep debug_locks /proc/lockdep_stats
	EOF
}

@test "a CPU is sampled whenever it is online" {
	step_is arrived 2
	step_is left 1
	step_is returned 2
	between "$(stacks hotplug steady cpu:1 image:other)" 5 10000
	between "$(stacks hotplug steady cpu:1 image:restless)" 5 10000
}

@test "--cpu samples only those listed" {
	guest_step listed
	between "$(stacks listed steady cpu:1 image:restless)" 5 10000
	exits 1 opreport results/listed.opa image:other
	contains "$stderr" 'no sample'
	guest_step absent 1
	contains "$stderr" 'there is no CPU 64'
}

@test "samples keep their files while the other CPU runs" {
	guest_step swap
	between "$(stacks swap 'call_first;first|call_second;second')" 20 1000
	# A real-time kernel ties every sample late, so a few may be wrong, and operf says so.
	if [[ $VARIANT == rt ]]; then
		contains "$stderr" 'a moment late'
	else
		equal "$(stacks swap 'call_first;second|call_second;first')" 0
	fi
	guest_step map
	between "$(stacks map '(^|;)main;beside_mapper$')" 5 600
	equal "$(stacks map 'unknown[]]$')" 0
}

@test "sessions and reloads that race with hotplug leave nothing" {
	for round in 1 2 3; do
		guest_step racing-$round
	done
	step_is idle-timers 0
	step_is idle-buffers 0
	[[ $VARIANT != small ]] || { guest_step lockdep && contains "$output" ' 1'; }
}
