#!/usr/bin/env bash
# Attaches again and again to threads that each start the next, and fails if their work is missed.
# Usage: attach_often.sh RUNS [BUSY_LOOPS]    with operf and opreport on the PATH
set -euo pipefail

runs=$1 busy_loops=${2:-0} missed=0
programs=$(cd "$(dirname "$0")/../programs" && pwd)
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -r "$scratch"' EXIT
cd "$scratch"
gcc -D_GNU_SOURCE -O1 -pthread -fno-optimize-sibling-calls -o brood "$programs/brood.c"
for ((i = 0; i < busy_loops; i++)); do
	sh -c 'while :; do :; done' &
done

# await FILE PID: until the process has made the file, or ended.
await() {
	while [[ ! -e $1 ]] && kill -0 "$2"; do sleep 0.002; done
}

for ((run = 1; run <= runs; run++)); do
	rm -f ready go run.opa
	./brood relay 20 0 &
	target=$!
	await ready $target
	operf -e cpu-clock:u -p $target -o run.opa 2>messages &
	await run.opa $!
	touch go
	wait $target $! || true
	samples=$(opreport -l -n run.opa 2>/dev/null | awk '$NF == "first" { print $1 }') || true
	# Half as many would be the events of one CPU of two, and twice as many a double set.
	if ((${samples:-0} < 14 || ${samples:-0} > 26)); then
		missed=$((missed + 1))
		echo "run $run: ${samples:-0} samples in place of 20: $(<messages)"
	fi
done
echo "$missed of $runs runs missed"
((missed == 0))
