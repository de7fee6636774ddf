#!/usr/bin/env bats
# The harness itself: a guest that goes wrong must fail its test.

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	guest_create x86_64
}

@test "files and steps come back whole, and the guest has no network" {
	head -c 100000 /dev/urandom >guest/noise
	guest_boot <<-'EOF'
		cp /noise .
		step network ls /sys/class/net
		step failure sh -c 'echo why >&2; exit 7'
	EOF
	cmp guest/noise results/noise
	guest_step network
	equal "$output" lo
	guest_step failure 7
	run -1 guest_step failure
	contains "$output" why
}

@test "a script that fails is a failure" {
	run -1 guest_boot <<<'cat /absent; true'
	contains "$output" "can't open '/absent'"
}

@test "a kernel's warning is a failure" {
	run -1 guest_boot <<<'echo l >/proc/sysrq-trigger'
	contains "$output" 'the kernel warned'
}
