# What the command-line tests share. tests/run.sh sets BUILD_DIR, SOURCE_DIR and SHARED_DIR.
# shellcheck disable=SC2154 # bats' run sets status, output and stderr.

bats_require_minimum_version 1.5.0
PATH=$BUILD_DIR/bin:$PATH
export LC_ALL=C

# For files that are gone within a second: on a busy machine, reading kallsyms can take as long.
export USER_CODE_ONLY=--events=cpu-clock:1000000:0:0:1

# Each test starts in an empty folder of its own.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# Debian's bats takes a skip in setup_file for a failure. tests/run.sh knows it by this line.
mark_skipped_file() {
	[[ -z ${BATS_TEST_SKIPPED:-} ]] || echo "file skipped: $BATS_TEST_SKIPPED"
}

teardown_file() {
	mark_skipped_file
}

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# compile OUTPUT SOURCE [FLAG...]: SOURCE is in tests/programs, or is thirds.c.
compile() {
	local output=$1 source=$SOURCE_DIR/tests/programs/$2 compiler
	read -ra compiler <<<"${COMPILER:-gcc}"
	[[ $2 != thirds.c ]] || source=$SOURCE_DIR/examples/$2
	[[ $2 != *.cpp ]] || compiler=(g++)
	"${compiler[@]}" -D_GNU_SOURCE -O1 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls -pthread \
		-I"$SOURCE_DIR" -o "$output" "$source" "${@:3}"
}

# For the tests, or the setup_file, of a file that records.
needs_perf_events() {
	local paranoid
	paranoid=$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null) || skip "no perf events"
	((EUID == 0 || paranoid <= 2)) || skip "kernel.perf_event_paranoid is $paranoid"
}

# The newest kernels refuse what Debian's perf asks for with -g, unless root runs it.
needs_perf_call_graphs() {
	needs_perf_events
	((EUID == 0)) || perf record -q -N -g -e cpu-clock:u -o "$BATS_TEST_TMPDIR.perf" true 2>/dev/null ||
		skip "perf may not record call graphs"
}

needs_root() {
	((EUID == 0)) || skip "needs root"
}

# needs_shared PATH: a file or folder of the corpus, which is not part of the project.
needs_shared() {
	[[ -e $SHARED_DIR/$1 ]] || skip "no $1 in SHARED_DIR"
}

# exits STATUS COMMAND...: runs it, keeping $output and $stderr apart.
exits() {
	run --separate-stderr "-$1" "${@:2}"
}

# reads COMMAND...: runs a program that reads a profile, and hides its warnings. The status of $(...)
# is lost among a command's arguments, so a failure is also left for the next check to find.
reads() {
	local errors status=0
	{ errors=$("$@" 2>&1 >&4 4>&-) || status=$?; } 4>&1
	((status == 0 || status == 3)) && return
	echo "$* ended with status $status: $errors" | tee -a "$(failures_file)" >&2
	return "$status"
}

failures_file() {
	echo "${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}.failures"
}

nothing_failed() {
	[[ ! -e $(failures_file) ]] || fail "$(<"$(failures_file)")"
}

contains() {
	nothing_failed || return
	[[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

lacks() {
	nothing_failed || return
	[[ $1 != *"$2"* ]] || fail "expected not to find: $2" "in: $1"
}

equal() {
	nothing_failed || return
	[[ $1 == "$2" ]] || fail "expected: $2" "but got: $1"
}

is_empty() {
	nothing_failed || return
	[[ -z $1 ]] || fail "expected nothing, but got: $1"
}

# between VALUE LEAST MOST, for decimal numbers.
between() {
	nothing_failed || return
	awk -v v="$1" -v a="$2" -v b="$3" 'BEGIN { exit !(v ~ /^[-+.0-9e]+$/ && v >= a && v <= b) }' ||
		fail "expected from $2 to $3, but got: $1"
}

# info FILE JQ-FILTER
info() {
	reads opinfo --json "$1" | jq -r "$2"
}

# samples_in FILE FUNCTION, percent_in FILE FUNCTION: by opreport -l, over all images.
samples_in() {
	reads opreport -l -n "$1" | awk -v f="$2" '$NF == f { n += $1 } END { print n + 0 }'
}

percent_in() {
	reads opreport -l -n "$1" | awk -v f="$2" '$NF == f { n += $2 } END { print n + 0 }'
}

# folded FILE [OPTION...]
folded() {
	reads opconvert -f folded -o - "$@"
}

# share_of FILE PATTERN [OF-PATTERN]: the percentage of samples whose stack matches.
share_of() {
	folded "$1" | PATTERN=$2 OF=${3:-} awk '
		$0 ~ ENVIRON["OF"] { all += $NF; if ($0 ~ ENVIRON["PATTERN"]) some += $NF }
		END { print all ? 100 * some / all : "no samples" }'
}

pprof() {
	HOME=$BATS_FILE_TMPDIR go tool pprof "$@"
}

# eventually COMMAND...: waits, for a minute at most, until it succeeds.
eventually() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || fail "still failing after a minute: $*" || return
		sleep 0.05
	done
}

# has_samples FILE LEAST
has_samples() {
	local samples
	samples=$(opinfo --json "$1" 2>/dev/null | jq .samples)
	((${samples:-0} >= $2))
}
