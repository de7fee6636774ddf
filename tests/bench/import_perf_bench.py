"""Imports a million samples with deep stacks, against `perf script` printing them."""

import json
from pathlib import Path

import harness

SECONDS = 25
PERIOD_NS = 25_000


def record(bench: harness.Bench, folder: Path) -> None:
    """The JIT's map is kept beside the recording, since /tmp may not last until the next run."""
    bench.shell(f"""
        mkdir -p {folder}/tmp
        NODE_PATH=/usr/share/nodejs perf record -q -N -e cpu-clock -c {PERIOD_NS} -g -m 4096 \\
            -o {folder}/perf.data sh -c 'echo $$ >pid; exec "$@"' - \\
            node --perf-basic-prof --no-logfile-per-isolate --logfile=/dev/null \\
            {harness.WORKLOADS}/typescript.js {SECONDS * bench.scale} >/dev/null &&
        cp /tmp/perf-$(cat pid).map {folder}/tmp""")


def run(bench: harness.Bench) -> None:
    folder = bench.cached("node", lambda path: record(bench, path))
    data = folder / "perf.data"
    bench.shell(f"cp -n {folder}/tmp/*.map /tmp || true")
    ours, peer = bench.compare({
        "opimport": f"opimport --root {folder} -o out.opa {data}",
        "perf script": f"perf script -i {data}",
    })
    samples = json.loads(bench.shell("opinfo --json out.opa"))["samples"]
    print(f"{samples} samples, {data.stat().st_size / 1e6:.0f} MB of perf.data,"
          f" {(bench.scratch / 'out.opa').stat().st_size / 1e6:.1f} MB of archive")
    bench.at_least("times faster than perf script", peer.wall / ours.wall, 10)
    bench.at_most("peak MB", ours.peak_mb, 300)

    # A loop with a few stacks, recorded for a short time and for eight times as long.
    bench.shell(f"gcc -O1 -fno-omit-frame-pointer -o thirds {harness.SOURCE_DIR}/examples/thirds.c")
    for name, seconds in ("short", 2), ("long", 16):
        bench.shell(f"perf record -q -N -e cpu-clock -c {PERIOD_NS} -g -o {name}.data"
                    f" ./thirds {seconds * bench.scale}")
    short, long = bench.compare({f"opimport, {name} loop": f"opimport -o out.opa {name}.data"
                                 for name in ("short", "long")})
    bench.at_most("memory for 8 times the samples of the same stacks", long.peak_mb / short.peak_mb,
                  1.25)


harness.main(run)
