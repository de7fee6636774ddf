#!/usr/bin/env bash
# Records, reports, merges and converts with the programs in PATH. It needs no compiler.
set -euo pipefail
trap 'echo "main-job.sh: failed at line $LINENO: $BASH_COMMAND" >&2' ERR

folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"

samples_in() {
	opconvert -f folded -o - "$1" 2>/dev/null | awk '{ n += $NF } END { print n + 0 }'
}

sampler=auto
operf -o /dev/null true 2>/dev/null || sampler=ptrace
for run in one two; do
	operf --sampler=$sampler -g -o $run.opa bash -c 'for ((i = 0; i < 300000; i++)); do :; done'
done
opreport one.opa | grep -E '^ *[0-9]+ +[0-9.]+ +bash$' >/dev/null
opreport -l one.opa | grep -E ' libc\.so.* [_a-z]+$' >/dev/null

opmerge -o both.opa one.opa two.opa
one=$(samples_in one.opa) two=$(samples_in two.opa)
((one > 0 && two > 0 && $(samples_in both.opa) == one + two))
for output in both.pb.gz callgrind.out.both both.html; do
	opconvert -o $output both.opa
	[[ -s $output ]]
done
(($(samples_in both.pb.gz) == one + two))
echo "The main job ran with $(command -v operf): $one + $two samples"
