#!/usr/bin/env bats
# Progress on a terminal. The work is slow because its input is held back.
# shellcheck disable=SC2154 # bats' run sets stderr.

load helpers

ERASE=$'\r\e[K'

setup_file() {
	needs_perf_events
	cd "$BATS_FILE_TMPDIR" || return
	compile thirds thirds.c
	operf -e cpu-clock:u -o run.opa ./thirds 0.05
	export RUN=$PWD/run.opa TERM=xterm
}

# shows TEXT COMMAND...: and then leaves nothing of it among the command's own output.
shows() {
	exits 0 python3 "$SOURCE_DIR/tests/programs/await_screen.py" "$ERASE$2: $1" "$RUN" "${@:2}"
	[[ ${output%"$ERASE"*} != *$'\n'* ]] || fail "progress after other output: $output"
	equal "$(tr -d '\r' <<<"${output##*"$ERASE"}" | sort)" "$("${@:2}" 9< <(cat "$RUN") 2>&1 | sort)"
}

@test "each program that reads says so, and clears the line before it prints" {
	shows reading opinfo /dev/fd/9
	shows reading opreport -l /dev/fd/9
	shows reading opreport -V all /dev/fd/9
	shows reading opannotate -s /dev/fd/9
	shows reading opconvert -f folded -o - /dev/fd/9
	shows reading opgprof /dev/fd/9
	shows reading oparchive -o out.opa /dev/fd/9
	shows reading oparchive --list-files /dev/fd/9
	shows reading opimport -o out.opa /dev/fd/9
}

@test "several inputs are counted" {
	echo 'main 1' >one.folded
	shows 'merging [                        ] 0%' opmerge -o out.opa /dev/fd/9 one.folded
	shows 'checking [############            ] 50%' opmerge --skip-duplicates -o out.opa one.folded /dev/fd/9
	shows 'reading [############            ] 50%' opreport -l one.folded /dev/fd/9
}

@test "none shows in a file, on a dumb terminal, from the background, or while a pipe is awaited" {
	echo 'main 1' >one.folded
	slowly='opimport -o out.opa <(sleep 0.6; cat one.folded)'
	exits 0 bash -c "$slowly"
	equal "$output$stderr" ''
	for command in "TERM=dumb $slowly" "set -m; $slowly & set +m; wait" \
		'{ sleep 0.6; cat one.folded; } | opimport -o out.opa -'; do
		SHELL=/bin/bash exits 0 script -qec "$command" /dev/null
		lacks "$output" "$ERASE"
	done
}
