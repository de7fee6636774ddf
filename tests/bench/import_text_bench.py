"""Imports the text of `perf script`, against `perf script` printing it."""

import harness
import workloads


def run(bench: harness.Bench) -> None:
    data = workloads.deep_stacks(bench)
    bench.shell(f"perf script -i {data} >deep.txt")
    # Some machines drop idle files from memory during perf's turn, and the disk would be timed.
    ours, peer = bench.compare({
        "opimport": "opimport -o out.opa deep.txt",
        "perf script": f"perf script -i {data}",
    }, inputs=f"deep.txt {data}")
    print(f"{(bench.scratch / 'deep.txt').stat().st_size / 1e6:.0f} MB of text")
    bench.gain("Importing the text of the deep stacks, times faster than perf script prints it",
               peer.wall / ours.wall)
    bench.check("samples", workloads.samples_in(bench, "out.opa"),
                workloads.samples_in(bench, data))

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
