#!/usr/bin/env bats
# A finished recording is rewritten compactly, and nothing that goes wrong meanwhile loses any of it.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	compile thirds thirds.c
	export PATH=$PWD:$PATH
}

# A few samples in each of several seconds.
JOB=(sh -c 'for i in 1 2 3; do thirds 0.03; sleep 1; done')

size_of() {
	stat -c %s "$1"
}

# at_sync ACTION ARGUMENT...: becomes operf, and has strace do this when the new file is synced.
at_sync() {
	[[ -z ${SANITIZED:-} ]] || export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0
	exec strace -D -o trace -e trace=fsync -e "inject=fsync:$1" operf "${@:2}"
}

# Starts operf, to stop just before it would replace run.opa.
record_and_stop() {
	at_sync signal=STOP -o run.opa "$@" "${JOB[@]}" 2>messages 3>&- &
	recorder=$!
}

has_stopped() {
	eventually grep -qs 'stopped by SIGSTOP' trace
}

go_on() {
	kill -CONT "$recorder"
	wait "$recorder"
	recorder=''
}

teardown() {
	[[ -z ${recorder:-} ]] || kill -KILL "$recorder"
}

is_whole_and_alone() {
	exits 0 opinfo --verify run.opa
	(($(samples_in run.opa heavy) > 0))
	is_empty "$(find . -name '.oparchive-*')"
}

@test "the compact file has the same rows, owner and permissions, and is as small as an import" {
	record_and_stop -g
	eventually test -e run.opa
	chmod 640 run.opa
	((EUID)) || chown 65534:65534 run.opa
	before=$(stat -c '%u %g %a' run.opa)
	has_stopped
	exec 7<run.opa
	go_on
	cat <&7 >flushed.opa
	(($(size_of run.opa) < $(size_of flushed.opa)))
	equal "$(stat -c '%u %g %a' run.opa)" "$before"
	contains "$(<messages)" "($(size_of run.opa) bytes)"
	reads opimport -o imported.opa flushed.opa
	reads opimport -o again.opa run.opa
	cmp imported.opa again.opa
	((100 * $(size_of run.opa) <= 110 * $(size_of imported.opa)))
}

@test "a kill or a full disk leaves the recording as it was" {
	exits 137 at_sync signal=KILL -o run.opa "${JOB[@]}"
	is_whole_and_alone
	exits 0 at_sync error=ENOSPC -o run.opa "${JOB[@]}"
	contains "$stderr" 'run.opa is whole, but was not made smaller'
	contains "$stderr" 'No space left'
	is_whole_and_alone
}

@test "earlier runs keep their bytes, even damaged, and an appender that comes meanwhile is refused" {
	operf -o first.opa thirds 0.05
	head -c -20 first.opa | cat - first.opa >earlier.opa
	cp earlier.opa run.opa
	record_and_stop --append
	has_stopped
	flushed=$(size_of run.opa)
	exits 1 operf --append -o run.opa true
	contains "$stderr" 'is being written'
	go_on
	(($(size_of run.opa) < flushed))
	cmp -n "$(size_of earlier.opa)" earlier.opa run.opa
	tail -c +$(($(size_of earlier.opa) + 1)) run.opa >last.opa
	exits 0 opinfo --verify last.opa
}

@test "a file that has been moved, or added to without a lock, is not replaced" {
	record_and_stop
	has_stopped
	echo more >>run.opa
	go_on
	equal "$(tail -c 5 run.opa)" more

	rm run.opa
	operf -o run.opa sh -c '"$@"; mv run.opa moved.opa; echo mine >run.opa' - "${JOB[@]}"
	equal "$(<run.opa)" mine
	exits 0 opinfo --verify moved.opa
}
