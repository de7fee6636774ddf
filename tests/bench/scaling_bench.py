"""How reading grows from one million samples to ten, with new stacks and with the same again."""

from pathlib import Path

import harness
import workloads

READERS = ["opreport -l", "opreport -c", "opconvert -o out.pb.gz", "opconvert -o callgrind.out"]
FREQUENCY = 40000
NOISE = 1.15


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

    for reader in READERS:
        inputs = {"small": small, "large": large, "repeated": "repeated.opa"}
        one, ten, same = bench.compare({f"{reader}, {name}": f"{reader} {path}"
                                        for name, path in inputs.items()})
        bench.at_most("growth of CPU time", ten.cpu / one.cpu, growth * NOISE)
        bench.at_most("growth of memory", ten.peak_mb / one.peak_mb, growth)
        bench.at_most("growth of memory when the same stacks repeat", same.peak_mb / one.peak_mb,
                      NOISE)


harness.main(run)
