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
if (($# == 0)); then
	cc -O2 -g -fno-omit-frame-pointer -o "$results/thirds" "$source/examples/thirds.c"
	set -- "$results/thirds"
fi

# operf exits with the command's status, and a command that fails is still worth a report.
archive=$results/run.opa
rm -f "$archive"
sampler=auto
if ! "$build/bin/operf" -o /dev/null true 2>/dev/null; then
	sampler=ptrace
	echo "Perf events are not permitted here, so this uses --sampler=ptrace, which is slower and"
	echo "does not see the kernel. 'operf true' says how to permit them."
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
