#!/usr/bin/env bats
# Real JVMs, with the agent and without. JAVA is the one to test, by default `java`.
# shellcheck disable=SC2154,SC2030,SC2031 # bats' run sets stderr, and teardown shares a test's shell.

load helpers

AGENT=$BUILD_DIR/collect/agent/.libs/libjvmti_oprofile.so
JAVA=${JAVA:-java}
# The callers of the two hot methods, with nothing between them.
CHAIN='JavaMain;.*;void Thirds.main[^;]*;void Thirds.outer..;void Thirds.middle..;void Thirds.(heavy|light)'
HOT='Thirds.(heavy|light|mix)'

setup_file() {
	[[ -z ${SANITIZED:-} ]] || skip "a sanitized agent needs a sanitized program"
	needs_perf_events
	[[ -f $AGENT ]] || skip "the JVM agent was not built"
	javac -J-XX:TieredStopAtLevel=1 --release 8 -d "$BATS_FILE_TMPDIR" "$SOURCE_DIR/tests/programs/Thirds.java"
	export CLASSPATH=$BATS_FILE_TMPDIR
	unset JAVA_TOOL_OPTIONS
}

teardown() {
	kill "${started[@]}" 2>/dev/null || true
	wait
	[[ ! -f pid ]] || rm -f "/tmp/perf-$(<pid).map" "/tmp/jit-$(<pid).dump"
}

needs_x86_64() {
	[[ $(uname -m) == x86_64 ]] || skip "frame layouts are known for x86-64"
}

record() {
	operf "$USER_CODE_ONLY" -o run.opa "$@"
}

# start COMMAND...: a JVM that runs Thirds until the test ends. Sets $jvm.
start() {
	"$@" Thirds 60000 >said 2>&1 3>&- &
	started+=("$!")
	eventually test -s pid
	jvm=$(<pid)
}

# record_until_named OPERF-ARGUMENT...: until run.opa has enough samples, however busy the machine.
record_until_named() {
	rm -f run.opa
	operf "$USER_CODE_ONLY" -o run.opa "$@" 3>&- &
	local recorder=$!
	started+=("$recorder")
	eventually has_samples run.opa 300
	kill -INT $recorder
	wait $recorder
}

has_whole_stacks() {
	between "$(share_of run.opa "$HOT")" 30 100
	between "$(share_of run.opa "$CHAIN" "$HOT")" 97 100
}

@test "--java gives methods, lines, inlined methods and callers, and leaves no file" {
	JAVA_TOOL_OPTIONS=-Xss2m exits 0 record -g --java "$JAVA" Thirds 1500
	contains "$stderr" ' -Xss2m'
	has_whole_stacks
	between "$(share_of run.opa Thirds.heavy "$HOT")" 58 75
	between "$(share_of run.opa 'Thirds.mix' "$HOT")" 30 100
	reads opreport -l -g run.opa | grep -E 'Thirds.java:[0-9]+ +\[jit\] +long Thirds.mix\(long, int\)$'
	between "$(reads opannotate -s -d "$SOURCE_DIR/tests/programs" run.opa | awk '/>>> 29/ { print $2 }')" 20 100
	[[ ! -e /tmp/jit-$(<pid).dump ]]
}

@test "so it does with no frame pointers, from each compiler and the interpreter" {
	needs_x86_64
	for mode in -XX:-Inline -XX:TieredStopAtLevel=1 -Xint; do
		record -g --java "$JAVA" -XX:-PreserveFramePointer $mode Thirds 700
		between "$(share_of run.opa "$HOT")" 30 100
		between "$(share_of run.opa "$CHAIN" "$HOT")" 95 100
	done
}

@test "callers beyond the copy of the stack are not guessed without frame pointers" {
	needs_x86_64
	record --call-graph=dwarf,512 --java "$JAVA" -XX:-PreserveFramePointer -XX:-Inline Thirds 500
	between "$(share_of run.opa "$HOT")" 30 100
	equal "$(share_of run.opa 'JavaMain;.*;Interpreter[; ]' "$HOT")" 0
}

@test "without --java nothing is loaded, stacks are marked as cut, and the caveats name it" {
	for method in dwarf fp; do
		exits 0 record --call-graph=$method "$JAVA" -XX:-Inline Thirds 500
		lacks "$stderr" 'Picked up'
		contains "$stderr" 'a JVM keeps no frame pointers'
		exits 0 opreport -l run.opa
		contains "$stderr" "record with 'operf --java'"
		lacks "$(info run.opa '.images[].path')" libjvmti
		# Only the interpreter keeps frame pointers, and little of this runs in it.
		between "$(share_of run.opa 'JavaMain;.*;anon[^;]*$' 'anon[^;]*$')" 0 15
	done
}

