"""Imports a million samples with deep stacks, against `perf script` printing them."""

import json

import harness
import workloads


def run(bench: harness.Bench) -> None:
    data = workloads.million_samples(bench)
    ours, peer = bench.compare({
        "opimport": f"opimport -o out.opa {data}",
        "perf script": f"perf script -i {data}",
    })
    samples = json.loads(bench.shell("opinfo --json out.opa"))["samples"]
    print(f"{samples} samples, {data.stat().st_size / 1e6:.0f} MB of perf.data,"
          f" {(bench.scratch / 'out.opa').stat().st_size / 1e6:.1f} MB of archive")
    bench.gain("Importing a million samples, times faster than perf script", peer.wall / ours.wall)
    bench.cost("Importing a million samples, MB of memory", ours.peak_mb)

    # A loop with a few stacks, recorded for a short time and for eight times as long.
    bench.shell(f"gcc -O1 -fno-omit-frame-pointer -o thirds {harness.SOURCE_DIR}/examples/thirds.c")
    for name, seconds in ("short", 5), ("long", 40):
        bench.shell("perf record -q -N -e cpu-clock -F 40000 -g"
                    f" -o {name}.data ./thirds {seconds * bench.scale}")
    short, long = bench.compare({f"opimport, {name} loop": f"opimport -o out.opa {name}.data"
                                 for name in ("short", "long")})
    bench.cost("Eight times the samples of the same stacks: opimport", long.peak_mb / short.peak_mb,
               "Memory")


harness.main(run)
