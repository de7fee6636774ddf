#!/usr/bin/env bats
# Recording where the kernel refuses whatever is newer than it.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	compile old_kernel old_kernel.c
	./old_kernel 3.10 true || skip "this kernel cannot pass system calls to a supervisor"
	compile thirds thirds.c
	compile tasks tasks.c
	export PATH=$PWD:$PATH
}

@test "each older kernel gives whole, named stacks" {
	for version in 5.15 5.4 4.0 3.15 3.10; do
		exits 0 old_kernel $version operf -g -o run.opa thirds 0.2
		folded run.opa | grep -E '^_start[^;]*;.*;main;heavy[; ]'
		between "$(percent_in run.opa heavy)" 35 65
		if [[ $version == 3.* ]]; then contains "$stderr" 'only by path'; else lacks "$stderr" warning; fi
	done
}

@test "on 3.10, an exec is told from a renaming" {
	old_kernel 3.10 operf -o run.opa tasks exec "$(command -v thirds)" 0.3
	opreport -l -n run.opa >report
	grep -E ' tasks +tasks +before_exec$' report
	grep -E ' thirds +thirds +heavy$' report
}

@test "on 3.10, a file that has been replaced gives no names" {
	cp "$(command -v thirds)" program
	compile other thirds.c -Dheavy=other_name
	# shellcheck disable=SC2016 # The inner shell expands it.
	old_kernel 3.10 operf -o run.opa sh -c 'kill -STOP $PPID; ./program 0.2; mv other program; kill -CONT $PPID'
	has_samples run.opa 100
	equal "$(samples_in run.opa other_name)" 0
}

@test "on 3.10, --cpu needs no event of a newer kernel" {
	old_kernel 3.10 operf --cpu 0 -o run.opa taskset -c 0 thirds 0.2
	(($(samples_in run.opa heavy) > 30))
}

@test "before 4.1, times are moved to our clock" {
	needs_root
	unshare --time true || skip "no time namespaces"
	old_kernel 4.0 unshare --time --monotonic 5000 --fork operf -o run.opa thirds 0.2
	equal "$(opreport -l -n run.opa time:0-60 | grep -c ' heavy$')" 1
}

@test "a kernel that copies no stacks gives frame pointers, and operf says so" {
	exits 0 old_kernel 3.10-no-stacks operf -g -o run.opa thirds 0.2
	equal "$(info run.opa '.runs[0].stacks')" 'frame pointers'
	folded run.opa | grep -E ';main;heavy[; ]'
	contains "$stderr" 'following frame pointers'
}