@test "a JVM's own map names its methods, written at exit or for jcmd" {
	"$JAVA" -XX:+UnlockDiagnosticVMOptions -XX:+PrintFlagsFinal -version | grep DumpPerfMapAtExit >/dev/null ||
		skip "this JVM writes no map"
	record "$JAVA" -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:-Inline Thirds 700
	between "$(share_of run.opa "$HOT")" 50 100
	rm "/tmp/perf-$(<pid).map" pid

	start "$JAVA" -XX:-Inline
	jcmd "$jvm" Compiler.perfmap
	operf "$USER_CODE_ONLY" -o asked.opa -p "$jvm" 3>&- &
	started+=("$!")
	eventually has_samples asked.opa 300
	jcmd "$jvm" Compiler.perfmap
	kill -INT $!
	wait $!
	between "$(share_of asked.opa "$HOT")" 80 100
}

@test "--java -p loads the agent into a running JVM, again and again" {
	needs_x86_64
	start "$JAVA" -XX:-Inline
	for _ in first second; do
		record_until_named -g --java -p "$jvm"
		has_whole_stacks
		[[ ! -e /tmp/jit-$jvm.dump && ! -e /tmp/.attach_pid$jvm ]]
	done
	lacks "$(<said)" 'thread dump'
}

@test "code that was compiled earlier gives no inlined method the time of another" {
	needs_x86_64
	flags=(-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:+PrintCompilation)
	for sign in - +; do
		rm -f pid
		start "$JAVA" "${flags[@]}" -XX:${sign}DebugNonSafepoints
		eventually grep -q 'Thirds::middle' said
		record_until_named -g --java -p "$jvm"
		kill "$jvm"
		between "$(share_of run.opa Thirds.middle)" 80 100
		between "$(share_of run.opa Thirds.light Thirds.middle)" 0 42
	done
	between "$(share_of run.opa Thirds.heavy Thirds.middle)" 55 78
}

@test "it reaches another user's JVM in a container" {
	needs_root
	needs_x86_64
	unshare --mount --pid --fork true || skip "no namespaces"
	# shellcheck disable=SC2016 # The inner shell expands it.
	unshare --mount --pid --fork --mount-proc --kill-child sh -c '
		exec 9<"$CLASSPATH/Thirds.class" && mount -t tmpfs tmpfs /tmp && cd /tmp && cat <&9 >Thirds.class &&
		exec setpriv --reuid 65534 --regid 65534 --clear-groups "$0" -XX:-Inline -cp . Thirds 60000' \
		"$(realpath "$(command -v java)")" 3>&- &
	container=$!
	# shellcheck disable=SC2016 # eval expands it.
	eventually eval 'test -s "/proc/$(pgrep -P $container)/root/tmp/pid"'
	run record_until_named -g --java -p $container
	kill -KILL $container
	has_whole_stacks
}

@test "a process that could die of the signal is not sent it" {
	sleep 60 3>&- &
	started+=("$!")
	exits 1 record --java -p $!
	contains "$stderr" 'have no JVM'
	kill -0 $!

	# With -Xrs a JVM listens from the start, and leaves SIGQUIT alone.
	start env --default-signal=QUIT "$JAVA" -Xrs -Xint
	rm "/tmp/.java_pid$jvm"
	exits 1 record --java -p "$jvm"
	contains "$stderr" 'it does not handle SIGQUIT'
	kill -0 "$jvm"
	[[ ! -e run.opa ]]
}

@test "--java does not go with -s" {
	needs_root
	exits 1 record --java -s
	contains "$stderr" '--java needs a command or --pid'
}

@test "the agent works under OProfile's name, and with perf" {
	needs_perf_call_graphs
	JITDUMPDIR=$PWD HOME=$PWD LD_LIBRARY_PATH=${AGENT%/*} perf record -q -g -k mono -e cpu-clock:u -F 1000 \
		-o perf.data "$JAVA" -agentlib:jvmti_oprofile Thirds 700
	between "$(share_of perf.data Thirds.heavy "$HOT")" 55 78
	exits 0 opreport -l -g perf.data
	contains "$output" Thirds.java:
	exits 0 opconvert -f folded -o out perf.data
	contains "$stderr" 'does not show whether a JVM kept frame pointers'
}

@test "the hottest methods agree with the flight recorder within 5 points" {
	record -g --java java \
		'-XX:StartFlightRecording=filename=run.jfr,settings=none,+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=1ms' \
		Thirds 3000
	folded run.opa >stacks
	jfr print --json --events jdk.ExecutionSample --stack-depth 64 run.jfr >events
	exits 0 "$SOURCE_DIR/tests/tools/compare_jfr.py" stacks events Thirds.main
	contains "$output" Thirds.heavy
	while read -r difference _; do
		between "$difference" 0 5
	done <<<"$output"
}
