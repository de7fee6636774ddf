#!/usr/bin/env bats
# The kernel module on a CPU where tasks take turns.
# Variants: 6.1 newest rt

load module

@test "a task that shares its CPU gets one sample for each period of its own time in the kernel" {
	module_guest_create
	program restless restless.c
	program thirds thirds.c
	module_boot <<-'EOF'
		insmod /bin/oparchive.ko
		thirds 100 &
		step shared operf --sampler=kmod --call-graph=fp -o shared.opa \
			sh -c 'for i in $(seq 15); do restless read; done'
		kill $!
	EOF
	guest_step shared
	# Each uses 200 ms. Random waits spread the sum by 55, and a favoured task gets over 3,400.
	between "$(stacks shared ';main(;|$)')" 2700 3250
}
