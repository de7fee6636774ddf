"""How reading grows from one million samples to ten, with new stacks and with the same again."""

from pathlib import Path

import harness
import workloads

READERS = ["opreport -l", "opreport -c", "opconvert -o out.pb.gz", "opconvert -o callgrind.out",
           "opmerge -o out.opa"]
FREQUENCY = 40000


def record(bench: harness.Bench, path: Path, samples: int) -> None:
    command = workloads.commands(bench, samples / FREQUENCY / 2)["node"]
    bench.shell(f"operf --call-graph=fp -F {FREQUENCY} -o {path}"
                f" sh -c '{command} & {command}; wait' >/dev/null")


def run(bench: harness.Bench) -> None:
    small = bench.cached("one-million.opa", lambda path: record(bench, path, 1_000_000))
    large = bench.cached("ten-million.opa", lambda path: record(bench, path, 10_000_000))
    # The same run ten times over; a merge would refuse that, and so gets it under new ids.
    bench.shell(f"for copy in $(seq 10); do cat {small}; done >repeated.opa;"
                f" mkdir copies; {harness.BUILD_DIR}/tests/renew {small} copies/{{0..9}}.opa")
    counts = [workloads.samples_in(bench, path) for path in (small, large)]
    growth = counts[1] / counts[0]
    print(f"{counts[0]} and {counts[1]} samples of node: {growth:.1f} times as many")

    for reader in READERS:
        repeated = "copies" if reader.startswith("opmerge") else "repeated.opa"
        one, ten, same = bench.compare({f"{reader}, {name}": f"{reader} {path}" for name, path in
                                        (("small", small), ("large", large), ("again", repeated))})
        bench.at_most("growth of CPU time", ten.cpu / one.cpu, growth)
        bench.at_most("growth of memory", ten.peak_mb / one.peak_mb, growth)
        print(f"growth of memory when the same stacks repeat: {same.peak_mb / one.peak_mb:.2f}")


harness.main(run)
