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

contains() {
	[[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

lacks() {
	[[ $1 != *"$2"* ]] || fail "expected not to find: $2" "in: $1"
}

equal() {
	[[ $1 == "$2" ]] || fail "expected: $2" "but got: $1"
}

# between VALUE LEAST MOST, for decimal numbers.
between() {
	awk -v v="$1" -v a="$2" -v b="$3" 'BEGIN { exit !(v != "" && v >= a && v <= b) }' ||
		fail "expected from $2 to $3, but got: $1"
}

# info FILE JQ-FILTER
info() {
	opinfo --json "$1" 2>/dev/null | jq -r "$2"
}

# samples_in FILE FUNCTION, percent_in FILE FUNCTION: by opreport -l, over all images.
samples_in() {
	opreport -l -n "$1" 2>/dev/null | awk -v f="$2" '$NF == f { n += $1 } END { print n + 0 }'
}

percent_in() {
	opreport -l -n "$1" 2>/dev/null | awk -v f="$2" '$NF == f { n += $2 } END { print n + 0 }'
}

# folded FILE [OPTION...]
folded() {
	opconvert -f folded -o - "$@" 2>/dev/null
}

# share_of FILE PATTERN [OF-PATTERN]: the percentage of samples whose stack matches.
share_of() {
	folded "$1" | PATTERN=$2 OF=${3:-} awk '
		$0 ~ ENVIRON["OF"] { all += $NF; if ($0 ~ ENVIRON["PATTERN"]) some += $NF }
		END { print all ? 100 * some / all : 0 }'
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
	samples=$(info "$1" .samples)
	((${samples:-0} >= $2))
}
