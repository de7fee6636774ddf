#!/usr/bin/env bash
# Installs what is missing, builds oparchive, profiles a command and prints the report.
# Usage: ./quickstart.sh [COMMAND...]    by default, a small example
set -euo pipefail

source=$(cd "$(dirname "$0")" && pwd)
build=${BUILD_DIR:-$source/build/quickstart}
results=${RESULTS_DIR:-$source/build/results}

if [[ -z ${BUILD_DIR:-} ]]; then
	"$source/scripts/install-packages.sh" build
	echo "Building oparchive in $build"
	"$source/scripts/build.sh" "$build" all
fi
mkdir -p "$results"
own_command=$#
if (($# == 0)); then
	cc -O2 -g -fno-omit-frame-pointer -o "$results/thirds" "$source/examples/thirds.c"
	set -- "$results/thirds"
fi

# operf exits with the command's status, and a command that fails is still worth a report.
archive=$results/run.opa
rm -f "$archive"
sampler=auto
if ! refusal=$("$build/bin/operf" -o /dev/null true 2>&1); then
	sampler=ptrace
	trial=$("$build/bin/operf" --sampler=ptrace -o /dev/null true 2>&1 || true)
	if ((own_command)) && [[ $trial == *'change its results'* ]]; then
		echo "Perf events are not permitted here, and on this kernel the other sampler could change" >&2
		echo "what your command does, so it was not run. To permit perf events:" >&2
		echo "${refusal%%; or use --sampler=ptrace*}" >&2
		exit 1
	fi
	echo "Perf events are not permitted here, so this uses --sampler=ptrace, which takes fewer samples"
	echo "and does not see the kernel. 'operf true' says how to permit them."
fi
echo "Profiling $*"
"$build/bin/operf" --sampler=$sampler -g -o "$archive" -- "$@" || [[ -f $archive ]]

echo
"$build/bin/opreport" --symbols --threshold=0.5 "$archive"
"$build/bin/opconvert" -o "$results/run.pb.gz" "$archive"
"$build/bin/opconvert" -o "$results/callgrind.out.run" "$archive"
"$build/bin/opconvert" -o "$results/flames.html" "$archive"
printf '\n%s\n' "The programs are in $build/bin. The results:"
printf '  %-13s%s %q\n' \
	'flame graph' xdg-open "$results/flames.html" \
	archive 'opreport -c' "$archive" \
	pprof 'go tool pprof' "$results/run.pb.gz" \
	callgrind kcachegrind "$results/callgrind.out.run"
