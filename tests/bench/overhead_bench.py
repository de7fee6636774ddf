"""What being recorded costs a program, beside perf."""

import shlex
import statistics

import harness


def start(bench: harness.Bench) -> None:
    ours, peer = bench.compare({"operf true": "operf -o run.opa true",
                                "perf record true": "perf record -o perf.data true"})
    bench.gain("operf true, times faster than perf record true", peer.wall / ours.wall)


def slowdown(bench: harness.Bench) -> None:
    """A recorded copy shares one CPU with a plain one, so the machine's changing speed cancels."""
    def timed(file: str) -> str:
        return (f"taskset -c 0 bash -c 'TIMEFORMAT=%3U+%3S;"
                f" {{ time {harness.WORKLOADS}/compile.sh 1; }} 2>{file}'")

    def seconds(file: str) -> float:
        return sum(map(float, (bench.scratch / file).read_text().split("+")))

    collectors = {"not recorded": "env"}
    for rate in 99, 1000, 10000:
        collectors[f"operf, {rate} Hz"] = f"operf --call-graph=fp -F {rate} -o run.opa"
        collectors[f"perf, {rate} Hz"] = f"perf record -q -z -g -e cpu-clock -F {rate} -o perf.data"
    for name, collector in collectors.items():
        # The plain copy waits for the other, since perf takes a while to start.
        recorded = shlex.quote(f"echo >start; {timed('recorded')}")
        changes = []
        for _ in range(3 * bench.rounds):
            bench.shell(f"rm -f start; mkfifo start; {{ read -r _ <start; {timed('plain')}; }} &"
                        f" {collector} sh -c {recorded}; wait")
            changes.append(seconds("recorded") / seconds("plain") - 1)
        print(f"CPU time of g++, {name}: {statistics.median(changes):+.1%}"
              f" (from {min(changes):+.1%} to {max(changes):+.1%})")


def run(bench: harness.Bench) -> None:
    start(bench)
    slowdown(bench)


harness.main(run)
