"""How reading grows from one million samples to ten, with new stacks and with the same again."""

from pathlib import Path

import harness
import workloads

READERS = {"opreport -l": "opreport -l", "opreport -c": "opreport -c",
           "pprof": "opconvert -o out.pb.gz", "callgrind": "opconvert -o callgrind.out"}
FREQUENCY = 40000


def record(bench: harness.Bench, path: Path, samples: int) -> None:
    """The kernel gives fewer samples than are asked for, so this goes on until there are enough."""
    missing = wanted = int(samples * bench.scale)
    while missing > 0:
        command = f"timeout {missing / FREQUENCY / 2 + 2} {workloads.NODE} 1000"
        bench.shell(f"operf --call-graph=fp -F {FREQUENCY} --append -o {path}"
                    f" sh -c '{command} & {command}; wait' >/dev/null")
        missing = wanted - workloads.samples_in(bench, path)


def run(bench: harness.Bench) -> None:
    small = bench.cached("one-million.opa", lambda path: record(bench, path, 1_000_000))
    large = bench.cached("ten-million.opa", lambda path: record(bench, path, 10_000_000))
    bench.shell(f"for copy in $(seq 10); do cat {small}; done >repeated.opa")
    counts = [workloads.samples_in(bench, path) for path in (small, large)]
    growth = counts[1] / counts[0]
    print(f"{counts[0]} and {counts[1]} samples of node: {growth:.1f} times as many")

    for title, reader in READERS.items():
        inputs = {"small": small, "large": large, "repeated": "repeated.opa"}
        one, ten, same = bench.compare({f"{reader}, {name}": f"{reader} {path}"
                                        for name, path in inputs.items()})
        row = f"Ten times the samples of node: {title}"
        bench.cost(row, ten.cpu / one.cpu, "CPU time")
        bench.cost(row, ten.peak_mb / one.peak_mb, "Memory")
        bench.at_most("growth of memory when the same stacks repeat", same.peak_mb / one.peak_mb, 1)


harness.main(run)
