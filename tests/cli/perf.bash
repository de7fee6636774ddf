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
