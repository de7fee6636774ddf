"""Exports timelines, against `perf script` printing the same samples."""

import harness
import workloads

FORMATS = ["firefox", "perf-script"]
SAMPLE_OF_NUMBER = r'''{
    printf "app 1/%d %.6f: 1000 cpu-clock: 10 f%d (/app)\n", $1 % 8, $1 / 1e6, $1 % 100
}'''


def run(bench: harness.Bench) -> None:
    data = workloads.deep_stacks(bench)
    bench.shell(f"opimport -o deep.opa {data}")
    *ours, peer = bench.compare({
        **{name: f"opconvert -f {name} -o - deep.opa" for name in FORMATS},
        "perf script": f"perf script -i {data}",
    })
    for name, cost in zip(FORMATS, ours):
        bench.gain(f"-f {name}, times faster than perf script", peer.wall / cost.wall)

    # The same few stacks, so that only the samples differ.
    counts = bench.scaled(500_000), bench.scaled(4_000_000)
    for count in counts:
        bench.shell(f"seq {count} | awk '{SAMPLE_OF_NUMBER}' | opimport -o {count}.opa -")
    for name in FORMATS:
        few, many = bench.compare({f"{name}, {count} samples":
                                   f"opconvert -f {name} -o - {count}.opa" for count in counts})
        bench.cost(f"-f {name}, bytes of memory for each further sample",
                   (many.peak_mb - few.peak_mb) * 2**20 / (counts[1] - counts[0]))


harness.main(run)
