#!/usr/bin/env bats
# Perf events on two CPUs, one of which comes and goes. The clock is the host's.
# Variants: 6.1 6.12

load helpers

STAGES=(arrived returned resumed)

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	guest_create x86_64
	for stage in "${STAGES[@]}" again; do
		guest_compile "$stage" brood.c -Wl,--defsym="stage_$stage=0"
	done
	# The kernel's watchdogs would bark at a busy host. A real hang runs into the timeout.
	guest_boot --series "$VARIANT" --cpus 2 --append \
		'rcupdate.rcu_cpu_stall_suppress=1 nosoftlockup no_timer_check suspend.pm_test_delay=1' <<-'EOF'
			online() { echo "$1" >/sys/devices/system/cpu/cpu1/online; }
			online 0
			mkfifo /tmp/stages
			echo 'while read stage; do taskset 2 $stage plain 1000 0; touch /tmp/$stage; done' >/tmp/serve
			operf -F 199 -e cpu-clock:u -o command.opa sh /tmp/serve </tmp/stages &
			command=$!
			exec 3>/tmp/stages
			await command.opa
			server=$(cat /proc/$command/task/$command/children)

			operf -F 199 -e cpu-clock:u -o process.opa -p $server 3>&- &
			operf -F 199 -e cpu-clock:u -o system.opa -s 3>&- &
			system=$!
			opcontrol --event=cpu-clock:5025125:0:0:1 --start 3>&-
			await process.opa
			await system.opa
			work() { sleep 1 && echo "$1" >&3 && await "/tmp/$1"; }

			online 1
			work arrived
			online 0
			online 1
			work returned
			# A whole suspend but for the firmware's part, so that no alarm is needed to end it.
			echo deep >/sys/power/mem_sleep
			echo core >/sys/power/pm_test
			echo mem >/sys/power/state
			work resumed

			exec 3>&-
			for i in $(seq 12); do
				online 0
				online 1
				sleep 1
				taskset 2 again plain 300 0
			done
			opcontrol --shutdown
			cp /var/lib/oprofile/current.opa daemon.opa
			kill $system
			wait
		EOF
}

# sampled_in_each_stage FILE: each used a second of CPU 1, which is 199 samples on an idle host.
sampled_in_each_stage() {
	local stage
	for stage in "${STAGES[@]}"; do
		between "$(reads opreport -l -n "results/$1" cpu:1 "image:$stage" | awk '$NF == "first" { print $1 }')" 30 230
	done
}

@test "the suspend took a CPU offline" {
	contains "$(<results/dmesg)" 'Disabling non-boot CPUs'
}

@test "-s samples a CPU that arrives, returns or resumes, and says that a moment is missing" {
	sampled_in_each_stage system.opa
	contains "$(info results/system.opa '.caveats[].kind')" cpu-restarted
}

@test "so does the daemon" {
	sampled_in_each_stage daemon.opa
	contains "$(info results/daemon.opa '.caveats[].kind')" cpu-restarted
}

@test "a command and a running process are sampled there too" {
	sampled_in_each_stage command.opa
	sampled_in_each_stage process.opa
}

# The kernel accepts an event for a CPU that is still starting, and never runs it.
@test "no return of a CPU is missed, although the recorders look for it while it starts" {
	local file
	for file in system daemon; do
		reads opconvert -f perf-script -o text "results/$file.opa" cpu:1 image:again
		equal "$(awk '$1 == "again" { print $2 }' text | sort -u | wc -l)" 12
	done
}
