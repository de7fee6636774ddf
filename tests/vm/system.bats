#!/usr/bin/env bats
# What needs a machine of its own: the whole system, modules, and the kernel's settings.
# Variants: 6.1 6.12
# shellcheck disable=SC2154 # guest_step sets stderr.

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	guest_create x86_64
	guest_compile thirds thirds.c
	guest_compile member recursion.c
	(select_target i686 && guest_compile narrow frames.c -static -fomit-frame-pointer -DCALLS=2000000)
	guest_add_hashes "$VARIANT"
	guest_boot --series "$VARIANT" <<-'EOF'
		uname -r >release
		insmod /modules/af_alg.ko
		insmod /modules/algif_hash.ko
		insmod /modules/wp512.ko

		thirds 60 &
		old=$!
		operf -s --call-graph=fp -F 499 -o system.opa &
		await system.opa
		kernel_hash wp512 500
		kill $old
		for name in rmd160 md4; do
			insmod /modules/$name.ko
			sleep 1
			kernel_hash $name 1000
			# Reading kallsyms again takes seconds here.
			sleep 5
			rmmod $name
		done
		kill $!
		wait $!

		opcontrol --init
		opcontrol --setup --no-vmlinux
		opcontrol --start
		thirds 1
		opcontrol --dump
		cp /var/lib/oprofile/current.opa dumped.opa
		opcontrol --stop
		opcontrol --save=first
		opcontrol --reset
		opcontrol --shutdown
		opcontrol --deinit
		step status opcontrol --status
		cp -r /var/lib/oprofile session

		mount -t cgroup2 cgroup /sys/fs/cgroup
		mkdir /sys/fs/cgroup/service
		step uncontrolled operf --cgroup service -e cpu-clock:u --duration 0.1
		echo +pids >/sys/fs/cgroup/cgroup.subtree_control
		operf --cgroup service -e cpu-clock:u -o cgroup.opa &
		await cgroup.opa
		thirds 0.3
		sh -c 'echo $$ >/sys/fs/cgroup/service/cgroup.procs && exec member'
		kill $!
		wait $!

		operf -g -e cpu-clock:u -o narrow.opa narrow stubs

		mkdir /etc
		echo 'user:x:1000:1000::/tmp:/bin/sh' >/etc/passwd
		cat /proc/sys/kernel/perf_event_paranoid >paranoid
		step refused su user -c 'operf -o /tmp/refused.opa true'
		su user -c 'operf --sampler=ptrace -g -o /tmp/ptrace.opa thirds 0.6'
		step copy su user -c 'operf --sampler=ptrace -o /tmp/copy.opa dd if=/dev/zero of=/dev/null bs=16M count=20'
		operf --sampler=ptrace -g -o narrow_ptrace.opa narrow callback
		sysctl kernel.perf_event_paranoid=2
		su user -c 'operf -o /tmp/user.opa thirds 0.3'
		sysctl kernel.perf_event_mlock_kb=0
		step unlockable su user -c 'ulimit -l 0 && operf -o /tmp/unlockable.opa true'
		cp /tmp/*.opa .

		sysctl kernel.kptr_restrict=2
		operf -o hidden.opa kernel_hash wp512 300

		sysctl kernel.perf_event_max_sample_rate=500
		step throttled operf -e cpu-clock:200000:0:0:1 -o throttled.opa thirds 0.3
	EOF
}

@test "-s samples a program that was running, with its stacks, and the kernel" {
	contains "$(<results/release)" "$VARIANT."
	has_thirds results/system.opa
	folded results/system.opa | grep -E ';main( \[thirds])?;heavy[; ]'
	folded results/system.opa | grep -E ';do_syscall_64.*;wp512_process_buffer'
}

@test "a loaded module's functions are named" {
	between "$(samples_of results/system.opa wp512 wp512_process_buffer)" 180 300
}

@test "so are those of modules that come and go during the recording" {
	between "$(samples_of results/system.opa rmd160 rmd160_transform)" 400 600
	between "$(samples_of results/system.opa md4 md4_transform)" 400 600
}

@test "opcontrol's sequence works" {
	has_thirds results/dumped.opa
	opreport -l --session-dir=results/session session:first | grep -E ' heavy$'
	guest_step status
	contains "$output" 'Daemon not running'
}

@test "--cgroup samples only its members" {
	(($(samples_in results/cgroup.opa descend) > 50))
	equal "$(samples_in results/cgroup.opa heavy)" 0
	guest_step uncontrolled 1
	contains "$stderr" 'lacks the perf_event controller'
}

@test "Debian's perf_event_paranoid of 3 is named, and the ways out work" {
	equal "$(<results/paranoid)" 3
	guest_step refused 1
	contains "$stderr" 'kernel.perf_event_paranoid is 3'
	contains "$stderr" 'sysctl kernel.perf_event_paranoid=2'
	contains "$stderr" --sampler=ptrace
	(($(samples_in results/user.opa heavy) > 100))
	(($(samples_in results/ptrace.opa heavy) > 50))
}

@test "ptrace cuts no read short, and follows a 32-bit program" {
	guest_step copy
	contains "$stderr" '20+0 records in'
	lacks "$stderr" 'change its results'
	has_samples results/copy.opa 5
	between "$(share_of results/narrow_ptrace.opa '^_start[^;]*;.*;compare;innermost' innermost)" 99 100
}

@test "with no memory to lock, the limits and the cause are named" {
	guest_step unlockable 1
	contains "$stderr" 'kernel.perf_event_mlock_kb or ulimit -l: Operation not permitted'
}

@test "a 32-bit process has a vDSO of its own, which is named and crossed" {
	(($(samples_in results/narrow.opa __vdso_clock_gettime64) > 100))
	between "$(share_of results/narrow.opa '^_start[^;]*;.*;calls_often;time;.*;__vdso_clock_gettime64' __vdso_)" 60 100
}

@test "hidden kernel addresses go into one unnamed bucket" {
	between "$(percent_in results/hidden.opa '[kernel]')" 90 100
	lacks "$(opreport -l results/hidden.opa)" wp512
}

@test "throttling is counted, stored and shown" {
	guest_step throttled
	count=$(info results/throttled.opa '.losses.throttled')
	((count > 10))
	contains "$stderr" "paused sampling $count times"
	exits 0 opreport results/throttled.opa
	contains "$stderr" "$count times"
}
