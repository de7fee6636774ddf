#!/usr/bin/env bats
# The daemon. It records the whole system, so each test does so only for a moment.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	needs_root
	needs_perf_events
	compile "$BATS_FILE_TMPDIR/thirds" thirds.c
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_FILE_TMPDIR/thirds" .
	export HOME=$PWD
	opcontrol --setup --session-dir=session --image=thirds
}

teardown() {
	opcontrol --shutdown
}

has_rotated() {
	(($(find session/rotated -name '*.opa' | wc -l) >= $1))
}

@test "settings that an editor saved with a byte-order mark and CRLF are read" {
	mkdir -p .oprofile
	printf '\xef\xbb\xbfFREQUENCY = 123\r\nSESSION_DIR=%s/session\r\n' "$PWD" >.oprofile/daemonrc
	contains "$(opcontrol --status)" $'Frequency: 123\n'
}

@test "OProfile's sequence works, with no shell and in the default folder" {
	rm -r .oprofile
	cat >sequence <<-END
		set -e
		mount -t tmpfs tmpfs /var/lib
		run() { PATH=/nowhere "$BUILD_DIR/bin/opcontrol" "\$@"; }
		trap 'run --shutdown' EXIT
		run --init; run --setup --no-vmlinux; run --start
		./thirds 0.3
		run --dump; opreport -l >live
		run --stop; run --save=first; run --reset; run --shutdown; run --deinit
		opreport -l session:first >saved
		run --status
	END
	exits 0 unshare --mount bash sequence
	contains "$output" 'Daemon not running'
	grep -E ' heavy$' live
	grep -E ' heavy$' saved
}

@test "only what runs between --start and --stop is sampled, and --dump misses nothing" {
	opcontrol --event=cpu-clock:1000000 --start-daemon
	contains "$(opcontrol --status)" 'Daemon paused'
	./thirds 0.3
	opcontrol --start
	contains "$(opcontrol --status)" 'Daemon running'
	./thirds 0.3
	cp thirds other && objcopy --redefine-sym heavy=of_another_program -R .note.gnu.build-id other
	./other 0.1
	opcontrol --dump
	lacks "$(zstd -dc session/current.opa | strings)" of_another_program
	between "$(info session .samples)" 270 400
	opcontrol --stop
	./thirds 0.3
	opcontrol --start && ./thirds 0.3 && opcontrol --shutdown
	exits 0 opinfo --verify session
	between "$(info session .samples)" 540 800
	equal "$(opreport -n session | grep -vc $'^\t')" 1
}

@test "--save and --reset work while it samples, and never overwrite a session" {
	opcontrol --separate=cpu,kernel --callgraph=8 --frequency=499 --start
	./thirds 0.2
	opcontrol --save=first
	./thirds 0.2
	exits 1 opcontrol --save=first
	contains "$stderr" already
	exits 1 opcontrol --save=../outside
	opcontrol --reset --stop
	equal "$(info session .samples)" 0
	exits 0 opinfo --verify session/first.opa
	folded session/first.opa | grep -E '^_start[^;]*;.*;main;heavy[; ]'
}

@test "settings are checked, kept and shown, and obsolete ones get a note" {
	exits 0 opcontrol --separate=thread --buffer-size=65536 --kernel-range=1,2 --verbose=all
	contains "$stderr" obsolete
	equal "${#stderr_lines[@]}" 1
	exits 1 opcontrol --event=cpu-clok
	exits 1 opcontrol --separate=everything
	exits 1 opcontrol --vmlinux=missing
	exits 0 opcontrol --status
	contains "$output" 'Separate options: thread'
	contains "$output" 'Events: default'

	exits 1 opcontrol --vmlinux=thirds --start
	contains "$stderr" 'not the running kernel'
	contains "$(opcontrol --status)" 'not running'
}

@test "only its owner can control it, or write where it writes" {
	public=$(mktemp -d)
	chmod 755 "$public"
	cp "$(command -v opcontrol)" "$public"
	mkdir -m 755 "$public/session" "$public/.oprofile"
	opcontrol --session-dir="$public/session" --start-daemon
	install -m 644 .oprofile/daemonrc "$public/.oprofile"
	chmod 666 "$public/session/control"
	HOME=$public run setpriv --reuid=65534 --regid=65534 --clear-groups "$public/opcontrol" --shutdown
	state=$(opcontrol --status --shutdown)
	rm -r "$public"
	equal "$status" 1
	contains "$state" 'Daemon paused'

	mkdir -m 777 open
	exits 1 opcontrol --session-dir=open --start
	contains "$stderr" 'other users can write'
}

@test "the folders that lead to the session's are made, and it alone is private" {
	umask 022
	opcontrol --session-dir=var/lib/oprofile/ --start-daemon
	equal "$(stat -c %a var var/lib var/lib/oprofile | xargs)" '755 755 700'
}

@test "rotation loses no sample" {
	opcontrol --event=cpu-clock:1000000 --rotate-time=0.3 --start
	./thirds 1.5
	opcontrol --shutdown
	has_rotated 3
	cat session/rotated/*.opa session/current.opa >all.opa
	exits 0 opreport -l all.opa
	lacks "$stderr" 'more than once'
	between "$(info all.opa .samples)" 1300 1800
}

@test "a saved file is compacted while the daemon runs" {
	opcontrol --event=cpu-clock:1000000 --start
	for _ in 1 2 3 4; do
		./thirds 0.02
		opcontrol --dump
	done
	flushed=$(stat -c %s session/current.opa)
	opcontrol --save=first
	has_shrunk() { (($(stat -c %s session/first.opa) < flushed)); }
	eventually has_shrunk
	exits 0 opinfo --verify session/first.opa
	between "$(info session/first.opa .samples)" 60 200
}

@test "the oldest files go when the disk budget is spent" {
	oprofiled --rotate-time=0.1 --rotate-size=0.02 --disk-budget=0.04 3>&- &
	eventually has_rotated 1
	oldest=$(find session/rotated -name '*.opa' | sort | head -n 1)
	echo mine >session/rotated/notes.opa
	eventually test ! -e "$oldest"
	kill $!
	wait $!
	rm session/rotated/notes.opa
	between "$(cat session/rotated/*.opa | wc -c)" 1 21000
	exits 0 opinfo --verify session
}
