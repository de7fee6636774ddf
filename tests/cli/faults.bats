#!/usr/bin/env bats
# Failing memory, disks and pipes, and damage at every byte of a real recording.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	compile failing_malloc.so failing_malloc.c -shared -fPIC
	printf '%s\n' 'main;parse;scan 3' 'main;emit 2' >a.folded
	printf '%s\n' 'main;parse 5' >b.folded
	opimport -o a.opa a.folded
	opimport -o b.opa b.folded
}

setup() {
	# bats has changing files of its own in the test's folder.
	mkdir -p "$BATS_TEST_TMPDIR/work/out" && cd "$BATS_TEST_TMPDIR/work" || return
	cp "$BATS_FILE_TMPDIR"/{a.folded,a.opa,b.opa} .
	echo earlier >out/new.opa
}

JOBS=('opimport -o out/new.opa a.folded' 'opmerge -o out/new.opa a.opa b.opa'
	'opconvert -f pprof -o out/new.opa a.opa')

# each_job_survives FAULT LEAST: at least so many of the faults must have stopped each job.
each_job_survives() {
	local job
	for job in "${JOBS[@]}"; do
		# shellcheck disable=SC2086 # It is several words.
		exits 0 "$SOURCE_DIR/tests/tools/fail_each.py" "$1" $job
		((output >= $2)) || fail "$1 stopped '$job' only $output times"
	done
}

record() {
	needs_perf_events
	compile thirds thirds.c
	operf -g -e cpu-clock:700000:0:0:1 -o run.opa ./thirds 1.1
}

@test "whichever allocation fails, there is a message, no leak and no partial output" {
	[[ -z ${SANITIZED:-} ]] || skip "the sanitizer has its own malloc"
	each_job_survives "allocation:$BATS_FILE_TMPDIR/failing_malloc.so" 50
}

@test "whichever write fails, or step of naming the output, the earlier file stays" {
	strace -o /dev/null true || skip "ptrace is not allowed"
	each_job_survives write:ENOSPC 1
	each_job_survives dup:EMFILE 1
	each_job_survives rename:EIO 1
}

@test "a folder that cannot be written is refused before any work" {
	local as_user=()
	((EUID != 0)) || as_user=(setpriv --bounding-set=-dac_override)
	chmod a-w out
	for job in "${JOBS[@]}"; do
		# shellcheck disable=SC2086 # It is several words.
		exits 1 "${as_user[@]}" $job
		contains "$stderr" 'out/new.opa: Permission denied'
	done
	exits 1 "${as_user[@]}" operf -o out/run.opa touch ran
	contains "$stderr" 'out/run.opa: Permission denied'
	chmod u+w out
	equal "$(ls -A out) $(cat out/new.opa)" 'new.opa earlier'
	[[ ! -e ran ]]
}

@test "an interrupt leaves the earlier file, and nothing else" {
	strace -o /dev/null true || skip "ptrace is not allowed"
	for job in "${JOBS[@]}"; do
		# shellcheck disable=SC2086 # It is several words.
		run -130 env --default-signal=INT strace -o /dev/null -e inject=write:signal=INT $job
		equal "$(ls -A out) $(cat out/new.opa)" 'new.opa earlier'
	done
}

@test "an interrupt while the output gets its name leaves no other name" {
	strace -o /dev/null true || skip "ptrace is not allowed"
	for job in "${JOBS[@]}"; do
		# shellcheck disable=SC2086 # It is several words.
		run env --default-signal=INT strace -o /dev/null -e inject=linkat:signal=INT $job
		((status != 0)) || skip "this file system has no nameless files"
		equal "$status $(ls -A out)" '130 new.opa'
	done
}

@test "a closed pipe ends a program quietly, or with a message if SIGPIPE is ignored" {
	mkfifo pipe
	# shellcheck disable=SC2094 # Opening it for reading lets it be opened for writing.
	exec 5<>pipe 6>pipe 5<&-
	for job in "${JOBS[@]/out\/new.opa/-}" 'opreport -l a.opa' 'opinfo a.opa'; do
		exits 141 env --default-signal=PIPE sh -c "$job >&6"
		lacks "$stderr" 'cannot write'
		exits 1 env --ignore-signal=PIPE sh -c "$job >&6"
		contains "$stderr" 'standard output: Broken pipe'
	done
}

@test "of two writers on one file, one's result is there whole" {
	opmerge -o ab.opa a.opa b.opa
	opmerge -o only_a.opa a.opa
	mkfifo pipe
	opmerge -o out/new.opa a.opa pipe 3>&- &
	exec 5>pipe
	opmerge -o out/new.opa a.opa
	cmp out/new.opa only_a.opa
	cat b.opa >&5
	exec 5>&-
	wait $!
	cmp out/new.opa ab.opa
	equal "$(ls -A out)" new.opa
}

@test "no program replaces a recording that is still running" {
	for job in "${JOBS[@]}" 'oparchive -o out/new.opa a.opa'; do
		# shellcheck disable=SC2086 # It is several words.
		exits 1 flock out/new.opa $job
		contains "$stderr" 'out/new.opa is being written by another program'
		equal "$(cat out/new.opa)" earlier
	done
}

@test "a cut or a flipped bit at any byte is noticed, and loses only its own block" {
	record
	exits 0 "$BUILD_DIR/tests/tools/damage_each_byte" run.opa
	contains "$output" 'block of kind 4'
}

@test "opconvert writes a sound archive from a damaged one, and remembers the damage" {
	record
	size=$(stat -c %s run.opa)
	for at in $(seq 20 $((size / 12)) "$size"); do
		cp run.opa hit.opa
		printf garbage | dd of=hit.opa bs=1 seek="$at" conv=notrunc status=none
		run opconvert -f opa -o saved.opa hit.opa
		# With few samples, the one block that holds them may be the one that was hit.
		[[ $(info hit.opa .samples) != 0 ]] || continue
		equal "$status" 3
		exits 0 opinfo --verify saved.opa
		equal "$(info saved.opa .samples)" "$(info hit.opa .samples)"
		equal "$(folded saved.opa)" "$(folded hit.opa)"
		exits 0 opreport saved.opa
		contains "$stderr" 'recovered from damaged or unfinished files'
	done
}

@test "a bomb, or an archive past a limit, is refused in little memory" {
	[[ -z ${SANITIZED:-} ]] || skip "the sanitizer needs more address space"
	head -c 512M /dev/zero | zstd -1 >zeros.opa
	checked=0
	for file in zeros.opa "$SOURCE_DIR"/spec/conformance/archives/past-*.opa; do
		exits 1 prlimit --as=$((256 << 20)) opconvert -o out/new.opa "$file"
		[[ $stderr == *@(limit|64 bits|not a profile)* ]] || fail "$stderr"
		checked=$((checked + 1))
	done
	((checked > 8))
}
