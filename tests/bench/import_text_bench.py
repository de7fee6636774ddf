"""Imports the text of `perf script`, against `perf script` printing it."""

from pathlib import Path

import harness
import workloads


def against_perf(bench: harness.Bench, column: str, data: Path) -> None:
    bench.shell(f"perf script -i {data} >in.txt")
    # Some machines drop idle files from memory during perf's turn, and the disk would be timed.
    ours, peer = bench.compare({
        "opimport": "opimport -o out.opa in.txt",
        "perf script": f"perf script -i {data}",
    }, inputs=f"in.txt {data}")
    print(f"{column}: {(bench.scratch / 'in.txt').stat().st_size / 1e6:.0f} MB of text")
    bench.gain("The text of perf script to an archive, against printing it",
               peer.wall / ours.wall, column)
    bench.check("samples", workloads.samples_in(bench, "out.opa"),
                workloads.samples_in(bench, data))


def run(bench: harness.Bench) -> None:
    for column, data in workloads.deep_and_shallow(bench).items():
        against_perf(bench, column, data)

    # A loop with a few stacks, recorded for a short time and for eight times as long.
    bench.shell(f"gcc -O1 -fno-omit-frame-pointer -o thirds {harness.SOURCE_DIR}/examples/thirds.c")
    for name, seconds in ("short", 5), ("long", 40):
        bench.shell("perf record -q -N -e cpu-clock -F 40000 -g"
                    f" -o {name}.data ./thirds {seconds * bench.scale}"
                    f" && perf script -i {name}.data >{name}.txt")
    short, long = bench.compare({f"opimport, {name} loop": f"opimport -o out.opa {name}.txt"
                                 for name in ("short", "long")})
    bench.at_most("memory for 8 times the samples of the same stacks", long.peak_mb / short.peak_mb,
                  1.25)


harness.main(run)
