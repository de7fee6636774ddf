#!/usr/bin/env bats
# Recordings that did not end well, and files that are something else.
# shellcheck disable=SC2154 # bats' run sets stderr and stderr_lines.

load helpers

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	compile thirds thirds.c
	operf -g -o whole.opa ./thirds 2
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/{thirds,whole.opa} .
}

# each_reader STATUS FILE WORDS: every reader exits so, with one message that has these words.
each_reader() {
	local reader
	for reader in opinfo 'opinfo --verify' opreport 'opreport -l' 'opreport -c' \
		'opconvert -o out.pb.gz' 'opconvert -o callgrind.out' 'opconvert -o out.folded'; do
		# shellcheck disable=SC2086 # It is several words.
		exits "$1" $reader "$2"
		equal "${#stderr_lines[@]}" 1
		contains "$stderr" "$2"
		contains "$stderr" "$3"
	done
}

assert_recovered() {
	each_reader 3 "$1" incomplete
	(($(samples_in "$1" heavy) > 0))
	equal "$(awk '{ n += $NF } END { print n }' out.folded)" "$(info "$1" .samples)"
	contains "$(pprof -top -sample_index=samples out.pb.gz)" "of $(info "$1" .samples) total"
}

@test "after kill -9, the samples so far are read with their names, and the program runs on" {
	operf -g -o run.opa sh -c 'echo $$ >pid; exec ./thirds 60' 3>&- &
	eventually has_samples run.opa 100
	kill -KILL $!
	wait $! || true
	kill "$(cat pid)"
	rm thirds
	assert_recovered run.opa
}

@test "a cut-off copy gives every whole block" {
	size=$(stat -c %s whole.opa)
	head -c $((size - 1)) whole.opa >cut.opa
	assert_recovered cut.opa
	equal "$(info cut.opa .samples)" "$(info whole.opa .samples)"
	head -c $((size - 200)) whole.opa >cut.opa
	assert_recovered cut.opa
	head -c 100 whole.opa >cut.opa
	each_reader 3 cut.opa incomplete
}

@test "damage in the middle loses only what it touches" {
	cp whole.opa hit.opa
	printf garbage | dd of=hit.opa bs=1 seek=100 conv=notrunc status=none
	assert_recovered hit.opa
	equal "$(opreport -l hit.opa 2>/dev/null)" "$(opreport -l whole.opa)"
}

@test "on a full disk the program runs on, and what was written is read" {
	needs_root
	mkdir small
	# shellcheck disable=SC2016 # The inner shell expands it.
	run -1 unshare --mount sh -c 'mount -t tmpfs -o size=16k tmpfs small &&
		{ operf -F 2000 --time-resolution=ns -o small/run.opa sh -c "./thirds 5; touch finished"
		status=$?; cp small/run.opa .; exit $status; }'
	contains "$output" 'cannot write to small/run.opa: No space left on device'
	[[ -e finished ]]
	assert_recovered run.opa
}

@test "a reader that goes away stops the recording, not the program" {
	# If the reader went during the header, the program would rightly never be started.
	run bash -c 'set -o pipefail; operf -o - sh -c "touch started; ./thirds 1.5; touch finished" |
		timeout 60 sh -c "until [ -e started ]; do sleep 0.05; done"'
	equal "$status" 1
	contains "$output" 'Broken pipe'
	[[ -e finished ]]
}

@test "--append mends a torn end, and both recordings are read" {
	head -c -1 whole.opa >run.opa
	exits 0 operf --append -o run.opa ./thirds 0.1
	contains "$stderr" 'torn block'
	zstd -q -t run.opa
	equal "$(info run.opa '.runs[0].samples')" "$(info whole.opa .samples)"
	equal "$(info run.opa '.runs | length')" 2
	assert_recovered run.opa
}

@test "--append leaves a file that is no archive alone" {
	echo notes >notes.opa
	exits 1 operf --append -o notes.opa true
	contains "$stderr" 'not a profile archive'
	equal "$(cat notes.opa)" notes
}

@test "a file that is not a profile is called so" {
	: >empty
	echo 'Dear diary, nothing happened.' >letter
	zstd -q letter
	mkdir folder
	each_reader 1 empty 'empty'
	each_reader 1 letter 'not a profile'
	each_reader 1 letter.zst 'not a profile'
	each_reader 1 folder 'not a profile'
	exits 1 opinfo thirds
	contains "$stderr" 'it is a program'
	each_reader 1 missing.opa 'No such file'
	[[ ! -e out.pb.gz && ! -e callgrind.out ]]
}

@test "an archive of a later format version asks for a later release" {
	cat >later.c <<-'END'
		#define XXH_INLINE_ALL
		#include <stdio.h>
		#include <xxhash.h>
		int main(void)
		{
			unsigned char prefix[40];
			if (!fread(prefix, sizeof(prefix), 1, stdin))
				return 1;
			prefix[12] = 2;
			fwrite(prefix, sizeof(prefix), 1, stdout);
			for (int shift = 0; shift < 32; shift += 8)
				putchar(XXH32(prefix, sizeof(prefix), 0) >> shift & 255);
		}
	END
	gcc -o later later.c
	{ ./later <whole.opa && tail -c +45 whole.opa; } >later.opa
	each_reader 1 later.opa 'format version 2'
	contains "$stderr" 'later release'
}

@test "no samples gets the likely causes" {
	exits 0 operf -F 1 -o idle.opa true
	contains "$stderr" 'no samples'
	exits 1 opreport idle.opa
	contains "$stderr" 'idle.opa holds no samples'
	contains "$stderr" waiting
	exits 1 opconvert -o out.pb.gz idle.opa
	[[ ! -e out.pb.gz ]]
	equal "$(info idle.opa .samples)" 0
}

@test "a profile without samples still gives its caveats, which may be the cause" {
	operf -F 1 -e cpu-clock:u -o kernel.opa timeout 0.3 cat /dev/zero >/dev/null || true
	exits 1 opreport kernel.opa
	contains "$stderr" 'kernel.opa holds no samples'
	contains "$stderr" 'kernel.opa: time in the kernel was not sampled ('
}
