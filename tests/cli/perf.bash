# What the tests of perf.data share.
# shellcheck disable=SC2154 # bats' run sets status, output and stderr.

# Each test also has an empty cache of build-ids.
setup() {
	export PERF_BUILDID_DIR=$BATS_TEST_TMPDIR/cache HOME=$BATS_TEST_TMPDIR
	cd "$BATS_TEST_TMPDIR" || return
}

# craft FILE SCRIPT: the Python script's last line gives the bytes. r is a fresh Recording.
craft() {
	PYTHONPATH=$SOURCE_DIR/tests/tools python3 -B -S -c '
import ast, sys, textwrap
from perf_files import *
r = Recording()
script = ast.parse(textwrap.dedent(sys.argv[1])).body
exec(compile(ast.Module(script[:-1], []), "script", "exec"))
sys.stdout.buffer.write(eval(compile(ast.Expression(script[-1].value), "script", "eval")))
' "$2" >"$1"
}

# listed ARCHIVE COLUMN...: a line for each sample, in order of time.
listed() {
	"$BUILD_DIR/tests/tools/list_samples" "$1" | sort -s -t $'\t' -k4,4n -k1,1n |
		awk -F '\t' -v wanted="${*:2}" '
		BEGIN {
			split("event pid tid time weight thread program image address cut stack", names, " ")
			for (i in names) place[names[i]] = i
			count = split(wanted, columns, " ")
		}
		{
			for (i = 1; i <= count; i++) {
				value = $(place[columns[i] == "symbol" ? "stack" : columns[i]])
				if (columns[i] == "symbol") sub(/;.*/, "", value)
				printf "%s%s", value, i < count ? " " : "\n"
			}
		}'
}

# imports STATUS ARGUMENT...: into out.opa.
imports() {
	exits "$1" opimport -o out.opa "${@:2}"
}

# holds 'COLUMN...' LINE...: the samples of out.opa are exactly these.
holds() {
	equal "$(listed out.opa "$1")" "$(printf '%s\n' "${@:2}")"
}

build_id_of() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# wall_clock STATE [SPECIFICATION...]: the nanoseconds that out.opa has in that state.
wall_clock() {
	folded --event wall-clock out.opa "label:state=$1" "${@:2}" | awk '{ n += $NF } END { printf "%.0f", n }'
}

# Sets $NEWER_PERF to a command that runs the perf of Debian's backports, which is only unpacked.
needs_newer_perf() {
	local folder=$SOURCE_DIR/build/peers/perf suite
	suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	NEWER_PERF=(env "LD_LIBRARY_PATH=$folder/usr/lib/$(gcc -print-multiarch)" "$folder/usr/bin/perf")
	"${NEWER_PERF[@]}" version &>/dev/null ||
		SUITES="$suite $suite-backports" "$SOURCE_DIR/scripts/debian.sh" "$(dpkg --print-architecture)" \
			unpack "$folder" "linux-perf/$suite-backports" libtraceevent1 libdebuginfod1 libopencsd1 ||
		skip "Debian's backports have no perf to be had"
}
